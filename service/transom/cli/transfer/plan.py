"""The writes that make a conversation into a session.

They are the same on every run, and each raises the version by one. So a session's version says how
far an interrupted import got, with no mark left on it and no state kept here.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import json

from transom.cli.transfer.conversation import EXPORT_MARK, SESSION_KEYS, Conversation
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.faults import FileError
from transom.cli.transfer.rebuild import Progress, Rebuild, Write
from transom.client.wire import path_segment
from transom.messages import DEFAULT_FORMAT, FORMATS, jsontext

_IDS = (*SESSION_KEYS, "id")
_PROMPTS = ("system_prompt", "system")
_INSTRUCTIONS = ("systemInstruction", "system_instruction")
_SETTINGS = ("model", "format", "policy", "metadata", "context", "summary")
_OPTIONAL = (*_IDS, *_PROMPTS, *_INSTRUCTIONS, *_SETTINGS)
"""Fields for which null is the same as absence. Any other null is the user's data."""
_EXPORTED_STATE = ("context", "summary", "stride_position")
_MAX_METADATA_BYTES = 16 * 2**10


class ImportPlan:
    """Sorts a conversation's fields into a session's id, settings and metadata.

    Each `_take` method removes the fields that it uses. Those that remain become metadata.
    """

    def __init__(self, conversation: Conversation, defaults: Json) -> None:
        self.line = conversation.line
        self._conversation = conversation
        self._unused_fields = rest = {
            name: value
            for name, value in conversation.fields.items()
            if value is not None or name not in _OPTIONAL
        }
        self.given_id = self._take_id()
        self.owner, self.owner_sections = self._take_owner(defaults["owner"])
        self._exported_state = self._take_exported_state()
        prompt = _take(rest, _PROMPTS, str | list) or _take(rest, _INSTRUCTIONS, str | dict)
        if prompt:
            conversation.add_prompt(prompt)
        self._settings = self._take_settings(defaults)
        self._late_settings = self._defer_settings()
        self._keep_rest_as_metadata()

    def envelopes(self) -> Iterator[bytes]:
        """The history that the session is to have."""
        return (message.envelope for message in self._conversation.history.messages())

    def writes(self, session_id: str) -> Iterator[Write]:
        rebuild = Rebuild(self._conversation.history, self._conversation.branches)
        yield from self._creating(session_id, rebuild.writes())
        progress = rebuild.progress()
        for name, section in self._exported_state.get("context", {}).items():
            path = f"/context/{path_segment('A section name', name)}"
            yield Write("PUT", path, section, progress, subject=f"The section {name!r:.80}")
        if summary := self._exported_state.get("summary"):
            yield Write("PUT", "/summary", summary, progress, subject="The summary")
        if self._late_settings:
            yield Write("PATCH", "", self._late_settings, progress)

    def _creating(self, session_id: str, writes: Iterator[Write]) -> Iterator[Write]:
        """Begin with the write that makes the session. It takes over a first batch of messages."""
        new, first = {"id": session_id, **self._settings}, next(writes, None)
        if first and isinstance(first.body, list):
            return chain([first._replace(path=None, body=new | {"messages": first.body})], writes)
        return chain([Write("POST", None, new, Progress())], [first] if first else [], writes)

    def _take_id(self) -> str | None:
        given = _take(self._unused_fields, _IDS, object)
        if isinstance(given, dict | list | bool):
            raise FileError(self.line, "A conversation's id must be a string or a number.")
        return None if given in (None, "") else jsontext.as_text(given)

    def _take_owner(self, default: str | None) -> tuple[str | None, Json]:
        """Take the owner and their sections from an export. Elsewhere they are only metadata."""
        rest = self._unused_fields
        if rest.get(EXPORT_MARK) is None:
            return default, {}
        owner, sections = rest.pop("owner", None), rest.pop("owner_context", None)
        if not isinstance(owner, str | None):
            raise FileError(self.line, "An export's `owner` must be a string.")
        if not isinstance(sections, dict | None):
            raise FileError(self.line, "An export's `owner_context` must be an object of sections.")
        if (owner := default if owner is None else owner) is None and sections:
            raise FileError(self.line, "`owner_context` needs an `owner`.")
        return owner, sections or {}

    def _take_exported_state(self) -> Json:
        """Take sections, a summary and the stride's position, but only from Transom's exports.

        Other files use the names for other things.
        """
        if (edition := self._unused_fields.pop(EXPORT_MARK, None)) is None:
            return {}
        if edition != 1:
            problem = f"`{EXPORT_MARK}` is {json.encode(edition).decode():.40}, not 1."
            raise FileError(self.line, f"{problem} If a newer Transom wrote it, upgrade this one.")
        found = {name: _take(self._unused_fields, (name,), dict) for name in _EXPORTED_STATE}
        return {name: value for name, value in found.items() if value}

    def _take_settings(self, defaults: Json) -> Json:
        rest = self._unused_fields
        named = rest.pop("format") if str(rest.get("format")) in FORMATS else None
        settings = {
            "model": _take(rest, ("model",), str) or defaults["model"] or self._conversation.model,
            "format": named or defaults["format"] or self._conversation.format,
            **{name: _take(rest, (name,), dict) for name in ("policy", "metadata")},
            **{name: rest.pop(name, None) for name in ("max_stored_messages", "ttl_seconds")},
            **({} if self.owner is None else {"owner": self.owner}),
        }
        format = FORMATS[settings["format"] or DEFAULT_FORMAT]
        if format.needs_model and not settings["model"]:
            raise FileError(
                self.line, f"These are {format.vendor}'s messages. Name their model with --model."
            )
        return settings

    def _defer_settings(self) -> Json:
        """Remove and return the settings that must wait until the messages are in.

        A cap would evict messages during the import, and the summariser would write during it.
        The stride's position counts the messages themselves.
        """
        late, settings = {}, self._settings
        strands = self._conversation.history, *self._conversation.branches
        cap, length = settings["max_stored_messages"], sum(strand.length for strand in strands)
        if isinstance(cap, int) and 0 < cap < length:
            late["max_stored_messages"] = settings.pop("max_stored_messages")
        if (policy := settings["policy"] or {}).get("auto_summary"):
            settings["policy"] = {name: policy[name] for name in policy if name != "auto_summary"}
            late["policy"] = {"auto_summary": policy["auto_summary"]}
        if "stride_position" in self._exported_state:
            late["stride_position"] = self._exported_state["stride_position"]
        return late

    def _keep_rest_as_metadata(self) -> None:
        """Move the unused fields into the metadata, with a warning for any that do not fit."""
        metadata, notes = self._settings["metadata"] or {}, self._conversation.notes
        for name, value in self._unused_fields.items():
            more = metadata | {name: value}
            encoded = json.encode(more)
            if name in metadata or len(encoded) > _MAX_METADATA_BYTES or b"\\u0000" in encoded:
                notes.add(f"`{name:.80}` does not fit in a session's metadata, and is left out.")
            else:
                metadata = more
        self._settings["metadata"] = metadata


def _take(fields: Json, names: tuple[str, ...], kind: Any) -> Any:
    """Remove and return the first of these fields that is of the right kind."""
    name = next((n for n in names if n in fields and isinstance(fields[n], kind)), None)
    return None if name is None else fields.pop(name)

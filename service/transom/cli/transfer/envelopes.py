"""Converts a file's messages to envelopes, the form in which the API takes them.

An envelope is a provider's message with its `pinned`, `metadata`, `external_id` and so on. A file
may hold envelopes, providers' own messages, ShareGPT's or LangChain's, or the lines of an agent's
log, each of which wraps a message in fields of its own.
"""

import re
from collections import deque
from typing import Any, NamedTuple, TypeAlias

from transom.cli.transfer import langchain, times
from transom.messages import jsontext

Json: TypeAlias = dict[str, Any]

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "chatgpt", "bot", "model"), "assistant"),
    **dict.fromkeys(("bard", "bing", "claude"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function")},
}
_SHAREGPT_RESULTS = ("observation", "tool", "function", "function_response")
_ENVELOPE_FIELDS = ("pinned", "metadata", "tokens", "external_id", "original", "created_at")
_WRAPPER_FIELDS = ("pinned", "metadata", "tokens")
"""Those that mean the same in a line of another program's. Its other fields become metadata."""
_RECORD_KEYS = {"id", "message", "pinned", "tokens", "created_at"}
RESPONSES_TYPE = re.compile(
    r"(?!tool_call$)\w+_call(_output)?|mcp_\w+|program(_output)?|compaction(_trigger)?|message"
    r"|reasoning(_deadline)?|item_reference|tool_search_output|additional_tools"
    r"|configuration_update|current_time_reminder"
)


class NotAMessageError(ValueError):
    """A value is in none of the known forms, as opposed to a known form with a mistake."""


class Converted(NamedTuple):
    envelope: Json
    wrapper: Json | None
    """The other fields of the line that held the message. None if the file gave an envelope, which
    has already said what is the message and what is metadata."""


def is_message(value: Json) -> bool:
    """Whether a JSON object has a key that marks a message in one of the known forms."""
    return not value.keys().isdisjoint(("role", "from", "type", "message", "parts"))


class EnvelopeReader:
    """Converts one conversation's messages, in order. A bad message raises `ValueError`."""

    def __init__(self) -> None:
        self._calls = 0
        self._unanswered: deque[str] = deque()
        self._is_log = False

    def read(self, value: Any, *, any_item: bool, exported: bool) -> Converted:
        """With `any_item`, the user has said that the file is of Responses items.

        In an `exported` session each message was stored before, and must stay just as it is.
        """
        if not isinstance(value, dict):
            found = jsontext.encode(value)[:40].decode(errors="ignore")
            raise NotAMessageError(f"A message must be a JSON object, not {found}.")
        key = "payload" if value.get("type") == "response_item" else "message"
        if not isinstance(inner := value.get(key), dict) or "content" in value:
            if self._is_log and "role" not in value:
                raise _not_understood(value)
            return Converted(self._bare(value, any_item=any_item), {})
        if _is_envelope(value, exported=exported):
            envelope = {"message": inner} if exported else self._bare(inner, any_item=True)
            return Converted(envelope | _envelope_fields(value, _ENVELOPE_FIELDS), None)
        names = _ENVELOPE_FIELDS if exported else _WRAPPER_FIELDS
        return self._unwrap(value, key, names, any_item=any_item)

    def _unwrap(self, line: Json, key: str, names: tuple[str, ...], *, any_item: bool) -> Converted:
        """Take the message from a line such as `{"type": "user", "uuid": "...", "message": {}}`.

        Fields with these `names` join the envelope, unless the line has a `role` or a `type`.
        """
        inner, speaker = line[key], line.get("role", line.get("type"))
        if "content" in inner and "role" not in inner and str(speaker).lower() in _ROLES:
            inner = {"role": speaker, **inner}
        self._is_log = self._is_log or "type" in line
        given = _envelope_fields(line, names) if line.keys().isdisjoint(("role", "type")) else {}
        rest = {name: line[name] for name in line if name != key and name not in given}
        return Converted(self._bare(inner, any_item=any_item) | given, rest)

    def _bare(self, value: Json, *, any_item: bool) -> Json:
        if (fields := langchain.fields_of(value)) is not None:
            return langchain.envelope(fields, role_of(langchain.role_of(fields)))
        if "content" not in value and not value.keys().isdisjoint(("message", "payload")):
            raise _not_understood(value)
        if "parts" in value and "content" not in value and value.get("role") in ("model", None):
            return {"message": value}  # These are Gemini's own roles.
        if "role" in value:
            return {"message": value | {"role": role_of(value["role"])}}
        if "from" in value and "value" in value:
            rest = {name: value[name] for name in value if name not in ("from", "value")}
            return {"message": self._sharegpt(value["from"], value["value"]), "metadata": rest}
        if "type" in value and not (any_item or RESPONSES_TYPE.fullmatch(str(value["type"]))):
            advice = "If it is an item of OpenAI's Responses, pass --format openai_responses."
            raise NotAMessageError(f"{_not_understood(value)} {advice}")
        if "type" in value or value.keys() == {"id"}:
            return {"message": value}
        raise NotAMessageError(f"A message needs `role` and `content`. This has {keys_of(value)}.")

    def _sharegpt(self, speaker: Any, text: Any) -> Json:
        """Convert a ShareGPT turn.

        Its calls have no ids, so results are paired with them in order.
        """
        name = str(speaker).strip().lower()
        if name in _SHAREGPT_RESULTS and self._unanswered:
            call_id = self._unanswered.popleft()
            return {"role": "tool", "tool_call_id": call_id, "content": jsontext.as_text(text)}
        self._unanswered.clear()
        if name == "function_call":
            return {"role": "assistant", "content": None, "tool_calls": self._tool_calls(text)}
        # A result with no call becomes a user message, since a window would leave it out.
        return {"role": "user" if name in _SHAREGPT_RESULTS else role_of(speaker), "content": text}

    def _tool_calls(self, text: Any) -> list[Json]:
        calls = []
        for call in _parse_calls(text):
            self._calls += 1
            self._unanswered.append(call_id := f"call_{self._calls}")
            arguments = jsontext.as_text(call.get("arguments") or {})
            function = {"name": call["name"], "arguments": arguments}
            calls.append({"id": call_id, "type": "function", "function": function})
        return calls


def keys_of(value: Json) -> str:
    """An object's first few keys, for an error message."""
    return ", ".join(f"`{key:.40}`" for key in list(value)[:8]) or "no keys"


def _not_understood(value: Json) -> ValueError:
    kind = f" of type {jsontext.as_text(value['type'])!r:.60}" if "type" in value else ""
    return NotAMessageError(
        f"This object{kind} is not a message, and holds none that can be read. "
        f"It has {keys_of(value)}."
    )


def _parse_calls(text: Any) -> list[Json]:
    try:
        parsed = jsontext.decode(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        parsed = None
    calls = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        raise ValueError("The value of a `function_call` must be JSON with `name` and `arguments`.")
    return calls


def _is_envelope(value: Json, *, exported: bool) -> bool:
    """Whether it is an envelope or a record, and not another program's line with like names."""
    if value.keys() >= _RECORD_KEYS:
        return True
    time = value.get("created_at")
    is_readable = time is None or (isinstance(time, str) and times.parse(time) is not None)
    return (exported or is_readable) and value.keys() <= {"message", *_ENVELOPE_FIELDS}


def _envelope_fields(value: Json, names: tuple[str, ...]) -> Json:
    """The fields beside `message` that are imported.

    In a record from the API, `tokens` is usually Transom's own count. That is dropped, since
    sending it would store it as the caller's.
    """
    if value.keys() >= {"id", "created_at"} and value.get("tokens_given") is not True:
        names = tuple(name for name in names if name != "tokens")
    return {name: value[name] for name in names if value.get(name) is not None}


def role_of(name: Any) -> str:
    if (role := _ROLES.get(str(name).strip().lower())) is None:
        raise ValueError(
            f"The role {jsontext.as_text(name)!r:.60} is unknown. Use one of: {', '.join(_ROLES)}."
        )
    return role

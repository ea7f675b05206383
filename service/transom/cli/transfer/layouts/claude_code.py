"""Claude Code's transcripts. A line is part of a message in Anthropic's format, or bookkeeping.

Lines name their parents, but that chain passes by the results of parallel calls. So it is followed
only from prompt to prompt, to find the turns that a rewind replaced. Within a turn, the file's
order holds.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

from msgspec import Struct, convert

from transom.cli.transfer import trees
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import Entry, Spooled, in_memory
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout
from transom.cli.transfer.spool import Spool
from transom.messages import jsontext
from transom.messages.formats.anthropic import Anthropic

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}
"""The lines that give one, from the most wanted."""
_CAVEATS = ("Caveat:", "<local-command-caveat>")
_GENERAL_KEYS = ("role", "from", "messages", "conversations", "conversation")
"""These mark a bare message or a row, whose other fields may look like Claude Code's."""


class _Message(Struct):
    role: Literal["user", "assistant"]
    content: str | list[Json]
    model: str | None = None


class _Line(Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    leaf_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None


class ClaudeCode(Layout):
    name = "Claude Code's transcript"
    _transcript: "_Transcript | None" = None

    def recognises(self, fields: Json) -> bool:
        is_general = "message" not in fields and not fields.keys().isdisjoint(_GENERAL_KEYS)
        if is_general and self._transcript is None:
            return False
        match fields:
            case {"parentUuid": _, "isSidechain": _, "type": _}:
                return True
            case {"type": "summary", "leafUuid": _} | {"snapshot": _, "messageId": _, "type": _}:
                return True
            case {"type": str(kind), "sessionId": _} if "-" in kind or kind == "mode":
                return fields.keys().isdisjoint(("role", "message"))
        return self._transcript is not None and "type" in fields and "role" not in fields

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        head = convert(fields, _Line)
        if not self._transcript or self._transcript.is_ended_by(head):
            yield from self.finish()
            self._transcript = _Transcript(line, self.left_out)
        self._transcript.add(line, head, in_memory(line, fields))

    def finish(self) -> Iterator[Conversation]:
        if self._transcript and self._transcript.messages:
            yield self._transcript.conversation()


class _Transcript:
    def __init__(self, line: int, left_out: Counter[str]) -> None:
        self.messages = Spooled(Spool())
        self._line = line
        self._left_out = left_out
        self._last = _Line()
        self._model: str | None = None
        self._titles: Json = {}
        self._summaries: dict[str | None, Any] = {}
        self._turns: list[int] = []
        """The turn of each message."""
        self._turn_of: dict[str | None, int] = {}
        self._parents: dict[int, int | None] = {0: None}
        """The turn that each turn follows."""
        self._caveats: set[str | None] = set()

    def is_ended_by(self, head: _Line) -> bool:
        """Whether a line is of another session. One that was resumed goes on under a new id."""
        last = self._last
        if not self.messages or not head.session_id or not head.uuid:
            return False
        if head.parent_uuid in self._turn_of:
            return False
        is_other_agent = bool(last.is_sidechain) and head.agent_id != last.agent_id
        return head.session_id != last.session_id or is_other_agent

    def add(self, line: int, head: _Line, fields: Json) -> None:
        turn = self._turn_after(head.parent_uuid)
        fields = _with_queued_prompt(fields)
        if head.type in _TITLES:
            self._titles[head.type] = fields.get(_TITLES[head.type])
        elif head.type == "summary":
            self._summaries[head.leaf_uuid] = fields.get("summary")
        elif reason := self._why_left_out(head, fields):
            self._left_out[reason] += 1
        else:
            message = convert(fields["message"], _Message)
            if _is_prompt(message) and not fields.get("isMeta"):
                self._parents[len(self._parents)], turn = turn, len(self._parents)
            if (message.model or "").startswith("claude"):
                self._model = message.model
            self.messages.append(line, jsontext.encode(fields))
            self._turns.append(turn)
            self._last = head
            if fields.get("isMeta") and _is_caveat(message):
                self._caveats.add(head.uuid)
        if head.uuid:
            self._turn_of.setdefault(head.uuid, turn)
        trees.check_size(line, max(self._turn_of, self._turns, self._summaries, key=len))

    def _turn_after(self, parent: str | None) -> int:
        """A caveat is written once, and all later commands name it as parent. That is no rewind."""
        latest = self._turns[-1] if self._turns else 0
        return latest if parent in self._caveats else self._turn_of.get(parent, latest)

    def _why_left_out(self, head: _Line, fields: Json) -> str | None:
        if fields.get("type") not in ("user", "assistant") or "message" not in fields:
            return f"lines of type {head.type!r:.40}"
        if head.uuid in self._turn_of:
            return "repeated lines"
        if head.is_sidechain and self.messages and not self._last.is_sidechain:
            return "messages of subagents"
        if fields.get("isCompactSummary") and self.messages:
            return "summaries of earlier messages"
        return "error notices" if fields.get("isApiErrorMessage") else None

    def conversation(self) -> Conversation:
        conversation = Conversation(self._line, None)
        conversation.model = self._model
        conversation.fields = {
            "id": self._session_id(),
            "format": Anthropic.name if self._model else None,
            **({"title": title} if (title := self._title()) else {}),
        }
        path = set(trees.path_to(self._turns[-1], self._parents, self._line))
        kept = [index for index, turn in enumerate(self._turns) if turn in path]
        self._left_out[trees.OFF_PATH] += len(self._turns) - len(kept)
        for _, lines in groupby(map(self.messages.__getitem__, kept), _reply_id):
            _add_message(conversation, list(lines))
        return conversation

    def _session_id(self) -> str | None:
        """A subagent's transcript has the id of the session that started it."""
        last = self._last
        if last.session_id and last.is_sidechain:
            return f"{last.session_id}-agent-{last.agent_id}" if last.agent_id else None
        return last.session_id

    def _title(self) -> Any:
        """A file may also hold the summaries of other sessions."""
        own = [text for leaf, text in self._summaries.items() if leaf in self._turn_of]
        return next(filter(None, [*map(self._titles.get, _TITLES), *reversed(own)]), None)


def _with_queued_prompt(fields: Json) -> Json:
    """What the user types while the agent works is kept as an attachment."""
    match fields.get("attachment"):
        case {"type": "queued_command", "commandMode": "prompt", "prompt": str() | list() as said}:
            return fields | {"type": "user", "message": {"role": "user", "content": said}}
    return fields


def _is_prompt(message: _Message) -> bool:
    blocks = message.content if isinstance(message.content, list) else []
    return message.role == "user" and all(block.get("type") != "tool_result" for block in blocks)


def _is_caveat(message: _Message) -> bool:
    """Whether it is the notice that comes before a command of the user's, such as `!ls`."""
    return isinstance(message.content, str) and message.content.startswith(_CAVEATS)


def _reply_id(entry: Entry) -> Any:
    """Each block of a reply has a line of its own, and they share the reply's id."""
    message = entry.value["message"]
    return (isinstance(message["content"], list) and message.get("id")) or object()


def _add_message(conversation: Conversation, lines: list[Entry]) -> None:
    replies = [entry.value.pop("message") for entry in lines]
    contents = [reply.pop("content") for reply in replies]
    content = contents[0] if len(lines) == 1 else [block for part in contents for block in part]
    message = {"role": replies[-1].pop("role"), "content": content}
    lines[0].value.pop("sessionId", None)
    conversation.add_message(lines[0].line, message, lines[0].value, replies[-1])

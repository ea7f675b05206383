"""Codex CLI's transcripts, which it calls rollouts: a header, then Responses items and events."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import convert

from transom.cli.transfer import trees
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import in_memory
from transom.cli.transfer.envelopes import RESPONSES_TYPE, Json
from transom.cli.transfer.layouts.base import Layout
from transom.messages import jsontext
from transom.messages.formats.openai_responses import OpenAIResponses

_OWN_FIELDS = re.compile(r"internal_.*|metadata|end_turn|timestamp")
_CONTEXT = re.compile(r"\s*(<[a-z]+_[a-z_]+[ >]|<skill>|# AGENTS\.md)")
"""How the messages begin that Codex itself sends in the user's role."""


class Codex(Layout):
    name = "Codex CLI's transcript"
    _conversation: Conversation | None = None
    _turns: list[int]
    """The index of the message with which each turn begins."""
    _time: Any

    def recognises(self, fields: Json) -> bool:
        is_line = not fields.keys().isdisjoint(("type", "record_type"))
        return _header_in(fields) is not None or (self._conversation is not None and is_line)

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        fields, current = in_memory(line, fields), self._conversation
        if (header := _header_in(fields)) is None and current:
            self._read_line(current, line, fields)
        # A fork repeats the header of its parent, before any message.
        elif header and (
            not current or (current.history.length and header.get("id") != current.fields["id"])
        ):
            yield from self.finish()
            self._begin(line, header)

    def finish(self) -> Iterator[Conversation]:
        if self._conversation and self._conversation.history.length:
            yield self._conversation
        elif self._conversation:
            self.left_out["conversations with no messages"] += 1

    def _begin(self, line: int, header: Json) -> None:
        self._conversation, self._turns = Conversation(line, None), []
        self._time = header.get("timestamp")
        self._conversation.fields = {
            "id": header.get("id"),
            "format": OpenAIResponses.name,
            "system": convert(header.get("base_instructions") or {}, Json).get("text"),
            **{key: header[key] for key in ("timestamp", "cwd", "git") if header.get(key)},
        }

    def _read_line(self, conversation: Conversation, line: int, fields: Json) -> None:
        self._time = fields.get("timestamp") or self._time
        match fields:
            case {"type": "response_item", "payload": dict(item)}:
                self._add(conversation, line, item)
            case {"payload": {"type": "thread_rolled_back", "num_turns": int(turns)}}:
                self._roll_back(conversation, turns)
            case {"payload": {"type": "thread_name_updated", "thread_name": str(title)}}:
                conversation.fields["title"] = title
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                conversation.model = model if model.startswith("gpt-") else None
            case {"type": str()} if "payload" not in fields:  # The first versions had no wrapper.
                self._add(conversation, line, fields)
            case _:
                kind = fields.get("type") or fields.get("record_type")
                self.left_out[f"lines of type {kind!r:.40}"] += 1

    def _add(self, conversation: Conversation, line: int, item: Json) -> None:
        if not RESPONSES_TYPE.fullmatch(kind := str(item.get("type"))):
            self.left_out[f"items of type {kind!r:.40}"] += 1
            return
        if _is_prompt(item):
            self._turns.append(conversation.history.length)
        own = {key: item.pop(key) for key in list(item) if _OWN_FIELDS.fullmatch(key)}
        message = _as_input({key: value for key, value in item.items() if value is not None})
        # Codex restates its instructions as it goes. If all were pinned they would fill a window.
        pinned = False if self._turns and item.get("role") == "developer" else None
        conversation.add_message(line, message, {"timestamp": self._time}, own, pinned=pinned)

    def _roll_back(self, conversation: Conversation, turns: int) -> None:
        if turns > 0 and (undone := self._turns[-turns:]):
            self.left_out[trees.OFF_PATH] += conversation.history.length - undone[0]
            conversation.history.truncate(undone[0])
            del self._turns[-turns:]


def _header_in(fields: Json) -> Json | None:
    match fields:
        case {"type": "session_meta", "payload": dict(header)}:
            return header
    return fields if fields.keys() - {"git"} == {"id", "timestamp", "instructions"} else None


def _as_input(item: Json) -> Json:
    """Codex saves some items in a looser form than OpenAI's schema allows."""
    if item["type"] == "function_call_output" and isinstance(item.get("output"), dict):
        return item | {"output": jsontext.as_text(item["output"])}
    if item.get("role") != "assistant" or not isinstance(item.get("content"), list):
        return item
    blocks = convert(item["content"], list[Json])
    if "id" in item:
        content = [{"annotations": []} | block if "text" in block else block for block in blocks]
        return {"status": "completed"} | item | {"content": content}
    return item | {"content": "".join(convert(block.get("text", ""), str) for block in blocks)}


def _is_prompt(item: Json) -> bool:
    match item:
        case {"role": "user", "content": [{"text": str(text)}, *_]}:
            return not _CONTEXT.match(text)
    return item.get("role") == "user"

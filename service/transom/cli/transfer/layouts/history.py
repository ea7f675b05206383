"""Rows that keep their messages under `history`, singly or as pairs of a question and a reply."""

from collections.abc import Iterator
from typing import Any

from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import in_memory, is_array
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout

_WRAPPED = ("message", "payload", "data")
_SPOKEN = ("role", "from", "content", "parts", "call_id")
_LAST_TURNS = (("instruction", "output"), ("prompt", "response"), ("query", "response"))
"""The keys of a question and its reply in the data sets of Alpaca, ChatGLM and ms-swift."""


class History(Layout):
    name = "rows with `history`"
    long_fields = (("history", "["),)

    def recognises(self, fields: Json) -> bool:
        """A message may have a `history` too, such as one of its edits."""
        is_wrapper = any(isinstance(fields.get(key), dict) for key in _WRAPPED)
        return _key_in(fields) is not None and not is_wrapper and fields.keys().isdisjoint(_SPOKEN)

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        turns = fields.pop(_key_in(fields) or "")
        conversation = Conversation(line, self.format)
        conversation.fields = rest = in_memory(line, fields)
        for turn in turns:
            for message in _messages(turn.value):
                conversation.add(turn.line, message)
        for message in _take_last_turn(rest):
            conversation.add(line, message)
        yield conversation


def _key_in(fields: Json) -> str | None:
    return next((key for key in fields if key.lower() == "history" and is_array(fields[key])), None)


def _messages(turn: Any) -> list[Any]:
    match turn:
        case [str() | None as question, str() | None as reply]:
            return _pair(question, reply, {})
        case {"user": str() as question, "assistant": str() | None as reply, **rest} | {
            "user": str() as question,
            "bot": str() | None as reply,
            **rest,
        } if "role" not in rest:
            return _pair(question, reply, rest)
    return [turn]


def _take_last_turn(fields: Json) -> list[Json]:
    """In data sets for fine-tuning, `history` has only the turns before the last."""
    for asked, answered in _LAST_TURNS:
        if isinstance(fields.get(asked), str) and isinstance(fields.get(answered), str):
            question = [fields.pop(asked)]
            if isinstance(fields.get("input"), str):
                question.append(fields.pop("input"))
            return _pair("\n".join(filter(None, question)), fields.pop(answered), {})
    return []


def _pair(question: str | None, reply: str | None, rest: dict[Any, Any]) -> list[Json]:
    said = {"human": question, "gpt": reply}
    return [rest | {"from": who, "value": text} for who, text in said.items() if text]

"""OpenAI's Responses."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct

from transom.compose.result import Window
from transom.messages.formats.openai_responses import OpenAIResponses
from transom.proxy.apis.base import (
    Api,
    Assembler,
    Fields,
    Json,
    Reply,
    Request,
    field,
    message,
    messages_in,
    reply_limit_in,
)
from transom.proxy.errors import HistoryElsewhereError

_STORED_BY_THE_PROVIDER = ("previous_response_id", "conversation")
_FINISHED = ("completed", "incomplete")


class _Outline(Struct):
    type: Any = None
    id: Any = None
    role: Any = None

    @property
    def is_reference(self) -> bool:
        is_bare_id = self.id is not None and self.type is None and self.role is None
        return is_bare_id or self.type == "item_reference"


class _Events(Assembler):
    """Each item is sent again whole once it is done, so the deltas are of no use here."""

    def __init__(self) -> None:
        self._items: dict[int, Json] = {}
        self._response: Json | None = None

    def add(self, data: bytes) -> None:
        event = json.loads(data)
        match event.get("type"):
            case "response.output_item.done":
                self._items[event.get("output_index", len(self._items))] = event["item"]
            case "response.completed" | "response.incomplete":
                self._response, self.has_ended = event["response"], True
            case "response.failed":
                self.error, self.has_ended = event["response"].get("error") or event, True
            case "error":
                self.error, self.has_ended = event, True

    def reply(self) -> Reply | None:
        if self._response is None:
            return None
        # Some hosts leave the last event's `output` empty.
        items = self._response.get("output") or [self._items[n] for n in sorted(self._items)]
        return Reply(items, self._response.get("usage"))


class Responses(Api):
    path = "/responses"
    format = OpenAIResponses.name
    assembler = _Events

    def read(self, fields: Fields, headers: Mapping[str, str]) -> Request:
        if name := next((name for name in _STORED_BY_THE_PROVIDER if field(fields, name)), None):
            raise HistoryElsewhereError(f"With `{name}`, the provider has the history.")
        if bytes(fields.get("input", b"")).startswith(b'"'):
            items = [message("user", fields["input"])]
        else:
            items = messages_in(fields, "input")
            if any(item.is_reference for item in field(fields, "input", list[_Outline])):
                raise HistoryElsewhereError("An `item_reference` is to an item at the provider.")
        return Request(
            fields=fields,
            history=_instructions(fields) + items,
            reply_limit=reply_limit_in(fields, "max_output_tokens"),
            response_format={"format": kind} if (kind := _text_format(fields)) else None,
        )

    def changes(self, request: Request, window: Window) -> Json:
        items = _without_added_reasoning(window.messages, request.history)
        if items == request.history:
            return {}
        if items[: len(instructions := _instructions(request.fields))] == instructions:
            return {"input": items[len(instructions) :]}
        return {"input": items, "instructions": None}  # They were merged with other system text.

    def reply_in(self, answer: Json) -> Reply | None:
        is_finished = (answer.get("status") or "completed") in _FINISHED
        return Reply(answer["output"], answer.get("usage")) if is_finished else None


def _instructions(fields: Fields) -> list[Raw]:
    return [message("system", fields["instructions"])] if field(fields, "instructions", str) else []


def _text_format(fields: Fields) -> Any:
    return (field(fields, "text", dict) or {}).get("format")


def _without_added_reasoning(items: list[Raw], sent: list[Raw]) -> list[Raw]:
    """A session keeps the reasoning that a client leaves out, but it is not the proxy's to send."""
    known = set(map(bytes, sent))
    others = {n: _outline(item) for n, item in enumerate(items) if bytes(item) not in known}
    reasoning = {n: item.id for n, item in others.items() if item.type == "reasoning"}
    if not reasoning:
        return items
    ids = [item.id for item in map(_outline, sent) if item.type == "reasoning"]
    return [item for n, item in enumerate(items) if n not in reasoning or reasoning[n] in ids]


def _outline(item: Raw) -> _Outline:
    return msgspec.json.decode(item, type=_Outline)

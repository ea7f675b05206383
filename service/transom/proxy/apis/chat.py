"""OpenAI's Chat Completions."""

import json
from collections.abc import Mapping
from typing import Any

from transom.compose.result import Window
from transom.messages.formats.openai_chat import OpenAIChat
from transom.proxy.apis.base import (
    Api,
    Assembler,
    Fields,
    Json,
    Reply,
    Request,
    Text,
    add_text,
    field,
    messages_in,
    reply_limit_in,
)

# Some hosts repeat these in every chunk, so they are not pieces of a text.
_WHOLE_VALUES = ("role", "id", "type", "format")


class _Chunks(Assembler):
    """It follows the first choice, which is the one that nearly every client goes on with."""

    def __init__(self) -> None:
        self._message: Json = {"role": "assistant", "content": None}
        self._usage: Json | None = None
        self._is_complete = False

    def add(self, data: bytes) -> None:
        if data.startswith(b"[DONE]"):
            self.has_ended = True
            return
        chunk = json.loads(data)
        self.error = chunk.get("error") or self.error
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            if not choice.get("index"):
                _merge(self._message, choice.get("delta") or {})
                self._is_complete |= bool(choice.get("finish_reason"))

    def reply(self) -> Reply | None:
        if self.error or not (self._is_complete or self.has_ended):
            return None
        for call in self._message.get("tool_calls") or ():
            call.pop("index", None)
            if "function" in call:
                call.setdefault("type", "function")
                call["function"].setdefault("arguments", "")
        return Reply([self._message], self._usage)


def _merge(whole: Json, delta: Json) -> None:
    """Every field is merged, known or not, since hosts add their own for reasoning."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _merge(_made(whole, key, {}), value)
        elif isinstance(value, list):
            for item in value:
                _merge_item(_made(whole, key, []), item)
        elif isinstance(value, str) and key not in _WHOLE_VALUES:
            if key != "name" or value != str(whole.get(key)):
                add_text(whole, key, value)
        elif value not in (None, "") or key not in whole:
            whole[key] = value


def _made(whole: Json, key: str, empty: Any) -> Any:
    if isinstance(text := whole.get(key), Text):  # Mistral goes from a string to a list of blocks.
        whole[key] = [{"type": "text", "text": text}] if str(text) else None
    if whole.get(key) is None:
        whole[key] = empty
    return whole[key]


def _merge_item(items: list[Any], item: Any) -> None:
    if not isinstance(item, dict):
        items.append(item)
    elif (earlier := next((e for e in reversed(items) if _continues(e, item)), None)) is not None:
        _merge(earlier, item)
    else:
        items.append(new := dict[str, Any]())
        _merge(new, item)


def _continues(earlier: Json, item: Json) -> bool:
    """Some hosts give all parallel calls one index, or none, and tell them apart by id."""
    for key in ("index", "id", "type"):
        if item.get(key) not in (None, "") and earlier.get(key) not in (None, "", item[key]):
            return False
    return "index" in item or "function" in item


class ChatCompletions(Api):
    path = "/chat/completions"
    format = OpenAIChat.name
    assembler = _Chunks

    def read(self, fields: Fields, headers: Mapping[str, str]) -> Request:
        return Request(
            fields=fields,
            history=messages_in(fields, "messages"),
            reply_limit=reply_limit_in(fields, "max_completion_tokens", "max_tokens"),
            response_format=field(fields, "response_format"),
        )

    def changes(self, request: Request, window: Window) -> Json:
        return {} if window.messages == request.history else {"messages": window.messages}

    def reply_in(self, answer: Json) -> Reply | None:
        first = [choice for choice in answer.get("choices") or () if not choice.get("index")]
        return Reply([first[0]["message"]], answer.get("usage")) if first else None

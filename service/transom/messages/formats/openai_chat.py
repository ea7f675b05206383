"""OpenAI Chat Completions messages."""

import re
from typing import Any, Literal

from msgspec import Struct

from transom.messages.content import (
    Body,
    Call,
    Media,
    Message,
    Opaque,
    Part,
    Result,
    Slot,
    Text,
    Tool,
)
from transom.messages.dialects import Dialect
from transom.messages.formats import (
    chat_hosts,
    chat_reasoning,
    chat_signatures,
    common,
    wrapped_media,
)
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import mapping, optional, string

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_FOREIGN_BLOCKS = {
    **dict.fromkeys(("tool_use", "tool_result", "server_tool_use"), "anthropic"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), "openai_responses"),
}
# The deprecated `function_call` has no id, so it pairs by its name under this prefix.
_LEGACY = "function:"


class ChatFunction(Struct):
    name: str
    arguments: str


class ChatToolCall(Struct):
    id: str
    type: str = "function"
    function: ChatFunction | None = None


class ChatMessage(Struct):
    """A message of OpenAI's Chat Completions: the format `openai_chat`."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Body] | None = None
    name: str | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None


class OpenAIChat(Format):
    name = "openai_chat"
    vendor = "OpenAI"
    schema = ChatMessage
    legal_id = re.compile(r".{1,40}", re.DOTALL)
    signs_thinking = True  # Gateways and the frameworks' adapters carry Claude's in this format.

    def read(self, body: Body) -> Message:
        if "role" not in body and "type" in body:
            raise common.foreign("a `type` and no `role`", "openai_responses")
        role = common.role_of(body, _ROLES)
        if role == "assistant":
            return Message(role, _read_reply(body), optional(body, "name"))
        parts = common.content_at(body, "content", _read_block)
        if role in ("tool", "function"):
            return Message("tool", [_read_result(body, parts)])
        return Message(role, parts, optional(body, "name"))

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            return [body for result in message.results for body in _write_result(result, lose)]
        rest = [part for part in message.parts if not isinstance(part, Call)]
        blocks = _write_blocks(rest, lose, media=message.role == "user")
        calls = [_write_call(call) for call in message.calls]
        if not blocks and not calls:
            return []
        body: Body = {"role": message.role, "content": common.simplest(blocks) if blocks else None}
        return [{**body, "tool_calls": calls} if calls else body]

    def tidy(self, body: Body) -> Body:
        if body["role"] != "assistant":
            return {**body, "content": ""} if body["content"] == [] else body
        body = common.with_each(common.without(body, "parsed"), "tool_calls", _tidy_call)
        if body.get("tool_calls") == []:
            body = common.without(body, "tool_calls")
        calls = body.get("tool_calls") or body.get("function_call") or body.get("audio")
        if body.get("content") == [] or (body.get("content") is None and not calls):
            return {**body, "content": None if calls else ""}
        return body

    def tidy_for(self, body: Body, dialect: Dialect) -> Body:
        if dialect.empty_lists and body["role"] == "assistant":
            rest = {key: value for key, value in body.items() if value != []}
            if self.tidy(rest) is rest:
                return body
        return self.tidy(body)

    def traits(self, body: Body) -> int:
        return chat_hosts.traits(body)

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        return chat_hosts.adapt(body, dialect)

    def without_thinking(self, body: Body) -> Body | None:
        return chat_hosts.without_reasoning(body)

    def merge(self, bodies: list[Body]) -> Body:
        return chat_hosts.merge(bodies, self.text_block)

    def one_call_each(self, body: Body) -> list[Body]:
        first, *others = body.get("tool_calls") or [None]
        later = [{"role": "assistant", "content": None, "tool_calls": [call]} for call in others]
        return [{**body, "tool_calls": [first]}, *later] if later else [body]

    def stand_in(self, call: Call, text: str) -> Body:
        if call.id_slot is None:
            return {"role": "function", "name": call.name, "content": text}
        return {"role": "tool", "tool_call_id": call.id, "content": text}

    def cache_marks(self, value: Any) -> list[tuple[Any, str | int]]:
        return common.cache_controls(value)

    def add_cache_mark(self, body: Body, dialect: Dialect) -> bool:
        return common.add_cache_control(body)

    def read_tool(self, tool: Body) -> list[Tool]:
        function = tool.get("function")
        is_function = tool.get("type") in (None, "function") and isinstance(function, dict)
        return common.tool_from(tool["function"]) if is_function else []


def _read_reply(body: Body) -> list[Part]:
    parts: list[Part] = []
    if body.get("content") is not None:
        parts += common.content_at(body, "content", _read_block)
    if refusal := optional(body, "refusal"):
        parts.append(Text(refusal, Slot(body, "refusal")))
    parts += chat_reasoning.read(body)
    if isinstance(audio := body.get("audio"), dict):
        parts.append(Media("audio", data=optional(audio, "data"), file_id=optional(audio, "id")))
    if body.get("function_call") is not None:
        function = mapping(body, "function_call", "the message")
        name = string(function, "name", "`function_call`")
        parts.append(Call(_LEGACY + name, name, string(function, "arguments", "`function_call`")))
    calls = body.get("tool_calls")
    if calls is not None and not isinstance(calls, list):
        raise MalformedError("needs `tool_calls` to be a list")
    read_calls = [_read_call(call) for call in calls or ()]
    return [*parts, *chat_signatures.read(body), *read_calls]


def _read_call(call: Any) -> Call:
    if not isinstance(call, dict):
        raise MalformedError("needs each of `tool_calls` to be an object")
    kind, key = ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")
    inner = mapping(call, kind, "each tool call")
    return Call(
        string(call, "id", "each tool call"),
        string(inner, "name", f"a tool call's `{kind}`"),
        string(inner, key, f"a tool call's `{kind}`"),
        kind,
        Slot(call, "id"),
        Slot(inner, "name"),
        Slot(inner, key) if kind == "function" else None,
    )


def _read_result(body: Body, parts: list[Text | Media | Opaque]) -> Result:
    content = Slot(body, "content")
    if body["role"] == "function":
        name = string(body, "name", "a function message")
        return Result(_LEGACY + name, parts, content_slot=content)
    call_id = string(body, "tool_call_id", "a tool message")
    return Result(call_id, parts, id_slot=Slot(body, "tool_call_id"), content_slot=content)


def _read_block(block: Body) -> Text | Media | Opaque:
    match kind := block["type"]:
        case "text" | "refusal":
            return common.text_at(block, kind, f"a {kind} block")
        case "image_url":
            image = mapping(block, kind, "an image_url block")
            media = Media("image", detail=optional(image, "detail"))
            return common.located(media, string(image, "url", "`image_url`"))
        case "input_audio":
            audio = mapping(block, kind, "an input_audio block")
            media_type = f"audio/{optional(audio, 'format')}"
            return Media("audio", media_type, string(audio, "data", "`input_audio`"))
        case "file":
            file = mapping(block, kind, "a file block")
            media = Media(
                "file", file_id=optional(file, "file_id"), filename=optional(file, "filename")
            )
            return common.inline_file(media, optional(file, "file_data"))
        case wrapped_media.WRAPPER if wrapped := wrapped_media.read(block):
            return wrapped
    anthropic = ("image", "document") if "source" in block else ()
    if kind in anthropic or "signature" in block or kind == "redacted_thinking":
        raise common.foreign(f"a block of type {kind!r:.60}", "anthropic")
    if kind in _FOREIGN_BLOCKS:
        raise common.foreign(f"a block of type {kind!r}", _FOREIGN_BLOCKS[kind])
    return Opaque(kind, block)


def _tidy_call(call: Body) -> Body:
    function = call.get("function")
    if isinstance(function, dict) and "parsed_arguments" in function:
        return {**call, "function": common.without(function, "parsed_arguments")}
    return call


def _write_call(call: Call) -> Body:
    key = "input" if call.type == "custom" else "arguments"
    return {"id": call.id, "type": call.type, call.type: {"name": call.name, key: call.arguments}}


def _write_result(result: Result, lose: Lose) -> list[Body]:
    """A tool message takes only text, so a result's images and files follow as the user's."""
    blocks = _write_blocks(list(result.parts), lose, media=True)
    texts = [block for block in blocks if block["type"] == "text"]
    media = [block for block in blocks if block["type"] != "text"]
    content = common.simplest(texts) if texts else chat_hosts.SEE_BELOW if media else ""
    body: Body = {"role": "tool", "tool_call_id": result.call_id, "content": content}
    return [body, {"role": "user", "content": media}] if media else [body]


def _write_blocks(parts: list[Any], lose: Lose, *, media: bool) -> list[Body]:
    return common.blocks_of(parts, lose, "text", _write_media if media else None)


def _write_media(media: Media) -> Body | None:
    address = common.address_of(media)
    if media.kind == "image" and address:
        detail = {"detail": media.detail} if media.detail in ("low", "high") else {}
        return {"type": "image_url", "image_url": {"url": address, **detail}}
    if media.kind == "file" and media.data is not None:
        file = {"filename": common.filename_of(media), "file_data": address}
        return {"type": "file", "file": file}
    if media.kind == "file" and media.file_id:
        return {"type": "file", "file": {"file_id": media.file_id}}
    return None

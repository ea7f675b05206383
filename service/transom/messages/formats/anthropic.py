"""Anthropic Messages. A system prompt is a `system` message here, as in every format."""

import base64
import binascii
import re
from collections.abc import Callable, Collection
from typing import Any, Literal

from msgspec import Struct

from transom.messages import jsontext
from transom.messages.content import (
    Body,
    Call,
    Compaction,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Result,
    Slot,
    Text,
    Tool,
)
from transom.messages.dialects import Dialect
from transom.messages.effects import REMINDER, Tie
from transom.messages.facts import IRREGULAR
from transom.messages.formats import anthropic_effects, common, unsupported
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import mapping, optional, string

DOCUMENT_NOTES = "a document's title or context"
_ROLES = ("system", "developer", "user", "assistant")
_THINKING = ("thinking", "redacted_thinking")
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_OWN_BLOCKS = {"tool_use", "tool_result", "image", "document", *_THINKING}
_FOREIGN_BLOCKS = {
    **dict.fromkeys(("image_url", "input_audio", "file"), "openai_chat"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), "openai_responses"),
}
_REPLY_FIELDS = ("id", "type", "model", "stop_reason", "stop_sequence", "usage")
_EMPTY = "[empty message]"


class AnthropicMessage(Struct):
    """A message of Anthropic's Messages, or a system prompt: the format `anthropic`."""

    role: Literal["system", "user", "assistant"]
    content: str | list[Body]


_ATTRIBUTION = "x-anthropic-billing-header:"


class Anthropic(Format):
    name = "anthropic"
    vendor = "Anthropic"
    schema = AnthropicMessage
    needs_model = True
    start_on = "user"
    legal_id = re.compile(r"[a-zA-Z0-9_-]+")
    unique_ids = True
    one_result_message = True
    has_system_field = True
    signs_thinking = True
    compaction_leads = True
    readable_compaction = True

    def read(self, body: Body) -> Message:
        if "role" not in body and "type" in body:
            raise common.foreign("a `type` and no `role`", "openai_responses")
        if body.get("role") == "tool" or body.get("tool_calls"):
            raise common.foreign("the role 'tool' or `tool_calls`", "openai_chat")
        role = common.role_of(body, _ROLES)
        if body.get("content") is None and (
            role == "assistant" or anthropic_effects.output_config(body)
        ):
            return Message(role, [])
        message = Message(role, common.content_at(body, "content", _read_block))
        message.parts += _document_notes(body["content"])
        if message.calls and role != "assistant":
            raise MalformedError("has a tool_use block, which only the assistant may")
        if message.results and role != "user":
            raise MalformedError("has a tool_result block, which only a user message may")
        return Message("tool", message.parts) if message.results else message

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            blocks = [_write_result(result, lose) for result in message.results]
            return [{"role": "user", "content": blocks}]
        rest = [part for part in message.parts if not isinstance(part, Call)]
        blocks = _write_blocks(rest, lose, media=message.role == "user")
        blocks += [_write_call(call) for call in message.calls]
        tidied = self.tidy({"role": message.role, "content": common.simplest(blocks)})
        return [tidied] if tidied else []

    def tidy(self, body: Body) -> Body | None:
        if not body.keys().isdisjoint(_REPLY_FIELDS):
            body = {"role": body["role"], "content": body.get("content")}
        if body["role"] == "developer":
            body = {**body, "role": "system"}
        body = _in_order(common.with_each(body, "content", _tidy_block))
        content = body.get("content")
        if content and not (isinstance(content, str) and content.isspace()):
            return body
        if anthropic_effects.output_config(body):
            return body if body.get("content", []) == [] else {**body, "content": []}
        # A user message stays, since it may be the opener that the steps after it need.
        return {**body, "content": _EMPTY} if body["role"] == "user" else None

    def tidy_final_reply(self, body: Body) -> Body:
        """A request may end on the assistant's text, but that text may not end in white space."""
        content = body["content"]
        if isinstance(content, str):
            return {**body, "content": content.rstrip()} if content[-1:].isspace() else body
        text = content[-1].get("text")
        if not isinstance(text, str) or not text[-1:].isspace():
            return body
        return {**body, "content": [*content[:-1], {**content[-1], "text": text.rstrip()}]}

    def traits(self, body: Body) -> int:
        blocks = content if isinstance(content := body.get("content"), list) else ()
        return IRREGULAR if any(_is_unsigned(b) or "from_" in b for b in blocks) else 0

    def effect(self, body: Body) -> int:
        return anthropic_effects.effect(body)

    def ties(self, body: Body) -> list[Tie]:
        return anthropic_effects.ties(body)

    def without_ties(self, body: Body, ids: Collection[str]) -> Body:
        return anthropic_effects.without_ties(body, ids)

    def without_settings(self, body: Body) -> Body | None:
        return anthropic_effects.without_settings(body)

    def split_at_compaction(self, body: Body) -> list[Body]:
        return anthropic_effects.split_at_compaction(body)

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        def adapted(block: Body) -> Any:
            refused = dialect.signed_thinking and _is_unsigned(block)
            return None if refused else common.unaliased(block, "from")

        return [common.with_each(body, "content", adapted)]

    def merge(self, bodies: list[Body]) -> Body:
        content = common.merged_content([body["content"] for body in bodies], self.text_block)
        return {**bodies[0], "content": content}

    def stand_in(self, call: Call, text: str) -> Body:
        block = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": True}
        return {"role": "user", "content": [block]}

    def without_thinking(self, body: Body) -> Body | None:
        body = common.with_each(body, "content", lambda b: None if b["type"] in _THINKING else b)
        return body if body.get("content") else None

    def split(self, body: Body) -> list[Body]:
        results = [[block] for block in body["content"] if block["type"] == "tool_result"]
        rest = [block for block in body["content"] if block["type"] != "tool_result"]
        return [{**body, "content": blocks} for blocks in (*results, rest) if blocks]

    def join(self, bodies: list[Body]) -> Body:
        blocks = [block for body in bodies for block in common.as_blocks(body["content"])]
        return {**bodies[0], "content": blocks}

    def system_field(self, bodies: list[Body], lose: Callable[[int], None]) -> Any:
        """One string, or a list of text blocks if any of the messages was stored as blocks."""
        contents = [body["content"] for body in bodies]
        if all(isinstance(content, str) for content in contents):
            return "\n\n".join(contents) or None
        texts = []
        for index, content in enumerate(contents):
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            texts += [block for block in blocks if block["type"] == "text"]
            if any(block["type"] != "text" for block in blocks):
                lose(index)
        return texts or None

    def without_attribution(self, message: bytes) -> bytes:
        """Claude Code opens its system text with such a block, which changes with each request."""
        if _ATTRIBUTION.encode() not in message:
            return message
        match body := jsontext.decode(message):
            case {"role": "system", "content": [{"text": str(first)}, *rest]} if rest:
                if first.startswith(_ATTRIBUTION):
                    return jsontext.encode(body | {"content": rest})
        return message

    def cache_marks(self, value: Any) -> list[tuple[Any, str | int]]:
        return common.cache_controls(value)

    def add_cache_mark(self, body: Body, dialect: Dialect) -> bool:
        return self.effect(body) != REMINDER and common.add_cache_control(body)

    def read_tool(self, tool: Body) -> list[Tool]:
        return common.tool_from(tool) if "input_schema" in tool else []

    def recognises(self, body: Body) -> bool:
        has_own = not _OWN_BLOCKS.isdisjoint(common.block_types(body))
        return has_own and not unsupported.sign_in(body)  # The AI SDK has an `image` block too.


def _read_block(block: Body) -> Part:
    match block["type"]:
        case "thinking":
            text = optional(block, "thinking") or ""
            return Reasoning(text, 0 if text else len(optional(block, "signature") or ""))
        case "redacted_thinking":
            return Reasoning("", len(optional(block, "data") or ""))
        case "compaction" if anthropic_effects.is_compaction(block):
            return Compaction("compaction", _unmarked(block), block["content"])
        case "tool_use":
            where = "a tool_use block"
            call_id, name = string(block, "id", where), string(block, "name", where)
            arguments = jsontext.as_text(mapping(block, "input", where))
            return Call(
                call_id, name, arguments, id_slot=Slot(block, "id"), name_slot=Slot(block, "name")
            )
        case "tool_result":
            content = block.get("content")
            parts = [] if content is None else common.content_at(block, "content", _read_content)
            return Result(
                string(block, "tool_use_id", "a tool_result block"),
                parts + _document_notes(content),
                is_error=block.get("is_error") is True,
                id_slot=Slot(block, "tool_use_id"),
                content_slot=Slot(block, "content"),
            )
    return _read_content(block)


def _document_notes(content: Any) -> list[Opaque]:
    """The `title` and `context` of each document, which the model reads beside it."""
    if not isinstance(content, list):
        return []
    documents = [block for block in content if block["type"] == "document"]
    notes = [{key: d[key] for key in ("title", "context") if d.get(key)} for d in documents]
    return [Opaque(DOCUMENT_NOTES, each) for each in notes if each]


def _read_content(block: Body) -> Text | Media | Opaque:
    kind = block["type"]
    if kind == "text":
        return common.text_at(block, "text", "a text block")
    if kind in _FOREIGN_BLOCKS:
        raise common.foreign(f"a block of type {kind!r}", _FOREIGN_BLOCKS[kind])
    if kind not in ("image", "document"):
        return Opaque(kind, _unmarked(block))
    source = mapping(block, "source", f"each {kind} block")
    if kind == "document" and source.get("type") == "text":
        return common.text_at(source, "data", "a text source")
    if source.get("type") not in ("base64", "url", "file"):
        return Opaque(kind, block)
    # A file id is left behind on purpose: no other provider could open it.
    return Media(
        "image" if kind == "image" else "file",
        optional(source, "media_type"),
        optional(source, "data"),
        optional(source, "url"),
    )


def _unmarked(block: Body) -> Body:
    """An opaque block is counted by its JSON, and a cache mark costs no tokens."""
    return common.without(block, "cache_control")


def _is_unsigned(block: Body) -> bool:
    """Other providers that speak this format leave a thinking block's signature empty."""
    return block["type"] == "thinking" and not block.get("signature")


def _tidy_block(block: Body) -> Body | None:
    if block["type"] != "tool_result":
        return _tidy_content(block)
    block = common.with_each(block, "content", _tidy_content)
    if block.get("is_error") is True and not block.get("content"):
        return {**block, "content": _EMPTY}
    return block


def _tidy_content(block: Body) -> Body | None:
    if block["type"] == "text":
        return common.without(block, "parsed_output") if block["text"].strip() else None
    if block["type"] == "compaction":  # An SDK's dump gives it the null fields of a text block.
        return common.without(block, "citations", "text")
    return common.without(block, "caller") if block.get("caller", "") is None else block


def _in_order(body: Body) -> Body:
    """Anthropic wants results before all other blocks, and no message to end on thinking."""
    blocks = body.get("content")
    if not isinstance(blocks, list):
        return body
    ordered = sorted(blocks, key=lambda block: block["type"] != "tool_result")
    while ordered and ordered[-1]["type"] in _THINKING:
        ordered.pop()
    return body if ordered == blocks else {**body, "content": ordered}


def _write_call(call: Call) -> Body:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": common.input_of(call)}


def _write_result(result: Result, lose: Lose) -> Body:
    blocks = _write_blocks(list(result.parts), lose, media=True)
    blocks = [block for block in blocks if _tidy_content(block)]
    content = common.simplest(blocks) if blocks else ""
    return {"type": "tool_result", "tool_use_id": result.call_id, "content": content}


def _write_blocks(parts: list[Any], lose: Lose, *, media: bool) -> list[Body]:
    return common.blocks_of(parts, lose, "text", _write_media if media else None)


def _write_media(media: Media) -> Body | None:
    kind = "image" if media.kind == "image" else "document"
    media_type = (media.media_type or "").lower().replace("image/jpg", "image/jpeg")
    if media.data is None:
        return {"type": kind, "source": {"type": "url", "url": media.url}} if media.url else None
    if media_type in (_IMAGE_TYPES if kind == "image" else ("application/pdf",)):
        source = {"type": "base64", "media_type": media_type, "data": media.data}
        return {"type": kind, "source": source}
    if media_type.startswith("text/") and (text := _decoded(media.data)):
        source = {"type": "text", "media_type": "text/plain", "data": text}
        return {"type": "document", "source": source}
    return None


def _decoded(data: str) -> str | None:
    try:
        return base64.b64decode(data).decode()
    except (binascii.Error, ValueError):
        return None

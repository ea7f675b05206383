"""LlamaIndex's `SimpleChatStore`, alone or inside a saved memory. Each key is a session."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, convert

from transom.cli.transfer.chat_writer import REASONING, ChatWriter
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import Entry, SpooledObject
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout

_Role = Literal["system", "developer", "user", "assistant", "model", "chatbot", "tool", "function"]
_ROLES = {"model": "assistant", "chatbot": "assistant", "function": "tool"}


class _Message(Struct):
    role: _Role
    content: str | None = None
    """Older versions have this instead of `blocks`."""
    blocks: list[Json] = []
    additional_kwargs: Json = {}


class LlamaIndex(Layout):
    name = "LlamaIndex's chat store"
    long_fields = (("store", "{"),)

    def recognises(self, fields: Json) -> bool:
        match fields:
            case {"store": SpooledObject()} | {"chat_store": {"store": dict()}}:
                return fields.keys().isdisjoint(("role", "from", "type", "message", "parts"))
        return False

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        sessions = fields.get("store")
        if not isinstance(sessions, SpooledObject):
            sessions = [Entry(line, session) for session in fields["chat_store"]["store"].items()]
        for at, (key, messages) in sessions:
            writer = ChatWriter(at, self.left_out, id=key)
            for message in convert(messages, list[_Message]):
                _write(writer, at, message)
            yield from writer.end()


def _write(writer: ChatWriter, line: int, message: _Message) -> None:
    extras = dict(message.additional_kwargs)
    calls, answers = extras.pop("tool_calls", None), extras.pop("tool_call_id", None)
    role = _ROLES.get(message.role, message.role)
    writer.begin(line, role, None, additional_kwargs=extras or None)
    blocks = message.blocks or [{"block_type": "text", "text": message.content or ""}]
    if role == "tool":
        texts = [block.get("text") for block in blocks]
        for _ in range(texts.count(None)):
            writer.attachment()
        return writer.result("\n".join(text for text in texts if isinstance(text, str)), answers)
    for block in blocks:
        _write_block(writer, block)
    if not any(block.get("block_type") == "tool_call" for block in blocks):
        for call in convert(calls or [], list[Json]):
            _write_call(writer, call)
    return None


def _write_block(writer: ChatWriter, block: Json) -> None:
    match block:
        case {"block_type": "text", "text": str() | None as text}:
            writer.text(text)
        case {"block_type": "tool_call"}:
            writer.call(block.get("tool_name"), block.get("tool_kwargs"), block.get("tool_call_id"))
        case {"block_type": "thinking"}:
            writer.leave_out(REASONING)
        case {"block_type": "image", "image": str(data), "image_mimetype": str(media_type)}:
            writer.image(f"data:{media_type};base64,{data}")
        case {"block_type": "image"}:
            writer.image(block.get("url"))
        case _:
            writer.unknown(block.get("block_type"))


def _write_call(writer: ChatWriter, call: Json) -> None:
    """Older versions keep a call as its provider made it."""
    function: Any = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments") or function.get("input") or function.get("args")
    writer.call(function.get("name"), arguments, call.get("id"))

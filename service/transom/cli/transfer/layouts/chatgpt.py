"""ChatGPT's export. A conversation's `mapping` is a tree, and `current_node` the leaf on show."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, convert

from transom.cli.transfer import trees
from transom.cli.transfer.chat_writer import REASONING, ChatWriter
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import SpooledObject
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout

_TEXT_KEYS = ("user_profile", "user_instructions", "title", "url", "text", "result")
"""Where the kinds of content that have no `parts` keep their text."""


class _Author(Struct):
    role: Literal["system", "user", "assistant", "tool"]


class _Message(Struct):
    author: _Author
    content: Json
    create_time: Any = None
    recipient: str | None = None
    metadata: Json | None = None


class _Node(Struct):
    message: _Message | None = None
    parent: str | None = None


class ChatGPT(Layout):
    name = "ChatGPT's export"
    long_fields = (("mapping", "{"),)

    def recognises(self, fields: Json) -> bool:
        return isinstance(fields.get("mapping"), SpooledObject) and "role" not in fields

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        writer = ChatWriter(
            line,
            self.left_out,
            id=fields.get("conversation_id") or fields.get("id"),
            title=fields.get("title"),
            created_at=fields.get("create_time"),
        )
        for index in self._current_path(line, fields):
            at, (id, node) = fields["mapping"][index]
            if message := convert(node, _Node).message:
                _write(writer, at, id, message)
        yield from writer.end()

    def _current_path(self, line: int, fields: Json) -> list[int]:
        trees.check_size(line, fields["mapping"])
        parents, indexes = {}, {}
        for index, (_, (id, value)) in enumerate(fields["mapping"]):
            node = convert(value, _Node)
            parents[id] = node.parent
            if node.message:
                indexes[id] = index
        path = trees.path_to(convert(fields.get("current_node"), str | None), parents, line)
        kept = [indexes[id] for id in path if id in indexes]
        self.left_out[trees.OFF_PATH] += len(indexes) - len(kept)
        return kept


def _write(writer: ChatWriter, line: int, id: str, message: _Message) -> None:
    kind, metadata = message.content.get("content_type"), message.metadata or {}
    if kind in ("thoughts", "reasoning_recap"):
        return writer.leave_out(REASONING)
    role = "system" if kind == "user_editable_context" else message.author.role
    writer.begin(line, role, message.create_time, id=id, model=metadata.get("model_slug"))
    text = "\n\n".join(filter(None, _texts(writer, message.content)))
    for file in convert(metadata.get("attachments") or [], list[Json]):
        if "width" not in file:  # An image is among the parts too.
            writer.attachment()
    if role == "tool":
        return writer.result(text)
    if role == "assistant" and message.recipient not in (None, "all"):
        return writer.call(message.recipient, text)
    return writer.text(text)


def _texts(writer: ChatWriter, content: Json) -> Iterator[str]:
    if not isinstance(parts := content.get("parts"), list):
        parts = [content[key] for key in _TEXT_KEYS if isinstance(content.get(key), str)]
        if not parts:
            writer.unknown(content.get("content_type"))
    for part in parts:
        match part:
            case str(text) | {"text": str(text)}:
                yield text
            case dict():
                writer.attachment()

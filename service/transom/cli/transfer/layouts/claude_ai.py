"""Claude.ai's export. Newer ones link each of the `chat_messages` to its parent."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct, convert

from transom.cli.transfer import trees
from transom.cli.transfer.chat_writer import REASONING, ChatWriter
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import is_array
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout
from transom.messages import jsontext


class _Message(Struct):
    sender: Literal["human", "assistant"]
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: Any = None
    text: str | None = None
    content: list[Json] | None = None
    attachments: list[Json] | None = None
    files: list[Any] | None = None


class ClaudeAI(Layout):
    name = "Claude.ai's export"
    long_fields = (("chat_messages", "["),)

    def recognises(self, fields: Json) -> bool:
        return is_array(fields.get("chat_messages")) and "role" not in fields

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        writer = ChatWriter(
            line,
            self.left_out,
            id=fields.get("uuid"),
            title=fields.get("name"),
            created_at=fields.get("created_at"),
        )
        for index in self._current_path(line, fields):
            at, message = fields["chat_messages"][index]
            _write(writer, at, convert(message, _Message))
        yield from writer.end()

    def _current_path(self, line: int, fields: Json) -> Sequence[int]:
        trees.check_size(line, entries := fields["chat_messages"])
        messages = (convert(entry.value, _Message) for entry in entries)
        links = [(message.uuid, message.parent_message_uuid) for message in messages]
        leaf = convert(fields.get("current_leaf_message_uuid"), str | None)
        path = trees.path_through(links, leaf, line)
        self.left_out[trees.OFF_PATH] += len(links) - len(path)
        return path


def _write(writer: ChatWriter, line: int, message: _Message) -> None:
    role = "user" if message.sender == "human" else "assistant"
    writer.begin(line, role, message.created_at, id=message.uuid)
    for attachment in message.attachments or ():
        if text := attachment.get("extracted_content"):
            writer.text(f"{attachment.get('file_name') or 'Attachment'}:\n{text}")
        else:
            writer.attachment()
    for _ in message.files or ():
        writer.attachment()
    for block in message.content or [{"type": "text", "text": message.text}]:
        match block:
            case {"type": "text", "text": str() | None as text}:
                writer.text(text)
            case {"type": "thinking"}:
                writer.leave_out(REASONING)
            case {"type": "tool_use"}:
                writer.call(block.get("name"), block.get("input"), block.get("id"))
            case {"type": "tool_result"}:
                writer.result(_output(writer, block.get("content")), block.get("tool_use_id"))
            case _:
                writer.unknown(block.get("type"))


def _output(writer: ChatWriter, content: Any) -> str:
    texts = []
    for block in content if isinstance(content, list) else [content or ""]:
        match block:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "image"}:
                writer.attachment()
            case _:
                texts.append(jsontext.as_text(block))
    return "\n\n".join(texts)

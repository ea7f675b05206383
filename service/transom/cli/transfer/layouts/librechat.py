"""LibreChat's export of one conversation, flat or nested, with or without its branches.

It does not say which branch was on show. The app opens on the last child at each fork, which is
the leaf that the export lists last.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from transom.cli.transfer import trees
from transom.cli.transfer.chat_writer import REASONING, ChatWriter
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import Spooled, is_array
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout


class _Message(Struct, rename="camel"):
    is_created_by_user: bool
    message_id: str | None = None
    parent_message_id: str | None = None
    created_at: Any = None
    model: Any = None
    error: Any = None
    text: str | None = None
    content: list[Json | None] | None = None
    files: list[Any] | None = None
    children: list[Any] | None = None


class LibreChat(Layout):
    name = "LibreChat's export"
    long_fields = (("messages", "["), ("messagestree", "["))

    def recognises(self, fields: Json) -> bool:
        if "conversationId" not in fields or not is_array(messages := _messages_in(fields)):
            return False
        first = messages[0].value if messages else None
        is_own = isinstance(first, dict) and "isCreatedByUser" in first and "role" not in first
        return is_own or "messagesTree" in fields

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        options = convert(fields.get("options") or {}, Json)
        writer = ChatWriter(
            line,
            self.left_out,
            id=fields["conversationId"],
            title=fields.get("title"),
            system=options.get("promptPrefix"),
        )
        trees.check_size(line, roots := _messages_in(fields))
        links = [(one.message_id, one.parent_message_id) for _, one in _flattened(roots)]
        path = set(trees.path_through(links, None, line))
        self.left_out[trees.OFF_PATH] += len(links) - len(path)
        for index, (at, message) in enumerate(_flattened(roots)):
            if index in path:
                _write(writer, at, message)
        yield from writer.end()


def _messages_in(fields: Json) -> Any:
    return fields.get("messagesTree", fields.get("messages"))


def _flattened(roots: Spooled) -> Iterator[tuple[int, _Message]]:
    """Each message, before its children."""
    for line, root in roots:
        waiting = [root]
        while waiting:
            message = convert(waiting.pop(), _Message)
            yield line, message
            waiting += reversed(message.children or ())


def _write(writer: ChatWriter, line: int, message: _Message) -> None:
    role = "user" if message.is_created_by_user else "assistant"
    if message.error is True and role == "assistant":
        return writer.leave_out("error notices")
    writer.begin(line, role, message.created_at, id=message.message_id, model=message.model)
    for _ in message.files or ():
        writer.attachment()
    for part in filter(None, message.content or [{"type": "text", "text": message.text}]):
        match part:
            case {"type": "text", "text": {"value": str(text)} | (str() | None as text)}:
                writer.text(text)
            case {"type": "think"}:
                writer.leave_out(REASONING)
            case {"type": "tool_call", "tool_call": {"function": dict(call)} | dict(call)}:
                name = call.get("name") or call.get("type")
                writer.call(name, call.get("args") or call.get("arguments"))
                if call.get("output") is not None:
                    writer.result(call["output"])
            case {"type": "image_url", "image_url": {"url": url}}:
                writer.image(url)
            case _:
                writer.unknown(part.get("type"))
    return None

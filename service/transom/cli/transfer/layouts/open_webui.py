"""Open WebUI's export. A chat's `history` is a tree, and `currentId` the leaf on show."""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, convert

from transom.cli.transfer import trees
from transom.cli.transfer.chat_writer import REASONING, ChatWriter
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.layouts.base import Layout
from transom.messages import jsontext

# The app writes a reply's reasoning and tool calls into its text, as HTML with escaped attributes.
_DETAILS = re.compile(r'<details type="(reasoning|tool_calls)"([^<>]*)>')
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"')


class _Message(Struct, rename="camel"):
    role: Literal["system", "user", "assistant"]
    content: str | None = None
    parent_id: str | None = None
    timestamp: Any = None
    model: Any = None
    files: list[Json] | None = None
    output: list[Json] | None = None
    """A reply as items of the Responses format, in newer versions."""


class _History(Struct, rename="camel"):
    messages: dict[str, _Message]
    current_id: str | None = None


class _Chat(Struct):
    history: _History
    title: Any = None
    timestamp: Any = None
    system: str | None = None
    params: Json | None = None


class OpenWebUI(Layout):
    name = "Open WebUI's export"

    def recognises(self, fields: Json) -> bool:
        match fields:
            case {"chat": {"history": {"messages": dict()}}} | {
                "history": {"currentId": _, "messages": dict()}
            }:
                return "role" not in fields
        return False

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        chat = convert(fields.get("chat", fields), _Chat)
        writer = ChatWriter(
            line,
            self.left_out,
            id=fields.get("id"),
            title=fields.get("title") or chat.title,
            created_at=fields.get("created_at") or chat.timestamp,
            system=chat.system or (chat.params or {}).get("system"),
        )
        messages = chat.history.messages
        parents = {id: message.parent_id for id, message in messages.items()}
        path = trees.path_to(chat.history.current_id, parents, line)
        self.left_out[trees.OFF_PATH] += len(messages) - len(path)
        for id in path:
            _write(writer, line, id, messages[id])
        yield from writer.end()


def _write(writer: ChatWriter, line: int, id: str, message: _Message) -> None:
    writer.begin(line, message.role, message.timestamp, id=id, model=message.model)
    if message.role != "assistant":
        writer.text(message.content)
    elif message.output:
        for item in message.output:
            _write_item(writer, item)
    else:
        _write_reply(writer, message.content or "")
    for file in message.files or ():
        writer.image(file.get("url"))


def _write_item(writer: ChatWriter, item: Json) -> None:
    match kind := item.get("type"):
        case "message":
            writer.text(_text_of(writer, item.get("content")))
        case "reasoning":
            writer.leave_out(REASONING)
        case "function_call":
            writer.call(item.get("name"), item.get("arguments"), item.get("call_id"))
        case "function_call_output":
            writer.result(_text_of(writer, item.get("output")), item.get("call_id"))
        case _:
            writer.unknown(kind)


def _text_of(writer: ChatWriter, content: Any) -> str:
    if not isinstance(content, list):
        return jsontext.as_text(content or "")
    texts = []
    for part in convert(content, list[Json]):
        if isinstance(text := part.get("text"), str):
            texts.append(text)
        else:
            writer.attachment()
    return "".join(texts)


def _write_reply(writer: ChatWriter, content: str) -> None:
    at = 0
    while tag := _DETAILS.search(content, at):
        if (end := content.find("</details>", tag.end())) < 0:
            break
        writer.text(content[at : tag.start()].strip())
        if tag[1] == "reasoning":
            writer.leave_out(REASONING)
        else:
            _write_call(writer, dict(_ATTRIBUTE.findall(tag[2])), content[tag.end() : end])
        at = end + len("</details>")
    writer.text(content[at:].strip() if at else content)


def _write_call(writer: ChatWriter, attributes: dict[str, str], body: str) -> None:
    writer.call(attributes.get("name"), _unescaped(attributes.get("arguments", "")))
    if attributes.get("done") == "true":
        writer.result(_unescaped(attributes.get("result") or body.partition("</summary>")[2]))


def _unescaped(attribute: str) -> Any:
    text = html.unescape(attribute).strip()
    try:
        return jsontext.decode(text)
    except (ValueError, RecursionError):
        return text

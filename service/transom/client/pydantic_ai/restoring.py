"""Turns a session's records, or its window, back into Pydantic AI's messages.

A piece comes back as it was, unless the window has changed what it says. Pydantic AI makes its own
repairs for each provider, so the window's stand-ins and new spellings are passed over.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as native
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse

from transom.client.adapters import has_blocks, without_instructions
from transom.client.answers import Record, Window, WindowRecord
from transom.client.options import Json
from transom.client.pydantic_ai.storing import MAIN_PARTS, Piece, to_chat, with_parts
from transom.client.wire import encode

_CUTS = {"shortened", "cleared", "part_left_out"}
_THINKING_REMOVED = "thinking_removed"


def from_records(records: Iterable[Record]) -> list[ModelMessage]:
    history = _History()
    for record in records:
        history.add(_stored_piece(record) or history.convert(record.message))
    return history.messages()


def from_window(
    window: Window, sent: Sequence[Piece], instructions: str | None, *, is_whole: bool
) -> list[ModelMessage]:
    """The pieces just `sent` are used as they are, since a tool's result may not survive JSON.

    A sync that has no system prompt leaves the stored one. If that came from an earlier run, and
    `sent` is the whole history, the caller has taken it out and so it is passed over.
    """
    if is_whole and _holds_just(window, sent):
        return [piece.message for piece in sent if piece.is_first]
    history, own = _History(), {piece.external_id: piece for piece in sent}
    restored: set[str] = set()
    for chat, record in without_instructions(window, instructions):
        if record.reason == "stand_in" or _is_repeat(record, restored):
            continue
        piece = own.get(record.external_id or "") or _stored_piece(record)
        if is_whole and piece and piece.is_prompt and piece.external_id not in own:
            continue
        if piece is None or len(record.message_ids) > 1 or record.id in restored:
            history.add(history.convert(chat))
        else:
            restored.update(record.message_ids)
            if _THINKING_REMOVED in record.changes:
                piece = _without_thinking(piece)
            history.add(piece if _is_unchanged(piece, chat, record) else _rewritten(piece, chat))
    return history.messages()


class _History:
    """Joins pieces into the messages that they came from."""

    def __init__(self) -> None:
        self._groups: list[list[Piece]] = []
        self._tool_names: dict[str, str] = {}

    def add(self, piece: Piece) -> None:
        for part in piece.parts:
            if isinstance(part, native.ToolCallPart):
                self._tool_names[part.tool_call_id] = part.tool_name
        if self._groups and _continues(self._groups[-1][-1], piece):
            self._groups[-1].append(piece)
        else:
            self._groups.append([piece])

    def messages(self) -> list[ModelMessage]:
        return [_joined(group) for group in self._groups]

    def convert(self, chat: Json) -> Piece:
        """A piece for a chat message that has no original, such as another client's."""
        message: ModelMessage
        if chat["role"] == "assistant":
            message = ModelResponse([*_reply_text(chat), *_calls(chat)])
        elif chat["role"] == "tool":
            call_id = chat["tool_call_id"]
            name = self._tool_names.get(call_id, "unknown")
            message = ModelRequest([native.ToolReturnPart(name, _content(chat), call_id)])
        elif chat["role"] in ("system", "developer"):
            message = ModelRequest([native.SystemPromptPart(_text(chat))])
        else:
            message = ModelRequest([native.UserPromptPart(_content(chat))])
        return Piece("", message, message.parts, True, chat)


def _stored_piece(record: Record | WindowRecord) -> Piece | None:
    original = record.original
    if not (isinstance(original, Mapping) and "pydantic_ai" in original):
        return None
    [message] = ModelMessagesTypeAdapter.validate_json(encode([original["pydantic_ai"]]))
    chat = to_chat(message, message.parts)
    return Piece(record.external_id or "", message, message.parts, original["is_first"], chat)


def _holds_just(window: Window, sent: Sequence[Piece]) -> bool:
    """Whether the window has these pieces in full, and nothing else."""
    if window.dropped.messages or has_blocks(window):
        return False
    changes = {change for record in window.records for change in record.changes}
    return len(window.message_ids) == len(sent) and not changes & {*_CUTS, _THINKING_REMOVED}


def _is_repeat(record: WindowRecord, restored: set[str]) -> bool:
    """A window splits some messages in two, such as a result that holds an image."""
    return bool(record.message_ids) and restored.issuperset(record.message_ids)


def _continues(earlier: Piece, piece: Piece) -> bool:
    one, other = earlier.message, piece.message
    if piece.is_first or not isinstance(one, ModelRequest):
        return False
    return earlier.is_prompt or (one.run_id, one.timestamp) == (other.run_id, other.timestamp)


def _joined(group: Sequence[Piece]) -> ModelMessage:
    """A message that is whole stays the same object, which is how the framework knows it."""
    message, parts = group[-1].message, [part for piece in group for part in piece.parts]
    is_whole = list(map(id, parts)) == list(map(id, message.parts))
    return message if is_whole else with_parts(message, parts)


def _is_unchanged(piece: Piece, chat: Json, record: WindowRecord) -> bool:
    if _CUTS.intersection(record.changes):
        return False
    before, after = _text(piece.chat).strip(), _text(chat).strip()
    return after.startswith(before) if chat["role"] == "tool" else after == before


def _without_thinking(piece: Piece) -> Piece:
    """OpenAI refuses an item that still has its id once the reasoning before it has gone."""
    parts = [
        replace(part, id=None) if isinstance(part, native.TextPart | native.ToolCallPart) else part
        for part in piece.parts
        if not isinstance(part, native.ThinkingPart)
    ]
    return replace(piece, parts=parts)


def _rewritten(piece: Piece, chat: Json) -> Piece:
    """The piece with the window's text in place of its own. Its other parts stay."""
    if isinstance(piece.message, ModelRequest):
        return replace(piece, parts=[_rewritten_part(part, chat) for part in piece.parts])
    parts = [part for part in piece.parts if not isinstance(part, native.TextPart)]
    at = next((n for n, p in enumerate(piece.parts) if isinstance(p, native.TextPart)), 0)
    return replace(piece, parts=[*parts[:at], *_reply_text(chat), *parts[at:]])


def _rewritten_part(part: Any, chat: Json) -> Any:
    if isinstance(part, native.ToolReturnPart):  # A subclass's content must have its own shape.
        name, call_id, content = part.tool_name, part.tool_call_id, _content(chat)
        return native.ToolReturnPart(name, content, call_id, outcome=part.outcome, retry=part.retry)
    if isinstance(part, native.SystemPromptPart) and chat["role"] == "system":
        return replace(part, content=_text(chat))
    return native.UserPromptPart(_content(chat)) if isinstance(part, MAIN_PARTS) else part


def _blocks(chat: Json) -> Sequence[Json]:
    content = chat.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(chat: Json) -> str:
    return "\n\n".join(block["text"] for block in _blocks(chat) if block["type"] == "text")


def _reply_text(chat: Json) -> list[native.TextPart]:
    text = _text(chat) or chat.get("refusal")
    return [native.TextPart(text)] if text else []


def _calls(chat: Json) -> Iterator[native.ToolCallPart]:
    for call in chat.get("tool_calls") or ():
        tool = call.get("function") or call["custom"]
        arguments = tool["arguments"] if "arguments" in tool else {"input": tool["input"]}
        yield native.ToolCallPart(tool["name"], arguments, call["id"])


def _content(chat: Json) -> Any:
    items = [item for block in _blocks(chat) if (item := _item(block)) is not None]
    return _text(chat) if all(isinstance(item, str) for item in items) else items


def _item(block: Json) -> Any:
    match block:
        case {"type": "text", "text": text}:
            return text
        case {"image_url": {"url": str(url)}} | {"file": {"file_data": str(url)}}:
            is_inline = url.startswith("data:")
            return native.BinaryContent.from_data_uri(url) if is_inline else native.ImageUrl(url)
        case {"input_audio": {"data": data, "format": kind}}:
            kind = "mpeg" if kind == "mp3" else kind
            return native.BinaryContent.from_data_uri(f"data:audio/{kind};base64,{data}")
        case {"file": {"file_id": str(reference)}} if "://" in reference:
            return native.DocumentUrl(reference)
        case {"file": {"file_id": str(reference)}}:
            return native.UploadedFile(reference, "openai")
    return None

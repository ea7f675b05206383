"""How a recalled message is written in a window.

    <recalled_messages>
    [2026-03-01]
    user (Ada): My locker's code is 4471.
    assistant: Noted.
    </recalled_messages>

A recording stores each line as a `Quote` and no text, so that erasing a message erases it there
too. If a message would now get another line, the recordings that quote it take it for erased.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from transom.compose.delimiters import delimited, escaped
from transom.compose.inserts import Block
from transom.messages import FORMATS, FormatName, jsontext
from transom.messages.content import Message, Opaque, Part, Reasoning
from transom.messages.plain import as_plain_text
from transom.text.extract import MAX_CHARACTERS, searchable_text
from transom.tokens.plain_text import ELLIPSIS

MAX_NAME = 128


class Speech:
    """What a stored message says, without its reasoning."""

    def __init__(self, body: bytes, format: FormatName) -> None:
        message = FORMATS[format].read(jsontext.decode(body))
        parts = [part for part in message.parts if not isinstance(part, Reasoning)]
        self._message, self._body_hash = replace(message, parts=parts), crc32(body)
        name = " ".join((message.name or "")[:MAX_NAME].split())
        self.speaker = f"{message.role} ({name})" if name else message.role

    @cached_property
    def text(self) -> str:
        """The whole message as it was written."""
        texts = (_written(part, self._message) for part in self._message.parts)
        return "\n".join(filter(None, texts))[: MAX_CHARACTERS + 1]

    @cached_property
    def searchable(self) -> str:
        """The text that is matched, without base64 or JSON's escapes. Excerpts are cut from it."""
        return searchable_text(self._message)

    def line(self, passage: tuple[int, int] | None = None) -> str:
        text = self.text if passage is None else _excerpt(self.searchable, *passage)
        return escaped(f"{self.speaker}: {text}")

    def checksum(self, line: str) -> int:
        return crc32(line.encode(), self._body_hash)


def _written(part: Part, message: Message) -> str:
    alone = replace(message, parts=[part])
    return searchable_text(alone) if isinstance(part, Opaque) else as_plain_text(alone)


def _excerpt(text: str, start: int, end: int) -> str:
    return ELLIPSIS * (start > 0) + text[start:end] + ELLIPSIS * (end < len(text))


class Quote(Struct, frozen=True, array_like=True):
    """Where a line comes from. Recordings store it, so later versions may only add fields."""

    session_id: str
    epoch: int
    seq: int
    size: int
    score: float
    passage: tuple[int, int] | None
    """For an excerpt, where it starts and ends in `Speech.searchable`."""
    checksum: int


class Line(Struct, frozen=True):
    text: str
    time: datetime
    quote: Quote


class QuotingBlock(Block, frozen=True, kw_only=True):
    lines: Sequence[Line] = ()


def date_line(time: datetime) -> str:
    return f"[{time.astimezone(UTC).date()}]"


def block_text(lines: Sequence[Line], placeholder: str | None = None) -> str:
    """The lines under their dates. With a `placeholder`, that stands for each line."""
    rows, last_date = [], None
    for line in lines:
        if (date := date_line(line.time)) != last_date:
            rows.append(last_date := date)
        rows.append(placeholder or line.text)
    return delimited("recalled_messages", "\n".join(rows))

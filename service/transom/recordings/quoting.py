"""Records a block of recalled messages without their text, and puts the text back.

The messages may be in other sessions, whose writes know nothing of this one's recordings. So the
recorded message has a hole for each line, which is filled only if its source is still stored.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.quotes import Line, Quote, Speech, block_text
from transom.messages import jsontext
from transom.runtime.caller import Caller
from transom.store import quoted
from transom.store.quoted import Address, Quotable

_HOLE = "\0"
"""JSON never has this character as it is."""


def with_holes(body: bytes, lines: Sequence[Line]) -> bytes:
    """The JSON of a message, in which the block of these lines, if it is there, has lost them."""
    between = block_text(lines, _HOLE).split(_HOLE)
    return body.replace(_in_json(block_text(lines)), _HOLE.encode().join(map(_in_json, between)), 1)


async def read_sources(
    caller: Caller, connection: AsyncConnection, quotes: Sequence[Quote]
) -> list[Quotable | None]:
    caller.reserve(sum(quote.size for quote in quotes))
    addresses = [Address(caller.key_of(each.session_id), each.epoch, each.seq) for each in quotes]
    return await quoted.read(connection, addresses, branches_too=True)


def lines_of(quotes: Sequence[Quote], sources: Sequence[Quotable | None]) -> Iterator[str | None]:
    """Each quote's line, or None if its message has been erased or replaced."""
    for quote, source in zip(quotes, sources, strict=True):
        if source is None:
            yield None
        else:
            speech = Speech(source.body, source.format)
            line = speech.line(quote.passage)
            yield line if speech.checksum(line) == quote.checksum else None


def filled(body: bytes, lines: Sequence[str | None]) -> bytes:
    first, *rest = body.split(_HOLE.encode())
    return first + b"".join(
        _in_json(line or "") + after for line, after in zip(lines, rest, strict=False)
    )


def _in_json(text: str) -> bytes:
    return jsontext.encode(text)[1:-1]

"""Finds the messages that may make or answer a call, by the hashes that are stored with them.

This scans, because an index on the hashes would slow every append. It reads no message's text.
"""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages.facts import link
from transom.store.batches import ROWS_AT_ONCE

_FIRST_SPAN = 256
_LOW_HALF = 2**32 - 1

# Where calls pair by name, a link's high half hashes the name and its low half the id.
_LINKED = text(f"""
    SELECT seq, kind, :link <> ALL(links) FROM transom_messages
    WHERE session_key = :key AND seq BETWEEN :low AND :high AND links IS NOT NULL AND EXISTS (
        SELECT FROM unnest(links) AS own
        WHERE own & {_LOW_HALF} = :low_half OR own >> 32 = :high_half
    ) ORDER BY seq
""")


class Candidate(NamedTuple):
    seq: int
    kind: int
    is_by_name: bool


async def linked(
    connection: AsyncConnection, key: UUID, id_or_name: str, low: int, high: int
) -> list[Candidate]:
    """The messages between `low` and `high` that may have this call id or function name."""
    whole = link(id_or_name)
    hashes = {"link": whole, "low_half": whole & _LOW_HALF, "high_half": whole >> 32}
    rows = await connection.execute(_LINKED, hashes | {"key": key, "low": low, "high": high})
    return [Candidate(*row) for row in rows]


def spans_back(first: int, last: int) -> Iterator[tuple[int, int]]:
    """Ranges of message numbers from the newest back. They grow, since most calls are recent."""
    length = _FIRST_SPAN
    while last >= first:
        yield max(first, last - length + 1), last
        last, length = last - length, min(4 * length, 10 * ROWS_AT_ONCE)

"""What is remembered of evicted messages: a hash of each, by which a sync can recognise it."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from msgspec import Struct
from sqlalchemy import Uuid, delete, insert, literal, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import evicted


class EvictedRow(Struct, frozen=True):
    seq: int
    kind: int
    external_id: str | None
    fingerprint: bytes


class Leaving(NamedTuple):
    """A message that is about to be evicted."""

    seq: int
    kind: int
    external_id: str | None
    body: bytes


_FIELDS = EvictedRow.__struct_fields__
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1000, 4 * 2**20
_BODIES = text(f"""
    SELECT seq, kind, external_id, body FROM (
        SELECT *, sum(size) OVER (ORDER BY seq) - size AS before FROM transom_messages
        WHERE session_key = :key AND seq = ANY(CAST(:seqs AS int8[]))
    ) AS page WHERE before <= {_BYTES_AT_ONCE}
""")


async def read_bodies(connection: AsyncConnection, key: UUID, seqs: Sequence[int]) -> list[Leaving]:
    """The first few of these stored messages, whose numbers must be in order."""
    rows = await connection.execute(_BODIES, {"key": key, "seqs": seqs[:_ROWS_AT_ONCE]})
    return [Leaving(*row) for row in rows]


async def add(connection: AsyncConnection, key: UUID, rows: Sequence[EvictedRow]) -> None:
    values = [{"session_key": key, **{name: getattr(r, name) for name in _FIELDS}} for r in rows]
    await connection.execute(insert(evicted), values)


async def forget(connection: AsyncConnection, key: UUID, low: int, high: int) -> bool:
    """Returns whether any message was remembered between these numbers."""
    chosen = evicted.c.session_key == key, evicted.c.seq.between(low, high)
    return (await connection.execute(delete(evicted).where(*chosen))).rowcount > 0


async def copy(connection: AsyncConnection, source: UUID, target: UUID, through: int) -> None:
    rows = select(literal(target, Uuid), *(evicted.c[name] for name in _FIELDS))
    rows = rows.where(evicted.c.session_key == source, evicted.c.seq <= through)
    await connection.execute(insert(evicted).from_select(["session_key", *_FIELDS], rows))

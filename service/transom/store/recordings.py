"""Reads and erases recorded windows. `store.notes` writes them, with the rest of their turn."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from msgspec import Struct
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnElement,
    Table,
    any_,
    case,
    func,
    literal,
    or_,
    select,
    union_all,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import batches
from transom.store.reserving import Reserve
from transom.store.tables import branch_messages, messages, recording_parts, recordings
from transom.window.sizes import UNBOUNDED

SWEPT_AT_ONCE = 1000


class Part(NamedTuple):
    """Bytes that recordings share. A text that was made from messages has their range."""

    hash: int
    body: bytes | None
    first_source: int | None = None
    last_source: int | None = None
    erased_by: int | None = None


class NewRecording(Struct, frozen=True):
    number: int
    figures: bytes
    contents: bytes
    parts: Sequence[Part]
    """Those that may not be stored yet."""
    refresh_seconds: float
    """A part that is stored already has its time of use renewed only once it is this old."""


class RecordingRow(Struct):
    number: int
    created_at: datetime
    version: int
    figures: bytes
    contents: bytes
    reply_seqs: list[int]
    reported: bytes | None


class Source(NamedTuple):
    """A stored message that a recording refers to. A field that was not asked for is None."""

    seq: int
    body: bytes | None
    metadata: bytes | None
    external_id: str | None
    original: bytes | None


class Erasure(Struct, frozen=True, kw_only=True):
    """Messages that are about to be deleted or replaced. Each field narrows them down."""

    low: int = -UNBOUNDED
    high: int = UNBOUNDED
    seqs: Sequence[int] | None = None
    spares_pins: bool = False
    in_branches: bool = False
    """They are in branches, and not in the history."""
    branch: int | None = None

    @classmethod
    def of(cls, *seqs: int) -> "Erasure":
        return cls(low=min(seqs), high=max(seqs), seqs=seqs)


_ROWS = select(*recordings.c[RecordingRow.__struct_fields__])


async def find(
    connection: AsyncConnection, key: UUID, lifetime: timedelta, number: int
) -> RecordingRow | None:
    statement = _ROWS.where(*_live(key, lifetime), recordings.c.number == number)
    row = (await connection.execute(statement)).first()
    return RecordingRow(*row) if row else None


async def newest_first(
    connection: AsyncConnection,
    key: UUID,
    lifetime: timedelta,
    *,
    limit: int,
    below: int | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> list[RecordingRow]:
    """The recordings that have not expired, from the last number under `below` down."""
    number, time = recordings.c.number, recordings.c.created_at
    conditions = _live(key, lifetime)
    conditions += [] if below is None else [number < below]
    conditions += [] if since is None else [time >= since]
    conditions += [] if before is None else [time < before]
    rows = await connection.execute(_ROWS.where(*conditions).order_by(number.desc()).limit(limit))
    return [RecordingRow(*row) for row in rows]


async def read_parts(
    connection: AsyncConnection, key: UUID, hashes: Collection[int], reserve: Reserve
) -> dict[int, Part]:
    columns = recording_parts.c
    chosen = columns.session_key == key, _among(columns.hash, hashes)
    reserve(await connection.scalar(select(func.sum(_size(columns.body))).where(*chosen)) or 0)
    rows = await connection.execute(select(*columns[Part._fields]).where(*chosen))
    return {row.hash: Part(*row) for row in rows}


async def read_sources(
    connection: AsyncConnection,
    key: UUID,
    seqs: Collection[int],
    *,
    version: int,
    with_body: Collection[int],
    with_original: bool,
    reserve: Reserve,
) -> dict[int, Source]:
    """Those of these messages that are still stored, in a branch too, as they were at `version`."""

    def of(table: Table) -> Any:
        columns = table.c
        body = case((_among(columns.seq, with_body), columns.body))
        original = columns.original if with_original else literal(None, columns.original.type)
        return select(
            columns.seq,
            body.label("body"),
            columns.metadata,
            columns.external_id,
            original.label("original"),
        ).where(
            columns.session_key == key,
            _among(columns.seq, seqs),
            or_(columns.replaced_in.is_(None), columns.replaced_in <= version),
        )

    found = union_all(of(messages), of(branch_messages)).subquery()
    size = _size(found.c.body) + _size(found.c.metadata) + _size(found.c.original)
    reserve(await connection.scalar(select(func.sum(size))) or 0)
    return {row.seq: Source(*row) for row in await connection.execute(select(found))}


async def erase_texts(connection: AsyncConnection, key: UUID, erasure: Erasure) -> bool:
    """Erase the texts that were made from some messages. Returns whether there were any."""
    parts, rows = recording_parts.c, (branch_messages if erasure.in_branches else messages).c
    low, high = erasure.low, erasure.high
    erased = [rows.session_key == key, rows.seq.between(low, high)]
    erased += [] if erasure.seqs is None else [_among(rows.seq, erasure.seqs)]
    erased += [] if erasure.branch is None else [rows.branch == erasure.branch]
    # A branch's number is the version at which its messages left the history.
    erased += [rows.branch > parts.version] if erasure.in_branches else []
    erased += [~rows.pinned] if erasure.spares_pins else []
    sources = select(rows.seq).where(rows.seq.between(parts.first_source, parts.last_source))
    source = sources.where(*erased).order_by(rows.seq).limit(1).scalar_subquery()
    overlaps = parts.first_source <= high, parts.last_source >= low, parts.body.is_not(None)
    chosen = update(recording_parts).where(parts.session_key == key, *overlaps, source.is_not(None))
    return (await connection.execute(chosen.values(body=None, erased_by=source))).rowcount > 0


async def erase_texts_across(connection: AsyncConnection, key: UUID, seq: int) -> None:
    """Erase the texts that were made from a message which is gone already."""
    parts = recording_parts.c
    covers = parts.first_source <= seq, parts.last_source >= seq, parts.body.is_not(None)
    chosen = update(recording_parts).where(parts.session_key == key, *covers)
    await connection.execute(chosen.values(body=None, erased_by=seq))


async def erase_all(connection: AsyncConnection, key: UUID) -> None:
    for table in (recordings, recording_parts):
        await batches.delete_all(connection, table, key)


async def sweep(connection: AsyncConnection, lifetime: timedelta, grace: timedelta) -> int:
    """Remove a batch of expired recordings, and one of parts that have gone unused for longer.

    Returns the size of the larger batch.
    """
    ages = (recordings.c.created_at, lifetime), (recording_parts.c.used_at, lifetime + grace)
    return max([await batches.sweep(connection, time, age, SWEPT_AT_ONCE) for time, age in ages])


def _live(key: UUID, lifetime: timedelta) -> list[ColumnElement[bool]]:
    oldest = func.statement_timestamp() - lifetime
    return [recordings.c.session_key == key, recordings.c.created_at > oldest]


def _among(column: Column[int], values: Collection[int]) -> ColumnElement[bool]:
    return column == any_(literal(list(values), ARRAY(BigInteger)))


def _size(column: ColumnElement[Any]) -> ColumnElement[int]:
    return func.coalesce(func.octet_length(column), 0)

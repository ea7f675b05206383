"""Inserts, lists, replaces and removes messages by number, keeping the search index in step."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Integer,
    Table,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    select,
    text,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import FullEntry, NewEntry
from transom.messages.facts import FOLLOWER
from transom.store import batches, words
from transom.store.reserving import FIRST_READ_BYTES, Reserve, no_reserve
from transom.store.sessions import SessionRow, Tally
from transom.store.tables import branch_messages, messages


class MessageRow(FullEntry, frozen=True):
    created_at: datetime
    full_size: int
    """`size`, and the bytes of `original`."""


class Last(NamedTuple):
    """The last message of a history, with the time that its record shows."""

    seq: int
    time: datetime


FULL_SIZE = "size + coalesce(octet_length(original), 0)"
_FULL_SIZE = literal_column(FULL_SIZE, Integer)


def _columns(table: Table, with_text: ColumnElement[bool] | None = None) -> list[Any]:
    """The fields of a `MessageRow`. Its large ones are null unless `with_text` holds."""
    stored: list[Any] = [table.c[name] for name in MessageRow.__struct_fields__[:-1]]
    if with_text is not None:
        large = ("body", "metadata", "original")
        stored = [case((with_text, c)) if c.name in large else c for c in stored]
    return [*stored, _FULL_SIZE]


_SESSION = messages.c.session_key == bindparam("key")
_ONE = (_SESSION, messages.c.seq == bindparam("number"))
_RANGE = (_SESSION, messages.c.seq.between(bindparam("low"), bindparam("high")))
_FIND = select(*_columns(messages)).where(*_ONE)
_FIND_SMALL = select(*_columns(messages, _FULL_SIZE <= FIRST_READ_BYTES)).where(*_ONE)
_REPLACE = update(messages).where(*_ONE)
_TIME = func.coalesce(messages.c.dated_at, messages.c.created_at)
_LAST = select(messages.c.seq, _TIME).where(*_RANGE).order_by(messages.c.seq.desc()).limit(1)
# The look-ups are spelled out, so that a plan made while the table was tiny still uses the index.
_FIRST_NAMED = text("""
    SELECT given.id, found.seq FROM unnest(CAST(:ids AS text[])) AS given(id), LATERAL (
        SELECT seq FROM transom_messages WHERE session_key = :key AND external_id = given.id LIMIT 1
    ) AS found LIMIT 1
""")
_LABELS = ("external_id", "original", "metadata", "size", "cleared_body")

# The columns that an entry gives its row, and the type of the array in which each is sent.
_SENT = {
    "kind": "int2",
    "traits": "int2",
    "links": "text",
    "effect": "int2",
    "ties": "text",
    "facts_version": "int2",
    "tokens": "int4",
    "reasoning_tokens": "int4",
    "stamp": "int4",
    "size": "int4",
    "pinned": "bool",
    "metadata": "bytea",
    "body": "bytea",
    "cleared_body": "bytea",
    "external_id": "text",
    "original": "bytea",
    "dated_at": "timestamptz",
    "made_with": "int8",
    "reported": "bytea",
}
_LISTS = ("links", "ties")
_SENT_VALUES = attrgetter(*_SENT)


def insertion(last_seq: str, created_at: str) -> str:
    """SQL that inserts the `batch_parameters`, numbered on from `last_seq`.

    It goes in a statement that defines `session`, and inserts nothing if that has no row. Each
    column travels as one array, so the statement is the same for any number of messages.
    """
    names = ", ".join(_SENT)
    values = (f"CAST(new.{name} AS int8[])" if name in _LISTS else f"new.{name}" for name in _SENT)
    arrays = (f"CAST(:{name} AS {kind}[])" for name, kind in _SENT.items())
    return f"""
        INSERT INTO transom_messages (session_key, seq, created_at, {names})
        SELECT :key, {last_seq} + new.n, {created_at}, {", ".join(values)}
        FROM session, unnest({", ".join(arrays)}) WITH ORDINALITY AS new({names}, n)
    """


def _literal(numbers: list[int]) -> str:
    return "{" + ",".join(map(str, numbers)) + "}"


async def batch_parameters(entries: Sequence[NewEntry]) -> dict[str, Any]:
    columns = zip(*map(_SENT_VALUES, entries), strict=True)
    parameters: dict[str, Any] = dict(zip(_SENT, columns, strict=True))
    # An array cannot hold arrays of different lengths, so these go as literals.
    for name in _LISTS:
        parameters[name] = [None if ids is None else _literal(ids) for ids in parameters[name]]
    return parameters | await words.batch_parameters(entries)


_AFTER = "CAST(:after AS int8)"
_INSERT = text(f"""
    WITH session AS (SELECT key, tenant FROM transom_sessions WHERE key = :key),
    indexed AS ({words.insertion(_AFTER, ":now")})
    {insertion(_AFTER, ":now")}
""")
_MENTIONING = text(f"""
    SELECT seq, body FROM transom_messages
    WHERE session_key = :key AND seq BETWEEN :low AND :high
        AND traits & {FOLLOWER} <> 0 AND position(CAST(:quoted AS bytea) IN body) > 0
    ORDER BY seq DESC LIMIT 1
""")


async def insert(
    connection: AsyncConnection, key: UUID, entries: Sequence[NewEntry], after: int, now: datetime
) -> None:
    where = {"key": key, "after": after, "now": now}
    await connection.execute(_INSERT, await batch_parameters(entries) | where)


async def find(
    connection: AsyncConnection, key: UUID, seq: int, reserve: Reserve = no_reserve
) -> MessageRow | None:
    where = {"key": key, "number": seq}
    if (row := (await connection.execute(_FIND_SMALL, where)).first()) is not None:
        reserve(size := row[-1])
        if size > FIRST_READ_BYTES:
            row = (await connection.execute(_FIND, where)).first()
    return MessageRow(*row) if row else None


async def find_named(
    connection: AsyncConnection, key: UUID, external_ids: Sequence[str]
) -> tuple[str, int] | None:
    """One of these external ids that a message has, with that message's number."""
    row = (await connection.execute(_FIRST_NAMED, {"key": key, "ids": external_ids})).first()
    return (row.id, row.seq) if row else None


async def seq_at(connection: AsyncConnection, session: SessionRow, index: int) -> int | None:
    """The number of the message at a Python index, counted from the nearer end."""
    count = session.message_count
    if not -count <= index < count:
        return None
    index %= count
    backwards = index > count // 2
    statement = (
        select(messages.c.seq)
        .where(*_RANGE)
        .order_by(messages.c.seq.desc() if backwards else messages.c.seq)
        .offset(count - 1 - index if backwards else index)
        .limit(1)
    )
    bounds = _range(session.key, session.first_seq, session.last_seq)
    seq: int | None = await connection.scalar(statement, bounds)
    return seq


async def page(
    connection: AsyncConnection,
    key: UUID,
    low: int,
    high: int,
    *,
    descending: bool,
    limit: int,
    max_bytes: int,
    reserve: Reserve,
    branch: int | None = None,
) -> tuple[list[MessageRow], bool]:
    """Up to `limit` rows of the history or of a `branch`, and whether more follow.

    The page ends once it passes `max_bytes`. This may take two statements, so it needs a snapshot
    or the session's lock.
    """
    table = messages if branch is None else branch_messages
    order = table.c.seq.desc() if descending else table.c.seq

    async def read(low: int, high: int, with_text: ColumnElement[bool] | None) -> list[MessageRow]:
        where = [table.c.session_key == key, table.c.seq.between(low, high)]
        where += [] if branch is None else [table.c.branch == branch]
        statement = select(*_columns(table, with_text)).where(*where).order_by(order)
        return [MessageRow(*row) for row in await connection.execute(statement.limit(limit + 1))]

    so_far = func.sum(_FULL_SIZE).over(order_by=order, rows=(None, 0))
    rows = await read(low, high, so_far <= FIRST_READ_BYTES)
    ends = list(accumulate([row.full_size for row in rows[:limit]], initial=0))
    taken = rows[: min(bisect_right(ends, max_bytes), limit)]
    reserve(ends[len(taken)])
    if unread := [row.seq for row in taken if row.body is None]:
        taken[-len(unread) :] = await read(min(unread), max(unread), None)
    return taken, len(taken) < len(rows)


async def newest_mentioning(
    connection: AsyncConnection, key: UUID, item_id: str, low: int, high: int
) -> tuple[int, bytes] | None:
    """The number and body of the newest item that has an id and holds the text `item_id`.

    This scans, because an index on the providers' ids would slow every append.
    """
    where = _range(key, low, high) | {"quoted": f'"{item_id}"'.encode()}
    row = (await connection.execute(_MENTIONING, where)).first()
    return (row.seq, row.body) if row else None


async def last(connection: AsyncConnection, session: SessionRow, through: int) -> Last | None:
    """The last message whose number is at most `through`."""
    row = (await connection.execute(_LAST, _range(session.key, session.first_seq, through))).first()
    return Last(*row) if row else None


async def tally(connection: AsyncConnection, key: UUID, low: int, high: int) -> Tally:
    statement = _tally_of(messages).where(*_RANGE)
    return Tally(*(await connection.execute(statement, _range(key, low, high))).one())


async def replace(
    connection: AsyncConnection, key: UUID, entry: FullEntry, new_body_in: int | None
) -> None:
    """If the entry's body is a new one, `new_body_in` is the session's version with it."""
    values = {name: getattr(entry, name) for name in _SENT}
    values |= {} if new_body_in is None else {"replaced_in": new_body_in}
    await connection.execute(_REPLACE, values | {"key": key, "number": entry.seq})
    if isinstance(entry, NewEntry):  # Otherwise only its pin or metadata is new.
        await words.refresh(connection, key, entry.seq, entry.seq)


async def relabel(connection: AsyncConnection, key: UUID, entries: Sequence[FullEntry]) -> None:
    """Store the external ids, originals and metadata of these messages."""
    labels = [
        {"key": key, "number": entry.seq, **{name: getattr(entry, name) for name in _LABELS}}
        for entry in entries
    ]
    await connection.execute(_REPLACE, labels)


async def free_external_ids(connection: AsyncConnection, key: UUID, seqs: Sequence[int]) -> None:
    chosen = update(messages).where(_SESSION, messages.c.seq == func.any(bindparam("seqs")))
    await connection.execute(chosen.values(external_id=None), {"key": key, "seqs": seqs})


async def remove(connection: AsyncConnection, key: UUID, seqs: Sequence[int]) -> None:
    chosen = messages.c.seq == func.any(bindparam("seqs"))
    await connection.execute(delete(messages).where(_SESSION, chosen), {"key": key, "seqs": seqs})
    # Each run of neighbours is refreshed apart. Otherwise the pinned messages that lie among the
    # evicted ones would be indexed again on every append.
    for _, run in groupby(enumerate(sorted(seqs)), key=lambda each: each[1] - each[0]):
        numbers = [seq for _, seq in run]
        await words.refresh(connection, key, numbers[0], numbers[-1])


async def remove_between(
    connection: AsyncConnection, key: UUID, low: int, high: int, *, keep_pinned: bool = False
) -> Tally:
    conditions: list[ColumnElement[bool]] = [
        *_RANGE,
        *([~messages.c.pinned] if keep_pinned else []),
    ]
    gone = delete(messages).where(*conditions).returning(messages.c.tokens, messages.c.pinned).cte()
    ranges = await batches.message_ranges(connection, key, low, high)
    tallies = [
        (await connection.execute(_tally_of(gone), _range(key, *each))).one() for each in ranges
    ]
    removed = Tally(*map(sum, zip(*tallies, strict=True)))
    # The index comes last, so that no message is indexed again only to be removed.
    for each in ranges if removed.messages else ():
        await words.refresh(connection, key, *each)
    return removed


def _tally_of(rows: Any) -> Any:
    tokens, pinned = rows.c.tokens, rows.c.pinned
    return select(
        func.count(),
        func.coalesce(func.sum(tokens), 0),
        func.count().filter(pinned),
        func.coalesce(func.sum(tokens).filter(~pinned), 0),
    )


def _range(key: UUID, low: int, high: int) -> dict[str, Any]:
    return {"key": key, "low": low, "high": high}

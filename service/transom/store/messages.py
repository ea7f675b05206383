"""Inserts, lists, replaces and removes messages by number, keeping the search index in step."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, bindparam, case, delete, exists, func, select, text, update
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import NewEntry
from transom.messages.facts import FOLLOWER
from transom.store import batches, words
from transom.store.reserving import FIRST_READ_BYTES, Reserve, no_reserve
from transom.store.sessions import SessionRow, Tally
from transom.store.tables import messages
from transom.window.rows import Entry


class MessageRow(Entry, frozen=True):
    created_at: datetime


def _with_text_if(condition: ColumnElement[bool]) -> list[ColumnElement[Any]]:
    return [case((condition, c)) if c.name in ("body", "metadata") else c for c in _COLUMNS]


_COLUMNS = [messages.c[name] for name in MessageRow.__struct_fields__]
_SESSION = messages.c.session_key == bindparam("key")
_ONE = (_SESSION, messages.c.seq == bindparam("number"))
_RANGE = (_SESSION, messages.c.seq.between(bindparam("low"), bindparam("high")))
_FIND = select(*_COLUMNS).where(*_ONE)
_FIND_SMALL = select(*_with_text_if(messages.c.size <= FIRST_READ_BYTES)).where(*_ONE)
_REPLACE = update(messages).where(*_ONE)
_ANY = select(exists().where(*_RANGE))

# The columns that an entry gives its row, and the type of the array in which each is sent.
_SENT = {
    "kind": "int2",
    "traits": "int2",
    "links": "text",
    "facts_version": "int2",
    "tokens": "int4",
    "reasoning_tokens": "int4",
    "stamp": "int4",
    "size": "int4",
    "pinned": "bool",
    "metadata": "bytea",
    "body": "bytea",
    "cleared_body": "bytea",
}
_SENT_VALUES = attrgetter(*_SENT)


def insertion(last_seq: str, created_at: str) -> str:
    """SQL that inserts the `batch_parameters`, numbered on from `last_seq`.

    It goes in a statement that defines `session`, and inserts nothing if that has no row. Each
    column travels as one array, so the statement is the same for any number of messages.
    """
    names = ", ".join(_SENT)
    values = ("CAST(new.links AS int8[])" if name == "links" else f"new.{name}" for name in _SENT)
    arrays = (f"CAST(:{name} AS {kind}[])" for name, kind in _SENT.items())
    return f"""
        INSERT INTO transom_messages (session_key, seq, created_at, {names})
        SELECT :key, {last_seq} + new.n, {created_at}, {", ".join(values)}
        FROM session, unnest({", ".join(arrays)}) WITH ORDINALITY AS new({names}, n)
    """


async def batch_parameters(entries: Sequence[NewEntry]) -> dict[str, Any]:
    columns = zip(*map(_SENT_VALUES, entries), strict=True)
    parameters: dict[str, Any] = dict(zip(_SENT, columns, strict=True))
    # An array cannot hold arrays of different lengths, so these go as literals.
    parameters["links"] = [ids and f"{{{','.join(map(str, ids))}}}" for ids in parameters["links"]]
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
        reserve(row.size)
        if row.size > FIRST_READ_BYTES:
            row = (await connection.execute(_FIND, where)).first()
    return MessageRow(*row) if row else None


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
    most_bytes: int,
    reserve: Reserve,
) -> tuple[list[MessageRow], bool]:
    """Up to `limit` rows, ending once they pass `most_bytes`, and whether more follow.

    This may take two statements, so it needs a snapshot or the session's lock.
    """
    order = messages.c.seq.desc() if descending else messages.c.seq
    small = func.sum(messages.c.size).over(order_by=order, rows=(None, 0)) <= FIRST_READ_BYTES
    statement = select(*_with_text_if(small)).where(*_RANGE).order_by(order).limit(limit + 1)
    rows = [MessageRow(*row) for row in await connection.execute(statement, _range(key, low, high))]
    ends = list(accumulate([row.size for row in rows[:limit]], initial=0))
    taken = rows[: min(bisect_right(ends, most_bytes), limit)]
    reserve(ends[len(taken)])
    if unread := [row.seq for row in taken if row.body is None]:
        rest = select(*_COLUMNS).where(*_RANGE).order_by(order)
        found = await connection.execute(rest, _range(key, min(unread), max(unread)))
        taken[-len(unread) :] = [MessageRow(*row) for row in found]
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


async def any_between(connection: AsyncConnection, key: UUID, low: int, high: int) -> bool:
    return bool(await connection.scalar(_ANY, _range(key, low, high)))


async def tally(connection: AsyncConnection, key: UUID, low: int, high: int) -> Tally:
    statement = _tally_of(messages).where(*_RANGE)
    return Tally(*(await connection.execute(statement, _range(key, low, high))).one())


async def replace(connection: AsyncConnection, key: UUID, entry: Entry) -> None:
    values = {name: getattr(entry, name) for name in _SENT}
    await connection.execute(_REPLACE, values | {"key": key, "number": entry.seq})
    if isinstance(entry, NewEntry):  # Otherwise only its pin or metadata is new.
        await words.refresh(connection, key, entry.seq, entry.seq)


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

"""Reads a session's timeline, which is its stored and its evicted messages in one order.

A sync compares the caller's messages with it. One statement finds where to start, reads a page and
tells the session's version, so that a short sync costs only one round trip more than an append.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.driver import plain_rows
from transom.store.evicted import EvictedRow
from transom.store.history import SessionChangedError
from transom.store.messages import FULL_SIZE, MessageRow
from transom.store.sessions import SessionState
from transom.window.rows import Entry, Rows

TimelineRow: TypeAlias = MessageRow | EvictedRow

_PAGE_BYTES = 4 * 2**20
_FIELDS = MessageRow.__struct_fields__
_WIDTH = len(_FIELDS)
# A `MessageRow` has the fields of an `Entry`, then those that are not cached, and last `full_size`.
_NOT_CACHED: tuple[Any, ...] = (None,) * (_WIDTH - len(Entry.__struct_fields__) - 1)
_STORED = ", ".join(f"{FULL_SIZE} AS {f}" if f == "full_size" else f for f in _FIELDS)
_EVICTED = ", ".join(name if name in EvictedRow.__struct_fields__ else "NULL" for name in _FIELDS)
_ROWS = "session_key = :key AND seq >= s.low ORDER BY seq LIMIT :limit"
_EARLIER = "ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
_NAMED = "session_key = :key AND external_id = given.id OFFSET 0"

_FIRST_NAMED = f"""(
    SELECT found.seq FROM unnest(CAST(:ids AS text[])) WITH ORDINALITY AS given(id, n), LATERAL (
        SELECT seq FROM (
            (SELECT seq FROM transom_messages WHERE {_NAMED})
            UNION ALL (SELECT seq FROM transom_evicted WHERE {_NAMED})
        ) AS named ORDER BY seq DESC LIMIT 1
    ) AS found ORDER BY given.n LIMIT 1
)"""
_PAGE = f"""
    SELECT page.*, s.epoch, s.version, s.revision FROM (
        SELECT epoch, version, revision, %s AS low FROM transom_sessions
        WHERE key = :key AND epoch = :epoch OFFSET 0
    ) AS s LEFT JOIN LATERAL (
        SELECT *, count(*) OVER () AS found, coalesce(sum(full_size) OVER ({_EARLIER}), 0) AS before
        FROM (
            (SELECT {_STORED}, NULL::bytea AS fingerprint FROM transom_messages WHERE {_ROWS})
            UNION ALL (SELECT {_EVICTED}, fingerprint FROM transom_evicted WHERE {_ROWS})
            ORDER BY seq LIMIT :limit
        ) AS merged
    ) AS page ON page.before <= {_PAGE_BYTES} ORDER BY page.seq
"""
_FROM_NUMBER, _FROM_NAME = text(_PAGE % "CAST(:low AS int8)"), text(_PAGE % _FIRST_NAMED)


class Version(NamedTuple):
    epoch: int
    version: int
    revision: int


class Page(Struct):
    rows: list[TimelineRow]
    has_more: bool
    version: Version
    """The session's, when the page was read."""


async def page(
    connection: AsyncConnection, session: SessionState, start: int | Sequence[str], limit: int
) -> Page:
    """Read from a number on, or from the first of some external ids that the timeline has.

    `session` may be out of date. If it has been erased, this raises `SessionChangedError`.
    """
    where = {"key": session.key, "epoch": session.epoch, "limit": limit}
    if isinstance(start, int):
        found = await plain_rows(connection, _FROM_NUMBER, where | {"low": start})
    else:
        found = await plain_rows(connection, _FROM_NAME, where | {"ids": start})
    if not found:
        raise SessionChangedError
    rows = [_row_of(row) for row in found if row[0] is not None]
    _, count, _, *version = found[0][_WIDTH:]
    has_more = bool(rows) and (len(rows) < count or len(rows) == limit)
    return Page(rows, has_more, Version(*version))


def from_cache(session: SessionState, rows: Rows) -> Page | None:
    """The whole timeline as one page, or None unless the session cache's `rows` hold all of it.

    The cache has only what windows need, so external ids, originals and times are None here.
    """
    entries = rows.tail.entries
    is_whole = len(entries) == session.message_count and session.first_evicted is None
    if not is_whole or any(entry.body is None for entry in entries):
        return None
    columns: list[Any] = [(*astuple(entry), *_NOT_CACHED, entry.size) for entry in entries]
    known: list[TimelineRow] = [MessageRow(*each) for each in columns]
    return Page(known, False, Version(session.epoch, session.version, session.revision))


def _row_of(row: Sequence[Any]) -> TimelineRow:
    """The column after a message's own has the fingerprint of an evicted one."""
    stored, fingerprint = MessageRow(*row[:_WIDTH]), row[_WIDTH]
    if fingerprint is None:
        return stored
    return EvictedRow(stored.seq, stored.kind, stored.external_id, fingerprint)

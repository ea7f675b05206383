"""The index for ranking by relevance, which `relevance.segments` explains.

It is made from the messages when it is first needed, and any row may be deleted at any time. A
write that changes or removes a message deletes the row that covers it: see `words.refresh`.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from msgspec import Struct
from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages import FormatName

MAX_SESSIONS = 1000
"""Of an owner's sessions, only this many of the newest are ranked."""


class Listed(NamedTuple):
    """A stored segment. It has every message with a number from `first` to `last`."""

    first: int
    last: int
    id: int
    size: int
    is_full: int


class IndexedSession(Struct, gc=False):
    key: UUID
    id: str
    epoch: int
    format: FormatName
    is_capped: bool
    first_seq: int
    last_seq: int
    through: int | None
    """The number of the last message that may be found."""
    segments: list[Sequence[int]] | None
    """The fields of each that is `Listed`."""


class Listing(Struct):
    sessions: list[IndexedSession]
    """Oldest first."""
    horizon: datetime | None = None
    can_save: bool = False


class Scope(Struct, frozen=True, kw_only=True):
    """The sessions with these `keys`, and those of the `owner`, as they were at the `horizon`.

    With no horizon, that is the time of the message after `replied_to`, a number in the first of
    `keys`. With neither, it is now.
    """

    tenant: str
    keys: Sequence[UUID] = ()
    owner: str | None = None
    horizon: datetime | None = None
    replied_to: int | None = None


class Document(NamedTuple):
    seq: int
    kind: int
    time: datetime
    size: int
    body: bytes


_LIVE = "(s.expires_at IS NULL OR s.expires_at > statement_timestamp())"
_OWNERS = "s.tenant = :tenant AND s.owner = :owner AND s.created_at <= :horizon"
_HORIZON = text("""
    SELECT coalesce(
        (SELECT created_at FROM transom_messages WHERE session_key = :key AND seq > :seq
         ORDER BY seq LIMIT 1),
        statement_timestamp())
""")


@cache
def _listing(chosen: str) -> TextClause:
    return text(f"""
        SELECT s.key, s.id, s.epoch, s.format, coalesce(s.max_stored_messages, 0) > 0,
            s.first_seq, s.last_seq,
            CASE WHEN s.updated_at > :horizon THEN (
                SELECT seq FROM transom_messages WHERE session_key = s.key
                    AND created_at <= :horizon ORDER BY seq DESC LIMIT 1
            ) ELSE s.last_seq END,
            (SELECT array_agg(ARRAY[first_seq, last_seq, id, size, CAST(is_full AS int4)])
             FROM transom_segments WHERE session_key = s.key AND version = :version),
            statement_timestamp(), current_setting('transaction_read_only') = 'off'
        FROM transom_sessions s WHERE {chosen} AND {_LIVE}
        ORDER BY s.created_at DESC, s.key DESC LIMIT {MAX_SESSIONS}
    """)


async def list_for(connection: AsyncConnection, scope: Scope, version: int) -> Listing:
    horizon = scope.horizon
    if horizon is None and scope.replied_to is not None:
        horizon = await connection.scalar(_HORIZON, {"key": scope.keys[0], "seq": scope.replied_to})
    values = {"horizon": horizon or datetime.max, "version": version}
    rows, keys = list[Any](), list(scope.keys)
    if scope.owner is not None:
        owner = {"tenant": scope.tenant, "owner": scope.owner}
        rows += await connection.execute(_listing(_OWNERS), values | owner)
    if keys := [key for key in keys if all(row[0] != key for row in rows)]:
        chosen = "s.key = :keys" if len(keys) == 1 else "s.key = ANY(CAST(:keys AS uuid[]))"
        wanted = {"keys": keys[0] if len(keys) == 1 else keys}
        rows += await connection.execute(_listing(chosen), values | wanted)
    if not rows:
        return Listing([])
    sessions = [IndexedSession(*row[:-2]) for row in reversed(rows)]
    return Listing(sessions, horizon or rows[0][-2], rows[0][-1])


_READ = text("""
    SELECT id, data FROM transom_segments
    WHERE session_key = ANY(CAST(:keys AS uuid[])) AND id = ANY(CAST(:ids AS int8[]))
""")


async def read(connection: AsyncConnection, keys: dict[int, UUID]) -> dict[int, bytes]:
    """`keys` has the session of each segment that is wanted."""
    wanted = {"keys": list(set(keys.values())), "ids": list(keys)}
    return {row.id: row.data for row in await connection.execute(_READ, wanted)}


_DOCUMENTS = text("""
    SELECT s.revision, m.seq, m.kind, m.time, m.size, m.body FROM transom_sessions s LEFT JOIN (
        SELECT seq, kind, coalesce(dated_at, created_at) AS time, size, body,
            sum(size) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - size AS before
        FROM transom_messages WHERE session_key = :key AND seq BETWEEN :first AND :last
        ORDER BY seq LIMIT :count
    ) AS m ON m.before <= :bytes
    WHERE s.key = :key AND s.epoch = :epoch ORDER BY m.seq
""")


async def read_documents(
    connection: AsyncConnection,
    session: IndexedSession,
    seqs: range,
    *,
    max_count: int,
    max_bytes: int,
) -> tuple[int | None, list[Document]]:
    """The session's revision, and the first messages among `seqs`. One may pass `max_bytes`."""
    values = {"key": session.key, "epoch": session.epoch, "first": seqs[0], "last": seqs[-1]}
    limits = {"count": max_count, "bytes": max_bytes}
    rows = (await connection.execute(_DOCUMENTS, values | limits)).all()
    documents = [Document(*row[1:]) for row in rows if row[1] is not None]
    return rows[0].revision if rows else None, documents


# The lock makes a write that changes these messages come wholly before this, or wholly after.
_SAVE = text("""
    WITH session AS (
        SELECT FROM transom_sessions WHERE key = :key AND epoch = :epoch AND (
            revision = :revision OR :revision = ANY(past_revisions) AND coalesce(
                first_changed[array_position(past_revisions, :revision)] > :last, true))
        FOR SHARE SKIP LOCKED
    ),
    replaced AS (
        DELETE FROM transom_segments WHERE session_key = :key AND EXISTS (SELECT FROM session)
            AND id IN (SELECT id FROM transom_segments WHERE session_key = :key
                       AND first_seq <= :last AND last_seq >= :first FOR UPDATE SKIP LOCKED)
    )
    INSERT INTO transom_segments
        (session_key, id, first_seq, last_seq, version, size, is_full, data)
    SELECT :key, :id, :first, :last, :version, :size, :is_full, :data FROM session
""")


async def try_save(
    connection: AsyncConnection,
    session: IndexedSession,
    listed: Listed,
    data: bytes,
    *,
    version: int,
    revision: int,
) -> None:
    """Store a segment in place of those that it overlaps, unless its messages have changed."""
    values = {"key": session.key, "epoch": session.epoch, "revision": revision, "version": version}
    await connection.execute(
        _SAVE, values | listed._asdict() | {"is_full": bool(listed.is_full), "data": data}
    )

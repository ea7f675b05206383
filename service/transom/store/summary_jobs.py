"""The summariser's queue, its leases, and the evicted messages that it has yet to read.

A session is queued while its `summary_seen` is behind its `version`. So every write queues its
session atomically and at no cost, and there is no queue entry that a crash could lose.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from msgspec import Struct
from sqlalchemy import ColumnElement, delete, func, or_, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages.facts import CALL, SYSTEM
from transom.store.sessions import LIVE, SessionState
from transom.store.tables import sessions, summary_backlog, summary_jobs
from transom.window.sizes import UNBOUNDED

MAX_BACKLOG = 10_000
LOOK_BACK = 256
"""How many messages before a piece are searched for the calls that its first results answer."""
_MAX_BYTES = 2**20
_HEAD_START = timedelta(seconds=30)
_NOW = func.statement_timestamp()

_SET_ASIDE = text(f"""
    INSERT INTO transom_summary_backlog (session_key, seq, body)
    SELECT session_key, seq, body FROM transom_messages
    WHERE session_key = :key AND seq = ANY(:seqs) AND kind <> {SYSTEM}
""")
_COPY_BACKLOG = text("""
    INSERT INTO transom_summary_backlog (session_key, seq, body)
    SELECT CAST(:target AS uuid), seq, body FROM transom_summary_backlog
    WHERE session_key = :source AND seq <= :through
""")
_UNSUMMARISED = text(f"""
    SELECT seq, body FROM (
        SELECT seq, body, sum(length(body)) OVER (ORDER BY seq) - length(body) AS before FROM (
            (SELECT seq, body FROM transom_summary_backlog
             WHERE session_key = :key AND seq > :after AND seq <= :through
             ORDER BY seq LIMIT :max_rows)
            UNION ALL
            (SELECT seq, body FROM transom_messages
             WHERE session_key = :key AND seq > :after AND seq <= :through AND kind <> {SYSTEM}
             ORDER BY seq LIMIT :max_rows)
        ) AS both_kinds
    ) AS measured
    WHERE before <= :max_bytes ORDER BY seq LIMIT :max_rows
""")
_EARLIER = text(f"""
    SELECT body FROM (
        SELECT seq, body, sum(length(body)) OVER (ORDER BY seq DESC) AS total FROM (
            SELECT seq, body FROM transom_summary_backlog
            WHERE session_key = :key AND seq > :after AND seq <= :through
            UNION ALL
            SELECT seq, body FROM transom_messages
            WHERE session_key = :key AND seq > :after AND seq <= :through AND kind = {CALL}
        ) AS both_kinds
    ) AS measured
    WHERE total <= :max_bytes ORDER BY seq DESC
""")


class Lease(Struct, frozen=True):
    """The right of one worker to summarise one session, for a limited time."""

    key: UUID
    token: UUID
    attempts: int
    """How many attempts there have been since the last success, this one included."""


class Waiting(Struct, frozen=True):
    key: UUID
    tenant: str


async def waiting(
    connection: AsyncConnection, limit: int, *, after_tenant: str, newest_first: bool
) -> list[Waiting]:
    """Queued sessions that are neither leased nor backing off, in the order of their turns.

    Tenants go round in order of name, one session each. Within a tenant the longest wait goes
    first, with a head start for the sessions that have not just had a turn.
    """
    next_turn, changed = summary_jobs.c.not_before, sessions.c.updated_at
    order: list[ColumnElement[Any]] = [func.coalesce(next_turn + _HEAD_START, changed)]
    if newest_first:
        order = [next_turn.nulls_first(), changed.desc()]
    place = func.row_number().over(partition_by=sessions.c.tenant, order_by=order)
    statement = (
        select(sessions.c.key, sessions.c.tenant)
        .outerjoin(summary_jobs, summary_jobs.c.session_key == sessions.c.key)
        .where(sessions.c.summary_seen < sessions.c.version, LIVE)
        .where(or_(next_turn.is_(None), next_turn <= _NOW))
        .order_by(place, sessions.c.tenant <= after_tenant, sessions.c.tenant)
    )
    return [Waiting(*row) for row in await connection.execute(statement.limit(limit))]


async def claim(connection: AsyncConnection, key: UUID, seconds: float) -> Lease | None:
    """Take a lease on a session. None if another worker was quicker, or the session has gone."""
    # The time is read first, since Citus refuses a call to the clock in ON CONFLICT DO UPDATE.
    owner = select(_NOW).where(sessions.c.key == key).with_for_update(key_share=True, read=True)
    if (now := await connection.scalar(owner)) is None:
        return None
    lease = {"lease": uuid4(), "not_before": now + timedelta(seconds=seconds)}
    statement = (
        insert(summary_jobs)
        .values(session_key=key, attempts=1, **lease)
        .on_conflict_do_update(
            summary_jobs.primary_key,
            set_=lease | {"attempts": summary_jobs.c.attempts + 1},
            where=summary_jobs.c.not_before <= now,
        )
        .returning(summary_jobs.c.lease, summary_jobs.c.attempts)
    )
    row = (await connection.execute(statement)).first()
    return Lease(key, *row) if row else None


async def release(connection: AsyncConnection, lease: Lease) -> bool:
    """End the lease with no work left. Returns whether it was still held."""
    mine = summary_jobs.c.session_key == lease.key, summary_jobs.c.lease == lease.token
    return (await connection.execute(delete(summary_jobs).where(*mine))).rowcount > 0


async def requeue(
    connection: AsyncConnection, lease: Lease, *, attempts: int, seconds: float = 0
) -> bool:
    """End the lease with work left, to go on after `seconds`. Returns whether it was still held."""
    mine = summary_jobs.c.session_key == lease.key, summary_jobs.c.lease == lease.token
    values = {"not_before": _NOW + timedelta(seconds=seconds), "attempts": attempts}
    return (await connection.execute(update(summary_jobs).where(*mine).values(values))).rowcount > 0


async def want(connection: AsyncConnection, session: SessionState, through: int) -> None:
    """Queue the session, to be summarised at least as far as `through`."""
    statement = update(sessions).where(
        sessions.c.key == session.key,
        sessions.c.epoch == session.epoch,
        sessions.c.summary_seen.is_not(None),
        func.coalesce(sessions.c.summary_wanted, -UNBOUNDED) < through,
    )
    await connection.execute(statement.values(summary_wanted=through, summary_seen=0))


async def unsummarised(
    connection: AsyncConnection, key: UUID, after: int, through: int
) -> list[tuple[int, bytes]]:
    """The first messages of a range, evicted ones included and system messages left out."""
    bounds = {"after": after, "through": through, "max_rows": 2000, "max_bytes": _MAX_BYTES}
    rows = await connection.execute(_UNSUMMARISED, {"key": key, **bounds})
    return [(seq, body) for seq, body in rows]


async def earlier_calls(connection: AsyncConnection, key: UUID, through: int) -> list[bytes]:
    """The last messages up to `through` that may hold tool calls, newest first."""
    bounds = {"after": through - LOOK_BACK, "through": through, "max_bytes": _MAX_BYTES}
    return list(await connection.scalars(_EARLIER, {"key": key, **bounds}))


async def set_aside(connection: AsyncConnection, key: UUID, seqs: Sequence[int]) -> None:
    """Keep messages that are about to be evicted. A long outage must not fill the disk."""
    await connection.execute(_SET_ASIDE, {"key": key, "seqs": seqs})
    await drop_backlog(connection, key, through=max(seqs) - MAX_BACKLOG)


async def copy_backlog(
    connection: AsyncConnection, source: UUID, target: UUID, through: int
) -> None:
    await connection.execute(
        _COPY_BACKLOG, {"source": source, "target": target, "through": through}
    )


async def last_in_backlog(connection: AsyncConnection, key: UUID) -> int | None:
    statement = select(func.max(summary_backlog.c.seq))
    seq: int | None = await connection.scalar(statement.where(summary_backlog.c.session_key == key))
    return seq


async def drop_backlog(
    connection: AsyncConnection, key: UUID, *, after: int = -UNBOUNDED, through: int = UNBOUNDED
) -> None:
    chosen = summary_backlog.c.seq > after, summary_backlog.c.seq <= through
    await connection.execute(
        delete(summary_backlog).where(summary_backlog.c.session_key == key, *chosen)
    )

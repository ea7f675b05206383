"""Makes many sessions expire at once, and deletes expired sessions in small batches."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import ARRAY, Select, Uuid, any_, bindparam, delete, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.notes import decode_notes
from transom.store import batches, labels, owners, recordings
from transom.store.labels import Filter
from transom.store.receipts import LIFETIME
from transom.store.sessions import LIVE, erase_small
from transom.store.tables import branch_messages, messages, receipts, sessions, words

MESSAGES_AT_ONCE = 5000
SESSIONS_AT_ONCE = 50
RECEIPTS_AT_ONCE = 1000

# A writer that waited for a session's lock judges expiry by the time at which it began to wait.
# This date is past by any clock, so no writer can revive a session that is partly gone.
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)

_EXPIRED = sessions.c.expires_at <= func.statement_timestamp()
_DUE = select(sessions.c.key).where(_EXPIRED).order_by(sessions.c.expires_at)
_CLAIM = select(*sessions.c["message_count", "first_seq", "branch_count", "notes"]).where(
    sessions.c.key == bindparam("session_key"), _EXPIRED
)
_WAITING, _SKIPPING = _CLAIM.with_for_update(), _CLAIM.with_for_update(skip_locked=True)
# The owner is tested again, since a session may have been deleted and its id used anew.
_IS_OWNED = sessions.c.key == bindparam("session_key"), sessions.c.owner == bindparam("named")
_LOCK_OWNED = select(LIVE).where(*_IS_OWNED).with_for_update()
_END_OWNED = update(sessions).where(*_IS_OWNED).values(expires_at=_LONG_AGO)


async def expire_matching(
    connection: AsyncConnection, filters: Sequence[Filter]
) -> tuple[list[UUID], int]:
    """Expire the sessions that match every filter. Returns their keys, and how many were live."""
    found = select(sessions.c.key).where(await labels.matching(connection, filters))
    keys, count = sorted(await connection.scalars(found)), 0
    chosen = update(sessions).where(sessions.c.key == any_(bindparam("keys", type_=ARRAY(Uuid))))
    locking = chosen.values(version=sessions.c.version)
    # Asked again under the locks, since a session may have been relabelled during the wait.
    ending = chosen.where(labels.match_all(filters), LIVE).values(expires_at=_LONG_AGO)
    for start in range(0, len(keys), batches.ROWS_AT_ONCE):
        batch = {"keys": keys[start : start + batches.ROWS_AT_ONCE]}
        await connection.execute(locking, batch)
        count += (await connection.execute(ending, batch)).rowcount
    return keys, count


async def expire_owned(
    connection: AsyncConnection, tenant: str, owner: str
) -> tuple[list[UUID], int]:
    """Like `expire_matching`, for an owner's sessions. It needs the owner's lock.

    Each is locked FOR UPDATE, which `forks.check_not_erased` relies on. Citus allows that for only
    one session in a statement.
    """
    keys, count = await owners.session_keys(connection, tenant, owner), 0
    for key in keys:
        theirs = {"session_key": key, "named": owner}
        count += bool(await connection.scalar(_LOCK_OWNED, theirs))
        await connection.execute(_END_OWNED, theirs)
    return keys, count


async def left_over(connection: AsyncConnection, filters: Sequence[Filter]) -> list[UUID]:
    """The sessions that match every filter and have expired, but still have rows."""
    matching = select(sessions.c.key).where(await labels.matching(connection, filters))
    return await expired_among(connection, matching)


async def expired_among(connection: AsyncConnection, matching: Select[UUID]) -> list[UUID]:
    # As a column, the test cannot tempt the planner to read every tenant's expired sessions.
    rows = await connection.execute(matching.add_columns(_EXPIRED))
    return [key for key, expired in rows if expired]


async def due(connection: AsyncConnection) -> list[UUID]:
    return list(await connection.scalars(_DUE.limit(SESSIONS_AT_ONCE)))


async def purge(
    connection: AsyncConnection, keys: Sequence[UUID], *, wait: bool
) -> tuple[int, bool]:
    """Remove one batch of those among `keys` that have expired.

    Returns how many keys were dealt with, from the first on, and whether anything was removed.
    A session that someone else has locked is passed over, unless `wait`.
    """
    whole, room = list[UUID](), MESSAGES_AT_ONCE
    for n, key in enumerate(keys):
        claim = await connection.execute(_WAITING if wait else _SKIPPING, {"session_key": key})
        if (session := claim.first()) is None:
            continue
        if session.branch_count:
            await batches.delete_all(connection, branch_messages, key)
        if decode_notes(session.notes).has_recordings:
            await recordings.erase_all(connection, key)
        if session.message_count > room:
            await _shorten(connection, key, session.first_seq, room)
            await erase_small(connection, *whole)
            return n, True
        whole.append(key)
        room -= session.message_count
    await erase_small(connection, *whole)
    return len(keys), bool(whole)


async def _shorten(connection: AsyncConnection, key: UUID, first_seq: int, count: int) -> None:
    """Remove a session's oldest `count` messages."""
    live = (messages.c.session_key == key, messages.c.seq >= first_seq)
    kept = select(messages.c.seq).where(*live).order_by(messages.c.seq).offset(count).limit(1)
    cut = (await connection.execute(kept)).scalar_one()
    await connection.execute(delete(messages).where(*live, messages.c.seq < cut))
    blocks = (words.c.session_key == key, words.c.last_seq.between(first_seq, cut - 1))
    await connection.execute(delete(words).where(*blocks))
    left = {"first_seq": cut, "message_count": sessions.c.message_count - count}
    await connection.execute(
        update(sessions).where(sessions.c.key == key).values(expires_at=_LONG_AGO, **left)
    )


async def sweep_receipts(connection: AsyncConnection) -> int:
    """Remove a batch of the receipts that no retry can use any more."""
    return await batches.sweep(connection, receipts.c.created_at, LIFETIME, RECEIPTS_AT_ONCE)

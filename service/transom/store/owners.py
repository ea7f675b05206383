"""An owner's sessions, and the lock that orders the writes which concern all of them.

An owner has no row, so the lock is an advisory one. Erasure and changes to the owner's sections
hold it alone. A write that gives the owner another session shares it. It is taken before any of
the owner's sessions is locked.
"""

from uuid import UUID

from sqlalchemy import ARRAY, Select, Uuid, any_, literal, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import batches, locks
from transom.store.hashing import digest
from transom.store.tables import sessions


def key_of(tenant: str, owner: str) -> UUID:
    return digest(tenant, "", "owner", owner)


async def lock(connection: AsyncConnection, tenant: str, owner: str, *, shared: bool) -> None:
    await locks.take(connection, key_of(tenant, owner), shared=shared)


def owned(tenant: str, owner: str) -> Select[UUID]:
    """A query for the keys of an owner's sessions, those that have expired included."""
    return select(sessions.c.key).where(sessions.c.tenant == tenant, sessions.c.owner == owner)


async def session_keys(connection: AsyncConnection, tenant: str, owner: str) -> list[UUID]:
    return sorted(await connection.scalars(owned(tenant, owner)))


async def mark_prefix_changed(connection: AsyncConnection, tenant: str, owner: str) -> None:
    """Record in each session that its messages so far were made with another prefix.

    No version changes, and only the sessions that have grown since the last time are written.
    """
    unmarked = sessions.c.edited_through.is_distinct_from(sessions.c.last_seq)
    marking = update(sessions).where(unmarked).values(edited_through=sessions.c.last_seq)
    keys = await session_keys(connection, tenant, owner)
    for start in range(0, len(keys), batches.ROWS_AT_ONCE):
        batch = literal(keys[start : start + batches.ROWS_AT_ONCE], ARRAY(Uuid))
        await connection.execute(marking.where(sessions.c.key == any_(batch)))

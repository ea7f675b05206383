"""Erasing sessions by their metadata or their owner, and reaping those that have expired."""

import asyncio
from collections.abc import Sequence
from functools import partial
from time import monotonic
from uuid import UUID

from transom.errors import InvalidRequestError
from transom.runtime.background import Job
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.sessions import ids, metadata, retries
from transom.sessions.shapes import Erased
from transom.store import expiry, locks, owners, sections
from transom.store.hashing import digest


async def erase(caller: Caller, pairs: list[tuple[str, str]]) -> Erased:
    """Erase the sessions whose metadata matches.

    They all expire in one transaction, and their rows are then deleted in small ones. If the
    process dies in between, the reaper finishes the work. A retry expires nothing more, but it
    helps to delete what is left, so that its answer too means that the rows are gone.
    """
    if not pairs:
        raise InvalidRequestError("Say which sessions to erase, with `metadata.KEY=VALUE`.")
    _refuse_conditions(caller)
    scope, filters = _scope(caller), metadata.filters(caller.tenant, pairs)
    service = caller.service
    async with service.writers.enter(scope), service.database.transaction() as connection:
        await locks.take(connection, scope)
        if receipt := await retries.find_by_key(caller, connection, scope):
            keys, count = await expiry.left_over(connection, filters), int(receipt.details)
        else:
            keys, count = await expiry.expire_matching(connection, filters)
            await retries.keep_by_key(caller, connection, scope, count)
    await _purge(service, scope, keys)
    return Erased(count)


async def erase_owner(caller: Caller, owner: str) -> Erased:
    """Erase an owner's sections and sessions, in the same two stages as `erase`."""
    _refuse_conditions(caller)
    service, tenant, scope = caller.service, caller.tenant, _scope(caller)
    key = owners.key_of(tenant, ids.check_owner(owner))
    async with service.writers.enter(scope), service.database.transaction() as connection:
        await locks.take(connection, scope)
        await owners.lock(connection, tenant, owner, shared=False)
        if receipt := await retries.find_by_key(caller, connection, key):
            keys = await expiry.expired_among(connection, owners.owned(tenant, owner))
            count = int(receipt.details)
        else:
            await sections.of_owner(connection, tenant, owner).remove_all()
            keys, count = await expiry.expire_owned(connection, tenant, owner)
            await retries.keep_by_key(caller, connection, key, count)
    await _purge(service, scope, keys)
    return Erased(count)


def _refuse_conditions(caller: Caller) -> None:
    if caller.if_match is not None or caller.if_none_match is not None:
        raise InvalidRequestError(
            "If-Match and If-None-Match are about one session. Leave them out."
        )


def _scope(caller: Caller) -> UUID:
    """The key of the lock on which a tenant's erasures take turns."""
    return digest(caller.tenant, "", "erasure")


async def _purge(service: Service, scope: UUID, keys: Sequence[UUID]) -> None:
    done = 0
    while batch := keys[done : done + expiry.SESSIONS_AT_ONCE]:
        async with service.writers.enter(scope), service.database.transaction() as connection:
            await locks.take(connection, scope)  # Two erasures could otherwise deadlock.
            done += (await expiry.purge(connection, batch, wait=True))[0]


async def reap(service: Service) -> bool:
    """Remove one batch of expired sessions and one of old receipts."""
    started, removed = monotonic(), False
    async with service.database.connect() as connection:
        swept = await expiry.sweep_receipts(connection)
        keys = await expiry.due(connection)
    if keys:
        async with service.database.transaction() as connection:
            _, removed = await expiry.purge(connection, keys, wait=False)
    if more := removed or swept == expiry.RECEIPTS_AT_ONCE:
        await asyncio.sleep(monotonic() - started)  # Leave half the time to callers.
    return more


def reaper(service: Service) -> Job:
    return Job("reap", partial(reap, service), pause_seconds=2)

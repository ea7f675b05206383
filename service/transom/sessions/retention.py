"""Erasing sessions by their metadata, and reaping those that have expired."""

import asyncio
from collections.abc import Sequence
from functools import partial
from time import monotonic
from uuid import UUID

from transom.errors import InvalidRequestError
from transom.runtime.background import Job
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.sessions import metadata, retries
from transom.sessions.shapes import Erased
from transom.store import expiry
from transom.store.hashing import digest


async def erase(caller: Caller, pairs: list[tuple[str, str]]) -> Erased:
    """Erase the sessions whose metadata matches.

    They all expire in one transaction, and their rows are then deleted in small ones. If the
    process dies in between, the reaper finishes the work. A retry expires nothing more, but it
    helps to delete what is left, so that its answer too means that the rows are gone.
    """
    if not pairs:
        raise InvalidRequestError("Say which sessions to erase, with `metadata.KEY=VALUE`.")
    if caller.if_match is not None or caller.if_none_match is not None:
        raise InvalidRequestError(
            "If-Match and If-None-Match are about one session. Leave them out."
        )
    scope, filters = digest(caller.tenant, "", "erasure"), metadata.filters(caller.tenant, pairs)
    service = caller.service
    async with service.writers.enter(scope), service.database.transaction() as connection:
        await expiry.lock_scope(connection, scope)
        if receipt := await retries.find_by_key(caller, connection, scope):
            keys, count = await expiry.left_over(connection, filters), int(receipt.details)
        else:
            keys, count = await expiry.expire_matching(connection, filters)
            await retries.keep_by_key(caller, connection, scope, count)
    await _purge(service, scope, keys)
    return Erased(count)


async def _purge(service: Service, scope: UUID, keys: Sequence[UUID]) -> None:
    done = 0
    while batch := keys[done : done + expiry.SESSIONS_AT_ONCE]:
        async with service.writers.enter(scope), service.database.transaction() as connection:
            await expiry.lock_scope(connection, scope)  # Two erasures could otherwise deadlock.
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

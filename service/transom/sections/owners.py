"""Stores, reads and deletes the sections that are kept on an owner."""

from collections.abc import Awaitable, Callable

import msgspec

from transom.errors import VersionConflictError
from transom.runtime.caller import Caller
from transom.sections.keeper import Keeper, check_name
from transom.sections.shapes import Section, Sections
from transom.sessions import ids, retries
from transom.store import owners


async def put(caller: Caller, owner: str, name: str, section: Section) -> Section:
    async def apply(keeper: Keeper) -> bool:
        return await keeper.put(name, body, section.graph) is not None

    body = msgspec.json.encode(section)
    await _write(caller, owner, name, apply)
    return section


async def read(caller: Caller, owner: str, name: str) -> Section:
    async with caller.service.database.connect() as connection:
        keeper = Keeper.of_owner(caller, connection, ids.check_owner(owner))
        return await keeper.read(check_name(name))


async def read_all(caller: Caller, owner: str) -> Sections:
    async with caller.service.database.snapshot() as connection:
        return await Keeper.of_owner(caller, connection, ids.check_owner(owner)).read_all()


async def remove(caller: Caller, owner: str, name: str) -> None:
    async def apply(keeper: Keeper) -> bool:
        await keeper.remove(name)
        return True

    await _write(caller, owner, name, apply)


async def _write(
    caller: Caller, owner: str, name: str, apply: Callable[[Keeper], Awaitable[bool]]
) -> None:
    """Run `apply` under the owner's lock, unless this is a retry. It says if anything changed."""
    service, key = caller.service, owners.key_of(caller.tenant, ids.check_owner(owner))
    check_name(name)
    if caller.if_match is not None:
        raise VersionConflictError("An owner has no ETag. Leave If-Match out.")
    async with service.writers.enter(key), service.database.transaction() as connection:
        await owners.lock(connection, caller.tenant, owner, shared=False)
        if await retries.find_by_key(caller, connection, key):
            return
        keeper = Keeper.of_owner(caller, connection, owner)
        if "*" in (caller.if_none_match or ()) and await keeper.has(name):
            raise VersionConflictError("If-None-Match forbids the write: this exists already.")
        if await apply(keeper):
            await owners.mark_prefix_changed(connection, caller.tenant, owner)
        await retries.keep_by_key(caller, connection, key, None)

"""Forks: a new session that begins as a copy of another, and shares nothing with it."""

import asyncio

import msgspec
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.notes import notes_for_fork
from transom.errors import SessionExistsError, UnavailableError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, lifecycle, metadata, retries
from transom.sessions.lookup import message_in, session_in
from transom.sessions.shapes import Fork, Session
from transom.sessions.write import Write, check_if_match, check_if_none_match, lock
from transom.store import (
    evicted,
    forks,
    messages,
    sections,
    sessions,
    summaries,
    summary_jobs,
    supplements,
)
from transom.store.hashing import digest
from transom.store.sessions import SessionRow

_ATTEMPTS = 5
_PAUSE_SECONDS = 0.02
_INHERITED = (
    "lowest_seq",
    "first_seq",
    "message_count",
    "token_count",
    "pinned_count",
    "written_messages",
    "written_tokens",
    "ttl_seconds",
)


async def fork(caller: Caller, source_id: str, asked: Fork) -> Outcome[Session]:
    """Conditions and the idempotency key belong to the source, which is read but not locked."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            async with forks.repeatable_read(caller.service.database) as connection:
                receipt = await retries.find_by_key(caller, connection, caller.key_of(source_id))
                if receipt is None:
                    return await _fork(caller, connection, source_id, asked)
            fork_id = _new_id(caller, source_id, asked.id)
            return await lifecycle.replay_answer(caller, fork_id, receipt, forked_from=source_id)
        except forks.OvertakenError:
            continue
        except SessionExistsError:
            # Citus has no snapshot across nodes, so a retry can see its fork before its receipt.
            if caller.idempotency_key is None or attempt == _ATTEMPTS:
                raise
            await asyncio.sleep(_PAUSE_SECONDS)
    raise UnavailableError("Other writers keep using the fork's id. Try again shortly.")


async def _fork(
    caller: Caller, connection: AsyncConnection, source_id: str, asked: Fork
) -> Outcome[Session]:
    source = await session_in(connection, caller, source_id)
    check_if_match(caller, source)
    check_if_none_match(caller, source)
    through = source.last_seq
    if asked.until is not None:
        through = (await message_in(connection, source, asked.until)).seq
    write = await _begin(caller, connection, _new_id(caller, source_id, asked.id), source)
    if source.owner is not None:
        await forks.check_not_erased(connection, source.key)
    inherits = bytes(asked.metadata) in (b"", b"null")
    await metadata.set_on_session(
        write, source.metadata if inherits else metadata.checked(asked.metadata)
    )
    await _copy(write, source, through)
    answer = lifecycle.answer(write)
    await retries.keep_by_key(
        caller, connection, source.key, write.details, write.session, write.now
    )
    return answer


def _new_id(caller: Caller, source_id: str, given: str | None) -> str:
    """One idempotency key may fork several sessions, and each fork needs an id of its own."""
    if (key := caller.idempotency_key) is not None:
        key = msgspec.structs.replace(key, key=digest(source_id, key.key.bytes))
        caller = msgspec.structs.replace(caller, idempotency_key=key)
    return lifecycle.new_id(caller, given)


async def _begin(
    caller: Caller, connection: AsyncConnection, fork_id: str, source: SessionRow
) -> Write:
    if await sessions.find(connection, caller.key_of(fork_id)) is None:
        write = await lock(caller, connection, fork_id, source.settings)
        if write is not None and write.created:
            return write
    raise SessionExistsError(f"The session {fork_id!r} exists. Give the fork another `id`.")


async def _copy(write: Write, source: SessionRow, through: int) -> None:
    """The totals are those that rewinding the source would leave, so the stride stays put."""
    session, connection = write.session, write.connection
    for name in _INHERITED:
        setattr(session, name, getattr(source, name))
    session.last_seq, session.forked_from = through, source.id
    session.notes = notes_for_fork(source.notes, through)
    if (last := await messages.last(connection, source, through)) is not None:
        session.last_message_at = last.time
    if source.edited_through is not None:
        session.edited_through = min(source.edited_through, through)
    session.count(await messages.tally(connection, source.key, through + 1, source.last_seq), -1)
    await forks.copy(connection, source, session.key, through)
    await _copy_supplements(write, source, through)
    write.touch()
    await write.save()


async def _copy_supplements(write: Write, source: SessionRow, through: int) -> None:
    """Copy the sections, and the summary if it covers no message after `through`."""
    session, connection = write.session, write.connection
    await changes.follow_auto_summary(write)
    if source.first_evicted is not None and source.first_evicted <= through:
        session.first_evicted = source.first_evicted
        session.last_evicted = source.last_evicted and min(source.last_evicted, through)
        await evicted.copy(connection, source.key, session.key, through)
        await summary_jobs.copy_backlog(connection, source.key, session.key, through)
    stored = await supplements.read(connection, source.state)
    for name, body in stored.sections.items():
        await sections.of_session(connection, session.key).put(name, body)
    session.section_count = len(stored.sections)
    if stored.summary is not None and stored.summary.through <= through:
        await summaries.put(connection, session, stored.summary)

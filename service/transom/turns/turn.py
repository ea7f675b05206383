"""The one function that takes a turn: append, read, fit, commit.

A turn is first tried with no lock. It reads the session, fits the window as if the new messages
were stored, and then stores them in one statement that succeeds only if the session is unchanged.
So nothing is stored if no window fits, and no lock or connection is held while a window is made.

If the session did change, or the turn has to remove messages as well, it runs in a transaction.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import datetime
from functools import partial

import msgspec
from msgspec import Struct

from transom.compose.intake import NewEntry
from transom.compose.result import Notice, Window
from transom.errors import InvalidRequestError, TransomError, UnavailableError
from transom.messages import FormatName
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, ids, retries
from transom.sessions.batch import Batch
from transom.sessions.lifecycle import new_settings
from transom.sessions.lookup import found, get_session, message_in, session_in
from transom.sessions.write import Write, meets_if_match, write_session
from transom.store import summary_jobs
from transom.store.append import Appended, Expected, try_append
from transom.store.history import SessionChangedError, Snapshot
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow, SessionSettings, SessionState
from transom.turns import cache
from transom.turns.fitting import FittedWindow, fit, fit_held
from transom.turns.shapes import Creation, WindowRequest
from transom.window.sizes import UNBOUNDED


class Turn(Struct, frozen=True, kw_only=True):
    """What a request asks for. It has an `append`, a `window`, or both."""

    append: Batch | None = None
    window: WindowRequest | None = None
    rewind_to: ids.Ref | None = None
    """All that follows this message is removed before the append."""
    replaces_all: bool = False
    """The whole history is removed before the append."""
    creation: Creation | None = None
    """Whether and how to make the session, if it is missing."""


class TurnResult(Struct):
    window: Window | None = None
    entries: Sequence[NewEntry] = ()
    """The messages that were appended."""
    appended: Appended | None = None
    warnings: Sequence[Notice] = ()
    """The write's own. A window has more."""


class _NeedsLock(Exception):
    """The session is not as the turn expected. Only a transaction can tell what that means."""


async def take_turn(caller: Caller, session_id: str, turn: Turn) -> Outcome[TurnResult]:
    if _can_skip_lock(caller, turn):
        with suppress(SessionChangedError, _NeedsLock):
            return await _without_lock(caller, session_id, turn)
    return await _in_transaction(caller, session_id, turn)


def _can_skip_lock(caller: Caller, turn: Turn) -> bool:
    """Whether it only appends, and only asks for the window of the present moment."""
    if turn.rewind_to is not None or turn.replaces_all or caller.attempt or caller.if_none_match:
        return False
    if turn.window is not None and turn.window.until is not None:
        return False
    return turn.append is None or len(turn.append.messages) > 0


async def _without_lock(caller: Caller, session_id: str, turn: Turn) -> Outcome[TurnResult]:
    snapshot = await _read(caller, session_id, turn)
    session, result = snapshot.session, TurnResult()
    if turn.append is not None:
        result.entries = await _count(turn.append, session)
    if turn.window is None:
        result.appended = await _commit(caller, session, result.entries, _if_match(caller))
        return Outcome(result, ids.etag(result.appended))
    fitted = await _fit(caller, snapshot, turn.window, result.entries)
    result.window = fitted.window
    if turn.append is None:
        return Outcome(result, ids.etag(session))
    unchanged = Expected(session.epoch, session.version, session.revision)
    result.appended = await _commit(caller, session, result.entries, unchanged)
    result.window.version = result.appended.version
    if fitted.summary_wanted is not None:
        with suppress(UnavailableError):  # The messages are stored, and the next turn asks again.
            async with caller.service.database.connect() as connection:
                await summary_jobs.want(connection, session, fitted.summary_wanted)
    return Outcome(result, ids.etag(result.appended))


async def _read(caller: Caller, session_id: str, turn: Turn) -> Snapshot:
    """The session. With no window to fit, a cached copy will do, since the commit checks it."""
    service, key = caller.service, caller.key_of(session_id)
    if turn.window is None:
        snapshot = await cache.last_seen(service, key)
    else:
        async with service.database.connect() as connection:
            snapshot = await cache.current(service, connection, key)
    if snapshot is None and turn.append is not None:
        raise _NeedsLock  # The turn may make the session, or repeat a write to a deleted one.
    return found(snapshot, session_id)


async def _count(batch: Batch, session: SessionState) -> list[NewEntry]:
    entries = await batch.prepare(session.model, session.format)
    if isinstance(entries, InvalidRequestError):
        raise _NeedsLock  # The format may not be the session's any more.
    return entries


async def _fit(
    caller: Caller, snapshot: Snapshot, request: WindowRequest, entries: Sequence[NewEntry]
) -> FittedWindow:
    session, database = snapshot.session, caller.service.database
    evicts = session.message_count + len(entries) > (session.max_stored_messages or UNBOUNDED)
    if entries and (evicts or not meets_if_match(caller, session)):
        raise _NeedsLock
    try:
        return await fit(caller, database, snapshot, request, entries)
    except TransomError:
        # If this is a retry, its messages are stored already, and were counted twice just now.
        if caller.idempotency_key is not None:
            async with database.connect() as connection:
                if await retries.find_by_key(caller, connection, session.key):
                    raise _NeedsLock from None
        raise


async def _commit(
    caller: Caller, session: SessionState, entries: Sequence[NewEntry], expected: Expected | None
) -> Appended:
    service = caller.service
    async with service.writers.enter(session.key), service.database.connect() as connection:
        appended = await try_append(
            connection,
            session,
            entries,
            expected=expected,
            most_pins=service.settings.max_pinned_messages,
            idempotency_key=caller.idempotency_key,
            details=msgspec.json.encode([session.model, session.format]),
        )
    if appended is None:
        raise _NeedsLock
    return appended


def _if_match(caller: Caller) -> Expected | None:
    """If-Match as a condition of the append. Only its first ETag is tried without the lock."""
    if caller.if_match is None:
        return None
    if (parsed := ids.parse_etag(caller.if_match[0])) is None:
        raise _NeedsLock
    return Expected(*parsed)


async def _in_transaction(caller: Caller, session_id: str, turn: Turn) -> Outcome[TurnResult]:
    """A turn that writes holds the session's lock. One that only reads holds a snapshot."""
    if (batch := turn.append) is None:
        async with caller.service.database.snapshot() as connection:
            session = await session_in(connection, caller, session_id)
            fitted = await fit_held(caller, connection, session, turn.window or WindowRequest())
        return Outcome(TurnResult(fitted.window), ids.etag(session))

    # Counting can take seconds, so it is done before the lock is taken.
    seen = await cache.last_seen(caller.service, caller.key_of(session_id))
    create = _settings_to_create(caller, turn.creation, exists=seen is not None)
    if likely := seen.session if seen else create:
        await batch.prepare(likely.model, likely.format)

    async def replay(receipt: Receipt) -> Outcome[TurnResult]:
        # The receipt of an SDK's attempt has no details.
        details = msgspec.json.decode(receipt.details) or await _settings(caller, session_id)
        counted_for, warnings = details[:2], msgspec.convert(details[2:], list[Notice])
        if turn.window is not None:  # Windows are not stored, so a retry gets a fresh one.
            fresh = await take_turn(caller, session_id, Turn(window=turn.window))
            fresh.value.warnings = warnings
            return fresh
        entries, appended = (
            await batch.entries(*counted_for),
            _appended(receipt, receipt.created_at),
        )
        return Outcome(TurnResult(None, entries, appended, warnings), ids.etag(receipt))

    apply = partial(_apply, turn=turn, batch=batch)
    return (await write_session(caller, session_id, apply, replay, create=create)).value


def _settings_to_create(
    caller: Caller, creation: Creation | None, *, exists: bool
) -> SessionSettings | None:
    """A session that exists does not use them, so it is no error if they would not do."""
    if creation is not None and creation.create:
        with suppress(InvalidRequestError) if exists else nullcontext():
            return new_settings(caller.service, creation.model, creation.format)
    return None


async def _apply(write: Write, turn: Turn, batch: Batch) -> Outcome[TurnResult]:
    caller, connection, session = write.caller, write.connection, write.session
    cache.drop_if_outdated(caller.service, session)
    entries = await batch.entries(session.model, session.format)
    if turn.rewind_to is not None:
        await changes.rewind(write, (await message_in(connection, session, turn.rewind_to)).seq)
    await (changes.replace_all if turn.replaces_all else changes.append)(write, entries)
    write.details = [session.model, session.format, *write.warnings]
    result = TurnResult(None, entries, _appended(session, write.now), write.warnings)
    if turn.window is not None:
        await write.save()
        fitted = await fit_held(caller, connection, session, turn.window)
        result.window = fitted.window
        if fitted.summary_wanted is not None:
            await summary_jobs.want(connection, session.state, fitted.summary_wanted)
    return Outcome(result, ids.etag(session))


async def _settings(caller: Caller, session_id: str) -> tuple[str, FormatName]:
    session = await get_session(caller, session_id)
    return session.model, session.format


def _appended(after: SessionRow | Receipt, at: datetime) -> Appended:
    return Appended(after.epoch, after.version, after.revision, after.last_seq, at)

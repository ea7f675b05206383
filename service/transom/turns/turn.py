"""The one function that takes a turn: append, read, fit, commit.

A turn is first tried with no lock. It reads the session, fits the window as if the new messages
were stored, and then stores them in one statement that succeeds only if the session is unchanged.
So nothing is stored if no window fits, and no lock or connection is held while a window is made.

If the session did change, or the turn has to edit or remove messages, it runs in a transaction.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import datetime
from functools import partial

import msgspec
from msgspec import UNSET, Struct

from transom.compose.intake import NewEntry
from transom.compose.result import Notice, Window
from transom.errors import InvalidRequestError, TransomError, UnavailableError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, ids, retries
from transom.sessions.alignment import Difference
from transom.sessions.batch import Batch
from transom.sessions.lifecycle import Blueprint
from transom.sessions.lookup import found, get_session, session_in
from transom.sessions.shapes import AppendOptions, SessionFields
from transom.sessions.sync import Sync
from transom.sessions.write import Write, meets_if_match, write_session
from transom.store import summary_jobs
from transom.store.append import Appended, Expected, try_append
from transom.store.history import SessionChangedError, Snapshot
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow, SessionState
from transom.turns import cache, options
from transom.turns.fitting import FittedWindow, fit, fit_held
from transom.turns.shapes import WindowRequest
from transom.window.sizes import UNBOUNDED


class Turn(Struct, frozen=True, kw_only=True):
    """What a request asks for. It has an `append`, a `window`, or both."""

    append: Batch | None = None
    window: WindowRequest | None = None
    options: AppendOptions = msgspec.field(default_factory=AppendOptions)
    replaces_all: bool = False
    """The whole history is removed before the append."""


class TurnResult(Struct):
    window: Window | None = None
    entries: Sequence[NewEntry] = ()
    """The messages that were appended."""
    appended: Appended | None = None
    warnings: Sequence[Notice] = ()
    """The write's own. A window has more."""
    created: bool = False


class _Details(Struct, array_like=True, omit_defaults=True):
    """What a turn's receipt holds, so that a retry can be given the same answer."""

    model: str
    format: str
    first_new: int = 0
    created: bool = False
    warnings: list[Notice] = []


class _NeedsLock(Exception):
    """The session is not as the turn expected. Only a transaction can tell what that means."""


async def take_turn(caller: Caller, session_id: str, turn: Turn) -> Outcome[TurnResult]:
    if turn.options.keep_branch and not (turn.options.rewinds or turn.options.sync):
        raise InvalidRequestError("`keep_branch` goes with `rewind_to`, `rewind_from` or `sync`.")
    if _can_skip_lock(caller, turn):
        with suppress(SessionChangedError, _NeedsLock):
            return await _without_lock(caller, session_id, turn)
    return await _in_transaction(caller, session_id, turn)


def _can_skip_lock(caller: Caller, turn: Turn) -> bool:
    """Whether it may only append, and only asks for the window of the present moment."""
    if turn.options.rewinds or turn.options.after is not UNSET or turn.replaces_all:
        return False
    if caller.attempt or caller.if_none_match or (turn.window and turn.window.until is not None):
        return False
    return turn.append is None or len(turn.append.messages) > 0


async def _without_lock(caller: Caller, session_id: str, turn: Turn) -> Outcome[TurnResult]:
    snapshot = await _read(caller, session_id, turn)
    session = snapshot.session
    if turn.append is None:
        fitted = await _fit(caller, snapshot, turn.window or WindowRequest(), (), Difference())
        return Outcome(TurnResult(fitted.window), ids.etag(session))
    difference, expected = await _compare(caller, session, turn, turn.append)
    entries = await _count(turn.append.ending(difference.first_new), session)
    if not (entries and difference.only_appends):
        raise _NeedsLock
    commit = partial(_commit, caller, session, entries, expected, difference.first_new)
    if turn.window is None:
        appended = await commit()
        return Outcome(TurnResult(None, entries, appended), ids.etag(appended))
    fitted = await _fit(caller, snapshot, turn.window, entries, difference)
    appended = await commit()
    fitted.window.version = appended.version
    if fitted.summary_wanted is not None:
        with suppress(UnavailableError):  # The messages are stored, and the next turn asks again.
            async with caller.service.database.connect() as connection:
                await summary_jobs.want(connection, session, fitted.summary_wanted)
    return Outcome(TurnResult(fitted.window, entries, appended), ids.etag(appended))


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


async def _compare(
    caller: Caller, session: SessionState, turn: Turn, batch: Batch
) -> tuple[Difference, Expected | None]:
    """What the turn must change, and the version that the session must still have at its commit."""
    read = Expected(session.epoch, session.version, session.revision)
    if turn.options.sync is None:
        return Difference(), _if_match(caller) if turn.window is None else read
    sync = Sync(caller, caller.service.database, session, batch)
    try:
        difference = await sync.compare(turn.options.sync)
    except InvalidRequestError:
        raise _NeedsLock from None  # The format may not be the session's any more.
    if sync.version is None or not meets_if_match(caller, sync.version):
        raise _NeedsLock
    if (compared := Expected(*sync.version)) != read and turn.window is not None:
        raise SessionChangedError
    return difference, compared


async def _count(batch: Batch, session: SessionState) -> list[NewEntry]:
    entries = await batch.prepare(session.model, session.format)
    if isinstance(entries, InvalidRequestError):
        raise _NeedsLock  # The format may not be the session's any more.
    return entries


async def _fit(
    caller: Caller,
    snapshot: Snapshot,
    request: WindowRequest,
    entries: Sequence[NewEntry],
    difference: Difference,
) -> FittedWindow:
    session, database = snapshot.session, caller.service.database
    evicts = session.message_count + len(entries) > (session.max_stored_messages or UNBOUNDED)
    if entries and (evicts or not meets_if_match(caller, session)):
        raise _NeedsLock
    try:
        return await fit(caller, database, snapshot, request, entries, difference.marked)
    except TransomError:
        # If this is a retry, its messages are stored already, and were counted twice just now.
        if caller.idempotency_key is not None:
            async with database.connect() as connection:
                if await retries.find_by_key(caller, connection, session.key):
                    raise _NeedsLock from None
        raise


async def _commit(
    caller: Caller,
    session: SessionState,
    entries: Sequence[NewEntry],
    expected: Expected | None,
    first_new: int,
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
            details=msgspec.json.encode(_Details(session.model, session.format, first_new)),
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

    # Counting can take seconds, so it is done before the lock is taken. A sync cannot know yet what
    # is new, but it has usually been tried without the lock, which counted that.
    seen = await cache.last_seen(caller.service, caller.key_of(session_id))
    blueprint = _blueprint(caller, turn.options.create, exists=seen is not None)
    if seen is None and blueprint is not None:
        await blueprint.entries()
        await batch.prepare(blueprint.settings.model, blueprint.settings.format)
    elif seen is not None and turn.options.sync is None:
        await batch.prepare(seen.session.model, seen.session.format)
    written = await write_session(
        caller,
        session_id,
        partial(_apply, turn=turn, batch=batch, blueprint=blueprint),
        partial(_replay, caller, session_id, turn, batch),
        create=blueprint.settings if blueprint else None,
    )
    return written.value


def _blueprint(caller: Caller, fields: SessionFields | None, *, exists: bool) -> Blueprint | None:
    """A session that exists does not use the fields, so it is no error if they would not do."""
    if fields is not None:
        with suppress(InvalidRequestError) if exists else nullcontext():
            return Blueprint(caller.service, fields)
    return None


async def _apply(
    write: Write, turn: Turn, batch: Batch, blueprint: Blueprint | None
) -> Outcome[TurnResult]:
    caller, connection, session = write.caller, write.connection, write.session
    cache.drop_if_outdated(caller.service, session)
    await options.check_after(write, turn.options.after)
    if write.created and blueprint is not None:
        await blueprint.fill(write)
    difference = await options.make_way(write, turn.options, batch)
    entries = await batch.ending(difference.first_new).entries(session.model, session.format)
    await (changes.replace_all if turn.replaces_all else changes.append)(write, entries)
    write.details = _Details(
        session.model, session.format, difference.first_new, write.created, write.warnings
    )
    result = TurnResult(None, entries, _appended(session, write.now), write.warnings, write.created)
    if turn.window is not None:
        await write.save()
        fitted = await fit_held(caller, connection, session, turn.window, difference.marked)
        result.window = fitted.window
        if fitted.summary_wanted is not None:
            await summary_jobs.want(connection, session.state, fitted.summary_wanted)
    return Outcome(result, ids.etag(session))


async def _replay(
    caller: Caller, session_id: str, turn: Turn, batch: Batch, receipt: Receipt
) -> Outcome[TurnResult]:
    details = msgspec.json.decode(receipt.details, type=_Details | None)
    if details is None:  # The receipt of an SDK's attempt has none.
        session = await get_session(caller, session_id)
        details = _Details(session.model, session.format)
    if turn.window is not None:  # Windows are not stored, so a retry gets a fresh one.
        outcome = await take_turn(caller, session_id, Turn(window=turn.window))
    else:
        entries = await batch.ending(details.first_new).entries(details.model, details.format)
        result = TurnResult(None, entries, _appended(receipt, receipt.created_at))
        outcome = Outcome(result, ids.etag(receipt))
    outcome.value.warnings, outcome.value.created = details.warnings, details.created
    return outcome


def _appended(after: SessionRow | Receipt, at: datetime) -> Appended:
    return Appended(after.epoch, after.version, after.revision, after.last_seq, at)

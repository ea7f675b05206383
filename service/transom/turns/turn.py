"""The one function that takes a turn: append, read, fit, commit.

A turn is first tried with no lock. It reads the session, fits the window as if the new messages
were stored, and then stores them in one statement that succeeds only if the session is unchanged.
That statement also stores a note of the window, its recording, and what the reply has taught.
So nothing is stored if no window fits, and no lock or connection is held while a window is made.

If the session did change, or the turn has to edit or remove messages, it runs in a transaction.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from datetime import datetime
from functools import partial

import msgspec
from msgspec import UNSET, Struct

from transom.compose.intake import NewEntry
from transom.compose.result import Notice, Window
from transom.errors import InvalidRequestError, TransomError, UnavailableError
from transom.messages.facts import THINKING
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, ids, ownership, retries
from transom.sessions.alignment import Difference, Fidelity
from transom.sessions.batch import Batch
from transom.sessions.lifecycle import Blueprint
from transom.sessions.lookup import found, get_session, session_in
from transom.sessions.shapes import AppendOptions, Reported, SessionFields
from transom.sessions.sync import Sync
from transom.sessions.write import Write, meets_if_match, write_session
from transom.store import history, notes, summary_jobs
from transom.store.append import Appended, Expected, try_append
from transom.store.history import SessionChangedError, Snapshot
from transom.store.notes import NotesUpdate
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow, SessionState
from transom.turns import cache, noting, options, replies
from transom.turns.fitting import FittedWindow, Fitting, fit, fit_held, is_recorded
from transom.turns.replies import Reply
from transom.turns.shapes import WindowRequest
from transom.window.sizes import UNBOUNDED


class Turn(Struct, frozen=True, kw_only=True):
    """What a request asks for. It has an `append`, a `window`, or both."""

    append: Batch | None = None
    window: WindowRequest | None = None
    options: AppendOptions = msgspec.field(default_factory=AppendOptions)
    replaces_all: bool = False
    """The whole history is removed before the append."""
    may_record: bool = False
    """The window is recorded if the policy says so."""
    is_retry: bool = False
    """It repeats a turn whose messages are stored already, so only its window is left to make."""
    fidelity: Fidelity = msgspec.field(default_factory=Fidelity)
    precondition: Callable[[SessionState, Difference], None] | None = None
    """Raises to refuse a write, given the session as it is and what a sync would change."""

    @property
    def owner(self) -> str | None:
        """The owner that the session must have, if the request names one."""
        return self.options.create.owner if self.options.create else None

    def takes_note(self, session: SessionState | SessionRow) -> bool:
        if self.window is None:
            return False
        writes = self.append is not None or self.is_retry
        return writes or (self.may_record and is_recorded(session, self.window))


class TurnResult(Struct):
    window: Window | None = None
    entries: Sequence[NewEntry] = ()
    """The messages that were appended."""
    appended: Appended | None = None
    warnings: Sequence[Notice] = ()
    """The write's own. A window has these and more."""
    created: bool = False


class _Details(Struct, array_like=True, omit_defaults=True):
    """What a turn's receipt holds, so that a retry can be given the same answer."""

    model: str
    format: str
    first_new: int = 0
    created: bool = False
    warnings: Sequence[Notice] = ()
    reported: tuple[int, Reported] | None = None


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
        return await _window_alone(caller, snapshot, turn)
    if turn.owner not in (None, session.owner):
        raise _NeedsLock
    difference, expected = await _compare(caller, snapshot, turn, turn.append)
    entries = await _count(turn.append.ending(difference.first_new), session)
    if not (entries and difference.only_appends):
        raise _NeedsLock
    needs_notes = session.notes is not None and replies.may_hold_reply(entries)
    if turn.window is None and (needs_notes or turn.precondition):
        session, expected = await _read_afresh(caller, session, expected)
    if turn.precondition is not None:
        turn.precondition(session, difference)
    reply = replies.attach(session, entries, turn.options)
    result = TurnResult(entries=reply.entries, warnings=reply.warnings)
    update, fitted = reply.update, None
    if turn.window is not None:
        update = update or NotesUpdate(session.notes, session.notes)
        fitting = Fitting(
            turn.window, reply.entries, difference.substitutes, update.new, takes_note=True
        )
        fitted = await _fit(caller, snapshot, fitting)
        result.window = _completed(fitted.window, turn, result)
        update = await noting.note(caller, session, fitted, update)
    details = _details(session, difference, result, reply)
    result.appended = await _commit(
        caller, session, reply.entries, expected, turn.owner, details, update
    )
    if fitted is not None:
        fitted.window.version = result.appended.version
        if fitted.summary_wanted is not None:
            await _ask_for_summary(caller, session, fitted.summary_wanted)
    return Outcome(result, ids.etag(result.appended), spent=reply.spent)


async def _window_alone(caller: Caller, snapshot: Snapshot, turn: Turn) -> Outcome[TurnResult]:
    session = snapshot.session
    fitting = Fitting(turn.window or WindowRequest(), takes_note=turn.takes_note(session))
    fitted = await _fit(caller, snapshot, fitting)
    if fitting.takes_note:
        unchanged = NotesUpdate(session.notes, session.notes)
        update = await noting.note(caller, session, fitted, unchanged, is_retry=turn.is_retry)
        service = caller.service
        async with service.writers.enter(session.key), service.database.connect() as connection:
            if update != unchanged and not await notes.try_save(connection, session, update):
                raise _NeedsLock
    return Outcome(TurnResult(fitted.window), ids.etag(session))


async def _read_afresh(
    caller: Caller, seen: SessionState, expected: Expected | None
) -> tuple[SessionState, Expected]:
    """A cached copy will not do for a precondition, or for the notes that a reply goes by."""
    async with caller.service.database.connect() as connection:
        snapshot = await history.refresh(connection, seen.key, None)
    if snapshot is None or (now := snapshot.session).counted_for != seen.counted_for:
        raise _NeedsLock
    current = Expected(now.epoch, now.version, now.revision)
    if expected not in (None, current):
        raise _NeedsLock
    return now, current


async def _ask_for_summary(caller: Caller, session: SessionState, through: int) -> None:
    with suppress(UnavailableError):  # The messages are stored, and the next turn asks again.
        async with caller.service.database.connect() as connection:
            await summary_jobs.want(connection, session, through)


def _completed(window: Window, turn: Turn, result: TurnResult) -> Window:
    """Add what the write has to say, so that a recording holds the whole answer."""
    window.warnings += result.warnings
    if turn.options.create is not None:
        window.created = result.created
    return window


def _details(
    session: SessionState | SessionRow, difference: Difference, result: TurnResult, reply: Reply
) -> _Details:
    first_new, created, warnings = difference.first_new, result.created, result.warnings
    return _Details(session.model, session.format, first_new, created, warnings, reply.reported)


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
    caller: Caller, snapshot: Snapshot, turn: Turn, batch: Batch
) -> tuple[Difference, Expected | None]:
    """What the turn must change, and the version that the session must still have at its commit."""
    session = snapshot.session
    read = Expected(session.epoch, session.version, session.revision)
    if turn.options.sync is None:
        return Difference(), _if_match(caller) if turn.window is None else read
    sync = Sync(caller, caller.service.database, session, batch, turn.fidelity)
    try:
        # Only a turn with a window has brought its snapshot up to date.
        difference = await sync.compare(turn.options.sync, snapshot.rows if turn.window else None)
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


async def _fit(caller: Caller, snapshot: Snapshot, fitting: Fitting) -> FittedWindow:
    session, database, entries = snapshot.session, caller.service.database, fitting.appended
    evicts = session.message_count + len(entries) > (session.max_stored_messages or UNBOUNDED)
    if entries and (evicts or not meets_if_match(caller, session)):
        raise _NeedsLock
    try:
        return await fit(caller, database, snapshot, fitting)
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
    owner: str | None,
    details: _Details,
    update: NotesUpdate | None,
) -> Appended:
    service = caller.service
    async with service.writers.enter(session.key), service.database.connect() as connection:
        appended = await try_append(
            connection,
            session,
            entries,
            expected=expected,
            owner=owner,
            max_pins=service.settings.max_pinned_messages,
            idempotency_key=caller.idempotency_key,
            details=msgspec.json.encode(details),
            notes=update,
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
            if not turn.takes_note(session):
                fitting = Fitting(turn.window or WindowRequest())
                fitted = await fit_held(caller, connection, session, fitting)
                return Outcome(TurnResult(fitted.window), ids.etag(session))
        batch = Batch(caller.service, [])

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
    ownership.check_named(session, turn.owner)
    await options.check_after(write, turn.options.after)
    if write.created and blueprint is not None:
        await blueprint.fill(write)
    difference = await options.compare(write, turn.options, batch, turn.fidelity)
    if turn.precondition is not None:
        turn.precondition(session.state, difference)
    await options.make_way(write, turn.options, batch, difference)
    entries = await batch.ending(difference.first_new).entries(session.model, session.format)
    reply = Reply(entries=entries)
    if not turn.replaces_all:
        reply = replies.attach(session.state, entries, turn.options)
    session.notes = reply.update.new if reply.update else session.notes
    await (changes.replace_all if turn.replaces_all else changes.append)(write, reply.entries)
    if difference.cut is not None and any(e.traits & THINKING for e in reply.entries[1:]):
        changes.mark_prefix_changed(write)  # It may have been made before the caller's edit.
    warnings, appended = [*write.warnings, *reply.warnings], _appended(session, write.now)
    result = TurnResult(None, reply.entries, appended, warnings, write.created)
    write.details = _details(session, difference, result, reply)
    await write.save()
    update = unchanged = NotesUpdate(session.notes, session.notes)
    if reply.update and reply.update.reply:
        update = msgspec.structs.replace(update, reply=reply.update.reply)
    if turn.window is not None:
        fitting = Fitting(turn.window, substitutes=difference.substitutes, takes_note=True)
        fitted = await fit_held(caller, connection, session, fitting)
        result.window = _completed(fitted.window, turn, result)
        update = await noting.note(caller, session.state, fitted, update, is_retry=turn.is_retry)
        if fitted.summary_wanted is not None:
            await summary_jobs.want(connection, session.state, fitted.summary_wanted)
    if update != unchanged:
        await notes.try_save(connection, session.state, update)  # The lock makes it succeed.
    return Outcome(result, ids.etag(session), spent=reply.spent)


async def _replay(
    caller: Caller, session_id: str, turn: Turn, batch: Batch, receipt: Receipt
) -> Outcome[TurnResult]:
    details = msgspec.json.decode(receipt.details, type=_Details | None)
    if details is None:  # The receipt of an SDK's attempt has none.
        session = await get_session(caller, session_id)
        details = _Details(session.model, session.format)
    result = TurnResult(warnings=details.warnings, created=details.created)
    if turn.window is not None:  # A retry gets a fresh window, as the request may have changed.
        reader = Caller(caller.service, caller.tenant, room=caller.room)
        outcome = await take_turn(reader, session_id, Turn(window=turn.window, is_retry=True))
        assert outcome.value.window is not None
        result.window = _completed(outcome.value.window, turn, result)
        return Outcome(result, outcome.etag)
    result.entries = await batch.ending(details.first_new).entries(details.model, details.format)
    if details.reported is not None:
        result.entries = replies.with_reported(result.entries, details.reported)
    result.appended = _appended(receipt, receipt.created_at)
    return Outcome(result, ids.etag(receipt))


def _appended(after: SessionRow | Receipt, at: datetime) -> Appended:
    return Appended(after.epoch, after.version, after.revision, after.last_seq, at)

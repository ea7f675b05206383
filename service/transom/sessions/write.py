"""The one function that writes to a session: lock, retry check, conditions, apply, receipt."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.result import Notice
from transom.errors import VersionConflictError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import ids, retries
from transom.sessions.lookup import found
from transom.store import owners, sessions
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow, SessionSettings

T = TypeVar("T")


class Write:
    """A locked session. Change `session` in place, and call `touch` if anything has changed."""

    def __init__(
        self, caller: Caller, connection: AsyncConnection, session: SessionRow, now: datetime
    ) -> None:
        self.caller = caller
        self.connection = connection
        self.session = session
        self.now = now
        self.created = session.version == 0
        self.details: Any = None
        """What `replay` will need in order to give the same answer. Never a user's text."""
        self.warnings: list[Notice] = []
        """What the answer must say about the write's side effects. Never a user's text."""
        self._touched = False
        self._saved = msgspec.structs.astuple(session)

    def touch(self) -> None:
        """Raise the version, once for the whole write."""
        if not self._touched:
            self._touched = True
            self.session.advance(self.now)

    async def save(self) -> None:
        """Store the session's row, so that later statements see it. Every write ends with this."""
        if (state := msgspec.structs.astuple(self.session)) != self._saved:
            await sessions.save(self.connection, self.session)
            self._saved = state


async def _answer_nothing(receipt: Receipt) -> Any:
    return None


async def write_session(
    caller: Caller,
    session_id: str,
    apply: Callable[[Write], Awaitable[T]],
    replay: Callable[[Receipt], Awaitable[T]] = _answer_nothing,
    *,
    create: SessionSettings | None = None,
    has_target: Callable[[Write], Awaitable[object]] | None = None,
) -> Outcome[T]:
    """Run `apply` on the locked session, in one transaction, and answer with what it returns.

    A missing session is made from `create`, if that is given. If this request has been carried out
    before, nothing changes, and `replay` rebuilds the first answer from its receipt.

    A write that makes a part of a session, such as a section, gives `has_target`, which says
    whether that part exists. `If-None-Match: *` is then about the part.
    """
    service, key = caller.service, caller.key_of(session_id)
    async with service.writers.enter(key), service.database.transaction() as connection:
        write = await lock(caller, connection, session_id, create)
        receipt = await retries.find_by_key(caller, connection, key)
        if write and caller.attempt:
            receipt = await retries.find_by_attempt(
                caller.attempt, connection, write.session, write.now
            )
        if receipt is None:
            write = found(write, session_id)
            await _check_conditions(write, has_target)
            return await _apply(write, apply)
        await connection.rollback()  # Taking the lock may have made the session.
    return Outcome(await replay(receipt), ids.etag(receipt))


async def _check_conditions(
    write: Write, has_target: Callable[[Write], Awaitable[object]] | None
) -> None:
    caller, session = write.caller, None if write.created else write.session
    check_if_match(caller, session)
    if session is not None and caller.if_none_match is not None:
        check_if_none_match(caller, session, exists=not has_target or bool(await has_target(write)))


async def _apply(write: Write, apply: Callable[[Write], Awaitable[T]]) -> Outcome[T]:
    caller, connection, session = write.caller, write.connection, write.session
    if write.created:
        write.touch()
    answer = await apply(write)
    await write.save()
    await retries.keep_by_key(caller, connection, session.key, write.details, session, write.now)
    if caller.attempt:
        await retries.keep_by_attempt(caller.attempt, connection, session, write.now)
    return Outcome(answer, ids.etag(session))


async def lock(
    caller: Caller, connection: AsyncConnection, session_id: str, create: SessionSettings | None
) -> Write | None:
    """Lock a session, making it from `create` if it is missing or has expired."""
    key = caller.key_of(session_id)
    if create is not None and create.owner is not None:
        await owners.lock(connection, caller.tenant, create.owner, shared=True)
    while True:
        if (locked := await sessions.lock(connection, key)) is not None:
            session, now = locked
            if session.expires_at is None or session.expires_at > now:
                return Write(caller, connection, session, now)
            if create is not None:
                await sessions.erase(connection, key)
        if create is None:
            return None
        ids.check_name("A session's id", session_id)
        ids.check_not_blank("A session's id", session_id)
        ids.check_not_blank("A model's name", create.model)
        # Of several first writes one inserts. The others wait for it, then go round and lock.
        if made := await sessions.create(connection, key, caller.tenant, session_id, create):
            return Write(caller, connection, made, made.created_at)


def meets_if_match(caller: Caller, session: ids.Versioned) -> bool:
    given = caller.if_match
    return given is None or any(tag == "*" or ids.matches(tag, session) for tag in given)


def check_if_match(caller: Caller, session: SessionRow | None) -> None:
    if caller.if_match is None:
        return
    if session is None:
        raise VersionConflictError("If-Match was given, but there is no such session.")
    if not meets_if_match(caller, session):
        etag = ids.etag(session)
        raise VersionConflictError(
            f"The session's ETag is {etag}, not {', '.join(caller.if_match):.200}. Read it again.",
            version=session.version,
            etag=etag,
        )


def check_if_none_match(caller: Caller, session: SessionRow, *, exists: bool = True) -> None:
    tags, etag = caller.if_none_match or (), ids.etag(session)
    matched = any(ids.matches(tag, session) for tag in tags)
    if matched or (exists and "*" in tags):
        reason = f"the session's ETag is {etag}" if matched else "this exists already"
        raise VersionConflictError(
            f"If-None-Match forbids the write: {reason}.", version=session.version, etag=etag
        )

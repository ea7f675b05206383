"""Finds a session or one of its messages, or raises the error that says it is not there."""

from typing import TypeVar

from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import MessageNotFoundError, SessionNotFoundError
from transom.runtime.caller import Caller
from transom.sessions import ids
from transom.store import messages, sessions
from transom.store.messages import MessageRow
from transom.store.reserving import Reserve, no_reserve
from transom.store.sessions import SessionRow

T = TypeVar("T")


def found(session: T | None, session_id: str) -> T:
    if session is None:
        raise SessionNotFoundError(f"There is no session {session_id!r:.300}.")
    return session


async def get_session(caller: Caller, session_id: str) -> SessionRow:
    async with caller.service.database.connect() as connection:
        return await session_in(connection, caller, session_id)


async def session_in(connection: AsyncConnection, caller: Caller, session_id: str) -> SessionRow:
    return found(await sessions.find(connection, caller.key_of(session_id)), session_id)


async def seq_in(connection: AsyncConnection, session: SessionRow, ref: ids.Ref) -> int | None:
    """The number that `ref` names. An id gives its number even if its message has gone."""
    if (index := ids.index_of(ref)) is not None:
        return await messages.seq_at(connection, session, index)
    if (external_id := ids.external_id_of(ref)) is not None:
        named = await messages.find_named(connection, session.key, [external_id])
        return named[1] if named else None
    return ids.seq_of(str(ref), session.epoch)


async def message_in(
    connection: AsyncConnection, session: SessionRow, ref: ids.Ref, reserve: Reserve = no_reserve
) -> MessageRow:
    seq = await seq_in(connection, session, ref)
    row = None if seq is None else await messages.find(connection, session.key, seq, reserve)
    if row is None:
        count = session.message_count
        raise MessageNotFoundError(f"There is no message {ref!r:.80} among the session's {count}.")
    return row

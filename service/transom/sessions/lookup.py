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


async def message_in(
    connection: AsyncConnection, session: SessionRow, ref: ids.Ref, reserve: Reserve = no_reserve
) -> MessageRow:
    if (index := ids.index_of(ref)) is not None:
        seq = await messages.seq_at(connection, session, index)
    else:
        seq = ids.seq_of(str(ref), session.epoch)
    row = None if seq is None else await messages.find(connection, session.key, seq, reserve)
    if row is None:
        count = session.message_count
        raise MessageNotFoundError(f"There is no message {ref!r:.80} among the session's {count}.")
    return row

"""Copying a session's messages inside the database, from one moment and with no lock on it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from sqlalchemy import Uuid, bindparam, insert, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import batches, words
from transom.store.database import Database
from transom.store.sessions import SessionRow
from transom.store.tables import messages, sessions

_SERIALIZATION_FAILURE = "40001"
_REPEATABLE_READ = text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
_COPIED = [column for column in messages.c if column.name not in ("session_key", "replaced_in")]
_COPY = insert(messages).from_select(
    [messages.c.session_key, *_COPIED],
    select(bindparam("target", type_=Uuid), *_COPIED).where(
        messages.c.session_key == bindparam("source"),
        messages.c.seq.between(bindparam("low"), bindparam("high")),
    ),
)


class OvertakenError(Exception):
    """Another writer got to the fork's id or idempotency key first, or erased the source."""


@asynccontextmanager
async def repeatable_read(database: Database) -> AsyncIterator[AsyncConnection]:
    """A transaction that may write, and whose every read sees the same moment."""
    async with database.transaction() as connection:
        await connection.execute(_REPEATABLE_READ)
        try:
            yield connection
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _SERIALIZATION_FAILURE:
                raise OvertakenError from None
            raise


async def check_not_erased(connection: AsyncConnection, source: UUID) -> None:
    """Fail if the source's owner has been erased since the moment that this transaction reads.

    Call this with the owner's lock, which keeps any later erasure waiting for the fork. An earlier
    one has updated the row under FOR UPDATE, which makes this lock fail. An append does not.
    """
    row = select(sessions.c.key).where(sessions.c.key == source)
    await connection.execute(row.with_for_update(read=True, key_share=True))


async def copy(connection: AsyncConnection, source: SessionRow, target: UUID, through: int) -> None:
    """Copy the messages up to the number `through`. Each keeps its number and its time."""
    ranges = await batches.message_ranges(connection, source.key, source.first_seq, through)
    for low, high in ranges:
        bounds = {"source": source.key, "target": target, "low": low, "high": high}
        await connection.execute(_COPY, bounds)
        await words.copy(connection, source.key, target, low, high)
    # The last block of the index may go on past `through`.
    await words.refresh(connection, target, through + 1, through + 1)

"""A session's summary. How far it reaches is in the session's own row."""

from msgspec import Struct
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.sessions import SessionRow
from transom.store.tables import summaries


class SummaryRow(Struct, frozen=True):
    through: int
    """The number of the last message that it covers."""
    text: bytes
    automatic: bool
    """Only the summariser wrote it, so it holds nothing from a system message."""


async def find(connection: AsyncConnection, session: SessionRow) -> SummaryRow | None:
    """The connection must hold the snapshot or the lock that `session` was read under."""
    if session.summary_through is None:
        return None
    statement = select(summaries.c.text, summaries.c.automatic)
    found = await connection.execute(statement.where(summaries.c.session_key == session.key))
    return SummaryRow(session.summary_through, *found.one())


async def put(connection: AsyncConnection, session: SessionRow, new: SummaryRow) -> None:
    """This and `remove` change `session`, which the caller must save."""
    values = {"text": new.text, "automatic": new.automatic}
    statement = insert(summaries).values(session_key=session.key, **values)
    await connection.execute(statement.on_conflict_do_update(summaries.primary_key, set_=values))
    session.summary_through = new.through


async def remove(connection: AsyncConnection, session: SessionRow) -> None:
    await connection.execute(delete(summaries).where(summaries.c.session_key == session.key))
    session.summary_through = None

"""The sections that are kept on a session, each as JSON."""

from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import sections


async def find(connection: AsyncConnection, key: UUID, name: str) -> bytes | None:
    statement = select(sections.c.body).where(
        sections.c.session_key == key, sections.c.name == name
    )
    body: bytes | None = await connection.scalar(statement)
    return body


async def put(connection: AsyncConnection, key: UUID, name: str, body: bytes) -> None:
    statement = insert(sections).values(session_key=key, name=name, body=body)
    await connection.execute(
        statement.on_conflict_do_update(
            sections.primary_key, set_={"body": statement.excluded.body}
        )
    )


async def remove(connection: AsyncConnection, key: UUID, name: str) -> bool:
    statement = delete(sections).where(sections.c.session_key == key, sections.c.name == name)
    return (await connection.execute(statement)).rowcount > 0


async def total_size(connection: AsyncConnection, key: UUID) -> int:
    total = func.coalesce(func.sum(func.length(sections.c.body)), 0)
    return await connection.scalar(select(total).where(sections.c.session_key == key)) or 0

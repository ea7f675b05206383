"""The sections that are kept on a session or on an owner, each as JSON."""

from functools import cache
from uuid import UUID

from sqlalchemy import ColumnElement, Select, Table, bindparam, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import owners, tables


class StoredSections:
    """The sections of one session, or of one owner."""

    def __init__(self, connection: AsyncConnection, table: Table, key: UUID) -> None:
        self._connection, self._table, self._key = connection, table, key

    @property
    def _here(self) -> ColumnElement[bool]:
        return self._table.primary_key.columns[0] == self._key

    async def find(self, name: str) -> bytes | None:
        statement = select(self._table.c.body).where(self._here, self._table.c.name == name)
        body: bytes | None = await self._connection.scalar(statement)
        return body

    async def read_all(self) -> dict[str, bytes]:
        """All of them, in the order of their names."""
        rows = await self._connection.execute(_all_in(self._table), {"key": self._key})
        return dict(sorted((name, body) for name, body in rows))

    async def put(self, name: str, body: bytes) -> None:
        statement = insert(self._table).values((self._key, name, body))
        await self._connection.execute(
            statement.on_conflict_do_update(
                self._table.primary_key, set_={"body": statement.excluded.body}
            )
        )

    async def remove(self, name: str) -> bool:
        statement = delete(self._table).where(self._here, self._table.c.name == name)
        return (await self._connection.execute(statement)).rowcount > 0

    async def remove_all(self) -> None:
        await self._connection.execute(delete(self._table).where(self._here))

    async def totals(self) -> tuple[int, int]:
        """How many there are, and their bytes."""
        size = func.coalesce(func.sum(func.length(self._table.c.body)), 0)
        statement = select(func.count(), size).where(self._here)
        count, length = (await self._connection.execute(statement)).one()
        return count, length


@cache
def _all_in(table: Table) -> Select[str, bytes]:
    """Built once, since every window of an owner's session runs it."""
    key = table.primary_key.columns[0]
    return select(table.c.name, table.c.body).where(key == bindparam("key"))


def of_session(connection: AsyncConnection, key: UUID) -> StoredSections:
    return StoredSections(connection, tables.sections, key)


def of_owner(connection: AsyncConnection, tenant: str, owner: str) -> StoredSections:
    return StoredSections(connection, tables.owner_sections, owners.key_of(tenant, owner))

"""API keys, known by their hashes."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from msgspec import Struct
from sqlalchemy import ARRAY, Uuid, any_, bindparam, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import keys

_MARK = UUID(int=0)
"""The hash of a row that is no key. It only records that a server once had one of its own."""


class Grant(Struct, frozen=True):
    """What a caller may do."""

    tenant: str
    read_only: bool = False
    key_id: str | None = None
    expires_at: datetime | None = None


class KeyRow(Struct):
    id: str
    tenant: str
    read_only: bool
    name: str
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None


_ROW = [keys.c[name] for name in KeyRow.__struct_fields__]
_ANY = select(keys.c.hash).limit(1)
_LIVE = select(keys.c.hash, keys.c.tenant, keys.c.read_only, keys.c.id, keys.c.expires_at).where(
    keys.c.hash == any_(bindparam("hashes", type_=ARRAY(Uuid))), keys.c.revoked_at.is_(None)
)


async def add(connection: AsyncConnection, hashed: UUID, grant: Grant, name: str) -> None:
    values = {"id": grant.key_id, "tenant": grant.tenant, "read_only": grant.read_only}
    await connection.execute(
        insert(keys).values(
            hash=hashed, name=name, created_at=func.now(), expires_at=grant.expires_at, **values
        )
    )


async def mark_as_keyed(connection: AsyncConnection) -> None:
    blank = {"id": "", "tenant": "", "read_only": True, "name": ""}
    mark = insert(keys).values(hash=_MARK, created_at=func.now(), revoked_at=func.now(), **blank)
    await connection.execute(mark.on_conflict_do_nothing())


async def ever_any(connection: AsyncConnection) -> bool:
    return await connection.scalar(_ANY) is not None


async def grants(connection: AsyncConnection, hashes: Collection[UUID]) -> dict[UUID, Grant]:
    """Those of `hashes` that are keys, and not revoked. They may have expired."""
    rows = await connection.execute(_LIVE, {"hashes": list(hashes)})
    return {row[0]: Grant(*row[1:]) for row in rows}


async def every(connection: AsyncConnection) -> list[KeyRow]:
    statement = select(*_ROW).where(keys.c.hash != _MARK).order_by(keys.c.created_at)
    return [KeyRow(*row) for row in await connection.execute(statement)]


async def revoke(connection: AsyncConnection, key_id: str, hashed: UUID) -> KeyRow | None:
    """Revoke the key with this id or this hash. A second time changes nothing."""
    chosen = or_(keys.c.id == key_id, keys.c.hash == hashed), keys.c.hash != _MARK
    live = update(keys).where(*chosen, keys.c.revoked_at.is_(None))
    await connection.execute(live.values(revoked_at=func.now()))
    row = (await connection.execute(select(*_ROW).where(*chosen))).first()
    return KeyRow(*row) if row else None

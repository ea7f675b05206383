"""Receipts: the results of writes, kept so that a retry can be given the first answer."""

from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import receipts

LIFETIME = timedelta(hours=24)


class IdempotencyKey(Struct, frozen=True):
    """Hashes of an idempotency key and of the request that it came with."""

    key: UUID
    request: UUID
    quoted: UUID | None = None
    """If the key came in quotes, its hash with them. Version 0.1 kept receipts under that."""


class Receipt(Struct):
    request: UUID
    epoch: int
    version: int
    revision: int
    last_seq: int
    details: bytes
    """JSON, with whatever else the first answer needs, but never a message's text."""
    created_at: datetime


async def find(connection: AsyncConnection, scope: UUID, key: UUID) -> Receipt | None:
    """Call this after taking the lock: within the locking statement, a waiter would miss it."""
    statement = select(*(receipts.c[name] for name in Receipt.__struct_fields__)).where(
        receipts.c.scope == scope,
        receipts.c.key == key,
        receipts.c.created_at > func.statement_timestamp() - LIFETIME,
    )
    row = (await connection.execute(statement)).first()
    return Receipt(*row) if row else None


async def keep(connection: AsyncConnection, scope: UUID, key: UUID, receipt: Receipt) -> None:
    """Store a receipt, over any expired one that has not been swept up yet."""
    values = msgspec.structs.asdict(receipt)
    statement = insert(receipts).values(scope=scope, key=key, **values)
    await connection.execute(statement.on_conflict_do_update(receipts.primary_key, set_=values))

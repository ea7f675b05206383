"""Locks for things that have no row. Each is held until its transaction ends."""

from uuid import UUID

from sqlalchemy import BigInteger, func, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection


async def take(connection: AsyncConnection, key: UUID, *, shared: bool = False) -> None:
    """Wait until no other transaction has this key, or with `shared`, until none has it alone."""
    lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    number = int.from_bytes(key.bytes[:8], signed=True)
    await connection.execute(select(lock(literal(number, BigInteger))))

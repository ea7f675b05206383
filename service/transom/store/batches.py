"""Splits long work into short statements, which a role's `statement_timeout` lets through.

The batches all run in the caller's transaction, so a write is still all or nothing. Each begins
where the last one ended, and so never steps over the rows that those before it have deleted.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    Column,
    ColumnElement,
    Table,
    and_,
    delete,
    func,
    literal,
    or_,
    select,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import messages

ROWS_AT_ONCE = 5000
BYTES_AT_ONCE = 64 * 2**20
_FEW_MESSAGES = 16
"""A range this short is not measured first, so the usual rewind costs no further statement."""


async def message_ranges(
    connection: AsyncConnection, key: UUID, low: int, high: int, table: Table = messages
) -> list[tuple[int, int]]:
    """Split a range of a session's message numbers. Both ends of a range belong to it."""
    ranges = []
    while high - low >= _FEW_MESSAGES:
        within = table.c.session_key == key, table.c.seq.between(low, high)
        if (end := await _end_of_batch(connection, table, within)) is None:
            break
        ranges.append((low, end[0]))
        low = end[0] + 1
    return [*ranges, (low, high)]


async def delete_all(
    connection: AsyncConnection, table: Table, key: UUID, *conditions: ColumnElement[bool]
) -> None:
    """Delete the rows whose primary key begins with `key`, and that meet any `conditions`."""
    owned = and_(table.primary_key.columns[0] == key, *conditions)
    position = tuple_(*_order(table))
    left = [owned]
    while (end := await _end_of_batch(connection, table, left)) is not None:
        await connection.execute(delete(table).where(*left, position <= end))
        left = [owned, position > end]
    await connection.execute(delete(table).where(*left))


async def sweep(
    connection: AsyncConnection, time: Column[datetime], age: timedelta, limit: int
) -> int:
    """Delete up to `limit` of the rows whose `time` is at least `age` ago, and count them."""
    names, stale = time.table.primary_key.columns, time <= func.statement_timestamp() - age
    batch = select(*names).where(stale).order_by(time).limit(limit)
    # The age is tested again on the row itself, which a write may have just renewed.
    statement = delete(time.table).where(tuple_(*names).in_(batch.correlate(None)), stale)
    return (await connection.execute(statement)).rowcount


async def _end_of_batch(
    connection: AsyncConnection, table: Table, conditions: Sequence[ColumnElement[bool]]
) -> tuple[Any, ...] | None:
    """The position of the row that fills a batch, or None if all the rows fit in one."""
    order = _order(table)
    # The length of a stored value is in its header, so no body is read.
    size = func.octet_length(table.c.body) if "body" in table.c else literal(0)
    running: dict[str, Any] = {"order_by": order, "rows": (None, 0)}
    counted = select(
        *order,
        func.count().over(**running).label("rows"),
        func.sum(size).over(**running).label("bytes"),
    )
    page = counted.where(*conditions).order_by(*order).limit(ROWS_AT_ONCE).subquery()
    position = [page.c[column.name] for column in order]
    full = or_(page.c.rows == ROWS_AT_ONCE, page.c.bytes >= BYTES_AT_ONCE)
    statement = select(*position).where(full).order_by(*position).limit(1)
    row = (await connection.execute(statement)).first()
    return tuple(row) if row else None


def _order(table: Table) -> list[Column[Any]]:
    return list(table.primary_key.columns)[1:]

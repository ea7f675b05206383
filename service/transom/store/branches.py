"""Moves messages between a session's history and its branches. The session must be locked."""

from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec import Struct
from sqlalchemy import Table, delete, exists, func, insert, literal, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import batches, words
from transom.store.sessions import SessionRow
from transom.store.tables import branch_messages, branches, messages


class BranchRow(Struct):
    number: int
    after_seq: int | None
    """The message that it follows, or None if it begins a history."""
    message_count: int
    created_at: datetime


_BRANCHES = select(*(branches.c[name] for name in BranchRow.__struct_fields__))
_NAMES = [column.name for column in messages.c]
_AS_MESSAGES = select(*(branch_messages.c[name] for name in _NAMES))


async def find(connection: AsyncConnection, key: UUID, number: int) -> BranchRow | None:
    row = (await connection.execute(_BRANCHES.where(*_one(key, number)))).first()
    return BranchRow(*row) if row else None


async def oldest(
    connection: AsyncConnection, key: UUID, limit: int, *, after: int = 0
) -> list[BranchRow]:
    later = _BRANCHES.where(branches.c.session_key == key, branches.c.number > after)
    rows = await connection.execute(later.order_by(branches.c.number).limit(limit))
    return [BranchRow(*row) for row in rows]


async def orphans(connection: AsyncConnection, key: UUID) -> list[int]:
    """The numbers of the branches that follow a message which is no longer stored anywhere."""

    def stored_in(table: Table) -> Any:
        # As a join, the planner might choose to read all of the session's messages.
        followed = table.c.session_key == key, table.c.seq == branches.c.after_seq
        return select(table.c.seq).where(*followed).scalar_subquery()

    statement = select(branches.c.number).where(
        branches.c.session_key == key,
        branches.c.after_seq.is_not(None),
        func.coalesce(stored_in(messages), stored_in(branch_messages)).is_(None),
    )
    return list(await connection.scalars(statement))


async def copy_from_history(
    connection: AsyncConnection, session: SessionRow, branch: BranchRow, low: int
) -> None:
    """Store a new branch, with a copy of the messages from the number `low` on, and count them."""
    key, copied = session.key, select(*messages.c, literal(branch.number, branches.c.number.type))
    for each in await batches.message_ranges(connection, key, low, session.last_seq):
        rows = copied.where(messages.c.session_key == key, messages.c.seq.between(*each))
        statement = insert(branch_messages).from_select([*_NAMES, "branch"], rows)
        result = await connection.execute(statement.execution_options(preserve_rowcount=True))
        branch.message_count += result.rowcount
    values = {name: getattr(branch, name) for name in BranchRow.__struct_fields__}
    await connection.execute(insert(branches).values(session_key=key, **values))


async def taken_external_id(connection: AsyncConnection, key: UUID, number: int) -> str | None:
    """An external id that is both in the branch and in the history."""
    name = branch_messages.c.external_id
    in_history = exists().where(messages.c.session_key == key, messages.c.external_id == name)
    statement = select(name).where(*_messages_of(key, number), name.is_not(None), in_history)
    taken: str | None = await connection.scalar(statement.limit(1))
    return taken


async def move_to_history(connection: AsyncConnection, key: UUID, number: int) -> tuple[int, int]:
    """Put a branch's messages back, and index them. Returns their lowest and highest numbers."""
    seq, own = branch_messages.c.seq, _messages_of(key, number)
    low, high = (await connection.execute(select(func.min(seq), func.max(seq)).where(*own))).one()
    for each in await batches.message_ranges(connection, key, low, high, branch_messages):
        rows = _AS_MESSAGES.where(*own, seq.between(*each))
        await connection.execute(insert(messages).from_select(_NAMES, rows))
    await batches.delete_all(connection, branch_messages, key, *own)
    await words.restore(connection, key, low, high)
    return low, high


async def reattach(connection: AsyncConnection, key: UUID, old: int, new: int | None) -> None:
    """Have the branches that follow the message `old` follow `new`."""
    following = branches.c.session_key == key, branches.c.after_seq == old
    await connection.execute(update(branches).where(*following).values(after_seq=new))


async def unlist(connection: AsyncConnection, key: UUID, number: int) -> None:
    """Remove a branch's own row. Its messages must then be moved or deleted."""
    await connection.execute(delete(branches).where(*_one(key, number)))


async def erase(connection: AsyncConnection, key: UUID, number: int) -> None:
    await unlist(connection, key, number)
    await batches.delete_all(connection, branch_messages, key, *_messages_of(key, number))


async def erase_all(connection: AsyncConnection, key: UUID) -> None:
    for table in (branches, branch_messages):
        await batches.delete_all(connection, table, key)


def _one(key: UUID, number: int) -> list[Any]:
    return [branches.c.session_key == key, branches.c.number == number]


def _messages_of(key: UUID, number: int) -> list[Any]:
    return [branch_messages.c.session_key == key, branch_messages.c.branch == number]

"""Finds sessions by their labels, which are hashes of the tenant and a pair of metadata.

Postgres cannot know how common a label is when it plans a statement, so the callers find that out
with `rare_filter`, and each condition here is written to leave the planner one way to run it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Uuid, and_, any_, delete, func, insert, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import labels, sessions

Filter: TypeAlias = Sequence[UUID]
"""A session matches a filter if it has any one of these labels."""

FEW = 100
"""The first limit with which to look for a rare filter."""


async def replace(connection: AsyncConnection, key: UUID, hashes: Iterable[UUID]) -> None:
    await connection.execute(delete(labels).where(labels.c.session_key == key))
    if rows := [{"session_key": key, "label": label} for label in hashes]:
        await connection.execute(insert(labels), rows)


def match_all(filters: Sequence[Filter]) -> ColumnElement[bool]:
    """A condition on a session's row, which reads that session's labels and no others."""
    own = func.array_agg(labels.c.label)
    matches = and_(*(own.bool_op("&&")(_array(each)) for each in filters))
    return select(matches).where(labels.c.session_key == sessions.c.key).scalar_subquery()


def indexed_by(filter: Filter) -> ColumnElement[bool]:
    """A condition on a session's row, which has the matching sessions looked up by their keys."""
    return sessions.c.key == any_(func.array(_keys(filter).scalar_subquery()))


async def rare_filter(
    connection: AsyncConnection, filters: Sequence[Filter], max_matches: int
) -> Filter | None:
    """The first filter that at most `max_matches` sessions match. No more than that are counted."""
    for filter in filters:
        if await connection.scalar(_keys(filter).offset(max_matches).limit(1)) is None:
            return filter
    return None


async def matching(connection: AsyncConnection, filters: Sequence[Filter]) -> ColumnElement[bool]:
    """A condition for the sessions that match every filter. It starts from about the rarest."""
    max_matches = FEW
    rare = filters[0] if len(filters) == 1 else None
    while rare is None:
        rare, max_matches = await rare_filter(connection, filters, max_matches), 4 * max_matches
    return and_(indexed_by(rare), match_all(filters))


def _keys(filter: Filter) -> Any:
    # The order keeps the planner to a scan of the labels' index that can stop early.
    matching = select(labels.c.session_key).where(labels.c.label == any_(_array(filter)))
    return matching.order_by(labels.c.label)


def _array(filter: Filter) -> Any:
    return literal(list(filter), ARRAY(Uuid))

"""Reads a graph for many ids at once, at a cost that follows the answer and not the graph.

Each id is looked up by a lateral subquery with a LIMIT, which the planner cannot flatten into a
join that reads the whole graph, whatever its statistics say.
"""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self, TypeVar
from uuid import UUID

from msgspec import Raw, Struct
from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.context.graph import BatchResult, Relationship
from transom.context.walk import GraphWalk
from transom.store import graphs
from transom.store.graphs import Kind
from transom.store.hashing import digest
from transom.store.reserving import FIRST_READ_BYTES, Reserve, no_reserve

T = TypeVar("T")

_INLINE_ROWS = 2000
_ROW_BYTES = 64
"""What a relationship is taken to cost in memory, beyond its text."""

_TOUCHING = text("""
    SELECT subject, predicate, object, bytes FROM (
        SELECT edge.*, sum(length(subject) + length(predicate) + length(object))
            OVER (ROWS UNBOUNDED PRECEDING) AS bytes
        FROM unnest(CAST(:ends AS uuid[])) AS frontier (key), LATERAL (
            (SELECT subject, predicate, object FROM transom_graph_edges
             WHERE graph_key = :graph AND subject_key = frontier.key ORDER BY key LIMIT :rows)
            UNION ALL
            (SELECT subject, predicate, object FROM transom_graph_edges
             WHERE graph_key = :graph AND object_key = frontier.key ORDER BY key LIMIT :rows)
        ) AS edge
        LIMIT :rows
    ) AS touching
    WHERE bytes - length(subject) - length(predicate) - length(object) <= :bytes
""")

# `length` reads a stored value's header, so a body that is not wanted is never unpacked.
_BODIES = text("""
    SELECT place, CASE WHEN wanted > 0 AND bytes <= :bytes OR size = 0
        THEN substring(body FOR wanted) END, size, wanted
    FROM (
        SELECT place, body, size, wanted, sum(wanted) OVER (ORDER BY place) AS bytes
        FROM unnest(CAST(:keys AS uuid[])) WITH ORDINALITY AS asked (key, place), LATERAL (
            SELECT body, length(body) AS size,
                CASE WHEN length(body) <= :each THEN length(body) WHEN :cut THEN :each ELSE 0 END
                AS wanted
            FROM transom_graph_items WHERE graph_key = :graph AND key = asked.key LIMIT 1
        ) AS item
    ) AS sized
""")


class Bodies(Struct):
    """The entities or documents that were asked for, in the order that they were asked for."""

    read: dict[str, bytes] = {}
    cut: set[str] = set()
    """The ids in `read` of which only the start was read."""
    unread: list[str] = []
    """The ids that exist, but were too large to read."""
    not_found: list[str] = []


class GraphReader:
    """Reads one graph. With a snapshot's connection, all that it reads is from one moment."""

    def __init__(
        self, connection: AsyncConnection, graph: UUID, max_bytes: int, reserve: Reserve
    ) -> None:
        self._connection = connection
        self._graph = graph
        self._max_bytes = max_bytes
        self._reserve = reserve

    @classmethod
    async def open(
        cls,
        connection: AsyncConnection,
        tenant: str,
        name: str,
        max_bytes: int,
        reserve: Reserve = no_reserve,
    ) -> Self:
        """`max_bytes` bounds each walk's relationships, and each call for bodies."""
        graph = graphs.key_of(tenant, name)
        graphs.found(await graphs.find(connection, graph), name)
        return cls(connection, graph, max_bytes, reserve)

    async def complete_walk(self, walk: GraphWalk) -> None:
        """Follow `walk` to its end. A hop takes one statement, or two if it finds many rows."""
        room = self._max_bytes
        while walk.frontier:
            room -= await self._hop(walk, room)
            await _run(walk.advance, walk.pending)

    async def complete_batch(self, walk: GraphWalk) -> BatchResult:
        bodies = await self.bodies("entity", walk.start)
        await self.complete_walk(walk)
        reason = f"A query reads at most {self._max_bytes} bytes of entities. Ask for fewer."
        return BatchResult(
            entities={id: Raw(body) for id, body in bodies.read.items()},
            relationships=walk.relationships,
            not_found=bodies.not_found,
            errors=dict.fromkeys(bodies.unread, reason),
            truncated=walk.truncated or bool(bodies.unread),
        )

    async def bodies(self, kind: Kind, ids: Sequence[str], each: int | None = None) -> Bodies:
        """Read entities or documents by id.

        A document that is longer than `each` bytes is cut there. An entity that is longer is not
        read at all, since a part of its JSON would be of no use.
        """
        bodies = Bodies()
        rows = await self._body_rows(kind, ids, each or self._max_bytes) if ids else {}
        for place, id in enumerate(ids, 1):
            body, size = rows.get(place, (None, None))
            if body is None:
                (bodies.not_found if size is None else bodies.unread).append(id)
                continue
            bodies.read[id] = body
            if len(body) < size:
                bodies.cut.add(id)
        return bodies

    async def _body_rows(self, kind: Kind, ids: Sequence[str], each: int) -> dict[int, Any]:
        keys = await _run(lambda: [digest(kind, id) for id in ids], len(ids))
        each = min(each, self._max_bytes, 2**30)
        asked = {"graph": self._graph, "keys": keys, "each": each, "cut": kind == "document"}
        rows = await self._rows(_BODIES, asked, min(self._max_bytes, FIRST_READ_BYTES))
        self._reserve(total := min(sum(row.wanted for row in rows), self._max_bytes))
        if total > FIRST_READ_BYTES:
            rows = await self._rows(_BODIES, asked, self._max_bytes)
        return {place: (body, size) for place, body, size, _ in rows}

    async def _rows(
        self, statement: TextClause, asked: dict[str, Any], max_bytes: int
    ) -> Sequence[Any]:
        return (await self._connection.execute(statement, asked | {"bytes": max_bytes})).all()

    async def _hop(self, walk: GraphWalk, room: int) -> int:
        """Add the relationships that touch the walk's frontier. Returns their size in bytes."""
        ends = await _run(lambda: list(map(digest, walk.frontier)), len(walk.frontier))
        # A relationship is returned once for each of its ends, so `enough` rows always show whether
        # a limit is passed. Far fewer usually do, so a smaller read is tried first.
        enough = 2 * walk.limits.relationships + 1
        for max_rows in (min(walk.limits.entities + 1, enough), enough):
            rows = await self._touching(ends, max_rows, room)
            size = rows[-1].bytes if rows else 0
            await _run(partial(_take, walk, rows[:-1] if size > room else rows), len(rows))
            walk.truncated |= size > room
            if walk.truncated or len(rows) < max_rows:
                break
        return size

    async def _touching(self, ends: list[UUID], max_rows: int, room: int) -> Sequence[Any]:
        asked = {"graph": self._graph, "ends": ends, "rows": max_rows}
        rows = await self._rows(_TOUCHING, asked, min(room, FIRST_READ_BYTES))
        size = rows[-1].bytes if rows else 0
        if min(size, room) <= FIRST_READ_BYTES:
            self._reserve(size + _ROW_BYTES * len(rows))
            return rows
        self._reserve(room)  # Only reading them would tell how large they are.
        return await self._rows(_TOUCHING, asked, room)


def _take(walk: GraphWalk, rows: Sequence[Any]) -> None:
    walk.take(Relationship(s.decode(), p.decode(), o.decode()) for s, p, o, _ in rows)


async def _run(work: Callable[[], T], rows: int) -> T:
    return work() if rows <= _INLINE_ROWS else await asyncio.to_thread(work)

"""A graph's own row, and writes to what it holds. A writer holds that row's lock throughout."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal, TypeAlias
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, and_, case, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import Insert, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.context.graph import Relationship
from transom.errors import GraphNotFoundError
from transom.store import batches
from transom.store.hashing import digest
from transom.store.reserving import FIRST_READ_BYTES, Reserve
from transom.store.tables import graph_edges, graph_items, graphs

Kind: TypeAlias = Literal["entity", "document"]
Columns: TypeAlias = dict[str, Any]
"""Some rows, as one array for each column."""

_ROWS_AT_ONCE = 5000
_COUNTS = (graphs.c.entities, graphs.c.relationships, graphs.c.documents)

_COUNT_STORED = text("""
    SELECT count(*) FROM unnest(CAST(:key AS uuid[])) AS given (key), LATERAL (
        SELECT FROM transom_graph_items WHERE graph_key = :graph AND key = given.key LIMIT 1
    ) AS stored
""")
_PUT_ITEMS = text("""
    INSERT INTO transom_graph_items (graph_key, kind, key, id, body)
    SELECT :graph, :kind, * FROM unnest(
        CAST(:key AS uuid[]), CAST(:id AS bytea[]), CAST(:body AS bytea[])
    )
    ON CONFLICT (graph_key, key) DO UPDATE SET body = excluded.body
    WHERE transom_graph_items.body <> excluded.body
""")
_PUT_EDGES = text("""
    INSERT INTO transom_graph_edges
        (graph_key, subject_key, key, object_key, subject, predicate, object)
    SELECT :graph, * FROM unnest(
        CAST(:subject_key AS uuid[]), CAST(:key AS uuid[]), CAST(:object_key AS uuid[]),
        CAST(:subject AS bytea[]), CAST(:predicate AS bytea[]), CAST(:object AS bytea[])
    )
    ON CONFLICT DO NOTHING
    RETURNING 1
""")


class Counts(Struct):
    entities: int
    relationships: int
    documents: int


def key_of(tenant: str, name: str) -> UUID:
    return digest("graph", tenant, name)


def found(counts: Counts | None, name: str) -> Counts:
    if counts is None:
        raise GraphNotFoundError(f"There is no graph {name!r:.300}. An upsert makes one.")
    return counts


async def find(connection: AsyncConnection, graph: UUID, *, lock: bool = False) -> Counts | None:
    statement = select(*_COUNTS).where(graphs.c.key == graph)
    row = (await connection.execute(statement.with_for_update() if lock else statement)).first()
    return Counts(*row) if row else None


async def try_create(connection: AsyncConnection, tenant: str, name: str) -> bool:
    """Make an empty graph, unless there is one of that name."""
    statement = _new_graph(tenant, name).on_conflict_do_nothing().returning(graphs.c.key)
    return await connection.scalar(statement) is not None


async def lock_or_create(connection: AsyncConnection, tenant: str, name: str) -> Counts:
    locking = _new_graph(tenant, name).on_conflict_do_update(
        graphs.primary_key, set_={"name": name}
    )
    return Counts(*(await connection.execute(locking.returning(*_COUNTS))).one())


async def save(connection: AsyncConnection, graph: UUID, counts: Counts) -> None:
    values = msgspec.structs.asdict(counts)
    await connection.execute(update(graphs).where(graphs.c.key == graph).values(values))


async def erase(connection: AsyncConnection, graph: UUID) -> None:
    for table in (graph_edges, graph_items):
        await batches.delete_all(connection, table, graph)
    await connection.execute(delete(graphs).where(graphs.c.key == graph))


def item_columns(kind: Kind, bodies: Mapping[str, bytes]) -> list[Columns]:
    rows = ((digest(kind, id), id.encode(), body) for id, body in bodies.items())
    return [columns | {"kind": kind} for columns in _in_columns(rows, "key", "id", "body")]


def edge_columns(relationships: Iterable[Relationship]) -> list[Columns]:
    rows = (
        (*_edge_keys(each), each.subject.encode(), each.predicate.encode(), each.object.encode())
        for each in relationships
    )
    names = ("subject_key", "key", "object_key", "subject", "predicate", "object")
    return list(_in_columns(rows, *names))


async def put_items(connection: AsyncConnection, graph: UUID, chunks: list[Columns]) -> int:
    """Store entities or documents, and say how many of them are new."""
    new = 0
    for columns in chunks:
        values = columns | {"graph": graph}
        new += len(columns["key"]) - (await connection.execute(_COUNT_STORED, values)).scalar_one()
        await connection.execute(_PUT_ITEMS, values)
    return new


async def put_edges(connection: AsyncConnection, graph: UUID, chunks: list[Columns]) -> int:
    """Store relationships, and say how many of them are new."""
    new = 0
    for columns in chunks:
        # On Citus, `rowcount` would include the rows that were skipped.
        new += len((await connection.execute(_PUT_EDGES, columns | {"graph": graph})).all())
    return new


async def find_item(
    connection: AsyncConnection, graph: UUID, kind: Kind, id: str, reserve: Reserve
) -> bytes | None:
    item, body = _is_item(graph, kind, id), graph_items.c.body
    small = select(func.length(body), case((func.length(body) <= FIRST_READ_BYTES, body)))
    size, found = (await connection.execute(small.where(item))).first() or (0, None)
    reserve(size)
    return await connection.scalar(select(body).where(item)) if size > FIRST_READ_BYTES else found


async def remove_item(connection: AsyncConnection, graph: UUID, kind: Kind, id: str) -> bool:
    statement = delete(graph_items).where(_is_item(graph, kind, id))
    return (await connection.execute(statement)).rowcount > 0


async def has_edge(connection: AsyncConnection, graph: UUID, relationship: Relationship) -> bool:
    statement = select(graph_edges.c.key).where(_is_edge(graph, relationship))
    return (await connection.execute(statement)).first() is not None


async def remove_edge(connection: AsyncConnection, graph: UUID, relationship: Relationship) -> bool:
    statement = delete(graph_edges).where(_is_edge(graph, relationship))
    return (await connection.execute(statement)).rowcount > 0


def _new_graph(tenant: str, name: str) -> Insert:
    empty = msgspec.structs.asdict(Counts(0, 0, 0))
    return insert(graphs).values(key=key_of(tenant, name), tenant=tenant, name=name, **empty)


def _edge_keys(each: Relationship) -> tuple[UUID, UUID, UUID]:
    whole = digest(each.subject, each.predicate, each.object)
    return digest(each.subject), whole, digest(each.object)


def _is_item(graph: UUID, kind: Kind, id: str) -> ColumnElement[bool]:
    return and_(graph_items.c.graph_key == graph, graph_items.c.key == digest(kind, id))


def _is_edge(graph: UUID, relationship: Relationship) -> ColumnElement[bool]:
    """Both ends are named, so that either index leads straight to the row."""
    subject, whole, object = _edge_keys(relationship)
    edge = graph_edges.c
    ends = and_(edge.subject_key == subject, edge.object_key == object)
    return and_(edge.graph_key == graph, edge.key == whole, ends)


def _in_columns(rows: Iterator[tuple[Any, ...]], *names: str) -> Iterator[Columns]:
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        yield dict(zip(names, map(list, zip(*chunk, strict=True)), strict=True))

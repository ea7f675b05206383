"""Storing, reading and erasing what a graph holds."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from uuid import UUID

import msgspec
from msgspec import Raw, Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.context import Relationship
from transom.context.formatting import arrow
from transom.errors import (
    DocumentNotFoundError,
    EntityNotFoundError,
    NotFoundError,
    RelationshipNotFoundError,
    VersionConflictError,
)
from transom.graphs.shapes import Document, Entity, Graph, GraphUpsert
from transom.runtime.caller import Caller
from transom.runtime.threads import offload
from transom.sessions import ids, retries
from transom.store import graphs
from transom.store.graphs import Columns, Counts, Kind


class _Graph(Struct):
    connection: AsyncConnection
    key: UUID
    counts: Counts


async def upsert(caller: Caller, name: str, new: GraphUpsert, size: int) -> Graph:
    """`size` is the request's length in bytes."""
    ids.check_name("A graph's name", name)
    entities, relationships, documents = await offload(lambda: _columns(new), size)

    async def apply(graph: _Graph) -> None:
        counts, where = graph.counts, (graph.connection, graph.key)
        counts.entities += await graphs.put_items(*where, entities)
        counts.relationships += await graphs.put_edges(*where, relationships)
        counts.documents += await graphs.put_items(*where, documents)

    return _view(name, await _write(caller, name, apply, create=True))


async def read(caller: Caller, name: str) -> Graph:
    async with caller.service.database.connect() as connection:
        counts = await graphs.find(connection, graphs.key_of(caller.tenant, name))
    return _view(name, graphs.found(counts, name))


async def erase(caller: Caller, name: str) -> None:
    await _write(caller, name, lambda graph: graphs.erase(graph.connection, graph.key))


async def read_entity(caller: Caller, name: str, id: str) -> Entity:
    return Entity(id, Raw(await _read_item(caller, name, "entity", id)))


async def read_document(caller: Caller, name: str, id: str) -> Document:
    return Document(id, (await _read_item(caller, name, "document", id)).decode())


async def read_relationship(caller: Caller, name: str, relationship: Relationship) -> Relationship:
    async with _reading(caller, name) as graph:
        if not await graphs.has_edge(graph.connection, graph.key, relationship):
            raise _no_relationship(relationship)
    return relationship


async def remove_item(caller: Caller, name: str, kind: Kind, id: str) -> None:
    async def apply(graph: _Graph) -> None:
        if not await graphs.remove_item(graph.connection, graph.key, kind, id):
            raise _no_item(kind, id)
        if kind == "entity":
            graph.counts.entities -= 1
        else:
            graph.counts.documents -= 1

    await _write(caller, name, apply)


async def remove_relationship(caller: Caller, name: str, relationship: Relationship) -> None:
    async def apply(graph: _Graph) -> None:
        if not await graphs.remove_edge(graph.connection, graph.key, relationship):
            raise _no_relationship(relationship)
        graph.counts.relationships -= 1

    await _write(caller, name, apply)


async def _write(
    caller: Caller, name: str, apply: Callable[[_Graph], Awaitable[None]], *, create: bool = False
) -> Counts:
    """Run `apply` under the graph's lock, unless this is a retry. It changes the counts."""
    if caller.if_match is not None:
        raise VersionConflictError("A graph has no ETag. Leave If-Match out.")
    key, only_if_new = graphs.key_of(caller.tenant, name), "*" in (caller.if_none_match or ())
    service = caller.service
    async with service.writers.enter(key), service.database.transaction() as connection:
        if create and ids.is_blank(name) and await graphs.find(connection, key) is None:
            ids.check_not_blank("A graph's name", name)
        made = create and only_if_new and await graphs.try_create(connection, caller.tenant, name)
        locked = await (
            graphs.lock_or_create(connection, caller.tenant, name)
            if create
            else graphs.find(connection, key, lock=True)
        )
        if receipt := await retries.find_by_key(caller, connection, key):
            await connection.rollback()  # Taking the lock may have made the graph.
            return msgspec.json.decode(receipt.details, type=Counts)
        counts = graphs.found(locked, name)
        if only_if_new and not made:
            raise VersionConflictError("If-None-Match forbids the write: the graph exists already.")
        await apply(_Graph(connection, key, counts))
        await graphs.save(connection, key, counts)
        await retries.keep_by_key(caller, connection, key, counts)
        return counts


@asynccontextmanager
async def _reading(caller: Caller, name: str) -> AsyncIterator[_Graph]:
    key = graphs.key_of(caller.tenant, name)
    async with caller.service.database.connect() as connection:
        yield _Graph(connection, key, graphs.found(await graphs.find(connection, key), name))


async def _read_item(caller: Caller, name: str, kind: Kind, id: str) -> bytes:
    async with _reading(caller, name) as graph:
        body = await graphs.find_item(graph.connection, graph.key, kind, id, caller.reserve)
    if body is None:
        raise _no_item(kind, id)
    return body


def _columns(new: GraphUpsert) -> tuple[list[Columns], list[Columns], list[Columns]]:
    entities = {id: msgspec.json.format(bytes(raw), indent=-1) for id, raw in new.entities.items()}
    documents = {id: text.encode() for id, text in new.documents.items()}
    return (
        graphs.item_columns("entity", entities),
        graphs.edge_columns(new.relationships),
        graphs.item_columns("document", documents),
    )


def _view(name: str, counts: Counts) -> Graph:
    return Graph(name, counts.entities, counts.relationships, counts.documents)


def _no_item(kind: Kind, id: str) -> NotFoundError:
    error = EntityNotFoundError if kind == "entity" else DocumentNotFoundError
    return error(f"The graph has no {kind} {id!r:.300}.")


def _no_relationship(relationship: Relationship) -> NotFoundError:
    return RelationshipNotFoundError(f"The graph has no relationship {arrow(relationship):.600}.")

"""Queries on a stored graph, each from one snapshot."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Raw
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.context import BatchResult, ConstructedContext, Expansion, FormatOptions, Source
from transom.context.construction import ContextInputs, construct_context
from transom.context.fitting import MAX_TOKEN_BYTES
from transom.context.formatting import in_order
from transom.context.walk import GraphWalk, WalkLimits
from transom.graphs.shapes import ContextRequest, ExpandRequest, GraphQuery
from transom.runtime.caller import Caller
from transom.runtime.threads import offload_text
from transom.store.graph_reader import Bodies, GraphReader
from transom.tokens.plain_text import ELLIPSIS

_WORK_PER_ID = 100
"""Handling one id or relationship takes about as long as counting this many bytes."""


async def query(caller: Caller, graph: str, request: GraphQuery) -> BatchResult:
    walk = _walk(caller, request.entity_ids, request.depth * request.include_relationships)
    async with _snapshot(caller, graph) as reader:
        return await reader.complete_batch(walk)


async def expand(caller: Caller, graph: str, request: ExpandRequest) -> Expansion:
    walk = _walk(caller, request.entity_ids, request.depth)
    async with _snapshot(caller, graph) as reader:
        await reader.complete_walk(walk)
    return walk.expansion


async def construct(caller: Caller, graph: str, request: ContextRequest) -> ConstructedContext:
    counter = caller.service.text_counter(request.model)
    async with caller.service.database.snapshot() as connection:
        inputs = await read_inputs(caller, connection, graph, request, request.max_tokens)
    return await offload_text(
        lambda: construct_context(inputs, request.max_tokens, counter), size_of(inputs)
    )


async def read_inputs(
    caller: Caller,
    connection: AsyncConnection,
    graph: str,
    request: ContextRequest,
    ceiling: int | None = None,
) -> ContextInputs:
    """Read what `construct_context` needs, except what could not fit in `ceiling` tokens."""
    reader = await _open(caller, connection, graph)
    walk = _walk(caller, request.entity_ids, request.depth * request.include_relationships)
    each = None if ceiling is None else MAX_TOKEN_BYTES * (ceiling + 1)
    entities = await reader.bodies("entity", in_order(walk.start, request.entity_order), each)
    documents = await reader.bodies("document", list(dict.fromkeys(request.document_ids)), each)
    await reader.complete_walk(walk)
    return _inputs(request, entities, walk, documents)


def size_of(inputs: ContextInputs) -> int:
    """How much work it is to build context from these inputs, as a size for `offload`."""
    batch = inputs.batch
    bodies = [*batch.entities.values(), *inputs.documents.values(), *batch.not_found]
    return sum(map(len, bodies)) + _WORK_PER_ID * (len(bodies) + len(batch.relationships))


def _inputs(
    request: ContextRequest, entities: Bodies, walk: GraphWalk, documents: Bodies
) -> ContextInputs:
    batch = BatchResult(
        entities={id: Raw(body) for id, body in entities.read.items()},
        relationships=walk.relationships,
        not_found=entities.not_found + documents.not_found,
        truncated=walk.truncated or bool(documents.cut),
    )
    texts = {
        id: body.decode(errors="ignore") + ELLIPSIS * (id in documents.cut)
        for id, body in documents.read.items()
    }
    options = FormatOptions(
        **{name: getattr(request, name) for name in FormatOptions.__struct_fields__}
    )
    unread = [Source("graph_entity", id) for id in entities.unread]
    unread += [Source("document", id) for id in documents.unread]
    return ContextInputs(batch, texts, options, unread)


def _walk(caller: Caller, ids: list[str], depth: int) -> GraphWalk:
    settings = caller.service.settings
    return GraphWalk(
        ids, depth, WalkLimits(settings.max_walk_entities, settings.max_walk_relationships)
    )


async def _open(caller: Caller, connection: AsyncConnection, graph: str) -> GraphReader:
    max_bytes = caller.service.settings.max_graph_read_bytes
    return await GraphReader.open(connection, caller.tenant, graph, max_bytes, caller.reserve)


@asynccontextmanager
async def _snapshot(caller: Caller, graph: str) -> AsyncIterator[GraphReader]:
    async with caller.service.database.snapshot() as connection:
        yield await _open(caller, connection, graph)

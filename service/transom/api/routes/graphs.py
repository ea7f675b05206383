from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.context import BatchResult, ConstructedContext, Expansion, Relationship
from transom.graphs import contents, queries
from transom.graphs.shapes import (
    ContextRequest,
    Document,
    Entity,
    ExpandRequest,
    Graph,
    GraphQuery,
    GraphUpsert,
)

routes = Routes("Graphs")

_GRAPH = "/v1/graphs/{graph}"
_ENTITY = f"{_GRAPH}/entities/{{id}}"
_DOCUMENT = f"{_GRAPH}/documents/{{id}}"
_RELATIONSHIP = f"{_GRAPH}/relationships"
_SHOP = {
    "entities": {"customer/7": {"tier": "gold"}, "order/12": {"status": "shipped"}},
    "relationships": [{"subject": "customer/7", "predicate": "placed", "object": "order/12"}],
    "documents": {"refunds": "Refunds are paid within five working days."},
}
_ASK = {"entity_ids": ["customer/7"], "depth": 2}


@routes("POST", _GRAPH, example=_SHOP)
async def upsert_graph(request: ApiRequest, graph: str, body: GraphUpsert) -> Graph:
    """Store entities, relationships and documents, all or none.

    A new graph is made. An entity or document replaces any with its id.
    """
    return await contents.upsert(request.writer(), graph, body, len(request.body))


@routes("GET", _GRAPH)
async def read_graph(request: ApiRequest, graph: str) -> Graph:
    """Read a graph's counts."""
    return await contents.read(request.reader, graph)


@routes("DELETE", _GRAPH, status=204)
async def delete_graph(request: ApiRequest, graph: str) -> None:
    """Erase a graph and all that it holds."""
    await contents.erase(request.writer(), graph)


@routes("POST", f"{_GRAPH}/query", writes=False, example=_ASK)
async def query_graph(request: ApiRequest, graph: str, body: GraphQuery) -> BatchResult:
    """Read some entities, and the relationships within `depth` hops of them."""
    return await queries.query(request.reader, graph, body)


@routes("POST", f"{_GRAPH}/expand", writes=False, example=_ASK)
async def expand_entities(request: ApiRequest, graph: str, body: ExpandRequest) -> Expansion:
    """List the given ids and all within `depth` hops of them, in either direction."""
    return await queries.expand(request.reader, graph, body)


@routes("POST", f"{_GRAPH}/context", writes=False, example=_ASK | {"document_ids": ["refunds"]})
async def construct_context(
    request: ApiRequest, graph: str, body: ContextRequest
) -> ConstructedContext:
    """Format entities, their relationships and documents as text within a budget."""
    return await queries.construct(request.reader, graph, body)


@routes("GET", _ENTITY, open_ended=True)
async def read_entity(request: ApiRequest, graph: str, id: str) -> Entity:
    """Read one entity. Its id may hold `/`."""
    return await contents.read_entity(request.reader, graph, id)


@routes("DELETE", _ENTITY, status=204, open_ended=True)
async def delete_entity(request: ApiRequest, graph: str, id: str) -> None:
    """Delete one entity. Relationships that name it stay."""
    await contents.remove_item(request.writer(), graph, "entity", id)


@routes("GET", _DOCUMENT, open_ended=True)
async def read_document(request: ApiRequest, graph: str, id: str) -> Document:
    """Read one document. Its id may hold `/`."""
    return await contents.read_document(request.reader, graph, id)


@routes("DELETE", _DOCUMENT, status=204, open_ended=True)
async def delete_document(request: ApiRequest, graph: str, id: str) -> None:
    """Delete one document."""
    await contents.remove_item(request.writer(), graph, "document", id)


@routes("GET", _RELATIONSHIP)
async def read_relationship(request: ApiRequest, graph: str, query: Relationship) -> Relationship:
    """Read one relationship."""
    return await contents.read_relationship(request.reader, graph, query)


@routes("DELETE", _RELATIONSHIP, status=204)
async def delete_relationship(request: ApiRequest, graph: str, query: Relationship) -> None:
    """Delete one relationship."""
    await contents.remove_relationship(request.writer(), graph, query)

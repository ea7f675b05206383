"""The client's methods for graphs and their contents."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Unpack

from transom.client.answers import (
    ConstructedContext,
    Document,
    Entity,
    Expansion,
    Graph,
    GraphResult,
    Relationship,
)
from transom.client.binding import operation
from transom.client.options import ContextOptions, GraphQuery, Json, Once
from transom.client.wire import Request, path_segment, write


class GraphOperations:
    @operation
    def upsert_graph(
        self,
        graph: str,
        *,
        entities: Json | None = None,
        relationships: Sequence[Json | Relationship] = (),
        documents: Mapping[str, str] | None = None,
        **guards: Unpack[Once],
    ) -> Request[Graph]:
        """Add to a graph or overwrite in it, all or none. A new name makes a new graph."""
        body = {
            "entities": entities or {},
            "relationships": relationships,
            "documents": documents or {},
        }
        return write("POST", _path(graph), Graph, guards, body)

    @operation
    def get_graph(self, graph: str) -> Request[Graph]:
        """A graph's counts."""
        return Request("GET", _path(graph), Graph)

    @operation
    def delete_graph(self, graph: str, **guards: Unpack[Once]) -> Request[None]:
        """Erase a graph."""
        return write("DELETE", _path(graph), NoneType, guards)

    @operation
    def query_graph(
        self, graph: str, entity_ids: Sequence[str], **options: Unpack[GraphQuery]
    ) -> Request[GraphResult]:
        """Fetch many entities at once, and the relationships around them."""
        body = {"entity_ids": entity_ids, **options}
        return Request("POST", _path(graph, "/query"), GraphResult, body)

    @operation
    def expand_graph(
        self, graph: str, entity_ids: Sequence[str], *, depth: int = 1
    ) -> Request[Expansion]:
        """These ids, and those within `depth` hops of them."""
        body = {"entity_ids": entity_ids, "depth": depth}
        return Request("POST", _path(graph, "/expand"), Expansion, body)

    @operation
    def build_context(
        self, graph: str, entity_ids: Sequence[str] = (), **options: Unpack[ContextOptions]
    ) -> Request[ConstructedContext]:
        """Write out entities, relationships and documents for a model, within a budget."""
        body = {"entity_ids": entity_ids, **options}
        return Request("POST", _path(graph, "/context"), ConstructedContext, body)

    @operation
    def get_entity(self, graph: str, id: str) -> Request[Entity]:
        """One entity."""
        return Request("GET", _item_path(graph, "entities", id), Entity)

    @operation
    def delete_entity(self, graph: str, id: str, **guards: Unpack[Once]) -> Request[None]:
        """Remove one entity. Relationships that name it stay."""
        return write("DELETE", _item_path(graph, "entities", id), NoneType, guards)

    @operation
    def get_document(self, graph: str, id: str) -> Request[Document]:
        """One document."""
        return Request("GET", _item_path(graph, "documents", id), Document)

    @operation
    def delete_document(self, graph: str, id: str, **guards: Unpack[Once]) -> Request[None]:
        """Remove one document."""
        return write("DELETE", _item_path(graph, "documents", id), NoneType, guards)

    @operation
    def get_relationship(
        self, graph: str, subject: str, predicate: str, object: str
    ) -> Request[Relationship]:
        """One relationship."""
        query = {"subject": subject, "predicate": predicate, "object": object}
        return Request("GET", _path(graph, "/relationships"), Relationship, query=query)

    @operation
    def delete_relationship(
        self, graph: str, subject: str, predicate: str, object: str, **guards: Unpack[Once]
    ) -> Request[None]:
        """Remove one relationship."""
        query = {"subject": subject, "predicate": predicate, "object": object}
        return write("DELETE", _path(graph, "/relationships"), NoneType, guards, query=query)


def _item_path(graph: str, kind: str, id: str) -> str:
    return _path(graph, f"/{kind}/" + path_segment("An id", id, slashes=True))


def _path(graph: str, rest: str = "") -> str:
    return "/v1/graphs/" + path_segment("A graph's name", graph) + rest

"""What callers send to a graph, and get from it."""

from typing import Annotated, TypeAlias

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field

from transom.compose.result import Notice
from transom.context.construction import DEFAULT_MAX_TOKENS
from transom.context.graph import Id, Relationship
from transom.context.walk import GREATEST_DEPTH
from transom.sessions.shapes import ModelName, Request
from transom.window.policy import Natural

MAX_IDS = 10_000

Ids: TypeAlias = Annotated[list[Id], Meta(max_length=MAX_IDS)]
Depth: TypeAlias = Annotated[int, Meta(ge=0, le=GREATEST_DEPTH)]


class GraphUpsert(Request):
    entities: dict[Id, Raw] = field(default_factory=dict)
    relationships: list[Relationship] = field(default_factory=list)
    documents: dict[Id, str] = field(default_factory=dict)


class Graph(Struct):
    """A graph's counts."""

    name: str
    entities: int
    relationships: int
    documents: int
    warnings: list[Notice] | UnsetType = UNSET


class Entity(Struct):
    id: str
    value: Raw


class Document(Struct):
    id: str
    text: str


class ExpandRequest(Request):
    entity_ids: Ids
    depth: Depth = 1


class GraphQuery(ExpandRequest):
    include_relationships: bool = True


class ContextRequest(Request, kw_only=True):
    entity_ids: Ids = field(default_factory=list)
    include_relationships: bool = True
    depth: Depth = 1
    document_ids: Ids = field(default_factory=list)
    max_tokens: Natural = DEFAULT_MAX_TOKENS
    pretty_print: bool = True
    section_headers: bool = True
    include_metadata: bool = False
    entity_order: Ids | None = None
    model: ModelName | None = None

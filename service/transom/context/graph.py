"""The types for a graph's contents, and the protocol through which a graph is queried."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol, TypeAlias

from msgspec import Meta, Struct

MAX_ID_LENGTH = 1024

Id: TypeAlias = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]


class Relationship(Struct, frozen=True, order=True, gc=False, forbid_unknown_fields=True):
    """Either end may name an entity that the graph does not hold."""

    subject: Id
    predicate: Id
    object: Id


class BatchResult(Struct, kw_only=True):
    entities: dict[str, Any] = {}
    """In the order in which they were asked for."""
    relationships: list[Relationship] = []
    """The nearest first."""
    not_found: list[str] = []
    errors: dict[str, str] = {}
    """Why each id that failed did so."""
    truncated: bool = False
    """A limit was reached."""


class Expansion(Struct):
    entity_ids: list[str]
    """The given ones, then each hop's by id."""
    truncated: bool = False


class GraphClient(Protocol):
    """What `batch_query` and `expand_entities` need of a graph. Implement it to use your own."""

    async def query_entities(self, ids: Sequence[str], /) -> Mapping[str, Any]:
        """The value of each of these entities that exists."""

    async def query_relationships(self, id: str, depth: int, /) -> Iterable[Relationship]:
        """The relationships on any path of at most `depth` hops from `id`, either way."""


def collect_entity_ids(relationships: Iterable[Relationship]) -> list[str]:
    """Every subject and object, once, sorted."""
    return sorted({end for each in relationships for end in (each.subject, each.object)})

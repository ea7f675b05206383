"""A breadth-first walk over a graph. It does no I/O: its caller fetches the relationships."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from transom.context.graph import Expansion, Relationship
from transom.errors import InvalidRequestError

GREATEST_DEPTH = 10


class WalkLimits(Struct, frozen=True):
    """The most entities and relationships that one walk collects before it stops."""

    entities: int = 10_000
    relationships: int = 100_000


class GraphWalk:
    """The state of a walk of at most `depth` hops from `ids`.

    While `frontier` is not empty, the caller fetches the relationships that touch those ids, passes
    them to `take`, and calls `advance`.
    """

    def __init__(self, ids: Iterable[str], depth: int, limits: WalkLimits | None = None) -> None:
        if not 0 <= depth <= GREATEST_DEPTH:
            raise InvalidRequestError(f"`depth` must be 0 to {GREATEST_DEPTH}, and is {depth}.")
        if isinstance(ids, str):
            raise InvalidRequestError("Give a list of ids, not one string.")
        given = dict.fromkeys(ids)
        self.limits = limits or WalkLimits()
        self.start = list(islice(given, self.limits.entities))
        self.truncated = len(given) > len(self.start)
        self.entity_ids = list(self.start)
        self.relationships: list[Relationship] = []
        self.frontier = self.start if depth else []
        self._hops_left = depth
        self._seen_ids = set(self.start)
        self._seen: set[Relationship] = set()
        self._new_ids: set[str] = set()
        self._new: list[Relationship] = []

    @property
    def expansion(self) -> Expansion:
        return Expansion(self.entity_ids, self.truncated)

    @property
    def pending(self) -> int:
        """How many relationships have been taken in this hop."""
        return len(self._new)

    def take(self, relationships: Iterable[Relationship]) -> None:
        """Add those that are new, until one would pass a limit."""
        max_ids, max_relationships = self.limits.entities, self.limits.relationships
        for each in relationships:
            if each in self._seen:
                continue
            ends = {each.subject, each.object} - self._seen_ids
            if len(self._seen) == max_relationships or len(self._seen_ids) + len(ends) > max_ids:
                self.truncated = True
                return
            self._seen.add(each)
            self._new.append(each)
            self._seen_ids |= ends
            self._new_ids |= ends

    def advance(self) -> None:
        """End this hop. The ids that it reached become the frontier, unless the walk is over."""
        reached = sorted(self._new_ids)
        self.entity_ids += reached
        self.relationships += sorted(self._new, key=lambda r: (r.subject, r.predicate, r.object))
        self._new_ids, self._new = set(), []
        self._hops_left -= 1
        self.frontier = reached if self._hops_left > 0 and not self.truncated else []

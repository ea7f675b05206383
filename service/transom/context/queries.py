"""Batch queries and expansion, over any `GraphClient`."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from transom.context.graph import BatchResult, Expansion, GraphClient, Relationship
from transom.context.walk import GraphWalk, WalkLimits
from transom.errors import InvalidRequestError


@runtime_checkable
class SetwiseClient(Protocol):
    """A client that can query many ids at once, as the Postgres one does.

    It is handed the whole walk, where a plain `GraphClient` is asked about one id at a time.
    """

    async def complete_walk(self, walk: GraphWalk) -> None: ...

    async def complete_batch(self, walk: GraphWalk) -> BatchResult: ...


async def batch_query(
    client: GraphClient,
    entity_ids: Iterable[str],
    *,
    include_relationships: bool = True,
    depth: int = 1,
    max_concurrent: int = 10,
    limits: WalkLimits | None = None,
) -> BatchResult:
    """These entities, and the relationships within `depth` hops of them.

    An id whose query raises goes into `errors`, and the others go on.
    """
    walk = GraphWalk(entity_ids, depth, limits)
    if not include_relationships:
        walk.frontier = []
    if isinstance(client, SetwiseClient):
        return await client.complete_batch(walk)
    values: dict[str, object] = {}
    absent: set[str] = set()
    found: set[Relationship] = set()

    async def ask(id: str) -> None:
        if id in (answer := await client.query_entities([id])):
            values[id] = answer[id]
        else:
            absent.add(id)
        if walk.frontier:
            found.update(await client.query_relationships(id, depth))

    failures = await _for_each(walk.start, ask, max_concurrent)
    _replay(walk, found)
    return BatchResult(
        entities={id: values[id] for id in walk.start if id in values},
        relationships=walk.relationships,
        not_found=[id for id in walk.start if id in absent],
        errors={id: str(error) or type(error).__name__ for id, error in failures.items()},
        truncated=walk.truncated,
    )


async def expand_entities(
    client: GraphClient,
    entity_ids: Iterable[str],
    depth: int = 1,
    *,
    max_concurrent: int = 10,
    limits: WalkLimits | None = None,
) -> Expansion:
    """These ids and all within `depth` hops of them, either way. A failed query is raised."""
    walk = GraphWalk(entity_ids, depth, limits)
    if isinstance(client, SetwiseClient):
        await client.complete_walk(walk)
    while walk.frontier:
        walk.take(sorted(await _touching(client, walk.frontier, max_concurrent)))
        walk.advance()
    return walk.expansion


async def _touching(client: GraphClient, ids: Sequence[str], at_once: int) -> set[Relationship]:
    """The relationships that have one of `ids` at either end."""
    found: set[Relationship] = set()

    async def ask(id: str) -> None:
        found.update(await client.query_relationships(id, 1))

    if failures := await _for_each(ids, ask, at_once):
        raise next(iter(failures.values()))
    return found


async def _for_each(
    ids: Sequence[str], ask: Callable[[str], Awaitable[None]], at_once: int
) -> dict[str, Exception]:
    """Ask about every id, and give the failures in the ids' order."""
    if at_once < 1:
        raise InvalidRequestError(f"`max_concurrent` must be at least 1, and is {at_once}.")
    waiting, failures = iter(ids), {}

    async def work() -> None:
        for id in waiting:
            try:
                await ask(id)
            except Exception as error:
                failures[id] = error

    async with asyncio.TaskGroup() as group:
        for _ in range(min(at_once, len(ids))):
            group.create_task(work())
    return {id: failures[id] for id in ids if id in failures}


def _replay(walk: GraphWalk, found: set[Relationship]) -> None:
    """Run the walk over relationships that are already fetched.

    This gives them the same order and limits as a `SetwiseClient` would.
    """
    touching = defaultdict(list)
    for each in found:
        touching[each.subject].append(each)
        touching[each.object].append(each)
    while walk.frontier:
        walk.take(sorted(each for id in walk.frontier for each in touching[id]))
        walk.advance()
    # Keep any that the walk did not reach, since a client may count hops in its own way.
    walk.take(sorted(found))
    walk.advance()

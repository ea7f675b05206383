"""Transom's own `GraphClient`."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec

from transom.context.graph import BatchResult, Relationship
from transom.context.walk import GraphWalk
from transom.errors import TooLargeError
from transom.messages import jsontext
from transom.settings import Settings
from transom.store.database import Database
from transom.store.graph_reader import GraphReader

_PARTIAL = "The answer passes a limit. `batch_query` gives what is within it, marked `truncated`."


class PostgresGraphClient:
    """Reads a stored graph with no server in between. Each call sees one snapshot.

    Under `batch_query` and `expand_entities`, it answers for all the ids at once. It keeps a pool
    of connections, so use it within one event loop, and close it.
    """

    def __init__(
        self,
        database_url: str,
        graph: str,
        *,
        tenant: str = "default",
        max_read_bytes: int = Settings().max_graph_read_bytes,
    ) -> None:
        self._database = Database(database_url)
        self._graph = graph
        self._tenant = tenant
        self._max_read_bytes = max_read_bytes

    async def aclose(self) -> None:
        await self._database.close()

    async def query_entities(self, ids: Sequence[str]) -> dict[str, Any]:
        batch = await self.complete_batch(GraphWalk(ids, 0))
        if batch.truncated or batch.errors:
            raise TooLargeError(next(iter(batch.errors.values()), _PARTIAL))
        return batch.entities

    async def query_relationships(self, id: str, depth: int) -> list[Relationship]:
        walk = GraphWalk([id], depth)
        await self.complete_walk(walk)
        if walk.truncated:
            raise TooLargeError(_PARTIAL)
        return walk.relationships

    async def complete_walk(self, walk: GraphWalk) -> None:
        async with self._reader() as reader:
            await reader.complete_walk(walk)

    async def complete_batch(self, walk: GraphWalk) -> BatchResult:
        async with self._reader() as reader:
            batch = await reader.complete_batch(walk)
        for id, raw in list(batch.entities.items()):
            try:
                batch.entities[id] = jsontext.decode_plain(raw)
            except msgspec.ValidationError as error:  # An integer too long for Python.
                del batch.entities[id]
                batch.errors[id] = str(error)
        return batch

    @asynccontextmanager
    async def _reader(self) -> AsyncIterator[GraphReader]:
        async with self._database.snapshot() as connection:
            yield await GraphReader.open(
                connection, self._tenant, self._graph, self._max_read_bytes
            )

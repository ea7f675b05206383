"""The resources of one server process."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import UUID

from transom.messages import DEFAULT_FORMAT
from transom.runtime.background import Pace
from transom.runtime.cache import Cache
from transom.runtime.memory import BodyLimits, MemoryBudget
from transom.runtime.queues import QueuesByKey
from transom.settings import Settings
from transom.store.database import Database
from transom.store.history import Snapshot
from transom.tokens.counter import Counter
from transom.tokens.models import Models

_STORED_PARTS_BYTES = 16 * 2**20
_CACHE_SECONDS = 600
"""How long a session stays cached with no new window. Erased text stays in memory no longer."""


class StoredParts(NamedTuple):
    """The parts of the recording `number`. None was last sent before the time `since`."""

    number: int
    erasures: int
    """How often the session's recorded text had been erased by then."""
    since: float
    hashes: frozenset[int]
    chunks: Mapping[int, list[int]]
    """By a hash of each chunk's messages: the hashes of its parts, with its own last."""


class Service:
    def __init__(self, settings: Settings, database: Database, models: Models) -> None:
        self.settings = settings
        self.database = database
        self.models = models
        self.pace = Pace(settings.idle_poll_seconds)
        self.session_cache = Cache[UUID, Snapshot](settings.session_cache_bytes, _CACHE_SECONDS)
        """Recently used sessions by key. `turns.cache` checks an entry before it is relied on."""
        self.segment_cache = Cache[int, Any](settings.index_cache_bytes, _CACHE_SECONDS)
        """Each `relevance.segments.Segment` that was recently used, by its id."""
        self.stored_parts = Cache[UUID, StoredParts](_STORED_PARTS_BYTES, _CACHE_SECONDS)
        """By session, what the next recording need not send to the database again."""
        self.bodies = BodyLimits(settings.max_body_bytes)
        self.answering = MemoryBudget(settings.answer_memory_bytes)
        """The memory for large answers, from before their rows are read until they are sent."""
        self.writers = QueuesByKey(settings.database_timeout)
        """The writers to each session or graph, by its key. Only the first has a connection."""
        self.search_slots = asyncio.Semaphore(max(1, settings.pool_size // 4))
        """Searches take turns, so that they never hold more than a part of the pool."""
        self.transcript_slots = asyncio.Semaphore(max(1, settings.pool_size // 4))
        """So do the pages of transcripts, which would otherwise follow each other with no pause."""

    def text_counter(self, model: str | None) -> Counter:
        """A counter for plain text, which costs the same in every format."""
        return self.models.counter(model or self.settings.model, DEFAULT_FORMAT)

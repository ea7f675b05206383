"""Searching messages. The index says where to look; the messages themselves say what matches."""

from collections import deque
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from uuid import UUID

import msgspec

from transom.errors import InvalidRequestError
from transom.runtime.caller import Caller
from transom.runtime.threads import offload_text
from transom.search.shapes import Hit, SearchQuery
from transom.sessions import ids
from transom.sessions.lookup import get_session
from transom.sessions.reading import record_of
from transom.sessions.shapes import Page
from transom.store import owners
from transom.store.search import Block, Candidate, Finder, Place
from transom.store.words import stored_search_text
from transom.text.query import Query

_PATIENCE_SECONDS = 3.0
PAGE_BYTES = 32 * 2**20
_BYTES_AT_ONCE = 512 * 2**10

_MAX_SEQ = 2**47
NEWEST = Place(datetime(9999, 1, 1, tzinfo=UTC), UUID(int=0), _MAX_SEQ)


async def search(caller: Caller, asked: SearchQuery) -> Page[Hit]:
    before = NEWEST if asked.after is None else _parse_cursor(asked.after)
    keys = await sessions_to_search(caller, asked)
    query = await offload_text(partial(Query, asked.q), 4 * len(asked.q))
    if not query.lexemes or keys == []:
        return Page([], False, None)
    finder = Finder(caller.tenant, query.lexemes, keys, asked.owner)
    scan = _Scan(caller, finder, query, before)
    return await _page(scan, asked.limit)


async def sessions_to_search(caller: Caller, asked: SearchQuery) -> list[UUID] | None:
    """The keys of the sessions that `session_id` and `owner` allow, or None if neither is given."""
    owner = None if asked.owner is None else ids.check_owner(asked.owner)
    if asked.session_id is not None:
        session = await get_session(caller, asked.session_id)
        return [session.key] if owner in (None, session.owner) else []
    if owner is None:
        return None
    async with caller.service.database.connect() as connection:
        return await owners.session_keys(connection, caller.tenant, owner)


class _Scan:
    """Goes back through the messages in short steps, and holds no connection between them."""

    def __init__(self, caller: Caller, finder: Finder, query: Query, before: Place) -> None:
        self.place = before
        """How far the scan has come. Every hit that is newer than this has been returned."""
        self._service, self._finder, self._query = caller.service, finder, query
        self._reserve = caller.reserve
        self._spare = 0
        self._blocks: deque[Block] = deque()
        self._found_to: Place | None = before

    @property
    def done(self) -> bool:
        return not self._blocks and self._found_to is None

    async def step(self, wanted: int) -> list[tuple[Place, Hit]]:
        """Up to `wanted` more hits. Any beyond that are lost, so the scan must then end."""
        async with self._service.search_slots:
            async with self._service.database.snapshot() as connection:
                if not self._blocks:
                    found, self._found_to = await self._finder.blocks(connection, self.place)
                    self._blocks += found
                blocks = self._take(wanted)
                self._make_room(sum(block.size for block in blocks))
                rows = await self._finder.messages(connection, blocks, self.place) if blocks else []
            self.place = blocks[-1].start if self._blocks else self._found_to or self.place
            size = sum(len(candidate.row.body or b"") for candidate in rows)
            hits = await offload_text(partial(self._hits, rows, wanted), size)
        self._spare -= sum(_size(each) for _, each in hits)
        return hits

    def _make_room(self, size: int) -> None:
        """Reserve memory for a step. Only hits are kept, so the rest serves the next step too."""
        if size > self._spare:
            self._reserve(size - self._spare)
            self._spare = size

    def _take(self, wanted: int) -> list[Block]:
        taken, size = list[Block](), 0
        while self._blocks and size < _BYTES_AT_ONCE and len(taken) < max(wanted, 100):
            taken.append(self._blocks.popleft())
            size += taken[-1].size
        return taken

    def _hits(self, candidates: list[Candidate], wanted: int) -> list[tuple[Place, Hit]]:
        hits: list[tuple[Place, Hit]] = []
        for candidate in candidates:
            row = candidate.row
            if len(hits) < wanted and self._query.may_match(row.body or b""):
                snippet = self._query.snippet(stored_search_text(row.body or b"", candidate.format))
                if snippet is not None:
                    place = Place(row.created_at, candidate.key, row.seq)
                    hits.append((place, hit(candidate, snippet)))
        return hits


async def _page(scan: _Scan, limit: int) -> Page[Hit]:
    """Fill a page. One hit more than fits is looked for, to tell whether there is a next page."""
    hits, size, last = list[Hit](), 0, scan.place
    deadline = monotonic() + _PATIENCE_SECONDS
    while not scan.done:
        for place, found in await scan.step(limit + 1 - len(hits)):
            if len(hits) == limit or size > PAGE_BYTES:
                return Page(hits, True, _cursor(last))
            hits.append(found)
            size, last = size + _size(found), place
        if not scan.done and monotonic() > deadline:
            return Page(hits, True, _cursor(scan.place))
    return Page(hits, False, None)


def hit(candidate: Candidate, snippet: str) -> Hit:
    record = msgspec.structs.asdict(record_of(candidate.row, candidate.epoch))
    del record["original"]
    return Hit(**record, session_id=candidate.session_id, snippet=snippet)


def _size(found: Hit) -> int:
    return len(found.message) + len(found.metadata)


def _cursor(place: Place) -> str:
    return f"{ids.format_time(place.created_at)}.{place.key.hex}.{place.seq}"


def _parse_cursor(cursor: str) -> Place:
    try:
        ticks, key, seq = cursor.split(".")
        if abs(int(seq)) > _MAX_SEQ:
            raise OverflowError
        return Place(ids.parse_time(ticks), UUID(key), int(seq))
    except (ValueError, OverflowError):
        raise InvalidRequestError("`after` must be the `next` of an earlier page.") from None

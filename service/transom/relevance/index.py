"""Gives a query the segments of its sessions, and makes those that are missing.

No write pays for this index. A session is indexed when it is first ranked, and from then on only
its new messages are. New messages make a small segment, which takes in the segments before it for
as long as they are not much larger. So a session has few segments, and a message is indexed few
times.
"""

import secrets
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from time import monotonic

from transom.messages import FORMATS
from transom.relevance.ranking import Corpus, Span
from transom.relevance.segments import MAX_MESSAGES, VERSION, Segment, encode
from transom.runtime.caller import Caller
from transom.runtime.threads import offload_text
from transom.store import segments
from transom.store.database import Connections, Held
from transom.store.segments import IndexedSession, Listed, Listing, Scope

_MAX_BYTES = 2 * 2**20
"""A segment is full once its messages have this many bytes."""
_FIRST_AFTER_EVICTION = 32
_READ_AT_ONCE = 4 * 2**20
_PATIENCE_SECONDS, _PATIENCE_WHILE_HELD = 20.0, 3.0


class Index:
    """The index as one request uses it. `is_complete` is false if making it took too long."""

    def __init__(self, caller: Caller, connections: Connections) -> None:
        self.is_complete = True
        self._caller, self._connections = caller, connections
        self._cache = caller.service.segment_cache
        patience = _PATIENCE_WHILE_HELD if isinstance(connections, Held) else _PATIENCE_SECONDS
        self._deadline = monotonic() + patience
        self._can_save = False
        self._loaded: dict[int, Segment] = {}

    async def list_for(self, scope: Scope) -> Listing:
        async with self._connections.connect() as connection:
            listing = await segments.list_for(connection, scope, VERSION)
        self._can_save = listing.can_save
        return listing

    async def corpus(self, sessions: list[IndexedSession]) -> Corpus:
        """The messages of these sessions, each up to its `through`."""
        stored = [(session, _usable(session)) for session in sessions]
        await self._load({one: session for session, all in stored for one in all})
        spans = []
        for session, listed in stored:
            through = session.first_seq - 1 if session.through is None else session.through
            chosen = [each for each in listed if each.id in self._loaded]
            for missing in [*_gaps(session, chosen, through)]:
                chosen = await self._fill(session, chosen, missing)
            for each in chosen:
                segment = self._loaded[each.id]
                if length := bisect_right(segment.seqs, through):
                    spans.append(Span(session, segment, length))
        return Corpus(spans)

    async def _load(self, wanted: dict[Listed, IndexedSession]) -> None:
        """A segment that has been deleted since it was listed stays missing."""
        unread = []
        for each in wanted:
            if (segment := self._cache.get(each.id)) is None:
                unread.append(each)
            else:
                self._keep(each, segment)
        self._caller.reserve(sum(each.size for each in unread))
        for batch in _batches(unread):
            async with self._connections.connect() as connection:
                found = await segments.read(connection, {e.id: wanted[e].key for e in batch})
            for each in batch:
                if each.id in found:
                    self._keep(each, Segment(found[each.id]))

    def _keep(self, listed: Listed, segment: Segment) -> None:
        self._loaded[listed.id] = segment
        self._cache.put(listed.id, segment, listed.size + Segment.OVERHEAD)

    async def _fill(self, session: IndexedSession, have: list[Listed], gap: range) -> list[Listed]:
        before = [each for each in have if each.last < gap.start]
        after = have[len(before) :]
        while before and not (after or before[-1].is_full) and _length(before[-1]) <= 2 * len(gap):
            gap = range(before.pop().first, gap.stop)
        # Each eviction deletes the oldest segment, so a capped session's first ones are small.
        count = _FIRST_AFTER_EVICTION if session.is_capped and not before else MAX_MESSAGES
        while gap and monotonic() < self._deadline:
            before.append(await self._make(session, gap, count))
            gap, count = range(before[-1].last + 1, gap.stop), min(2 * count, MAX_MESSAGES)
        self.is_complete &= not gap
        return before + after

    async def _make(self, session: IndexedSession, seqs: range, count: int) -> Listed:
        """Index the first `count` messages among `seqs`, or as many as fill a segment."""
        async with self._connections.connect() as connection:
            revision, documents = await segments.read_documents(
                connection, session, seqs, max_count=count, max_bytes=_MAX_BYTES
            )
        size = sum([document.size for document in documents])
        data = await offload_text(partial(encode, documents, FORMATS[session.format]), size)
        is_full = len(documents) == count or size > _MAX_BYTES
        last = documents[-1].seq if is_full else seqs[-1]
        listed = Listed(seqs.start, last, secrets.randbits(63), len(data), is_full)
        self._keep(listed, Segment(data))
        if self._can_save and revision is not None:
            async with self._connections.connect() as connection:
                await segments.try_save(
                    connection, session, listed, data, version=VERSION, revision=revision
                )
        return listed


def _usable(session: IndexedSession) -> list[Listed]:
    """The stored segments in order. Two requests that index at once may leave overlaps."""
    usable: list[Listed] = []
    for each in sorted(map(Listed._make, session.segments or ())):
        if not usable or each.first > usable[-1].last:
            usable.append(each)
    return usable


def _gaps(session: IndexedSession, have: list[Listed], through: int) -> Iterator[range]:
    """The runs of numbers up to `through` that no segment covers.

    The last goes on halfway to the session's end. It then serves for some turns to come, and a
    rewind of the last few messages does not delete it.
    """
    start = session.first_seq
    for each in have:
        if start < each.first and start <= through:
            yield range(start, each.first)
        start = each.last + 1
    if start <= min(through, session.last_seq):
        yield range(start, min(session.last_seq, (through + session.last_seq + 1) // 2) + 1)


def _length(listed: Listed) -> int:
    return listed.last - listed.first + 1


def _batches(listed: list[Listed]) -> Iterator[list[Listed]]:
    batch, size = [], 0
    for each in listed:
        batch.append(each)
        if (size := size + each.size) >= _READ_AT_ONCE or each is listed[-1]:
            yield batch
            batch, size = [], 0

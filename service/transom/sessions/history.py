"""Runs pure code over a stored history, and reads more rows whenever that code asks for them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import TypeVar

import msgspec

from transom.compose import intake
from transom.messages import FORMATS
from transom.runtime.threads import INLINE_BYTES, offload
from transom.store import history
from transom.store.database import Connections
from transom.store.sessions import SessionState
from transom.window.history import History, NeedRows, Scan
from transom.window.memo import NO_MEMO, Memo, Memoiser
from transom.window.rows import Entry, Rows, memory_of
from transom.window.sizes import Size

T = TypeVar("T")

_FIRST_GUESS_BYTES = 256 * 2**10
_PARSED_AT_ONCE = 8 * 2**20


class HistoryReader:
    """One session's history at one version. `rows` is as much of it as has been read.

    With `appended`, it is the history as it will be once those messages have been stored.
    Its `substitutes` take the place of the stored messages with the same numbers.
    `reserve` is told of the bytes that are worked on, before they are read where that is known.
    """

    def __init__(
        self,
        connections: Connections,
        session: SessionState,
        rows: Rows,
        appended: Sequence[Entry] = (),
        reserve: Callable[[int], None] = lambda _: None,
        substitutes: Mapping[int, Entry] | None = None,
        memo: Memo = NO_MEMO,
    ) -> None:
        self._memoiser = Memoiser(memo)
        self._first_grouping = memo.grouping
        self._substitutes = substitutes
        self.rows = rows
        self._connections = connections
        self._session = session
        self._reserve = reserve
        self._reserved = 0
        self._bytes_asked_for = 0
        # These are as they will be read back, so that the next window finds them unchanged.
        self._appended = [
            Entry(seq, *msgspec.structs.astuple(entry)[1 : len(Entry.__struct_fields__)])
            for seq, entry in enumerate(appended, session.last_seq + 1)
        ]
        self._totals = session.totals.plus(self._appended)

    async def run(
        self,
        work: Callable[[History], T],
        *,
        likely_tail: Size | None = None,
        extra_bytes: int = 0,
        bytes_to_count: Callable[[list[Entry]], int] = lambda _: 0,
    ) -> T:
        """Call `work` until it has all the rows that it needs.

        `extra_bytes` is what it handles besides the history, and `bytes_to_count` says how much of
        all that it may have to count. These decide whether it needs a thread. The cache may hold
        far more rows than it will look at, so `likely_tail` says how far back that will be.
        """
        while True:
            rows = self.rows.replacing(self._substitutes) if self._substitutes else self.rows
            if self._appended:
                last_stored, last = self._session.last_seq, self._totals.last_seq
                rows = rows.with_ending(last_stored, self._appended, last)
            entries, size = _not_seen_before(rows, self._memoiser)
            if outdated := intake.with_outdated_facts(entries):
                await self._update_facts(outdated)
                continue
            likely = rows.with_tail_within(likely_tail) if likely_tail and size else rows
            if likely is not rows:
                entries, size = likely.entries(), 0
            size += extra_bytes + sum([entry.size for entry in entries if entry.body])
            self._reserve_up_to(size)
            to_count = bytes_to_count(likely.entries()) if size <= INLINE_BYTES else size
            try:
                stored = History(self._totals, rows, self._memoiser)
                return await offload(partial(work, stored), size, to_count)
            except NeedRows as need:
                likely_tail = None
                if need.bodies:
                    await self._read_bodies(need.bodies)
                if need.scans:
                    await self._scan(need.scans)

    @property
    def unstored_size(self) -> int:
        """Roughly the memory of the appended and substituted messages, which `rows` leaves out."""
        return memory_of([*self._appended, *(self._substitutes or {}).values()])

    def next_memo(self, max_size: int) -> Memo:
        """The memo for the next window. It holds the unstored messages too."""
        grouping = self._memoiser.grouping
        is_unchecked = grouping is self._first_grouping  # This window had no use for it.
        if grouping and is_unchecked and grouping.has_rows_missing_from(self.rows.tail):
            return NO_MEMO
        return self._memoiser.finished(max_size)

    def _reserve_up_to(self, size: int) -> None:
        if size > self._reserved:
            self._reserve(size - self._reserved)
            self._reserved = size

    async def _scan(self, scans: list[Scan]) -> None:
        async with self._connections.connect() as connection:
            self.rows = self.rows.adding(await history.scan(connection, self._session, scans))

    async def _read_bodies(self, seqs: list[int]) -> None:
        """Read these bodies, and some near them, which are likely to be asked for next.

        It guesses as many bytes as have been asked for before. So it takes few rounds to read many
        bodies, and yet a window that needs only a few does not read those that it clears or drops.
        """
        unread = {entry.seq: entry for entry in self.rows.entries() if entry.body is None}
        asked = [unread.pop(seq) for seq in dict.fromkeys(seqs)]
        nearest = sorted(unread.values(), key=lambda entry: abs(entry.seq - seqs[0]))
        guessed = _first_bytes(nearest, max(_FIRST_GUESS_BYTES, self._bytes_asked_for))
        self._bytes_asked_for += sum(entry.size for entry in asked + guessed)
        self._reserve_up_to(self._reserved + sum(entry.size for entry in asked + guessed))
        read = await self._with_bodies(asked + guessed)
        self.rows = self.rows.replacing({entry.seq: entry for entry in read})

    async def _with_bodies(self, entries: list[Entry]) -> list[Entry]:
        if not (seqs := [entry.seq for entry in entries if entry.body is None]):
            return entries
        async with self._connections.connect() as connection:
            found = await history.read_bodies(connection, self._session, seqs)
        return [msgspec.structs.replace(entry, **found.get(entry.seq, {})) for entry in entries]

    async def _update_facts(self, outdated: list[Entry]) -> None:
        """Parse again some of the messages that were classified under older rules.

        A body that is read only for this is not kept, since the window may have no use for it.
        """
        batch, format = (
            _first_bytes(outdated, _PARSED_AT_ONCE) or outdated[:1],
            FORMATS[self._session.format],
        )
        size = sum(entry.size for entry in batch)
        self._reserve_up_to(size)
        whole = await self._with_bodies(batch)
        updated = await offload(lambda: [intake.reclassify(entry, format) for entry in whole], size)
        pairs = zip(batch, updated, strict=True)
        self.rows = self.rows.replacing(
            {old.seq: msgspec.structs.replace(new, body=old.body) for old, new in pairs}
        )


def _not_seen_before(rows: Rows, memoiser: Memoiser) -> tuple[list[Entry], int]:
    """The entries that are in no settled step of the last window, and the bytes of the others."""
    grouping = memoiser.grouping
    if grouping is None or not (shared := grouping.shared_with(rows.tail)):
        return rows.entries(), 0
    ending = msgspec.structs.replace(rows.tail, entries=rows.tail.entries[shared:])
    rest = msgspec.structs.replace(rows, stretches=(*rows.stretches[:-1], ending))
    return rest.entries(), grouping.sums.bytes[shared]


def _first_bytes(entries: list[Entry], limit: int) -> list[Entry]:
    """As many of the first entries as have no more than `limit` bytes together."""
    ends = accumulate(entry.size for entry in entries)
    return [entry for entry, end in zip(entries, ends, strict=True) if end <= limit]

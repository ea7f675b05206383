"""Runs pure code over a stored history, and reads more rows whenever that code asks for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from transom.compose import intake
from transom.messages import FORMATS
from transom.runtime.threads import offload
from transom.store import history
from transom.store.database import Connections
from transom.store.sessions import SessionState
from transom.window.history import History, NeedRows
from transom.window.rows import Entry, Rows
from transom.window.sizes import Size

T = TypeVar("T")

_BODIES_AT_ONCE = 8 * 2**20


class HistoryReader:
    """One session's history at one version. `rows` is as much of it as has been read."""

    def __init__(self, connections: Connections, session: SessionState, rows: Rows) -> None:
        self.rows = rows
        self._connections = connections
        self._session = session
        self._totals = session.totals

    def pretend_appended(self, entries: Sequence[Entry]) -> None:
        """Go on as if these messages, which are not stored yet, followed the last."""
        after = self._totals.last_seq
        numbered = [msgspec.structs.replace(e, seq=seq) for seq, e in enumerate(entries, after + 1)]
        self._totals = self._totals.plus(numbered)
        self.rows = self.rows.with_ending(after, numbered, self._totals.last_seq)

    async def run(
        self, work: Callable[[History], T], *, likely_tail: Size | None = None, extra_bytes: int = 0
    ) -> T:
        """Call `work` until it has all the rows that it needs.

        The cache may hold far more rows than this `work` will look at, and each one costs time. So
        it is first given only `likely_tail`. `extra_bytes` is what it handles besides the history.
        """
        await self._update_facts()
        rows = self.rows.with_tail_within(likely_tail) if likely_tail else self.rows
        while True:
            size = extra_bytes + sum([entry.size for entry in rows.entries()])
            try:
                return await offload(partial(work, History(self._totals, rows)), size)
            except NeedRows as need:
                if rows is self.rows:
                    await self._read(need)
                rows = self.rows

    async def _read(self, need: NeedRows) -> None:
        if need.scans:
            async with self._connections.connect() as connection:
                self.rows = self.rows.adding(
                    await history.scan(connection, self._session, need.scans)
                )
            await self._update_facts()
        if need.bodies:
            await self._read_bodies(need.bodies)

    async def _read_bodies(self, seqs: list[int]) -> None:
        unread = {entry.seq: entry for entry in self.rows.entries() if entry.body is None}
        if not (wanted := _with_neighbours(seqs, unread)):
            return
        async with self._connections.connect() as connection:
            found = await history.read_bodies(connection, self._session, wanted)
        self.rows = self.rows.replacing(
            {
                seq: msgspec.structs.replace(unread[seq], metadata=metadata, body=body)
                for seq, (metadata, body) in found.items()
            }
        )

    async def _update_facts(self) -> None:
        """Parse again the messages that were classified under older rules."""
        if not (outdated := intake.with_outdated_facts(self.rows.entries())):
            return
        await self._read_bodies([entry.seq for entry in outdated])
        outdated, format = (
            intake.with_outdated_facts(self.rows.entries()),
            FORMATS[self._session.format],
        )
        updated = await offload(
            lambda: {entry.seq: intake.reclassify(entry, format) for entry in outdated},
            sum(entry.size for entry in outdated),
        )
        self.rows = self.rows.replacing(updated)


def _with_neighbours(seqs: list[int], unread: dict[int, Entry]) -> list[int]:
    """The unread ones of `seqs`, and some near them, which are likely to be asked for next."""
    if not (wanted := unread.keys() & seqs):
        return []
    length = 0
    for entry in sorted(unread.values(), key=lambda entry: abs(entry.seq - seqs[0])):
        length += entry.size
        if length > _BODIES_AT_ONCE:
            break
        wanted.add(entry.seq)
    return list(wanted)

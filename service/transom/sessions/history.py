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
from transom.window.history import History, NeedRows, Scan
from transom.window.rows import Entry, Rows
from transom.window.sizes import Size

T = TypeVar("T")

_BODIES_AT_ONCE = 8 * 2**20


class HistoryReader:
    """One session's history at one version. `rows` is as much of it as has been read.

    With `appended`, it is the history as it will be once those messages have been stored.
    """

    def __init__(
        self,
        connections: Connections,
        session: SessionState,
        rows: Rows,
        appended: Sequence[Entry] = (),
    ) -> None:
        self.rows = rows
        self._connections = connections
        self._session = session
        self._appended = [
            msgspec.structs.replace(entry, seq=seq)
            for seq, entry in enumerate(appended, session.last_seq + 1)
        ]
        self._totals = session.totals.plus(self._appended)

    async def run(
        self, work: Callable[[History], T], *, likely_tail: Size | None = None, extra_bytes: int = 0
    ) -> T:
        """Call `work` until it has all the rows that it needs.

        The cache may hold far more rows than this `work` will look at, and each one costs time. So
        it is first given only `likely_tail`. `extra_bytes` is what it handles besides the history.
        """
        while True:
            rows = self.rows.with_tail_within(likely_tail) if likely_tail else self.rows
            is_all = rows is self.rows
            if self._appended:
                last_stored, last = self._session.last_seq, self._totals.last_seq
                rows = rows.with_ending(last_stored, self._appended, last)
            entries = rows.entries()
            if outdated := intake.with_outdated_facts(entries):
                await self._update_facts(outdated)
                continue
            size = extra_bytes + sum([entry.size for entry in entries if entry.body])
            try:
                return await offload(partial(work, History(self._totals, rows)), size)
            except NeedRows as need:
                if need.bodies:
                    await self._read_bodies(need.bodies)
                if need.scans and is_all:
                    await self._scan(need.scans)
                if need.scans:
                    likely_tail = None

    async def _scan(self, scans: list[Scan]) -> None:
        async with self._connections.connect() as connection:
            self.rows = self.rows.adding(await history.scan(connection, self._session, scans))

    async def _read_bodies(self, seqs: list[int]) -> None:
        unread = {entry.seq: entry for entry in self.rows.entries() if entry.body is None}
        async with self._connections.connect() as connection:
            found = await history.read_bodies(
                connection, self._session, _with_neighbours(seqs, unread)
            )
        self.rows = self.rows.replacing(
            {
                seq: msgspec.structs.replace(unread[seq], metadata=metadata, body=body)
                for seq, (metadata, body) in found.items()
            }
        )

    async def _update_facts(self, outdated: list[Entry]) -> None:
        """Parse again the messages that were classified under older rules, or read them first."""
        if unread := [entry.seq for entry in outdated if entry.body is None]:
            await self._read_bodies(unread)
            return
        format = FORMATS[self._session.format]
        updated = await offload(
            lambda: {entry.seq: intake.reclassify(entry, format) for entry in outdated},
            sum(entry.size for entry in outdated),
        )
        self.rows = self.rows.replacing(updated)


def _with_neighbours(seqs: list[int], unread: dict[int, Entry]) -> list[int]:
    """`seqs` and some unread rows near them, which are likely to be asked for next."""
    wanted, length = set(seqs), 0
    for entry in sorted(unread.values(), key=lambda entry: abs(entry.seq - seqs[0])):
        length += entry.size
        if length > _BODIES_AT_ONCE:
            break
        wanted.add(entry.seq)
    return list(wanted)

"""A history of which only some rows have been read.

The code that chooses a window scans a `History` as if all of it were there. When it reaches a row
that is not, `NeedRows` is raised; the caller reads those rows and starts the choice again. So a
window from Postgres and one from a list run the same code, and neither reads more than it looks at.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Self

from msgspec import Struct

from transom.messages.facts import USER
from transom.window.rows import Entry, Rows, Stretch, first_opener
from transom.window.steps import AFTER, BEFORE, Step, group_into_steps


class Scan(Struct, frozen=True):
    """A request for up to `count` rows, from the number `start` (included) towards one end."""

    start: int
    forward: bool
    count: int


class NeedRows(BaseException):
    """Asks for more rows, or for the bodies of the rows with these numbers.

    Not an `Exception`, so that a plug-in's catch-all cannot swallow it.
    """

    def __init__(self, scans: list[Scan] | None = None, bodies: list[int] | None = None) -> None:
        self.scans = scans or []
        self.bodies = bodies or []


class Totals(Struct, frozen=True):
    """The figures that a session keeps about its whole history, so that no window has to count."""

    first_seq: int
    last_seq: int
    messages: int
    tokens: int
    written_messages: int
    written_tokens: int
    """These two count what is unpinned, evicted messages included. Strides are measured by them."""

    def plus(self, entries: Sequence[Entry]) -> Self:
        """The totals once `entries` have been appended."""
        unpinned = [entry.tokens for entry in entries if not entry.pinned]
        return type(self)(
            first_seq=self.first_seq,
            last_seq=entries[-1].seq if entries else self.last_seq,
            messages=self.messages + len(entries),
            tokens=self.tokens + sum(entry.tokens for entry in entries),
            written_messages=self.written_messages + len(unpinned),
            written_tokens=self.written_tokens + sum(unpinned),
        )


class _Run:
    """A stretch and its steps. `open_ends` says on which sides there are rows still unread."""

    def __init__(self, stretch: Stretch, totals: Totals) -> None:
        self.stretch = stretch
        self.open_ends = (BEFORE if stretch.low > totals.first_seq else 0) | (
            AFTER if stretch.high < totals.last_seq else 0
        )

    @cached_property
    def steps(self) -> list[Step]:
        return group_into_steps(self.stretch.entries, self.stretch.opener, open_ends=self.open_ends)

    @cached_property
    def tokens_before(self) -> list[int]:
        sizes = (0 if entry.pinned else entry.tokens for entry in self.stretch.entries)
        return list(accumulate(sizes, initial=0))

    @cached_property
    def messages_before(self) -> list[int]:
        return list(accumulate((not entry.pinned for entry in self.stretch.entries), initial=0))

    def beyond(self, ends: int) -> list[Scan]:
        """Scans that make the run several times longer, so that few rounds are needed."""
        count = 3 * len(self.stretch.entries) + 32
        scans = [Scan(self.stretch.low - 1, False, count)] if ends & BEFORE else []
        return [*scans, Scan(self.stretch.high + 1, True, count)] if ends & AFTER else scans


class History:
    """The steps of a history. One is made for each attempt at a window, and is never shared."""

    def __init__(self, totals: Totals, rows: Rows) -> None:
        self.totals = totals
        self.pins = rows.pins
        self.first_opener = rows.first_opener
        self._runs = [_Run(stretch, totals) for stretch in rows.stretches]

    @classmethod
    def whole(cls, entries: Sequence[Entry]) -> Self:
        """A history that is all in memory."""
        low = entries[0].seq if entries else 1
        totals = Totals(low, low - 1, 0, 0, 0, 0).plus(entries)
        pins = tuple(entry for entry in entries if entry.pinned)
        stretch = Stretch(low, totals.last_seq, tuple(entries))
        return cls(totals, Rows((stretch,), pins, first_opener(entries)))

    def newest_first(self) -> Iterator[Step]:
        run = self._tail()
        return self._walk(run, reversed(run.steps), BEFORE)

    def oldest_first(self, after: Step | None = None) -> Iterator[Step]:
        if not self._runs or self._runs[0].open_ends & BEFORE:
            raise NeedRows([Scan(self.totals.first_seq, True, 32)])
        steps = self._runs[0].steps
        start = bisect_right(steps, after.seq, key=attrgetter("seq")) if after else 0
        return self._walk(self._runs[0], map(steps.__getitem__, range(start, len(steps))), AFTER)

    def answered_after(self, step: Step) -> list[Step]:
        """The steps that begin before `step` but end after it, because a result came late."""
        run, end = self._tail(), step.entries[-1].seq
        late = [other for other in run.steps if other.moved and other.entries[-1].seq > end]
        return list(self._walk(run, iter(late), 0))

    def last_opener(self) -> int | None:
        stretch = self._tail().stretch
        opener = first_opener(reversed(stretch.entries)) or stretch.opener
        return opener.seq if opener else None

    def position(self, step: Step | None, *, in_messages: bool) -> int:
        """How much unpinned history was written before a recent `step`, or in all for None."""
        run = self._tail()
        before = run.messages_before if in_messages else run.tokens_before
        written = self.totals.written_messages if in_messages else self.totals.written_tokens
        return written if step is None else written - before[-1] + before[step.index]

    def pinned_steps(self) -> list[Step]:
        """The steps that hold a pinned message."""
        steps = [Step.alone(pin) for pin in self.pins if pin.kind <= USER]
        lows = [run.stretch.low for run in self._runs]
        runs: dict[_Run, None] = {}
        scans: list[Scan] = []
        for pin in (pin for pin in self.pins if pin.kind > USER):
            place = bisect_right(lows, pin.seq)
            if place and pin.seq <= self._runs[place - 1].stretch.high:
                runs[self._runs[place - 1]] = None
            else:
                scans += [Scan(pin.seq, False, 8), Scan(pin.seq + 1, True, 8)]
        for run in runs:
            found = [step for step in run.steps if step.kind > USER and _holds_a_pin(step)]
            scans += {scan for step in found for scan in run.beyond(step.unsettled)}
            steps += found
        if scans:
            raise NeedRows(scans)
        return steps

    def _tail(self) -> _Run:
        if not self._runs or self._runs[-1].open_ends & AFTER:
            raise NeedRows([Scan(self.totals.last_seq, False, 32)])
        return self._runs[-1]

    @staticmethod
    def _walk(run: _Run, steps: Iterator[Step], towards: int) -> Iterator[Step]:
        for step in steps:
            if step.unsettled:
                raise NeedRows(run.beyond(step.unsettled))
            yield step
        if run.open_ends & towards:
            raise NeedRows(run.beyond(towards))


def _holds_a_pin(step: Step) -> bool:
    return any(entry.pinned for entry in step.entries)


def require_bodies(entries: list[Entry]) -> None:
    if missing := [entry.seq for entry in entries if entry.body is None]:
        raise NeedRows(bodies=missing)

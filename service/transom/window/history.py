"""A history of which only some rows have been read.

The code that chooses a window scans a `History` as if all of it were there. When it reaches a row
that is not, `NeedRows` is raised; the caller reads those rows and starts the choice again. So a
window from Postgres and one from a list run the same code, and neither reads more than it looks at.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Self

from msgspec import Struct

from transom.messages import effects
from transom.messages.facts import ASSISTANT, ITEM, RESULT, USER
from transom.window.grouping import Grouping
from transom.window.memo import Memoiser
from transom.window.rows import Entry, Rows, Stretch, first_opener, pins_among
from transom.window.steps import AFTER, BEFORE, Step
from transom.window.ties import group_into_steps

_MAX_ENDING_MESSAGES = 32
"""How many messages after a reminder, none of them the user's or a result, leave it in force."""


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

    @property
    def is_dense(self) -> bool:
        """Whether every number from the first to the last is a stored message's."""
        return self.messages == self.last_seq - self.first_seq + 1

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

    def beyond(self, ends: int, at_least: int = 32) -> list[Scan]:
        """Scans that make the run several times longer, so that few rounds are needed."""
        count = 3 * len(self.stretch.entries) + at_least
        scans = [Scan(self.stretch.low - 1, False, count)] if ends & BEFORE else []
        return [*scans, Scan(self.stretch.high + 1, True, count)] if ends & AFTER else scans


class _Tail(_Run):
    """The run that ends the history. Its steps carry on from those of the last window."""

    def __init__(self, stretch: Stretch, totals: Totals, memoiser: Memoiser) -> None:
        super().__init__(stretch, totals)
        self._memoiser = memoiser

    @cached_property
    def grouping(self) -> Grouping:
        return self._memoiser.group(self.stretch, self.open_ends)

    @cached_property
    def steps(self) -> list[Step]:
        return self.grouping.steps

    @cached_property
    def in_chunks(self) -> list[Step]:
        return self.grouping.chunks + self.steps[self.grouping.chunked_steps :]

    @cached_property
    def scattered(self) -> list[Step]:
        """The steps that have other messages between their own."""
        return [step for step in self.in_chunks if step.moved or step.segments]


class History:
    """The steps of a history. One is made for each attempt at a window, and is never shared."""

    def __init__(self, totals: Totals, rows: Rows, memoiser: Memoiser | None = None) -> None:
        self.totals = totals
        self.memoiser = memoiser or Memoiser()
        self._marked = rows.pins
        self._lasting = {pin.effect: pin for pin in rows.pins if pin.effect in effects.LASTING}
        """The newest message with each effect."""
        self.first_opener = rows.first_opener
        self._runs = [_Run(stretch, totals) for stretch in rows.stretches]
        self._end: _Tail | None = None
        if self._runs and not self._runs[-1].open_ends & AFTER:
            self._runs[-1] = self._end = _Tail(rows.tail, totals, self.memoiser)

    @classmethod
    def whole(cls, entries: Sequence[Entry]) -> Self:
        """A history that is all in memory."""
        low = entries[0].seq if entries else 1
        totals = Totals(low, low - 1, 0, 0, 0, 0).plus(entries)
        stretch = Stretch(low, totals.last_seq, tuple(entries))
        return cls(totals, Rows((stretch,), pins_among(entries), first_opener(entries)))

    @cached_property
    def pins(self) -> list[Entry]:
        """The pinned messages, and the settings and reminders that are in force."""
        effort, passing = self._lasting.get(effects.EFFORT), (effects.REMINDER, effects.TRIGGER)
        return [
            pin
            for pin in self._marked
            if (pin.pinned and pin.effect not in passing)
            or pin.effect == effects.SETTING
            or pin is effort
        ] + list(self.current.values())

    @cached_property
    def current(self) -> dict[int, Entry]:
        """By number: the reminders since the last input, and a trigger that ends the history."""
        run, found = self._tail(), dict[int, Entry]()
        ending = run.stretch.entries[-_MAX_ENDING_MESSAGES:]
        for entry in reversed(ending):
            if entry.kind in (USER, RESULT):
                return found
            is_trigger = entry.effect == effects.TRIGGER and entry is ending[-1]
            if is_trigger or entry.effect == effects.REMINDER:
                found[entry.seq] = entry
        if len(ending) < _MAX_ENDING_MESSAGES and run.open_ends & BEFORE:
            raise NeedRows(run.beyond(BEFORE))
        return found

    @property
    def compaction(self) -> Entry | None:
        """The newest message in which the provider summarised all that came before."""
        found = (self._lasting[effect] for effect in effects.COMPACTIONS if effect in self._lasting)
        return max(found, key=attrgetter("seq"), default=None)

    @property
    def has_signed_compaction(self) -> bool:
        return effects.SIGNED_COMPACTION in self._lasting

    def newest_first(self, *, in_chunks: bool = False) -> Iterator[Step]:
        run = self._tail()
        return self._walk(run, reversed(run.in_chunks if in_chunks else run.steps), BEFORE)

    def oldest_first(self, start: int | None = None) -> Iterator[Step]:
        """The steps in order, from the first or from the number `start` on."""
        start = self.totals.first_seq if start is None else start
        runs = (run for run in self._runs if run.stretch.low <= start <= run.stretch.high + 1)
        if (run := next(runs, None)) is None:
            raise NeedRows([Scan(start, True, 32)])
        first = bisect_left(run.steps, start, key=attrgetter("seq"))
        return self._walk(run, map(run.steps.__getitem__, range(first, len(run.steps))), AFTER)

    def answered_after(self, step: Step) -> list[Step]:
        """The steps that begin before `step` but end after it, because a result came late."""
        run, end = self._tail(), step.entries[-1].seq
        late = [other for other in run.scattered if other.moved and other.entries[-1].seq > end]
        return list(self._walk(run, iter(late), 0))

    def answered_across(self, seq: int) -> list[Step]:
        """The steps that begin before a recent number and end after it."""
        run = self._tail()
        across = (step for step in run.steps if step.seq < seq < step.entries[-1].seq)
        return list(self._walk(run, across, 0))

    def distant_openers(self) -> list[Step]:
        """The openers of the scattered steps. Such a step may end several turns later."""
        return [step.opener for step in self._tail().scattered if step.opener]

    def last_opener(self) -> int | None:
        stretch = self._tail().stretch
        opener = first_opener(reversed(stretch.entries)) or stretch.opener
        return opener.seq if opener else None

    def position(self, step: Step | None, *, in_messages: bool) -> int:
        """How much unpinned history was written before a recent `step`, or in all for None."""
        sums = self._tail().grouping.sums
        before = sums.messages if in_messages else sums.tokens
        written = self.totals.written_messages if in_messages else self.totals.written_tokens
        return written if step is None else written - before[-1] + before[step.index]

    def steps_holding(self, pins: Sequence[Entry], *, with_openers: bool) -> list[Step]:
        """The steps that hold these messages. A tool step always knows its opener.

        There may be thousands, far apart, so no more is read around each than is likely needed.
        """
        steps: list[Step] = []
        lows = [run.stretch.low for run in self._runs]
        runs: dict[_Run, None] = {}
        scans: list[Scan] = []
        for pin in pins:
            index = bisect_right(lows, pin.seq) - 1
            if pin.kind <= USER or (_is_plain_reply(pin) and not with_openers):
                steps.append(Step.alone(pin))
            elif index >= 0 and pin.seq <= self._runs[index].stretch.high:
                runs[self._runs[index]] = None
            else:
                scans += _scans_around(pin)
        seqs = {pin.seq for pin in pins} if runs else set()
        for run in runs:
            found = [step for step in run.steps if step.kind > USER and _holds_any(step, seqs)]
            scans += {scan for step in found for scan in run.beyond(step.unsettled, at_least=2)}
            steps += found
        if scans:
            raise NeedRows(scans)
        return steps

    def ends_within(self, spans: Sequence[tuple[int, int]]) -> list[tuple[int, int] | None]:
        """The first and the last message within each span of numbers, or None if it has none."""
        if self.totals.is_dense:
            return list(spans)
        lows = [run.stretch.low for run in self._runs]
        scans: list[Scan] = []

        def nearest(seq: int, *, forward: bool) -> int:
            """The nearest message from `seq` on, or a number past the end if there is none."""
            index = bisect_right(lows, seq) - 1
            if index < 0 or seq > (stretch := self._runs[index].stretch).high:
                scans.append(Scan(seq, forward, 1))
                return seq
            if (entry := stretch.nearest(seq, forward=forward)) is not None:
                return entry.seq
            beyond = stretch.high + 1 if forward else stretch.low - 1
            if self.totals.first_seq <= beyond <= self.totals.last_seq:
                scans.append(Scan(beyond, forward, 1))
            return beyond

        ends = [(nearest(low, forward=True), nearest(high, forward=False)) for low, high in spans]
        if scans:
            raise NeedRows(scans)
        return [(first, last) if first <= last else None for first, last in ends]

    def _tail(self) -> _Tail:
        if self._end is None:
            raise NeedRows([Scan(self.totals.last_seq, False, 32)])
        return self._end

    @staticmethod
    def _walk(run: _Run, steps: Iterator[Step], towards: int) -> Iterator[Step]:
        for step in steps:
            if step.unsettled:
                raise NeedRows(run.beyond(step.unsettled))
            yield step
        if run.open_ends & towards:
            raise NeedRows(run.beyond(towards))


def _is_plain_reply(entry: Entry) -> bool:
    """Whether it is the assistant's, and a step by itself whatever surrounds it."""
    return entry.kind == ASSISTANT and not (entry.traits & ITEM or entry.ties)


def _scans_around(pin: Entry) -> list[Scan]:
    """The rows that the step of a pinned message most likely consists of."""
    if pin.traits & ITEM:  # One more row on each side shows where the items of a reply end.
        return [Scan(pin.seq, False, 4), Scan(pin.seq + 1, True, 3)]
    if pin.kind == RESULT:
        return [Scan(pin.seq, False, 2)]
    return [Scan(pin.seq, True, 1 + len(pin.links or ()))]


def _holds_any(step: Step, seqs: set[int]) -> bool:
    return any(entry.seq in seqs for entry in step.entries)


def require_bodies(entries: list[Entry]) -> None:
    if missing := [entry.seq for entry in entries if entry.body is None]:
        raise NeedRows(bodies=missing)

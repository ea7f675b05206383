"""The steps at the end of a history. Only the newest are worked out again for the next window."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest
from typing import Final, Self

from msgspec import Struct

from transom.messages.facts import SYSTEM
from transom.window.chunks import chunked
from transom.window.rows import Entry, Stretch
from transom.window.steps import Grouper, Step
from transom.window.ties import group_into_steps

LOOSE_STEPS: Final = 4
"""How many of the newest steps are grouped again, so that an edit among them costs little."""


class Sums(Struct, frozen=True):
    """Running totals over some messages. Each list has the total before every index.

    `tokens` and `messages` leave out pins. `bytes` leaves out text that has not been read.
    """

    tokens: list[int]
    messages: list[int]
    bytes: list[int]

    def continued(self, start: int, entries: Sequence[Entry]) -> Self:
        """The totals if `entries` take the place of all from the index `start` on."""

        def summed(old: list[int], sizes: Iterable[int]) -> list[int]:
            return [*old[:start], *accumulate(sizes, initial=old[start])]

        return type(self)(
            summed(self.tokens, [0 if entry.pinned else entry.tokens for entry in entries]),
            summed(self.messages, [not entry.pinned for entry in entries]),
            summed(self.bytes, [entry.size if entry.body else 0 for entry in entries]),
        )


class Grouping(Struct, frozen=True):
    """The last stretch of a history as steps. It is never changed, so windows can share it."""

    stretch: Stretch
    open_ends: int
    steps: list[Step]
    sums: Sums
    settled: int = 0
    """How many steps the next window may take over. No later step has a message among theirs."""
    chunks: list[Step] = []
    """The first `chunked_steps` steps, joined into chunks. A session's first window has none."""
    chunked_steps: int = 0

    @classmethod
    def of(cls, stretch: Stretch, open_ends: int) -> Self:
        steps = group_into_steps(stretch.entries, stretch.opener, open_ends=open_ends)
        sums = Sums([0], [0], [0]).continued(0, stretch.entries)
        return cls(stretch, open_ends, steps, sums, _settled(steps, stretch.entries, 0))

    def shared_with(self, stretch: Stretch) -> int:
        """How many messages the settled steps have, if `stretch` begins with them, or else 0.

        The message after them must be the same too, since it shows where the last of them ends.
        """
        old = self.stretch
        if not self.settled or (old.low, old.opener) != (stretch.low, stretch.opener):
            return 0
        end = self.steps[self.settled].index
        return end if old.entries[: end + 1] == stretch.entries[: end + 1] else 0

    def has_rows_missing_from(self, stretch: Stretch) -> bool:
        """Whether it holds the text of a message that `stretch` lacks, as after an edit."""
        old, new = self.stretch.entries, stretch.entries[: len(self.stretch.entries)]
        gone = (one for one, other in zip_longest(old, new) if one != other)
        return old != new and any(entry.body or entry.cleared_body for entry in gone)

    def continued(self, stretch: Stretch, open_ends: int) -> Self | None:
        """The grouping of `stretch`, or None if the settled steps may not hold for it."""
        if open_ends != self.open_ends or not (start := self.shared_with(stretch)):
            return None
        entries, grouper = stretch.entries[start:], Grouper(self.steps[self.settled].opener, 0)
        for index, entry in enumerate(entries, start):
            grouper.read(entry, index)
        grouper.finish(len(stretch.entries))
        # A tie, or a result with no call here, may belong to a settled step.
        if any(entry.ties for entry in entries) or any(step.flawed for step in grouper.steps):
            return None
        steps = self.steps[: self.settled] + grouper.steps
        return type(self)(
            stretch,
            open_ends,
            steps,
            self.sums.continued(start, entries),
            _settled(steps, stretch.entries, self.settled),
            chunked(self.chunks, steps[self.chunked_steps : self.settled]),
            self.settled,
        )


def _settled(steps: list[Step], entries: Sequence[Entry], at_least: int) -> int:
    """How many steps are settled: all but the newest few, and never fewer than `at_least`.

    Every message of a settled step must come before every message of the other steps.
    """
    latest = len(steps) - LOOSE_STEPS
    for count in range(latest, max(at_least, latest - LOOSE_STEPS), -1):
        start = steps[count].index
        later = [entry.seq for step in steps[count:] for entry in step.entries]
        is_clean = len(later) == len(entries) - start and min(later) == entries[start].seq
        # What a tied step waits for depends on whether more than system messages follow it.
        if is_clean and entries[start].kind != SYSTEM:
            return count
    return at_least

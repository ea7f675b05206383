"""Which steps are pinned, which a window may choose among, and which of those is the newest."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from typing import Literal, TypeAlias

from transom.messages.effects import COMPACTIONS, EFFORT
from transom.messages.facts import SYSTEM, USER
from transom.window.chunks import Chunk, opened
from transom.window.history import History
from transom.window.sizes import UNBOUNDED
from transom.window.steps import Step

_MAX_GREETINGS = 100

OnCompaction: TypeAlias = Literal["ignore", "keep", "replace"]
"""What to make of the newest compaction: nothing, a step that every window has, or such a step that
takes the place of all before it."""


class Candidates:
    """The unpinned steps that could be sent at all, whatever the budget."""

    def __init__(
        self,
        history: History,
        *,
        start_on_user: bool,
        pin_first_user: bool,
        on_compaction: OnCompaction = "ignore",
    ) -> None:
        self.history = history
        self.start_on_user = start_on_user
        self.compaction: Step | None = None
        """The step of the newest compaction. It needs no opener, and can stand in for one."""
        self.floor = -UNBOUNDED
        """The messages before this number are left out, as the compaction stands for them."""
        if on_compaction != "ignore" and (entry := history.compaction) is not None:
            (self.compaction,) = history.steps_holding([entry], with_openers=False)
            if on_compaction == "replace":
                self.floor = min(entry.seq, self.compaction.seq)
        steps = history.steps_holding(history.pins, with_openers=start_on_user)
        if pin_first_user and history.first_opener is not None:
            steps.append(Step.alone(history.first_opener))
        if on_compaction == "replace":
            steps = [step for step in steps if not self._is_older_compaction(step)]
        self.pinned = {step.seq: step for step in steps}
        self.acting_opener = self._find_acting_opener()
        """The step that states the task in a history with no user message, as after a handoff."""
        for step in steps:
            if (opener := self.opener_of(step)) is not None:
                self.pinned[opener.seq] = opener

    def opener_of(self, step: Step) -> Step | None:
        """The opener that keeping `step` brings with it."""
        if isinstance(step, Chunk):
            step = step.lead
        if step.calls or (self.start_on_user and step.kind != SYSTEM and not step.unsendable):
            if self.acting_opener is not None:
                return self.acting_opener if step.seq > self.acting_opener.seq else None
            return step.opener if self.compaction is None else self._uncompacted_opener(step)
        return None

    def _find_acting_opener(self) -> Step | None:
        """The first unpinned step, unless it is a call, a result or a setting, and so no task."""
        if self.history.first_opener is not None or self.compaction is not None:
            return None
        first = next((s for s in self.history.oldest_first() if s.seq not in self.pinned), None)
        if first is None or first.calls or first.flawed or first.entries[0].effect:
            return None
        return first

    def _uncompacted_opener(self, step: Step) -> Step | None:
        assert self.compaction is not None
        replaced = step.opener and step.opener.seq < self.floor <= step.entries[-1].seq
        return None if replaced or step.seq == self.compaction.seq else step.opener

    def _is_older_compaction(self, step: Step) -> bool:
        return step.seq < self.floor and any(entry.effect in COMPACTIONS for entry in step.entries)

    def _is_greeting(self, step: Step) -> bool:
        """Whether the assistant said it before any opener, so that `start_on: user` bars it."""
        if step.opener is not None or step.kind <= USER or self.acting_opener is not None:
            return False
        return self.compaction is None or step.entries[-1].seq < self.compaction.seq

    def newest_first(self, *, in_chunks: bool = False) -> Iterator[Step]:
        return filter(self.includes, self.walk_back(in_chunks=in_chunks))

    def oldest_first(self) -> Iterator[Step]:
        return filter(self.includes, self.walk_forward())

    def walk_back(self, *, in_chunks: bool = False) -> Iterator[Step]:
        """The history's steps from the newest, candidates or not, as far as is worth looking."""
        steps = self._in_chunks() if in_chunks else self.history.newest_first()
        if self.floor > -UNBOUNDED:
            return self._down_to_floor(steps)
        return self._until_many_greetings(steps) if self.start_on_user else steps

    def _in_chunks(self) -> Iterator[Step]:
        """A chunk is opened if the floor, or a step that may be kept by itself, is within it."""
        seqs = self._boundaries

        def holds_one(chunk: Chunk) -> bool:
            return seqs[bisect_left(seqs, chunk.seq)] <= chunk.steps[-1].seq

        return opened(self.history.newest_first(in_chunks=True), holds_one)

    @cached_property
    def _boundaries(self) -> list[int]:
        steps = [*self.required, *self.history.distant_openers()]
        return sorted([self.floor, *self.pinned, *(step.seq for step in steps), UNBOUNDED])

    def _down_to_floor(self, steps: Iterator[Step]) -> Iterator[Step]:
        """It ends with the steps that began before the compaction, but were answered after it."""
        for step in steps:
            if step.seq < self.floor:
                break
            yield step
            if step.seq == self.floor:
                break
        across = self.history.answered_across(self.floor)
        yield from filterfalse(self._is_older_compaction, reversed(across))

    def walk_forward(self) -> Iterator[Step]:
        """The same from the oldest. It jumps over a long run of greetings."""
        if self.floor > -UNBOUNDED:
            yield from self.history.oldest_first(start=self.floor)
            return
        if not self.start_on_user:
            yield from self.history.oldest_first()
            return
        opener = self.history.first_opener
        for step in self._until_many_greetings(self.history.oldest_first()):
            if opener and step.seq >= opener.seq:
                break
            yield step
        if opener:
            yield from self.history.oldest_first(start=opener.seq)

    def includes(self, step: Step) -> bool:
        if step.unsendable or step.seq in self.pinned:
            return False
        return not (self.start_on_user and step.opener is None and self._is_greeting(step))

    def _until_many_greetings(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Stop a walk after `_MAX_GREETINGS` greetings.

        Before them, only an unpinned system message could be sent, which is not worth a long read.
        """
        greetings = 0
        for step in steps:
            yield step
            greetings += self._is_greeting(step) and step.seq not in self.pinned
            if greetings == _MAX_GREETINGS:
                return

    @cached_property
    def newest(self) -> Step | None:
        """The step that holds the latest unpinned message.

        An effort is unpinned once a later one has replaced it, and must not displace the question.
        """
        spoken = (step for step in self.newest_first() if step.entries[0].effect != EFFORT)
        step = next(spoken, None) or next(self.newest_first(), None)
        if step is None:
            return None
        late = filter(self.includes, self.history.answered_after(step))
        sendable = filterfalse(self._is_older_compaction, late)
        return max(sendable, key=lambda other: other.entries[-1].seq, default=step)

    @cached_property
    def required(self) -> list[Step]:
        """The unpinned steps that a window keeps whatever its strategy."""
        steps = [self.newest] if self.newest else []
        if self.compaction is not None and self.compaction.seq not in self.pinned:
            steps.append(self.compaction)
        return steps

    @property
    def lacks_opener(self) -> bool:
        """Whether there is something to send, but no user message for it to start on."""
        if self.acting_opener is not None:
            return self.start_on_user
        unpinned = (step for step in self.walk_back() if step.seq not in self.pinned)
        return self.newest is None and any(not step.unsendable for step in unpinned)

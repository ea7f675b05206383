"""The interface between Transom and a strategy: what `apply` is given, and what it returns."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import takewhile
from operator import attrgetter
from typing import Any, Protocol, Self, runtime_checkable

from transom.messages import jsontext
from transom.window.candidates import Candidates
from transom.window.chunks import Chunk, last_step, opened, split
from transom.window.costs import StepCosts
from transom.window.history import require_bodies
from transom.window.policy import Rules
from transom.window.sizes import MAX_BYTES, MAX_MESSAGES, UNBOUNDED, Size, total
from transom.window.steps import Step

_NO_BOUNDS = Size(UNBOUNDED, UNBOUNDED, UNBOUNDED)


class Selection:
    """A running total of steps. It starts with the newest, and each step brings its opener."""

    def __init__(self, candidates: Candidates, costs: StepCosts, room: Size) -> None:
        self.steps: dict[int, Step] = {}
        """By number. A chunk is there under that of its first step."""
        self.brought: set[int] = set()
        """The openers that came with another step, and have not been taken since."""
        self.refused: Size | None = None
        """The size that the selection would have had with the last step that did not fit."""
        self.refused_step: Step | None = None
        self.size = Size()
        self._candidates = candidates
        self._costs = costs
        self._room = _NO_BOUNDS
        self.fill(candidates.required)
        self._room = room

    @property
    def room(self) -> Size:
        return self._room

    def add(self, step: Step) -> bool:
        """Take `step` if it fits, and say whether it did."""
        return self.fill([step])[1] is None

    def fill(
        self, steps: Iterable[Step], *, sliding: bool = False
    ) -> tuple[list[Step], Step | None]:
        """Take steps while they fit. Returns those taken, and the first that did not fit.

        `sliding` says that the steps run from the newest back. Room that clearing has just freed
        is then left unused; `StepCosts.held_back` says why. Nor does the cut move back.
        A chunk is taken whole if its size is known and it fits. Otherwise its parts are tried.
        """
        # This loop runs for every step of every window, so it uses local names and plain integers.
        costs, kept, taken = self._costs, self.steps, list[Step]()
        opener_of, pinned = self._candidates.opener_of, self._candidates.pinned
        holds_back = sliding and costs.holds_back
        tokens, messages, length = self.size.tokens, self.size.messages, self.size.bytes
        room, freed, floor = self._room, 0, costs.dropped_through if sliding else -UNBOUNDED
        # `parts` is a stack of the parts of opened chunks, with the newest on top.
        rest, parts = iter(steps), list[Step]()
        while (step := parts.pop() if parts else next(rest, None)) is not None:
            inner = None
            if isinstance(step, Chunk):
                if not costs.knows(step):
                    parts += step.parts
                    continue
                inner = self._brought_from(step)
            frees = costs.freed(step) if holds_back and step.calls else 0
            if step.seq not in kept or inner:
                size, opener = costs.cost(step), opener_of(step)
                if opener is not None and (opener.seq in kept or opener.seq in pinned):
                    opener = None
                if opener is not None:
                    size += costs.cost(opener)
                if inner is not None:  # It has been paid for already.
                    size -= costs.cost(inner)
                if (
                    tokens + size.tokens + costs.held_back(freed + frees) > room.tokens
                    or messages + size.messages > room.messages
                    or length + size.bytes > room.bytes
                    or step.seq <= floor
                ):
                    if isinstance(step, Chunk):
                        parts += step.parts
                        continue
                    self.refused, self.refused_step = Size(tokens, messages, length) + size, step
                    break
                tokens += size.tokens
                messages += size.messages
                length += size.bytes
                if inner is not None:
                    del kept[inner.seq]
                    self.brought.remove(inner.seq)
                kept[step.seq] = step
                if opener is not None:
                    kept[opener.seq] = opener
                    self.brought.add(opener.seq)
            else:
                self.brought.discard(step.seq)
            freed += frees
            taken.append(step)
        self.size = Size(tokens, messages, length)
        return taken, step

    def _brought_from(self, chunk: Chunk) -> Step | None:
        """The opener in `chunk` that is here already, because a later step brought it."""
        opener = chunk.last_opener
        return opener if opener is not None and opener.seq in self.brought else None


class Trace:
    """Records what a strategy looked at and selected, so that the planner can check its answer."""

    def __init__(self, *, in_chunks: bool = False) -> None:
        self.in_chunks = in_chunks
        """Whether the strategy is built in, and so can be trusted with chunks."""
        self.offered: dict[int, Step] = {}
        self.selections: list[Selection] = []
        self.read_the_head = False

    def offer(self, steps: Iterator[Step]) -> Iterator[Step]:
        offered = self.offered
        for step in steps:
            offered[step.seq] = step
            yield step


class ContextWindow:
    """The unpinned steps that a window may keep, and the `room` that the limits leave for them.

    Rows are read only as far as a strategy iterates. `apply` may be started several times for one
    window while they arrive, so it must have no side effects.
    """

    def __init__(
        self, candidates: Candidates, costs: StepCosts, rules: Rules, room: Size, trace: Trace
    ) -> None:
        self.room = room
        self._candidates = candidates
        self._costs = costs
        self._stride_length = rules.stride_length
        self._strides_in_messages = rules.strides_in_messages
        self._kept: list[Step] | None = None
        self._trace = trace

    @property
    def steps(self) -> list[Step]:
        """All of them, oldest first, as far back as the largest window could reach."""
        if self._kept is not None:
            return list(self._kept)
        steps, messages, length = [], 0, 0
        for step in self.newest_first():
            steps.append(step)
            messages += len(step.entries)
            length += sum(entry.size for entry in step.entries)
            if messages > MAX_MESSAGES or length > MAX_BYTES:
                break
        return steps[::-1]

    def newest_first(self) -> Iterator[Step]:
        if self._kept is not None:
            return reversed(self._kept)
        return self._trace.offer(self._candidates.newest_first())

    def _newest_chunks(self) -> Iterator[Step]:
        """Like `newest_first`, but with chunks unless a plug-in is to see the result."""
        if self._trace.in_chunks:
            return self._candidates.newest_first(in_chunks=True)
        return self.newest_first()

    def oldest_first(self) -> Iterator[Step]:
        if self._kept is not None:
            return iter(self._kept)
        self._trace.read_the_head = True
        return self._trace.offer(self._candidates.oldest_first())

    def size(self, step: Step) -> Size:
        """What `step` takes up, without its opener."""
        return self._costs.cost(step)

    def metadata(self, step: Step) -> list[dict[str, Any]]:
        """The metadata of each message of `step`."""
        require_bodies(step.entries)
        return [jsontext.decode_plain(entry.metadata or b"{}") for entry in step.entries]

    def keep(self, steps: Iterable[Step]) -> Self:
        """A window of just these steps. The newest step and openers are added to any result."""
        window = copy(self)
        window._kept = sorted(steps, key=attrgetter("seq"))
        return window

    def within(self, *, tokens: int | None = None, messages: int | None = None) -> Self:
        """The same steps, with less room. The stride lapses if it would be most of that room."""
        window, room = copy(self), self.room
        window.room = Size(
            room.tokens if tokens is None else min(tokens, room.tokens),
            room.messages if messages is None else min(messages, room.messages),
            room.bytes,
        )
        if window.room != room and not window._has_room_to_stride(room):
            window._stride_length = 0
        return window

    def _has_room_to_stride(self, wider: Size) -> bool:
        room = self.room
        if self._strides_in_messages:
            return room.tokens == wider.tokens and room.messages >= 2 * self._stride_length
        return room.messages == wider.messages and room.tokens >= 2 * self._stride_length

    def selection(self) -> Selection:
        """A selection within `room` that starts with the newest step."""
        selection = Selection(self._candidates, self._costs, self.room)
        self._trace.selections.append(selection)
        return selection

    def may_cut(self, older: Step, newer: Step) -> bool:
        """Whether the stride lets the cut fall between two neighbours from `newest_first`."""
        stride_of = self._costs.stride_of
        return not self._stride_length or stride_of(older) < stride_of(last_step(newer))

    def _cut_on_stride(self, tail: list[Step], older: Step) -> list[Step]:
        """Drop the oldest steps of `tail`, which is newest first, until the stride allows the cut.

        `older` is the step that did not fit. The stride is a share of one limit, but another limit
        or the pins may leave far less room. So it is halved until it costs at most half the room.
        The finer cuts include the coarser ones, so the cut still moves seldom, and only forwards.
        """
        if older.seq <= self._costs.dropped_through:
            return tail  # The cut is where an earlier window put it.
        length = self._stride_length
        while length:
            kept, lost = self._split_after_stride_of(older, tail, length)
            size = total(self.size(s) for s in lost if s is not self._candidates.newest)
            if (size + size).within(self.room):
                return kept
            length = length / 2 if length > 1 else 0
        return tail

    def _split_after_stride_of(
        self, older: Step, tail: list[Step], length: float
    ) -> tuple[list[Step], list[Step]]:
        stride_of = self._costs.stride_of
        stride = stride_of(older, length)
        return split(tail, lambda step: stride_of(step, length) <= stride)


def newest_that_fit(context: ContextWindow, selection: Selection, after: int | None) -> list[Step]:
    """The newest steps that fit, newest first, ending at a place where the stride allows a cut.

    It is for the built-in strategies. As a method, it would be part of the public interface.
    """
    steps = context._newest_chunks()
    if after is not None:
        steps = opened(steps, lambda chunk: chunk.seq <= after)
        steps = takewhile(lambda step: step.seq > after, steps)
    tail, older = selection.fill(steps, sliding=True)
    if older is None:
        return tail
    # A stride can be longer than all that fits under the ceiling on bytes. It then has no effect.
    at_ceiling = selection.refused and selection.refused.bytes > context.room.bytes
    if at_ceiling and not (tail and context.may_cut(older, tail[0])):
        return tail
    return context._cut_on_stride(tail, older)


@runtime_checkable
class ContextStrategy(Protocol):
    """Chooses which steps a window keeps.

    A strategy may also have `reach = (head, tail)`: the shares of the limits that it expects to
    look at from each end. Those rows are then read in the first round trip.
    """

    def apply(self, context: ContextWindow) -> ContextWindow: ...

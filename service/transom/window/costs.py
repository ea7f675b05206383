"""Which tool results a window clears or shortens, and so what each unpinned step costs."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import TypeAlias

from transom.window.candidates import Candidates
from transom.window.chunks import Chunk, expanded, opened, split
from transom.window.memo import ChunkMemo
from transom.window.policy import Rules
from transom.window.sizes import AS_IS, CLEARED, UNBOUNDED, Edit, Size, total
from transom.window.steps import PAIRING_DISTANCE, Step

Price: TypeAlias = Callable[[Step, Edit], Size]
"""Gives the size that a step has in the output, once it is repaired and edited."""


class StepCosts:
    """Decides how each tool step is edited, and gives the size of any step after that.

    Steps are looked at only when they are asked about, since that may mean reading their rows.
    """

    def __init__(
        self, candidates: Candidates, rules: Rules, price: Price, room: Size, memo: ChunkMemo
    ) -> None:
        self.edits: dict[int, Edit] = {}
        """The edits decided so far, by step."""
        self.holds_back = bool(rules.stride_length) and rules.keep_tool_results is not None
        """Whether results are cleared in jumps, so that `held_back` is not zero."""
        self.dropped_through = rules.dropped_through
        self._candidates = candidates
        self._rules = rules
        self._stride_length, self._in_messages = rules.stride_length, rules.strides_in_messages
        self._price = price
        self._room = room
        self._memo = memo
        self._sizes: dict[Step, Size] = {}
        self._long: set[Step] = set()
        """The steps whose results may have to be shortened."""
        self._unknown: dict[Chunk, Edit] = {}
        """The chunks that the memo was asked about in vain, each before its parts."""
        self._result_cap = rules.max_result_tokens
        if rules.max_result_tokens is None and rules.on_overflow == "truncate":
            self._result_cap = rules.token_limit and max(1, rules.token_limit // 4)
        self._spared = self._steps_that_keep_results()
        self._spared_from = UNBOUNDED
        """The oldest step that is known so far to be spared from clearing."""

    def cost(self, step: Step) -> Size:
        size = self._sizes.get(step)
        if size is None:
            if isinstance(step, Chunk):
                return self._sizes[step] if self.knows(step) else total(map(self.cost, step.parts))
            size = self._tool_cost(step) if step.calls else self._price(step, AS_IS)
            self._sizes[step] = size
        return size

    def knows(self, chunk: Chunk) -> bool:
        """Whether an earlier window priced the chunk, with one edit for all its tool steps."""
        if chunk in self._sizes:
            return True
        seqs = chunk.tool_seqs
        edit = self._clearing(seqs[-1]) if seqs else AS_IS
        if seqs and self._clearing(seqs[0]) is not edit:
            return False
        if (size := self._memo.get(chunk, ("size", edit, self._result_cap))) is None:
            self._unknown[chunk] = edit
            return False
        self._sizes[chunk] = size
        if edit is not AS_IS:
            self.edits |= dict.fromkeys(seqs, edit)
        return True

    def remember_chunks(self) -> None:
        """Tell the memo the size of each chunk whose parts have all been priced by now."""
        for chunk, edit in reversed(self._unknown.items()):
            if all(part in self._sizes and part not in self._long for part in chunk.parts):
                self._sizes[chunk] = size = total(map(self.cost, chunk.parts))
                self._memo.put(chunk, ("size", edit, self._result_cap), size)

    def stride_of(self, step: Step | None, length: float | None = None) -> int:
        """The number of the stride in which a step begins, counted from the session's start."""
        return int(round(self._position(step) / (length or self._stride_length), 9))

    def _position(self, step: Step | None) -> int:
        return self._candidates.history.position(step, in_messages=self._in_messages)

    def held_back(self, freed: int) -> int:
        """How many of the tokens that clearing has `freed` are not yet used by new messages.

        With a stride, many results are cleared at once. If older steps were let back into that
        room, the cut would retreat at every such jump and advance again soon after, and each move
        costs the whole cached prefix. So the room is held back for new messages.
        """
        return max(0, freed - self._growth_since_clearing) if freed else 0

    def freed(self, step: Step) -> int:
        """The tokens that the latest jump freed by clearing a tool step, or those of a chunk."""
        if not isinstance(step, Chunk):
            if not self._was_just_cleared(step):
                return 0
            before = min(self._price(step, AS_IS).tokens, self._result_cap or UNBOUNDED)
            return max(0, before - self.cost(step).tokens)

        if self._clearing(step.tool_seqs[0]) is not CLEARED:
            return 0
        if self.stride_of(step.steps[-1]) < self._stride_last_cleared:
            return 0
        # These decide which of the chunk's steps were just cleared.
        strides = self._position(step), self._stride_length, self._in_messages
        cleared = self._stride_last_cleared, min(self._spared_from, step.tool_seqs[-1] + 1)
        return self._memo.remembered(
            step,
            ("freed", self._result_cap, strides, cleared),
            lambda: sum([self.freed(part) for part in step.parts if part.calls]),
        )

    def _was_just_cleared(self, step: Step) -> bool:
        is_cleared = self._clearing(step.seq) is CLEARED
        return is_cleared and self.stride_of(step) == self._stride_last_cleared

    @cached_property
    def _stride_last_cleared(self) -> int:
        steps = self._newest_first(lambda chunk: chunk.calls and not self._is_spared(chunk))
        return self.stride_of(next(s for s in steps if s.calls and not self._is_spared(s)))

    @cached_property
    def _growth_since_clearing(self) -> int:
        """How many tokens have been added since results were last cleared.

        That much of the freed room is in use again. The results of one stride are cleared when
        `keep_tool_results` tool steps have followed it, so the count starts at the last of those.
        """
        steps = self._newest_first(lambda chunk: not self._is_spared(chunk))
        spared = list(takewhile(self._is_spared, steps))
        if keep := self._rules.keep_tool_results:
            tool_steps = (step for step in expanded(reversed(spared)) if step.calls)
            since = next(islice(tool_steps, keep - 1, None))
            spared, _ = split(spared, lambda step: step.seq < since.seq)
        return sum([self.cost(step).tokens for step in spared])

    def _newest_first(self, must_open: Callable[[Chunk], object]) -> Iterator[Step]:
        return opened(self._candidates.newest_first(in_chunks=True), must_open)

    def _is_spared(self, step: Step) -> bool:
        return step.seq >= self._spared_from

    def _tool_cost(self, step: Step) -> Size:
        edit = self._clearing(step.seq)
        size = self._price(step, edit)
        if edit is AS_IS and self._result_cap and size.tokens > self._result_cap:
            self._long.add(step)
            if self._rules.max_result_tokens or self._must_give_way(step, size):
                edit = Edit(result_tokens=self._result_cap)
                size = self._price(step, edit)
        if edit is not AS_IS:
            self.edits[step.seq] = edit
        return size

    def _must_give_way(self, step: Step, size: Size) -> bool:
        """Whether a step's long results are shortened, though the policy does not ask for that.

        The newest step is spared if it fits. If not, it has to be cut anyway, and is cut as it will
        be in later windows, which leaves room for the steps before it.
        """
        candidates = self._candidates
        if step is not candidates.newest:
            return not self._history_fits
        opener = candidates.opener_of(step)
        if opener is not None and opener.seq not in candidates.pinned:
            size += self.cost(opener)
        own = {step.seq, opener and opener.seq}
        others = (other for other in candidates.newest_first() if other.seq not in own)
        return size.tokens > self._room.tokens and next(others, None) is not None

    @cached_property
    def _history_fits(self) -> bool:
        size = Size()
        for step in self._newest_first(lambda chunk: not self.knows(chunk)):
            if isinstance(step, Chunk):
                size += self.cost(step)
            else:
                size += self._price(step, self._clearing(step.seq) if step.calls else AS_IS)
            if not size.within(self._room) or step.seq <= self.dropped_through:
                return False
        return True

    def _clearing(self, seq: int) -> Edit:
        """The edit for the results of the step with this number."""
        if self._rules.keep_tool_results is None:
            return AS_IS
        while self._spared_from > seq:
            if (earlier := next(self._spared, None)) is None:
                return CLEARED
            self._spared_from = earlier
        return AS_IS

    def _steps_that_keep_results(self) -> Iterator[int]:
        """The numbers of the steps that clearing spares, newest first.

        They run back to the `keep_tool_results`-th tool step, and with a stride, on to the start
        of that step's stride.
        """
        wanted, last, tokens = self._rules.keep_tool_results or 0, None, 0
        for seen, last in enumerate(self._candidates.newest_first() if wanted else ()):
            yield last.seq
            wanted -= last.calls > 0
            if not wanted:
                break
            tokens += sum(entry.tokens for entry in last.entries)
            if seen > PAIRING_DISTANCE and not Size(tokens, seen).within(self._room):
                # The window is full and still has too few tool steps, so spare all of them
                # rather than read the whole history in search of more.
                yield -UNBOUNDED
        if not wanted and self._stride_length:
            yield from self._rest_of_stride(last)

    def _rest_of_stride(self, last: Step | None) -> Iterator[int]:
        """The numbers of the steps or chunks before `last` that begin in the same stride."""
        stride = self.stride_of(last)
        for step in self._newest_first(lambda chunk: self.stride_of(chunk) < stride):
            if self.stride_of(step) < stride:
                return
            if last is None or step.seq < last.seq:
                yield step.seq

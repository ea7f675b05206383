"""Which tool results a window clears or shortens, and so what each unpinned step costs."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import TypeAlias

from transom.window.candidates import Candidates
from transom.window.policy import Rules
from transom.window.sizes import AS_IS, CLEARED, UNBOUNDED, Edit, Size
from transom.window.steps import PAIRING_DISTANCE, Step

Price: TypeAlias = Callable[[Step, Edit], Size]
"""Gives the size that a step has in the output, once it is repaired and edited."""


class StepCosts:
    """Decides how each tool step is edited, and gives the size of any step after that.

    Steps are looked at only when they are asked about, since that may mean reading their rows.
    """

    def __init__(self, candidates: Candidates, rules: Rules, price: Price, room: Size) -> None:
        self.edits: dict[int, Edit] = {}
        """The edits decided so far, by step."""
        self.holds_back = bool(rules.stride_length) and rules.keep_tool_results is not None
        """Whether results are cleared in jumps, so that `held_back` applies."""
        self.dropped_through = rules.dropped_through
        self._candidates = candidates
        self._rules = rules
        self._price = price
        self._room = room
        self._sizes: dict[int, Size] = {}
        self._result_cap = rules.max_result_tokens
        if rules.max_result_tokens is None and rules.on_overflow == "truncate":
            self._result_cap = rules.token_limit and max(1, rules.token_limit // 4)
        self._spared = self._steps_that_keep_results()
        self._spared_from = UNBOUNDED
        """The oldest step that is known so far to be spared from clearing."""

    def cost(self, step: Step) -> Size:
        size = self._sizes.get(step.seq)
        if size is None:
            size = self._tool_cost(step) if step.calls else self._price(step, AS_IS)
            self._sizes[step.seq] = size
        return size

    def stride_of(self, step: Step | None, length: float | None = None) -> int:
        """The number of the stride in which a step begins, counted from the session's start."""
        in_messages = self._rules.strides_in_messages
        position = self._candidates.history.position(step, in_messages=in_messages)
        return int(round(position / (length or self._rules.stride_length), 9))

    def held_back(self, step: Step) -> int:
        """The tokens that clearing `step` freed, and that new messages have not used up yet.

        With a stride, many results are cleared at once. If older steps were let back into that
        room, the cut would retreat at every such jump and advance again soon after, and each move
        costs the whole cached prefix. So the room is held back for new messages.
        """
        return self._held.get(step.seq, 0) if self._clearing(step) is CLEARED else 0

    @cached_property
    def _held(self) -> dict[int, int]:
        held, grown = {}, self._growth_since_clearing()
        for step in self._last_cleared():
            before = min(self._price(step, AS_IS).tokens, self._result_cap or UNBOUNDED)
            freed = max(0, before - self.cost(step).tokens)
            held[step.seq], grown = max(0, freed - grown), max(0, grown - freed)
        return held

    def _growth_since_clearing(self) -> int:
        """How many tokens have been added since results were last cleared.

        That much of the freed room is in use again. The results of one stride are cleared when
        `keep_tool_results` tool steps have followed it, so the count starts at the last of those.
        """
        spared = list(takewhile(self._is_spared, self._candidates.newest_first()))
        keep = self._rules.keep_tool_results
        since = [step.seq for step in spared if step.calls][-keep] if keep else -UNBOUNDED
        return sum(self.cost(step).tokens for step in spared if step.seq >= since)

    def _last_cleared(self) -> Iterator[Step]:
        """The tool steps that the latest jump cleared, newest first."""
        stride = None
        for step in dropwhile(self._is_spared, self._candidates.newest_first()):
            if stride not in (None, self.stride_of(step)):
                return
            if step.calls:
                stride = self.stride_of(step)
                yield step

    def _is_spared(self, step: Step) -> bool:
        return step.seq >= self._spared_from

    def _tool_cost(self, step: Step) -> Size:
        edit = self._clearing(step)
        size = self._price(step, edit)
        is_long = edit is AS_IS and self._result_cap and size.tokens > self._result_cap
        if is_long and (self._rules.max_result_tokens or self._must_give_way(step, size)):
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
        for step in self._candidates.newest_first():
            size += self._price(step, self._clearing(step) if step.calls else AS_IS)
            if not size.within(self._room) or step.seq <= self.dropped_through:
                return False
        return True

    def _clearing(self, step: Step) -> Edit:
        if self._rules.keep_tool_results is None:
            return AS_IS
        while self._spared_from > step.seq:
            if (earlier := next(self._spared, None)) is None:
                return CLEARED
            self._spared_from = earlier
        return AS_IS

    def _steps_that_keep_results(self) -> Iterator[int]:
        """The numbers of the steps that clearing spares, newest first.

        They run back to the `keep_tool_results`-th tool step, and with a stride, on to the start
        of that step's stride.
        """
        wanted, last, tokens = self._rules.keep_tool_results, None, 0
        for seen, step in enumerate(self._candidates.newest_first()):
            if wanted:
                wanted -= step.calls > 0
                last = step
            elif not self._rules.stride_length or self.stride_of(step) < self.stride_of(last):
                return
            yield step.seq
            tokens += sum(entry.tokens for entry in step.entries)
            if wanted and seen > PAIRING_DISTANCE and not Size(tokens, seen).within(self._room):
                # The window is full and still has too few tool steps, so spare all of them
                # rather than read the whole history in search of more.
                yield -UNBOUNDED

"""Turns a history and rules into a plan. Whatever the strategy does, in every plan:

1. All pinned steps are there, unedited.
2. Steps are whole, and in the order of their numbers.
3. A step is there only with the opener that it brings.
4. The newest step is there, and so is the newest compaction, unless the policy drops them on
   overflow or asks for the pins alone.
5. The token limits hold, unless the policy asks for the pins alone.
6. The other limits hold, unless the newest step by itself passes them and the plan says so.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NoReturn, TypeAlias

import msgspec
from msgspec import Struct

from transom.errors import ContextLimitError, SetupError
from transom.messages.facts import SYSTEM
from transom.window.candidates import Candidates, OnCompaction
from transom.window.chunks import expanded, opened
from transom.window.context import ContextStrategy, ContextWindow, Selection, Trace
from transom.window.costs import Price, StepCosts
from transom.window.history import History
from transom.window.memo import ChunkMemo
from transom.window.policy import Rules, least
from transom.window.sizes import (
    AS_IS,
    MAX_BYTES,
    MAX_MESSAGES,
    UNBOUNDED,
    Edit,
    Size,
    longest_fitting,
    total,
)
from transom.window.steps import Step
from transom.window.strategies import BUILT_IN

_NOTHING = Size()
_ABOUT_PINS = (
    " System and developer messages are pinned by default. Unpin old ones, store new ones with "
    '`"pinned": false`, or send text that is for one turn as `instructions`.'
)

Limit: TypeAlias = Literal["budget", "message_limit", "size_limit", "provider_limit"]


class Plan(Struct):
    """The steps that a window keeps, and how they are edited. Sets hold steps' numbers."""

    steps: list[Step]
    """In order. Unsendable steps that lie among the kept ones are included, to be warned of."""
    parts: list[Step]
    """The same, with chunks in place of some."""
    edits: dict[int, Edit]
    pinned: set[int]
    openers: set[int]
    """The steps that are kept only because another brought them."""
    warnings: list[str]
    tokens: int
    """The tokens of the whole request, not counting any room that was reserved."""
    drops: bool
    """Whether any stored message is left out."""
    last_dropped: int | None = None
    """The number of the last message in the newest step that is left out, if one is."""
    limit: Limit | None = None
    """The limit that kept steps out, if one did."""
    passed_over: Sequence[Step] = ()
    """The steps that the strategy left out before it reached that limit."""
    bytes: int = 0
    """The most that the steps take."""
    compaction: int | None = None
    """The number of the newest compaction's step, if the plan was made to keep it and does."""
    floor: int | None = None
    """The number before which messages are left out because that compaction stands for them."""
    has_acting_opener: bool = False
    """Whether the first unpinned step is the opener, so that `start_on` leaves nothing out."""
    dropped_through: int | None = None
    """The number of the step in which `last_dropped` is."""


class Planner:
    """Plans windows of one history. `overhead` is the request's tokens outside the history.

    `held` is left free under every limit, for the placeholders that a dialect puts between steps.
    `max_bytes` lowers the ceiling, where the provider would refuse more.
    """

    def __init__(
        self,
        history: History,
        rules: Rules,
        price: Price,
        memo: ChunkMemo,
        overhead: int,
        held: Size = _NOTHING,
        max_bytes: int = UNBOUNDED,
        on_compaction: OnCompaction = "ignore",
    ) -> None:
        self._max_bytes = min(max_bytes, MAX_BYTES)
        self._held = held
        overhead += held.tokens
        self._rules = rules
        self._reserved = _NOTHING
        self._price = price
        self._memo = memo
        self._candidates = Candidates(
            history,
            start_on_user=rules.start_on == "user",
            pin_first_user=rules.pin_first_user,
            on_compaction=on_compaction,
        )
        pins = self._candidates.pinned.values()
        length = sum(entry.size for step in pins for entry in step.entries)
        if length > self._max_bytes:
            tokens = sum(entry.tokens for step in pins for entry in step.entries)
            self._refuse("The pinned messages", "size", overhead + tokens)
        self._fixed = total(price(step, AS_IS) for step in pins) + Size(tokens=overhead)
        if not rules.pinned_only and self.free_tokens < 0:
            remedy = _ABOUT_PINS if sum(step.kind == SYSTEM for step in pins) > 1 else ""
            self._refuse("The pinned messages", "max_tokens", self._fixed.tokens, remedy)

    @property
    def free_tokens(self) -> int:
        """What the budget leaves beside the pinned messages."""
        budget = self._rules.max_tokens
        return UNBOUNDED if budget is None else budget - self._fixed.tokens

    @property
    def spare_tokens(self) -> int:
        """The most that `plan` can reserve without taking from the newest step."""
        if self._rules.pinned_only:
            return 0
        newest = self._context(self._room(_NOTHING), Trace())[0].selection().size.tokens
        return max(0, self.free_tokens - min(newest, self._rules.window_tokens or newest))

    def plan(self, strategy: ContextStrategy, reserve: Size = _NOTHING) -> Plan:
        """Choose the steps, leaving `reserve` free for messages from outside the history."""
        if self._rules.pinned_only:
            plan, budget = self._assemble({}, {}, _NOTHING, []), self._rules.max_tokens
            plan.limit = "budget" if budget is not None and budget <= 0 else "message_limit"
            return plan
        self._reserved = reserve
        room, trace = self._room(reserve), Trace(in_chunks=type(strategy) in BUILT_IN)
        context, costs = self._context(room, trace)
        selection = context.selection()
        if not selection.size.within(room):
            plan = self._overflow(selection, costs, room)
            plan.limit = self._limit_passed(selection.size, room)
            return plan
        chosen = self._run(strategy, context, trace)
        chosen_seqs = {step.seq for step in chosen} | self._required_seqs()
        theirs = trace.selections[-1]
        if theirs.steps.keys() == chosen_seqs | theirs.brought and theirs.size.within(room):
            selection = theirs  # Adding the chosen steps again would give the same result.
        else:
            selection.fill(chosen)
        costs.remember_chunks()
        ceiling = any(self._over_ceiling(s.refused) for s in trace.selections if s.refused)
        warnings: list[str] = [self._ceiling] if ceiling else []
        warnings += ["no_user_message"] if self._candidates.lacks_opener else []
        plan = self._assemble(selection.steps, costs.edits, selection.size, warnings, trace)
        plan.openers = selection.brought - chosen_seqs
        if full := next((s for s in (selection, theirs) if s.refused_step), None):
            self._note_limit(plan, full, trace)
        return plan

    def cut(self, plan: Plan) -> int | None:
        """The number after which `plan` keeps every step, or None if it drops nothing.

        A summary must reach this far to leave no gap before the window's newest messages.
        """
        kept, start = {part.seq: part for part in plan.parts}, None
        for step in () if self._rules.pinned_only else self._newest_first(kept):
            if step.seq not in kept:
                return None if start is None else min(start - 1, step.entries[-1].seq)
            start = step.seq
        return None

    def _note_limit(self, plan: Plan, full: Selection, trace: Trace) -> None:
        assert full.refused is not None
        assert full.refused_step is not None
        plan.limit, reached = self._limit_passed(full.refused, full.room), full.refused_step.seq
        left_out = trace.offered.keys() - full.steps.keys()
        plan.passed_over = [trace.offered[seq] for seq in left_out if seq > reached]

    def _limit_passed(self, size: Size, room: Size) -> Limit:
        if size.tokens <= room.tokens and self._over_ceiling(size):
            return self._ceiling
        in_messages = size.tokens <= room.tokens and size.messages > room.messages
        return "message_limit" if in_messages else "budget"

    @property
    def _ceiling(self) -> Limit:
        return "size_limit" if self._max_bytes == MAX_BYTES else "provider_limit"

    @property
    def _message_limit(self) -> int | None:
        limit = self._rules.message_limit
        return limit and max(0, limit - self._held.messages)

    def _room(self, reserve: Size) -> Size:
        taken = self._fixed + reserve
        messages = least(self._message_limit, MAX_MESSAGES - taken.messages)
        window = self._rules.window_tokens and max(0, self._rules.window_tokens - self._held.tokens)
        tokens = least(window, self.free_tokens - reserve.tokens)
        return Size(tokens or 0, messages or 0, self._max_bytes - taken.bytes)

    def _context(self, room: Size, trace: Trace) -> tuple[ContextWindow, StepCosts]:
        costs = StepCosts(self._candidates, self._rules, self._price, room, self._memo)
        return ContextWindow(self._candidates, costs, self._rules, room, trace), costs

    def _required_seqs(self) -> set[int]:
        return {step.seq for step in self._candidates.required}

    def _over_ceiling(self, size: Size) -> bool:
        whole = size + self._fixed + self._reserved
        return not whole.within(Size(4 * UNBOUNDED, MAX_MESSAGES, self._max_bytes))

    @staticmethod
    def _run(strategy: ContextStrategy, context: ContextWindow, trace: Trace) -> list[Step]:
        """The steps that the strategy kept, newest first, less any that it was not offered."""
        result = strategy.apply(context)
        if not isinstance(result, ContextWindow):
            raise SetupError(f"{type(strategy).__name__}.apply must return a ContextWindow.")
        if trace.in_chunks:
            return result.steps[::-1]
        offered = trace.offered
        return [offered[step.seq] for step in reversed(result.steps) if step.seq in offered]

    def _overflow(self, selection: Selection, costs: StepCosts, room: Size) -> Plan:
        """Follow `on_overflow`: the newest step and its opener do not fit by themselves."""
        size, rules = selection.size, self._rules
        if rules.on_overflow == "drop":
            return self._assemble({}, {}, _NOTHING, ["newest_dropped"])
        if rules.on_overflow == "error":
            self._refuse_newest(size, room)
        warnings: list[str] = [self._ceiling] if self._over_ceiling(size) else []
        if self._message_limit is not None and size.messages > self._message_limit:
            warnings.append("over_message_limit")
        edits = costs.edits
        if size.tokens > room.tokens:
            edits = self._shorten(list(selection.steps.values()), edits, room)
            size = total(self._price(step, edits[seq]) for seq, step in selection.steps.items())
        plan = self._assemble(selection.steps, edits, size, warnings)
        plan.openers = selection.steps.keys() - self._required_seqs()
        return plan

    def _shorten(self, steps: list[Step], edits: dict[int, Edit], room: Size) -> dict[int, Edit]:
        """Find how long the texts of `steps` may be, so that the longest are cut first."""

        def edited(length: int) -> dict[int, Edit]:
            replace = msgspec.structs.replace
            return {s.seq: replace(edits.get(s.seq, AS_IS), text_length=length) for s in steps}

        def size(length: int) -> Size:
            trial = edited(length)
            return total(self._price(step, trial[step.seq]) for step in steps)

        if (smallest := size(0)).tokens > room.tokens:
            self._refuse_newest(smallest, room)
        return edited(
            longest_fitting(lambda n: size(n).tokens <= room.tokens, guess=4 * room.tokens)
        )

    def _assemble(
        self,
        kept: dict[int, Step],
        edits: dict[int, Edit],
        size: Size,
        warnings: list[str],
        trace: Trace | None = None,
    ) -> Plan:
        history, pinned = self._candidates.history, self._candidates.pinned
        steps = pinned | kept
        if not self._rules.pinned_only:
            steps |= self._unsendable_steps(self._walk_back(kept), kept)
        if trace and trace.read_the_head:
            steps |= self._unsendable_steps(self._candidates.walk_forward(), kept)
        ordered = [steps[seq] for seq in sorted(steps)]
        drops = (
            sum([len(step.entries) for step in ordered if not step.unsendable])
            < history.totals.messages
        )
        size += self._fixed
        tokens = size.tokens - self._held.tokens
        dropped = self._newest_dropped(kept) if drops and not self._rules.pinned_only else None
        last = dropped.entries[-1].seq if dropped else None
        plan = Plan(expanded(ordered), ordered, edits, set(pinned), set(), warnings, tokens, drops)
        plan.last_dropped, plan.bytes = last, size.bytes
        plan.has_acting_opener = self._candidates.acting_opener is not None
        plan.dropped_through = dropped.seq if dropped else None
        if (compaction := self._candidates.compaction) is not None and compaction.seq in steps:
            floor = self._candidates.floor
            plan.compaction, plan.floor = compaction.seq, floor if floor > -UNBOUNDED else None
        return plan

    def _newest_dropped(self, kept: dict[int, Step]) -> Step | None:
        return next((step for step in self._newest_first(kept) if step.seq not in kept), None)

    def _newest_first(self, kept: dict[int, Step]) -> Iterator[Step]:
        return filter(self._candidates.includes, self._walk_back(kept))

    def _walk_back(self, kept: dict[int, Step]) -> Iterator[Step]:
        """The steps, with the same chunks as `kept` has."""
        steps = self._candidates.walk_back(in_chunks=True)
        return opened(steps, lambda chunk: kept.get(chunk.seq) is not chunk)

    def _unsendable_steps(self, steps: Iterator[Step], kept: dict[int, Step]) -> dict[int, Step]:
        """Those between one end of the history and the first step that was dropped."""
        found = {}
        for step in steps:
            if step.unsendable:
                found[step.seq] = step
            elif step.seq not in kept and self._candidates.includes(step):
                break
        return found

    def _refuse_newest(self, size: Size, room: Size) -> NoReturn:
        rules = self._rules
        if size.tokens > room.tokens:
            limit = "window_size" if room.tokens == rules.window_tokens else "max_tokens"
        elif self._over_ceiling(size):
            limit = "size"
        else:
            limit = "max_messages" if room.messages == rules.max_messages else "window_size"
        what = "The newest step, with the pinned messages and the opener that it brings,"
        self._refuse(what, limit, self._fixed.tokens + size.tokens)

    def _refuse(self, what: str, limit: str, required_tokens: int, remedy: str = "") -> NoReturn:
        bound = (
            f"a window's ceiling of {MAX_MESSAGES} messages or {self._max_bytes // 2**20} MiB"
            if limit == "size"
            else f"`{limit}` of {getattr(self._rules, limit)}"
        )
        raise ContextLimitError(
            f"{what} cannot fit within {bound}; the request would take {required_tokens} tokens."
            + remedy,
            limit=limit,
            required_tokens=required_tokens,
            max_tokens=self._rules.max_tokens,
        )

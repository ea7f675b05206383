"""Makes one window: plans it, lays it out, and starts again if that changes what things cost."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from transom.compose import omissions, report
from transom.compose.calibration import Estimate, Measurement
from transom.compose.inserts import Block, Insert, Room, Supplement, fit_supplements
from transom.compose.layout import Layout
from transom.compose.media_cut import MediaCut
from transom.compose.notes import Note, Notes
from transom.compose.render import Renderer
from transom.compose.result import DroppedRange, IdOf, Window
from transom.compose.result_refs import ResultNamer, offers_tool
from transom.compose.target import Target
from transom.compose.thinking import Thinking, up_to
from transom.errors import ContextLimitError
from transom.messages.facts import SYSTEM
from transom.tokens.counter import Count
from transom.tokens.definitions import dumped
from transom.window.candidates import OnCompaction
from transom.window.history import History
from transom.window.planner import Plan, Planner
from transom.window.policy import Policy, Rules
from transom.window.registry import strategy_named
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED, Size, total


def _described(value: Any) -> Any:
    """`trim_messages` takes an SDK's own objects as tools, and a `repr` may leave out fields."""
    return repr(value if isinstance(value, type) else dumped(value))


_UNDERSHOOT = 0.98
"""A corrected window aims a little below its budget, so that few tries are needed."""

_ROUGH_JSON = msgspec.json.Encoder(enc_hook=_described)


class Extras(Struct, frozen=True, dict=True):
    """What a request to the model holds besides the history."""

    instructions: str | None = None
    tools: Any = None
    tool_choice: Any = None
    response_format: Any = None

    @property
    def size(self) -> int:
        """Roughly how many bytes there are to count."""
        return len(self._definitions) + len(self.instructions or "")

    @property
    def digest(self) -> int:
        """A hash of all but the instructions."""
        return hash(self._definitions)

    @cached_property
    def _definitions(self) -> bytes:
        definitions = (self.tools, self.tool_choice, self.response_format)
        return b"" if definitions == (None,) * 3 else _ROUGH_JSON.encode(definitions)


class Served(Struct, frozen=True):
    """What a session needs in order to remember a window."""

    note: Note
    layout: Layout


class _Attempt(Struct, kw_only=True):
    """What one try at a window assumes. Each field moves one way only, so the tries end."""

    media: MediaCut
    on_compaction: OnCompaction
    stale_before: int | None
    escapes_tags: bool = False
    held: Size = Size()
    """The room that is left for the dialect's placeholders."""
    credit: int
    """By how many tokens the count is expected to be too high, going by reported usage."""


class Composer:
    """One request for a window. `compose` may raise `NeedRows`, and can then be called again."""

    def __init__(self, policy: Policy, target: Target, extras: Extras, *, records: bool) -> None:
        model = target.counter.model
        # A guess may be far too low, so it never cuts a window that has a limit of its own.
        input_limit = model.known_limit if policy.has_limit else model.input_limit
        self.rules = Rules.of(policy, input_limit=input_limit, start_on=target.output.start_on)
        self.strategy = strategy_named(self.rules.strategy)
        self.target = target
        self.supplements: Sequence[Supplement] = ()
        """Set this before `compose`, to have the window hold more than the history."""
        self.cut: int | None = None
        """Set by `compose` under `auto_summary`: how far a summary must reach to leave no gap."""
        self.notes = Notes()
        """Set this before `compose`, to have the window go by what earlier turns have shown."""
        self.takes_note = False
        self.served: Served | None = None
        """Set by `compose` if `takes_note` is true."""
        self._extras = extras
        self._records = records

    @property
    def size(self) -> int:
        """Roughly how many bytes `compose` works on, besides the history's."""
        return self._extras.size + sum(supplement.size for supplement in self.supplements)

    def bytes_to_count(self, entries: Sequence[Entry]) -> int:
        """Roughly how much text `compose` may have to count or cut, which is its slowest work."""
        stamp = None if self.target.converts else self.target.counter.stamp
        long = self.rules.max_result_tokens or (self.rules.token_limit or UNBOUNDED) // 4
        sizes = [e.size for e in entries if e.stamp != stamp or (e.tokens > long and not e.pinned)]
        return self.size + sum(sizes)

    def compose(self, history: History, id_of: IdOf, edited_through: int | None) -> Window:
        """`edited_through` is the number of the last message at the time of the latest edit."""
        mode, tools, removed = self.rules.thinking, self._extras.tools, self.notes.removed_thinking
        thinking = Thinking(self.target, mode, tools, removed, edited_through)
        counter = self.target.counter
        measured = self.notes.measurement_for(counter.model.name, counter.stamp)
        self._hold_cut(self._earlier_cut() if measured or (thinking.is_bound and removed) else None)
        history.memoiser.use((self.target, self._can_read_results))
        keeps_old = counter.model.keeps_old_reasoning
        attempt = _Attempt(
            media=MediaCut(self.target, self._extras.size),
            on_compaction=self._on_compaction(history),
            stale_before=None if keeps_old else history.last_opener(),
            credit=max(0, measured.excess) if measured else 0,
        )
        while True:
            renderer = Renderer(
                self.target,
                history.memoiser,
                removed_thinking=thinking.removed,
                stale_before=attempt.stale_before,
                last_seq=history.totals.last_seq,
                escape_tags=attempt.escapes_tags,
                media=attempt.media,
                current=history.current,
                new_namer=partial(self._new_namer, has_session=id_of is not None),
            )
            layout = self._lay_out(history, renderer, attempt, id_of)
            if attempt.on_compaction == "keep" and not (layout and self._is_whole(layout.plan)):
                attempt.on_compaction = "replace"
                attempt.media = MediaCut(self.target, self._extras.size)
            elif layout and not self._revise(attempt, layout, thinking, measured):
                break
        if self.takes_note:
            self.served = Served(self._note(history, layout, thinking), layout)
        window = self._window(layout, measured.excess_in(layout) if measured else 0)
        if self._records:
            window.dropped.ranges = self._dropped_ranges(history, layout, renderer, id_of, attempt)
        return window

    def _new_namer(self, *, has_session: bool) -> ResultNamer | None:
        return ResultNamer(has_session=has_session) if self._can_read_results else None

    @cached_property
    def _can_read_results(self) -> bool:
        key = "reads results", self._extras.digest
        return self.target.remembered(key, partial(offers_tool, self._extras.tools))

    def _revise(
        self, attempt: _Attempt, layout: Layout, thinking: Thinking, measured: Measurement | None
    ) -> bool:
        """Correct the first assumption that `layout` has proved wrong. False if there is none."""
        added, held = layout.added, attempt.held
        if not attempt.escapes_tags and layout.history_imitates_a_block():
            attempt.escapes_tags = True
        elif attempt.stale_before is not None and layout.revives_reasoning(attempt.stale_before):
            attempt.stale_before = None
        elif layout.overruns() and not added.within(held):
            attempt.held = Size(max(held.tokens, added.tokens), max(held.messages, added.messages))
        elif measured and (credit := self._credit_needed(layout, measured)) < attempt.credit:
            attempt.credit = credit
        elif (stale := thinking.remove_stale(layout)) is not None:
            # The room that this frees is left for new messages. If dropped ones came back into it,
            # the thinking would have been lost for nothing.
            if stale.made_with is not None:
                self._hold_cut(layout.plan.dropped_through)
        else:
            return False
        return True

    def _credit_needed(self, layout: Layout, measured: Measurement) -> int:
        """The most credit that a new plan may take, if this one's corrected count is too high."""
        budget, excess = self.rules.max_tokens or UNBOUNDED, measured.excess_in(layout)
        fits = self.rules.pinned_only or layout.token_count - excess <= budget
        if fits:
            return UNBOUNDED
        if excess >= 0:
            return 0
        # A smaller window falls short by less, so taking off the whole shortfall would waste room.
        share = _UNDERSHOOT * budget / (layout.token_count - excess)
        return max(excess, int(layout.token_count * share) - budget)

    def _hold_cut(self, dropped_through: int | None) -> None:
        floor = -UNBOUNDED if dropped_through is None else dropped_through
        if floor != self.rules.dropped_through:
            self.rules = msgspec.structs.replace(self.rules, dropped_through=floor)

    def _earlier_cut(self) -> int | None:
        """Where the last window with the same rules was cut, unless messages have been edited."""
        notes = (n for n in self.notes.recent if n.setup == self._setup and not n.is_outdated)
        return next((note.dropped_through for note in notes), None)

    @cached_property
    def _setup(self) -> int:
        """A hash of all that decides the cut. `record` is left out, so a preview shares it."""
        rules = msgspec.structs.replace(self.rules, record=False, dropped_through=0)
        target = self.target
        return crc32(_ROUGH_JSON.encode([rules, target.counter.model.name, target.output.name]))

    def _note(self, history: History, layout: Layout, thinking: Thinking) -> Note:
        return Note(
            model=self.target.counter.model.name,
            stamp=self.target.counter.stamp,
            setup=self._setup,
            last_seq=history.totals.last_seq,
            dropped_through=layout.plan.dropped_through,
            estimate=Estimate.of(layout),
            prefix=thinking.prefix_of_reply(layout),
            removed_thinking=up_to(thinking.removed, history.totals.last_seq),
        )

    def _on_compaction(self, history: History) -> OnCompaction:
        """What to try first. The messages that a compaction replaces stay only if all else fits."""
        if history.compaction is None:
            return "ignore"
        if self.target.converts:
            return "keep" if self.target.source.readable_compaction else "ignore"
        return "replace" if history.has_signed_compaction else "keep"

    def _is_whole(self, plan: Plan) -> bool:
        cut_to_fit = not self.rules.max_result_tokens and any(
            edit.result_tokens for edit in plan.edits.values()
        )
        return not (plan.limit or plan.last_dropped is not None or cut_to_fit)

    def _lay_out(
        self, history: History, renderer: Renderer, attempt: _Attempt, id_of: IdOf
    ) -> Layout | None:
        """None if more must be left out first: media, or what a compaction stands for."""
        text, media, credit = self._extras.instructions, attempt.media, attempt.credit
        inserts = Insert.of("instructions", "system", text, self.target) if text else []
        request = self._count_request(history, has_instructions=bool(inserts))
        overhead = request.tokens + sum(insert.tokens for insert in inserts) - credit
        try:
            planner = Planner(
                history,
                self.rules,
                renderer.price,
                renderer.chunks,
                overhead,
                attempt.held,
                media.max_bytes,
                attempt.on_compaction,
            )
            plan, blocks = self._plan(planner)
        except ContextLimitError:
            if attempt.on_compaction == "keep" or media.tighten_essentials():
                return None
            raise
        beside = sum(block.size.bytes for block in blocks)
        if media.tighten(plan, renderer.bytes_sent, history.totals.written_messages, beside):
            return None
        blocks = [block.filled(history, plan) for block in blocks]
        if history.compaction is not None and plan.compaction is None:
            plan.warnings.append("compaction_dropped")
        self.cut = planner.cut(plan) if self.rules.auto_summary else None
        return Layout(
            history,
            plan,
            renderer,
            self.target,
            self.rules,
            inserts,
            blocks,
            request,
            credit,
            id_of,
        )

    def _plan(self, planner: Planner) -> tuple[Plan, list[Block]]:
        """Fit the supplements, then the history, and both again if the plan changes their size."""
        if not self.supplements:
            return planner.plan(self.strategy), []
        room = Room(self.target, self.rules, planner.free_tokens, planner.spare_tokens)
        reserved = total(block.size for block in fit_supplements(self.supplements, room))
        plan = planner.plan(self.strategy, reserved)
        blocks = fit_supplements(self.supplements, msgspec.structs.replace(room, plan=plan))
        if (needed := total(block.size for block in blocks)) != reserved:
            plan = planner.plan(self.strategy, needed)
        return plan, blocks

    def _count_request(self, history: History, *, has_instructions: bool) -> Count:
        """Count what is in no message: the tool definitions and the framing of the request."""
        extras = self._extras
        if not (history.totals.messages or has_instructions or extras.tools or self.supplements):
            return Count(0, exact=True)
        has_system = has_instructions or any(p.pinned and p.kind == SYSTEM for p in history.pins)
        count = partial(
            self.target.counter.request,
            has_system=has_system,
            tools=extras.tools,
            tool_choice=extras.tool_choice,
            response_format=extras.response_format,
        )
        key = "request", self.target.counter, has_system, extras.digest
        return self.target.remembered(key, count)

    def _dropped_ranges(
        self, history: History, layout: Layout, renderer: Renderer, id_of: IdOf, attempt: _Attempt
    ) -> list[DroppedRange]:
        plan = layout.plan
        if plan.drops and self.rules.stride_length:
            rules = msgspec.structs.replace(self.rules, stride=0, dropped_through=-UNBOUNDED)
            limits = Size(), attempt.media.max_bytes, attempt.on_compaction
            planner = Planner(
                history, rules, renderer.price, renderer.chunks, layout.overhead, *limits
            )
            plan = planner.plan(self.strategy, total(block.size for block in layout.blocks))
        return omissions.dropped_ranges(history, self.rules, layout.fates(), plan, id_of)

    def _window(self, layout: Layout, excess: int) -> Window:
        layout.settle_cache_marks(self._extras.tools)
        window = layout.window(records=self._records)
        is_empty = not (layout.placed or self._extras.tools)
        window.token_count = 0 if is_empty else window.token_count - excess
        if self._records:
            counts = layout.request.tokens, layout.token_count, window.token_count
            window.usage = report.breakdown(layout.placed, *counts)
        return window

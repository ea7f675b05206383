"""Makes one window: plans it, lays it out, and starts again if that changes what things cost."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from transom.compose import omissions, report
from transom.compose.inserts import Block, Insert, Room, Supplement, fit_supplements
from transom.compose.layout import Layout
from transom.compose.media_cut import MediaCut
from transom.compose.render import Renderer
from transom.compose.result import DroppedRange, IdOf, Window
from transom.compose.target import Target
from transom.errors import ContextLimitError
from transom.messages.facts import SYSTEM, THINKING
from transom.tokens.counter import Count
from transom.window.candidates import OnCompaction
from transom.window.history import History
from transom.window.planner import Plan, Planner
from transom.window.policy import Policy, Rules
from transom.window.registry import strategy_named
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED, Size, total

# `trim_messages` takes an SDK's own objects as tools.
_ROUGH_JSON = msgspec.json.Encoder(enc_hook=repr)


class Extras(Struct, frozen=True):
    """What a request to the model holds besides the history."""

    instructions: str | None = None
    tools: Any = None
    tool_choice: Any = None
    response_format: Any = None

    @property
    def size(self) -> int:
        """Roughly how many bytes there are to count."""
        definitions = (self.tools, self.tool_choice, self.response_format)
        length = len(_ROUGH_JSON.encode(definitions)) if any(definitions) else 0
        return length + len(self.instructions or "")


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
        strip = self.rules.thinking == "strip"
        keeps_old = self.target.counter.model.keeps_old_reasoning
        stale_before = None if keeps_old else history.last_opener()
        escape, held, media = False, Size(), MediaCut(self.target, self._extras.size)
        on_compaction = self._on_compaction(history)
        while True:
            renderer = Renderer(
                self.target,
                strip_thinking=strip,
                stale_before=stale_before,
                last_seq=history.totals.last_seq,
                escape_tags=escape,
                media=media,
                current=history.current,
            )
            layout = self._lay_out(history, renderer, held, media, on_compaction)
            if on_compaction == "keep" and not (layout and self._is_whole(layout.plan)):
                on_compaction, media = "replace", MediaCut(self.target, self._extras.size)
                continue
            if layout is None:
                continue
            if not escape and layout.history_imitates_a_block():
                escape = True
            elif not strip and self._breaks_thinking(layout, edited_through):
                strip = True
            elif stale_before is not None and layout.revives_reasoning(stale_before):
                stale_before = None
            elif layout.overruns() and not layout.added.within(held):
                added = layout.added
                held = Size(max(held.tokens, added.tokens), max(held.messages, added.messages))
            else:
                window = self._window(layout, id_of)
                if self._records:
                    window.dropped.ranges = self._dropped_ranges(
                        history, layout, renderer, id_of, media.max_bytes, on_compaction
                    )
                return window

    def _on_compaction(self, history: History) -> OnCompaction:
        """What to try first. What a compaction stands for is kept only if nothing gives way."""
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
        self,
        history: History,
        renderer: Renderer,
        held: Size,
        media: MediaCut,
        on_compaction: OnCompaction,
    ) -> Layout | None:
        """None if more must be left out first: media, or what a compaction stands for."""
        text = self._extras.instructions
        inserts = Insert.of("instructions", "system", text, self.target) if text else []
        request = self._count_request(history, has_instructions=bool(inserts))
        overhead = request.tokens + sum(insert.tokens for insert in inserts)
        try:
            planner = Planner(
                history, self.rules, renderer.price, overhead, held, media.max_bytes, on_compaction
            )
            plan, blocks = self._plan(planner)
        except ContextLimitError:
            if on_compaction == "keep" or media.tighten_essentials():
                return None
            raise
        beside = sum(block.size.bytes for block in blocks)
        if media.tighten(plan, renderer.bytes_sent, history.totals.written_messages, beside):
            return None
        if history.compaction is not None and plan.compaction is None:
            plan.warnings.append("compaction_dropped")
        self.cut = planner.cut(plan) if self.rules.auto_summary else None
        return Layout(history, plan, renderer, self.target, self.rules, inserts, blocks, request)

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
        return self.target.counter.request(
            has_system=has_instructions or any(p.pinned and p.kind == SYSTEM for p in history.pins),
            tools=extras.tools,
            tool_choice=extras.tool_choice,
            response_format=extras.response_format,
        )

    def _breaks_thinking(self, layout: Layout, edited_through: int | None) -> bool:
        """Whether the model would refuse thinking because what came before it has changed."""
        binds = self.target.counter.model.binds_thinking and self.target.output.signs_thinking
        if self.rules.thinking != "auto" or not binds:
            return False
        first = next((one.seq for one in layout.messages if one.traits & THINKING), None)
        if first is None:
            return False
        return layout.differs_from_history() or (
            edited_through is not None and first <= edited_through
        )

    def _dropped_ranges(
        self,
        history: History,
        layout: Layout,
        renderer: Renderer,
        id_of: IdOf,
        max_bytes: int,
        on_compaction: OnCompaction,
    ) -> list[DroppedRange]:
        plan = layout.plan
        if plan.drops and self.rules.stride_length:
            rules = msgspec.structs.replace(self.rules, stride=0)
            price, overhead = renderer.price, layout.overhead
            planner = Planner(history, rules, price, overhead, Size(), max_bytes, on_compaction)
            plan = planner.plan(self.strategy, total(block.size for block in layout.blocks))
        return omissions.dropped_ranges(history, self.rules, layout.fates(), plan, id_of)

    def _window(self, layout: Layout, id_of: IdOf) -> Window:
        layout.settle_cache_marks(self._extras.tools)
        window = layout.window(id_of, records=self._records)
        if not (layout.placed or self._extras.tools):
            window.token_count = 0
        if self._records:
            request = layout.request.tokens
            window.usage = report.breakdown(layout.placed, window.token_count, request)
        return window

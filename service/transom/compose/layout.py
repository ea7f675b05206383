"""Puts a plan's messages and the inserts in their final order, and makes the answer from them."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from msgspec import UNSET, Raw

from transom.compose import (
    cache_marks,
    document_names,
    omissions,
    ordering,
    placement,
    report,
)
from transom.compose.drafts import DraftNotice
from transom.compose.inserts import Block, Insert, Place
from transom.compose.render import Rendered, Renderer, all_sources, with_body
from transom.compose.result import Dropped, DropReason, IdOf, Window
from transom.compose.sequence import Rendering, Sequencer
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.effects import EFFORT
from transom.messages.facts import (
    ASSISTANT,
    CACHE_MARK,
    CALL,
    ESTIMATED,
    IMITATES_TAG,
    RESULT,
    SYSTEM,
    USER,
)
from transom.tokens.counter import Count
from transom.window.history import History
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED, Size

# Every window makes these changes in the same way, so the model has only ever seen the result.
_STEADY_CHANGES = frozenset(("repaired", "converted"))
_ENDS_ON_ASSISTANT = DraftNotice(
    "ends_on_assistant", "The window ends on the assistant, which this model refuses."
)


class Layout:
    """`messages` is the whole window in order, before any are merged or placeholders added.

    `sent` is the same after that, and `sources` are the stored messages that it draws on. `request`
    counts the tools and the framing. `credit` is what the plan took off the request's count.
    """

    def __init__(
        self,
        history: History,
        plan: Plan,
        renderer: Renderer,
        target: Target,
        rules: Rules,
        instructions: list[Insert],
        blocks: Sequence[Block],
        request: Count,
        credit: int,
        id_of: IdOf,
    ) -> None:
        self.history = history
        self.plan = plan
        self._renderer = renderer
        self._target = target
        self._rules = rules
        self.blocks = blocks
        self.request = request
        self.overhead = request.tokens + sum(insert.tokens for insert in instructions) - credit
        self._credit = credit
        late = self._inserts_at(Place.BEFORE_NEWEST_TURN)
        self._id_of = id_of
        self._rendering = Sequencer(renderer, target, plan.edits, id_of).render(plan.parts)
        self._notices = self._rendering.notices
        rendered = self._rendering.messages
        if renderer.has_segments:
            rendered.sort(key=self._place_of)
            self._recount_sources(rendered)
        turn = self._newest_turn(rendered) if late else 0
        early = instructions + self._inserts_at(Place.AFTER_PROMPT)
        self.messages = self._arranged([*rendered[:turn], *late, *rendered[turn:]], early)
        self.placed = self._with_effects_in_place() if renderer.has_effects else self.messages
        """The same, once settings and compactions stand where the provider takes them."""
        self.sent = ordering.in_accepted_order(self.placed, target)
        self.sent = document_names.made_unique(self.sent, target)
        self.added = Size() if self.sent is self.messages else self._added_by_ordering()
        """What the dialect's order of roles, and new names of documents, take beyond the plan."""

    @property
    def sources(self) -> list[Entry]:
        return self._rendering.sources

    @property
    def token_count(self) -> int:
        """The count by Transom's own counters, with no correction."""
        beside = sum(block.tokens for block in self.blocks) + self.added.tokens
        return self.plan.tokens + self._credit + beside

    def overruns(self) -> bool:
        """Whether what was `added` takes the window past one of its limits."""
        rules = self._rules
        if self.added == Size() or rules.pinned_only:
            return False
        free = self._unpinned(self.sent)
        return (
            self.token_count - self._credit > (rules.max_tokens or UNBOUNDED)
            or len(free) > (rules.message_limit or UNBOUNDED)
            or sum(message.tokens for message in free) > (rules.window_tokens or UNBOUNDED)
        )

    def differs_from_history(self) -> bool:
        """Whether anything was dropped, added, moved or edited."""
        rendered = (message for message in self.messages if isinstance(message, Rendered))
        plan, expected = self.plan, self.history.totals.messages
        if plan.floor is not None and plan.last_dropped is None:
            # What follows a compaction was made without the messages that it stands for.
            expected = sum(len(step.entries) for step in plan.steps)
        return (
            len(self.sources) != expected
            or self.placed != self._rendering.messages
            or not {change for one in rendered for change in one.changes} <= _STEADY_CHANGES
            or any(step.moved or step.flawed or step.unanswered for step in self.plan.steps)
        )

    def history_imitates_a_block(self) -> bool:
        """Whether the window may have delimited context, and a stored message looks like some."""
        has_blocks = any(block.inserts for block in self.blocks)
        has_blocks |= bool(self._rules.recall_tokens) and self._id_of is not None
        return has_blocks and bool(self._rendering.source_traits & IMITATES_TAG)

    def revives_reasoning(self, last_opener: int) -> bool:
        """Whether reasoning that was priced as stale would be read by the model after all.

        Reasoning is stale only if a later user message is in the window too, and has not been
        merged into a message of results.
        """
        if any(step.seq == last_opener for step in reversed(self.plan.steps)):
            openers = (message for message in reversed(self.sent) if message.kind == USER)
            if next((opener.seq >= last_opener for opener in openers), False):
                return False
        return any(map(self._renderer.discount, self.messages))

    def settle_cache_marks(self, tools: Any) -> None:
        slides = self.plan.limit is not None and not self._rules.stride_length
        is_reordered = self.sent is not self.messages  # A compaction moves before all inserts.
        hints = cache_marks.Hints(
            prefix_holds=not slides,
            has_marks=bool(self._rendering.source_traits & CACHE_MARK),
            may_have_late_inserts=is_reordered or bool(self._inserts_at(Place.BEFORE_NEWEST_TURN)),
        )
        mode = self._rules.cache_marks
        self.sent = cache_marks.settle(self.sent, mode, self._target, tools, hints)

    def as_read(self) -> list[Entry]:
        """The messages in the order in which the model reads them: its `system` field first."""
        system, messages = self._split()
        return system + messages

    @cached_property
    def final(self) -> tuple[list[Entry], list[Entry]]:
        """What goes in the output's `system` field, and in its list. Settle cache marks first."""
        system, messages = self._split()
        if messages and messages[-1].kind == ASSISTANT:
            messages = [*messages[:-1], self._as_final_reply(messages[-1])]
        return system, messages

    def window(self, *, records: bool) -> Window:
        plan, totals, id_of = self.plan, self.history.totals, self._id_of
        system, messages = self.final
        if ordering.ends_on_refused_prefill(messages, self._target):
            self._notices.append(_ENDS_ON_ASSISTANT)
        kept_tokens = self._rendering.source_tokens
        window = Window(
            system=self._system_field(system),
            messages=[Raw(message.body or b"") for message in messages],
            message_ids=self._rendering.source_ids,
            token_count=self.token_count,
            max_tokens=self._rules.max_tokens,
            exact=self.request.exact and not any(one.traits & ESTIMATED for one in self.sent),
            dropped=Dropped(totals.messages - len(self.sources), totals.tokens - kept_tokens),
            warnings=report.warnings(plan, self._notices, self._target, self._rules, id_of),
            records=report.records(plan, messages, self._renderer, id_of) if records else UNSET,
        )
        for block in self.blocks:
            window.warnings += block.warnings_for(plan, id_of)
            block.report(window, id_of)
        return window

    def fates(self) -> dict[int, DropReason | None]:
        """For each message of the plan, by number: None if it is sent, or else why it is not."""
        sent = {entry.seq for entry in self.sources}
        return {
            **dict.fromkeys(sent),
            **omissions.lost_in_rendering(self.plan, sent, self._notices),
        }

    def _recount_sources(self, messages: list[Entry]) -> None:
        self._rendering = Rendering(self._rendering.messages, notices=self._notices)
        self._rendering.add_sources(all_sources(messages), self._id_of)

    def _added_by_ordering(self) -> Size:
        tokens = sum(one.tokens for one in self.sent) - sum(one.tokens for one in self.messages)
        placeholders = [message for message in self.sent if ordering.is_placeholder(message)]
        placeholders = [message for message in placeholders if message.kind != SYSTEM]
        placed = len(self._unpinned(self.placed)) - len(self._unpinned(self.messages))
        return Size(tokens, len(self._unpinned(placeholders)) + max(0, placed))

    def _with_effects_in_place(self) -> list[Entry]:
        placed = placement.placed(
            self.messages,
            self._target,
            self._notices,
            current=self._renderer.current,
            compacted=self.plan.floor is not None,
        )
        self._recount_sources(placed)
        return placed

    def _unpinned(self, messages: list[Entry]) -> list[Entry]:
        """Those that the message limit counts. A placeholder goes with the message after it."""
        steps = (step for step in self.plan.steps if step.seq in self.plan.pinned)
        pinned = {entry.seq for step in steps for entry in step.entries}
        return [one for one in messages if not isinstance(one, Insert) and one.seq not in pinned]

    def _inserts_at(self, place: Place) -> list[Insert]:
        return [insert for b in self.blocks if b.place is place for insert in b.inserts]

    def _newest_turn(self, messages: list[Entry]) -> int:
        """The index at which the newest turn begins, even if its opener is dropped."""
        opener, end = self.history.last_opener(), len(messages)
        start = 0 if opener is None else bisect_left(messages, opener, key=self._place_of)
        return next((n for n in range(start, end) if messages[n].kind != SYSTEM), end)

    def _place_of(self, message: Entry) -> int:
        """A sort key: the message's number, or its step's if a late result was moved up."""
        if isinstance(message, Rendered):
            return message.seq
        return self._steps_of_moved.get(message.seq, message.seq)

    @cached_property
    def _steps_of_moved(self) -> dict[int, int]:
        return {e.seq: step.seq for step in self.plan.steps if step.moved for e in step.entries}

    def _arranged(self, messages: list[Entry], after_prompt: list[Insert]) -> list[Entry]:
        if self._rules.system_position == "first":
            messages = sorted(messages, key=lambda one: one.kind != SYSTEM or bool(one.effect))
        end = next((n for n, one in enumerate(messages) if one.kind != SYSTEM), len(messages))
        return [*messages[:end], *after_prompt, *messages[end:]]

    def _split(self) -> tuple[list[Entry], list[Entry]]:
        if not self._target.output.has_system_field:
            return [], self.sent
        return _separate_system(self.sent, may_stay=self._target.keeps_system_in_messages)

    def _system_field(self, system: list[Entry]) -> Any:
        if not (output := self._target.output).has_system_field:
            return UNSET

        def lose(index: int) -> None:
            detail = "A system message lost blocks, as `system` takes only text."
            self._notices.append(DraftNotice("not_convertible", detail, system[index].seq))

        return output.system_field([jsontext.decode(one.body or b"") for one in system], lose)

    def _as_final_reply(self, message: Entry) -> Entry:
        body = jsontext.decode(message.body or b"")
        if (tidied := self._target.output.tidy_final_reply(body)) is body:
            return message
        return with_body(message, tidied, "repaired")


def _separate_system(messages: list[Entry], *, may_stay: bool) -> tuple[list[Entry], list[Entry]]:
    """The system messages that must leave the list, and the messages that are left.

    With `may_stay`, the model also takes system messages in the list, but only between a user's
    message and the assistant's. One that only sets the effort may be anywhere.
    """
    system: list[Entry] = []
    rest: list[Entry] = []
    runs = [list(run) for _, run in groupby(messages, key=lambda one: one.kind == SYSTEM)]
    for index, run in enumerate(runs):
        follows_user = index > 0 and runs[index - 1][-1].kind in (USER, RESULT)
        precedes_reply = index + 1 == len(runs) or runs[index + 1][0].kind in (ASSISTANT, CALL)
        stays = run[0].kind != SYSTEM or (may_stay and follows_user and precedes_reply)
        if stays:
            rest += run
        else:
            for message in run:
                (rest if message.effect == EFFORT else system).append(message)
    return system, rest

"""Puts a plan's messages and the inserts in their final order, and makes the answer from them."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import UNSET, Raw

from transom.compose import (
    adapt,
    cache_marks,
    call_ids,
    document_names,
    omissions,
    ordering,
    report,
)
from transom.compose.drafts import DraftNotice
from transom.compose.inserts import Block, Insert, Place
from transom.compose.render import NO_IDS, Rendered, Renderer, with_body
from transom.compose.result import Dropped, DropReason, IdOf, Window
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.facts import (
    ASSISTANT,
    CALL,
    ESTIMATED,
    IMITATES_TAG,
    RESULT,
    SYSTEM,
    USER,
)
from transom.tokens.counter import Count
from transom.window.history import History, require_bodies
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.rows import Entry
from transom.window.sizes import AS_IS, UNBOUNDED, Size
from transom.window.steps import Step

# Every window makes these changes in the same way, so the model has only ever seen the result.
_STEADY_CHANGES = frozenset(("repaired", "converted"))
_ENDS_ON_ASSISTANT = DraftNotice(
    "ends_on_assistant", "The window ends on the assistant, which this model refuses."
)


class Layout:
    """`messages` is the whole window in order, before any are merged or placeholders added.

    `request` counts the tools and the framing.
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
    ) -> None:
        self._history = history
        self.plan = plan
        self._renderer = renderer
        self._target = target
        self._rules = rules
        self.blocks = blocks
        self.request = request
        self.overhead = request.tokens + sum(insert.tokens for insert in instructions)
        self._notices: list[DraftNotice] = []
        self._sources: list[Entry] = []
        self._call_ids: set[int] = set()
        as_stored = (step for step in plan.steps if step.seq not in renderer.rewrites)
        require_bodies([entry for step in as_stored for entry in step.entries])
        self._repeated_items = adapt.repeated_item_ids(plan.steps, target)
        late = self._inserts_at(Place.BEFORE_NEWEST_TURN)
        turn = self._newest_turn() if late else 0
        older, newer = self._render(plan.steps[:turn]), self._render(plan.steps[turn:])
        self._in_history_order = older + newer
        early = instructions + self._inserts_at(Place.AFTER_PROMPT)
        self.messages = self._arranged([*older, *late, *newer], early)
        self._sent = ordering.in_accepted_order(self.messages, target)
        self._sent = document_names.made_unique(self._sent, target)
        self.added = Size() if self._sent is self.messages else self._added_by_ordering()
        """What the dialect's order of roles, and new names of documents, take beyond the plan."""

    def overruns(self) -> bool:
        """Whether what was `added` takes the window past one of its limits."""
        rules = self._rules
        if self.added == Size() or rules.pinned_only:
            return False
        free = self._unpinned(self._sent)
        return (
            self._token_count() > (rules.max_tokens or UNBOUNDED)
            or len(free) > (rules.message_limit or UNBOUNDED)
            or sum(message.tokens for message in free) > (rules.window_tokens or UNBOUNDED)
        )

    def differs_from_history(self) -> bool:
        """Whether anything was dropped, added, moved or edited."""
        rendered = (message for message in self.messages if isinstance(message, Rendered))
        return (
            len(self._sources) != self._history.totals.messages
            or self.messages != self._in_history_order
            or not {change for one in rendered for change in one.changes} <= _STEADY_CHANGES
            or any(step.moved or step.flawed or step.unanswered for step in self.plan.steps)
        )

    def history_imitates_a_block(self) -> bool:
        """Whether the window has delimited context, and a stored message could pass for more."""
        has_blocks = any(block.inserts for block in self.blocks)
        return has_blocks and any(entry.traits & IMITATES_TAG for entry in self._sources)

    def revives_reasoning(self, last_opener: int) -> bool:
        """Whether reasoning that was priced as stale would be read by the model after all.

        Reasoning is stale only if a later user message is in the window too, and has not been
        merged into a message of results.
        """
        if any(step.seq == last_opener for step in reversed(self.plan.steps)):
            openers = (message for message in reversed(self._sent) if message.kind == USER)
            if next((opener.seq >= last_opener for opener in openers), False):
                return False
        return any(map(self._renderer.discount, self.messages))

    def settle_cache_marks(self, tools: Any) -> None:
        slides = self.plan.limit is not None and not self._rules.stride_length
        self._sent = cache_marks.settle(
            self._sent, self._rules.cache_marks, self._target, tools, prefix_holds=not slides
        )

    def window(self, id_of: IdOf, *, records: bool) -> Window:
        plan, totals = self.plan, self._history.totals
        system, messages = self._split_off_system_field()
        if messages and messages[-1].kind == ASSISTANT:
            messages = [*messages[:-1], self._as_final_reply(messages[-1])]
        if ordering.ends_on_refused_prefill(messages, self._target):
            self._notices.append(_ENDS_ON_ASSISTANT)
        kept_tokens = sum([entry.tokens for entry in self._sources])
        estimated = any(message.traits & ESTIMATED for message in self._sent)
        window = Window(
            system=system,
            messages=[Raw(message.body or b"") for message in messages],
            message_ids=[id_of(entry.seq) for entry in self._sources] if id_of else [],
            token_count=self._token_count(),
            max_tokens=self._rules.max_tokens,
            exact=self.request.exact and not estimated,
            dropped=Dropped(totals.messages - len(self._sources), totals.tokens - kept_tokens),
            warnings=report.warnings(plan, self._notices, self._target, self._rules, id_of),
            records=report.records(plan, messages, self._renderer, id_of) if records else UNSET,
        )
        for block in self.blocks:
            window.warnings += block.warnings_for(plan, id_of)
            block.report(window, id_of)
        return window

    def fates(self) -> dict[int, DropReason | None]:
        """For each message of the plan, by number: None if it is sent, or else why it is not."""
        sent = {entry.seq for entry in self._sources}
        return {
            **dict.fromkeys(sent),
            **omissions.lost_in_rendering(self.plan, sent, self._notices),
        }

    def _token_count(self) -> int:
        return self.plan.tokens + sum(block.tokens for block in self.blocks) + self.added.tokens

    def _added_by_ordering(self) -> Size:
        tokens = sum(one.tokens for one in self._sent) - sum(one.tokens for one in self.messages)
        placeholders = [message for message in self._sent if ordering.is_placeholder(message)]
        return Size(tokens, len(self._unpinned(placeholders)))

    def _unpinned(self, messages: list[Entry]) -> list[Entry]:
        """Those that the message limit counts. A placeholder goes with the message after it."""
        steps = (step for step in self.plan.steps if step.seq in self.plan.pinned)
        pinned = {entry.seq for step in steps for entry in step.entries}
        return [one for one in messages if not isinstance(one, Insert) and one.seq not in pinned]

    def _inserts_at(self, place: Place) -> list[Insert]:
        return [insert for b in self.blocks if b.place is place for insert in b.inserts]

    def _newest_turn(self) -> int:
        """The index in the plan at which the newest turn begins, even if its opener is dropped."""
        opener, steps = self._history.last_opener(), self.plan.steps
        start = 0 if opener is None else bisect_left(steps, opener, key=attrgetter("seq"))
        return next((n for n in range(start, len(steps)) if steps[n].kind != SYSTEM), len(steps))

    def _render(self, steps: list[Step]) -> list[Entry]:
        messages: list[Entry] = []
        unique, rewrites = call_ids.must_be_unique(self._target), self._renderer.rewrites
        for step in steps:
            taken = self._claim_ids(step) if unique and step.calls else NO_IDS
            if step.seq in self._repeated_items:
                taken |= self._repeated_items[step.seq]
            if step.seq in rewrites or step.unsendable or taken:
                rewrite = self._renderer.rewrite(step, self.plan.edits.get(step.seq, AS_IS), taken)
                messages += rewrite.messages
                self._notices += rewrite.notices
                sources = {entry.seq: entry for one in rewrite.messages for entry in one.sources}
                self._sources += sources.values()
            else:
                messages += step.entries
                self._sources += step.entries
        return messages

    def _claim_ids(self, step: Step) -> frozenset[int | str]:
        """Record the call ids of `step` as used, and return those that an earlier step had."""
        ids = {link for entry in step.entries if entry.kind != RESULT for link in entry.links or ()}
        taken = frozenset(ids & self._call_ids)
        self._call_ids |= ids
        return taken

    def _arranged(self, messages: list[Entry], after_prompt: list[Insert]) -> list[Entry]:
        if self._rules.system_position == "first":
            messages = sorted(messages, key=lambda message: message.kind != SYSTEM)
        end = next((n for n, one in enumerate(messages) if one.kind != SYSTEM), len(messages))
        return [*messages[:end], *after_prompt, *messages[end:]]

    def _split_off_system_field(self) -> tuple[Any, list[Entry]]:
        """The value of the output's `system` field, if it has one, and the other messages."""
        output = self._target.output
        if not output.has_system_field:
            return UNSET, self._sent
        may_stay = output.system_in_messages and self._target.counter.model.system_in_messages
        may_stay &= self._target.dialect.system == "anywhere"
        system, rest = _separate_system(self._sent, may_stay=may_stay)

        def lose(index: int) -> None:
            detail = "A system message lost blocks, as `system` takes only text."
            self._notices.append(DraftNotice("not_convertible", detail, system[index].seq))

        return output.system_field([jsontext.decode(one.body or b"") for one in system], lose), rest

    def _as_final_reply(self, message: Entry) -> Entry:
        body = jsontext.decode(message.body or b"")
        if (tidied := self._target.output.tidy_final_reply(body)) is body:
            return message
        return with_body(message, tidied, "repaired")


def _separate_system(messages: list[Entry], *, may_stay: bool) -> tuple[list[Entry], list[Entry]]:
    """The system messages that must leave the list, and the messages that are left.

    With `may_stay`, the model also takes system messages in the list, but only between a user's
    message and the assistant's.
    """
    system: list[Entry] = []
    rest: list[Entry] = []
    runs = [list(run) for _, run in groupby(messages, key=lambda one: one.kind == SYSTEM)]
    for index, run in enumerate(runs):
        follows_user = index > 0 and runs[index - 1][-1].kind in (USER, RESULT)
        precedes_reply = index + 1 == len(runs) or runs[index + 1][0].kind in (ASSISTANT, CALL)
        stays = run[0].kind != SYSTEM or (may_stay and follows_user and precedes_reply)
        (rest if stays else system).extend(run)
    return system, rest

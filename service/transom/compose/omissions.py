"""Lists the runs of messages that a window leaves out, each with the rule that left it out.

Most of a long history is never read, so most of what is dropped is known only as the gaps between
the messages that were. The list must not depend on which other rows happen to be at hand.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from msgspec import Struct

from transom.compose.drafts import DraftNotice
from transom.compose.result import DroppedRange, DropReason, IdOf
from transom.window.history import History
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.steps import Step

_REASON_OF_WARNING: dict[str, DropReason] = {
    "orphan_tool_result": "orphan",
    "orphan_reasoning": "orphan",
    "empty_message": "empty",
    "not_convertible": "not_convertible",
    "duplicate_item": "provider_limit",
}


class _Run(Struct):
    first: int
    last: int
    messages: int | None
    reason: DropReason | None
    """None for a message that is in the window."""


def lost_in_rendering(
    plan: Plan, sent: set[int], notices: Iterable[DraftNotice]
) -> dict[int, DropReason]:
    """Why each message of the plan's steps that was not `sent` is missing, by its number."""
    warned = {n.seq: _REASON_OF_WARNING[n.code] for n in notices if n.code in _REASON_OF_WARNING}
    reasons: dict[int, DropReason] = {}
    for step in plan.steps:
        # A conversion warns once for a whole reply. Only stripped thinking goes with no warning.
        of_step = (warned[entry.seq] for entry in step.entries if entry.seq in warned)
        default: DropReason = (
            "not_convertible" if "not_convertible" in of_step else "thinking_removed"
        )
        for entry in step.entries:
            if entry.seq not in sent:
                # A reminder or a trigger that has lapsed says nothing any more.
                reasons[entry.seq] = warned.get(entry.seq) or ("empty" if entry.effect else default)
    return reasons


def dropped_ranges(
    history: History,
    rules: Rules,
    known: Mapping[int, DropReason | None],
    without_stride: Plan,
    id_of: IdOf,
) -> list[DroppedRange]:
    """`known` has the messages of the window's plan: None for each that is sent, or else why not.

    `without_stride` is the plan that there would be with no stride. What only that keeps was
    dropped by the stride, and the rest by whatever stopped that plan.
    """
    fitting = [step for step in without_stride.steps if not step.unsendable]
    known = {**_each(without_stride.passed_over, "strategy"), **_each(fitting, "stride"), **known}
    runs = [_Run(seq, seq, 1, reason) for seq, reason in known.items()]
    runs += _gaps(history, rules, sorted(known), without_stride)

    def name(seq: int) -> str | int:
        return id_of(seq) if id_of else seq - 1

    return [
        DroppedRange(name(run.first), name(run.last), run.messages, run.reason)
        for run in _joined(sorted(runs, key=lambda run: run.first))
        if run.reason is not None
    ]


def _each(steps: Iterable[Step], reason: DropReason) -> dict[int, DropReason]:
    return {entry.seq: reason for step in steps for entry in step.entries}


def _gaps(history: History, rules: Rules, known: list[int], plan: Plan) -> list[_Run]:
    """The runs of messages between the `known` ones."""
    totals = history.totals
    if not (unknown := totals.messages - len(known)):
        return []
    sendable_from, too_early = _start(history, rules, plan)
    spans = []
    for before, after in pairwise([totals.first_seq - 1, *known, totals.last_seq + 1]):
        middle = min(max(sendable_from, before + 1), after)
        spans += [(before + 1, middle - 1), (middle, after - 1)]
    found = list(filter(None, history.ends_within([(a, b) for a, b in spans if a <= b])))
    runs = [
        _Run(first, last, None, too_early if first < sendable_from else plan.limit or "strategy")
        for first, last in found
    ]
    for run in runs:
        if totals.is_dense or run.last - run.first < 2:
            run.messages = run.last - run.first + 1
    if len(uncounted := [run for run in runs if run.messages is None]) == 1:
        uncounted[0].messages = unknown - sum(run.messages or 0 for run in runs)
    return runs


def _start(history: History, rules: Rules, plan: Plan) -> tuple[int, DropReason]:
    """The number before which no unpinned message may be sent, and why not."""
    if plan.floor is not None:
        return plan.floor, "compacted"
    if rules.start_on != "user" or rules.pinned_only or plan.has_acting_opener:
        return history.totals.first_seq, "start_on"
    opener = history.first_opener.seq if history.first_opener else history.totals.last_seq + 1
    return opener if plan.compaction is None else min(opener, plan.compaction), "start_on"


def _joined(runs: list[_Run]) -> list[_Run]:
    """Join neighbours that have the same reason."""
    joined: list[_Run] = []
    for run in runs:
        if joined and (last := joined[-1]).reason == run.reason:
            last.last = run.last
            last.messages = last.messages and run.messages and last.messages + run.messages
        else:
            joined.append(run)
    return joined

"""Which messages `max_stored_messages` deletes."""

from collections.abc import Iterator
from itertools import takewhile

from transom.messages.facts import USER
from transom.window.candidates import Candidates
from transom.window.history import History
from transom.window.rows import Entry
from transom.window.steps import Step


def evictions(
    history: History, cap: int, *, pin_first_user: bool, start_on_user: bool = False
) -> list[Entry]:
    """The messages to delete so that at most `cap` are left, as far as that is possible.

    The oldest steps go first, whole. Pins, the newest compaction and the newest step stay, with the
    openers that they bring, and so does the opener of any tool step that stays.
    """
    excess, doomed = history.totals.messages - cap, list[Entry]()
    if excess <= 0:
        return doomed
    candidates = Candidates(
        history, start_on_user=start_on_user, pin_first_user=pin_first_user, on_compaction="keep"
    )
    for steps in _removable(candidates):
        doomed += (entry for step in steps for entry in step.entries)
        if len(doomed) >= excess:
            break
    return doomed


def _removable(candidates: Candidates) -> Iterator[list[Step]]:
    """Groups of steps in the order to delete them. An opener goes with its last tool step."""
    protected = _protected(candidates)
    held: list[Step] = []
    for step in candidates.history.oldest_first():
        if step.seq in protected:
            continue
        opens = step.kind == USER or step is candidates.acting_opener
        if opens or (step.calls and held):
            if _a_tool_step_follows(candidates.history, step):
                held, going = ([step], []) if opens else (held, [step])
            else:
                held, going = [], [*held, step]
            yield going
        else:
            yield [step]


def _protected(candidates: Candidates) -> set[int]:
    unpinned = (s for s in candidates.history.newest_first() if s.seq not in candidates.pinned)
    # The very last step may be unsendable for now: reasoning whose follower is still to come.
    last, newest = next(unpinned, None), candidates.newest
    steps = (last, *candidates.required, newest and candidates.opener_of(newest))
    return {*candidates.pinned, *(step.seq for step in steps if step)}


def _a_tool_step_follows(history: History, step: Step) -> bool:
    """Whether a tool step follows `step` within the same turn."""
    turn = takewhile(lambda other: other.kind != USER, history.oldest_first(start=step.seq + 1))
    return any(other.calls for other in turn)

"""Groups a stretch in which some messages are tied to others, as `messages.effects` describes.

The messages are first grouped as any others are. Steps that are tied then become the segments of
one step. That step stands where its last segment does, so a cut that would fall inside it keeps all
of it. A window sends each segment in its own place.
"""

from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from transom.messages import effects
from transom.messages.facts import MIXED, RESULT, SYSTEM, USER
from transom.window.rows import Entry
from transom.window.steps import AFTER, BEFORE, PAIRING_DISTANCE, Grouper, Segments, Step

_SEQ, _TIES = attrgetter("seq"), attrgetter("ties")


def group_into_steps(
    entries: Sequence[Entry], opener: Entry | None, *, open_ends: int = 0
) -> list[Step]:
    """Group a stretch of messages. `opener` is the last one before the stretch."""
    kind = _TiedGrouper if any(map(_TIES, entries)) else Grouper
    grouper = kind(Step.alone(opener) if opener else None, open_ends)
    for index, entry in enumerate(entries):
        grouper.read(entry, index)
    grouper.finish(len(entries))
    return grouper.steps


class _Open(Struct):
    """The message that opened a tie."""

    seq: int
    index: int
    role: int


class _TiedGrouper(Grouper):
    def __init__(self, opener: Step | None, open_ends: int) -> None:
        super().__init__(opener, open_ends)
        self._open: dict[int, _Open] = {}
        self._pairs: list[tuple[int, int]] = []
        """The numbers of messages that are tied. One with no partner is paired with itself."""
        self._unsettled: list[tuple[int, int]] = []
        """The numbers of messages whose partner may lie beyond an end, each with that end."""
        self._async_calls: set[int] = set()
        """The indexes of the calls whose next result stays in its place."""
        self._async_results: set[int] = set()
        self._last_spoken: int | None = None

    def read(self, entry: Entry, index: int) -> None:
        if entry.kind == RESULT:
            self._read_result(entry, index)
        else:
            super().read(entry, index)
            if entry.links and effects.is_async(entry.ties):
                self._async_calls.add(index)
                self._waiting[entry.links[0]][-1][0].unanswered -= 1
        for tie in entry.ties or ():
            self._read_tie(tie, entry, index)
        if self._open and (entry.kind == USER or entry.traits & MIXED):
            self._open = {k: one for k, one in self._open.items() if one.role != effects.AWAITS}
        if entry.kind != SYSTEM:
            self._last_spoken = entry.seq

    def finish(self, length: int) -> None:
        super().finish(length)
        step_of = {entry.seq: step for step in self.steps for entry in step.entries}
        recent = (one for one in self._open.values() if length - one.index <= PAIRING_DISTANCE)
        for seq, end in [*self._unsettled, *((one.seq, AFTER) for one in recent)]:
            step_of[seq].unsettled |= self._open_ends & end
        groups = _connected([(step_of[one], step_of[other]) for one, other in self._pairs])
        self.steps = [
            self._joined(groups[step]) if step in groups else step
            for step in self.steps
            if step not in groups or step is groups[step][-1]
        ]

    def _read_result(self, entry: Entry, index: int) -> None:
        calls = self._waiting.get((entry.links or [0])[0])
        if not calls or index - calls[-1][1] > PAIRING_DISTANCE:
            super().read(entry, index)
            return
        step, at = calls[-1]
        if at in self._async_calls:
            calls.pop()
            self._add_in_place(entry, index, step)
        else:
            super().read(entry, index)
        if effects.is_async(entry.ties):  # It is an interim result, so the call waits again.
            calls.append((step, at))
            self._async_calls.add(at)

    def _add_in_place(self, result: Entry, index: int, step: Step) -> None:
        self._end_reply()
        self._async_results.add(result.seq)
        self._pairs.append((step.seq, result.seq))
        if index == step.index + len(step.entries):
            step.entries.append(result)
        else:
            self._begin(result, index)

    def _read_tie(self, tie: int, entry: Entry, index: int) -> None:
        role, key, partner = effects.role_of(tie), effects.key_of(tie), entry.seq
        if role in (effects.OPENS, effects.AWAITS):
            self._open[key] = _Open(entry.seq, index, role)
        elif role != effects.ASYNC:
            opened = self._open.pop(key, None) if role == effects.CLOSES else self._open.get(key)
            if opened and index - opened.index <= PAIRING_DISTANCE:
                partner = opened.seq
            elif index < PAIRING_DISTANCE:
                self._unsettled.append((entry.seq, BEFORE))
        self._pairs.append((partner, entry.seq))

    def _joined(self, segments: list[Step]) -> Step:
        first, last = segments[0], segments[-1]
        entries = sorted((entry for one in segments for entry in one.entries), key=_SEQ)
        step = Step(last.seq, first.kind, entries, first.opener, last.index, unsendable=True)
        for one in segments:
            step.calls += one.calls
            step.unanswered += one.unanswered
            step.moved |= one.moved
            step.flawed |= one.flawed
            step.unsendable &= one.unsendable
            step.unsettled |= one.unsettled
        ends_history = entries[-1].seq == self._last_spoken and not self._open_ends & AFTER
        pending = frozenset(self._open if ends_history and not step.moved else ())
        step.segments = Segments(segments, self._async_results, pending)
        return step


def _connected(pairs: list[tuple[Step, Step]]) -> dict[Step, list[Step]]:
    """For each step in `pairs`, all those that it is tied to, directly or not, in order."""
    groups: dict[Step, list[Step]] = {}
    for one, other in pairs:
        ours, theirs = groups.setdefault(one, [one]), groups.setdefault(other, [other])
        if ours is not theirs:
            ours += theirs
            groups.update(dict.fromkeys(theirs, ours))
    for group in {id(group): group for group in groups.values()}.values():
        group.sort(key=_SEQ)
    return groups

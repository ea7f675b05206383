"""Messages grouped into steps.

Steps are worked out on each read, from the facts stored with each row, so no edit can leave them
stale. That works on a part of a history because calls and results nest like brackets: which result
answers a call depends only on the messages between the two. A step near an end of that part may
depend on rows that have not been read, and says so in `unsettled`.
"""

from typing import Final

from msgspec import Struct

from transom.messages.facts import (
    CALL,
    FOLLOWER,
    ITEM,
    MIXED,
    REASONING,
    RESULT,
    TRAILS,
    USER,
    CallsByName,
)
from transom.window.rows import Entry

PAIRING_DISTANCE: Final = 1000
"""How many messages after its call a result may come."""

# The two ends of a stretch, as flags.
BEFORE: Final = 1
AFTER: Final = 2


class Step(Struct, eq=False, gc=False):
    """Messages that go or stay together. Its first message's `seq` identifies it.

    If it has `segments`, then `seq` and `index` are those of the last segment.
    """

    seq: int
    kind: int
    entries: list[Entry]
    opener: "Step | None"
    """The opener of its turn; None for an opener, and before the first."""
    index: int = 0
    """The index of its first message in the stretch that it was read from."""
    calls: int = 0
    unanswered: int = 0
    """How many of its calls have no result."""
    moved: bool = False
    """A result came after other messages, so a window must move it up to its call."""
    flawed: bool = False
    """It holds a result with no call, or reasoning that nothing follows."""
    unsendable: bool = False
    """It holds nothing but such flaws, so no window has any of it."""
    unsettled: int = 0
    """The ends of the stretch, `BEFORE` or `AFTER`, beyond which unread rows could change it."""
    segments: "Segments | None" = None

    @classmethod
    def alone(cls, entry: Entry) -> "Step":
        return cls(entry.seq, entry.kind, [entry], None)


class Segments(Struct):
    """The parts of a step whose messages are tied. See `ties`."""

    steps: list[Step]
    async_results: set[int]
    """The numbers of the results that stay in their place, instead of following their call."""
    pending: frozenset[int]
    """The ties that the provider is yet to close, if this step ends the history."""


class Grouper:
    """Reads messages in order, and puts each into a new step or an earlier one."""

    def __init__(self, opener: Step | None, open_ends: int) -> None:
        self.steps: list[Step] = []
        self._opener = opener
        self._open_ends = open_ends
        self._waiting: dict[int, list[tuple[Step, int]]] = {}
        """The unanswered calls by the hash of their id: each one's step and message index."""
        self._reply: Step | None = None
        """The step that the next item of a reply may join, in a format with such items."""
        self._reasoned = False
        """Whether that reply has had reasoning."""
        self._caller: Entry | None = None
        """The latest message with calls. `_caller_index` is its index."""
        self._caller_index = -1
        self._by_name: CallsByName | None = None

    def read(self, entry: Entry, index: int) -> None:
        kind = entry.kind
        if entry.traits & ITEM and kind > USER and kind != RESULT:
            step = self._item(entry, index)
        else:
            if self._reply is not None:
                self._end_reply()
            if kind == RESULT:
                self._result(entry, index)
                return
            step = self._begin(entry, index)
            if kind == USER:
                step.opener, self._opener = None, step
        for call in entry.links or ():
            self._waiting.setdefault(call, []).append((step, index))
            step.calls += 1
            step.unanswered += 1
            self._caller, self._caller_index, self._by_name = entry, index, None

    def finish(self, length: int) -> None:
        if self._open_ends & AFTER:
            for calls in self._waiting.values():
                for step, index in calls:
                    step.unsettled |= AFTER if length - index <= PAIRING_DISTANCE else 0
            if self._reply is not None:
                self._reply.unsettled |= AFTER
        self._end_reply()

    def _begin(self, entry: Entry, index: int) -> Step:
        step = Step(entry.seq, entry.kind, [entry], self._opener, index)
        self.steps.append(step)
        return step

    def _item(self, entry: Entry, index: int) -> Step:
        if self._reply is not None and self._joins(self._reply.entries[-1], entry):
            self._reply.entries.append(entry)
        else:
            self._end_reply()
            self._reply = self._begin(entry, index)
            # The unread row before the stretch may be reasoning, so assume that it is.
            self._reasoned = index == 0 and bool(self._open_ends & BEFORE)
            self._reply.unsettled = BEFORE if self._reasoned else 0
        self._reasoned |= entry.kind == REASONING
        return self._reply

    def _joins(self, last: Entry, entry: Entry) -> bool:
        """Whether the item `entry` belongs to the same step as the item before it."""
        if last.kind == REASONING or entry.traits & TRAILS:
            return True
        if entry.kind == REASONING:
            return last.kind == CALL
        if entry.kind == CALL:
            return self._reasoned or last.kind == CALL
        return self._reasoned and bool(entry.traits & FOLLOWER)

    def _end_reply(self) -> None:
        reply, self._reply = self._reply, None
        if reply is not None and reply.entries[-1].kind == REASONING:
            reply.flawed = True
            reply.unsendable = all(entry.kind == REASONING for entry in reply.entries)

    def _result(self, entry: Entry, index: int) -> None:
        owner, orphans = None, False
        for call in entry.links or ():
            calls = self._waiting.get(call)
            if not calls or calls[-1][1] != self._caller_index:
                calls = self._waiting.get(self._named(call))
            if calls and index - calls[-1][1] <= PAIRING_DISTANCE:
                step = calls.pop()[0]
                step.unanswered -= 1
                owner = step if owner is None or owner is step else self._merge(owner, step)
            else:
                orphans = True
        if owner is None:
            owner = self._begin(entry, index)
            owner.unsendable = not entry.traits & MIXED
        else:
            owner.moved |= index != owner.index + len(owner.entries)
            owner.entries.append(entry)
        if orphans:
            owner.flawed = True
            owner.unsettled |= self._open_ends & BEFORE if index < PAIRING_DISTANCE else 0

    def _named(self, result: int) -> int:
        """The link of the latest message's call that `result` answers by name, or `result`."""
        if self._caller is None:
            return result
        self._by_name = self._by_name or CallsByName(self._caller.links or ())
        return self._by_name.find(result, self._latest_waits)

    def _latest_waits(self, call: int) -> bool:
        calls = self._waiting.get(call)
        return bool(calls and calls[-1][1] == self._caller_index)

    def _merge(self, one: Step, other: Step) -> Step:
        """One message answers both steps, so they go or stay together."""
        first, second = (one, other) if one.seq < other.seq else (other, one)
        self.steps.remove(second)
        first.entries = sorted(first.entries + second.entries, key=lambda entry: entry.seq)
        first.calls += second.calls
        first.unanswered += second.unanswered
        first.unsettled |= second.unsettled
        first.moved |= second.moved
        first.flawed |= second.flawed or any(entry.kind == RESULT for entry in first.entries)
        for calls in self._waiting.values():
            calls[:] = [(first if step is second else step, index) for step, index in calls]
        return first

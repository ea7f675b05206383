"""The rows of a history that have been read so far.

Everything here is immutable, because the session cache shares these values between requests and
threads.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from transom.messages.effects import LASTING
from transom.messages.facts import FACTS_VERSION, USER
from transom.window.sizes import Size

_SEQ = attrgetter("seq")

_ENTRY_BYTES = 350

SLACK = 6
"""How many rows to take past a limit, so that the step that does not fit is usually seen whole."""


class Entry(Struct, frozen=True, gc=False):
    """A stored message as the window code sees it. Each field is a column of its row."""

    seq: int
    """Its number in the session. Numbers rise through the history, and may have gaps."""
    kind: int
    traits: int
    links: list[int] | None
    effect: int
    ties: list[int] | None
    facts_version: int
    """The version of the rules that gave the five fields above. See `messages.facts`."""
    tokens: int
    reasoning_tokens: int
    stamp: int
    """Identifies the counter that gave `tokens`."""
    size: int
    """The bytes of `body` and `metadata` together."""
    pinned: bool
    made_with: int | None
    """For a reply whose thinking is bound, a hash of the window that the model was sent."""
    metadata: bytes | None
    body: bytes | None
    """The message's JSON. It is None, like `metadata`, until a large row has been read in full."""
    cleared_body: bytes | None
    """A long message's JSON without its media or its results. It and `metadata` are always read."""


class Stretch(Struct, frozen=True):
    """All the messages numbered from `low` to `high`, and the last opener before them."""

    low: int
    high: int
    entries: tuple[Entry, ...]
    opener: Entry | None = None

    @classmethod
    def among(cls, entries: Sequence[Entry], low: int, high: int) -> Self:
        """Pick a stretch out of sorted `entries`, which must include the opener before it."""
        start, end = bisect_left(entries, low, key=_SEQ), bisect_right(entries, high, key=_SEQ)
        return cls(low, high, tuple(entries[start:end]), first_opener(reversed(entries[:start])))

    def nearest(self, seq: int, *, forward: bool) -> Entry | None:
        """The entry numbered `seq`, or else the next one in that direction."""
        bisect = bisect_left if forward else bisect_right
        index = bisect(self.entries, seq, key=_SEQ) - (not forward)
        return self.entries[index] if 0 <= index < len(self.entries) else None

    def starting_at(self, index: int) -> Self:
        """This stretch without its first `index` entries."""
        before = (self.entries[earlier] for earlier in reversed(range(index)))
        opener = first_opener(before) or self.opener
        return type(self)(self.entries[index].seq, self.high, self.entries[index:], opener)


class Rows(Struct, frozen=True):
    """Some stretches of a history, with all of its pinned messages and its first opener."""

    stretches: tuple[Stretch, ...]
    """In order. No two touch or overlap."""
    pins: tuple[Entry, ...]
    """In order. They also hold each message whose effect lasts, or might: see `pins_among`."""
    first_opener: Entry | None

    @property
    def tail(self) -> Stretch:
        return self.stretches[-1]

    @property
    def extent(self) -> int:
        """How many rows the stretches hold."""
        return sum(len(stretch.entries) for stretch in self.stretches)

    def entries(self) -> list[Entry]:
        """Every entry. A pin or an opener may be listed more than once."""
        openers = [self.first_opener, *(stretch.opener for stretch in self.stretches)]
        entries = [*self.pins, *filter(None, openers)]
        for stretch in self.stretches:
            entries += stretch.entries
        return entries

    def adding(self, stretches: Iterable[Stretch]) -> Self:
        """These rows and some more that were read, with stretches that touch joined into one."""
        joined: list[Stretch] = []
        for stretch in sorted([*self.stretches, *stretches], key=attrgetter("low")):
            if not joined or stretch.low > joined[-1].high + 1:
                joined.append(stretch)
            elif stretch.high > (last := joined[-1]).high:
                further = stretch.entries[bisect_right(stretch.entries, last.high, key=_SEQ) :]
                joined[-1] = replace(last, high=stretch.high, entries=last.entries + further)
        return replace(self, stretches=tuple(joined))

    def replacing(self, entries: Mapping[int, Entry]) -> Self:
        """These rows, with new forms of some entries, which are given by their numbers."""

        def one(entry: Entry | None) -> Entry | None:
            return entry and entries.get(entry.seq, entry)

        def each(old: tuple[Entry, ...]) -> tuple[Entry, ...]:
            return tuple([entries.get(entry.seq, entry) for entry in old])

        stretches = [
            replace(stretch, entries=each(stretch.entries), opener=one(stretch.opener))
            for stretch in self.stretches
        ]
        return type(self)(tuple(stretches), pins_among(each(self.pins)), one(self.first_opener))

    def with_ending(self, after: int, ending: Sequence[Entry], last_seq: int) -> Self:
        """These rows, with `ending` in place of all that follows the number `after`.

        The last stretch must cover the place where the ending begins.
        """

        def up_to(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
            return entries[: bisect_right(entries, after, key=_SEQ)]

        *earlier, tail = self.stretches
        tail = replace(tail, high=last_seq, entries=up_to(tail.entries) + tuple(ending))
        pins = up_to(self.pins) + pins_among(ending)
        opener = self.first_opener
        if opener is None or opener.seq > after:
            opener = first_opener(ending)
        return type(self)((*earlier, tail), pins, opener)

    def with_tail_within(self, limit: Size) -> Self:
        """These rows, with the last stretch cut down to little more than `limit` could hold.

        They are left as they are, unless that takes away half of the stretch.
        """
        *earlier, tail = self.stretches
        tokens = messages = 0
        for index in range(len(tail.entries) - 1, max(SLACK, len(tail.entries) // 2), -1):
            if not (entry := tail.entries[index]).pinned:
                tokens += entry.tokens
                messages += 1
                if tokens > limit.tokens or messages > limit.messages:
                    return replace(self, stretches=(*earlier, tail.starting_at(index - SLACK)))
        return self


def memory_of(entries: Iterable[Entry]) -> int:
    """Roughly how many bytes these entries take, with as much of their text as has been read."""
    return sum([_ENTRY_BYTES + (entry.size if entry.body else 0) for entry in entries])


def pins_among(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """The entries that belong in `Rows.pins`.

    One that was stored under older rules may turn out to have an effect once it is parsed again.
    """
    return tuple(
        [
            entry
            for entry in entries
            if entry.pinned
            or (entry.effect and entry.effect in LASTING)
            or entry.facts_version < FACTS_VERSION
        ]
    )


def first_opener(entries: Iterable[Entry]) -> Entry | None:
    return next((entry for entry in entries if entry.kind == USER), None)

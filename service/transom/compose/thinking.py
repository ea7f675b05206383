"""Decides which thinking a window keeps.

The newest Claude models bind a thinking block to its prefix: the tools, the system text and the
messages that were sent before it. They refuse a block whose prefix has changed. The rules:

1. A reply to a noted window is stored with a hash of that window. Its thinking stays for as long as
   what the new window has before it gives the same hash.
2. Thinking with no such hash stays only if the window is the whole history, and that is unedited.
3. When a block goes, so do all later ones, since the provider refuses a gap.
4. A block that was missing when a later reply was made is never put back.

The hash leaves out cache marks and other thinking, which the provider does not compare.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b
from itertools import takewhile
from typing import Any, TypeAlias

import msgspec

from transom.compose.layout import Layout
from transom.compose.render import sources_of
from transom.compose.target import Target
from transom.messages.comparison import fingerprint
from transom.messages.facts import SYSTEM, THINKING
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED

Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Ranges of message numbers, in order and apart. Both ends belong to a range."""

_MAX_RANGES = 8

# `trim_messages` takes an SDK's own objects as tools.
_SORTED = msgspec.json.Encoder(order="sorted", enc_hook=repr)


def united(*ranges: tuple[int, int]) -> Ranges:
    """The union of some ranges.

    If that has too many, the oldest become one range that runs from the history's start. Providers
    allow all thinking before some point to be removed.
    """
    joined: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    if len(joined) > _MAX_RANGES:
        joined[: 1 - _MAX_RANGES] = [(-UNBOUNDED, joined[-_MAX_RANGES][1])]
    return tuple(joined)


def up_to(ranges: Ranges, last: int) -> Ranges:
    return tuple((low, min(high, last)) for low, high in ranges if low <= last)


class Thinking:
    """The thinking that one window removes. `mode` is the policy's.

    `removed` is what earlier replies were made without. `edited_through` is the number of the last
    message at the time of the latest edit.
    """

    def __init__(
        self, target: Target, mode: str, tools: Any, removed: Ranges, edited_through: int | None
    ) -> None:
        self.is_bound = target.counter.model.binds_thinking and target.output.signs_thinking
        self._checks = self.is_bound and mode == "auto"
        self.removed: Ranges = ((-UNBOUNDED, UNBOUNDED),) if mode == "strip" else ()
        if self._checks:
            self.removed = removed
        self._target = target
        self._tools = tools
        self._edited_through = -UNBOUNDED if edited_through is None else edited_through

    def remove_stale(self, layout: Layout) -> Entry | None:
        """Add the first block that the model would refuse to `removed`, with all that follow.

        Returns the stored message that holds it, or None if there is no such block.
        """
        if not (self._checks and any(message.traits & THINKING for message in layout.messages)):
            return None
        messages, start = layout.as_read(), -UNBOUNDED
        last_changed = self._last_changed(layout, messages)
        for message, prefix in zip(messages, self._prefixes(messages), strict=False):
            if not message.traits & THINKING:
                continue
            for position, source in enumerate(sources_of(message)):
                if not source.traits & THINKING:
                    continue
                if source.made_with is None:
                    is_stale = source.seq <= last_changed
                else:  # A reply that is merged into an earlier one has lost its own beginning.
                    is_stale = source.made_with != prefix or position > 0
                if is_stale and not self._has_removed(source.seq):
                    self.removed = united(*self.removed, (min(start, source.seq), UNBOUNDED))
                    return source
                start = source.seq + 1
        return None

    def prefix_of_reply(self, layout: Layout) -> int | None:
        """The hash to store with a reply to this window, if the model binds its thinking."""
        return [*self._prefixes(layout.as_read())][-1] if self.is_bound else None

    def _has_removed(self, seq: int) -> bool:
        return any(low <= seq <= high for low, high in self.removed)

    def _last_changed(self, layout: Layout, messages: Sequence[Entry]) -> int:
        """The number up to which messages have another prefix here than in the stored history."""
        if layout.differs_from_history():
            return UNBOUNDED
        leading = takewhile(lambda message: message.kind == SYSTEM, messages)
        hoisted = [source.seq for message in leading for source in sources_of(message)]
        return max([self._edited_through, *hoisted])

    def _prefixes(self, messages: Sequence[Entry]) -> Iterator[int]:
        """A hash of all that comes before each message, and then one of the whole request."""
        target, tools = self._target, _SORTED.encode(self._tools or None)
        hasher = blake2b(target.output.name.encode(), digest_size=8)
        hasher.update(target.remembered(("tools", hash(tools)), partial(self._hash_tools, tools)))
        for message in messages:
            yield int.from_bytes(hasher.digest(), signed=True)
            body = message.body or b""
            key = ("content", hash(body), len(body))
            hasher.update(target.remembered(key, partial(self._hash_message, body)))
        yield int.from_bytes(hasher.digest(), signed=True)

    def _hash_message(self, body: bytes) -> bytes:
        format = self._target.output
        return fingerprint(format.without_attribution(body), format, joins_texts=False).content

    def _hash_tools(self, text: bytes) -> bytes:
        tools, format = msgspec.json.decode(text), self._target.output
        for container, key in reversed(format.cache_marks(tools)):
            format.remove_cache_mark(container, key)
        return blake2b(_SORTED.encode(tools), digest_size=16).digest()

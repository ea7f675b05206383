"""What one window has worked out, kept so that the session's next window need not do so again.

Nothing here has to be told of a write. A grouping is compared with the rows that it is used for,
and every other value is filed under all that it depends on.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from msgspec import Struct

from transom.window.chunks import Chunk
from transom.window.grouping import Grouping
from transom.window.rows import Stretch

T = TypeVar("T")

# Roughly what these take in memory, beside any text.
_STEP_BYTES = 450
_VALUE_BYTES = 300


class _Value(Struct, frozen=True):
    value: Any
    seq: int
    """The number of the step or chunk that it is about."""
    size: int
    borrowed_size: int
    """The bytes that it shares with other values. They count for it too once those may be gone."""


class Memo(Struct, frozen=True):
    """What one window worked out, for the next to use.

    It is never changed, because the session cache shares it between requests and threads.
    """

    grouping: Grouping | None = None
    setting: Hashable = None
    """What all the values depend on, such as the model."""
    values: Mapping[Hashable, _Value] = {}
    values_size: int = 0

    @property
    def size(self) -> int:
        return self.values_size + (_STEP_BYTES * len(self.grouping.steps) if self.grouping else 0)


NO_MEMO = Memo()


class Memoiser:
    """Gives one request the values in a `Memo`, and collects those for the next."""

    def __init__(self, memo: Memo = NO_MEMO) -> None:
        self.grouping = memo.grouping
        self._earlier = memo
        self._setting = memo.setting
        self._used: dict[Hashable, _Value] = {}
        self._added_size = 0
        self._drops_unused = False

    def group(self, stretch: Stretch, open_ends: int) -> Grouping:
        """The steps of `stretch`. Values from rows or chunks that are gone will be dropped."""
        old = self.grouping
        continued = old and old.continued(stretch, open_ends)
        if old and continued is None:
            # What this request has used so far belongs to the old grouping too.
            values = {**self._earlier.values, **self._used}
            self._earlier, self._used, self._drops_unused = Memo(values=values), {}, True
        elif old and old.has_rows_missing_from(stretch):
            self._forget_from(old.steps[old.settled].seq)
        self.grouping = continued or Grouping.of(stretch, open_ends)
        return self.grouping

    def _forget_from(self, seq: int) -> None:
        """Text that an edit has removed must not stay in memory."""
        values = {**self._earlier.values, **self._used}
        size = self._earlier.values_size + self._added_size
        for key in [key for key, value in values.items() if value.seq >= seq]:
            size -= values.pop(key).size
        self._earlier, self._used, self._added_size = Memo(values=values, values_size=size), {}, 0

    def use(self, setting: Hashable) -> None:
        """Forget the values, unless they were worked out under this setting."""
        if setting != self._setting:
            self._earlier, self._setting, self._used, self._added_size = NO_MEMO, setting, {}, 0

    def get(self, key: Hashable) -> Any:
        """None if there is no such value."""
        found = self._used.get(key)
        if found is None and (found := self._earlier.values.get(key)) is not None:
            self._used[key] = found
        return found and found.value

    def put(
        self, key: Hashable, value: object, seq: int, size: int, borrowed_size: int = 0
    ) -> None:
        self._used[key] = _Value(value, seq, _VALUE_BYTES + size, borrowed_size)
        self._added_size += _VALUE_BYTES + size

    def finished(self, max_size: int) -> Memo:
        """Values that this request did not use are kept too, unless they may be piling up."""
        values, size = self._earlier.values, self._earlier.values_size + self._added_size
        if self._drops_unused or size > max_size:
            values = self._used
            size = sum([each.size + each.borrowed_size for each in values.values()])
        elif self._added_size:
            values = {**values, **self._used}
        return Memo(self.grouping, self._setting, values, size)


class ChunkMemo:
    """The values of chunks. `variant` gives all that one depends on, beside the key and setting."""

    def __init__(self, memoiser: Memoiser, variant: Callable[[Chunk], Hashable]) -> None:
        self._memoiser, self._variant = memoiser, variant

    def get(self, chunk: Chunk, key: Hashable) -> Any:
        return self._memoiser.get((chunk, key, self._variant(chunk)))

    def put(
        self, chunk: Chunk, key: Hashable, value: object, size: int = 0, borrowed_size: int = 0
    ) -> None:
        key = chunk, key, self._variant(chunk)
        self._memoiser.put(key, value, chunk.seq, size, borrowed_size)

    def remembered(self, chunk: Chunk, key: Hashable, work: Callable[[], T], size: int = 0) -> T:
        value: T | None = self.get(chunk, key)
        if value is None:
            self.put(chunk, key, value := work(), size)
        return value

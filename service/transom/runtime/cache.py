"""A cache that is bounded in bytes and in age."""

from collections import OrderedDict
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_MIN_VALUES_HELD = 4
"""No value may take more than a quarter of the cache, so that one cannot push out all others."""


class _Item(NamedTuple, Generic[V]):
    value: V
    size: int
    stored_at: float


class Cache(Generic[K, V]):
    """Drops the value that was stored longest ago. Only the event loop's thread may use it."""

    def __init__(self, max_bytes: int, max_seconds: float) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._max_seconds = max_seconds
        self._items: OrderedDict[K, _Item[V]] = OrderedDict()

    def get(self, key: K) -> V | None:
        item = self._items.get(key)
        return item.value if item else None

    def put(self, key: K, value: V, size: int) -> None:
        self.discard(key)
        if size * _MIN_VALUES_HELD > self._max_bytes:
            return
        self._items[key] = _Item(value, size, monotonic())
        self.size += size
        while self.size > self._max_bytes:
            self.discard(next(iter(self._items)))

    def discard(self, key: K) -> None:
        if item := self._items.pop(key, None):
            self.size -= item.size

    async def expire(self) -> None:
        """Drop the values that are too old. It is meant to run as a background job."""
        oldest_allowed = monotonic() - self._max_seconds
        while self._items:
            key, item = next(iter(self._items.items()))
            if item.stored_at > oldest_allowed:
                return
            self.discard(key)

"""What steps take up, the edits that make them take less, and the room that there is."""

from collections.abc import Callable, Iterable
from typing import Final

from msgspec import Struct

MAX_MESSAGES: Final = 100_000
MAX_BYTES: Final = 64 * 2**20
"""The ceiling on any window, whatever its policy."""
UNBOUNDED: Final = 2**62


class Size(Struct, frozen=True, gc=False):
    """What steps take up in a window, or the room that is left for them."""

    tokens: int = 0
    messages: int = 0
    bytes: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(
            self.tokens + other.tokens, self.messages + other.messages, self.bytes + other.bytes
        )

    def __sub__(self, other: "Size") -> "Size":
        return self + Size(-other.tokens, -other.messages, -other.bytes)

    def within(self, room: "Size") -> bool:
        return (
            self.tokens <= room.tokens
            and self.messages <= room.messages
            and self.bytes <= room.bytes
        )


def total(sizes: Iterable[Size]) -> Size:
    return sum(sizes, Size())


def longest_fitting(fits: Callable[[int], bool], *, guess: int) -> int:
    """Search for the greatest length that `fits`, to within 0.2%. It is 0 if none does.

    `fits` must refuse some length, or the search never ends.
    """
    low, high = 0, guess + 1
    while fits(high):
        low, high = high, 2 * high
    while high - low > 1 + low // 500:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


class Edit(Struct, frozen=True, gc=False):
    """How a window changes a step."""

    clear_results: bool = False
    result_tokens: int | None = None
    """Results are shortened to this many tokens."""
    text_length: int | None = None
    """Every text is shortened to this many characters."""


AS_IS: Final = Edit()
CLEARED: Final = Edit(clear_results=True)

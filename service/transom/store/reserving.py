"""How a read tells its caller what memory it needs, before it fetches large values.

The first statement fetches sizes, and values up to `FIRST_READ_BYTES`. Most reads end there. A
larger one calls `reserve`, which may raise, and only then fetches the rest.
"""

from collections.abc import Callable
from typing import TypeAlias

Reserve: TypeAlias = Callable[[int], None]

FIRST_READ_BYTES = 2**20


def no_reserve(size: int) -> None:
    """For a read whose result is not part of an answer."""

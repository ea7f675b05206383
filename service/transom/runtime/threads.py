"""Runs heavy computation in threads, so that the event loop goes on serving other requests."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

INLINE_BYTES = 128 * 2**10
"""Work on no more than this is quicker done on the spot than handed to a thread."""

INLINE_TEXT_BYTES = 8 * 2**10
"""The same for counting tokens and splitting words, which can take a microsecond for each byte."""

_PAUSE_SECONDS = 0.01
# A request takes the GIL a dozen times, and by default a busy thread makes it wait 5 ms for each.
_SWITCH_SECONDS = 0.0005


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "transom-compute", sys.setswitchinterval, (_SWITCH_SECONDS,))


# Each size of work has threads of its own, so that none waits behind far larger work. Parsed JSON
# can take fifty times its size in memory, so the larger kinds run one at a time.
_SMALL, _MEDIUM, _LARGE = _pool(2), _pool(1), _pool(1)


async def offload(work: Callable[[], T], size: int, text_size: int = 0) -> T:
    """Do `work`, which handles about `size` bytes, in a thread unless it is small.

    Of those, `text_size` bytes are counted or split into words, which is many times slower.
    """
    small = size <= INLINE_BYTES and text_size <= INLINE_TEXT_BYTES
    return work() if small else await _in_thread(work, size)


async def offload_text(work: Callable[[], T], size: int) -> T:
    """Like `offload`, for work that counts the tokens of a text or splits it into words."""
    return await offload(work, size, size)


async def _in_thread(work: Callable[[], T], size: int) -> T:
    pool = _SMALL if size <= 2**20 else _MEDIUM if size <= 4 * 2**20 else _LARGE
    if pool is _LARGE:
        # Parsing holds the GIL throughout. The pause lets through the requests that are waiting.
        await asyncio.sleep(_PAUSE_SECONDS)
    return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, work)

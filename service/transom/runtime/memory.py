"""A share of a process's memory, which large requests take turns to use."""

import asyncio
from contextlib import ExitStack


class MemoryBudget:
    """A semaphore in bytes. Whatever fits goes ahead, so no small request waits for a huge one."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._released = asyncio.Event()

    async def reserve(self, size: int, until: ExitStack) -> None:
        """Wait for `size` bytes, and keep them until the stack is left."""
        while size > self._free:
            await self._released.wait()
        self._free -= size
        until.callback(self._release, size)

    def _release(self, size: int) -> None:
        self._free += size
        self._released.set()
        self._released = asyncio.Event()

"""Queues in which requests wait before they take a database connection.

A request that waited inside the database would hold a connection while it did nothing. Enough of
those would fill the pool, and stall callers that have nothing to do with them.
"""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from time import monotonic

from transom.errors import UnavailableError


class Queue:
    """Lets in one request at a time, in the order in which they came.

    A long queue is fine as long as it moves. A request gives up only once `timeout` seconds have
    passed in which none ahead of it has succeeded.
    """

    def __init__(self, timeout: float) -> None:
        self.length = 0
        self._lock = asyncio.Lock()
        self._timeout = timeout
        self._last_success = 0.0

    @asynccontextmanager
    async def enter(self) -> AsyncIterator[None]:
        self.length += 1
        try:
            await (self._wait() if self.length > 1 else self._lock.acquire())
            try:
                yield
                self._last_success = monotonic()
            finally:
                self._lock.release()
        finally:
            self.length -= 1

    async def _wait(self) -> None:
        loop, wait = asyncio.get_running_loop(), asyncio.timeout(None)
        checks: list[asyncio.TimerHandle] = []

        def give_up_if_stuck() -> None:
            if (left := self._last_success + self._timeout - monotonic()) > 0:
                checks.append(loop.call_later(left, give_up_if_stuck))
            else:
                wait.reschedule(loop.time())

        checks.append(loop.call_later(self._timeout, give_up_if_stuck))
        try:
            async with wait:
                await self._lock.acquire()
        except TimeoutError:
            raise UnavailableError("Earlier requests are taking too long. Try again.") from None
        finally:
            checks[-1].cancel()


class QueuesByKey:
    """A queue for each key. It exists only while a request is in it."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._queues: dict[Hashable, Queue] = {}

    @asynccontextmanager
    async def enter(self, key: Hashable) -> AsyncIterator[None]:
        if (queue := self._queues.get(key)) is None:
            queue = self._queues[key] = Queue(self._timeout)
        try:
            async with queue.enter():
                yield
        finally:
            if not queue.length:
                del self._queues[key]

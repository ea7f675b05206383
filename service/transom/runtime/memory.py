"""Shares of a process's memory, which large requests and large answers take turns to use."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

from transom.errors import UnavailableError

T = TypeVar("T")

SMALL_ANSWER = 2**20
"""An answer that is made from no more bytes than this needs no room, and so never waits."""

_COPIES = 4
"""While an answer is made, its text is in memory as rows, parsed, rendered and encoded."""


class MemoryBudget:
    """A semaphore in bytes. Whatever fits goes ahead, so no small request waits for a huge one."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.free = size
        self._released = asyncio.Event()

    async def wait_for(self, size: int) -> None:
        """Return at a moment when `size` bytes are free. Nothing is taken."""
        while size > self.free:
            await self._released.wait()

    def change(self, taken: int) -> None:
        """Take bytes, or give them back if `taken` is negative."""
        self.free -= taken
        if taken < 0:
            self._released.set()
            self._released = asyncio.Event()


class BodyLimits:
    """How large a request's body may be, and the memory that large ones share."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.receiving = MemoryBudget(max_bytes * 7 // 2)
        """The memory for large bodies, from their first byte until the answer."""
        self.parsing = MemoryBudget(max_bytes * 3 // 2)
        """Limits the bodies being parsed and stored at once, which takes many times their size."""


class Share:
    """What one request holds of a budget. Leaving its `with` block gives all of it back."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.budget = budget
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)

    def resize(self, size: int) -> None:
        self.budget.change(size - self.size)
        self.size = size

    async def grow(self, size: int, *, max_size: int | None = None) -> None:
        """Wait for room, and then hold `size` bytes. `max_size` is how far the share may yet grow.

        It grows only while all that it may yet need is free. So the share that grew last can always
        finish, then the one that grew before it, and so on: growing shares never deadlock.
        """
        await self.budget.wait_for(max(size, max_size or 0) - self.size)
        self.resize(size)


class NeedRoom(Exception):
    """There is no memory for this answer now. `AnswerRoom.run` catches this, and waits for some."""


class AnswerRoom(Share):
    """The memory for one answer, from before its rows are read until its last byte is sent.

    An answer's size comes to light bit by bit, often while a connection or a lock is held. Waiting
    at that point could deadlock, and would fill the pool. So work that finds no room is abandoned,
    waits with nothing in hand, and starts again.
    """

    def __init__(self, budget: MemoryBudget, timeout: float) -> None:
        super().__init__(budget)
        self._timeout = timeout
        self._reserved = 0
        self._least_room = 0

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Call `work` until it has had all that it reserves. It must commit nothing before that."""
        deadline = asyncio.get_running_loop().time() + self._timeout
        self.resize(0)
        while True:
            self._reserved = 0
            try:
                return await work()
            except NeedRoom:
                self.resize(0)
            try:
                async with asyncio.timeout_at(deadline):
                    # It may need more than it has asked for. Doubling keeps the new starts few.
                    await self.grow(self._room_for(2 * self._reserved))
            except TimeoutError:
                raise UnavailableError("Too many large answers are waiting. Try again.") from None

    def reserve(self, size: int) -> None:
        """Take room to make the answer from `size` more bytes, or raise `NeedRoom`."""
        self._reserved += size
        if self._reserved > SMALL_ANSWER and (needed := self._room_for(self._reserved)) > self.size:
            if needed - self.size > self.budget.free:
                raise NeedRoom
            self.resize(needed)

    def limit_concurrency(self, answers: int) -> None:
        """If this answer proves large, take so much room that only `answers` like it fit."""
        self._least_room = self.budget.size // (answers + 1) + 1

    def keep(self, size: int) -> None:
        """The answer is made, and only its `size` bytes stay in memory while it is sent."""
        self.resize(size if size > SMALL_ANSWER else 0)

    def _room_for(self, size: int) -> int:
        """No answer takes the whole budget, or a single slow reader would keep it out."""
        return min(max(_COPIES * size, self._least_room), self.budget.size * 2 // 3)

"""Periodic jobs that every server process runs alongside its requests.

A job that polls the database keeps its pace while there is something to do. When there have been no
requests and no work, its polls grow further apart, so that a serverless database can go to sleep.
"""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import structlog

from transom import logs
from transom.errors import UnavailableError

_FULL_PACE_SECONDS = 10

_log = structlog.get_logger()


class Job(NamedTuple):
    name: str
    run: Callable[[], Awaitable[bool | None]]
    """Does a small piece of work. It returns True if more is waiting, to be run again at once."""
    pause_seconds: float
    polls_database: bool = True


class Pace:
    """Decides how often to poll, from how long it is since the process last had work."""

    def __init__(self, max_pause: float, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._max_pause = max_pause
        self._worked_at = clock()

    def note_work(self) -> None:
        self._worked_at = self.clock()

    def is_due(self, polled_at: float) -> bool:
        """Whether a period has ended since `polled_at`.

        A period lasts at most half as long as the process has been idle. Periods are counted from
        the clock's zero and double in length, so all idle jobs, on all servers, poll together.
        """
        now = self.clock()
        if (idle := now - self._worked_at) < _FULL_PACE_SECONDS:
            return True
        halvings = max(0, math.ceil(math.log2(2 * self._max_pause / idle)))
        period = self._max_pause / 2**halvings
        return bool(now // period != polled_at // period)


@asynccontextmanager
async def running(jobs: list[Job], pace: Pace) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_repeat(job, pace)) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _repeat(job: Job, pace: Pace) -> None:
    polled_at = pace.clock()
    while True:
        # The pause is random, so that replicas which started together do not keep colliding.
        await asyncio.sleep(job.pause_seconds * random.uniform(0.5, 1))
        if job.polls_database and not pace.is_due(polled_at):
            continue
        polled_at = pace.clock()
        try:
            while await job.run():
                pace.note_work()
                await asyncio.sleep(0)  # Requests go first.
        except UnavailableError:
            continue
        except Exception as error:
            _log.error("chore_failed", chore=job.name, **logs.describe(error))

"""Periodic jobs that every server process runs alongside its requests."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import structlog

from transom import logs
from transom.errors import UnavailableError

_log = structlog.get_logger()


class Job(NamedTuple):
    name: str
    run: Callable[[], Awaitable[bool | None]]
    """Does a small piece of work. It returns True if more is waiting, to be run again at once."""
    pause_seconds: float


@asynccontextmanager
async def running(jobs: list[Job]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_repeat(job)) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _repeat(job: Job) -> None:
    while True:
        # The pause is random, so that replicas which started together do not keep colliding.
        await asyncio.sleep(job.pause_seconds * random.uniform(0.5, 1))
        try:
            while await job.run():  # noqa: ASYNC110
                await asyncio.sleep(0)  # Requests go first.
        except UnavailableError:
            continue
        except Exception as error:
            _log.error("chore_failed", chore=job.name, **logs.describe(error))

"""Decides which session a process summarises next, and when it leaves a failing endpoint alone."""

import asyncio
from collections import deque
from time import monotonic

from transom.runtime.service import Service
from transom.store import summary_jobs
from transom.store.summary_jobs import Lease, Waiting
from transom.summaries.failures import EndpointError

_BATCH = 64
_BATCH_SECONDS = 0.5
"""Putting the queue in order means reading all of it, so that order is used for this long."""

_FAILURES_BEFORE_A_PAUSE = 4
_FIRST_PAUSE = 0.25
_MAX_PAUSE = 4.0
_MAX_REQUESTED_PAUSE = 60.0


class Breaker:
    """Pauses all of a process's calls while the endpoint keeps failing, or asks for a wait."""

    def __init__(self) -> None:
        self._failures = 0
        self._resume_at = 0.0

    @property
    def is_failing(self) -> bool:
        return self._failures >= _FAILURES_BEFORE_A_PAUSE

    @property
    def seconds_left(self) -> float:
        return max(0, self._resume_at - monotonic())

    def record_answer(self) -> None:
        self._failures = 0

    def record_failure(self, error: EndpointError) -> None:
        self._failures += 1
        pause = min(error.retry_after, _MAX_REQUESTED_PAUSE)
        if self.is_failing:
            doublings = min(self._failures - _FAILURES_BEFORE_A_PAUSE, 16)
            pause = max(pause, min(_FIRST_PAUSE * 2**doublings, _MAX_PAUSE))
        self._resume_at = max(self._resume_at, monotonic() + pause)


class WaitingSessions:
    """One process's view of the queue in Postgres. `summary_jobs.waiting` gives the order."""

    def __init__(self, service: Service, breaker: Breaker) -> None:
        self._service = service
        self._breaker = breaker
        self._batch: deque[Waiting] = deque()
        self._read_at = 0.0
        self._last_tenant = ""
        self._lock = asyncio.Lock()

    async def claim(self) -> Lease | None:
        """Lease the session whose turn it is, if any is waiting."""
        async with self._lock:
            is_recent = monotonic() - self._read_at < _BATCH_SECONDS
            if is_recent and (lease := await self._claim_from_batch()):
                return lease
            await self._read_batch()
            return await self._claim_from_batch()

    async def _read_batch(self) -> None:
        # The failures may be the fault of a crowd of sessions rather than of the endpoint. Trying
        # the newest first finds that out, and spares it a pause for each of that crowd.
        newest_first = self._breaker.is_failing
        async with self._service.database.connect() as connection:
            found = await summary_jobs.waiting(
                connection, _BATCH, after_tenant=self._last_tenant, newest_first=newest_first
            )
        self._batch, self._read_at = deque(found), monotonic()

    async def _claim_from_batch(self) -> Lease | None:
        settings = self._service.settings
        seconds = settings.summary_timeout + settings.database_timeout
        while self._batch:
            session = self._batch.popleft()
            async with self._service.database.transaction() as connection:
                if lease := await summary_jobs.claim(connection, session.key, seconds):
                    self._last_tenant = session.tenant
                    return lease
        return None

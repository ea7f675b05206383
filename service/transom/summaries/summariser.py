"""Keeps summaries current in the background, one piece of one session at a time.

A worker takes a lease, reads, calls the model with no connection held, then locks and stores. The
answer is stored only if the summary and the messages that it was made from are still the same.
"""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeAlias

import msgspec
import structlog
from msgspec import Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import SetupError, UnavailableError
from transom.messages import FORMATS
from transom.runtime.background import Job
from transom.runtime.service import Service
from transom.runtime.threads import offload_text
from transom.sessions.forgetting import erase_recorded_summary
from transom.sessions.shapes import SummaryError
from transom.store import sessions, summaries, summary_jobs
from transom.store.sessions import SessionRow
from transom.store.summaries import SummaryRow
from transom.store.summary_jobs import Lease
from transom.summaries import model
from transom.summaries.failures import CUT_OFF, EndpointError, ModelError, oversized
from transom.summaries.prompt import Prompt, PromptBuilder
from transom.summaries.queue import Breaker, WaitingSessions
from transom.summaries.sizing import Sizer
from transom.summaries.transcript import Transcript
from transom.window.sizes import UNBOUNDED

_PAUSE_SECONDS = 1.5
_MAX_BACKOFF = 300
_MAX_REFUSALS = 5
"""After this many attempts, a request that the model will not answer waits for the next write."""
_SECONDS_TO_HAND_BACK = 2

_log = structlog.get_logger()


class Needs(Struct, frozen=True):
    """What a session's windows need of its summary."""

    through: int | None
    """How far it must reach to leave no gap, or None if the windows drop nothing."""
    max_tokens: int


FindNeeds: TypeAlias = Callable[[Service, AsyncConnection, SessionRow], Awaitable[Needs]]
"""It takes a window to find that out, and windows are made in `turns`, above this package."""


class _Inputs(Struct):
    """What a new summary is made from. Each message is its number and its body."""

    summary: SummaryRow | None
    messages: list[tuple[int, bytes]]


class _Task(Struct):
    session: SessionRow
    inputs: _Inputs
    earlier: list[bytes]
    """Summarised messages, newest first, which may hold the calls that the inputs answer."""
    through: int
    """How far the summary must reach in the end. That may take more pieces than this one."""
    max_tokens: int


def jobs(service: Service, find_needs: FindNeeds) -> list[Job]:
    settings = service.settings
    if (settings.summary_url is None) != (settings.summary_model is None):
        raise SetupError("Set both TRANSOM_SUMMARY_URL and TRANSOM_SUMMARY_MODEL, or neither.")
    if settings.summary_url is None:
        return []
    summariser = Summariser(service, find_needs)
    return [Job("summarise", summariser.run, _PAUSE_SECONDS)] * settings.summary_concurrency


class Summariser:
    """What the workers of one process share. Each of them calls `run` again and again."""

    def __init__(self, service: Service, find_needs: FindNeeds) -> None:
        self._service = service
        self._find_needs = find_needs
        self._breaker = Breaker()
        self._queue = WaitingSessions(service, self._breaker)
        self._sizer = Sizer(service)

    async def run(self) -> bool:
        """Give one session its turn. Returns False if none was waiting."""
        if pause := self._breaker.seconds_left:
            # The workers wake apart, so that the first one's failure can hold the others back.
            await asyncio.sleep(pause * random.uniform(1, 1.25))
            return True
        if (lease := await self._queue.claim()) is None:
            return False
        try:
            await self._extend(lease)
        except asyncio.CancelledError:
            await _hand_back(self._service, lease)
            raise
        except UnavailableError:
            raise
        except Exception:
            error = ModelError("internal_error", "The summariser failed.")
            await _back_off(self._service, lease, error)
            raise
        return True

    async def _extend(self, lease: Lease) -> None:
        task = await _read(self._service, lease, self._find_needs)
        try:
            text = await self._ask_model(task, lease) if task and task.inputs.messages else None
        except ModelError as error:
            is_lasting = lease.attempts >= _MAX_REFUSALS and not isinstance(error, EndpointError)
            await _back_off(self._service, lease, error, abandoned=task if is_lasting else None)
        else:
            await _finish(self._service, lease, task, text)

    async def _ask_model(self, task: _Task, lease: Lease) -> str:
        """Get a new summary, and leave in the task only the messages that the model was shown."""
        last_error = msgspec.json.decode(task.session.summary_error or "{}").get("code")
        sizes = self._sizer.sizes(
            task.max_tokens, failures=lease.attempts - 1, was_cut_off=last_error == CUT_OFF
        )
        prompt = await _prompt(sizes.builder, task)
        del task.inputs.messages[prompt.covered :]
        text = await self._call(prompt, sizes.max_tokens)
        # Twice the limit is allowed, because the count may be a high estimate.
        max_tokens = 2 * self._service.settings.summary_max_tokens
        if await offload_text(partial(sizes.builder.counter.text, text), len(text)) > max_tokens:
            raise oversized()
        self._sizer.record_success(sizes)
        return text

    async def _call(self, prompt: Prompt, max_tokens: int) -> str:
        try:
            text = await model.complete(self._service.settings, prompt.messages, max_tokens)
        except EndpointError as error:
            self._breaker.record_failure(error)
            raise
        self._breaker.record_answer()
        return text


async def _read(service: Service, lease: Lease, find_needs: FindNeeds) -> _Task | None:
    async with service.database.snapshot() as connection:
        session = await sessions.find(connection, lease.key)
        if session is None or session.summary_seen is None:
            return None
        needs = await find_needs(service, connection, session)
        evicted = await summary_jobs.last_in_backlog(connection, session.key)
        ends = [end for end in (needs.through, evicted, session.summary_wanted) if end is not None]
        through = max(ends, default=-UNBOUNDED)
        inputs, earlier = await _inputs(connection, session, through), []
        if inputs.messages and inputs.summary:
            earlier = await summary_jobs.earlier_calls(
                connection, session.key, inputs.summary.through
            )
    return _Task(session, inputs, earlier, through, needs.max_tokens)


async def _inputs(connection: AsyncConnection, session: SessionRow, through: int) -> _Inputs:
    after = -UNBOUNDED if session.summary_through is None else session.summary_through
    if through <= after:
        return _Inputs(None, [])
    messages = await summary_jobs.unsummarised(connection, session.key, after, through)
    return _Inputs(await summaries.find(connection, session), messages)


async def _prompt(builder: PromptBuilder, task: _Task) -> Prompt:
    previous = task.inputs.summary.text.decode() if task.inputs.summary else None
    bodies = [body for _, body in task.inputs.messages]
    entries = map(Transcript(FORMATS[task.session.format], task.earlier).entry, bodies)
    size = sum(map(len, bodies + task.earlier)) + len(previous or "")
    return await offload_text(partial(builder.build, previous, entries), size)


async def _finish(service: Service, lease: Lease, task: _Task | None, text: str | None) -> None:
    """Store the answer, if one was needed. A session with more to do goes to the queue's back."""
    async with _locked(service, lease) as (connection, session):
        if task and text and task.inputs.messages[-1][0] < task.through:
            held = await summary_jobs.requeue(connection, lease, attempts=0)
        else:
            held = await summary_jobs.release(connection, lease)
        if not (held and task and session):
            return
        session.summary_error = None
        if text is None:
            _leave_queue(session, task)
        else:
            await _store(connection, session, task, text)


def _leave_queue(session: SessionRow, task: _Task) -> None:
    """The session stays queued if it has been written, or asked for more, since the task began."""
    if session.summary_wanted == task.session.summary_wanted:
        session.summary_seen = task.session.version


async def _store(connection: AsyncConnection, session: SessionRow, task: _Task, text: str) -> None:
    """Store the summary if its inputs are unchanged.

    The version stays, so that no caller's If-Match fails for work that it did not ask for.
    """
    inputs, through = task.inputs, task.inputs.messages[-1][0]
    if await _inputs(connection, session, through) != inputs:
        return
    automatic = inputs.summary is None or inputs.summary.automatic
    await erase_recorded_summary(connection, session)
    await summaries.put(connection, session, SummaryRow(through, text.encode(), automatic))
    last_evicted = await summary_jobs.last_in_backlog(connection, session.key)
    if last_evicted is not None and last_evicted > through:
        through -= summary_jobs.LOOK_BACK  # The next piece may begin with results of these calls.
    await summary_jobs.drop_backlog(connection, session.key, through=through)


async def _back_off(
    service: Service, lease: Lease, error: ModelError, *, abandoned: _Task | None = None
) -> None:
    """Show the error, and put the next attempt off. An `abandoned` task is not tried again."""
    _log.warning("summary_failed", code=error.code, attempts=lease.attempts)
    seconds = min(2 ** min(lease.attempts - 1, 16), _MAX_BACKOFF) * random.uniform(1, 1.5)
    async with _locked(service, lease) as (connection, session):
        held = await summary_jobs.requeue(
            connection, lease, attempts=lease.attempts, seconds=max(seconds, error.retry_after)
        )
        if held and session:
            shown = SummaryError(error.code, error.detail, lease.attempts)
            session.summary_error = msgspec.json.encode(shown).decode()
            if abandoned:
                _leave_queue(session, abandoned)


async def _hand_back(service: Service, lease: Lease) -> None:
    """The process is stopping. Let another take over now, rather than when the lease runs out."""
    with suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_HAND_BACK), service.database.connect() as connection:
            await summary_jobs.requeue(connection, lease, attempts=lease.attempts - 1)


@asynccontextmanager
async def _locked(
    service: Service, lease: Lease
) -> AsyncIterator[tuple[AsyncConnection, SessionRow | None]]:
    """Lock the session, and save it afterwards. It is None if it no longer wants summaries."""
    async with service.database.transaction() as connection:
        locked = await sessions.lock(connection, lease.key)
        session = locked[0] if locked and locked[0].summary_seen is not None else None
        yield connection, session
        if session is not None:
            await sessions.save(connection, session)

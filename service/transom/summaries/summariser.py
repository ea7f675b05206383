"""Keeps summaries current in the background, one piece of one session at a time.

A worker takes a lease, reads, calls the model with no connection held, then locks and stores. The
answer is stored only if the summary and the messages that it was made from are still the same.
"""

import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeAlias

import msgspec
import structlog
from msgspec import Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import SetupError, UnavailableError
from transom.messages import DEFAULT_FORMAT, FORMATS
from transom.runtime.background import Job
from transom.runtime.service import Service
from transom.runtime.threads import offload
from transom.sessions.shapes import SummaryError
from transom.store import sessions, summaries, summary_jobs
from transom.store.sessions import SessionRow
from transom.store.summaries import SummaryRow
from transom.store.summary_jobs import Lease
from transom.summaries import model
from transom.summaries.model import ModelError
from transom.summaries.prompt import PromptBuilder
from transom.window.sizes import UNBOUNDED

_PAUSE_SECONDS = 1.5
_LONGEST_BACK_OFF = 300
_CANDIDATES = 8
_UNKNOWN_MODELS_TOKENS = 4096
_LARGEST_PIECE_TOKENS = 32_000
_FEWEST_ANSWER_TOKENS = 32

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
    max_tokens: int


def jobs(service: Service, find_needs: FindNeeds) -> list[Job]:
    settings = service.settings
    if (settings.summary_url is None) != (settings.summary_model is None):
        raise SetupError("Set both TRANSOM_SUMMARY_URL and TRANSOM_SUMMARY_MODEL, or neither.")
    workers = settings.summary_concurrency if settings.summary_url else 0
    return [Job("summarise", partial(summarise, service, find_needs), _PAUSE_SECONDS)] * workers


async def summarise(service: Service, find_needs: FindNeeds) -> bool:
    """Extend one summary. After a failure the worker pauses, as the next would likely fail too."""
    if (lease := await _claim(service)) is None:
        return False
    try:
        await _extend(service, lease, find_needs)
    except ModelError as error:
        await _back_off(service, lease, error)
        return False
    except UnavailableError:
        raise
    except Exception:
        await _back_off(service, lease, ModelError("internal_error", "The summariser failed."))
        raise
    return True


async def _claim(service: Service) -> Lease | None:
    seconds = service.settings.summary_timeout + service.settings.database_timeout
    async with service.database.connect() as connection:
        keys = await summary_jobs.due(connection, _CANDIDATES)
    for key in keys:
        async with service.database.transaction() as connection:
            if lease := await summary_jobs.claim(connection, key, seconds):
                return lease
    return None


async def _extend(service: Service, lease: Lease, find_needs: FindNeeds) -> None:
    task = await _read(service, lease, find_needs)
    text = await _ask_model(service, task) if task and task.inputs.messages else None
    async with _locked(service, lease) as (connection, session):
        held = await summary_jobs.release(connection, lease)
        if not (held and task and session):
            return
        session.summary_error = None
        if text is not None:
            await _store(connection, session, task.inputs, text)
        elif session.summary_wanted == task.session.summary_wanted:
            session.summary_seen = task.session.version


async def _read(service: Service, lease: Lease, find_needs: FindNeeds) -> _Task | None:
    async with service.database.snapshot() as connection:
        session = await sessions.find(connection, lease.key)
        if session is None or session.summary_seen is None:
            return None
        needs = await find_needs(service, connection, session)
        evicted = await summary_jobs.last_in_backlog(connection, session.key)
        ends = [end for end in (needs.through, evicted, session.summary_wanted) if end is not None]
        inputs = await _inputs(connection, session, max(ends, default=-UNBOUNDED))
    return _Task(session, inputs, needs.max_tokens)


async def _inputs(connection: AsyncConnection, session: SessionRow, through: int) -> _Inputs:
    after = -UNBOUNDED if session.summary_through is None else session.summary_through
    if through <= after:
        return _Inputs(None, [])
    messages = await summary_jobs.unsummarised(connection, session.key, after, through)
    return _Inputs(await summaries.find(connection, session), messages)


async def _ask_model(service: Service, task: _Task) -> str:
    """Get a new summary, and leave in the task only the messages that the model was shown."""
    inputs, builder = task.inputs, _prompt_builder(service, task)
    previous = inputs.summary.text.decode() if inputs.summary else None
    bodies = [body for _, body in inputs.messages]
    size = sum(map(len, bodies)) + len(previous or "")
    prompt = await offload(lambda: builder.build(previous, bodies), size)
    del inputs.messages[prompt.covered :]
    text = await model.complete(service.settings, prompt.messages, builder.answer_tokens)
    # Twice the limit is allowed, because the count may be a high estimate.
    most = 2 * service.settings.summary_max_tokens
    if await offload(lambda: builder.counter.text(text), len(text)) > most:
        raise model.oversized()
    return text


def _prompt_builder(service: Service, task: _Task) -> PromptBuilder:
    settings = service.settings
    counter = service.models.counter(settings.summary_model or "", DEFAULT_FORMAT)
    limit = min(counter.model.input_limit or _UNKNOWN_MODELS_TOKENS, _LARGEST_PIECE_TOKENS)
    context = settings.summary_input_tokens or limit
    answer = min(
        settings.summary_max_tokens, context // 4, max(_FEWEST_ANSWER_TOKENS, task.max_tokens)
    )
    return PromptBuilder(FORMATS[task.session.format], counter, context, answer)


async def _store(
    connection: AsyncConnection, session: SessionRow, inputs: _Inputs, text: str
) -> None:
    """Store the summary if its inputs are unchanged.

    The version stays, so that no caller's If-Match fails for work that it did not ask for.
    """
    through = inputs.messages[-1][0]
    if await _inputs(connection, session, through) == inputs:
        automatic = inputs.summary is None or inputs.summary.automatic
        summary = SummaryRow(through, text.encode(), automatic)
        await summaries.put(connection, session, summary)
        await summary_jobs.drop_backlog(connection, session.key, through=through)


async def _back_off(service: Service, lease: Lease, error: ModelError) -> None:
    _log.warning("summary_failed", code=error.code, attempts=lease.attempts)
    seconds = min(2 ** min(lease.attempts - 1, 16), _LONGEST_BACK_OFF) * random.uniform(1, 1.5)
    async with _locked(service, lease) as (connection, session):
        held = await summary_jobs.postpone(connection, lease, max(seconds, error.retry_after))
        if held and session:
            shown = SummaryError(error.code, error.detail, lease.attempts)
            session.summary_error = msgspec.json.encode(shown).decode()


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

"""Adds the simplified spellings (see `text.spelling`) to index rows that version 0.1 wrote.

Those rows hold `łodz` and lack `lodz`. The missing lexemes follow from the ones that are there, so
no message is read and no session is locked. Nothing is taken out, so servers of version 0.1 still
find what they did.

The first pass goes through the whole index in small batches. Servers of version 0.1 may go on
writing during a rolling upgrade, and their rows look like any others. So further passes go through
the sessions that have been written since the pass before, ever more rarely, for a day.
"""

import asyncio
from datetime import datetime, timedelta
from functools import partial
from time import monotonic

from sqlalchemy.ext.asyncio import AsyncConnection

from transom.runtime.background import Job
from transom.runtime.service import Service
from transom.runtime.threads import offload_text
from transom.store import respelling
from transom.store.respelling import Progress, Row
from transom.text.words import lexemes_lacking

_MAX_UPGRADE_TIME = timedelta(days=1)
_MAX_WRITE_TIME = timedelta(minutes=10)
"""A write that began this long before a pass is taken to have committed by then."""
_MIN_PAUSE, _MAX_PAUSE = timedelta(seconds=15), timedelta(hours=6)


class _Respeller:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._finished = False

    async def run(self) -> bool:
        """Do one batch, or wait for the next pass. Once all is done, this asks for nothing."""
        if self._finished:
            return False
        async with self._database.connect() as connection:
            state = await respelling.read(connection)
        if state is None:
            self._finished = True
            return False
        (progress, now), started = state, monotonic()
        if now < progress.begins_at:
            await asyncio.sleep((progress.begins_at - now).total_seconds())
            return True
        async with self._database.transaction() as connection:
            if not await respelling.claim(connection, progress):
                return False
            await advance(connection, progress, now)
        await asyncio.sleep(monotonic() - started)  # Leave half the time to callers.
        return True


async def advance(connection: AsyncConnection, progress: Progress, now: datetime) -> None:
    """Deal with the next batch, or end the pass if there is none."""
    if rows := await respelling.next_rows(connection, progress):
        size = sum(len(row.lexemes or "") for row in rows)
        await respelling.extend(connection, await offload_text(partial(_lacking, rows), size))
        progress.session_key, progress.last_seq = rows[-1].session_key, rows[-1].last_seq
    elif _is_last_pass(progress):
        await respelling.finish(connection)
        return
    else:
        _plan_next_pass(progress, now)
    await respelling.save(connection, progress)


def _lacking(rows: list[Row]) -> list[tuple[Row, dict[str, str]]]:
    return [(row, lexemes_lacking(row.lexemes.split(" "))) for row in rows if row.lexemes]


def _is_last_pass(progress: Progress) -> bool:
    caught_up = progress.passes >= respelling.PASSES_TO_CATCH_UP
    return caught_up and progress.begins_at >= progress.created_at + _MAX_UPGRADE_TIME


def _plan_next_pass(progress: Progress, now: datetime) -> None:
    """The pause is as long as the upgrade has lasted so far, within limits."""
    pause = min(max(_MIN_PAUSE, now - progress.created_at), _MAX_PAUSE)
    progress.passes += 1
    progress.written_since = progress.begins_at - _MAX_WRITE_TIME
    progress.begins_at = now if progress.passes < respelling.PASSES_TO_CATCH_UP else now + pause
    progress.session_key, progress.last_seq = respelling.START


def respeller(service: Service) -> Job:
    return Job("respell", _Respeller(service).run, pause_seconds=2)

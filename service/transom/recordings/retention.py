"""Erasing recordings: when their time is up, or when asked to."""

from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from transom.compose.notes import decode_notes
from transom.runtime.background import Job
from transom.runtime.caller import Caller, Outcome
from transom.runtime.service import Service
from transom.sessions.write import Write, write_session
from transom.settings import Settings
from transom.store import recordings


def lifetime(settings: Settings) -> timedelta:
    return timedelta(seconds=settings.recording_ttl_seconds)


def refresh_seconds(settings: Settings) -> float:
    """How long a part's time of use may go unrenewed, so that few turns pay for renewing it."""
    return min(3600, settings.recording_ttl_seconds / 10)


async def erase(caller: Caller, session_id: str) -> Outcome[None]:
    """Like recording, this leaves the session's version as it is."""

    async def apply(write: Write) -> None:
        if (notes := decode_notes(write.session.notes)).has_recordings:
            await recordings.erase_all(write.connection, write.session.key)
            recent = tuple(replace(note, is_recorded=False) for note in notes.recent)
            left = replace(notes, recent=recent, has_recordings=False, erasures=notes.erasures + 1)
            write.session.notes = left.encode()

    return await write_session(caller, session_id, apply)


async def sweep(service: Service) -> bool:
    """A part's time can lag twice `refresh_seconds`: once in its row, and once in a `Recorder`."""
    grace = timedelta(seconds=3 * refresh_seconds(service.settings))
    async with service.database.connect() as connection:
        swept = await recordings.sweep(connection, lifetime(service.settings), grace)
    return swept == recordings.SWEPT_AT_ONCE


def sweeper(service: Service) -> Job:
    pause = min(60, refresh_seconds(service.settings))
    return Job("sweep_recordings", partial(sweep, service), pause_seconds=pause)

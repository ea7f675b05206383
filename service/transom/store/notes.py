"""Stores what a turn leaves behind about its window and its reply, in the turn's own statement."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any

from msgspec import Struct
from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.history import UNCHANGED, unchanged_parameters
from transom.store.recordings import NewRecording
from transom.store.sessions import SessionState

_MAX_REPLY_MESSAGES = 1000

# Each of these goes in a statement that defines `session`, and does nothing if that has no row.
_RECORDING = """,
    recording AS (
        INSERT INTO transom_recordings (session_key, number, created_at, version, figures, contents)
        SELECT :key, :number, statement_timestamp(), version, :figures, :contents FROM session
    ),
    parts AS (
        INSERT INTO transom_recording_parts AS old
            (session_key, used_at, version, hash, first_source, last_source, body)
        SELECT :key, statement_timestamp(), version, new.* FROM session, unnest(
            CAST(:hashes AS int8[]), CAST(:first_sources AS int8[]),
            CAST(:last_sources AS int8[]), CAST(:part_bodies AS bytea[])
        ) AS new
        ON CONFLICT (session_key, hash) DO UPDATE
        SET used_at = excluded.used_at, body = coalesce(old.body, excluded.body), erased_by = NULL
        WHERE old.body IS NULL OR excluded.used_at - old.used_at > CAST(:refresh AS interval)
    )
"""
_REPLY = f""",
    reply AS (
        UPDATE transom_recordings SET
            reply_seqs = reply_seqs || (CAST(:reply_seqs AS int8[]))[
                1 : {_MAX_REPLY_MESSAGES} - coalesce(cardinality(reply_seqs), 0)],
            reported = coalesce(:reply_reported, reported)
        FROM session WHERE session_key = :key AND number = :replied_to
    )
"""
_ALONE = f"""
    WITH session AS (
        UPDATE transom_sessions s SET notes = :notes
        WHERE {UNCHANGED} AND notes IS NOT DISTINCT FROM :old_notes RETURNING version
    )%s
    SELECT version FROM session
"""


class RecordedReply(Struct, frozen=True):
    """A reply to the recorded window with this `number`."""

    number: int
    seqs: Sequence[int]
    reported: bytes | None


class NotesUpdate(Struct, frozen=True):
    """It is stored only if the session's notes are still the `old` ones."""

    old: bytes | None
    new: bytes | None
    reply: RecordedReply | None = None
    recording: NewRecording | None = None

    @property
    def sql(self) -> str:
        """The further parts that the statement needs."""
        return (_RECORDING if self.recording else "") + (_REPLY if self.reply else "")

    def parameters(self) -> dict[str, Any]:
        values: dict[str, Any] = {"old_notes": self.old, "notes": self.new}
        if (reply := self.reply) is not None:
            values |= {
                "replied_to": reply.number,
                "reply_seqs": list(reply.seqs),
                "reply_reported": reply.reported,
            }
        if (recording := self.recording) is not None:
            values |= {
                "number": recording.number,
                "figures": recording.figures,
                "contents": recording.contents,
                "refresh": timedelta(seconds=recording.refresh_seconds),
                "hashes": [part.hash for part in recording.parts],
                "first_sources": [part.first_source for part in recording.parts],
                "last_sources": [part.last_source for part in recording.parts],
                "part_bodies": [part.body for part in recording.parts],
            }
        return values


async def try_save(connection: AsyncConnection, session: SessionState, update: NotesUpdate) -> bool:
    """Store an update with no append, which leaves the version alone. False if it is too late."""
    parameters = unchanged_parameters(session) | update.parameters()
    return await connection.scalar(_statement(update.sql), parameters) is not None


@cache
def _statement(parts: str) -> TextClause:
    return text(_ALONE % parts)

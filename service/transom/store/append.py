"""The usual append as one statement: lock, number, insert, index and remember in one round trip."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import TextClause, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import NewEntry
from transom.store import receipts, words
from transom.store.messages import batch_parameters, insertion
from transom.store.notes import NotesUpdate
from transom.store.receipts import IdempotencyKey
from transom.store.sessions import PAST_REVISIONS, SessionState, Tally, new_revision

_STATEMENT = f"""
    WITH session AS (
        UPDATE transom_sessions SET
            version = version + 1,
            revision = :revision,
            -- The slices are inside, since Citus 13.2 crashes on assigning a slice to a column.
            past_revisions = array_prepend(revision, past_revisions[1 : {PAST_REVISIONS - 1}]),
            first_changed = array_prepend(NULL, first_changed[1 : {PAST_REVISIONS - 1}]),
            last_seq = last_seq + :count,
            message_count = message_count + :count,
            token_count = token_count + :token_count,
            pinned_count = pinned_count + :pinned_count,
            written_messages = written_messages + :count - :pinned_count,
            written_tokens = written_tokens + :unpinned_tokens,
            updated_at = greatest(updated_at, statement_timestamp()),
            last_message_at = %(last_message_at)s,
            notes = coalesce(:notes, notes),
            -- In UTC, since Citus takes no arithmetic on a column that depends on the time zone.
            expires_at = timezone('UTC', timezone('UTC', statement_timestamp())
                                         + ttl_seconds * interval '1 second')
        WHERE key = :key AND model = :model AND format = :format
            AND (expires_at IS NULL OR expires_at > statement_timestamp())
            AND (max_stored_messages IS NULL OR max_stored_messages = 0
                 OR message_count + :count <= max_stored_messages)
            AND pinned_count + :pinned_count <= :max_pins
            AND epoch = coalesce(:epoch, epoch) AND version = coalesce(:version, version)
            AND revision = coalesce(:old_revision, revision)
            AND (CAST(:owner AS text) IS NULL OR owner = :owner)
            AND (:ignores_notes OR notes IS NOT DISTINCT FROM :old_notes)
        RETURNING key, tenant, epoch, version, revision, last_seq, updated_at
    ),
    inserted AS ({insertion("session.last_seq - :count", "session.updated_at")}),
    indexed AS ({words.insertion("session.last_seq - :count", "session.updated_at")})
    %(further_parts)s
    SELECT epoch, version, revision, last_seq, updated_at FROM session
"""
_RECEIPT = """,
    receipt AS (
        INSERT INTO transom_receipts (scope, key, request, epoch, version, revision, last_seq,
                                      details, created_at)
        SELECT :key, :retry_key, :request, epoch, version, revision, last_seq, :details, updated_at
        FROM session
    )
"""
_UNIQUE_INDEXES = ("transom_receipts_pkey", "transom_messages_external")
_NO_NOTES = {"old_notes": None, "notes": None}


class Expected(NamedTuple):
    """The version that a session must still have. A `revision` of None matches any."""

    epoch: int
    version: int
    revision: int | None


class Appended(Struct):
    """The session just after an append."""

    epoch: int
    version: int
    revision: int
    last_seq: int
    created_at: datetime


async def try_append(
    connection: AsyncConnection,
    session: SessionState,
    entries: Sequence[NewEntry],
    *,
    expected: Expected | None,
    owner: str | None,
    max_pins: int,
    idempotency_key: IdempotencyKey | None,
    details: bytes,
    notes: NotesUpdate | None,
) -> Appended | None:
    """Append, or return None and change nothing if anything is unusual.

    That means a missing session, a model or format other than those that `entries` were counted
    for in `session`, a version other than the `expected` one, another `owner` than the one that is
    named, a need to evict, too many pins, an idempotency key or external id that has been used, or
    other `notes` than the old ones.
    """
    if (
        idempotency_key
        and idempotency_key.quoted
        and await receipts.find(connection, session.key, idempotency_key.quoted)
    ):
        return None
    tally, (epoch, version, revision) = Tally.of(entries), expected or (None, None, None)
    parameters = await batch_parameters(entries) | {
        "key": session.key,
        "model": session.model,
        "format": session.format,
        "epoch": epoch,
        "version": version,
        "old_revision": revision,
        "revision": new_revision(),
        "count": tally.messages,
        "token_count": tally.tokens,
        "pinned_count": tally.pinned,
        "unpinned_tokens": tally.unpinned_tokens,
        "owner": owner,
        "max_pins": max_pins,
        "last_dated_at": entries[-1].dated_at,
        "ignores_notes": notes is None,
    }
    parameters |= notes.parameters() if notes else _NO_NOTES
    further_parts = (_RECEIPT if idempotency_key else "") + (notes.sql if notes else "")
    statement = _statement(further_parts, is_dated=entries[-1].dated_at is not None)
    if idempotency_key is not None:
        parameters |= {
            "retry_key": idempotency_key.key,
            "request": idempotency_key.request,
            "details": details,
        }
    try:
        row = (await connection.execute(statement, parameters)).first()
    except DBAPIError as error:
        # Citus passes such an error on without its code, so test the index's name.
        if any(index in str(error.orig) for index in _UNIQUE_INDEXES):
            return None
        raise
    return Appended(*row) if row else None


@cache
def _statement(further_parts: str, *, is_dated: bool) -> TextClause:
    # This is not left to `coalesce`, within which Citus takes no call to the clock.
    time = ":last_dated_at" if is_dated else "greatest(updated_at, statement_timestamp())"
    return text(_STATEMENT % {"further_parts": further_parts, "last_message_at": time})

"""Recognises a write that has been made before, so that a retry changes nothing.

A write leaves a receipt under its idempotency key. OpenAI's SDKs send no key, but they number their
attempts. Their writes leave a receipt under a hash of the request, and only a later attempt heeds
it, so the same words sent twice on purpose are stored twice.
"""

from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import IdempotencyKeyReusedError, UncertainRetryError
from transom.runtime.caller import Attempt, Caller
from transom.store import receipts
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow

# The SDK waits ten minutes for an answer, and up to two more before it tries again.
_MAX_ATTEMPT_TIME = timedelta(minutes=12)
_MAX_ATTEMPTS = 100


async def find_by_key(caller: Caller, connection: AsyncConnection, scope: UUID) -> Receipt | None:
    """The receipt of this request, if its key has been used. `scope` is what the key belongs to."""
    if (key := caller.idempotency_key) is None:
        return None
    receipt = await receipts.find(connection, scope, key.key)
    if receipt is None and key.quoted is not None:
        receipt = await receipts.find(connection, scope, key.quoted)
    if receipt is not None and receipt.request != key.request:
        raise IdempotencyKeyReusedError(
            "This Idempotency-Key was used for another request. Use a new key for each write."
        )
    return receipt


async def keep_by_key(
    caller: Caller,
    connection: AsyncConnection,
    scope: UUID,
    details: Any,
    session: SessionRow | None = None,
    now: datetime | None = None,
) -> None:
    """Leave a receipt, if the caller gave a key. `details` must never hold a user's text."""
    if (key := caller.idempotency_key) is not None:
        state = (
            (session.epoch, session.version, session.revision, session.last_seq)
            if session
            else (0, 0, 0, 0)
        )
        encoded = msgspec.json.encode(details)
        receipt = Receipt(key.request, *state, encoded, now or datetime.now(UTC))
        await receipts.keep(connection, scope, key.key, receipt)


async def find_by_attempt(
    attempt: Attempt, connection: AsyncConnection, session: SessionRow, now: datetime
) -> Receipt | None:
    """The receipt of another attempt at this write, if one has succeeded. It has no details."""
    receipt = await receipts.find(connection, session.key, attempt.request)
    if receipt is None or receipt.epoch != session.epoch:
        return None
    age, their_number = now - receipt.created_at, int(receipt.details)
    receipt.details = b"null"
    if their_number > attempt.number and age.total_seconds() < monotonic() - attempt.arrived:
        return receipt  # This attempt was slow, and its own retry overtook it.
    too_old = age > _MAX_ATTEMPT_TIME * min(attempt.number, _MAX_ATTEMPTS)
    if their_number >= attempt.number or too_old:
        return None
    if receipt.last_seq == session.last_seq:
        return receipt
    raise UncertainRetryError(
        "This is a retry, and the same request succeeded a while ago, but items have been added "
        "since. That may have been this call or an earlier one, so nothing was changed. List the "
        "items to see which, or send an Idempotency-Key with each write."
    )


async def keep_by_attempt(
    attempt: Attempt, connection: AsyncConnection, session: SessionRow, now: datetime
) -> None:
    state = session.epoch, session.version, session.revision, session.last_seq
    receipt = Receipt(attempt.request, *state, b"%d" % attempt.number, now)
    await receipts.keep(connection, session.key, attempt.request, receipt)

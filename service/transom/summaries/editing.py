"""Stores, reads and deletes a session's summary on a caller's request."""

import msgspec
from msgspec import UNSET

from transom.errors import SummaryNotFoundError, TooLargeError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, ids
from transom.sessions.lookup import message_in, session_in
from transom.sessions.write import Write, write_session
from transom.store import summaries
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow
from transom.store.summaries import SummaryRow
from transom.summaries.shapes import NewSummary, Summary

MAX_BYTES = 2**20


async def read(caller: Caller, session_id: str) -> Outcome[Summary]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        row = await summaries.find(connection, session)
    if row is None:
        raise SummaryNotFoundError("The session has no summary.")
    return Outcome(_view(session, row), ids.etag(session))


async def put(caller: Caller, session_id: str, new: NewSummary) -> Outcome[Summary]:
    async def apply(write: Write) -> Summary:
        row = SummaryRow(await _seq_of(write, new.through), text, automatic=False)
        if row != await summaries.find(write.connection, write.session):
            await changes.set_summary(write, row)
        if new.covers_evicted:
            changes.mark_summary_as_last_copy(write)
        summary = _view(write.session, row)
        write.details = [summary.through, True] if summary.covers_evicted else summary.through
        return summary

    async def replay(receipt: Receipt) -> Summary:
        details = msgspec.json.decode(receipt.details)
        return Summary(new.text, *(details if isinstance(details, list) else [details]))

    if len(text := new.text.encode()) > MAX_BYTES:
        raise TooLargeError(f"A summary may have {MAX_BYTES} bytes.")
    return await write_session(
        caller,
        session_id,
        apply,
        replay,
        has_target=lambda write: summaries.find(write.connection, write.session),
    )


async def remove(caller: Caller, session_id: str) -> Outcome[None]:
    async def apply(write: Write) -> None:
        if write.session.summary_through is not None:
            await changes.set_summary(write, None)

    return await write_session(caller, session_id, apply)


def _view(session: SessionRow, row: SummaryRow) -> Summary:
    through = ids.message_ids(session.epoch)(row.through)
    return Summary(row.text.decode(), through, session.state.summary_covers_evicted or UNSET)


async def _seq_of(write: Write, ref: ids.Ref | None) -> int:
    """A summary can be reworded even when the last message that it covers has been evicted."""
    session, current = write.session, write.session.summary_through
    if ref is None:
        return session.first_seq - 1
    if current is not None and ref == ids.message_ids(session.epoch)(current):
        return current
    return (await message_in(write.connection, session, ref)).seq

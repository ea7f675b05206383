"""Reading stored messages: one, a page, the system prompt, the transcript."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial

from msgspec import UNSET, Raw
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import CALLERS_STAMP, FullEntry
from transom.compose.quotes import Quote
from transom.compose.result import Recalled
from transom.errors import InvalidRequestError
from transom.messages import FORMATS, jsontext
from transom.messages.facts import SYSTEM
from transom.messages.plain import as_plain_text
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import offload
from transom.sessions import ids
from transom.sessions.lookup import get_session, message_in, seq_in, session_in
from transom.sessions.shapes import MessagePaging, Page, Record, SystemPrompt, decode_reported
from transom.store import messages, sessions
from transom.store.messages import MessageRow
from transom.store.reserving import Reserve, no_reserve
from transom.store.sessions import SessionRow
from transom.window.rows import Entry

_PAGE_BYTES = 32 * 2**20
_TRANSCRIPT_PAGE_BYTES = 512 * 2**10


def record(entry: FullEntry, message_id: str, written_at: datetime) -> Record:
    return Record(
        id=message_id,
        message=Raw(entry.body or b"null"),
        tokens=entry.tokens,
        pinned=entry.pinned,
        metadata=Raw(entry.metadata or b"{}"),
        created_at=entry.dated_at.astimezone(UTC) if entry.dated_at else written_at,
        tokens_given=entry.stamp == CALLERS_STAMP or UNSET,
        external_id=entry.external_id,
        original=Raw(entry.original) if entry.original else UNSET,
        reported=decode_reported(entry.reported) if entry.reported else UNSET,
    )


def record_of(row: MessageRow, epoch: int) -> Record:
    return record(row, ids.message_ids(epoch)(row.seq), row.created_at)


async def read(caller: Caller, session_id: str, ref: ids.Ref) -> Outcome[Record]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        row = await message_in(connection, session, ref, caller.reserve)
    return Outcome(record_of(row, session.epoch), ids.etag(session))


async def page(caller: Caller, session_id: str, paging: MessagePaging) -> Outcome[Page[Record]]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        return await page_in(caller, connection, session, paging)


async def page_in(
    caller: Caller,
    connection: AsyncConnection,
    session: SessionRow,
    paging: MessagePaging,
    branch: int | None = None,
) -> Outcome[Page[Record]]:
    """A page of the history, or of a `branch`. The connection must hold a snapshot."""
    rows, more = await messages.page(
        connection,
        session.key,
        *await _bounds(connection, session, paging),
        descending=paging.order == "desc",
        limit=paging.limit,
        max_bytes=_PAGE_BYTES,
        reserve=caller.reserve,
        branch=branch,
    )
    records = [record_of(row, session.epoch) for row in rows]
    return Outcome(Page(records, more, records[-1].id if more else None), ids.etag(session))


async def system_prompt(caller: Caller, session_id: str) -> Outcome[SystemPrompt]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        row = await prompt_row(connection, session, caller.reserve)
    return Outcome(SystemPrompt(text_of(row, session) if row else ""), ids.etag(session))


async def transcript(caller: Caller, session_id: str) -> Outcome[AsyncIterator[bytes]]:
    session = await get_session(caller, session_id)
    # The first page is made before the answer begins, while a failure can still be a 503.
    text, low = await _transcript_page(caller, session, session.first_seq)
    return Outcome(_transcript(caller, session, text, low), ids.etag(session))


async def prompt_row(
    connection: AsyncConnection, session: SessionRow, reserve: Reserve = no_reserve
) -> MessageRow | None:
    """The first message, if it is a system or developer message."""
    first = await message_in(connection, session, 0, reserve) if session.message_count else None
    return first if first and first.kind == SYSTEM and not first.effect else None


def text_of(entry: Entry, session: SessionRow) -> str:
    return as_plain_text(FORMATS[session.format].read(jsontext.decode(entry.body or b"")))


async def _bounds(
    connection: AsyncConnection, session: SessionRow, paging: MessagePaging
) -> tuple[int, int]:
    """A cursor is a message's id, which keeps its place even when the message is gone."""
    if paging.after is None:
        return session.first_seq, session.last_seq
    is_index = ids.index_of(paging.after) is not None
    if is_index or (seq := await seq_in(connection, session, paging.after)) is None:
        raise InvalidRequestError("`after` must be the `next` of an earlier page of this session.")
    return bounds_after(session, seq, paging.order)


def bounds_after(session: SessionRow, seq: int, order: str) -> tuple[int, int]:
    """The lowest and highest numbers of the messages that come after `seq` in this order."""
    if order == "desc":
        return session.first_seq, min(seq - 1, session.last_seq)
    return max(seq + 1, session.first_seq), session.last_seq


async def _transcript(
    caller: Caller, session: SessionRow, text: bytes, low: int | None
) -> AsyncIterator[bytes]:
    """`text`, and then the pages from `low` on. No connection is held while a page is sent."""
    yield text
    while low is not None:
        del text  # Neither this nor the consumer may keep a page while the next waits for memory.
        yield b"\n"
        text, low = await caller.in_turn(partial(_transcript_page, caller, session, low))
        yield text


async def _transcript_page(
    caller: Caller, session: SessionRow, low: int
) -> tuple[bytes, int | None]:
    """The lines from the message `low` on, and the number at which the next page starts."""
    service = caller.service
    async with service.transcript_slots, service.database.snapshot() as connection:
        current = await sessions.find(connection, session.key)
        if current is None or current.epoch != session.epoch:
            return b"", None
        rows, more = await messages.page(
            connection,
            session.key,
            low,
            session.last_seq,
            descending=False,
            limit=1000,
            max_bytes=_TRANSCRIPT_PAGE_BYTES,
            reserve=caller.reserve,
        )
    text = await offload(partial(_lines, rows, session), sum(row.size for row in rows))
    return text, rows[-1].seq + 1 if more else None


def _lines(rows: list[MessageRow], session: SessionRow) -> bytes:
    lines = []
    for row in rows:
        body = jsontext.decode(row.body or b"")
        message = FORMATS[session.format].read(body)
        role = body.get("role") if isinstance(body.get("role"), str) else message.role
        lines.append(f"{role}: {as_plain_text(message)}")
    return "\n".join(lines).encode()


def recalled(quote: Quote) -> Recalled:
    message_id = ids.message_ids(quote.epoch)(quote.seq)
    return Recalled(quote.session_id, message_id, quote.score, quote.passage is not None or UNSET)

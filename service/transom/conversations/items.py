"""Adding, listing, reading and deleting a conversation's items."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

import msgspec
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.result import Notice
from transom.conversations import display, lifecycle
from transom.conversations.shapes import Conversation, Item, ItemList, ItemPaging, NewItems
from transom.errors import MessageNotFoundError
from transom.messages import jsontext
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import offload
from transom.sessions import changes, ids, reading
from transom.sessions.batch import Batch
from transom.sessions.lookup import get_session, session_in
from transom.sessions.write import Write, write_session
from transom.store import messages, receipts
from transom.store.hashing import digest
from transom.store.messages import MessageRow
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow
from transom.turns.turn import Turn, take_turn
from transom.window.rows import Entry

_PAGE_BYTES = 4 * 2**20


async def add(caller: Caller, session_id: str, new: NewItems) -> Outcome[ItemList]:
    lifecycle.checked(await get_session(caller, session_id))
    outcome = await take_turn(caller, session_id, Turn(append=Batch(caller.service, new.items)))
    entries, appended = outcome.value.entries, outcome.value.appended
    assert appended is not None
    seqs = range(appended.last_seq - len(entries) + 1, appended.last_seq + 1)
    return Outcome(_listed(await _shown(entries, appended.epoch, seqs), False), outcome.etag)


async def page(caller: Caller, session_id: str, paging: ItemPaging) -> Outcome[ItemList]:
    async with caller.service.database.snapshot() as connection:
        session = lifecycle.checked(await session_in(connection, caller, session_id))
        rows, more = await messages.page(
            connection,
            session.key,
            *await _bounds(connection, session, paging),
            descending=paging.order == "desc",
            limit=paging.limit,
            most_bytes=_PAGE_BYTES,
            reserve=caller.reserve,
        )
        listed = _listed(await _shown(rows, session.epoch, [row.seq for row in rows]), more)
        if more and await _seq_of(connection, session, listed.last_id or "") != rows[-1].seq:
            # A newer item has the same id. As a cursor, that id would skip items or loop.
            listed.last_id = display.made_id(listed.data[-1]["type"], session.epoch, rows[-1].seq)
    return Outcome(listed, ids.etag(session))


async def read(caller: Caller, session_id: str, item_id: str) -> Outcome[Item]:
    async with caller.service.database.snapshot() as connection:
        session = lifecycle.checked(await session_in(connection, caller, session_id))
        row = await _find(caller, connection, session, item_id)
    return Outcome((await _shown([row], session.epoch, [row.seq]))[0], ids.etag(session))


async def remove(caller: Caller, session_id: str, item_id: str) -> Outcome[Conversation]:
    async def apply(write: Write) -> Outcome[Conversation]:
        session = lifecycle.checked(write.session)
        row = await _find(caller, write.connection, session, item_id)
        await changes.remove(write, row)
        key = _place_key(item_id)
        place = Receipt(
            key, session.epoch, session.version, session.revision, row.seq, b"0", write.now
        )
        await receipts.keep(write.connection, session.key, key, place)
        write.details = write.warnings
        return _warned(lifecycle.view(session), write.warnings)

    async def replay(receipt: Receipt) -> Outcome[Conversation]:
        warnings = msgspec.json.decode(receipt.details, type=list[Notice] | None)
        return _warned(await lifecycle.read(caller, session_id), warnings)

    return (await write_session(caller, session_id, apply, replay)).value


def _warned(answer: Outcome[Conversation], warnings: list[Notice] | None) -> Outcome[Conversation]:
    answer.value.warnings = warnings or msgspec.UNSET
    return answer


async def _bounds(
    connection: AsyncConnection, session: SessionRow, paging: ItemPaging
) -> tuple[int, int]:
    if paging.after is None:
        return session.first_seq, session.last_seq
    if (seq := await _seq_of(connection, session, paging.after)) is None:
        place = await receipts.find(connection, session.key, _place_key(paging.after))
        if place is None or place.epoch != session.epoch:
            raise _missing(paging.after, param="after")
        seq = place.last_seq
    return reading.bounds_after(session, seq, paging.order)


def _place_key(item_id: str) -> UUID:
    """The key of a receipt that holds a deleted item's number.

    A client that deletes items as it pages goes on from the id of one that is gone.
    """
    return digest("deleted item", item_id)


async def _find(
    caller: Caller, connection: AsyncConnection, session: SessionRow, item_id: str
) -> MessageRow:
    seq = await _seq_of(connection, session, item_id)
    row = None if seq is None else await messages.find(connection, session.key, seq, caller.reserve)
    if row is None:
        raise _missing(item_id)
    return row


async def _seq_of(connection: AsyncConnection, session: SessionRow, item_id: str) -> int | None:
    """An item's number. An id that Transom made spells it out; any other is searched for."""
    if (seq := display.seq_of(item_id, session.epoch)) is not None:
        return seq
    key, low, high = session.key, session.first_seq, session.last_seq
    while row := await messages.newest_mentioning(connection, key, item_id, low, high):
        seq, body = row
        if (await offload(partial(jsontext.decode, body), len(body))).get("id") == item_id:
            return seq
        high = seq - 1
    return None


async def _shown(entries: Sequence[Entry], epoch: int, seqs: Sequence[int]) -> list[Item]:
    def show() -> list[Item]:
        pairs = zip(entries, seqs, strict=True)
        return [display.item(entry.body or b"", epoch, seq) for entry, seq in pairs]

    return await offload(show, sum(entry.size for entry in entries))


def _listed(items: list[Item], more: bool) -> ItemList:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return ItemList(data=items, first_id=first, last_id=last, has_more=more)


def _missing(item_id: str, **extra: str) -> MessageNotFoundError:
    return MessageNotFoundError(f"The conversation has no item {item_id!r:.80}.", **extra)

"""Adding, listing, reading and deleting a conversation's items."""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from msgspec import Raw
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.result import Notice
from transom.conversations import display, lifecycle, references
from transom.conversations.shapes import Conversation, Item, ItemList, ItemPaging, NewItems
from transom.errors import MessageNotFoundError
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
    batch = Batch(caller.service, await _resolved(caller, session_id, new.items))
    outcome = await take_turn(caller, session_id, Turn(append=batch))
    entries, appended = outcome.value.entries, outcome.value.appended
    assert appended is not None
    seqs = range(appended.last_seq - len(entries) + 1, appended.last_seq + 1)
    shown = await _shown(entries, appended.epoch, seqs)
    return Outcome(_listed(list(shown.values()), False), outcome.etag)


async def page(caller: Caller, session_id: str, paging: ItemPaging) -> Outcome[ItemList]:
    async with caller.service.database.snapshot() as connection:
        session = lifecycle.checked(await session_in(connection, caller, session_id))
        shown, more = await _next_items(caller, connection, session, paging)
        listed = _listed(list(shown.values()), more)
        last_id, last = listed.last_id or "", next(reversed(shown), 0)
        if more and await references.seq_of(connection, session, last_id) != last:
            # A newer item has the same id. As a cursor, that id would skip items or loop.
            listed.last_id = display.made_id(shown[last]["type"], session.epoch, last)
    return Outcome(listed, ids.etag(session))


async def read(caller: Caller, session_id: str, item_id: str) -> Outcome[Item]:
    async with caller.service.database.snapshot() as connection:
        session = lifecycle.checked(await session_in(connection, caller, session_id))
        row = await _find(caller, connection, session, item_id)
    if not (shown := await _shown([row], session.epoch, [row.seq])):
        raise _missing(item_id)
    return Outcome(shown[row.seq], ids.etag(session))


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


async def _resolved(caller: Caller, session_id: str, items: list[Raw]) -> list[Raw]:
    if not (wanted := references.among(items)):
        return items
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        found = await references.resolve(caller, connection, session, wanted)
    return [found.get(position, item) for position, item in enumerate(items)]


async def _next_items(
    caller: Caller, connection: AsyncConnection, session: SessionRow, paging: ItemPaging
) -> tuple[dict[int, Item], bool]:
    """A page's items by number, and whether more follow.

    The SDKs stop at an empty page, so this reads on until it finds an item that is listed.
    """
    bounds = await _bounds(connection, session, paging)
    while True:
        rows, more = await messages.page(
            connection,
            session.key,
            *bounds,
            descending=paging.order == "desc",
            limit=paging.limit,
            max_bytes=_PAGE_BYTES,
            reserve=caller.reserve,
        )
        if (shown := await _shown(rows, session.epoch, [row.seq for row in rows])) or not more:
            return shown, more
        bounds = reading.bounds_after(session, rows[-1].seq, paging.order)


async def _bounds(
    connection: AsyncConnection, session: SessionRow, paging: ItemPaging
) -> tuple[int, int]:
    if paging.after is None:
        return session.first_seq, session.last_seq
    if (seq := await references.seq_of(connection, session, paging.after)) is None:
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
    if (row := await references.find(caller, connection, session, item_id)) is None:
        raise _missing(item_id)
    return row


async def _shown(entries: Sequence[Entry], epoch: int, seqs: Sequence[int]) -> dict[int, Item]:
    """The entries that are listed, by number."""

    def show() -> dict[int, Item]:
        pairs = zip(entries, seqs, strict=True)
        items = {seq: display.item(entry.body or b"", epoch, seq) for entry, seq in pairs}
        return {seq: item for seq, item in items.items() if item}

    return await offload(show, sum(entry.size for entry in entries))


def _listed(items: list[Item], more: bool) -> ItemList:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return ItemList(data=items, first_id=first, last_id=last, has_more=more)


def _missing(item_id: str, **extra: str) -> MessageNotFoundError:
    return MessageNotFoundError(f"The conversation has no item {item_id!r:.80}.", **extra)

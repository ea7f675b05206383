"""Finds a conversation's items by id, for a route or for an `item_reference`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Raw, Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.conversations import display
from transom.conversations.shapes import Item
from transom.errors import InvalidRequestError, TooLargeError
from transom.messages import jsontext
from transom.runtime.caller import Caller
from transom.runtime.threads import offload
from transom.store import messages
from transom.store.messages import MessageRow
from transom.store.sessions import SessionRow

_MAX_REFERENCES = 20
"""Each may take a scan of the conversation. OpenAI takes 20 items of any type in a request."""


class _Head(Struct):
    id: str
    type: str | None = None
    role: str | None = None


_HEAD = msgspec.json.Decoder(_Head)


def among(items: Sequence[Raw]) -> dict[int, str]:
    """The ids that a request's references name, by position. A reference may leave out `type`."""
    found = {}
    for position, item in enumerate(items):
        with suppress(msgspec.ValidationError):  # It has no id, or is refused when it is read.
            head = _HEAD.decode(item)
            if head.type == "item_reference" or head.type is head.role is None:
                found[position] = head.id
    return found


async def resolve(
    caller: Caller, connection: AsyncConnection, session: SessionRow, wanted: dict[int, str]
) -> dict[int, Raw]:
    """The items that `among` found references to. They must fit in a request themselves."""
    if len(wanted) > _MAX_REFERENCES:
        raise TooLargeError(f"A request may hold {_MAX_REFERENCES} references, not {len(wanted)}.")
    found, limit = dict[int, Raw](), caller.service.settings.max_body_bytes
    for position, item_id in wanted.items():
        row = await find(caller, connection, session, item_id)
        if row is None or row.body is None or not display.is_listed(await _decoded(row.body)):
            raise unresolved(position, item_id)
        found[position] = Raw(row.body)
        if sum(map(len, found.values())) > limit:
            raise TooLargeError(f"The items that the references name have over {limit} bytes.")
    return found


def unresolved(position: int, item_id: str) -> InvalidRequestError:
    return InvalidRequestError(
        f"The item at position {position} refers to {item_id!r:.80}, which is not in this "
        "conversation. Transom cannot read OpenAI's store. Send the item itself.",
        position=position,
    )


async def find(
    caller: Caller, connection: AsyncConnection, session: SessionRow, item_id: str
) -> MessageRow | None:
    if (seq := await seq_of(connection, session, item_id)) is None:
        return None
    return await messages.find(connection, session.key, seq, caller.reserve)


async def seq_of(connection: AsyncConnection, session: SessionRow, item_id: str) -> int | None:
    """An item's number. An id that Transom made spells it out; any other is searched for.

    A stored reference has the id of the item that it names, and must not hide that item.
    """
    if (seq := display.seq_of(item_id, session.epoch)) is not None:
        return seq
    key, low, high, unlisted = session.key, session.first_seq, session.last_seq, []
    while row := await messages.newest_mentioning(connection, key, item_id, low, high):
        seq, body = row
        if (sent := await _decoded(body)).get("id") == item_id:
            if display.is_listed(sent):
                return seq
            unlisted.append(seq)
        high = seq - 1
    return max(unlisted, default=None)


async def _decoded(body: bytes) -> Item:
    decoded: Item = await offload(partial(jsontext.decode, body), len(body))
    return decoded

"""Reads a session back from its end, to find where a checkpointed state lines up with it.

On the way it may meet the state's own messages without the external ids that a sync goes by.
Version 0.1 stored them so, as do an import and a run with no checkpointer. A sync would take them
for another writer's and store them again, so they are adopted: given those ids, in place.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile

from transom.client.answers import Record
from transom.client.clients import Client
from transom.client.langchain.messages import Outgoing, from_record, id_of, is_system
from transom.client.options import Json
from transom.errors import SessionNotFoundError

_PAGE_SIZE = 200


def find_last_match(
    client: Client, session_id: str, state: Sequence[Outgoing], ids: Sequence[str]
) -> int:
    """The position in `state` through which the session agrees with it, or 0 if it never does."""
    last, later = _read_back(client, session_id, ids)
    candidates = _to_adopt(later, state)
    if last < 0:  # The server compares the prompt by its place, and needs no ids for that.
        candidates = list(dropwhile(lambda record: is_system(from_record(record)), candidates))
    for position, record in enumerate(candidates, last + 1):
        if position == last + 1 and position < len(state) and _is_copy(record, state[position]):
            last = position
        # One that differs gets an id too, so that the sync sets it aside.
        name = ids[position] if position in (0, last) else f"lc:was:{record.id}"
        client.replace_message(session_id, record.id, _renamed(record, name))
    return max(last, 0)


def _read_back(client: Client, session_id: str, ids: Sequence[str]) -> tuple[int, list[Record]]:
    """The position of the newest of `ids` that is stored, or -1, and the records that follow it."""
    positions = {name: n for n, name in enumerate(ids)}
    later: list[Record] = []
    with suppress(SessionNotFoundError):
        for record in client.list_messages(session_id, order="desc", page_size=_PAGE_SIZE):
            if record.external_id in positions:
                return positions[record.external_id], later[::-1]
            later.append(record)
    return -1, later[::-1]


def _to_adopt(records: list[Record], state: Sequence[Outgoing]) -> list[Record]:
    """The state's messages, and with them those that version 0.1 kept after the state lost them."""
    in_state = {each.message.id for each in state}
    records = [record for record in records if not (record.external_id or "").startswith("lc:")]
    if in_state.isdisjoint(map(id_of, records)):
        return []
    return [record for record in records if id_of(record) in in_state or _was_in_a_state(record)]


def _was_in_a_state(record: Record) -> bool:
    """LangGraph gives every message an id, and version 0.1 wrote no `original`."""
    return record.original is None and id_of(record) != record.id


def _is_copy(record: Record, outgoing: Outgoing) -> bool:
    return id_of(record) == outgoing.message.id and record.message == outgoing.envelope["message"]


def _renamed(record: Record, external_id: str) -> Json:
    """A replaced message keeps its pin and its metadata by itself, but not these."""
    tokens = record.tokens if record.tokens_given else None
    kept = {"message": record.message, "original": record.original, "tokens": tokens}
    return kept | {"external_id": external_id}

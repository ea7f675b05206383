"""Gives a window's records their messages' external ids and originals.

The code that makes a window never needs these, so they are not cached, and are read afterwards.
"""

from collections.abc import Sequence

from msgspec import UNSET, Raw

from transom.compose.intake import FullEntry
from transom.compose.result import Window
from transom.runtime.caller import Caller
from transom.sessions import ids
from transom.store import history
from transom.store.database import Connections
from transom.store.history import Labels
from transom.store.reserving import FIRST_READ_BYTES
from transom.store.sessions import SessionState
from transom.turns.shapes import WindowRequest


async def add_to_records(
    caller: Caller,
    connections: Connections,
    session: SessionState,
    window: Window,
    appended: Sequence[FullEntry],
    request: WindowRequest,
) -> None:
    """The messages `appended` come after those of `session`, and are not stored yet."""
    records = [(r, ids.seq_of(r.id, session.epoch)) for r in window.records or () if r.id]
    stored = [seq for _, seq in records if seq is not None and seq <= session.last_seq]
    labels: dict[int | None, Labels | FullEntry] = dict(enumerate(appended, session.last_seq + 1))
    if stored:
        labels |= (await _read(caller, connections, session, stored, request)).items()
    for record, seq in records:
        if (found := labels.get(seq)) is not None:
            record.external_id = found.external_id or UNSET
            if found.original and request.includes_originals:
                record.original = Raw(found.original)


async def _read(
    caller: Caller,
    connections: Connections,
    session: SessionState,
    seqs: list[int],
    request: WindowRequest,
) -> dict[int, Labels]:
    async with connections.connect() as connection:
        if not request.includes_originals:
            return await history.read_labels(connection, session, seqs, 0)
        labels = await history.read_labels(connection, session, seqs, FIRST_READ_BYTES)
        caller.reserve(size := sum(each.original_size or 0 for each in labels.values()))
        if size > FIRST_READ_BYTES:
            labels = await history.read_labels(connection, session, seqs, size)
        return labels

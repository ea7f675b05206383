"""Takes messages out of a session's notes and recordings."""

from msgspec.structs import replace
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.notes import decode_notes
from transom.sessions.write import Write
from transom.store import recordings
from transom.store.recordings import Erasure
from transom.store.sessions import SessionRow


def outdate_notes(write: Write, seq: int) -> None:
    """The history is changing from the number `seq` on, so it is not what earlier windows saw."""
    if write.session.notes is not None:
        write.session.notes = decode_notes(write.session.notes).after_edit_of(seq).encode()


async def erase_recorded_text(write: Write, erasure: Erasure) -> None:
    """Erase the text that was made from some messages. Their rows must still be there.

    A message that was sent as it is stored needs nothing, since a recording only refers to it.
    """
    session, notes = write.session, decode_notes(write.session.notes)
    if notes.has_recordings and await recordings.erase_texts(
        write.connection, session.key, erasure
    ):
        session.notes = replace(notes, erasures=notes.erasures + 1).encode()


async def erase_recorded_summary(connection: AsyncConnection, session: SessionRow) -> None:
    """Call this before the summary is replaced or deleted.

    If it is the last copy of evicted messages, then their text is leaving the session only now.
    """
    notes, evicted = decode_notes(session.notes), session.first_evicted
    if notes.has_recordings and session.state.summary_covers_evicted and evicted is not None:
        await recordings.erase_texts_across(connection, session.key, evicted)
        session.notes = replace(notes, erasures=notes.erasures + 1).encode()

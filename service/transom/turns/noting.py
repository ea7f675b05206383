"""Gives a window its id, and prepares the note and the recording that its turn will store."""

from functools import partial

from msgspec.structs import replace

from transom.compose.notes import decode_notes
from transom.recordings.recorder import Recorder
from transom.runtime.caller import Caller
from transom.runtime.threads import offload
from transom.sessions import ids
from transom.store.notes import NotesUpdate
from transom.store.sessions import SessionState
from transom.turns.fitting import FittedWindow


async def note(
    caller: Caller,
    session: SessionState,
    fitted: FittedWindow,
    update: NotesUpdate,
    *,
    is_retry: bool = False,
) -> NotesUpdate:
    """Add the window to `update`. A retry that gives the same window again adds nothing."""
    assert fitted.note is not None
    notes, new = decode_notes(update.new), fitted.note
    number = ids.next_window_number(notes.recent[0].number if notes.recent else 0)
    recorder = recording = None
    if fitted.subject is not None:
        recorder = Recorder(caller.service, session, notes)
        work = partial(recorder.record, number, fitted.subject)
        recording = await offload(work, fitted.subject.layout.plan.bytes)
        new = replace(new, checksum=recorder.checksum)
    if is_retry and (same := [n for n in notes.recent if replace(n, number=0) == new]):
        fitted.window.window_id = ids.window_id(session.epoch, same[0].number)
        return update
    if recorder is not None:
        recorder.remember(number)
    fitted.window.window_id = ids.window_id(session.epoch, number)
    notes = notes.with_note(replace(new, number=number))
    return replace(update, new=notes.encode(), recording=recording)

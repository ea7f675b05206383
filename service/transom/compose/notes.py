"""What a session remembers of the windows that it has served. It is numbers and hashes, no text.

A turn stores a `Note` of its window. When the reply arrives, the note says what the model had been
sent, and what is learned from that is kept beside the notes for later windows.
"""

from datetime import datetime
from functools import lru_cache
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from transom.compose.calibration import Estimate, Measurement
from transom.compose.thinking import Ranges, up_to

MAX_NOTES = 8
_MAX_MEASUREMENTS = 4


class Note(Struct, frozen=True, array_like=True, kw_only=True):
    """One window, as it was served."""

    number: int = 0
    """Its id spells this out. Numbers rise through a session."""
    model: str
    stamp: int
    setup: int
    """A hash of the rules, the model and the format."""
    last_seq: int
    dropped_through: int | None
    """The number of the newest step that was dropped."""
    estimate: Estimate
    prefix: int | None
    """A hash of the whole request, if the model binds its thinking to that."""
    removed_thinking: Ranges
    is_recorded: bool = False
    is_outdated: bool = False
    """A message up to `last_seq` has been edited or removed since."""
    recall: tuple[int, datetime] | None = None
    """A hash of the turn and its query, and the time up to which other sessions were searched."""
    checksum: int = 0
    """Of its recording, if it has one. It tells a retry whether that is of the same window."""


class Notes(Struct, frozen=True, array_like=True):
    """A session's row holds these. Later versions may only add fields, at the end."""

    recent: tuple[Note, ...] = ()
    """Newest first."""
    removed_thinking: Ranges = ()
    """The thinking that stored replies were made without."""
    measurements: tuple[Measurement, ...] = ()
    """The latest for each model, newest first."""
    has_recordings: bool = False
    erasures: int = 0
    """How often recorded text has been erased."""

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def note_numbered(self, number: int) -> Note | None:
        return next((note for note in self.recent if note.number == number), None)

    def measurement_for(self, model: str, stamp: int) -> Measurement | None:
        return next((m for m in self.measurements if (m.model, m.stamp) == (model, stamp)), None)

    def with_note(self, note: Note) -> Self:
        recent, recorded = (note, *self.recent), self.has_recordings or note.is_recorded
        return replace(self, recent=recent[:MAX_NOTES], has_recordings=recorded)

    def with_measurement(self, new: Measurement) -> Self:
        others = [old for old in self.measurements if old.model != new.model]
        return replace(self, measurements=(new, *others)[:_MAX_MEASUREMENTS])

    def after_edit_of(self, seq: int) -> Self:
        """The notes once messages from the number `seq` on have been edited or removed.

        A measurement that frees room is kept only with a note that says where the cut was.
        Without one, dropped messages would come back into that room.
        """
        recent = [replace(n, is_outdated=True) if n.last_seq >= seq else n for n in self.recent]
        has_cut = {note.model for note in recent if not note.is_outdated}
        kept = (each for each in self.measurements if each.model in has_cut or each.excess < 0)
        measurements = (replace(each, through=min(each.through, seq - 1)) for each in kept)
        return replace(self, recent=tuple(recent), measurements=tuple(measurements))


@lru_cache(1024)
def decode_notes(stored: bytes | None) -> Notes:
    return Notes() if stored is None else msgspec.msgpack.decode(stored, type=Notes)


def notes_for_fork(stored: bytes | None, through: int) -> bytes | None:
    """A fork has served no window, but its replies lack the same thinking as its source's."""
    removed = up_to(decode_notes(stored).removed_thinking, through)
    return Notes(removed_thinking=removed).encode() if removed else None

"""Ties a reply to the window that it answers, and learns from what the provider reported."""

from collections.abc import Sequence
from itertools import groupby

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from transom.compose.calibration import Measurement
from transom.compose.intake import NewEntry
from transom.compose.notes import MAX_NOTES, Note, Notes, decode_notes
from transom.compose.result import Notice
from transom.compose.thinking import united
from transom.errors import InvalidRequestError
from transom.messages import FORMATS, jsontext
from transom.messages.content import Opaque
from transom.messages.facts import ASSISTANT, CALL, REASONING, THINKING, TRAILS
from transom.runtime.caller import Spent
from transom.sessions import ids
from transom.sessions.shapes import AppendOptions, Reported
from transom.store.notes import NotesUpdate, RecordedReply
from transom.store.sessions import SessionState
from transom.tokens import prices
from transom.tokens.usage import Usage, read_usage
from transom.window.sizes import UNBOUNDED

_NO_WINDOW = 0
"""As a reply's `made_with`, this matches no window, so its thinking is never sent."""

_NO_WINDOW_ID = ids.window_id(0, 0)
"""As `window_id`, this says that the model was sent something other than a window as served."""

_UNKNOWN_WINDOW = Notice(
    "window_unknown",
    f"`window_id` is not among the session's last {MAX_NOTES} windows, so nothing was learned.",
)


class Reply(Struct, kw_only=True):
    """The messages of an append, with what is known of the reply among them."""

    entries: Sequence[NewEntry]
    update: NotesUpdate | None = None
    """None if there is no reply, so that the notes have no bearing on the append."""
    reported: tuple[int, Reported] | None = None
    """With the index of the entry that carries it."""
    spent: Spent | None = None
    warnings: Sequence[Notice] = ()


def may_hold_reply(entries: Sequence[NewEntry]) -> bool:
    return any(map(_is_models, entries))


def attach(session: SessionState, entries: Sequence[NewEntry], options: AppendOptions) -> Reply:
    """A reply is a run of the model's own messages.

    If `entries` hold several, the first is the one that answers the window, and `usage` is the
    last one's.
    """
    usage = read_usage(options.usage) if options.usage else None
    runs = groupby(range(len(entries)), key=lambda index: _is_models(entries[index]))
    if not (found := [list(indexes) for is_reply, indexes in runs if is_reply]):
        if usage and options.sync is None:  # A sync may find that the reply is stored already.
            raise InvalidRequestError("`usage` goes with a reply, and no message here is one.")
        return Reply(entries=entries)
    first, notes = found[0], decode_notes(session.notes)
    note = _note_for(session, notes, options.window_id, is_next=first[0] == 0)
    is_unknown = not note and options.window_id not in (None, _NO_WINDOW_ID)
    reply = Reply(entries=entries, warnings=[_UNKNOWN_WINDOW] * is_unknown)
    if options.window_id == _NO_WINDOW_ID:
        reply.entries = _bound(entries, first, _NO_WINDOW)
        notes = replace(notes, removed_thinking=((-UNBOUNDED, session.last_seq),))
    if note and note.prefix is not None:
        notes = replace(
            notes, removed_thinking=united(*notes.removed_thinking, *note.removed_thinking)
        )
        # Another reply may have been made without thinking that this one's window still had.
        is_alone = notes.removed_thinking == note.removed_thinking
        reply.entries = _bound(entries, first, note.prefix if is_alone else _NO_WINDOW)
    if usage:
        model = note.model if note else session.model
        reply.reported = found[-1][-1], _priced(model, usage)
        reply.entries = with_reported(reply.entries, reply.reported)
        reply.spent = Spent(prices.listed_name(model), usage)
        if (
            note
            and len(found) == 1
            and _measures(note, usage, [entries[n] for n in first], session)
        ):
            measured = note.model, note.stamp, note.last_seq, note.estimate, usage.input_tokens
            notes = notes.with_measurement(Measurement(*measured))
    recorded = None
    if number := _recording_of(session, notes, note, options.window_id):
        seqs = [session.last_seq + 1 + index for index in first]
        recorded = RecordedReply(number, seqs, reply.entries[first[-1]].reported)
    reply.update = NotesUpdate(session.notes, session.notes and notes.encode(), recorded)
    return reply


def _bound(entries: Sequence[NewEntry], indexes: list[int], made_with: int) -> list[NewEntry]:
    bound = list(entries)
    for index in indexes:
        if bound[index].traits & THINKING:
            bound[index] = replace(bound[index], made_with=made_with)
    return bound


def with_reported(entries: Sequence[NewEntry], reported: tuple[int, Reported]) -> list[NewEntry]:
    index, figures = reported
    carrier = replace(entries[index], reported=msgspec.json.encode(figures))
    return [*entries[:index], carrier, *entries[index + 1 :]]


def _is_models(entry: NewEntry) -> bool:
    return entry.kind in (ASSISTANT, CALL, REASONING) or bool(entry.traits & TRAILS)


def _note_for(
    session: SessionState, notes: Notes, window_id: str | None, *, is_next: bool
) -> Note | None:
    """With no id, a reply belongs to the last note if no message was written in between."""
    if window_id is not None:
        return notes.note_numbered(ids.window_number(window_id, session.epoch) or 0)
    if not (is_next and notes.recent):
        return None
    last = notes.recent[0]
    return last if last.last_seq == session.last_seq and not last.is_outdated else None


def _recording_of(
    session: SessionState, notes: Notes, note: Note | None, window_id: str | None
) -> int | None:
    """The number of the window, if it may have a recording. That outlives its note."""
    if note is not None:
        return note.number if note.is_recorded else None
    has_one = window_id is not None and notes.has_recordings
    return ids.window_number(window_id or "", session.epoch) if has_one else None


def _priced(model: str, usage: Usage) -> Reported:
    cost = prices.cost_usd(model, usage)
    return Reported(usage.input_tokens, usage.cached_tokens, usage.output_tokens, cost)


def _measures(note: Note, usage: Usage, reply: Sequence[NewEntry], session: SessionState) -> bool:
    """Whether the reported input is the size of the noted window.

    If the provider ran a tool of its own, the model also read that tool's output. Such a reply has
    a part that is of no kind that Transom knows.
    """
    if note.is_outdated or not (
        usage.measures_request and note.estimate.is_plausible(usage.input_tokens)
    ):
        return False
    format = FORMATS[session.format]
    bodies = (jsontext.decode(entry.body or b"") for entry in reply)
    messages = (format.read(format.without_thinking(body) or body) for body in bodies)
    return not any(isinstance(part, Opaque) for message in messages for part in message.parts)

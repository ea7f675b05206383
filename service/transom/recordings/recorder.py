"""Turns a window that has just been made into a recording."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import count, groupby
from operator import attrgetter, sub
from time import monotonic
from typing import Any
from zlib import crc32

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from transom.compose.layout import Layout
from transom.compose.notes import Notes
from transom.compose.quotes import Line, QuotingBlock
from transom.compose.render import Rendered, sources_of
from transom.compose.result import Window, WindowRecord
from transom.messages import FormatName, jsontext
from transom.messages.facts import RESULT, SYSTEM
from transom.recordings import quoting
from transom.recordings.contents import (
    CHUNK_LENGTH,
    Chunk,
    Contents,
    Figures,
    Labels,
    Piece,
    RecordFields,
)
from transom.recordings.retention import refresh_seconds
from transom.runtime.service import Service, StoredParts
from transom.store.recordings import NewRecording, Part
from transom.store.sessions import SessionState
from transom.window.policy import Policy
from transom.window.rows import Entry

_SUMMARY_START, _SUMMARY_END = b"<conversation_summary>", b"</conversation_summary>"
_RECALL_TAG = b"recalled_messages"
_BYTES_PER_HASH = 80
_encode = msgspec.msgpack.Encoder().encode


class Subject(Struct, frozen=True, kw_only=True):
    """A window to record, with what it was made from."""

    window: Window
    layout: Layout
    model: str
    format: FormatName
    policy: Policy
    tools: Any
    has_originals: bool
    substituted: Collection[int]
    """The numbers of the messages that the window has in the caller's JSON, not as stored."""


class Recorder:
    """Makes one recording. It leaves out the parts that this process knows to be stored."""

    def __init__(self, service: Service, session: SessionState, notes: Notes) -> None:
        self._service, self._session = service, session
        self._refresh = refresh_seconds(service.settings)
        self._parts: dict[int, Part] = {}
        self._chunks: dict[int, list[int]] = {}
        self._lines: list[Line] = []
        self._prompt: int | None = None
        self._summary: bytes | None = None
        self.checksum = 0
        """Set by `record`. Two recordings of the same window have the same checksum."""
        self._known = StoredParts(0, notes.erasures, monotonic(), frozenset(), {})
        # The earlier recording is not in the notes if it was lost in a fail-over.
        if (
            (known := service.stored_parts.get(session.key))
            and notes.note_numbered(known.number)
            and known.erasures == notes.erasures
            and known.since > monotonic() - self._refresh
        ):
            self._known = known

    def record(self, number: int, subject: Subject) -> NewRecording:
        """This does no I/O and changes nothing shared, so it may run in a thread."""
        window, (system, messages) = subject.window, subject.layout.final
        recalls = [block for block in subject.layout.blocks if isinstance(block, QuotingBlock)]
        self._lines = [line for block in recalls for line in block.lines]
        self._prompt, self._summary = _prompt_in(subject.layout), _summary_in(subject.layout)
        contents = Contents(
            format=subject.format,
            system=self._pieces(system, subject),
            chunks=list(self._add_chunks(messages, subject)),
            sources=_runs([entry.seq for entry in subject.layout.sources]),
            tools=self._add(jsontext.encode(subject.tools)),
            reports=self._add(jsontext.encode([window.warnings, window.context])),
            has_records=isinstance(window.records, list),
            has_originals=subject.has_originals,
            quotes=self._add(_encode([line.quote for line in self._lines])) if recalls else None,
        )
        # A retry lacks the warnings of the write, which are among the reports.
        self.checksum = crc32(_encode([replace(contents, reports=0), subject.policy]))
        new = [part for hash, part in self._parts.items() if hash not in self._known.hashes]
        return NewRecording(number, _figures(subject), _encode(contents), new, self._refresh)

    def remember(self, number: int) -> None:
        """Note which parts the recording has. That is relied on only if the recording is stored."""
        hashes = frozenset(self._parts).union(*self._chunks.values())
        known = self._known._replace(number=number, hashes=hashes, chunks=self._chunks)
        self._service.stored_parts.put(self._session.key, known, _BYTES_PER_HASH * len(hashes))

    def _add_chunks(self, messages: list[Entry], subject: Subject) -> Iterator[int]:
        """The hash of each chunk. One that the last recording had is not worked out again."""
        seqs, bodies = [one.seq for one in messages], [one.body for one in messages]
        records = subject.window.records
        quotes = _encode([line.quote for line in self._lines])
        setting = self._prompt, self._summary, quotes, (*self._summarised(),), *subject.substituted
        for part in _slices_alike([seq // CHUNK_LENGTH for seq in seqs]):
            if isinstance(records, list):
                pieces = self._pieces(messages[part], subject)
                pieces = list(map(self._with_record, pieces, messages[part], records[part]))
                yield self._add(_encode(pieces))
                continue
            key = hash((setting, *seqs[part], *bodies[part], *map(type, messages[part])))
            if (hashes := self._known.chunks.get(key)) is None:
                pieces = self._pieces(messages[part], subject)
                texts = [each.text for each in pieces if isinstance(each, Piece)]
                hashes = [*(text for text in texts if text is not None), self._add(_encode(pieces))]
            self._chunks[key] = hashes
            yield hashes[-1]

    def _pieces(self, messages: list[Entry], subject: Subject) -> Chunk:
        special = {self._prompt, *subject.substituted}
        return [
            self._piece(message, subject)
            if isinstance(message, Rendered) or message.seq in special
            else message.seq
            for message in messages
        ]

    def _piece(self, message: Entry, subject: Subject) -> int | Piece:
        body, sources = message.body or b"", sources_of(message)
        # The system prompt is recorded as a text of its own, which outlives the stored one.
        seqs = [source.seq for source in sources if source.seq != self._prompt]
        if not sources and message.kind == RESULT:
            seqs = [message.seq]  # A stand-in goes with the call that it answers.
        elif len(seqs) == 1 and _is_as_stored(message) and seqs[0] not in subject.substituted:
            return seqs[0]
        made_from = seqs
        if self._lines and _RECALL_TAG in body:
            body = quoting.with_holes(body, self._lines)
        if self._summary and self._summary in body:
            made_from = [*self._summarised(), *seqs]
        return Piece(seqs, self._add(body, made_from))

    def _with_record(self, piece: int | Piece, message: Entry, record: WindowRecord) -> Piece:
        seqs, labels = [source.seq for source in sources_of(message)], None
        if seqs[:1] == [self._prompt]:
            original = None if record.original is UNSET else jsontext.encode(record.original)
            given = Labels(bytes(record.metadata), record.external_id or None, original)
            labels = self._add(_encode(given))
        section = record.section or None
        fields = RecordFields(record.tokens, record.reason, record.changes, section, seqs, labels)
        if isinstance(piece, int):
            return Piece([piece], None, fields)
        return Piece(piece.sources, piece.text, fields)

    def _summarised(self) -> list[int]:
        """Numbers whose range holds all that the summary covers, apart from the system prompt."""
        session = self._session
        first = session.first_seq if self._prompt is None else self._prompt + 1
        last = session.summary_through
        stored = [first, last] if last is not None and first <= last else []
        is_last_copy = session.summary_covers_evicted and session.first_evicted is not None
        return [*stored, *([session.first_evicted or 0] if is_last_copy else [])]

    def _add(self, body: bytes, made_from: Collection[int] = ()) -> int:
        span = (min(made_from), max(made_from)) if made_from else ()
        hasher = blake2b(body, digest_size=8, key=_encode([self._session.epoch, span]))
        hash = int.from_bytes(hasher.digest(), signed=True)
        self._parts[hash] = Part(hash, body, *span)
        return hash


def _prompt_in(layout: Layout) -> int | None:
    """The number of the system prompt, which is the history's first message, if the window has it.

    Once earlier messages have been removed, it is not at `first_seq`. Only reading could then show
    that none is left before it, so it is enough that no user message is.
    """
    history, first = layout.history, min(layout.sources, key=attrgetter("seq"), default=None)
    if first is None or first.kind != SYSTEM or first.effect:
        return None
    totals, opener = history.totals, history.first_opener
    may_lead = not totals.is_dense and (opener is None or first.seq < opener.seq)
    return first.seq if first.seq == totals.first_seq or may_lead else None


def _summary_in(layout: Layout) -> bytes | None:
    """The summary as it stands in the JSON of its message, even if that is merged with others."""
    inserts = (insert for block in layout.blocks for insert in block.inserts)
    body = next((insert.body for insert in inserts if insert.reason == "summary"), None)
    return body and body[body.index(_SUMMARY_START) : body.rindex(_SUMMARY_END)]


def _is_as_stored(message: Entry) -> bool:
    """A source may itself be in a shorter form than the stored one. Its `size` then tells."""
    [source, *others] = sources_of(message)
    is_whole = len(source.body or b"") + len(source.metadata or b"") == source.size
    return is_whole and not others and message.body == source.body


def _runs(seqs: list[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive numbers."""
    offsets = map(sub, seqs, count())  # Within a run, a number is always as far from its index.
    return [(seqs[run.start], seqs[run.stop - 1]) for run in _slices_alike(offsets)]


def _slices_alike(values: Iterable[int]) -> Iterator[slice]:
    """Where each run of equal values lies."""
    end = 0
    for _, run in groupby(values):
        start, end = end, end + len(list(run))
        yield slice(start, end)


def _figures(subject: Subject) -> bytes:
    window = subject.window
    figures = Figures(
        model=subject.model,
        policy=subject.policy,
        token_count=window.token_count,
        max_tokens=window.max_tokens,
        exact=window.exact,
        dropped=window.dropped,
        summary=window.summary,
        created=window.created,
        usage=window.usage,
    )
    return jsontext.encode(figures)

"""Turns a window that has just been made into a recording."""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from itertools import groupby
from time import monotonic
from typing import Any

import msgspec
from msgspec import Struct

from transom.compose.layout import Layout
from transom.compose.notes import Notes
from transom.compose.quotes import Line, QuotingBlock
from transom.compose.render import Rendered, sources_of
from transom.compose.result import Window, WindowRecord
from transom.messages import FormatName, jsontext
from transom.messages.facts import RESULT, SYSTEM
from transom.recordings import quoting
from transom.recordings.contents import CHUNK_LENGTH, Account, Chunk, Contents, Figures, Piece
from transom.recordings.retention import refresh_seconds
from transom.runtime.service import Service, StoredParts
from transom.store.recordings import NewRecording, Part
from transom.store.sessions import SessionState
from transom.window.policy import Policy
from transom.window.rows import Entry

_SUMMARY_TAG = b"conversation_summary"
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
    respelled: Collection[int]
    """The numbers of the messages that a sync had the window show in the caller's own spelling."""


class Recorder:
    """Makes one recording. It leaves out the parts that this process knows to be stored."""

    def __init__(self, service: Service, session: SessionState, notes: Notes) -> None:
        self._service, self._session = service, session
        self._refresh = refresh_seconds(service.settings)
        self._parts: dict[int, Part] = {}
        self._lines: list[Line] = []
        self._known = StoredParts(0, notes.erasures, monotonic(), frozenset())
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
        pieces = self._pieces(messages, subject)
        if isinstance(window.records, list):
            pieces = list(map(_with_account, pieces, messages, window.records))
        places = iter([message.seq // CHUNK_LENGTH for message in messages])
        chunks = [list(chunk) for _, chunk in groupby(pieces, key=lambda _: next(places))]
        contents = Contents(
            format=subject.format,
            system=self._pieces(system, subject),
            chunks=[self._add(_encode(chunk)) for chunk in chunks],
            sources=_runs(entry.seq for entry in subject.layout.sources),
            tools=self._add(jsontext.encode(subject.tools)),
            reports=self._add(jsontext.encode([window.warnings, window.context])),
            has_records=isinstance(window.records, list),
            has_originals=subject.has_originals,
            quotes=self._add(_encode([line.quote for line in self._lines])) if recalls else None,
        )
        new = [part for hash, part in self._parts.items() if hash not in self._known.hashes]
        return NewRecording(number, _figures(subject), _encode(contents), new, self._refresh)

    def remember(self, number: int) -> None:
        """Note which parts the recording has. That is relied on only if the recording is stored."""
        known = self._known._replace(number=number, hashes=frozenset(self._parts))
        self._service.stored_parts.put(self._session.key, known, _BYTES_PER_HASH * len(self._parts))

    def _pieces(self, messages: list[Entry], subject: Subject) -> Chunk:
        special = {self._session.first_seq, *subject.respelled}
        return [
            self._piece(message, subject)
            if isinstance(message, Rendered) or message.seq in special
            else message.seq
            for message in messages
        ]

    def _piece(self, message: Entry, subject: Subject) -> int | Piece:
        body, sources = message.body or b"", sources_of(message)
        # The system prompt is recorded as a text of its own, which outlives the stored one.
        seqs = [source.seq for source in sources if not self._is_prompt(source)]
        if not sources and message.kind == RESULT:
            seqs = [message.seq]  # A stand-in goes with the call that it answers.
        elif len(seqs) == 1 and _is_as_stored(message) and seqs[0] not in subject.respelled:
            return seqs[0]
        made_from = seqs
        if self._lines and _RECALL_TAG in body:
            body = quoting.with_holes(body, self._lines)
        if subject.window.summary and _SUMMARY_TAG in body:
            first = self._session.first_seq + any(map(self._is_prompt, subject.layout.sources))
            made_from = [first, self._session.summary_through or first, *seqs]
        return Piece(seqs, self._add(body, made_from))

    def _is_prompt(self, source: Entry) -> bool:
        return source.seq == self._session.first_seq and source.kind == SYSTEM

    def _add(self, body: bytes, made_from: Collection[int] = ()) -> int:
        span = (min(made_from), max(made_from)) if made_from else ()
        hasher = blake2b(body, digest_size=8, key=_encode([self._session.epoch, span]))
        hash = int.from_bytes(hasher.digest(), signed=True)
        self._parts[hash] = Part(hash, body, *span)
        return hash


def _is_as_stored(message: Entry) -> bool:
    """A source may itself be in a shorter form than the stored one. Its `size` then tells."""
    [source, *others] = sources_of(message)
    is_whole = len(source.body or b"") + len(source.metadata or b"") == source.size
    return is_whole and not others and message.body == source.body


def _with_account(piece: int | Piece, message: Entry, record: WindowRecord) -> Piece:
    seqs = [source.seq for source in sources_of(message)]
    account = Account(record.tokens, record.reason, record.changes, record.section or None, seqs)
    if isinstance(piece, int):
        return Piece([piece], None, account)
    return Piece(piece.sources, piece.text, account)


def _runs(seqs: Iterable[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for seq in seqs:
        if runs and seq == runs[-1][1] + 1:
            runs[-1] = runs[-1][0], seq
        else:
            runs.append((seq, seq))
    return runs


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

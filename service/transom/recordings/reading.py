"""Lists a session's recordings, and puts one together again from its parts."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.quotes import Quote
from transom.compose.result import Notice, SectionReport, WindowRecord
from transom.errors import InvalidRequestError, WindowNotFoundError
from transom.messages import FORMATS, jsontext
from transom.recordings import quoting
from transom.recordings.contents import Chunk, Contents, Figures, Labels, Piece, RecordFields
from transom.recordings.retention import lifetime
from transom.recordings.shapes import Recording, RecordingQuery, RecordingSummary
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import offload
from transom.sessions import ids
from transom.sessions.lookup import session_in
from transom.sessions.reading import recalled
from transom.sessions.shapes import Page, decode_reported
from transom.store import recordings
from transom.store.quoted import Quotable
from transom.store.recordings import Part, RecordingRow, Source
from transom.store.sessions import SessionRow

_REPORTS = msgspec.json.Decoder(tuple[list[Notice], dict[str, SectionReport]])
_QUOTES = msgspec.msgpack.Decoder(list[Quote])
_LABELS = msgspec.msgpack.Decoder(Labels)
_CHUNK = msgspec.msgpack.Decoder(Chunk)


async def page(
    caller: Caller, session_id: str, query: RecordingQuery
) -> Outcome[Page[RecordingSummary]]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        below = None if query.after is None else ids.window_number(query.after, session.epoch)
        if query.after is not None and below is None:
            raise InvalidRequestError("`after` must be the `next` of an earlier page.")
        rows = await recordings.newest_first(
            connection,
            session.key,
            lifetime(caller.service.settings),
            limit=query.limit + 1,
            below=below,
            since=query.since,
            before=query.before,
        )
    fields = (_fields(session, row) for row in rows[: query.limit])
    names, more = RecordingSummary.__struct_fields__, len(rows) > query.limit
    shown = [RecordingSummary(**{name: each[name] for name in names}) for each in fields]
    return Outcome(Page(shown, more, shown[-1].window_id if more else None), ids.etag(session))


async def read(caller: Caller, session_id: str, window_id: str) -> Outcome[Recording]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        row = await _find(caller, connection, session, window_id)
        loaded = await _load(caller, connection, session, row)
    assemble = partial(loaded.assemble, _fields(session, row), ids.message_ids(session.epoch))
    return Outcome(await offload(assemble, loaded.size), ids.etag(session))


async def _find(
    caller: Caller, connection: AsyncConnection, session: SessionRow, window_id: str
) -> RecordingRow:
    if (number := ids.window_number(window_id, session.epoch)) is not None:
        age = lifetime(caller.service.settings)
        if (row := await recordings.find(connection, session.key, age, number)) is not None:
            return row
    raise WindowNotFoundError(
        f"The session has no recording of the window {window_id!r:.80}. A window is kept only with "
        "`record: true`, and only until it expires or is erased."
    )


def _fields(session: SessionRow, row: RecordingRow) -> dict[str, Any]:
    """The fields of an answer that the recording's own row holds."""
    return msgspec.structs.asdict(msgspec.json.decode(row.figures, type=Figures)) | {
        "window_id": ids.window_id(session.epoch, row.number),
        "created_at": row.created_at,
        "version": row.version,
        "reply_ids": list(map(ids.message_ids(session.epoch), row.reply_seqs)),
        "reported": decode_reported(row.reported) if row.reported else None,
    }


class _Loaded(Struct, kw_only=True):
    """A recording's pieces, with those of their texts and messages that are still stored."""

    contents: Contents
    system: list[Piece]
    messages: list[Piece]
    seqs: list[int]
    parts: dict[int, Part]
    sources: dict[int, Source]
    quotes: list[Quote]
    quoted: list[Quotable | None]

    @property
    def size(self) -> int:
        bodies = [part.body for part in self.parts.values()]
        bodies += [source.body for source in self.sources.values()]
        return sum(len(body or b"") for body in bodies) + sum(quote.size for quote in self.quotes)

    def assemble(self, fields: dict[str, Any], id_of: Callable[[int], str]) -> Recording:
        contents, format = self.contents, FORMATS[self.contents.format]
        kept = [(piece, body) for piece in self.messages if (body := self._body(piece))]
        warnings, context = _REPORTS.decode(self.parts[contents.reports].body or b"")
        lines = list(quoting.lines_of(self.quotes, self.quoted))
        reports = list(map(recalled, self.quotes))
        gone = [each.message_id for each, line in zip(reports, lines, strict=True) if line is None]
        recording = Recording(
            **fields,
            format=contents.format,
            messages=[Raw(quoting.filled(body, lines)) for _, body in kept],
            message_ids=list(map(id_of, self.seqs)),
            warnings=warnings,
            context=context,
            tools=Raw(self.parts[contents.tools].body or b""),
            recalled=UNSET if contents.quotes is None else reports,
            erased=list(dict.fromkeys([*map(id_of, self._erased()), *gone])),
        )
        if format.has_system_field:
            bodies = [jsontext.decode(body) for body in map(self._body, self.system) if body]
            recording.system = format.system_field(bodies, lambda _: None)
        if contents.has_records:
            recorded = (piece.fields for piece, _ in kept if piece.fields)
            recording.records = [self._record(fields, id_of) for fields in recorded]
        return recording

    def _body(self, piece: Piece) -> bytes | None:
        if any(seq not in self.sources for seq in piece.sources):
            return None
        return (
            self.sources[piece.sources[0]] if piece.text is None else self.parts[piece.text]
        ).body

    def _erased(self) -> list[int]:
        named = chain.from_iterable(piece.sources for piece in (*self.system, *self.messages))
        causes = {part.erased_by for part in self.parts.values() if part.erased_by is not None}
        return sorted(causes | (set(named) - self.sources.keys()))

    def _record(self, fields: RecordFields, id_of: Callable[[int], str]) -> WindowRecord:
        message_ids = list(map(id_of, fields.sources))
        labels = self._labels(fields)
        return WindowRecord(
            id=message_ids[0] if message_ids else None,
            tokens=fields.tokens,
            metadata=Raw(labels.metadata or b"{}"),
            reason=fields.reason,
            changes=fields.changes,
            message_ids=message_ids,
            section=fields.section or UNSET,
            external_id=labels.external_id or UNSET,
            original=Raw(labels.original) if labels.original else UNSET,
        )

    def _labels(self, fields: RecordFields) -> Labels | Source:
        """A message's metadata, external id and original.

        Only the system prompt's are recorded. Any other message's are read as they are now, so that
        changing them leaves no copy of the old ones.
        """
        if fields.labels is not None:
            return _LABELS.decode(self.parts[fields.labels].body or b"")
        return self.sources[fields.sources[0]] if fields.sources else Labels()


async def _load(
    caller: Caller, connection: AsyncConnection, session: SessionRow, row: RecordingRow
) -> _Loaded:
    contents = msgspec.msgpack.decode(row.contents, type=Contents)
    read_parts = partial(recordings.read_parts, connection, session.key, reserve=caller.reserve)
    chunks = await read_parts(contents.chunks)
    listed = [each for hash in contents.chunks for each in _CHUNK.decode(chunks[hash].body or b"")]
    system, messages = _as_pieces(contents.system), _as_pieces(listed)
    texts = {piece.text for piece in (*system, *messages) if piece.text is not None}
    seqs = [seq for first, last in contents.sources for seq in range(first, last + 1)]
    texts |= {contents.tools, contents.reports, contents.quotes or contents.tools}
    texts |= {each.fields.labels for each in messages if each.fields and each.fields.labels}
    parts = await read_parts(texts)
    quotes = [] if contents.quotes is None else _QUOTES.decode(parts[contents.quotes].body or b"")
    return _Loaded(
        quotes=quotes,
        quoted=await quoting.read_sources(caller, connection, quotes),
        contents=contents,
        system=system,
        messages=messages,
        seqs=seqs,
        parts=parts,
        sources=await recordings.read_sources(
            connection,
            session.key,
            {*seqs, *(seq for piece in (*system, *messages) for seq in piece.sources)},
            version=row.version,
            with_body=[piece.sources[0] for piece in (*system, *messages) if piece.text is None],
            with_original=contents.has_originals,
            reserve=caller.reserve,
        ),
    )


def _as_pieces(chunk: Chunk) -> list[Piece]:
    return [Piece([each], None) if isinstance(each, int) else each for each in chunk]

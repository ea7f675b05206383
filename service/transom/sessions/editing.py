"""Changes to messages that are already stored."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import msgspec
from msgspec import UNSET, Raw
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import FullEntry, NewEntry, read_one, system_message, with_metadata
from transom.compose.result import Notice
from transom.errors import InvalidRequestError, NotFoundError
from transom.messages import FORMATS, FormatName, jsontext
from transom.messages.formats.base import Format
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import INLINE_TEXT_BYTES, offload_text
from transom.sessions import changes, ids, metadata, reading
from transom.sessions.batch import Batch, check_labels
from transom.sessions.lookup import message_in, session_in
from transom.sessions.shapes import MessagePatch, Prompt, Record, SystemPrompt
from transom.sessions.write import Write, write_session
from transom.store import messages, sessions
from transom.store.messages import MessageRow
from transom.store.receipts import Receipt
from transom.store.sessions import SessionRow
from transom.window.rows import Entry

_Locate: TypeAlias = Callable[[AsyncConnection, SessionRow], Awaitable[MessageRow | None]]


async def replace(caller: Caller, session_id: str, ref: ids.Ref, message: Raw) -> Outcome[Record]:
    async def edit(write: Write, old: MessageRow) -> FullEntry:
        new = await replacement.of(old, write.session)
        await changes.replace(write, old, new)
        return new

    replacement = _Replacement(caller, lambda *_: message, len(message))
    await replacement.count_ahead(session_id, partial(message_in, ref=ref))
    return await _edit_one(caller, session_id, ref, edit, sent=message)


async def patch(
    caller: Caller, session_id: str, ref: ids.Ref, patch: MessagePatch
) -> Outcome[Record]:
    async def edit(write: Write, old: MessageRow) -> FullEntry:
        limit = caller.service.settings.max_message_metadata_bytes
        patched = metadata.patched(old.metadata or b"{}", patch.metadata, limit)
        new = with_metadata(old, None if patched == b"{}" else patched)
        check_labels(caller.service, new)
        if patch.pinned is not UNSET:
            new = msgspec.structs.replace(new, pinned=patch.pinned)
        if new != old:
            await changes.replace(write, old, new)
        return new

    return await _edit_one(caller, session_id, ref, edit)


async def remove(caller: Caller, session_id: str, ref: ids.Ref) -> Outcome[Record]:
    async def edit(write: Write, old: MessageRow) -> FullEntry:
        await changes.remove(write, old)
        return old

    return await _edit_one(caller, session_id, ref, edit)


async def clear(caller: Caller, session_id: str, *, keep_pinned: bool) -> Outcome[None]:
    return await write_session(caller, session_id, partial(changes.clear, keep_pinned=keep_pinned))


async def set_system_prompt(
    caller: Caller, session_id: str, content: Prompt
) -> Outcome[SystemPrompt]:
    async def apply(write: Write) -> list[Notice]:
        old = await reading.prompt_row(write.connection, write.session)
        new = await replacement.of(old, write.session)
        if old is None:
            await changes.prepend(write, new)
        elif new.body != old.body:
            await changes.replace(write, old, new)
        write.details = write.warnings
        return write.warnings

    async def replay(receipt: Receipt) -> list[Notice]:
        return msgspec.json.decode(receipt.details, type=list[Notice] | None) or []

    size = len(content if isinstance(content, str) else jsontext.encode(content))
    replacement = _Replacement(caller, partial(system_message, content), size)
    await replacement.count_ahead(session_id, reading.prompt_row)
    written = await write_session(
        caller,
        session_id,
        apply,
        replay,
        has_target=lambda write: reading.prompt_row(write.connection, write.session),
    )
    blocks = [{"text": content}] if isinstance(content, str) else content
    text = "\n".join(str(block.get("text", "")) for block in blocks)
    return Outcome(SystemPrompt(text, written.value or UNSET), written.etag)


class _Replacement:
    """A message that is to take another's place. `text` gives its JSON from that other.

    Counting a large text takes seconds, so it is done before the session is locked. Under the lock
    it is done again only if the old message, the model or the format has changed meanwhile.
    """

    def __init__(
        self, caller: Caller, text: Callable[[Format, Entry | None], bytes | Raw], size: int
    ) -> None:
        self._caller = caller
        self._text = text
        self._size = size
        self._counted: tuple[object, NewEntry] | None = None

    async def count_ahead(self, session_id: str, locate: _Locate) -> None:
        if self._size > INLINE_TEXT_BYTES:
            # An error will come up again under the lock, after the checks that take precedence.
            with suppress(NotFoundError, InvalidRequestError):
                async with self._caller.service.database.snapshot() as connection:
                    session = await session_in(connection, self._caller, session_id)
                    old = await locate(connection, session)
                await self.of(old, session)

    async def of(self, old: MessageRow | None, session: SessionRow) -> NewEntry:
        inputs = old, session.model, session.format
        if self._counted is None or self._counted[0] != inputs:
            size = self._size + (old.size if old else 0)
            self._counted = inputs, await offload_text(partial(self._read, *inputs), size)
        check_labels(self._caller.service, self._counted[1])
        return self._counted[1]

    def _read(self, old: FullEntry | None, model: str, format: FormatName) -> NewEntry:
        counter = self._caller.service.models.counter(model, format)
        return read_one(self._text(FORMATS[format], old), FORMATS[format], counter, replacing=old)


async def _edit_one(
    caller: Caller,
    session_id: str,
    ref: ids.Ref,
    edit: Callable[[Write, MessageRow], Awaitable[FullEntry]],
    sent: Raw | None = None,
) -> Outcome[Record]:
    async def apply(write: Write) -> Record:
        old = await message_in(write.connection, write.session, ref, caller.reserve)
        message_id = ids.message_ids(write.session.epoch)(old.seq)
        record = reading.record(await edit(write, old), message_id, old.created_at)
        record.warnings = write.warnings or UNSET
        blank = msgspec.structs.replace(
            record, message=Raw(b"null"), metadata=Raw(b"{}"), external_id=None, original=UNSET
        )
        write.details = [blank, write.session.model, write.session.format]
        return record

    async def replay(receipt: Receipt) -> Record:
        """A receipt holds no text. That comes from the request, or else from the stored message."""
        record, model, format = msgspec.json.decode(receipt.details, type=tuple[Record, str, str])
        sources: list[FullEntry | None] = [await _stored(caller, session_id, record.id)]
        if sent is not None:
            sources += await Batch(caller.service, [sent]).entries(model, format)
        for entry in filter(None, sources):
            record.message = Raw(entry.body or b"null")
            record.metadata = Raw(entry.metadata) if entry.metadata else record.metadata
            record.external_id = entry.external_id or record.external_id
            record.original = Raw(entry.original) if entry.original else UNSET
        return record

    return await write_session(caller, session_id, apply, replay)


async def _stored(caller: Caller, session_id: str, message_id: str) -> MessageRow | None:
    async with caller.service.database.snapshot() as connection:
        session = await sessions.find(connection, caller.key_of(session_id))
        if session is None or (seq := ids.seq_of(message_id, session.epoch)) is None:
            return None
        return await messages.find(connection, session.key, seq, caller.reserve)

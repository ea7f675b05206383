"""Makes a session's history match the caller's own copy of it.

`compare` reads the stored messages and has `alignment` find what differs, with or without the
session's lock. `apply` then makes those changes, except for the append.
"""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import msgspec

from transom.compose.intake import NewEntry, read_one
from transom.messages import FORMATS
from transom.messages.facts import SYSTEM
from transom.runtime.caller import Caller
from transom.runtime.threads import offload, offload_text
from transom.sessions import changes
from transom.sessions.alignment import Alignment, Difference, Fidelity
from transom.sessions.batch import Batch, check_external_id, check_labels
from transom.sessions.shapes import SyncMode
from transom.sessions.write import Write
from transom.store import branches, messages, timeline
from transom.store.database import Connections
from transom.store.history import SessionChangedError
from transom.store.messages import MessageRow
from transom.store.sessions import SessionState
from transom.store.timeline import Page, TimelineRow, Version
from transom.window.rows import Rows
from transom.window.sizes import UNBOUNDED

_MAX_PAGE_SIZE = 1000
_SPARE_ROWS = 4
"""Rows to read beyond those expected, so that one statement usually finds the history's end."""


class Sync:
    """One comparison of a batch with a session."""

    def __init__(
        self,
        caller: Caller,
        connections: Connections,
        session: SessionState,
        batch: Batch,
        fidelity: Fidelity,
    ) -> None:
        self.version: Version | None = None
        """The version that was compared, which may be later than that of `session`."""
        self._caller, self._connections = caller, connections
        self._session, self._batch, self._fidelity = session, batch, fidelity

    async def compare(self, mode: SyncMode, cached: Rows | None = None) -> Difference:
        """Find what must change. Raises `SessionChangedError` if the session changes meanwhile.

        `cached` are the session cache's rows for `session`, which may save reading it. They have no
        external ids or originals. So if they are given, apply the result only if it `only_appends`.
        """
        session, sent = self._session, self._batch.messages
        counter = self._caller.service.models.counter(*session.counted_for)
        format, is_tail = FORMATS[session.format], mode == "tail"
        begin = partial(Alignment, sent, format, counter, self._fidelity, others_stay=is_tail)
        alignment = await offload(begin, sum(map(len, sent)))
        if is_tail:
            page = await self._start_tail(alignment)
        else:
            page = await self._start_all(alignment, cached)
        while page.rows:
            size = self._bytes_to_compare(alignment, page.rows)
            await offload(partial(alignment.compare, page.rows), size)
            if alignment.is_done or not page.has_more:
                break
            wanted = max(len(sent) - alignment.position, 2 * len(page.rows))
            page = await self._read(page.rows[-1].seq + 1, wanted)
        difference = alignment.finish()
        for position, _, new in difference.relabelled:
            check_labels(self._caller.service, new, position)
        return difference

    async def _start_all(self, alignment: Alignment, cached: Rows | None) -> Page:
        """Compare the prompt, and return the first page of what follows it."""
        first = None
        if cached and not any(envelope.has_labels for envelope in alignment.envelopes):
            first = timeline.from_cache(self._session, cached)
        if first is None:
            first = await self._read(-UNBOUNDED, len(alignment.envelopes))
        else:
            self._accept(first)
        prompt, rest = await self._split_off_prompt(first)
        await self._compare_prompt(alignment, prompt, rest)
        return rest

    async def _start_tail(self, alignment: Alignment) -> Page:
        """Compare any prompt, and return the page that begins where the two line up."""
        names = [envelope.external_id for envelope in alignment.envelopes]
        for position, name in enumerate(names):
            check_external_id(name, position)
        if alignment.prompt_length:
            first = await self._read(-UNBOUNDED, alignment.prompt_length)
            prompt, rest = await self._split_off_prompt(first)
            # A tail may also begin with a system message from the middle of the history.
            others = set(names[: alignment.prompt_length]) - {row.external_id for row in prompt}
            if not (any(others) and (await self._read(list(filter(None, others)), 1)).rows):
                await self._compare_prompt(alignment, prompt, rest)
        candidates = names[alignment.position :]
        page = await self._read(list(filter(None, candidates)), len(candidates))
        if page.rows:
            alignment.position += candidates.index(page.rows[0].external_id)
        return page

    async def _split_off_prompt(self, page: Page) -> tuple[list[TimelineRow], Page]:
        """From the first page on: the leading system messages, and a page of what follows them."""
        prompt: list[TimelineRow] = []
        while True:
            leading = list(takewhile(lambda row: row.kind == SYSTEM, page.rows))
            prompt += leading
            page.rows = page.rows[len(leading) :]
            if page.rows or not page.has_more:
                return prompt, page
            page = await self._read(prompt[-1].seq + 1, len(prompt))

    async def _compare_prompt(
        self, alignment: Alignment, prompt: list[TimelineRow], rest: Page
    ) -> None:
        work = partial(alignment.compare_prompt, prompt, ends_history=not rest.rows)
        await offload(work, self._bytes_to_compare(alignment, prompt))

    async def _read(self, start: int | Sequence[str], wanted: int) -> Page:
        limit = min(wanted + _SPARE_ROWS, _MAX_PAGE_SIZE)
        async with self._connections.connect() as connection:
            page = await timeline.page(connection, self._session, start, limit)
        self._accept(page)
        return page

    def _accept(self, page: Page) -> None:
        """Check that a page is of the same version as the earlier ones, and reserve its memory."""
        if self.version not in (None, page.version):
            raise SessionChangedError
        self.version = page.version
        self._caller.reserve(_stored_bytes(page.rows))

    def _bytes_to_compare(self, alignment: Alignment, rows: list[TimelineRow]) -> int:
        """Roughly the size of these rows and of the caller's messages that they will meet."""
        sent = self._batch.messages[alignment.position : alignment.position + len(rows) + 1]
        return _stored_bytes(rows) + sum(map(len, sent))


async def apply(write: Write, batch: Batch, difference: Difference, *, keep_branch: bool) -> None:
    """Make all the changes but the append.

    A sync replaces only system text and reasoning. Summaries hold neither, so the summary is kept.
    """
    for row in difference.removed:
        await _remove_from_prompt(write, row)
    if difference.cut is not None:
        await changes.rewind(write, difference.cut - 1, keep_branch=keep_branch, syncs=True)
    # An id may be moving from one of these to another message.
    if replaced := [row.seq for _, row in difference.replaced]:
        await messages.free_external_ids(write.connection, write.session.key, replaced)
    await changes.relabel(write, [(old, new) for _, old, new in difference.relabelled])
    for position, row in difference.replaced:
        old = msgspec.structs.replace(row, external_id=None)
        new = await _new_entry(write, batch, position, old if row.kind == SYSTEM else row)
        await changes.replace(write, old, new, keep_summary=True)
    for position in reversed(difference.prepended):
        await changes.prepend(write, await _new_entry(write, batch, position, None))


async def _remove_from_prompt(write: Write, row: MessageRow) -> None:
    """Remove a leading system message, and move its branches to the message before it."""
    connection, session = write.connection, write.session
    before = await messages.last(connection, session, row.seq - 1)
    await branches.reattach(connection, session.key, row.seq, before.seq if before else None)
    await changes.remove(write, row, keep_summary=True)


async def _new_entry(write: Write, batch: Batch, position: int, old: MessageRow | None) -> NewEntry:
    service, session, raw = write.caller.service, write.session, batch.messages[position]
    counter = service.models.counter(session.model, session.format)
    read = partial(
        read_one, raw, FORMATS[session.format], counter, position=position, replacing=old
    )
    entry = await offload_text(read, len(raw))
    check_labels(service, entry, position)
    return entry


def _stored_bytes(rows: list[TimelineRow]) -> int:
    return sum([row.full_size for row in rows if isinstance(row, MessageRow)])

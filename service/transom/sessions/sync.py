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
from transom.store.timeline import Known, Page, Version
from transom.window.rows import Rows
from transom.window.sizes import UNBOUNDED

_MAX_PAGE_SIZE = 1000
_SPARE_ROWS = 4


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
        self._whole: Page | None = None

    async def compare(self, mode: SyncMode, cached: Rows | None = None) -> Difference:
        """Raises `SessionChangedError` if the session changes between two of its reads.

        `cached` are rows of the session as it was given. They may save reading it, but then a
        difference that does more than append must not be applied.
        """
        session, sent = self._session, self._batch.messages
        counter = self._caller.service.models.counter(*session.counted_for)
        format, is_tail = FORMATS[session.format], mode == "tail"
        begin = partial(Alignment, sent, format, counter, self._fidelity, others_stay=is_tail)
        alignment = await offload(begin, sum(map(len, sent)))
        if cached and mode == "all" and not any(each.has_labels for each in alignment.envelopes):
            self._whole = timeline.unlabelled(session, cached)
        page = await (self._start_all if mode == "all" else self._start_tail)(alignment)
        while page.rows:
            await offload(partial(alignment.compare, page.rows), self._work(alignment, page.rows))
            if alignment.is_done or not page.has_more:
                break
            wanted = max(len(sent) - alignment.position, 2 * len(page.rows))
            page = await self._read(page.rows[-1].seq + 1, wanted)
        difference = alignment.finish()
        for position, _, new in difference.relabelled:
            check_labels(self._caller.service, new, position)
        return difference

    async def _start_all(self, alignment: Alignment) -> Page:
        """Compare the prompt, and return the first page of what follows it."""
        prompt, rest = await self._read_prompt(len(alignment.envelopes))
        await self._compare_prompt(alignment, prompt, rest)
        return rest

    async def _start_tail(self, alignment: Alignment) -> Page:
        """Compare any prompt, and return the page that begins where the two line up."""
        names = [envelope.external_id for envelope in alignment.envelopes]
        for position, name in enumerate(names):
            check_external_id(name, position)
        if alignment.prompt_length:
            prompt, rest = await self._read_prompt(alignment.prompt_length)
            # A tail may also begin with a system message from the middle of the history.
            others = set(names[: alignment.prompt_length]) - {row.external_id for row in prompt}
            if not (any(others) and (await self._read(list(filter(None, others)), 1)).rows):
                await self._compare_prompt(alignment, prompt, rest)
        candidates = names[alignment.position :]
        page = await self._read(list(filter(None, candidates)), len(candidates))
        if page.rows:
            alignment.position += candidates.index(page.rows[0].external_id)
        return page

    async def _read_prompt(self, wanted: int) -> tuple[list[Known], Page]:
        """The leading system messages, and the first page of what follows them."""
        prompt, start = list[Known](), -UNBOUNDED
        while True:
            page = await self._read(start, wanted)
            leading = list(takewhile(lambda row: row.kind == SYSTEM, page.rows))
            prompt += leading
            page.rows = page.rows[len(leading) :]
            if page.rows or not page.has_more:
                return prompt, page
            start, wanted = prompt[-1].seq + 1, len(prompt)

    async def _compare_prompt(self, alignment: Alignment, prompt: list[Known], rest: Page) -> None:
        work = partial(alignment.compare_prompt, prompt, ends_history=not rest.rows)
        await offload(work, self._work(alignment, prompt))

    async def _read(self, start: int | Sequence[str], wanted: int) -> Page:
        limit = min(wanted + _SPARE_ROWS, _MAX_PAGE_SIZE)
        if (page := self._whole) is None:
            async with self._connections.connect() as connection:
                page = await timeline.page(connection, self._session, start, limit)
        if self.version not in (None, page.version):
            raise SessionChangedError
        self.version = page.version
        self._caller.reserve(_size(page.rows))
        return page

    def _work(self, alignment: Alignment, rows: list[Known]) -> int:
        """Roughly how many bytes it takes to compare these rows."""
        sent = self._batch.messages[alignment.position : alignment.position + len(rows) + 1]
        return _size(rows) + sum(map(len, sent))


async def apply(write: Write, batch: Batch, difference: Difference, *, keep_branch: bool) -> None:
    """New system text or reasoning changes nothing that a summary says, so it leaves that alone."""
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
        new = await _count(write, batch, position, old if row.kind == SYSTEM else row)
        await changes.replace(write, old, new, keep_summary=True)
    for position in reversed(difference.prepended):
        await changes.prepend(write, await _count(write, batch, position, None))


async def _remove_from_prompt(write: Write, row: MessageRow) -> None:
    """The branches that follow it are not erased with it. They follow the message before it."""
    connection, session = write.connection, write.session
    before = await messages.last(connection, session, row.seq - 1)
    await branches.reattach(connection, session.key, row.seq, before.seq if before else None)
    await changes.remove(write, row, keep_summary=True)


async def _count(write: Write, batch: Batch, position: int, old: MessageRow | None) -> NewEntry:
    service, session, raw = write.caller.service, write.session, batch.messages[position]
    counter = service.models.counter(session.model, session.format)
    read = partial(
        read_one, raw, FORMATS[session.format], counter, position=position, replacing=old
    )
    entry = await offload_text(read, len(raw))
    check_labels(service, entry, position)
    return entry


def _size(rows: list[Known]) -> int:
    return sum([row.full_size for row in rows if isinstance(row, MessageRow)])

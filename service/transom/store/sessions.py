"""A session's row: its settings, and running totals so that no read has to count messages."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, TypeAlias
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Uuid,
    and_,
    any_,
    bindparam,
    delete,
    func,
    literal,
    or_,
    select,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages import FormatName
from transom.store import batches, labels, owners
from transom.store.labels import Filter
from transom.store.tables import (
    branch_messages,
    messages,
    recording_parts,
    recordings,
    sessions,
    words,
)
from transom.window.history import Totals
from transom.window.policy import Policy, least
from transom.window.rows import Entry

PAST_REVISIONS = 16
"""How many writes a cached copy of a session may be behind, and still be brought up to date."""

Order: TypeAlias = Literal["updated", "created", "last_message"]


class SessionSettings(Struct, frozen=True):
    """What a new session is made with. `policy` is JSON."""

    model: str
    format: FormatName
    policy: str
    max_stored_messages: int | None
    owner: str | None = None


@lru_cache(1024)
def decode_policy(text: str) -> Policy:
    return msgspec.json.decode(text, type=Policy)


def new_revision() -> int:
    """Never zero, which marks a session that has not been written since revisions began."""
    return 1 + secrets.randbelow(2**31 - 1)


class Tally(Struct):
    """What some messages add to a session's totals."""

    messages: int = 0
    tokens: int = 0
    pinned: int = 0
    unpinned_tokens: int = 0

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Tally":
        unpinned = [entry.tokens for entry in entries if not entry.pinned]
        tokens = sum(entry.tokens for entry in entries)
        return cls(len(entries), tokens, len(entries) - len(unpinned), sum(unpinned))


class SessionState(Struct, frozen=True):
    """The columns of a session that a window needs, as of one moment. `tables` explains them."""

    key: UUID
    epoch: int
    version: int
    revision: int
    model: str
    format: FormatName
    policy: str
    max_stored_messages: int | None
    first_seq: int
    last_seq: int
    message_count: int
    token_count: int
    written_messages: int
    written_tokens: int
    edited_through: int | None
    section_count: int
    summary_through: int | None
    first_evicted: int | None
    last_evicted: int | None
    notes: bytes | None
    owner: str | None

    @property
    def summary_covers_evicted(self) -> bool:
        """Whether the summary is the last copy of some messages."""
        first, through = self.first_evicted, self.summary_through
        return first is not None and through is not None and first <= through

    @property
    def counted_for(self) -> tuple[str, FormatName]:
        """The settings on which a new message's entry depends."""
        return self.model, self.format

    @property
    def totals(self) -> Totals:
        return Totals(
            first_seq=self.first_seq,
            last_seq=self.last_seq,
            messages=self.message_count,
            tokens=self.token_count,
            written_messages=self.written_messages,
            written_tokens=self.written_tokens,
        )


class SessionRow(Struct):
    """The whole row. A writer changes it in place, and then saves it."""

    key: UUID
    tenant: str
    id: str
    epoch: int
    version: int
    revision: int
    past_revisions: list[int]
    first_changed: list[int | None]
    model: str
    format: FormatName
    policy: str
    max_stored_messages: int | None
    ttl_seconds: int | None
    metadata: bytes
    lowest_seq: int
    first_seq: int
    last_seq: int
    message_count: int
    token_count: int
    pinned_count: int
    written_messages: int
    written_tokens: int
    edited_through: int | None
    section_count: int
    summary_through: int | None
    first_evicted: int | None
    last_evicted: int | None
    summary_seen: int | None
    summary_wanted: int | None
    summary_error: str | None
    branch_count: int
    forked_from: str | None
    owner: str | None
    last_message_at: datetime | None
    notes: bytes | None
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None

    @property
    def state(self) -> SessionState:
        return msgspec.convert(self, SessionState, from_attributes=True)

    @property
    def settings(self) -> SessionSettings:
        return msgspec.convert(self, SessionSettings, from_attributes=True)

    def sorted_at(self, order: Order) -> datetime:
        """The time by which a list in this order sorts it. `_SORTED_AT` is the same in SQL."""
        if order == "updated":
            return self.updated_at
        return (order == "last_message" and self.last_message_at) or self.created_at

    def count(self, tally: Tally, sign: int, *, evicted: bool = False) -> None:
        """Add messages to the totals, or with a `sign` of -1, take them off."""
        self.message_count += sign * tally.messages
        self.token_count += sign * tally.tokens
        self.pinned_count += sign * tally.pinned
        if not evicted:
            self.written_messages += sign * (tally.messages - tally.pinned)
            self.written_tokens += sign * tally.unpinned_tokens

    def advance(self, now: datetime) -> None:
        """Move to the next version. The statement in `store.append` does the same in SQL."""
        self.version += 1
        self.past_revisions = [self.revision, *self.past_revisions][:PAST_REVISIONS]
        self.first_changed = [None, *self.first_changed][:PAST_REVISIONS]
        self.revision = new_revision()
        self.updated_at = now
        self.expires_at = now + timedelta(seconds=self.ttl_seconds) if self.ttl_seconds else None

    def mark_changed_from(self, seq: int) -> None:
        """Record that no cached copy of the messages from `seq` on may be used any more."""
        self.first_changed = [least(first, seq) for first in self.first_changed]


_COLUMNS = [sessions.c[name] for name in SessionRow.__struct_fields__]
_KEY = sessions.c.key == bindparam("session_key")
LIVE = or_(sessions.c.expires_at.is_(None), sessions.c.expires_at > func.statement_timestamp())

_SORTED_AT: dict[Order, ColumnElement[datetime]] = {
    "updated": sessions.c.updated_at,
    "created": sessions.c.created_at,
    "last_message": func.coalesce(sessions.c.last_message_at, sessions.c.created_at),
}

_FIND = select(*_COLUMNS).where(_KEY, LIVE)
_LOCK = select(*_COLUMNS, func.clock_timestamp()).where(_KEY).with_for_update(key_share=True)
_SAVE = update(sessions).where(_KEY)


async def find(connection: AsyncConnection, key: UUID) -> SessionRow | None:
    row = (await connection.execute(_FIND, {"session_key": key})).first()
    return SessionRow(*row) if row else None


async def lock(connection: AsyncConnection, key: UUID) -> tuple[SessionRow, datetime] | None:
    """Lock a session, even one that has expired. Returns it with the database's time."""
    row = (await connection.execute(_LOCK, {"session_key": key})).first()
    return (SessionRow(*row[:-1]), row[-1]) if row else None


async def create(
    connection: AsyncConnection, key: UUID, tenant: str, id: str, settings: SessionSettings
) -> SessionRow | None:
    """Insert an empty session at version 0, unless another writer gets there first."""
    totals = ("message_count", "token_count", "pinned_count", "written_messages", "written_tokens")
    statement = insert(sessions).values(
        key=key,
        tenant=tenant,
        id=id,
        epoch=secrets.randbits(48),
        model=settings.model,
        format=settings.format,
        policy=settings.policy,
        max_stored_messages=settings.max_stored_messages,
        owner=settings.owner,
        metadata=b"{}",
        lowest_seq=1,
        first_seq=1,
        created_at=func.statement_timestamp(),
        updated_at=func.statement_timestamp(),
        **dict.fromkeys(("version", "last_seq", *totals), 0),
    )
    row = (
        await connection.execute(statement.on_conflict_do_nothing().returning(*_COLUMNS))
    ).first()
    return SessionRow(*row) if row else None


async def save(connection: AsyncConnection, session: SessionRow) -> None:
    values: dict[str, Any] = msgspec.structs.asdict(session)
    values["session_key"] = values.pop("key")
    await connection.execute(_SAVE, values)


async def erase(connection: AsyncConnection, key: UUID) -> None:
    """Delete a locked session of any size, with all that belongs to it."""
    for table in (words, messages, branch_messages, recordings, recording_parts):
        await batches.delete_all(connection, table, key)
    await connection.execute(delete(sessions).where(sessions.c.key == key))


async def erase_small(connection: AsyncConnection, *keys: UUID) -> None:
    """Delete locked sessions that together have no more than a batch of messages."""
    among = keys[0] if len(keys) == 1 else any_(literal(keys, ARRAY(Uuid)))
    for column in (words.c.session_key, messages.c.session_key, sessions.c.key) if keys else ():
        await connection.execute(delete(column.table).where(column == among))


class Selection(Struct, frozen=True):
    """A tenant's sessions that have this owner, if one is given, and match every filter."""

    tenant: str
    owner: str | None
    filters: Sequence[Filter]


async def recent(
    connection: AsyncConnection,
    selection: Selection,
    order: Order,
    after: tuple[datetime, UUID] | None,
    limit: int,
) -> list[SessionRow]:
    """A page of the selected sessions, newest first.

    Sorting all that match a filter suits a rare value. Walking the sessions in order and testing
    each suits a common one. The two are tried in turn with a growing limit on the rows that they
    read, so a page costs about as much as the cheaper of them.
    """
    time, tenant, filters = _SORTED_AT[order], selection.tenant, selection.filters
    ordered = select(*_COLUMNS, time.label("time")).order_by(time.desc(), sessions.c.key.desc())
    if after:
        ordered = ordered.where(tuple_(time, sessions.c.key) < after)
    if selection.owner is not None:
        # Their keys are looked up first, or the planner might walk all of the tenant's sessions.
        keys = func.array(owners.owned(tenant, selection.owner).correlate(None).scalar_subquery())
        theirs = ordered.where(sessions.c.key == any_(keys), LIVE).limit(limit)
        return await _rows(
            connection, theirs.where(labels.match_all(filters)) if filters else theirs
        )
    in_tenant = ordered.where(sessions.c.tenant == tenant)
    if not filters:
        return await _rows(connection, in_tenant.where(LIVE).limit(limit))
    matches, max_rows = and_(LIVE, labels.match_all(filters)), max(labels.FEW, 2 * limit)
    while (rare := await labels.rare_filter(connection, filters, max_rows)) is None:
        if (page := await _walk(connection, in_tenant, matches, max_rows, limit)) is not None:
            return page
        max_rows *= 4
    # A label belongs to one tenant. Naming the tenant too would let the planner walk after all.
    return await _rows(connection, ordered.where(labels.indexed_by(rare), matches).limit(limit))


async def _walk(
    connection: AsyncConnection,
    ordered: Any,
    matches: ColumnElement[bool],
    max_rows: int,
    limit: int,
) -> list[SessionRow] | None:
    """The first `limit` sessions that match, or None if that takes reading more than `max_rows`."""
    walked = ordered.add_columns(matches.label("hit")).limit(max_rows).subquery()
    position = func.row_number().over(order_by=_newest_first(walked), rows=(None, 0))
    numbered = select(walked, position.label("n")).subquery()
    # The last session that may be read comes back too, to show that the walk was cut short.
    kept = select(numbered).where(numbered.c.hit | (numbered.c.n == max_rows))
    rows = (await connection.execute(kept.order_by(*_newest_first(numbered)).limit(limit))).all()
    page = [SessionRow(*row[: len(_COLUMNS)]) for row in rows if row.hit]
    return None if len(page) < limit and rows and rows[-1].n == max_rows else page


def _newest_first(table: Any) -> tuple[Any, Any]:
    return table.c.time.desc(), table.c.key.desc()


async def _rows(connection: AsyncConnection, statement: Any) -> list[SessionRow]:
    return [SessionRow(*row[: len(_COLUMNS)]) for row in await connection.execute(statement)]

"""The session cache: each process keeps the settings and recent rows of its active sessions.

No answer depends on what is cached. A window checks its copy in the statement that reads the
session, and an append checks the settings that it relied on in the statement that stores it. So
writes need not know about the cache, and other processes need not be told of them.
"""

from uuid import UUID

from msgspec.structs import replace
from prometheus_client import Counter
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.runtime.service import Service
from transom.sessions.history import HistoryReader
from transom.store import history
from transom.store.history import Snapshot
from transom.store.sessions import SessionRow, SessionState
from transom.window.rows import memory_of

_SESSION_BYTES = 1000
_GROWTH_ALLOWANCE_BYTES = 64 * 2**10

_LOOKUPS = Counter(
    "transom_session_cache_lookups", "Windows, by whether their rows were cached.", ["result"]
)
_HITS, _MISSES = _LOOKUPS.labels("hit"), _LOOKUPS.labels("miss")


async def current(service: Service, connection: AsyncConnection, key: UUID) -> Snapshot | None:
    """The session as it is now, with the cached rows brought up to date if there are any.

    The cached rows grow with each append. Once they have doubled they are left out, so that they
    are read afresh, without those that no window needs any more.
    """
    cached = service.session_cache.get(key)
    snapshot = await history.refresh(connection, key, cached)
    if snapshot is None:
        service.session_cache.discard(key)
    elif snapshot.size > 2 * snapshot.size_at_last_read + _GROWTH_ALLOWANCE_BYTES:
        return Snapshot(snapshot.session)
    elif cached is not None:
        return _sharing_appended(snapshot, cached)
    return snapshot


def _sharing_appended(snapshot: Snapshot, cached: Snapshot) -> Snapshot:
    """Use the memo's copies of the messages that the last turn appended, so as not to keep two."""
    rows, grouping = snapshot.rows, snapshot.memo.grouping
    if rows is None or cached.rows is None or grouping is None:
        return snapshot
    entries, start = rows.tail.entries, len(cached.rows.tail.entries)
    appended = grouping.stretch.entries[start:]
    end = start + len(appended)
    if not appended or entries[start:end] != appended:
        return snapshot
    tail = replace(rows.tail, entries=entries[:start] + appended + entries[end:])
    return replace(snapshot, rows=replace(rows, stretches=(*rows.stretches[:-1], tail)))


async def last_seen(service: Service, key: UUID) -> Snapshot | None:
    """The session as it was last seen. Whoever relies on it must have the database check it."""
    if (snapshot := service.session_cache.get(key)) is None:
        async with service.database.connect() as connection:
            snapshot = await history.refresh(connection, key, None)
        if snapshot is not None:
            service.session_cache.put(key, snapshot, _SESSION_BYTES)
    return snapshot


def keep(service: Service, before: Snapshot, reader: HistoryReader) -> None:
    """Cache what a window has read and worked out. It started from the snapshot `before`."""
    (_MISSES if before.rows is None else _HITS).inc()
    rows, size, at_last_read = reader.rows, before.size, before.size_at_last_read
    if rows is not before.rows:
        size = memory_of(rows.entries())
        if before.rows is None or rows.extent > before.rows.extent:
            at_last_read = size
    memo = reader.next_memo(max_size=3 * size + _GROWTH_ALLOWANCE_BYTES)
    snapshot = Snapshot(before.session, rows, size, at_last_read, memo)
    total = _SESSION_BYTES + size + memo.size + reader.unstored_size
    service.session_cache.put(before.session.key, snapshot, total)


def drop_if_outdated(service: Service, session: SessionRow) -> None:
    """Forget cached settings that have proved wrong, or they would mislead every append."""
    cached = service.session_cache.get(session.key)
    if cached and _relied_on(cached.session) != _relied_on(session):
        service.session_cache.discard(session.key)


def _relied_on(session: SessionRow | SessionState) -> tuple[str, str, str | None, bool]:
    return session.model, session.format, session.owner, session.notes is None

"""The session cache is charged for the messages that it keeps alive, and keeps each once."""

from types import SimpleNamespace

import msgspec

from tests.support.histories import say, spelled
from tests.support.windows import stored
from transom.runtime.cache import Cache
from transom.sessions.history import HistoryReader
from transom.store import history
from transom.store.history import Snapshot
from transom.turns import cache
from transom.window.history import History
from transom.window.memo import NO_MEMO
from transom.window.rows import Rows, Stretch

ENTRIES = stored([*spelled("U1 A1 " * 6), say("user", "word " * 20_000)])


def snapshot_of(entries, memo=NO_MEMO):
    totals = History.whole(entries).totals
    session = SimpleNamespace(key="key", last_seq=totals.last_seq, totals=totals)
    rows = Rows((Stretch(1, totals.last_seq, tuple(entries)),), (), entries[0])
    return Snapshot(session, rows, memo=memo)


async def after_a_window(snapshot, appended=(), work=lambda stored: list(stored.newest_first())):
    service = SimpleNamespace(session_cache=Cache(2**30, 600))
    reader = HistoryReader(None, snapshot.session, snapshot.rows, appended, memo=snapshot.memo)
    await reader.run(work)
    cache.keep(service, snapshot, reader)
    return service


async def test_the_messages_that_a_turn_appends_count_at_once():
    service = await after_a_window(snapshot_of(ENTRIES[:-1]), ENTRIES[-1:])
    assert service.session_cache.size > ENTRIES[-1].size


async def test_an_appended_message_that_is_read_back_is_not_kept_twice(monkeypatch):
    async def refresh(connection, key, cached):
        return snapshot_of([*ENTRIES[:-1], msgspec.structs.replace(appended)], cached.memo)

    service = await after_a_window(snapshot_of(ENTRIES[:-1]), ENTRIES[-1:])
    appended = service.session_cache.get("key").memo.grouping.stretch.entries[-1]
    monkeypatch.setattr(history, "refresh", refresh)
    assert (await cache.current(service, None, "key")).rows.tail.entries[-1] is appended


async def test_a_window_that_does_not_use_the_memo_still_drops_it_after_an_edit():
    memo = (await after_a_window(snapshot_of(ENTRIES))).session_cache.get("key").memo
    for entries, is_kept in ((ENTRIES, True), (ENTRIES[:-1], False)):
        service = await after_a_window(snapshot_of(entries, memo), work=lambda stored: None)
        assert (service.session_cache.get("key").memo.grouping is not None) == is_kept

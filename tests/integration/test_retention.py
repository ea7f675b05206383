import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Session, chat, ok, problem, user
from tests.support.postgres import lock_waits, sql
from tests.support.server import wait_until
from transom.store import driver, expiry
from transom.store.database import Database
from transom.store.hashing import digest
from transom.store.url import DatabaseURL


@pytest.fixture
def owner():
    return uuid.uuid4().hex


def erase(http, headers=None, **filters):
    params = {f"metadata.{name}": value for name, value in filters.items()}
    return http.delete("/v1/sessions", params=params, headers=headers)


def rows_of(url, *sessions):
    keys = [digest("default", session.id) for session in sessions]
    tables = {"sessions": "key", "messages": "session_key", "words": "session_key"}
    return sum(
        sql(url, f"SELECT count(*) FROM transom_{table} WHERE {column} = ANY($1)", keys)[0][0]
        for table, column in tables.items()
    )


def expire(url, *sessions):
    statement = "UPDATE transom_sessions SET expires_at = now() WHERE id = ANY($1)"
    sql(url, statement, [session.id for session in sessions])


def test_erasure_takes_the_sessions_that_match_every_filter(http, database_url, owner):
    tags = {"owner": owner, "plan": 1}
    doomed = [Session(http, metadata=tags, messages=chat(2)) for _ in range(60)]
    doomed[0].append(*chat(expiry.MESSAGES_AT_ONCE + 300))
    spared = Session(http, metadata={"owner": owner, "plan": 2}, messages=chat(2))
    expire(database_url, doomed[1])
    assert ok(erase(http, **tags)) == {"deleted": 59}
    assert rows_of(database_url, *doomed) == 0
    assert spared.messages() == chat(2)
    assert ok(erase(http, **tags)) == {"deleted": 0}


def test_erasure_needs_a_filter(http):
    session = Session(http)
    assert "metadata.KEY" in problem(erase(http), 422, "invalid_request")["detail"]
    problem(http.delete("/v1/sessions?metdata.a=1"), 422, "invalid_request")
    assert session.read()


def test_a_repeated_erasure_gives_the_first_count_and_spares_successors(http, owner):
    first, key = Session(http, metadata={"owner": owner}), {"Idempotency-Key": owner}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ok(erase(http, key, owner=owner)), range(4)))
    successor = Session(http, id=first.id, metadata={"owner": owner})
    assert answers == [ok(erase(http, key, owner=owner))] * 4 == [{"deleted": 1}] * 4
    problem(erase(http, key, owner="another"), 422, "idempotency_key_reused")
    assert successor.read()


async def test_a_repeated_erasure_answers_only_when_the_rows_are_gone(http, database_url, owner):
    doomed = [Session(http, metadata={"owner": owner}, messages=chat(2)) for _ in range(3)]
    key = {"Idempotency-Key": owner}
    assert ok(erase(http, key, owner=owner)) == {"deleted": 3}
    # This is how a session stands while the first request is still at work: expired, with rows.
    left = Session(http, id=doomed[0].id, metadata={"owner": owner}, messages=chat(2))
    holder = await driver.connect(DatabaseURL.parse(database_url))
    try:
        await holder.execute("BEGIN")  # Its lock keeps the reaper away.
        lock = "SELECT FROM transom_sessions WHERE key = $1 FOR KEY SHARE"
        await holder.execute(lock, digest("default", left.id))
        expire(database_url, left)
        repeat = asyncio.create_task(asyncio.to_thread(erase, http, key, owner=owner))
        await asyncio.to_thread(wait_until, lambda: repeat.done() or lock_waits(database_url))
        assert not repeat.done()
    finally:
        await holder.close()
    assert (ok(await repeat), rows_of(database_url, left)) == ({"deleted": 3}, 0)


def test_the_reaper_removes_what_has_expired_and_only_that(http, database_url):
    large = Session(http, messages=chat(expiry.MESSAGES_AT_ONCE + 300))
    small, live = Session(http, messages=chat(2)), Session(http, messages=chat(2), ttl_seconds=600)
    for age in ("old", "young"):
        ok(live.request("POST", "/messages", user(), headers={"Idempotency-Key": age}), 201)
    scope = digest("default", live.id)
    for age, hours in (("old", 25), ("young", 23)):
        aging = """UPDATE transom_receipts SET created_at = now() - make_interval(hours => $3)
                   WHERE scope = $1 AND key = $2"""
        sql(database_url, aging, scope, digest(age), hours)
    expire(database_url, large, small)
    wait_until(lambda: rows_of(database_url, large, small) == 0)
    kept = sql(database_url, "SELECT key FROM transom_receipts WHERE scope = $1", scope)
    assert (kept, len(live.messages())) == ([(digest("young"),)], 4)


async def test_the_reaper_passes_over_a_locked_session(http, database_url):
    locked, free = Session(http, ttl_seconds=600), Session(http, ttl_seconds=2)
    ok(locked.request("PATCH", "", {"ttl_seconds": 1}))
    connection = await driver.connect(DatabaseURL.parse(database_url))
    try:
        await connection.execute("BEGIN")
        lock = "SELECT FROM transom_sessions WHERE key = $1 FOR NO KEY UPDATE"
        await connection.execute(lock, digest("default", locked.id))
        wait_until(lambda: rows_of(database_url, free) == 0)
        assert rows_of(database_url, locked) == 1
    finally:
        await connection.close()


async def test_a_purge_spares_a_session_that_was_made_again(http, database_url):
    old = Session(http, messages=chat(5))
    expire(database_url, old)
    new, database = Session(http, id=old.id, messages=chat(2)), Database(database_url)
    try:
        async with database.transaction() as connection:
            await expiry.purge(connection, [digest("default", old.id)], wait=True)
    finally:
        await database.close()
    assert new.messages() == chat(2)


async def test_a_write_that_waited_cannot_revive_a_session_that_is_partly_gone(
    http, database_url, monkeypatch
):
    monkeypatch.setattr(expiry, "MESSAGES_AT_ONCE", 2)
    session, database = Session(http, messages=chat(5), ttl_seconds=600), Database(database_url)
    mine = f"WHERE key = '{digest('default', session.id)}'"
    try:
        async with database.transaction() as connection:
            await connection.exec_driver_sql(f"SELECT FROM transom_sessions {mine} FOR UPDATE")
            append = asyncio.create_task(
                asyncio.to_thread(session.request, "POST", "/messages", user())
            )
            await asyncio.to_thread(wait_until, lambda: lock_waits(database_url))
            await connection.exec_driver_sql(
                f"UPDATE transom_sessions SET expires_at = statement_timestamp() {mine}"
            )
            await expiry.purge(connection, [digest("default", session.id)], wait=False)
        problem(await append, 404, "session_not_found")
    finally:
        await database.close()

"""Search finds what the first release stored under today's rules for spelling."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.release import releases
from tests.release.data import dump
from tests.release.data.scenario import SPELLINGS
from tests.support.api import ok, user
from tests.support.keys import bearer
from tests.support.postgres import run, sql
from tests.support.server import Server, wait_until
from transom.search.respelling import advance, respeller
from transom.store import respelling, words
from transom.store.database import Database
from transom.store.hashing import digest
from transom.store.migrate import migrate
from transom.text.words import lexemes_lacking

KEY = releases.read("0.1.0", "facts.json")["keys"]["default"]
SESSION = digest("default", "spellings")


@pytest.fixture
def url(empty_database_url):
    """The release's database, migrated. Its sessions were last written an hour ago."""
    dump.load(empty_database_url, releases.read("0.1.0", "database.sql"), timedelta())
    sql(empty_database_url, "UPDATE transom_sessions SET updated_at = now() - interval '1 hour'")
    run(migrate(empty_database_url))
    return empty_database_url


@pytest.fixture
async def database(url):
    database = Database(url)
    yield database
    await database.close()


def sessions_found(http, q, **params):
    hits = ok(http.get("/v1/search", params={"q": q, **params}))["data"]
    return sorted(hit["session_id"] for hit in hits)


def rows_with(url, lexeme):
    return len(sql(url, "SELECT FROM transom_words WHERE words @@ $1::text::tsquery", lexeme))


def passes(url):
    return sql(url, "SELECT passes FROM transom_respelling")[0][0]


async def step(database):
    async with database.transaction() as connection:
        await advance(connection, *await respelling.read(connection))


async def finish_pass(database, url):
    before = passes(url)
    while passes(url) == before:
        await step(database)


def write_as_the_release(url, lexeme):
    """Give the session's last row a word with no plain spelling beside it."""
    sql(url, "UPDATE transom_sessions SET updated_at = now() WHERE key = $1", SESSION)
    change = "UPDATE transom_words SET words = words || $2::text::tsvector WHERE session_key = $1"
    sql(url, f"{change} AND last_seq = 8", SESSION, lexeme)


def test_old_messages_and_their_forks_are_found_before_and_after_the_job(url):
    def check(expected):
        for q in (*SPELLINGS, *SPELLINGS.values()):
            assert sessions_found(http, q) == expected
            assert sessions_found(http, q, session_id="spellings") == ["spellings"] * 2

    sql(url, "UPDATE transom_respelling SET begins_at = now() + interval '1 hour'")
    with Server(url) as server, server.client(headers=bearer(KEY)) as http:
        check(["spellings"] * 2)
        ok(http.post("/v1/sessions/spellings/fork", json={"id": "copy"}), 201)
        ok(http.post("/v1/sessions/copy/messages", json=user(" ".join(SPELLINGS.values()))), 201)
        check(everything := ["copy"] * 3 + ["spellings"] * 2)
        assert rows_with(url, "lodz") == 1
        sql(url, "UPDATE transom_respelling SET begins_at = now()")
        server.restart()
        wait_until(lambda: passes(url) >= respelling.PASSES_TO_CATCH_UP)
        check(everything)
    assert (rows_with(url, "lodz"), rows_with(url, "łodz")) == (5, 4)


async def test_a_fork_behind_the_first_pass_is_reached_by_the_second(url, database, monkeypatch):
    monkeypatch.setattr(respelling, "ROWS_AT_ONCE", 3)
    await step(database)
    [(behind,)] = sql(url, "SELECT key FROM transom_sessions ORDER BY key LIMIT 1")
    assert sql(url, "SELECT session_key > $1 FROM transom_respelling", behind) == [(True,)]
    sql(url, "DELETE FROM transom_words WHERE session_key = $1", behind)
    sql(url, "UPDATE transom_sessions SET updated_at = now() WHERE key = $1", behind)
    async with database.transaction() as connection:
        await words.copy(connection, SESSION, behind, 1, 8)
    await finish_pass(database, url)
    assert (rows_with(url, "lodz"), await is_behind(database)) == (2, True)
    await finish_pass(database, url)
    assert (rows_with(url, "lodz"), await is_behind(database)) == (4, False)


async def is_behind(database):
    async with database.connect() as connection:
        return await respelling.is_behind(connection)


async def test_an_edit_during_a_batch_does_not_get_the_old_words_back(url, database):
    async with database.transaction() as connection:
        progress, _ = await respelling.read(connection)
        rows = [row for row in await respelling.next_rows(connection, progress) if row.lexemes]
        edit = "UPDATE transom_words SET words = 'other' WHERE session_key = $1 AND last_seq = 5"
        sql(url, edit, SESSION)
        added = [(row, lexemes_lacking(row.lexemes.split())) for row in rows]
        await respelling.extend(connection, added)
    assert rows_with(url, "lodz") == rows_with(url, "łodz") == 1


async def test_late_writes_of_the_release_are_reached_and_then_the_job_stops(url, database):
    for _ in range(respelling.PASSES_TO_CATCH_UP):
        await finish_pass(database, url)
    write_as_the_release(url, "białystok")
    await finish_pass(database, url)
    assert rows_with(url, "bialystok") == 1

    write_as_the_release(url, "wrocław")
    day_later = "created_at = now() - interval '25 hours', begins_at = now()"
    sql(url, f"UPDATE transom_respelling SET {day_later}")
    job = respeller(SimpleNamespace(database=database))
    assert [await job.run() for _ in range(3)] == [True, True, False]  # A batch, the end, nothing.
    assert rows_with(url, "wroclaw") == 1
    sql(url, "DROP TABLE transom_respelling")  # Any further look at it would now fail.
    assert not await job.run()


def test_a_new_database_has_no_such_work(database_url):
    assert sql(database_url, "SELECT FROM transom_respelling") == []

"""No statement's work grows with a session or a graph, and a write in batches is still whole."""

from copy import copy

import pytest

from tests.support.api import Session, chat, ok, problem, system, user
from tests.support.postgres import citus_nodes, opened, scratch_database, sql
from tests.support.server import Server
from transom.store.batches import ROWS_AT_ONCE, message_ranges
from transom.store.expiry import expire_matching

MANY = 2 * ROWS_AT_ONCE + 500
# It stands in for a role's `statement_timeout`, with a limit that does not depend on the machine.
LIMIT = f"""
    CREATE FUNCTION limited() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (SELECT count(*) FROM changed) > {ROWS_AT_ONCE} OR EXISTS (
            SELECT FROM changed, doomed WHERE to_jsonb(changed) -> 'seq' = to_jsonb(doomed.seq)
        ) THEN
            RAISE query_canceled;
        END IF;
        RETURN NULL;
    END $$
"""
LIMITED = [
    ("messages", "DELETE", "OLD"),
    ("messages", "INSERT", "NEW"),
    ("sessions", "UPDATE", "NEW"),
    ("graph_items", "DELETE", "OLD"),
    ("graph_edges", "DELETE", "OLD"),
]


@pytest.fixture(scope="module")
def url(postgres_url):
    if citus_nodes(postgres_url):
        pytest.skip("Citus takes no triggers")
    with scratch_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def http(url):
    with Server(url) as server, server.client() as client:
        sql(url, "CREATE TABLE doomed (seq int)")
        sql(url, LIMIT)
        for table, event, rows in LIMITED:
            sql(
                url,
                f"CREATE TRIGGER on_{event} AFTER {event} ON transom_{table} "
                f"REFERENCING {rows} TABLE AS changed EXECUTE FUNCTION limited()",
            )
        yield client


@pytest.fixture(scope="module")
def original(http):
    session = Session(http, messages=[system("m0")])
    for start in range(1, MANY, 3500):
        session.append(*chat(min(3500, MANY - start), start))
    return session


@pytest.fixture
def session(original, http, name):
    session = copy(original)
    session.id, session.path = name, f"/v1/sessions/{name}"
    ok(original.request("POST", "/fork", {"id": name}), 201)
    return session


def stored(url, session):
    """How many messages it has, and how many of them the search index covers."""
    [counts] = sql(
        url,
        "SELECT (SELECT count(*) FROM transom_messages WHERE session_key = key),"
        " (SELECT sum(last_seq - first_seq + 1) FROM transom_words WHERE session_key = key)"
        " FROM transom_sessions WHERE id = $1",
        session.id,
    )
    assert session.read()["message_count"] == counts[0]
    return counts


def test_a_long_session_is_forked_whole(session, original, url):
    assert stored(url, session) == (MANY, MANY)
    assert session.messages() == original.messages()


def test_a_long_session_is_rewound(session, url):
    ok(session.request("POST", "/messages", {"messages": [user()], "rewind_to": 2}), 201)
    assert session.messages() == [system("m0"), *chat(2, 1), user()]
    assert stored(url, session) == (4, 4)


def test_a_long_session_is_cleared(session, url):
    ok(session.request("DELETE", "/messages", keep_pinned="true"), 204)
    assert stored(url, session) == (1, 1)


def test_a_long_session_is_erased(session, url):
    [(key,)] = sql(url, "SELECT key FROM transom_sessions WHERE id = $1", session.id)
    ok(session.request("DELETE"), 204)
    for table in ("transom_messages", "transom_words"):
        assert sql(url, f"SELECT FROM {table} WHERE session_key = $1", key) == []


def test_a_write_whose_last_batch_fails_changes_nothing(session, url):
    sql(url, "INSERT INTO doomed VALUES ($1)", MANY)
    try:
        for path in ("", "/messages"):
            problem(session.request("DELETE", path), 503, "unavailable")
    finally:
        sql(url, "DELETE FROM doomed")
    assert stored(url, session) == (MANY, MANY)


async def test_large_messages_make_short_batches(http, url, monkeypatch):
    session = Session(http, messages=[user("x" * 1000)] * 40)
    [(key,)] = sql(url, "SELECT key FROM transom_sessions WHERE id = $1", session.id)
    monkeypatch.setattr("transom.store.batches.BYTES_AT_ONCE", 15_000)
    async with opened(url) as database, database.connect() as connection:
        assert await message_ranges(connection, key, 1, 40) == [(1, 15), (16, 30), (31, 40)]


def test_a_large_graph_is_erased(http, url):
    graph = {
        "entities": {str(n): {} for n in range(MANY)},
        "relationships": [
            {"subject": "0", "predicate": "knows", "object": str(n)} for n in range(MANY)
        ],
    }
    ok(http.post("/v1/graphs/large", json=graph))
    ok(http.delete("/v1/graphs/large"), 204)
    for table in ("transom_graph_items", "transom_graph_edges"):
        assert sql(url, f"SELECT FROM {table}") == []


async def test_many_sessions_expire_by_their_label(http, url):
    session, count = Session(http, metadata={"user": "ada"}), ROWS_AT_ONCE + 1
    [(label,)] = sql(url, "SELECT label FROM transom_labels")
    clone = """
        WITH made AS (
            INSERT INTO transom_sessions
            SELECT new.* FROM transom_sessions AS old, generate_series(2, $1) AS n,
                jsonb_populate_record(old, jsonb_build_object('key', md5(n::text))) AS new
            WHERE old.id = $2 RETURNING key
        )
        INSERT INTO transom_labels SELECT key, $3 FROM made
    """
    sql(url, clone, count, session.id, label)
    async with opened(url) as database, database.transaction() as connection:
        keys, live = await expire_matching(connection, [[label]])
    assert len(set(keys)) == live == count
    problem(session.request("GET"), 404, "session_not_found")

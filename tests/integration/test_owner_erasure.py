"""Erasing an owner leaves nothing of theirs, whatever else is going on."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.api import Session, chat, ok, problem, user
from tests.support.keys import own_database
from tests.support.owners import Owner
from tests.support.postgres import lock_waits, opened, sql, tables_holding
from tests.support.server import Server, wait_until
from tests.support.writes import SECRET, WRITES, filled
from transom.store import expiry, forks, locks, owners, sessions
from transom.store.hashing import digest


@pytest.fixture(scope="module")
def url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def http(url):
    with Server(url) as server, server.client() as http:
        yield http


@pytest.fixture
def ada(http):
    return Owner(http)


def keyed():
    return {"Idempotency-Key": uuid4().hex}


def test_after_every_kind_of_write_no_table_holds_their_text_or_name(http, url, ada):
    ok(ada.put(ada.name, SECRET, headers=keyed()))
    for number, write in enumerate(WRITES.values()):
        fields = {"id": f"{ada.name}-{number}", "metadata": {"user": ada.name}}
        session = filled(http, owner=ada.name, **fields)
        assert write.send(session, "k").is_success or write is WRITES["owner"]
    for _ in range(2):
        body = {"id": ada.name, "owner": ada.name, "if_exists": "return"}
        assert http.post("/v1/sessions", json=body, headers=keyed()).is_success
    ok(http.post(f"/v1/sessions/{ada.name}/fork", json={}, headers=keyed()), 201)
    adopted = Session(http, messages=[user(SECRET)])
    ok(adopted.request("PATCH", "", {"owner": ada.name}, headers=keyed()))
    recalling = {"recall_tokens": 500, "recall_scope": "owner", "recall_query": SECRET}
    assert ada.session(messages=[user()]).window(record=True, **recalling)["recalled"]
    assert "transom_receipts" not in tables_holding(url, ada.name, SECRET)
    assert "transom_recording_parts" in tables_holding(url, SECRET)

    assert ok(ada.erase(headers=keyed())) == {"deleted": len(WRITES) - 1 + 4}
    assert tables_holding(url, ada.name, SECRET) == set()
    label = digest("default", "user", ada.name)
    assert sql(url, "SELECT FROM transom_labels WHERE label = $1", label) == []


def test_many_sessions_go_and_those_that_had_expired_are_not_counted(http, url, ada):
    theirs = [ada.session(messages=[user(ada.name)]) for _ in range(expiry.SESSIONS_AT_ONCE + 5)]
    theirs[0].append(*chat(expiry.MESSAGES_AT_ONCE + 10))
    other = Owner(http)
    spared = [other.session(messages=chat(2)), Session(http, messages=chat(2))]
    ok(other.put("a", "Stays"))
    sql(url, "UPDATE transom_sessions SET expires_at = now() WHERE id = $1", theirs[1].id)
    problem(ada.erase(headers={"If-Match": "*"}), 422, "invalid_request")
    assert ok(ada.erase()) == {"deleted": len(theirs) - 1}
    assert tables_holding(url, ada.name) == set()
    assert [len(session.window()["messages"]) for session in spared] == [3, 2]
    assert ok(ada.erase()) == {"deleted": 0}


def test_late_retries_get_their_first_answers_and_change_nothing(http, url, ada):
    source, adopted, keys = f"/v1/sessions/{uuid4().hex}", Session(http), keyed()
    create = {"id": source.rpartition("/")[2], "owner": ada.name, "messages": [user(ada.name)]}
    requests = [
        lambda: http.post("/v1/sessions", json=create, headers=keys),
        lambda: http.post(f"{source}/fork", json={}, headers={"Idempotency-Key": "fork"}),
        lambda: adopted.request("PATCH", "", {"owner": ada.name}, headers=keys),
        lambda: ada.put("a", ada.name, headers=keys),
    ]
    first = [send().json() for send in requests]
    assert [send().json() for send in requests] == first
    assert ok(ada.erase(headers=(erasure := keyed()))) == {"deleted": 3}
    first[1]["owner"] = None  # A fork's request does not name its owner, and nothing else may.
    assert [send().json() for send in requests] == first
    assert tables_holding(url, ada.name) == set()
    successor = ada.session(messages=[user()])
    ok(ada.put("b", "New"))
    assert ok(ada.erase(headers=erasure)) == {"deleted": 3}
    assert list(successor.window()["context"]) == ["b"]


@pytest.mark.parametrize("meanwhile", ["append", "expired by an erasure", "erased"])
async def test_a_fork_notices_an_erasure_since_the_moment_that_it_copies(url, ada, meanwhile):
    source = ada.session(messages=chat(2))
    key, overtaken = digest("default", source.id), False
    async with opened(url) as database:
        try:
            async with forks.repeatable_read(database) as connection:
                assert await sessions.find(connection, key)
                source.append(user())
                if meanwhile == "erased":
                    ok(ada.erase())
                elif meanwhile != "append":
                    async with database.transaction() as other:
                        await expiry.expire_owned(other, "default", ada.name)
                await forks.check_not_erased(connection, key)
        except forks.OvertakenError:
            overtaken = True
    assert overtaken == (meanwhile != "append")


async def test_writes_that_waited_for_an_erasure_bring_nothing_back(http, url, ada):
    source, adopted = ada.session(messages=[user(SECRET)]), Session(http)
    writes = [
        lambda: source.request("POST", "/fork", {}),
        lambda: http.post("/v1/sessions", json={"owner": ada.name}),
        lambda: adopted.request("PATCH", "", {"owner": ada.name}),
    ]
    async with opened(url) as database, database.transaction() as connection:
        await locks.take(connection, owners.key_of("default", ada.name))
        waiting = [asyncio.create_task(asyncio.to_thread(write)) for write in writes]
        await asyncio.to_thread(wait_until, lambda: lock_waits(url) == len(writes))
        await expiry.expire_owned(connection, "default", ada.name)
    assert [answer.status_code for answer in await asyncio.gather(*waiting)] == [404, 201, 200]
    assert ok(ada.erase()) == {"deleted": 2}


def test_no_fork_or_recording_that_races_an_erasure_keeps_the_old_text(http, url):
    for _ in range(6):
        ada, old = Owner(http), f"old{uuid4().hex}"
        source = ada.session(messages=[user(old), *chat(50)])
        ok(ada.put("profile", old))
        body = {"append": user(), "create": {"owner": ada.name}, "record": True}
        fork, record = (f"{source.path}/fork", {}), lambda: f"/v1/sessions/{uuid4().hex}/window"
        writes = [each for _ in range(6) for each in (fork, (record(), body))]
        with ThreadPoolExecutor(6) as threads:
            early = [threads.submit(http.post, path, json=json) for path, json in writes[:5]]
            erasure = threads.submit(ada.erase)
            late = [threads.submit(http.post, path, json=json) for path, json in writes[5:]]
        assert {each.result().status_code for each in (*early, *late)} <= {200, 201, 404}
        ok(erasure.result())
        assert tables_holding(url, old) == set()

"""Idempotency keys, ETags and versions, on every route that writes to a session."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Session, chat, ok, problem, user, without
from tests.support.histories import spelled
from tests.support.postgres import sql
from tests.support.writes import NOTED, SECRET, WRITES, Write, filled
from transom.api.routes import TABLES
from transom.store.hashing import digest

APPEND, WINDOW, DELETE = WRITES["append"], WRITES["window"], WRITES["delete"]
every_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


@pytest.fixture
def session(http):
    return filled(http)


def etag(session):
    return session.request("GET").headers.get("etag")


def state(session):
    paths = ("", "/messages", "/summary", "/context", "/branches")
    return [session.request("GET", path).text for path in paths]


def outline(answer):
    return answer.status_code, answer.headers.get("etag"), answer.text


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(lambda job: job(), jobs))


def test_no_route_that_changes_a_session_is_missing_here():
    def shape(method, path):
        return method, path.partition("?")[0].split("/")[1:2], path.count("/")

    leave_the_version = ("/fork", "/windows")
    prefix, covered = "/v1/sessions/{id}", [shape(*write[:2]) for write in WRITES.values()]
    for endpoint in (endpoint for routes in TABLES for endpoint in routes):
        path = endpoint.path.removeprefix(prefix)
        if endpoint.writes and endpoint.path.startswith(prefix) and path not in leave_the_version:
            assert shape(endpoint.method, path) in covered


@every_write
def test_a_write_raises_the_version_by_one_and_gives_the_new_etag(session, write):
    version, before = session.read()["version"], etag(session)
    answer = write.send(session, etag=before)
    assert answer.is_success, answer.text
    assert answer.headers.get("etag") == etag(session) != before
    if write is not DELETE:
        assert session.read()["version"] == version + 1


@every_write
def test_a_repeat_changes_nothing_and_gets_the_first_answer_despite_if_match(session, write):
    stale = etag(session)
    first = write.send(session, "k", stale)
    assert first.is_success, first.text
    after = state(session)
    for repeat in (write.send(session, "k", stale), write.send(session, "k")):
        if write is WRITES["remove"]:  # Its text is gone for good.
            assert ok(repeat) == without(ok(first), "original") | {"message": None, "metadata": {}}
            assert repeat.headers["etag"] == first.headers["etag"]
        else:
            assert outline(repeat) == outline(first)
    assert state(session) == after


@every_write
def test_a_key_cannot_be_used_for_another_request(session, write):
    ok(session.request("POST", "/messages", user("first"), headers={"Idempotency-Key": "k"}), 201)
    before = state(session)
    problem(write.send(session, "k"), 422, "idempotency_key_reused")
    assert state(session) == before


@every_write
def test_a_stale_etag_changes_nothing_and_the_failure_is_not_remembered(session, write):
    stale = etag(session)
    session.append(user())
    before, refusal = state(session), write.send(session, "k", stale)
    assert problem(refusal, 412, "version_conflict")["etag"] == etag(session)
    assert (refusal.headers["etag"], state(session)) == (etag(session), before)
    assert write.send(session, "k", etag(session)).is_success
    assert state(session) != before


@every_write
def test_neither_a_late_retry_nor_an_old_etag_touches_a_successor(session, write):
    old, first = etag(session), write.send(session, "k")
    session.request("DELETE")
    successor = filled(session.http, id=session.id)
    before, late = state(successor), write.send(session, "k")
    assert late.status_code == first.status_code
    if not write.path.startswith("/window"):
        assert late.headers.get("etag") == first.headers.get("etag")
    problem(write.send(successor, etag=old), 412, "version_conflict")
    assert state(successor) == before


@every_write
def test_what_is_remembered_holds_no_text(session, write, database_url):
    assert write.send(session, SECRET).is_success
    scope = digest("default", session.id)
    [receipt] = sql(database_url, "SELECT * FROM transom_receipts WHERE scope = $1", scope)
    assert SECRET not in repr(receipt)


@every_write
def test_one_key_sent_many_times_at_once_writes_once(session, write):
    version = session.read()["version"]
    answers = at_once(*[lambda: write.send(session, "k")] * 4)
    assert answers[0].is_success
    assert len({outline(answer)[:2] for answer in answers}) == 1
    assert write is DELETE or session.read()["version"] == version + 1


@every_write
def test_of_several_writes_with_one_etag_exactly_one_succeeds(session, write):
    current = etag(session)
    answers = at_once(*[lambda: write.send(session, etag=current)] * 4)
    failures = [answer.status_code for answer in answers if not answer.is_success]
    assert failures == [404 if write is DELETE else 412] * 3


@pytest.mark.parametrize("name", ["append", "append or create", "rewind", "replace", "prompt"])
def test_a_repeat_is_answered_from_its_request_once_the_session_is_gone(session, name):
    first = WRITES[name].send(session, "k")
    ok(DELETE.send(session), 204)
    assert outline(WRITES[name].send(session, "k")) == outline(first)
    problem(session.request("GET"), 404, "session_not_found")


def test_a_repeat_keeps_its_counts_when_the_model_has_changed(session):
    first = APPEND.send(session, "k")
    ok(session.request("PATCH", "", {"model": "claude-sonnet-4-5"}))
    assert outline(APPEND.send(session, "k")) == outline(first)


def test_the_query_is_part_of_the_request(session):
    ok(Write("DELETE", "/messages?keep_pinned=true").send(session, "k"), 204)
    problem(WRITES["clear"].send(session, "k"), 422, "idempotency_key_reused")


def test_a_key_belongs_to_one_session(http):
    for session in (Session(http), Session(http)):
        ok(APPEND.send(session, "k"), 201)
        assert session.read()["message_count"] == 2


@pytest.mark.parametrize("key", ["", "k" * 256])
def test_a_key_has_1_to_255_characters(session, key):
    problem(APPEND.send(session, key), 422, "invalid_request")


def test_a_repeated_window_is_fresh_and_only_its_append_must_match(session):
    ok(WINDOW.send(session, "k"))
    session.append(user("later"))
    window = ok(Write("POST", "/window", {"append": NOTED, "max_tokens": 900}).send(session, "k"))
    assert window["messages"][-3:] == [user(SECRET), user(SECRET), user("later")]
    assert (window["version"], window["max_tokens"]) == (session.read()["version"], 900)


def test_a_window_that_does_not_fit_leaves_its_key_unused(session):
    before = state(session)
    tight = Write("POST", "/window", {"append": NOTED, "max_tokens": 1})
    problem(tight.send(session, "k"), 422, "context_limit")
    assert state(session) == before
    ok(WINDOW.send(session, "k"))
    assert session.read()["message_count"] == 5


@pytest.mark.parametrize(("age", "count"), [("23:59:00", 6), ("24:01:00", 8)])
def test_a_key_is_kept_for_24_hours(session, database_url, age, count):
    ok(APPEND.send(session, "k"), 201)
    ageing = f"UPDATE transom_receipts SET created_at = now() - interval '{age}' WHERE scope = $1"
    sql(database_url, ageing, digest("default", session.id))
    for _ in range(2):
        ok(APPEND.send(session, "k"), 201)
    assert session.read()["message_count"] == count


def test_a_create_with_a_key_and_no_id_comes_to_one_session(http):
    def create(**fields):
        body = {"messages": chat(2), "metadata": {"note": SECRET}, **fields}
        return http.post("/v1/sessions", json=body, headers=headers)

    headers = {"Idempotency-Key": uuid.uuid4().hex}
    [first] = {outline(answer) for answer in at_once(*[create] * 4)}
    path = f"/v1/sessions/{json.loads(first[2])['id']}"
    assert (first[0], ok(http.get(path))["message_count"]) == (201, 2)
    problem(create(model="gpt-4"), 422, "idempotency_key_reused")
    ok(http.delete(path), 204)
    assert outline(create()) == first
    problem(http.get(path), 404, "session_not_found")


def test_a_create_that_found_the_session_repeats_its_200(session):
    body, headers = {"id": session.id, "if_exists": "return"}, {"Idempotency-Key": "k"}
    first = session.http.post("/v1/sessions", json=body, headers=headers)
    session.append(user())
    assert outline(session.http.post("/v1/sessions", json=body, headers=headers)) == outline(first)
    assert first.status_code == 200


def test_every_read_of_a_session_has_its_etag(session):
    names = {"id": session.id, "ref": 0, "name": "facts", "branch": session.branch_id}
    names |= {"window_id": session.window_id, "call_id": "call_1"}
    session.post(messages=spelled("C1 R1"))
    endpoints = [e for routes in TABLES for e in routes if e.path.startswith("/v1/sessions/{id}")]
    answers = [session.http.get(e.path.format(**names)) for e in endpoints if e.method == "GET"]
    answers.append(session.request("POST", "/window", {}))
    answers.append(session.http.post("/v1/sessions", json={"id": session.id}))
    assert {answer.headers.get("etag") for answer in answers} == {etag(session)}


@pytest.mark.parametrize("form", ["*", "W/{}", '"other", {}'])
def test_if_match_takes_a_star_a_weak_tag_or_a_list(session, form):
    ok(APPEND.send(session, etag=form.format(etag(session))), 201)


def test_if_match_never_creates_a_session(session):
    old = etag(session)
    ok(DELETE.send(session), 204)
    for tag in (old, "*"):
        problem(WRITES["append or create"].send(session, etag=tag), 412, "version_conflict")
    problem(session.request("GET"), 404, "session_not_found")


@pytest.mark.parametrize(
    "write",
    [
        Write("POST", "/messages", []),
        Write("POST", "/window", {"append": []}),
        Write("PATCH", "", {}),
        Write("PATCH", "/messages/0", {"pinned": False}),
    ],
)
def test_a_write_that_changes_nothing_keeps_the_version(session, write):
    before = etag(session)
    assert write.send(session, "k").headers["etag"] == etag(session) == before

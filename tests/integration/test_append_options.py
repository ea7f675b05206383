"""`create`, `after` and `rewind_from`, in an append and in a window request."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Session, assistant, chat, ok, problem, system, user
from tests.support.postgres import sql


@pytest.fixture(params=[("messages", "messages"), ("window", "append")], ids=["append", "window"])
def send(http, request):
    route, field = request.param

    def send(session_id, messages, headers=None, **options):
        path = f"/v1/sessions/{session_id}/{route}"
        return http.post(path, json={field: messages, **options}, headers=headers)

    return send


def test_create_is_used_only_when_the_session_is_missing(http, database_url, name, send):
    fields = {"policy": {"max_tokens": 99}, "metadata": {"a": 1}, "ttl_seconds": 600}
    create = fields | {"system_prompt": "Be brief."}
    assert send(name, [user("Old")], create=create).json()["created"] is True
    assert send(name, [user("Old")], create={"metadata": {"b": 2}}).json()["created"] is False
    assert ok(http.get(f"/v1/sessions/{name}"))["metadata"] == {"a": 1}

    sql(database_url, "UPDATE transom_sessions SET expires_at = now() WHERE id = $1", name)
    assert send(name, [user()], create=create).json()["created"] is True
    assert fields.items() <= ok(http.get(f"/v1/sessions/{name}")).items()
    assert ok(http.get(f"/v1/sessions/{name}/window"))["messages"] == [system(), user()]


def test_a_retry_still_says_that_it_created_the_session(name, send):
    answers = [send(name, [user()], {"Idempotency-Key": "k"}, create={}).json() for _ in range(2)]
    assert answers[0]["created"] is True
    assert answers[0] == answers[1]


def test_a_refused_write_creates_no_session(http, name, send):
    problem(send(name, [{"role": "nobody"}], create={}), 422, "invalid_request")
    problem(send(name, [user()], create={}, after="ext:a"), 412, "version_conflict")
    problem(http.get(f"/v1/sessions/{name}"), 404, "session_not_found")


def test_after_minds_the_last_message_and_nothing_else(http, send):
    session = Session(http)
    assert send(session.id, chat(2), after=None).is_success
    first, last = (record["id"] for record in session.records())
    for stale in (None, first):
        refusal = problem(send(session.id, [user()], after=stale), 412, "version_conflict")
        assert refusal["last_message_id"] == last
    ok(session.request("PATCH", "", {"metadata": {"title": "New"}}))
    assert send(session.id, [user()], after=last).is_success
    assert session.messages() == [*chat(2), user()]


def test_only_one_of_several_replies_after_a_message_is_stored(http, send):
    session = Session(http)
    [question] = session.append(user())
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(
            lambda _: send(session.id, [assistant()], after=question["id"]), range(6)
        )
    assert [answer.status_code for answer in answers].count(412) == 5
    assert session.messages() == [user(), assistant()]


def test_rewind_from_can_replace_the_first_message(http, send):
    session = Session(http, messages=chat(3))
    assert send(session.id, [user("Again")], rewind_from=0).is_success
    assert (session.messages(), session.branches()) == ([user("Again")], [])

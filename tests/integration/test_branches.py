"""Branches keep the messages that a rewind or a sync has set aside."""

import pytest

from tests.support.api import Session, assistant, chat, named, ok, problem, user


def forked(http, **fields):
    """A session whose messages 2 and 3 are in a branch, and have given way to another."""
    session = Session(http, messages=[named(n, m) for n, m in enumerate(chat(4))], **fields)
    session.post(messages=[user("Instead")], rewind_to=1, keep_branch=True)
    return session


def activate(session, branch, **options):
    return session.request("POST", f"/branches/{branch['id']}/activate", **options)


def test_a_branch_is_neither_counted_nor_searched_nor_forked(http):
    session = forked(http)
    assert session.read()["message_count"] == 3
    assert ok(http.get("/v1/search", params={"q": "m3", "session_id": session.id}))["data"] == []
    problem(session.request("GET", "/messages/ext:3"), 404, "message_not_found")
    fork = ok(session.request("POST", "/fork", {}), 201)
    assert ok(http.get(f"/v1/sessions/{fork['id']}/branches"))["data"] == []


def test_activating_twice_gives_back_both_sides_as_they_were(http):
    session = forked(http)
    before, aside = session.records(), session.branch_records(session.branches()[0])
    assert ok(activate(session, session.branches()[0]))["message_count"] == 4
    assert session.records() == before[:2] + aside
    assert session.window()["messages"] == chat(4)
    ok(activate(session, session.branches()[0]))
    assert session.records() == before
    assert session.branch_records(*session.branches()) == aside


def test_a_retried_activation_does_not_swap_back(http):
    session = forked(http)
    [branch] = session.branches()
    first, again = (activate(session, branch, headers={"Idempotency-Key": "k"}) for _ in range(2))
    assert (ok(first), first.headers["etag"]) == (ok(again), again.headers["etag"])
    problem(activate(session, branch), 404, "branch_not_found")
    assert session.messages() == chat(4)


def test_activating_deletes_a_summary_of_what_it_sets_aside_and_says_so(http):
    session = forked(http)
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": -1}))
    answer = ok(activate(session, session.branches()[0]))
    assert [warning["code"] for warning in answer["warnings"]] == ["summary_deleted"]


def test_a_branch_whose_external_id_the_history_has_taken_is_not_activated(http):
    session = forked(http)
    ok(session.request("PUT", "/messages/0", named(3, user())))
    before = session.records(), session.branches()
    problem(activate(session, session.branches()[0]), 409, "duplicate_external_id")
    assert (session.records(), session.branches()) == before


def test_branches_and_their_messages_come_in_pages(http):
    session = Session(http, messages=[user()])
    for reply in "abc":
        session.post(messages=[assistant(reply)] * 3, rewind_to=0, keep_branch=True)
    first = ok(session.request("GET", "/branches", limit=1))
    second = ok(session.request("GET", "/branches", after=first["next"]))
    assert (first["data"] + second["data"], second["has_more"]) == (session.branches(), False)
    path = f"/branches/{second['data'][0]['id']}/messages"
    page = ok(session.request("GET", path, limit=2))
    records = page["data"] + ok(session.request("GET", path, after=page["next"]))["data"]
    assert [record["message"] for record in records] == [assistant("b")] * 3


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/messages"), ("POST", "/activate"), ("DELETE", "")]
)
def test_the_branch_of_another_session_is_not_found(http, method, path):
    session, [foreign] = forked(http), forked(http).branches()
    for id in (foreign["id"], "br_nonsense"):
        problem(session.request(method, f"/branches/{id}{path}"), 404, "branch_not_found")
    assert len(session.branches()) == 1

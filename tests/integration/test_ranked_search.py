"""A search by relevance finds messages with any of its words, the best first."""

from uuid import uuid4

import pytest

from tests.support.api import Session, chat, ok, problem, system, user
from tests.support.keys import bearer, new_key, own_database
from tests.support.server import Server

TEXTS = ["A refund of the fare.", "Refunds take a week, like luggage.", "Lost luggage.", "Hello."]


def ranked(http, q, **query):
    return ok(http.get("/v1/search", params={"q": q, "order": "relevance", **query}))


def snippets(page):
    return [hit["snippet"] for hit in page["data"]]


@pytest.fixture
def session(http):
    return Session(http, owner=uuid4().hex, messages=[*map(user, TEXTS), user("More luggage.")])


def test_any_word_may_match_and_rare_ones_count_for_more(http, session):
    expected = [TEXTS[1], TEXTS[0], "More luggage.", TEXTS[2]]
    assert snippets(ranked(http, "luggage refunded", session_id=session.id)) == expected
    assert snippets(ranked(http, "luggage refunded", owner=session.read()["owner"])) == expected
    assert snippets(ranked(http, "luggage", session_id=session.id, owner="another")) == []
    first = ranked(http, "luggage refunded", session_id=session.id, limit=3)
    rest = ranked(http, "luggage refunded", session_id=session.id, after=first["next"])
    assert (snippets(first) + snippets(rest), rest["has_more"]) == (expected, False)
    bad = {"q": "fare", "order": "relevance", "after": "-1"}
    problem(http.get("/v1/search", params=bad), 422, "invalid_request")


def test_it_follows_writes_at_once_and_matches_only_what_a_message_says(http, session):
    assert snippets(ranked(http, "fare", session_id=session.id)) == TEXTS[:1]
    ok(session.request("DELETE", "/messages/0"))
    session.append({"message": system("Fares vary."), "created_at": "1999-05-01T00:00:00Z"})
    assert snippets(ranked(http, "fare", session_id=session.id)) == ["Fares vary."]
    assert snippets(ranked(http, "May 1999", session_id=session.id)) == []
    assert snippets(ranked(http, "a", session_id=session.id)) == [TEXTS[1]]


@pytest.mark.parametrize("order", ["newest", "relevance"])
def test_a_hit_can_come_with_only_its_snippet(http, session, order):
    [stored] = session.append(user("Filler. " * 500 + "The vault\x1b is open. " + "More. " * 500))
    query = {"session_id": session.id, "order": order, "fields": "snippet"}
    [hit] = ranked(http, "vault", **query)["data"]
    assert (hit["id"], "message" in hit) == (stored["id"], False)
    assert "The vault is open." in hit["snippet"]
    assert len(hit["snippet"]) <= 242


def test_a_word_in_very_many_messages_still_orders_the_best(http):
    common = [user(f"Flight {n}.") for n in range(5000)]
    session = Session(http, messages=[user("Zagreb flight."), user("Zagreb train."), *common])
    found = snippets(ranked(http, "flight Zagreb", session_id=session.id))
    assert found[:2] == ["Zagreb flight.", "Zagreb train."]
    assert snippets(ranked(http, "flight", session_id=session.id, limit=1)) == ["Flight 4999."]


def test_an_old_session_is_found_among_many_but_no_other_tenants(postgres_url):
    with own_database(postgres_url) as url:
        ours, theirs = bearer(new_key(url)), bearer(new_key(url, "other"))
        with Server(url) as server, server.client(headers=ours) as http:
            old = Session(http, messages=[user("The zeppelin is late.")])
            for _ in range(110):
                Session(http, messages=chat(1))
            new = Session(http, messages=[user("Zeppelins!")])
            ok(
                http.post("/v1/sessions", json={"messages": [user("Zeppelin")]}, headers=theirs),
                201,
            )
            found = ranked(http, "late zeppelin")["data"]
            assert [hit["session_id"] for hit in found] == [old.id, new.id]

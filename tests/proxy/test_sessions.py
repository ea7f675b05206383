"""Which session a request belongs to."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import assistant, chat, ok, system, user
from tests.support.keys import bearer, new_key, own_database
from tests.support.postgres import tables_holding
from tests.support.proxying import Chat, ask, reply_in, stored
from tests.support.server import Server
from tests.support.upstream import CHAT, MESSAGES


def session_of(answer):
    return answer.headers["transom-session"]


def read(http, session):
    return ok(http.get(f"/v1/sessions/{session}"))


def test_a_request_with_no_header_continues_the_session_whose_history_it_extends(http, api):
    client = Chat(http, api)
    [session] = {client.say(text) for text in ("One", "Two", "Three")}
    assert stored(http, session) == client.history
    assert read(http, session)["ttl_seconds"] == 7 * 86400


def test_two_people_who_begin_alike_keep_their_own_sessions(http, api):
    ada, bob = Chat(http, api), Chat(http, api)
    first = ada.say("Hi"), bob.say("Hi")
    assert first[0] != first[1]
    assert (ada.say("Same"), bob.say("Same")) == first
    assert [stored(http, session) for session in first] == [ada.history, bob.history]


def test_two_people_who_begin_alike_at_the_same_moment_get_a_session_each(http, upstream):
    both = threading.Barrier(2, timeout=30)
    upstream.script += [lambda it: (both.wait(), it.answer())] * 2
    clients = [Chat(http, CHAT), Chat(http, CHAT)]
    with ThreadPoolExecutor() as pool:
        sessions = list(pool.map(lambda client: client.say("Hi"), clients))
    assert [stored(http, session) for session in sessions] == [c.history for c in clients]


def test_of_many_who_extend_one_history_at_once_only_one_gets_its_session(http):
    first = Chat(http, CHAT)
    session = first.say("Hi")
    clients = [Chat(http, CHAT, first.history) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        sessions = list(pool.map(lambda client: client.say("Same"), clients))
    assert (len(set(sessions)), sessions.count(session)) == (8, 1)
    assert [stored(http, each) for each in sessions] == [client.history for client in clients]


@pytest.mark.parametrize(
    "difference",
    [
        {"headers": {"Authorization": "Bearer sk-another"}},
        {"headers": {"x-api-key": "sk-another"}},
        {"upstream": "other"},
        {"Owner": "bob"},
        {"Owner": ""},
    ],
)
def test_the_same_history_from_another_sender_is_another_session(http, upstream, difference):
    ada = Chat(http, CHAT, Owner="ada")
    session = ada.say("Hi")
    assert http.put(f"/v1/sessions/{session}/context/secret", json={"content": "Ada's"}).is_success
    assert Chat(http, CHAT, ada.history, **ada.options | difference).say("More") != session
    assert b"Ada's" not in upstream.received[-1].body
    assert ada.say("More") == session
    assert b"Ada's" in upstream.received[-1].body


@pytest.mark.parametrize("change", ["edit", "append", "remove", "owner", "delete"])
def test_a_session_that_was_changed_through_the_api_is_not_continued(http, change):
    client = Chat(http, CHAT)
    path = f"/v1/sessions/{(session := client.say('Hi'))}"
    method, rest, body = {
        "edit": ("PUT", "/messages/0", user("Private")),
        "append": ("POST", "/messages", user("Private")),
        "remove": ("DELETE", "/messages/0", None),
        "owner": ("PATCH", "", {"owner": "someone"}),
        "delete": ("DELETE", "", None),
    }[change]
    assert http.request(method, path + rest, json=body).is_success
    before = http.get(path + "/messages").json()
    assert client.say("More") != session
    assert http.get(path + "/messages").json() == before


def test_new_system_text_or_a_new_title_does_not_end_a_session(http, upstream):
    client = Chat(http, CHAT, [system("It is noon.")])
    session = client.say("One")
    retitle = {"metadata": {"title": "Greetings"}}
    upstream.script.append(
        lambda it: (http.patch(f"/v1/sessions/{session}", json=retitle), it.answer())
    )
    client.history[0] = system("It is one.")
    assert [client.say("Two"), client.say("Three")] == [session] * 2
    assert stored(http, session) == client.history
    assert read(http, session)["metadata"] == {"upstream": "main", "title": "Greetings"}


def test_a_client_that_compacts_gets_no_old_history_back(http, upstream, name):
    client = Chat(http, CHAT, Session=name)
    client.say("One")
    client.history = [user("A summary of the above")]
    assert client.say("Two") != name
    assert upstream.received[-1].json["messages"] == client.history[:2]


def test_a_named_session_follows_the_request_and_keeps_what_was_replaced(http, api, name):
    client = Chat(http, api, Session=name)
    assert [client.say("One"), client.say("Two")] == [name, name]
    del client.history[2:]
    assert client.say("Two, edited") == name
    assert stored(http, name) == client.history
    assert [b["message_count"] for b in ok(http.get(f"/v1/sessions/{name}/branches"))["data"]] == [
        2
    ]
    assert read(http, name)["ttl_seconds"] is None


def test_a_request_with_no_header_never_continues_a_named_session(http, name):
    named = Chat(http, CHAT, Session=name)
    named.say("One")
    assert Chat(http, CHAT, named.history).say("Two") != name


def test_a_request_for_a_title_leaves_the_named_session_alone_even_during_its_turn(
    http, upstream, name
):
    titles = []

    def ask_for_a_title_first(handler):
        titles.append(ask(http, CHAT, [system("Write a title."), user("For: One")], Session=name))
        handler.answer()

    client = Chat(http, CHAT, [system()], Session=name)
    upstream.script.append(ask_for_a_title_first)
    client.say("One")
    assert session_of(titles[0]) != name
    assert stored(http, name) == client.history


def test_a_reply_is_not_stored_after_a_history_that_it_does_not_answer(http, upstream, name):
    client = Chat(http, CHAT, chat(2), Session=name)
    upstream.script.append(
        lambda it: (http.delete(f"/v1/sessions/{name}/messages/-1"), it.answer())
    )
    client.say("One")
    assert client.last.headers["transom-warning"].startswith("version_conflict")
    assert stored(http, name) == chat(2)


def test_a_named_session_in_another_format_is_left_alone(http, name):
    ok(ask(http, CHAT, [user()], Session=name))
    answer = ask(http, MESSAGES, [user(), assistant(), user()], Session=name)
    assert session_of(answer) != name
    assert "openai_chat" in answer.headers["transom-warning"]
    assert len(stored(http, name)) == 2


def test_a_capped_session_stores_no_evicted_message_again(http, name):
    ok(http.post("/v1/sessions", json={"id": name, "max_stored_messages": 4}), 201)
    client = Chat(http, CHAT, Session=name)
    assert {client.say(str(number)) for number in range(5)} == {name}
    assert stored(http, name) == client.history[-4:]


@pytest.mark.parametrize("opening", ["Hi", "Another opening"])
def test_another_owner_is_always_refused(http, upstream, api, name, opening):
    ok(ask(http, api, [user("Hi")], Session=name, Owner="ada"))
    refused = ask(http, api, [user(opening)], Session=name, Owner="bob")
    assert ok(refused, 409)["error"]["code"] == "owner_mismatch"
    assert len(upstream.received) == 1


@pytest.mark.parametrize("is_named", [True, False])
def test_a_providers_error_passes_unchanged_and_a_retry_stores_nothing_twice(
    http, upstream, api, name, is_named
):
    body, options = b'{"error":  {"message": "Slow down"}}', {"Session": name} if is_named else {}
    upstream.script.append(lambda it: it.send_json(429, body, {"Retry-After": "7"}))
    refused = ask(http, api, chat(3), **options)
    assert (refused.status_code, refused.content, refused.headers["retry-after"]) == (
        429,
        body,
        "7",
    )
    retried = ask(http, api, chat(3), **options)
    assert session_of(retried) == session_of(refused)
    assert stored(http, session_of(retried)) == chat(3) + reply_in(api, retried)


def test_keys_keep_tenants_apart_and_reach_no_provider_log_or_table(postgres_url, upstream):
    env = {"TRANSOM_UPSTREAMS": f"main={upstream.url}?key=sk-in-url", "TRANSOM_LOG_LEVEL": "debug"}
    provider_key = {"x-api-key": "sk-of-the-provider"}
    with own_database(postgres_url) as url, Server(url, env=env) as server, server.client() as http:
        keys = [new_key(url, "one"), new_key(url, "two"), new_key(url, read_only=True)]
        first = Chat(
            http, CHAT, Key=keys[0], headers=provider_key | bearer(keys[0]), Policy={"record": True}
        )
        session = first.say("Hi")
        second = Chat(http, CHAT, first.history, **first.options | {"Key": keys[1]})
        assert second.say("More") != session
        assert stored(http, session, headers=bearer(keys[0])) == first.history

        assert (
            "Transom-Key"
            in ok(ask(http, CHAT, [user()], headers=bearer(keys[0])), 401)["error"]["message"]
        )
        assert ask(http, CHAT, [user()], Key=keys[0] + "x").status_code == 401
        assert ask(http, CHAT, [user()], Key=keys[2]).status_code == 403
        assert http.get("/proxy/main/models").status_code == 401

        assert [each.headers["x-api-key"] for each in upstream.received] == [
            "sk-of-the-provider"
        ] * 2
        assert [key for key in keys for each in upstream.received if key in str(each.headers)] == []
        secrets = [*keys, "sk-of-the-provider", "sk-in-url"]
        assert [secret for secret in secrets if secret in server.log] == []
        assert not tables_holding(url, *secrets)


def test_another_owner_is_refused_even_for_a_request_that_cannot_be_stored(http, name):
    ok(ask(http, CHAT, [user()], Session=name, Owner="ada"))
    assert ask(http, CHAT, [{"role": "wizard"}], Session=name, Owner="bob").status_code == 409


def test_system_text_that_a_client_stops_sending_stays_only_in_a_named_session(
    http, upstream, name
):
    for options, kept in (({}, []), ({"Session": name}, [system()])):
        client = Chat(http, CHAT, [system()], **options)
        session = client.say("One")
        del client.history[0]
        assert client.say("Two") == session
        assert upstream.received[-1].json["messages"] == kept + client.history[:-1]


def test_recall_reaches_only_the_same_owners_sessions(http, upstream, name):
    policy = {"recall_tokens": 200, "recall_scope": "owner"}
    Chat(http, CHAT, Owner=f"ada-{name}").say("My bicycle is mauve.")
    for owner, recalls in ((f"bob-{name}", False), ("", False), (f"ada-{name}", True)):
        Chat(http, CHAT, Owner=owner, Policy=policy).say("Which colour is my bicycle?")
        assert (b"mauve" in upstream.received[-1].body) == recalls

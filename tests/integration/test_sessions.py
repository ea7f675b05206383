import uuid
from urllib.parse import quote

import pytest

from tests.support.api import Session, call, chat, ok, problem, result, system, user


def test_a_new_session_needs_no_field_and_no_body(http):
    session = ok(http.post("/v1/sessions"), 201)
    assert session.pop("id")
    assert session.pop("created_at") == session.pop("updated_at")
    assert session == {
        "model": "gpt-4o",
        "format": "openai_chat",
        "policy": {},
        "max_stored_messages": None,
        "ttl_seconds": None,
        "metadata": {},
        "message_count": 0,
        "token_count": 0,
        "version": 1,
        "expires_at": None,
        "last_message_at": None,
        "forked_from": None,
        "owner": None,
    }


def test_a_session_starts_with_its_prompt_and_messages_at_version_one(http):
    session = Session(http, system_prompt="Be brief.", messages=[user("Hi")])
    assert session.messages() == [system("Be brief."), user("Hi")]
    assert [record["pinned"] for record in session.records()] == [True, False]
    read = session.read()
    assert (read["version"], read["message_count"], read["token_count"]) == (1, 2, 12)


def test_a_taken_id_is_a_conflict_unless_the_caller_asks_for_that_session(http):
    session = Session(http, messages=[user()])
    problem(http.post("/v1/sessions", json={"id": session.id}), 409, "session_exists")
    again = {"id": session.id, "if_exists": "return", "model": "o3", "messages": chat(3)}
    assert ok(http.post("/v1/sessions", json=again)) == session.read()
    assert session.messages() == [user()]


@pytest.mark.parametrize("name", ["a b", " a ", "a%20b", "50%", "a?b#c", "会话 🙂", "a.b", "'; --"])
def test_any_legal_id_names_its_own_session(http, name):
    name = name + uuid.uuid4().hex + name
    ok(http.post("/v1/sessions", json={"id": name, "messages": [user(name)]}), 201)
    path = f"/v1/sessions/{quote(name, safe='')}"
    assert ok(http.get(path))["id"] == name
    assert ok(http.get(f"{path}/window"))["messages"] == [user(name)]


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a\x00b", "a\nb", "a\x85", "x" * 256])
def test_an_illegal_id_is_refused(http, name):
    refusal = problem(http.post("/v1/sessions", json={"id": name}), 422, "invalid_request")
    assert "id must have" in refusal["detail"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"max_token": 5}, "max_token"),
        ({"policy": {"max_token": 5}}, "max_token"),
        ({"policy": {"max_tokens": "5"}}, "max_tokens"),
        ({"policy": {"stride": 0.6}}, "stride"),
        ({"policy": {"strategy": "nope"}}, "sliding_window"),
        ({"format": "anthropic"}, "model"),
        ({"model": "a\x00"}, "model"),
        ({"metadata": [1]}, "metadata"),
        ({"metadata": {"a": {"b": "\x00"}}}, "NUL"),
        ({"metadata": {"a": "x" * 16384}}, "metadata"),
        ({"system_prompt": "S", "messages": [user(), {"role": "robot"}]}, "position 1"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_made(http, fields, cause):
    name = uuid.uuid4().hex
    refusal = problem(
        http.post("/v1/sessions", json={"id": name, **fields}), 422, "invalid_request"
    )
    assert cause in refusal["detail"]
    problem(http.get(f"/v1/sessions/{name}"), 404, "session_not_found")


def test_a_patch_merges_and_null_removes(http):
    session = Session(
        http, policy={"max_tokens": 99, "stride": 0.5}, metadata={"a": 1, "b": {"c": 2}}
    )
    patch = {
        "policy": {"stride": None, "max_messages": 4},
        "metadata": {"a": None, "b": {"d": 3}},
        "model": "gpt-5",
        "ttl_seconds": 600,
    }
    patched = ok(session.request("PATCH", "", patch))
    assert patched["policy"] == {"max_tokens": 99, "max_messages": 4}
    assert patched["metadata"] == {"b": {"c": 2, "d": 3}}
    assert (patched["model"], patched["version"]) == ("gpt-5", 2)
    assert patched["expires_at"] > patched["updated_at"]
    assert ok(session.request("PATCH", "", patch)) == patched == session.read()
    reset = ok(session.request("PATCH", "", dict.fromkeys(patch)))
    assert [reset[name] for name in (*patch, "expires_at")] == [{}, {}, "gpt-4o", None, None]


def test_deleting_frees_the_id_and_leaves_nothing_for_a_successor(http):
    session = Session(http, messages=chat(3), metadata={"of": "first"})
    old_id = session.records()[0]["id"]
    ok(session.request("DELETE"), 204)
    problem(session.request("GET"), 404, "session_not_found")
    problem(session.request("DELETE"), 404, "session_not_found")
    successor = Session(http, id=session.id, messages=[user("new")])
    assert successor.messages() == [user("new")]
    problem(successor.request("GET", f"/messages/{old_id}"), 404, "message_not_found")


def test_sessions_list_last_written_first_and_filter_on_metadata_as_text(http):
    group = uuid.uuid4().hex
    made = [Session(http, metadata={"group": group, "n": n, "odd": n % 2 == 1}) for n in range(5)]
    made[1].append(user())

    def listed(**params):
        return ok(http.get("/v1/sessions", params={"metadata.group": group, **params}))

    first = listed(limit=3)
    ok(made[3].request("DELETE"), 204)
    rest = listed(limit=3, after=first["next"])
    assert [session["metadata"]["n"] for session in first["data"] + rest["data"]] == [1, 4, 3, 2, 0]
    assert (first["has_more"], rest["has_more"], rest["next"]) == (True, False, None)
    assert [s["id"] for s in listed(**{"metadata.n": "2"})["data"]] == [made[2].id]
    assert [s["id"] for s in listed(**{"metadata.odd": "true"})["data"]] == [made[1].id]
    assert listed(**{"metadata.n": "\x00"})["data"] == []
    problem(http.get("/v1/sessions?after=nonsense"), 422, "invalid_request")


def test_a_cap_deletes_the_oldest_steps_and_counts_pinned_messages(http):
    session = Session(http, system_prompt="S", max_stored_messages=3)
    for message in chat(5):
        session.append(message)
    assert session.messages() == [system("S"), *chat(2, start=3)]
    assert session.read()["token_count"] == sum(record["tokens"] for record in session.records())


def test_a_cap_spares_the_newest_step_and_the_opener_of_a_tool_step(http):
    session = Session(http, max_stored_messages=2)
    session.append(user("task"), call("a"), result("a"), call("b"), result("b"))
    assert session.messages() == [user("task"), call("b"), result("b")]
    session.append(user("next"))
    assert session.messages() == [user("next")]


def listed(http, tag, order, between_pages=lambda: None):
    query = {"metadata.tag": tag, "order": order, "limit": 2}
    while True:
        page = ok(http.get("/v1/sessions", params=query))
        yield from (session["id"] for session in page["data"])
        if not page["has_more"]:
            return
        between_pages()
        query["after"] = page["next"]


def test_pages_in_order_of_creation_skip_no_session_that_is_written_meanwhile(http, name):
    sessions = [Session(http, metadata={"tag": name}) for _ in range(5)]
    ids = listed(http, name, "created", lambda: sessions[0].append(user()))
    assert list(ids) == [session.id for session in reversed(sessions)]


def test_the_order_by_last_message_follows_messages_times_and_ignores_other_writes(http, name):
    spoke, renamed, imported = (
        Session(http, metadata={"tag": name}, messages=[user()]) for _ in range(3)
    )
    spoke.append(user())
    imported.append({"message": user(), "created_at": "2020-01-01T00:00:00Z"})
    ok(renamed.request("PATCH", "", {"metadata": {"title": "New"}}))
    assert list(listed(http, name, "last_message")) == [spoke.id, renamed.id, imported.id]
    assert list(listed(http, name, "updated")) == [renamed.id, imported.id, spoke.id]

"""Names that callers choose. What the first release accepted can still be used, but not made."""

import json
from urllib.parse import quote
from uuid import uuid4

import pytest

from tests.support.api import Session, assistant, chat, ok, problem, user
from tests.support.postgres import sql
from transom.settings import Settings
from transom.store import graphs
from transom.store.hashing import digest

BLANKS = [" ", "\u3000\u00a0", "\u200b"]


def refused(response):
    return problem(response, 422, "invalid_request")["detail"]


def test_a_models_name_may_not_end_in_a_newline(http):
    model, session = {"model": "gpt-4o\n"}, Session(http)
    for response in (
        http.post("/v1/sessions", json=model),
        http.post("/v1/window", json={"messages": [user()], **model}),
        session.request("PATCH", "", model),
        session.request("GET", "/window", **model),
        http.post("/v1/sessions/new/messages", params={"create": True, **model}, json=user()),
    ):
        assert "model" in refused(response)
    assert Settings.from_environment({"TRANSOM_MODEL": "gpt-4o\n"}).model == "gpt-4o"


def test_a_models_name_loses_the_white_space_around_it(http):
    for text in ("gpt-4o ", "\u00a0gpt-4o", "gpt-4o\u2028"):
        session = Session(http, model=text, messages=[user()])
        assert ok(session.request("GET"))["model"] == "gpt-4o"
        assert ok(session.request("PATCH", "", {"model": text}))["model"] == "gpt-4o"
        path = f"/v1/sessions/new-{uuid4()}"
        ok(http.post(f"{path}/messages", params={"create": True, "model": text}, json=user()), 201)
        assert ok(http.get(path))["model"] == "gpt-4o"


@pytest.mark.parametrize("blank", BLANKS)
def test_nothing_new_gets_a_blank_name(http, blank):
    session, part = Session(http), quote(blank)
    for response in (
        http.post("/v1/sessions", json={"id": blank}),
        http.post("/v1/sessions", json={"model": blank}),
        http.post(f"/v1/sessions/{part}/messages?create=true", json=user()),
        http.post(f"/v1/graphs/{part}", json={"entities": {"a": 1}}),
        session.request("POST", "/fork", {"id": blank}),
        session.request("PATCH", "", {"model": blank}),
        session.request("PUT", f"/context/{part}", {"content": "Hi"}),
    ):
        assert "a character that can be seen" in refused(response)


def copy_row(url, table, where, **changes):
    changed = "jsonb_populate_record(old, $1::text::jsonb)"
    statement = f"INSERT INTO {table} SELECT ({changed}).* FROM {table} old WHERE {where}"
    sql(url, statement, json.dumps(changes, default=str))


def test_what_the_first_release_stored_under_such_names_still_works(http, database_url, name):
    blank, pattern = "    ", Session(http)
    key, path = digest("default", blank), f"/v1/sessions/{quote(blank)}"
    old = {"key": key, "id": blank, "model": "gpt-4o\n", "section_count": 1}
    copy_row(database_url, "transom_sessions", f"id = '{pattern.id}'", **old)
    section = "INSERT INTO transom_sections VALUES ($1, ' ', $2)"
    sql(database_url, section, key, b'{"content":"Old."}')
    ok(http.post(f"/v1/graphs/{name}", json={}))
    graph = {"key": graphs.key_of("default", blank), "name": blank}
    copy_row(database_url, "transom_graphs", f"name = '{name}'", **graph)

    ok(http.post(f"{path}/messages?create=true", json=user()), 201)
    assert ok(http.patch(path, json={"metadata": {"a": 1}}))["model"] == "gpt-4o\n"
    ok(http.put(f"{path}/context/%20", json={"content": "New."}))
    assert "New." in json.dumps(ok(http.get(f"{path}/window"))["messages"])
    ok(http.post(f"{path}/fork"), 201)
    assert ok(http.post(f"/v1/graphs/{quote(blank)}", json={"entities": {"a": 1}}))["entities"] == 1
    for each in (f"{path}/context/%20", path, f"/v1/graphs/{quote(blank)}"):
        ok(http.delete(each), 204)


def test_a_stored_message_of_an_unsupported_format_is_still_read(http, database_url, name):
    message = assistant([{"type": "tool-call", "toolCallId": "a", "toolName": name, "input": {}}])
    session = Session(
        http, messages=[user(), json.loads(json.dumps(message).replace("tool-", "x"))]
    )
    assert "the ai_sdk format" in refused(session.request("POST", "/messages", message))
    change = "UPDATE transom_messages SET body = $2, stamp = 1 WHERE session_key = $1 AND seq = 2"
    sql(database_url, change, digest("default", session.id), json.dumps(message).encode())
    ok(session.request("PATCH", "/messages/1", {"pinned": True}))
    assert session.messages() == session.window()["messages"] == [user(), message]
    assert [hit["message"] for hit in ok(http.get(f"/v1/search?q={name}"))["data"]] == [message]


@pytest.mark.parametrize("until", [-2, "-2", 2, "2"])
def test_an_index_may_be_given_in_digits_with_or_without_a_session(http, until):
    alone = ok(http.post("/v1/window", json={"messages": chat(4), "until": until}))
    assert alone["messages"] == Session(http, messages=chat(4)).window(until=until)["messages"]
    assert alone["messages"] == chat(3)

"""A message can carry its caller's own id, form and time."""

import pytest

from tests.support.api import Session, assistant, chat, named, ok, problem, user

NOON = "2021-03-04T12:00:00Z"


def test_a_record_gives_back_the_three_fields_and_the_original_byte_for_byte(http):
    session, original = Session(http), b'{"z": 1.10, "a": [1e999, "\\u0000"]}'
    body = b'{"message": {"role": "user", "content": "Hi"}, "external_id": "a", "created_at": '
    body += b'"2021-03-04T13:00:00+01:00", "original": ' + original + b"}"
    for answer in (session.request("POST", "/messages", body), session.request("GET", "/messages")):
        [record] = answer.json()["data"]
        assert (record["external_id"], record["created_at"]) == ("a", NOON)
        assert original in answer.content


def test_an_original_is_not_counted_searched_or_sent(http):
    session = Session(http, messages=[{"message": user(), "original": "zebra " * 100_000}, user()])
    assert len({record["tokens"] for record in session.records()}) == 1
    assert ok(http.get("/v1/search", params={"q": "zebra", "session_id": session.id}))["data"] == []
    assert "zebra" not in str(session.window(include="records"))
    window = session.window(include="originals")
    assert (window["messages"], window["records"][0]["original"][:5]) == ([user()] * 2, "zebra")


def test_an_external_id_is_a_ref_wherever_one_is_taken(http):
    session = Session(http, messages=[named(f"é {n}", m) for n, m in enumerate(chat(6))])
    assert ok(session.request("GET", "/messages/ext:é 2"))["message"] == user("m2")
    assert len(ok(session.request("GET", "/messages", after="ext:é 3"))["data"]) == 2
    assert session.window(until="ext:é 1")["messages"] == chat(2)
    assert ok(session.request("POST", "/fork", {"until": "ext:é 2"}), 201)["message_count"] == 3
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": "ext:é 0"}))
    assert ok(session.request("PUT", "/messages/ext:é 1", assistant()))["external_id"] == "é 1"
    ok(session.request("DELETE", "/messages/ext:é 2"))
    session.post(rewind_from="ext:é 4")
    assert session.messages() == [user("m0"), assistant(), assistant("m3")]
    problem(session.request("GET", "/messages/ext:é 2"), 404, "message_not_found")


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/messages", named("a", user())),
        ("POST", "/messages", [named("b", user())] * 2),
        ("POST", "/window", {"append": named("a", user())}),
        ("PUT", "/messages", [named("b", user())] * 2),
        ("PUT", "/messages/1", named("a", user())),
    ],
)
def test_a_second_use_of_an_external_id_is_refused(http, method, path, body):
    session = Session(http, messages=[named("a", user()), assistant()])
    problem(session.request(method, path, body), 409, "duplicate_external_id")
    assert session.messages() == [user(), assistant()]


def test_order_does_not_depend_on_times(http):
    session = Session(http, messages=[user(), {"message": assistant(), "created_at": NOON}])
    assert session.messages() == session.window()["messages"] == [user(), assistant()]
    assert session.read()["last_message_at"] == NOON


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("external_id", id) for id in ("", " ", "a/b", "..", "a\nb", "x" * 256, 7)),
        *(("created_at", time) for time in ("noon", "2021-03-04T12:00:00", "0001-01-01T00:00:00Z")),
    ],
)
def test_a_bad_field_is_named(http, field, value):
    answer = Session(http).request("POST", "/messages", {"message": user(), field: value})
    assert field in problem(answer, 422, "invalid_request")["detail"]

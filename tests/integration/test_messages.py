import json
import uuid

import pytest

from tests.support.api import Session, assistant, call, chat, ok, problem, result, system, user


@pytest.mark.parametrize("body", [user(), [user()], {"messages": [user()]}, {"message": user()}])
def test_an_append_takes_a_message_an_array_an_object_or_an_envelope(http, body):
    session = Session(http)
    written = ok(session.request("POST", "/messages", body), 201)
    assert written == {"data": session.records(), "version": 2, "warnings": []}
    record = written["data"][0]
    assert (record["message"], record["tokens"], record["pinned"]) == (user(), 5, False)


def test_an_envelope_sets_the_pin_the_metadata_and_the_count(http):
    session = Session(http)
    session.append(
        {"message": user(), "pinned": True, "metadata": {"a": "\x00"}, "tokens": 812},
        {"message": system(), "pinned": False},
    )
    first, second = session.records()
    assert (first["pinned"], first["metadata"], first["tokens"]) == (True, {"a": "\x00"}, 812)
    assert not second["pinned"]


@pytest.mark.parametrize(
    "sent",
    [
        rb'{"role":"tool","tool_call_id":"a\u0000","content":"a\u0000b"}',
        rb'{"z":1.10,"role":"user","a":[1e999,-0.0,123456789012345678901234567890],"content":"\u00e9"}',
        b'{"role":"assistant","content":"x","refusal":null,"summary":[],"extra":{"signature":"s"}}',
        b'{"role":"user","content":"<|endoftext|> \\\\ud83d"}',
        b'{"role":"user","content":[{"type":"hologram","depth":3}]}',
    ],
)
def test_a_message_reads_back_byte_for_byte(http, sent):
    session = Session(http)
    assert sent in session.request("POST", "/messages", sent).content
    assert sent in session.request("GET", "/messages/0").content
    assert sent in session.request("GET", "/messages").content


def test_many_messages_in_one_instant_keep_their_order(http):
    session = Session(http)
    session.append(*chat(2500))
    assert session.messages() == chat(2500)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"role": "robot", "content": "x"}, "robot"),
        ({"role": "user"}, "content"),
        ({"role": "user", "content": [{"type": "tool_result"}]}, "anthropic"),
        ({"type": "function_call_output", "call_id": "a", "output": ""}, "openai_responses"),
        ({"message": user(), "pined": True}, "pined"),
        ({"message": user(), "metadata": {"a": "x" * 2**18}}, "metadata"),
        ("Hi", "object"),
    ],
)
@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_bad_message_in_a_batch_stores_nothing_and_gives_its_position(http, method, bad, cause):
    session = Session(http, messages=[user("old")])
    response = session.request(method, "/messages", [user(), assistant(), bad])
    refusal = problem(response, 422, "invalid_request")
    assert refusal["position"] == 2
    assert "position 2" in refusal["detail"]
    assert cause in refusal["detail"]
    assert (session.messages(), session.read()["version"]) == ([user("old")], 1)


def test_an_empty_append_is_no_change(http):
    session = Session(http)
    written = ok(session.request("POST", "/messages", []), 201)
    assert written == {"data": [], "version": 1, "warnings": []}


def test_a_missing_session_is_made_only_on_request(http):
    path = f"/v1/sessions/{uuid.uuid4().hex}"
    problem(http.post(f"{path}/messages", json=user()), 404, "session_not_found")
    problem(http.post(f"{path}/messages?create=true", json={"role": "x"}), 422, "invalid_request")
    problem(http.get(path), 404, "session_not_found")
    query = "create=true&format=anthropic&model=claude-sonnet-4-5"
    ok(http.post(f"{path}/messages?{query}", json=user()), 201)
    session = ok(http.get(path))
    assert (session["format"], session["model"]) == ("anthropic", "claude-sonnet-4-5")


def test_a_reference_is_an_id_or_an_index_as_in_python(http):
    session = Session(http, system_prompt="S", messages=chat(6))
    ok(session.request("DELETE", "/messages/2"))
    records = session.records()
    for index in range(-6, 6):
        assert ok(session.request("GET", f"/messages/{index}")) == records[index]
        assert ok(session.request("GET", f"/messages/{records[index]['id']}")) == records[index]
    for ref in (6, -7, "9" * 30, "msg_nope", "%00", "١"):
        problem(session.request("GET", f"/messages/{ref}"), 404, "message_not_found")


def test_a_bare_replace_keeps_the_id_the_pin_and_the_metadata(http):
    session = Session(http)
    old, _ = session.append({"message": user(), "pinned": True, "metadata": {"a": 1}}, assistant())
    new = ok(session.request("PUT", "/messages/0", user("two words")))
    assert new == {**old, "message": user("two words"), "tokens": 6} == session.records()[0]
    changed = ok(session.request("PUT", "/messages/0", {"message": user(), "pinned": False}))
    assert changed == {**old, "pinned": False}
    assert session.read()["token_count"] == 10


def test_a_patch_pins_and_merges_metadata(http):
    session = Session(http, messages=[{"message": user(), "metadata": {"a": 1, "b": 2}}])
    patch = {"pinned": True, "metadata": {"a": None, "c": 3}}
    record = ok(session.request("PATCH", "/messages/0", patch))
    assert (record["pinned"], record["metadata"]) == (True, {"b": 2, "c": 3})
    assert ok(session.request("PATCH", "/messages/0", patch)) == record == session.records()[0]
    assert session.read()["version"] == 2


def test_a_removal_answers_with_the_record_and_its_id_is_never_used_again(http):
    session = Session(http, messages=chat(2))
    last = session.records()[-1]
    assert ok(session.request("DELETE", "/messages/-1")) == last
    assert session.append(user())[0]["id"] != last["id"]


@pytest.mark.parametrize("path", ["/messages/", "//messages", "/messages//", "%2Fmessages"])
def test_an_empty_id_never_widens_a_delete(http, path):
    session = Session(http, messages=chat(2))
    problem(session.request("DELETE", path), 404, "not_found")
    assert session.messages() == chat(2)


def test_rewinding_and_appending_are_one_write(http):
    session = Session(http, messages=chat(4))
    bad = {"rewind_to": 0, "messages": [{"role": "x"}]}
    problem(session.request("POST", "/messages", bad), 422, "invalid_request")
    problem(session.request("POST", "/messages", {"rewind_to": 9}), 404, "message_not_found")
    assert session.messages() == chat(4)
    good = {"rewind_to": session.records()[0]["id"], "messages": [assistant("again")]}
    assert ok(session.request("POST", "/messages", good), 201)["version"] == 2
    assert session.messages() == [user("m0"), assistant("again")]


def test_a_whole_replace_and_a_clear(http):
    session = Session(http, messages=chat(4))
    written = ok(session.request("PUT", "/messages", {"messages": [system(), user()]}))
    assert (written["data"], written["version"]) == (session.records(), 2)
    ok(session.request("DELETE", "/messages", keep_pinned="true"), 204)
    assert session.messages() == [system()]
    ok(session.request("DELETE", "/messages"), 204)
    read = session.read()
    assert (session.messages(), read["message_count"], read["token_count"]) == ([], 0, 0)


@pytest.mark.parametrize("body", [{}, b"null", {"mesages": []}, {"rewind_to": None}])
def test_a_whole_replace_with_no_messages_field_erases_nothing(http, body):
    session = Session(http, messages=chat(2))
    problem(session.request("PUT", "/messages", body), 422, "invalid_request")
    assert session.messages() == chat(2)


def test_a_system_prompt_is_inserted_in_front_and_then_updated(http):
    session = Session(http, messages=[user()])
    assert ok(session.request("GET", "/system-prompt")) == {"content": ""}
    for text in ("one", "two"):
        assert ok(session.request("PUT", "/system-prompt", {"content": text})) == {"content": text}
        assert ok(session.request("GET", "/system-prompt")) == {"content": text}
        assert session.messages() == [system(text), user()]
    assert session.window(max_messages=0)["messages"] == [system("two")]


def test_updating_a_developer_prompt_keeps_its_role(http):
    session = Session(http, messages=[{"role": "developer", "content": "one"}])
    ok(session.request("PUT", "/system-prompt", {"content": "two"}))
    assert session.messages() == [{"role": "developer", "content": "two"}]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_a_cursor_survives_the_removal_of_its_item(http, order):
    session = Session(http, messages=chat(5))
    first = ok(session.request("GET", "/messages", limit=2, order=order))
    ok(session.request("DELETE", f"/messages/{first['data'][-1]['id']}"))
    rest = ok(session.request("GET", "/messages", limit=3, order=order, after=first["next"]))
    seen = [record["message"] for record in first["data"] + rest["data"]]
    assert seen == chat(5)[:: 1 if order == "asc" else -1]
    assert (first["has_more"], rest["has_more"]) == (True, False)


def test_a_page_ends_once_it_passes_32_mib(http):
    session = Session(http)
    for _ in range(3):
        session.append({"message": user("x" * 17 * 2**20), "tokens": 1})
    page = ok(session.request("GET", "/messages"))
    assert (len(page["data"]), page["has_more"]) == (2, True)
    ok(session.request("DELETE"), 204)


def test_a_transcript_is_role_and_content_a_line(http):
    session = Session(http, messages=[system("S"), call(), result(), *chat(1500)])
    response = session.request("GET", "/transcript")
    assert response.headers["content-type"].startswith("text/plain")
    plain = [f"{message['role']}: {message['content']}" for message in chat(1500)]
    assert response.text == "\n".join(
        ["system: S", "assistant: look_up({})", "tool: found", *plain]
    )


def test_half_a_surrogate_pair_is_replaced_with_a_warning(http):
    session = Session(http)
    written = ok(session.request("POST", "/messages", json.dumps(user("a\ud83d 🙂")).encode()), 201)
    assert [warning["code"] for warning in written["warnings"]] == ["invalid_unicode"]
    assert session.messages() == [user("a\ufffd 🙂")]


@pytest.mark.parametrize("pinned", [True, False])
def test_a_system_message_that_replaces_another_message_keeps_its_pin(http, pinned):
    session = Session(http, messages=[{"message": user(), "pinned": pinned}])
    assert ok(session.request("PUT", "/messages/0", system()))["pinned"] is pinned


@pytest.mark.parametrize(
    "fields",
    [{"format": "anthropic", "model": "claude-sonnet-4-5"}, {"policy": {"start_on": "user"}}],
)
def test_a_cap_spares_the_opener_that_a_pinned_reply_brings(http, fields):
    first = [user("Question"), {"message": assistant("Answer"), "pinned": True}]
    session = Session(http, messages=first, max_stored_messages=4, **fields)
    session.append(*chat(8))
    expected = [user("Question"), assistant("Answer"), *chat(2, 6)]
    assert session.messages() == session.window()["messages"] == expected


def test_a_cap_spares_the_opener_that_the_newest_reply_brings(http):
    session = Session(http, messages=chat(4), max_stored_messages=1, policy={"start_on": "user"})
    assert session.window()["messages"] == chat(2, 2)


def test_a_tool_message_with_no_results_is_stored_beside_others(http):
    messages = [user(), {"role": "tool", "content": []}, assistant()]
    session = Session(http, format="ai_sdk", model="gpt-4o", messages=messages)
    session.append(*messages)
    assert session.messages() == messages * 2
    assert session.window()["messages"] == [user(), assistant()] * 2

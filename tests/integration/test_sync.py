"""`sync` makes a session match the caller's copy of the conversation."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import (
    Session,
    assistant,
    call,
    chat,
    named,
    ok,
    problem,
    result,
    system,
    user,
)

CLAUDE = {"format": "anthropic", "model": "claude-sonnet-4-5"}
RESPONSES = {"format": "openai_responses"}
MARK = {"cache_control": {"type": "ephemeral"}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def reasoning(id):
    return {"type": "reasoning", "id": id, "summary": []}


def ids_of(session):
    return [record["id"] for record in session.records()]


def test_an_edit_sets_the_rest_aside_and_keeps_what_came_before(http):
    session = Session(http, messages=[user("Hi"), assistant(), user("To Paris"), assistant("Oui")])
    ok(session.request("PATCH", "/messages/0", {"pinned": True}))
    before = session.records()
    written = session.sync([user("Hi"), assistant(), user("To Rome")])
    assert [record["message"] for record in written["data"]] == [user("To Rome")]
    assert session.records() == before[:2] + written["data"]
    [branch] = session.branches()
    assert (branch["after"], branch["message_count"]) == (before[1]["id"], 2)
    assert session.branch_records(branch) == before[2:]


def test_stored_messages_past_the_callers_last_are_set_aside_or_erased(http):
    session = Session(http, messages=chat(4))
    session.sync(chat(3))
    session.sync(chat(2), keep_branch=False)
    assert (session.messages(), session.branches()) == (chat(2), [])


@pytest.mark.parametrize(
    ("settings", "stored", "sent"),
    [
        ({}, user("Hi"), {"content": [text("Hi", **MARK)], "role": "user"}),
        ({}, assistant(), assistant() | {"refusal": None, "annotations": [], "tool_calls": None}),
        ({}, call(arguments='{"a": 1.0, "b": "\\u00e9"}'), call(arguments='{"b":"é","a":1}')),
        ({}, call(), call(arguments="") | {"content": ""}),
        ({}, assistant() | {"reasoning_content": "Hm."}, assistant()),
        (CLAUDE, assistant([THINKING, text("Yes")]), assistant([text("Yes", citations=None)])),
        (CLAUDE, assistant([text("Yes")]) | {"id": "msg_1", "usage": {}}, assistant("Yes")),
        (
            RESPONSES,
            assistant([{"type": "output_text", "text": "Yes", "annotations": []}])
            | {"type": "message", "id": "msg_1", "status": "completed"},
            assistant("Yes"),
        ),
        (
            {"format": "gemini", "model": "gemini-2.5-flash"},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "f", "response": {"a": 1, "b": 2}}}],
            },
            {
                "role": "user",
                "parts": [
                    {"function_response": {"name": "f", "response": {"b": 2, "a": 1}}, "text": None}
                ],
            },
        ),
        (
            {"format": "gemini", "model": "gemini-2.5-flash"},
            {
                "role": "model",
                "parts": [
                    {"text": "Hm.", "thought": True},
                    {"text": "Yes", "thoughtSignature": "c2ln"},
                ],
            },
            {"role": "model", "parts": [{"text": "Yes"}]},
        ),
        (
            {"format": "bedrock_converse", "model": "amazon.nova-pro-v1:0"},
            user([{"text": "Hi"}, {"cachePoint": {"type": "default"}}]),
            user([{"text": "Hi"}]),
        ),
        (
            {"format": "ai_sdk"},
            assistant([{"type": "reasoning", "text": "Hm."}, text("Yes")]),
            assistant("Yes"),
        ),
    ],
)
def test_another_spelling_of_a_message_changes_nothing(http, settings, stored, sent):
    session = Session(http, messages=[stored], **settings)
    before = session.read()
    assert session.sync([sent])["data"] == []
    assert (session.read(), session.messages()) == (before, [stored])


def file(id):
    return user([{"type": "image", "source": {"type": "file", "file_id": id}}])


@pytest.mark.parametrize(
    ("settings", "stored", "sent"),
    [
        ({}, user("Hi"), user("Hi ")),
        ({}, user("Hi"), assistant("Hi")),
        ({}, user("Hi"), user("Hi") | {"name": "ada"}),
        ({}, call("a"), call("b")),
        ({}, call(arguments='{"a": null}'), call(arguments="{}")),
        ({}, call(arguments='{"a": 1}'), call(arguments='{"a": "1"}')),
        ({}, result(text='{"a":1}'), result(text='{"a":2}')),
        (
            {},
            assistant() | {"reasoning_content": "Hm."},
            assistant() | {"reasoning_content": "Ah."},
        ),
        (CLAUDE, file("file_1"), file("file_2")),
        (RESPONSES, reasoning("rs_1"), reasoning("rs_2")),
    ],
)
def test_what_the_model_would_notice_is_a_difference(http, settings, stored, sent):
    session = Session(http, messages=[stored], **settings)
    session.sync([sent])
    assert (session.messages(), len(session.branches())) == ([sent], 1)


def test_reasoning_that_the_session_lacked_is_added_in_place(http):
    session = Session(http, messages=[user(), named("a", assistant("Yes")), user()], **CLAUDE)
    before, history = ids_of(session), [user(), assistant([THINKING, text("Yes")]), user()]
    session.sync(history)
    assert (ids_of(session), session.messages(), session.branches()) == (before, history, [])
    assert session.records()[1]["external_id"] == "a"


def test_an_item_of_reasoning_stays_or_goes_with_its_reply(http):
    session = Session(http, messages=[user(), reasoning("rs_1"), assistant("A")], **RESPONSES)
    session.sync([user(), assistant("A"), user("More")])
    assert session.messages() == [user(), reasoning("rs_1"), assistant("A"), user("More")]
    session.sync([user(), assistant("B")])
    assert session.messages() == [user(), assistant("B")]


def test_equal_messages_take_the_callers_labels_even_if_two_swap_ids(http):
    first = named("a", user()) | {"original": {"v": 1}, "metadata": {"n": 1}}
    session = Session(http, messages=[first, named("b", assistant())])
    before = ids_of(session)
    session.window()
    sent = [named("b", user()), named("a", assistant()) | {"original": [2], "metadata": {"n": 2}}]
    session.sync(sent)
    labels = [(r["external_id"], r["original"], r["metadata"]) for r in session.records()]
    assert labels == [("b", {"v": 1}, {"n": 1}), ("a", [2], {"n": 2})]
    assert ids_of(session) == before
    assert session.window(include="records")["records"][1]["metadata"] == {"n": 2}
    assert session.sync(sent)["version"] == session.read()["version"] == 2


@pytest.mark.parametrize("sync", ["all", "tail"])
@pytest.mark.parametrize("old", ["", "A", "AB"])
@pytest.mark.parametrize("new", ["", "A", "C", "BA", "ABC"])
def test_system_text_is_compared_apart(http, sync, old, new):
    def prompt(letters):
        return [named(letter, system(letter)) for letter in letters]

    history = [named(n, message) for n, message in enumerate(chat(2))]
    session = Session(http, messages=[*prompt(old), user("Set aside")])
    session.post(messages=history, rewind_from=-1, keep_branch=True)
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": -1}))
    before = ids_of(session)[-2:]
    assert session.sync([*prompt(new), *history], sync)["data"] == []
    assert session.messages() == [*map(system, new or old), *chat(2)]
    assert [record["external_id"] for record in session.records()] == [*(new or old), "0", "1"]
    assert (ids_of(session)[-2:], len(session.branches())) == (before, 1)
    ok(session.request("GET", "/summary"))


def test_a_tail_lines_up_at_the_first_id_that_the_history_has(http):
    history = [named(n, message) for n, message in enumerate(chat(6))]
    session = Session(http, messages=history[:4])
    session.sync([named("unknown", user("Ignored")), *history[2:]], "tail")
    assert session.messages() == chat(6)
    session.sync([named("x", user("New")), assistant("Unnamed")], "tail")
    session.sync([named("x", user("New")), assistant("Unnamed")], "tail")
    assert session.messages() == [*chat(6), user("New"), assistant("Unnamed")]
    assert session.branches() == []


def test_a_tail_may_begin_with_a_system_message_from_the_middle(http):
    note = named("note", system("Mind the time."))
    session = Session(http, messages=[system(), named(1, user()), note])
    session.sync([note, named(2, assistant())], "tail")
    assert session.messages() == [system(), user(), note["message"], assistant()]


def test_another_writers_message_stays_unless_it_follows_a_difference(http):
    a, b, c = (named(name, user(name)) for name in "abc")
    session = Session(http, messages=[a, user("1"), b, *[user("c")] * 20])
    session.sync([a, b, c], "tail")
    assert session.messages() == [user("a"), user("1"), user("b"), *[user("c")] * 21]
    session.sync([a, named("b", user("edited"))], "tail")
    assert session.messages() == [user("a"), user("1"), user("edited")]


@pytest.mark.parametrize("sync", ["all", "tail"])
def test_evicted_messages_are_not_stored_again(http, sync):
    history = [named(n, message) for n, message in enumerate(chat(12))]
    session = Session(http, max_stored_messages=3, system_prompt="Be brief.")
    for length in range(1, 13):
        assert len(session.sync(history[:length], sync)["data"]) == 1
    fork = ok(session.request("POST", "/fork", {}), 201)
    body = {"messages": history, "sync": sync}
    assert ok(http.post(f"/v1/sessions/{fork['id']}/messages", json=body), 201)["data"] == []
    assert (session.messages(), session.branches()) == ([system(), *chat(2, 10)], [])


def test_a_sync_keeps_a_summary_only_if_it_is_the_last_copy(http):
    session = Session(http, messages=chat(6))
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": 3}))
    assert [w["code"] for w in session.sync([*chat(2), user()])["warnings"]] == ["summary_deleted"]
    session.sync(chat(6))
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": 3}))
    ok(session.request("PATCH", body={"max_stored_messages": 4}))
    assert session.sync(chat(7))["warnings"] == []
    edited = [*chat(1), assistant("Edited"), *chat(5, 2)]
    assert [warning["code"] for warning in session.sync(edited)["warnings"]] == ["summary_kept"]
    assert session.messages() == edited[-4:]
    assert "So far." in json.dumps(session.window()["messages"])


@pytest.mark.parametrize("more", [[], [assistant("Two"), user([text("Three")])]])
def test_the_window_carries_the_requests_own_cache_marks(http, more):
    stored = [user([text("Zero", **MARK)]), assistant([THINKING, text("Yes")]), user("One")]
    session = Session(http, messages=stored, **CLAUDE)
    sent = [user("Zero"), assistant([text("Yes", **MARK)]), user([text("One", **MARK)]), *more]
    window = session.window(append=sent, sync="all")
    expected = [user([text("Zero")]), assistant([THINKING, text("Yes", **MARK)]), *sent[2:]]
    assert window["messages"] == expected
    plain = session.window()
    assert session.messages() == plain["messages"] == stored + more
    assert window["token_count"] == plain["token_count"]


@pytest.mark.parametrize("sync", ["all", "tail"])
def test_concurrent_and_repeated_syncs_store_nothing_twice(http, name, sync):
    history = [named(n, message) for n, message in enumerate(chat(12))]

    def send(length):
        body = {"messages": history[:length], "sync": sync, "create": {}}
        return ok(http.post(f"/v1/sessions/{name}/messages", json=body), 201)

    with ThreadPoolExecutor(6) as pool:
        answers = [each for length in (2, 7, 12) for each in pool.map(send, [length] * 6)]
    stored = [record["message"] for answer in answers for record in answer["data"]]
    assert stored == chat(12)
    assert sum(answer["created"] for answer in answers) == 1
    assert ok(http.get(f"/v1/sessions/{name}/branches"))["data"] == []


def test_a_history_of_several_pages_is_compared_to_its_end(http):
    history = [user("x" * 3 * 2**20), user("y" * 2 * 2**20)]
    history = [*({"message": large, "tokens": 1} for large in history), *chat(2100)]
    session = Session(http, messages=history)
    assert len(session.sync([*history[:-1], user("Edited")])["data"]) == 1
    assert [branch["message_count"] for branch in session.branches()] == [1]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"messages": [user("m0"), {"role": "nobody"}], "sync": "all"}, "position 1"),
        ({"messages": [*chat(2), user(), {"role": "user"}], "sync": "all"}, "position 3"),
        ({"messages": [named("a/b", user("m0"))], "sync": "all"}, "`external_id` at position 0"),
        ({"messages": [named("a\0", user("m0"))], "sync": "tail"}, "`external_id` at position 0"),
        ({"messages": [], "sync": "all", "rewind_to": 0}, "only one of"),
        ({"messages": [user()], "keep_branch": True}, "`keep_branch` goes with"),
        ({"sync": "all"}, "no `messages`"),
    ],
)
def test_a_bad_sync_names_its_cause_and_changes_nothing(http, body, says):
    session = Session(http, messages=chat(2))
    answer = session.request("POST", "/messages", body)
    assert says in problem(answer, 422, "invalid_request")["detail"]
    assert (session.messages(), session.read()["version"]) == (chat(2), 1)


def test_a_sync_whose_window_does_not_fit_changes_nothing(http):
    session = Session(http, messages=chat(4))
    body = {
        "append": [user("word " * 500)],
        "sync": "all",
        "max_tokens": 50,
        "on_overflow": "error",
    }
    problem(session.request("POST", "/window", body), 422, "context_limit")
    problem(session.request("POST", "/window", {"sync": "all"}), 422, "invalid_request")
    assert (session.messages(), session.branches()) == (chat(4), [])

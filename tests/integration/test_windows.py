import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import media, media_rules
from tests.support.api import (
    Session,
    assistant,
    call,
    chat,
    ok,
    problem,
    result,
    system,
    user,
    without,
)
from tests.support.data import with_chats, with_requests
from tests.support.server import Server
from transom import trim_messages


def test_a_window_says_what_it_holds_and_what_it_cost(http):
    session = Session(http, system_prompt="Be brief.", policy={"max_tokens": 8000})
    session.append(user("Hi"))
    assert ok(session.request("GET", "/window")) == {
        "messages": [system("Be brief."), user("Hi")],
        "message_ids": [record["id"] for record in session.records()],
        "token_count": 15,
        "max_tokens": 8000,
        "exact": True,
        "dropped": {"messages": 0, "tokens": 0},
        "warnings": [],
        "context": {},
        "version": 2,
    }


def test_a_model_in_a_posts_query_is_not_silently_ignored(http):
    answer = Session(http).request("POST", "/window", {}, model="gpt-4")
    assert "in the body" in problem(answer, 422, "invalid_request")["detail"]


def test_a_request_overrides_the_policy_and_null_resets_a_field(http):
    session = Session(http, messages=chat(6), policy={"max_messages": 2})
    assert session.window()["messages"] == chat(2, start=4)
    assert session.window()["dropped"] == {"messages": 4, "tokens": 24}
    assert ok(session.request("GET", "/window", max_messages=3))["messages"] == chat(3, start=3)
    assert session.window(max_messages=None)["messages"] == chat(6)
    assert session.read()["policy"] == {"max_messages": 2}


def test_a_mistyped_parameter_is_named(http):
    session = Session(http)
    for response in (
        session.request("GET", "/window", max_token=5),
        session.request("POST", "/window", {"max_token": 5}),
        session.request("GET", "/messages", max_token=5),
        session.request("GET", max_token=5),
    ):
        assert "max_token`" in problem(response, 422, "invalid_request")["detail"]


def test_instructions_follow_the_prompt_are_counted_and_are_not_stored(http):
    session = Session(http, system_prompt="Be brief.", messages=[user()])
    window = session.window(instructions="Be kind.")
    assert window["messages"] == [system(), system("Be kind."), user()]
    assert window["token_count"] == 22
    assert session.messages() == [system(), user()]


def test_until_gives_the_window_as_it_was(http):
    session = Session(http, system_prompt="S", messages=chat(4), policy={"max_messages": 2})
    then = session.window()
    session.append(system("later"), *chat(50, start=4))
    for until in (4, then["message_ids"][-1]):
        assert session.window(until=until) == {**then, "version": 2}
    problem(session.request("GET", "/window", until=99), 404, "message_not_found")


@pytest.mark.parametrize("cap", [None, 3])
def test_an_append_with_its_window_equals_the_two_apart(http, cap):
    session = Session(http, system_prompt="S", messages=chat(2), max_stored_messages=cap)
    window = session.window(append=[user("go"), call(), result()], max_messages=3)
    assert window["messages"] == [system("S"), user("go"), call(), result()]
    assert without(window, "window_id") == session.window(max_messages=3)
    assert window["version"] == 2


def test_an_append_can_create_and_rewind(http):
    path = f"/v1/sessions/{uuid.uuid4().hex}/window"
    problem(http.post(path, json={"append": user()}), 404, "session_not_found")
    assert ok(http.post(f"{path}?create=true", json={"append": chat(3)}))["messages"] == chat(3)
    again = ok(http.post(path, json={"append": assistant("again"), "rewind_to": 0}))
    assert again["messages"] == [user("m0"), assistant("again")]


@pytest.mark.parametrize("extra", [{}, {"rewind_to": 0}])
def test_a_window_that_cannot_be_made_stores_nothing(http, extra):
    session = Session(http, messages=chat(2))
    body = {"append": [system("long " * 100)], "max_tokens": 50, **extra}
    refusal = problem(session.request("POST", "/window", body), 422, "context_limit")
    assert (refusal["required_tokens"], refusal["max_tokens"]) == (108, 50)
    assert (session.messages(), session.read()["version"]) == (chat(2), 1)


def test_racing_turns_each_see_the_history_that_they_were_appended_to(http):
    session = Session(http)
    with ThreadPoolExecutor(8) as pool:
        windows = list(pool.map(lambda n: session.window(append=user(str(n))), range(40)))
    stored = session.messages()
    assert len(stored) == 40
    for n, window in enumerate(windows):
        assert window["messages"] == stored[: window["version"] - 1]
        assert window["messages"][-1] == user(str(n))


def test_settings_changed_through_another_replica_apply_at_once(http, database_url):
    session = Session(http, messages=[call(), result(), *chat(6)], policy={"max_messages": 1})
    with Server(database_url) as replica, replica.client() as other:
        assert ok(other.get(f"{session.path}/window")) == session.window()
        ok(other.patch(session.path, json={"policy": {"max_messages": 4}}))
        assert len(session.window()["messages"]) == 4
        ok(other.delete(session.path), 204)
        Session(other, id=session.id, format="openai_responses")
        item = {"type": "function_call_output", "call_id": "a", "output": "x"}
        assert session.append(item)[0]["message"] == item


def test_the_stateless_route_gives_the_same_window(http):
    messages = [system(), *chat(9)]
    options = {"max_tokens": 40, "strategy": "middle_out", "until": -2}
    stored = Session(http, messages=messages).window(**options)
    bare = ok(http.post("/v1/window", json={"messages": messages, **options}))
    assert bare == {**stored, "message_ids": [], "version": None}


def test_an_unknown_model_needs_a_limit_and_is_an_estimate(http):
    session = Session(http, model="house-model-7b", messages=[user()])
    problem(session.request("GET", "/window"), 422, "budget_required")
    assert session.window(max_tokens=100)["exact"] is False
    assert session.window(max_messages=5)["max_tokens"] is None
    assert ok(http.get("/v1/models/house-model-7b"))["known"] is False
    assert ok(http.get("/v1/models/openai/gpt-4o"))["input_limit"] == 128000
    assert ok(http.get("/v1/models/google/gemma-3-27b-it"))["dialect"] == "gemma"


def test_a_window_warns_only_if_its_budget_rests_on_a_guessed_limit(http):
    session = Session(http, model="claude-opus-5-6", messages=[user()])
    window = session.window()
    assert window["max_tokens"] == 200_000 - 4096
    assert [warning["code"] for warning in window["warnings"]] == ["input_limit_guessed"]
    for limit in ({"max_tokens": 300_000}, {"max_messages": 5}):
        window = session.window(**limit)
        assert (window["max_tokens"], window["warnings"]) == (limit.get("max_tokens"), [])
    assert session.window(model="claude-opus-5-5")["warnings"] == []
    model = ok(http.get("/v1/models/claude-opus-5-6"))
    assert (model["known"], model["input_limit_guessed"]) == (False, True)


def test_a_session_can_change_provider_in_mid_conversation(http):
    session = Session(http, system_prompt="S", messages=[user(), call(), result()])
    response = session.request("GET", "/window", output_format="anthropic")
    assert "model" in problem(response, 422, "invalid_request")["detail"]
    window = session.window(output_format="anthropic", model="claude-sonnet-4-5", include="records")
    assert window["system"] == "S"
    assert [message["role"] for message in window["messages"]] == ["user", "assistant", "user"]
    assert [record["id"] for record in window["records"]] == window["message_ids"][1:]


def test_thinking_goes_once_an_earlier_message_is_edited(http):
    thought = {"type": "thinking", "thinking": "hm", "signature": "s"}
    reply = {"role": "assistant", "content": [thought, {"type": "text", "text": "ok"}]}
    session = Session(http, format="anthropic", model="claude-opus-5-5", messages=[user("a")])
    ok(session.request("PUT", "/system-prompt", {"content": "S"}))
    session.append(reply, user("b"))
    ok(session.request("PUT", "/messages/-1", user("c")))
    assert session.window()["messages"][1] == reply
    ok(session.request("PUT", "/messages/1", user("edited")))
    window = session.window()
    assert window["messages"][1]["content"] == reply["content"][1:]
    assert [warning["code"] for warning in window["warnings"]] == ["thinking_removed"]


@pytest.mark.parametrize("budget", [2000, 3000])
@with_chats
def test_whole_conversations_replayed_turn_by_turn_always_fit(http, load_chats, budget):
    trimmed = 0
    for conversation in load_chats()[budget // 1000 :: 4]:
        session, sent = Session(http, policy={"max_tokens": budget}), conversation["messages"]
        session.append(sent[0])
        for message in sent[1:]:
            if message["role"] == "assistant":
                session.append(message)
                continue
            window = session.window(append=message)
            assert window["token_count"] <= budget
            assert window["messages"][0] == sent[0]
            assert any(kept["role"] == "user" for kept in window["messages"])
            calls = [c["id"] for kept in window["messages"] for c in kept.get("tool_calls", ())]
            results = [m["tool_call_id"] for m in window["messages"] if m["role"] == "tool"]
            assert calls == results
            trimmed += window["dropped"]["messages"] > 0
        assert session.messages() == sent
    assert trimmed > 100


@with_requests
def test_requests_that_providers_accept_read_back_as_sent(http, load_requests):
    for request in load_requests():
        session = Session(
            http,
            format=request["format"],
            model=request["model"],
            system_prompt=request["system"],
            messages=request["messages"],
        )
        prompt = [system(request["system"])] if request["system"] else []
        assert session.messages() == prompt + request["messages"]
        window = session.window(tools=request["tools"], max_tokens=10**6)
        assert window["warnings"] == []
        assert window["messages"][-len(request["messages"]) :] == request["messages"]


@pytest.mark.parametrize("more", [{}, {"rewind_to": 0}])
def test_what_would_be_needed_to_create_a_session_is_not_asked_of_one_that_exists(http, more):
    session = Session(http, format="anthropic", model="claude-sonnet-4-5", messages=[user()])
    query, body = {"create": True, "format": "anthropic"}, {"append": user(), **more}
    ok(session.request("POST", "/window", body, **query))
    ok(session.request("DELETE"), 204)
    problem(session.request("POST", "/window", body, **query), 422, "invalid_request")


def test_a_window_with_no_session_says_which_inputs_it_draws_on_and_drops(http, client):
    history = [*chat(3), call(), result()]
    body = {"messages": history, "max_messages": 3, "instructions": "Go.", "include": "records"}
    made = ok(http.post("/v1/window", json=body))
    assert [record["positions"] for record in made["records"]] == [[], [2], [3], [4]]
    expected = {"from": 0, "through": 1, "messages": 2, "reason": "message_limit"}
    assert made["dropped"]["ranges"] == [expected]
    assert "ranges" not in ok(http.post("/v1/window", json=body | {"include": None}))["dropped"]
    [run] = client.fit(history, max_messages=3, include="records").dropped.ranges
    assert (run.from_, run.through) == (0, 1)


def test_a_preset_is_stored_by_its_name(http):
    session = Session(http, policy={"preset": "agent", "stride": 0})
    assert session.read()["policy"] == {"preset": "agent", "stride": 0}


@pytest.mark.parametrize("format", ["openai_chat", "anthropic"])
def test_a_window_that_is_sent_in_pieces_arrives_whole(http, format):
    history = [
        {"message": user(f"{n} \0 " * (2000 if n else 200_000)), "tokens": 1} for n in range(90)
    ]
    session = Session(http, format=format, model="gpt-4o", system_prompt="\0", messages=history)
    answer = session.request("GET", "/window")
    assert int(answer.headers["content-length"]) == len(answer.content) > 2 * 2**20
    assert answer.headers["content-type"] == "application/json"
    assert answer.json()["messages"][-90:] == [envelope["message"] for envelope in history]
    head = session.request("HEAD", "/window")
    assert (head.headers["content-length"], head.content) == (answer.headers["content-length"], b"")


def test_stored_screenshots_give_way_as_they_do_in_a_list(http):
    shots = [media.png(number, (2880, 1800), 140_000) for number in range(45)]
    history, settings = media.agent_run("anthropic", shots), {"model": "claude-sonnet-4-5"}
    session = Session(http, format="anthropic", system_prompt="Be brief.", **settings)
    session.append(*history)
    made = session.window()
    assert made["dropped"]["messages"] == 0
    assert 10 <= len(media_rules.files_in(made["messages"])) <= 20
    assert made["messages"] == trim_messages(history, format="anthropic", **settings)
    assert session.window() == made

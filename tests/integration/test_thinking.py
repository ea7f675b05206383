"""Bound thinking is kept exactly when what comes before it is what the model was sent."""

from copy import copy
from itertools import cycle
from random import Random

import pytest

from tests.support.api import Session, ok, system, user
from tests.support.bound_thinking import MODEL, BindingModel, kept, result_of
from tests.support.server import Server

MARK = {"cache_control": {"type": "ephemeral"}}


def tool(name, **fields):
    return {"name": name, "input_schema": {"type": "object"}, **fields}


@pytest.fixture(scope="module")
def second(database_url):
    with Server(database_url) as server, server.client() as http:
        yield http


@pytest.fixture
def model():
    return BindingModel()


def talk(session, model, text="Go on.", **request):
    """One turn in two requests. The reply has no `window_id`."""
    window = session.window(append=user(text), **request)
    session.append(model.reply(window, request.get("tools")))
    return kept(window)


@pytest.mark.parametrize(
    "policy",
    [{"stride": 0.25}, {"preset": "agent"}, {}, {"stride": 0.25, "strategy": "middle_out"}],
    ids=str,
)
def test_an_agent_on_two_servers_keeps_its_newest_thinking_whenever_it_can(
    http, second, model, policy
):
    session = Session(
        http, system_prompt="Be brief.", policy=policy | {"max_tokens": 4000}, **MODEL
    )
    other = copy(session)
    other.http = second
    steps, keeps, new = (
        300 if policy == {"stride": 0.25} else 60,
        0,
        {"append": [user("The task.")]},
    )
    for step, server in zip(range(steps), cycle([session, other]), strict=False):
        tools = [tool("look"), tool(f"extra_{step // 40 % 2}")]
        window = server.window(instructions="Work alone.", tools=tools, **new)
        assert window["token_count"] <= 4000
        assert (model.newest in kept(window)) == model.could_keep_newest(window, tools), step
        keeps += model.newest in kept(window)
        reply = model.reply(window, tools, calls=True)
        new = {"append": [reply, result_of(reply, "Found. " * (step % 7 * 5 + 1))]}
        new |= {"window_id": window["window_id"]} if step % 3 else {}
    # With a stride the cut moves at every fourth or fifth step, and without one at most steps.
    assert keeps > (0.7 if "stride" in policy else 0.3) * steps


@pytest.mark.parametrize(
    "once",
    [
        {"instructions": "Be kind."},
        {"context": {"note": {"content": "It rains."}}},
        {"max_messages": 1},
        {"tools": [tool("look")]},
    ],
    ids=str,
)
def test_thinking_goes_when_a_request_no_longer_has_what_it_was_made_with(http, model, once):
    session = Session(http, messages=[user(), {"role": "assistant", "content": "Hello"}], **MODEL)
    talk(session, model, **once)
    assert talk(session, model) == []
    assert talk(session, model) == ["sig1"]


def test_cache_marks_and_the_order_of_keys_are_not_changes(http, model):
    session = Session(http, system_prompt="Be brief.", **MODEL)
    talk(session, model, tools=[tool("look")], cache_marks="auto")
    reordered = [dict(reversed(tool("look", **MARK).items()))]
    assert talk(session, model, tools=reordered, cache_marks="strip") == ["sig0"]


def test_an_edit_takes_only_the_thinking_after_it_and_that_never_comes_back(http, model):
    session = Session(http, **MODEL)
    for text in ("One", "Two", "Three"):
        talk(session, model, text)
    ok(session.request("PUT", "/messages/2", user("Edited")))
    assert talk(session, model) == ["sig0"]
    assert talk(session, model) == ["sig0", "sig3"]
    ok(session.request("PUT", "/messages/2", user("Two")))
    fork = ok(session.request("POST", "/fork", {}), 201)
    assert kept(ok(http.get(f"/v1/sessions/{fork['id']}/window"))) == ["sig0"]
    assert talk(session, model) == ["sig0"]


def test_a_preview_removes_nothing_for_good(http, model):
    session = Session(http, **MODEL)
    talk(session, model)
    assert kept(session.window(append=[], instructions="Something else.")) == []
    assert talk(session, model) == ["sig0"]


def test_a_reply_that_another_writer_overtook_loses_its_thinking(http, model):
    session = Session(http, **MODEL)
    window = session.window(append=user())
    session.window(append=user("One more thing."))
    session.post(messages=[model.reply(window)], window_id=window["window_id"])
    assert talk(session, model) == []


def test_with_no_note_thinking_stays_only_in_the_whole_history(http, model):
    session = Session(http, messages=[system(), user()], **MODEL)
    session.append(model.reply(session.window()), user())
    assert kept(session.window()) == ["sig0"]
    assert kept(session.window(instructions="Be kind.")) == []
    session.append(system("This is moved to the front."), user())
    assert kept(session.window()) == []


@pytest.mark.parametrize("seed", range(4))
def test_no_run_of_writes_and_policies_leaves_a_stale_block(http, model, seed):
    random, session, seen = Random(seed), Session(http, system_prompt="Be brief.", **MODEL), 0
    request, waiting = {}, []

    def change_request():
        choices = {
            "max_tokens": [500, 1200, None],
            "stride": [0, 0.25],
            "thinking": ["auto", "auto", "strip"],
            "keep_tool_results": [1, None],
            "instructions": ["Be kind.", None],
            "record": [True, False],
        }
        name = random.choice(list(choices))
        request[name] = random.choice(choices[name])

    def edit():
        count = session.read()["message_count"]
        method, path, body = random.choice(
            [
                ("PUT", f"/messages/{random.randrange(1, count)}", user("Edited")),
                ("DELETE", f"/messages/{random.randrange(1, count)}", None),
                ("PUT", "/system-prompt", {"content": random.choice(["Be brief.", "Be long."])}),
                ("POST", "/messages", {"rewind_from": -2, "keep_branch": True}),
                ("PUT", "/summary", {"text": "So far.", "through": 1}),
                ("PATCH", "", {"max_stored_messages": 16}),
                *(
                    ("POST", f"/branches/{each['id']}/activate", None)
                    for each in session.branches()
                ),
            ]
        )
        assert session.request(method, path, body).status_code in (200, 201, 409)

    for step in range(50):
        window = session.window(append=user(f"Step {step}."), **request)
        seen += bool(kept(window))
        reply = model.reply(window, calls=random.random() < 0.5)
        results = [result_of(reply)] if reply["content"][-1]["type"] == "tool_use" else []
        waiting.append({"messages": [reply, *results], "window_id": window["window_id"]})
        if random.random() < 0.9:  # Otherwise this reply arrives after the next one.
            while waiting:
                session.post(**waiting.pop())
        if step > 3 and random.random() < 0.25:
            random.choice([change_request, edit])()
    assert seen > 10

"""Budgets, and what happens when the provider still says that a prompt is too long."""

import pytest

from tests.support import replies
from tests.support.api import assistant, ok, system, user
from tests.support.model import messages_of, size
from tests.support.proxying import Chat, ask, stored
from tests.support.upstream import CHAT, MESSAGES, RESPONSES
from transom.proxy.limits import Overflow

TOO_LONG = {"error": {"code": "context_length_exceeded", "message": "It is too long."}}


def long_chat(turns):
    """About 105 tokens a message."""
    return [(assistant if n % 2 else user)(f"{n}" + " word" * 100) for n in range(2 * turns)]


def lengths(upstream):
    return [len(messages_of(each.json)) for each in upstream.received]


def budget_of(http, answer):
    session, window = answer.headers["transom-session"], answer.headers["transom-window"]
    return ok(http.get(f"/v1/sessions/{session}/windows/{window}"))["max_tokens"]


@pytest.mark.parametrize(
    ("api", "fields", "headers", "budget"),
    [
        (CHAT, {}, {}, 128_000 - 4096),
        (CHAT, {"max_completion_tokens": 16_000}, {}, 112_000),
        (CHAT, {"model": "gpt-4-0613", "max_tokens": 32_000}, {}, 4096),
        (RESPONSES, {"model": "gpt-5", "max_output_tokens": 100_000}, {}, 272_000 - 4096),
        (MESSAGES, {"model": "claude-haiku-4-5", "max_tokens": 32_000}, {}, 168_000),
        (MESSAGES, {"max_tokens": 32_000}, {"anthropic-beta": "a,context-1m-2025-08-07"}, 968_000),
    ],
)
def test_the_budget_leaves_room_for_the_reply_and_follows_a_beta_flag(
    http, api, fields, headers, budget
):
    answer = ask(http, api, [user()], fields=fields, headers=headers, Policy={"record": True})
    assert budget_of(http, answer) == budget


@pytest.mark.parametrize("api", [CHAT, MESSAGES], ids=["chat", "messages"])
@pytest.mark.parametrize("model", ["gpt-4o", "home-made"])
def test_a_named_limit_is_met_at_the_second_try_and_remembered(http, upstream, api, model):
    upstream.limit = 2000
    client = Chat(http, api, long_chat(100), fields={"model": model})
    [session] = {client.say("Next" + " word" * 100) for _ in range(20)}
    assert (len(upstream.refusals), len(upstream.received)) == (1, 21)
    assert min(lengths(upstream)) >= 7
    assert "transom-warning" not in client.last.headers
    assert stored(http, session) == client.history


def test_a_limit_is_remembered_for_one_model_and_is_below_the_policys(http, upstream, name):
    upstream.limit = 2000
    client = Chat(
        http, CHAT, long_chat(20), Session=name, Policy={"record": True, "max_tokens": 9000}
    )
    client.say("One")
    client.say("Two")
    assert budget_of(http, client.last) == 1500
    upstream.limit, client.options["fields"] = 10**9, {"model": "gpt-4.1"}
    client.say("Three")
    assert budget_of(http, client.last) == 9000


def test_there_are_two_retries_at_most_and_the_last_error_passes_unchanged(http, upstream):
    upstream.script += [lambda it: it.send_json(400, TOO_LONG)] * 3
    history = [*long_chat(50), user()]
    assert ok(ask(http, CHAT, history), 400) == TOO_LONG
    ok(ask(http, CHAT, history))
    first, second, third, later = lengths(upstream)
    assert first > second > third > later > 0


def test_a_prompt_that_cannot_be_made_to_fit_is_not_sent_again(http, upstream):
    upstream.limit = 200
    refused = ask(http, CHAT, [system("word " * 500), user()])
    assert (refused.status_code, len(upstream.received)) == (400, 1)
    assert refused.json()["error"] == upstream.refusals[0]


def test_another_refusal_is_not_retried(http, upstream):
    upstream.script.append(lambda it: it.send_json(400, {"error": {"message": "Bad temperature"}}))
    assert ask(http, CHAT, [*long_chat(5), user()]).status_code == 400
    assert len(upstream.received) == 1


def test_a_refusal_within_a_stream_is_relayed_and_the_next_request_is_smaller(http, upstream):
    failure = replies.event({"type": "response.failed", "response": TOO_LONG}, "response.failed")
    upstream.script.append(lambda it: (it.begin_stream(), it.write(failure), it.write(b"")))
    history = [*long_chat(50), user()]
    assert ask(http, RESPONSES, history, fields={"stream": True}).content == failure
    ok(ask(http, RESPONSES, history))
    assert lengths(upstream)[1] < lengths(upstream)[0]


@pytest.mark.parametrize(
    ("error", "figures"),
    [
        (
            "maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens",
            (8192, 9000),
        ),
        (
            "maximum context length is 8192 tokens. However, you requested 9000 tokens (3000 in "
            "the messages, 6000 in the completion)",
            (8192, 3000),
        ),
        (
            "maximum context length is 4096 tokens. However, your request has 5000 input tokens",
            (4096, 5000),
        ),
        (
            {
                "code": "context_length_exceeded",
                "message": "Input tokens exceed the configured limit of "
                "272000 tokens. Your messages resulted in 300000 tokens.",
            },
            (272_000, 300_000),
        ),
        ("Your input exceeds the context window of this model.", (None, None)),
        ("prompt is too long: 200251 tokens > 200000 maximum", (200_000, 200_251)),
        (
            "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
            (200_000, 188_240),
        ),
        (
            "The input token count (1200000) exceeds the maximum number of tokens "
            "allowed (1048576).",
            (1_048_576, 1_200_000),
        ),
        (
            {"type": "exceed_context_size_error", "n_prompt_tokens": 2100, "n_ctx": 2048},
            (2048, 2100),
        ),
        ("max_tokens is too large: 99999", None),
    ],
)
def test_each_providers_wording_is_understood(error, figures):
    assert Overflow.in_error({"error": error}) == figures


@pytest.mark.parametrize(("wanted", "statuses"), [(9000, [400]), (7000, [400, 200])])
def test_a_refusal_that_is_due_to_the_reply_does_not_shrink_later_windows(
    http, upstream, name, wanted, statuses
):
    def count_the_reply_too(handler):
        prompt, reply = size(handler.received.json), handler.received.json["max_tokens"]
        text = f"maximum context length is 8192 tokens. ({prompt} in the messages, {reply} in …)"
        seen.append(400 if prompt + reply > 8192 else 200)
        return handler.answer() if seen[-1] == 200 else handler.send_json(400, {"error": text})

    seen, history = [], [*long_chat(10), user()]
    upstream.script += [count_the_reply_too] * len(statuses)
    ask(http, CHAT, history, fields={"max_tokens": wanted}, Session=name)
    assert seen == statuses
    ok(ask(http, CHAT, history, fields={"max_tokens": 200.0}, Session=name))
    assert lengths(upstream)[-1] == len(history)


def test_with_no_limit_named_it_is_the_history_that_shrinks_and_not_the_whole(http, upstream):
    upstream.limit = 4000
    history = [*long_chat(4), user()]
    ok(ask(http, RESPONSES, history, fields={"instructions": "word " * 3300}))
    refused, accepted = lengths(upstream)
    assert refused == 9 > accepted > 2

"""A reply's usage is stored and priced, and corrects the counts of later windows."""

import json
import re
from random import Random
from statistics import median

import pytest
from anthropic.types import Message
from google.genai.types import GenerateContentResponse, GenerateContentResponseUsageMetadata
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from tests.support.api import Session, assistant, call, ok, problem, result, user
from transom.errors import InvalidRequestError

UNKNOWN = {"model": "my-own-model"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50}
WORDS = [
    "the",
    "cat",
    "sat",
    "on",
    "a",
    "warm",
    "mat",
    "and",
    "thought",
    "about",
    "dinner",
    "for",
    "most",
    "of",
    "that",
    "day",
]


def prose(random, words):
    return " ".join(random.choices(WORDS, k=words))


def true_count(window, per_word=1.0):
    """The stand-in provider's own count."""
    words = sum(len(message["content"].split()) for message in window["messages"])
    return round(words * per_word) + 4 * len(window["messages"]) + 3


def converse(session, *, turns=40, per_word=1.0, reports=True, words=40):
    """Yields each window, with the provider's count of it."""
    random, reply = Random(0), {}
    for _ in range(turns):
        new = [*reply.pop("append", []), user(prose(random, random.randint(5, words)))]
        window = session.window(append=new, **reply)
        yield window, (count := true_count(window, per_word))
        reply = {"append": [assistant(prose(random, words))]}
        reply |= {"usage": {"prompt_tokens": count}} if reports else {}


def starts(run):
    return [window["message_ids"][0] for window, _ in run]


def taught(session, usage, reply=None, **options):
    """By how much one report changes the count of the window after it."""
    count = session.window(append=user("word " * 500))["token_count"]
    session.post(messages=[reply or assistant()], usage=usage(count), **options)
    plain = session.window(until=-1)["token_count"]
    return session.window()["token_count"] - plain


def test_the_reply_gets_the_figures_and_a_retry_gives_them_again(http):
    session, body = Session(http), {"messages": [user(), call(), result()], "usage": USAGE}
    first, again = (
        ok(session.request("POST", "/messages", body, headers={"Idempotency-Key": "k"}), 201)
        for _ in range(2)
    )
    reported = {"input_tokens": 1000, "cached_tokens": 0, "output_tokens": 50, "cost_usd": 0.003}
    assert [record.get("reported") for record in first["data"]] == [None, reported, None]
    assert first["data"] == again["data"] == session.records()


def test_a_reply_is_priced_for_its_windows_model(http):
    session = Session(http)
    session.window(append=user(), model="my-own-model", max_tokens=100)
    [record] = session.post(messages=[assistant()], usage=USAGE)["data"]
    assert record["reported"]["cost_usd"] is None


@pytest.mark.parametrize("stride", [0, 0.25])
@pytest.mark.parametrize("per_word", [1.0, 2.2], ids=["estimates are high", "estimates are low"])
def test_counts_come_close_and_stay_high_and_the_cut_never_moves_back(http, per_word, stride):
    policy = {"max_tokens": 1500, "stride": stride}
    session = Session(http, policy=policy, **UNKNOWN)
    run = list(converse(session, per_word=per_word))
    ratios = [window["token_count"] / count for window, count in run[5:]]
    assert min(ratios) >= 1
    assert median(ratios) <= 1.08
    assert max(window["token_count"] for window, _ in run) <= 1500
    assert starts(run) == sorted(starts(run))
    assert len(set(starts(run))) > 1
    assert session.window()["messages"] == run[-1][0]["messages"]


@pytest.mark.parametrize("budget", [1500, 2500, 4000])
def test_a_window_is_still_full_after_estimates_have_proved_far_too_low(http, budget):
    session = Session(http, **UNKNOWN, policy={"max_tokens": 10_000})
    list(converse(session, turns=50, per_word=2.4))
    assert 0.8 * budget < session.window(max_tokens=budget)["token_count"] <= budget


def test_a_correction_fills_more_of_the_context_and_cuts_less_often(http):
    sessions = [Session(http, policy={"max_tokens": 1500, "stride": 0.25}, **UNKNOWN) for _ in "ab"]
    corrected, plain = list(converse(sessions[0])), list(converse(sessions[1], reports=False))
    assert max(count for _, count in corrected) > 1.3 * max(count for _, count in plain)
    assert len(set(starts(corrected))) <= len(set(starts(plain)))
    assert sessions[0].read()["token_count"] == sessions[1].read()["token_count"]
    window = sessions[0].window(include="records")
    assert sum(window["usage"].values()) == window["token_count"]


def test_text_that_no_report_has_measured_keeps_its_estimate(http):
    session = Session(http, policy={"max_tokens": 10**5}, **UNKNOWN)
    *_, (_, count) = converse(session, turns=20, words=400)
    session.post(messages=[assistant()], usage={"prompt_tokens": count})
    before = session.window()["token_count"]
    [dense] = session.append(user("7f3a 9c " * 1000))
    assert session.window()["token_count"] == before + dense["tokens"]
    edited = ok(session.request("PUT", "/messages/0", dense["message"]))
    assert session.window()["token_count"] >= before + dense["tokens"] + edited["tokens"]


@pytest.mark.parametrize(
    "write",
    [
        ("POST", "/messages", {"rewind_from": -1}),
        ("DELETE", "/messages/-1"),
        ("PUT", "/messages/-1", assistant("Hey")),
        ("PUT", "/messages/-2", user("Yo")),
        ("DELETE", "/messages/0"),
    ],
    ids=str,
)
def test_an_edit_does_not_let_a_correction_move_the_cut_back(http, write):
    history = [user("word " * 40), assistant("word " * 40)] * 30
    session = Session(http, messages=history, policy={"max_tokens": 1500}, **UNKNOWN)
    window = session.window(append=user())
    session.post(messages=[assistant()], usage={"prompt_tokens": window["token_count"] // 2})
    assert session.request(*write).is_success
    assert session.window()["message_ids"][0] == window["message_ids"][0]


def test_a_reply_that_is_made_again_keeps_the_correction(http):
    session = Session(http, policy={"max_tokens": 10**5}, **UNKNOWN)
    count = session.window(append=user("word " * 500))["token_count"]
    session.post(messages=[assistant()], usage={"prompt_tokens": count - 200})
    assert session.window(rewind_from=-1)["token_count"] == count - 200


def test_a_correction_is_for_one_session_and_one_model(http):
    session = Session(http, policy={"max_tokens": 10**5}, **UNKNOWN)
    assert taught(session, lambda count: {"prompt_tokens": count - 200}) == -200
    plain = session.window(until=-1)["token_count"]
    assert session.window(model="my-other-model")["token_count"] == plain
    fork = ok(session.request("POST", "/fork", {}), 201)
    assert ok(http.get(f"/v1/sessions/{fork['id']}/window"))["token_count"] == plain


def test_an_exact_count_is_never_corrected(http):
    assert taught(Session(http), lambda count: {"prompt_tokens": count + 30}) == 0


SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed"}


@pytest.mark.parametrize(
    ("usage", "reply"),
    [
        (lambda count: {"input_tokens": 0}, None),
        (lambda count: {"input_tokens": count // 10}, None),
        (lambda count: {"input_tokens": count * 5}, None),
        (lambda count: {"input_tokens": count + 99, "iterations": [{}, {}]}, None),
        (lambda count: {"input_tokens": count + 99}, SEARCH),
    ],
)
def test_a_figure_that_cannot_be_the_windows_is_stored_but_teaches_nothing(http, usage, reply):
    session = Session(http, format="openai_responses", policy={"max_tokens": 10**5}, **UNKNOWN)
    assert taught(session, usage, reply) == 0
    assert "input_tokens" in session.records()[-1]["reported"]


def test_after_another_message_only_the_id_ties_a_reply_to_its_window(http):
    for gives_id in (False, True):
        session = Session(http, policy={"max_tokens": 10**5}, **UNKNOWN)
        window = session.window(append=user("word " * 500))
        session.append(user())
        named = {"window_id": window["window_id"]} if gives_id else {}
        usage = {"prompt_tokens": window["token_count"] - 200}
        session.post(messages=[assistant()], usage=usage, **named)
        assert (session.window()["token_count"] < window["token_count"]) == gives_id


def test_a_reply_to_a_forgotten_window_is_stored_with_a_warning(http):
    session = Session(http)
    first, *_ = (session.window(append=user())["window_id"] for _ in range(9))
    written = session.post(messages=[assistant()], window_id=first)
    assert [warning["code"] for warning in written["warnings"]] == ["window_unknown"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"messages": [user()], "usage": USAGE}, "goes with a reply"),
        ({"messages": [assistant()], "usage": {"tokens": 1}}, "no count of input"),
        ({"messages": [assistant()], "usage": 5}, "usage"),
        ({"messages": [assistant()], "window_id": "last"}, "window_id"),
    ],
)
def test_bad_usage_is_named_and_nothing_is_stored(http, body, says):
    session = Session(http)
    answer = session.request("POST", "/messages", body)
    assert says in problem(answer, 422, "invalid_request")["detail"]
    assert session.messages() == []


@pytest.mark.parametrize(
    "usage",
    [
        {"promptTokens": None, "completionTokens": None},
        {"inputTokenDetails": {}, "outputTokenDetails": {}},
        {"trafficType": "ON_DEMAND"},
        GenerateContentResponseUsageMetadata().model_dump(),
    ],
)
def test_a_report_that_the_provider_left_blank_does_not_cost_the_reply(http, usage):
    [record] = Session(http).post(messages=[assistant()], usage=usage)["data"]
    assert "reported" not in record


def cost(http, model, usage):
    [record] = Session(http, model=model).post(messages=[assistant()], usage=usage)["data"]
    return record["reported"]["cost_usd"]


def test_a_fine_tuned_model_does_not_get_the_price_of_its_base(http):
    base = "gpt-4o-mini-2024-07-18"
    for name in (f"ft:{base}:org::id", f"openai/ft:{base}:org::id", f"openai:ft:{base}:org::id"):
        assert cost(http, name, USAGE) > cost(http, base, USAGE)
    assert cost(http, "ft:gpt-4.1-nano-2025-04-14:org::id", USAGE) is None


def test_an_hour_in_the_cache_costs_the_same_in_either_shape(http):
    written = {"inputTokens": 5, "cacheWriteInputTokens": 1000}
    short, *long = (
        cost(http, "claude-sonnet-4-5", written | more)
        for more in (
            {},
            {"cacheDetails": [{"ttl": "1h", "inputTokens": 1000}]},
            {"cache_creation": {"ephemeral_1h_input_tokens": 1000}},
        )
    )
    assert short < long[0] == long[1]


def test_metrics_count_reported_tokens_under_names_that_no_caller_chose(http, name):
    def reported():
        lines = re.findall(r"^transom_reported_(\S+) (\S+)$", http.get("/metrics").text, re.M)
        return {series: float(value) for series, value in lines if "_total" in series}

    before = reported()
    for model in ("openai/gpt-4o-2024-08-06", name):
        Session(http, model=model).post(messages=[assistant()], usage=USAGE)
    gains = {series: value - before.get(series, 0) for series, value in reported().items()}
    assert {series: gain for series, gain in gains.items() if gain} == {
        f'{kind}_tokens_total{{model="{label}"}}': count
        for label in ("gpt-4o", "other")
        for kind, count in [("input", 1000), ("output", 50)]
    }


TOKENS = {"input_tokens": 1000, "output_tokens": 50}
TEXT = {"type": "output_text", "text": "Hello", "annotations": []}
ANSWERS = {
    "openai_chat": ChatCompletion.construct(choices=[{"message": assistant()}], usage=USAGE),
    "openai_responses": Response.construct(
        object="response", output=[assistant([TEXT]) | {"type": "message"}], usage=TOKENS
    ),
    "anthropic": Message.construct(
        type="message", **assistant([{"type": "text", "text": "Hello"}]), usage=TOKENS
    ),
    "gemini": GenerateContentResponse(
        candidates=[{"content": {"role": "model", "parts": [{"text": "Hello"}]}}],
        usage_metadata={"prompt_token_count": 1000, "candidates_token_count": 50},
    ),
    "bedrock_converse": {
        "output": {"message": assistant([{"text": "Hello"}])},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 1000, "outputTokens": 50},
    },
}


@pytest.mark.parametrize("format", ANSWERS)
def test_the_client_finds_the_usage_and_the_window_by_itself(client, http, name, format):
    client.create_session(
        name, format=format, system_prompt="Hi", policy={"record": True}, **UNKNOWN
    )
    window = client.window(name, max_tokens=100)
    ok(http.post(f"/v1/sessions/{name}/window", json={"max_tokens": 100}))
    [record] = client.append(name, ANSWERS[format]).data
    assert "Hello" in json.dumps(record.message)
    assert (record.reported.input_tokens, record.reported.output_tokens) == (1000, 50)
    recording = client.get_window(name, window.window_id)
    assert (recording.reply_ids, recording.reported) == ([record.id], record.reported)


def test_the_client_does_not_choose_among_several_replies(client, name):
    answer = ChatCompletion.construct(choices=[{"message": assistant()}] * 2, usage=USAGE)
    with pytest.raises(InvalidRequestError, match="2 `choices`"):
        client.append(name, answer, create=True)


def test_the_client_gives_no_reply_the_usage_of_another(client, name):
    history = [user(), ANSWERS["openai_chat"], user(), assistant()]
    assert client.append(name, history, create=True).data[-1].reported is None
    empty = Response.construct(object="response", output=[], usage=TOKENS)
    assert client.append(name, empty).data == []


def test_a_call_with_the_callers_own_key_can_still_be_repeated(client, name):
    client.window(name, append=user(), create=True)
    first, again = (client.append(name, assistant(), idempotency_key="k") for _ in range(2))
    assert first == again

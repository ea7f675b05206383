"""The real SDKs run a tool loop through the proxy."""

import anthropic
import openai
import pytest

from tests.support.api import ok, user
from tests.support.proxying import MODELS, records, stored
from tests.support.upstream import CHAT, MESSAGES, RESPONSES

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FOUND = "It is mild there, with some rain in the afternoon. " * 8
PROMPT = "Be brief."
# The SDKs add these to what they accumulate.
ADDED = ("index", "parsed", "parsed_arguments", "parsed_output")


def plain(value):
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(warnings=False))
    if isinstance(value, dict):
        return {k: plain(v) for k, v in value.items() if v is not None and k not in ADDED}
    return [plain(each) for each in value] if isinstance(value, list) else value


def chat_step(sdk, history, streams):
    tool = {"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}}
    messages = [{"role": "system", "content": PROMPT}, *history]
    request, events = {"model": MODELS[CHAT], "messages": messages, "tools": [tool]}, []
    if streams:
        with sdk.chat.completions.stream(**request, stream_options={"include_usage": True}) as s:
            events, answer = [plain(event) for event in s], s.get_final_completion()
    else:
        answer = sdk.chat.completions.create(**request)
    reply = plain(answer.choices[0].message)
    calls = reply.get("tool_calls", ())
    return (
        events,
        [reply],
        [{"role": "tool", "tool_call_id": c["id"], "content": FOUND} for c in calls],
    )


def responses_step(sdk, history, streams):
    tool = {"type": "function", "name": "look_up", "parameters": SCHEMA}
    request = {
        "model": MODELS[RESPONSES],
        "instructions": PROMPT,
        "input": history,
        "tools": [tool],
    }
    events = []
    if streams:
        with sdk.responses.stream(**request) as stream:
            events, answer = [plain(event) for event in stream], stream.get_final_response()
    else:
        answer = sdk.responses.create(**request)
    reply = plain(answer.output)
    ids = [item["call_id"] for item in reply if item["type"] == "function_call"]
    return (
        events,
        reply,
        [{"type": "function_call_output", "call_id": i, "output": FOUND} for i in ids],
    )


def messages_step(sdk, history, streams):
    request = {"model": MODELS[MESSAGES], "max_tokens": 100, "system": PROMPT, "messages": history}
    request["tools"], events = [{"name": "look_up", "input_schema": SCHEMA}], []
    if streams:
        with sdk.messages.stream(**request) as stream:
            events, answer = [plain(event) for event in stream], stream.get_final_message()
    else:
        answer = sdk.messages.create(**request)
    blocks = plain(answer.content)
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": each, "content": FOUND} for each in ids]
    return events, [{"role": "assistant", "content": blocks}], [user(results)] if ids else []


STEPS = {CHAT: chat_step, RESPONSES: responses_step, MESSAGES: messages_step}


def run_loop(api, url, upstream, *, streams, steps, limit=10**9, headers=None):
    """Returns the history and the events, as the client saw them."""
    upstream.reset()
    upstream.steps, upstream.thinks, upstream.limit = steps, True, limit
    kind = anthropic.Anthropic if api is MESSAGES else openai.OpenAI
    history, seen, results = [], [], [user("How is the weather?")]
    with kind(base_url=url, api_key="sk-provider", max_retries=0, default_headers=headers) as sdk:
        while results:
            history += results
            events, reply, results = STEPS[api](sdk, history, streams)
            history, seen = history + reply, seen + events
    return history, seen


@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
def test_a_client_sees_what_it_would_directly_and_the_session_has_what_its_sdk_built(
    api, streams, upstream, proxy, http, name
):
    direct = run_loop(api, upstream.url, upstream, streams=streams, steps=2)
    sent_directly = [each.body for each in upstream.received]
    url, headers = f"{proxy.url}/proxy/main", {"Transom-Session": name}
    history, events = run_loop(api, url, upstream, streams=streams, steps=2, headers=headers)

    assert (history, events) == direct
    assert bool(events) == streams
    assert [each.body for each in upstream.received] == sent_directly
    assert plain(stored(http, name)) == [{"role": "system", "content": PROMPT}, *history]
    reports = [record["reported"] for record in records(http, name) if "reported" in record]
    assert [report["output_tokens"] for report in reports] == [5, 5, 5]
    assert ok(http.get(f"/v1/sessions/{name}/branches"))["data"] == []


@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
def test_a_loop_that_outgrows_the_model_fails_directly_and_succeeds_through_the_proxy(
    api, streams, upstream, proxy, http, name
):
    loop = {"streams": streams, "steps": 12, "limit": 1500}
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)):
        run_loop(api, upstream.url, upstream, **loop)
    url, headers = f"{proxy.url}/proxy/main", {"Transom-Owner": name}
    history, _ = run_loop(api, url, upstream, **loop, headers=headers)

    assert len(upstream.refusals) == 1, "The session remembers the limit."
    [session] = ok(http.get("/v1/sessions", params={"owner": name}))["data"]
    assert plain(stored(http, session["id"]))[1:] == history

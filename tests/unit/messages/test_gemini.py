"""Gemini's format: what is kept, how calls find their responses, and conversion."""

import base64
import json

import pytest
from google.genai import types
from hypothesis import given, settings

from tests.support import gemini, gemini_rules, histories
from tests.support.any_format import entries_of, judged
from tests.support.data import recorded
from tests.support.gemini import (
    CODE,
    FORMAT,
    IMAGE,
    MODEL,
    OLD_MODEL,
    OUTCOME,
    SIGNED,
    THOUGHT,
    call,
    dumped,
    model,
    response,
    step,
    user,
)
from tests.support.windows import Rows, mostly_served, outcome
from transom import trim_messages
from transom.errors import InvalidRequestError
from transom.messages import FORMATS

HI = user("Hi")
PLACEHOLDER = {"thoughtSignature": "skip_thought_signature_validator"}
WHOLE = [
    user("See", IMAGE),
    model(THOUGHT, CODE | SIGNED, OUTCOME, {"toolCall": {"id": "s"}}, call("a"), call()),
    user(response("a", parts=[IMAGE]), response()),
    model("Done.", {"text": ""} | SIGNED),
    user("Thanks"),
]


def outputs_by_call(history):
    """Each call's arguments with the result that it was paired with."""
    messages = judged(history, FORMAT, "openai_chat").messages
    said = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    calls = [call for each in messages for call in each.get("tool_calls", ())]
    return {json.loads(call["function"]["arguments"])["n"]: said[call["id"]] for call in calls}


@pytest.mark.parametrize("history", [WHOLE, [dumped(content) for content in WHOLE]])
def test_a_sound_history_comes_back_as_it_was_sent_in_either_spelling(history):
    made = judged(history, FORMAT)
    assert (made.messages, made.system, made.warnings) == (history, None, [])


def test_each_recorded_request_comes_back_unchanged():
    rows = [row for row in recorded("more_providers") if row["format"] == FORMAT]
    changed = []
    for row in rows:
        contents, system = row["request"]["contents"], row["request"].get("systemInstruction")
        history = [{"role": "system", "content": system}] * bool(system) + contents
        made = judged(history, FORMAT, model=row["model"], max_tokens=10**6, types=False)
        if (made.messages, made.system) != (contents, system):
            changed.append(row["source"])
    assert len(rows) > 300
    assert not changed


@pytest.mark.parametrize(
    ("call_ids", "response_ids", "paired"),
    [
        ("ab", "ba", {0: "second", 1: "first"}),
        ("  ", "  ", {0: "first", 1: "second"}),
        ("ab", "  ", {0: "first", 1: "second"}),
        ("  ", "yz", {0: "first", 1: "second"}),
        ("ab", "b ", {0: "second", 1: "first"}),
    ],
)
def test_responses_pair_by_id_or_else_by_name_and_order(call_ids, response_ids, paired):
    calls = [call(call_id.strip(), n=n) for n, call_id in enumerate(call_ids)]
    answers = map(response, map(str.strip, response_ids), ("first", "second"))
    history = [HI, model(*calls), user(*answers)]
    assert outputs_by_call(history) == paired
    assert judged(history, FORMAT).messages == history


def test_a_late_response_finds_its_call_by_id_past_another_of_that_name():
    history = [HI, model(call("a", n=0)), HI, model(call("b", n=1)), user(response("a", "late"))]
    assert outputs_by_call(history) == {0: "late", 1: "[no result was recorded for this call]"}


@mostly_served
@settings(max_examples=40)
@given(history=gemini.histories, policy=histories.policies(2500))
def test_pairing_by_name_is_the_same_when_the_history_is_read_in_pieces(history, policy):
    entries, options = entries_of(history, FORMAT), {"model": MODEL, "accepted": False, **policy}
    whole = outcome(entries, FORMAT, **options)
    pieces = outcome(entries, FORMAT, rows=Rows(entries, page=2), **options)
    assert getattr(pieces, "messages", pieces) == getattr(whole, "messages", whole)


def test_a_steps_responses_come_in_one_turn_with_a_stand_in_for_each_that_is_missing():
    calls = model(call(), call(name="list"), call("c", "read"))
    made = judged([HI, calls, user(response()), user("Wait"), user(response(name="list"))], FORMAT)
    error = {"error": "[no result was recorded for this call]"}
    missing = {"functionResponse": {"id": "c", "name": "read", "response": error}}
    answers = user(response(), response(name="list"), missing)
    assert made.messages == [HI, calls, answers, user("Wait")]


def test_all_system_text_goes_to_the_system_instruction_and_the_window_opens_on_the_user():
    first, later = histories.say("system", "Be brief."), {**user("Be kind."), "role": "system"}
    made = judged([first, model("Hello"), HI, later, model("Yes?")], FORMAT)
    assert made.system == {"parts": [{"text": "Be brief."}, {"text": "Be kind."}]}
    assert made.messages == [HI, model("Yes?")]


def test_a_response_stays_an_object_when_it_is_cut_or_cleared():
    old = [model(call("a")), user(response("a", "x " * 900, parts=[IMAGE]))]
    history = [HI, *old, *step("b", text=["row"] * 900), model("Done.")]
    made = judged(history, FORMAT, keep_tool_results=1, stride=0, max_result_tokens=50)
    assert made.messages[2] == user(response("a", "[result cleared]"))
    cut = made.messages[4]["parts"][0]["functionResponse"]["response"]["output"]
    assert cut.startswith('{"output":["row"')
    assert "characters truncated" in cut


def test_stripped_thinking_leaves_the_placeholder_on_a_steps_first_call():
    history = [HI, model(THOUGHT, call("a"), call("b")), step("a", "b")[1]]
    first, second = judged(history, FORMAT, thinking="strip").messages[1]["parts"]
    assert first == call("a") | PLACEHOLDER
    assert second.keys() == {"functionCall"}


def test_an_unsigned_call_gets_the_placeholder_only_for_a_model_that_needs_one():
    unsigned = {"functionCall": {"name": "look", "args": {}}}
    history = [HI, model(unsigned), user(response())]
    assert judged(history, FORMAT, model=OLD_MODEL).messages == history
    assert judged(history, FORMAT).messages[1] == model(unsigned | PLACEHOLDER)


@pytest.mark.parametrize("source", histories.FORMATS)
def test_another_providers_step_is_signed_and_answered_in_the_order_of_its_calls(source):
    history = [histories.say("user", [histories.image(source)]), *histories.calls(source, "a", "b")]
    made = judged(history + histories.results(source, "b", "a"), source, FORMAT)
    first, second = ({"functionCall": call(i, z=1, a=2)["functionCall"]} for i in "ab")
    answers = user(response("a"), response("b"))
    assert made.messages == [user(IMAGE), model(first | PLACEHOLDER, second), answers]


def test_the_sdks_objects_are_messages_and_tools_and_their_bytes_convert_intact():
    data = b"%PDF-\xff\xfe\xfd\xfb\xff"
    content = types.UserContent([types.Part.from_bytes(data=data, mime_type="application/pdf")])
    tool = types.Tool(function_declarations=[types.FunctionDeclaration(name="look")])
    [kept] = trim_messages([content], 2000, format=FORMAT, model=MODEL, tools=[tool])
    assert types.Content.model_validate(kept).parts == content.parts
    [block] = judged([kept], FORMAT, "anthropic").messages[0]["content"]
    assert base64.b64decode(block["source"]["data"], validate=True) == data


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {FORMAT}))
def test_another_formats_session_says_that_a_message_is_geminis(format):
    for message in (*WHOLE, dumped(HI), {"parts": [{"text": "Hi"}]}):
        with pytest.raises(InvalidRequestError, match="belongs to the gemini format"):
            entries_of([message], format)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (histories.say("user", "Hi"), "lacks `parts`"),
        (histories.calls("openai_chat", "a")[0], "openai_chat"),
        ({**HI, "role": "assistant"}, "unknown role"),
        ({"role": "user", "parts": ["Hi"]}, "list of objects"),
        ({**user(IMAGE), "role": "system"}, "not text"),
        (user(call()), "only the model"),
        (model(response()), "only a user"),
        (model({"functionCall": {"args": {}}}), "string `name`"),
        (user({"function_response": {"name": "f", "response": "7"}}), "object `response`"),
    ],
)
def test_a_malformed_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(InvalidRequestError, match=f"position 1 .*{cause}"):
        entries_of([HI, message], FORMAT)


@pytest.mark.parametrize(
    ("contents", "fault"),
    [
        (step("a"), "follows neither"),
        ([HI, model(call(), call()), user(response())], "each call once"),
        ([HI, model(call("a")), user(response("b"))], "each call once"),
        ([HI, user(response())], "follows no call"),
        ([user({"text": None})], "empty part"),
        ([HI, model({"functionCall": {"name": "look"}}), user(response())], "signature"),
        ([user({"type": "text", "text": "Hi"})], "Extra inputs"),
    ],
)
def test_the_checker_finds_each_fault(contents, fault):
    [found] = gemini_rules.violations(contents, signed=True) + gemini_rules.type_errors(contents)
    assert fault in found

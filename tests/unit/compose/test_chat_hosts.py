"""Thought signatures, prefixes and empty lists in Chat Completions, and names in other formats."""

import pytest

from tests.support import ai_sdk, gemini
from tests.support.any_format import judged
from tests.support.damage import CHAT, HI, signed_call
from tests.support.histories import calls, results, say, tool_step
from tests.support.windows import window
from tests.unit.compose.test_dialects import (
    CLAUDE,
    GEMINI,
    GROQ,
    MISTRAL,
    NEMO,
    NOVA,
    changes,
    sent,
)

PLACEHOLDER = {"google": {"thought_signature": "skip_thought_signature_validator"}}
SIGNED = [HI, signed_call("a"), *results(CHAT, "a")]


def extras_of(made):
    return [call.get("extra_content") for call in made.messages[1]["tool_calls"]]


@pytest.mark.parametrize("fields", [{}, {"reasoning_content": "Hmm."}])
def test_a_switch_to_gemini_3_in_a_tool_loop_gives_the_first_call_the_placeholder(fields):
    history = [HI, calls(CHAT, "a", "b")[0] | fields, *results(CHAT, "a", "b")]
    made = sent(gemini.MODEL, history)
    assert (extras_of(made), changes(made)[1]) == ([PLACEHOLDER, None], ["repaired"])
    assert sent(GEMINI, history).messages == history


def test_a_call_that_is_converted_for_gemini_3_gets_the_placeholder():
    made = sent(gemini.MODEL, [HI, *tool_step("anthropic", "a")], "anthropic", output=CHAT)
    assert extras_of(made) == [PLACEHOLDER]


def test_a_signature_is_kept_and_counted():
    made, plain = sent(gemini.MODEL, SIGNED), sent(gemini.MODEL, [HI, *tool_step(CHAT, "a")])
    assert made.messages == SIGNED
    assert made.token_count >= plain.token_count + 100


def test_a_call_that_a_gateway_signed_in_its_own_way_is_left_alone():
    details = [{"type": "reasoning.encrypted", "data": "c2ln", "format": "google-gemini-v1"}]
    openrouter, litellm = calls(CHAT, "a")[0] | {"reasoning_details": details}, calls(CHAT, "a")[0]
    litellm["tool_calls"][0]["provider_specific_fields"] = {"thought_signature": "c2ln"}
    history = [HI, openrouter, *results(CHAT, "a"), litellm, *results(CHAT, "a")]
    assert window(history, model=f"google/{gemini.MODEL}").messages == history


def test_stripping_thinking_leaves_the_placeholder_only_where_it_is_needed():
    assert extras_of(sent(gemini.MODEL, SIGNED, thinking="strip")) == [PLACEHOLDER]
    assert extras_of(sent(GEMINI, SIGNED, thinking="strip")) == [None]


@pytest.mark.parametrize("model", [MISTRAL, GROQ])
def test_a_host_that_refuses_unknown_fields_is_sent_no_signature(model):
    made = sent(model, SIGNED)
    assert (extras_of(made), made.codes) == ([None], ["thinking_removed"])


def test_only_mistrals_last_message_keeps_its_prefix():
    start = say("assistant", "Well,")
    made = sent(MISTRAL, [HI, start | {"prefix": True}] * 2)
    assert made.messages == [HI, start, HI, start | {"prefix": True}]
    assert (changes(made), made.codes) == ([[], ["repaired"], [], []], [])


@pytest.mark.parametrize("model", [MISTRAL, NEMO])
def test_mistral_takes_the_empty_lists_that_its_sdk_writes(model):
    call, reply = calls(CHAT, "KikbB849t")[0], say("assistant", "So.")
    answer = results(CHAT, "KikbB849t")
    history = [HI, call | {"content": []}, *answer, reply | {"tool_calls": []}, HI]
    assert sent(model, history).messages == history
    assert window(history).messages == [HI, call, *answer, reply, HI]


def test_a_call_in_the_ai_sdks_format_gets_a_legal_name_and_an_object_as_input():
    def step(name, arguments):
        call = ai_sdk.call("a", toolName=name, input=arguments)
        return [HI, ai_sdk.assistant(call), ai_sdk.tool(ai_sdk.result("a") | {"toolName": name})]

    history = step("files.read", "{cut")
    assert sent(CLAUDE, history, ai_sdk.FORMAT).messages == step("files_read", {"input": "{cut"})
    (call,) = sent(MISTRAL, history, ai_sdk.FORMAT, output=CHAT).messages[1]["tool_calls"]
    assert call["function"] == {"name": "files_read", "arguments": '{"input":"{cut"}'}


def test_a_call_in_geminis_format_gets_a_legal_name_and_so_does_its_response():
    def step(name):
        call, response = gemini.call(name=name), gemini.response(name=name)
        return [gemini.user("Hi"), gemini.model(call), gemini.user(response)]

    assert judged(step("read file"), gemini.FORMAT).messages == step("read_file")
    assert judged(step("files.read"), gemini.FORMAT).messages == step("files.read")


def test_the_users_messages_after_a_result_are_merged_in_the_ai_sdks_format():
    history = [HI, *ai_sdk.step("a"), ai_sdk.user("One"), ai_sdk.user("Two")]
    assert sent(NOVA, history, ai_sdk.FORMAT).messages == [*history[:3], ai_sdk.user("One", "Two")]

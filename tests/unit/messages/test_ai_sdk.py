"""The AI SDK's `ModelMessage`: what is kept, mended, converted and counted."""

import pytest

from tests.support import ai_sdk_rules, converse, histories
from tests.support.ai_sdk import (
    BUILT_IN,
    FILE,
    FORMAT,
    IMAGE,
    OUTPUTS,
    THOUGHT,
    ask,
    assistant,
    call,
    decide,
    result,
    step,
    tool,
    user,
)
from tests.support.any_format import entries_of, judged
from tests.support.histories import say
from transom import trim_messages
from transom.errors import InvalidRequestError
from transom.messages import FORMATS
from transom.messages.formats import guess_format
from transom.summaries.transcript import Transcript
from transom.tokens.models import default_models

HI = user("Hi")
OTHERS = [*histories.FORMATS, converse.FORMAT]
STAND_IN = {"type": "error-text", "value": "[no result was recorded for this call]"}


def test_a_sound_history_comes_back_as_it_was_stored():
    history = [
        say("system", "Be brief.") | {"providerOptions": {"openai": {"a": 1}}},
        user("See", IMAGE, FILE),
        assistant(THOUGHT, *(call(str(n)) for n in range(len(OUTPUTS)))),
        tool(*(result(str(n), output) for n, output in enumerate(OUTPUTS))),
        BUILT_IN,
    ]
    made = judged(history, FORMAT, max_tokens=10**6)
    assert (made.messages, made.warnings) == (history, [])


MENDED = {
    "empty": ([user()], say("user", "[empty message]")),
    "null": ([HI | {"providerOptions": None}], HI),
    "part": ([say("system", HI["content"])], say("system", "Hi")),
    "orphan": ([HI, tool(result("a"))], HI),
    "approval": ([HI, tool(decide("a"))], HI),
    "unanswered": ([HI, assistant(call("a"), ask("a"))], tool(result("a", STAND_IN))),
}


@pytest.mark.parametrize("rule", MENDED)
def test_what_the_sdk_refuses_is_mended(rule):
    history, last = MENDED[rule]
    assert [found.partition(":")[0] for found in ai_sdk_rules.violations(history)] == [rule]
    assert judged(history, FORMAT).messages[-1] == last


ASKED = [HI, assistant(call("a"), ask("a"), call("b"), ask("b"))]
DECISIONS = (decide("a"), decide("b", approved=False))


def test_calls_that_the_last_message_decides_are_left_for_the_sdk_to_run():
    for answers in ([tool(*DECISIONS)], list(map(tool, DECISIONS))):
        made = judged(ASKED + answers, FORMAT)
        assert (made.messages, made.warnings) == ([*ASKED, tool(*DECISIONS)], [])


def test_an_approved_call_that_never_ran_gets_a_stand_in_once_the_talk_goes_on():
    made = judged([*ASKED, tool(*DECISIONS), HI], FORMAT)
    assert made.messages[2] == tool(*DECISIONS, result("a", STAND_IN), result("b", STAND_IN))


def test_a_call_its_approval_and_its_result_are_dropped_together():
    history = [*ASKED, tool(*DECISIONS), step("a", "b")[1], assistant("Done.")]
    kept = {tuple(judged(history, FORMAT, max_messages=n, stride=0).kept) for n in range(1, 6)}
    assert kept == {(4,), (0, 1, 2, 3, 4)}


def test_a_renamed_call_is_renamed_in_its_request_for_approval():
    body = assistant(call("a"), ask("a"))
    FORMATS[FORMAT].read(body).calls[0].id_slot.set("z")
    assert [part["toolCallId"] for part in body["content"]] == ["z", "z"]


def test_a_provider_executed_call_needs_no_result_and_is_not_converted():
    history = [HI, assistant("Searching.", call("p", providerExecuted=True)), HI, BUILT_IN]
    assert judged(history, FORMAT).messages == history
    made = judged(history, FORMAT, "openai_chat")
    assert made.messages[1::2] == [say("assistant", "Searching."), say("assistant", "One.")]
    assert set(made.codes) == {"not_convertible"}


@pytest.mark.parametrize(("kind", "becomes"), [("json", "text"), ("error-json", "error-text")])
def test_a_json_output_is_cleared_or_cut_as_text(kind, becomes):
    history = [HI, assistant(call("a")), tool(result("a", OUTPUTS[1] | {"type": kind})), *step("b")]
    cleared = judged(history, FORMAT, keep_tool_results=1, stride=0).messages[2]
    assert cleared == tool(result("a", {"type": becomes, "value": "[result cleared]"}))
    cut = judged(history, FORMAT, max_result_tokens=40).messages[2]["content"][0]["output"]
    assert cut["type"] == becomes
    assert "characters truncated" in cut["value"]


def test_reasoning_is_stripped_with_the_ids_that_would_require_it():
    text = {"type": "text", "text": "So.", "providerOptions": {"openai": {"itemId": "m", "a": 1}}}
    made = judged([HI, assistant(THOUGHT, text)], FORMAT, thinking="strip")
    assert made.messages[1] == assistant(text | {"providerOptions": {"openai": {"a": 1}}})


@pytest.mark.parametrize("other", OTHERS)
def test_text_images_and_calls_survive_a_conversion_and_back(other):
    unlabelled = {"type": "image", "image": histories.PIXEL}
    there = judged([user("See", unlabelled), *step("a", "b")], FORMAT, other)
    back = judged(there.messages, other, FORMAT)
    assert back.messages == [user("See", IMAGE), *step("a", "b")]
    assert there.warnings == back.warnings == []


@pytest.mark.parametrize("other", OTHERS)
def test_a_message_in_the_wrong_session_is_told_its_format(other):
    for message in (user(IMAGE), user(FILE), assistant(THOUGHT), tool(decide("a")), *step("a")):
        assert guess_format(message) == FORMAT
        with pytest.raises(InvalidRequestError, match=f"belongs to the {FORMAT} format"):
            entries_of([message], other)
    for message in judged([user(IMAGE), *step("a")], FORMAT, other).messages:
        with pytest.raises(InvalidRequestError, match=f"belongs to the {other} format"):
            entries_of([message], FORMAT)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "user", "parts": HI["content"]}, "UIMessage"),
        (assistant({"type": "tool-call", "toolCallId": "a", "toolName": "f", "args": {}}), "args"),
        (user({"type": "image", "image": {"0": 137}}), "base64 or a URL"),
        (user(call("a")), "a user message may not"),
    ],
)
def test_another_of_the_sdks_shapes_is_refused_with_the_cause(message, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        entries_of([message], FORMAT)


def test_search_and_summaries_read_the_words_and_no_bytes():
    history = [user("Hi", IMAGE), assistant(call("a")), tool(result("a", OUTPUTS[4]))]
    entries, transcript = entries_of(history, FORMAT), Transcript(FORMATS[FORMAT])
    assert [entry.search_text for entry in entries] == ["Hi", 'look {"z":1}', '{"code":7}']
    read = "\n".join(transcript.entry(entry.body) for entry in entries)
    assert all(text in read for text in ("Hi", "[image]", 'look({"z":1})', '{"code":7}'))


def test_tools_cost_the_same_by_name_in_a_list_and_in_openais_shape():
    def cost(tools, choice=None):
        counter = default_models().counter("gpt-4o", FORMAT)
        return counter.request(has_system=False, tools=tools, tool_choice=choice).tokens

    schema = {"type": "object", "properties": {"place": {"type": "string"}}}
    named = {"type": "function", "name": "look", "description": "Looks."}
    by_name = {"look": {"description": "Looks.", "inputSchema": {"jsonSchema": schema}}}
    theirs = [named | {"parameters": schema}]
    assert cost(by_name) == cost([named | {"inputSchema": schema}]) == cost(theirs) > cost([named])
    forced = cost(by_name, {"type": "tool", "toolName": "look"})
    assert forced == cost(theirs, {"type": "function", "name": "look"}) > cost(theirs)
    assert cost({"search": {"type": "provider", "id": "openai.web_search"}}) > 4_500


@pytest.mark.parametrize(
    ("tagged", "plain"),
    [
        ({"type": "data", "data": "JVBERi0="}, "JVBERi0="),
        ({"type": "url", "url": "https://example.com/a.pdf"}, "https://example.com/a.pdf"),
        ({"type": "text", "text": "Notes"}, "Tm90ZXM="),
    ],
)
def test_a_file_of_version_7_reads_as_its_untagged_twin(tagged, plain):
    def read(data):
        [media] = FORMATS[FORMAT].read(user(FILE | {"data": data})).media
        return media.kind, media.media_type, media.data, media.url

    assert read(tagged) == read(plain)


@pytest.mark.parametrize(
    "data", [{"openai": "file-1"}, {"type": "reference", "reference": {"openai": "file-1"}}]
)
def test_a_providers_own_file_is_kept_and_priced_as_one_that_cannot_be_seen(data):
    message, remote = user(FILE | {"data": data}), user(FILE | {"data": "https://example.com/a"})
    assert trim_messages([message], format=FORMAT, model="gpt-5") == [message]
    assert entries_of([message], FORMAT)[0].tokens == entries_of([remote], FORMAT)[0].tokens

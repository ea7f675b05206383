"""Bedrock's Converse: what is kept, mended, converted and counted."""

import base64
import json

import pytest

from benchmarks import counting
from tests.support import converse_rules, histories
from tests.support.any_format import entries_of, judged
from tests.support.converse import (
    BUILT_IN,
    CACHE_POINT,
    CLAUDE,
    FORMAT,
    IMAGE,
    NOVA,
    REDACTED,
    THOUGHT,
    assistant,
    document,
    result,
    step,
    use,
    user,
)
from tests.support.data import recorded
from transom import trim_messages
from transom.errors import InvalidRequestError
from transom.messages import FORMATS
from transom.messages.formats import guess_format
from transom.summaries.transcript import Transcript
from transom.tokens.models import default_models

HI = user("Hi")
SPEC = {"toolSpec": {"name": "look", "description": "Looks.", "inputSchema": {"json": {"a": 1}}}}


def test_a_sound_history_comes_back_as_it_was_stored():
    history = [
        user("Read", document(), IMAGE, CACHE_POINT, {"novelBlock": {"a": 1}}),
        assistant(THOUGHT, REDACTED, use("a"), use("b")),
        user(result("b", {"json": {"n": 1}}), result("a", IMAGE), CACHE_POINT, "And this."),
        BUILT_IN,
    ]
    made = judged(history, FORMAT, types=False)
    assert (made.messages, made.system, made.warnings) == (history, [], [])


def test_all_system_content_goes_to_the_system_field():
    marked = {"role": "system", "content": [{"text": "Two."}, CACHE_POINT]}
    history = [{"role": "system", "content": "One."}, HI, marked, assistant("Hello")]
    made = judged(history, FORMAT, model=NOVA)
    assert made.system == [{"text": "One."}, {"text": "Two."}, CACHE_POINT]
    assert made.messages == [HI, assistant("Hello")]


def test_a_window_starts_with_the_user_unless_told_otherwise():
    history = [assistant("Welcome"), HI]
    assert judged(history, FORMAT).messages == [HI]
    assert judged(history, FORMAT, start_on="any").messages == history


CALLED, EMPTY = [HI, assistant(use("a"))], "[empty message]"
MENDED = {
    "blank": ([user(" ", "Hi")], HI),
    "empty": ([user(CACHE_POINT)], user(EMPTY)),
    "error": (
        [*CALLED, user(result("a", status="error"))],
        user(result("a", EMPTY, status="error")),
    ),
    "json": ([*CALLED, user(result("a", {"json": [1]}))], user(result("a", "[1]"))),
    "order": ([*CALLED, user("So", result("a", "1"))], user(result("a", "1"), "So")),
    "reasoning": ([HI, assistant("So", THOUGHT, CACHE_POINT)], assistant("So")),
    "document": ([user(document())], user(document(), "[see the attached document]")),
    "title": ([user("Hi", document("a_b  c.txt"))], user("Hi", document("a-b c-txt"))),
    "pairing": (
        CALLED,
        user(result("a", "[no result was recorded for this call]", status="error")),
    ),
}


@pytest.mark.parametrize("rule", MENDED)
def test_what_converse_refuses_is_mended(rule):
    history, last = MENDED[rule]
    assert [found.partition(":")[0] for found in converse_rules.violations(history)] == [rule]
    assert judged(history, FORMAT).messages[-1] == last


def test_a_call_gets_a_legal_id_name_and_input():
    history = [HI, assistant(use("a|b", name="files.read", input="{cut")), user(result("a|b", "1"))]
    assert len(converse_rules.violations(history)) == 3
    made = judged(history, FORMAT).messages[1]["content"][0]["toolUse"]
    assert (made["name"], made["input"]) == ("files_read", {"input": "{cut"})


def test_botocore_refuses_a_field_that_a_window_leaves_out():
    history = [{"role": "user", "content": "Hi", "id": "m1"}]
    assert converse_rules.type_errors(history)
    assert judged(history, FORMAT).messages == [HI]


def test_cache_points_are_limited_added_and_stripped():
    history = [user("One", CACHE_POINT, "Two", CACHE_POINT), assistant("So")] * 3 + [HI]
    tools = {"tools": [SPEC, CACHE_POINT]}
    kept = judged(history, FORMAT, extras={"tools": tools}).messages
    assert kept == [user("One", "Two"), history[1], user("One", "Two", CACHE_POINT), *history[3:]]
    assert "cachePoint" not in str(judged(history, FORMAT, cache_marks="strip").messages)
    made = judged([{"role": "system", "content": "Be brief."}, HI], FORMAT, cache_marks="auto")
    assert made.system == [{"text": "Be brief."}, CACHE_POINT]
    assert made.messages == [user("Hi", CACHE_POINT)]


def test_a_json_result_is_cleared_or_cut_as_text():
    long = {"json": {"rows": ["row"] * 500}}
    history = [*CALLED, user(result("a", long), CACHE_POINT), *step("b")]
    cleared = judged(history, FORMAT, keep_tool_results=1, stride=0).messages[2]
    assert cleared == user(result("a", "[result cleared]"), CACHE_POINT)
    cut = judged(history, FORMAT, max_result_tokens=40).messages[2]["content"][0]
    (block,) = cut["toolResult"]["content"]
    assert list(block) == ["text"]
    assert "characters truncated" in block["text"]


@pytest.mark.parametrize("other", histories.FORMATS)
def test_text_images_and_calls_survive_a_conversion_and_back(other):
    history = [user("See", IMAGE), *step("a", "b")]
    there = judged([*history[:2], user(*history[2]["content"], CACHE_POINT)], FORMAT, other)
    back = judged(there.messages, other, FORMAT)
    assert (back.messages, there.warnings, back.warnings) == (history, [], [])


def test_files_of_one_name_become_documents_of_two():
    files = [{"file_data": f"data:application/pdf;base64,{data}"} for data in ("AAAA", "BBBB")]
    message = histories.say("user", [{"type": "file", "file": file} for file in files])
    one, other, _ = judged([message], "openai_chat", FORMAT).messages[0]["content"]
    assert one["document"]["name"] != other["document"]["name"]


@pytest.mark.parametrize("other", histories.FORMATS)
def test_a_message_in_the_wrong_session_is_told_its_format(other):
    for message in (HI, user(IMAGE), *step("a")):
        assert guess_format(message) == FORMAT
        with pytest.raises(InvalidRequestError, match=f"belongs to the {FORMAT} format"):
            entries_of([message], other)
    for message in (*histories.tool_step(other, "a"), user(histories.image(other))):
        with pytest.raises(InvalidRequestError, match=f"belongs to the {other} format"):
            entries_of([message], FORMAT)


def test_search_and_summaries_read_the_words_and_no_bytes():
    history = [user("Hi", IMAGE, CACHE_POINT), CALLED[1], user(result("a", {"json": {"k": "v"}}))]
    entries, transcript = entries_of(history, FORMAT), Transcript(FORMATS[FORMAT])
    assert [entry.search_text for entry in entries] == ["Hi", 'look {"z":1}', '{"k":"v"}']
    read = "\n".join(transcript.entry(entry.body) for entry in entries)
    assert all(text in read for text in ("Hi", "[image]", 'look({"z":1})', '{"k":"v"}'))


def test_trim_messages_takes_and_gives_bytes_as_boto3_does():
    picture = {"image": {"format": "png", "source": {"bytes": base64.b64decode(histories.PIXEL)}}}
    history = [user("See", picture), CALLED[1], user(result("a", picture))]
    assert trim_messages(history, model=NOVA, format=FORMAT) == history


def test_tools_cost_the_same_as_a_list_as_a_tool_config_and_in_anthropics_shape():
    def cost(tools, choice=None):
        counter = default_models().counter(CLAUDE, FORMAT)
        return counter.request(has_system=False, tools=tools, tool_choice=choice).tokens

    theirs = [{"name": "look", "description": "Looks.", "input_schema": {"a": 1}}]
    assert cost([SPEC], {"auto": {}}) == cost({"tools": [SPEC, CACHE_POINT]}) == cost(theirs)
    forced = cost({"tools": [SPEC], "toolChoice": {"tool": {"name": "look"}}})
    assert forced == cost(theirs, {"type": "tool", "name": "look"}) > cost(theirs)


def test_recorded_requests_come_back_unchanged():
    """One opens on the assistant, which needs `start_on: any`."""
    rows = [row for row in recorded("more_providers") if row["format"] == FORMAT]
    assert len(rows) > 100
    for row in rows:
        messages, system = row["request"]["messages"], row["request"].get("system") or []
        prompt = [{"role": "system", "content": system}] * bool(system)
        made = judged(
            prompt + messages, FORMAT, model=row["model"], max_tokens=10**6, start_on="any"
        )
        assert json.dumps([made.system, made.messages]) == json.dumps([system, messages])


def recorded_score(*, held_out):
    samples = counting.measure_converse(recorded("more_providers"))
    score = counting.scores([s for s in samples if s.held_out == held_out])[counting.CONVERSE]
    assert score.requests > 30
    return score


@pytest.mark.parametrize("held_out", [False, True])
def test_counts_of_recorded_requests_are_seldom_low(held_out):
    score = recorded_score(held_out=held_out)
    assert score.low <= 0.02 * score.requests


def test_counts_are_not_far_above_those_that_they_were_tuned_on():
    """The held-out requests are counted higher than this. docs/performance.md has the figures."""
    assert recorded_score(held_out=False).beyond_share <= 40

import json
import re

import pytest

from tests.support import ai_sdk, converse, effects
from tests.support.any_format import judged
from tests.support.api import assistant, system, user
from tests.support.histories import calls, results, spelled
from tests.support.windows import window
from tests.unit.compose.test_supplements import summary

MARK = {"cache_control": {"type": "ephemeral"}}
CLAUDE = "claude-sonnet-4-5"
with_marks = pytest.mark.parametrize("format", ["anthropic", "openai_chat"])


def marked(make, text="Hi"):
    return make([{"type": "text", "text": text, **MARK}])


def turns(count):
    return [m for n in range(count) for m in (marked(user, f"q{n}"), assistant(f"a{n}"))][:-1]


def places(made):
    """The index of each message that has a mark, once for each, with -1 for the system field."""
    values = [made.fields.get("system"), *made.messages]
    marks = re.compile("cache_control|cacheControl|cachePoint")
    return [n for n, value in enumerate(values, -1) for _ in marks.findall(json.dumps(value))]


@with_marks
def test_marks_within_the_limit_are_left_as_they_are(format):
    assert window(turns(4), format, model=CLAUDE).messages == turns(4)


@with_marks
def test_only_the_newest_marks_that_the_provider_allows_are_kept(format):
    made = window(turns(5), format, model=CLAUDE)
    assert places(made) == [2, 4, 6, 8]
    assert made.messages[0] == user([{"type": "text", "text": "q0"}])
    assert [record["changes"] for record in made.records[:3]] == [["cache_marks"], [], []]


def test_marks_in_the_tools_the_system_text_and_inside_results_count_too():
    tools = [{"name": "look_up", "input_schema": {"type": "object"}, **MARK}]
    [answer] = results("anthropic", "c")
    answer["content"][0] |= {"content": marked(user)["content"], **MARK}
    history = [marked(system), *turns(2), *calls("anthropic", "c"), answer]
    assert places(window(history, "anthropic", extras={"tools": tools})) == [-1, 4, 4]
    assert places(window(history, "anthropic", extras={"tools": tools * 4})) == []


def test_a_provider_with_no_marks_gets_none_added_and_loses_none_unless_asked():
    assert window(turns(5), cache_marks="auto").messages == turns(5)
    assert places(window([marked(system), *turns(5)], cache_marks="strip")) == []


@with_marks
def test_auto_marks_the_system_prompt_and_the_end_in_place_of_the_historys_marks(format):
    made = window([system(), *turns(3), assistant(), user()], format, model=CLAUDE, preset="chat")
    assert places(made) == ([-1, 6] if format == "anthropic" else [0, 7])


def test_auto_keeps_a_system_prompts_own_mark_and_its_lifetime():
    prompt = system(
        [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
    )
    made = window([prompt, system("More."), user()], "anthropic", cache_marks="auto")
    assert (made.system[0], places(made)) == (prompt["content"][0], [-1, 0])


def test_auto_does_not_pay_to_cache_a_history_that_slides():
    policy = {"cache_marks": "auto", "max_messages": 3}
    assert places(window([system(), *turns(5)], "anthropic", **policy)) == [-1]
    assert len(places(window([system(), *turns(5)], "anthropic", stride=0.5, **policy))) == 2


def test_auto_marks_the_last_cleared_result_and_a_request_that_is_too_far_back_to_be_found():
    many = [f"p{n}" for n in range(12)]
    history = spelled("S U1 C1 R1 C2 R2", "anthropic")
    history += [*calls("anthropic", *many), *results("anthropic", *many)]
    made = window(history, "anthropic", cache_marks="auto", keep_tool_results=2, stride=0)
    assert places(made) == [-1, 2, 4, 6]


SDK, CONVERSE = ai_sdk.FORMAT, converse.FORMAT
FOR_ANTHROPIC = {"anthropic": {"cacheControl": {"type": "ephemeral"}}}
FOR_BEDROCK = {"bedrock": converse.CACHE_POINT}


def options_of(made):
    return [message.get("providerOptions") for message in made.messages]


@pytest.mark.parametrize("output", ["anthropic", "openai_chat", CONVERSE, SDK])
@pytest.mark.parametrize("format", ["anthropic", "openai_chat"])
def test_auto_marks_the_prompt_and_the_end_in_any_output_whatever_was_stored(format, output):
    history = [marked(system), *turns(3)]
    made = judged(history, format, output, model=converse.CLAUDE, preset="chat")
    assert places(made) == ([-1, 4] if "system" in made.fields else [0, 5])


def test_converse_keeps_the_newest_cache_points_that_its_tools_and_system_leave_room_for():
    prompt = {"role": "system", "content": [{"text": "Hi"}, converse.CACHE_POINT]}
    turn = [converse.assistant("So."), converse.user("Hi", converse.CACHE_POINT)]
    history = [prompt, converse.user("Go."), *turn * 4]
    extras = {"tools": {"tools": [{"toolSpec": {"name": "look"}}, converse.CACHE_POINT]}}
    assert places(judged(history, CONVERSE, extras=extras)) == [-1, 6, 8]
    assert places(judged(history, CONVERSE, cache_marks="strip")) == []


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (converse.CLAUDE, [-1, 2]),
        (converse.NOVA, [-1]),
        ("us.anthropic.claude-3-haiku-20240307-v1:0", [0]),
        ("qwen.qwen3-32b-v1:0", [0]),
        ("us.meta.llama3-3-70b-instruct-v1:0", []),
    ],
)
def test_auto_puts_a_cache_point_only_where_the_model_is_known_to_take_one(model, expected):
    history = [system(), converse.user("Go.", converse.CACHE_POINT), *converse.step("a")]
    made = judged(history, CONVERSE, model=model, preset="agent", max_tokens=9000)
    assert places(made) == expected


def test_mistral_is_sent_no_marks():
    assert places(window(turns(2), model="mistral-large-latest")) == []


@pytest.mark.parametrize(
    ("model", "mark"), [(CLAUDE, FOR_ANTHROPIC), (converse.CLAUDE, FOR_BEDROCK), ("gpt-5", None)]
)
def test_auto_marks_the_ai_sdks_messages_for_the_models_provider(model, mark):
    made = judged([system(), user(), *ai_sdk.step("a")], SDK, model=model, preset="agent")
    assert options_of(made) == [mark, None, None, mark]


def test_the_ai_sdks_marks_for_one_place_count_once_and_go_together():
    others = {"openai": {"itemId": "msg_1"}}
    history = [user() | {"providerOptions": FOR_ANTHROPIC | FOR_BEDROCK | others}] * 5
    tools = {"look": {"inputSchema": {}, "providerOptions": FOR_ANTHROPIC}}
    made = judged(history, SDK, model=CLAUDE, extras={"tools": tools})
    assert options_of(made) == [others] * 2 + [history[0]["providerOptions"]] * 3


def test_strip_finds_the_ai_sdks_marks_in_messages_parts_and_outputs():
    def history(**mark):
        text = {"type": "text", "text": "Hi", **mark}
        outputs = [{"type": "text", "value": "Hi", **mark}, {"type": "content", "value": [text]}]
        answers = map(ai_sdk.result, "ab", outputs)
        return [ai_sdk.user(text) | mark, ai_sdk.step("a", "b")[0], ai_sdk.tool(*answers)]

    made = judged(history(providerOptions=FOR_ANTHROPIC), SDK, model=CLAUDE, cache_marks="strip")
    assert made.messages == history()


def test_a_compaction_that_stands_before_a_summary_is_marked():
    compaction = effects.reply(effects.compaction(signature="c2ln"))
    history = [user("Hi"), compaction, *spelled("U1 A1 U2")]
    options = {"model": "claude-opus-5-5", "cache_marks": "auto", "supplements": summary("So far")}
    assert places(window(history, "anthropic", **options))[0] == 0

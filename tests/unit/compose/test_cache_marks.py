import json

import pytest

from tests.support.api import assistant, system, user
from tests.support.histories import calls, results, spelled
from tests.support.windows import window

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
    return [
        n for n, v in enumerate(values, -1) for _ in range(json.dumps(v).count("cache_control"))
    ]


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

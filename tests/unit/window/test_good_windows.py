"""Limits that meet one another, and presets, still give a window that is worth sending."""

from itertools import pairwise

import pytest

from benchmarks import stability
from benchmarks.coding_run import coding_run
from tests.support.api import call, chat, result, system, user
from tests.support.conversations import agent_chats
from tests.support.windows import stored, window, window_of
from transom.errors import ContextLimitError
from transom.window.policy import Policy, Rules

LOG = "".join(f"line {n}: nothing to report\n" for n in range(9000))


@pytest.mark.parametrize(
    ("prompt", "policy", "room"),
    [
        ("Hi.", {"max_tokens": 16_000, "max_messages": 20}, 20),
        ("Hi.", {"max_tokens": 16_000, "window_size": 20}, 20),
        ("word " * 3870, {"max_tokens": 4000}, 20),
    ],
    ids=["max_messages", "window_size", "pins"],
)
def test_a_stride_costs_at_most_half_the_room_and_still_holds_the_cut(prompt, policy, room):
    entries = stored([system(prompt), *chat(130)])
    windows = [window_of(entries[:end], stride=0.25, **policy).kept[1:] for end in range(31, 131)]
    assert min(map(len, windows)) >= room // 2
    cuts = [kept[0] for kept in windows]
    assert cuts == sorted(cuts)
    assert sum(old != new for old, new in pairwise(cuts)) <= 20


def steps(count):
    return [message for n in range(count) for message in (call(f"c{n}"), result(f"c{n}"))]


def test_a_result_that_must_be_cut_gives_way_and_is_cut_the_same_way_next_time():
    history = [user("Fix it."), *steps(20), call("log"), result("log", LOG)]
    now, later = (window(h, max_tokens=8000) for h in (history, [*history, call(), result()]))
    assert (len(now.messages), now.codes) == (43, ["truncated"])
    assert later.messages[:43] == now.messages


def test_a_newest_result_that_fits_or_has_nothing_to_give_way_to_gets_all_the_room():
    fitting = [user(), *steps(20), call("log"), result("log", LOG[:20_000])]
    assert window(fitting, max_tokens=6200).messages[-1] == fitting[-1]
    assert window([user(), call("log"), result("log", LOG)], max_tokens=8000).token_count > 7900


def test_pins_that_pile_up_are_refused_with_the_remedy():
    history = [{"role": "developer", "content": "It is noon."}, user()] * 20
    with pytest.raises(ContextLimitError, match=r'"pinned": false.*`instructions`'):
        window(history, max_tokens=100)


def rules(stored_policy, **request):
    return Rules.of(Policy(**stored_policy).updated(Policy(**request)), input_limit=104_096)


def test_a_field_wins_over_the_preset_and_null_restores_the_presets_value():
    policy = {"preset": "agent", "stride": 0, "max_result_tokens": 0}
    assert (rules(policy).stride, rules(policy).max_result_tokens) == (0, 0)
    restored = rules(policy, stride=None, max_result_tokens=None)
    assert (restored.stride, restored.max_result_tokens, restored.keep_tool_results) == (
        0.5,
        5000,
        5,
    )
    assert rules(policy, preset=None).keep_tool_results is None


@pytest.mark.parametrize("preset", ["chat", "agent"])
def test_a_preset_sets_a_stride_and_cache_marks_and_leaves_the_start_alone(preset):
    chosen = rules({"preset": preset, "max_tokens": 8000})
    assert (chosen.stride > 0, chosen.cache_marks, chosen.start_on) == (True, "auto", "any")


@pytest.mark.parametrize("preset", ["chat", "agent"])
def test_a_preset_and_a_budget_keep_the_prefix_of_a_long_chat(preset):
    messages = stability.chained(agent_chats()[:16])
    assert stability.measure(messages, preset=preset, max_tokens=16_000).repeated >= 0.95


def test_the_agent_preset_keeps_the_prefix_and_the_steps_of_a_coding_run():
    found = stability.measure_coding(coding_run(), preset="agent")
    assert found.repeated >= 0.95
    assert found.fewest_messages >= 40

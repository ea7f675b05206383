"""Whole conversations. `TRANSOM_TEST_FULL_SWEEP=1` takes every one, at many more budgets."""

import os

import pytest

from benchmarks import stability
from tests.support import provider_rules
from tests.support.conversations import agent_chats, sound_requests
from tests.support.data import with_chats, with_requests
from tests.support.histories import FORMATS, say, tool_step
from tests.support.windows import Checked, outcome, stored, window_of

FULL = bool(os.environ.get("TRANSOM_TEST_FULL_SWEEP"))


def history_of(request):
    return [say("system", request["system"])] * bool(request["system"]) + request["messages"]


@pytest.mark.parametrize("budget", [2000, 3000])
@with_chats
def test_every_turn_of_an_agents_chats_gets_a_sound_window(load_chats, budget):
    for row in load_chats()[:: 1 if FULL else 5]:
        entries = stored(row["messages"])
        for end in range(2, len(entries) + 1):
            made = window_of(entries[:end], max_tokens=budget)
            assert made.messages[0] == row["messages"][0]
            awaits_reply = row["messages"][end - 1]["role"] != "assistant"
            assert not awaits_reply or any(message["role"] == "user" for message in made.messages)
            assert made.kept[-1] == end - 1


@with_requests
def test_an_accepted_request_with_room_to_spare_comes_back_as_it_was(load_requests):
    for row in load_requests():
        entries = stored(history_of(row), row["format"], row["model"])
        options = {"model": row["model"], "max_tokens": 10**6, "start_on": "any"}
        made = window_of(entries, row["format"], **options)
        system = made.fields.get("system")
        sent = history_of({"system": system, "messages": made.messages})
        assert (sent, made.warnings) == (history_of(row), []), row["source"]


@pytest.mark.parametrize("output", FORMATS)
@with_requests
def test_an_accepted_request_is_accepted_at_every_budget_in_every_format(load_requests, output):
    """The budgets go down to nothing, so many are refused. Others must give a smaller window."""
    rows, trimmed = load_requests(), 0
    for row in rows:
        format = row["format"]
        entries = stored(history_of(row), format, row["model"])
        options = {"output": output, "model": row["model"] if output == format else None}
        whole = window_of(entries, format, max_tokens=10**6, types=True, **options).token_count
        for budget in range(whole, 0, -max(1, whole // (60 if FULL else 4))):
            made = outcome(entries, format, max_tokens=budget, types=FULL, **options)
            trimmed += isinstance(made, Checked) and made.token_count < whole
        for count in range(1, len(entries) if FULL else 2):
            outcome(entries, format, max_tokens=10**6, max_messages=count, **options)
    assert trimmed > len(rows) / 2


@pytest.mark.parametrize(
    "options",
    [{}, {"cap": 600}, {"strategy": "middle_out"}, {"keep_tool_results": 3}],
    ids=str,
)
@with_chats
def test_a_stride_keeps_the_prefix_of_a_long_session(load_chats, options):
    messages = stability.chained(load_chats()[: None if FULL else 40])
    found = stability.measure(messages, stride=0.25, **options)
    assert found.repeated >= 0.95
    assert found.used >= 0.85


def test_without_a_stride_the_same_session_loses_its_prefix():
    assert stability.measure(stability.chained(agent_chats()[:8]), stride=0).repeated < 0.7


@pytest.mark.parametrize("output", FORMATS)
def test_a_request_that_lost_any_one_message_is_repaired(output):
    """`window_of` holds each window to the provider's rules, which many of these break."""
    broken = 0
    for row in sound_requests():
        format, messages = row["format"], row["messages"]
        for lost in range(len(messages)):
            rest = messages[:lost] + messages[lost + 1 :]
            if provider_rules.violations(format, rest, model=row["model"]):
                broken += 1
                entries = stored(rest, format, row["model"])
                made = window_of(entries, format, output=output, max_tokens=10**6)
                assert made.warnings or made.dropped["messages"], (row["source"], lost)
    assert broken > 20


def test_one_result_of_200_000_tokens_does_not_wall_off_the_run_before_it():
    history = [say("system", "Be thorough."), say("user", "Task")]
    for n in range(500):
        text = "word " * 200_000 if n == 250 else f"result {n}"
        history += tool_step("openai_chat", f"call_{n}", text=text)
    entries = stored(history)
    for end in (504, 506, 700, 1002):
        made = window_of(entries[:end], max_tokens=32_000)
        assert (made.kept, made.codes) == (list(range(end)), ["truncated"])

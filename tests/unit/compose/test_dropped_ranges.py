"""Each run of dropped messages names the rule that really dropped it."""

import pytest
from msgspec.structs import replace

from tests.support.api import assistant, chat, result, system, user
from tests.support.histories import spelled
from tests.support.windows import Rows, stored, window, window_of
from transom.window import register_strategy
from transom.window.sizes import MAX_BYTES

TEN = chat(10)  # Each costs 6 tokens, and the request 3.


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, []),
        ({"max_tokens": 27}, [(0, 5, "budget")]),
        ({"max_tokens": 0}, [(0, 9, "budget")]),
        ({"max_tokens": 5, "on_overflow": "drop"}, [(0, 9, "budget")]),
        ({"window_size": 24, "window_mode": "tokens"}, [(0, 5, "budget")]),
        ({"max_messages": 4}, [(0, 5, "message_limit")]),
        ({"max_messages": 0}, [(0, 9, "message_limit")]),
        ({"max_tokens": 1000, "window_size": 4}, [(0, 5, "message_limit")]),
        ({"max_messages": 4, "strategy": "middle_out"}, [(2, 7, "message_limit")]),
        ({"max_messages": 9, "stride": 0.33}, [(0, 0, "message_limit"), (1, 2, "stride")]),
        ({"max_messages": 8, "stride": 0.25}, [(0, 1, "message_limit")]),
        ({"max_messages": 3, "start_on": "user"}, [(0, 7, "message_limit")]),
    ],
    ids=str,
)
def test_a_limit_is_named_and_the_stride_only_for_what_would_have_fitted(policy, expected):
    assert window(TEN, **policy).ranges == expected


def test_a_greeting_and_an_orphan_are_not_blamed_on_a_budget_that_is_hardly_used():
    history = [system(), assistant("Welcome!"), user(), result("none"), assistant(), user()]
    assert window(history, start_on="user").ranges == [(1, 1, "start_on"), (3, 3, "orphan")]
    assert window(history, start_on="user", max_messages=1).ranges[0] == (1, 1, "start_on")


def test_what_the_output_cannot_hold_is_named():
    assert window([user(), assistant(" "), user()], "anthropic").ranges == [(1, 1, "empty")]
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    history = [user(), reasoning, assistant(), user()]
    stripped = window(history, "openai_responses", thinking="strip")
    assert stripped.ranges == [(1, 1, "thinking_removed")]
    searched = [user(), {"type": "web_search_call", "id": "ws_1", "status": "completed"}, user()]
    converted = window(searched, "openai_responses", output="openai_chat")
    assert converted.ranges == [(1, 1, "not_convertible")]


def test_the_ceiling_on_bytes_is_named():
    entries = [replace(entry, size=MAX_BYTES // 4) for entry in stored(TEN)]
    assert window_of(entries, stride=0).ranges == [(0, 5, "size_limit")]


def test_pins_and_openers_divide_a_run():
    history = spelled("U1 A1 U2 C1 R1 C2 R2")
    history[1] = {"message": history[1], "pinned": True}
    made = window(history, max_messages=3)
    assert made.ranges == [(0, 0, "message_limit"), (3, 4, "message_limit")]


class SkipsTheEighth:
    def apply(self, context):
        steps = (step for step in context.newest_first() if step.seq != 8)
        return context.keep(context.selection().fill(steps)[0])


def test_what_a_strategy_passes_over_is_not_blamed_on_a_limit():
    register_strategy("skips_the_eighth", SkipsTheEighth)
    assert window(TEN, strategy="skips_the_eighth").ranges == [(7, 7, "strategy")]
    made = window(TEN, strategy="skips_the_eighth", max_messages=4)
    assert made.ranges == [(0, 4, "message_limit"), (7, 7, "strategy")]


def test_a_long_run_is_not_read_and_is_counted_only_where_that_is_certain():
    def counts(pinned):
        history = [{"message": m, "pinned": n in pinned} for n, m in enumerate(chat(3000))]
        entries = [entry for entry in stored(history) if entry.seq % 100]  # Some were removed.
        rows = Rows(entries)
        made = window_of(entries, rows=rows, max_messages=4)
        assert made == window_of(entries, max_messages=4)
        assert rows.read < 50
        return [run["messages"] for run in made.dropped["ranges"]]

    assert counts(pinned=()) == [2966]
    assert counts(pinned=(1000,)) == [None, None]

"""A provider's own summary of the conversation, and the trigger that asks for one."""

import pytest

from tests.support.effects import (
    COMPACTION_ITEM,
    PAUSED,
    SUMMARY,
    TRIGGER,
    compaction,
    function_call,
    output,
    reply,
    tool_result,
    tool_use,
)
from tests.support.histories import say, spelled, thinking
from tests.support.windows import Rows, stored, window, window_of
from tests.unit.window.test_partial_history import numbered
from transom import trim_messages
from transom.summaries.supplement import LoadedSummary
from transom.window.eviction import evictions
from transom.window.history import History

CLAUDE, RESPONSES = "anthropic", "openai_responses"
BLOCK, SIGNED = reply(compaction(), "Go on."), reply(compaction(signature="c2ln"))
BEFORE, AFTER = spelled("S U1 A1 U2"), spelled("U3 A3 U4 A4 U5")
both = pytest.mark.parametrize(("format", "made"), [(CLAUDE, BLOCK), (RESPONSES, COMPACTION_ITEM)])


@both
def test_a_history_that_fits_is_sent_whole_since_the_provider_takes_it(format, made):
    assert window([*BEFORE, made, *AFTER], format, max_tokens=1000).kept == list(range(10))


@both
def test_once_a_history_does_not_fit_the_compaction_replaces_all_before_it(format, made):
    history = [*BEFORE, made, *AFTER]
    roomy, tight = (window(history, format, max_messages=limit) for limit in (8, 2))
    assert (roomy.kept, roomy.ranges) == ([0, *range(4, 10)], [(1, 3, "compacted")])
    assert (tight.kept, tight.codes) == ([0, 4, 9], [])
    assert tight.ranges == [(1, 3, "compacted"), (5, 8, "message_limit")]
    options = {"format": format, "model": "claude-sonnet-4-5" if format == CLAUDE else "gpt-5"}
    assert trim_messages(history, max_messages=2, **options) == [history[0], made, history[-1]]


def test_a_signed_block_is_always_first_and_alone():
    older = {"message": BLOCK, "pinned": True}
    made = window([*BEFORE, older, *BEFORE[1:], SIGNED, *AFTER], CLAUDE, max_tokens=1000)
    assert (made.system, made.messages) == ("S", [SIGNED, *AFTER])
    assert made.ranges == [(1, 7, "compacted")]


def test_a_pinned_server_side_call_follows_a_signed_block():
    history = [{"message": PAUSED[0], "pinned": True}, PAUSED[1], SIGNED, AFTER[0]]
    assert window(history, CLAUDE, max_tokens=1000).messages == [SIGNED, *PAUSED, AFTER[0]]


def test_a_late_result_does_not_bring_an_older_block_back():
    history = [reply(compaction(), tool_use("a")), SIGNED, tool_result("a"), AFTER[0]]
    assert window(history, CLAUDE, max_tokens=1000).messages == [SIGNED, AFTER[0]]


def test_a_failed_compaction_replaces_nothing():
    history = [*BEFORE, reply(compaction(content=None), "Go on."), *AFTER]
    assert window(history, CLAUDE, max_messages=6).ranges == [(1, 4, "message_limit")]


def test_pins_and_the_summary_go_after_the_block_where_claude_sees_them():
    summary = LoadedSummary("Ours.", 2, covers_evicted=False)
    policy = {"max_messages": 2, "pin_first_user": True, "supplements": [summary]}
    made = window([*BEFORE, BLOCK, AFTER[0]], CLAUDE, **policy | {"max_messages": 3})
    first, ours, *rest = made.messages
    assert (first, rest) == (reply(compaction()), [BEFORE[1], reply("Go on."), AFTER[0]])
    assert "Ours." in ours["content"]


def test_the_steps_after_a_compaction_need_no_other_opener_and_can_be_shortened():
    steps = [reply(compaction(), tool_use("a")), tool_result("a", "word " * 5000)]
    steps += [reply(tool_use("b")), tool_result("b")]
    for history in (steps, [*BEFORE[1:], *steps]):
        made = window(history, CLAUDE, max_tokens=800)
        assert [made.messages[0], *made.messages[2:]] == [steps[0], *steps[2:]]
        assert made.codes == ["truncated"]


def test_a_call_that_is_answered_after_the_compaction_is_kept():
    history = [*BEFORE, function_call("a"), COMPACTION_ITEM, output("a")]
    assert window(history, RESPONSES, max_messages=3).kept == [0, 4, 6, 5]


def test_thinking_that_was_made_after_the_compaction_is_kept():
    after = [AFTER[0], thinking({"type": "text", "text": "So."}), AFTER[2]]
    made = window([*BEFORE, SIGNED, *after], CLAUDE, model="claude-opus-5-5", max_tokens=1000)
    assert made.messages == [SIGNED, *after]


@both
def test_a_window_that_lacks_the_compaction_says_so(format, made):
    assert window([*BEFORE, made, *AFTER], format, max_tokens=0).codes == ["compaction_dropped"]


def test_a_conversion_has_claudes_summary_as_the_users_text():
    made = window([*BEFORE, BLOCK, *AFTER], CLAUDE, output="openai_chat", max_messages=3)
    summary = say("user", f"[summary of the conversation so far]\n{SUMMARY}")
    assert made.messages == [BEFORE[0], summary, say("assistant", "Go on."), AFTER[-1]]
    assert made.codes == []


def test_a_conversion_has_the_messages_themselves_in_place_of_an_encrypted_summary():
    history = [*BEFORE, COMPACTION_ITEM, *AFTER]
    made = window(history, RESPONSES, output="openai_chat", max_messages=7)
    assert made.messages == [BEFORE[0], *BEFORE[2:], *AFTER]
    assert made.codes == ["compaction_dropped", "not_convertible"]


def test_a_trigger_is_sent_only_while_it_is_last():
    history = [*BEFORE, function_call("a"), TRIGGER]
    assert window(history, RESPONSES, max_messages=3).messages[-1] == TRIGGER
    assert window([*BEFORE, TRIGGER], RESPONSES, max_messages=1).kept == [0, 3, 4]
    made = window([*BEFORE, TRIGGER, COMPACTION_ITEM], RESPONSES, max_tokens=1000)
    assert (made.ranges, made.codes) == ([(4, 4, "empty")], [])


@both
def test_eviction_spares_only_the_newest_compaction(format, made):
    whole = History.whole(stored([made, *BEFORE[1:], made, *AFTER], format))
    gone = {entry.seq - 1 for entry in evictions(whole, 1, pin_first_user=False)}
    assert set(range(10)) - gone == {4, 9}


@both
@pytest.mark.parametrize("strategy", ["sliding_window", "middle_out"])
def test_a_compaction_far_back_costs_no_more_rows(format, made, strategy):
    def rows_read(turns):
        chat = stored(spelled("U1 A1"), format) * turns
        rows = Rows(entries := numbered(chat, stored([made], format), chat), without_bodies=True)
        assert 2 * turns in window_of(entries, format, rows=rows, **policy).kept
        return rows.read

    policy = {"max_tokens": 300, "strategy": strategy, "preset": "agent"}
    assert rows_read(300) == rows_read(3000) < 500

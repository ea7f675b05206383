"""Reminders, and changes of tools or effort: what they do is the same after a cut."""

import pytest

from tests.support.effects import (
    COMPACTION_ITEM,
    compaction,
    effort,
    reminder,
    reply,
    tool_change,
    update,
)
from tests.support.histories import say, spelled
from tests.support.windows import stored, window
from transom.window.eviction import evictions
from transom.window.history import History

RESPONSES = "openai_responses"
U1, A1, U2, A2, U3 = spelled("U1 A1 U2 A2 U3")
ADD, REMOVE = tool_change("addition"), tool_change("removal")


def for_claude(history, model="claude-opus-5-5", **policy):
    return window(history, "anthropic", model=model, types=True, **{"max_tokens": 1000} | policy)


def for_gpt(history, **policy):
    return window(history, RESPONSES, types=True, **{"max_tokens": 1000} | policy)


@pytest.mark.parametrize("position", ["in_place", "first"])
def test_a_history_that_fits_keeps_each_in_its_place(position):
    bare = {"role": "system", "output_config": {"effort": "max"}}
    history = [effort("low"), U1, ADD, reminder(), A1, bare, U2, REMOVE, A2, U3, reminder()]
    made = for_claude(history, system_position=position)
    assert (made.system, made.messages, made.codes) == (None, history, [])


def test_an_effort_that_was_replaced_at_once_does_not_displace_the_question():
    made = for_claude([U1, ADD, A1, U2, effort("low"), effort("high")], max_messages=1)
    assert made.messages == [U2, ADD, effort("high")]
    made = for_gpt([U1, A1, U2, update("low"), update("high")], max_messages=1)
    assert made.messages == [U2, update("high")]


def test_changes_of_tools_move_to_the_first_turn_that_is_kept():
    made = for_claude([U1, ADD, A1, U2, REMOVE, A2, U3, A1, U1], max_messages=3)
    assert (made.system, made.messages) == (None, [U3, ADD, REMOVE, A1, U1])
    assert made.records[1]["changes"] == ["moved"]


def test_only_the_latest_effort_outlives_the_cut():
    history = [effort("low"), U1, A1, effort("high"), U2, A2, U3]
    assert for_claude(history, max_messages=1).messages == [effort("high"), U3]
    history = [update("low"), U1, A1, update("high"), U2, A2, U3]
    assert for_gpt(history, max_messages=1).messages == [update("high"), U3]


def test_settings_follow_a_compaction():
    block = reply(compaction(signature="c2ln"))
    assert for_claude([effort("low"), U1, block, U2]).messages == [block, effort("low"), U2]
    assert for_claude([U1, REMOVE, A1, block, U2]).messages == [block, U2, REMOVE]
    made = for_gpt([update("low"), U1, A1, COMPACTION_ITEM, U2], max_messages=2)
    assert made.messages == [COMPACTION_ITEM, update("low"), U2]


def test_updates_that_a_cut_makes_neighbours_are_merged_or_parted():
    none, text = {"tools": {"replace": []}}, {"text": {"format": {"type": "text"}}}
    made = for_gpt([update("low", **none), U1, update("high", **text), U2, A2, U3], max_messages=1)
    assert made.messages == [update("high", **none, **text), U3]
    made = for_gpt([update(**none), U1, update(**none), U2, A2, U3], max_messages=1)
    assert made.messages == [update(**none), say("system", "[no message]"), update(**none), U3]


@pytest.mark.parametrize("options", [{"model": "claude-sonnet-4-5"}, {"output": "openai_chat"}])
def test_a_model_that_takes_no_settings_is_warned_of_and_not_charged_for_them(options):
    made = for_claude([U1, ADD, A1, effort("low"), U2], **options)
    assert (made.messages, made.codes) == ([U1, A1, U2], ["not_convertible"] * 2)
    assert made.token_count == for_claude([U1, A1, U2], **options).token_count


@pytest.mark.parametrize("limit", range(1, 8))
def test_a_lapsed_reminder_is_never_shown_again(limit):
    history = [U1, reminder("Old."), A1, U2, reminder("Older."), A2, U3, reminder("New.")]
    made = for_claude(history, max_messages=limit, start_on="any", strategy="middle_out")
    assert (made.system, made.messages[-2:]) == (None, history[-2:])
    made = for_claude(history, "claude-sonnet-4-5", max_messages=limit)
    assert made.system == "New."
    assert "Old" not in str(made.messages)
    assert "Old" not in str(for_claude(history, output="openai_chat", max_messages=limit).messages)


def test_a_lapsed_reminder_that_is_stored_as_pinned_goes_with_its_turn():
    history = [U1, {"message": reminder(), "pinned": True}, A1, U2]
    made = for_claude(history, max_messages=1)
    assert (made.system, made.messages) == (None, [U2])


def test_the_cache_mark_goes_before_a_reminder_which_cannot_take_one():
    marked, last = for_claude([U1, reminder()], cache_marks="auto").messages
    assert "cache_control" in marked["content"][0]
    assert last == reminder()


def test_eviction_spares_the_settings_in_force_and_nothing_that_has_lapsed():
    history = [effort("low"), U1, ADD, reminder(), A1, effort("high"), U2, A2, U3, reminder()]
    gone = evictions(History.whole(stored(history, "anthropic")), 1, pin_first_user=False)
    assert set(range(10)) - {entry.seq - 1 for entry in gone} == {2, 5, 8, 9}

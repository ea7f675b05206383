"""Which messages are one step, where they pair by name or are tied."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import effects
from tests.support.any_format import entries_of
from tests.support.effects import PAUSED, RUNNING, TIED, async_call, function_call, output
from tests.support.histories import say
from tests.unit.window.test_partial_history import numbered
from transom.window.steps import AFTER, BEFORE, PAIRING_DISTANCE
from transom.window.ties import group_into_steps

CLAUDE, RESPONSES = "anthropic", "openai_responses"
HI, OK, NOTE = say("user", "Hi"), say("assistant", "Yes."), say("system", "Be brief.")


def steps_of(messages, format, open_ends=0):
    return group_into_steps(entries_of(messages, format), None, open_ends=open_ends)


def positions(steps):
    return [[entry.seq - 1 for entry in step.entries] for step in steps]


def gemini_call(name, **fields):
    return {"role": "model", "parts": [{"functionCall": {"name": name, "args": {}, **fields}}]}


def gemini_response(name, **fields):
    response = {"name": name, "response": {}, **fields}
    return {"role": "user", "parts": [{"functionResponse": response}]}


@pytest.mark.parametrize(("ours", "theirs"), [({}, {}), ({"id": "a"}, {}), ({}, {"id": "a"})])
def test_a_response_answers_by_name_unless_both_have_ids(ours, theirs):
    (step,) = steps_of([gemini_call("f", **ours), gemini_response("f", **theirs)], "gemini")
    assert (step.calls, step.unanswered, step.flawed) == (1, 0, False)


@pytest.mark.parametrize(
    "before",
    [
        [gemini_call("g")],
        [gemini_call("f", id="b")],
        [gemini_call("f"), gemini_call("g")],
        [gemini_call("f"), gemini_response("f")],
    ],
)
def test_by_name_it_answers_only_a_waiting_call_of_the_latest_message(before):
    *_, last = steps_of([*before, gemini_response("f", id="a")], "gemini")
    assert (positions([last]), last.unsendable) == ([[len(before)]], True)


@pytest.mark.parametrize(("format", "run"), [(f, run) for f in TIED for run in TIED[f]])
def test_a_tied_run_is_one_step_of_its_turn(format, run):
    opener, step, _ = steps = steps_of([HI, *run, HI], format)
    assert positions(steps) == [[0], list(range(1, len(run) + 1)), [len(run) + 1]]
    assert (step.opener, step.unanswered, step.flawed, step.moved) == (opener, 0, False, False)


def test_a_tied_step_stands_where_its_last_segment_does():
    steps = steps_of([HI, *RUNNING[:2], OK, HI, RUNNING[2], OK], RESPONSES)
    assert positions(steps) == [[0], [3], [4], [1, 2, 5], [6]]
    tied = steps[3]
    assert (positions(tied.segments.steps), tied.opener) == ([[1, 2], [5]], steps[0])
    assert (tied.moved, tied.segments.async_results) == (False, {6})


def test_ties_that_share_a_message_make_one_step():
    uses, ends = map(effects.server_use, "ab"), map(effects.server_result, "ab")
    history = [effects.reply(*uses), *map(effects.reply, ends)]
    assert positions(steps_of(history, CLAUDE)) == [[0, 1, 2]]


def test_the_user_ends_a_server_side_call_and_a_system_message_does_not():
    assert positions(steps_of([PAUSED[0], HI, PAUSED[1]], CLAUDE)) == [[0], [1], [2]]
    assert positions(steps_of([PAUSED[0], NOTE, PAUSED[1]], CLAUDE)) == [[1], [0, 2]]


@pytest.mark.parametrize(("after", "pending"), [([], 1), ([NOTE], 1), ([OK], 0), ([HI], 0)])
def test_a_call_is_still_running_only_while_nothing_is_said_after_it(after, pending):
    assert len(steps_of([PAUSED[0], *after], CLAUDE)[0].segments.pending) == pending


def test_an_async_call_is_not_unanswered_and_takes_one_final_result():
    assert [s.unanswered for s in steps_of([async_call("a"), HI], RESPONSES)] == [0, 0]
    steps = steps_of([async_call("a"), HI, output("a"), output("a")], RESPONSES)
    assert (positions(steps), steps[-1].unsendable) == ([[1], [0, 2], [3]], True)


def test_an_ordinary_call_beside_a_tie_is_paired_as_ever():
    history = [async_call("a"), HI, function_call("b"), HI, output("b")]
    step = steps_of(history, RESPONSES)[2]
    assert (positions([step]), step.moved, step.segments) == ([[2, 4]], True, None)


@pytest.mark.parametrize(
    ("format", "ends"), [(CLAUDE, PAUSED), (RESPONSES, [async_call("a"), output("a")])]
)
@pytest.mark.parametrize("distance", [PAIRING_DISTANCE, PAIRING_DISTANCE + 1])
def test_a_tie_reaches_as_far_as_a_result_does(format, ends, distance):
    first, last, note = entries_of([*ends, NOTE], format)
    steps = group_into_steps(numbered([first], [note] * (distance - 1), [last]), None)
    tied = distance == PAIRING_DISTANCE
    assert positions(steps)[-1] == ([0, distance] if tied else [distance])


def test_half_of_a_tie_says_on_which_side_its_partner_may_be():
    def unsettled(history):
        return [step.unsettled for step in steps_of(history, CLAUDE, BEFORE | AFTER)]

    assert unsettled([PAUSED[1], HI, PAUSED[0]]) == [BEFORE, 0, AFTER]
    assert unsettled(PAUSED) == [0]
    assert unsettled([PAUSED[0], HI]) == [0, 0]


@pytest.mark.parametrize("format", TIED)
@given(data=st.data())
def test_a_settled_step_of_a_stretch_is_a_step_of_the_whole_history(format, data):
    runs = st.sampled_from([*effects.runs(format), *[[HI], [OK]] * 10])
    history = [message for run in data.draw(st.lists(runs, max_size=5)) for message in run]
    entries, start = entries_of(history, format), data.draw(st.integers(0, len(history)))
    whole = positions(group_into_steps(entries, None))
    assert sorted(at for step in whole for at in step) == list(range(len(history)))
    part = group_into_steps(entries[start:], None, open_ends=BEFORE)
    assert all(step in whole for step in positions(s for s in part if not s.unsettled))


def test_one_message_that_answers_two_replies_makes_them_one_step():
    calls = [effects.reply(*map(effects.tool_use, ids)) for ids in ("a", "bc")]
    both = say("user", [effects.tool_result(id)["content"][0] for id in "ba"])
    (step,) = steps_of([*calls, both, effects.tool_result("c")], CLAUDE)
    assert (positions([step]), step.calls, step.unanswered) == ([[0, 1, 2, 3]], 3, 0)

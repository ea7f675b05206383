"""Server-side tools, programs, approvals and async calls: messages that are one step."""

import pytest

from tests.support import ai_sdk
from tests.support.any_format import judged
from tests.support.effects import (
    APPROVED,
    BESIDE_A_CALL,
    PAUSED,
    PROGRAMS,
    RUNNING,
    TIED,
    async_call,
    function_call,
    output,
    reply,
    server_use,
    tool_result,
    tool_use,
)
from tests.support.histories import reasoning, say, spelled
from tests.support.windows import stored, window
from transom.window.eviction import evictions
from transom.window.history import History

CLAUDE, RESPONSES = "anthropic", "openai_responses"
HI, WAIT, OK = say("user", "Hi"), say("user", "And?"), say("assistant", "Not yet.")
DEFERRED = [
    ai_sdk.assistant(ai_sdk.call("s", providerExecuted=True), ai_sdk.call("a")),
    ai_sdk.tool(ai_sdk.result("a")),
    ai_sdk.assistant(ai_sdk.result("s"), "So."),
]
DEFERRED_APPROVAL = [
    ai_sdk.assistant(ai_sdk.call("s", providerExecuted=True), ai_sdk.ask("s")),
    ai_sdk.tool(ai_sdk.decide("s")),
    ai_sdk.assistant(ai_sdk.result("s"), "So."),
]
every_run = pytest.mark.parametrize(
    ("format", "run"),
    [(format, run) for format, runs in TIED.items() for run in runs]
    + [("ai_sdk", DEFERRED), ("ai_sdk", DEFERRED_APPROVAL)],
)


def sent(history, format, **policy):
    return window(history, format, **{"max_tokens": 10_000, "types": True, **policy})


@every_run
def test_no_cut_parts_a_tied_run_and_it_is_sent_as_stored(format, run):
    history, sizes = [HI, *run, *spelled("U2 A2 U3")], set()
    for limit in range(1, len(history) + 1):
        made = judged(history, format, max_messages=limit, stride=0)
        assert made.messages == [history[at] for at in made.kept]
        assert made.codes == []
        sizes.add(len(set(made.kept) & set(range(1, len(run) + 1))))
    assert sizes == {0, len(run)}


@every_run
def test_a_pin_or_an_eviction_takes_the_whole_run(format, run):
    history = [HI, *run[:-1], {"message": run[-1], "pinned": True}, *spelled("U2 A2 U3")]
    assert judged(history, format, max_messages=1).messages == [HI, *run, history[-1]]
    whole = History.whole(stored([HI, *run, *spelled("U2 A2 U3")], format, "gpt-5"))
    gone = evictions(whole, len(run) + 2, pin_first_user=False)
    assert {entry.seq for entry in gone} == set(range(1, len(run) + 2))


@pytest.mark.parametrize(
    ("format", "run"),
    [(CLAUDE, PAUSED[:1]), (CLAUDE, BESIDE_A_CALL[:2])]
    + [(format, run[:-1]) for format, run in PROGRAMS.items()],
)
def test_what_the_provider_still_runs_may_end_the_request(format, run):
    made = sent([HI, *run], format, model="claude-opus-4-8" if format == CLAUDE else None)
    assert (made.messages, made.codes) == ([HI, *run], [])


def test_a_server_call_that_never_finished_is_left_out():
    made = sent([HI, PAUSED[0], WAIT], CLAUDE)
    assert made.messages == [HI, reply("Searching."), WAIT]
    assert [(w["code"], w["call_id"]) for w in made.warnings] == [
        ("unanswered_tool_call", "srvtoolu_1")
    ]
    assert sent([HI, reply(server_use()), WAIT], CLAUDE).ranges == [(1, 1, "empty")]


def test_a_server_result_is_left_out_if_its_call_is_missing_or_in_an_earlier_turn():
    assert sent([HI, PAUSED[1]], CLAUDE).messages == [HI, reply("Found.")]
    made = sent([HI, PAUSED[0], WAIT, PAUSED[1]], CLAUDE)
    assert made.messages == [HI, reply("Searching."), WAIT, reply("Found.")]
    assert made.codes == ["unanswered_tool_call", "orphan_tool_result"]


def test_a_program_ends_after_its_calls_for_a_model_that_has_no_async_calls():
    history = [HI, *PROGRAMS[RESPONSES]]
    made = sent(history, RESPONSES, model="Qwen/Qwen3.5-9B")
    assert made.kept == [*range(len(history))]


def test_the_calls_of_an_abandoned_program_become_ordinary_calls():
    made = sent([HI, *PROGRAMS[CLAUDE][:2], WAIT], CLAUDE)
    assert made.messages == [HI, reply(tool_use("p1")), tool_result("p1"), WAIT]
    made = sent([HI, reasoning(), *PROGRAMS[RESPONSES][:3], WAIT], RESPONSES)
    assert made.messages == [HI, function_call("p1"), output("p1"), WAIT]


@pytest.mark.parametrize("more", [[], [OK]])
def test_a_system_message_does_not_end_a_paused_turn(more):
    history = [HI, PAUSED[0], *more, say("system", "Be brief."), PAUSED[1], WAIT]
    made = sent(history, CLAUDE, model="claude-opus-4-8")
    assert (made.system, made.messages) == ("Be brief.", [HI, PAUSED[0], *more, PAUSED[1], WAIT])


def test_an_mcp_call_does_not_name_an_approval_that_is_missing():
    (call,) = sent([APPROVED[2]], RESPONSES).messages
    assert call.keys() == APPROVED[2].keys() - {"approval_request_id"}


def test_a_programs_results_are_cleared_together():
    made = sent([HI, *PROGRAMS[CLAUDE], WAIT], CLAUDE, keep_tool_results=0, stride=0)
    assert made.messages[2::2][:2] == [tool_result(i, "[result cleared]") for i in ("p1", "p2")]


@pytest.mark.parametrize("status", ["running", "in_progress"])
def test_an_interim_result_and_the_final_one_both_stay_in_place(status):
    history = [HI, RUNNING[0], output("r", "started", status=status), OK, WAIT, output("r")]
    made = sent(history, RESPONSES, types=False)
    assert (made.messages, made.codes) == (history, [])
    assert sent([*history, output("r")], RESPONSES, types=False).ranges == [(6, 6, "orphan")]


def test_an_async_call_needs_no_stand_in_and_its_result_is_not_moved():
    history = [HI, async_call("a"), function_call("b"), output("b"), OK, WAIT, output("a")]
    for end in range(4, len(history) + 1):
        made = sent(history[:end], RESPONSES)
        assert (made.messages, made.codes) == (history[:end], [])


def test_a_recent_result_keeps_its_call_though_the_cut_falls_between_them():
    history = [HI, *RUNNING[:2], *spelled("U2 A2 U3 A3"), RUNNING[2], OK, WAIT]
    assert sent(history, RESPONSES, max_messages=7).kept == [0, 1, 2, 6, 7, 8, 9]
    assert sent(history, RESPONSES, max_messages=5).kept == [8, 9]


@pytest.mark.parametrize("options", [{"output": "openai_chat"}, {"model": "Qwen/Qwen3.5-9B"}])
def test_a_model_with_no_async_calls_gets_the_latest_result_directly_after_the_call(options):
    made = sent([HI, *RUNNING[:2], OK, WAIT, RUNNING[2]], RESPONSES, **options)
    assert made.kept == [0, 1, 5, 3, 4]
    assert made.ranges == [(2, 2, "not_convertible")]
    assert sent([HI, async_call("a"), WAIT], RESPONSES, **options).codes == ["unanswered_tool_call"]


def test_an_illegal_id_is_replaced_in_a_late_result_too():
    made = sent([HI, async_call("x" * 70), WAIT, output("x" * 70)], RESPONSES)
    assert made.messages[1]["call_id"] == made.messages[3]["call_id"] != "x" * 70


def test_the_id_of_a_call_that_the_provider_runs_is_kept_in_its_result_too():
    history = [HI, *DEFERRED_APPROVAL[:2], ai_sdk.tool(ai_sdk.result("s"))]
    _, call, answer = judged(history, "ai_sdk", model="mistral-large-latest").messages
    assert call["content"][0]["toolCallId"] == answer["content"][-1]["toolCallId"] == "s"


def test_an_ordinary_call_gets_a_stand_in_though_an_async_one_has_its_id():
    made = sent([HI, async_call("a"), function_call("a")], RESPONSES)
    assert (len(made.messages), made.codes) == (4, ["unanswered_tool_call"])


def test_a_late_result_still_follows_its_call_in_a_window_that_has_a_tie():
    batch = [function_call("a"), function_call("b"), output("b")]
    made = sent([HI, *batch, WAIT, output("a"), async_call("c")], RESPONSES)
    assert made.kept == [0, 1, 2, 3, 5, 4, 6]

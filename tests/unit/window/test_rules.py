import pytest

from tests.support.histories import FORMATS, calls, reasoning, results, say, spelled, tool_step
from tests.support.windows import window
from transom.errors import BudgetRequiredError, ContextLimitError
from transom.window import context, planner
from transom.window.policy import Policy, Rules

CHAT = "openai_chat"
LONG = " ".join(f"word{n}" for n in range(1000))


def names(history, made):
    return " ".join(history.split()[at] for at in made.kept)


@pytest.mark.parametrize(
    ("history", "policy", "expected"),
    [
        ("S U1 A1 U2 A2 U3", {"max_messages": 2}, "S A2 U3"),
        ("S U1 A1 U2 A2 U3", {"max_messages": 2, "start_on": "user"}, "S U3"),
        ("S U1 C1 R1 C2 R2 C3 R3", {"max_messages": 6}, "S U1 C2 R2 C3 R3"),
        ("S U1 C1 R1 C2 R2 A1 U2", {"max_messages": 5}, "S U1 C2 R2 A1 U2"),
        ("S U1 C1 R1 C2 R2 A1 U2", {"max_messages": 4}, "S A1 U2"),
        ("S U1 A1 U2 A2 U3", {"window_size": 3}, "S U2 A2 U3"),
        ("S U1 A1 U2 A2 U3", {"window_size": 12, "window_mode": "tokens"}, "S A2 U3"),
        ("S U1 A1 U2 A2 U3", {"window_size": 4, "max_messages": 1}, "S U3"),
        ("S U1 A1 U2 A2 U3", {"max_messages": 1, "pin_first_user": True}, "S U1 U3"),
        ("D U1 A1 U2", {"max_messages": 1}, "D U2"),
        ("S A0 U1 A1", {"start_on": "user"}, "S U1 A1"),
        ("S U1 A1", {"max_tokens": 0}, "S"),
        ("S U1 A1", {"max_messages": -1, "max_tokens": 1}, "S"),
        ("S U1 C1 U2 R1", {"max_messages": 3}, "S U1 C1 R1"),
        ("U1 A2 U3 A4 U5 A6 U7", {"max_messages": 4, "stride": 0.5}, "U5 A6 U7"),
        (
            "U1 A2 U3 A4 U5 A6 U7 A8 U9 A10",
            {"max_messages": 5, "strategy": "middle_out"},
            "U1 A2 A8 U9 A10",
        ),
        (
            "U1 C1 R1 C2 R2 C3 R3 C4 R4 C5 R5",
            {"max_messages": 8, "strategy": "middle_out"},
            "U1 C1 R1 C4 R4 C5 R5",
        ),
        ("U1 A1 U2 A2 U3 C1 R1", {"max_messages": 4, "strategy": "middle_out"}, "U1 U3 C1 R1"),
    ],
)
@pytest.mark.parametrize("format", ["openai_chat", "openai_responses"])
def test_worked_examples(history, policy, expected, format):
    assert (
        names(history, window(spelled(history, format), format, model="gpt-4o", **policy))
        == expected
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("strategy", ["sliding_window", "middle_out"])
def test_an_empty_history_gives_an_empty_window(format, strategy):
    made = window([], format, max_tokens=1, strategy=strategy)
    assert (made.messages, made.token_count, made.warnings) == ([], 0, [])


def test_a_window_that_keeps_nothing_costs_nothing():
    assert window(spelled("U1"), max_messages=0).token_count == 0


@pytest.mark.parametrize("stride", [0, 0.5])
def test_exactly_at_the_limit_fits_and_one_token_less_does_not(stride):
    history = spelled("S U1 A1 U2")
    assert window(history).token_count == 3 + 5 + 6 + 6 + 6
    assert window(history, max_tokens=26, stride=stride).messages == history
    assert 1 not in window(history, max_tokens=25, stride=stride).kept


def test_pins_over_the_budget_are_an_error_that_gives_the_tokens_required():
    with pytest.raises(ContextLimitError) as refusal:
        window([say("system", "word " * 99 + "word"), say("user", "Hi")], max_tokens=50)
    assert (refusal.value.required_tokens, refusal.value.max_tokens) == (107, 50)


def test_a_pin_covers_its_step_and_that_steps_opener():
    history = spelled("U1 C1 R1 A1 U2 A2")
    history[2] = {"message": history[2], "pinned": True}
    made = window(history, max_messages=1)
    assert made.kept == [0, 1, 2, 5]
    assert [record["reason"] for record in made.records] == ["pinned"] * 3 + ["kept"]


def test_a_system_message_can_be_unpinned():
    history = [{"message": say("system", "S"), "pinned": False}, say("user", "Hi")]
    assert window(history, max_messages=1).kept == [1]


def test_system_position_first_moves_system_messages_to_the_front():
    made = window(spelled("S1 U1 S2 A1"), system_position="first", extras={"instructions": "Now"})
    assert [message["content"] for message in made.messages] == ["S1", "S2", "Now", "U1", "A1"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_agent_two_hundred_calls_into_a_task_still_sees_the_task(format):
    history = [say("user", "Task")] + tool_step(format, "call_1") * 200
    made = window(history, format, max_messages=5)
    assert made.kept == [0, 397, 398, 399, 400]
    assert made.records[0]["reason"] == "opener"


def test_reasoning_stays_with_what_follows_it():
    history = [say("user", "Hi"), reasoning(), say("assistant", "Hello"), say("user", "Bye")]
    assert window(history, "openai_responses", max_messages=2).kept == [3]
    assert window(history, "openai_responses", max_messages=3).kept == [1, 2, 3]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("text", [LONG, "👩‍👩‍👧 漢字" * 1000], ids=["words", "emoji"])
def test_overflow_cuts_the_middle_of_the_longest_text(format, text):
    history = [*spelled("S U1", format), *tool_step(format, "a", text=text)]
    made = window(history, format, max_tokens=300)
    sent = str(made.messages[-1])
    assert made.kept == [0, 1, 2, 3]
    assert made.messages[-3:-1] == history[1:3]
    assert made.codes == ["truncated"]
    assert all(
        piece in sent for piece in (repr(text[:5])[1:-1], repr(text[-5:])[1:-1], "truncated")
    )
    assert made.token_count > 285


def test_overflow_never_cuts_arguments():
    step = tool_step(CHAT, "a")
    step[0]["tool_calls"][0]["function"]["arguments"] = LONG
    with pytest.raises(ContextLimitError):
        window([say("user", "Hi"), *step], max_tokens=300)


def test_overflow_can_drop_the_newest_step():
    made = window([*spelled("S U1"), say("user", LONG)], max_tokens=100, on_overflow="drop")
    assert (made.kept, made.codes) == ([0], ["newest_dropped"])


@pytest.mark.parametrize(
    "policy",
    [
        {"max_tokens": 20},
        {"max_messages": 2},
        {"window_size": 2},
        {"window_size": 9, "window_mode": "tokens"},
    ],
)
def test_overflow_can_be_an_error_that_names_the_limit(policy):
    with pytest.raises(ContextLimitError, match=next(iter(policy))) as refusal:
        window(spelled("U1 C1 R1"), on_overflow="error", **policy)
    assert refusal.value.limit == next(iter(policy))


def test_a_limit_on_messages_yields_to_the_newest_step():
    made = window(spelled("U1 C1 R1 C2 R2"), max_messages=1)
    assert (made.kept, made.codes) == ([0, 3, 4], ["over_message_limit"])


@pytest.mark.parametrize(
    ("policy", "kept", "codes"),
    [
        ({"max_tokens": 1000}, [0, 1, 2, 3, 4], ["truncated"]),
        ({"max_tokens": 1000, "max_result_tokens": 0}, [0, 3, 4], []),
        ({"max_tokens": 1000, "on_overflow": "error"}, [0, 3, 4], []),
        ({"max_tokens": 4000}, [0, 1, 2, 3, 4], []),
        ({"max_tokens": 4000, "max_result_tokens": 50}, [0, 1, 2, 3, 4], ["truncated"]),
    ],
)
def test_a_huge_result_is_shortened_only_when_asked_or_in_the_way(policy, kept, codes):
    history = [say("user", "Task"), *tool_step(CHAT, "a", text=LONG), *tool_step(CHAT, "b")]
    made = window(history, **policy)
    assert (made.kept, made.codes) == (kept, codes)


@pytest.mark.parametrize("format", FORMATS)
def test_older_results_are_cleared_but_not_pinned_ones(format):
    history = spelled("U1 C1 R1 C2 R2 C3 R3 A1", format)
    history[1] = {"message": history[1], "pinned": True}
    made = window(history, format, max_tokens=1000, keep_tool_results=1)
    assert [at for at, m in enumerate(made.messages) if "[result cleared]" in str(m)] == [4]
    assert made.records[4]["changes"] == ["cleared"]


@pytest.mark.parametrize("strategy", ["sliding_window", "middle_out"])
@pytest.mark.parametrize("clearing", [{}, {"keep_tool_results": 2}])
def test_a_strided_cut_moves_seldom_and_never_retreats(strategy, clearing):
    history, last, breaks, dropped = [say("user", "Task")], [], 0, 0
    for n in range(120):
        history += tool_step(CHAT, f"call_{n}", text="word " * 40)
        made = window(history, max_tokens=2000, stride=0.25, strategy=strategy, **clearing)
        breaks += made.messages[: len(last)] != last
        last = made.messages
        assert made.dropped["messages"] >= dropped
        dropped = made.dropped["messages"]
        assert all("cleared" not in record["changes"] for record in made.records[-4:])
    assert 0 < breaks <= (30 if clearing else 15)


def test_results_pair_within_a_thousand_messages():
    def late_by(gap):
        chatter = [say("assistant", "...")] * (gap - 1)
        return window([say("user", "Hi"), *calls(CHAT, "a"), *chatter, *results(CHAT, "a")])

    assert late_by(1000).codes == []
    assert late_by(1001).codes == ["unanswered_tool_call", "orphan_tool_result"]


@pytest.fixture
def small_ceiling(monkeypatch):
    for module in (planner, context):
        monkeypatch.setattr(module, "MAX_BYTES", 1000)


@pytest.mark.usefixtures("small_ceiling")
def test_a_window_stops_at_its_ceiling_in_bytes():
    big = say("user", "x" * 400)
    made = window([big] * 5)
    assert (made.kept, made.codes) == ([3, 4], ["size_limit"])
    for history in ([say("system", "x" * 1001)], [say("user", "x" * 1001)]):
        with pytest.raises(ContextLimitError) as refusal:
            window(history, on_overflow="error")
        assert refusal.value.limit == "size"


@pytest.mark.parametrize(
    ("policy", "input_limit", "max_tokens", "stride"),
    [
        (Policy(), 128_000, 123_904, 0.25),
        (Policy(), 8_000, 6_000, 0.25),
        (Policy(reserve_tokens=0, stride=0), 8_000, 8_000, 0),
        (Policy(max_tokens=500), 8_000, 500, 0),
        (Policy(max_messages=5), 8_000, 6_000, 0),
        (Policy(max_messages=5, max_tokens=None), None, None, 0),
    ],
)
def test_the_budget_and_stride_default_from_the_model(policy, input_limit, max_tokens, stride):
    rules = Rules.of(policy, input_limit=input_limit)
    assert (rules.max_tokens, rules.stride) == (max_tokens, stride)


def test_an_unknown_model_needs_a_limit():
    with pytest.raises(BudgetRequiredError):
        window(spelled("U1"), model="nobody-knows")
    assert not window(spelled("U1"), model="nobody-knows", max_messages=1).exact


def test_null_resets_a_field_and_absence_inherits_it():
    merged = Policy(max_tokens=9, stride=0.1).updated(Policy(max_tokens=None, max_messages=2))
    assert merged.given() == {"max_messages": 2, "stride": 0.1}


@pytest.mark.parametrize(
    ("history", "kept", "codes"),
    [("S A1", [0, 1], ["no_user_message"]), ("S C1 R1", [0], ["no_user_message"]), ("S", [0], [])],
)
def test_a_window_says_so_if_it_has_no_user_message_to_start_on(history, kept, codes):
    made = window(spelled(history), start_on="user")
    assert (made.kept, made.codes) == (kept, codes)


@pytest.mark.parametrize("start_on", ["any", "user"])
def test_with_no_user_message_the_first_unpinned_one_is_the_opener(start_on):
    made = window(spelled("S A1 C1 R1 C2 R2 C3 R3"), max_messages=3, start_on=start_on)
    assert made.kept == [0, 1, 6, 7]
    assert made.records[1]["reason"] == "opener"
    assert [run["reason"] for run in made.fields["dropped"]["ranges"]] == ["message_limit"]

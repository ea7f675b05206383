"""What a window reads does not grow with what it leaves out."""

import pytest
from msgspec.structs import replace

from tests.support.api import assistant, system, user
from tests.support.histories import FORMATS, calls, results, say, spelled
from tests.support.windows import Rows, stored, window_of
from transom.window.sizes import MAX_BYTES

every_format = pytest.mark.parametrize("format", FORMATS)
STRATEGIES = ["sliding_window", "middle_out"]


def tool_loop(format, steps, text="done"):
    pairs = ((*calls(format, f"c{n}"), *results(format, f"c{n}", text=text)) for n in range(steps))
    return [message for pair in pairs for message in pair]


def read_for(entries, format, **policy):
    rows = Rows(entries, without_bodies=True)
    made = window_of(entries, format, rows=rows, **policy)
    assert made == window_of(entries, format, **policy)
    return rows, made


@every_format
@pytest.mark.parametrize("output", FORMATS)
def test_a_cleared_result_is_not_read_and_comes_out_as_if_it_had_been(format, output):
    history = [say("user", "Go"), *tool_loop(format, 12, "line " * 300)]
    history[2] = {"message": history[2], "metadata": {"first": True}}
    entries, policy = stored(history, format), {"keep_tool_results": 3, "output": output}
    rows, made = read_for(entries, format, max_tokens=100_000, **policy)
    long = {entry.seq for entry in entries if entry.size > 1000}
    assert len(long) == 12
    assert rows.bodies_read & long == set(sorted(long)[-3:])
    without_cleared_forms = [replace(entry, cleared_body=None) for entry in entries]
    assert made == window_of(without_cleared_forms, format, max_tokens=100_000, **policy)


def test_a_cleared_result_does_not_count_towards_the_ceiling_on_bytes():
    entries = stored([user(), *tool_loop("openai_chat", 20)])
    huge = [replace(e, size=MAX_BYTES // 4) if b'"tool"' in e.body else e for e in entries]
    made = window_of(huge, keep_tool_results=3, max_tokens=100_000)
    assert (made.dropped["messages"], made.codes) == (0, [])
    assert window_of(huge, max_tokens=100_000).codes == ["size_limit"]


@every_format
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("ending", ["", "U1 A1"])
def test_a_long_run_before_any_user_message_is_not_read(format, strategy, ending):
    def read(steps):
        history = [system(), *tool_loop(format, steps), *spelled(ending, format)]
        return read_for(stored(history, format), format, start_on="user", strategy=strategy)

    (short, _), (long, made) = read(700), read(2100)
    assert long.read <= short.read
    assert len(made.kept) == 1 + len(ending.split())
    assert made.codes == ([] if ending else ["no_user_message"])


def test_an_unpinned_system_message_among_a_few_greetings_is_still_kept():
    history = [{"message": system(), "pinned": False}, assistant(), user()]
    for strategy in STRATEGIES:
        assert window_of(stored(history), start_on="user", strategy=strategy).kept == [0, 2]


@pytest.mark.parametrize("start_on", ["any", "user"])
@pytest.mark.parametrize("pinned", ["U", "C", "R", "A"])
def test_a_pin_costs_no_more_rows_than_its_step_has(pinned, start_on):
    turns, place = spelled("U1 C1 R1 A1 U2 A2 U3 A3"), "UCRA".index(pinned)
    history = [{"message": message, "pinned": n == place} for n, message in enumerate(turns)] * 200
    rows, made = read_for(stored(history), "openai_chat", max_messages=1, start_on=start_on)
    assert rows.read <= len(made.kept) + 40
    assert made.messages.count(turns[place]) == 200

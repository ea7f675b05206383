import msgspec
import pytest

from tests.support.histories import FORMATS, calls, reasoning, results, say, spelled, tool_step
from tests.support.windows import Rows, stored, target_for, window_of
from transom.compose.render import Renderer
from transom.window.eviction import evictions
from transom.window.history import History
from transom.window.planner import Planner
from transom.window.policy import Rules


def numbered(*runs):
    entries = [entry for run in runs for entry in run]
    return [msgspec.structs.replace(entry, seq=n + 1) for n, entry in enumerate(entries)]


def rows_read(entries, format, **policy):
    rows = Rows(entries, without_bodies=True)
    assert window_of(entries, format, rows=rows, **policy) == window_of(entries, format, **policy)
    return rows.read


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "policy",
    [
        {"stride": 0.25, "pin_first_user": True},
        {"strategy": "middle_out", "keep_tool_results": 2, "stride": 0.25},
    ],
)
def test_the_rows_read_do_not_grow_with_the_history(format, policy):
    start = spelled("S U0 C0 R0", format)
    start[2] = {"message": start[2], "pinned": True}
    start, turn = stored(start, format), stored(spelled("U1 C1 R1 A1", format), format)
    short, long = (
        rows_read(numbered(start, turn * turns), format, max_tokens=600, **policy)
        for turns in (200, 2000)
    )
    assert short == long < 500


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("gap", [999, 1000, 1001])
@pytest.mark.parametrize("strategy", ["sliding_window", "middle_out"])
def test_a_late_result_is_judged_alike_at_the_pairing_distance(format, gap, strategy):
    call, result = stored([say("user", "Hi"), *calls(format, "a")], format), results(format, "a")
    chat = stored([say("user", "Well?")], format)
    entries = numbered(call, chat * (gap - 1), stored(result, format), chat)
    assert rows_read(entries, format, max_messages=8, strategy=strategy) > 900


def test_an_orphan_costs_a_bounded_look_back():
    chat, orphan = stored([say("user", "Hi")]), stored(results("openai_chat", "a"))
    assert rows_read(numbered(chat * 9000, orphan, chat), "openai_chat", max_messages=4) < 3000


def test_rare_tool_steps_do_not_make_clearing_read_everything():
    entries = numbered(stored(spelled("U1 C1 R1")), stored([say("user", "Hi")]) * 9000)
    policy = {"strategy": "middle_out", "keep_tool_results": 1, "max_messages": 8}
    assert rows_read(entries, "openai_chat", **policy) < 3000


def evicted(history, cap, format="openai_chat", pin_first_user=False):
    whole = History.whole(stored(history, format))
    return sorted(e.seq - 1 for e in evictions(whole, cap, pin_first_user=pin_first_user))


@pytest.mark.parametrize(
    ("history", "cap", "gone"),
    [
        ("S U1 A1 U2", 4, []),
        ("S U1 A1 U2", 3, [1]),
        ("S U1 A1 U2", 1, [1, 2]),
        ("S U1 C1 R1 C2 R2 U2", 6, [2, 3]),
        ("S U1 C1 R1 C2 R2 U2", 4, [1, 2, 3, 4, 5]),
        ("S U1 C1 R1 C2 R2", 1, [2, 3]),
    ],
)
def test_eviction_spares_pins_the_newest_step_and_needed_openers(history, cap, gone):
    assert evicted(spelled(history), cap) == gone


def test_eviction_spares_a_pinned_first_user_message():
    assert evicted(spelled("U1 A1 U2"), 1, pin_first_user=True) == [1]


def test_eviction_spares_reasoning_whose_follower_is_still_to_come():
    assert evicted([*spelled("U1 A1 U2"), reasoning()], 1, "openai_responses") == [0, 1]


def test_eviction_reads_only_the_ends():
    step = stored(tool_step("openai_chat", "a"))
    rows = Rows(numbered(stored([say("user", "Task")]), step * 2000))
    gone = rows.answer(lambda history: evictions(history, 4000, pin_first_user=False))
    assert [entry.seq for entry in gone] == [2, 3]
    assert rows.read < 100


@pytest.mark.parametrize(("max_tokens", "spare"), [(100, 100 - 3 - 5 - 6), (0, 0)])
def test_spare_tokens_leave_room_for_the_newest_step(max_tokens, spare):
    history = History.whole(stored(spelled("S U1 A1 U2")))
    renderer = Renderer(target_for(), history.memoiser, stale_before=None, last_seq=4)
    planner = Planner(history, Rules(max_tokens=max_tokens), renderer.price, renderer.chunks, 3)
    assert planner.spare_tokens == spare

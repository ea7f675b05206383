import contextlib
import re

import msgspec
import pytest

from tests.support.data import REPOSITORY
from tests.support.histories import say, spelled, tool_step
from tests.support.windows import Rows, stored, window, window_of
from transom import MiddleOutStrategy, SlidingWindowStrategy, trim_messages
from transom.errors import InvalidRequestError, SetupError
from transom.window import context as context_module
from transom.window import register_strategy
from transom.window.registry import strategies

HISTORY = spelled("S U1 C1 R1 A1 U2 C2 R2 C3 R3")


@pytest.fixture(autouse=True)
def fresh_registry():
    strategies.cache_clear()
    yield
    strategies.cache_clear()


def plug_in(apply):
    register_strategy("custom", type("Custom", (), {"apply": staticmethod(apply)}))
    return "custom"


def install(folder, monkeypatch, target):
    info = folder / "example-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[transom.strategies]\ninstalled = {target}\n")
    monkeypatch.syspath_prepend(folder)


def test_a_package_registers_a_strategy_through_its_entry_point(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "transom:MiddleOutStrategy")
    assert window(spelled("U1 A1 U2 A2"), strategy="installed", max_messages=2).kept == [0, 3]


def test_an_entry_point_that_is_no_strategy_is_named(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "builtins:object")
    with pytest.raises(SetupError, match="installed"):
        strategies()


def test_an_unknown_strategy_is_told_the_known_ones():
    with pytest.raises(InvalidRequestError, match="middle_out, sliding_window"):
        window(HISTORY, strategy="sideways")


def forged(context):
    steps = context.steps
    fakes = [msgspec.structs.replace(step, entries=step.entries[:1]) for step in steps]
    return context.keep([*fakes, msgspec.structs.replace(steps[0], seq=99)])


@pytest.mark.parametrize(
    ("apply", "kept"),
    [
        (lambda context: context, [0, 5, 6, 7, 8, 9]),
        (lambda context: context.keep([]), [0, 5, 8, 9]),
        (lambda context: context.keep(context.steps[::-1] * 2), [0, 5, 6, 7, 8, 9]),
        (lambda context: context.keep(context.steps[1:2]), [0, 5, 8, 9]),
        (lambda context: context.within(messages=99, tokens=10**9), [0, 5, 6, 7, 8, 9]),
        (forged, [0, 5, 6, 7, 8, 9]),
    ],
    ids=["all", "none", "shuffled twice", "no opener", "more room", "forged steps"],
)
def test_a_careless_strategy_still_gives_a_valid_window(apply, kept):
    assert window(HISTORY, strategy=plug_in(apply), max_messages=5).kept == kept


def test_a_strategy_must_return_a_window():
    with pytest.raises(SetupError, match="ContextWindow"):
        window(HISTORY, strategy=plug_in(lambda context: context.steps))


def test_a_strategy_can_filter_by_metadata_and_hand_on_to_another():
    def apply(context):
        wanted = [step for step in context.steps if not context.metadata(step)[0].get("noise")]
        return MiddleOutStrategy().apply(context.keep(wanted))

    history = [{"message": say("user", "Hi"), "metadata": {"noise": n % 2}} for n in range(9)]
    entries = stored(history)
    rows = Rows(entries, without_bodies=True)
    assert window_of(entries, rows=rows, strategy=plug_in(apply), max_messages=4).kept == [
        0,
        2,
        6,
        8,
    ]


def test_a_strategy_can_read_any_metadata_that_a_write_takes():
    seen = []

    def apply(context):
        seen.extend(context.metadata(context.steps[0]))
        return context

    entries = stored([say("user", "Hi")])
    entries[0] = msgspec.structs.replace(entries[0], metadata=b'{"far": 1e999}')
    window_of(entries, strategy=plug_in(apply), max_messages=1)
    assert seen == [{"far": float("inf")}]


def test_a_strategy_reads_only_as_far_as_it_looks_and_cannot_swallow_a_read():
    def apply(context):
        steps = []
        with contextlib.suppress(Exception):
            steps += (step for step, _ in zip(context.newest_first(), range(40), strict=False))
        return context.keep(steps)

    entries = stored([say("user", "Task")] + tool_step("openai_chat", "a") * 1000)
    rows = Rows(entries)
    assert len(window_of(entries, rows=rows, strategy=plug_in(apply)).kept) == 81
    assert rows.read < 200


def test_all_steps_means_no_more_than_a_window_could_hold(monkeypatch):
    monkeypatch.setattr(context_module, "MAX_MESSAGES", 3)
    made = window([say("user", "Hi")] * 9, strategy=plug_in(lambda context: context))
    assert made.kept == [5, 6, 7, 8]


@pytest.mark.parametrize("size", [(2, "messages"), (12, "tokens")])
def test_a_sliding_window_can_have_a_size_of_its_own(size):
    kept = trim_messages(spelled("S U1 A1 U2"), strategy=SlidingWindowStrategy(*size))
    assert kept == spelled("S A1 U2")


@pytest.mark.parametrize(
    ("policy", "room", "kept"),
    [
        ({"max_messages": 8}, {"messages": 5}, [6, 7, 8, 9]),
        ({"max_messages": 8}, {"messages": 3}, [7, 8, 9]),
        ({"max_tokens": 40}, {"tokens": 25}, [6, 7, 8, 9]),
        ({"max_tokens": 40}, {"tokens": 15}, [7, 8, 9]),
    ],
)
def test_the_stride_holds_in_a_smaller_room_unless_it_would_be_most_of_it(policy, room, kept):
    strategy = plug_in(lambda context: SlidingWindowStrategy().apply(context.within(**room)))
    assert window([say("user", "Hi")] * 10, strategy=strategy, stride=0.25, **policy).kept == kept


@pytest.mark.parametrize("size", [(0, "messages"), (3, "words")])
def test_a_sliding_window_refuses_a_senseless_size(size):
    with pytest.raises(ValueError, match="window_"):
        SlidingWindowStrategy(*size)


def test_the_documented_strategy_runs():
    page = (REPOSITORY / "docs" / "design.md").read_text(encoding="utf-8")
    section = page.partition("### Writing a strategy")[2]
    [example] = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    exec(example, {})

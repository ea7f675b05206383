"""A window that builds on the last one's memo is the window that would be made from nothing."""

from collections import Counter
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tests.support import ai_sdk, converse, effects, gemini, media
from tests.support.damage import models_for
from tests.support.histories import (
    FORMATS,
    oddities,
    reasoning,
    say,
    thinking,
    tool_step,
)
from tests.support.windows import MODELS, stored, target_for
from tests.support.windows import Rows as Table
from tests.unit.compose.test_supplements import Load, loads
from transom.compose import render
from transom.compose.calibration import Measurement
from transom.compose.composer import Composer, Extras
from transom.compose.notes import Notes
from transom.compose.target import Target
from transom.compose.trim import trim_messages
from transom.errors import ContextLimitError
from transom.window import chunks, grouping
from transom.window.history import History, Totals
from transom.window.memo import NO_MEMO, Memoiser
from transom.window.policy import Policy
from transom.window.rows import Rows, Stretch, first_opener, pins_among

READS_RESULTS = [{"name": "read_history", "input_schema": {}}]
OTHER_MODELS = {
    "openai_chat": "mistral-large-latest",
    "openai_responses": "gpt-5.6",
    "anthropic": "claude-opus-5-5",
}


class Server:
    """Keeps one session's memo from window to window."""

    def __init__(self, format="openai_chat", max_size=10**9, *, reads_on_demand=False):
        self.format, self.max_size, self.reads_on_demand = format, max_size, reads_on_demand
        self.memo, self.plan, self.note = NO_MEMO, None, None

    def window(self, entries, policy, *, output=None, model=None, load=(), tools=None, notes=None):
        target = target_for(self.format, output, model)
        composer = Composer(Policy(**policy), target, Extras(tools=tools), records=True)
        composer.supplements, composer.notes = list(load), notes or Notes()
        composer.takes_note, memoiser = True, Memoiser(self.memo)
        totals = Totals(1, 0, 0, 0, 0, 0).plus(entries)
        stretch = Stretch(1, totals.last_seq, tuple(entries))
        rows = Rows((stretch,), pins_among(entries), first_opener(entries))

        def compose(rows):
            return composer.compose(History(totals, rows, memoiser), str, None)

        try:
            table = Table(entries, without_bodies=True)
            made = table.answer_from_rows(compose) if self.reads_on_demand else compose(rows)
        except ContextLimitError as error:
            return error.extra
        self.memo, self.plan = memoiser.finished(self.max_size), composer.served.layout.plan
        self.note = composer.served.note
        return msgspec.json.encode([made, self.note, composer.cut])


def with_usage(note):
    """The notes once the provider has reported fewer tokens for that window."""
    reported = note.estimate.exact + note.estimate.estimated * 2 // 3
    measured = Measurement(note.model, note.stamp, note.last_seq, note.estimate, reported)
    return Notes((note,), measurements=(measured,) if note.estimate.is_plausible(reported) else ())


def invented_run(format, random, odd):
    text = " ".join(["word"] * random.choice([1, 3, 10, 30, 150]))
    if random.random() < odd:
        return random.choice([*oddities(format), *effects.runs(format), [say("user", "<context>")]])
    ids = random.choice([["a"], ["a", "b"], *[[f"c{random.getrandbits(30)}"]] * 4])
    step, reply = tool_step(format, *ids, text=text), [say("assistant", text)]
    thought = {
        "openai_chat": [{**reply[0], "reasoning_content": "Hmm."}],
        "openai_responses": [{**reasoning(f"rs_{ids[0]}"), "encrypted_content": "x"}, *step],
        "anthropic": [thinking({"type": "text", "text": text})],
    }
    return random.choice([[say("user", text)], reply, step, step, thought[format]])


def invented_policy(random):
    """Its limits leave room for many steps, and so for chunks."""
    choices = {
        "max_messages": [15, 40],
        "window_size": [30],
        "strategy": ["middle_out"],
        "start_on": ["any", "user"],
        "stride": [0, 0.1, 0.25, 0.5],
        "preset": ["chat", "agent"],
        "keep_tool_results": [0, 1, 3],
        "max_result_tokens": [0, 30, 1000],
        "pin_first_user": [True],
        "system_position": ["first"],
        "thinking": ["keep", "strip"],
        "on_overflow": ["drop", "error"],
        "auto_summary": [True],
    }
    chosen = [name for name in choices if random.random() < len(choices[name]) / 6]
    budget = {"max_tokens": random.choice([600, 1500, 3000, 6000])}
    return budget | {name: random.choice(choices[name]) for name in chosen}


@pytest.fixture
def small_chunks(monkeypatch):
    """Short histories then have chunks of several levels."""
    monkeypatch.setattr(chunks, "PARTS", 2)
    monkeypatch.setattr(grouping, "LOOSE_STEPS", 2)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("format", FORMATS)
def test_a_window_is_the_same_with_the_memo_as_without_after_any_change(format):
    seen = Counter()

    @settings(max_examples=40)
    @given(st.integers(0, 10**6), loads)
    def check(seed, load):
        random, server = Random(seed), Server(format, max_size=(10**9, 30_000)[seed % 4 == 0])
        odd, entries, seq = random.choice([0, 0.05, 0.3]), [], 0
        output = random.choice([format, format, *FORMATS])
        request = {"output": output, "model": random.choice([MODELS, OTHER_MODELS])[output]}
        policy = invented_policy(random)
        for _ in range(20):
            runs = [invented_run(format, random, odd) for _ in range(random.choice([1, 1, 2, 6]))]
            for entry in stored([message for run in runs for message in run], format):
                pinned = entry.pinned or random.random() < odd / 4
                entries.append(msgspec.structs.replace(entry, seq=(seq := seq + 1), pinned=pinned))
            match random.randrange(30):
                case 0:
                    del entries[random.randrange(len(entries))]
                case 1 | 2:
                    del entries[-random.randint(1, 4) :]
                case 3:
                    policy = invented_policy(random)
                case 4:
                    request["load"] = Load() if request.get("load") else load
                case 5:
                    request["tools"] = None if request.get("tools") else READS_RESULTS
                case 6:
                    request["notes"] = Notes(removed_thinking=((seq // 3, seq // 2),))
                case 7 if server.note:
                    request["notes"] = with_usage(server.note)
            expected = Server(format).window(entries, policy, **request)
            assert server.window(entries, policy, **request) == expected
            if isinstance(expected, bytes):
                has_chunks = len(server.plan.parts) < len(server.plan.steps)
                seen[has_chunks, server.plan.limit is not None] += 1

    check()
    assert min(seen[True, True], seen[True, False]) > 40, seen


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("own", [ai_sdk, converse, gemini], ids=lambda own: own.FORMAT)
@pytest.mark.parametrize("seed", range(5))
def test_the_other_formats_are_the_same_with_the_memo_when_rows_are_read_on_demand(own, seed):
    random, format, entries = Random(seed), own.FORMAT, []
    request = {"model": random.choice(models_for(format))}
    server, policy = Server(format, reads_on_demand=True), invented_policy(random)
    for turn in range(12):
        text = "word " * random.choice([1, 30, 150])
        runs = [[media.shown(format, text)], [media.reply(format)], random.choice(own._ODDITIES)]
        runs += [own.step("a", text=text), own.step(f"call{turn}", "b")]
        messages = [message for run in random.choices(runs, k=3) for message in run]
        for entry in stored(messages, format, request["model"]):
            entries.append(msgspec.structs.replace(entry, seq=len(entries) + 1))
        expected = Server(format).window(entries, policy, **request)
        assert server.window(entries, policy, **request) == expected


def agent_run(steps):
    history = [say("system", "Be brief."), say("user", "Mend it.")]
    for number in range(steps):
        history += tool_step("openai_chat", f"call_{number}", text="line " * (20 + number % 90))
        history += [say("user", "Go on.")] if number % 7 == 0 else []
    return stored(history)


@pytest.mark.parametrize("output", ["openai_chat", "anthropic"])
@pytest.mark.parametrize("policy", [{}, {"preset": "agent"}])
def test_a_long_window_that_follows_another_looks_at_few_steps(monkeypatch, policy, output):
    entries, server, work = agent_run(1500), Server(), Counter()
    policy = policy | {"max_tokens": 100_000}
    for end in (-6, -4, -2):
        server.window(entries[:end], policy, output=output)

    def count(name):
        method = getattr(render.Renderer, name)
        monkeypatch.setattr(render.Renderer, name, lambda *a: work.update([name]) or method(*a))

    count("price")
    count("_rewrite")
    server.window(entries, policy, output=output)
    assert 0 < work["price"] < len(server.plan.steps) / 4
    assert work["_rewrite"] <= 4


def test_values_that_are_not_used_do_not_pile_up():
    entries, server = agent_run(60), Server(max_size=200_000)
    policies = [{"max_tokens": 10**5, "max_result_tokens": tokens} for tokens in range(1, 20)]
    sizes = [server.window(entries, each) and server.memo.values_size for each in policies]
    assert max(sizes) <= 200_000 < sizes[0] * len(sizes)


def texts_in(value):
    """Every byte string that `value` keeps alive, each once. Equal copies are all listed."""
    found, waiting = {}, [value]
    while waiting:
        if id(one := waiting.pop()) not in found:
            found[id(one)] = one
            if isinstance(one, msgspec.Struct) and not isinstance(one, Target):
                waiting += [getattr(one, name) for name in one.__struct_fields__]
            elif isinstance(one, dict | list | tuple):
                waiting += [*one, *one.values()] if isinstance(one, dict) else one
    return [one for one in found.values() if isinstance(one, bytes)]


def test_rewritten_text_still_counts_once_only_chunks_hold_it():
    entries, server = agent_run(300), Server()
    for max_size in (10**9, 10**9, 10**9, 0):
        server.max_size = max_size
        server.window(entries, {"max_tokens": 10**5}, output="anthropic")
    rows = set(map(id, texts_in(entries)))
    rewritten = sum(len(text) for text in texts_in(server.memo) if id(text) not in rows)
    assert 100_000 < rewritten <= server.memo.values_size


def test_the_memo_lets_go_of_a_removed_message():
    entries, server, policy = agent_run(30), Server(), {"max_tokens": 10**5}
    for end in (-2, None, -2):
        server.window(entries[:end], policy, output="anthropic")
        assert any(b"call_29" in text for text in texts_in(server.memo)) == (end is None)


def test_a_tool_object_is_counted_by_its_fields_and_not_by_its_repr():
    class Tool(BaseModel):
        name: str = "look"
        description: str = Field(repr=False)
        input_schema: dict = {}

    def trim(text):
        return trim_messages([say("user", "Hi")], 100, tools=[Tool(description=text)])

    assert trim("Looks.")
    with pytest.raises(ContextLimitError):
        trim("Looks far. " * 50)

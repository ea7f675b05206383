"""Providers' caps on media and bytes. `sent` holds every window to the independent checker."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support import ai_sdk_rules, converse, dialect_rules, effects, gemini_rules, media_rules
from tests.support.histories import policies, say, thinking
from tests.support.media import FORMATS, agent_run, chat, fetched, pdf, png, reply, shown
from tests.support.media_rules import MB
from tests.support.windows import Checked, Rows, mostly_served, outcome, stored, window_of
from tests.unit.compose.test_supplements import loads
from transom.messages.dialects import DIALECTS

CHAT, CONVERSE = "openai_chat", "bedrock_converse"
CLAUDE, LONG_CLAUDE, NOVA = "claude-sonnet-4-5", "claude-sonnet-4-6", converse.NOVA
MISTRAL, GEMINI = "mistral-large-latest", "gemini-2.5-flash"
GROQ = "groq/meta-llama/llama-4-scout-17b-16e-instruct"
RETINA = (2880, 1800)
every_format = pytest.mark.parametrize("format", FORMATS)


def check(model, output, made):
    system = made.fields.get("system")
    if output == "gemini":
        assert not gemini_rules.violations(made.messages, system, signed=False)
    elif output == "ai_sdk":
        assert not ai_sdk_rules.violations(made.messages)
    else:
        model = LONG_CLAUDE if model == CLAUDE else model  # They differ only in their caps.
        dialect_rules.check(model, output, made.messages, system=system)


def sent(model, history, format="anthropic", **options):
    options = {"max_tokens": 10**7, "model": model, "accepted": False} | options
    made = window_of(stored(history, format, model), format, **options)
    check(model, options.get("output", format), made)
    assert not media_rules.violations(model, made.messages, made.fields.get("system"))
    return made


def numbers(made):
    """Which files the window has."""
    return [int(file[-6:]) for file in media_rules.files_in(made.messages)]


def pngs(count, *shape):
    return [png(number, *shape) for number in range(count)]


@pytest.mark.parametrize(
    ("model", "format", "files", "most"),
    [
        (CLAUDE, "anthropic", lambda: pngs(120), 100),
        (LONG_CLAUDE, "anthropic", lambda: pngs(601), 600),
        (CLAUDE, "anthropic", lambda: pngs(25, RETINA), 20),
        (CLAUDE, "anthropic", lambda: pngs(20, (64, 64), 1_500_000), 15),
        (NOVA, CONVERSE, lambda: pngs(21), 20),
        (NOVA, CONVERSE, lambda: [pdf(number) for number in range(6)], 5),
        (converse.CLAUDE, CONVERSE, lambda: [*pngs(19), pdf(19), pdf(20)], 20),
        (GEMINI, "gemini", lambda: pngs(8, (64, 64), 2 * MB), 7),
        (MISTRAL, CHAT, lambda: pngs(9), 8),
        (GROQ, CHAT, lambda: pngs(6), 5),
        (GROQ, CHAT, lambda: pngs(4, (64, 64), MB), 2),
        ("gpt-5", "openai_responses", lambda: pngs(1501), 1500),
    ],
)
def test_old_media_give_way_to_a_cap_and_all_text_stays(model, format, files, most):
    history = chat(format, files := files())
    assert media_rules.violations(model, history)
    made = sent(model, history, format)
    kept = numbers(made)
    assert kept == list(range(len(files)))[-len(kept) :]
    assert most // 2 <= len(kept) <= most
    assert made.dropped["messages"] == 0
    lost = len(files) - len(kept)
    assert json.dumps(made.messages).count(" left out]") == lost
    assert made.codes == ["part_refused"] * lost
    assert sum("part_left_out" in record["changes"] for record in made.records) == lost
    within = sent(model, history[: 2 * most - 1], format)
    assert (numbers(within), within.codes) == (list(range(most)), [])


@every_format
def test_a_history_within_the_caps_comes_back_as_it_was(format):
    history = chat(format, pngs(19, RETINA))
    assert sent(converse.CLAUDE, history, format).messages == history


def test_a_compaction_replaces_what_it_stands_for_before_any_media_give_way():
    block, files = effects.reply(effects.compaction()), pngs(25, RETINA)
    before, after = chat("anthropic", files[:7]), chat("anthropic", files[7:])
    made = sent(CLAUDE, [*before, block, *after])
    assert (made.messages, made.codes) == ([block, *after], [])
    assert made.ranges == [(0, len(before) - 1, "compacted")]
    made = sent(CLAUDE, [say("user", "Hi"), block, *chat("anthropic", files)])
    assert (made.messages[0], set(made.codes)) == (block, {"part_refused"})


def test_the_media_in_a_tied_step_give_way_too():
    history = chat("anthropic", pngs(25, RETINA))
    run = [*effects.BESIDE_A_CALL]
    run[1] = effects.tool_result("t", shown("anthropic", "Look.", png(99, RETINA))["content"])
    made = sent(CLAUDE, [say("user", "Hi"), *run, *history])
    assert (made.messages[1], made.messages[3]) == (run[0], run[2])
    assert "[image left out]" in json.dumps(made.messages[2])


def test_the_dialect_none_keeps_all_media(monkeypatch):
    monkeypatch.setitem(DIALECTS, "anthropic", DIALECTS["none"])
    history = chat("anthropic", pngs(25, (9000, 10)))
    assert window_of(stored(history, "anthropic"), "anthropic").messages == history


@every_format
@pytest.mark.parametrize("output", FORMATS)
def test_the_caps_hold_inside_results_in_every_conversion(format, output):
    made = sent(NOVA, agent_run(format, pngs(30)), format, output=output)
    kept, text = numbers(made), json.dumps(made.messages)
    assert 10 <= len(kept) <= 20
    assert kept == list(range(30 - len(kept), 30))
    assert text.count("[image left out]") == 30 - len(kept)
    assert all(f"Step {number}." in text for number in range(30))


@pytest.mark.parametrize(
    ("model", "format", "file"),
    [
        (CLAUDE, "anthropic", lambda: png(1, (8001, 10))),
        (CLAUDE, "anthropic", lambda: png(1, (64, 64), 7_500_003)),
        (NOVA, CONVERSE, lambda: png(1, (64, 64), 3_750_003)),
        (NOVA, CONVERSE, lambda: pdf(1, 4_500_003)),
        (MISTRAL, CHAT, lambda: png(1, (10, 10_001))),
        (GROQ, CHAT, lambda: png(1, (6000, 6000))),
        (GROQ, CHAT, lambda: png(1, (64, 64), 3_100_000)),
    ],
)
def test_a_medium_that_is_too_large_by_itself_is_the_only_one_to_go(model, format, file):
    history = chat(format, [png(0), file(), png(2)])
    made = sent(model, history, format)
    assert (numbers(made), made.codes) == ([0, 2], ["part_refused"])
    assert numbers(sent("Qwen/Qwen3.5-9B", history, format, output=CHAT))[-1] == 2


def test_too_many_images_cost_no_document_and_too_many_documents_no_image():
    assert numbers(sent(CLAUDE, chat("anthropic", [pdf(999), *pngs(120)])))[0] == 999
    history = chat(CONVERSE, [png(999), *map(pdf, range(9))])
    assert numbers(sent(NOVA, history, CONVERSE))[0] == 999


def test_one_old_large_image_goes_and_the_many_small_ones_after_it_stay():
    made = sent(CLAUDE, chat("anthropic", [png(999, RETINA), *pngs(40)]))
    assert numbers(made) == list(range(40))


@pytest.mark.parametrize("on_overflow", ["truncate", "drop", "error"])
def test_one_message_with_too_many_keeps_its_last_and_is_priced_without_the_rest(on_overflow):
    history = [shown(CHAT, "See.", *pngs(30))]
    made = sent(MISTRAL, history, CHAT, max_tokens=12_000, on_overflow=on_overflow)
    assert numbers(made) == list(range(22, 30))


def test_pinned_media_outlast_all_but_the_newest():
    history = chat(CHAT, pngs(30))
    history[0] = {"message": history[0], "pinned": True}
    assert numbers(sent(MISTRAL, history, CHAT))[0] == 0
    pins = [{"message": message, "pinned": True} for message in chat(CHAT, pngs(10))]
    made = sent(MISTRAL, [*pins, reply(CHAT), shown(CHAT, "Now.", png(10))], CHAT)
    assert numbers(made) == list(range(3, 11))


def test_cleared_results_take_nothing_of_a_cap():
    history = [shown("anthropic", "See.", png(999)), *agent_run("anthropic", pngs(30, RETINA))]
    made = sent(CLAUDE, history, keep_tool_results=3)
    assert (numbers(made), made.codes) == ([999, 27, 28, 29], [])


def test_the_room_of_media_that_gave_way_goes_to_old_text():
    made = sent(MISTRAL, chat(CHAT, pngs(100)), CHAT, max_tokens=20_000)
    assert made.dropped["messages"] == 0


@pytest.mark.parametrize("strategy", ["sliding_window", "middle_out"])
def test_old_text_goes_if_it_alone_has_more_bytes_than_the_provider_takes(strategy):
    texts = [{"message": say("user", "x" * 900_000), "tokens": 10} for _ in range(6)]
    made = sent(GROQ, [*texts, shown(CHAT, "See.", png(7))], CHAT, strategy=strategy)
    assert (numbers(made), made.codes) == ([7], ["provider_limit"])
    assert [reason for _, _, reason in made.ranges] == ["provider_limit"]
    assert made.dropped["messages"] == 2


def test_bound_thinking_goes_once_an_image_before_it_has_gone():
    thought = thinking({"type": "text", "text": "So."})
    history = [*chat("anthropic", pngs(20, RETINA)), thought, say("user", "More?")]
    options = {"model": "claude-opus-5-5", "max_tokens": 10**6}
    assert window_of(stored(history, "anthropic"), "anthropic", **options).messages == history
    history[-1] = shown("anthropic", "More?", png(20))
    made = window_of(stored(history, "anthropic"), "anthropic", **options)
    assert "signature" not in json.dumps(made.messages)


@pytest.mark.parametrize("policy", [{"max_tokens": 10**6}, {"max_tokens": 60_000, "stride": 0.25}])
def test_media_give_way_in_jumps_and_never_come_back(policy):
    entries = stored(agent_run("anthropic", pngs(120, RETINA)), "anthropic")
    windows = [window_of(entries[:end], "anthropic", **policy) for end in range(41, 242, 2)]
    oldest = [numbers(made)[0] for made in windows]
    assert oldest == sorted(oldest)
    broken = [a for a, b in pairwise(windows) if b.messages[: len(a.messages)] != a.messages]
    assert len(broken) <= 14


@every_format
@pytest.mark.parametrize("history_of", [chat, agent_run])
def test_old_media_are_not_read_however_long_the_history_is(format, history_of):
    def read(length):
        entries = stored(history_of(format, pngs(length)), format, NOVA)
        options = {"model": NOVA, "max_tokens": 32_000, "accepted": False}
        made = window_of(entries, format, **options)
        rows = Rows(entries, without_bodies=True) if length == 40 else Rows(entries)
        assert window_of(entries, format, rows=rows, **options) == made
        whole = [replace(entry, cleared_body=None) for entry in entries]
        assert window_of(whole, format, **options) == made
        return rows, {entry.seq for entry in entries if entry.size > 1000}

    rows, with_images = read(40)
    assert len(rows.bodies_read & with_images) <= 28


def test_a_longer_history_costs_no_more_rows():
    def read(length):
        rows = Rows(entries := stored(chat(CHAT, pngs(length)), CHAT, MISTRAL))
        window_of(entries, model=MISTRAL, max_tokens=13_000, rows=rows)
        return rows.read

    assert read(1200) <= read(600)


@every_format
def test_a_model_that_reads_only_text_gets_no_image_from_any_format(format):
    history = [shown(format, "See.", png(0)), *fetched(format, "a", "Here.", png(1), png(2))]
    made = sent("deepseek-chat", history, format)
    assert (numbers(made), json.dumps(made.messages).count("[image left out]")) == ([], 3)


@every_format
def test_a_png_labelled_jpeg_gets_its_true_type_in_any_format(format):
    history = [shown(format, "See.", png(0)), *fetched(format, "a", "Here.", png(1))]
    wrong = json.loads(json.dumps(history).replace('png"', 'jpeg"').replace("png;", "jpeg;"))
    assert sent(LONG_CLAUDE, wrong, format).messages == sent(LONG_CLAUDE, history, format).messages


def names(made):
    text = json.dumps(made.messages).split('{"document": ')[1:]
    return [json.JSONDecoder().raw_decode(one)[0]["name"] for one in text]


def test_documents_of_one_name_are_numbered_the_same_in_every_window():
    history = [
        converse.user("Read.", converse.document("a"), converse.document("a (2)")),
        converse.assistant(converse.use("c")),
        converse.user(converse.result("c", converse.document("a", {"text": "Plain."}))),
        converse.assistant("So."),
        converse.user("And.", converse.document("報告"), converse.document("資料")),
    ]
    made = sent(NOVA, history, CONVERSE)
    assert names(made) == ["a", "a (2)", "a (3)", "--", "-- (2)"]
    assert sent(NOVA, history[:3], CONVERSE).messages == made.messages[:3]
    assert made.records[2]["changes"] == ["repaired"]
    assert sent(NOVA, history, CONVERSE, max_tokens=made.token_count - 1).dropped["messages"]


def test_a_file_that_is_sent_twice_or_has_the_longest_name_gets_two_legal_names():
    assert len(set(names(sent(NOVA, chat(CHAT, [pdf(1)] * 2), CHAT, output=CONVERSE)))) == 2
    twins = [converse.document("n" * 189 + " " + "n" * 10)] * 2
    assert len(set(names(sent(NOVA, [converse.user("Read.", *twins)], CONVERSE)))) == 2


def test_documents_of_plain_text_count_and_leave_no_blank_text_behind():
    document = converse.document(source={"text": "Plain."})
    turn = [converse.user("Read.", document, "\n", converse.CACHE_POINT), converse.assistant("So.")]
    assert 2 <= len(names(sent(NOVA, turn * 7, CONVERSE))) <= 5


_shapes = st.sampled_from([(64, 64)] * 6 + [RETINA] * 3 + [(9000, 10), "pdf", "pdf", "heavy"])


@st.composite
def full_of_media(draw):
    model = draw(st.sampled_from([CLAUDE, NOVA, converse.CLAUDE, MISTRAL, GROQ]))
    format, output = draw(st.sampled_from(FORMATS)), draw(st.sampled_from(FORMATS))
    output = draw(st.sampled_from([format, output]))
    if CONVERSE in (format, output) and not model.startswith("us."):
        model = NOVA

    def file(shape):
        if shape == "pdf" and model != MISTRAL:
            return pdf(0)
        length = 700_000 if shape == "heavy" and model == GROQ else draw(st.sampled_from([0, 1200]))
        return png(0, (64, 64) if isinstance(shape, str) else shape, length)

    history = [shown(format, "Go.")]
    for at in range(draw(st.integers(4, 14))):
        files = map(file, draw(st.lists(_shapes, min_size=1, max_size=5)))
        text = "word " * draw(st.sampled_from([1, 1, 300, 2000]))
        run = fetched(format, f"call{at:05}", text, *files) if draw(st.booleans()) else None
        run = run or [reply(format), shown(format, text, *files)]
        history += run[draw(st.sampled_from([0] * 9 + [1])) :]
    pins = draw(st.sets(st.integers(0, len(history)), max_size=2))
    return (
        model,
        format,
        output,
        [{"message": m, "pinned": n in pins} for n, m in enumerate(history)],
    )


@mostly_served
@settings(max_examples=150)
@given(full_of_media(), policies(80_000), loads)
def test_any_window_keeps_the_caps_and_its_limits(request, policy, load):
    """`outcome` checks the budget, and `token_count` against a count of what is sent."""
    model, format, output, history = request
    entries = stored(history, format, model)
    options = {"model": model, "output": output, "supplements": load, "accepted": False}
    options |= {"max_tokens": 10**6} | policy
    made = outcome(entries, format, **options)
    rows = Rows(entries, page=3, without_bodies=True)
    assert outcome(entries, format, rows=rows, **options) == made
    if isinstance(made, Checked):
        check(model, output, made)
        assert not media_rules.violations(model, made.messages, made.fields.get("system"))

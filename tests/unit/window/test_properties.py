import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracle
from tests.support.histories import FORMATS, histories, limits, policies, results, window_sizes
from tests.support.windows import Rows, mostly_served, outcome, stored, target_for, window_of
from transom.compose.repair import STAND_IN
from transom.errors import ContextLimitError
from transom.messages.facts import USER
from transom.window.eviction import evictions
from transom.window.history import History

every_format = pytest.mark.parametrize("format", FORMATS)
MODELS = {
    "openai_chat": ["gpt-4o", "gpt-5"],
    "openai_responses": ["gpt-5", "gpt-5.6"],
    "anthropic": ["claude-sonnet-4-5", "claude-opus-4-8", "claude-opus-5-5"],
}


def notes_of(history, format):
    return [oracle.note(format, e["message"], e.get("tokens", 0), e.get("pinned")) for e in history]


def oracle_for(history, format, policy):
    target = target_for(format)
    counter, read = target.counter, target.source.read
    stand_in = read(results(format, "a", text=STAND_IN)[0])

    def extra(step):
        said = [read(history[at]["message"]) for at in step.members]
        said += [stand_in] * len(step.unanswered)
        calls = sum(len(message.calls) for message in said)
        batch = counter.batch(calls, [result for message in said for result in message.results])
        return batch + len(step.unanswered) * counter.message(stand_in).tokens

    return oracle.Oracle(
        notes_of(history, format),
        itemised=format == "openai_responses",
        framing=counter.request(has_system=False).tokens,
        extra=extra,
        **{"start_on": "user" if format == "anthropic" else "any", **policy},
    )


@every_format
@settings(max_examples=150)
@given(data=st.data(), policy=limits(300), size=window_sizes(200))
def test_the_core_keeps_what_the_oracle_keeps(format, data, policy, size):
    history = data.draw(histories(format, odd=False, own_tokens=True))
    entries, policy = stored(history, format), policy | size
    try:
        expected = oracle_for(history, format, policy).window()
    except (oracle.Overflow, oracle.PinnedOverflow):
        with pytest.raises(ContextLimitError):
            window_of(entries, format, on_overflow="error", **policy)
    else:
        assert window_of(entries, format, on_overflow="error", **policy).kept == expected


@every_format
@pytest.mark.parametrize("output", FORMATS)
@mostly_served
@settings(max_examples=60)
@given(data=st.data(), policy=policies())
def test_any_window_is_valid_and_the_same_from_a_partly_read_history(format, output, data, policy):
    history = data.draw(histories(format))
    entries = stored(history, format)
    options = {"output": output, "model": data.draw(st.sampled_from(MODELS[output])), **policy}
    whole = outcome(entries, format, types="novel" not in str(history), **options)
    rows = Rows(entries, without_bodies=data.draw(st.booleans()), page=data.draw(st.integers(1, 8)))
    assert outcome(entries, format, rows=rows, **options) == whole


@every_format
@settings(max_examples=60)
@given(data=st.data(), cap=st.integers(1, 20), page=st.integers(1, 8))
def test_eviction_takes_whole_old_steps_and_yields_only_as_promised(format, data, cap, page):
    history = data.draw(histories(format, odd=False))
    entries, notes = stored(history, format), notes_of(history, format)

    def evict(history):
        return [entry.seq - 1 for entry in evictions(history, cap, pin_first_user=False)]

    gone = evict(History.whole(list(entries)))
    assert Rows(entries, page=page).answer(evict) == gone
    assert len(gone) == len(set(gone))
    assert not gone or len(entries) > cap
    steps = oracle.Oracle(notes, itemised=format == "openai_responses").steps()
    free = [step for step in steps if not step.pinned]
    newest = max(free, key=lambda step: max(step.members), default=None)
    staying = [step for step in steps if step.members[0] not in gone]
    for step in steps:
        assert all((at in gone) == (step not in staying) for at in step.members)
        assert step in staying or not (step.pinned or step is newest)
    assert all(step.opener in staying for step in staying if step.opener)
    if len(entries) - len(gone) > cap:
        spare = [
            s for s in staying if not s.pinned and s not in (newest, free[-1] if free else None)
        ]
        openers = [step.opener for step in staying]
        assert all(entries[step.members[0]].kind == USER or step in openers for step in spare)
        assert all(any(other.opener is step for other in staying) for step in spare)

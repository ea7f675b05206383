"""Histories that are full of ties, compactions and settings mean the same after any cut.

`outcome` holds each window to the providers' rules. These tests add what those cannot see: that a
window which would be accepted has not lost an effect, or half of a step.
"""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import effects
from tests.support.histories import policies, say, tool_step
from tests.support.windows import Checked, Rows, mostly_served, outcome, stored

MODELS = {"anthropic": "claude-opus-5-5", "openai_responses": "gpt-5.6"}
both_formats = pytest.mark.parametrize("format", MODELS)
_SETTINGS = {
    "anthropic": [
        *map(effects.effort, ("low", "high")),
        *map(effects.tool_change, ("addition", "removal")),
        effects.reminder(),
    ],
    "openai_responses": [
        *map(effects.update, ("low", "high")),
        *(effects.update(text={"verbosity": level}) for level in ("low", "high")),
    ],
}
_COMPACTIONS = {
    "anthropic": [effects.reply(effects.compaction(signature=s), "So.") for s in (None, "c2ln")],
    "openai_responses": [effects.COMPACTION_ITEM],
}


@st.composite
def conversations(draw, format):
    """Whole turns and a last question, with the positions of each turn's reply."""
    history, replies = [], []
    choices = [
        *effects.TIED[format],
        *([one] for one in _COMPACTIONS[format]),
        tool_step(format, "a", "b"),
        [say("assistant", "Well. " * 30)],
    ]
    directives = st.lists(st.sampled_from(_SETTINGS[format]), max_size=2)
    for reply in [*draw(st.lists(st.sampled_from(choices), min_size=2, max_size=8)), []]:
        history += [say("user", "Go on. " * 10), *draw(directives)]
        replies.append(set(range(len(history), len(history) + len(reply))))
        history += [_with_own_ids(message, len(replies)) for message in reply]
    return history, replies


def _with_own_ids(value, turn):
    if isinstance(value, list):
        return [_with_own_ids(inner, turn) for inner in value]
    if not isinstance(value, dict):
        return value
    return {
        key: f"{inner}_{turn}" if key.endswith("id") else _with_own_ids(inner, turn)
        for key, inner in value.items()
    }


def _blocks(message):
    return content if isinstance(content := message.get("content"), list) else [message]


def in_force(messages):
    """What the model is to go by when it answers these messages."""
    state = {"tools": [], "reminded": False}
    for message in messages:
        state |= message.get("output_config", {}) | message.get("reasoning", {})
        state |= message.get("text", {})
        kinds = [block.get("type") for block in _blocks(message)]
        state["tools"] += [kind for kind in kinds if kind in ("tool_addition", "tool_removal")]
        if "clear_at" in message or message.get("role") == "user":
            state["reminded"] = "clear_at" in message
    return state


def window_for(data, history, format, policy):
    """None where the policy refuses the window, or asks for less than the newest step."""
    entries, options = stored(history, format, MODELS[format]), {"model": MODELS[format], **policy}
    made = outcome(entries, format, **options)
    rows = Rows(entries, page=data.draw(st.integers(1, 8)))
    assert outcome(entries, format, rows=rows, **options) == made
    only_pins = 0 in (policy.get("max_tokens"), policy.get("max_messages"))
    if not isinstance(made, Checked) or only_pins or "newest_dropped" in made.codes:
        return None
    return made


@both_formats
@mostly_served
@settings(max_examples=100)
@given(data=st.data(), policy=policies(2500))
def test_a_cut_keeps_the_settings_the_compaction_and_whole_steps(format, data, policy):
    history, replies = data.draw(conversations(format))
    if (made := window_for(data, history, format, policy)) is None:
        return
    kept = set(made.kept)
    assert in_force(made.messages) == in_force(history)
    assert all(reply <= kept or reply.isdisjoint(kept) for reply in replies)
    compactions = [
        at
        for at, message in enumerate(history)
        if any(block.get("type") == "compaction" for block in _blocks(message))
    ]
    if compactions:
        assert compactions[-1] in kept
        replaced = set().union(*replies) & set(range(compactions[-1]))
        assert replaced.isdisjoint(kept) or set().union(*replies) <= kept

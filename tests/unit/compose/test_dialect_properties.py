"""Damaged histories through every dialect, with formats, policies and sections together."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import dialect_rules
from tests.support.histories import (
    FORMATS,
    calls,
    histories,
    image,
    policies,
    reasoning,
    results,
    say,
    tool_step,
)
from tests.support.windows import Checked, Rows, mostly_served, outcome, stored
from tests.unit.compose.test_dialects import call_with, mislabelled, reply_item
from tests.unit.compose.test_supplements import loads

_UNSIGNED = {"type": "thinking", "thinking": "Hmm.", "signature": ""}
_DAMAGE = {
    "openai_chat": [
        call_with("openai_chat", arguments='{"a": "b'),
        [{**say("assistant", "So."), "reasoning": "Hmm.", "annotations": [], "tool_calls": None}],
        [{**say("user", "Hello"), "name": "Ada Lovelace"}],
        [
            *calls("openai_chat", "a", "b"),
            *results("openai_chat", "a", text=[image("openai_chat")]),
        ],
    ],
    "openai_responses": [
        call_with("openai_responses", arguments='{"a": "b', async_=None, id="call_7"),
        [reply_item("chatcmpl-77")],
        [reasoning(), reply_item("msg_1")] * 2,
    ],
    "anthropic": [[say("assistant", [_UNSIGNED, {"type": "text", "text": "So."}])]],
}
# No dialect turns what only OpenAI has into something else. See the docs.
_OPENAIS_OWN = (
    "function_call': {",
    "'role': 'function'",
    "'type': 'custom",
    "'type': 'file'",
    "'audio'",
)


@st.composite
def damaged_histories(draw, format):
    runs = [
        *_DAMAGE[format],
        call_with(format, name="files.read"),
        [say("user", [mislabelled(format)])],
        tool_step(format, "functions.look:0", "KikbB849t"),
    ]
    history = draw(histories(format))
    for run in draw(st.lists(st.sampled_from(runs), max_size=3)):
        at = draw(st.integers(0, len(history)))
        history[at:at] = [{"message": message} for message in run]
    return history


@st.composite
def requests(draw):
    """A model, the two formats, and a history. Chat is the format that most hosts speak."""
    model = draw(st.sampled_from(sorted(dialect_rules.MODELS)))
    format = draw(st.sampled_from(FORMATS))
    output = draw(st.sampled_from([format, "openai_chat", *FORMATS]))
    history = draw(damaged_histories(format))
    if model.startswith("us.") and draw(st.booleans()):
        output = "bedrock_converse"
    if not model.startswith("gpt-5"):
        history = [one for one in history if not any(sign in str(one) for sign in _OPENAIS_OWN)]
    return model, format, output, history


@mostly_served
@settings(max_examples=400)
@given(requests(), policies(1500), loads, st.sampled_from([None, "Be brief."]))
def test_any_window_keeps_its_dialects_rules_and_its_limits(request, policy, load, instructions):
    """`outcome` checks the budget, and `token_count` against a count of what is sent."""
    model, format, output, history = request
    entries = stored(history, format, model)
    options = {
        "model": model,
        "output": output,
        "supplements": load,
        "extras": {"instructions": instructions},
        "accepted": False,
        **{"max_tokens": 3000} | policy,
    }
    made = outcome(entries, format, **options)
    assert outcome(entries, format, rows=Rows(entries, page=3), **options) == made
    if not isinstance(made, Checked):
        return
    dialect_rules.check(model, output, made.messages, system=made.fields.get("system"))
    assert sum(made.usage.values()) == made.token_count
    limit, reasons = policy.get("max_messages"), [record["reason"] for record in made.records]
    if limit and "pinned" not in reasons and "over_message_limit" not in made.codes:
        assert sum(reason in ("kept", "opener", "stand_in") for reason in reasons) <= limit


@settings(max_examples=100)
@given(requests())
def test_a_window_that_was_repaired_needs_no_second_repair(request):
    model, format, output, history = request
    options = {"model": model, "max_tokens": 10**6, "start_on": "any", "accepted": False}
    made = outcome(stored(history, format, model), format, output=output, **options)
    again = outcome(stored(made.messages, output, model), output, **options)
    assert again.messages == made.messages

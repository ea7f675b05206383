"""Damaged histories through every dialect, with formats, policies and sections together."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import dialect_rules
from tests.support.damage import damaged_histories
from tests.support.histories import (
    FORMATS,
    policies,
)
from tests.support.windows import Checked, Rows, mostly_served, outcome, stored
from tests.unit.compose.test_supplements import loads


@st.composite
def requests(draw):
    """A model, the two formats, and a history. Chat is the format that most hosts speak."""
    model = draw(st.sampled_from(sorted(dialect_rules.MODELS)))
    format = draw(st.sampled_from(FORMATS))
    output = draw(st.sampled_from([format, "openai_chat", *FORMATS]))
    history = draw(damaged_histories(format, model))
    if model.startswith("us.") and draw(st.booleans()):
        output = "bedrock_converse"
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

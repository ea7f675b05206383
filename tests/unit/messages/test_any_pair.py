"""Damaged histories between every two formats, with presets, limits and dialects together."""

from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import converse, converse_rules, dialect_rules, gemini, gemini_rules, histories
from tests.support.any_format import judged
from tests.support.damage import damaged_histories, models_for
from tests.support.windows import Checked, outcome, stored
from transom.messages import FORMATS

PAIRS = list(product(FORMATS, repeat=2))
TYPE_ERRORS = {converse.FORMAT: converse_rules.type_errors, gemini.FORMAT: gemini_rules.type_errors}


def test_a_damaged_history_gives_an_accepted_window_between_any_two_formats():
    served, refused = Counter(), Counter()

    @settings(max_examples=20)
    @given(data=st.data(), policy=histories.policies(2500))
    def check(format, output, data, policy):
        model = data.draw(st.sampled_from(models_for(output)))
        entries = stored(data.draw(damaged_histories(format, model)), format, model)
        policy = {"max_tokens": 20_000} | policy
        made = outcome(entries, format, output=output, model=model, accepted=False, **policy)
        (served if isinstance(made, Checked) else refused)[format, output] += 1
        if isinstance(made, Checked):
            system = made.fields.get("system")
            dialect_rules.check(model, output, made.messages, system=system)
            assert output not in TYPE_ERRORS or not TYPE_ERRORS[output](made.messages, system)
            for message in made.messages:
                FORMATS[output].check_new(message)

    for pair in PAIRS:
        check(*pair)
    assert len(served) == len(PAIRS) == 36
    assert served.total() > 2 * refused.total()


@pytest.mark.parametrize("output", FORMATS)
def test_what_the_user_says_beside_a_result_follows_it_in_every_format(output):
    mixed = converse.user(converse.result("a", "found"), "Also")
    history = [converse.user("Hi"), converse.assistant(converse.use("a")), mixed]
    read = [
        FORMATS[output].read(body) for body in judged(history, converse.FORMAT, output).messages
    ]
    assert [text.text for message in read for text in message.texts] == ["Hi", "found", "Also"]

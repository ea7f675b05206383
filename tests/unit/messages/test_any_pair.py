"""Damaged histories, from and to the formats that the other property tests leave out."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import converse, histories
from tests.support.any_format import HISTORIES, judged
from transom.errors import ContextLimitError
from transom.messages import FORMATS

PAIRS = [(a, b) for a in HISTORIES for b in HISTORIES if not {a, b} <= set(histories.FORMATS)]


def test_a_damaged_history_gives_an_accepted_window_between_any_two_formats():
    served, refused = Counter(), Counter()

    @settings(max_examples=15)
    @given(data=st.data(), policy=histories.policies(2500))
    def check(pair, data, policy):
        try:
            judged(data.draw(HISTORIES[pair[0]]), *pair, **policy)
            served[pair] += 1
        except ContextLimitError:
            refused[pair] += 1

    for pair in PAIRS:
        check(pair)
    assert served.keys() == set(PAIRS)
    assert served.total() > 2 * refused.total()


@pytest.mark.parametrize("output", HISTORIES)
def test_what_the_user_says_beside_a_result_follows_it_in_every_format(output):
    mixed = converse.user(converse.result("a", "found"), "Also")
    history = [converse.user("Hi"), converse.assistant(converse.use("a")), mixed]
    read = [
        FORMATS[output].read(body) for body in judged(history, converse.FORMAT, output).messages
    ]
    assert [text.text for message in read for text in message.texts] == ["Hi", "found", "Also"]

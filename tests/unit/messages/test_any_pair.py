"""Damaged histories, from and to the formats that the other property tests leave out."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import histories
from tests.support.any_format import HISTORIES, judged
from transom.errors import ContextLimitError

PAIRS = [(a, b) for a in HISTORIES for b in HISTORIES if not {a, b} <= set(histories.FORMATS)]


def test_a_damaged_history_gives_an_accepted_window_between_any_two_formats():
    served, refused = Counter(), Counter()

    @settings(max_examples=400)
    @given(pair=st.sampled_from(PAIRS), data=st.data(), policy=histories.policies(2500))
    def check(pair, data, policy):
        try:
            judged(data.draw(HISTORIES[pair[0]]), *pair, **policy)
            served[pair] += 1
        except ContextLimitError:
            refused[pair] += 1

    check()
    assert served.keys() == set(PAIRS)
    assert served.total() > 2 * refused.total()

"""How far a summary must reach, so that no message is in neither it nor the window."""

import pytest

from tests.support.effects import COMPACTION_ITEM
from tests.support.histories import spelled
from tests.support.windows import stored, target_for
from transom.compose.composer import Composer, Extras
from transom.window.history import History
from transom.window.policy import Policy

FORMAT = "openai_responses"


def cut_of(history, **policy):
    composer = Composer(
        Policy(auto_summary=True, **policy), target_for(FORMAT), Extras(), records=False
    )
    composer.compose(History.whole(stored(history, FORMAT)), None, None)
    return composer.cut


@pytest.mark.parametrize(
    ("history", "policy", "cut"),
    [
        ("S U1 A1 U2 A2 U3", {"max_messages": 5}, None),
        ("S U1 A1 U2 A2 U3", {"max_messages": 0}, None),
        ("S U1 A1 U2 A2 U3", {"max_messages": 2}, 4),
        ("S U1 A1 U2 A2 U3", {"max_messages": 4, "strategy": "middle_out"}, 4),
        ("S U1 C1 R1 C2 R2", {"max_messages": 3}, 4),
        ("S U1 C1 U2 R1 A1 U3", {"max_messages": 3}, 3),
    ],
)
def test_the_cut_is_just_before_the_newest_steps_that_are_all_kept(history, policy, cut):
    assert cut_of(spelled(history, FORMAT), **policy) == cut


def test_what_a_compaction_stands_for_needs_no_summary():
    history = [*spelled("U1 A1 U2"), COMPACTION_ITEM, *spelled("U3 A3 U4")]
    assert [cut_of(history, max_messages=limit) for limit in (5, 2)] == [None, 6]

"""The rows that have been read, and what a history can tell from only some of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.effects import COMPACTION_ITEM
from tests.support.histories import spelled
from tests.support.windows import Rows as Table
from tests.support.windows import stored
from transom.messages.facts import FACTS_VERSION
from transom.window.history import History, NeedRows
from transom.window.rows import SLACK, Rows, Stretch, memory_of, pins_among
from transom.window.sizes import UNBOUNDED, Size

ENTRIES = stored(spelled("S U1 A1 A2 U2 A3 A4"))


def seqs(entries):
    return [entry.seq for entry in entries]


def all_of(entries):
    return Rows((Stretch(1, len(entries), tuple(entries)),), pins_among(entries), entries[1])


def test_a_stretch_has_the_rows_within_its_bounds_and_the_last_opener_before_them():
    stretch = Stretch.among(ENTRIES, 6, 9)
    assert (seqs(stretch.entries), stretch.opener.seq) == ([6, 7], 5)
    assert Stretch.among(ENTRIES, 2, 3) == Stretch(2, 3, tuple(ENTRIES[1:3]), None)


@pytest.mark.parametrize(
    ("seq", "later", "earlier"), [(1, 2, None), (2, 2, 2), (3, 4, 2), (7, None, 6)]
)
def test_the_nearest_row_is_found_across_gaps_in_the_numbers(seq, later, earlier):
    stretch = Stretch(1, 7, tuple(ENTRIES[1::2]))
    found = [stretch.nearest(seq, forward=forward) for forward in (True, False)]
    assert [entry and entry.seq for entry in found] == [later, earlier]


@pytest.mark.parametrize("index", range(5))
def test_a_shortened_stretch_is_the_one_that_would_have_been_read(index):
    assert Stretch.among(ENTRIES, 3, 7).starting_at(index) == Stretch.among(ENTRIES, 3 + index, 7)


def test_stretches_are_joined_only_where_they_touch():
    head, middle, tail = (Stretch.among(ENTRIES, *ends) for ends in ((1, 1), (2, 6), (7, 7)))
    rows = Rows((), (ENTRIES[0],), ENTRIES[1]).adding([tail, head])
    assert (rows.tail, rows.extent) == (tail, 2)
    assert set(seqs(rows.entries())) == {1, 2, 5, 7}
    assert rows.adding([middle, head]) == all_of(ENTRIES)


def test_a_new_ending_brings_its_own_pins_and_first_opener():
    ending = [replace(entry, seq=entry.seq + 10) for entry in stored(spelled("A1 S U1"))]
    rows = all_of(ENTRIES).with_ending(1, ending, 13)
    assert (seqs(rows.tail.entries), rows.tail.high) == ([1, 11, 12, 13], 13)
    assert (seqs(rows.pins), rows.first_opener.seq) == ([1, 12], 13)
    assert all_of(ENTRIES).with_ending(4, ending, 13).first_opener.seq == 2


@pytest.mark.parametrize("in_tokens", [True, False])
def test_a_tail_is_cut_a_little_past_the_limit_and_pins_take_none_of_it(in_tokens):
    entries = [replace(entry, tokens=10) for entry in stored(spelled("S U1 A1") * 11)]
    limit = Size(40, UNBOUNDED) if in_tokens else Size(UNBOUNDED, 4)
    rows = all_of(entries)
    cut = rows.with_tail_within(limit)
    assert cut.tail == Stretch.among(entries, 27 - SLACK, 33)  # The fifth unpinned from the end.
    assert cut.pins == rows.pins
    assert rows.with_tail_within(Size(200, 20)) is rows
    assert rows.with_tail_within(Size(150, 15)) is rows  # It would keep most of them.


def test_a_row_of_an_older_version_is_held_until_it_is_known_to_have_no_effect():
    new = stored([*spelled("S U1"), COMPACTION_ITEM, *spelled("U2 A2") * 10], "openai_responses")
    rows = all_of([replace(entry, effect=0, facts_version=FACTS_VERSION - 1) for entry in new])
    assert 3 in seqs(rows.with_tail_within(Size(1, 1)).entries())
    assert rows.replacing({entry.seq: entry for entry in new}) == all_of(new)
    assert seqs(all_of(new).pins) == [1, 3]


def test_only_text_that_has_been_read_counts_as_memory():
    large = replace(ENTRIES[1], size=10**6)
    unread = replace(large, body=None)
    assert 0 < memory_of([unread]) == memory_of([large]) - 10**6 < 1000
    assert memory_of([large, large]) == 2 * memory_of([large])


numbers = st.integers(1, 40)


@given(held=st.sets(numbers, min_size=1), pairs=st.lists(st.tuples(numbers, numbers), max_size=4))
def test_the_ends_of_a_span_are_stored_messages_whatever_was_deleted(held, pairs):
    entries = [replace(ENTRIES[2], seq=seq) for seq in sorted(held)]
    spans = [(low, high) for low, high in pairs if min(held) <= low <= high <= max(held)]
    inside = [held & set(range(low, high + 1)) for low, high in spans]
    expected = [(min(each), max(each)) if each else None for each in inside]
    table = Table(entries)
    assert table.answer(lambda history: history.ends_within(spans)) == expected
    assert table.read <= 4 * len(spans)


def test_a_span_that_begins_in_a_gap_at_the_end_of_a_stretch_reads_on():
    entries = [ENTRIES[0], ENTRIES[4], ENTRIES[6]]
    totals = History.whole(entries).totals
    rows = Rows((Stretch.among(entries, 1, 3), Stretch.among(entries, 7, 7)), (), None)
    with pytest.raises(NeedRows) as need:
        History(totals, rows).ends_within([(2, 7)])
    assert [(scan.start, scan.forward) for scan in need.value.scans] == [(4, True)]
    rows = rows.adding([Stretch.among(entries, 4, 5)])
    assert History(totals, rows).ends_within([(2, 7)]) == [(5, 7)]

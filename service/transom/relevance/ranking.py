"""Scores messages against a query with BM25. The work is bounded, however many messages match."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from heapq import nlargest
from math import log
from typing import NamedTuple, TypeAlias

from transom.relevance.segments import COUNT_BITS, MAX_COUNT, Segment
from transom.store.segments import IndexedSession

LONG = 500
"""A message of more tokens than this is ranked as if it had this many. It can be quoted in part."""

_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 0.8, 0.75, 100
_DAMPING = [
    _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / _USUAL_LENGTH)
    for length in range(LONG + 1)
]
_MAX_POSTINGS = 4000
_RESCORED = 200
_BETWEEN_SESSIONS = 16


class Span(NamedTuple):
    """The first `length` messages of a segment."""

    session: IndexedSession
    segment: Segment
    length: int


_Postings: TypeAlias = list[tuple[int, Sequence[int]]]
"""A term's postings in each span that has any, with the span's index."""


class Corpus:
    """The messages that a query may find, oldest first.

    Each has a *number*. Neighbours in a session have numbers that follow each other, and other
    sessions' are further away.
    """

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts: list[int] = []
        self.size = end = 0
        for n, span in enumerate(spans):
            follows = n > 0 and span.session is spans[n - 1].session
            self._starts.append(end if follows else end + _BETWEEN_SESSIONS)
            end = self._starts[-1] + span.length
            self.size += span.length

    def locate(self, number: int) -> tuple[Span, int] | None:
        """A message's span, and its place there."""
        if (n := bisect_right(self._starts, number) - 1) < 0:
            return None
        span, place = self._spans[n], number - self._starts[n]
        return (span, place) if place < span.length else None

    def scores(
        self, terms: Collection[int], *, text_only: bool = False
    ) -> tuple[dict[int, float], dict[int, float]]:
        """The scores of the messages that match, by number, and the weight of each term.

        The rarest terms find the messages. A term that is too common for that only adds to the
        scores of the best. If even the rarest is too common, it finds only the newest messages.
        With `text_only`, a message's date and its speaker's name do not count among its words.
        """
        found = {term: self._postings_of(term) for term in terms}
        counts = {term: sum([len(each) for _, each in lists]) for term, lists in found.items()}
        weights = {t: log(1 + (self.size - n + 0.5) / (n + 0.5)) for t, n in counts.items() if n}
        scores, room = defaultdict[int, float](float), _MAX_POSTINGS
        best: list[int] | None = None
        for term in sorted(weights, key=counts.__getitem__):
            if counts[term] <= room or not scores:
                lists = _newest(found[term], _MAX_POSTINGS)
                room -= counts[term]
            else:
                best = best or nlargest(_RESCORED, sorted(scores, reverse=True), scores.__getitem__)
                lists = self._among(found[term], best)
            self._add(scores, lists, weights[term], least_count=0 if text_only else 1)
        return scores, weights

    def _postings_of(self, term: int) -> _Postings:
        found = []
        for n, (_, segment, length) in enumerate(self._spans):
            if postings := segment.postings(term):
                if length < len(segment.seqs):
                    postings = postings[: bisect_left(postings, length << COUNT_BITS)]
                found.append((n, postings))
        return found

    def _among(self, lists: _Postings, numbers: list[int]) -> _Postings:
        by_span, kept = dict(lists), []
        for number in numbers:
            n = bisect_right(self._starts, number) - 1
            postings, first = by_span.get(n, ()), (number - self._starts[n]) << COUNT_BITS
            at = bisect_left(postings, first)
            if at < len(postings) and postings[at] <= first + MAX_COUNT:
                kept.append((n, postings[at : at + 1]))
        return kept

    def _add(
        self, scores: dict[int, float], lists: _Postings, weight: float, least_count: int
    ) -> None:
        for n, postings in lists:
            start, lengths = self._starts[n], self._spans[n].segment.lengths
            for posting in postings:
                if count := posting & MAX_COUNT or least_count:
                    place = posting >> COUNT_BITS
                    length = lengths[place]
                    damping = _DAMPING[length if length < LONG else LONG]
                    scores[start + place] += weight * count / (count + damping)


def best_first(scores: dict[int, float]) -> list[int]:
    """Of messages with the same score, the newest comes first."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)


def _newest(lists: _Postings, limit: int) -> _Postings:
    kept = []
    for n, postings in reversed(lists):
        kept.append((n, postings[-limit:]))
        if (limit := limit - len(postings)) <= 0:
            break
    return kept

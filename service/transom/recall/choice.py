"""Chooses the messages that are most worth their tokens.

A message that matches makes its neighbours likely too, as an answer follows its question. The
weights were tuned with `benchmarks/evidence.py`.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Self
from uuid import UUID

from msgspec import Struct

from transom.messages.facts import REASONING, SYSTEM
from transom.relevance.ranking import LONG, Corpus, Span, best_first
from transom.relevance.segments import digest_of
from transom.store.segments import IndexedSession
from transom.window.rows import Entry

_NEIGHBOURS = {1: 0.6, 2: 0.5, 3: 0.3, 4: 0.2, -1: 0.4, -2: 0.3, -3: 0.2, -4: 0.1}
"""The share of a match's score that goes to the message at each distance from it."""
_NAMED_SPEAKER = 1.7
"""The factor for a message whose speaker the query names."""
_SHORT, _COST_EFFECT = 60, 0.7
"""A score is divided by the message's length, in units of `_SHORT` tokens, to this power."""
_MIN_MATCHES, _MAX_MATCHES, _TOKENS_PER_MATCH = 80, 2000, 25


class Candidate(NamedTuple):
    session: IndexedSession
    number: int
    seq: int
    size: int
    length: int
    score: float
    matches: bool
    """It has a word of the query, and is not only a neighbour of one that has."""


class InWindow(Struct, frozen=True):
    """The messages that must not be recalled, since the window has them or copies of them.

    What follows the newest turn's opener rules out only a fork's copy, which has the same number.
    Otherwise a tool that repeated a recalled result would change the block in the middle of a turn.
    """

    key: UUID
    seqs: Collection[int]
    bodies: Sequence[bytes]
    """Those of the messages up to the opener."""
    later: Mapping[int, bytes]
    """The bodies of the messages after the opener, by number."""
    unread: Mapping[int, int]
    """The sizes, by number, of the large messages that were cleared without being read."""

    @classmethod
    def of(cls, key: UUID, kept: Sequence[Entry], opener: int | None) -> Self:
        bodies, later, unread = [], {}, {}
        for entry in kept:
            if entry.body is None:
                unread[entry.seq] = entry.size
            elif opener is None or entry.seq <= opener:
                bodies.append(entry.body)
            else:
                later[entry.seq] = entry.body
        return cls(key, {entry.seq for entry in kept}, bodies, later, unread)

    def has(self, span: Span, place: int) -> bool:
        """Whether it has this very message, or a fork's copy that `bodies` would not show."""
        segment, seq = span.segment, span.segment.seqs[place]
        if seq in self.later and digest_of(self.later[seq]) == segment.digests[place]:
            return True
        is_own = span.session.key == self.key
        return (is_own and seq in self.seqs) or self.unread.get(seq) == segment.sizes[place]


def choose(
    corpus: Corpus, terms: list[int], in_window: InWindow, tokens: int
) -> tuple[list[Candidate], dict[int, float]]:
    """The candidates for a block of `tokens`, best first, and the weights of the terms."""
    scores, weights = corpus.scores(terms)
    admitted = _Admitted(corpus, in_window)
    count = min(max(_MIN_MATCHES, tokens // _TOKENS_PER_MATCH), _MAX_MATCHES)
    gains = defaultdict[int, float](float)
    for number in islice(filter(admitted.__getitem__, best_first(scores)), count):
        gains[number] += 0
        for distance, share in _NEIGHBOURS.items():
            gains[number + distance] = max(gains[number + distance], share * scores[number])
    candidates, named = [], frozenset(terms)
    for number, gain in gains.items():
        if found := admitted[number]:
            (session, segment, _), place = found
            length = segment.lengths[place]
            score = scores.get(number, 0) + gain
            score *= _NAMED_SPEAKER if segment.speakers[place] in named else 1
            score /= (max(_SHORT, min(length, LONG)) / _SHORT) ** _COST_EFFECT
            facts = segment.seqs[place], segment.sizes[place], length
            candidates.append(Candidate(session, number, *facts, score, number in scores))
    return sorted(candidates, key=lambda each: (-each.score, -each.number)), weights


class _Admitted(dict[int, tuple[Span, int] | None]):
    """By number, where each message is in the index, or None if it must not be recalled.

    Of several copies of a message, only the first to be looked up is admitted.
    """

    def __init__(self, corpus: Corpus, in_window: InWindow) -> None:
        self._corpus, self._in_window = corpus, in_window
        self._digests = set(map(digest_of, in_window.bodies))

    def __missing__(self, number: int) -> tuple[Span, int] | None:
        found = self._corpus.locate(number)
        self[number] = found if found and self._admit(*found) else None
        return self[number]

    def _admit(self, span: Span, place: int) -> bool:
        segment = span.segment
        if segment.digests[place] in self._digests or segment.kinds[place] in (SYSTEM, REASONING):
            return False
        self._digests.add(segment.digests[place])
        return not self._in_window.has(span, place)

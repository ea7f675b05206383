"""Finds the part of a long text that best matches a query."""

from collections.abc import Mapping

from transom.text.terms import Terms

_MAX_WORD_LENGTH = 20


def best_passage(text: str, weights: Mapping[int, float], length: int) -> tuple[int, int]:
    """Where a passage of at most `length` characters starts and ends. `weights` are by term.

    The text is scored in thirds of that length. The best third goes in the middle of the passage.
    """
    if len(text) <= length:
        return 0, len(text)
    terms, third = Terms(), max(1, length // 3)
    starts = range(0, len(text), third)
    found = [weights.keys() & terms.of(_whole_words(text, at, at + third)) for at in starts]

    def score(n: int) -> float:
        around = set().union(*found[max(0, n - 1) : n + 2])
        return sum(weights[term] for term in (*sorted(around), *sorted(found[n])))

    start = max(0, min((max(range(len(found)), key=score) - 1) * third, len(text) - length))
    return _after_space(text, start), _before_space(text, start + length)


def _whole_words(text: str, start: int, end: int) -> str:
    """The words that begin between `start` and `end`, and one more character for a pair."""
    return text[_after_space(text, start) : _after_space(text, end) + 1]


def _after_space(text: str, at: int) -> int:
    """The next start of a word, if one is near."""
    near = range(at, min(len(text), at + _MAX_WORD_LENGTH)) if at else ()
    return next((n for n in near if not text[n - 1].isalnum()), at)


def _before_space(text: str, at: int) -> int:
    near = range(at, max(0, at - _MAX_WORD_LENGTH), -1) if at < len(text) else ()
    return next((n for n in near if not text[n].isalnum()), at)

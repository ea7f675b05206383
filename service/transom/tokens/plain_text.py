"""Measures plain text, and cuts it to a budget."""

import re
from bisect import bisect_left
from functools import cache
from typing import TypeAlias

import regex
from msgspec import Struct

from transom.errors import InvalidRequestError
from transom.messages import DEFAULT_FORMAT
from transom.settings import Settings
from transom.tokens.counter import Counter
from transom.tokens.models import default_models
from transom.tokens.tokenizer import PIECE, pieces

ModelLike: TypeAlias = str | Counter | None
"""A model's name, a counter, or None for the `TRANSOM_MODEL` setting."""

ELLIPSIS = "..."

_MAX_BACKTRACK = 40
"""How many characters a cut may move back to end on a whole word or grapheme cluster."""
_LAST_WORD_END = re.compile(r".*\S(?=\s)", re.DOTALL)
# \X is one grapheme cluster: what a reader sees as one character. Unicode's rules start a new one
# at some Burmese vowel signs and after the joiner in a Sinhala conjunct, so those are added to it.
_CLUSTER = regex.compile(r"\X(?:(?:(?=\p{M})|(?<=\u200d))\X)*")
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class Truncation(Struct, frozen=True):
    text: str
    token_count: int
    truncated: bool


def estimate_tokens(text: str) -> int:
    """A rough figure that needs no vocabulary: a quarter of the UTF-8 bytes."""
    return len(text.encode(errors="surrogatepass")) // 4


def count_words(text: str) -> int:
    """The number of runs of characters between white space."""
    # Split a piece at a time, since a list of all the words takes many times the text's memory.
    starts = range(0, len(text), PIECE)
    counted_twice = sum(_splits_word(text, at) for at in starts)
    return sum(len(text[at : at + PIECE].split()) for at in starts) - counted_twice


def tokens_from_words(words: int) -> int:
    """A rough figure for English: 1.3 tokens to the word."""
    return words * 13 // 10


def count_tokens(text: str, model: ModelLike = None) -> int:
    """The tokens in `text` alone, without a message's framing."""
    return counter_of(model).text(text)


def fits_budget(text: str, budget: int, model: ModelLike = None) -> bool:
    """Whether `text` costs at most `budget` tokens. Counting stops once it is over."""
    if budget < 0:
        raise InvalidRequestError(f"A budget cannot be negative, and this is {budget}.")
    return count_within(text, budget, counter_of(model)) is not None


def truncate_text(text: str, max_tokens: int, model: ModelLike = None) -> Truncation:
    """`text` if it fits in `max_tokens`, or else its start followed by `...`.

    The time that this takes depends on how much is kept, not on the length of `text`.
    """
    counter = counter_of(model)
    if max_tokens > 0 and (tokens := count_within(text, max_tokens, counter)) is not None:
        return Truncation(text, tokens, False)
    room = max_tokens
    while room > 0:
        short = text[: _tidy_end(text, _longest_prefix(text, room, counter))] + ELLIPSIS
        if (tokens := counter.text(short)) <= max_tokens:
            return Truncation(short, tokens, True)
        # Moving the cut back can, rarely, make the text cost more. Try again with less room,
        # doubling the reduction each time so that the loop ends soon.
        room -= max_tokens - room + 1
    return Truncation("", 0, bool(text))


def counter_of(model: ModelLike) -> Counter:
    if isinstance(model, Counter):
        return model
    return default_models().counter(model or _default_model(), DEFAULT_FORMAT)


def count_within(text: str, limit: int, counter: Counter) -> int | None:
    """The count, or None as soon as it is over `limit`."""
    total = 0
    for piece, forced in pieces(text):
        total += counter.text(piece) + forced
        if total > limit:
            return None
    return total


@cache
def _default_model() -> str:
    return Settings.from_environment().model


def _splits_word(text: str, at: int) -> bool:
    return at > 0 and not text[at - 1].isspace() and not text[at].isspace()


def _longest_prefix(text: str, room: int, counter: Counter) -> int:
    """How many characters fit before the ellipsis. Only the last piece is searched."""
    start = 0
    for piece, forced in pieces(text):
        if (cost := counter.text(piece) + forced) >= room:
            break
        start, room = start + len(piece), room - cost
    lengths = range(1, len(piece) + 1)
    return start + bisect_left(
        lengths, True, key=lambda n: counter.text(text[start : start + n] + ELLIPSIS) > room
    )


def _tidy_end(text: str, end: int) -> int:
    """Move a cut back to the end of a word, or else of a grapheme cluster, if one is near."""
    end = min(end, len(text) - 1)
    earliest = max(0, end - _MAX_BACKTRACK)
    if word := _LAST_WORD_END.match(text, earliest, end + 1):
        return word.end()
    boundary = _cluster_start(text, end)
    return boundary if boundary >= earliest else end


def _cluster_start(text: str, at: int) -> int:
    """Where the grapheme cluster that holds `text[at]` starts.

    Only a short slice is searched, because `regex` takes quadratic time on a long run of flags.
    A cluster that starts before the slice is reported as starting with it.
    """
    start = max(0, at - 2 * _MAX_BACKTRACK)
    # A flag is a pair of letters, so the slice must not begin with the second of a pair.
    start -= (start - len(text[:start].rstrip(_FLAG_LETTERS))) % 2
    return at + 1 - len(_CLUSTER.findall(text[start : at + 1])[-1])

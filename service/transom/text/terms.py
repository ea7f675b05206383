"""Reduces words to the terms by which messages are ranked, so that `painted` finds `painting`.

No language is detected. A word's script chooses its stemmer, and Latin words are stemmed as
English, which leaves most words of other languages whole or takes off a plural. A script with no
spaces gives each character and each pair of neighbours.
"""

import operator
import re
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate, chain
from zlib import crc32

import Stemmer

from transom.text.words import is_unspaced, words_of

RULES = f"2 {Stemmer.version()}"
"""Raise the number when a text would get other terms. Stored terms are then made again."""

_MAX_WORD_LENGTH = 64
_QUERY_END = 1000
_MAX_QUERY_WORDS = 64
_UNSPACED_TERMS_PER_WORD = 4
"""A script with no spaces gives two terms for each character, and a word has about two."""
_FOLDED_SHORT_I = re.compile("(?<=[аеиоуыюя])и$")
"""Folding takes the mark off `й`, but the stemmer knows endings such as `ый` only with it."""
_LANGUAGE_BY_SCRIPT = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_MONTHS = "january february march april may june july august september october november december"
# English words that say nothing of a text's subject. Those of other languages are in so many
# messages that they count for little.
_STOP_WORDS = """
    a an the this that these those some any each every all both such no not nor
    i me my mine myself we us our ours you your yours yourself he him his himself she her hers
    herself it its itself they them their theirs themselves
    am is are was were be been being do does did doing done have has had having
    can could will would shall should might must
    what which who whom whose when where why how
    and or but if then than so because as while until
    of at by for with about into through during to from in out on off over up down
    there here very too just also s t d m ll re ve don didn doesn isn
"""


class Terms(dict[str, tuple[int, ...]]):
    """Finds the terms of many texts, and stems each word once. Only one thread may use it.

    A term is a hash of a stem.
    """

    def __init__(self) -> None:
        super().__init__(dict.fromkeys(_STOP_WORDS.split(), ()))
        self._stemmer = cache(lambda language: Stemmer.Stemmer(language, 0))

    def of(self, text: str) -> Iterator[int]:
        """In order, with repeats."""
        return chain.from_iterable(map(self.__getitem__, words_of(text)))

    def __missing__(self, word: str) -> tuple[int, ...]:
        if is_unspaced(word):
            pairs = map(operator.add, word, word[1:])
            stems = [*chain.from_iterable(zip(word, pairs, strict=False)), word[-1]]
        else:
            stems = [self._stem(word[:_MAX_WORD_LENGTH])]
        terms = self[word] = tuple([crc32(stem.encode()) for stem in stems])
        return terms

    def _stem(self, word: str) -> str:
        script = unicodedata.name(word[0], "").partition(" ")[0]
        if script == "CYRILLIC":
            word = _FOLDED_SHORT_I.sub("й", word)
        stem: str = self._stemmer(_LANGUAGE_BY_SCRIPT.get(script, "english")).stemWord(word)
        return stem


def query_terms(query: str) -> list[int]:
    """The different terms of a query. A long one is taken by its two ends, where questions are."""
    if len(query) > 2 * _QUERY_END:
        query = f"{query[:_QUERY_END]} {query[-_QUERY_END:]}"
    terms = Terms()
    words_in = {
        term: 1 / _UNSPACED_TERMS_PER_WORD if is_unspaced(word) else 1
        for word in words_of(query)
        for term in terms[word]
    }
    if sum(words_in.values()) <= _MAX_QUERY_WORDS:
        return list(words_in)
    return _one_end(words_in) + _one_end(dict(reversed(words_in.items())))[::-1]


def _one_end(words_in: Mapping[int, float]) -> list[int]:
    """The first terms, up to half of the words that a query may have."""
    totals = zip(words_in, accumulate(words_in.values()), strict=True)
    return [term for term, total in totals if total <= _MAX_QUERY_WORDS / 2]


def date_words(time: datetime) -> str:
    """The words by which a question may name a message's date."""
    time = time.astimezone(UTC)
    return f"{time.day} {_MONTHS.split()[time.month - 1]} {time.year}"

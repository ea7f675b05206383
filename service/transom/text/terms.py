"""Reduces words to the terms by which messages are ranked, so that `painted` finds `painting`.

No language is detected. A word's script chooses its stemmer, and Latin words are stemmed as
English, which leaves most words of other languages whole or takes off a plural. A script with no
spaces gives each character and each pair of neighbours.
"""

import operator
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from zlib import crc32

import Stemmer

from transom.text.words import is_unspaced, words_of

RULES = f"1 {Stemmer.version()}"
"""Raise the number when a text would get other terms. Stored terms are then made again."""

_LONGEST_WORD = 64
_QUERY_END = 1000
_MAX_QUERY_TERMS = 64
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
            stems = [*word, *map(operator.add, word, word[1:])]
        else:
            language = _LANGUAGE_BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0])
            stems = [self._stemmer(language or "english").stemWord(word[:_LONGEST_WORD])]
        terms = self[word] = tuple([crc32(stem.encode()) for stem in stems])
        return terms


def query_terms(query: str) -> list[int]:
    """The different terms of a query. A long one is taken by its two ends, where questions are."""
    if len(query) > 2 * _QUERY_END:
        query = f"{query[:_QUERY_END]} {query[-_QUERY_END:]}"
    found = list(dict.fromkeys(Terms().of(query)))
    half = _MAX_QUERY_TERMS // 2
    return found if len(found) <= _MAX_QUERY_TERMS else found[:half] + found[-half:]


def date_words(time: datetime) -> str:
    """The words by which a question may name a message's date."""
    time = time.astimezone(UTC)
    return f"{time.day} {_MONTHS.split()[time.month - 1]} {time.year}"

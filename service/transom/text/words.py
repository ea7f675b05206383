"""Splits text into words, for the index and for queries alike.

Postgres's own parser depends on the database's locale, takes a sentence of Chinese for one word,
and drops whatever looks like a tag. What this module returns is stored, so a change to it needs a
migration that builds the index again.
"""

import operator
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final

import regex

from transom.text.extract import SHORTEST_BLOB

MOST_WORD_BYTES: Final = 512 * 2**10
"""The most bytes of distinct words indexed for one text. A `tsvector` can hold twice this."""

# Scripts in which words are not set apart by spaces, and symbols such as emoji.
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}]"
)
_WORD = regex.compile(
    rf"[{_UNSPACED}--\p{{P}}]+|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+", regex.VERSION1
)
_STARTS_UNSPACED = regex.compile(_UNSPACED).match
# Accents, and the invisible marks that stand inside words.
_IGNORED = regex.compile("[\u0300-\u036f\u00ad\u200c\u200d\ufe00-\ufe0f]+")
_ASCII = bytes(
    n if n > 127 else ord(chr(n).lower()) if chr(n).isalnum() else 32 for n in range(256)
)


def words_of(text: str) -> list[str]:
    """The words in order, without case or accents. A run of an unspaced script is one word."""
    if text.isascii():
        return text.encode().translate(_ASCII).decode().split()
    folded = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", folded))


def is_unspaced(word: str) -> bool:
    return _STARTS_UNSPACED(word) is not None


def lexemes_of(text: str) -> str:
    """What the index holds for a text, joined by spaces."""
    # Most of any text is dealt with as bytes, which is several times faster.
    pieces = text.encode().translate(_ASCII).split()
    found = set(pieces)
    if not text.isascii() or max(map(len, found), default=0) > SHORTEST_BLOB:
        odd = [piece for piece in found if not piece.isascii() or len(piece) > SHORTEST_BLOB]
        found.difference_update(odd)
        found.update(_lexemes(odd))
    joined = b" ".join(found)
    if len(joined) > MOST_WORD_BYTES:
        in_order = b" ".join(dict.fromkeys(_lexemes(dict.fromkeys(pieces))))
        joined = in_order[: MOST_WORD_BYTES + 1].rpartition(b" ")[0]
    return joined.decode()


def lexemes_to_find(word: str) -> list[str]:
    """What the index must hold for a text that has this word."""
    return ([*_pairs(word)] or [word]) if is_unspaced(word) else [word[:SHORTEST_BLOB]]


def _lexemes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yields one lexeme at a time, so that other threads can run during a very long word."""
    for word in words_of(b" ".join(pieces).decode()):
        for lexeme in chain(word, _pairs(word)) if is_unspaced(word) else (word[:SHORTEST_BLOB],):
            yield lexeme.encode()


def _pairs(word: str) -> Iterator[str]:
    return map(operator.add, word, word[1:])

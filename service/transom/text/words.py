"""Splits text into words, for the index and for queries alike.

Postgres's own parser depends on the database's locale, takes a sentence of Chinese for one word,
and drops whatever looks like a tag. What this module returns is stored, so a change to it must also
reach the rows that are there. `search.respelling` does that for the rules in `spelling`.
"""

import operator
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, compress
from typing import Final

import regex

from transom.text.extract import MIN_BLOB_LENGTH
from transom.text.normal_forms import composed, decomposed
from transom.text.spelling import simplified

MAX_WORD_BYTES: Final = 512 * 2**10
"""The most bytes of distinct words indexed for one text. A `tsvector` can hold twice this."""
_MAX_ADDED_BYTES = MAX_WORD_BYTES - 4096  # This leaves room for the marks that `store` adds.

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
    """The words in order, as they are compared. A run of an unspaced script is one word."""
    words = words_as_spelled(text)
    if text.isascii():
        return words
    simple = {word: respelled(word) for word in set(words)}
    return [simple[word] for word in words]


def words_as_spelled(text: str) -> list[str]:
    """The words without case or common accents. Version 0.1 indexed these."""
    if text.isascii():
        return text.encode().translate(_ASCII).decode().split()
    return _WORD.findall(composed(_IGNORED.sub("", decomposed(text).casefold())))


def respelled(word: str) -> str:
    """One of `words_as_spelled`, as it is compared."""
    return word if word.isascii() or is_unspaced(word) else simplified(word)


def is_unspaced(word: str) -> bool:
    return _STARTS_UNSPACED(word) is not None


def lexemes_of(text: str) -> str:
    """What the index holds for a text, joined by spaces."""
    # Most of any text is dealt with as bytes, which is several times faster.
    pieces = text.encode().translate(_ASCII).split()
    found = set(pieces)
    if not text.isascii() or max(map(len, found), default=0) > MIN_BLOB_LENGTH:
        odd = [piece for piece in found if not piece.isascii() or len(piece) > MIN_BLOB_LENGTH]
        found.difference_update(odd)
        found.update(_lexemes(odd))
    joined = b" ".join(found)
    if len(joined) > MAX_WORD_BYTES:
        in_order = b" ".join(dict.fromkeys(_lexemes(dict.fromkeys(pieces))))
        joined = in_order[: MAX_WORD_BYTES + 1].rpartition(b" ")[0]
    return joined.decode()


def lexemes_to_find(word: str) -> list[tuple[str, ...]]:
    """What the index must hold for a text that has this one of `words_as_spelled`.

    It must hold one lexeme of each tuple. A row that version 0.1 wrote has the word as spelled.
    """
    if is_unspaced(word):
        return [(lexeme,) for lexeme in [*_pairs(word)] or [word]]
    return [tuple(sorted({word[:MIN_BLOB_LENGTH], respelled(word)[:MIN_BLOB_LENGTH]}))]


def lexemes_lacking(held: Iterable[str]) -> dict[str, str]:
    """What to add to a row that version 0.1 wrote. Each lexeme maps to one that it comes from."""
    wanted = {lexeme: respelled(lexeme)[:MIN_BLOB_LENGTH] for lexeme in held}
    lacking = {new: old for old, new in wanted.items() if new not in wanted}
    sizes = accumulate(len(lexeme.encode()) + 1 for lexeme in lacking)
    return dict(compress(lacking.items(), (size <= _MAX_ADDED_BYTES for size in sizes)))


def _lexemes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yields one lexeme at a time, so that other threads can run during a very long word."""
    for word in words_of(b" ".join(pieces).decode()):
        for lexeme in chain(word, _pairs(word)) if is_unspaced(word) else (word[:MIN_BLOB_LENGTH],):
            yield lexeme.encode()


def _pairs(word: str) -> Iterator[str]:
    return map(operator.add, word, word[1:])

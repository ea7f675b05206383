"""Counts plain text: by a vocabulary, by a vocabulary with a margin, or by its bytes."""

import re
import string
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from math import ceil
from typing import NamedTuple

import tiktoken

from transom.tokens.vocabulary import Vocabulary

PIECE = 16_384
"""How many characters are counted at a time. Far longer runs of one letter crash tiktoken."""

# A seam is a place that no token spans, so a cut there changes no count. The leading `.*` makes
# this find the last one.
_LAST_SEAM = re.compile(r'.*(?:\S(?= )|[^\W_](?=[\n",./+，。、]))', re.DOTALL)
_LOWER_AS_A = bytes.maketrans(string.ascii_lowercase.encode(), b"a" * 26)
_SYMBOLS = (string.punctuation + "\n\t").encode()
_CIPHERS = (string.digits + string.ascii_uppercase).encode()
_DIGITS = string.digits.encode()


class Tokenizer(NamedTuple):
    """Counts text of any length, given `encode`, which counts at most `PIECE` characters.

    `name` goes into counters' stamps, so it must change whenever the counts would.
    """

    name: str
    encode: Callable[[str], int]
    has_vocabulary: bool = True

    def count(self, text: str) -> int:
        if len(text) <= PIECE:
            return self.encode(text)
        total, previous, tokens = 0, "", 0
        for piece, forced in pieces(text):
            if piece != previous:
                previous, tokens = piece, self.encode(piece)
            total += tokens + forced
        return total


class Weights(NamedTuple):
    """Turns an o200k count into a high estimate for a vocabulary that is not public.

    Smaller vocabularies lose little on English and much on code, numbers and other scripts, so
    those are charged by the character on top of the multiplier.
    """

    multiplier: float
    symbol: float
    cipher: float
    """The charge for each digit or capital letter, of which numbers, ids and hashes are made."""
    non_ascii: float
    digit: float = 0
    """A further charge for each digit, for a vocabulary that splits numbers but not capitals."""

    def scale(self, base: Tokenizer) -> Tokenizer:
        def encode(text: str) -> int:
            plain = text.encode("ascii", "ignore")
            return ceil(
                self.multiplier * base.encode(text)
                + self.symbol * _occurrences(plain, _SYMBOLS)
                + self.cipher * _occurrences(plain, _CIPHERS)
                + self.non_ascii * (len(text) - len(plain))
                + (self.digit and self.digit * _occurrences(plain, _DIGITS))
            )

        # Counts that were stored before there was a `digit` stay valid under the same name.
        weights = tuple(self) if self.digit else self[:-1]
        return Tokenizer(f"{base.name} {weights}", encode, base.has_vocabulary)


def from_vocabulary(vocabulary: Vocabulary, data: bytes) -> Tokenizer:
    ranks = {a2b_base64(word): int(rank) for word, rank in map(bytes.split, data.splitlines())}
    encode = tiktoken.Encoding(
        vocabulary.name, pat_str=vocabulary.pattern, mergeable_ranks=ranks, special_tokens={}
    ).encode_ordinary
    ranks.clear()  # tiktoken counts with its own copy, and would keep this one alive.
    return Tokenizer(vocabulary.name, lambda text: len(encode(text)))


def is_cut_cleanly(text: str) -> bool:
    """Whether `text` is counted exactly, because every cut between its pieces is at a seam."""
    return len(text) <= PIECE or not any(forced for _, forced in pieces(text))


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Split `text` into pieces of at most `PIECE` characters.

    Each comes with whether it had to be cut where there was no seam. Such a cut may split a token,
    so callers add one token for it.
    """
    start = 0
    while len(text) - start > PIECE:
        seam = _LAST_SEAM.match(text, start, start + PIECE)
        end = seam.end() if seam else start + PIECE
        yield text[start:end], seam is None
        start = end
    yield text[start:], False


def _occurrences(data: bytes, members: bytes) -> int:
    return len(data) - len(data.translate(None, members))


def _guess(text: str) -> int:
    """A high estimate that needs no vocabulary.

    It is one token a byte, less the merges that even random lower-case text would get.
    """
    data = text.encode("utf-8", "surrogatepass").translate(_LOWER_AS_A)
    return len(data) - data.count(b" a") - data.count(b"   ") - data.count(b"aa") * 4 // 5


NO_VOCABULARY = Tokenizer("bytes", _guess, has_vocabulary=False)

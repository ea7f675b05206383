"""A segment is an inverted index of some neighbouring messages of one session. It never changes.

It is a few flat arrays, so that it is ready for use as soon as its bytes have been read. A
message's *place* is its index in the segment.
"""

import sys
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Literal
from zlib import crc32

import msgspec

from transom.compose.quotes import MAX_NAME
from transom.messages import jsontext
from transom.messages.formats.base import Format
from transom.store.segments import Document
from transom.text import terms as text_terms
from transom.text.extract import searchable_text
from transom.text.terms import Terms, date_words

VERSION = crc32(f"1 {text_terms.RULES} {sys.byteorder}".encode()) >> 1
"""A stored segment of another version is made again."""

MAX_MESSAGES = 4096
COUNT_BITS = 3
"""A posting is a message's place, followed by this many bits for how often its text has the term.

That count is zero if only the message's date or its speaker's name has the term.
"""
MAX_COUNT = 2**COUNT_BITS - 1

_BYTES_PER_TOKEN = 4
_TYPES: tuple[Literal["q", "B", "I", "H"], ...] = ("q", "B", "I", "I", "I", "I", "I", "I", "H")


class Segment:
    """`sizes` are in bytes of JSON, and `lengths` roughly in tokens of text, for any model.

    `speakers` has the first term of each message's `name`, or zero.
    """

    OVERHEAD = 2500
    """The bytes of memory that one takes beside its data."""

    def __init__(self, data: bytes) -> None:
        parts = msgspec.msgpack.decode(data, type=list[memoryview])
        arrays = [part.cast(code) for part, code in zip(parts, _TYPES, strict=True)]
        self.seqs, self.kinds, self.digests, self.sizes, self.lengths, self.speakers = arrays[:6]
        self._terms, self._starts, self._postings = arrays[6:]

    def postings(self, term: int) -> Sequence[int]:
        """Those of the messages that have the term, in order."""
        terms = self._terms
        at = bisect_left(terms, term)
        if at == len(terms) or terms[at] != term:
            return ()
        return self._postings[self._starts[at] : self._starts[at + 1]]


def digest_of(body: bytes) -> int:
    """Copies of a message have the same digest, as in a fork."""
    return crc32(body)


def encode(documents: Iterable[Document], format: Format) -> bytes:
    """The bytes of a segment. It holds hashes of words, and no text."""
    rows, postings, terms = [], defaultdict[int, list[int]](list), Terms()
    for place, (seq, kind, time, size, body) in enumerate(documents):
        message = format.read(jsontext.decode(body))
        text, name = searchable_text(message), [*terms.of((message.name or "")[:MAX_NAME])]
        length = len(text.encode()) // _BYTES_PER_TOKEN
        rows.append((seq, kind, digest_of(body), size, length, name[0] if name else 0))
        counts, start = Counter(terms.of(text)), place << COUNT_BITS
        for term, count in counts.items():
            postings[term].append(start + (count if count < MAX_COUNT else MAX_COUNT))
        for term in {*name, *terms.of(date_words(time))}.difference(counts):
            postings[term].append(start)
    in_order = sorted(postings)
    lists = [postings[term] for term in in_order]
    columns: list[Iterable[int]] = [[row[n] for row in rows] for n in range(6)]
    columns += in_order, accumulate(map(len, lists), initial=0), chain.from_iterable(lists)
    return msgspec.msgpack.encode(
        [array(code, column).tobytes() for code, column in zip(_TYPES, columns, strict=True)]
    )

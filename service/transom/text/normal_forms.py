"""Unicode normalisation in linear time.

`unicodedata.normalize` orders each run of combining marks by insertion sort, which takes seconds
for a run of 20,000. It also holds the GIL until it is done. This module gives the same results.
"""

import unicodedata
from functools import partial
from itertools import groupby
from typing import Literal

import regex

# The two halfwidth voicing signs are letters that decompose into marks.
_MARK = r"\p{M}\uff9e\uff9f"
_LONG_RUN = regex.compile(rf"[{_MARK}]{{32,}}")
# A chunk does not end before a mark, or before a Hangul jamo that may join the syllable before it.
_CHUNK = regex.compile(rf"(?s).{{1,2048}}[{_MARK}]*+(?:[\u1160-\u11ff][{_MARK}]*+){{0,2}}")
_decomposed = partial(unicodedata.normalize, "NFKD")


def decomposed(text: str) -> str:
    """The text in NFKD."""
    return _normalised("NFKD", text)


def composed(text: str) -> str:
    """A text that was `decomposed`, in NFC."""
    return _normalised("NFC", text)


def _normalised(form: Literal["NFKD", "NFC"], text: str) -> str:
    chunks = _CHUNK.findall(_LONG_RUN.sub(_in_canonical_order, text))
    return "".join([unicodedata.normalize(form, chunk) for chunk in chunks])


def _in_canonical_order(run: regex.Match[str]) -> str:
    """Sort the marks by combining class. Those of class 0 stay put, and no mark may pass one."""
    marks = "".join([_decomposed(mark) for mark in run[0]])
    groups = groupby(marks, key=lambda mark: unicodedata.combining(mark) > 0)
    return "".join(["".join(sorted(group, key=unicodedata.combining)) for _, group in groups])

"""A search text: words that must all be there, and phrases in double quotes."""

import re

from transom.errors import InvalidRequestError
from transom.text.words import is_unspaced, lexemes_to_find, respelled, words_as_spelled, words_of

MAX_PHRASES = 256
"""Each phrase, or run of an unspaced script, takes a pass of its own over a message's text."""

_TERM = re.compile(r'["“„]([^"“”]*)["”“]|([^\s"“”]+)')
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_MAX_LEXEMES = 32
SNIPPET_LENGTH, _LEAD = 240, 80


class Query:
    def __init__(self, text: str) -> None:
        spelled = [
            words for term in dict.fromkeys(_terms(text)) if (words := words_as_spelled(term))
        ]
        terms = [list(map(respelled, term)) for term in spelled]
        self._needles = list(dict.fromkeys(map(_needle, terms)))
        self._words = {word for term in terms for word in term if not is_unspaced(word)}
        self._runs = [needle for needle in self._needles if not _is_one_word(needle)]
        if len(self._runs) > MAX_PHRASES:
            raise InvalidRequestError(f"A search may have {MAX_PHRASES} phrases.")
        self._all_ascii = all(word.isascii() for term in terms for word in term)
        self._ascii_words = [word.encode() for word in _longest_first(terms)[:_MAX_LEXEMES]]
        lexemes = (each for word in _longest_first(spelled) for each in lexemes_to_find(word))
        self.lexemes = list(dict.fromkeys(lexemes))[:_MAX_LEXEMES]
        """What to ask the index for: one lexeme of each tuple.

        The index only narrows the search, and `snippet` decides what matches.
        """

    def may_match(self, body: bytes) -> bool:
        """A cheap test of a message's JSON. If it is False, the message cannot match."""
        if not body.isascii() or b"\\u" in body:
            return True
        return self._all_ascii and all(map(body.lower().__contains__, self._ascii_words))

    def snippet(self, text: str) -> str | None:
        """The words around the first term, or None if the text does not match."""
        words = words_of(text)
        plain = f" {' '.join(words)} "
        if self._words.difference(words) or not all(run in plain for run in self._runs):
            return None
        at = _offset(text, plain.index(self._needles[0]))
        start = max(0, min(at - _LEAD, len(text) - SNIPPET_LENGTH))
        shown = _UNPRINTABLE.sub(" ", text[start : start + SNIPPET_LENGTH])
        if start:
            shown = "…" + re.sub(r"^\S{0,20} ", "", shown)
        if start + SNIPPET_LENGTH < len(text):
            shown = re.sub(r" \S{0,20}$", "", shown) + "…"
        return shown.strip()


def tidy_snippet(text: str, start: int, end: int) -> str:
    """A part of a text on one line, with an ellipsis wherever there is more."""
    shown = _UNPRINTABLE.sub(" ", text[start:end]).strip()
    return "…" * (start > 0) + shown + "…" * (end < len(text))


def _terms(text: str) -> list[str]:
    """The phrases, and the words outside them."""
    # No phrase opens after the last quote. The pattern would look for its end once for each „.
    end = max(map(text.rfind, '"“”')) + 1
    return [phrase or word for phrase, word in _TERM.findall(text, 0, end)] + text[end:].split()


def _longest_first(terms: list[list[str]]) -> list[str]:
    return sorted({word for term in terms for word in term}, key=lambda word: (-len(word), word))


def _is_one_word(needle: str) -> bool:
    return needle == f" {needle.split()[0]} "


def _needle(words: list[str]) -> str:
    """In an unspaced script, a match may begin and end anywhere."""
    before, after = ("" if is_unspaced(word) else " " for word in (words[0], words[-1]))
    return f"{before}{' '.join(words)}{after}"


def _offset(text: str, position: int) -> int:
    """Map a position in the folded text back to `text`, to within a few characters."""
    low, high = 0, len(text)
    while high - low > 8:
        middle = (low + high) // 2
        if (length := len(" ".join(words_of(text[low:middle])))) <= position:
            low, position = middle, position - length
        else:
            high = middle
    return low

"""A search text: words that must all be there, and phrases in double quotes."""

import re

from transom.text.words import is_unspaced, lexemes_to_find, words_of

_TERM = re.compile(r'["“„]([^"“”]*)["”“]|([^\s"“”]+)')
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_MOST_LEXEMES = 32
_SNIPPET, _LEAD = 240, 80


class Query:
    def __init__(self, text: str) -> None:
        terms = [words_of(phrase or word) for phrase, word in _TERM.findall(text)]
        words = sorted({word for term in terms for word in term}, key=lambda w: (-len(w), w))
        self._needles = list(dict.fromkeys(_needle(term) for term in terms if term))
        self._ascii_words = [word.encode() for word in words if word.isascii()]
        self._all_ascii = len(self._ascii_words) == len(words)
        lexemes = dict.fromkeys(lexeme for word in words for lexeme in lexemes_to_find(word))
        self.lexemes = list(lexemes)[:_MOST_LEXEMES]
        """What to ask the index for. It only narrows the search; `snippet` decides what matches."""

    def may_match(self, body: bytes) -> bool:
        """A cheap test of a message's JSON. If it is False, the message cannot match."""
        if not body.isascii() or b"\\u" in body:
            return True
        return self._all_ascii and all(map(body.lower().__contains__, self._ascii_words))

    def snippet(self, text: str) -> str | None:
        """The words around the first term, or None if the text does not match."""
        plain = _folded(text)
        if not all(map(plain.__contains__, self._needles)):
            return None
        at = _offset(text, plain.index(self._needles[0]))
        start = max(0, min(at - _LEAD, len(text) - _SNIPPET))
        shown = _UNPRINTABLE.sub(" ", text[start : start + _SNIPPET])
        if start:
            shown = "…" + re.sub(r"^\S{0,20} ", "", shown)
        if start + _SNIPPET < len(text):
            shown = re.sub(r" \S{0,20}$", "", shown) + "…"
        return shown.strip()


def _folded(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def _needle(words: list[str]) -> str:
    """In an unspaced script, a match may begin and end anywhere."""
    before, after = ("" if is_unspaced(word) else " " for word in (words[0], words[-1]))
    return f"{before}{' '.join(words)}{after}"


def _offset(text: str, position: int) -> int:
    """Map a position in the folded text back to `text`, to within a few characters."""
    low, high = 0, len(text)
    while high - low > 8:
        middle = (low + high) // 2
        if (length := len(_folded(text[low:middle])) - 2) <= position:
            low, position = middle, position - length
        else:
            high = middle
    return low

"""Cuts a text to a budget and wraps it in delimiters. Sections and the summary are made so."""

from typing import Any, Protocol

from msgspec import Struct

from transom.compose.delimiters import Tag, delimited, escaped
from transom.compose.inserts import Insert
from transom.compose.result import Notice, Reason
from transom.compose.target import Target
from transom.tokens.plain_text import ELLIPSIS, truncate_text
from transom.window.policy import least


class Excerpt(Struct, frozen=True):
    """As much of some content as fits a budget. Its text is escaped."""

    text: str
    tokens: int
    truncated: bool
    sources: list[Any] = []

    def warnings(self, code: str, subject: str) -> list[Notice]:
        """A warning about `subject` if it was truncated, and otherwise none."""
        fate = "was cut short" if self.text else "was left out for lack of room"
        return [Notice(code, f"{subject} {fate}.")] if self.truncated else []


_LEFT_OUT = Excerpt("", 0, truncated=True)


class Content(Protocol):
    @property
    def size(self) -> int:
        """Roughly how many bytes there are to work on."""

    def within(self, tokens: int, target: Target) -> Excerpt: ...


class PlainText(Struct, frozen=True):
    """Content that keeps its start when it is cut."""

    text: str

    @property
    def size(self) -> int:
        return len(self.text)

    def within(self, tokens: int, target: Target) -> Excerpt:
        text = escaped(self.text)

        def measure() -> tuple[int, int]:
            cut = truncate_text(text, tokens, target.counter)
            return len(cut.text) - len(ELLIPSIS) * cut.truncated, cut.token_count

        kept, count = target.remembered(("excerpt", tokens, hash(text), len(text)), measure)
        if kept == len(text):
            return Excerpt(text, count, truncated=False)
        return Excerpt(text[:kept] + ELLIPSIS, count, truncated=True) if kept > 0 else _LEFT_OUT


class Fitted(Struct, frozen=True):
    excerpt: Excerpt
    inserts: list[Insert]

    @property
    def tokens(self) -> int:
        """The tokens of the whole message, delimiters included."""
        return sum(insert.tokens for insert in self.inserts)


class Delimited:
    """Content that goes into one window as a user message, between tags.

    It remembers each result, since a window may be planned several times.
    """

    def __init__(
        self,
        content: Content,
        reason: Reason,
        tag: Tag,
        name: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        self._content = content
        self._reason = reason
        self._tag = tag
        self._name = name
        self._max_tokens = max_tokens
        self._fitted: dict[int, Fitted] = {}

    def within(self, room: int, target: Target) -> Fitted:
        if room not in self._fitted:
            self._fitted[room] = self._fit(room, target)
        return self._fitted[room]

    def _fit(self, room: int, target: Target) -> Fitted:
        """Tokens can merge or split where the text meets a tag, so the whole is counted."""
        budget = room - sum(insert.tokens for insert in self._inserts("", target))
        budget = least(budget, self._max_tokens) or 0
        while budget > 0:
            excerpt = self._content.within(budget, target)
            fitted = Fitted(excerpt, self._inserts(excerpt.text, target) if excerpt.text else [])
            if fitted.tokens <= room:
                return fitted
            budget = min(budget, excerpt.tokens) - (fitted.tokens - room)
        return Fitted(_LEFT_OUT, [])

    def _inserts(self, text: str, target: Target) -> list[Insert]:
        text = delimited(self._tag, text, self._name)
        return Insert.of(self._reason, "user", text, target, self._name)

"""What sections and summaries are made of, and how each kind is cut to a budget."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from msgspec import Struct

from transom.compose.carried import Excerpt
from transom.compose.delimiters import escaped
from transom.compose.target import Target
from transom.context import FormatOptions, format_document, format_entity
from transom.context.construction import ContextInputs, construct_context
from transom.tokens.plain_text import ELLIPSIS, truncate_text

_LAYOUTS = (FormatOptions(), FormatOptions(section_headers=False))
_MOST_SEARCHED = 2**28
"""Characters that may be scanned for the ids of sources that have no heading."""


class Prose(Struct, frozen=True):
    """Text from a caller. It keeps its start."""

    text: str
    sources: Sequence[dict[str, Any]] = ()

    @property
    def size(self) -> int:
        return len(self.text) + 100 * len(self.sources)

    def within(self, tokens: int, target: Target) -> Excerpt:
        text = escaped(self.text)

        def measure() -> tuple[int, int]:
            cut = truncate_text(text, tokens, target.counter)
            return len(cut.text) - len(ELLIPSIS) * cut.truncated, cut.token_count

        kept, count = target.remembered(("excerpt", tokens, hash(text), len(text)), measure)
        if kept == len(text):
            return Excerpt(text, count, False, list(self.sources) if text else [])
        if kept <= 0:
            return Excerpt("", 0, True, [])
        return Excerpt(text[:kept] + ELLIPSIS, count, True, _sources_in(text, kept, self.sources))


class FromGraph(Struct, frozen=True):
    """It gives up whole entities and relationships, as /context does."""

    material: ContextInputs
    size: int
    max_tokens: int | None = None

    def within(self, tokens: int, target: Target) -> Excerpt:
        budget = tokens = tokens if self.max_tokens is None else min(tokens, self.max_tokens)
        while True:
            made = construct_context(self.material, max(0, budget), target.counter)
            text = escaped(made.content)
            count = made.token_count if text == made.content else target.counter.text(text)
            if count <= tokens:
                return Excerpt(text, count, made.truncated, made.sources)
            budget = min(made.token_count - 1, made.token_count * tokens // count)


def _sources_in(text: str, kept: int, sources: Sequence[dict[str, Any]]) -> list[Any]:
    """All but those that `text` first shows past the cut: by a line of their own, or by id."""
    if not sources:
        return []
    lines = text.split("\n")
    ends = [end - 1 for end in accumulate(len(line) + 1 for line in lines)]
    end_of = dict(zip(reversed(lines), reversed(ends), strict=True))
    may_search = len(text) * len(sources) <= _MOST_SEARCHED

    def is_in(source: dict[str, Any]) -> bool:
        if not isinstance(id := source.get("id"), str):
            return True
        for line in map(escaped, _own_lines(source.get("type"), id)):
            if line in end_of:
                # A heading alone says nothing of its source.
                is_heading: bool = source["type"] != "graph_relationship"
                return end_of[line] + is_heading <= kept
        return not may_search or text.find(escaped(id)) + len(id) <= kept or id not in text

    return list(filter(is_in, sources))


def _own_lines(type: Any, id: str) -> list[str]:
    """How a constructed context begins this source."""
    if type == "graph_entity":
        return [format_entity(id, None, layout).partition("\n")[0] for layout in _LAYOUTS]
    if type == "document":
        return [format_document(id, "", layout).partition("\n")[0] for layout in _LAYOUTS]
    return [f"- {id}"] if type == "graph_relationship" else []

"""What a section is made of, a text or a part of a graph, and how each is cut to a budget."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Struct

from transom.compose.delimiters import escaped
from transom.compose.excerpts import Excerpt, PlainText
from transom.compose.target import Target
from transom.context import FormatOptions, format_document, format_entity
from transom.context.construction import ContextInputs, construct_context
from transom.tokens.plain_text import ELLIPSIS

_LAYOUTS = (FormatOptions(), FormatOptions(section_headers=False))
_MAX_SEARCHED = 2**28
"""How many characters may be scanned for the ids of sources that have no heading."""


class TextContent(Struct, frozen=True):
    """A caller's text, and the sources that it was made from. It keeps its start when it is cut."""

    text: str
    sources: Sequence[dict[str, Any]] = ()

    @property
    def size(self) -> int:
        return len(self.text) + 100 * len(self.sources)

    def within(self, tokens: int, target: Target) -> Excerpt:
        excerpt = PlainText(self.text).within(tokens, target)
        if not excerpt.text:
            return excerpt
        sources = list(self.sources)
        if excerpt.truncated and sources:
            sources = _sources_in(escaped(self.text), len(excerpt.text) - len(ELLIPSIS), sources)
        return msgspec.structs.replace(excerpt, sources=sources)


class GraphContent(Struct, frozen=True):
    """A part of a graph. It is cut by leaving out whole entities and relationships."""

    inputs: ContextInputs
    size: int
    max_tokens: int | None = None

    def within(self, tokens: int, target: Target) -> Excerpt:
        budget = tokens = tokens if self.max_tokens is None else min(tokens, self.max_tokens)
        while True:
            made = construct_context(self.inputs, max(0, budget), target.counter)
            text = escaped(made.content)
            count = made.token_count if text == made.content else target.counter.text(text)
            if count <= tokens:
                return Excerpt(text, count, made.truncated, made.sources)
            budget = min(made.token_count - 1, made.token_count * tokens // count)


def _sources_in(text: str, kept: int, sources: Sequence[dict[str, Any]]) -> list[Any]:
    """The sources that are still in the first `kept` characters of `text`.

    A source is looked for by the line that begins it in a constructed context, and failing that by
    its id. One that cannot be found at all is assumed to be there.
    """
    lines = text.split("\n")
    ends = [end - 1 for end in accumulate(len(line) + 1 for line in lines)]
    end_of = dict(zip(reversed(lines), reversed(ends), strict=True))
    may_search = len(text) * len(sources) <= _MAX_SEARCHED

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
    """The lines with which a constructed context may begin this source."""
    if type == "graph_entity":
        return [format_entity(id, None, layout).partition("\n")[0] for layout in _LAYOUTS]
    if type == "document":
        return [format_document(id, "", layout).partition("\n")[0] for layout in _LAYOUTS]
    return [f"- {id}"] if type == "graph_relationship" else []

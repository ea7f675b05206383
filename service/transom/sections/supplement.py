"""Loads a window's sections, and shares out among them the room that sections may take."""

from collections.abc import Sequence
from functools import partial
from math import inf

from msgspec import Struct

from transom.compose.excerpts import Content, Delimited, Excerpt, Fitted
from transom.compose.inserts import Block, Place, Room, Supplement
from transom.compose.result import IdOf, Notice, SectionReport, Window
from transom.compose.target import Target
from transom.context.construction import DEFAULT_MAX_TOKENS
from transom.errors import GraphNotFoundError
from transom.graphs import queries
from transom.graphs.shapes import ContextRequest
from transom.runtime.caller import Caller
from transom.runtime.threads import offload
from transom.sections.content import GraphContent, TextContent
from transom.sections.keeper import check_name
from transom.sections.shapes import Section, decode_section
from transom.store.database import Connections
from transom.window.policy import least

# What is in the prefix is served first, so that its size does not depend on a request's own
# sections. A stored section gives that up by having a weight. The summary comes in between.
_STEADY, _FLEXIBLE = 10, 30


class LoadedSection(Struct, frozen=True, eq=False):
    name: str
    content: Content
    max_tokens: int | None = None
    weight: float | None = None
    stored: bool = True
    """False for a section that came with the request."""


async def load(
    caller: Caller,
    connections: Connections,
    stored: dict[str, bytes],
    given: dict[str, Section],
    budget: int | None,
) -> list[Supplement]:
    """Load the stored sections and the request's. A given one hides a stored one of its name."""

    async def load_one(name: str, section: Section, *, stored: bool) -> LoadedSection:
        content = await _content_of(caller, connections, section, budget)
        return LoadedSection(name, content, section.max_tokens, section.weight, stored)

    sections, warnings = list[LoadedSection](), list[Notice]()
    for name, body in stored.items():
        if name not in given:
            section = await offload(partial(decode_section, body), len(body))
            try:
                sections.append(await load_one(name, section, stored=True))
            except GraphNotFoundError as error:
                # Deleting a graph must not stop the sessions that drew on it.
                detail = f"The section {name!r} was left out. {error.detail}"
                warnings.append(Notice("section_unavailable", detail))
    for name, section in given.items():
        sections.append(await load_one(check_name(name), section, stored=False))
    return [*as_supplements(sections), *([_Unavailable(warnings)] if warnings else [])]


def as_supplements(sections: Sequence[LoadedSection]) -> list[Supplement]:
    groups: dict[int, dict[LoadedSection, int]] = {}
    for order, section in enumerate(sections):
        priority = _STEADY if section.stored and section.weight is None else _FLEXIBLE
        groups.setdefault(priority, {})[section] = order
    return [_Group(priority, orders) for priority, orders in groups.items()]


async def _content_of(
    caller: Caller, connections: Connections, section: Section, budget: int | None
) -> Content:
    if section.graph is None:
        return TextContent(section.content or "", section.sources or ())
    unsized = section.max_tokens is None and section.weight is None
    max_tokens = DEFAULT_MAX_TOKENS if unsized else section.max_tokens
    ceiling = least(max_tokens, budget and max(0, budget))
    request = ContextRequest(**section.graph_fields())
    async with connections.snapshot() as connection:
        inputs = await queries.read_inputs(caller, connection, section.graph, request, ceiling)
    return GraphContent(inputs, queries.size_of(inputs), max_tokens)


class _SectionBlock(Block, frozen=True, kw_only=True):
    name: str
    excerpt: Excerpt

    def report(self, window: Window, id_of: IdOf) -> None:
        excerpt = self.excerpt
        window.context[self.name] = SectionReport(
            excerpt.tokens, excerpt.truncated, excerpt.sources
        )


class _Group:
    """Sections of one priority. `orders` gives each one's place among all of the window's."""

    def __init__(self, priority: int, orders: dict[LoadedSection, int]) -> None:
        self.priority = priority
        self.size = sum(section.content.size for section in orders)
        self._orders = orders
        self._texts = {
            one: Delimited(one.content, "context", "context", one.name, one.max_tokens)
            for one in orders
        }

    def fit(self, room: Room) -> list[Block]:
        share = int(room.rules.context_share * max(0, room.free_tokens))
        share -= sum(block.tokens for block in room.earlier if isinstance(block, _SectionBlock))
        return [
            _SectionBlock(
                place=Place.AFTER_PROMPT if section.stored else Place.BEFORE_NEWEST_TURN,
                inserts=fitted.inserts,
                order=self._orders[section],
                warnings=fitted.excerpt.warnings(
                    "section_truncated", f"The section {section.name!r}"
                ),
                name=section.name,
                excerpt=fitted.excerpt,
            )
            for section, fitted in self._share_out(
                min(share, room.spare_tokens), room.target
            ).items()
        ]

    def _share_out(self, tokens: int, target: Target) -> dict[LoadedSection, Fitted]:
        """Sections with `max_tokens` and no weight are served in order. The rest then share."""
        fitted = {}
        for section, text in self._texts.items():
            if section.weight is None and section.max_tokens is not None:
                fitted[section] = text.within(tokens, target)
                tokens -= fitted[section].tokens
        rest = [section for section in self._texts if section not in fitted]
        return fitted | self._by_weight(rest, tokens, target)

    def _by_weight(
        self, sections: list[LoadedSection], tokens: int, target: Target
    ) -> dict[LoadedSection, Fitted]:
        """Those that need least for their weight go first, and the others get what they leave."""
        alone = {section: self._texts[section].within(tokens, target) for section in sections}
        waiting = sorted(sections, key=lambda one: (alone[one].tokens or inf) / _weight(one))
        fitted = {}
        for index, section in enumerate(waiting):
            fraction = _weight(section) / sum(map(_weight, waiting[index:]))
            part = min(tokens, int(tokens * fraction))
            fits = alone[section].tokens <= part
            fitted[section] = alone[section] if fits else self._texts[section].within(part, target)
            tokens -= fitted[section].tokens
        return fitted


def _weight(section: LoadedSection) -> float:
    return section.weight or 1


class _Unavailable(Struct, frozen=True):
    """Takes no room, and only warns of the sections that could not be loaded."""

    warnings: list[Notice]
    priority: int = 0
    size: int = 0

    def fit(self, room: Room) -> list[Block]:
        return [Block(place=Place.AFTER_PROMPT, order=-1, warnings=self.warnings)]

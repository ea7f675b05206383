"""Constructs a context: text that fits a budget, and a list of what it holds and omits."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from transom.context import formatting
from transom.context.budget import not_negative
from transom.context.fitting import BlockGroup, fit
from transom.context.formatting import DEFAULTS, FormatOptions
from transom.context.graph import BatchResult, Relationship
from transom.tokens.counter import Counter
from transom.tokens.plain_text import ModelLike, counter_of

DEFAULT_MAX_TOKENS = 4000

SourceType: TypeAlias = Literal["graph_entity", "graph_relationship", "document"]
_TYPES: tuple[SourceType, ...] = ("graph_entity", "graph_relationship", "document")


class Source(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    type: SourceType
    id: str
    """For a relationship, `subject -[predicate]-> object`."""


class ConstructedContext(Struct, kw_only=True):
    content: str
    token_count: int
    entities: list[str]
    sources: list[Source]
    """What `content` holds, in its order."""
    omitted: list[Source]
    """What did not fit."""
    truncated: bool
    """Something was omitted, a document was cut short, or the walk reached a limit."""
    constructed_at: datetime


class ContextInputs(Struct, frozen=True):
    """All that a context may draw on. It is fetched once, and can be fitted to any budget."""

    batch: BatchResult
    documents: Mapping[str, str] = {}
    options: FormatOptions = DEFAULTS
    unread: list[Source] = []
    """Sources that exist but were too large to fetch. They are reported as omitted."""


def context_from_batch(
    batch: BatchResult,
    *,
    documents: Mapping[str, str] | None = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    options: FormatOptions = DEFAULTS,
    model: ModelLike = None,
) -> ConstructedContext:
    """Write out the result of `batch_query`, and any documents, within `max_tokens`."""
    return construct_context(
        ContextInputs(batch, documents or {}, options), max_tokens, counter_of(model)
    )


def context_from_parts(
    *,
    entities: Mapping[str, Any] | None = None,
    relationships: Iterable[Relationship] = (),
    documents: Mapping[str, str] | None = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    options: FormatOptions = DEFAULTS,
    model: ModelLike = None,
) -> ConstructedContext:
    """Like `context_from_batch`, for entities and relationships that the caller already has."""
    batch = BatchResult(entities=dict(entities or {}), relationships=list(relationships))
    return construct_context(
        ContextInputs(batch, documents or {}, options), max_tokens, counter_of(model)
    )


def construct_context(
    inputs: ContextInputs, max_tokens: int, counter: Counter
) -> ConstructedContext:
    content, tokens, choices = fit(
        _block_groups(inputs), not_negative("`max_tokens`", max_tokens), counter
    )
    sources: list[Source] = []
    omitted: list[Source] = []
    for type, choice in zip(_TYPES, choices, strict=False):
        for id in choice.group.ids:
            (sources if id in choice.blocks else omitted).append(Source(type, id))
    whole = all(len(c.blocks) == len(c.group.ids) and c.shortened is None for c in choices)
    return ConstructedContext(
        content=content,
        token_count=tokens,
        entities=[source.id for source in sources if source.type == "graph_entity"],
        sources=sources,
        omitted=omitted + inputs.unread,
        truncated=not whole or inputs.batch.truncated or bool(inputs.unread),
        constructed_at=datetime.now(UTC),
    )


def _block_groups(inputs: ContextInputs) -> list[BlockGroup]:
    """One group for each of `_TYPES`, in that order, then one for the ids that were not found."""
    batch, documents, options = inputs.batch, inputs.documents, inputs.options
    entities = BlockGroup(
        formatting.in_order(batch.entities, options.entity_order),
        lambda id: formatting.format_entity(id, batch.entities[id], options),
        weight=4,
    )
    relationships = BlockGroup(
        list(dict.fromkeys(map(formatting.arrow, batch.relationships))),
        lambda arrow: f"- {arrow}",
        weight=2,
        heading=formatting.list_heading("Relationships", options),
        separator="\n",
    )
    texts = BlockGroup(
        list(documents),
        lambda id: formatting.format_document(id, documents[id], options),
        weight=4,
        can_shorten=True,
    )
    missing = BlockGroup(
        list(dict.fromkeys(batch.not_found)) if options.include_metadata else [],
        formatting.not_found_line,
        weight=1,
        heading=formatting.not_found_heading(options),
        separator="\n",
    )
    return [entities, relationships, texts, missing]

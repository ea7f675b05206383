"""Builds context for a model out of a graph's entities, relationships and documents.

There are three stages. `queries.py` fetches from any `GraphClient`, `formatting.py` writes the
results as text, and `fitting.py` chooses what fits in a token budget. Start with `construction.py`,
which joins the last two. The package does no I/O of its own.
"""

from transom.context.budget import BudgetAllocation
from transom.context.construction import (
    ConstructedContext,
    Source,
    context_from_batch,
    context_from_parts,
)
from transom.context.formatting import (
    FormatOptions,
    format_batch,
    format_document,
    format_entities,
    format_entity,
    format_relationships,
)
from transom.context.graph import (
    BatchResult,
    Expansion,
    GraphClient,
    Relationship,
    collect_entity_ids,
)
from transom.context.queries import batch_query, expand_entities
from transom.context.walk import WalkLimits

__all__ = [
    "BatchResult",
    "BudgetAllocation",
    "ConstructedContext",
    "Expansion",
    "FormatOptions",
    "GraphClient",
    "Relationship",
    "Source",
    "WalkLimits",
    "batch_query",
    "collect_entity_ids",
    "context_from_batch",
    "context_from_parts",
    "expand_entities",
    "format_batch",
    "format_document",
    "format_entities",
    "format_entity",
    "format_relationships",
]

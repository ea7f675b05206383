"""Sections, as callers send and get them."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct

from transom.graphs.shapes import ContextRequest, Depth, Ids
from transom.window.policy import Natural

MAX_SECTIONS = 100

# A section has its own `max_tokens`, and is always counted for the window's model.
_GRAPH_FIELDS = [n for n in ContextRequest.__struct_fields__ if n not in ("max_tokens", "model")]


class Section(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Either `content`, or a `graph` and the fields of that graph's /context."""

    content: str | None = None
    sources: list[dict[str, Any]] | None = None

    graph: str | None = None
    entity_ids: Ids | None = None
    include_relationships: bool | None = None
    depth: Depth | None = None
    document_ids: Ids | None = None
    pretty_print: bool | None = None
    section_headers: bool | None = None
    include_metadata: bool | None = None
    entity_order: Ids | None = None

    max_tokens: Natural | None = None
    weight: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    # Windows ignore these. They are accepted so that a constructed context, or a request for one,
    # can be sent as a section unchanged.
    model: str | None = None
    token_count: Any = UNSET
    entities: Any = UNSET
    omitted: Any = UNSET
    truncated: Any = UNSET
    constructed_at: Any = UNSET

    def __post_init__(self) -> None:
        if (self.content is None) == (self.graph is None):
            raise ValueError("A section has either `content` or `graph`")
        if self.content is not None and (stray := self.graph_fields()):
            raise ValueError(f"`{next(iter(stray))}` goes with `graph`, not with `content`")
        if self.graph is not None and self.sources is not None:
            raise ValueError("`sources` goes with `content`, not with `graph`")

    def graph_fields(self) -> dict[str, Any]:
        """The fields that are given and say what to take from the graph."""
        return {name: value for name in _GRAPH_FIELDS if (value := getattr(self, name)) is not None}


class Sections(Struct):
    data: dict[str, Section]


decode_section = msgspec.json.Decoder(Section).decode

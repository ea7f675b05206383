"""High estimates for requests in Gemini's own format.

Google publishes the vocabulary and the prices of media, but not its framing. That was fitted to the
input tokens that it reported for recorded requests.
"""

import re
from math import ceil
from typing import Any, NamedTuple

from transom.messages.content import Media, Part, Reasoning
from transom.tokens import media
from transom.tokens.catalog import Model
from transom.tokens.definitions import Schema, as_json
from transom.tokens.dimensions import Size
from transom.tokens.estimates import EstimateCounter, Overheads
from transom.tokens.tokenizer import Tokenizer, Weights

WEIGHTS = Weights(1.08, symbol=0.1, cipher=0.7, non_ascii=0.3)
"""Gemma's vocabulary is about as good as o200k, but it has a token for each digit."""

_OVERHEADS = Overheads(
    request=(4, 4),
    message=2,
    call=6,
    argument=1,
    result=9,
    batch=0,
    preamble=(0, 0),
    tool=2,
    output=0,
)
_SCHEMA_MARGIN = 1.05
_NESTED_OBJECT = 40
_BEFORE_3 = re.compile(r"gemini-[12]\b")
_SIGNATURE_PER_TOKEN = 4.4
_REFERENCE = re.compile(r'"\$?ref":"#/[^"/]*/([^"]*)"')
_DEEPEST_REFERENCE = 4
_MAX_COPIES = 16
"""Without a limit, a schema that refers to itself in many places would fill any budget."""

_TILE = 258
_MAX_TILES = 17
_FLAT_IMAGE = 1_120
_PAGE = (612, 792)
"""A page is priced as an image of US Letter. Google lists less, but has sometimes billed this."""


class GeminiImages(NamedTuple):
    """Gemini 3 has one price. Earlier models pay for the whole image, and for each crop of it."""

    flat: bool

    def tokens(self, size: Size | None, detail: str | None) -> int:
        if self.flat:
            return _FLAT_IMAGE
        if size is None:
            return _TILE * _MAX_TILES
        if max(size) <= 384:
            return _TILE
        side = min(max(int(min(size) / 1.5), 256), 768)
        return _TILE * min(1 + ceil(size[0] / side) * ceil(size[1] / side), _MAX_TILES)


class GeminiCounter(EstimateCounter):
    """`tokenizer` is Gemma's own, or another that `WEIGHTS` has scaled."""

    def __init__(self, model: Model, tokenizer: Tokenizer) -> None:
        self._is_recent = not _BEFORE_3.match(model.counted_as)
        super().__init__(model, tokenizer, _OVERHEADS, GeminiImages(flat=self._is_recent))

    def _schema(self, schema: Schema) -> int:
        nested = max(0, as_json(schema.schema).count('"properties":') - 1)
        tokens = super()._schema(schema) + self._inlined(schema.schema)
        return ceil(_SCHEMA_MARGIN * tokens) + _NESTED_OBJECT * nested

    def _inlined(self, schema: Any) -> int:
        """What a schema grows by when each reference is replaced by its definition."""
        found = (schema.get("$defs") or schema.get("defs")) if isinstance(schema, dict) else None
        if not isinstance(found, dict):
            return 0
        texts = {name: as_json(definition) for name, definition in found.items()}
        own = {name: self.text(text) for name, text in texts.items()}
        whole = dict[str, int]()

        def referred_to(text: str) -> int:
            return sum(whole.get(name, 0) for name in _REFERENCE.findall(text))

        for _ in range(_DEEPEST_REFERENCE):
            whole = {name: own[name] + referred_to(text) for name, text in texts.items()}
        rest = as_json({key: value for key, value in schema.items() if value is not found})
        once = sum(own.values())
        return max(0, min(referred_to(rest), _MAX_COPIES * once) - once)

    def _reasoning(self, reasoning: Reasoning) -> int:
        # From Gemini 3 on, the thoughts that a signature holds are given back to the model.
        hidden = ceil(reasoning.sealed / _SIGNATURE_PER_TOKEN) if self._is_recent else 0
        return hidden + self.text(reasoning.text)

    def _part(self, part: Part) -> int:
        if not isinstance(part, Media):
            return super()._part(part)
        if part.media_type == "application/pdf":
            return media.pages_of(part) * self._images.tokens(_PAGE, None)
        return super()._part(part)

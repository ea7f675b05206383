"""What each family of models accepts, as data. A format is the shape of the JSON; a dialect is
the rules that the model, its chat template or its host adds to that.
"""

from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct


class Dialect(Struct, frozen=True, kw_only=True):
    """The defaults are those of a model that has no rules of its own."""

    max_cache_marks: int | None = None
    """How many cache marks a request may have. None where they are not limited."""


DIALECTS: dict[str, Dialect] = {
    "none": Dialect(),
    "generic": Dialect(),
    "openai": Dialect(),
    "anthropic": Dialect(max_cache_marks=4),
    "gemini": Dialect(),
    "bedrock": Dialect(max_cache_marks=4),
    "mistral": Dialect(),
    "deepseek": Dialect(),
    "groq": Dialect(),
    "qwen": Dialect(),
    "gemma": Dialect(),
    "llama": Dialect(),
}

if TYPE_CHECKING:
    DialectName: TypeAlias = str
else:
    # At run time it is the names above, which validates the models file.
    DialectName = Literal[tuple(DIALECTS)]

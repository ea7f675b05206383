"""What is assumed of a model, from its name and the data that genai-prices bundles."""

from collections.abc import Iterator
from functools import cache
from statistics import median_low
from typing import TYPE_CHECKING, Literal, TypeAlias

import msgspec

from transom.messages import dialect_names
from transom.messages.dialects import DialectName
from transom.tokens import families, model_names
from transom.tokens.vocabulary import CL100K, O200K

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo
    from genai_prices.types import Provider as Vendor

Provider: TypeAlias = Literal["openai", "anthropic", "other"]

ESTIMATE = "estimate"
MAX_NAME_LENGTH = 512

# Input limits for models for which genai-prices has no figure, or one above what the API takes.
_LIMITS = {
    "gpt-3.5-turbo-0301": 4_096,
    "gpt-3.5-turbo-0613": 4_096,
    "gpt-3.5-turbo-instruct": 4_096,
    "gpt-4.5-preview": 128_000,
    "gpt-5-chat": 128_000,
    "gpt-5.1-chat": 128_000,
    "gpt-5.2-chat": 128_000,
    "claude-2-0": 100_000,
    "claude-v2": 100_000,
}
# From gpt-5 on, this many tokens of a long context window cannot be used for input.
_RESERVED_FOR_OUTPUT = 128_000


class Model(msgspec.Struct, frozen=True, kw_only=True):
    """What Transom assumes about a model."""

    name: str
    known: bool = False
    provider: Provider = "other"
    counted_as: str = ""
    """The model whose formulas apply: the name without a gateway's or a cloud's additions."""
    input_limit: int | None = None
    input_limit_guessed: bool = False
    """The limit is a cautious one for the model's family, since its own is not known."""
    tokenizer: str = ESTIMATE
    """A vocabulary, a Hugging Face tokenizer, or `estimate` if the model's is not at hand."""
    keeps_old_reasoning: bool = True
    """Reasoning from before the last user message still counts as input."""
    binds_thinking: bool = False
    """A thinking block is refused once anything before it has changed."""
    system_in_messages: bool = True
    """A system message may stand in the middle of the conversation."""
    dialect: DialectName = "generic"
    """The name of the rules that a window for it must keep."""
    takes_prefill: bool = True
    """A request may end on a message of the assistant's."""
    takes_media: bool = True
    """It reads more than text."""

    @property
    def known_limit(self) -> int | None:
        return None if self.input_limit_guessed else self.input_limit


def describe(name: str) -> Model:
    """The facts about a model. An unknown name gets cautious defaults, never an error."""
    if len(name) > MAX_NAME_LENGTH:
        return Model(name=name)
    model = msgspec.structs.replace(
        _by_vendor(name),
        dialect=dialect_names.dialect_of(name),
        takes_prefill=dialect_names.takes_prefill(name),
        takes_media=dialect_names.takes_media(name),
    )
    if model.input_limit is None and (guess := families.cautious_limit(name)):
        return msgspec.structs.replace(model, input_limit=guess, input_limit_guessed=True)
    return model


def has_own_room_for_reply(model: Model) -> bool:
    """Whether a long reply leaves the input limit as it is."""
    version = model_names.gpt_version(model.counted_as) or (0, 0)
    return version >= (5, 0) and (model.input_limit or 0) > _RESERVED_FOR_OUTPUT


def _by_vendor(name: str) -> Model:
    bare = model_names.bare(name)
    if bare.startswith("claude"):
        return _claude(name, bare)
    if model_names.gpt_version(bare) or model_names.is_o_series(bare):
        return _openai(name, bare)
    known, limit = _other_vendors(model_names.as_path(name), bare)
    return Model(name=name, known=known, counted_as=bare, input_limit=limit)


@cache
def vendors() -> "dict[str, Vendor]":
    from genai_prices.data import providers  # Slow to import, and the client never needs it.

    return {vendor.id: vendor for vendor in providers}


def _openai(name: str, bare: str) -> Model:
    listed = _listed("openai", bare, model_names.undated(bare))
    if listed is None:
        return Model(name=name, counted_as=bare)
    version = model_names.gpt_version(bare) or (0, 0)
    limit = listed.context_window
    if limit and version >= (5, 0) and limit > 2 * _RESERVED_FOR_OUTPUT:
        limit -= _RESERVED_FOR_OUTPUT
    old = bare == "gpt-4" or bare.startswith(("gpt-3", "gpt-4-"))
    return Model(
        name=name,
        known=True,
        provider="openai",
        counted_as=bare,
        input_limit=_LIMITS.get(model_names.undated(bare), limit),
        tokenizer=(CL100K if old else O200K).name,
        keeps_old_reasoning=version >= (5, 6),
    )


def _claude(name: str, bare: str) -> Model:
    listed = _listed("anthropic", bare, model_names.undated(bare))
    line, version = model_names.claude(bare)
    return Model(
        name=name,
        known=listed is not None,
        provider="anthropic",
        counted_as=bare,
        input_limit=_LIMITS.get(bare, listed.context_window) if listed else None,
        keeps_old_reasoning=version >= ((4, 5) if line == "opus" else (4, 6)),
        binds_thinking=version >= ((5, 1) if line in ("fable", "mythos") else (5, 5)),
        # Reports on Sonnet 5 disagree, and moving a system message out is always accepted.
        system_in_messages=listed is not None
        and version >= ((5, 5) if line in ("sonnet", "haiku") else (4, 8)),
    )


def _listed(vendor: str, *spellings: str) -> "ModelInfo | None":
    """The vendor's entry in genai-prices for the first of these spellings that it has."""
    return next(filter(None, map(vendors()[vendor].find_model, spellings)), None)


def _other_vendors(name: str, bare: str) -> tuple[bool, int | None]:
    """Whether genai-prices lists the model at all, and its input limit.

    The limit is the one that its own vendor gives, or else the median among those that host it.
    """
    prefix, _, rest = name.partition("/")
    own = [
        vendor
        for vendor in vendors().values()
        if vendor.id == prefix or (vendor.model_match and vendor.model_match.is_match(bare))
    ]
    spellings = {name, rest, bare, *(f"{vendor.id}/{bare}" for vendor in own)} - {""}
    known = False
    for group in (own, list(vendors().values())):
        found = list(_listings(group, spellings))
        known = known or bool(found)
        if limits := [model.context_window for model in found if model.context_window]:
            return True, median_low(limits)
    return known, None


def _listings(group: "list[Vendor]", spellings: set[str]) -> "Iterator[ModelInfo]":
    for vendor in group:
        yield from filter(None, map(vendor.find_model, spellings))

"""The policy: the fields by which a caller says how to choose a window.

Each field is declared once, in `PolicyFields`. `Policy`, the OpenAPI document and the options of
`transom window` are made from that declaration.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, get_args

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from transom.errors import BudgetRequiredError
from transom.window.sizes import UNBOUNDED

_MAX_SAFE_INTEGER = 2**53  # The largest integer that every JSON parser reads exactly.
Bound: TypeAlias = Annotated[int, Meta(ge=-_MAX_SAFE_INTEGER, le=_MAX_SAFE_INTEGER)]
Natural: TypeAlias = Annotated[int, Meta(ge=0, le=_MAX_SAFE_INTEGER)]
Positive: TypeAlias = Annotated[int, Meta(ge=1, le=_MAX_SAFE_INTEGER)]

DEFAULT_STRIDE = 0.25
"""For a window that has no limit but the model's."""


class PolicyFields(Struct, kw_only=True, frozen=True):
    """Each field's type, its description for users, and its default."""

    preset: Annotated[
        Literal["chat", "agent"] | None,
        "Good values for the other fields, which may improve between releases. Both set a stride "
        "and `cache_marks`, and `agent` also clears and shortens tool results.",
    ] = None
    strategy: Annotated[
        str, "`sliding_window` (the default), `middle_out`, or a plug-in's name."
    ] = "sliding_window"
    max_tokens: Annotated[
        Bound | None,
        "The most tokens in the whole request, with pins, framing and tools. "
        "By default, the model's input limit less `reserve_tokens`.",
    ] = None
    reserve_tokens: Annotated[
        Natural | None,
        "Room for the reply when `max_tokens` is not given. By default 4,096, "
        "or a quarter of the model's limit if that is less.",
    ] = None
    max_messages: Annotated[Bound | None, "The most unpinned messages."] = None
    window_size: Annotated[
        Positive | None, "A limit on the unpinned part alone, in the unit of `window_mode`."
    ] = None
    window_mode: Annotated[
        Literal["messages", "tokens"], "The unit of `window_size`. By default, `messages`."
    ] = "messages"
    start_on: Annotated[
        Literal["any", "user"],
        "With `user`, each assistant message brings its opener. "
        "By default `any`, or `user` for Anthropic, Gemini and Bedrock output.",
    ] = "any"
    system_position: Annotated[
        Literal["in_place", "first"],
        "`first` gathers system messages at the front. By default, `in_place`.",
    ] = "in_place"
    on_overflow: Annotated[
        Literal["truncate", "drop", "error"],
        "When the pins and the newest step do not fit: shorten their texts "
        "(`truncate`, the default), send the pins alone (`drop`), or answer 422 (`error`).",
    ] = "truncate"
    stride: Annotated[
        float,
        Meta(ge=0, le=0.5),
        "The share of the budget by which the cut jumps, so that the prefix holds still "
        "for the provider's cache. By default 0.25 if no limit is given, else 0.",
    ] = 0
    pin_first_user: Annotated[bool, "Treat the first user message as pinned."] = False
    thinking: Annotated[
        Literal["auto", "keep", "strip"],
        "Whether to send stored thinking blocks. By default, `auto`.",
    ] = "auto"
    keep_tool_results: Annotated[
        Natural | None, "Clear the results of all but this many of the newest tool steps."
    ] = None
    max_result_tokens: Annotated[
        Natural | None, "Shorten tool results that are longer. 0 turns that off."
    ] = None
    context_share: Annotated[
        float,
        Meta(ge=0, le=1),
        "The most that sections may take of the room beside the pinned messages. By default, 0.5.",
    ] = 0.5
    cache_marks: Annotated[
        Literal["keep", "auto", "strip"],
        "Marks for the provider's prompt cache: `keep` the newest that it allows (the default), "
        "place them where they save money (`auto`), or `strip` them.",
    ] = "keep"
    recall_tokens: Annotated[
        int,
        Meta(ge=0, le=1_000_000),
        "Spend up to this many of the tokens on dropped messages that match the newest turn.",
    ] = 0
    recall_scope: Annotated[
        Literal["session", "owner"],
        "With `owner`, recall from the owner's other sessions too. By default, `session`.",
    ] = "session"
    record: Annotated[
        bool, "Store each `POST` window of a session, so that it can be read back later."
    ] = False
    auto_summary: Annotated[
        bool, "In a session's policy: have the operator's model keep its summary current."
    ] = False


# `benchmarks/stability.py` measures these values beside others.
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {},
    "chat": {"stride": 0.4, "cache_marks": "auto"},
    "agent": {"stride": 0.5, "cache_marks": "auto", "keep_tool_results": 5},
}


def _agent_result_tokens(limit: int | None) -> int:
    """A twentieth of the limit, but enough for a page or two of text wherever that much fits."""
    return 5000 if limit is None else max(limit // 20, min(2000, limit // 4), 1)


def declared_fields() -> dict[str, tuple[Any, str]]:
    """The type and the description of each field of a policy, by name."""
    fields = {}
    for field in msgspec.structs.fields(PolicyFields):
        kind, *bounds, description = get_args(field.type)
        fields[field.name] = (Annotated[kind, *bounds] if bounds else kind), description
    return fields


if TYPE_CHECKING:

    class _OptionalFields(Struct, kw_only=True):
        def __init__(self, **fields: Any) -> None: ...

else:
    _OptionalFields = msgspec.defstruct(
        "_OptionalFields",
        [
            (name, Annotated[kind | UnsetType | None, Meta(description=description)], UNSET)
            for name, (kind, description) in declared_fields().items()
        ],
        kw_only=True,
    )


class Policy(_OptionalFields, kw_only=True, forbid_unknown_fields=True):
    """How to choose a window. A field that is absent is inherited; a null one has its default."""

    def given(self) -> dict[str, Any]:
        """The policy's own fields that are present, nulls included."""
        names = PolicyFields.__struct_fields__
        return {name: value for name in names if (value := getattr(self, name)) is not UNSET}

    def updated(self, changes: "Policy") -> "Policy":
        """This policy with `changes` laid over it, as a JSON merge patch would."""
        merged = self.given() | changes.given()
        return Policy(**{name: value for name, value in merged.items() if value is not None})

    @property
    def has_limit(self) -> bool:
        names = ("max_tokens", "max_messages", "window_size")
        return any(getattr(self, name) not in (None, UNSET) for name in names)

    def with_defaults(self) -> PolicyFields:
        return PolicyFields(**self.chosen())

    def chosen(self) -> dict[str, Any]:
        """The fields that have a value of their own, or one from the preset."""
        fields = Policy().updated(self).given()
        return _PRESETS[fields.get("preset")] | fields


class Rules(PolicyFields, kw_only=True, frozen=True):
    """A policy with every default filled in for one model and one output format."""

    budget_is_the_models: bool = False
    """Whether `max_tokens` came from the model's input limit, and not from the caller."""
    dropped_through: int = -UNBOUNDED
    """The number of a step that an earlier window dropped. The cut does not move back past it."""

    @classmethod
    def of(cls, policy: Policy, *, input_limit: int | None, start_on: str = "any") -> Self:
        """Fill in what `policy` leaves open, from the model's limit and the output's needs."""
        fields: dict[str, Any] = {"start_on": start_on} | policy.chosen()
        reserve = fields.get("reserve_tokens")
        if not policy.has_limit:
            if input_limit is None:
                raise BudgetRequiredError(
                    "This model's input limit is unknown. Give `max_tokens`, `max_messages` or "
                    "`window_size`, or add the model to the models file."
                )
            fields.setdefault("stride", DEFAULT_STRIDE)
        if "max_tokens" not in fields and input_limit is not None:
            reserve = default_reserve(input_limit) if reserve is None else reserve
            # Never zero, which would ask for the pinned messages alone and hide the mistake.
            fields |= {"max_tokens": max(1, input_limit - reserve), "budget_is_the_models": True}
        rules = cls(**fields)
        if rules.preset == "agent" and rules.max_result_tokens is None:
            return cls(**fields, max_result_tokens=_agent_result_tokens(rules.token_limit))
        return rules

    @property
    def pinned_only(self) -> bool:
        """A limit of zero or less asks for the pinned messages alone."""
        return any(
            bound is not None and bound <= 0 for bound in (self.max_tokens, self.max_messages)
        )

    @property
    def window_tokens(self) -> int | None:
        return self.window_size if self.window_mode == "tokens" else None

    @property
    def token_limit(self) -> int | None:
        """The tightest bound in tokens, before any deduction."""
        return least(self.max_tokens, self.window_tokens)

    @property
    def message_limit(self) -> int | None:
        return least(self.max_messages, None if self.window_tokens else self.window_size)

    @property
    def strides_in_messages(self) -> bool:
        no_token_limit = self.budget_is_the_models or self.max_tokens is None
        return no_token_limit and self.window_tokens is None and self.message_limit is not None

    @property
    def stride_length(self) -> float:
        """The stride's length in tokens or messages. With zero, the cut may fall anywhere."""
        limit = self.message_limit if self.strides_in_messages else self.token_limit
        return round(self.stride * (limit or 0), 6)


def default_reserve(input_limit: int) -> int:
    """The room that is left for the reply if the policy does not say."""
    return min(4096, input_limit // 4)


def least(first: int | None, second: int | None) -> int | None:
    """The lower of two numbers, ignoring None, as `LEAST` does in SQL."""
    if first is None or second is None:
        return second if first is None else first
    return min(first, second)

"""What callers send and get for sessions and messages. The OpenAPI document is made from these."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field
from msgspec.structs import force_setattr

from transom.compose.result import Notice
from transom.errors import InvalidRequestError
from transom.messages import FormatName
from transom.sessions.ids import Ref
from transom.store.sessions import Order
from transom.window.policy import Natural, Policy

T = TypeVar("T")

_HELLO = {"role": "user", "content": "Hi"}

MessageIn: TypeAlias = Annotated[
    Raw,
    Meta(
        description="The provider's own object, or that in an envelope: "
        "`message`, with any of `pinned`, `metadata`, `tokens`, `external_id`, `original` "
        "and `created_at`.",
        examples=[_HELLO, {"message": _HELLO, "pinned": True, "metadata": {"source": "web"}}],
        title="Message",
    ),
]
MessagesIn: TypeAlias = Annotated[
    Raw,
    Meta(
        description="One message, an array of them, or an object with `messages`.",
        examples=[_HELLO, [_HELLO], {"messages": [_HELLO]}],
        title="OneOrMoreMessages",
    ),
]
Metadata: TypeAlias = Annotated[Raw, Meta(extra_json_schema={"type": ["object", "null"]})]
ModelName: TypeAlias = Annotated[
    str, Meta(pattern=r"^[^\x00-\x1f]*\Z", min_length=1, max_length=512)
]
Lifetime: TypeAlias = Annotated[int, Meta(ge=1, le=100 * 365 * 86400)]
Prompt: TypeAlias = str | list[dict[str, Any]]
SyncMode: TypeAlias = Literal["all", "tail"]
After: TypeAlias = Annotated[
    str | UnsetType | None,
    Meta(description="The write is 412 unless this is the last message. Null means none at all."),
]
ProviderUsage: TypeAlias = Annotated[
    dict[str, Any] | None,
    Meta(description="The provider's own `usage` for the reply among these messages."),
]
WindowId: TypeAlias = Annotated[
    Annotated[str, Meta(pattern=r"^win_[0-9a-f]{28}$")] | None,
    Meta(description="The window that the reply among these messages answers."),
]


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    # The base of every body and query. A docstring here would show in the OpenAPI document.

    def __post_init__(self) -> None:
        tidy_model(self)


def tidy_model(request: Struct) -> None:
    """Make a request's `model`, if it has one, a single line with no white space around it.

    Version 0.1 accepted such names, so they are mended rather than refused. A blank name is left
    for the check that refuses it in a new session.
    """
    if isinstance(model := getattr(request, "model", None), str) and (words := model.split()):
        force_setattr(request, "model", " ".join(words))


class Editing(Request):
    # The query of every write that can change messages which the summary covers.
    keep_summary: bool = False


class SessionFields(Request):
    """What a session is made with."""

    model: ModelName | None = None
    format: FormatName | None = None
    system_prompt: Prompt | None = None
    messages: list[MessageIn] | None = None
    policy: Policy | None = None
    max_stored_messages: Natural | None = None
    ttl_seconds: Lifetime | None = None
    metadata: Metadata = field(default_factory=Raw)
    owner: str | None = None


class NewSession(SessionFields, kw_only=True):
    id: str | None = None
    if_exists: Literal["error", "return"] = "error"


class StridePosition(Request):
    """The unpinned history written so far, evicted messages included. Strides are measured by it.

    A session shows it once messages have been evicted, and an import sets it again.
    """

    messages: Annotated[int, Meta(ge=0, le=2**53)]
    tokens: Annotated[int, Meta(ge=0, le=2**53)]


class SessionPatch(Request):
    """A JSON merge patch."""

    model: ModelName | UnsetType | None = UNSET
    policy: Policy | UnsetType | None = UNSET
    max_stored_messages: Natural | UnsetType | None = UNSET
    ttl_seconds: Lifetime | UnsetType | None = UNSET
    metadata: Metadata = field(default_factory=Raw)
    stride_position: StridePosition | UnsetType = UNSET
    owner: str | UnsetType | None = UNSET


class SummaryError(Struct):
    """Why the summariser's last attempt failed."""

    code: str
    detail: str
    attempts: int | UnsetType = UNSET


class Session(Struct):
    id: str
    model: str
    format: FormatName
    policy: Policy
    max_stored_messages: int | None
    ttl_seconds: int | None
    metadata: Metadata
    message_count: int
    token_count: int
    version: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    last_message_at: datetime | None = None
    forked_from: str | None = None
    owner: str | None = None
    stride_position: StridePosition | UnsetType = UNSET
    summary_error: SummaryError | UnsetType = UNSET
    warnings: list[Notice] | UnsetType = UNSET


class AppendOptions(Request):
    """How messages join a history. A window's request has the same fields."""

    create: SessionFields | None = None
    after: After = UNSET
    rewind_to: Ref | None = None
    rewind_from: Ref | None = None
    keep_branch: bool | None = None
    sync: SyncMode | None = None
    usage: ProviderUsage = None
    window_id: WindowId = None

    def __post_init__(self) -> None:
        ways = [self.rewind_to, self.rewind_from, self.sync]
        if ways.count(None) < 2:
            raise InvalidRequestError("Give only one of `rewind_to`, `rewind_from` and `sync`.")

    @property
    def rewinds(self) -> bool:
        return self.rewind_to is not None or self.rewind_from is not None


def options_of(request: Struct) -> dict[str, Any]:
    """The fields of `AppendOptions` that a request has set."""
    values = ((f, getattr(request, f.name)) for f in _OPTIONS)
    return {field.name: value for field, value in values if value is not field.default}


_OPTIONS = msgspec.structs.fields(AppendOptions)


class Messages(AppendOptions, kw_only=True):
    messages: list[MessageIn] = []


class MessagePatch(Request):
    """A JSON merge patch."""

    pinned: bool | UnsetType = UNSET
    metadata: Metadata = field(default_factory=Raw)


class Reported(Struct, frozen=True):
    """What the provider reported about a reply."""

    input_tokens: Annotated[int, Meta(description="All of the input, cached or not.")]
    cached_tokens: int
    output_tokens: int
    cost_usd: Annotated[float | None, Meta(description="At list prices. Null if none is known.")]


def decode_reported(stored: bytes) -> Reported:
    return msgspec.json.decode(stored, type=Reported)


class Record(Struct):
    id: str
    message: Annotated[
        Raw,
        Meta(
            description="As it was sent. Null only when a retry repeats the answer about a "
            "message that has since been removed.",
            extra_json_schema={"type": ["object", "null"]},
        ),
    ]
    tokens: int
    pinned: bool
    metadata: Metadata
    created_at: datetime
    tokens_given: Annotated[
        bool | UnsetType, Meta(description="Present if `tokens` is the caller's own count.")
    ] = UNSET
    external_id: str | None = None
    original: Annotated[Any, Meta(description="As it was sent. A search leaves it out.")] = UNSET
    reported: Reported | UnsetType = UNSET
    warnings: list[Notice] | UnsetType = UNSET


class Written(Struct):
    data: list[Record]
    version: int
    warnings: list[Notice]
    created: Annotated[
        bool | UnsetType, Meta(description="With `create`, whether this write made the session.")
    ] = UNSET


class Branch(Struct):
    """Messages that were set aside."""

    id: str
    after: Annotated[str | None, Meta(description="The message that they follow, if any.")]
    message_count: int
    created_at: datetime


class SystemPrompt(Struct):
    content: str
    warnings: list[Notice] | UnsetType = UNSET


class NewSystemPrompt(Request):
    content: Prompt


class Page(Struct, Generic[T]):
    data: list[T]
    has_more: bool
    next: str | None
    """Pass this as `after` for the next page."""


class Paging(Request):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    after: str | None = None


class SessionPaging(Paging):
    order: Annotated[Order, Meta(description="The time by which to sort, newest first.")] = (
        "updated"
    )
    owner: Annotated[str | None, Meta(description="Only this owner's sessions.")] = None


class MessagePaging(Paging):
    order: Literal["asc", "desc"] = "asc"


class ResultPaging(Request):
    offset: Annotated[int, Meta(ge=0, le=2**53, description="The first character to give.")] = 0
    limit: Annotated[
        Annotated[int, Meta(ge=1, le=2**53)] | None,
        Meta(description="The most characters to give. By default, all the rest."),
    ] = None


class ResultText(Struct):
    """A part of a tool's result."""

    text: str
    offset: int
    total: Annotated[int, Meta(description="The characters in the whole result.")]


class Fork(Request):
    id: str | None = None
    until: Annotated[Ref | None, Meta(description="The last message to copy.")] = None
    metadata: Metadata = field(default_factory=Raw)


class Erased(Struct):
    deleted: int

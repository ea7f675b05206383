"""What the server answers. A field that a newer server adds is ignored.

Messages are plain dicts, typed `Any` so that each provider's SDK takes them as its own.
"""

from datetime import datetime
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

from transom import converse_bytes

Format: TypeAlias = Literal[
    "openai_chat", "openai_responses", "anthropic", "gemini", "bedrock_converse", "ai_sdk"
]
T = TypeVar("T")


class Tagged(Struct, kw_only=True):
    """An answer that comes with the session's ETag."""

    etag: str | None = None
    """The session's ETag, for `if_match`. None on the items of a list."""


class Notice(Struct, kw_only=True):
    """A warning. `code` is for programs, and `detail` is for people."""

    code: str
    detail: str
    message_id: str | None = None
    call_id: str | None = None


class Session(Tagged, kw_only=True):
    id: str
    model: str
    format: Format
    policy: dict[str, Any]
    max_stored_messages: int | None
    ttl_seconds: int | None
    metadata: dict[str, Any]
    message_count: int
    token_count: int
    version: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    last_message_at: datetime | None = None
    forked_from: str | None = None
    owner: str | None = None
    summary_error: Notice | None = None
    warnings: list[Notice] = []


class Reported(Struct, kw_only=True):
    """What the provider reported about a reply."""

    input_tokens: int
    """All of the input, cached or not."""
    cached_tokens: int
    output_tokens: int
    cost_usd: float | None


class Record(Tagged, kw_only=True):
    """A stored message, with what Transom keeps beside it."""

    id: str
    message: Any
    """The provider's message. It is None only in a retry's answer, if it has since been removed."""
    tokens: int
    tokens_given: bool = False
    """Whether `tokens` is the caller's own count."""
    pinned: bool
    metadata: dict[str, Any]
    created_at: datetime
    external_id: str | None = None
    original: Any = None
    """What the envelope gave as `original`. A search leaves it out."""
    reported: Reported | None = None
    warnings: list[Notice] = []


class Hit(Record, kw_only=True):
    """A record that a search found."""

    message: dict[str, Any] = {}
    """Empty with `fields="snippet"`."""
    session_id: str
    snippet: str


class ResultText(Tagged, kw_only=True):
    """A part of a tool's result, which has `total` characters."""

    text: str
    offset: int
    total: int


class Written(Tagged, kw_only=True):
    """The records that a write stored, and the session's version after it."""

    data: list[Record]
    version: int
    warnings: list[Notice]
    created: bool = False
    """Whether the write made the session."""


class Branch(Struct, kw_only=True):
    """Messages that were set aside. They follow the message `after`, or begin a history."""

    id: str
    after: str | None
    message_count: int
    created_at: datetime


class SystemPrompt(Tagged, kw_only=True):
    content: str
    warnings: list[Notice] = []


class Summary(Tagged, kw_only=True):
    text: str
    through: str


class Section(Tagged, kw_only=True):
    """Either `content` and its `sources`, or a `graph` and what to take from it."""

    content: str | None = None
    sources: list[dict[str, Any]] | None = None
    graph: str | None = None
    entity_ids: list[str] | None = None
    include_relationships: bool | None = None
    depth: int | None = None
    document_ids: list[str] | None = None
    pretty_print: bool | None = None
    section_headers: bool | None = None
    include_metadata: bool | None = None
    entity_order: list[str] | None = None
    max_tokens: int | None = None
    weight: float | None = None


class Sections(Tagged, kw_only=True):
    data: dict[str, Section]


class Erased(Struct, kw_only=True):
    """How many sessions were erased."""

    deleted: int


class Page(Struct, Generic[T], kw_only=True):
    data: list[T]
    has_more: bool
    next: str | None = None


class DroppedRange(Struct, kw_only=True, rename={"from_": "from"}):
    """Messages in a row that were left out for one reason. With no session, ids are indexes."""

    from_: str | int
    through: str | int
    messages: int | None
    reason: str


class Dropped(Struct, kw_only=True):
    """How much of the history a window leaves out. `ranges` comes with a window's records."""

    messages: int
    tokens: int
    ranges: list[DroppedRange] | None = None


class WindowRecord(Struct, kw_only=True):
    """Where one of a window's messages came from, why it is there, and how it was changed."""

    id: str | None
    tokens: int
    metadata: dict[str, Any]
    reason: str
    changes: list[str]
    message_ids: list[str]
    section: str | None = None
    positions: list[int] | None = None
    external_id: str | None = None
    original: Any = None
    """Only with `include="originals"`."""


class SectionReport(Struct, kw_only=True):
    token_count: int
    truncated: bool
    sources: list[Any] = []


class SummaryReport(Struct, kw_only=True):
    through: str | None
    token_count: int
    truncated: bool


class Usage(Struct, kw_only=True):
    """A window's tokens, by what they are spent on."""

    system: int
    summary: int
    context: int
    history: int
    request: int


class Recalled(Struct, kw_only=True):
    """A message that a window quotes, wholly or as an excerpt."""

    session_id: str
    message_id: str
    score: float
    excerpt: bool = False


class Window(Tagged, kw_only=True):
    """What to send to the model now."""

    messages: list[Any]
    system: Any = None
    """Set only in a format that takes system content beside the messages."""
    message_ids: list[str]
    token_count: int
    max_tokens: int | None
    exact: bool
    dropped: Dropped
    warnings: list[Notice]
    version: int | None = None
    window_id: str | None = None
    """Set if the request had `append`, or was recorded."""
    created: bool = False
    """Whether the request made the session."""
    records: list[WindowRecord] = []
    """Parallel to `messages`, if asked for with `include="records"`."""
    context: dict[str, SectionReport] = {}
    summary: SummaryReport | None = None
    recalled: list[Recalled] = []
    usage: Usage | None = None

    def __post_init__(self) -> None:
        """Converse's bytes arrive as base64, which boto3 would encode a second time."""
        converse_bytes.decode_in(self.system)
        for message in self.messages:
            if isinstance(message, dict) and "role" in message:
                converse_bytes.decode_in(message.get("content"))


class Recording(Window, kw_only=True):
    """A window as it was served, less the messages in `erased`."""

    created_at: datetime
    model: str
    format: Format
    policy: dict[str, Any]
    tools: Any
    reply_ids: list[str]
    reported: Reported | None
    erased: list[str]


class RecordingSummary(Struct, kw_only=True):
    """A recorded window, without its messages."""

    window_id: str
    created_at: datetime
    model: str
    policy: dict[str, Any]
    token_count: int
    max_tokens: int | None
    exact: bool
    dropped: Dropped
    version: int
    reply_ids: list[str]
    reported: Reported | None


class Model(Struct, kw_only=True):
    """What Transom assumes about a model."""

    name: str
    known: bool
    provider: str
    counted_as: str
    input_limit: int | None
    input_limit_guessed: bool = False
    tokenizer: str
    keeps_old_reasoning: bool
    binds_thinking: bool
    system_in_messages: bool
    dialect: str = "none"
    takes_prefill: bool = True
    takes_media: bool = True


class Health(Struct, kw_only=True):
    status: str


class Access(Struct, kw_only=True):
    """What the client's key allows."""

    tenant: str
    read_only: bool
    key_required: bool


class TokenCount(Struct, kw_only=True):
    tokens: int
    exact: bool
    fits: bool | None = None
    estimate: int
    words: int
    tokens_from_words: int


class Truncation(Struct, kw_only=True):
    text: str
    token_count: int
    truncated: bool


class Budget(Struct, kw_only=True):
    allocations: dict[str, int]
    remaining: int


class Relationship(Struct, kw_only=True):
    subject: str
    predicate: str
    object: str


class Graph(Struct, kw_only=True):
    name: str
    entities: int
    relationships: int
    documents: int
    warnings: list[Notice] = []


class Entity(Struct, kw_only=True):
    id: str
    value: Any


class Document(Struct, kw_only=True):
    id: str
    text: str


class GraphResult(Struct, kw_only=True):
    entities: dict[str, Any]
    relationships: list[Relationship]
    not_found: list[str]
    errors: dict[str, str]
    truncated: bool = False


class Expansion(Struct, kw_only=True):
    entity_ids: list[str]
    truncated: bool = False


class Source(Struct, kw_only=True):
    type: str
    id: str


class ConstructedContext(Struct, kw_only=True):
    content: str
    token_count: int
    entities: list[str]
    sources: list[Source]
    omitted: list[Source]
    constructed_at: datetime
    truncated: bool = False

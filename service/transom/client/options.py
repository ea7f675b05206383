"""What callers pass. A field that is left out is not sent; `None` is sent as null."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from transom.client import answers
from transom.client.answers import Format as Format


class Dumpable(Protocol):
    """A pydantic model, which is what the providers' SDKs answer with."""

    def model_dump(self) -> dict[str, Any]: ...


Json: TypeAlias = Mapping[str, Any]
Message: TypeAlias = Json | Dumpable
"""The provider's own object, or that in an envelope with fields such as `pinned`."""
Prompt: TypeAlias = str | Sequence[Json]
Ref: TypeAlias = int | str
"""A message's id, its index as in Python, or `ext:` and its external id."""


class Once(TypedDict, total=False):
    """The keyword that makes a write safe to repeat."""

    idempotency_key: str | None
    """The client makes one for each call. Give your own to make your own retries safe too."""


class Guards(Once, total=False):
    """The keywords that every write to a session takes."""

    if_match: str | None
    """An earlier answer's `etag`. The write fails if the session has changed since."""


class Policy(TypedDict, total=False):
    """The fields that decide how a window is fitted."""

    preset: Literal["chat", "agent"] | None
    strategy: str | None
    max_tokens: int | None
    reserve_tokens: int | None
    max_messages: int | None
    window_size: int | None
    window_mode: Literal["messages", "tokens"] | None
    start_on: Literal["any", "user"] | None
    system_position: Literal["in_place", "first"] | None
    on_overflow: Literal["truncate", "drop", "error"] | None
    stride: float | None
    pin_first_user: bool | None
    thinking: Literal["auto", "keep", "strip"] | None
    keep_tool_results: int | None
    max_result_tokens: int | None
    context_share: float | None
    cache_marks: Literal["keep", "auto", "strip"] | None
    recall_tokens: int | None
    recall_scope: Literal["session", "owner"] | None
    record: bool | None
    auto_summary: bool | None


class SessionSettings(TypedDict, total=False):
    model: str | None
    policy: Policy | None
    max_stored_messages: int | None
    ttl_seconds: int | None
    metadata: Json | None
    owner: str | None
    """One of your end users. It can be set only once."""


class SessionFields(SessionSettings, total=False):
    """What a session is made with."""

    format: Format | None
    system_prompt: Prompt | None
    messages: Sequence[Message] | None


class NewSession(SessionFields, Once, total=False):
    if_exists: Literal["error", "return"]


class SessionPatch(SessionSettings, Guards, total=False):
    pass


class AppendOptions(Guards, total=False):
    """How messages join a history."""

    after: str | None
    """The write fails unless this is the last message's id. None means an empty history."""
    rewind_from: Ref | None
    keep_branch: bool | None
    sync: Literal["all", "tail"] | None
    usage: Json | Dumpable | None
    """The provider's own, for the reply among the messages."""
    window_id: str | None
    """The window that the reply answers. By default, the session's last one from this client."""


class MessagePatch(Guards, total=False):
    pinned: bool
    metadata: Json | None


class Fork(Guards, total=False):
    id: str | None
    until: Ref | None
    metadata: Json | None


class WindowOptions(Policy, total=False):
    model: str | None
    output_format: Format | None
    include: Literal["records", "originals"] | None
    until: Ref | None
    recall_query: str | None
    instructions: str | None
    tools: Sequence[Message] | Json | None
    tool_choice: Any
    response_format: Any
    context: Mapping[str, Json | answers.ConstructedContext] | None


class SessionWindowOptions(WindowOptions, AppendOptions, total=False):
    pass


class GraphQuery(TypedDict, total=False):
    include_relationships: bool
    depth: int


class ContextOptions(GraphQuery, total=False):
    document_ids: Sequence[str]
    model: str | None
    max_tokens: int
    pretty_print: bool
    section_headers: bool
    include_metadata: bool
    entity_order: Sequence[str]

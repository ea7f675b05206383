"""A window as its caller receives it."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Raw, Struct, UnsetType

from transom.compose.drafts import Change

IdOf: TypeAlias = Callable[[int], str] | None
"""Gives a stored message's id from its number. It is None where nothing is stored."""

Reason: TypeAlias = Literal[
    "pinned", "kept", "opener", "stand_in", "instructions", "summary", "context", "recall"
]


class Notice(Struct):
    """Something that was left out or changed."""

    code: str
    detail: str
    message_id: str | None = None
    call_id: str | UnsetType = UNSET


DropReason: TypeAlias = Literal[
    "budget",
    "message_limit",
    "size_limit",
    "stride",
    "start_on",
    "strategy",
    "orphan",
    "empty",
    "not_convertible",
    "provider_limit",
    "compacted",
    "thinking_removed",
]


class DroppedRange(Struct, rename={"first": "from"}):
    """Messages in a row that were left out for one reason. With no session, ids are indexes."""

    first: str | int
    through: str | int
    messages: int | None
    """None where counting them would mean reading the run."""
    reason: DropReason


class Dropped(Struct):
    """The stored messages that the window does not draw on, and their stored tokens."""

    messages: int
    tokens: int
    ranges: list[DroppedRange] | UnsetType = UNSET
    """Comes with `records`."""


class WindowRecord(Struct):
    """Why a message is in the window, and how it differs from what is stored."""

    id: str | None
    tokens: int
    metadata: Raw
    reason: Reason
    changes: list[Change]
    message_ids: list[str]
    """All the stored messages that it draws on, of which `id` is the first."""
    section: str | UnsetType = UNSET
    """The section's name, where the reason is `context`."""
    positions: list[int] | UnsetType = UNSET
    """With no session, the indexes of the given messages that it draws on."""
    external_id: str | UnsetType = UNSET
    """The caller's own id for the message `id`, if it has one."""
    original: Any = UNSET
    """With `include=originals`, what is stored as that message's `original`, if anything is."""


class SectionReport(Struct):
    """What the window holds of a section."""

    token_count: int
    """The tokens of its content, without the delimiter."""
    truncated: bool
    sources: list[Any]


class SummaryReport(Struct):
    """What the window holds of the summary."""

    through: str | None
    token_count: int
    """The tokens of its text, without the delimiter."""
    truncated: bool


class Recalled(Struct):
    """A message that the window quotes in its block of recalled messages."""

    session_id: str
    message_id: str
    score: float
    excerpt: bool | UnsetType = UNSET
    """Present if only a part of the message is there."""


class TokenBreakdown(Struct):
    """Where the tokens go. These add up to `token_count`."""

    system: int
    summary: int
    context: int
    history: int
    request: int
    """Tool definitions, the response format, and the framing of the whole request."""


TokenBreakdown.__name__ = "Usage"  # Its name in the OpenAPI document, which generated clients use.


class Window(Struct, kw_only=True):
    """What to send to the model."""

    system: Any = UNSET
    """Only where the output format has a field for system text."""
    messages: list[Raw]
    message_ids: list[str]
    token_count: int
    max_tokens: int | None
    exact: bool
    dropped: Dropped
    warnings: list[Notice]
    context: dict[str, SectionReport] = {}
    summary: SummaryReport | UnsetType = UNSET
    """Only if the window carries it."""
    recalled: list[Recalled] | UnsetType = UNSET
    """With `recall_tokens`, in the order of the block."""
    version: int | None = None
    window_id: str | UnsetType = UNSET
    """If the request had `append` or was recorded. Give it back with the reply."""
    created: bool | UnsetType = UNSET
    """With `create`, whether the request made the session."""
    records: list[WindowRecord] | UnsetType = UNSET
    usage: TokenBreakdown | UnsetType = UNSET
    """Comes with `records`."""

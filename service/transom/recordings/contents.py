"""How a recording is stored. Later versions may only add fields to these, at the end.

Successive windows share nearly everything, so a recording's own row holds only its figures and some
hashes. Each hash names a *part*, which is stored once for the session. A part is one of:

- a *text*: the system prompt, the tools, a section, or a message in a form that is not the stored
  one, such as cleared or converted;
- a *chunk*: a list of the window's messages, each as a stored message's number or a text's hash.

Chunks end at fixed message numbers. So when a window grows or its cut moves, only the chunks at its
ends are new.
"""

from typing import TypeAlias

from msgspec import UNSET, Struct, UnsetType

from transom.compose.drafts import Change
from transom.compose.result import Dropped, Reason, SummaryReport, TokenBreakdown
from transom.messages import FormatName
from transom.window.policy import Policy

CHUNK_LENGTH = 64


class RecordFields(Struct, frozen=True, array_like=True):
    """What a message's record said, apart from what is stored with the message."""

    tokens: int
    reason: Reason
    changes: list[Change]
    section: str | None
    sources: list[int]
    labels: int | None = None
    """For the system prompt, which may be gone when this is read: the hash of its `Labels`."""


class Labels(Struct, frozen=True, array_like=True):
    """What the caller stored with a message, as its record shows it."""

    metadata: bytes | None = None
    external_id: str | None = None
    original: bytes | None = None


class Piece(Struct, frozen=True, array_like=True):
    """A message of the window that a number alone does not describe."""

    sources: list[int]
    """The messages whose erasure takes it out of the recording."""
    text: int | None
    """None if it was sent as its one source is stored."""
    fields: RecordFields | None = None


Chunk: TypeAlias = list[int | Piece]


class Contents(Struct, frozen=True, array_like=True):
    """Each plain number here is the hash of a part."""

    format: FormatName
    system: Chunk
    chunks: list[int]
    sources: list[tuple[int, int]]
    """The answer's `message_ids`, as runs of numbers. Both ends belong to a run."""
    tools: int
    reports: int
    """The answer's `warnings` and `context`, which seldom change from one turn to the next."""
    has_records: bool
    has_originals: bool
    quotes: int | None = None
    """With recall, the list of what was recalled. See `quoting`."""


class Figures(Struct, kw_only=True):
    """The small fields of the answer, and of the request. They are stored as JSON."""

    model: str
    policy: Policy
    token_count: int
    max_tokens: int | None
    exact: bool
    dropped: Dropped
    summary: SummaryReport | UnsetType = UNSET
    created: bool | UnsetType = UNSET
    usage: TokenBreakdown | UnsetType = UNSET

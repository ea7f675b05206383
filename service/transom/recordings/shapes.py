"""What callers send to read recordings, and get back."""

from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from transom.compose.result import Dropped, Window
from transom.errors import InvalidRequestError
from transom.messages import FormatName
from transom.sessions.shapes import Paging, Reported
from transom.window.policy import Policy

_Time = Annotated[datetime, Meta(tz=True)]


class RecordingQuery(Paging):
    since: Annotated[_Time | None, Meta(description="Only those from this time on.")] = None
    before: Annotated[_Time | None, Meta(description="Only those before this time.")] = None

    def __post_init__(self) -> None:
        try:
            self.since, self.before = (t and t.astimezone(UTC) for t in (self.since, self.before))
        except OverflowError:
            raise InvalidRequestError("In UTC, a time must be in the years 1 to 9999.") from None


class RecordingSummary(Struct, kw_only=True):
    """A recorded window, without its messages."""

    window_id: str
    created_at: datetime
    model: str
    policy: Policy
    token_count: int
    max_tokens: int | None
    exact: bool
    dropped: Dropped
    version: int
    reply_ids: list[str]
    reported: Reported | None


class Recording(Window, kw_only=True):
    """A window as it was served, less anything that has been erased since."""

    created_at: datetime
    model: str
    format: FormatName
    policy: Annotated[Policy, Meta(description="The session's, with the request's laid over it.")]
    tools: Any
    reply_ids: list[str]
    reported: Reported | None
    erased: Annotated[
        list[str], Meta(description="The messages that are missing here, as they were erased.")
    ]

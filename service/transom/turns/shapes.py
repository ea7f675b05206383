"""What callers send to ask for a window."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, field

from transom.messages import DEFAULT_FORMAT, FormatName
from transom.sections.editing import MAX_SECTIONS
from transom.sections.shapes import Section
from transom.sessions.ids import Ref
from transom.sessions.shapes import Editing, MessageIn, MessagesIn, ModelName, tidy_model
from transom.window.policy import Policy


class Creation(Editing):
    """With `create`, a missing session is made, with this format and model."""

    create: bool = False
    format: FormatName | None = None
    model: ModelName | None = None


class WindowQuery(Policy, kw_only=True):
    model: ModelName | None = None
    output_format: FormatName | None = None
    include: Literal["records"] | list[Literal["records"]] | None = None
    until: Ref | None = None

    def __post_init__(self) -> None:
        tidy_model(self)


class WindowRequest(WindowQuery, kw_only=True):
    """All that shapes a window, with or without a session."""

    instructions: str | None = None
    tools: list[Any] | dict[str, Any] | None = None
    tool_choice: Any = None
    response_format: Any = None
    context: Annotated[dict[str, Section], Meta(max_length=MAX_SECTIONS)] | None = None


class SessionWindowRequest(WindowRequest, kw_only=True):
    append: MessagesIn = field(default_factory=Raw)
    rewind_to: Ref | None = None

    @property
    def appends(self) -> bool:
        return self.append not in (Raw(), Raw(b"null"))


class StatelessWindowRequest(WindowRequest, kw_only=True):
    messages: list[MessageIn]
    format: FormatName = DEFAULT_FORMAT

"""What callers send to ask for a window."""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Meta, Raw, field

from transom.messages import DEFAULT_FORMAT, FormatName
from transom.sections.shapes import MAX_SECTIONS, Section
from transom.sessions.ids import Ref
from transom.sessions.shapes import (
    After,
    Editing,
    MessageIn,
    MessagesIn,
    ModelName,
    ProviderUsage,
    SessionFields,
    SyncMode,
    WindowId,
    options_of,
    tidy_model,
)
from transom.window.policy import Policy

Included: TypeAlias = Literal["records", "originals"]


class Creation(Editing):
    """With `create`, a missing session is made, with this format and model."""

    create: bool = False
    format: FormatName | None = None
    model: ModelName | None = None

    def over(self, fields: SessionFields | None, model: str | None = None) -> SessionFields | None:
        """What to make a missing session from, given the body's `create` and a window's `model`."""
        if fields is None and not self.create:
            return None
        fields = fields or SessionFields()
        return msgspec.structs.replace(
            fields, format=fields.format or self.format, model=fields.model or self.model or model
        )


class WindowQuery(Policy, kw_only=True):
    model: ModelName | None = None
    output_format: FormatName | None = None
    include: Included | list[Included] | None = None
    until: Ref | None = None
    recall_query: Annotated[
        Annotated[str, Meta(max_length=1_000_000)] | None,
        Meta(description="What to recall messages for. By default, the newest turn's opener."),
    ] = None

    def __post_init__(self) -> None:
        tidy_model(self)

    @property
    def includes_originals(self) -> bool:
        return "originals" in (self.include or ())


class WindowRequest(WindowQuery, kw_only=True):
    """All that shapes a window, with or without a session."""

    instructions: str | None = None
    tools: list[Any] | dict[str, Any] | None = None
    tool_choice: Any = None
    response_format: Any = None
    context: Annotated[dict[str, Section], Meta(max_length=MAX_SECTIONS)] | None = None


class SessionWindowRequest(WindowRequest, kw_only=True):
    append: MessagesIn = field(default_factory=Raw)
    create: SessionFields | None = None
    after: After = UNSET
    rewind_to: Ref | None = None
    rewind_from: Ref | None = None
    keep_branch: bool | None = None
    sync: SyncMode | None = None
    usage: ProviderUsage = None
    window_id: WindowId = None

    @property
    def identity(self) -> list[str | bytes]:
        """What a retry must repeat. Version 0.1 knew only `append` and `rewind_to`."""
        later = {k: v for k, v in options_of(self).items() if k != "rewind_to"}
        return [
            bytes(self.append),
            repr(self.rewind_to),
            *([msgspec.json.encode(later)] if later else []),
        ]

    @property
    def appends(self) -> bool:
        return self.append not in (Raw(), Raw(b"null"))


class StatelessWindowRequest(WindowRequest, kw_only=True):
    messages: list[MessageIn]
    format: FormatName = DEFAULT_FORMAT

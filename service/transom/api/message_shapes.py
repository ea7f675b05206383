"""The shapes of messages, for the OpenAPI document alone. Requests keep messages as raw JSON."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from transom.messages import FORMATS
from transom.sessions.shapes import AppendOptions


class MessageEnvelope(Struct):
    """A message, with what Transom should know about it."""

    message: Annotated[Any, Meta(title="ProviderMessage")]
    pinned: Annotated[bool, Meta(description="Every window holds it.")] = False
    metadata: dict[str, Any] | None = None
    tokens: Annotated[int, Meta(ge=0, description="Replaces Transom's count.")] | None = None
    external_id: Annotated[str, Meta(description="Your own id for it.")] | None = None
    original: Annotated[Any, Meta(description="Any JSON. No model or search sees it.")] = None
    created_at: Annotated[datetime, Meta(tz=True)] | None = None


class MessageBatch(AppendOptions, kw_only=True, forbid_unknown_fields=False):
    messages: list[Annotated[Any, Meta(title="Message")]]


UNIONS: dict[str, list[Any]] = {
    "ProviderMessage": [format.schema for format in FORMATS.values() if format.schema],
    "Message": [Annotated[Any, Meta(title="ProviderMessage")], MessageEnvelope],
    "OneOrMoreMessages": [
        Annotated[Any, Meta(title="Message")],
        list[Annotated[Any, Meta(title="Message")]],
        MessageBatch,
    ],
}
"""Raw JSON with one of these titles is documented as any of these shapes."""

"""What OpenAI's SDKs send to the Conversations API, and what they expect back."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field

from transom.compose.result import Notice
from transom.sessions.shapes import MessageIn, Metadata, Request

Item: TypeAlias = dict[str, Any]


class NewConversation(Request):
    items: list[MessageIn] | None = None
    metadata: Metadata = field(default_factory=Raw)
    safety_identifier: Annotated[str | None, Meta(description="Accepted, and not stored.")] = None


class ConversationUpdate(Request):
    metadata: Metadata


class NewItems(Request):
    items: Annotated[list[MessageIn], Meta(min_length=1)]


class Including(Request):
    include: Annotated[list[str] | None, Meta(description="Items are always whole.")] = None


class ItemPaging(Including):
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    order: Literal["asc", "desc"] = "desc"
    after: str | None = None


class Conversation(Struct, kw_only=True):
    id: str
    object: Literal["conversation"] = "conversation"
    created_at: int
    metadata: Metadata
    warnings: list[Notice] | UnsetType = UNSET


class DeletedConversation(Struct, kw_only=True):
    id: str
    object: Literal["conversation.deleted"] = "conversation.deleted"
    deleted: bool = True


class ItemList(Struct, kw_only=True):
    object: Literal["list"] = "list"
    data: list[Item]
    first_id: str | None
    last_id: str | None
    has_more: bool

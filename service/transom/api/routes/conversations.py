from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.conversations import items, lifecycle
from transom.conversations.shapes import (
    Conversation,
    ConversationUpdate,
    DeletedConversation,
    Including,
    Item,
    ItemList,
    ItemPaging,
    NewConversation,
    NewItems,
)
from transom.runtime.caller import Attempt, Outcome
from transom.sessions.shapes import Editing
from transom.store.hashing import digest

routes = Routes("OpenAI conversations")

_ONE = "/v1/conversations/{id}"
_ITEMS = "/v1/conversations/{id}/items"
_ITEM = "/v1/conversations/{id}/items/{item_id}"
_HELLO = {"items": [{"role": "user", "content": "Hi"}]}


@routes("POST", "/v1/conversations", example=_HELLO)
async def create_conversation(request: ApiRequest, body: NewConversation) -> Outcome[Conversation]:
    """Create a conversation, which is a session in the Responses format with the same id."""
    return await lifecycle.create(request.writer(), body)


@routes("GET", _ONE)
async def read_conversation(request: ApiRequest, id: str) -> Outcome[Conversation]:
    """Read a conversation."""
    return await lifecycle.read(request.reader, id)


@routes("POST", _ONE, example={"metadata": {"topic": "billing"}})
async def update_conversation(
    request: ApiRequest, id: str, body: ConversationUpdate
) -> Outcome[Conversation]:
    """Replace a conversation's metadata."""
    return await lifecycle.update(request.writer(), id, body.metadata)


@routes("DELETE", _ONE)
async def delete_conversation(request: ApiRequest, id: str) -> DeletedConversation:
    """Erase a conversation and its items."""
    return await lifecycle.delete(request.writer(), id, _attempt(request))


@routes("POST", _ITEMS, example=_HELLO)
async def create_items(
    request: ApiRequest, id: str, query: Including, body: NewItems
) -> Outcome[ItemList]:
    """Append items, all or none."""
    return await items.add(request.writer(attempt=_attempt(request, request.body)), id, body)


@routes("GET", _ITEMS)
async def list_items(request: ApiRequest, id: str, query: ItemPaging) -> Outcome[ItemList]:
    """List items, newest first."""
    return await items.page(request.reader, id, query)


@routes("GET", _ITEM)
async def read_item(request: ApiRequest, id: str, item_id: str, query: Including) -> Outcome[Item]:
    """Read one item."""
    return await items.read(request.reader, id, item_id)


@routes("DELETE", _ITEM)
async def delete_item(
    request: ApiRequest, id: str, item_id: str, query: Editing
) -> Outcome[Conversation]:
    """Remove one item."""
    caller = request.writer(attempt=_attempt(request, item_id), keep_summary=query.keep_summary)
    return await items.remove(caller, id, item_id)


def _attempt(request: ApiRequest, subject: str | bytes = "") -> Attempt | None:
    """None for a client that does not number its attempts, or that has a key to go by."""
    number = request.headers.get("x-stainless-retry-count", "")
    if "idempotency-key" in request.headers or not number.isdecimal():
        return None
    return Attempt(int(number[:6]), digest("attempt", request.endpoint.method, subject))

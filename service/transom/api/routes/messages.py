from collections.abc import AsyncIterator

from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.runtime.caller import Outcome
from transom.sessions import editing, reading, results
from transom.sessions.batch import unpack
from transom.sessions.shapes import (
    Editing,
    MessageIn,
    MessagePaging,
    MessagePatch,
    MessagesIn,
    NewSystemPrompt,
    Page,
    Record,
    ResultPaging,
    ResultText,
    SystemPrompt,
    Written,
)
from transom.turns import messages
from transom.turns.shapes import Creation

routes = Routes("Messages")

_ALL = "/v1/sessions/{id}/messages"
_ONE = "/v1/sessions/{id}/messages/{ref}"
_HELLO = {"role": "user", "content": "Hi"}


class Clearing(Editing):
    keep_pinned: bool = False


@routes("POST", _ALL, status=201, example=_HELLO)
async def append_messages(
    request: ApiRequest, id: str, query: Creation, body: MessagesIn
) -> Outcome[Written]:
    """Append messages, all or none.

    Beside `messages`, `rewind_to` or `rewind_from` removes the end of the history first, and `sync`
    makes the history match the messages.
    """
    caller = request.writer(keep_summary=query.keep_summary)
    return await messages.append(caller, id, unpack(body), query)


@routes("GET", _ALL)
async def list_messages(
    request: ApiRequest, id: str, query: MessagePaging
) -> Outcome[Page[Record]]:
    """List messages, oldest first."""
    return await reading.page(request.reader, id, query)


@routes("PUT", _ALL, example=[_HELLO])
async def replace_messages(
    request: ApiRequest, id: str, query: Editing, body: MessagesIn
) -> Outcome[Written]:
    """Replace the whole history."""
    caller = request.writer(keep_summary=query.keep_summary)
    return await messages.replace_all(caller, id, unpack(body))


@routes("DELETE", _ALL, status=204)
async def clear_messages(request: ApiRequest, id: str, query: Clearing) -> Outcome[None]:
    """Clear the history."""
    caller = request.writer(keep_summary=query.keep_summary)
    return await editing.clear(caller, id, keep_pinned=query.keep_pinned)


@routes("GET", _ONE)
async def read_message(request: ApiRequest, id: str, ref: str) -> Outcome[Record]:
    """Read one message.

    `ref` is its id, `ext:` and its external id, or an index as in Python: 0 is the first and -1
    the last.
    """
    return await reading.read(request.reader, id, ref)


@routes("PUT", _ONE, example=_HELLO)
async def replace_message(
    request: ApiRequest, id: str, ref: str, query: Editing, body: MessageIn
) -> Outcome[Record]:
    """Replace one message in place.

    Its id stays, and so do its pin and metadata unless an envelope gives others.
    """
    return await editing.replace(request.writer(keep_summary=query.keep_summary), id, ref, body)


@routes("PATCH", _ONE, example={"pinned": True})
async def patch_message(
    request: ApiRequest, id: str, ref: str, body: MessagePatch
) -> Outcome[Record]:
    """Pin or unpin a message, or change its metadata."""
    return await editing.patch(request.writer(), id, ref, body)


@routes("DELETE", _ONE)
async def remove_message(request: ApiRequest, id: str, ref: str, query: Editing) -> Outcome[Record]:
    """Remove one message."""
    return await editing.remove(request.writer(keep_summary=query.keep_summary), id, ref)


@routes("GET", "/v1/sessions/{id}/results/{call_id}", open_ended=True)
async def read_result(
    request: ApiRequest, id: str, call_id: str, query: ResultPaging
) -> Outcome[ResultText]:
    """Read the text of the latest result for a tool call, as it is stored."""
    return await results.read(request.reader, id, call_id, query)


@routes("GET", "/v1/sessions/{id}/system-prompt")
async def read_system_prompt(request: ApiRequest, id: str) -> Outcome[SystemPrompt]:
    """Read the first message, if it is a system or developer message."""
    return await reading.system_prompt(request.reader, id)


@routes("PUT", "/v1/sessions/{id}/system-prompt", example={"content": "Be brief."})
async def set_system_prompt(
    request: ApiRequest, id: str, query: Editing, body: NewSystemPrompt
) -> Outcome[SystemPrompt]:
    """Update the system prompt, or insert one in front."""
    caller = request.writer(keep_summary=query.keep_summary)
    return await editing.set_system_prompt(caller, id, body.content)


@routes("GET", "/v1/sessions/{id}/transcript")
async def read_transcript(request: ApiRequest, id: str) -> Outcome[AsyncIterator[bytes]]:
    """Stream the history as text: `role: content` for each message."""
    return await reading.transcript(request.reader, id)

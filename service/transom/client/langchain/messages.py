"""LangChain's messages, stored as Chat Completions messages so that any client can read them.

Whatever would not come back from that message alone is kept beside it, in its `original`.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    SystemMessage,
    ToolMessage,
    message_chunk_to_message,
    messages_from_dict,
)
from langchain_core.messages.tool import default_tool_parser
from pydantic_core import to_jsonable_python

from transom.client.adapters import without_instructions
from transom.client.answers import Record, Window, WindowRecord
from transom.client.langchain_format import EXTRAS_KEY, chat_content, chat_tool_call, envelope
from transom.client.options import Json
from transom.client.wire import encode

_ROLES = {
    AIMessage: "assistant",
    SystemMessage: "system",
    ToolMessage: "tool",
    FunctionMessage: "function",
}
_TYPES = {"assistant": "ai", "user": "human", "developer": "system"}


class Outgoing:
    """A message that may have to be sent. Few in a long state are, so it is converted lazily."""

    def __init__(self, message: BaseMessage) -> None:
        self.message = message
        text = encode(_json(vars(message)))
        self.size = len(text)
        self.digest = digest_of(text)
        """It changes if any field of the message does, the id included."""

    @cached_property
    def envelope(self) -> Json:
        return to_envelope(self.message)

    def named(self, external_id: str) -> Json:
        return {**self.envelope, "external_id": external_id}


def digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def is_system(message: BaseMessage) -> bool:
    return _role(message) in ("system", "developer")


def is_reply(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage)


def usage_of(messages: Sequence[BaseMessage]) -> Json | None:
    """What the provider reported for the last reply among these."""
    replies = [message for message in messages if isinstance(message, AIMessage)]
    return replies[-1].usage_metadata if replies else None


def to_envelope(message: BaseMessage) -> Json:
    """Convert a message for storing. Its extras are the fields that converting back would lose."""
    message = message_chunk_to_message(message)
    fields = _json(vars(message) | (message.model_extra or {}))
    body = _body(message, fields)
    implied = _json(vars(_message(_implied_fields(body))))
    extras = {name: value for name, value in fields.items() if implied.get(name) != value}
    if _holds_documents(getattr(message, "artifact", None)):
        extras["artifact_is_documents"] = True
    return envelope(body, extras)


def from_record(record: Record) -> BaseMessage:
    return _restore(record.message, _extras(record.message, record), record.id)


def from_window(window: Window, instructions: str | None) -> list[tuple[BaseMessage, WindowRecord]]:
    """A window's messages, without the request's `instructions`, which the caller sends itself."""
    return [
        (_restore(body, _extras(body, record), record.id), record)
        for body, record in without_instructions(window, instructions)
    ]


def from_fit(
    window: Window, instructions: str | None, given: Sequence[BaseMessage]
) -> list[BaseMessage]:
    """Like `from_window`, for a window that was made of the messages `given`, with no session."""
    messages = []
    for body, record in without_instructions(window, instructions):
        source = given[record.positions[0]] if record.positions else None
        if source is not None and not record.changes:
            messages.append(source)
        else:
            extras = {} if source is None else to_envelope(source)["original"][EXTRAS_KEY]
            messages.append(_restore(body, extras, None))
    return messages


def id_of(record: Record) -> str:
    """LangChain's id for a message, which is Transom's if it came without one."""
    return _extras(record.message, record).get("id") or record.id


def _restore(body: Json, extras: dict[str, Any], record_id: str | None) -> BaseMessage:
    """Rebuild a LangChain message from a stored one and its extras."""
    if "content" in extras and chat_content(extras["content"]) != body.get("content"):
        extras["content"] = _unwrapped(body.get("content") or "")  # It has been changed since.
    if extras.pop("artifact_is_documents", False):
        extras["artifact"] = [Document(**document) for document in extras["artifact"]]
    return _message({"id": record_id, **_implied_fields(body), **extras})


def _unwrapped(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    return [
        block.get("value", block) if block["type"] == "non_standard" else block for block in content
    ]


def _extras(body: Json, record: Record | WindowRecord) -> dict[str, Any]:
    """Version 0.1 kept them in the metadata, or in the message if they were too large for that."""
    for place in (record.original, record.metadata, body):
        if isinstance(place, Mapping) and isinstance(extras := place.get(EXTRAS_KEY), Mapping):
            return dict(extras)
    return {}


def _message(fields: dict[str, Any]) -> BaseMessage:
    return messages_from_dict([{"type": fields["type"], "data": fields}])[0]


def _implied_fields(body: Json) -> dict[str, Any]:
    """The LangChain fields that can be told from a Chat Completions message alone."""
    fields = {"type": _TYPES.get(body["role"], body["role"]), "content": body.get("content") or ""}
    fields |= {name: body[name] for name in ("name", "tool_call_id") if body.get(name) is not None}
    if body.get("tool_calls"):
        fields["tool_calls"], fields["invalid_tool_calls"] = default_tool_parser(body["tool_calls"])
    return fields


def _body(message: BaseMessage, fields: Json) -> dict[str, Any]:
    body = {"role": _role(message), "content": chat_content(fields["content"])}
    body |= {name: fields[name] for name in ("name", "tool_call_id") if fields.get(name)}
    if calls := [*fields.get("tool_calls", ()), *fields.get("invalid_tool_calls", ())]:
        body["tool_calls"] = [_call(call) for call in calls]
    return body


def _role(message: BaseMessage) -> str:
    if isinstance(message, ChatMessage) and message.role in ("assistant", "system", "developer"):
        return message.role
    return next((role for kind, role in _ROLES.items() if isinstance(message, kind)), "user")


def _call(call: Json) -> dict[str, Any]:
    arguments = call["args"] or {}
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return chat_tool_call(call["id"], call["name"] or "unnamed", arguments)


def _holds_documents(artifact: Any) -> bool:
    """Whether a tool's artifact is a list of `Document`s, as a retriever's is."""
    return isinstance(artifact, list) and {type(item) for item in artifact} == {Document}


def _json(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=repr)

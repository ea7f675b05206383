"""LangChain's messages, stored as Chat Completions messages so that any client can read them.

Whatever would not come back from that message alone is kept beside it, in the metadata.
"""

import json
from collections.abc import Mapping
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

from transom.client.answers import Record, Window
from transom.client.langchain_format import EXTRAS_KEY, chat_content, chat_tool_call, envelope
from transom.client.options import Json

_ROLES = {
    AIMessage: "assistant",
    SystemMessage: "system",
    ToolMessage: "tool",
    FunctionMessage: "function",
}
_TYPES = {"assistant": "ai", "user": "human", "developer": "system"}


def to_envelope(message: BaseMessage) -> Json:
    """Convert a message for storing. Its extras are the fields that converting back would lose."""
    message = message_chunk_to_message(message)
    fields = _json(dict(message))
    body = _body(message, fields)
    implied = _json(dict(_message(_implied_fields(body))))
    extras = {name: value for name, value in fields.items() if implied.get(name) != value}
    if _holds_documents(getattr(message, "artifact", None)):
        extras["artifact_is_documents"] = True
    return envelope(body, extras)


def from_record(record: Record) -> BaseMessage:
    return _restore(record.message, record.metadata, record.id)


def from_window(window: Window) -> list[Any]:
    """A window's messages, without the request's `instructions`, which the caller sends itself."""
    return [
        _restore(body, record.metadata, record.id)
        for body, record in zip(window.messages, window.records, strict=True)
        if record.reason != "instructions"
    ]


def id_of(record: Record) -> str:
    """LangChain's id for a message, which is Transom's if it came without one."""
    return _extras(record.message, record.metadata).get("id") or record.id


def _restore(body: Json, metadata: Json, record_id: str | None) -> BaseMessage:
    """Rebuild a LangChain message from a stored one and its extras."""
    extras = _extras(body, metadata)
    if "content" in extras and chat_content(extras["content"]) != body.get("content"):
        del extras["content"]  # It has been shortened, cleared or edited since.
    if extras.pop("artifact_is_documents", False):
        extras["artifact"] = [Document(**document) for document in extras["artifact"]]
    return _message({"id": record_id, **_implied_fields(body), **extras})


def _extras(body: Json, metadata: Json) -> dict[str, Any]:
    extras = metadata.get(EXTRAS_KEY) or body.get(EXTRAS_KEY)
    return dict(extras) if isinstance(extras, Mapping) else {}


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

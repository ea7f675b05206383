"""Reads the messages that LangChain dumps to JSON, without importing LangChain.

They are stored as `transom.client.langchain_format` describes, so the adapter reads them back.
"""

from typing import Any, TypeAlias

from transom.client import langchain_format
from transom.messages import jsontext

Json: TypeAlias = dict[str, Any]

_TYPES = ("human", "ai", "system", "tool", "function", "chat")


def fields_of(value: Json) -> Json | None:
    """The fields of a message from `messages_to_dict`, `dumpd` or `model_dump`.

    The result is None if `value` is not LangChain's.
    """
    kind, fields = value.get("type"), value
    if kind == "constructor" and isinstance(path := value.get("id"), list) and path:
        kind, fields = path[-1], value.get("kwargs", {})
    elif "data" in value and "content" not in value:
        fields = value["data"]
    kind = str(kind).lower().removesuffix("chunk").removesuffix("message")
    if kind in _TYPES and isinstance(fields, dict) and "content" in fields:
        return fields | {"type": kind} if kind == "chat" or "role" not in value else None
    if value.get("type") == "constructor" or kind in _TYPES:
        raise ValueError("This is not one of LangChain's messages with `content`.")
    return None


def role_of(fields: Json) -> Any:
    return fields.get("role") if fields["type"] == "chat" else fields["type"]


def envelope(fields: Json, role: str) -> Json:
    message = {"role": role, "content": _content(fields["content"])}
    message |= {name: fields[name] for name in ("name", "tool_call_id") if fields.get(name)}
    message |= _calls(fields)
    extras = {name: value for name, value in fields.items() if _is_extra(name, value, message)}
    if fields["type"] == "chat":
        extras |= {"type": "chat", "role": fields["role"]}
    if not extras:
        return {"message": message, "metadata": {}}
    return langchain_format.envelope(message, extras)


def _is_extra(name: str, value: Any, message: Json) -> bool:
    """Whether a field must be kept beside the message: it is not in it, and is not a default."""
    if name in ("type", "tool_calls", "invalid_tool_calls") or message.get(name) == value:
        return False
    return value not in (None, {}, []) and (name, value) not in (
        ("status", "success"),
        ("example", False),
    )


def _calls(fields: Json) -> Json:
    lists = [fields.get(name) or [] for name in ("tool_calls", "invalid_tool_calls")]
    if not all(isinstance(calls, list) and {*map(type, calls)} <= {dict} for calls in lists):
        raise ValueError("`tool_calls` must be a list of objects.")
    if calls := lists[0] + lists[1]:
        return {"tool_calls": list(map(_call, calls))}
    # Early versions kept the provider's calls here, and nowhere else.
    extra = kwargs if isinstance(kwargs := fields.get("additional_kwargs"), dict) else {}
    return {name: extra[name] for name in ("tool_calls", "function_call") if extra.get(name)}


def _call(call: Json) -> Json:
    arguments = jsontext.as_text(call.get("args") or {})
    return langchain_format.chat_tool_call(call.get("id"), call.get("name"), arguments)


def _content(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return langchain_format.chat_content(map(_standard_block, content))


def _standard_block(block: Any) -> Json:
    """Check a block from a file, and respell the loose forms of an image that files may hold."""
    block = block if isinstance(block, dict) else {"type": "text", "text": block}
    match block:
        case {"type": "text", "text": text} if not isinstance(text, str):
            raise ValueError("The `text` of a text block must be a string.")
        case {"type": "image_url", "image_url": url} if not isinstance(url, dict):
            return {"type": "image", "url": url}
        case {"type": "image", "mime_type": _, "data": data} if not block.get("base64"):
            return {**block, "base64": data}
    return dict(block)

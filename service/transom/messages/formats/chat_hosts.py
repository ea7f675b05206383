"""Where the many hosts of Chat Completions differ: what they add, and what they refuse."""

import re
from collections.abc import Callable
from typing import Any

from transom.messages.content import Body
from transom.messages.dialects import PLAIN_NAME, Dialect, plain_name
from transom.messages.facts import EXTRAS, IRREGULAR, THINKING
from transom.messages.formats import chat_reasoning, chat_signatures, common

SEE_BELOW = "[see the attachment below]"

_UNIVERSAL_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
_MEDIA_BLOCKS = ("image_url", "input_audio", "file")
_NOT_IN_A_SPEAKERS_NAME = re.compile(r"[\s<|\\/>]")


def traits(body: Body) -> int:
    role, name, content = body["role"], body.get("name"), body.get("content")
    thinks = role == "assistant" and (
        any(map(body.get, chat_reasoning.FIELDS))
        or (isinstance(content, list) and any(map(chat_reasoning.is_block, content)))
        or chat_signatures.read(body)
    )
    irregular = (
        (isinstance(name, str) and not PLAIN_NAME.fullmatch(name))
        or _attachments(body)
        or chat_reasoning.without_unsigned(body) is not body
    )
    has_extras = (
        role == "developer"
        or not body.keys() <= _UNIVERSAL_FIELDS
        or body.get("tool_calls", ()) is None
        or (role == "assistant" and (chat_signatures.has_field(body) or not _says_something(body)))
    )
    return (
        (THINKING if thinks else 0)
        | (IRREGULAR if irregular else 0)
        | (EXTRAS if has_extras else 0)
    )


def adapt(body: Body, dialect: Dialect) -> list[Body]:
    if body["role"] == "developer" and not dialect.developer_role:
        body = {**body, "role": "system"}
    if dialect.fields and (allowed := dialect.fields.get(body["role"])):
        body = _with_only(allowed, body)
    if dialect.tool_name:
        body = _with_legal_name(body, dialect.tool_name)
    if body["role"] == "assistant":
        return _adapt_reply(body, dialect)
    if not (media := _attachments(body)):
        return [body]
    rest = [block for block in body["content"] if block["type"] not in _MEDIA_BLOCKS]
    return [{**body, "content": rest or SEE_BELOW}, {"role": "user", "content": media}]


def without_reasoning(body: Body) -> Body | None:
    """None for a reply that was nothing but reasoning."""
    if not traits(body) & THINKING:
        return body
    body = chat_signatures.removed(common.without(body, *chat_reasoning.FIELDS))
    body = common.with_each(body, "content", lambda b: None if chat_reasoning.is_block(b) else b)
    if body.get("content") == []:
        body = {**body, "content": None}
    return body if _says_something(body) else None


def merge(bodies: list[Body], text_block: Callable[[str], Body]) -> Body:
    """Only the last can have calls, so its fields win. Different speakers are named in the text."""
    merged = {key: value for body in bodies for key, value in body.items() if value is not None}
    contents = [body.get("content") for body in bodies]
    names = [common.optional(body, "name") for body in bodies]
    if len(set(names)) > 1:
        merged.pop("name", None)
        contents = [_spoken(*pair, text_block) for pair in zip(names, contents, strict=True)]
    return {**merged, "content": common.merged_content(contents, text_block)}


def _spoken(name: str | None, content: Any, text_block: Callable[[str], Body]) -> Any:
    if not (name and content):
        return content
    return f"{name}: {content}" if isinstance(content, str) else [text_block(f"{name}:"), *content]


def _adapt_reply(body: Body, dialect: Dialect) -> list[Body]:
    if dialect.signed_thinking:
        body = chat_reasoning.without_unsigned(body)
    if (call := body.get("function_call")) is not None:
        legal = common.with_legal_name(call, "name", dialect)
        body = body if legal is call else {**body, "function_call": legal}
    if not body.get("tool_calls"):
        return [body] if dialect.empty_replies or _says_something(body) else []
    if body.get("content") and not dialect.text_beside_calls:
        body = {**body, "content": None}
    if (field := dialect.reasoning_field) and not isinstance(body.get(field), str):
        body = {**body, field: ""}
    if dialect.fields:
        body = chat_signatures.removed(body)
    return [chat_signatures.signed(body) if dialect.signed_calls else body]


def _with_only(allowed: frozenset[str], body: Body) -> Body:
    if (refusal := common.optional(body, "refusal")) and not body.get("content"):
        body = {**body, "content": refusal}
    refused = [key for key, value in body.items() if key not in allowed or value is None]
    body = common.without(body, *(key for key in refused if key != "content"))
    return body if "content" in body or _says_something(body) else {**body, "content": ""}


def _with_legal_name(body: Body, tool_name: re.Pattern[str]) -> Body:
    """`name` is the tool's in a result, and otherwise the speaker's."""
    name = common.optional(body, "name")
    if name is None:
        return body
    if not name and body["role"] != "function":
        return common.without(body, "name")
    if body["role"] in ("tool", "function"):
        legal = name if tool_name.fullmatch(name) else plain_name(name)
    else:
        legal = _NOT_IN_A_SPEAKERS_NAME.sub("_", name[:64])
    return body if legal == name else {**body, "name": legal}


def _attachments(body: Body) -> list[Body]:
    """The media in a tool message, which takes only text."""
    if body["role"] != "tool" or not isinstance(body["content"], list):
        return []
    return [block for block in body["content"] if block["type"] in _MEDIA_BLOCKS]


def _says_something(reply: Body) -> bool:
    if any(map(reply.get, ("tool_calls", "function_call", "refusal", "audio"))):
        return True
    content = reply.get("content")
    blocks = content if isinstance(content, list) else [{"text": content or ""}]
    return any(block.get("text") != "" for block in blocks)

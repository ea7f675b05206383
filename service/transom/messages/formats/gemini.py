"""The `contents` of Gemini's generateContent. System text is a `system` message here.

A field may be spelled in camel case or in snake case, and null means that it is absent.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from transom.messages import jsontext
from transom.messages.content import (
    Body,
    Call,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Result,
    Slot,
    Text,
    Tool,
)
from transom.messages.dialects import SKIP_SIGNATURE, Dialect
from transom.messages.facts import IRREGULAR
from transom.messages.formats import common, foreign
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import mapping, optional, string

# Google's examples give a turn of responses any of the last three roles.
_ROLES = ("system", "model", "user", "tool", "function")
_SIGNATURE_KEYS = ("thoughtSignature", "thought_signature")
# The Python SDK encodes the placeholder when it is given as bytes.
_PLACEHOLDERS = (SKIP_SIGNATURE, "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=")
_ANNOTATIONS = ("thought", *_SIGNATURE_KEYS)
_TEXT_KEYS = ("output", "error", "result", "content", "return_value")
"""A response with only one of these keys is a wrapper around a tool's text."""
_MEDIA_TYPE = re.compile(r"image/(png|jpeg|webp|hei[cf])|application/pdf|(audio|video|text)/.+")
_IMAGE_URL = re.compile(r"[^?#]*\.(png|webp|hei[cf])(?:[?#]|$)", re.IGNORECASE)
_PUBLIC_URL = re.compile(r"https?://(?!generativelanguage\.googleapis\.com/)")
_EMPTY = "[empty message]"


class GeminiContent(Struct):
    """One of Gemini's `contents`, or a system prompt: the format `gemini`."""

    parts: list[Body]
    role: Literal["system", "user", "model"] = "user"


class _Attached(Slot):
    """A medium among a response's `parts`. Those take no text, so its marker joins the response."""

    part: Body

    def set(self, value: Any) -> None:
        if rest := [part for part in self.holder[self.key] if part is not self.part]:
            self.holder[self.key] = rest
        else:
            del self.holder[self.key]
        response = self.holder["response"] = self.holder.get("response") or {}
        texts = (key for key in response if key in _TEXT_KEYS and isinstance(response[key], str))
        key = next(texts, "left_out" if response else "output")
        response[key] = f"{response[key]}\n{value}" if response.get(key) else value


class Gemini(Format):
    name = "gemini"
    vendor = "Gemini"
    message_keys = ("role", "parts")
    schema = GeminiContent
    needs_model = True
    start_on = "user"
    one_result_message = True
    results_in_order = True
    has_system_field = True
    system_in_messages = False
    host = "google"

    def check_new(self, body: Body) -> None:
        if body.get("role") != "system":
            super().check_new(body)
        foreign.refuse_openai_and_anthropic(body)

    def read(self, body: Body) -> Message:
        role = common.role_of(body, _ROLES) if body.get("role") else "user"
        if role == "system" and isinstance(body.get("content"), str):
            return Message("system", [common.text_at(body, "content", "a system message")])
        parts = [part for each in _parts_of(body) for part in _read_part(each)]
        message = Message("assistant" if role == "model" else "user", parts)
        if message.calls and role != "model":
            raise MalformedError("has a functionCall, which only the model may")
        if message.results and role in ("model", "system"):
            raise MalformedError("has a functionResponse, which only a user message may")
        if role == "system":
            if not all(isinstance(part, Text) for part in parts):
                raise MalformedError("has a system part that is not text")
            return Message("system", parts)
        return Message("tool", parts) if message.results else message

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            return [_write_result(result, lose) for result in message.results]
        role = {"assistant": "model", "user": "user"}.get(message.role, "system")
        rest = [part for part in message.parts if not isinstance(part, Call)]
        blocks = common.blocks_of(rest, lose, "text", None if role == "system" else _write_media)
        parts = [common.without(block, "type") for block in blocks if block.get("text") != ""]
        parts += map(_write_call, message.calls)
        tidied = self.tidy({"role": role, "parts": parts}) if parts else None
        return [_signed(tidied)] if tidied else []

    def tidy(self, body: Body) -> Body | None:
        if body.get("role") == "system":
            return body if _system_parts(body) else None
        body = common.without(body, *(body.keys() - self.message_keys))
        if body.get("role") in ("tool", "function"):
            body = {**body, "role": "user"}
        body = common.with_each(body, "parts", _tidy_part)
        if body.get("parts"):
            return body
        # A user message stays, since it may be the opener that the steps after it need.
        return None if body.get("role") == "model" else {**body, "parts": [{"text": _EMPTY}]}

    def traits(self, body: Body) -> int:
        return 0 if _signed(body) is body else IRREGULAR

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        body = common.with_each(body, "parts", lambda part: _with_legal_name(part, dialect))
        return [_signed(body) if dialect.signed_calls else body]

    def text_block(self, text: str) -> Body:
        return {"text": text}

    def stand_in(self, call: Call, text: str) -> Body:
        ids = {"id": call.id} if call.id_slot else {}
        response = {**ids, "name": call.name, "response": {"error": text}}
        return {"role": "user", "parts": [{"functionResponse": response}]}

    def system_message(self, content: Any, old: Body | None = None) -> Body:
        return super().system_message(content, old and common.without(old, "parts"))

    def without_thinking(self, body: Body) -> Body | None:
        """A signature holds the thoughts too, so a call gets the placeholder in its place."""
        if body.get("role") != "model":
            return body
        stripped = common.with_each(body, "parts", _without_thought)
        if stripped is body:
            return body
        return _signed(stripped) if stripped["parts"] else None

    def split(self, body: Body) -> list[Body]:
        results = [[part] for part in body["parts"] if _is_response(part)]
        rest = [part for part in body["parts"] if not _is_response(part)]
        return [{**body, "parts": parts} for parts in (*results, rest) if parts]

    def join(self, bodies: list[Body]) -> Body:
        parts = [part for body in bodies for part in _parts_of(body)]
        joined = {**bodies[0], "parts": sorted(parts, key=lambda part: not _is_response(part))}
        return common.without(joined, "content")

    def system_field(self, bodies: list[Body], lose: Callable[[int], None]) -> Body | None:
        """A whole `systemInstruction` that was stored as `content` keeps its role."""
        parts = [part for body in bodies for part in _system_parts(body)]
        if not parts:
            return None
        first = content if isinstance(content := bodies[0].get("content"), dict) else {}
        return {**common.without(first, *(first.keys() - self.message_keys)), "parts": parts}

    def read_tool(self, tool: Body) -> list[Tool]:
        declared = _get(tool, "functionDeclarations")
        return [
            Tool(
                each.get("name"),
                each.get("description"),
                _get(each, "parametersJsonSchema") or each.get("parameters"),
                _get(each, "responseJsonSchema") or each.get("response"),
            )
            for each in (declared if isinstance(declared, list) else ())
            if isinstance(each, dict)
        ]

    def recognises(self, body: Body) -> bool:
        parts = body.get("parts")
        if not isinstance(parts, list) or "content" in body:
            return False
        return all(isinstance(part, dict) and "type" not in part for part in parts)


class _Response(Slot):
    """A text in place of a function's response, which must stay an object.

    `key` is the one that the text goes under.
    """

    drops_media: bool = False

    def set(self, value: Any) -> None:
        self.holder["response"] = {self.key: value}
        if self.drops_media:
            self.holder.pop("parts", None)


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def _key(holder: Body, name: str) -> str:
    """How `holder` spells the field that is `name` in camel case."""
    snake = _snake_case(name)
    return snake if holder.get(name) is None and snake in holder else name


def _get(holder: Body, name: str) -> Any:
    return holder.get(_key(holder, name))


def _is_response(part: Body) -> bool:
    return _get(part, "functionResponse") is not None


def _parts_of(body: Body) -> list[Body]:
    """A message's parts. A system message may have them in `content`, or a text there."""
    role, content = body.get("role"), body.get("content")
    parts = body.get("parts")
    if role == "system" and content is not None:
        parts = content.get("parts") if isinstance(content, dict) else content
        parts = [{"text": parts}] if isinstance(parts, str) else parts
    if parts is None and (role != "model" or content is not None):
        raise MalformedError("lacks `parts`")
    return _checked(parts)


def _checked(parts: Any) -> list[Body]:
    if parts is None:
        return []
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise MalformedError("needs `parts` to be a list of objects")
    return parts


def _system_parts(body: Body) -> list[Body]:
    return [part for part in _parts_of(body) if not _is_blank(part)]


def _read_part(part: Body) -> list[Part]:
    """What the part says, after the hidden thoughts that its signature stands for."""
    signature = optional(part, _key(part, "thoughtSignature")) or ""
    sealed = 0 if signature in _PLACEHOLDERS else len(signature)
    said: Part
    if _is_response(part):
        return [_read_response(mapping(part, _key(part, "functionResponse"), "a part"))]
    if _get(part, "functionCall") is not None:
        said = _read_call(mapping(part, _key(part, "functionCall"), "a part"))
    elif part.get("thought") and part.get("text") is not None:
        return [Reasoning(string(part, "text", "a thought"), sealed)]
    elif sealed and _is_blank(part):
        return [Reasoning("", sealed)]
    else:
        said = _read_content(part)
        if isinstance(said, Media):
            said.block = part
    return [Reasoning("", sealed), said] if sealed else [said]


def _read_content(part: Body) -> Text | Media | Opaque:
    if part.get("text") is not None:
        return common.text_at(part, "text", "a part")
    for name in ("inlineData", "fileData"):
        if _get(part, name) is not None:
            return _read_media(mapping(part, _key(part, name), "a part"))
    held = (item for item in part.items() if isinstance(item[1], dict))
    kind, value = next(held, ("part", part))
    return Opaque(kind, value)


def _read_media(source: Body) -> Media:
    media_type = optional(source, _key(source, "mimeType"))
    media = Media("file", media_type, filename=optional(source, _key(source, "displayName")))
    if (media_type or "").startswith("image/"):
        media.kind = "image"
    elif (media_type or "").startswith("audio/"):
        media.kind = "audio"
    url = optional(source, _key(source, "fileUri")) or ""
    if data := optional(source, "data"):
        # The Python SDK writes base64 in its URL-safe alphabet, which other providers refuse.
        media.data = data.replace("-", "+").replace("_", "/") + "=" * (-len(data) % 4)
    elif _PUBLIC_URL.match(url) and (media.kind == "image" or media_type == "application/pdf"):
        media.url = url  # No other provider could open the rest.
    return media


def _read_call(call: Body) -> Call:
    name, own_id = string(call, "name", "a functionCall"), optional(call, "id")
    arguments = {} if call.get("args") is None else mapping(call, "args", "a functionCall")
    return Call(
        own_id or name,
        name,
        jsontext.as_text(arguments),
        id_slot=Slot(call, "id") if own_id else None,
        by_name=True,
    )


def _read_response(holder: Body) -> Result:
    where = "a functionResponse"
    name, own_id = string(holder, "name", where), optional(holder, "id")
    response = {} if holder.get("response") is None else mapping(holder, "response", where)
    failed = bool(response.get("error"))
    key = "error" if failed else "output"
    only = next(iter(response)) if len(response) == 1 else ""
    if only in _TEXT_KEYS and isinstance(response[only], str):
        text = common.text_at(response, only, where)
    else:
        text = Text(jsontext.as_text(response), _Response(holder, key))
    return Result(
        own_id or name,
        [text, *(_read_attached(part, holder) for part in _checked(holder.get("parts")))],
        is_error=failed,
        id_slot=Slot(holder, "id") if own_id else None,
        content_slot=_Response(holder, key, drops_media=True),
        name=name,
        by_name=True,
    )


def _read_attached(part: Body, holder: Body) -> Text | Media | Opaque:
    if isinstance(attached := _read_content(part), Media):
        attached.block, attached.marker_slot = part, _Attached(holder, "parts", part)
    return attached


def _is_blank(part: Body) -> bool:
    """Whether a part holds nothing, apart from a signature."""
    return all(value in (None, "") for key, value in part.items() if key not in _ANNOTATIONS)


def _tidy_part(part: Body) -> Body | None:
    if _is_response(part):
        key = _key(part, "functionResponse")
        if part[key].get("response") is None:
            return {**part, key: {**part[key], "response": {}}}
    return (
        None if all(value is None for value in common.without(part, "thought").values()) else part
    )


def _with_legal_name(part: Body, dialect: Dialect) -> Body:
    key = _key(part, "functionResponse" if _is_response(part) else "functionCall")
    if part.get(key) is None:
        return part
    legal = common.with_legal_name(part[key], "name", dialect)
    return part if legal is part[key] else {**part, key: legal}


def _without_thought(part: Body) -> Body | None:
    if _is_blank(part) or (part.get("thought") and _get(part, "functionCall") is None):
        return None
    keeps = _get(part, "thoughtSignature") in (None, *_PLACEHOLDERS)
    return part if keeps else common.without(part, *_SIGNATURE_KEYS)


def _signed(body: Body) -> Body:
    """Gemini 3 wants a signature on a message's first call. `body` itself if none is missing."""
    parts = (body.get("parts") or []) if body.get("role") == "model" else []
    at = next((n for n, part in enumerate(parts) if _get(part, "functionCall") is not None), None)
    if at is None or _get(parts[at], "thoughtSignature"):
        return body
    first = {**parts[at], _key(parts[at], "thoughtSignature"): SKIP_SIGNATURE}
    return {**body, "parts": [*parts[:at], first, *parts[at + 1 :]]}


def _write_call(call: Call) -> Body:
    return {"functionCall": {"id": call.id, "name": call.name, "args": common.input_of(call)}}


def _write_result(result: Result, lose: Lose) -> Body:
    """Media go beside the response, since only Gemini 3 takes them inside it."""
    blocks = common.blocks_of(list(result.parts), lose, "text", _write_media)
    text = "\n".join(block["text"] for block in blocks if "text" in block)
    response = {"error" if result.is_error else "output": text}
    answer = {"functionResponse": {"id": result.call_id, "name": result.name, "response": response}}
    return {"role": "user", "parts": [answer, *(block for block in blocks if "text" not in block)]}


def _write_media(media: Media) -> Body | None:
    media_type = (media.media_type or "").lower().replace("image/jpg", "image/jpeg")
    if media.data is not None:
        inline = {"inlineData": {"mimeType": media_type, "data": media.data}}
        return inline if _MEDIA_TYPE.fullmatch(media_type) else None
    if not media.url:
        return None
    return {"fileData": {"mimeType": media_type or _likely_type(media), "fileUri": media.url}}


def _likely_type(media: Media) -> str:
    """Gemini wants a type with a URL, and the other formats give none."""
    if media.kind != "image":
        return "application/pdf"
    suffix = _IMAGE_URL.match(media.url or "")
    return f"image/{suffix[1].lower() if suffix else 'jpeg'}"

"""The `ModelMessage` of Vercel's AI SDK, from version 5 on.

A request for approval is read as a call, and the response to it as that call's result. That keeps
both in the step of the tool call that they are about.
"""

from base64 import b64encode
from collections.abc import Collection, Iterator
from typing import Any, Literal

from msgspec import Struct

from transom.messages import effects, jsontext
from transom.messages.content import (
    Body,
    Call,
    Media,
    Message,
    Opaque,
    Part,
    Reasoning,
    Reshaping,
    Result,
    Slot,
    Text,
)
from transom.messages.dialects import Dialect
from transom.messages.effects import Tie
from transom.messages.facts import IRREGULAR
from transom.messages.formats import common, foreign, unsupported
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import mapping, optional, string

_ROLES = ("system", "user", "assistant", "tool")
_REQUEST, _RESPONSE = "tool-approval-request", "tool-approval-response"
# An approval's id is set apart from the ids of tool calls by this prefix.
_APPROVAL = "approval:"
_OPTIONAL = ("providerOptions", "providerExecuted", "mediaType", "filename", "reason")
# The start of each kind of image in base64. The SDK lets an image leave out its media type.
_IMAGE_TYPES = {"iVBORw0KGgo": "png", "/9j/": "jpeg", "R0lGOD": "gif", "UklGR": "webp"}
# For each part that holds an image or a file, the field with its base64 or its URL.
_MEDIA_FIELDS = {
    "image": "image",
    **dict.fromkeys(("file", "media", "image-data", "file-data"), "data"),
    **dict.fromkeys(("image-url", "file-url"), "url"),
}
_ANY_IMAGE = ("image", "image/*")
_EMPTY = "[empty message]"
_CACHE_KEYS = ("cacheControl", "cache_control", "cachePoint")


class ModelMessage(Struct):
    """A `ModelMessage` of Vercel's AI SDK: the format `ai_sdk`."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[Body]


class _CallId(Slot):
    """A call's id, which the requests for its approval repeat."""

    requests: list[Body]

    def set(self, value: Any) -> None:
        for holder in (self.holder, *self.requests):
            holder[self.key] = value


class AISDK(Format):
    name = "ai_sdk"
    vendor = "Vercel"
    schema = ModelMessage
    # The SDK acts only on the approvals in a request's last message, so they must stay together.
    one_result_message = True
    results_stand_alone = True
    signs_thinking = True

    def check_new(self, body: Body) -> None:
        super().check_new(body)
        foreign.refuse_openai_and_anthropic(body)

    def read(self, body: Body) -> Message:
        role = common.role_of(body, _ROLES)
        if role == "tool":
            if isinstance(body.get("content"), str):
                raise MalformedError("needs the `content` of a tool message to be a list")
            return Message(role, common.content_at(body, "content", _read_answer))
        parts = common.content_at(body, "content", _read_content)
        if role == "assistant" and isinstance(body["content"], list):
            return Message(role, _read_reply(body["content"], parts))
        if any(isinstance(part, Opaque) and part.type.startswith("tool-") for part in parts):
            raise MalformedError(f"has a tool's part, which a {role} message may not")
        if role == "system" and not all(isinstance(part, Text) for part in parts):
            raise MalformedError("needs the `content` of a system message to be text")
        return Message(role, parts)

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            return [{"role": "tool", "content": [_write_result(r, lose) for r in message.results]}]
        role = "system" if message.role == "developer" else message.role
        rest = [part for part in message.parts if not isinstance(part, Call)]
        parts = common.blocks_of(rest, lose, "text", _write_media if role == "user" else None)
        parts += [_write_call(call) for call in message.calls]
        tidied = self.tidy({"role": role, "content": common.simplest(parts)}) if parts else None
        return [tidied] if tidied else []

    def tidy(self, body: Body) -> Body | None:
        body = common.with_each(_without_nulls(body), "content", _without_nulls)
        role, content = body["role"], body["content"]
        if not content:
            # A user message stays, since it may be the opener that the steps after it need.
            return {**body, "content": _EMPTY} if role == "user" else None
        if role == "system" and isinstance(content, list):
            return {**body, "content": "\n\n".join(part["text"] for part in content)}
        return body

    def traits(self, body: Body) -> int:
        return IRREGULAR if any(map(_has_bad_input, _parts_of(body))) else 0

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        own = "tool-result" if body["role"] == "tool" else "tool-call"

        def mend(part: Body) -> Body:
            return _adapted(part, dialect) if part["type"] == own else part

        return [common.with_each(body, "content", mend)]

    def stand_in(self, call: Call, text: str) -> Body | None:
        if call.type != "function":
            return None
        result = Result(call.id, [Text(text)], is_error=True, name=call.name)
        return {"role": "tool", "content": [_write_result(result, lambda _: None)]}

    def calls_to_resume(self, bodies: list[Body]) -> set[str]:
        parts = [part for body in bodies for part in _parts_of(body)]
        decided = {part["approvalId"] for part in parts if part["type"] == _RESPONSE}
        requests = (part for part in parts if part["type"] == _REQUEST)
        return {part["toolCallId"] for part in requests if part["approvalId"] in decided}

    def ties(self, body: Body) -> list[Tie]:
        """A provider-executed call may have its result, or ask for approval, in a later reply."""
        by_type: dict[str, dict[str, Body]] = {"tool-call": {}, "tool-result": {}, _REQUEST: {}}
        for part in _parts_of(body) if body["role"] == "assistant" else ():
            if part["type"] in by_type and (call_id := optional(part, "toolCallId")):
                by_type[part["type"]][call_id] = part
        calls, results, requests = by_type.values()
        theirs = (key for key, call in calls.items() if call.get("providerExecuted") is True)
        return [
            *(Tie(effects.JOINS, key) for key in requests if key not in calls),
            *(Tie(effects.CLOSES, key) for key in results if key not in calls),
            *(Tie(effects.OPENS, key) for key in theirs if key not in results),
        ]

    def without_ties(self, body: Body, ids: Collection[str]) -> Body:
        def kept(part: Body) -> Body | None:
            return None if optional(part, "toolCallId") in ids else part

        return common.with_each(body, "content", kept) if body["role"] == "assistant" else body

    def without_thinking(self, body: Body) -> Body | None:
        if not any(part["type"] == "reasoning" for part in _parts_of(body)):
            return body
        parts = [_without_item_id(part) for part in body["content"] if part["type"] != "reasoning"]
        return {**body, "content": parts} if parts else None

    def split(self, body: Body) -> list[Body]:
        return [{**body, "content": [part]} for part in body["content"]]

    def join(self, bodies: list[Body]) -> Body:
        fields = {key: value for body in bodies for key, value in body.items()}
        parts = [part for body in bodies for part in _parts_of(body)]
        if fields["role"] == "system":
            return {**fields, "content": "\n\n".join(part["text"] for part in parts)}
        return {**fields, "content": parts}

    def merge(self, bodies: list[Body]) -> Body | None:
        """Results have a role of their own here, so what the user says next stays apart."""
        return None if bodies[0]["role"] == "tool" else self.join(bodies)

    def cache_marks(self, value: Any) -> list[tuple[Any, str | int]]:
        """Options that mark one place for several providers are one mark, as each reads its own."""
        return [(holder, "providerOptions") for holder in _holders(value) if _is_marked(holder)]

    def remove_cache_mark(self, container: Any, key: str | int) -> None:
        options = container[key]
        for provider, own in list(options.items()):
            if isinstance(own, dict) and (rest := common.without(own, *_CACHE_KEYS)) is not own:
                options[provider] = rest
                if not rest:
                    del options[provider]
        if not options:
            del container[key]

    def add_cache_mark(self, body: Body, dialect: Dialect) -> bool:
        """The SDK moves a message's mark to its last part, which may not be reasoning."""
        provider, mark = "anthropic", {"cacheControl": {"type": "ephemeral"}}
        if dialect.cache_points:
            provider, mark = "bedrock", {"cachePoint": {"type": "default"}}
        options = body.get("providerOptions", {})
        own = options.get(provider, {}) if isinstance(options, dict) else None
        if not isinstance(own, dict) or _parts_of(body)[-1]["type"] == "reasoning":
            return False
        body["providerOptions"] = {**options, provider: own | mark}
        return True

    def unwrap_tools(self, tools: Any, choice: Any) -> tuple[Any, Any]:
        if isinstance(tools, dict) and all(isinstance(tool, dict) for tool in tools.values()):
            tools = [{"name": name, **tool} for name, tool in tools.items()]
        if isinstance(tools, list):
            tools = [_respelled(tool) if isinstance(tool, dict) else tool for tool in tools]
        if isinstance(choice, dict) and "toolName" in choice:
            choice = {"type": "tool", "name": choice["toolName"]}
        return tools, choice

    def recognises(self, body: Body) -> bool:
        sign = unsupported.sign_in(body)
        return sign.owner == self.name if sign else "providerOptions" in body


def _respelled(tool: Body) -> Body:
    """A tool as Anthropic would spell it."""
    if tool.get("type") in ("provider", "provider-defined"):
        return {"type": str(tool.get("id")).rpartition(".")[2], "args": tool.get("args")}
    if "inputSchema" not in tool:
        return tool
    schema = tool["inputSchema"]
    return {
        "name": tool.get("name"),
        "description": tool.get("description"),
        "input_schema": schema.get("jsonSchema", schema) if isinstance(schema, dict) else schema,
        "input_examples": tool.get("inputExamples"),
    }


def _parts_of(body: Body) -> list[Body]:
    return common.as_blocks(body["content"])


def _has_bad_input(part: Body) -> bool:
    return part["type"] == "tool-call" and not isinstance(part.get("input"), dict)


def _adapted(part: Body, dialect: Dialect) -> Body:
    """A call or a result with a name and an input that the model takes."""
    if part.get("providerExecuted") is True:
        return part
    if dialect.json_arguments and _has_bad_input(part):
        part = {**part, "input": {"input": part["input"]} if part["input"] else {}}
    return common.with_legal_name(part, "toolName", dialect)


def _holders(value: Any) -> Iterator[Body]:
    """All that can have `providerOptions` in a message or in the tools, in the order of its end."""
    if isinstance(value, list):
        for item in value:
            yield from _holders(item)
    elif isinstance(value, dict):
        if all(isinstance(tool, dict) for tool in value.values()):
            yield from value.values()
            return
        inner = value.get("value") if value.get("type") == "content" else value.get("output")
        yield from _holders(value.get("content", inner))
        yield value


def _is_marked(holder: Body) -> bool:
    options = holder.get("providerOptions")
    providers = options.values() if isinstance(options, dict) else ()
    return any(isinstance(own, dict) and any(map(own.get, _CACHE_KEYS)) for own in providers)


def _without_nulls(holder: Body) -> Body:
    """The SDK's schema lets an optional field be absent, but not null."""
    return common.without(holder, *(key for key in _OPTIONAL if holder.get(key, "") is None))


def _without_item_id(part: Body) -> Body:
    """OpenAI refuses an item that keeps its id but has lost its reasoning."""
    if not isinstance(options := part.get("providerOptions"), dict):
        return part
    options = {
        provider: common.without(own, "itemId") if isinstance(own, dict) else own
        for provider, own in options.items()
    }
    return {**part, "providerOptions": options}


def _read_content(part: Body) -> Text | Media | Opaque:
    kind = part["type"]
    if kind == "text":
        return common.text_at(part, "text", "a text part")
    if kind in ("image-file-id", "file-id", "image-file-reference", "file-reference"):
        # The id is left behind on purpose: it may be any provider's.
        return Media("image" if kind.startswith("image") else "file")
    return _read_media(kind, part) if kind in _MEDIA_FIELDS else Opaque(kind, part)


def _read_media(kind: str, part: Body) -> Media:
    address = _address_in(kind, part)
    media = Media("file", optional(part, "mediaType"), filename=optional(part, "filename"))
    if ":" in address[:32]:
        common.located(media, address)
    elif address or isinstance(part[_MEDIA_FIELDS[kind]], str):
        media.data = address
    family = (media.media_type or "").partition("/")[0]
    if kind.startswith("image") or family == "image":
        media.kind = "image"
        known = (name for start, name in _IMAGE_TYPES.items() if address.startswith(start))
        # The SDK finds the true type of an `image` part. Any other's label goes to the provider.
        is_labelled = kind != "image" and family == "image" and media.media_type not in _ANY_IMAGE
        if not is_labelled and (name := next(known, None)):
            media.media_type = f"image/{name}"
    elif family == "audio":
        media.kind = "audio"
    return media


def _address_in(kind: str, part: Body) -> str:
    """A medium's base64 or URL, which version 7 may tag. It is empty for a provider's own file."""
    match part.get(key := _MEDIA_FIELDS[kind]):
        case {"type": "data", "data": str(address)} | {"type": "url", "url": str(address)}:
            return address
        case {"type": "text", "text": str(text)}:
            return b64encode(text.encode()).decode()
        case {"type": "reference", "reference": dict()}:
            return ""
        case dict(ids) if "type" not in ids and {*map(type, ids.values())} == {str}:
            return ""
    return string(part, key, f"each {kind} part, with base64 or a URL")


def _read_reply(content: list[Body], plain: list[Part]) -> list[Part]:
    """Read the assistant's own kinds of part. In `plain`, they are still `Opaque`."""
    finished = {optional(part, "toolCallId") for part in content if part["type"] == "tool-result"}
    requests: dict[str, list[Body]] = {}
    for part in (part for part in content if part["type"] == _REQUEST):
        requests.setdefault(string(part, "toolCallId", "each request for approval"), []).append(
            part
        )
    parts = list(plain)
    for index, part in enumerate(content):
        if part["type"] == "reasoning":
            parts[index] = _read_reasoning(part)
        elif part["type"] == _REQUEST:
            parts[index] = Call(_approval_id(part), "approval", "", "approval")
        elif part["type"] == _RESPONSE:
            raise MalformedError("has the response to an approval, which only a tool message may")
        elif part["type"] == "tool-call":
            call = _read_call(part, requests)
            if call.type == "function" or call.id not in finished:
                parts[index] = call
    return parts


def _approval_id(part: Body) -> str:
    return _APPROVAL + string(part, "approvalId", f"a {part['type']} part")


def _read_reasoning(part: Body) -> Reasoning:
    text, options = string(part, "text", "a reasoning part"), part.get("providerOptions")
    keys = ["reasoningEncryptedContent", "redactedData", *([] if text else ["signature"])]
    providers = options.values() if isinstance(options, dict) else ()
    sealed = (optional(own, key) for own in providers if isinstance(own, dict) for key in keys)
    return Reasoning(text, sum(map(len, filter(None, sealed))))


def _read_call(part: Body, requests: dict[str, list[Body]]) -> Call:
    where = "a tool-call part"
    call_id, name = string(part, "toolCallId", where), string(part, "toolName", where)
    if "input" not in part:
        raise MalformedError(f"needs `input` in {where}, which was `args` before version 5")
    arguments = jsontext.as_text(part["input"])
    if part.get("providerExecuted") is True:  # Its id is the provider's, and must not change.
        return Call(call_id, name, arguments, "provider-executed tool")
    slot = _CallId(part, "toolCallId", requests.get(call_id, []))
    return Call(call_id, name, arguments, id_slot=slot)


def _read_answer(part: Body) -> Result:
    if part["type"] == _RESPONSE:
        verdict = "Approved." if part.get("approved") is True else "Denied."
        return Result(_approval_id(part), [Text(verdict), *_reason(part)])
    if part["type"] != "tool-result":
        raise MalformedError(f"has a part of type {part['type']!r:.60} in a tool message")
    where = "a tool-result part"
    call_id, name = string(part, "toolCallId", where), string(part, "toolName", where)
    output = mapping(part, "output", where)
    kind = string(output, "type", "a result's `output`")
    result = Result(call_id, [], id_slot=Slot(part, "toolCallId"), name=name)
    result.is_error = kind in ("error-text", "error-json", "execution-denied")
    # An output that has been cut or cleared is a text, whatever it was before.
    as_text = "error-text" if result.is_error else "text"
    slot = Reshaping(output, "value", lambda text: {"type": as_text, "value": text})
    if kind in ("text", "error-text"):
        result.parts, result.content_slot = [common.text_at(output, "value", "an output")], slot
    elif kind in ("json", "error-json"):
        result.parts, result.content_slot = (
            [Text(jsontext.as_text(output.get("value")), slot)],
            slot,
        )
    elif kind == "content":
        result.parts, result.content_slot = common.content_at(output, "value", _read_content), slot
    elif kind == "execution-denied":
        result.parts = [Text("The call was denied."), *_reason(output)]
    else:
        result.parts = [Opaque(kind, output)]
    return result


def _reason(holder: Body) -> list[Text]:
    return [common.text_at(holder, "reason", "a decision")] if optional(holder, "reason") else []


def _write_call(call: Call) -> Body:
    arguments = common.input_of(call)
    return {"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "input": arguments}


def _write_result(result: Result, lose: Lose) -> Body:
    items = common.blocks_of(list(result.parts), lose, "text", _write_item)
    output: Body = {"type": "content", "value": items}
    if all(item["type"] == "text" for item in items):
        text = "\n".join(item["text"] for item in items)
        output = {"type": "error-text" if result.is_error else "text", "value": text}
    names = {"toolCallId": result.call_id, "toolName": result.name}
    return {"type": "tool-result", **names, "output": output}


def _write_media(media: Media) -> Body | None:
    if not (address := media.data or media.url):
        return None
    if media.kind == "image":
        typed = {"mediaType": media.media_type} if media.media_type else {}
        return {"type": "image", "image": address, **typed}
    return {"type": "file", "data": address, **_described(media)}


def _write_item(media: Media) -> Body | None:
    """An image or a file in a tool's output."""
    kind = "image" if media.kind == "image" else "file"
    if media.data:
        return {"type": f"{kind}-data", "data": media.data, **_described(media)}
    return {"type": f"{kind}-url", "url": media.url} if media.url else None


def _described(media: Media) -> Body:
    # Other formats give a file by its URL with no media type, and take only PDFs in that way.
    unknown = "application/octet-stream" if media.data else "application/pdf"
    named = {"filename": media.filename} if media.filename and media.kind != "image" else {}
    return {"mediaType": media.media_type or unknown, **named}

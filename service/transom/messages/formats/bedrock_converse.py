"""Amazon Bedrock's Converse. A block has no `type`: it is named by the one field that it has.

Bytes are base64, as they are on the wire.
"""

import re
from collections.abc import Callable
from hashlib import blake2b
from itertools import pairwise
from typing import Any, Literal

from msgspec import Struct

from transom import converse_bytes
from transom.messages import jsontext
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
    Tool,
)
from transom.messages.dialects import Dialect
from transom.messages.facts import HAS_MEDIA, IRREGULAR
from transom.messages.formats import common, foreign
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import mapping, optional, string

_ROLES = ("system", "user", "assistant")
_SYSTEM_BLOCKS = {"text", "guardContent", "cachePoint"}
_OFFICE = "application/vnd.openxmlformats-officedocument"
# For each kind of block, the media type of each `format` that another provider may know.
_MEDIA_TYPES = {
    "image": {name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp")},
    "document": {
        "pdf": "application/pdf",
        "csv": "text/csv",
        "doc": "application/msword",
        "docx": f"{_OFFICE}.wordprocessingml.document",
        "xls": "application/vnd.ms-excel",
        "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
        "html": "text/html",
        "txt": "text/plain",
        "md": "text/markdown",
    },
    "video": {"mp4": "video/mp4", "webm": "video/webm", "mov": "video/quicktime"},
}
_BY_MEDIA_TYPE = {
    media_type: (block, name)
    for block, types in _MEDIA_TYPES.items()
    for name, media_type in types.items()
}
_KINDS: dict[str, Literal["image", "file", "audio"]] = {
    "image": "image",
    "document": "file",
    "video": "file",
    "audio": "audio",
}
_NOT_IN_A_TOOLS_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_NOT_IN_A_DOCUMENTS_NAME = re.compile(r"[^a-zA-Z0-9\s()\[\]-]", re.ASCII)
_EMPTY = "[empty message]"
_BESIDE_A_DOCUMENT = "[see the attached document]"


class ConverseMessage(Struct):
    """A message of Bedrock's Converse, or a system prompt: the format `bedrock_converse`."""

    role: Literal["system", "user", "assistant"]
    content: str | list[Body]


class BedrockConverse(Format):
    name = "bedrock_converse"
    vendor = "Bedrock"
    schema = ConverseMessage
    needs_model = True
    start_on = "user"
    legal_id = re.compile(r"[a-zA-Z0-9_.:-]{1,64}")
    unique_ids = True
    one_result_message = True
    has_system_field = True
    system_in_messages = False
    signs_thinking = True
    names_documents = True
    host = "bedrock"

    def check_new(self, body: Body) -> None:
        super().check_new(body)
        foreign.refuse_openai_and_anthropic(body)
        if common.block_types(body) - {"None"}:
            raise MalformedError(
                "has a block with a `type`, as in the formats openai_chat, anthropic and ai_sdk. "
                'A block of Converse has only one field, such as {"text": "Hi"}'
            )

    def read(self, body: Body) -> Message:
        role = common.role_of(body, _ROLES)
        if isinstance(body.get("content"), str):
            return Message(role, [common.text_at(body, "content", "the message")])
        blocks = _blocks_at(body, "the message")
        served = _run_by_bedrock(blocks) if role == "assistant" else set()
        parts: list[Part] = []
        for index, block in enumerate(blocks):
            parts += [_opaque(block)] if index in served else _read_block(block)
        message = Message(role, parts)
        if message.calls and role != "assistant":
            raise MalformedError("has a toolUse block, which only the assistant may")
        if message.results and role != "user":
            raise MalformedError("has a toolResult block, which a system message may not")
        return Message("tool", parts) if message.results else message

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            role, blocks = "user", [_write_result(result, lose) for result in message.results]
        else:
            role = "system" if message.role == "developer" else message.role
            rest = [part for part in message.parts if not isinstance(part, Call)]
            blocks = _write_blocks(rest, lose, media=role == "user")
            blocks += [_write_call(call) for call in message.calls]
        tidied = self.tidy({"role": role, "content": blocks})
        return [tidied] if tidied else []

    def tidy(self, body: Body) -> Body | None:
        role, content = body["role"], body["content"]
        if role == "system" and isinstance(content, str):
            return body if content.strip() else None
        if len(body) > 2 or isinstance(
            content, str
        ):  # boto3 refuses a field that it does not know.
            body = {"role": role, "content": _as_blocks(content)}
        blocks = _completed(_in_order(_tidy_blocks(body["content"]), role), role)
        if not blocks:
            return None
        return body if blocks == body["content"] else {**body, "content": blocks}

    def tidy_final_reply(self, body: Body) -> Body:
        """Claude takes a final text of the assistant's only if it does not end in white space."""
        *blocks, last = body["content"]
        if not last.get("text", "")[-1:].isspace():
            return body
        return {**body, "content": [*blocks, {"text": last["text"].rstrip()}]}

    def traits(self, body: Body) -> int:
        blocks = _as_blocks(body["content"])
        irregular = IRREGULAR if any(map(_is_unsigned, blocks)) else 0
        return irregular | (HAS_MEDIA if self.named_documents(body) else 0)

    def named_documents(self, body: Body) -> list[tuple[Body, Slot]]:
        blocks = _as_blocks(body["content"])
        if body["role"] == "user":  # The results in a reply are those of built-in tools.
            blocks = [b for one in blocks for b in one.get("toolResult", {}).get("content", [one])]
        return [(block, Slot(block["document"], "name")) for block in blocks if "document" in block]

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        if not dialect.signed_thinking:
            return [body]
        return [common.with_each(body, "content", lambda b: None if _is_unsigned(b) else b)]

    def text_block(self, text: str) -> Body:
        return {"text": text}

    def stand_in(self, call: Call, text: str) -> Body:
        result = {"toolUseId": call.id, "content": [{"text": text}], "status": "error"}
        return {"role": "user", "content": [{"toolResult": result}]}

    def without_thinking(self, body: Body) -> Body | None:
        body = common.with_each(body, "content", lambda b: None if "reasoningContent" in b else b)
        return self.tidy(body)

    def split(self, body: Body) -> list[Body]:
        return [{**body, "content": blocks} for blocks in _pieces(body["content"])]

    def join(self, bodies: list[Body]) -> Body:
        return {**bodies[0], "content": [block for body in bodies for block in body["content"]]}

    def system_field(self, bodies: list[Body], lose: Callable[[int], None]) -> Any:
        system = []
        for index, body in enumerate(bodies):
            blocks = _as_blocks(body["content"])
            system += (taken := [block for block in blocks if block.keys() <= _SYSTEM_BLOCKS])
            if len(taken) < len(blocks):
                lose(index)
        return system  # Never None, which boto3 refuses.

    def cache_marks(self, value: Any) -> list[tuple[Any, str | int]]:
        blocks = value.get("content", value.get("tools")) if isinstance(value, dict) else value
        places = enumerate(blocks) if isinstance(blocks, list) else ()
        return [(blocks, n) for n, block in places if _only_field(block) == "cachePoint"]

    def add_cache_mark(self, body: Body, dialect: Dialect) -> bool:
        blocks = _as_blocks(body["content"])
        if not blocks or _only_field(blocks[-1]) in ("cachePoint", "document", "reasoningContent"):
            return False
        body["content"] = [*blocks, {"cachePoint": {"type": "default"}}]
        return True

    def unwrap_tools(self, tools: Any, choice: Any) -> tuple[Any, Any]:
        if isinstance(tools, dict) and isinstance(tools.get("tools"), list):
            tools, choice = tools["tools"], choice or tools.get("toolChoice")
        if isinstance(tools, list):
            tools = [_typed(tool) for tool in tools if _only_field(tool) != "cachePoint"]
        mode = _only_field(choice)
        if mode in ("auto", "any", "tool") and isinstance(choice[mode], dict):
            choice = {"type": mode, **choice[mode]}
        return tools, choice

    def read_tool(self, tool: Body) -> list[Tool]:
        if not isinstance(spec := tool.get("toolSpec"), dict):
            return []
        schema: Any = spec.get("inputSchema")
        schema = schema["json"] if _only_field(schema) == "json" else schema
        return [Tool(spec.get("name"), spec.get("description"), schema)]

    def for_sdk(self, body: Body) -> None:
        converse_bytes.decode_in(body["content"])

    def recognises(self, body: Body) -> bool:
        blocks = body.get("content")
        return "role" in body and isinstance(blocks, list) and any(map(_is_own_block, blocks))


def _only_field(value: Any) -> str | None:
    return next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None


def _is_own_block(block: Any) -> bool:
    return _only_field(block) in (*_SYSTEM_BLOCKS, *_KINDS, "toolUse", "toolResult")


def _typed(tool: Any) -> Any:
    """A built-in tool as other providers spell one, so that it gets the same allowance."""
    if _only_field(tool) == "systemTool" and isinstance(tool["systemTool"], dict):
        name = str(tool["systemTool"].get("name"))
        return {"type": name.replace("nova_grounding", "web_search").removeprefix("nova_")}
    return tool


def _as_blocks(content: str | list[Body]) -> list[Body]:
    return [{"text": content}] if isinstance(content, str) else content


def _blocks_at(holder: Body, where: str) -> list[Body]:
    blocks = holder.get("content")
    if not isinstance(blocks, list) or any(_only_field(block) is None for block in blocks):
        raise MalformedError(f"needs `content` in {where} to be a list of objects with one field")
    return blocks


def _run_by_bedrock(blocks: list[Body]) -> set[int]:
    """Where a reply has the calls and results of built-in tools, which the caller leaves alone."""
    answered, served = set(), set()
    for index, block in reversed(list(enumerate(blocks))):
        if "toolResult" in block:
            answered.add(optional(mapping(block, "toolResult", "a block"), "toolUseId"))
            served.add(index)
        elif "toolUse" in block:
            use = mapping(block, "toolUse", "a block")
            if use.get("type") == "server_tool_use" or optional(use, "toolUseId") in answered:
                served.add(index)
    return served


def _opaque(block: Body) -> Opaque:
    return Opaque(next(iter(block)), block)


def _read_block(block: Body) -> list[Part]:
    match kind := next(iter(block)):
        case "cachePoint":
            return []
        case "reasoningContent":
            return [_read_reasoning(mapping(block, kind, "a block"))]
        case "toolUse":
            use, where = mapping(block, kind, "a block"), "a toolUse block"
            call_id, name = string(use, "toolUseId", where), string(use, "name", where)
            arguments = jsontext.as_text(use.get("input", {}))
            return [Call(call_id, name, arguments, id_slot=Slot(use, "toolUseId"))]
        case "toolResult":
            return [_read_result(mapping(block, kind, "a block"))]
        case "citationsContent":
            cited = mapping(block, kind, "a block")
            texts = _texts_in(cited) if "content" in cited else []
            return [*texts, Opaque("citations", common.without(cited, "content"))]
    return list(_read_content(block))


def _read_reasoning(reasoning: Body) -> Reasoning:
    if "reasoningText" not in reasoning:
        return Reasoning("", len(optional(reasoning, "redactedContent") or ""))
    thought = mapping(reasoning, "reasoningText", "a reasoningContent block")
    text = optional(thought, "text") or ""
    return Reasoning(text, 0 if text else len(optional(thought, "signature") or ""))


def _read_result(result: Body) -> Result:
    where = "a toolResult block"
    return Result(
        string(result, "toolUseId", where),
        [part for block in _blocks_at(result, where) for part in _read_content(block)],
        is_error=result.get("status") == "error",
        id_slot=Slot(result, "toolUseId"),
        content_slot=Reshaping(result, "content", lambda text: {"content": [{"text": text}]}),
    )


def _read_content(block: Body) -> list[Text | Media | Opaque]:
    kind = next(iter(block))
    if kind == "text":
        return [common.text_at(block, "text", "a text block")]
    if kind == "json":  # JSON that has been cut is no longer JSON, so it becomes a text block.
        slot = Reshaping(block, "json", lambda text: {"text": text})
        return [Text(jsontext.as_text(block["json"]), slot)]
    if kind == "guardContent":
        guarded = mapping(block, kind, "a block")
        if "text" in guarded:
            inner = mapping(guarded, "text", "a guardContent block")
            return [common.text_at(inner, "text", "a guardContent block")]
        if "image" in guarded:
            parts = _read_media("image", mapping(guarded, "image", "a guardContent block"))
            return [common.read_from(block, part) for part in parts]
    if kind in _KINDS:
        parts = _read_media(kind, mapping(block, kind, "a block"))
        return [common.read_from(block, part) for part in parts]
    return [_opaque(block)]


def _read_media(kind: str, value: Body) -> list[Text | Media | Opaque]:
    source = mapping(value, "source", f"each {kind} block")
    context = [common.text_at(value, "context", "a document")] if value.get("context") else []
    if "text" in source:
        return [*context, common.text_at(source, "text", "a document's source")]
    if "content" in source:
        return [*context, *_texts_in(source)]
    format, name = optional(value, "format"), optional(value, "name")
    media_type = _MEDIA_TYPES.get(kind, {}).get(format or "")
    if media_type is None and format and kind != "document":
        media_type = f"{kind}/{format}"
    data = string(source, "bytes", f"each {kind}'s source") if "bytes" in source else None
    filename = f"{name}.{format}" if name and format else name
    # An address in S3 is left behind on purpose: no other provider could open it.
    return [*context, Media(_KINDS[kind], media_type, data, filename=filename)]


def _texts_in(holder: Body) -> list[Text | Opaque]:
    return [
        common.text_at(block, "text", "a text block") if "text" in block else _opaque(block)
        for block in _blocks_at(holder, "a document or a cited text")
    ]


def _tidy_blocks(blocks: list[Body]) -> list[Body]:
    """White space is taken after a document, where callers put it to allow a cache point."""
    tidied = (
        block if "document" in before and block.get("text") else _tidy_block(block)
        for before, block in pairwise([{}, *blocks])
    )
    return [block for block in tidied if block is not None]


def _is_unsigned(block: Body) -> bool:
    match block:
        case {"reasoningContent": {"reasoningText": dict(thought)}}:
            return not thought.get("signature")
    return False


def _tidy_block(block: Body) -> Body | None:
    if "toolUse" in block:
        return _with(block, "toolUse", _tidy_use(block["toolUse"]))
    if "toolResult" in block:
        return _with(block, "toolResult", _tidy_result(block["toolResult"]))
    return _tidy_content(block)


def _with(holder: Body, key: str, value: Any) -> Body:
    """`holder` with this value; `holder` itself if it has that value already."""
    return holder if holder.get(key) == value else {**holder, key: value}


def _tidy_use(use: Body) -> Body:
    if not isinstance(use.get("input"), dict):
        use = {**use, "input": common.as_object(jsontext.as_text(use.get("input") or {}))}
    return _with(use, "name", _NOT_IN_A_TOOLS_NAME.sub("_", str(use.get("name"))[:64]) or "tool")


def _tidy_result(result: Body) -> Body:
    tidied = common.with_each(result, "content", _tidy_content)
    if not tidied.get("content") and (result.get("content") or result.get("status") == "error"):
        return {**result, "content": [{"text": _EMPTY}]}
    return tidied


def _tidy_content(block: Body) -> Body | None:
    """The result of a built-in tool has not been read, so its blocks may be anything."""
    match block:
        case {"text": str(text)}:
            return block if text.strip() else None
        case {"json": value} if not isinstance(value, dict):
            return _tidy_content({"text": jsontext.as_text(value)})
        case {"document": dict(document)}:
            name = _document_name(optional(document, "name") or "")
            return _with(block, "document", _with(document, "name", name))
    return block


def _document_name(name: str) -> str:
    return re.sub(r"\s\s+", " ", _NOT_IN_A_DOCUMENTS_NAME.sub("-", name[:200])) or "document"


def _pieces(blocks: list[Body]) -> list[list[Body]]:
    """Each result, and then the other blocks. A cache point stays with the block before it."""
    results: list[list[Body]] = []
    rest: list[Body] = []
    piece = rest
    for block in blocks:
        if "toolResult" in block:
            results.append(piece := [])
        elif "cachePoint" not in block:
            piece = rest
        piece.append(block)
    return [*results, rest] if _says_something(rest) else results


def _says_something(blocks: list[Body]) -> bool:
    return any("cachePoint" not in block for block in blocks)


def _in_order(blocks: list[Body], role: str) -> list[Body]:
    """Claude wants results before all other blocks, and no message to end on reasoning."""
    if role == "user":
        return [block for piece in _pieces(blocks) for block in piece]
    end = len(blocks)
    while end and blocks[end - 1].keys() <= {"reasoningContent", "cachePoint"}:
        end -= 1
    return blocks[:end] if _says_something(blocks[end:]) else blocks


def _completed(blocks: list[Body], role: str) -> list[Body]:
    """The blocks with the text that they need. There are none if the message cannot be sent."""
    if role != "system" and not _says_something(blocks):
        # A user message stays, since it may be the opener that the steps after it need.
        return [{"text": _EMPTY}] if role == "user" else []
    after = max((n + 1 for n, block in enumerate(blocks) if "document" in block), default=0)
    if not after or any(block.get("text", "").strip() for block in blocks):
        return blocks
    return [*blocks[:after], {"text": _BESIDE_A_DOCUMENT}, *blocks[after:]]


def _write_call(call: Call) -> Body:
    return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": common.input_of(call)}}


def _write_result(result: Result, lose: Lose) -> Body:
    blocks = _write_blocks(list(result.parts), lose, media=True) or [{"text": _EMPTY}]
    status = {"status": "error"} if result.is_error else {}
    return {"toolResult": {"toolUseId": result.call_id, "content": blocks, **status}}


def _write_blocks(parts: list[Any], lose: Lose, *, media: bool) -> list[Body]:
    blocks = common.blocks_of(parts, lose, "text", _write_media if media else None)
    return [common.without(block, "type") for block in blocks]


def _write_media(media: Media) -> Body | None:
    media_type = (media.media_type or "").lower().replace("image/jpg", "image/jpeg")
    if media_type.startswith("text/") and media_type not in _BY_MEDIA_TYPE:
        media_type = "text/plain"
    if not media.data or media_type not in _BY_MEDIA_TYPE:
        return None
    kind, format = _BY_MEDIA_TYPE[media_type]
    value: Body = {"format": format, "source": {"bytes": media.data}}
    if kind == "document":
        # Converse refuses two documents of one name, and many files are called `file.pdf`.
        digest = blake2b(media.data.encode(), digest_size=4).hexdigest()
        stem = common.filename_of(media).removesuffix(f".{format}")[:100]
        value["name"] = _document_name(f"{stem} ({digest})")
    return {kind: value}

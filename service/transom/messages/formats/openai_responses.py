"""OpenAI Responses items. An item of any type is taken; unknown ones pair by `call_id`."""

import re
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct

from transom.messages import jsontext
from transom.messages.content import (
    Body,
    Call,
    Media,
    Message,
    Opaque,
    Reasoning,
    Result,
    Slot,
    Text,
    Tool,
)
from transom.messages.dialects import Dialect
from transom.messages.effects import Tie
from transom.messages.facts import EXTRAS, FOLLOWER, IRREGULAR, ITEM, TRAILS
from transom.messages.formats import common, responses_effects, responses_ids
from transom.messages.formats.base import Format, Lose, MalformedError
from transom.messages.formats.common import optional, string

_ROLES = ("system", "developer", "user", "assistant")
_CALLS = {"function_call": ("function", "arguments"), "custom_tool_call": ("custom", "input")}
TEXT_RESULTS = ("function_call_output", "custom_tool_call_output")
_OWN_BLOCKS = {"input_text", "output_text", "input_image", "input_file"}
_FOREIGN_BLOCKS = {
    **dict.fromkeys(("tool_use", "tool_result", "thinking", "image", "document"), "anthropic"),
    **dict.fromkeys(("text", "image_url", "file"), "openai_chat"),
}
_BLANK_SCREEN = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEA"
    "sTj2FAAAAABJRU5ErkJggg=="
)


class ResponsesItem(Struct):
    """An item of OpenAI's Responses, of any `type`: the format `openai_responses`."""

    type: str
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[Body] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    output: Any = None


class _Identified(Struct, gc=False):
    id: Any = None


_IDENTIFIED = msgspec.json.Decoder(_Identified, float_hook=float)


class OpenAIResponses(Format):
    name = "openai_responses"
    vendor = "OpenAI"
    schema = ResponsesItem
    message_keys = ("role", "content", "type", "id")
    itemises_replies = True
    legal_id = re.compile(r".{1,64}", re.DOTALL)

    def read(self, body: Body) -> Message:
        kind = body.get("type")
        if kind is None and body.keys() - {"type"} == {"id"}:
            kind = "item_reference"
        if kind is None or kind == "message":
            return _read_message(body)
        if not kind or not isinstance(kind, str):
            raise MalformedError("needs `type` to be a string that is not empty")
        if kind == "reasoning":
            return Message("assistant", [_read_reasoning(body)])
        if _stands_alone(body):
            return Message("user", common.content_at(body, "output", _read_block))
        if kind in responses_effects.DIRECTIVES:
            return Message("system", [Opaque(kind, body)])
        if (id_key := _pairing_key(kind, body)) is None:
            role: Any = body["role"] if body.get("role") in _ROLES else "assistant"
            sound = common.input_audio(body) if kind == "input_audio" else None
            return Message(role, [sound or Opaque(kind, body)])
        if _is_output(kind, body):
            return Message("tool", [_read_result(kind, body, id_key)])
        return Message("assistant", [_read_call(kind, body, id_key)])

    def write(self, message: Message, lose: Lose) -> list[Body]:
        if message.role == "tool":
            return [_write_result(result, lose) for result in message.results]
        rest = [part for part in message.parts if not isinstance(part, Call)]
        blocks = _write_blocks(rest, lose, media=message.role == "user")
        if message.role == "assistant" and blocks:
            # OpenAI accepts an assistant's text as blocks only in an item with an id of its own.
            blocks = [{"type": "input_text", "text": "".join(block["text"] for block in blocks)}]
        said: list[Body] = (
            [{"role": message.role, "content": common.simplest(blocks)}] if blocks else []
        )
        return said + [_write_call(call) for call in message.calls]

    def tidy(self, body: Body) -> Body:
        kind = body.get("type")
        if kind in (None, "message"):
            body = common.with_each(body, "content", _tidy_block)
            body = {**body, "content": ""} if _is_empty_message(body) else body
        elif kind == "reasoning" and body.get("summary") is None:
            body = {**body, "summary": []}
        if kind in ("message", "reasoning") and body.get("status", "") is None:
            body = common.without(body, "status")
        return common.without(body, "parsed_arguments", "created_by")

    def stand_in(self, call: Call, text: str) -> Body | None:
        answer: Body = {"type": f"{call.type}_output", "call_id": call.id}
        match call.type:
            case "function" | "custom":
                kind = TEXT_RESULTS[call.type == "custom"]
                return {**answer, "type": kind, "output": text}
            case "tool_search_call":
                return {**answer, "type": "tool_search_output", "execution": "client", "tools": []}
            case "local_shell_call":
                return {**answer, "id": call.id, "output": text}
            case "apply_patch_call":
                return {**answer, "status": "failed", "output": text}
            case "shell_call":
                outcome = {"stdout": "", "stderr": text, "outcome": {"type": "timeout"}}
                return {**answer, "output": [outcome]}
            case "computer_call":
                screen = {"type": "computer_screenshot", "image_url": _BLANK_SCREEN}
                return {**answer, "output": screen}
        return None

    def traits(self, body: Body) -> int:
        trails = str(body.get("type")).endswith("_output")
        irregular = self.has_illegal_item_id(body) or _unaliased(body) is not body
        return (
            ITEM
            | (FOLLOWER if body.get("id") else 0)
            | (TRAILS if trails else 0)
            | (IRREGULAR if irregular else 0)
            | (EXTRAS if body.get("role") == "developer" or body.get("content") == "" else 0)
        )

    def effect(self, body: Body) -> int:
        return responses_effects.effect(body)

    def ties(self, body: Body) -> list[Tie]:
        return responses_effects.ties(body)

    def without_ties(self, body: Body, ids: Collection[str]) -> Body | None:
        return responses_effects.without_ties(body, ids)

    def merged_settings(self, earlier: Body, later: Body) -> Body | None:
        return responses_effects.merged_settings(earlier, later)

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        if body.get("role") == "developer" and not dialect.developer_role:
            body = {**body, "role": "system"}
        is_empty_reply = body.get("role") == "assistant" and body.get("content") == ""
        return [] if is_empty_reply and not dialect.empty_replies else [_unaliased(body)]

    def merge(self, bodies: list[Body]) -> Body | None:
        if any(body.get("type") not in (None, "message") or "role" not in body for body in bodies):
            return None
        role = bodies[0]["role"]
        if role == "assistant":  # Its text may be in blocks only in an item with an id.
            contents = ["".join(part.text for part in self.read(body).texts) for body in bodies]
        else:
            contents = [body["content"] for body in bodies]
        return {"role": role, "content": common.merged_content(contents, self.text_block)}

    def text_block(self, text: str) -> Body:
        return {"type": "input_text", "text": text}

    def item_id(self, body: bytes) -> str | None:
        given = _IDENTIFIED.decode(body).id
        return given if isinstance(given, str) and given != responses_ids.PLACEHOLDER else None

    def has_illegal_item_id(self, body: Body) -> bool:
        return responses_ids.is_illegal(body)

    def without_thinking(self, body: Body) -> Body | None:
        """OpenAI refuses an item that has its id but not the reasoning that it was made with.

        So the item loses its id. One that means nothing without its id is left out too.
        """
        return self.without_item_id(body)

    def without_item_id(self, body: Body) -> Body | None:
        kind = body.get("type")
        if _stands_alone(body) or responses_ids.is_needless(body):
            return common.without(body, "id")
        if kind in (None, "message") and "role" in body:
            if body.get("id") is None or responses_ids.is_for_agents_sdk(body):
                return body
            if body["role"] != "assistant":
                return common.without(body, "id")
            text = "".join(part.text for part in self.read(body).texts)
            return {**common.without(body, "id", "status"), "content": text}
        if kind in ("reasoning", "program", "program_output"):
            return None
        if not body.get("id") or optional(body, "call_id") or self.effect(body):
            return common.without(body, "id")
        return None

    def read_tool(self, tool: Body) -> list[Tool]:
        return common.tool_from(tool) if tool.get("type") in (None, "function") else []

    def recognises(self, body: Body) -> bool:
        return body.keys().isdisjoint(("role", "parts")) or not _OWN_BLOCKS.isdisjoint(
            common.block_types(body)
        )


def _unaliased(item: Any) -> Any:
    """A call may be `async`, and so may each tool that a search found, inside namespaces too."""
    if not isinstance(item, dict):
        return item
    return common.with_each(common.unaliased(item, "async"), "tools", _unaliased)


def _is_empty_message(body: Body) -> bool:
    return "role" in body and body.get("content") in (None, [])


def _stands_alone(body: Body) -> bool:
    """Whether it is a tool's output that no call asked for, as when an event wakes an agent.

    The model answers it as it would a user, so it opens a turn.
    """
    return body.get("type") == "function_call_output" and body.get("call_id") is None


def _tidy_block(block: Any) -> Any:
    return common.without(block, "parsed") if isinstance(block, dict) else block


def _pairing_key(kind: str, body: Body) -> str | None:
    """The field by which an item pairs with another, if the caller must supply the other."""
    if kind in _CALLS or kind in TEXT_RESULTS:
        return "call_id"
    if body.get("execution") == "server":
        return None
    approvals = {"mcp_approval_request": "id", "mcp_approval_response": "approval_request_id"}
    key = approvals.get(kind, "call_id")
    if kind == "local_shell_call_output" and key not in body:
        key = "id"
    return key if optional(body, key) else None


def _is_output(kind: str, body: Body) -> bool:
    if kind.endswith(("_call", "_request")):
        return False
    return kind.endswith(("_output", "_response", "_result")) or "output" in body


def _read_message(body: Body) -> Message:
    if body.get("role") == "tool":
        raise common.foreign("the role 'tool'", "openai_chat")
    if body.get("tool_calls"):
        raise common.foreign("`tool_calls`", "openai_chat")
    role = common.role_of(body, _ROLES)
    if role == "assistant" and body.get("content") is None:
        return Message(role, [])
    return Message(role, common.content_at(body, "content", _read_block))


def _read_reasoning(body: Body) -> Reasoning:
    lists = [body[key] for key in ("summary", "content") if isinstance(body.get(key), list)]
    texts = [optional(item, "text") for items in lists for item in items if isinstance(item, dict)]
    return Reasoning("".join(filter(None, texts)), len(optional(body, "encrypted_content") or ""))


def _read_call(kind: str, body: Body, id_key: str) -> Call:
    where = f"a {kind} item"
    call_id, slot = string(body, id_key, where), Slot(body, id_key)
    if kind in _CALLS:
        call_type, key = _CALLS[kind]
        name, arguments = string(body, "name", where), string(body, key, where)
        json_slot = Slot(body, key) if call_type == "function" else None
        return Call(call_id, name, arguments, call_type, slot, Slot(body, "name"), json_slot)
    return Call(call_id, kind, jsontext.as_text(_payload(body)), kind, slot)


def _read_result(kind: str, body: Body, id_key: str) -> Result:
    result = Result(string(body, id_key, f"a {kind} item"), [], id_slot=Slot(body, id_key))
    output = body.get("output")
    if kind in TEXT_RESULTS or isinstance(output, str):
        result.parts = common.content_at(body, "output", _read_block)
        result.content_slot = Slot(body, "output")
    elif kind == "computer_call_output" and isinstance(output, dict):
        result.parts = [common.located(Media("image"), optional(output, "image_url"))]
    elif kind == "shell_call_output" and isinstance(output, list):
        runs = [run for run in output if isinstance(run, dict)]
        streams = [(run, key) for run in runs for key in ("stdout", "stderr") if optional(run, key)]
        result.parts = [common.text_at(run, key, "`output`") for run, key in streams]
        result.parts.append(Opaque(kind, [run.get("outcome") for run in runs]))
    else:
        result.parts = [Opaque(kind, _payload(body))]
    return result


def _payload(body: Body) -> Body:
    return common.without(body, "type", "id", "call_id", "status")


def _read_block(block: Body) -> Text | Media | Opaque:
    file_id, detail = optional(block, "file_id"), optional(block, "detail")
    match kind := block["type"]:
        case "input_text" | "output_text":
            return common.text_at(block, "text", f"an {kind} block")
        case "refusal":
            return common.text_at(block, kind, "a refusal block")
        case "input_image":
            media = Media("image", file_id=file_id, detail=detail)
            return common.located(media, optional(block, "image_url"))
        case "input_file":
            url, filename = optional(block, "file_url"), optional(block, "filename")
            media = Media("file", url=url, file_id=file_id, filename=filename)
            return common.inline_file(media, optional(block, "file_data"))
        case "input_audio" if sound := common.input_audio(block):
            return sound
    if kind in _FOREIGN_BLOCKS:
        raise common.foreign(f"a block of type {kind!r}", _FOREIGN_BLOCKS[kind])
    return Opaque(kind, block)


def _write_call(call: Call) -> Body:
    kind = "custom_tool_call" if call.type == "custom" else "function_call"
    return {"type": kind, "call_id": call.id, "name": call.name, _CALLS[kind][1]: call.arguments}


def _write_result(result: Result, lose: Lose) -> Body:
    blocks = _write_blocks(list(result.parts), lose, media=True)
    kind = TEXT_RESULTS[result.call_type == "custom"]
    return {
        "type": kind,
        "call_id": result.call_id,
        "output": common.simplest(blocks) if blocks else "",
    }


def _write_blocks(parts: list[Any], lose: Lose, *, media: bool) -> list[Body]:
    return common.blocks_of(parts, lose, "input_text", _write_media if media else None)


def _write_media(media: Media) -> Body | None:
    address = common.address_of(media)
    if media.kind == "image" and address:
        return {"type": "input_image", "image_url": address, "detail": media.detail or "auto"}
    if media.kind != "file":
        return None
    if media.data is not None:
        return {"type": "input_file", "filename": common.filename_of(media), "file_data": address}
    if media.file_id:
        return {"type": "input_file", "file_id": media.file_id}
    return {"type": "input_file", "file_url": address} if address else None

"""Anthropic's Messages."""

import json
from collections.abc import Mapping

import jiter

from transom.compose.result import Window
from transom.errors import TransomError
from transom.messages import jsontext
from transom.messages.formats.anthropic import Anthropic
from transom.proxy.apis.base import (
    Api,
    Assembler,
    Fields,
    Json,
    Reply,
    Request,
    add_text,
    field,
    message,
    messages_in,
    reply_limit_in,
)

_LONG_CONTEXT_FLAG, _LONG_CONTEXT = "context-1m-", 1_000_000
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    504: "timeout_error",
}


class _Events(Assembler):
    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}

    def add(self, data: bytes) -> None:
        event = json.loads(data)
        match event.get("type"):
            case "message_start":
                self._blocks = dict(enumerate(event["message"].get("content") or ()))
                self._usage = event["message"].get("usage") or {}
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _apply(event["delta"], self._blocks[event["index"]])
            case "content_block_stop" if event.get("incomplete"):
                del self._blocks[event["index"]]
            case "message_delta":  # Its counts are totals so far.
                counts = (event.get("usage") or {}).items()
                self._usage |= {name: value for name, value in counts if value is not None}
            case "message_stop":
                self.has_ended = True
            case "error":
                self.error, self.has_ended = event, True

    def reply(self) -> Reply | None:
        if self.error or not self.has_ended:
            return None
        blocks = [self._blocks[index] for index in sorted(self._blocks)]
        for block in blocks:
            if arguments := str(block.pop("partial_json", "")):
                # The limit on the reply may have cut it short. The SDKs then read it in this way.
                block["input"] = jiter.from_json(arguments.encode(), partial_mode=True)
        return Reply([{"role": "assistant", "content": blocks}], self._usage or None)


def _apply(delta: Json, block: Json) -> None:
    match delta.pop("type"):
        case "text_delta" | "thinking_delta" | "input_json_delta":
            for key in delta.keys() & {"text", "thinking", "partial_json"}:
                add_text(block, key, delta[key])
        case "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        case "signature_delta" | "compaction_delta":
            block.update(delta)


class Messages(Api):
    path = "/messages"
    format = Anthropic.name
    assembler = _Events

    def read(self, fields: Fields, headers: Mapping[str, str]) -> Request:
        system = [message("system", fields["system"])] if field(fields, "system") else []
        is_long = _LONG_CONTEXT_FLAG in headers.get("anthropic-beta", "")
        output = (field(fields, "output_config", dict) or {}).get("format")
        return Request(
            fields=fields,
            history=system + messages_in(fields, "messages"),
            reply_limit=reply_limit_in(fields, "max_tokens"),
            response_format=output or field(fields, "output_format"),
            context_limit=_LONG_CONTEXT if is_long else None,
        )

    def changes(self, request: Request, window: Window) -> Json:
        system = jsontext.decode(request.fields.get("system", b"null")) or None
        changes: Json = {} if window.system == system else {"system": window.system}
        if window.messages != request.history[system is not None :]:
            changes["messages"] = window.messages
        return changes

    def reply_in(self, answer: Json) -> Reply | None:
        return Reply([{"role": "assistant", "content": answer["content"]}], answer.get("usage"))

    def error_body(self, error: TransomError, status: int) -> Json:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        inner = {"type": kind, "message": error.detail, "code": error.code}
        return {"type": "error", "error": inner}

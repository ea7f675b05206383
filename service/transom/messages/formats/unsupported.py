"""Recognises the AI SDK's, Gemini's and Bedrock's messages, so that a refusal can name the format.

Some would otherwise pass for another format: a call as a block of unknown type, or a reply
that keeps its text in `parts` as an empty one.
"""

from typing import Any, NamedTuple

from transom.messages.content import Body

_AI_SDK, _GEMINI, _BEDROCK = "ai_sdk", "gemini", "bedrock_converse"
# The SDK's `convertToModelMessages` makes messages of these that Transom can read.
_AI_SDK_UI = "the AI SDK's UIMessage"

# Each type of block, with the field that tells it from another format's block of that name.
_AI_SDK_BLOCKS = {
    "tool-call": "type",
    "tool-result": "type",
    "tool-approval-request": "type",
    "tool-approval-response": "type",
    "redacted-reasoning": "type",
    "reasoning": "text",
    "image": "image",
    "file": "mediaType",
}
# These formats' blocks have no `type`. A block is named by the one field that holds its value.
_UNTYPED_BLOCKS = {
    **dict.fromkeys(("functionCall", "functionResponse", "inlineData", "fileData"), _GEMINI),
    **dict.fromkeys(("function_call", "function_response", "inline_data", "file_data"), _GEMINI),
    **dict.fromkeys(("toolUse", "toolResult", "reasoningContent", "cachePoint"), _BEDROCK),
    **dict.fromkeys(("guardContent", "citationsContent", "image", "document", "video"), _BEDROCK),
    "text": _BEDROCK,
}
_SAYS_SOMETHING = ("content", "tool_calls", "function_call")


class Sign(NamedTuple):
    """Something in a message that gives its format away."""

    what: str
    owner: str
    """The name of a format, or of its maker if Transom does not read it."""

    @property
    def whose(self) -> str:
        if self.owner.isidentifier() and self.owner.islower():
            return f"the {self.owner} format"
        return (
            f"the format of {self.owner}. Transom does not read that format, so convert the "
            "message first"
        )


def sign_in(body: Body) -> Sign | None:
    """The first sign that a message is the AI SDK's, Gemini's or Bedrock's."""
    if "role" not in body and "type" in body:  # An item of Responses, which may hold anything.
        return Sign("a `toolCallId`", _AI_SDK) if "toolCallId" in body else None
    if body.get("toolInvocations"):
        return Sign("`toolInvocations`", _AI_SDK_UI)
    if not any(map(body.get, _SAYS_SOMETHING)):
        return _sign_in_empty(body)
    blocks = body.get("content")
    return (
        next(filter(None, map(_sign_in_block, blocks)), None) if isinstance(blocks, list) else None
    )


def _sign_in_empty(body: Body) -> Sign | None:
    if not (parts := body.get("parts")):
        return None
    first = parts[0] if isinstance(parts, list) else parts
    typed = isinstance(first, dict) and "type" in first
    return Sign("`parts` and no `content`", _AI_SDK_UI if typed else _GEMINI)


def _sign_in_block(block: Any) -> Sign | None:
    if not isinstance(block, dict):
        return None
    if not isinstance(kind := block.get("type"), str):
        field = next(filter(block.__contains__, _UNTYPED_BLOCKS), None)
        return (
            Sign(f"a block with `{field}` and no `type`", _UNTYPED_BLOCKS[field]) if field else None
        )
    if kind == "toolCall":
        return Sign("a block of type 'toolCall'", "the pi agent toolkit")
    what = f"a block of type {kind!r:.60}"
    if _AI_SDK_BLOCKS.get(kind) in block:
        return Sign(what, _AI_SDK)
    is_tools = kind.startswith("tool-") and "toolCallId" in block
    return (
        Sign(what, _AI_SDK_UI) if is_tools or kind in ("tool-invocation", "dynamic-tool") else None
    )

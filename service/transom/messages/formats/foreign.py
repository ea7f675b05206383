"""Tells a message of OpenAI's or Anthropic's by its fields, so that a refusal can name it."""

from transom.messages.content import Body
from transom.messages.formats import common

_CHAT, _RESPONSES, _ANTHROPIC = "openai_chat", "openai_responses", "anthropic"
_BLOCKS = {
    **dict.fromkeys(("image_url", "input_audio", "refusal"), _CHAT),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), _RESPONSES),
    **dict.fromkeys(("tool_use", "tool_result", "server_tool_use", "document"), _ANTHROPIC),
    **dict.fromkeys(("thinking", "redacted_thinking"), _ANTHROPIC),
}
# Other formats have blocks of these types too, but without this field.
_BLOCKS_BY_FIELD = {("image", "source"): _ANTHROPIC, ("file", "file"): _CHAT}


def refuse_openai_and_anthropic(body: Body) -> None:
    """Raise `MalformedError` if the message is plainly in one of their formats."""
    if "role" not in body and "type" in body:
        raise common.foreign("a `type` and no `role`", _RESPONSES)
    for key in ("tool_calls", "tool_call_id", "function_call"):
        if body.get(key):
            raise common.foreign(f"`{key}`", _CHAT)
    for block in content if isinstance(content := body.get("content"), list) else ():
        if isinstance(block, dict) and isinstance(kind := block.get("type"), str):
            owners = (_BLOCKS.get(kind), *(_BLOCKS_BY_FIELD.get((kind, key)) for key in block))
            if owner := next(filter(None, owners), None):
                raise common.foreign(f"a block of type {kind!r}", owner)

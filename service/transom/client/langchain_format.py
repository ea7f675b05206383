"""How a LangChain message is stored: as a Chat Completions message, with its other fields beside.

The LangChain adapter and `transom import` both write this form. The importer has to work without
LangChain installed, so this module does not import it and is outside the adapter's package.
"""

from collections.abc import Iterable
from typing import Any

EXTRAS_KEY = "langchain"
"""The key in `original` for the fields that Chat Completions has no place for."""

# LangChain repeats these blocks in a message's `tool_calls`, which is where they are read from.
_CALL_BLOCKS = ("tool_call", "invalid_tool_call", "tool_use", "function_call")


def envelope(message: dict[str, Any], extras: dict[str, Any]) -> dict[str, Any]:
    """Keep `extras` as the message's `original`, which leaves its metadata to the application."""
    return {"message": message, "original": {EXTRAS_KEY: extras}}


def chat_tool_call(call_id: Any, name: Any, arguments: str) -> dict[str, Any]:
    """A tool call in Chat Completions' form, which needs an id where LangChain does not."""
    function = {"name": name, "arguments": arguments}
    return {"id": call_id or "call", "type": "function", "function": function}


def chat_content(content: str | Iterable[str | dict[str, Any]]) -> str | list[dict[str, Any]]:
    """A LangChain message's `content` in Chat Completions' form.

    The adapter compares this with what is stored to tell whether a message has been edited. So the
    result for a given block must stay the same from one release to the next.
    """
    if isinstance(content, str):
        return content
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    return [_chat_block(block) for block in blocks if block.get("type") not in _CALL_BLOCKS] or ""


def _chat_block(block: dict[str, Any]) -> dict[str, Any]:
    match block:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": dict()}:
            return block
        case {"type": "image", "url": url}:
            return _image(block, url)
        case {"type": "image", "mime_type": media_type} if _holds_base64(block):
            data = block.get("data", block.get("base64"))
            return _image(block, f"data:{media_type};base64,{data}")
    # Another provider's block is wrapped, so that the server counts it instead of refusing it.
    return {"type": "non_standard", "value": block}


def _holds_base64(block: dict[str, Any]) -> bool:
    """LangChain 1 puts the data in `base64`, and earlier versions put it in `data`."""
    return "base64" in block or (block.get("source_type") == "base64" and "data" in block)


def _image(block: dict[str, Any], url: str) -> dict[str, Any]:
    match block:
        case {"extras": {"detail": detail}} if detail:
            return {"type": "image_url", "image_url": {"url": url, "detail": detail}}
    return {"type": "image_url", "image_url": {"url": url}}

"""Finds the file or sound in a `non_standard` block.

The LangChain adapter stores Chat Completions messages, and wraps every other kind of block in one
of these. Inside is one of LangChain's own blocks, old or new, or any provider's.
"""

from typing import Any

from transom.messages.content import Body, Media
from transom.messages.formats import common
from transom.messages.formats.common import optional

WRAPPER = "non_standard"


def read(block: Any) -> Media | None:
    """None for a block that holds anything else, text included."""
    while isinstance(block, dict) and block.get("type") == WRAPPER:
        block = block.get("value")
    match block:
        case {"type": "file", "file": dict(file)}:
            return _file(file)
        case {"type": "document", "source": {"type": "base64" | "url" | "file"}}:
            # A file id is left behind, since no other provider could open it.
            return _file(common.without(block["source"], "file_id"))
        case {"type": "file" | "input_file"} if block.get("source_type") != "text":
            return _file(block)
        case {"type": "input_audio"}:
            return common.input_audio(block)
        case {"type": "audio"}:
            return Media("audio", optional(block, "mime_type"), _first(block, "base64", "data"))
    return None


def _file(block: Body) -> Media:
    holders = (block, block.get("extras"), block.get("metadata"))
    names = (optional(holder, "filename") for holder in holders if isinstance(holder, dict))
    media = Media(
        "file",
        _first(block, "mime_type", "media_type"),
        _first(block, "base64", "data"),
        _first(block, "url", "file_url"),
        optional(block, "id" if block.get("source_type") == "id" else "file_id"),
        next(filter(None, names), None),
    )
    return common.inline_file(media, optional(block, "file_data"))


def _first(block: Body, *keys: str) -> str | None:
    return next(filter(None, (optional(block, key) for key in keys)), None)

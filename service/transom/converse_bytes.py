"""Bytes in Bedrock's Converse messages, which are base64 in JSON but `bytes` to boto3.

The client and `trim_messages` share this, so it loads nothing of the server's.
"""

from base64 import b64decode
from contextlib import suppress
from typing import Any


def decode_in(blocks: Any) -> None:
    """Decode the base64 in a list of Converse's blocks, in place. Anything else is left alone."""
    for block in blocks if isinstance(blocks, list) else ():
        if isinstance(block, dict) and len(block) == 1:
            _decode_block(*next(iter(block.items())))


def _decode_block(kind: str, value: Any) -> None:
    if not isinstance(value, dict):
        return
    if kind in ("image", "document", "video", "audio"):
        _decode(value.get("source"), "bytes")
    elif kind == "reasoningContent":
        _decode(value, "redactedContent")
    elif kind == "guardContent":
        _decode_block("image", value.get("image"))
    elif kind == "toolResult":
        decode_in(value.get("content"))


def _decode(holder: Any, key: str) -> None:
    if isinstance(holder, dict) and isinstance(holder.get(key), str):
        with suppress(ValueError):  # Bedrock's own error will say which file is damaged.
            holder[key] = b64decode(holder[key])

"""Encodes an answer as JSON. A large window's messages are sent from where they lie.

Copying many megabytes into one buffer would hold Python's global lock for all that time.
"""

from collections.abc import AsyncIterator
from typing import Any

import msgspec
from msgspec import Raw

from transom.compose.result import Window
from transom.runtime.memory import SMALL_ANSWER

_ENCODER = msgspec.json.Encoder()
_PLACEHOLDER = b"\0"  # JSON never holds this byte.
_BATCH_BYTES = 128 * 2**10


def encode(answer: Any) -> list[bytes | Raw]:
    """The answer's JSON in parts. There is just one, unless the answer is a large window."""
    if not isinstance(answer, Window) or sum(map(len, answer.messages)) <= SMALL_ANSWER:
        return [b"" if answer is None else _ENCODER.encode(answer)]
    outline = msgspec.structs.replace(answer, messages=[Raw(_PLACEHOLDER)])
    before, after = _ENCODER.encode(outline).split(_PLACEHOLDER)
    messages: list[bytes | Raw] = [b","] * (2 * len(answer.messages) - 1)
    messages[::2] = answer.messages
    return [before, *messages, after]


async def in_batches(parts: list[bytes | Raw]) -> AsyncIterator[bytes]:
    """Join the parts into pieces that are large enough to be worth sending."""
    start = size = 0
    for end, part in enumerate(parts, 1):
        size += len(part)
        if size >= _BATCH_BYTES or end == len(parts):
            yield b"".join(parts[start:end])
            start, size = end, 0

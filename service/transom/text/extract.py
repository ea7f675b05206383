"""Turns a message into one text to search, without media, signatures or JSON escapes."""

import json
import re
import string
from collections.abc import Iterator
from typing import Any, Final

import msgspec

from transom.messages import jsontext
from transom.messages.content import Call, Media, Message, Part, Reasoning, Result, Text

MAX_CHARACTERS: Final = 1_000_000
MIN_BLOB_LENGTH: Final = 200
"""A run of base64's alphabet that is this long is taken for data."""

_DEEPEST = 20
"""How many levels of JSON inside JSON strings are decoded. Each level reads the text again."""

_BASE64 = f"{string.ascii_letters}{string.digits}+/"
_BLOB = re.compile(f"(?<![{_BASE64}])[{_BASE64}]{{{MIN_BLOB_LENGTH},}}")
_BLOB_MASK, _MASKED_BLOB = bytes(chr(n) in _BASE64 for n in range(256)), b"\1" * MIN_BLOB_LENGTH
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]){1,1000}')
_BOOKKEEPING_KEYS = re.compile(r"type|id|signature|fingerprint|encrypted_.*")


def searchable_text(message: Message) -> str:
    parts = message.parts
    text = _text_of(parts[0]) if len(parts) == 1 else "\n".join(filter(None, map(_text_of, parts)))
    return text[:MAX_CHARACTERS]


def _text_of(part: Part) -> str:
    if isinstance(part, Text):
        return _readable(part.text)
    if isinstance(part, Result):
        return "\n".join(map(_text_of, part.parts))
    if isinstance(part, Call):
        return f"{part.name} {_readable(part.arguments)}"
    if isinstance(part, Reasoning):
        return _readable(part.text)
    if isinstance(part, Media):
        return part.filename or ""
    return " ".join(_values(part.value, provider_made=True))


def _readable(text: str, depth: int = 0) -> str:
    """The text with JSON escapes decoded and runs of base64 removed.

    `depth` is the number of JSON texts that this one was found inside.
    """
    text = text[:MAX_CHARACTERS]
    if depth < _DEEPEST and "\\" in text and text.lstrip().startswith(("{", "[", '"')):
        text = _unescaped(text, depth + 1)
    # Nearly every text has no blob. The mask shows that at a tenth of the pattern's cost.
    if len(text) >= MIN_BLOB_LENGTH and _MASKED_BLOB in text.encode().translate(_BLOB_MASK):
        return _BLOB.sub(" ", text)
    return text


def _unescaped(text: str, depth: int) -> str:
    try:
        return " ".join(_values(jsontext.decode(text), provider_made=False, depth=depth))
    except (msgspec.DecodeError, RecursionError):
        # Tools often cut their JSON short.
        loose = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        return loose.encode(errors="replace").decode()


def _values(value: Any, *, provider_made: bool, depth: int = 0) -> Iterator[str]:
    """The texts inside a JSON value, in order.

    Keys are included for a tool's JSON, where they carry meaning. In a provider's own block they
    are only structure, so they are left out.
    """
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict) and provider_made:
            waiting += [inner for key, inner in reversed(value.items()) if _is_content(key, value)]
        elif isinstance(value, dict):
            waiting += [each for key in reversed(value) for each in (value[key], f"{key}:")]
        elif not (provider_made and value is None):
            yield _readable(jsontext.as_text(value), depth)


def _is_content(key: str, block: dict[str, Any]) -> bool:
    return not (
        _BOOKKEEPING_KEYS.fullmatch(key) or (key == "data" and block.get("type") == "base64")
    )

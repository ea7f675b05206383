"""JSON that survives a round trip: key order, strings and the spelling of numbers."""

import re
from typing import Any

import msgspec

# A float stays as its own text, so that 1.10 and 1e999 are written back as they came.
_DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)
# With the hook, a number such as 1e999 becomes infinity instead of an error.
_PLAIN_DECODER = msgspec.json.Decoder(float_hook=float)
_ENCODER = msgspec.json.Encoder()

_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_HALF_PAIR = re.compile(rb"%s(?!%s)|%s(?<!%s%s)" % (_HIGH, _LOW, _LOW, _HIGH, _LOW))


def decode(text: bytes | str | msgspec.Raw) -> Any:
    return _DECODER.decode(text)


def decode_plain(text: bytes | msgspec.Raw) -> Any:
    """Like `decode`, but with ordinary floats, for values that go to a user's Python code."""
    return _PLAIN_DECODER.decode(text)


def encode(value: Any) -> bytes:
    return _ENCODER.encode(value)


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else encode(value).decode()


def mend_surrogates(text: bytes) -> bytes:
    """JSON with U+FFFD for each half of a surrogate pair; `text` itself if it has none."""
    if b"\\ud" not in text and b"\\uD" not in text:
        return text
    # Escaped backslashes are hidden meanwhile behind a byte that UTF-8 never uses.
    mended, count = _HALF_PAIR.subn(rb"\\ufffd", text.replace(b"\\\\", b"\xff"))
    return mended.replace(b"\xff", b"\\\\") if count else text


def merge_patch(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch, as RFC 7396 defines it."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged

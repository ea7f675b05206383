"""Request bodies: measured before they are parsed, and parsed strictly."""

import codecs
import re
from array import array
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import msgspec

from transom.errors import InvalidJSONError, InvalidRequestError, TooLargeError
from transom.messages import jsontext
from transom.settings import Settings

_CHUNK = 2**17
_CONTENT = bytes(set(range(256)) - set(b'"[]{},'))
_MARKS = bytes.maketrans(b"{}" + _CONTENT, b"[]" + b"x" * len(_CONTENT))
_DEPTH_STEPS = bytes.maketrans(b"[]", b"\x01\xff")
# A place where a body can be cut without splitting an escape or a surrogate pair.
_SEAM = re.compile(rb"(?<!\\)\\(?!u[dD][c-fC-F])|(?<=[^\\]{5})[^\\]")


def parse(body: bytes, decoder: msgspec.json.Decoder[Any], settings: Settings) -> tuple[Any, bool]:
    """The value, and whether half a surrogate pair had to be replaced to get it."""
    body = body.removeprefix(codecs.BOM_UTF8)
    _check_encoding(body)
    _check_structure(body, settings)
    try:
        return _decode(body, decoder), False
    except InvalidJSONError:
        if (mended := _mend(body)) == body:
            raise
    return _decode(mended, decoder), True


def _decode(body: bytes, decoder: msgspec.json.Decoder[Any]) -> Any:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        _check_syntax(body)
        raise InvalidRequestError(f"The body is not valid: {error!s:.400}.") from None
    except msgspec.DecodeError as error:
        raise InvalidJSONError(f"The body is not JSON: {error}.") from None


def _mend(body: bytes) -> bytes:
    """Mend surrogates a chunk at a time, since a regular expression blocks every other thread."""
    chunks, start = [], 0
    while start < len(body):
        seam = _SEAM.search(body, start + _CHUNK)
        end = seam.start() if seam else len(body)
        chunks.append(jsontext.mend_surrogates(body[start:end]))
        start = end
    return b"".join(chunks)


def _check_syntax(body: bytes) -> None:
    """A typed decoder stops at the first wrong type, which may hide that this is not JSON."""
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        raise InvalidJSONError(f"The body is not JSON: {error}.") from None


def _check_encoding(body: bytes) -> None:
    """Refuse invalid UTF-8, which msgspec would let through inside a raw value."""
    if body.isascii():
        return
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(body), _CHUNK):
            decoder.decode(body[start : start + _CHUNK], final=start + _CHUNK >= len(body))
    except UnicodeDecodeError:
        raise InvalidJSONError("The body is not UTF-8.") from None


def _check_structure(body: bytes, settings: Settings) -> None:
    """Refuse a body with too many values or too much nesting, before it is parsed.

    Parsing tiny values takes many times their size in memory, and deep nesting overflows the stack.
    """
    small = len(body) <= min(settings.max_json_values, _CHUNK)
    if small and body.count(b"[") + body.count(b"{") <= settings.max_json_depth:
        return
    values, depth, last = 1, 0, b""
    for marks in _structure(body):
        # A value follows each comma, and each opening bracket that is not closed at once.
        run = last + marks
        values += marks.count(b",") + run[:-1].count(b"[") - run.count(b"[]")
        last = run[-1:]
        if values > settings.max_json_values:
            raise TooLargeError(f"A body may hold {settings.max_json_values} JSON values.")
        depths = list(accumulate(array("b", marks.translate(_DEPTH_STEPS, b",x")), initial=depth))
        if max(depths) > settings.max_json_depth:
            raise InvalidRequestError(f"JSON may nest {settings.max_json_depth} levels deep.")
        depth = depths[-1]


def _structure(body: bytes) -> Iterator[bytes]:
    """The outline, a chunk at a time: square brackets, commas, and `x` for any other content."""
    in_string, carried = False, b""
    for start in range(0, len(body), _CHUNK):
        chunk = carried + body[start : start + _CHUNK]
        if in_string and b'"' not in chunk and not chunk.endswith(b"\\"):
            carried = b""
            continue
        chunk = chunk.replace(b"\\\\", b"")
        carried = b"\\" if chunk.endswith(b"\\") else b""
        pieces = chunk.replace(b'\\"', b"").translate(_MARKS, b" \t\r\n").split(b'"')
        yield b"x" * in_string + b"x".join(pieces[in_string::2])
        in_string ^= len(pieces) % 2 == 0

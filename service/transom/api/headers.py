"""Reads a request's headers as the HTTP specifications say."""

import re
from collections.abc import Iterable

from transom.errors import InvalidRequestError

_SINGLE = frozenset(
    [
        "authorization",
        "content-length",
        "host",
        "idempotency-key",
        "origin",
        "x-stainless-retry-count",
    ]
)
"""The headers that Transom reads and that are not lists."""

_ENTITY_TAG = re.compile(r'(?:W/)?("[^"]*"|[^,\s]+)')
_STRING = re.compile(r'"((?:[ !#-\[\]-~]|\\["\\])*)"')
_TRACEPARENT = re.compile(
    rb"(?!ff)([0-9a-f]{2})-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}"
)


def combine(lines: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """One value for each name. The lines of a list are joined; those of any other must agree."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in lines:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        if name not in headers:
            headers[name] = value
        elif name not in _SINGLE:
            headers[name] += f", {value}"
        elif headers[name] != value:
            raise InvalidRequestError(f"The request has two different `{name}` headers. Send one.")
    return headers


def entity_tags(header: str | None) -> tuple[str, ...] | None:
    """The tags of If-Match or If-None-Match, without any `W/`.

    A proxy that compresses an answer marks its ETag weak, but the tag still names one version.
    """
    return None if header is None else tuple(_ENTITY_TAG.findall(header)) or ("",)


def unquoted(value: str) -> str:
    """The text of a structured field's string (RFC 8941). Any other value stands for itself."""
    string = _STRING.fullmatch(value)
    return re.sub(r"\\(.)", r"\1", string[1]) if string else value


def traceparent(lines: Iterable[tuple[bytes, bytes]]) -> str | None:
    """The W3C trace context, if there is exactly one and it is valid."""
    values = [value for name, value in lines if name == b"traceparent"]
    if len(values) != 1 or not (known := _TRACEPARENT.match(values[0])):
        return None
    rest = values[0][known.end() :]  # A later version may have further fields.
    return known[0].decode() if not rest or (known[1] != b"00" and rest[:1] == b"-") else None

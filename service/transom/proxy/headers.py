"""Reads Transom's own headers, and says which of the others pass through."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Self, TypeAlias
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from transom.errors import InvalidRequestError
from transom.sessions import ids
from transom.window.policy import Policy
from transom.window.registry import strategy_named

Headers: TypeAlias = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
_SET_ANEW = frozenset([b"accept-encoding", b"content-length", b"expect", b"host"])
# Transom's server sets `date` and `server` itself, and these two are about the provider's host.
_NOT_RELAYED = frozenset([b"date", b"server", b"alt-svc", b"strict-transport-security"])
_CREDENTIAL = re.compile(r".*(authorization|api[-_]?key|subscription-key|auth)|key")
_BEARER = re.compile(rb"(?i)^bearer\s+")
_MAX_WARNING_LENGTH = 400


class Directions(Struct, frozen=True):
    """What a request's `Transom-` headers ask for."""

    session: str | None
    owner: str | None
    policy: Policy

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        """An empty header counts as absent, as when a client fills it from an unset variable."""
        if session := _text(headers, "Transom-Session"):
            ids.check_not_blank("Transom-Session", ids.check_name("Transom-Session", session))
        if owner := _text(headers, "Transom-Owner"):
            ids.check_owner(owner)
        try:
            policy = msgspec.json.decode(_text(headers, "Transom-Policy") or "{}", type=Policy)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidRequestError(f"Transom-Policy is not valid: {error!s:.400}.") from None
        strategy_named(policy.with_defaults().strategy)
        return cls(session, owner, policy)


def _text(headers: Mapping[str, str], name: str) -> str | None:
    try:
        return headers.get(name.lower(), "").encode("latin-1").decode() or None
    except UnicodeDecodeError:
        raise InvalidRequestError(f"{name} is not UTF-8.") from None


def credentials(headers: Mapping[str, str], query: str) -> list[str]:
    """Whatever may be a provider's key. Gateways have many names for it."""
    pairs = [*headers.items(), *parse_qsl(query)]
    return sorted(f"{name}={value}" for name, value in pairs if _CREDENTIAL.fullmatch(name))


def to_forward(headers: Headers, is_transoms_key: Callable[[str], bool]) -> Headers:
    """A key of Transom's is held back even where the provider's belongs."""

    def holds_key(name: bytes, value: bytes) -> bool:
        is_credential = _CREDENTIAL.fullmatch(name.decode("latin-1")) is not None
        return is_credential and is_transoms_key(_BEARER.sub(b"", value).decode("latin-1"))

    return [header for header in _end_to_end(headers, _SET_ANEW) if not holds_key(*header)]


def to_relay(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """A compressed answer has been decoded by now, so its encoding and length no longer hold."""
    relayed = _end_to_end([(name.lower(), value) for name, value in headers], _NOT_RELAYED)
    if any(name == b"content-encoding" for name, _ in relayed):
        return without(relayed, b"content-encoding", b"content-length")
    return relayed


def without(headers: Headers, *names: bytes) -> Headers:
    return [header for header in headers if header[0] not in names]


def warning(code: str, detail: str) -> tuple[bytes, bytes]:
    """The detail may quote the request, so all but printable ASCII is escaped."""
    return b"transom-warning", f"{code}: {detail}"[:_MAX_WARNING_LENGTH].encode("unicode_escape")


def _end_to_end(headers: Headers, also_dropped: frozenset[bytes]) -> Headers:
    listed = b",".join(value for name, value in headers if name == b"connection")
    dropped = _HOP_BY_HOP | also_dropped | {name.strip() for name in listed.lower().split(b",")}
    return [h for h in headers if h[0] not in dropped and not h[0].startswith(b"transom-")]

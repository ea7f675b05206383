"""Who is calling. Every endpoint that is not public passes here before its body is read."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from re import fullmatch

from transom.auth import keys
from transom.auth.keyring import Keyring
from transom.errors import ForbiddenError, UnauthorizedError
from transom.settings import Settings
from transom.store.keys import Grant

_KEYLESS = Grant(keys.DEFAULT_TENANT)
_FROM_ENVIRONMENT = Grant(keys.DEFAULT_TENANT, key_id="TRANSOM_API_KEY")
_FORWARDING = (
    "forwarded",
    "x-forwarded",
    "x-original-",
    "via",
    "x-real-ip",
    "x-client-ip",
    "true-client-ip",
    "cf-connecting-ip",
)
_USE_A_KEY = "Make a key with `transom keys create`, and send it."


class Gate:
    def __init__(self, settings: Settings, keyring: Keyring) -> None:
        self._keyring = keyring
        self._no_auth = settings.no_auth
        self._may_be_open = _is_loopback(settings.host) and settings.api_key is None
        self._own_key = _fingerprint(settings.api_key) if settings.api_key else None

    async def admit(self, headers: Mapping[str, str], peer: str) -> Grant:
        if self._no_auth:
            _refuse_other_sites(headers)
        if grant := await self._by_key(headers.get("authorization", "")):
            return grant
        if await self.requires_key(peer):
            raise UnauthorizedError(
                "Send a valid key as `Authorization: Bearer KEY`. `transom keys create` makes one."
            )
        if not self._no_auth:
            _refuse_strangers(headers)
        return _KEYLESS

    async def requires_key(self, peer: str) -> bool:
        if self._no_auth:
            return False
        # The peer is checked too, since another ASGI server may listen on more than `host`.
        local = self._may_be_open and _is_loopback(peer)
        return not local or await self._keyring.has_had_a_key()

    def was_open_to(self, headers: Mapping[str, str], peer: str) -> bool:
        """Whether this request needed no key when the database last answered. It grants no data."""
        if not (self._may_be_open and _is_loopback(peer) and self._keyring.was_keyless):
            return False
        _refuse_strangers(headers)
        return True

    def is_key(self, text: str) -> bool:
        """Whether `text` is, or looks like, one of Transom's keys."""
        is_own = self._own_key is not None and compare_digest(_fingerprint(text), self._own_key)
        return is_own or text.startswith(keys.PREFIX)

    async def _by_key(self, authorization: str) -> Grant | None:
        """The grant of the request's key, or None if it has none.

        SDKs insist on sending some key, so one that does not look like Transom's counts as none.
        """
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        key = key.strip()
        if self._own_key and compare_digest(_fingerprint(key), self._own_key):
            return _FROM_ENVIRONMENT
        if not key.startswith(keys.PREFIX):
            return None
        if (grant := await self._keyring.grant_of(key)) is None:
            raise UnauthorizedError("This key is unknown or revoked.")
        if grant.expires_at is not None and grant.expires_at <= datetime.now(UTC):
            raise UnauthorizedError(
                f"This key expired at {grant.expires_at:%Y-%m-%dT%H:%M:%SZ}. "
                "`transom keys create` makes another."
            )
        return grant


def _refuse_strangers(headers: Mapping[str, str]) -> None:
    """Refuse a request with no key that reached loopback from elsewhere.

    That can happen through a proxy, or from a web page whose host name resolves to loopback.
    """
    if not _is_loopback(_split(headers.get("host", ""))[0]):
        raise ForbiddenError(f"With no key, `Host` must be localhost or 127.0.0.1. {_USE_A_KEY}")
    for name in headers:
        if name.startswith(_FORWARDING):
            raise ForbiddenError(
                f"With no key, a reverse proxy ({name:.40}) is refused. {_USE_A_KEY}"
            )
    _refuse_other_sites(headers)


def _refuse_other_sites(headers: Mapping[str, str]) -> None:
    if (origin := headers.get("origin")) is None:
        return
    scheme, _, authority = origin.partition("://")
    ours = [
        headers.get("host", ""),
        *map(str.strip, headers.get("x-forwarded-host", "").split(",")),
    ]
    if scheme not in ("http", "https") or not any(_same_site(authority, host) for host in ours):
        raise ForbiddenError("This server takes no requests from another `Origin`'s pages.")


def _same_site(first: str, second: str) -> bool:
    (name, port), (other_name, other_port) = _split(first), _split(second)
    same_name = name == other_name or (_is_loopback(name) and _is_loopback(other_name))
    return bool(name) and same_name and port == other_port


@lru_cache(maxsize=64)
def _split(authority: str) -> tuple[str, str | None]:
    """The name and the port. The name is empty if `authority` is not well formed."""
    match = fullmatch(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(?::([0-9]+))?", authority.lower())
    return (match[1], match[2]) if match else ("", None)


@lru_cache(maxsize=64)
def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name == "localhost"


def _fingerprint(key: str) -> bytes:
    return sha256(key.encode()).digest()

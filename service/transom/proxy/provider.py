"""The connections to the providers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from transom.proxy.errors import UpstreamTimeoutError, UpstreamUnreachableError
from transom.proxy.headers import Headers, to_relay

_CONNECT_SECONDS = 30
_MAX_HEADER_BYTES = 64 * 2**10


class Answer:
    """A provider's answer, whose body has yet to be read."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.status = response.status
        self.headers = to_relay(response.raw_headers)
        self.content_type = response.content_type
        self._response = response

    @property
    def is_read(self) -> bool:
        return self._response.content.at_eof()

    async def read(self) -> bytes:
        """Whatever has arrived, or else the next bytes that do. Empty at the end."""
        with _as_transoms_errors():
            return await self._response.content.readany()

    def close(self) -> None:
        """Hang up, unless the body has been read and the connection can be used again."""
        self._response.release()


class Providers:
    """`timeout` is the longest silence that a provider is allowed."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None

    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> Answer:
        target = URL(url, encoded=True)
        sent = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in headers]
        with _as_transoms_errors():
            response = await self._client().request(
                method,
                target,
                headers=[*sent, ("accept-encoding", "identity")],  # Compression delays a stream.
                data=body or None,
                allow_redirects=False,
                proxy=_outbound_proxy(target.scheme, target.raw_authority),
            )
        return Answer(response)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _client(self) -> aiohttp.ClientSession:
        """It is made on first use, since it belongs to the running event loop."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),  # One client's cookies must not reach another.
                skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=self._timeout),
                max_field_size=_MAX_HEADER_BYTES,
            )
        return self._session


@cache
def _outbound_proxy(scheme: str, authority: str) -> str | None:
    """From HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would also send logins from .netrc."""
    return None if proxy_bypass(authority) else getproxies().get(scheme)


@contextmanager
def _as_transoms_errors() -> Iterator[None]:
    """aiohttp's own texts quote the URL, which may hold a key."""
    try:
        yield
    except TimeoutError:
        raise UpstreamTimeoutError("The provider did not answer Transom in time.") from None
    except aiohttp.ClientError as error:
        detail = f"Transom's connection to the provider failed ({type(error).__name__})."
        raise UpstreamUnreachableError(detail) from None

"""The two clients. They differ only in how they wait."""

import asyncio
import os
import ssl
import time
import weakref
from functools import cache
from itertools import islice
from typing import Any, Self, TypeVar

import httpx

from transom.client import read_history as tool
from transom.client.binding import Awaiting, Blocking
from transom.client.operations import Operations
from transom.client.options import Json
from transom.client.replies import LastWindows
from transom.client.retries import Retries
from transom.client.wire import Request
from transom.errors import SetupError

T = TypeVar("T")

_DEFAULT_URL = "http://127.0.0.1:8000"


class Client(Operations, Blocking):
    """A blocking client, which threads may share.

    `base_url` and `api_key` default to TRANSOM_URL and TRANSOM_API_KEY. `timeout` is in seconds,
    for each attempt. `transport` is for a proxy, a private CA or other connection settings.
    """

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 60,
        max_retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(transport=transport, **_settings(base_url, api_key, timeout))
        self._max_retries = max_retries
        self._last_windows = LastWindows()
        # Close when collected too, since the framework adapters make clients and never close them.
        self._close = weakref.finalize(self, self._http.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    def read_history(
        self, session_id: str, arguments: Json | str, *, owner: str | None = None
    ) -> str:
        """Run a model's call of `read_history_tool`, and return the text of its result.

        With `owner`, it searches all of that owner's sessions. A mistake of the model's is not
        raised, but described in the text.
        """
        try:
            asked = tool.Arguments.of(arguments)
            if asked.call_id:
                return tool.describe_page(self.get_result(session_id, **asked.page()))
            hits = self.search(**asked.search(session_id, owner))
            return tool.describe_hits(list(islice(hits, tool.HITS_READ)))
        except tool.MISTAKES as error:
            return error.detail

    def _send(self, request: Request[T]) -> T:
        built = request.build(self._http)
        retries = Retries(built, self._max_retries)
        while True:
            try:
                response = self._http.send(built)
            except httpx.RequestError as error:
                time.sleep(retries.after_failure(error))
                continue
            if (pause := retries.after_answer(response)) is None:
                return request.read(response)
            time.sleep(pause)


class AsyncClient(Operations, Awaiting):
    """`Client` for asyncio: await its methods, and use `async for` on its lists."""

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 60,
        max_retries: int = 4,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(transport=transport, **_settings(base_url, api_key, timeout))
        self._max_retries = max_retries
        self._last_windows = LastWindows()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def read_history(
        self, session_id: str, arguments: Json | str, *, owner: str | None = None
    ) -> str:
        """Run a model's call of `read_history_tool`, as `Client.read_history` does."""
        try:
            asked, hits = tool.Arguments.of(arguments), []
            if asked.call_id:
                return tool.describe_page(await self.get_result(session_id, **asked.page()))
            async for hit in self.search(**asked.search(session_id, owner)):
                hits.append(hit)
                if len(hits) == tool.HITS_READ:
                    break
            return tool.describe_hits(hits)
        except tool.MISTAKES as error:
            return error.detail

    async def _send(self, request: Request[T]) -> T:
        built = request.build(self._http)
        retries = Retries(built, self._max_retries)
        while True:
            try:
                response = await self._http.send(built)
            except httpx.RequestError as error:
                await asyncio.sleep(retries.after_failure(error))
                continue
            if (pause := retries.after_answer(response)) is None:
                return request.read(response)
            await asyncio.sleep(pause)


def _settings(base_url: str | None, api_key: str | None, timeout: float | None) -> dict[str, Any]:
    """The arguments for an httpx client."""
    url = _parse(base_url or os.environ.get("TRANSOM_URL") or _DEFAULT_URL)
    key = (os.environ.get("TRANSOM_API_KEY", "") if api_key is None else api_key).strip()
    if not (key.isascii() and key.isprintable()):
        raise SetupError("The API key has a character that no key has.")
    headers = {"Content-Type": "application/json", "User-Agent": "transom-python"}
    return {
        "base_url": url,
        "headers": headers | ({"Authorization": f"Bearer {key}"} if key else {}),
        "timeout": timeout,
        "verify": _certificates(),
        # A proxy from the environment would take "localhost" to mean itself.
        "trust_env": url.host not in ("localhost", "127.0.0.1", "::1"),
    }


def _parse(base_url: str) -> httpx.URL:
    advice = f"`base_url` (or TRANSOM_URL) must be a URL such as {_DEFAULT_URL}."
    try:
        # Accept a trailing `/v1`, since that is the URL that OpenAI's SDK needs for this server.
        url = httpx.URL(base_url.strip().rstrip("/").removesuffix("/v1"))
    except httpx.InvalidURL:
        raise SetupError(advice) from None
    if url.scheme not in ("http", "https") or not url.host or url.query:
        raise SetupError(advice)
    return url


@cache
def _certificates() -> ssl.SSLContext:
    """Load the trusted certificates once.

    That takes longer than a request does, and some programs make a client for each chat.
    """
    return httpx.create_ssl_context()

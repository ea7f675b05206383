"""Receives a request's body within its limits. A large one takes memory as its bytes arrive."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from time import monotonic

from litestar.types import Receive

from transom.errors import InvalidJSONError, RequestTimeoutError, TooLargeError, UnavailableError
from transom.runtime.memory import BodyLimits, Share
from transom.runtime.threads import offload
from transom.settings import Settings

_SMALL = 256 * 2**10
_DRAIN_SECONDS = 0.4


class Upload:
    """The room that a large body takes stays reserved until `held` is left."""

    def __init__(
        self,
        settings: Settings,
        limits: BodyLimits,
        receive: Receive,
        headers: Mapping[str, str],
        held: ExitStack,
    ) -> None:
        self.parsing = Share(limits.parsing)
        """The room to parse it in. Whoever keeps the body for long can give this back early."""
        self._settings = settings
        self._limits = limits
        self._receive = receive
        self._headers = headers
        self._held = held
        self._chunks: list[bytes] = []
        self._length = 0
        self._more = True
        # The client is not to blame for the time spent waiting for room, so that is counted apart.
        self._time_to_arrive = self._time_to_wait = settings.upload_timeout

    async def read(self) -> bytes:
        declared = self._declared_length()
        try:
            self._check(declared)
            while self._more and self._length <= _SMALL:
                await self._read_chunk()
            if self._length > _SMALL:
                await self._read_large(declared or self._limits.max_bytes)
            return b"".join(self._chunks)
        except (TooLargeError, UnavailableError):
            await self._drain()
            raise
        finally:
            self._chunks.clear()

    async def expand(self, decode: Callable[[int], bytes]) -> bytes:
        """Decompress the body that was read. `decode` is given the most bytes that it may make.

        A small body can expand to any size, so a large result waits for room before it is made.
        """
        with suppress(TooLargeError):
            return decode(min(_SMALL, self._limits.max_bytes))
        self.parsing.resize(0)
        self._length = max_bytes = self._limits.max_bytes
        shares = Share(self._limits.receiving), self.parsing
        for share in shares:
            await self._take_room(self._held.enter_context(share), max_bytes)
        expanded = await offload(partial(decode, max_bytes), max_bytes)
        for share in shares:
            share.resize(len(expanded))
        return expanded

    def _declared_length(self) -> int:
        text = self._headers.get("content-length", "")
        return int(text[:20]) if text.isascii() and text.isdigit() else 0

    async def _read_large(self, max_size: int) -> None:
        """Receiving and parsing have a budget each, so a slow sender holds up no complete body."""
        received = self._held.enter_context(Share(self._limits.receiving))
        await self._take_room(received, max_size)
        while self._more:
            await self._read_chunk()
            await self._take_room(received, max_size)
        await self._take_room(self._held.enter_context(self.parsing), max_size)

    async def _take_room(self, share: Share, max_size: int) -> None:
        start = monotonic()
        try:
            async with asyncio.timeout(self._time_to_wait):
                await share.grow(self._length, max_size=max_size if self._more else None)
        except TimeoutError:
            raise UnavailableError("Too many large requests are waiting. Try again.") from None
        self._time_to_wait -= monotonic() - start

    async def _read_chunk(self) -> None:
        start, settings = monotonic(), self._settings
        try:
            async with asyncio.timeout(min(self._time_to_arrive, settings.idle_timeout)):
                self._chunks.append(await self._next_chunk())
        except TimeoutError:
            raise RequestTimeoutError(
                f"A request's body must arrive in {settings.upload_timeout:g} s, "
                f"with no pause of {settings.idle_timeout:g} s."
            ) from None
        self._time_to_arrive -= monotonic() - start
        self._check(self._length)

    async def _next_chunk(self) -> bytes:
        event = await self._receive()
        if event["type"] != "http.request":
            raise InvalidJSONError("The connection closed before the body ended.")
        self._length, self._more = self._length + len(event["body"]), event.get("more_body", False)
        return event["body"]

    def _check(self, length: int) -> None:
        if length > (limit := self._limits.max_bytes):
            raise TooLargeError(f"A request's body may have {limit} bytes. Send less at a time.")

    async def _drain(self) -> None:
        """Discard some more of a refused body, since many clients read no answer while sending."""
        self._chunks.clear()
        if not self._length and "expect" in self._headers:
            return
        with suppress(TimeoutError, InvalidJSONError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._more:
                    await self._next_chunk()

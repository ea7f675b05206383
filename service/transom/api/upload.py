"""Receives a request's body within its limit. A large one first waits until there is memory."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from litestar.types import Receive

from transom.errors import InvalidJSONError, RequestTimeoutError, TooLargeError, UnavailableError
from transom.runtime.memory import MemoryBudget
from transom.runtime.service import Service

_SMALL = 256 * 2**10
_DRAIN_SECONDS = 0.4


class Upload:
    """The room that a large body takes stays reserved until `held` is left."""

    def __init__(
        self, service: Service, receive: Receive, headers: Mapping[str, str], held: ExitStack
    ) -> None:
        self._service = service
        self._receive = receive
        self._headers = headers
        self._held = held
        self._most = service.settings.max_body_bytes
        self._chunks: list[bytes] = []
        self._length = 0
        self._more = True

    async def read(self) -> bytes:
        declared = self._declared_length()
        try:
            self._check(declared)
            if declared <= _SMALL:
                await self._read_past(_SMALL)
            if declared > _SMALL or self._length > _SMALL:
                await self._read_large(declared or self._most)
            return b"".join(self._chunks)
        except (TooLargeError, UnavailableError):
            await self._drain()
            raise
        finally:
            self._chunks.clear()

    def _declared_length(self) -> int:
        text = self._headers.get("content-length", "")
        return int(text[:20]) if text.isascii() and text.isdigit() else 0

    async def _read_large(self, expected: int) -> None:
        """Receiving and parsing have a budget each, so a slow sender holds up no complete body."""
        await self._reserve(self._service.receiving, expected)
        seconds = self._service.settings.upload_timeout
        try:
            async with asyncio.timeout(seconds):
                await self._read_past(self._most)
        except TimeoutError:
            raise RequestTimeoutError(f"A request's body must arrive in {seconds:g} s.") from None
        await self._reserve(self._service.parsing, self._length)

    async def _reserve(self, budget: MemoryBudget, size: int) -> None:
        try:
            async with asyncio.timeout(self._service.settings.upload_timeout):
                await budget.reserve(size, self._held)
        except TimeoutError:
            raise UnavailableError("Too many large requests are waiting. Try again.") from None

    async def _read_past(self, length: int) -> None:
        while self._more and self._length <= length:
            self._chunks.append(await self._next_chunk())
            self._check(self._length)

    async def _next_chunk(self) -> bytes:
        event = await self._receive()
        if event["type"] != "http.request":
            raise InvalidJSONError("The connection closed before the body ended.")
        self._length, self._more = self._length + len(event["body"]), event.get("more_body", False)
        return event["body"]

    def _check(self, length: int) -> None:
        if length > self._most:
            raise TooLargeError(
                f"A request's body may have {self._most} bytes. Send less at a time."
            )

    async def _drain(self) -> None:
        """Discard some more of a refused body, since many clients read no answer while sending."""
        self._chunks.clear()
        if not self._length and "expect" in self._headers:
            return
        with suppress(TimeoutError, InvalidJSONError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._more:
                    await self._next_chunk()

"""The connection to the proxy's client."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from litestar.types import Receive, Send

from transom.proxy.headers import Headers

T = TypeVar("T")


class HungUp(Exception):
    """The client has closed its connection."""


class Downstream:
    """Make one once the request's body has been read, and `close` it at the end."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self.has_started = False
        self._send = send
        self._hang_up = asyncio.create_task(_wait_for_hang_up(receive))

    async def while_connected(self, work: Coroutine[Any, Any, T]) -> T:
        """Do `work`, or cancel it and raise `HungUp`. It must not be one that uses the database.

        Cancelling a commit could make a write visible before a standby has it.
        """
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task, self._hang_up], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            raise HungUp
        finally:
            task.cancel()

    async def start(self, status: int, headers: Headers) -> None:
        self.has_started = True
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def send(self, chunk: bytes, *, is_last: bool = False) -> None:
        if chunk or is_last:
            await self._send(
                {"type": "http.response.body", "body": chunk, "more_body": not is_last}
            )

    def close(self) -> None:
        self._hang_up.cancel()


async def _wait_for_hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass

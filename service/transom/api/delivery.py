"""Sends an answer as fast as its client reads it, and keeps the answer's memory until then."""

import asyncio

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from transom.api.observe import note
from transom.runtime.memory import AnswerRoom
from transom.runtime.service import Service
from transom.settings import Settings

_PIECE = 128 * 2**10


def room_of(scope: Scope) -> AnswerRoom:
    room: AnswerRoom = scope["state"]["room"]
    return room


def delivered(app: ASGIApp, service: Service) -> ASGIApp:
    async def deliver(scope: Scope, receive: Receive, send: Send) -> None:
        delivery = _Delivery(send, service.settings)
        try:
            with AnswerRoom(service.answering, service.settings.answer_timeout) as room:
                scope["state"]["room"] = room
                await app(scope, receive, delivery.send)
        except Exception:
            if not delivery.timed_out:
                raise
            # The server cuts off an answer that is left unfinished.
            note(scope, code="slow_reader")

    return deliver


class _Delivery:
    """Hands the server a large body in pieces. Given it whole, the server would keep a copy."""

    def __init__(self, send: Send, settings: Settings) -> None:
        self._send = send
        self._settings = settings
        self._deadline: float | None = None
        self.timed_out = False

    async def send(self, message: Message) -> None:
        deadline = asyncio.get_running_loop().time() + self._settings.answer_timeout
        if message["type"] == "http.response.start":
            # An answer of known length is all in memory. A stream's time is for each of its parts.
            has_length = any(name == b"content-length" for name, _ in message["headers"])
            self._deadline = deadline if has_length else None
        if message["type"] != "http.response.body":
            return await self._send(message)
        body, more = message["body"], message.get("more_body", False)
        if len(body) <= _PIECE and not more:
            return await self._send(message)
        try:
            async with asyncio.timeout_at(self._deadline or deadline):
                for start in range(0, max(len(body), 1), _PIECE):
                    end = start + _PIECE
                    await self._send_piece(body[start:end], more=more or end < len(body))
        except TimeoutError:
            self.timed_out = True
            raise

    async def _send_piece(self, piece: bytes, *, more: bool) -> None:
        async with asyncio.timeout(self._settings.idle_timeout):
            await self._send({"type": "http.response.body", "body": piece, "more_body": more})

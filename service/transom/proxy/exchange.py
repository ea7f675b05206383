"""Follows one request from the client to the provider and back.

Transom's own work must never cost the client its answer. So whatever goes wrong in storing or
fitting becomes a warning, and the request is forwarded as it came.
"""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import structlog

from transom import logs
from transom.errors import OwnerMismatchError, TransomError
from transom.messages import jsontext
from transom.proxy import headers
from transom.proxy.apis.base import Api, Reply, Request
from transom.proxy.conversation import Conversation
from transom.proxy.copies import Copy, StreamCopy, WholeCopy
from transom.proxy.downstream import Downstream
from transom.proxy.headers import Headers
from transom.proxy.limits import Overflow
from transom.proxy.provider import Answer

_MAX_RETRIES = 2
_MAY_BE_TOO_LONG = (400, 413, 422)
_LONGEST_ERROR = 2**20
_REDIRECTS = (301, 302, 303, 307, 308)

_log = structlog.get_logger()


class Exchange:
    """Call `fit` if the request may be fitted, and then `run`."""

    def __init__(
        self,
        send: Callable[[Headers, bytes], Awaitable[Answer]],
        request_headers: Headers,
        body: bytes,
        max_reply_bytes: int,
    ) -> None:
        self.warning: TransomError | None = None
        self.body = body
        """What is to be forwarded."""
        self._send, self._headers = send, request_headers
        self._max_reply_bytes = max_reply_bytes
        self._conversation: Conversation | None = None
        self._own_headers: Headers = []
        self._unsent = b""
        """The start of the answer's body, if that had to be read to see whether to try again."""

    @contextmanager
    def warning_of_failure(self) -> Iterator[None]:
        """The one error that is let through is `OwnerMismatchError`."""
        try:
            yield
        except OwnerMismatchError:
            raise
        except TransomError as error:
            self.warning = error.with_traceback(None)
        except Exception as error:
            _log.error("request_failed", **logs.describe(error))
            self.warning = TransomError("Something went wrong in Transom. Its log says where.")

    async def fit(self, api: Api, request: Request, conversation: Conversation) -> None:
        await conversation.open()
        self._api, self._request, self._conversation = api, request, conversation
        self._streams = request.streams
        self._use_window(conversation)

    async def run(self, client: Downstream, on_answer: Callable[[], None]) -> None:
        """`on_answer` is called once the provider has answered, and the request has been freed."""
        answer = None
        try:
            answer = await self._ask(client)
            self.body = b""
            if self._conversation is not None:
                self._conversation.forget_request()
            on_answer()
            if self._conversation is not None and answer.status == 200:
                await self._relay_reply(answer, client)
            await self._close(None)
            await client.while_connected(self._relay_rest(answer, client))
        finally:
            # The session comes first, since a client that has hung up may try again at once.
            await self._close(None)
            if answer is not None:
                answer.close()

    def _use_window(self, conversation: Conversation) -> None:
        self.warning = conversation.warning
        self._own_headers = [(b"transom-session", conversation.session_id.encode())]
        if (window := conversation.window) is None:
            return
        self._own_headers.append((b"transom-window", str(window.window_id).encode()))
        if changes := self._api.changes(self._request, window):
            fields = {**self._request.fields, **changes}
            self.body = jsontext.encode({k: v for k, v in fields.items() if v is not None})
            self._headers = headers.without(self._headers, b"content-encoding")

    async def _ask(self, client: Downstream) -> Answer:
        """Forward the request, and again with a smaller window if that is too long."""
        retries = _MAX_RETRIES
        while True:
            answer = await client.while_connected(self._forward())
            overflow = _overflow_in(self._unsent)
            if overflow is None or not await self._refit(overflow, may_retry=retries > 0):
                return answer
            retries -= 1
            answer.close()

    async def _forward(self) -> Answer:
        answer, self._unsent = await self._send(self._headers, self.body), b""
        try:
            if self._conversation is not None and answer.status in _MAY_BE_TOO_LONG:
                while len(self._unsent) < _LONGEST_ERROR and (chunk := await answer.read()):
                    self._unsent += chunk
        except BaseException:
            answer.close()
            raise
        return answer

    async def _refit(self, overflow: Overflow, *, may_retry: bool) -> bool:
        assert self._conversation is not None
        with self.warning_of_failure():
            if not may_retry:
                await self._conversation.remember(overflow)
            elif await self._conversation.refit(overflow):
                self._use_window(self._conversation)
                return True
        return False

    async def _relay_reply(self, answer: Answer, client: Downstream) -> None:
        """Relay all but the answer's end, and store the reply."""
        is_stream = answer.content_type == "text/event-stream"
        is_stream |= self._streams and "json" not in answer.content_type
        copy = (StreamCopy if is_stream else WholeCopy)(self._api, self._max_reply_bytes)
        if is_stream:
            await self._start(answer, client)
        await client.while_connected(self._relay_copied(answer, copy, client))
        if copy.error and (overflow := Overflow.in_error(copy.error)):
            await self._refit(overflow, may_retry=False)
        await self._close(copy.reply())
        self._unsent = copy.release()

    async def _relay_copied(self, answer: Answer, copy: Copy, client: Downstream) -> None:
        while not copy.has_ended and (chunk := await answer.read()):
            if passed := copy.feed(chunk):
                await self._start(answer, client)
                await client.send(passed)

    async def _relay_rest(self, answer: Answer, client: Downstream) -> None:
        await self._start(answer, client)
        chunk = self._unsent
        while not answer.is_read:
            await client.send(chunk)
            chunk = await answer.read()
        await client.send(chunk, is_last=True)

    async def _start(self, answer: Answer, client: Downstream) -> None:
        if client.has_started:
            return
        relayed = [*answer.headers, *self._own_headers]
        if answer.status in _REDIRECTS:  # An SDK would follow it, and take Transom's key along.
            relayed = headers.without(relayed, b"location")
            relayed.append(headers.warning("redirect", "The provider's redirect was not followed."))
        elif self.warning is not None:
            relayed.append(headers.warning(self.warning.code, self.warning.detail))
        await client.start(answer.status, relayed)

    async def _close(self, reply: Reply | None) -> None:
        """End the work on the session. Only the first call does anything."""
        conversation, self._conversation = self._conversation, None
        if conversation is not None:
            with self.warning_of_failure():
                await conversation.close(reply)


def _overflow_in(error_body: bytes) -> Overflow | None:
    with suppress(ValueError, RecursionError):
        return Overflow.in_error(json.loads(error_body)) if error_body else None
    return None

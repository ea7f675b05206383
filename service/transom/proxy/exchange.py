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
from transom.proxy.apis.base import Reply
from transom.proxy.conversation import Conversation
from transom.proxy.copies import Copy, StreamCopy, WholeCopy
from transom.proxy.downstream import Downstream
from transom.proxy.headers import Headers
from transom.proxy.limits import Overflow
from transom.proxy.provider import Answer

_MAX_RETRIES = 2
_MAY_BE_TOO_LONG = (400, 413, 422)
_MAX_ERROR_BYTES = 2**20
_REDIRECTS = (301, 302, 303, 307, 308)

_log = structlog.get_logger()


class Exchange:
    """Call `follow` if the request has a session, and then `run`."""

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

    def follow(self, conversation: Conversation) -> None:
        """Forward the window of a conversation that has been opened, and store its reply there."""
        self._conversation, self.warning = conversation, conversation.warning
        self._own_headers = [(b"transom-session", conversation.session_id.encode())]
        if conversation.window_id is not None:
            self._own_headers.append((b"transom-window", conversation.window_id.encode()))
        if conversation.changes:
            fields = {**conversation.request.fields, **conversation.changes}
            self.body = jsontext.encode({k: v for k, v in fields.items() if v is not None})
            self._headers = headers.without(self._headers, b"content-encoding")

    async def run(self, client: Downstream, on_answer: Callable[[], None]) -> None:
        """`on_answer` is called once the provider has answered, and the request has been freed."""
        answer = None
        try:
            answer, unsent = await self._ask(client)
            copy = self._copy_for(answer)
            self.body = b""
            if self._conversation is not None:
                self._conversation.forget_request()
            on_answer()
            if copy is None:
                await self._close(None)
            else:
                unsent = await self._relay_reply(answer, copy, client)
            await client.while_connected(self._relay_rest(unsent, answer, client))
        finally:
            # After a failure the session comes first, since the client may try again at once.
            await self._close(None)
            if answer is not None:
                answer.close()

    async def _ask(self, client: Downstream) -> tuple[Answer, bytes]:
        """Forward the request, and again with a smaller window if that is too long."""
        retries = _MAX_RETRIES
        while True:
            answer, error = await client.while_connected(self._forward())
            overflow = _overflow_in(error)
            if overflow is None or not await self._refit(overflow, may_retry=retries > 0):
                return answer, error
            retries -= 1
            answer.close()

    async def _forward(self) -> tuple[Answer, bytes]:
        """The answer, and as much of its body as had to be read to tell whether to try again."""
        answer, error = await self._send(self._headers, self.body), b""
        try:
            if self._conversation is not None and answer.status in _MAY_BE_TOO_LONG:
                while len(error) < _MAX_ERROR_BYTES and (chunk := await answer.read()):
                    error += chunk
        except BaseException:
            answer.close()
            raise
        return answer, error

    async def _refit(self, overflow: Overflow, *, may_retry: bool) -> bool:
        assert self._conversation is not None
        with self.warning_of_failure():
            if not may_retry:
                await self._conversation.remember_limit(overflow)
            elif await self._conversation.refit(overflow):
                self.follow(self._conversation)
                return True
        return False

    def _copy_for(self, answer: Answer) -> Copy | None:
        """None if the answer holds no reply to store. Some hosts give a stream no content type."""
        if (conversation := self._conversation) is None or answer.status != 200:
            return None
        is_stream = answer.content_type == "text/event-stream"
        is_stream |= conversation.request.streams and "json" not in answer.content_type
        return (StreamCopy if is_stream else WholeCopy)(conversation.api, self._max_reply_bytes)

    async def _relay_reply(self, answer: Answer, copy: Copy, client: Downstream) -> bytes:
        """Relay all but the answer's end, and store the reply. Returns that end."""
        if isinstance(copy, StreamCopy):
            await self._start(answer, client)
        await client.while_connected(self._relay_copied(answer, copy, client))
        if copy.error and (overflow := Overflow.in_error(copy.error)):
            await self._refit(overflow, may_retry=False)
        await self._close(copy.reply())
        return copy.release()

    async def _relay_copied(self, answer: Answer, copy: Copy, client: Downstream) -> None:
        while not copy.has_ended and (chunk := await answer.read()):
            if passed := copy.feed(chunk):
                await self._start(answer, client)
                await client.send(passed)

    async def _relay_rest(self, chunk: bytes, answer: Answer, client: Downstream) -> None:
        await self._start(answer, client)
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

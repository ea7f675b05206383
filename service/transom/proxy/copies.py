"""Keeps a copy of the provider's reply while its bytes are relayed.

A client must not see the end of an answer until the reply is stored, or its next request could
overtake the write. So a copy passes on all that it is fed, except for the end, which it holds.
"""

import json
from abc import ABC, abstractmethod
from typing import Any

from transom.proxy.apis.base import Api, Reply

_NOT_AS_DOCUMENTED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading an answer raises if it has some other shape than its API's."""


class Copy(ABC):
    def __init__(self, api: Api, max_bytes: int) -> None:
        self._api = api
        self._max_bytes = max_bytes
        self._held = bytearray()
        self._has_given_up = False

    @property
    def has_ended(self) -> bool:
        """Whether the reply is over, though more bytes may follow."""
        return self._has_given_up

    @property
    def error(self) -> Any:
        """What the provider said, if it reported a failure within its answer."""
        return None

    def feed(self, chunk: bytes) -> bytes:
        """Take the answer's next bytes, and return those that may be relayed now."""
        passed = self._feed(chunk)
        self._has_given_up |= len(self._held) > self._max_bytes
        return passed

    def release(self) -> bytes:
        """The bytes that have been held back."""
        held, self._held = bytes(self._held), bytearray()
        return held

    def reply(self) -> Reply | None:
        """None unless there is a whole reply. Call this before `release`."""
        try:
            return None if self._has_given_up else self._reply()
        except _NOT_AS_DOCUMENTED:
            return None

    @abstractmethod
    def _feed(self, chunk: bytes) -> bytes: ...

    @abstractmethod
    def _reply(self) -> Reply | None: ...


class WholeCopy(Copy):
    """Of an answer that is one JSON object."""

    def _feed(self, chunk: bytes) -> bytes:
        if not self._held and chunk.isspace():
            return chunk  # Some hosts send blank lines to keep the connection open.
        self._held += chunk
        return b""

    def _reply(self) -> Reply | None:
        return self._api.reply_in(json.loads(self._held))


class StreamCopy(Copy):
    """Of a stream of server-sent events. Each is passed on as soon as it is whole."""

    def __init__(self, api: Api, max_bytes: int) -> None:
        super().__init__(api, max_bytes)
        self._assembler = api.assembler()
        self._line_start = 0
        self._data: list[bytes] = []
        self._follows_return = False
        self._copied_bytes = 0

    @property
    def has_ended(self) -> bool:
        return self._has_given_up or self._assembler.has_ended

    @property
    def error(self) -> Any:
        return self._assembler.error

    def _feed(self, chunk: bytes) -> bytes:
        passed = []
        for piece in chunk.splitlines(keepends=True):
            self._held += piece
            if not self.has_ended:
                passed.append(self._read(piece))
        return b"".join(passed)

    def _read(self, piece: bytes) -> bytes:
        """Returns the event that `piece` completes, unless that is the last."""
        is_complete = self._completes_event(piece)
        if not is_complete or self.has_ended:
            return b""
        self._line_start = 0
        return self.release()

    def _completes_event(self, piece: bytes) -> bool:
        """Read a line, or a part of one. A comment between events counts as an event of its own."""
        is_rest_of_line_end = self._follows_return and piece == b"\n"
        self._follows_return = piece.endswith(b"\r")
        if not piece.endswith((b"\r", b"\n")):
            return False
        line, is_first = bytes(self._held[self._line_start :]).rstrip(b"\r\n"), not self._line_start
        self._line_start = len(self._held)
        if is_rest_of_line_end or line.startswith(b":"):
            return is_first
        if line.startswith(b"data:"):
            self._data.append(line.removeprefix(b"data:").removeprefix(b" "))
        elif not line:
            self._add_event()
        return not line

    def _add_event(self) -> None:
        data, self._data = b"\n".join(self._data), []
        self._copied_bytes += len(data)
        self._has_given_up |= self._copied_bytes > self._max_bytes
        try:
            if data:
                self._assembler.add(data)
        except _NOT_AS_DOCUMENTED:
            self._has_given_up = True

    def _reply(self) -> Reply | None:
        return self._assembler.reply()

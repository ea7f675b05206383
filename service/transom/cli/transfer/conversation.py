"""One conversation from a file."""

import hashlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import msgspec

from transom.cli.transfer import app_fields
from transom.cli.transfer.envelopes import EnvelopeReader, Json
from transom.cli.transfer.scanner import FileError
from transom.messages.formats import FORMATS, guess_format

EXPORT_MARK = "transom_export"
SESSION_KEYS = ("session_id", "conversation_id", "thread_id")
"""The keys under which files name the session that a message or a conversation belongs to."""
SPOOL_BYTES = 4 * 2**20
"""How much of a conversation is held in memory before it goes to a temporary file."""
_SORTED = msgspec.json.Encoder(order="sorted")


class FileMessage(NamedTuple):
    """A message's envelope as JSON, and the line of the file on which the message starts."""

    line: int
    envelope: bytes


class Conversation:
    """Collects a conversation's messages and fields as they are read.

    Nothing can be sent until the end, since the id may come after the messages. So the messages
    wait in a temporary file.
    """

    def __init__(self, line: int, default_format: str | None) -> None:
        self.line = line
        self.fields: Json = {}
        """The fields of the conversation's JSON object, other than its messages."""
        self.length = 0
        self.format: str | None = None
        """The format that its messages show, if any of them does."""
        self.left_out: set[str] = set()
        """The fields that did not fit in their message's metadata."""
        self._default_format = default_format
        self._reader = EnvelopeReader()
        self._digest = hashlib.sha256()
        self._spool = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115

    def add(self, line: int, value: Any) -> None:
        try:
            encoded = msgspec.json.encode(self._convert(value))
        except ValueError as error:
            raise FileError(line, str(error)) from None
        except RecursionError:
            raise FileError(line, "This message is nested too deeply.") from None
        self._spool.write(b"%d %b\n" % (line, encoded))
        self.length += 1

    def _convert(self, value: Any) -> Json:
        named = self.fields.get("format")
        named = named if str(named) in FORMATS else self._default_format
        envelope, wrapper = self._reader.read(
            value, any_item=app_fields.has_items(named), exported=EXPORT_MARK in self.fields
        )
        self._digest.update(_SORTED.encode(envelope["message"]))
        self.format = self.format or guess_format(envelope["message"])
        if wrapper is None:
            return envelope
        envelope["message"], own = app_fields.separate(envelope["message"], named or self.format)
        envelope = app_fields.with_metadata(envelope, wrapper, self.left_out)
        return app_fields.with_metadata(envelope, own, self.left_out)

    def messages(self) -> Iterator[FileMessage]:
        self._spool.seek(0)
        for entry in self._spool:
            line, _, envelope = entry.partition(b" ")
            yield FileMessage(int(line), envelope[:-1])

    def fingerprint(self) -> str:
        """A hash of the content, which ignores the file's encoding, spacing and key order."""
        digest = self._digest.copy()
        digest.update(_SORTED.encode(self.fields))
        return digest.hexdigest()[:24]

    def close(self) -> None:
        self._spool.close()

"""One conversation from a file. Its messages wait on disk, as its id may come after them."""

import hashlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import msgspec

from transom.cli.transfer.envelopes import EnvelopeReader, Json, format_of
from transom.cli.transfer.scanner import FileError

_IN_MEMORY = 4 * 2**20
_SORTED = msgspec.json.Encoder(order="sorted")


class FileMessage(NamedTuple):
    line: int
    envelope: bytes


class Conversation:
    def __init__(self, line: int) -> None:
        self.line = line
        self.fields: Json = {}
        """All that its row holds besides the messages."""
        self.length = 0
        self.format: str | None = None
        """What its messages give away."""
        self._reader = EnvelopeReader()
        self._digest = hashlib.sha256()
        self._spool = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def add(self, line: int, value: Any) -> None:
        try:
            envelope = self._reader.envelope(value)
            encoded = msgspec.json.encode(envelope)
        except ValueError as error:
            raise FileError(line, str(error)) from None
        except RecursionError:
            raise FileError(line, "This message is nested too deeply.") from None
        self._spool.write(b"%d %b\n" % (line, encoded))
        self._digest.update(_SORTED.encode(envelope["message"]))
        self.format = self.format or format_of(envelope["message"])
        self.length += 1

    def messages(self) -> Iterator[FileMessage]:
        self._spool.seek(0)
        for entry in self._spool:
            line, _, envelope = entry.partition(b" ")
            yield FileMessage(int(line), envelope[:-1])

    def fingerprint(self) -> str:
        """The same however the file is encoded, spaced or keyed."""
        digest = self._digest.copy()
        digest.update(_SORTED.encode(self.fields))
        return digest.hexdigest()[:24]

    def close(self) -> None:
        self._spool.close()

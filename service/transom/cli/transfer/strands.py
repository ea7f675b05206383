"""Holds a conversation's messages on disk, as its history and its branches."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from transom.cli.transfer.spool import Spool


class FileMessage(NamedTuple):
    """A message's envelope as JSON, and the line of the file on which the message starts."""

    line: int
    envelope: bytes
    name: str
    """What an error calls it, such as "Message 3 of branch 0"."""


class Strand:
    """The messages of the history or of one branch. A conversation's strands share a `spool`."""

    def __init__(self, spool: Spool, branch: int | None = None) -> None:
        self.parent: Strand | None = None
        self.fork = 0
        """How many of the parent's messages come before this strand."""
        self._spool = spool
        self._whose = "" if branch is None else f" of branch {branch}"
        self._offsets = array("q")

    @property
    def length(self) -> int:
        return len(self._offsets)

    def insert(self, index: int, line: int, envelope: bytes) -> None:
        self._offsets.insert(index, self._spool.write(line, envelope))

    def truncate(self, length: int) -> None:
        del self._offsets[length:]

    def read(self, index: int) -> FileMessage:
        line, envelope = self._spool.read(self._offsets[index])
        return FileMessage(line, envelope, f"Message {index + 1}{self._whose}")

    def messages(self, stop: int | None = None) -> Iterator[FileMessage]:
        return map(self.read, range(self.length if stop is None else stop))

    def lineage(self) -> list["Strand"]:
        """The strands that lead to this one, from the history down to itself."""
        strands = [self]
        while parent := strands[-1].parent:
            strands.append(parent)
        return strands[::-1]

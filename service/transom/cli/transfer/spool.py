"""Keeps the parts of a conversation on disk, so that its size does not decide the memory needed."""

import weakref
from os import SEEK_END
from tempfile import SpooledTemporaryFile

SPOOL_BYTES = 4 * 2**20
"""How much is held in memory before it goes to a temporary file."""


class Spool:
    """Pieces of bytes, each with the line that it came from. The file goes when the object does."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, line: int, data: bytes) -> int:
        """Return the offset from which to read it back."""
        offset = self._file.seek(0, SEEK_END)
        self._file.write(b"%d %d\n" % (line, len(data)))
        self._file.write(data)
        return offset

    def read(self, offset: int) -> tuple[int, bytes]:
        self._file.seek(offset)
        line, size = map(int, self._file.readline().split())
        return line, self._file.read(size)

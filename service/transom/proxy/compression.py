"""Decodes a compressed request, and stops as soon as it proves too large."""

import gzip
import zlib
from io import BytesIO

import zstandard

from transom.errors import InvalidRequestError, TooLargeError

_PIECE = 2**20


def decoded(body: bytes, encoding: str, max_bytes: int) -> bytes:
    pieces, size = [], 0
    try:
        with _reader(body, encoding) as reader:
            while piece := reader.read(_PIECE):
                pieces.append(piece)
                if (size := size + len(piece)) > max_bytes:
                    raise TooLargeError(f"A request's body may have {max_bytes} bytes, decoded.")
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise InvalidRequestError(f"The body is not valid {encoding}.") from None
    return b"".join(pieces)


def _reader(body: bytes, encoding: str) -> "gzip.GzipFile | zstandard.ZstdDecompressionReader":
    if encoding in ("gzip", "x-gzip"):
        return gzip.GzipFile(fileobj=BytesIO(body))
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
    raise InvalidRequestError(f"Transom decodes gzip and zstd, but not {encoding!r:.40}.")

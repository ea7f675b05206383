"""Reads an image's width and height from its header, without decoding the rest of its base64.

The `imagesize` package (2.0) would not do. It searches a corrupt JPEG byte by byte to its end, and
it misreads a GIF that is over 32,767 pixels wide and a WebP that has a scaling hint.
"""

import struct
from binascii import a2b_base64

Size = tuple[int, int]

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 1_000


def dimensions(data: str) -> Size | None:
    """The size of a PNG, JPEG, GIF or WebP image in base64, or None if it cannot be _read."""
    if "\n" in data[:200]:  # Wrapped lines would throw the offsets out.
        data = data.replace("\n", "").replace("\r", "")
    try:
        size = _size(data)
    except (ValueError, struct.error):
        return None
    return size if size and min(size) > 0 else None


def _read(data: str, start: int, length: int) -> bytes:
    """Decode `length` bytes from offset `start`. Every four characters hold three bytes."""
    first, skip = divmod(start, 3)
    chunk = data[first * 4 : (first + (skip + length + 2) // 3) * 4]
    return a2b_base64(chunk + "==")[skip : skip + length]


def _size(data: str) -> Size | None:
    head = _read(data, 0, 30)
    if head.startswith(b"\x89PNG\r\n\x1a\n") and head[12:16] == b"IHDR":
        return struct.unpack_from(">II", head, 16)
    if head.startswith((b"GIF87a", b"GIF89a")):
        return struct.unpack_from("<HH", head, 6)
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return _webp(head)
    return _jpeg(data) if head.startswith(b"\xff\xd8") else None


def _webp(head: bytes) -> Size | None:
    match head[12:16]:
        case b"VP8 ":
            width, height = struct.unpack_from("<HH", head, 26)
            return width & 0x3FFF, height & 0x3FFF
        case b"VP8L":
            (bits,) = struct.unpack_from("<I", head, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case b"VP8X":
            across, down = struct.unpack_from("3s3s", head, 24)
            return int.from_bytes(across, "little") + 1, int.from_bytes(down, "little") + 1
    return None


def _jpeg(data: str) -> Size | None:
    """Skip from segment to segment until the frame header, which holds the size."""
    offset = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        lead, marker, length, _, height, width = struct.unpack(">BBHBHH", _read(data, offset, 9))
        if lead != 0xFF:
            return None
        if marker in _JPEG_FRAMES:
            return width, height
        offset += 1 if marker == 0xFF else 2 + length
    return None

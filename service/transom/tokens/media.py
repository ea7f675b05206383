"""Prices images, documents, sound and video. Nothing remote is ever fetched."""

import re
import zlib
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from math import ceil

from transom.messages.content import Media
from transom.tokens.dimensions import dimensions
from transom.tokens.images import ImagePrice

PAGE_TEXT = 1_500
PAGE_PICTURE = (1_275, 1_650)
"""Providers show the model each page twice, as text and as a picture: here US Letter, 150 dpi."""
UNSEEN_PAGES = 10
"""The length assumed for a document that is given only by its URL or id."""
BYTES_PER_PAGE = 10_000
"""Assumed for a document in which no pages can be found."""

TOKENS_PER_SECOND = 32
UNSEEN_SECONDS = 300
LOWEST_BYTE_RATE = 2_000

VIDEO_TOKENS_PER_SECOND = 300
_VIDEO_BASE64_PER_SECOND = 20_000
"""120 kbit/s, which is low for a video, so that its length is overestimated."""

_FILE_FRAMING = 50
_PAGE = re.compile(rb"/Type\s{0,8}/Page(?![A-Za-z])")
_OBJECT_STREAM = re.compile(rb"/ObjStm")
_STREAM_START = re.compile(rb".{0,400}?stream\r?\n", re.DOTALL)
_MAX_OBJECT_STREAMS = 2_000
_MAX_INFLATED_BYTES = 16 * 2**20
_INFLATED_AT_ONCE = 64
_MAX_INFLATION = 64
"""The most bytes that are inflated for each byte of a document. zlib can reach a thousand."""


def price(media: Media, images: ImagePrice, count: Callable[[str], int]) -> int:
    if media.kind == "image":
        return images.tokens(dimensions(media.data) if media.data else None, media.detail)
    if (media.media_type or "").startswith("video/"):
        return VIDEO_TOKENS_PER_SECOND * (video_seconds(media) or UNSEEN_SECONDS)
    data = _decode(media.data)
    if media.kind == "audio" or (media.media_type or "").startswith("audio/"):
        return _FILE_FRAMING + ceil(_seconds(data) * TOKENS_PER_SECOND)
    framing = _FILE_FRAMING + count(media.filename or "")
    if data and (text := _plain_text(data)):
        return framing + count(text)
    return framing + _pages(data) * (PAGE_TEXT + images.tokens(PAGE_PICTURE, "high"))


def video_seconds(video: Media) -> int:
    """Zero if the video is remote."""
    return ceil(len(video.data or "") / _VIDEO_BASE64_PER_SECOND)


def pages_of(media: Media) -> int:
    return _pages(_decode(media.data))


def _decode(data: str | None) -> bytes | None:
    if not data:
        return None
    try:
        return a2b_base64(data + "==")
    except ValueError:
        return data.encode(errors="replace")


def _plain_text(data: bytes) -> str | None:
    try:
        return None if b"%PDF-" in data[:1024] else data.decode()
    except UnicodeDecodeError:
        return None


def _seconds(data: bytes | None) -> float:
    """How long a sound lasts. A WAV file states its byte rate, and any other gets the lowest."""
    if not data:
        return UNSEEN_SECONDS
    rate = 0
    if data.startswith(b"RIFF") and (at := data.find(b"fmt ", 12, 4096)) > 0:
        rate = int.from_bytes(data[at + 16 : at + 20], "little")
    return len(data) / (rate or LOWEST_BYTE_RATE)


def _pages(data: bytes | None) -> int:
    if not data:
        return UNSEEN_PAGES
    pages = sum(len(_PAGE.findall(objects)) for objects in (data, *_packed_objects(data)))
    return pages or ceil(len(data) / BYTES_PER_PAGE)


def _packed_objects(data: bytes) -> Iterator[bytes]:
    """Inflate a PDF's object streams, in which pages may be listed from PDF 1.5 on."""
    room = min(_MAX_INFLATED_BYTES, _MAX_INFLATION * len(data))
    for name in islice(_OBJECT_STREAM.finditer(data), _MAX_OBJECT_STREAMS):
        if start := _STREAM_START.match(data, name.end()):
            objects = _inflated(memoryview(data)[start.end() : start.end() + 2**18], room)
            yield objects
            if (room := room - len(objects)) <= 0:
                return


def _inflated(stream: memoryview, room: int) -> bytes:
    """Up to `room` bytes. What comes before any damage is kept, so that it uses up room too."""
    inflater, objects = zlib.decompressobj(), bytearray()
    with suppress(zlib.error):
        for at in range(0, len(stream), _INFLATED_AT_ONCE):
            objects += inflater.decompress(stream[at : at + _INFLATED_AT_ONCE], room - len(objects))
            if inflater.eof or len(objects) >= room:
                break
    return bytes(objects)

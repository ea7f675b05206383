"""Separates the readable part of a block of unknown type from the base64 inside it."""

import operator
import re
from typing import Any, NamedTuple

from transom.messages.content import Media
from transom.tokens.definitions import MAX_DEPTH

_MIN_BLOB_LENGTH = 128
_BLOB = re.compile(r"(?:data:([\w.+/-]{0,100});base64,)?([\w+/=-]{96})", re.ASCII)
_IMAGE_OPENINGS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
# WAV opens as WebP does, with "RIFF", and says "WAVE" after the length. MP3 opens with "ID3".
_SOUND_OPENING = re.compile(r"UklGR.{7}QVZF|SUQz")
_PDF_OPENING = "JVBERi"
_IMAGE_TYPES = ("image", "input_image", "image_url", "computer_screenshot")


class Contents(NamedTuple):
    """A block in three parts. `rest` is its JSON with the base64 strings emptied."""

    rest: Any
    attachments: list[Media]
    sealed: int
    """The length of the base64 that is no image, sound or file, and is usually encrypted."""


def take_apart(value: Any) -> Contents:
    extractor = _BlobExtractor()
    rest = extractor.visit(value, 0)
    return Contents(rest, extractor.attachments, extractor.sealed)


class _BlobExtractor:
    """Walks a JSON value, and collects the base64 strings that it takes out."""

    def __init__(self) -> None:
        self.attachments: list[Media] = []
        self.sealed = 0

    def visit(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            return value if len(value) < _MIN_BLOB_LENGTH else self._string(value)
        if isinstance(value, list) and depth < MAX_DEPTH:
            items = [self.visit(item, depth + 1) for item in value]
            return value if all(map(operator.is_, items, value)) else items
        if isinstance(value, dict) and depth < MAX_DEPTH:
            return self._object(value, depth)
        return value

    def _object(self, value: dict[str, Any], depth: int) -> dict[str, Any]:
        before = len(self.attachments)
        rest = {key: self.visit(item, depth + 1) for key, item in value.items()}
        if value.get("type") in _IMAGE_TYPES and len(self.attachments) == before:
            self.attachments.append(Media("image"))
        # A copy of what is unchanged would double the memory that a large block takes.
        return value if all(map(operator.is_, rest.values(), value.values())) else rest

    def _string(self, text: str) -> str:
        blob = _BLOB.match(text)
        if blob is None or " " in text:
            return text
        data = text[blob.start(2) :]
        if _SOUND_OPENING.match(data):
            self.attachments.append(Media("audio", data=data))
        elif data.startswith(_IMAGE_OPENINGS):
            self.attachments.append(Media("image", data=data))
        elif blob[1] or data.startswith(_PDF_OPENING):
            self.attachments.append(Media("file", media_type=blob[1], data=data))
        else:
            self.sealed += len(data)
        return ""

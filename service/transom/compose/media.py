"""Measures the images, files and sounds in one message, and puts markers in their place."""

import re
from collections import Counter
from typing import TypeAlias

from msgspec import Struct

from transom.messages.content import Body, Media, Message
from transom.messages.dialects import DIALECTS
from transom.messages.formats.base import Format
from transom.messages.media_limits import MediaLimits
from transom.tokens.dimensions import dimensions

KINDS = frozenset(("image", "file", "audio"))
_ALL_LIMITS = frozenset(dialect.media for dialect in DIALECTS.values())
# How each type of image begins in base64. A WebP file has its length before its name.
_SIGNATURES = {
    "image/png": re.compile("iVBORw0KGg"),
    "image/jpeg": re.compile("/9j/"),
    "image/gif": re.compile("R0lGOD"),
    "image/webp": re.compile(".{12}RUJQVlA4"),
    "image/bmp": re.compile("Qk.{6}AAAA"),
    "image/tiff": re.compile("SUkqA|TU0AK"),
    "image/svg+xml": re.compile("PHN2Z"),
}

MediumKey: TypeAlias = tuple[bool, int]
"""Names a medium within its message: whether it is in a tool's result, and its index among those
that are, or among those that are not. So clearing the results leaves the others' keys unchanged."""


class Measure(Struct, frozen=True, gc=False):
    """What a provider's caps go by. Sizes are 0 for a medium that is not inline."""

    kind: str
    is_document: bool
    length: int
    """The length of its base64."""
    width: int
    height: int

    @classmethod
    def of(cls, media: Media) -> "Measure":
        data = media.data or ""
        size = dimensions(data) if data and media.kind == "image" else None
        is_document = media.kind == "file" and not (media.media_type or "").startswith("video/")
        return cls(media.kind, is_document, len(data), *size or (0, 0))

    def exceeds(self, limits: MediaLimits) -> bool:
        """Whether the provider would refuse it even with nothing else in the request."""
        file_bytes = self.length * 3 // 4 - 2  # Up to two bytes are padding.
        return (
            self.length > limits.request_bytes
            or (self.is_document and file_bytes > limits.document_bytes)
            or (self.kind == "image" and file_bytes > limits.image_bytes)
            or max(self.width, self.height) > limits.side
            or self.width * self.height > limits.pixels
        )


def is_refused_by_some(media: Media) -> bool:
    measure = Measure.of(media)
    return any(measure.exceeds(each) or not takes_type(each, media) for each in _ALL_LIMITS)


def corrected_type(media: Media) -> str | None:
    """The type of an inline image whose label says something else."""
    if media.kind != "image" or media.data is None or media.media_type is None:
        return None
    found = (name for name, signature in _SIGNATURES.items() if signature.match(media.data))
    return next((name for name in found if name != media.media_type), None)


def takes_type(limits: MediaLimits, media: Media) -> bool:
    """False for an inline image that is empty, or known to be of a type that is not taken."""
    if limits.image_types is None or media.kind != "image" or media.data is None:
        return True
    true_type = corrected_type(media) or media.media_type
    return bool(media.data) and (true_type is None or true_type in limits.image_types)


def replaceable(body: Body, message: Message, format: Format) -> dict[MediumKey, Media]:
    """The media of a message that a marker can replace. A named document of text is one too."""
    found = [media for media in message.media if media.block is not None]
    blocks = {id(media.block) for media in found}
    named = format.named_documents(body)
    found += [Media("file", block=block) for block, _ in named if id(block) not in blocks]
    results = (result for result in message.results if result.content_slot)
    in_results = {id(part) for result in results for part in result.parts}
    placed, seen = {}, Counter[bool]()
    for media in found:
        clears = id(media) in in_results
        placed[clears, seen[clears]] = media
        seen[clears] += 1
    return placed


def marker(kind: str) -> str:
    return f"[{kind} left out]"


def leave_out(media: Media, format: Format) -> None:
    """Replace a medium by a marker, in the JSON that it was read from."""
    if media.marker_slot is not None:
        media.marker_slot.set(marker(media.kind))
    elif media.block is not None:
        media.block.clear()
        media.block.update(format.text_block(marker(media.kind)))

"""Measures the images, files and sounds in one message, and puts markers in their place."""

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

Place: TypeAlias = tuple[bool, int]
"""Whether clearing results removes a medium, and its index among those for which that is so."""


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


def is_too_large_for_some(media: Media) -> bool:
    return any(map(Measure.of(media).exceeds, _ALL_LIMITS))


def replaceable(body: Body, message: Message, format: Format) -> dict[Place, Media]:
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

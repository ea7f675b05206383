"""The caps that a provider puts on the media and the bytes of one request."""

from typing import Final

from msgspec import Struct

MB: Final = 10**6
"""Providers do not say which megabyte they mean, so this is the smaller."""
WEB_IMAGES: Final = frozenset(("image/png", "image/jpeg", "image/gif", "image/webp"))
_ANY: Final = 2**62


class MediaLimits(Struct, frozen=True, kw_only=True):
    # One image or document. Bytes are those of the file, before base64.
    image_bytes: float = _ANY
    document_bytes: float = _ANY
    side: int = _ANY
    pixels: int = _ANY
    image_types: frozenset[str] | None = None

    # A whole request.
    images: int = _ANY
    long_context_images: int | None = None
    """What `images` is for a model that takes more than 200,000 tokens, if that differs."""
    documents: int = _ANY
    images_and_documents: int = _ANY
    many_images: int = _ANY
    side_among_many: int = _ANY
    """The longest side that any image may have once there are more than `many_images`."""
    request_bytes: int = _ANY

    def images_for(self, input_limit: int | None) -> int:
        is_long = (input_limit or 0) > 200_000
        return (is_long and self.long_context_images) or self.images


NO_LIMITS: Final = MediaLimits()

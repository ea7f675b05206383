"""What an image of a given size costs. An unknown size costs the model's maximum.

The reprs of these classes go into counters' stamps, so their names and fields must not change.
"""

from math import ceil
from typing import NamedTuple, Protocol

from transom.tokens import model_names
from transom.tokens.dimensions import Size


class ImagePrice(Protocol):
    def tokens(self, size: Size | None, detail: str | None) -> int: ...


class Tiles(NamedTuple):
    """OpenAI's older price: a base, plus so much for each 512-pixel tile of the scaled image."""

    base: int
    tile: int

    def tokens(self, size: Size | None, detail: str | None) -> int:
        if detail == "low":
            return self.base
        short, long = sorted(size or (768, 2048))
        scale = min(1, 2048 / long, 768 / short)
        return self.base + self.tile * _cells(short * scale, 512) * _cells(long * scale, 512)


class Patches(NamedTuple):
    """OpenAI's newer price: the image's 32-pixel patches, at most `budget`, times `multiplier`."""

    multiplier: float
    budget: int
    original: int | None = None
    """The budget at `detail: original`, on models that have it."""
    original_by_default: bool = False

    def tokens(self, size: Size | None, detail: str | None) -> int:
        full = detail == "original" or (self.original_by_default and detail not in ("low", "high"))
        patches = self.original if full and self.original else self.budget
        if size:
            patches = min(patches, _cells(size[0], 32) * _cells(size[1], 32))
        return _cells(patches * self.multiplier, 1) + 2


class Squares(NamedTuple):
    """Claude's price: the scaled image's 28-pixel squares, at most `budget`.

    Five per cent and a few tokens are added, because recorded requests cost that much more.
    """

    longest_edge: int
    budget: int

    def tokens(self, size: Size | None, detail: str | None) -> int:
        squares = self.budget
        if size:
            scale = min(1, self.longest_edge / max(size))
            squares = min(squares, _cells(size[0] * scale, 28) * _cells(size[1] * scale, 28))
        return ceil(squares * 1.05) + 4


class Dearest(NamedTuple):
    """The price for an unknown model: Claude's highest, and at least `floor`.

    The floor is there because some providers charge a flat rate however small the image.
    """

    floor: int = 1_200

    def tokens(self, size: Size | None, detail: str | None) -> int:
        return max(self.floor, LARGE_SQUARES.tokens(size, detail))


SQUARES = Squares(1_568, 1_568)
LARGE_SQUARES = Squares(2_576, 4_784)

# By the start of the model's name. The first match applies.
_OPENAI: dict[str, ImagePrice] = {
    "gpt-4o-mini": Tiles(2_833, 5_667),
    "gpt-4.1-mini": Patches(1.62, 6_144),
    "gpt-4.1-nano": Patches(2.46, 1_536),
    "gpt-5-mini": Patches(1.2, 1_536),
    "gpt-5-nano": Patches(1.5, 1_536),
    "gpt-5.1-codex-mini": Patches(1.62, 1_536),
    "o4-mini": Patches(1.72, 1_536),
    "codex-mini": Patches(1.72, 1_536),
    "o": Tiles(75, 150),
}
# For other names, by the first GPT version that has the price.
_OPENAI_SINCE: dict[model_names.Version, ImagePrice] = {
    (5, 6): Patches(1.2, 2_500, 30_000, original_by_default=True),
    (5, 5): Patches(1.2, 2_500, 10_000, original_by_default=True),
    (5, 4): Patches(1.2, 2_500, 10_000),
    (5, 2): Patches(1.2, 6_144),
    (5, 0): Tiles(70, 140),
    (0, 0): Tiles(85, 170),
}


def openai_price(name: str) -> ImagePrice:
    for start, price in _OPENAI.items():
        if name.startswith(start):
            return price
    version = model_names.gpt_version(name) or (0, 0)
    return next(price for since, price in _OPENAI_SINCE.items() if version >= since)


def _cells(length: float, side: int) -> int:
    """How many cells of size `side` it takes to cover `length`."""
    # Rounded first, so that the error in a float such as 1024.0000001 costs nothing.
    return max(1, ceil(round(length / side, 6)))

"""Smooth-edged shapes and text, drawn by Pillow. Coordinates are pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFont import FreeTypeFont, ImageFont

Colour = tuple[int, int, int]
Point = Sequence[float] | NDArray[np.float64]

ZOOM = 2  # Pillow smooths no edges, so shapes are drawn larger and then reduced
LAYERS = 8  # translucent copies of a shape that make it fade


class Canvas:
    """Shapes over an RGB picture."""

    def __init__(self, ground: Image) -> None:
        from PIL import Image, ImageDraw

        self._large = ground.resize((ZOOM * ground.width, ZOOM * ground.height), Image.Resampling.NEAREST)
        self._pen = ImageDraw.Draw(self._large, "RGBA")

    def picture(self) -> Image:
        return self._large.reduce(ZOOM)

    def disc(self, at: Point, radius: float, colour: Colour, opacity: float = 1, blur: float = 0) -> None:
        """Draw a filled circle whose edge fades over `blur` pixels."""
        radii = radius + blur * np.linspace(-0.5, 0.5, LAYERS) if blur else [radius]
        for one in radii:
            self._pen.ellipse(_bounds(at, one), _ink(colour, opacity, len(radii)))

    def ring(self, at: Point, radius: float, width: float, colour: Colour, share: float = 1) -> None:
        """Draw a circle's outline, or a `share` of it clockwise from the top."""
        if share > 0:
            self._pen.arc(_bounds(at, radius + width / 2), -90, 360 * share - 90, colour, round(ZOOM * width))

    def box(self, at: Point, half: float, colour: Colour, opacity: float = 1) -> None:
        self._pen.rectangle(_bounds(at, half), _ink(colour, opacity))

    def diamond(self, at: Point, half: float, colour: Colour) -> None:
        self._pen.regular_polygon((ZOOM * at[0], ZOOM * at[1], ZOOM * half), 4, 45, colour)

    def line(self, start: Point, end: Point, width: float, colour: Colour, opacity: float = 1) -> None:
        self._pen.line([ZOOM * float(x) for x in (*start, *end)], _ink(colour, opacity), round(ZOOM * width))

    def cross(self, at: Point, half: float, width: float, colour: Colour, upright: bool = False) -> None:
        """Draw an ×, or a + if upright."""
        half += width / 3
        for x, y in ((half, 0), (0, half)) if upright else ((half, half), (half, -half)):
            self.line((at[0] - x, at[1] - y), (at[0] + x, at[1] + y), width, colour)

    def cone(self, at: Point, yaw: float, field_of_view: float, reach: float, colour: Colour) -> None:
        """Draw a wedge that fades with distance. Angles are degrees, anticlockwise from the right."""
        start, ink = -yaw - field_of_view / 2, _ink(colour, 0.5, LAYERS)
        for layer in range(LAYERS):
            self._pen.pieslice(_bounds(at, reach * (layer + 0.5) / LAYERS), start, start + field_of_view, ink)


def _bounds(at: Point, half: float) -> list[int]:
    """Return the first and last pixels of a square."""
    size = max(round(2 * ZOOM * half), 1)
    left, top = (round(ZOOM * x - size / 2) for x in at)
    return [left, top, left + size - 1, top + size - 1]


def _ink(colour: Colour, opacity: float, layers: int = 1) -> tuple[int, int, int, int]:
    """Return the RGBA of which `layers` coats add up to `opacity`."""
    return (*colour, round(255 * (1 - (1 - opacity) ** (1 / layers))))


def text(picture: Image, at: Point, words: str, size: int, colour: Colour) -> None:
    """Write one line, centred on a point."""
    mask = _text_mask(words, size)
    picture.paste(colour, (round(at[0] - mask.width / 2), round(at[1] - mask.height / 2)), mask)


@lru_cache
def font_of(size: int) -> FreeTypeFont | ImageFont:
    """Return the font that comes with matplotlib, found without importing it.

    Pillow's own has few letters.
    """
    from PIL import ImageFont

    spec = find_spec("matplotlib")
    file = Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf" if spec and spec.origin else None
    return ImageFont.truetype(file, size) if file and file.is_file() else ImageFont.load_default(size)


@lru_cache(maxsize=512)
def _text_mask(words: str, size: int) -> Image:
    from PIL import Image, ImageDraw

    font, words = font_of(size), " ".join(words.splitlines())
    mask = Image.new("L", (math.ceil(font.getlength(words)) + 2, math.ceil(size * 1.3)))
    ImageDraw.Draw(mask).text((1, 0), words, fill=255, font=font)
    return mask

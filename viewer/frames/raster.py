"""Smooth-edged shapes, blended in place into an (H, W, 3) uint8 image. Coordinates are pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Colour = tuple[int, int, int]
Point = Sequence[float] | NDArray[Any]


def disc(image: Image, at: Point, radius: float, colour: Colour, opacity: float = 1, blur: float = 1) -> None:
    """A filled circle whose edge fades over `blur` pixels."""
    patch, dx, dy = _patch(image, at, radius + blur, radius + blur)
    _blend(patch, np.clip((radius - np.hypot(dx, dy)) / blur + 0.5, 0, 1) * opacity, colour)


def ring(image: Image, at: Point, radius: float, width: float, colour: Colour, share: float = 1) -> None:
    """A circle's outline, or a `share` of it clockwise from the top."""
    patch, dx, dy = _patch(image, at, radius + width, radius + width)
    inside = np.clip(width / 2 + 0.5 - np.abs(np.hypot(dx, dy) - radius), 0, 1)
    _blend(patch, inside * (np.arctan2(dx, -dy) % math.tau <= share * math.tau), colour)


def box(image: Image, at: Point, half: float, colour: Colour, opacity: float = 1) -> None:
    """A filled square."""
    patch, dx, dy = _patch(image, at, half, half)
    _blend(patch, np.clip(half + 0.5 - np.maximum(abs(dx), abs(dy)), 0, 1) * opacity, colour)


def diamond(image: Image, at: Point, half: float, colour: Colour) -> None:
    """A filled square that stands on a corner."""
    patch, dx, dy = _patch(image, at, half, half)
    _blend(patch, np.clip((half - abs(dx) - abs(dy)) * math.sqrt(0.5) + 0.5, 0, 1), colour)


def line(image: Image, start: Point, end: Point, width: float, colour: Colour, opacity: float = 1) -> None:
    """A segment with round ends."""
    x, y = float(end[0] - start[0]) / 2, float(end[1] - start[1]) / 2
    patch, dx, dy = _patch(image, (start[0] + x, start[1] + y), abs(x) + width, abs(y) + width)
    along = np.clip((dx * x + dy * y) / max(x * x + y * y, 1e-9), -1, 1)
    away = np.hypot(dx - along * x, dy - along * y)
    _blend(patch, np.clip(width / 2 + 0.5 - away, 0, 1) * opacity, colour)


def cross(image: Image, at: Point, half: float, width: float, colour: Colour, upright: bool = False) -> None:
    """An ×, or a + if upright."""
    for x, y in ((half, 0), (0, half)) if upright else ((half, half), (half, -half)):
        line(image, (at[0] - x, at[1] - y), (at[0] + x, at[1] + y), width, colour)


def cone(image: Image, at: Point, yaw: float, field_of_view: float, reach: float, colour: Colour) -> None:
    """A wedge that fades with distance. Angles are degrees, anticlockwise from the right."""
    patch, dx, dy = _patch(image, at, reach, reach)
    distance = np.hypot(dx, dy)
    off = np.abs((np.arctan2(-dy, dx) - math.radians(yaw) + math.pi) % math.tau - math.pi)
    inside = np.clip((math.radians(field_of_view) / 2 - off) * distance + 0.5, 0, 1)
    _blend(patch, inside * np.clip(1 - distance / reach, 0, 1) * 0.6, colour)


def text(image: Image, at: Point, words: str, size: int, colour: Colour, opacity: float = 1) -> None:
    """Text centred on a point."""
    mask = text_mask(words, size)
    left, top = round(at[0] - mask.shape[1] / 2), round(at[1] - mask.shape[0] / 2)
    mask = mask[max(-top, 0) :, max(-left, 0) :]
    patch = image[max(top, 0) :, max(left, 0) :][: mask.shape[0], : mask.shape[1]]
    _blend(patch, mask[: patch.shape[0], : patch.shape[1]] * opacity, colour)


@lru_cache
def font_of(size: int) -> Any:
    """The font that comes with matplotlib, found without importing it. Pillow's own has few letters."""
    from PIL import ImageFont

    spec = find_spec("matplotlib")
    file = Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf" if spec and spec.origin else None
    return ImageFont.truetype(file, size) if file and file.is_file() else ImageFont.load_default(size)


@lru_cache(maxsize=512)
def text_mask(words: str, size: int) -> NDArray[np.float32]:
    """How much of each pixel a line of text covers."""
    from PIL import Image as Picture
    from PIL import ImageDraw

    font = font_of(size)
    words = " ".join(words.splitlines())
    picture = Picture.new("L", (math.ceil(font.getlength(words)) + 2, math.ceil(size * 1.3)))
    ImageDraw.Draw(picture).text((1, 0), words, fill=255, font=font)
    return np.asarray(picture, dtype=np.float32) / np.float32(255)


def _patch(image: Image, at: Point, half_width: float, half_height: float) -> tuple[Image, Any, Any]:
    """The part of the image around a point, and its pixels' offsets from that point."""
    x, y = float(at[0]), float(at[1])
    left, top = max(int(x - half_width) - 1, 0), max(int(y - half_height) - 1, 0)
    patch = image[top : max(int(y + half_height) + 2, 0), left : max(int(x + half_width) + 2, 0)]
    dx = np.arange(patch.shape[1], dtype=np.float32) + (left + 0.5 - x)
    dy = np.arange(patch.shape[0], dtype=np.float32) + (top + 0.5 - y)
    return patch, dx[None, :], dy[:, None]


def _blend(patch: Image, coverage: Any, colour: Colour) -> None:
    touched = coverage > 0
    old = patch[touched].astype(np.float32)
    patch[touched] = old + (np.array(colour, np.float32) - old) * coverage[touched][:, None] + 0.5

"""Ground from a picture: light pixels are floor, and dark or transparent ones are wall."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..._base.errors import InputError
from ..limits import MAX_COORDINATE, MAX_PIXELS, read_bytes
from .ground import Ground, check_samples, firm_ground

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


def read_floor_plan(path: Path, scale: float | None, corner: Sequence[float], spacing: float) -> Ground:
    """Read an image of the floor, at `scale` world units a pixel. `corner` is the top left's (x, y)."""
    light = _light_pixels(path)
    if scale is None or not 0 < scale <= MAX_COORDINATE:
        raise InputError(
            f"{path}: a floor plan needs --plan-scale, the world units that a pixel covers. "
            "A player is 32 units wide, and a metre is about 40."
        )
    if len(corner) != 2 or not (np.abs(corner) <= MAX_COORDINATE).all():
        raise InputError(f"{path}: the plan's origin must be X,Y within ±{MAX_COORDINATE:,.0f}.")
    if not light.any():
        raise InputError(f"{path} has no floor. Draw the floor white and the walls black.")
    check_samples(light.size * (scale / spacing) ** 2 / 4, str(path))

    floor = light[::-1].T  # [x, y], north up
    low = np.array([corner[0], corner[1] - scale * floor.shape[1]])
    first = np.ceil(low / spacing)
    for axis in range(2):
        floor = _resample(floor, axis, first[axis] * spacing - low[axis], spacing, scale)
    if not floor.any():
        raise InputError(
            f"{path}: at a scale of {scale:g} the floor is too small to stand on. Raise --plan-scale."
        )
    check_samples(floor.sum(), str(path))
    number = np.full(floor.shape, -1)
    number[floor] = np.arange(floor.sum())
    # Joining only along the axes keeps a thin diagonal line a wall.
    sides = ((number[1:], number[:-1]), (number[:, 1:], number[:, :-1]))
    paths = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in sides])
    points = np.pad((np.argwhere(floor) + first + 0.5) * spacing, ((0, 0), (0, 1)))
    return firm_ground(points, np.full(len(points), -1), paths[(paths >= 0).all(axis=1)])


def _resample(floor: np.ndarray, axis: int, start: float, spacing: float, scale: float) -> np.ndarray:
    """Along one axis, from pixels of `scale` to squares of `spacing`: floor only where all of it is."""
    count = int((floor.shape[axis] * scale - start) / spacing + 1e-6)
    edges = (start + spacing * np.arange(max(count, 0) + 1)) / scale
    walls = np.insert(np.cumsum(~floor, axis=axis, dtype=np.int32), 0, 0, axis=axis)
    before = np.floor(edges[:-1] + 1e-6).astype(np.intp)
    after = np.minimum(np.ceil(edges[1:] - 1e-6).astype(np.intp), floor.shape[axis])
    return walls.take(after, axis) == walls.take(before, axis)


def _light_pixels(path: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    data = read_bytes(path, "floor plan image")
    too_large = f"{path} has more than the limit of {MAX_PIXELS:,} pixels. Scale it down."
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=FORMATS) as opened,
        ):
            if opened.width * opened.height > MAX_PIXELS:
                raise InputError(too_large)
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I"):  # 16 bits, which converting would clip
                return np.asarray(image) >= 2**15
            grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")) >= 128, 2, 0)
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{path} is not an image, or is cut short. Save the plan as PNG.") from None
    # Black lines on a transparent sheet have no white: there the sheet is the floor.
    return grey & alpha if (grey & alpha).any() else ~alpha

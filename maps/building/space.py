"""Open space with no model of the walls: a first guess from the floors, which `carving` improves."""

from dataclasses import dataclass

import numpy as np

from ..._base.compiled import inline, kernel
from ..._base.errors import InputError
from ..._base.progress import progress
from ..geometry import SKY
from ..limits import MAX_VOXELS

VOXEL_HEIGHT = 8.0
AROUND, ABOVE = 48.0, 160.0  # of space that is kept beside and over the floors
HEADROOM = 72.0  # the least that two floors of one spot are apart
SLAB = 16.0  # the thickness of a floor that has another beneath it
THICKEST_WALL = 96.0  # of an upper floor, that is still told from a stairwell or a yard
MOST_FLOORS, MOST_SPANS = 6, 8
UNIT, FIXED = 256, 100 * 256  # a clearance of one world unit; and that of where players stand, which stays
# The first guess of clearance. These were chosen on held-out training matches.
SLACK = 2.0  # by which walls stand further off than the margin
DEPTH, DEEPER = 12.0, 1 / 32  # inside a wall it falls to -DEPTH at once, and then slowly
LOW_COVER, HIGHEST_COVER = 0.03, 120.0  # it rises with the height above the eyes, as far as this
ROOM, ROOF, LEAST_ROOM = 8.0, 0.065, -0.5  # over the players' heads it falls from ROOM, to a likely roof


@dataclass(frozen=True)
class Space:
    clearance: np.ndarray  # (x, y, z) i2 in UNITs: about how far each voxel is from being shut, or open
    low: np.ndarray  # (3,) the corner of the first voxel
    voxel: np.ndarray  # (3,) the size of each

    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the open voxels as the `spans` and `frame` of a `Geometry`."""
        spans = np.full((MOST_SPANS, *self.clearance.shape[:2], 2), SKY, np.int16)
        layers = _list_spans(self.clearance, spans)
        return spans[:layers].copy(), np.append(self.low, self.voxel[0]).astype(np.float32)


def space_over(floor: np.ndarray, air: np.ndarray, margin: float, spacing: float, source: str) -> Space:
    """Guess the space above points of floor (n, 3), whose walls stand `margin` further out.

    `air` holds the points that players' feet pass through on ladders and in jumps.
    """
    from scipy.ndimage import distance_transform_edt

    voxel, around = np.array([spacing, spacing, VOXEL_HEIGHT]), np.array([AROUND, AROUND, 0.0])
    low = (np.floor((floor.min(axis=0) - around) / voxel) - 1) * voxel
    shape = ((floor.max(axis=0) + around + (0, 0, ABOVE) - low) / voxel).astype(np.intp) + 2
    working = 8 * MOST_FLOORS  # voxels a pixel, for four tables of heights
    if np.prod(shape + (0, 0, working), dtype=float) > MAX_VOXELS or shape[2] * VOXEL_HEIGHT >= SKY:
        raise InputError(
            f"{source}: the map spans {' by '.join(f'{size:,.0f}' for size in shape * voxel)} units, "
            "too much to trace sight through. Check its units, or use larger cells."
        )
    floors = _stack_floors((floor - low) / (spacing, spacing, 1), shape)
    ceilings = np.append(floors[..., 1:], np.full((*shape[:2], 1), np.nan, np.float32), axis=2) - SLAB
    _close_shafts(floors, ceilings.copy(), ceilings, round(THICKEST_WALL / spacing))
    clear = np.zeros(shape, bool)
    _open_spans(floors, ceilings, clear)
    x, y, z = np.clip((air - low) // voxel, 0, shape - 1).astype(np.intp).T
    for rise in range(round(HEADROOM / VOXEL_HEIGHT)):
        clear[x, y, np.minimum(z + rise, shape[2] - 1)] = True
    clearance, heights = np.full(shape, -FIXED, np.int16), np.zeros(shape[:2])
    for level in progress(range(shape[2]), "Guessing walls"):
        heights = (heights + VOXEL_HEIGHT) * clear[..., level]
        if heights.any():
            away, nearest = distance_transform_edt(heights == 0, spacing, return_indices=True)
            guess = _first_guess(away, heights[tuple(nearest)] - VOXEL_HEIGHT / 2, margin)
            clearance[..., level] = np.clip(np.rint(guess * UNIT), -FIXED, FIXED)
    return Space(clearance, low, voxel)


def _first_guess(away: np.ndarray, height: np.ndarray, margin: float) -> np.ndarray:
    """Return the clearance of voxels `away` from the nearest floor's space, and `height` above it."""
    beside = np.maximum(margin + SLACK - away, -DEPTH - DEEPER * away)
    beside += LOW_COVER * np.clip(height - HEADROOM + VOXEL_HEIGHT, 0, HIGHEST_COVER)
    overhead = np.clip(ROOM - ROOF * (height - HEADROOM), LEAST_ROOM, ROOM)
    guess = np.minimum(np.where(away == 0, ROOM, beside), overhead)
    return np.where((away == 0) & (height < HEADROOM), np.inf, guess)


def _stack_floors(floor: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Return (x, y, floors) heights from the lowest up, then NaN. Of two close heights, the higher counts."""
    pixel = floor[:, 0].astype(np.intp) * shape[1] + floor[:, 1].astype(np.intp)
    order = np.lexsort((floor[:, 2], pixel))
    pixel, height = pixel[order], floor[order, 2]
    top = np.r_[(np.diff(pixel) > 0) | (np.diff(height) >= HEADROOM), True]
    pixel, height = pixel[top], height[top]
    layer = np.minimum(np.arange(len(pixel)) - np.searchsorted(pixel, pixel), MOST_FLOORS - 1)
    floors = np.full((shape[0] * shape[1], MOST_FLOORS), np.nan, np.float32)
    floors[pixel, layer] = height
    return floors.reshape(*shape[:2], MOST_FLOORS)


@kernel
def _close_shafts(floors: np.ndarray, known: np.ndarray, ceilings: np.ndarray, reach: int) -> None:
    """Roof over narrow gaps in a ceiling. Each is a wall of the floor above, and not a shaft."""
    for x in range(reach, floors.shape[0] - reach):
        for y in range(reach, floors.shape[1] - reach):
            for layer in range(MOST_FLOORS):
                height = floors[x, y, layer]
                if np.isnan(height):
                    break
                below = np.inf if np.isnan(known[x, y, layer]) else known[x, y, layer] - HEADROOM
                for dx in range(2):
                    ahead = _next_ceiling(floors, known, x, y, dx, 1 - dx, reach, height, below)
                    behind = _next_ceiling(floors, known, x, y, -dx, dx - 1, reach, height, below)
                    if abs(ahead - behind) < HEADROOM:
                        ceilings[x, y, layer] = max(ahead, behind)


@inline
def _next_ceiling(
    floors: np.ndarray,
    ceilings: np.ndarray,
    x: int,
    y: int,
    dx: int,
    dy: int,
    reach: int,
    height: float,
    below: float,
) -> float:
    """Find the first ceiling lower than `below`, in one direction, over the floor at `height`."""
    for _ in range(reach):
        x, y = x + dx, y + dy
        for layer in range(MOST_FLOORS):
            if abs(floors[x, y, layer] - height) < HEADROOM and ceilings[x, y, layer] < below:
                return ceilings[x, y, layer]
    return np.nan


@kernel
def _open_spans(floors: np.ndarray, ceilings: np.ndarray, clear: np.ndarray) -> None:
    for x in range(floors.shape[0]):
        for y in range(floors.shape[1]):
            for layer in range(MOST_FLOORS):
                if np.isnan(floors[x, y, layer]):
                    break
                top = clear.shape[2]
                if not np.isnan(ceilings[x, y, layer]):
                    top = int(ceilings[x, y, layer] / VOXEL_HEIGHT)
                for z in range(int(floors[x, y, layer] / VOXEL_HEIGHT + 0.5), top):
                    clear[x, y, z] = True


@kernel
def _list_spans(clearance: np.ndarray, spans: np.ndarray) -> int:
    """Returns how many layers of `spans` are in use."""
    layers = 1
    for x in range(clearance.shape[0]):
        for y in range(clearance.shape[1]):
            layer, was_open = 0, False
            for z in range(clearance.shape[2]):
                if (clearance[x, y, z] > 0) != was_open and layer < len(spans):
                    spans[layer, x, y, int(was_open)] = z * VOXEL_HEIGHT
                    layers = max(layers, layer + 1)
                    layer, was_open = layer + was_open, not was_open
    return layers

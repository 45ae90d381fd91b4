"""Sight with no model of the walls: open space is guessed from the floors, and rays are traced through it."""

from dataclasses import dataclass

import numpy as np

from ..._base.compiled import inline, kernel
from ..._base.errors import InputError
from ..._base.progress import progress
from ..limits import MAX_VOXELS
from .ground import subdivide

EYE_HEIGHT = 64.0
VOXEL_HEIGHT = 8.0
SKY = 128.0  # of space kept above the highest floor
HEADROOM = 72.0  # the least that two floors of one spot are apart
SLAB = 16.0  # the thickness of a floor that has another beneath it
THICKEST_WALL = 64.0  # of an upper floor, that is still told from a stairwell or a yard
SAME_FLOOR = 128.0  # a floor is not widened over another that is this close in height
MOST_FLOORS = 6
CARVED = range(-1, 4)  # voxels about a line of sight: what blocked it was a low obstacle, so more goes above


@dataclass(frozen=True)
class Space:
    clear: np.ndarray  # (x, y, z) bool
    low: np.ndarray  # (3,) the corner of the first voxel
    voxel: np.ndarray  # (3,) the size of each

    def carve(self, start: np.ndarray, end: np.ndarray) -> None:
        """Clear the lines (n, 3) along which somebody was seen to see."""
        points, _ = subdivide((start - self.low) / self.voxel, (end - self.low) / self.voxel, 0.5)
        at = np.floor(points).astype(np.intp)
        x, y, z = at[((at >= 0) & (at < self.clear.shape)).all(axis=1)].T
        for rise in CARVED:
            self.clear[x, y, np.clip(z + rise, 0, self.clear.shape[2] - 1)] = True

    def sight(self, eyes: np.ndarray, needed: int) -> np.ndarray:
        """Find, for each pair of cells, whether `needed` rays between their eyes (cells, k, 3) are clear."""
        seen = np.eye(len(eyes), dtype=bool)
        at = np.ascontiguousarray(
            np.clip((eyes - self.low) / self.voxel, 0, np.array(self.clear.shape) - 1e-3)
        )
        for cell in progress(range(len(eyes)), "Tracing sight"):
            _trace_row(self.clear, at, cell, needed, seen)
        return seen


def space_over(floor: np.ndarray, margin: float, spacing: float, source: str) -> Space:
    """Return the space above points of floor (n, 3), widened by `margin` to where the walls should be."""
    voxel = np.array([spacing, spacing, VOXEL_HEIGHT])
    low = (np.floor((floor.min(axis=0) - margin) / voxel) - 1) * voxel
    shape = ((floor.max(axis=0) + np.array([margin, margin, SKY]) - low) / voxel).astype(np.intp) + 2
    working = 16 * MOST_FLOORS  # bytes a pixel, for four tables of heights
    if np.prod(shape + (0, 0, working), dtype=float) > MAX_VOXELS:
        raise InputError(
            f"{source}: the map spans {' by '.join(f'{size:,.0f}' for size in shape * voxel)} units, "
            "too much to trace sight through. Check its units, or use larger cells."
        )
    floors = _stack_floors((floor - low) / (spacing, spacing, 1), shape)
    for turn in range(round(margin / spacing)):
        _widen(floors.copy(), floors, turn % 2 == 1)
    floors.sort(axis=2)
    ceilings = np.append(floors[..., 1:], np.full((*shape[:2], 1), np.nan, np.float32), axis=2) - SLAB
    _close_shafts(floors, ceilings.copy(), ceilings, round(THICKEST_WALL / spacing))
    clear = np.zeros(shape, bool)
    _open_spans(floors, ceilings, clear)
    return Space(clear, low, voxel)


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
def _widen(before: np.ndarray, floors: np.ndarray, diagonally: bool) -> None:
    """Extend every floor by a pixel, to wherever there is none at about its height."""
    for x in range(1, before.shape[0] - 1):
        for y in range(1, before.shape[1] - 1):
            for way in range(9):
                if way % 2 == 0 and not diagonally:
                    continue
                for height in before[x + way // 3 - 1, y + way % 3 - 1]:
                    if np.isnan(height):
                        break
                    for layer in range(MOST_FLOORS):
                        if np.isnan(floors[x, y, layer]):
                            floors[x, y, layer] = height
                            break
                        if abs(floors[x, y, layer] - height) < SAME_FLOOR:
                            if np.isnan(before[x, y, layer]):
                                floors[x, y, layer] = min(floors[x, y, layer], height)
                            break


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


@inline
def _first_block(clear: np.ndarray, a: np.ndarray, b: np.ndarray, hint: float) -> float:
    """Return how far (0 to 1) along the line from `a` to `b` it is blocked, or -1.

    The search starts at `hint`, since neighbouring rays mostly meet the same wall.
    """
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    steps = int(abs(dx) + abs(dy) + abs(dz)) + 1
    step = int(hint * steps)
    for _ in range(steps - 1):
        step = step + 1 if step + 1 < steps else 1
        share = step / steps
        if not clear[int(a[0] + share * dx), int(a[1] + share * dy), int(a[2] + share * dz)]:
            return share
    return -1.0


@kernel
def _trace_row(clear: np.ndarray, eyes: np.ndarray, a: int, needed: int, seen: np.ndarray) -> None:
    count = eyes.shape[1]
    for b in range(a):
        found, hint = 0, 0.0
        for ray in range(count * count):
            if found == needed or found + count * count - ray < needed:
                break
            block = _first_block(clear, eyes[a, ray % count], eyes[b, ray // count], hint)
            if block < 0:
                found += 1
            else:
                hint = block * 0.97
        seen[a, b] = seen[b, a] = found == needed

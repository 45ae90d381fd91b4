"""Where in its square a cell has floor. A wall may run through a cell, and nobody stands inside it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit, pack
from .._base.compiled import f32, kernel, part, u32
from .._base.intrinsics import lowest_bit

TILES = 8  # along each side of a cell
NO_FLOOR = np.iinfo(np.int8).min
INSIDE = f32(0.49)  # of a cell or a tile: how far from its centre a wall lets a player go
TOO_FAR = f32(1e9)
Spot = tuple[float, float, float, int]  # the x, y and z of a player's feet, and their cell


class Footing(NamedTuple):
    centers: np.ndarray
    rise: np.ndarray  # (cells, TILES ** 2) i1, each tile's height above the centre
    tiles: np.ndarray  # (cells,) uint64, the bit set of those that have floor
    stands: np.ndarray  # (cells, 3) the point of floor that is nearest to each centre
    cell_size: float


def make_footing(centers: np.ndarray, cell_size: float, floor: np.ndarray) -> Footing:
    """`floor` is as in `GameMap`."""
    rise = floor.reshape(len(floor), TILES**2) if len(floor) else np.zeros((len(centers), TILES**2), np.int8)
    footing = Footing(centers, rise, pack(rise != NO_FLOOR)[:, 0].copy(), centers, f32(cell_size))
    return footing._replace(stands=onto_floor(footing, centers, np.arange(len(centers))))


def onto_floor(footing: Footing, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Move points (..., 3) to where players can be: on the floor of their `cells`, (...)."""
    middles, reach = footing.centers[cells], INSIDE * footing.cell_size
    moved = np.clip(points, middles - reach, middles + reach).astype(np.float32, order="C")
    _move_onto_floor(footing, moved.reshape(-1, 3), np.ravel(cells).astype(np.int64))
    return moved


@kernel
def _move_onto_floor(footing: Footing, points: np.ndarray, cells: np.ndarray) -> None:
    for index, point in enumerate(points):
        x, y = point[0], point[1]
        point[0], point[1], point[2], _ = find_footing(footing, x, y, cells[index], x, y, f32(math.inf))


@part
def tile_of(centers: np.ndarray, cell: int, x: float, y: float, cell_size: float, tiles: int) -> int:
    """Return which of a cell's `tiles` by `tiles` squares holds the point (x, y), or is nearest."""
    scale, half = f32(tiles) / cell_size, f32(tiles) * f32(0.5)
    across = min(max(int((x - centers[u32(cell), 0]) * scale + half), 0), tiles - 1)
    return across * tiles + min(max(int((y - centers[u32(cell), 1]) * scale + half), 0), tiles - 1)


@part
def stand_of(footing: Footing, cell: int) -> Spot:
    return footing.stands[cell, 0], footing.stands[cell, 1], footing.stands[cell, 2], cell


@part
def find_footing(
    footing: Footing, x: float, y: float, cell: int, from_x: float, from_y: float, reach: float
) -> Spot:
    """Return the point of a cell's floor that is nearest to (x, y).

    It is within `reach` of where the player came from, if any is, so that a wall speeds nobody up.
    """
    tile, left = tile_of(footing.centers, cell, x, y, footing.cell_size, TILES), footing.tiles[u32(cell)]
    best_x, best_y = f32(x), f32(y)
    if not left & bit(tile):
        side, least = footing.cell_size / f32(TILES), f32(math.inf)
        while left:
            other = lowest_bit(left)
            left &= ~bit(other)
            middle_x = footing.centers[cell, 0] + f32(other // TILES - (TILES - 1) / 2) * side
            middle_y = footing.centers[cell, 1] + f32(other % TILES - (TILES - 1) / 2) * side
            its_x = min(max(f32(x), middle_x - INSIDE * side), middle_x + INSIDE * side)
            its_y = min(max(f32(y), middle_y - INSIDE * side), middle_y + INSIDE * side)
            excess = max((its_x - from_x) ** 2 + (its_y - from_y) ** 2 - reach * reach, f32(0.0))
            cost = f32((its_x - x) ** 2 + (its_y - y) ** 2 + TOO_FAR * excess)
            if cost < least:
                best_x, best_y, tile, least = its_x, its_y, other, cost
    return best_x, best_y, footing.centers[u32(cell), 2] + f32(footing.rise[u32(cell), u32(tile)]), cell

"""The one test of whether two players are in line of sight, by where exactly they stand.

They are if a ray is clear from the eye of either to the other's head or a shoulder. Two tables spare most
pairs their rays: one of cells that could be in line, and one of those that are wholly in view.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import i64, kernel, part, u32
from .footing import Spot, tile_of
from .geometry import Geometry, obstacle
from .triangles import Point

EYE, HEAD, SHOULDER, CHEST, HALF_SHOULDERS = 64.0, 66.0, 54.0, 48.0, 14.0  # world units
# A body's points, as (to the side, up). The chest only counts towards how much of it shows.
BODY = ((0.0, HEAD), (HALF_SHOULDERS, SHOULDER), (-HALF_SHOULDERS, SHOULDER), (0.0, CHEST))
ALOFT = 24.0  # above a cell's centre, as in a jump or on a teammate
PATCHES = 4  # along each side of a cell, for `GameMap.in_view`


class Sight(NamedTuple):
    table: np.ndarray  # `GameMap.sight`
    in_view: np.ndarray  # (cells, patches ** 2, words)
    patches: int  # 1 for a map with no geometry, whose table is all that there is
    centers: np.ndarray
    cell_size: float
    geometry: Geometry


@part
def patch_of(sight: Sight, spot: Spot) -> int:
    return tile_of(sight.centers, spot[3], spot[0], spot[1], sight.cell_size, sight.patches)


@part
def may_be_in_line(sight: Sight, a: Spot, b: Spot) -> bool:
    """The quick first test. The table is of players on the floor, so it rules nothing out for others."""
    above = max(a[2] - sight.centers[u32(a[3]), 2], b[2] - sight.centers[u32(b[3]), 2])
    return (sight.table[u32(a[3]), u32(b[3] >> 6)] & bit(b[3]) != 0) | ((above > ALOFT) & (sight.patches > 1))


@part
def _is_in_view(sight: Sight, viewer: Spot, cell: int) -> bool:
    return sight.in_view[u32(viewer[3]), u32(patch_of(sight, viewer)), u32(cell >> 6)] & bit(cell) != 0


@part
def in_line(sight: Sight, a: Spot, b: Spot) -> bool:
    """Return whether two players have a line of sight, whatever their facing or the smoke."""
    if not may_be_in_line(sight, a, b):
        return False
    if _is_in_view(sight, a, b[3]) or _is_in_view(sight, b, a[3]):
        return True
    return has_clear_ray(sight.geometry, _feet(a), _feet(b))


@part
def share_shown(sight: Sight, viewer: Spot, target: Spot) -> float:
    """Return the share of the target's head, shoulders and chest that the viewer's eye has a line to."""
    if sight.patches == 1 or not may_be_in_line(sight, viewer, target):
        return 1.0 * may_be_in_line(sight, viewer, target)
    return _count_clear_rays(sight.geometry, _feet(viewer), _feet(target)) / len(BODY)


@part
def _feet(spot: Spot) -> Point:
    return np.float64(spot[0]), np.float64(spot[1]), np.float64(spot[2])


@part
def ray_to(geometry: Geometry, viewer: Point, target: Point, point: int, hint: int) -> int:
    """Return the `obstacle` between the viewer's eye and a point of the target's BODY."""
    dx, dy, (aside, up) = target[0] - viewer[0], target[1] - viewer[1], BODY[point]
    aside /= math.sqrt(dx * dx + dy * dy) + 1e-6
    end = target[0] - dy * aside, target[1] + dx * aside, target[2] + up
    return obstacle(geometry, (viewer[0], viewer[1], viewer[2] + EYE), end, hint)


@kernel
def has_clear_ray(geometry: Geometry, a: Point, b: Point) -> bool:
    hint = i64(-1)
    for ray in range(6):
        hint = ray_to(geometry, b if ray & 1 else a, a if ray & 1 else b, ray >> 1, hint)
        if hint < 0:
            return True
    return False


@kernel
def _count_clear_rays(geometry: Geometry, viewer: Point, target: Point) -> int:
    clear, hint = 0, i64(-1)
    for point in range(len(BODY)):
        hint = ray_to(geometry, viewer, target, point, hint)
        clear += hint < 0
    return clear


@kernel
def find_lines(sight: Sight, feet: np.ndarray, cells: np.ndarray, out: np.ndarray) -> None:
    """Run `in_line` on pairs of players: `feet` is (2, n, 3), and `cells` is (2, n)."""
    for k in range(len(out)):
        a = feet[0, k, 0], feet[0, k, 1], feet[0, k, 2], cells[0, k]
        out[k] = in_line(sight, a, (feet[1, k, 0], feet[1, k, 1], feet[1, k, 2], cells[1, k]))

"""From positions to cells."""

import math

import numpy as np

from .._base.compiled import inline, kernel

# Feet may be this far above a cell's floor (a jump, a boost) or below it (stairs) and be on it.
REACH_ABOVE = 128.0
REACH_BELOW = 72.0
# Players are often over their floor and seldom under it, so a floor overhead counts as farther.
OVERHEAD_WEIGHT = 2.0
OFF_FLOOR = 1e9  # added to the cost of a cell that is out of reach in height


@inline
def _height_cost(above: float) -> float:
    cost = above if above >= 0 else -above * OVERHEAD_WEIGHT
    return cost if -REACH_BELOW <= above <= REACH_ABOVE else cost + OFF_FLOOR


@inline
def locate_point(
    grid: np.ndarray, centers: np.ndarray, u: float, v: float, z: float, cell_size: float
) -> int:
    """Find the cell of a point whose x and y are given in columns: u = (x - origin x) / cell size.

    A floor within reach in the point's own column wins; then one within reach next door; then the
    nearest cell.
    """
    width, depth, layers = grid.shape
    ix = int(min(max(u, 0.0), width - 1.0))
    iy = int(min(max(v, 0.0), depth - 1.0))
    best, least = -1, math.inf
    for ring in range(max(width, depth)):
        for jx in range(max(ix - ring, 0), min(ix + ring + 1, width)):
            stride = 1 if abs(jx - ix) == ring else 2 * ring
            for jy in range(iy - ring, iy + ring + 1, stride):
                if jy < 0 or jy >= depth:
                    continue
                for layer in range(layers):
                    cell = grid[jx, jy, layer]
                    if cell < 0:
                        break
                    dx = max(abs(u - jx - 0.5) - 0.5, 0.0)
                    dy = max(abs(v - jy - 0.5) - 0.5, 0.0)
                    height = _height_cost(z - centers[cell, 2])
                    aside = math.sqrt(dx * dx + dy * dy) * cell_size
                    # Among wrong floors, height only breaks ties: logs without z stay in place.
                    cost = aside + height if height < OFF_FLOOR else OFF_FLOOR + aside
                    cost += 0.0 if height < OFF_FLOOR else (height - OFF_FLOOR) * 1e-3
                    if cost < least:
                        best, least = cell, cost
        if ring == 0:
            if least < OFF_FLOOR:
                break
        elif least % OFF_FLOOR <= ring * cell_size:
            break
    return best


@kernel
def locate_points(
    grid: np.ndarray,
    centers: np.ndarray,
    origin: np.ndarray,
    cell_size: float,
    points: np.ndarray,
    cells: np.ndarray,
) -> None:
    for i in range(len(points)):
        u = (points[i, 0] - origin[0]) / cell_size
        v = (points[i, 1] - origin[1]) / cell_size
        cells[i] = locate_point(grid, centers, u, v, points[i, 2], cell_size)

"""Points and routes in a player's own frame, as observations give them.

A point is the cosine and sine of its angle from the facing (anticlockwise), and its farness,
d / (d + 1000). A route is its next waypoint, the farness of the whole walk, and whether to climb.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, i64, kernel, part, u32
from ...maps import GameMap
from ...maps.game_map import DOWN, LEVEL, UP
from ...senses.scene import Record
from .actions import DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS
from .ground import Ground, next_hop, next_waypoint, site_centres, walk

SITES = 2
POINT = ("cos", "sin", "farness")
ROUTE = (*POINT, "climb")
HALF_FAR = f32(1000.0)
RAY_CELLS = 16
# What a player sees of the map from a cell, in one cache line.
OUTLOOK = np.dtype([("rays", "u1", DIRECTIONS), ("routes", "f4", (SITES, len(ROUTE)))], align=True)


class Survey(NamedTuple):
    frame: np.ndarray  # (2, 3) the map's middle, and the factors that scale it to [-1, 1]
    outlook: np.ndarray  # (cells,) free cells in each direction; x, y, farness and climb towards each site


def make_survey(game_map: GameMap, ground: Ground) -> Survey:
    low, high = game_map.centers.min(axis=0), game_map.centers.max(axis=0)
    frame = np.array([(low + high) / 2, 2 / (high - low + 2 * game_map.cell_size)], np.float32)
    outlook = np.zeros(game_map.n_cells, OUTLOOK)
    _survey_cells(ground, np.zeros((0, 0), np.uint64), site_centres(game_map)[:SITES], outlook)
    return Survey(frame, outlook)


@kernel
def _survey_cells(ground: Ground, closed: np.ndarray, sites: np.ndarray, outlook: np.ndarray) -> None:
    for cell in range(len(outlook)):
        for site, goal in enumerate(sites):
            waypoint, climb = next_waypoint(ground, closed, cell, i64(goal))
            route = outlook[cell].routes[site]
            route[0], route[1] = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
            route[2], route[3] = _farness(f32(ground.travel[goal, cell])), _rise(climb)
        for direction in range(DIRECTIONS):
            dx = DIRECTION_COSINES[direction] * ground.cell_size
            dy = DIRECTION_SINES[direction] * ground.cell_size
            x, y, at = ground.centers[cell, 0], ground.centers[cell, 1], i64(cell)
            for _ in range(RAY_CELLS):
                x, y, at, touched = walk(ground, closed, i64(-1), (x, y, at), dx, dy, i64(LEVEL))
                if touched:
                    break
                outlook[cell].rays[direction] += 1


@part
def _farness(distance: float) -> float:
    return distance / (distance + HALF_FAR)


@part
def _rise(climb: int) -> float:
    return f32(int(climb == UP) - int(climb == DOWN))


@part
def unit(value: float) -> float:
    return min(max(f32(value), f32(-1.0)), f32(1.0))


@part
def put_point(row: np.ndarray, at: int, me: Record, x: float, y: float) -> None:
    dx, dy = f32(x - me.x), f32(y - me.y)
    # The extra unit keeps the cosine and sine inside [-1, 1] despite rounding.
    distance = math.sqrt(dx * dx + dy * dy) * f32(1.00001) + f32(1e-3)
    row[at] = (dx * me.facing_x + dy * me.facing_y) / distance
    row[at + 1] = (dy * me.facing_x - dx * me.facing_y) / distance
    row[at + 2] = _farness(distance)


@part
def put_route(row: np.ndarray, at: int, me: Record, ground: Ground, closed: np.ndarray, goal: int) -> None:
    """The way to walk to reach `goal`, the farness of the whole walk, and 1 or -1 to climb up or down."""
    waypoint, climb = next_waypoint(ground, closed, i64(me.cell), i64(goal))
    put_point(row, at, me, ground.centers[waypoint, 0], ground.centers[waypoint, 1])
    row[at + 2], row[at + 3] = _farness(f32(ground.travel[goal, me.cell])), _rise(climb)


@part
def put_short_route(row: np.ndarray, at: int, me: Record, ground: Ground, goal: int) -> None:
    """Like `put_route`, but looking only two cells ahead, which is cheaper for a goal that moves."""
    first, climb = next_hop(ground, i64(me.cell), i64(goal))
    near, far = (
        ground.centers[u32(first)],
        ground.centers[u32(next_hop(ground, first, i64(goal))[0])],
    )
    put_point(row, at, me, f32(0.5) * (near[0] + far[0]), f32(0.5) * (near[1] + far[1]))
    row[at + 2], row[at + 3] = _farness(f32(ground.travel[goal, me.cell])), _rise(climb)


@part
def put_site_route(row: np.ndarray, at: int, me: Record, survey: Survey, site: int) -> None:
    routes = survey.outlook[u32(me.cell)].routes
    put_point(row, at, me, routes[site, 0], routes[site, 1])
    row[at + 2], row[at + 3] = routes[site, 2], routes[site, 3]

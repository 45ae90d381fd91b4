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
from ...maps.ground import Ground, next_waypoint, site_centres, walk
from ...senses.scene import Record
from .actions import DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS
from .routes import NO_DOORS, always_gains, find_way, ground_for_runners, strides_at
from .rules import CommonRules

SITES = 2
POINT = ("cos", "sin", "farness")
ROUTE = (*POINT, "climb")
HALF_FAR = f32(1000.0)
RAY_CELLS = 16
UNSURE = f32(2.0)  # in place of a climb: the way to the site depends on the exact spot
# What a player sees of the map from a cell, in one cache line.
OUTLOOK = np.dtype([("rays", "u1", DIRECTIONS), ("routes", "f4", (SITES, len(ROUTE)))], align=True)


class Survey(NamedTuple):
    frame: np.ndarray  # (2, 3) the map's middle, and the factors that scale it to [-1, 1]
    outlook: np.ndarray  # (cells,) free cells in each direction; x, y, farness and climb towards each site
    further: np.ndarray  # (cells, sites past those, 4) likewise
    strides: np.ndarray  # (weapon classes, 2) as `strides_at` gives them
    to_sites: Ground  # whose goals are sites


def map_frame(game_map: GameMap) -> np.ndarray:
    low, high = game_map.centers.min(axis=0), game_map.centers.max(axis=0)
    return np.array([(low + high) / 2, 2 / (high - low + 2 * game_map.cell_size)], np.float32)


def make_survey(game_map: GameMap, ground: Ground, rules: CommonRules) -> Survey:
    strides = np.array([strides_at(speed, rules.step) for speed in rules.physics.speeds], np.float32)
    lengths = np.unique([strides[:, 0].min(), strides.max(), strides.min()])
    centres, outlook = site_centres(game_map), np.zeros(game_map.n_cells, OUTLOOK)
    to_sites = ground_for_runners(ground, centres)
    routes = np.zeros((game_map.n_cells, max(len(centres), SITES), len(ROUTE)), np.float32)
    _survey_cells(ground, to_sites, centres, lengths, routes, outlook)
    outlook["routes"] = routes[:, :SITES]
    return Survey(map_frame(game_map), outlook, routes[:, SITES:].copy(), strides, to_sites)


@kernel
def _survey_cells(
    ground: Ground,
    to_sites: Ground,
    centres: np.ndarray,
    lengths: np.ndarray,
    routes: np.ndarray,
    outlook: np.ndarray,
) -> None:
    for cell in range(len(outlook)):
        for site, centre in enumerate(centres):
            waypoint, climb = next_waypoint(to_sites, NO_DOORS, cell, site)
            route, sure = routes[cell, site], always_gains(to_sites, cell, site, lengths)
            route[0], route[1] = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
            route[2], route[3] = _farness(f32(ground.travel[centre, cell])), _rise(climb) if sure else UNSURE
        for direction in range(DIRECTIONS):
            dx = DIRECTION_COSINES[direction] * ground.cell_size
            dy = DIRECTION_SINES[direction] * ground.cell_size
            x, y, at = ground.centers[cell, 0], ground.centers[cell, 1], i64(cell)
            for _ in range(RAY_CELLS):
                x, y, at, touched = walk(ground, NO_DOORS, i64(-1), (x, y, at), dx, dy, i64(LEVEL))
                if touched:
                    break
                outlook[cell].rays[direction] += 1


@part
def _farness(distance: float) -> float:
    return distance / (distance + HALF_FAR)


@part
def distance_of(farness: float) -> float:
    return HALF_FAR * farness / max(1.0 - farness, 1e-3)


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
def put_route(row: np.ndarray, at: int, me: Record, ground: Ground, survey: Survey, goal: int) -> None:
    """The way to go to reach `goal`, the farness of the whole walk, and 1 or -1 to climb up or down."""
    _put_way(row, at, me, ground, survey, i64(goal), True)
    row[at + 2] = _farness(f32(ground.travel[goal, me.cell]))


@part
def _put_way(
    row: np.ndarray, at: int, me: Record, ground: Ground, survey: Survey, goal: int, slows: bool
) -> None:
    pose = (me.x, me.y, i64(me.cell), me.facing_x, me.facing_y)
    strides = (survey.strides[me.weapon, 0], survey.strides[me.weapon, 1])
    x, y, climb = find_way(ground, pose, goal, strides, slows)
    put_point(row, at, me, x, y)
    row[at + 3] = _rise(climb)


@part
def put_site_route(row: np.ndarray, at: int, me: Record, survey: Survey, site: int, on_site: bool) -> None:
    """Like `put_route`, and much faster."""
    route = (
        survey.outlook[u32(me.cell)].routes[site] if site < SITES else survey.further[me.cell, site - SITES]
    )
    if route[3] == UNSURE:
        _put_way(row, at, me, survey.to_sites, survey, i64(site), on_site)
    else:
        put_point(row, at, me, route[0], route[1])
        row[at + 3] = route[3]
    row[at + 2] = route[2]

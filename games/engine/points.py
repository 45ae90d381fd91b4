"""Points and routes in a player's own frame, as observations give them.

A point is the cosine and sine of its angle from the facing (anticlockwise), and its normalised distance d /
(d + 1000), which feature names call "farness". A route is the direction of its next waypoint, the normalised
length of the whole path, and whether to climb.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, i64, kernel, part, u32
from ...maps import GameMap
from ...maps.game_map import DOWN, LEVEL, UP
from ...maps.ground import Ground, make_ground, next_waypoint, site_centres, walk
from ...senses.scene import Record
from .actions import DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS
from .physics import Physics
from .routes import NO_DOORS, find_way, ground_for_runners, patch_of, strides_at, unsure_patches

SITES = 2
POINT = ("cos", "sin", "farness")
ROUTE = (*POINT, "climb")
HALF_FAR = f32(1000.0)  # the distance that normalises to 0.5
RAY_CELLS = 16
# The route from a cell to a site: its waypoint, normalised length and climb, and its `unsure_patches`.
SITE_ROUTE = np.dtype(
    [("x", "f4"), ("y", "f4"), ("distance", "f4"), ("climb", "i2"), ("unsure", "u2")], align=True
)


class ObservationTables(NamedTuple):
    """What observations need of a map, computed once."""

    frame: np.ndarray  # (2, 3) the map's middle, and the factors that scale it to [-1, 1]
    rays: np.ndarray  # (cells, DIRECTIONS) free cells in each direction
    routes: np.ndarray  # (cells, sites) SITE_ROUTE
    strides: np.ndarray  # (weapon classes, 2) as `strides_at` gives them
    to_sites: Ground  # whose goals are sites
    top_speed: float  # which is observed as 1


def map_frame(game_map: GameMap) -> np.ndarray:
    """Return (2, 3): the map's centre, and the factors that scale offsets from it into [-1, 1]."""
    low, high = game_map.centers.min(axis=0), game_map.centers.max(axis=0)
    return np.array([(low + high) / 2, 2 / (high - low + 2 * game_map.cell_size)], np.float32)


@lru_cache(maxsize=4)
def make_observation_tables(game_map: GameMap, physics: Physics, step: float) -> ObservationTables:
    ground = make_ground(game_map)
    strides = np.array([strides_at(speed, step) for speed in physics.speeds], np.float32)
    lengths = np.unique([strides[:, 0].min(), strides.max(), strides.min()])
    centres, rays = site_centres(game_map), np.zeros((game_map.n_cells, DIRECTIONS), np.uint8)
    to_sites, routes = (
        ground_for_runners(ground, centres),
        np.zeros((game_map.n_cells, len(centres)), SITE_ROUTE),
    )
    _fill_tables(ground, to_sites, centres, lengths, routes, rays)
    return ObservationTables(map_frame(game_map), rays, routes, strides, to_sites, f32(physics.top_speed))


@kernel
def _fill_tables(
    ground: Ground,
    to_sites: Ground,
    centres: np.ndarray,
    lengths: np.ndarray,
    routes: np.ndarray,
    rays: np.ndarray,
) -> None:
    for cell in range(len(rays)):
        for site, centre in enumerate(centres):
            waypoint, climb = next_waypoint(to_sites, NO_DOORS, cell, site)
            route = routes[cell, site]
            route.x, route.y = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
            route.distance, route.climb = normalised_distance(f32(ground.travel[centre, cell])), _rise(climb)
            route.unsure = unsure_patches(to_sites, cell, site, lengths)
        for direction in range(DIRECTIONS):
            dx = DIRECTION_COSINES[direction] * ground.cell_size
            dy = DIRECTION_SINES[direction] * ground.cell_size
            x, y, at = ground.centers[cell, 0], ground.centers[cell, 1], i64(cell)
            for _ in range(RAY_CELLS):
                x, y, at, touched = walk(ground, NO_DOORS, i64(-1), (x, y, at), dx, dy, i64(LEVEL))
                if touched:
                    break
                rays[cell, direction] += 1


@part
def normalised_distance(distance: float) -> float:
    """Map a distance in world units into [0, 1)."""
    return distance / (distance + HALF_FAR)


@part
def distance_of(normalised: float) -> float:
    """Invert `normalised_distance`."""
    return HALF_FAR * normalised / max(1.0 - normalised, 1e-3)


@part
def _rise(climb: int) -> float:
    """Encode a climb as 1 for up, -1 for down and 0 for level."""
    return f32(int(climb == UP) - int(climb == DOWN))


@part
def unit(value: float) -> float:
    """Clip a value to [-1, 1]."""
    return min(max(f32(value), f32(-1.0)), f32(1.0))


@part
def put_point(row: np.ndarray, at: int, me: Record, x: float, y: float) -> None:
    """Write the three POINT features of the world position (x, y), from column `at`."""
    dx, dy = f32(x - me.x), f32(y - me.y)
    # The extra unit keeps the cosine and sine inside [-1, 1] despite rounding.
    distance = math.sqrt(dx * dx + dy * dy) * f32(1.00001) + f32(1e-3)
    row[at] = (dx * me.facing_x + dy * me.facing_y) / distance
    row[at + 1] = (dy * me.facing_x - dx * me.facing_y) / distance
    row[at + 2] = normalised_distance(distance)


@part
def put_route(
    row: np.ndarray, at: int, me: Record, ground: Ground, tables: ObservationTables, goal: int
) -> None:
    """Write the four ROUTE features of the path to the cell `goal`, from column `at`."""
    _put_way(row, at, me, ground, tables, i64(goal), True)
    row[at + 2] = normalised_distance(f32(ground.travel[goal, me.cell]))


@part
def _put_way(
    row: np.ndarray, at: int, me: Record, ground: Ground, tables: ObservationTables, goal: int, slows: bool
) -> None:
    pose = (me.x, me.y, i64(me.cell), me.facing_x, me.facing_y)
    strides = (tables.strides[me.weapon, 0], tables.strides[me.weapon, 1])
    way = find_way(ground, pose, goal, strides, slows)
    put_point(row, at, me, way.x, way.y)
    row[at + 3] = _rise(way.climb)


@part
def put_site_route(
    row: np.ndarray, at: int, me: Record, tables: ObservationTables, site: int, on_site: bool
) -> None:
    """Write what `put_route` would for a site, from a precomputed table wherever that is safe."""
    route = tables.routes[u32(me.cell), site]
    if route.unsure and route.unsure >> patch_of(tables.to_sites, u32(me.cell), me.x, me.y) & 1:
        _put_way(row, at, me, tables.to_sites, tables, i64(site), on_site)
    else:
        put_point(row, at, me, route.x, route.y)
        row[at + 3] = route.climb
    row[at + 2] = route.distance

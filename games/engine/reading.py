"""For whoever reads observations: the columns that all games share, found by name, and what they hold."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ...senses.scene import Record
from ...senses.vision import SMOKE_RADIUS
from . import observation
from .map_tables import MapTables
from .observation import COMMON
from .points import ROUTE, distance_of
from .state import SNIPER


def _columns(block: str, names: str) -> list[int]:
    return [COMMON.column(f"{block}.{name}") for name in names.split()]


ALIVE, SIDE, SLOT, X, Y, Z, FACING_X, FACING_Y = _columns("self", "alive side slot x y z facing_x facing_y")
HEALTH, AHEAD, LEFT, TURNED, STOOD, HIT = _columns("self", "health ahead_speed left_speed turned still hit")
SMOKES, FLASHES, BEST_WEAPON, IN_HAND = _columns("self", "smokes flashes best_weapon melee")
TEAMMATES, OPPONENTS = _columns("counts", "teammates_alive opponents_alive")
SECTOR, THREAT, THREAT_MASS = _columns("threat", "sector_0 cos mass")
AT_SITE_0, AT_SITE_1, IN_DISTRICT = _columns("places", "site_0 site_1 district_0")
TEAMMATE, SIGHTING, LAST_SIGHTING = map(COMMON.column, ("teammates", "sightings", "last_sighting"))
SOUND, SMOKE, RAY = map(COMMON.column, ("sound", "smoke", "geometry"))
# Offsets from the first column of a point, a route, a teammate or a sighting.
COS, SIN, DISTANCE, CLIMB = map(ROUTE.index, ("cos", "sin", "farness", "climb"))  # farness: d / (d + 1000)
MATE_HEALTH, MINE, FACES_ME = observation.MATE_HEALTH, observation.MINE, observation.FACES_ME
TEAMMATE_WIDTH, SIGHTING_WIDTH = len(observation.TEAMMATE), len(observation.SIGHTING)


@part
def best_weapon(row: np.ndarray) -> int:
    return int(row[BEST_WEAPON] * SNIPER + 0.5)


@part
def angle_of(row: np.ndarray, at: int) -> float:
    """Degrees anticlockwise from the facing to the point whose columns begin at `at`."""
    return math.degrees(math.atan2(np.float64(row[at + SIN]), np.float64(row[at + COS])))


@part
def has_route(row: np.ndarray, at: int) -> bool:
    return row[at + COS] != 0 or row[at + SIN] != 0


@part
def world_point(row: np.ndarray, at: int, me: Record) -> tuple[float, float]:
    """The x and y of the point whose columns begin at `at`."""
    distance = distance_of(row[at + DISTANCE])
    x = me.x + distance * (row[at + COS] * me.facing_x - row[at + SIN] * me.facing_y)
    return x, me.y + distance * (row[at + COS] * me.facing_y + row[at + SIN] * me.facing_x)


@part
def cell_at(tables: MapTables, me: Record, x: float, y: float) -> int:
    """The cell at (x, y) that is nearest to the player's height; off the map, the player's own."""
    grid, origin_x, origin_y, cell_size = tables.columns
    ix, iy = int((x - origin_x) / cell_size), int((y - origin_y) / cell_size)
    best, least = i64(me.cell), math.inf
    if 0 <= ix < grid.shape[0] and 0 <= iy < grid.shape[1]:
        for cell in grid[ix, iy]:
            if cell >= 0 and abs(tables.ground.centers[cell, 2] - me.z) < least:
                best, least = cell, abs(tables.ground.centers[cell, 2] - me.z)
    return best


@part
def behind_smoke(row: np.ndarray, at: int) -> bool:
    """Whether the nearest smoke hides the point whose columns begin at `at`."""
    smoke = distance_of(row[SMOKE + DISTANCE])
    along = smoke * (row[SMOKE + COS] * row[at + COS] + row[SMOKE + SIN] * row[at + SIN])
    between = 0 < along < distance_of(row[at + DISTANCE]) and smoke**2 - along**2 < SMOKE_RADIUS**2
    return between or 0 < smoke < SMOKE_RADIUS

"""Reading an observation of defuse back into the world's frame, for bots that play from observations."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.compiled import i64, part
from ..games.defuse.game import Defuse
from ..games.engine.observation import TOP_SPEED
from ..games.engine.points import distance_of
from ..senses.scene import Record
from ..senses.vision import SMOKE_RADIUS

OBSERVED = Defuse.layout.names


def _columns(block: str, names: str) -> list[int]:
    return [OBSERVED.index(f"{block}.{name}") for name in names.split()]


ALIVE, SIDE, SLOT, X, FACING, HEALTH = _columns("self", "alive side slot x facing_x health")
VELOCITY, TURNED, STOOD, HIT = _columns("self", "ahead_speed turned still hit")
SMOKES, FLASHES, BEST_WEAPON, IN_HAND = _columns("self", "smokes flashes best_weapon melee")
CLOCK, PLANTED, FUSE, DROPPED, HAS_BOMB = _columns("objectives", "clock planted fuse dropped has_bomb")
CAN_WORK, WORK, BOMB, SITE_0, SITE_1 = _columns("objectives", "can_work work bomb_cos site_0_cos site_1_cos")
TEAMMATES, OPPONENTS = _columns("counts", "teammates_alive opponents_alive")
TEAMMATE, SIGHTING, LAST_SIGHTING, SOUND, SMOKE, PLACES, SECTOR, RAY = map(
    Defuse.layout.column,
    ("teammates", "sightings", "last_sighting", "sound", "smoke", "places", "threat", "geometry"),
)
(THREAT,) = _columns("threat", "cos")
# Offsets within a point's columns.
FARNESS, MINE, FACES_ME, ROUTE_CLIMB, SITE_PLANTED = 2, 3, 4, 3, 4
TEAMMATE_WIDTH, SIGHTING_WIDTH, SITE_WIDTH = 4, 5, 5

# The fields of a record that `read_pose` fills.
POSE = (
    *((name, "f4") for name in ("x", "y", "z", "yaw", "facing_x", "facing_y", "velocity_x", "velocity_y")),
    ("cell", "i4"),
    ("weapon", "i1"),
)


@part
def read_pose(row: np.ndarray, me: Record, chart: Any) -> None:
    """`chart`, here and below, has a map's `frame`, `columns` and `ground`."""
    frame = chart.frame
    me.x, me.y = row[X] / frame[1, 0] + frame[0, 0], row[X + 1] / frame[1, 1] + frame[0, 1]
    me.z = row[X + 2] / frame[1, 2] + frame[0, 2]
    me.cell = cell_at(chart, me.x, me.y, me.z, me.cell)
    me.facing_x, me.facing_y = row[FACING], row[FACING + 1]
    me.yaw = math.degrees(math.atan2(me.facing_y, me.facing_x))
    ahead, left = row[VELOCITY] * TOP_SPEED, row[VELOCITY + 1] * TOP_SPEED
    me.velocity_x = ahead * me.facing_x - left * me.facing_y
    me.velocity_y = ahead * me.facing_y + left * me.facing_x
    for weapon in range(5):
        if row[IN_HAND + weapon] > 0:
            me.weapon = weapon


@part
def world_point(row: np.ndarray, at: int, me: Record) -> tuple[float, float]:
    """Where the point whose columns begin at `at` lies."""
    distance = distance_of(row[at + FARNESS])
    return (
        me.x + distance * (row[at] * me.facing_x - row[at + 1] * me.facing_y),
        me.y + distance * (row[at] * me.facing_y + row[at + 1] * me.facing_x),
    )


@part
def cell_at(chart: Any, x: float, y: float, z: float, otherwise: int) -> int:
    """The cell in a point's own column that is nearest in height."""
    grid, origin_x, origin_y, cell_size = chart.columns
    ix, iy = int((x - origin_x) / cell_size), int((y - origin_y) / cell_size)
    best, least = i64(otherwise), math.inf
    if 0 <= ix < grid.shape[0] and 0 <= iy < grid.shape[1]:
        for layer in range(grid.shape[2]):
            cell = grid[ix, iy, layer]
            if cell >= 0 and abs(chart.ground.centers[cell, 2] - z) < least:
                best, least = cell, abs(chart.ground.centers[cell, 2] - z)
    return best


@part
def behind_smoke(row: np.ndarray, at: int) -> bool:
    """Whether the nearest smoke hides the point whose columns begin at `at`."""
    smoke = distance_of(row[SMOKE + FARNESS])
    along = smoke * (row[SMOKE] * row[at] + row[SMOKE + 1] * row[at + 1])
    between = 0 < along < distance_of(row[at + FARNESS]) and smoke**2 - along**2 < SMOKE_RADIUS**2
    return between or 0 < smoke < SMOKE_RADIUS

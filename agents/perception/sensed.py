"""A player's pose and target, for bots that read their side's `TeamView`."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._base.bits import bit
from ..._base.compiled import f32, i64, part
from ...senses import TeamView


class Agent(NamedTuple):
    """Teammate `mate` of game `game`, in this step."""

    game: int
    mate: int
    x: float
    y: float
    yaw: float
    cell: int
    target: int  # the slot of the nearest sighting that they see themselves, or -1
    target_x: float
    target_y: float


@part
def sense(view: TeamView, game: int, mate: int) -> Agent:
    x, y, cell = view.position[game, mate, 0], view.position[game, mate, 1], i64(view.cell[game, mate])
    target, target_x, target_y, least = -1, f32(0.0), f32(0.0), math.inf
    for slot in range(view.sightings[game]):
        their_x, their_y = view.sighting_position[game, slot, 0], view.sighting_position[game, slot, 1]
        distance = math.sqrt((their_x - x) ** 2 + (their_y - y) ** 2)
        if view.sighting_viewers[game, slot] & bit(mate) and distance < least:
            target, target_x, target_y, least = slot, their_x, their_y, distance
    return Agent(game, mate, x, y, view.yaw[game, mate], cell, target, target_x, target_y)


@part
def distance_to(me: Agent, x: float, y: float) -> float:
    return math.sqrt((x - me.x) ** 2 + (y - me.y) ** 2)


@part
def bearing(me: Agent, dx: float, dy: float) -> float:
    """Degrees anticlockwise from the facing to an offset, give or take 360. `me` may be a `MEMORY` record."""
    return math.degrees(math.atan2(dy, dx)) - me.yaw

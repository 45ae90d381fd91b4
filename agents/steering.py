"""From intentions to actions: going to a cell, and facing a point."""

from __future__ import annotations

import math

import numpy as np

from .._base.compiled import f32, i64, part
from ..games.engine.actions import (
    CLIMB,
    DIRECTION,
    DIRECTIONS,
    SPEED,
    TURN,
    direction_choice,
    speed_choice,
    speed_of,
    turn_choice,
)
from ..games.engine.routes import NO_DOORS
from ..maps.ground import Ground, next_hop, next_waypoint, walk
from ..senses import TeamView

ARRIVED = 12.0


@part
def angle_to(view: TeamView, game: int, mate: int, x: float, y: float) -> float:
    """Degrees anticlockwise from a teammate's facing to a point; any multiple of 360 may be added."""
    dx, dy = x - view.position[game, mate, 0], y - view.position[game, mate, 1]
    return math.degrees(math.atan2(dy, dx)) - view.yaw[game, mate]


@part
def range_to(view: TeamView, game: int, mate: int, x: float, y: float) -> float:
    return math.sqrt((x - view.position[game, mate, 0]) ** 2 + (y - view.position[game, mate, 1]) ** 2)


@part
def foresee(
    action: np.ndarray, view: TeamView, game: int, mate: int, ground: Ground, step: float, top: float
) -> tuple[float, float, int, bool]:
    """Where an action's move would end, as `walk` gives it."""
    heading = math.radians(view.yaw[game, mate]) + action[DIRECTION] * 2 * math.pi / DIRECTIONS
    length = speed_of(action[SPEED], top) * step
    dx, dy = f32(length * math.cos(heading)), f32(length * math.sin(heading))
    start = (view.position[game, mate, 0], view.position[game, mate, 1], i64(view.cell[game, mate]))
    return walk(ground, NO_DOORS, i64(-1), start, dx, dy, action[CLIMB])


@part
def go_to(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    goal: int,
    speed: int,
    step: float,
    top: float,
) -> None:
    """Set the move that leads to `goal` at no more than the choice `speed`, and face that way.

    `top` is `Physics.top_speed`.
    """
    cell = i64(view.cell[game, mate])
    far, climb = next_waypoint(ground, NO_DOORS, cell, i64(goal))
    # From the edge of a cell, the straight line may pass on the wrong side of a thin wall.
    near = next_hop(ground, cell, i64(goal))[0]
    for waypoint, share in ((far, 1.0), (near, 1.0), (near, 0.75), (cell, 1.0)):
        x, y = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
        distance, angle = range_to(view, game, mate, x, y), angle_to(view, game, mate, x, y)
        action[CLIMB] = climb * (waypoint != cell)
        action[SPEED] = min(speed, speed_choice(share * distance / step, top)) if distance > ARRIVED else 0
        action[DIRECTION] = direction_choice(angle)
        if waypoint == far and action[SPEED]:
            action[TURN] = turn_choice(angle)
        _, _, reached, touched = foresee(action, view, game, mate, ground, step, top)
        if ground.travel[goal, reached] < ground.travel[goal, cell] or (reached == cell and not touched):
            return


@part
def look_at(action: np.ndarray, view: TeamView, game: int, mate: int, x: float, y: float) -> None:
    action[TURN] = turn_choice(angle_to(view, game, mate, x, y))


@part
def nearest_in_sight(view: TeamView, game: int, mate: int) -> int:
    """The nearest sighting that a teammate has in their own sight, or -1."""
    nearest, least = -1, math.inf
    for slot in range(view.sightings[game]):
        x, y = view.sighting_position[game, slot, 0], view.sighting_position[game, slot, 1]
        distance = range_to(view, game, mate, x, y)
        if view.sighting_viewers[game, slot] >> np.uint64(mate) & np.uint64(1) and distance < least:
            nearest, least = slot, distance
    return nearest

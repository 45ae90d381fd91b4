"""From intentions to actions: going to a cell by the engine's routes, and facing a point."""

from __future__ import annotations

import math

import numpy as np

from .._base.compiled import f32, i64, part
from ..games.engine import actions as parts
from ..games.engine.actions import CLIMB, DIRECTION, SPEED, TURN, set_move, turn_choice
from ..games.engine.map_tables import MapTables
from ..games.engine.routes import NO_DOORS
from ..maps.ground import next_hop, next_waypoint, walk
from .perception.sensed import Agent, bearing, distance_to

ARRIVED = 12.0  # world units


@part
def waypoint_to(me: Agent, tables: MapTables, goal: int) -> tuple[int, int]:
    """The cell to make for on the shortest way to `goal`, and the climb that reaches it."""
    return next_waypoint(tables.ground, NO_DOORS, i64(me.cell), i64(goal))


@part
def walk_from(
    tables: MapTables, start: tuple[float, float, int], dx: float, dy: float, climb: int
) -> tuple[float, float, int, bool]:
    """The x, y and cell in which a move from `start` ends, and whether it touches a wall."""
    return walk(tables.ground, NO_DOORS, i64(-1), start, dx, dy, i64(climb))


@part
def foresee(action: np.ndarray, me: Agent, tables: MapTables) -> tuple[float, float, int, bool]:
    """`walk_from` for the move that `action` holds."""
    heading = math.radians(me.yaw) + action[DIRECTION] * 2 * math.pi / parts.DIRECTIONS
    length = parts.speed_of(action[SPEED], tables.top_speed) * tables.step
    dx, dy = f32(length * math.cos(heading)), f32(length * math.sin(heading))
    return walk_from(tables, (me.x, me.y, me.cell), dx, dy, action[CLIMB])


@part
def go_to(action: np.ndarray, me: Agent, tables: MapTables, goal: int, speed: int) -> None:
    """Set the move that leads to the cell `goal` at no more than the choice `speed`, and face that way."""
    ground, (far, climb) = tables.ground, waypoint_to(me, tables, goal)
    # From the edge of a cell, the straight line may pass on the wrong side of a thin wall.
    near, left = next_hop(ground, me.cell, i64(goal))[0], ground.travel[goal]
    for waypoint, share in ((far, 1.0), (near, 1.0), (near, 0.75), (me.cell, 1.0)):
        x, y = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
        distance, angle = distance_to(me, x, y), bearing(me, x - me.x, y - me.y)
        set_move(action, angle, (distance > ARRIVED) * share * distance / tables.step, tables.top_speed)
        action[SPEED], action[CLIMB] = min(speed, action[SPEED]), climb * (waypoint != me.cell)
        if waypoint == far and action[SPEED]:
            action[TURN] = turn_choice(angle)
        _, _, reached, touched = foresee(action, me, tables)
        if left[reached] < left[me.cell] or (reached == me.cell and not touched):
            return


@part
def turn_to(me: Agent, tables: MapTables, cell: int, x: float, y: float) -> float:
    """The turn in degrees that faces `cell`, for a player whose move ends at (x, y)."""
    return bearing(me, tables.ground.centers[cell, 0] - x, tables.ground.centers[cell, 1] - y)


@part
def look_at(action: np.ndarray, me: Agent, tables: MapTables, cell: int) -> None:
    """Face a cell; or do nothing if it is -1."""
    if cell >= 0:
        action[TURN] = turn_choice(turn_to(me, tables, cell, me.x, me.y))


@part
def face_target(action: np.ndarray, me: Agent) -> None:
    """Face the nearest opponent whom the player sees."""
    action[TURN] = turn_choice(bearing(me, me.target_x - me.x, me.target_y - me.y))

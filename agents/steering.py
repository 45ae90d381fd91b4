"""From intentions to actions: going to a cell by the engine's routes, and facing a point."""

from __future__ import annotations

import math

import numpy as np

from .._base.compiled import f32, i64, large_part, part
from ..games.engine import actions as parts
from ..games.engine.actions import CLIMB, DIRECTION, SPEED, TURN, USE, set_move, turn_choice
from ..games.engine.grenades import FIRE_MARGIN, FLAME_HEIGHT
from ..games.engine.map_tables import MapTables
from ..games.engine.routes import NO_DOORS, find_way, set_way
from ..maps.footing import find_footing
from ..maps.ground import next_hop, next_waypoint, walk
from .perception.sensed import Agent, bearing, distance_to

ARRIVED = 12.0  # world units
SKIRTING = 14  # the directions that are tried round a fire: up to about 70 degrees to either side


@part
def waypoint_to(me: Agent, tables: MapTables, goal: int) -> tuple[int, int]:
    """The cell to make for on the shortest way to `goal`, and the climb that reaches it."""
    return next_waypoint(tables.ground, NO_DOORS, i64(me.cell), i64(goal))


@large_part
def walk_from(
    tables: MapTables, start: tuple[float, float, int], dx: float, dy: float, climb: int
) -> tuple[float, float, int, bool]:
    """The x, y and cell in which a move from `start` ends, and whether it touches a wall."""
    x, y, cell, touched = walk(tables.ground, NO_DOORS, i64(-1), start, dx, dy, i64(climb))
    end_x, end_y, _, _ = find_footing(
        tables.ground.footing, x, y, cell, start[0], start[1], math.hypot(dx, dy)
    )
    return end_x, end_y, cell, touched or abs(end_x - x) + abs(end_y - y) > 0.5 * math.hypot(dx, dy)


@part
def foresee(action: np.ndarray, me: Agent, tables: MapTables) -> tuple[float, float, int, bool]:
    """`walk_from` for the move that `action` holds."""
    heading = math.radians(me.yaw) + action[DIRECTION] * 2 * math.pi / parts.DIRECTIONS
    length = parts.speed_of(action[SPEED], tables.top_speed) * tables.step
    dx, dy = f32(length * math.cos(heading)), f32(length * math.sin(heading))
    return walk_from(tables, (me.x, me.y, i64(me.cell)), dx, dy, action[CLIMB])


@large_part
def go_to(action: np.ndarray, me: Agent, tables: MapTables, goal: int, speed: int) -> None:
    """Set the move that leads to the cell `goal` at no more than the choice `speed`, and face that way."""
    ground, (far, climb) = tables.ground, waypoint_to(me, tables, goal)
    # From the edge of a cell, the straight line may pass on the wrong side of a thin wall.
    near, left = next_hop(ground, me.cell, i64(goal))[0], ground.travel[goal]
    for waypoint, share in ((far, 1.0), (near, 1.0), (near, 0.75)):
        x, y, _ = ground.footing.stands[goal] if me.cell == goal else ground.centers[waypoint]
        distance, angle = distance_to(me, x, y), bearing(me, x - me.x, y - me.y)
        set_move(action, angle, (distance > ARRIVED) * share * distance / tables.step, tables.top_speed)
        action[SPEED], action[CLIMB] = min(speed, action[SPEED]), climb
        if waypoint == far and action[SPEED]:
            action[TURN] = turn_choice(angle)
        _, _, reached, touched = foresee(action, me, tables)
        if left[reached] < left[me.cell] or (reached == me.cell and not touched):
            return
    if me.cell != goal:
        yaw, stride = math.radians(me.yaw), f32(parts.speed_of(speed, tables.top_speed) * tables.step)
        pose = me.x, me.y, i64(me.cell), f32(math.cos(yaw)), f32(math.sin(yaw))
        set_way(
            action,
            pose,
            find_way(ground, pose, i64(goal), (stride, stride), False),
            speed,
            tables.top_speed,
            tables.step,
        )


@part
def depth_in_fire(fires: np.ndarray, tables: MapTables, x: float, y: float, cell: int) -> float:
    """How far a point lies inside the deepest of `fires` (n, 3), with a margin; or 0."""
    depth, height = 0.0, tables.ground.centers[cell, 2]
    for fire in fires:
        if abs(fire[2] - height) < 2 * FLAME_HEIGHT:
            depth = max(depth, tables.fire_radius + FIRE_MARGIN - math.hypot(fire[0] - x, fire[1] - y))
    return depth


@part
def keep_out_of_fire(action: np.ndarray, me: Agent, fires: np.ndarray, tables: MapTables) -> None:
    """Run out of a fire by the shortest way. Outside, skirt it if a small detour will do, and else wait."""
    x, y, cell, _ = foresee(action, me, tables)
    inside = depth_in_fire(fires, tables, me.x, me.y, me.cell) > FIRE_MARGIN / 2
    if not (inside or (action[SPEED] and depth_in_fire(fires, tables, x, y, cell))):
        return
    if inside:
        action[SPEED], action[USE] = parts.RUN, parts.NOTHING
    wanted, best, least = action[DIRECTION], -1, math.inf if inside else 1.0
    for fan in range(1, parts.DIRECTIONS + 1 if inside else SKIRTING):
        action[DIRECTION] = (wanted + fan // 2 * (1 if fan & 1 else -1)) % parts.DIRECTIONS
        x, y, cell, touched = foresee(action, me, tables)
        depth = depth_in_fire(fires, tables, x, y, cell)
        if depth < least and (inside or not touched):
            best, least = action[DIRECTION], depth
    action[DIRECTION], action[SPEED] = max(best, 0), action[SPEED] * (best >= 0)


@part
def turn_to(me: Agent, tables: MapTables, cell: int, x: float, y: float) -> float:
    """The turn in degrees that faces `cell`, for a player whose move ends at (x, y)."""
    stands = tables.ground.footing.stands
    return bearing(me, stands[cell, 0] - x, stands[cell, 1] - y)


@part
def look_at(action: np.ndarray, me: Agent, tables: MapTables, cell: int) -> None:
    """Face a cell; or do nothing if it is -1."""
    if cell >= 0:
        action[TURN] = turn_choice(turn_to(me, tables, cell, me.x, me.y))


@part
def face_target(action: np.ndarray, me: Agent) -> None:
    """Face the nearest opponent whom the player sees."""
    action[TURN] = turn_choice(bearing(me, me.target_x - me.x, me.target_y - me.y))

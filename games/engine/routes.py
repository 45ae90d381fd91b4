"""Path following from an exact position: a direction whose step nears the goal and sticks on no corner."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, i64, kernel, part
from ...maps.footing import INSIDE, find_footing, tile_of
from ...maps.game_map import LEVEL
from ...maps.ground import Ground, next_waypoint, walk
from .actions import (
    CLIMB,
    DIRECTION,
    DIRECTION_COSINES,
    DIRECTION_SINES,
    DIRECTIONS,
    SILENT,
    SPEED,
    angle_from,
    speed_choice,
)

Pose = tuple[float, float, int, float, float]  # x, y, cell, and the facing's x and y
Strides = tuple[float, float]  # the length of a running step, and of a walking one
NO_DOORS = np.zeros((0, 0), np.uint64)
SLIP = math.pi / DIRECTIONS  # by how much the nearest direction may miss a bearing
PATCHES = 4  # along each side of a cell
LADDER = 4000  # what a ladder adds to a route, since nobody can take one at a run
NO_WAY = np.iinfo(np.uint16).max


class Way(NamedTuple):
    """The next step towards a goal."""

    x: float  # a point to head for
    y: float
    climb: int
    direction: int  # the choice that leads there
    stops: bool  # a step must not go past the point
    end: Pose  # of a running step


def ground_for_runners(ground: Ground, goals: np.ndarray) -> Ground:
    """Return a `Ground` whose goals are the indices of `goals`, and whose routes avoid ladders."""
    hops, columns = ground.hops.copy(), ground.centers[:, :2]
    ladders = (columns[hops["cell"]] == columns[:, None]).all(axis=-1) & (hops["length"] > 0)
    hops["length"][ladders] += LADDER
    travel = np.full((len(goals), len(hops)), NO_WAY, np.uint16)
    travel[np.arange(len(goals)), goals] = 0
    _spread_travel(hops, np.argsort(ground.travel[goals], axis=1), travel)
    return ground._replace(hops=hops, travel=travel, routes=np.full_like(ground.routes, -1))


@kernel
def _spread_travel(hops: np.ndarray, nearest_first: np.ndarray, travel: np.ndarray) -> None:
    """Relax `travel`, (goals, cells), until it holds shortest path lengths (Bellman-Ford)."""
    for goal in range(len(travel)):
        changed = True
        while changed:
            changed = False
            for cell in nearest_first[goal]:
                for hop in hops[cell]:
                    length = i64(travel[goal, hop.cell]) + hop.length
                    if length < travel[goal, cell]:
                        travel[goal, cell], changed = length, True


@part
def strides_at(top_speed: float, step: float) -> Strides:
    """Return the world units that a running and a walking step cover."""
    return f32(top_speed * step), f32(min(top_speed, SILENT) * step)


@part
def heading(pose: Pose, direction: int) -> tuple[float, float]:
    """Convert a choice of direction to a unit vector in the world."""
    ahead, left = DIRECTION_COSINES[direction], DIRECTION_SINES[direction]
    return ahead * pose[3] - left * pose[4], ahead * pose[4] + left * pose[3]


@part
def bearing_of(pose: Pose, x: float, y: float) -> float:
    """Return the degrees anticlockwise from the pose's facing to the point (x, y)."""
    return angle_from(pose[3], pose[4], f32(x - pose[0]), f32(y - pose[1]))


@part
def direction_to(pose: Pose, x: float, y: float) -> int:
    """Return the choice of direction that points most nearly at (x, y)."""
    return int(bearing_of(pose, x, y) * f32(DIRECTIONS / 360) + f32(DIRECTIONS + 0.5)) & (DIRECTIONS - 1)


@part
def take_step(ground: Ground, pose: Pose, direction: int, length: float, climb: int) -> tuple[Pose, bool]:
    """Return the pose in which a step ends, and whether it touched a wall."""
    dx, dy = heading(pose, direction)
    start = (pose[0], pose[1], pose[2])
    x, y, cell, touched = walk(ground, NO_DOORS, i64(-1), start, dx * length, dy * length, climb)
    end_x, end_y, _, _ = find_footing(ground.footing, x, y, cell, pose[0], pose[1], length)
    return (end_x, end_y, cell, pose[3], pose[4]), touched or end_x != x or end_y != y


@part
def _is_nearer(ground: Ground, goal: int, cell: int, mark: int) -> bool:
    """Return whether `cell` is a quarter of a cell nearer to `goal` than `mark`. Smaller gains can cycle."""
    return ground.travel[goal, cell] + ground.cell_size / 4 < ground.travel[goal, mark]


@part
def find_way(ground: Ground, pose: Pose, goal: int, strides: Strides, slows: bool) -> Way:
    """Choose a step towards the route's next waypoint, or else the nearest direction that gains ground.

    A player who `slows` down is sent straight at the goal, though a whole step would overshoot.
    """
    waypoint, climb = next_waypoint(ground, NO_DOORS, pose[2], goal)
    x, y = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
    straight = direction_to(pose, x, y)
    ladder = x == ground.centers[pose[2], 0] and y == ground.centers[pose[2], 1]
    if ladder or (slows and ground.travel[goal, waypoint] == 0 and ground.travel[goal, pose[2]] < strides[0]):
        return Way(x, y, climb, straight, True, (x, y, waypoint, pose[3], pose[4]))
    # Directions fan out from the straight one. The second time round, a runner may take a run-up.
    for attempt in range(2 * 3 * DIRECTIONS):
        fan, tried = attempt & (DIRECTIONS - 1), (climb + attempt // DIRECTIONS) % 3
        direction = straight + (fan + 1) // 2 * (1 if fan & 1 else -1) & (DIRECTIONS - 1)
        end, touched = take_step(ground, pose, direction, strides[0], tried)
        gains = _is_nearer(ground, goal, end[2], pose[2])
        if attempt >= 3 * DIRECTIONS:
            gains = gains or _is_nearer(ground, goal, _step_on(ground, end, goal, strides[0]), pose[2])
        elif gains and strides[1] < strides[0] and (touched or attempt or climb != LEVEL):
            walked, touched = take_step(ground, pose, direction, strides[1], tried)
            gains = _is_nearer(ground, goal, walked[2], pose[2]) or (walked[2] == pose[2] and not touched)
        if gains:
            if attempt:
                dx, dy = heading(pose, direction)
                x, y = f32(pose[0] + dx * strides[0]), f32(pose[1] + dy * strides[0])
            return Way(x, y, tried, direction, False, end)
    return Way(x, y, climb, straight, True, (x, y, waypoint, pose[3], pose[4]))


@part
def set_way(action: np.ndarray, pose: Pose, way: Way, speed: int, top: float, step: float) -> None:
    """Set the move of `action` to follow a way, at no more than the choice `speed`."""
    left = speed_choice(math.hypot(way.x - pose[0], way.y - pose[1]) / step, top) if way.stops else speed
    action[DIRECTION], action[SPEED], action[CLIMB] = way.direction, min(speed, left), way.climb


@part
def _step_on(ground: Ground, pose: Pose, goal: int, length: float) -> int:
    """Return the cell in which a step towards the next waypoint ends."""
    waypoint, climb = next_waypoint(ground, NO_DOORS, pose[2], goal)
    direction = direction_to(pose, ground.centers[waypoint, 0], ground.centers[waypoint, 1])
    return take_step(ground, pose, direction, length, climb)[0][2]


@part
def unsure_patches(ground: Ground, cell: int, goal: int, lengths: np.ndarray) -> int:
    """Return a bit for each of a cell's 4 x 4 patches from which a step to its waypoint may not gain."""
    waypoint, climb = next_waypoint(ground, NO_DOORS, cell, goal)
    if ground.travel[goal, waypoint] == 0:
        return (1 << PATCHES**2) - 1
    unsure, reach = 0, INSIDE * ground.cell_size
    for corner in range((PATCHES + 1) ** 2):
        across, along = divmod(corner, PATCHES + 1)
        x = f32(ground.centers[cell, 0] + reach * (2 * across / PATCHES - 1))
        y = f32(ground.centers[cell, 1] + reach * (2 * along / PATCHES - 1))
        if not _surely_gains(ground, (x, y, cell), waypoint, climb, goal, lengths):
            for i in range(max(across - 1, 0), min(across + 1, PATCHES)):
                for j in range(max(along - 1, 0), min(along + 1, PATCHES)):
                    unsure |= 1 << i * PATCHES + j
    return unsure


@part
def patch_of(ground: Ground, cell: int, x: float, y: float) -> int:
    """Return which of a cell's 4 x 4 patches holds the point (x, y)."""
    return tile_of(ground.centers, cell, x, y, ground.cell_size, PATCHES)


@part
def _surely_gains(
    ground: Ground, start: tuple[float, float, int], waypoint: int, climb: int, goal: int, lengths: np.ndarray
) -> bool:
    x, y, cell = start
    bearing = math.atan2(ground.centers[waypoint, 1] - y, ground.centers[waypoint, 0] - x)
    for slip in (-SLIP, SLIP):
        dx, dy = f32(math.cos(bearing + slip)), f32(math.sin(bearing + slip))
        for length in lengths:
            _, _, end, touched = walk(ground, NO_DOORS, i64(-1), start, dx * length, dy * length, climb)
            if touched if end == cell else not _is_nearer(ground, goal, end, cell):
                return False
    return True

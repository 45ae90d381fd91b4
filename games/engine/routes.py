"""Which way to go from an exact spot, so that the step gains ground and sticks on no corner."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, i64, kernel, part
from ...maps.game_map import LEVEL
from ...maps.ground import INSIDE, Ground, next_waypoint, walk
from .actions import DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS, SPEEDS, WALK, direction_choice

Pose = tuple[float, float, int, float, float]  # x, y, cell, and the facing's x and y
Strides = tuple[float, float]  # the length of a running step, and of a walking one
NO_DOORS = np.zeros((0, 0), np.uint64)
SILENT = f32(SPEEDS[WALK])
SLIP = math.pi / DIRECTIONS  # by how much the nearest direction may miss a bearing
STUCK = 1e6
LADDER = 4000  # what a ladder adds to a route, since nobody can take one at a run
NO_WAY = np.iinfo(np.uint16).max


def ground_for_runners(ground: Ground, goals: np.ndarray) -> Ground:
    """A `Ground` whose goals are the indices of `goals`, and whose routes go round ladders."""
    hops, columns = ground.hops.copy(), ground.centers[:, :2]
    ladders = (columns[hops["cell"]] == columns[:, None]).all(axis=-1) & (hops["length"] > 0)
    hops["length"][ladders] += LADDER
    travel = np.full((len(goals), len(hops)), NO_WAY, np.uint16)
    travel[np.arange(len(goals)), goals] = 0
    _spread_travel(hops, np.argsort(ground.travel[goals], axis=1), travel)
    return ground._replace(hops=hops, travel=travel, routes=np.full_like(ground.routes, -1))


@kernel
def _spread_travel(hops: np.ndarray, nearest_first: np.ndarray, travel: np.ndarray) -> None:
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
    return f32(top_speed * step), f32(min(top_speed, SILENT) * step)


@part
def heading(pose: Pose, direction: int) -> tuple[float, float]:
    """A choice of direction as a unit vector in the world."""
    ahead, left = DIRECTION_COSINES[direction], DIRECTION_SINES[direction]
    return ahead * pose[3] - left * pose[4], ahead * pose[4] + left * pose[3]


@part
def direction_to(pose: Pose, x: float, y: float) -> int:
    dx, dy = f32(x - pose[0]), f32(y - pose[1])
    return direction_choice(
        math.degrees(math.atan2(dy * pose[3] - dx * pose[4], dx * pose[3] + dy * pose[4]))
    )


@part
def _gains(ground: Ground, pose: Pose, goal: int, move: tuple[float, float, int], mark: int) -> bool:
    reached = walk(ground, NO_DOORS, i64(-1), (pose[0], pose[1], pose[2]), move[0], move[1], move[2])[2]
    return _is_nearer(ground, goal, reached, mark)


@part
def _is_nearer(ground: Ground, goal: int, cell: int, mark: int) -> bool:
    """By half a cell at least: steps that gain less can lead round in a circle."""
    return ground.travel[goal, cell] + ground.cell_size / 2 < ground.travel[goal, mark]


@part
def find_way(
    ground: Ground, pose: Pose, goal: int, strides: Strides, slows: bool
) -> tuple[float, float, int]:
    """A point to make for, and a climb: the route's next waypoint, unless that step would gain nothing.

    A player who `slows` down is sent straight at the goal, though a whole step would overshoot.
    """
    waypoint, climb = next_waypoint(ground, NO_DOORS, pose[2], goal)
    x, y = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
    ladder = x == ground.centers[pose[2], 0] and y == ground.centers[pose[2], 1]
    if ladder or (slows and ground.travel[goal, waypoint] == 0 and ground.travel[goal, pose[2]] < strides[0]):
        return x, y, climb
    dx, dy = heading(pose, direction_to(pose, x, y))
    sound = True
    for length in strides:
        sound = sound and _gains(ground, pose, goal, (dx * length, dy * length, climb), pose[2])
    if sound:
        return x, y, climb
    for steps in range(1, 3):  # a tight spot may take a run-up
        x, y, chosen, left = _best_way(ground, pose, goal, strides, steps)
        if left < STUCK:
            break
    return x, y, chosen


@part
def _best_way(
    ground: Ground, pose: Pose, goal: int, strides: Strides, steps: int
) -> tuple[float, float, int, float]:
    """Of every direction that a player can take, the one that leaves least to go, running or walking."""
    best, start = (pose[0], pose[1], i64(LEVEL), math.inf), (pose[0], pose[1], pose[2])
    for climb in range(3):
        for direction in range(DIRECTIONS):
            dx, dy = heading(pose, direction)
            left = 0.0
            for length in strides:
                x, y, cell, _ = walk(ground, NO_DOORS, i64(-1), start, dx * length, dy * length, climb)
                ahead = next_waypoint(ground, NO_DOORS, cell, goal)[0]
                apart = math.hypot(ground.centers[ahead, 0] - x, ground.centers[ahead, 1] - y)
                left += ground.travel[goal, ahead] + apart
                gains = _is_nearer(ground, goal, cell, pose[2])
                if steps > 1 and not gains:
                    gains = _can_pass(ground, (x, y, cell, pose[3], pose[4]), goal, length, pose[2])
                    left += length
                left += STUCK * (not gains)
            if left < best[3]:
                best = (f32(pose[0] + dx * strides[0]), f32(pose[1] + dy * strides[0]), climb, left)
    return best


@part
def _can_pass(ground: Ground, pose: Pose, goal: int, length: float, mark: int) -> bool:
    """Whether some step ends nearer to the goal than the cell `mark`."""
    for choice in range(3 * DIRECTIONS):
        dx, dy = heading(pose, choice % DIRECTIONS)
        if _gains(ground, pose, goal, (dx * length, dy * length, choice // DIRECTIONS), mark):
            return True
    return False


@part
def always_gains(ground: Ground, cell: int, goal: int, lengths: np.ndarray) -> bool:
    """Whether steps towards the cell's waypoint gain ground from all over it, which spares `find_way`."""
    waypoint, climb = next_waypoint(ground, NO_DOORS, cell, goal)
    reach = INSIDE * ground.cell_size
    if ground.travel[goal, waypoint] == 0:
        return False
    for spot in range(9):
        x = f32(ground.centers[cell, 0] + reach * (spot // 3 - 1))
        y = f32(ground.centers[cell, 1] + reach * (spot % 3 - 1))
        bearing = math.atan2(ground.centers[waypoint, 1] - y, ground.centers[waypoint, 0] - x)
        for slip in (-SLIP, SLIP):
            dx, dy = f32(math.cos(bearing + slip)), f32(math.sin(bearing + slip))
            for length in lengths:
                end = walk(ground, NO_DOORS, i64(-1), (x, y, cell), dx * length, dy * length, climb)[2]
                if end != cell and not _is_nearer(ground, goal, end, cell):
                    return False
                if end == cell and not _is_open(ground, cell, x + dx * length, y + dy * length):
                    return False
    return True


@part
def _is_open(ground: Ground, cell: int, x: float, y: float) -> bool:
    """Whether a step that ends in its own cell was meant to."""
    return max(abs(x - ground.centers[cell, 0]), abs(y - ground.centers[cell, 1])) <= ground.cell_size / 2

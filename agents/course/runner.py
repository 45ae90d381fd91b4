"""`scripted` for the course: it reads the level's plan, and takes a quick way that keeps its health."""

from __future__ import annotations

import math
from functools import cache
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from ..._base.bits import pack
from ..._base.compiled import f32, i64, part, pinned
from ...games.course.points import (
    HAZARD,
    PACK,
    Points,
    cells_of,
    locked_cells,
    quickest_order,
    read_points,
    ways_to,
)
from ...games.course.rules import SAMPLES, CourseRules, point_under, usable
from ...games.engine.actions import (
    CLIMB,
    DIRECTION,
    DIRECTIONS,
    INTERACT,
    RUN,
    SIZES,
    SPEED,
    TURN,
    USE,
    WALK,
    speeds_at,
    turn_choice,
)
from ...games.engine.grenades import Columns, make_columns
from ...games.engine.state import MELEE
from ...games.touching import TOUCH
from ...maps.ground import Ground, make_ground, walk
from ...rounds.types import FULL_HEALTH
from ...senses import TeamView
from ..bot import Bot, Policy, Seat

PACES = (RUN, WALK, 4)  # the speeds that it tries
BURN_COST = 120.0  # units of detour that an eighth of a step in a hazard is worth


class Runner(Bot):
    name = "scripted"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return _RunnerPolicy(seat)


class Legs(NamedTuple):
    """The way from each stop to the next; the last ends at the goal."""

    stops: np.ndarray  # (legs,) points
    length: np.ndarray  # (legs, cells) as `ways_to` gives them
    corner: np.ndarray
    locked: np.ndarray  # (legs, words) doors that are still shut


class _RunnerPolicy:
    def __init__(self, seat: Seat) -> None:
        self.seat, self.ground, self.columns = seat, make_ground(seat.game_map), make_columns(seat.game_map)
        self.points, names = read_points(seat.game_map)
        self.legs = _plan(self.ground, self.points, cast(CourseRules, seat.rules), seat.game_map.name)
        self.leg, self.used = (
            np.zeros(len(seat.seeds), np.int64),
            np.zeros((len(seat.seeds), len(names)), bool),
        )
        self.strides = speeds_at(seat.rules.physics.speeds[MELEE]) * np.float32(seat.rules.step)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        view, actions = self.seat.view, np.zeros((len(observations), 1, len(SIZES)), np.int64)
        self.leg[view.fresh] = self.used[view.fresh] = 0
        _run(
            view,
            self.ground,
            self.columns,
            self.points,
            self.legs,
            self.strides,
            self.leg,
            self.used,
            actions,
        )
        return actions


def _plan(ground: Ground, points: Points, rules: CourseRules, name: str) -> Legs:
    """The switches in their quickest order, and as many of the handiest packs as it can use."""
    hazards = cells_of(points, points.kinds == HAZARD)

    @cache
    def way(origin: int, stop: int, before: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
        found = ways_to(ground, points, stop, locked_cells(points, before) | hazards)
        return (
            found
            if found[0][origin] < math.inf
            else ways_to(ground, points, stop, locked_cells(points, before))
        )

    def origins(stops: list[int]) -> list[int]:
        return [points.start_cell, *(int(np.argmax(points.point_at == stop)) for stop in stops[:-1])]

    def ways(stops: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
        switches = set(points.keys.tolist())
        return [
            way(origin, stops[k], frozenset(stops[:k]) & switches) for k, origin in enumerate(origins(stops))
        ]

    def total(stops: list[int]) -> float:
        return sum(length[origin] for (length, _), origin in zip(ways(stops), origins(stops), strict=True))

    stops, health = quickest_order(ground, points, name)[1], rules.start_health
    while health < FULL_HEALTH and rules.pack_health:
        packs = [point for point in np.flatnonzero(points.kinds == PACK).tolist() if point not in stops]
        options = [[*stops[:k], point, *stops[k:]] for point, k in product(packs, range(len(stops)))]
        if not options or total(best := min(options, key=total)) == math.inf:
            break
        stops, health = best, health + rules.pack_health
    length, corner = map(np.array, zip(*ways(stops), strict=True))
    locked = np.array([locked_cells(points, stops[:k]) for k in range(len(stops))])
    return Legs(np.array(stops), length, corner, pack(locked))


@pinned
def _run(
    view: TeamView,
    ground: Ground,
    columns: Columns,
    points: Points,
    legs: Legs,
    strides: np.ndarray,
    leg: np.ndarray,
    used: np.ndarray,
    actions: np.ndarray,
) -> None:
    for game in range(len(actions)):
        x, y, z = view.position[game, 0, 0], view.position[game, 0, 1], view.position[game, 0, 2]
        cell, point = i64(view.cell[game, 0]), usable(x, y, z, ground, points, used[game])
        if point >= 0:
            actions[game, 0, USE], used[game, point] = INTERACT, True
        while leg[game] < len(legs.stops) - 1:
            stop, near = (
                legs.stops[leg[game]],
                _left(ground, legs, leg[game], x, y, cell) < TOUCH * ground.cell_size,
            )
            if not (used[game, stop] or (near and points.kinds[stop] == PACK)):
                break
            leg[game] += 1
        _best_move(actions[game, 0], view, game, ground, columns, points, legs, leg[game], strides)


@part
def _left(ground: Ground, legs: Legs, leg: int, x: float, y: float, cell: int) -> float:
    corner = legs.corner[leg, cell]
    straight = math.hypot(ground.centers[corner, 0] - x, ground.centers[corner, 1] - y)
    return legs.length[leg, corner] + straight + abs(ground.centers[corner, 2] - ground.centers[cell, 2]) / 4


@part
def _best_move(
    action: np.ndarray,
    view: TeamView,
    game: int,
    ground: Ground,
    columns: Columns,
    points: Points,
    legs: Legs,
    leg: int,
    strides: np.ndarray,
) -> None:
    """Try every move, and take the one that leaves least to walk."""
    start = view.position[game, 0, 0], view.position[game, 0, 1], i64(view.cell[game, 0])
    least = math.inf
    for climb in range(3 if columns.grid.shape[2] > 1 else 1):
        for move in range(len(PACES) * DIRECTIONS):
            pace, direction = PACES[move // DIRECTIONS], move % DIRECTIONS
            angle = math.radians(view.yaw[game, 0] + direction * 360 / DIRECTIONS)
            dx, dy = f32(math.cos(angle) * strides[pace]), f32(math.sin(angle) * strides[pace])
            x, y, cell, _ = walk(ground, legs.locked, leg, start, dx, dy, climb)
            cost = _left(ground, legs, leg, x, y, cell)
            for sample in range(SAMPLES if cost < least else 0):
                back_x, back_y = (start[0] - x) * sample / SAMPLES, (start[1] - y) * sample / SAMPLES
                under = point_under(columns, ground, points, x + back_x, y + back_y, ground.centers[cell, 2])
                cost += BURN_COST * (under >= 0 and points.kinds[under] == HAZARD)
            if cost < least:
                least, action[DIRECTION], action[SPEED], action[CLIMB] = cost, direction, pace, climb
    action[TURN] = turn_choice(action[DIRECTION] * 360 / DIRECTIONS)

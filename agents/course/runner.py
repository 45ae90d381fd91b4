"""`scripted` for the course: it reads the level's plan, and takes a quick way that keeps its health."""

from __future__ import annotations

import math
from functools import cache
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from ..._base.bits import pack
from ..._base.compiled import f32, i64, part, pinned
from ...games.course import points as course
from ...games.course.points import HAZARD, PACK, Points, locked_cells, ways_to
from ...games.course.rules import SAMPLES, CourseRules, point_under, usable
from ...games.engine import actions as parts
from ...games.engine.actions import CLIMB, DIRECTION, DIRECTIONS, INTERACT, RUN, SPEED, TURN, USE, WALK
from ...games.engine.map_tables import MapTables, make_map_tables
from ...games.engine.state import MELEE
from ...games.touching import TOUCH
from ...maps.ground import Ground, walk
from ...rounds.types import FULL_HEALTH
from ...senses import TeamView
from ..bot import Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import Agent, sense

PACES = (RUN, WALK, 4)  # the speeds that it tries
BURN_COST = 120.0  # units of detour that an eighth of a step in a hazard is worth


class Runner(Bot):
    name = "scripted"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        tables = make_map_tables(seat.game_map, seat.rules)
        points, names = course.read_points(seat.game_map)
        legs = _plan(tables.ground, points, cast(CourseRules, seat.rules), seat.game_map.name)
        strides = parts.speeds_at(seat.rules.physics.speeds[MELEE]) * np.float32(seat.rules.step)
        progress = np.zeros(len(seat.seeds), np.int64), np.zeros((len(seat.seeds), len(names)), bool)
        return KernelPolicy(_run, seat.view, Route(tables, points, strides, *legs), *progress)


class Route(NamedTuple):
    """A level, and the legs from each stop to the next; the last ends at the goal."""

    tables: MapTables
    points: Points
    strides: np.ndarray  # by choice of speed
    stops: np.ndarray  # (legs,) points
    length: np.ndarray  # (legs, cells) as `ways_to` gives them
    corner: np.ndarray
    locked: np.ndarray  # (legs, words) doors that are still shut


def _plan(ground: Ground, points: Points, rules: CourseRules, name: str) -> tuple[np.ndarray, ...]:
    """The switches in their quickest order, and as many of the handiest packs as it can use."""
    hazards = course.cells_of(points, points.kinds == HAZARD)

    @cache
    def way(origin: int, stop: int, before: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
        locked = locked_cells(points, before)
        found = ways_to(ground, points, stop, locked | hazards)
        return found if found[0][origin] < math.inf else ways_to(ground, points, stop, locked)

    def origins(stops: list[int]) -> list[int]:
        return [points.start_cell, *(int(np.argmax(points.point_at == stop)) for stop in stops[:-1])]

    def ways(stops: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
        switches, legs = set(points.keys.tolist()), enumerate(origins(stops))
        return [way(origin, stops[k], frozenset(stops[:k]) & switches) for k, origin in legs]

    def total(stops: list[int]) -> float:
        return sum(length[origin] for (length, _), origin in zip(ways(stops), origins(stops), strict=True))

    stops, health = course.quickest_order(ground, points, name)[1], rules.start_health
    while health < FULL_HEALTH and rules.pack_health:
        packs = [point for point in np.flatnonzero(points.kinds == PACK).tolist() if point not in stops]
        options = [[*stops[:k], point, *stops[k:]] for point, k in product(packs, range(len(stops)))]
        if not options or total(best := min(options, key=total)) == math.inf:
            break
        stops, health = best, health + rules.pack_health
    length, corner = map(np.array, zip(*ways(stops), strict=True))
    locked = np.array([locked_cells(points, stops[:k]) for k in range(len(stops))])
    return np.array(stops), length, corner, pack(locked)


@pinned
def _run(
    rows: np.ndarray, actions: np.ndarray, view: TeamView, route: Route, leg: np.ndarray, used: np.ndarray
) -> None:
    for game in range(len(actions)):
        if view.fresh[game]:
            leg[game] = 0
            used[game].fill(False)
        me, ground = sense(view, game, i64(0)), route.tables.ground
        point = usable(me.x, me.y, view.position[game, 0, 2], ground, route.points, used[game])
        if point >= 0:
            actions[game, 0, USE], used[game, point] = INTERACT, True
        while leg[game] < len(route.stops) - 1:
            stop, left = route.stops[leg[game]], _left(route, leg[game], me.x, me.y, me.cell)
            taken = left < TOUCH * ground.cell_size and route.points.kinds[stop] == PACK
            if not (used[game, stop] or taken):
                break
            leg[game] += 1
        _best_move(actions[game, 0], me, route, leg[game])


@part
def _left(route: Route, leg: int, x: float, y: float, cell: int) -> float:
    """The walk that remains of a leg."""
    corner, centers = route.corner[leg, cell], route.tables.ground.centers
    straight = math.hypot(centers[corner, 0] - x, centers[corner, 1] - y)
    return route.length[leg, corner] + straight + abs(centers[corner, 2] - centers[cell, 2]) / 4


@part
def _best_move(action: np.ndarray, me: Agent, route: Route, leg: int) -> None:
    """Try every move, and take the one that leaves least to walk."""
    ground, columns, points, least = route.tables.ground, route.tables.columns, route.points, math.inf
    for climb, index, direction in np.ndindex(3 if columns.grid.shape[2] > 1 else 1, len(PACES), DIRECTIONS):
        angle, stride = math.radians(me.yaw + direction * 360 / DIRECTIONS), route.strides[PACES[index]]
        dx, dy = f32(math.cos(angle) * stride), f32(math.sin(angle) * stride)
        x, y, cell, _ = walk(ground, route.locked, leg, (me.x, me.y, me.cell), dx, dy, climb)
        cost = _left(route, leg, x, y, cell)
        for sample in range(SAMPLES if cost < least else 0):
            back_x, back_y = (me.x - x) * sample / SAMPLES, (me.y - y) * sample / SAMPLES
            under = point_under(columns, ground, points, x + back_x, y + back_y, ground.centers[cell, 2])
            cost += BURN_COST * (under >= 0 and points.kinds[under] == HAZARD)
        if cost < least:
            least, action[DIRECTION], action[SPEED], action[CLIMB] = cost, direction, PACES[index], climb
    action[TURN] = parts.turn_choice(action[DIRECTION] * 360 / DIRECTIONS)

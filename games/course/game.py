"""The course: one player must reach a goal quickly and in health (Youngblood and Holder)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from ..._base.bits import pack
from ..._base.compiled import i64, part, pinned
from ..._base.errors import InputError
from ...maps import GameMap, load_map
from ...rounds.types import FULL_HEALTH
from ...senses.scene import Record
from ...senses.view import TeamView
from ...senses.vision import faces, spot_in
from ..engine.actions import COSINES, SINES
from ..engine.blocks import Layout
from ..engine.game import Game, World, put_mask
from ..engine.observation import COMMON, RAYS, observe_common
from ..engine.points import POINT, ROUTE, ObservationTables, put_point, put_route, unit
from ..engine.state import MELEE, State
from .levels import NAME, level_map, named_level
from .points import DOOR, HAZARD, KINDS, PACK, Points, cells_of, quickest_order, read_points
from .rules import CourseRules, Progress, play, point_under, spawn_players, usable

LAYOUT = Layout(after=COMMON)
_column = partial(LAYOUT.add, "objectives")
CLOCK, CAN_USE, IN_HAZARD, DOOR_LOCKED, OPENED = map(
    _column, ("clock", "can_use", "in_hazard", "door_locked", "opened")
)
HAZARD_RAYS = _column(*(f"hazard_{ray}" for ray in range(RAYS)))
IN_SIGHT = _column(*(f"seen_{kind}_{name}" for kind in KINDS for name in POINT))
ROUTES = _column(*(f"{kind}_{name}" for kind in KINDS[:HAZARD] for name in ROUTE))
FEELER_STRIDES = 5  # of half a cell each


class Course(Game):
    name = "course"
    rules_type = CourseRules
    default_bot = "scripted"
    layout = LAYOUT
    # At the goal, the shaping adds up to the Time-Score over 200, but for a constant and the doors.
    rewards = (1.0, 0.0, -0.005, 0.0, 0.0, 0.5)
    default_map = "level-1"
    fitting_rounds = 20
    has_doors = True
    rules: CourseRules

    def __init__(self, game_map: GameMap, rules: CourseRules, games: int) -> None:
        super().__init__(game_map, rules, games)
        self.points, self.labels = read_points(game_map)
        length, _ = quickest_order(self.world.ground, self.points, game_map.name)
        speed = max(rules.physics.speeds[MELEE], 1.0)
        self.ideal_time = round(max(length / speed, rules.step), 2)
        self.progress = Progress(*np.zeros((2, games, len(self.labels)), bool))
        self._doors = pack(cells_of(self.points, self.points.kinds == DOOR))

    @classmethod
    def choose_maps(cls, map: Any, level: Any = None) -> list[GameMap]:
        if level is None:
            given = map if isinstance(map, list | tuple) else [cls.default_map if map is None else map]
            return [named_level(one) or load_map(one) for one in given]
        if map is not None:
            raise InputError("Give a level or a map, not both.")
        several = isinstance(level, Iterable) and not isinstance(level, str)
        return [level_map(one) for one in (level if several else [level])]

    def restart(self, games: np.ndarray) -> None:
        self.progress.done[games] = self.progress.unlogged[games] = False
        self.state.closed[games] = self._doors
        spawn_players(self.state, self.points, float(self.rules.start_health), games)

    def play(self, actions: np.ndarray) -> None:
        play(self.state, actions, self.world, self.points, self.progress, self.ideal_time)

    def observe(
        self, view: TeamView, side: int, games: np.ndarray, out: np.ndarray, masks: np.ndarray
    ) -> None:
        _observe(
            view, self.state, self.world, self.tables, self.points, self.progress.done, games, out, masks
        )

    def objective_state(self, games: np.ndarray) -> np.ndarray:
        """Return the clock, and the share of each kind of point that is done."""
        members = self.points.kinds[:, None] == np.arange(len(KINDS))
        shares = self.progress.done[games] @ (members / np.maximum(members.sum(axis=0), 1))
        return np.column_stack([1 - self.state.scene.round["time"][games] / self.rules.round_seconds, shares])

    def scenery(self, game: int, side: int | None = None) -> dict[str, Any]:
        kinds, done = self.points.kinds, self.progress.done[game]
        shown = {name: (kinds == kind) & (~done | (kind == HAZARD)) for kind, name in enumerate(KINDS)}
        shown["open_door"] = (kinds == DOOR) & done
        centers = self.game_map.centers
        return {"markers": {name: centers[cells_of(self.points, chosen)] for name, chosen in shown.items()}}

    def round_extra(self, game: int) -> dict[str, Any]:
        standard = NAME.fullmatch(self.game_map.name)
        packs = np.count_nonzero(self.points.kinds == PACK)
        return {
            "level": int(standard[1]) if standard and not standard[2] else self.game_map.name,
            "ideal_time": self.ideal_time,
            "max_health": float(min(self.rules.start_health + packs * self.rules.pack_health, FULL_HEALTH)),
        }


@pinned
def _observe(
    view: TeamView,
    state: State,
    world: World,
    tables: ObservationTables,
    points: Points,
    done: np.ndarray,
    games: np.ndarray,
    out: np.ndarray,
    masks: np.ndarray,
) -> None:
    for k, game in enumerate(games):
        me, gear, row = state.scene.players[game, 0], state.gear[game, 0], out[k, 0]
        able = usable(me.x, me.y, me.z, world.ground, points, done[game]) >= 0
        observe_common(row, view, game, i64(0), me, gear, tables)
        put_mask(masks[k, 0], me, gear, able, False)
        if me.alive:
            row[CLOCK], row[CAN_USE] = unit(1 - view.time[game] / world.rules[0].round_seconds), able
            _put_doors(row, points, done[game])
            _put_hazards(row, me, world, points)
            for kind in range(len(KINDS)):
                _put_nearest(row, kind, me, world, tables, points, done[game])


@part
def _put_doors(row: np.ndarray, points: Points, done: np.ndarray) -> None:
    doors = opened = 0
    for point in range(len(done)):
        doors += points.kinds[point] == DOOR
        opened += points.kinds[point] == DOOR and done[point]
    row[OPENED] = unit(opened / max(doors, 1))


@part
def _put_hazards(row: np.ndarray, me: Record, world: World, points: Points) -> None:
    """Write how close a hazard is along each ray: 1 within half a cell, and 0 if none is near."""
    under = points.point_at[me.cell]
    row[IN_HAZARD] = under >= 0 and points.kinds[under] == HAZARD
    for ray in range(RAYS):
        yaw = (int(me.yaw) + ray * 360 // RAYS) % 360
        for stride in range(FEELER_STRIDES):
            reach = (stride + 1) * world.ground.cell_size / 2
            x, y = me.x + COSINES[yaw] * reach, me.y + SINES[yaw] * reach
            point = point_under(world.columns, world.ground, points, x, y, me.z)
            if point >= 0 and points.kinds[point] == HAZARD:
                row[HAZARD_RAYS + ray] = unit(1 - stride / FEELER_STRIDES)
                break


@part
def _put_nearest(
    row: np.ndarray,
    kind: int,
    me: Record,
    world: World,
    tables: ObservationTables,
    points: Points,
    done: np.ndarray,
) -> None:
    """Write the nearest remaining point of a kind that is in sight, and the route to the nearest of all."""
    seen, nearest, least_seen, least = -1, -1, math.inf, math.inf
    for cell in points.spots:
        point = points.point_at[cell]
        if points.kinds[point] == kind and (kind == HAZARD or not done[point]):
            distance = world.ground.travel[cell, me.cell]
            if distance < least:
                nearest, least = cell, distance
            if distance < least_seen and faces(world.optics, me, spot_in(world.optics, cell)):
                seen, least_seen = cell, distance
    if seen >= 0:
        centers = world.ground.centers
        put_point(row, IN_SIGHT + kind * len(POINT), me, centers[seen, 0], centers[seen, 1])
        if kind == DOOR:
            row[DOOR_LOCKED] = points.keys[points.point_at[seen]] >= 0
    if nearest >= 0 and kind != HAZARD:
        put_route(row, ROUTES + kind * len(ROUTE), me, world.ground, tables, nearest)

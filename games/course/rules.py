"""The rules of the course: doors, switches, hazards, health packs and the goal."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, kernel, part, pinned
from ...maps.ground import Ground
from ...rounds.types import FULL_HEALTH, REASONS, Event
from ...senses.scene import Record
from ..engine.actions import INTERACT, USE
from ..engine.combat import hurt
from ..engine.game import World
from ..engine.movement import move_players
from ..engine.rules import CommonRules
from ..engine.state import MELEE, OBJECTIVE, RESULT, State, begin_round, begin_step, end_round, spawn
from ..engine.throws import Columns
from ..touching import SAME_FLOOR, TOUCH, passing_distance
from .points import DOOR, GOAL, HAZARD, PACK, REACH, SWITCH, Points

INTERACT_EVENT = int(Event.INTERACT)
AT_GOAL, DIED, BY_TIME = (REASONS.index(reason) for reason in ("goal", "died", "time"))
SAMPLES = 8  # positions along a step that are tested for hazards
OPENING_WORTH = 0.1  # of the `objective` tally, in which full health and the ideal pace are each worth 1


@dataclass(frozen=True, kw_only=True)
class CourseRules(CommonRules):
    """The rules of `course_v0`. Times are in seconds.

    Args:
        round_seconds: the time limit.
        start_health: from 1 to 100; below full, so that packs are worth a detour.
        pack_health: what a health pack restores.
        hazard_damage: health lost in a second.
        step: from 0.05 to 2.
        field_of_view: in degrees.
        smoke_seconds, flash_seconds, fire_seconds: how long a smoke hides, a flash blinds and a fire burns.
        shaping: scales every reward but the result; 0 turns shaping off.
        physics: the numbers of movement and combat.
    """

    round_seconds: float = 180.0
    start_health: float = 60.0
    pack_health: float = 20.0
    hazard_damage: float = 30.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("round_seconds", 0.05, 100_000.0)
        self.require("start_health", 1.0, FULL_HEALTH)

    def sides(self) -> dict[str, int]:
        return {"runner": 1}


class Progress(NamedTuple):
    """The state that only the course has; each array is (games, points)."""

    done: np.ndarray  # a switch is pressed, a door open, a pack taken; the player stands in a hazard
    unlogged: np.ndarray  # a step logs one event, so a second waits for the next


@kernel
def spawn_players(state: State, points: Points, health: float, games: np.ndarray) -> None:
    for game in games:
        begin_round(state, game)
        player, gear = state.scene.players[game, 0], state.gear[game, 0]
        spawn(player, gear, points.start, i64(0), points.start_cell, i64(MELEE))
        player.health, gear.weapons = health, 1 << MELEE


@pinned
def play(
    state: State, actions: np.ndarray, world: World, points: Points, progress: Progress, ideal: float
) -> None:
    rules = world.rules[0]
    for game in range(len(state.outcome)):
        begin_step(state, game, rules.step)
        if actions[game, 0, USE] == INTERACT:
            _use(state, game, world.ground, points, progress)
        move_players(state, game, actions, world.ground, world.arms.speeds, rules.step)
        _apply_hazards(state, game, world, points, progress)
        if state.scene.players[game, 0].alive:
            _touch(state, game, world, points, progress)
        _log(state.gear[game, 0], game, points, progress)
        _check_round_end(state, game, points, rules, ideal)


@part
def usable(x: float, y: float, z: float, ground: Ground, points: Points, done: np.ndarray) -> int:
    """Return the nearest unused switch or unlocked door within reach, or -1."""
    nearest, least = -1, REACH * ground.cell_size
    for cell in points.spots:
        point = points.point_at[cell]
        if points.kinds[point] in (SWITCH, DOOR) and points.keys[point] < 0 and not done[point]:
            distance = math.hypot(ground.centers[cell, 0] - x, ground.centers[cell, 1] - y)
            if distance < least and abs(ground.centers[cell, 2] - z) <= SAME_FLOOR:
                nearest, least = point, distance
    return nearest


@part
def _use(state: State, game: int, ground: Ground, points: Points, progress: Progress) -> None:
    me = state.scene.players[game, 0]
    used = usable(me.x, me.y, me.z, ground, points, progress.done[game])
    if used < 0:
        return
    progress.done[game, used] = progress.unlogged[game, used] = True
    state.tally[game, 0, OBJECTIVE] += OPENING_WORTH
    for cell in points.spots:
        point = points.point_at[cell]
        if points.kinds[point] == DOOR and used in (point, points.keys[point]):
            progress.done[game, point] = True
            state.closed[game, cell >> 6] &= ~bit(cell)


@part
def point_under(columns: Columns, ground: Ground, points: Points, x: float, y: float, z: float) -> int:
    """Return the point that covers a position, or -1."""
    ix = math.floor((x - columns.origin_x) / columns.cell_size)
    iy = math.floor((y - columns.origin_y) / columns.cell_size)
    if 0 <= ix < columns.grid.shape[0] and 0 <= iy < columns.grid.shape[1]:
        for layer in range(columns.grid.shape[2]):
            cell = columns.grid[ix, iy, layer]
            if cell >= 0 and abs(ground.centers[cell, 2] - z) <= SAME_FLOOR:
                return points.point_at[cell]
    return -1


@part
def _apply_hazards(state: State, game: int, world: World, points: Points, progress: Progress) -> None:
    """Hurt the player for the share of the step that they spent in hazards, and log each entry."""
    me, gear, rules = state.scene.players[game, 0], state.gear[game, 0], world.rules[0]
    samples, under = 0, -1
    for sample in range(SAMPLES):
        ago = rules.step * (SAMPLES - 1 - sample) / SAMPLES
        x, y = me.x - gear.velocity_x * ago, me.y - gear.velocity_y * ago
        under = point_under(world.columns, world.ground, points, x, y, me.z)
        if under >= 0 and points.kinds[under] == HAZARD:
            samples += 1
            progress.unlogged[game, under] |= not progress.done[game, under]
    for point in range(len(points.kinds)):
        if points.kinds[point] == HAZARD:
            progress.done[game, point] = point == under
    if samples:
        hurt(state, game, i64(0), rules.hazard_damage * rules.step * samples / SAMPLES)


@part
def _touch(state: State, game: int, world: World, points: Points, progress: Progress) -> None:
    me, gear, rules = state.scene.players[game, 0], state.gear[game, 0], world.rules[0]
    for cell in points.spots:
        point = points.point_at[cell]
        waiting = points.kinds[point] in (GOAL, PACK) and not progress.done[game, point]
        if waiting and passing_distance(me, gear, world.ground, cell, rules.step) < TOUCH:
            progress.done[game, point] = progress.unlogged[game, point] = True
            if points.kinds[point] == PACK:
                gain = min(rules.pack_health, FULL_HEALTH - me.health)
                me.health += gain
                state.tally[game, 0, OBJECTIVE] += gain / FULL_HEALTH


@part
def _log(gear: Record, game: int, points: Points, progress: Progress) -> None:
    """Note the waiting point whose kind comes first in KINDS, so the goal is never left out."""
    first, where = -1, -1
    for cell in points.spots:
        point = points.point_at[cell]
        if progress.unlogged[game, point] and (first < 0 or points.kinds[point] < points.kinds[first]):
            first, where = point, cell
    if first >= 0:
        progress.unlogged[game, first] = False
        gear.event, gear.event_label, gear.event_cell = INTERACT_EVENT, first, where


@part
def _check_round_end(state: State, game: int, points: Points, rules: Record, ideal: float) -> None:
    gear, time = state.gear[game, 0], state.scene.round[game].time
    if not state.scene.players[game, 0].alive:
        end_round(state, game, i64(-1), i64(DIED))
        state.tally[game, 0, RESULT] = -1.0
    elif gear.event == INTERACT_EVENT and points.kinds[gear.event_label] == GOAL:
        end_round(state, game, i64(0), i64(AT_GOAL))
        state.tally[game, 0, OBJECTIVE] += min(ideal / time, 1.0)
    elif time + 1e-3 >= rules.round_seconds:
        end_round(state, game, i64(-1), i64(BY_TIME))

"""Inverse dynamics: the actions that reproduce logged tracks in the simulator."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..._base.compiled import f32, i64, kernel, part
from ..._base.progress import progress
from ...maps import GameMap, load_map
from ...maps.ground import Ground, next_waypoint
from ...maps.heights import on_floor
from ...maps.loading import MapLike
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.sequence import Rounds
from ...rounds.throws import throws_in
from ...rounds.types import Round, wrap_degrees
from ...senses.scene import Record, spot_of
from ...senses.staging import player_slots, side_sizes
from ..engine.actions import (
    CLIMB,
    DIRECTION,
    SIZES,
    SMOKE_NEAR,
    SPEED,
    TURN,
    TURNS,
    USE,
    WEAPON,
    direction_choice,
    short_turn,
    speed_choice,
    speed_of,
    turn_choice,
)
from ..engine.map_tables import MapTables, landing_after, make_map_tables
from ..engine.movement import displacement, move_alone
from ..engine.routes import NO_DOORS
from ..engine.state import face
from ..engine.throws import kind_of
from ..logged import playable, throw_steps
from .rules import Rules

GOOD_ENOUGH = 16.0  # a straight move that ends this near the log needs no search
# Of a throw, in world units: misses under the first are all as good, and those over the second as bad.
NEAR_ENOUGH, ASTRAY, PER_DEGREE = 100.0, 400.0, 1.0


def recover_moves(
    one: Round, game_map: GameMap, tables: MapTables, throwing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the actions (steps - 1, slots, parts) that follow a round's tracks, and the PLAYER records.

    Each move starts from where the one before really ended, so errors do not add up. Only moving, turning,
    drawing weapons and, if asked, `throwing` are set. Players are in the order of `player_slots`.
    """
    sizes = side_sizes([one])
    logged = playable(game_map, one, tables.step, sizes).players
    driven, actions = logged.copy(), np.zeros((len(logged) - 1, logged.shape[1], len(SIZES)), np.int64)
    wanted, throws = np.full((*logged.shape, 4), -1, np.float32), throws_in(on_floor(game_map, one))
    for throw, at in zip(throws, throw_steps(throws, tables.step), strict=True):
        if throwing and at < len(logged):
            wanted[at, player_slots(one, sizes)[throw["actor"]]] = (*throw["end"], throw["kind"])
    _drive(logged, wanted, tables, NO_DOORS, driven, actions)
    return actions, driven


def retrace(map: MapLike, rounds: RoundsLike, rules: Rules | None = None) -> Rounds:
    """Drive logged tracks through the env's actions, as a control for measures of human-likeness.

    Args:
        map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes.
        rules: they set the step and the top speeds; by default `Rules()`.

    Returns:
        The rounds with their new tracks, marked as simulated play. Events and health stay as logged.
    """
    game_map, rules, rounds = load_map(map), rules or Rules(), read_rounds(rounds)
    game_map.check_rounds(rounds)
    tables, retraced = make_map_tables(game_map, rules), []
    for one in progress(rounds, "Retracing rounds"):
        driven = recover_moves(one, game_map, tables, throwing=False)[1][
            :, player_slots(one, side_sizes([one]))
        ]
        retraced.append(
            replace(
                one.resample(rules.step),
                position=np.stack([driven[axis] for axis in "xyz"], axis=-1),
                yaw=wrap_degrees(driven["yaw"]),
                players=tuple(replace(player, human=False) for player in one.players),
                decisions=None,
            )
        )
    return Rounds(retraced)


@kernel
def _drive(
    logged: np.ndarray,
    throws: np.ndarray,
    tables: MapTables,
    closed: np.ndarray,
    driven: np.ndarray,
    actions: np.ndarray,
) -> None:
    for at in range(1, len(logged)):
        for index in range(logged.shape[1]):
            before, after, goal = driven[at - 1, index], driven[at, index], logged[at, index]
            if goal.respawned:
                continue
            action, top = actions[at - 1, index], tables.speeds[goal.weapon]
            after.x, after.y, after.z, after.cell = before.x, before.y, before.z, before.cell
            if before.alive:
                action[WEAPON] = (1 + goal.weapon) * (goal.weapon != before.weapon)
                action[TURN] = turn_choice(goal.yaw - before.yaw)
                choose_move(before, goal, tables.ground, closed, top, tables.step, after, action)
                if throws[at, index, 3] >= 0:
                    _choose_throw(after, before.yaw, throws[at, index], tables, action)
            face(after, int(before.yaw + TURNS[action[TURN]]))


@part
def _choose_throw(
    after: Record, yaw: float, wanted: np.ndarray, tables: MapTables, action: np.ndarray
) -> None:
    """Set the use and turn whose grenade lands nearest to `wanted`, (x, y, z, kind), for least turning."""
    least, logged = math.inf, TURNS[action[TURN]]
    for use in range(SIZES[USE] - 1, SMOKE_NEAR - 1, -1):
        for turn in range(len(TURNS) * (kind_of(use) == wanted[3])):
            x, y, z, _ = landing_after(tables, use, spot_of(after), yaw + TURNS[turn]).spot
            miss = math.sqrt((x - wanted[0]) ** 2 + (y - wanted[1]) ** 2 + (z - wanted[2]) ** 2)
            cost = min(max(miss, NEAR_ENOUGH), ASTRAY) + PER_DEGREE * abs(short_turn(TURNS[turn] - logged))
            if cost < least:
                least, action[USE], action[TURN] = cost, use, turn


@part
def choose_move(
    before: Record,
    goal: Record,
    ground: Ground,
    closed: np.ndarray,
    top: float,
    step: float,
    after: Record,
    action: np.ndarray,
) -> None:
    """Set the move of `action` that ends nearest to the logged `goal`, and put its end in `after`.

    It tries straight at the goal, then along the route to it, then fanning out, each with every climb.
    """
    least, waypoint = math.inf, next_waypoint(ground, closed, i64(before.cell), i64(goal.cell))[0]
    for attempt in range(8):
        x, y = (
            (ground.centers[waypoint, 0], ground.centers[waypoint, 1]) if attempt == 1 else (goal.x, goal.y)
        )
        fan = 22.5 * (attempt // 2) * (1 if attempt % 2 else -1)
        direction = direction_choice(math.degrees(math.atan2(y - before.y, x - before.x)) - before.yaw + fan)
        speed = speed_choice(math.hypot(x - before.x, y - before.y) / step, top)
        length = f32(speed_of(speed, top) * step)
        dx, dy = displacement(before, direction, length)
        for climb in range(3):
            end_x, end_y, end_z, cell = move_alone(ground, closed, i64(-1), before, (dx, dy, length), climb)
            detour = ground.travel[goal.cell, cell] - 1.5 * ground.cell_size
            error = max(math.hypot(goal.x - end_x, goal.y - end_y), detour) + abs(end_z - goal.z) / 4
            if error < least - 1.0:
                least, action[DIRECTION], action[SPEED], action[CLIMB] = (
                    error,
                    direction * (speed > 0),
                    speed,
                    climb,
                )
                after.x, after.y, after.z, after.cell = end_x, end_y, end_z, cell
            if least < GOOD_ENOUGH:
                return

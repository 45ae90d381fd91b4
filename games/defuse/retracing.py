"""Inverse dynamics: the actions that reproduce logged tracks in the simulator."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..._base.compiled import i64, kernel, part
from ..._base.progress import progress
from ...maps import GameMap, load_map
from ...maps.ground import Ground, make_ground, next_waypoint, walk
from ...maps.loading import MapLike
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.sequence import Rounds
from ...rounds.types import Round, wrap_degrees
from ...senses.scene import Record
from ...senses.staging import player_slots, side_sizes
from ..engine.actions import (
    CLIMB,
    DIRECTION,
    SIZES,
    SPEED,
    TURN,
    TURNS,
    WEAPON,
    direction_choice,
    speed_choice,
    speed_of,
    turn_choice,
)
from ..engine.movement import displacement
from ..engine.state import face
from ..logged import playable
from .rules import Rules

GOOD_ENOUGH = 16.0  # a straight move that ends this near the log needs no search


def recover_moves(
    game_map: GameMap, one: Round, rules: Rules, ground: Ground | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the actions (steps - 1, slots, parts) that follow a round's tracks, and the PLAYER records.

    Each move starts from where the one before really ended, so errors do not add up. Only moving,
    turning and drawing weapons are set. Players are in the order of `player_slots`.
    """
    logged = playable(game_map, one, rules.step, side_sizes([one])).players
    driven, actions = logged.copy(), np.zeros((len(logged) - 1, logged.shape[1], len(SIZES)), np.int64)
    speeds, no_doors = np.array(rules.physics.speeds, np.float32), np.zeros((0, 0), np.uint64)
    _drive(logged, ground or make_ground(game_map), no_doors, speeds, float(rules.step), driven, actions)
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
    ground, retraced = make_ground(game_map), []
    for one in progress(rounds, "Retracing rounds"):
        driven = recover_moves(game_map, one, rules, ground)[1][:, player_slots(one, side_sizes([one]))]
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
    ground: Ground,
    closed: np.ndarray,
    speeds: np.ndarray,
    step: float,
    driven: np.ndarray,
    actions: np.ndarray,
) -> None:
    for at in range(1, len(logged)):
        for index in range(logged.shape[1]):
            before, after, goal = driven[at - 1, index], driven[at, index], logged[at, index]
            if goal.respawned:
                continue
            action, top = actions[at - 1, index], speeds[goal.weapon]
            after.x, after.y, after.z, after.cell = before.x, before.y, before.z, before.cell
            if before.alive:
                action[WEAPON] = (1 + goal.weapon) * (goal.weapon != before.weapon)
                action[TURN] = turn_choice(goal.yaw - before.yaw)
                choose_move(before, goal, ground, closed, top, step, after, action)
            face(after, int(before.yaw + TURNS[action[TURN]]))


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
    least, start = math.inf, (before.x, before.y, i64(before.cell))
    waypoint = next_waypoint(ground, closed, start[2], i64(goal.cell))[0]
    for attempt in range(8):
        x, y = (
            (ground.centers[waypoint, 0], ground.centers[waypoint, 1]) if attempt == 1 else (goal.x, goal.y)
        )
        fan = 22.5 * (attempt // 2) * (1 if attempt % 2 else -1)
        direction = direction_choice(math.degrees(math.atan2(y - before.y, x - before.x)) - before.yaw + fan)
        speed = speed_choice(math.hypot(x - before.x, y - before.y) / step, top)
        dx, dy = displacement(before, direction, speed_of(speed, top) * step)
        for climb in range(3):
            end_x, end_y, cell, _ = walk(ground, closed, i64(-1), start, dx, dy, climb)
            detour = ground.travel[goal.cell, cell] - 1.5 * ground.cell_size
            error = (
                max(math.hypot(goal.x - end_x, goal.y - end_y), detour)
                + abs(ground.centers[cell, 2] - goal.z) / 4
            )
            if error < least - 1.0:
                least, action[DIRECTION], action[SPEED], action[CLIMB] = (
                    error,
                    direction * (speed > 0),
                    speed,
                    climb,
                )
                after.x, after.y, after.z, after.cell = end_x, end_y, ground.centers[cell, 2], cell
            if least < GOOD_ENOUGH:
                return

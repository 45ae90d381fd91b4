"""`reflex` and `reflex-random`: course bots with no memory and no plan, after Youngblood and Holder.

The paper names these two agents without giving their rules, so the rules are ours. They read only
what is in sight or within a few cells, and none of the observation's routes.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import part, pinned
from ..._base.errors import InputError
from ..._base.streams import below, streams, uniform
from ...games.course.game import CAN_USE, DOOR_LOCKED, HAZARD_RAYS, IN_SIGHT
from ...games.course.points import DOOR, GOAL, PACK, SWITCH
from ...games.engine.actions import DIRECTIONS, INTERACT, TURN, USE, set_move, turn_choice
from ...games.engine.observation import RAYS
from ...games.engine.points import POINT, distance_of
from ...games.engine.reading import DISTANCE, RAY, STOOD, angle_of
from ..bot import Bot, KernelPolicy, Policy, Seat

WANTS = (PACK, GOAL, SWITCH, DOOR)  # in order
RAY_ANGLE = 360.0 / RAYS
TOO_CLOSE = 0.3  # of a hazard's closeness: within the next step


class Reflex(Bot):
    """Uses what is in reach, runs at what it wants, and else goes straight on until it is blocked."""

    name = "reflex"
    reads_belief = reads_seen_cells = False
    chance = 0.0

    def start(self, seat: Seat) -> Policy:
        step, top = float(seat.rules.step), float(seat.rules.physics.top_speed)
        return KernelPolicy(_react, streams(seat.seeds), self.chance, step, top)


class ReflexRandom(Reflex):
    """With nothing wanted in sight, or when stuck, it takes a random way with the probability `chance`."""

    name = "reflex-random"

    def __init__(self, chance: float = 0.25) -> None:
        if not isinstance(chance, int | float) or not 0 <= chance <= 1:
            raise InputError(f"chance is {chance!r}; it must be a number from 0 to 1.")
        self.chance = float(chance)


@pinned
def _react(
    rows: np.ndarray, actions: np.ndarray, stream: np.ndarray, p: float, step: float, top: float
) -> None:
    for game in range(len(rows)):
        row, action = rows[game, 0], actions[game, 0]
        stuck, (angle, distance) = row[STOOD] > 0, _wanted(row)
        if stuck or distance == math.inf:
            angle, distance = _open_way(row, stuck), math.inf
            if uniform(stream, game) < p:
                angle = below(stream, game, DIRECTIONS) * 360.0 / DIRECTIONS
        action[USE], action[TURN] = INTERACT * int(row[CAN_USE]), turn_choice(angle)
        set_move(action, _round_hazards(row, angle), min(distance / step, top), top)


@part
def _wanted(row: np.ndarray) -> tuple[float, float]:
    """The angle and distance to the first thing in sight that it wants; an infinite distance if none."""
    for kind in WANTS:
        at = IN_SIGHT + kind * len(POINT)
        if row[at + DISTANCE] > 0 and not (kind == DOOR and row[DOOR_LOCKED]):
            return angle_of(row, at), distance_of(row[at + DISTANCE])
    return 0.0, math.inf


@part
def _open_way(row: np.ndarray, stuck: bool) -> float:
    """Straight on while that is free; then the longest free way, with turning back counted for less."""
    if row[RAY] > 0 and not stuck:
        return 0.0
    best, most = RAYS // 2, 0.0
    for ray in range(1, RAYS):
        free = row[RAY + ray] * (0.25 if ray == RAYS // 2 else 1.0)
        if free > most:
            best, most = ray, free
    return best * RAY_ANGLE


@part
def _round_hazards(row: np.ndarray, angle: float) -> float:
    """The way nearest to `angle` that neither a hazard nor a wall blocks."""
    ray = math.floor(angle / RAY_ANGLE + 0.5)
    if row[HAZARD_RAYS + ray % RAYS] >= TOO_CLOSE:
        for swerve in (1, -1, 2, -2, 3, -3, 4):
            other = (ray + swerve) % RAYS
            if row[HAZARD_RAYS + other] < TOO_CLOSE and row[RAY + other] > 0:
                return other * RAY_ANGLE
    return angle

"""Moves within a duel: onto one's own crosshair and off the opponent's."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ...games.engine.actions import DIRECTION, DIRECTIONS, SPEED, speed_of
from ...games.engine.combat import expected_damage
from ...games.engine.movement import displacement
from ...games.engine.reading import FACES_ME, MINE
from ...games.engine.state import PISTOL, RIFLE
from ...games.engine.terms import USUAL_SPEED, aim_term, miss_term, range_term
from ...maps.game_map import LEVEL
from ...senses.scene import Record
from ..steering import walk_from
from .squad import Squad

STRIDES = np.array([0, 1, 2, 3, 4, 6, 8, 11])  # the choices of speed that are tried
IN_VIEW = math.pi / 4
CAUTION = 0.8  # what damage taken counts, against damage dealt
USUAL_ERROR = 2.0  # degrees: about the median of people who are on target


@part
def duel_step(action: np.ndarray, row: np.ndarray, me: Record, after: Record, squad: Squad) -> None:
    """The move that deals most and takes least by the duel model, with both aims as they now are."""
    gun, start, best = max(me.weapon - PISTOL, 0), (me.x, me.y, i64(me.cell)), -math.inf
    theirs, tables = math.acos(row[me.target_at + FACES_ME]), squad.tables
    ready, watched = 1.0 * (row[me.target_at + MINE] > 0), 1.0 * (theirs < IN_VIEW)
    dx, dy = me.target_x + me.lead_x - me.x, me.target_y + me.lead_y - me.y
    distance = math.hypot(dx, dy) + 1.0
    far, was_moving = range_term(distance), math.hypot(me.velocity_x, me.velocity_y) / USUAL_SPEED
    mine = math.atan2(dy * me.facing_x - dx * me.facing_y, dx * me.facing_x + dy * me.facing_y)
    miss = miss_term(USUAL_ERROR, distance)
    for speed in STRIDES:
        length = float(speed_of(speed, tables.speeds[me.weapon]) * tables.step)
        moving = length / tables.step / USUAL_SPEED
        for direction in range(DIRECTIONS if speed else 1):
            step_x, step_y = displacement(me, direction, length)
            swing = (step_x * dy - step_y * dx) / distance**2  # by how much the line between them turns
            terms = (far, moving, 0.0, ready, 0.0, 0.0, _off(mine + swing), miss)
            dealt = expected_damage(squad.arms, gun, terms)
            taken = 0.0
            for error in (theirs + swing, theirs - swing):  # which way they miss is not known
                terms = (far, 0.0, was_moving, watched, 0.0, 0.0, _off(error), miss)
                taken += expected_damage(squad.arms, RIFLE - PISTOL, terms) / 2
            worth = dealt - CAUTION * taken
            if worth > best:
                x, y, _, touched = walk_from(tables, start, step_x, step_y, i64(LEVEL))
                if not (touched and speed):
                    best, action[DIRECTION], action[SPEED], after.x, after.y = worth, direction, speed, x, y


@part
def _off(radians: float) -> float:
    return aim_term(radians / (math.pi / 2))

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
from ...games.engine.terms import leading_terms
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
    ready, watched = row[me.target_at + MINE] > 0, theirs < IN_VIEW
    dx, dy = me.target_x + me.lead_x - me.x, me.target_y + me.lead_y - me.y
    distance = math.hypot(dx, dy) + 1.0
    mine = math.atan2(dy * me.facing_x - dx * me.facing_y, dx * me.facing_x + dy * me.facing_y)
    for speed in STRIDES:
        length = float(speed_of(speed, tables.speeds[me.weapon]) * tables.step)
        for direction in range(DIRECTIONS if speed else 1):
            step_x, step_y = displacement(me, direction, length)
            swing = (step_x * dy - step_y * dx) / distance**2  # by how much the line between them turns
            dealt = _damage(squad, gun, distance, length / tables.step, ready, mine + swing)
            taken = 0.0
            for error in (theirs + swing, theirs - swing):  # which way they miss is not known
                taken += _damage(squad, RIFLE - PISTOL, distance, 0.0, watched, error) / 2
            worth = dealt - CAUTION * taken
            if worth > best:
                x, y, _, touched = walk_from(tables, start, step_x, step_y, i64(LEVEL))
                if not (touched and speed):
                    best, action[DIRECTION], action[SPEED], after.x, after.y = worth, direction, speed, x, y


@part
def _damage(squad: Squad, gun: int, distance: float, speed: float, ready: bool, radians_off: float) -> float:
    """What a shooter can expect to deal, if neither saw the other first."""
    terms = leading_terms(distance, speed, ready, ready, math.degrees(radians_off), USUAL_ERROR)
    return expected_damage(squad.arms, gun, terms)

"""Planting and defusing in a game that lets them be done in fewer places than the map does."""

from __future__ import annotations

import cmath
import math

import numpy as np

from ...games.defuse.game import Defuse
from ...games.engine.actions import DIRECTION, DIRECTIONS, INTERACT, NOTHING, SPEED, SPEEDS, USE, WALK
from ...predictors.tracker.feed import Frame
from ...senses import BombState

PATIENCE = 1.0  # seconds past the time that the rules give the work; it doubles after each refusal
NEAR_ENOUGH = 16.0  # world units
DEFUSING = -1  # beside the sites' numbers


class Worksites:
    """Where work has come to nothing, players first walk onto the bomb, or further into the site."""

    def __init__(self, game: Defuse) -> None:
        self._game = game
        self._refused: dict[int, list[int]] = {}  # cells, by job

    def mend(self, action: list[int], frame: Frame, mate: int, worked: float, has_kit: bool) -> None:
        """Change a legal action of a player who has `worked` for so many seconds."""
        if action[USE] != INTERACT:
            return
        rules, ground, sites = self._game.rules, self._game.world.ground, self._game.sites
        cell, (x, y, _, yaw) = int(frame.cells[mate]), frame.poses[mate]
        if frame.bomb.state == BombState.PLANTED:
            job, seconds = DEFUSING, rules.kit_seconds if has_kit else rules.defuse_seconds
        else:
            job, seconds = int(sites.of_cell[cell]), rules.plant_seconds
        refused = self._refused.setdefault(job, [])
        if worked > seconds + PATIENCE * 2 ** len(refused):
            refused.append(cell)
        if not refused:
            return
        goal = frame.bomb.cell if job == DEFUSING else self._best_cell(job, refused)
        nearby = np.append(cell, ground.hops["cell"][cell])
        way = complex(*ground.centers[nearby[ground.travel[goal, nearby].argmin()], :2]) - complex(x, y)
        if cell != goal or abs(way) > NEAR_ENOUGH:
            turns = (math.degrees(cmath.phase(way)) - yaw) / 360
            action[USE], action[DIRECTION] = NOTHING, round(turns * DIRECTIONS) % DIRECTIONS
            action[SPEED] = min(int(np.abs(SPEEDS * rules.step - abs(way)).argmin()), WALK)

    def _best_cell(self, site: int, refused: list[int]) -> int:
        """Near the site's middle, and well clear of where a plant has failed."""
        sites, distance = self._game.sites, self._game.game_map.distance
        cells = np.flatnonzero(sites.of_cell == site)
        clear = distance[refused][:, cells].min(axis=0)
        return int(cells[np.argmax(clear - 1.5 * distance[sites.centres[site], cells] - 1e6 * (clear == 0))])

"""How a side tells, from its own view, that a round has left its log, and whether the log still serves."""

from __future__ import annotations

import numpy as np

from ..._base.compiled import part
from ...senses import TeamView
from ...senses.scene import Record
from ...senses.sensing import DROPPED, PLANTED
from .attack import SPARE_SECONDS, seconds_to_plant
from .plans import Team, living, walk_length

SAME_PLACE = 8.0  # units


@part
def recognise(view: TeamView, game: int, known: Record) -> tuple[np.uint64, bool]:
    """The teammates who see an opponent where the log has none, and whether any is seen where it has."""
    viewers, recognised = np.uint64(0), False
    for slot in range(view.sightings[game]):
        expected = False
        for logged in range(known.sightings):
            dx = view.sighting_position[game, slot, 0] - known.sighting_position[logged, 0]
            dy = view.sighting_position[game, slot, 1] - known.sighting_position[logged, 1]
            expected |= abs(dx) + abs(dy) < SAME_PLACE
        recognised |= expected
        if not expected:
            viewers |= view.sighting_viewers[game, slot]
    return viewers, recognised


@part
def score_differs(view: TeamView, game: int, known: Record) -> bool:
    alive = view.opponents_alive[game] != known.opponents_alive or living(view, game) != known.teammates_alive
    return alive or view.bomb_site[game] != known.bomb_site


@part
def _better_off(view: TeamView, game: int, known: Record) -> bool:
    return living(view, game) - view.opponents_alive[game] > known.teammates_alive - known.opponents_alive


@part
def attack_stands(team: Team, game: int, known: Record) -> bool:
    """Tracks that lead to a plant always serve. The others do until it is time to go in after all."""
    if known.plant_at < np.inf or team.sensed.bomb_state[game] == PLANTED:
        return known.plant_at < np.inf
    needed = seconds_to_plant(team, game, known.site) + 2 * SPARE_SECONDS
    return team.sensed.time[game] + needed < team.round_seconds or not _better_off(team.sensed, game, known)


@part
def defence_stands(view: TeamView, game: int, known: Record) -> bool:
    """Tracks serve while the bomb is as in the log; after a plant, only against odds as bad as theirs."""
    if view.bomb_site[game] != known.bomb_site:
        return False
    if view.bomb_state[game] != PLANTED:
        return True
    return view.opponents_alive[game] > 0 and not _better_off(view, game, known)


@part
def bomb_is_astray(team: Team, game: int, known: Record) -> bool:
    """Whether it lies where no track will pick it up."""
    return team.sensed.bomb_state[game] == DROPPED and (
        known.bomb_state != DROPPED
        or walk_length(team, known.bomb_cell, team.sensed.bomb_cell[game]) > team.tables.ground.cell_size
    )

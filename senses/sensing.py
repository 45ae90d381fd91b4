"""Filling a `TeamView` from a `Scene`, for logs and live play alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import part, pinned, u32
from .._base.errors import InputError
from .._base.intrinsics import lowest_bit
from .._base.streams import streams
from ..maps.footing import Spot
from .hearing import hear
from .scene import Scene, spot_of
from .view import BombState, TeamView, empty_view
from .vision import Optics, X, Y, Z, notices, see_cells, sees, spot_in

SENSES = ("sight", "all")
BEEP_RANGE = 600.0  # within it, defenders can tell just where a planted bomb lies
UNKNOWN, CARRIED, DROPPED, PLANTED = (int(state) for state in BombState)


class Team(NamedTuple):
    """Where a team's players are in the scene, and which senses it has."""

    first: int  # its first player in the scene
    side: int
    hears: bool  # sounds and the kill feed, on top of sight
    knows_identities: bool


def check_senses(senses: str) -> None:
    if senses not in SENSES:
        raise InputError(f"Senses are 'sight' or 'all', not {senses!r}.")


class Senses:
    """One team's senses over a batch. `vision.look` must have seen the scene before each update."""

    def __init__(
        self, optics: Optics, scene: Scene, team: Team, size: int, seeds: Sequence[np.random.SeedSequence]
    ) -> None:
        games, players = scene.players.shape
        self.optics, self.scene, self.team = optics, scene, team
        self.view = empty_view(games, size, players - size, len(optics.stands))
        self.noise = streams(seeds, team.side)

    def update(self, games: np.ndarray) -> None:
        """Refresh the listed games' view, except for the seen cells, which cost most."""
        sense(self.optics, self.scene, self.team, self.view, self.noise, games)

    def update_seen(self) -> None:
        """Refresh `view.seen`, the cells in the team's sight, in every game."""
        stop = self.team.first + self.view.alive.shape[1]
        see_cells(self.optics, self.scene, self.team.first, stop, self.view.seen)


@pinned
def sense(
    optics: Optics, scene: Scene, team: Team, view: TeamView, noise: np.ndarray, games: np.ndarray
) -> None:
    """Fill the listed games of `view`, except for `seen`. `noise` is the random streams of hearing."""
    for listed in games:
        game = u32(listed)  # an unsigned index spares a check for negative ones
        view.fresh[game], view.time[game] = scene.round[game].fresh, scene.round[game].time
        view.hears[game] = team.hears
        _clear_lists(view, game)
        sighted = _note_teammates(scene, game, team, view)
        _note_sightings(scene, game, team, sighted, view)
        _note_deaths(optics, scene, game, team, view)
        _note_bomb(optics, scene, game, team, view)
        now, mates = scene.round[game], scene.players[game, team.first : team.first + view.alive.shape[1]]
        view.smokes[game] = _note_areas(
            optics, mates, scene.smokes[game], now.smokes, view.smoke_position[game]
        )
        view.fires[game] = _note_areas(optics, mates, scene.fires[game], now.fires, view.fire_position[game])
        if team.hears:
            hear(scene, game, team.first, sighted, view, noise)


@part
def _clear_lists(view: TeamView, game: int) -> None:
    for slot in range(view.sightings[game]):
        view.sighting_cell[game, slot] = view.sighting_weapon[game, slot] = -1
        view.sighting_identity[game, slot] = -1
        view.sighting_yaw[game, slot] = view.sighting_viewers[game, slot] = 0
        for axis in range(3):
            view.sighting_position[game, slot, axis] = 0
    for slot in range(view.deaths[game]):
        view.death_cell[game, slot] = -1
    for slot in range(view.sounds[game]):
        view.sound_kind[game, slot] = view.sound_listener[game, slot] = -1
        view.sound_bearing[game, slot] = view.sound_distance[game, slot] = 0
        for axis in range(3):
            view.sound_origin[game, slot, axis] = 0
    for slot in range(view.smokes[game]):
        for axis in range(3):
            view.smoke_position[game, slot, axis] = 0
    for slot in range(view.fires[game]):
        for axis in range(3):
            view.fire_position[game, slot, axis] = 0
    view.sightings[game] = view.deaths[game] = view.sounds[game] = 0
    if view.fresh[game]:
        for axis in range(4):
            view.last_sighting[game, axis] = -1


@part
def _note_teammates(scene: Scene, game: int, team: Team, view: TeamView) -> np.uint64:
    """Copy the team's own players into the view, and return the bit set of opponents whom they see."""
    sighted = np.uint64(0)
    for mate in range(view.alive.shape[1]):
        player = scene.players[game, team.first + mate]
        sighted |= player.sees
        view.alive[game, mate], view.blind[game, mate] = player.alive, player.blind
        view.position[game, mate, X], view.position[game, mate, Y] = player.x, player.y
        view.position[game, mate, Z], view.cell[game, mate] = player.z, player.cell
        view.yaw[game, mate], view.health[game, mate] = player.yaw, player.health
        view.weapon[game, mate] = player.weapon
        view.killed_with[game, mate] = player.hit_with if player.died and team.hears else -1
        view.killed_by[game, mate] = player.hit_by if player.died and team.knows_identities else -1
    return sighted


@part
def _note_sightings(scene: Scene, game: int, team: Team, sighted: np.uint64, view: TeamView) -> None:
    while sighted:
        index = _first_by_place(scene, game, sighted)
        sighted &= ~bit(index)
        opponent, slot = scene.players[game, index], view.sightings[game]
        view.sightings[game] += 1
        view.sighting_cell[game, slot], view.sighting_yaw[game, slot] = opponent.cell, opponent.yaw
        view.sighting_weapon[game, slot] = opponent.weapon
        view.sighting_identity[game, slot] = index if team.knows_identities else -1
        for axis, value in enumerate((opponent.x, opponent.y, opponent.z)):
            view.sighting_position[game, slot, axis] = view.last_sighting[game, axis] = value
        view.last_sighting[game, 3] = view.time[game]
        for mate in range(view.alive.shape[1]):
            if scene.players[game, team.first + mate].sees & bit(index):
                view.sighting_viewers[game, slot] |= bit(mate)


@part
def _first_by_place(scene: Scene, game: int, candidates: np.uint64) -> int:
    """Return the candidate of least (x, y). Listing sightings by slot would reveal who is who."""
    best = lowest_bit(candidates)
    while candidates:
        index = lowest_bit(candidates)
        candidates &= ~bit(index)
        this, that = scene.players[game, index], scene.players[game, best]
        if this.x < that.x or (this.x == that.x and this.y < that.y):
            best = index
    return best


@part
def _team_sees(optics: Optics, scene: Scene, game: int, team: Team, size: int, spot: Spot) -> bool:
    seen = False
    for index in range(team.first, team.first + size):
        seen = seen or sees(optics, scene, game, scene.players[game, index], spot)
    return seen


@part
def _note_deaths(optics: Optics, scene: Scene, game: int, team: Team, view: TeamView) -> None:
    size = view.alive.shape[1]
    alive = respawns = 0
    for index in range(scene.players.shape[1]):
        opponent = scene.players[game, index]
        if opponent.side == team.side:
            continue
        alive += opponent.alive
        respawns += opponent.respawned
        if opponent.died:
            ours = team.first <= opponent.hit_by < team.first + size
            known = ours or _team_sees(optics, scene, game, team, size, spot_of(opponent))
            cell = opponent.cell if known else -1
            slot = view.deaths[game]
            view.deaths[game] += 1
            while slot and view.death_cell[game, slot - 1] < cell:
                view.death_cell[game, slot] = view.death_cell[game, slot - 1]
                slot -= 1
            view.death_cell[game, slot] = cell
    view.opponents_alive[game], view.respawns[game] = alive, respawns


@part
def _note_bomb(optics: Optics, scene: Scene, game: int, team: Team, view: TeamView) -> None:
    """Note the bomb. A plant and its site are public; defenders must find out the rest."""
    now, size = scene.round[game], view.alive.shape[1]
    state, cell, planted = int(now.bomb_state), int(now.bomb_cell), now.bomb_state == PLANTED
    if team.side != 0:
        found = planted and not now.fresh and view.bomb_state[game] == PLANTED and view.bomb_cell[game] >= 0
        if planted or state == DROPPED:
            found = found or _team_sees(optics, scene, game, team, size, spot_in(optics, cell))
        for mate in range(size if planted and not found else 0):
            square = 0.0
            for axis in range(3):
                square += (view.position[game, mate, axis] - optics.cells[axis, cell]) ** 2
            found |= view.alive[game, mate] and square < BEEP_RANGE**2
        if not found:
            state, cell = PLANTED if planted else UNKNOWN, -1
    view.bomb_state[game], view.bomb_cell[game] = state, cell
    view.bomb_carrier[game] = now.bomb_carrier - team.first if state == CARRIED else -1
    view.bomb_site[game] = now.bomb_site if planted else -1
    view.bomb_time[game] = now.time - now.planted_at if planted else -1.0


@part
def _note_areas(
    optics: Optics, mates: np.ndarray, areas: np.ndarray, count: int, positions: np.ndarray
) -> int:
    """List the smokes or the fires that any teammate notices, and return how many those are."""
    known = 0
    for index in range(count):
        for mate in range(len(mates)):
            if notices(optics, mates[mate], areas[index]):
                for axis, value in enumerate((areas[index].x, areas[index].y, areas[index].z)):
                    positions[known, axis] = value
                known += 1
                break
    return known

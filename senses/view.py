"""`TeamView`: one team's knowledge at one step, over a batch of games."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .._base.compiled import i64, part
from ..maps.footing import Spot

MAX_SMOKES, MAX_FIRES = 12, 8


class Sound(IntEnum):
    """Kinds of sound. A HIT tells its victim a direction but no distance."""

    FOOTSTEP = 0
    GUNFIRE = 1
    BOMB = 2
    HIT = 3


class BombState(IntEnum):
    """What a team knows of the bomb. It is UNKNOWN if there is none, or the team cannot tell."""

    UNKNOWN = 0
    CARRIED = 1
    DROPPED = 2
    PLANTED = 3


class TeamView(NamedTuple):
    """What one team senses, as arrays with a leading game axis, in world units, seconds and degrees.

    They are overwritten at every step, so keep a `copy()`. Sightings, deaths, sounds, smokes and fires are
    lists: the first `sightings[game]` entries (and so on) count, in an order that tells nothing of
    who is who, and the rest hold -1 for cells and indices and 0 otherwise.

    Attributes:
        fresh: (games,) bool, the first step of a round.
        time: (games,) since the round began.
        alive: (games, team) bool.
        position: (games, team, 3) feet; the dead stay where they died.
        cell, health: (games, team).
        yaw: (games, team) anticlockwise from +x.
        weapon: (games, team) the class in hand.
        blind: (games, team) bool, flashed and seeing nothing.
        killed_with: (games, team) kill feed: the class that killed this teammate this step, or -1.
        killed_by: (games, team) kill feed: the killer's identity, where identities show, or -1.
        seen: (games, words) uint64; cell c is wholly in sight if bit c & 63 of word c >> 6 is set.
            Nobody hides in such a cell. An opponent may also be sighted in one that is only partly in sight.
        opponents_alive: (games,).
        respawns: (games,) opponents who came back to life this step.
        sightings: (games,) opponents in sight.
        sighting_cell, sighting_yaw, sighting_weapon: (games, opponents).
        sighting_position: (games, opponents, 3).
        sighting_viewers: (games, opponents) uint64; bit i is set if teammate i sees them.
        sighting_identity: (games, opponents) a player index where identities show, or -1.
        last_sighting: (games, 4) x, y, z and time of this round's latest; time -1 if none.
        deaths: (games,) opponents who died this step.
        death_cell: (games, opponents) -1 if the team neither caused nor saw the death.
        sounds: (games,) always 0 with sight alone.
        sound_kind: (games, slots) a `Sound`.
        sound_listener: (games, slots) the teammate who heard it.
        sound_origin: (games, slots, 3) where that teammate stood.
        sound_bearing: (games, slots) noisy, anticlockwise from +x.
        sound_distance: (games, slots) noisy, in a straight line; 0 for a HIT.
        bomb_state: (games,) a `BombState`.
        bomb_carrier: (games,) the teammate who has it, or -1.
        bomb_site: (games,) where it is planted, or -1.
        bomb_cell: (games,) -1 until the team knows exactly.
        bomb_time: (games,) seconds since the plant, or -1.
        smokes: (games,) smokes that a teammate is looking at, or is near.
        smoke_position: (games, slots, 3).
        hears: (games,) bool, whether the team listened in this step. If not, no sound is no sign of silence.
        fires, fire_position: as for smokes.
    """

    fresh: np.ndarray
    time: np.ndarray

    alive: np.ndarray
    position: np.ndarray
    cell: np.ndarray
    yaw: np.ndarray
    health: np.ndarray
    weapon: np.ndarray
    blind: np.ndarray
    killed_with: np.ndarray
    killed_by: np.ndarray

    seen: np.ndarray
    opponents_alive: np.ndarray
    respawns: np.ndarray

    sightings: np.ndarray
    sighting_cell: np.ndarray
    sighting_position: np.ndarray
    sighting_yaw: np.ndarray
    sighting_weapon: np.ndarray
    sighting_viewers: np.ndarray
    sighting_identity: np.ndarray
    last_sighting: np.ndarray

    deaths: np.ndarray
    death_cell: np.ndarray

    sounds: np.ndarray
    sound_kind: np.ndarray
    sound_listener: np.ndarray
    sound_origin: np.ndarray
    sound_bearing: np.ndarray
    sound_distance: np.ndarray

    bomb_state: np.ndarray
    bomb_carrier: np.ndarray
    bomb_site: np.ndarray
    bomb_cell: np.ndarray
    bomb_time: np.ndarray

    smokes: np.ndarray
    smoke_position: np.ndarray

    hears: np.ndarray

    fires: np.ndarray
    fire_position: np.ndarray

    def copy(self) -> TeamView:
        """Return a snapshot that later steps do not overwrite."""
        return TeamView(*(array.copy() for array in self))


def empty_view(games: int, team: int, opponents: int, cells: int) -> TeamView:
    """Allocate a view in which nothing has been sensed yet."""

    def filled(dtype: type, *shape: int, value: int = 0) -> np.ndarray:
        return np.full((games, *shape), value, dtype)

    slots = 2 * opponents + team + 1
    return TeamView(
        fresh=filled(np.bool_),
        time=filled(np.float32),
        alive=filled(np.bool_, team),
        position=filled(np.float32, team, 3),
        cell=filled(np.int32, team),
        yaw=filled(np.float32, team),
        health=filled(np.float32, team),
        weapon=filled(np.int32, team),
        blind=filled(np.bool_, team),
        killed_with=filled(np.int32, team, value=-1),
        killed_by=filled(np.int32, team, value=-1),
        seen=filled(np.uint64, -(-cells // 64)),
        opponents_alive=filled(np.int32),
        respawns=filled(np.int32),
        sightings=filled(np.int32),
        sighting_cell=filled(np.int32, opponents, value=-1),
        sighting_position=filled(np.float32, opponents, 3),
        sighting_yaw=filled(np.float32, opponents),
        sighting_weapon=filled(np.int32, opponents, value=-1),
        sighting_viewers=filled(np.uint64, opponents),
        sighting_identity=filled(np.int32, opponents, value=-1),
        last_sighting=filled(np.float32, 4, value=-1),
        deaths=filled(np.int32),
        death_cell=filled(np.int32, opponents, value=-1),
        sounds=filled(np.int32),
        sound_kind=filled(np.int32, slots, value=-1),
        sound_listener=filled(np.int32, slots, value=-1),
        sound_origin=filled(np.float32, slots, 3),
        sound_bearing=filled(np.float32, slots),
        sound_distance=filled(np.float32, slots),
        bomb_state=filled(np.int32),
        bomb_carrier=filled(np.int32, value=-1),
        bomb_site=filled(np.int32, value=-1),
        bomb_cell=filled(np.int32, value=-1),
        bomb_time=filled(np.float32, value=-1),
        smokes=filled(np.int32),
        smoke_position=filled(np.float32, MAX_SMOKES, 3),
        hears=filled(np.bool_),
        fires=filled(np.int32),
        fire_position=filled(np.float32, MAX_FIRES, 3),
    )


@part
def own_spot(view: TeamView, game: int, mate: int) -> Spot:
    at = view.position[game, mate]
    return at[0], at[1], at[2], i64(view.cell[game, mate])


@part
def sighted_spot(view: TeamView, game: int, slot: int) -> Spot:
    at = view.sighting_position[game, slot]
    return at[0], at[1], at[2], i64(view.sighting_cell[game, slot])

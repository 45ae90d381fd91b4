"""Chances to shoot, found in logged rounds by the simulator's own sight and choice of target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.compiled import kernel
from .._base.progress import progress
from ..maps import GameMap
from ..rounds.sequence import Rounds
from ..rounds.types import Event, Round, Weapon
from ..senses.staging import event_steps, player_slots, side_sizes, stage
from ..senses.vision import FIELD_OF_VIEW, look, make_optics
from .engine.combat import FITTED_STEP, choose_target, duel_features
from .engine.physics import GUNS
from .engine.state import GEAR

FEATURES = 7


class Duels(NamedTuple):
    """One row for each half second in which a player held a gun and had an opponent in sight."""

    gun: np.ndarray  # 0 for a pistol
    features: np.ndarray  # (rows, FEATURES) as `duel_features` gives them
    damage: np.ndarray  # dealt to opponents in sight; 0 for a miss
    killed: np.ndarray  # if so, the damage was cut short by the victim's health
    fired: np.ndarray
    match: np.ndarray

    def design(self) -> np.ndarray:
        """(rows, weights) the matrix that `DuelWeights.as_array` multiplies."""
        guns = np.eye(GUNS)[self.gun]
        return np.hstack([guns, guns * self.features[:, :1], self.features[:, 1:]])


def find_duels(game_map: GameMap, rounds: Rounds) -> Duels:
    found = [_duels(game_map, one) for one in progress(rounds, "Finding duels")]
    return Duels(*map(np.concatenate, zip(*found, strict=True)))


def _duels(game_map: GameMap, one: Round) -> Duels:
    sizes, optics = side_sizes([one]), make_optics(game_map, one.extra.get("field_of_view", FIELD_OF_VIEW))
    scene, slots = stage(game_map, one, FITTED_STEP, sizes)[0], player_slots(one, sizes)
    players, steps = scene.players, np.arange(len(scene.round))
    look(optics, scene, steps)
    gears = np.zeros(players.shape, GEAR)
    for name, source in (
        ("saw", "sees"),
        ("aim_x", "facing_x"),
        ("aim_y", "facing_y"),
        ("old_speed", "speed"),
    ):
        gears[name][1:] = players[source][:-1]
    # In a live step, those who are about to die still look and shoot.
    dying = players["died"].copy()
    players["speed"][dying] = gears["old_speed"][dying]
    # Snipers put their rifle away after a shot, so the weapon is the one that the step began with.
    players["weapon"] = np.roll(players["weapon"], 1, axis=0)
    players["alive"] |= dying
    look(optics, scene, steps)
    in_sight = players["sees"] | gears["saw"]
    damage, killed = np.zeros(players.shape), np.zeros(players.shape, bool)
    events = one.events[
        (one.events["actor"] >= 0) & (one.events["target"] >= 0) & _is_gun(one.events["weapon"])
    ]
    for event, at in zip(events, event_steps(events["time"], FITTED_STEP), strict=True):
        shooter = slots[event["actor"]]
        if at < len(steps) and int(in_sight[at, shooter]) >> int(slots[event["target"]]) & 1:
            damage[at, shooter] += event["amount"] * (event["kind"] == Event.DAMAGE)
            killed[at, shooter] |= event["kind"] == Event.KILL
    chances = (in_sight != 0) & _is_gun(players["weapon"]) & (steps[:, None] > 0)
    features = np.empty((np.count_nonzero(chances), FEATURES))
    _describe(players, gears, np.ascontiguousarray(np.argwhere(chances)), features)
    gun = players["weapon"][chances] - Weapon.PISTOL
    return Duels(
        gun,
        features,
        damage[chances],
        killed[chances],
        players["fired"][chances],
        np.full(len(gun), one.match),
    )


def _is_gun(weapon: np.ndarray) -> np.ndarray:
    return (weapon >= Weapon.PISTOL) & (weapon <= Weapon.SNIPER)


@kernel
def _describe(players: np.ndarray, gears: np.ndarray, chances: np.ndarray, features: np.ndarray) -> None:
    for row in range(len(chances)):
        step, index = chances[row, 0], chances[row, 1]
        values = duel_features(players, gears, step, index, choose_target(players, gears, step, index))
        for term in range(FEATURES):
            features[row, term] = values[term]

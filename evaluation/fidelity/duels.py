"""How well the duel model foretells hits in rounds that it was not fitted to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...games.duels import find_duels
from ...games.engine.physics import Physics
from ...games.fitting import fit_logistic
from ...maps import GameMap
from ...rounds import Rounds

BINS = 10
CROWDS = ("One", "Two", "Three or more")


@dataclass(frozen=True)
class DuelCheck:
    chances: int  # half seconds with a gun in hand and an opponent in sight
    log_loss: dict[str, float]  # by model, in nats a chance
    foretold: np.ndarray  # (BINS,) the model's mean chance of a hit, in bins of equal size
    observed: np.ndarray  # (BINS,) the share of hits
    by_crowd: dict[str, dict[str, float]]  # by opponents in sight: chances, and hits observed and foretold


class _Chances(NamedTuple):
    hit: np.ndarray  # on anybody
    foretold: np.ndarray  # if everybody lives through the half second
    expected: np.ndarray  # given how much of it they did
    crowd: np.ndarray
    by_distance: np.ndarray  # (chances, 2) a design, of the opponent nearest to the crosshair


def check_duels(
    game_map: GameMap, test: Rounds, physics: Physics, train: Rounds | None = None
) -> DuelCheck | None:
    """None if the rounds lack weapons or hits.

    The baselines are fitted to `train`; without it, to `test` itself, which can only flatter them.
    The bins and crowds allow for half seconds that a death cut short. The losses do not, for any model.
    """
    from scipy.special import expit

    chances = _chances(game_map, test, physics)
    known, hit = chances if train is None else _chances(game_map, train, physics), chances.hit
    if min(len(hit), len(known.hit)) < BINS or not (hit.any() and known.hit.any()):
        return None
    foretold = {
        "duel model": chances.foretold,
        "distance alone": expit(
            chances.by_distance @ fit_logistic(known.by_distance, known.hit, np.zeros(2))
        ),
        "usual rate": np.full(len(hit), known.hit.mean()),
        "coin": np.full(len(hit), 0.5),
    }
    losses = {
        name: float(-np.log(np.where(hit, chance, 1 - chance)).mean()) for name, chance in foretold.items()
    }
    bins = np.array_split(np.argsort(chances.expected), BINS)
    foretold_by_bin, hit_by_bin = (
        np.array([of[rows].mean() for rows in bins]) for of in (chances.expected, hit)
    )
    by_crowd = {}
    for size, name in enumerate(CROWDS, 1):
        rows = np.minimum(chances.crowd, len(CROWDS)) == size
        if rows.any():
            by_crowd[name] = {
                "chances": int(rows.sum()),
                "observed": float(hit[rows].mean()),
                "foretold": float(chances.expected[rows].mean()),
            }
    return DuelCheck(len(hit), losses, foretold_by_bin, hit_by_bin, by_crowd)


def _chances(game_map: GameMap, rounds: Rounds, physics: Physics) -> _Chances:
    from scipy.special import expit

    shots = find_duels(game_map, rounds).shots
    shots = shots.only(shots.sighted)
    chance, distance = shots.chance(), shots.terms[shots.aimed_at, 0]
    hits = expit(shots.design() @ physics.hit.as_array())
    lasted = np.where(shots.killed, 1.0, shots.lasted)  # the shooter's own kill took no chance from them
    foretold, expected = (-np.expm1(np.bincount(chance, np.log1p(-hits * share))) for share in (1.0, lasted))
    return _Chances(
        hit=np.bincount(chance, shots.damage) > 0,
        foretold=foretold,
        expected=expected,
        crowd=np.bincount(chance),
        by_distance=np.column_stack([np.ones_like(distance), distance]),
    )

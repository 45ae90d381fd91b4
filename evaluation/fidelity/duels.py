"""How well the duel model predicts hits in rounds that it was not fitted to."""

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
    exposures: int  # half seconds with a gun in hand and an opponent in sight
    log_loss: dict[str, float]  # by model, in nats for each exposure
    predicted: np.ndarray  # (BINS,) the model's mean probability of a hit, in bins of equal size
    observed: np.ndarray  # (BINS,) the share of hits
    by_crowd: dict[str, dict[str, float]]  # by opponents in sight: exposures, and shares with a hit


class _Exposures(NamedTuple):
    hit: np.ndarray  # on anybody
    predicted: np.ndarray  # if everybody lives through the half second
    expected: np.ndarray  # given how much of it they did
    crowd: np.ndarray
    by_distance: np.ndarray  # (exposures, 2) a design matrix, of the opponent nearest to the crosshair


def check_duels(
    game_map: GameMap, test: Rounds, physics: Physics, train: Rounds | None = None
) -> DuelCheck | None:
    """Measure the duel model's log loss and calibration; None if the rounds lack weapons or hits.

    P(a hit in a half second) = 1 - prod over opponents in sight of (1 - sigmoid(terms . weights)).
    The baselines are fitted to `train`; without it, to `test` itself, which can only flatter them.
    The bins and crowds allow for half seconds that a death cut short. The losses do not, for any model.
    """
    from scipy.special import expit

    exposures = _exposures(game_map, test, physics)
    known, hit = exposures if train is None else _exposures(game_map, train, physics), exposures.hit
    if min(len(hit), len(known.hit)) < BINS or not (hit.any() and known.hit.any()):
        return None
    predicted = {
        "duel model": exposures.predicted,
        "distance alone": expit(
            exposures.by_distance @ fit_logistic(known.by_distance, known.hit, np.zeros(2))
        ),
        "usual rate": np.full(len(hit), known.hit.mean()),
        "coin": np.full(len(hit), 0.5),
    }
    losses = {name: float(-np.log(np.where(hit, p, 1 - p)).mean()) for name, p in predicted.items()}
    bins = np.array_split(np.argsort(exposures.expected), BINS)
    predicted_by_bin, hit_by_bin = (
        np.array([of[rows].mean() for rows in bins]) for of in (exposures.expected, hit)
    )
    by_crowd = {}
    for size, name in enumerate(CROWDS, 1):
        rows = np.minimum(exposures.crowd, len(CROWDS)) == size
        if rows.any():
            by_crowd[name] = {
                "chances": int(rows.sum()),
                "observed": float(hit[rows].mean()),
                "foretold": float(exposures.expected[rows].mean()),
            }
    return DuelCheck(len(hit), losses, predicted_by_bin, hit_by_bin, by_crowd)


def _exposures(game_map: GameMap, rounds: Rounds, physics: Physics) -> _Exposures:
    from scipy.special import expit

    shots = find_duels(game_map, rounds).shots
    shots = shots.only(shots.sighted)
    exposure, distance = shots.groups(), shots.terms[shots.aimed_at, 0]
    hits = expit(shots.design() @ physics.hit.as_array())
    lasted = np.where(shots.killed, 1.0, shots.lasted)  # the shooter's own kill cost them no time
    predicted, expected = (
        -np.expm1(np.bincount(exposure, np.log1p(-hits * share))) for share in (1.0, lasted)
    )
    return _Exposures(
        hit=np.bincount(exposure, shots.damage) > 0,
        predicted=predicted,
        expected=expected,
        crowd=np.bincount(exposure),
        by_distance=np.column_stack([np.ones_like(distance), distance]),
    )

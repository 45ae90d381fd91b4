"""How well the duel model foretells hits in rounds that it was not fitted to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.errors import InputError
from ...games.duels import Duels, find_duels
from ...games.engine.physics import Physics
from ...games.fitting import fit_logistic
from ...maps import GameMap
from ...rounds import Rounds

BINS = 10


@dataclass(frozen=True)
class DuelCheck:
    chances: int  # half seconds with a gun in hand and an opponent in sight
    log_loss: dict[str, float]  # by model, in nats a chance
    foretold: np.ndarray  # (BINS,) the model's mean chance of a hit, in bins of equal size
    observed: np.ndarray  # (BINS,) the share of hits


def check_duels(game_map: GameMap, test: Rounds, physics: Physics, train: Rounds | None = None) -> DuelCheck:
    """The baselines are fitted to `train`; without it, to `test` itself, which can only flatter them."""
    from scipy.special import expit

    duels = find_duels(game_map, test)
    known = duels if train is None else find_duels(game_map, train)
    hit = duels.damage > 0
    if min(len(hit), len(known.gun)) < BINS or not known.damage.any():
        raise InputError("These rounds have too few duels to check. They need weapons and damage events.")
    by_distance = fit_logistic(_distance_design(known), known.damage > 0, np.zeros(2))
    foretold = {
        "duel model": expit(duels.design() @ physics.hit.as_array()),
        "distance alone": expit(_distance_design(duels) @ by_distance),
        "usual rate": np.full(len(hit), np.mean(known.damage > 0)),
        "coin": np.full(len(hit), 0.5),
    }
    losses = {
        name: float(-np.log(np.where(hit, chance, 1 - chance)).mean()) for name, chance in foretold.items()
    }
    bins = np.array_split(np.argsort(foretold["duel model"]), BINS)
    means = [np.array([values[rows].mean() for rows in bins]) for values in (foretold["duel model"], hit)]
    return DuelCheck(len(hit), losses, *means)


def _distance_design(duels: Duels) -> np.ndarray:
    return np.stack([np.ones(len(duels.gun)), duels.features[:, 0]], axis=1)

"""A belief that fits the opponents whom a bot meets in training, as well as the logs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..agents import LearnedBot
from ..envs import simulate
from ..predictors import MODELS, Predictor, fit_predictor
from .data import SENSES, TrainingData
from .settings import LEAGUE, LOGGED

SHARE, MOST_ROUNDS = 0.5, 200  # of simulated rounds, for each logged one and in all


def refittable(data: TrainingData, name: str, belief: Any) -> str | None:
    """The `name`, if it is a model's, and the `belief` is that model fitted on these training rounds."""
    fingerprints = {one.fingerprint for one in data.train}
    fitted_here = isinstance(belief, Predictor) and {*belief.trained_on} == fingerprints
    return name if fitted_here and name.partition("(")[0].strip() in MODELS else None


def refit(data: TrainingData, model: str, bot: LearnedBot, pool: Mapping[str, float], seed: int) -> Predictor:
    """Fit `model` on the training rounds, and on rounds of the pool's players, each against its like."""
    rounds, wanted = data.train, min(SHARE * len(data.train), MOST_ROUNDS)
    for index, (name, share) in enumerate(pool.items()):
        if name != LOGGED:
            player = bot if name in LEAGUE else name
            count = max(round(wanted * share / sum(pool.values())), 1)
            own_seed = 2**50 + seed * len(pool) + index  # far from any that users judge by
            rounds += simulate(data.game_map, player, player, count, own_seed, rules=data.rules)
    return fit_predictor(model, data.game_map, rounds, SENSES)

"""How often a bot wins, and how like the reference rounds it plays."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._base.streams import game_seeds
from ..envs.batch import BatchEnv
from ..envs.simulation import simulate
from ..evaluation import Comparison, compare
from ..evaluation.intervals import wilson
from ..games.defuse.game import Defuse
from ..games.engine.actions import SIZES
from ..rounds.draft import DEFUSE_SIDES
from .data import TrainingData

ROUNDS_PER_GAME = 8
LIKENESS_ROUNDS = 120
FRESH = 2**41  # added to a seed, to reach rounds that neither training nor a user's `simulate` has played


def win_rates(
    data: TrainingData, bot: Any, rival: Any, count: int, seed: int, threads: int = 1
) -> dict[str, Any]:
    """The share of `count` fresh rounds that `bot` wins on each side, their mean, and 95% intervals."""

    def wins(side: int) -> int:
        bots = {DEFUSE_SIDES[side]: bot, DEFUSE_SIDES[1 - side]: rival}
        return int(np.count_nonzero(_winners(data, bots, count, seed) == side))

    with ThreadPoolExecutor(threads) as pool:
        won = dict(zip(DEFUSE_SIDES, pool.map(wins, range(len(DEFUSE_SIDES))), strict=True))
    tallies = {side: (number, count) for side, number in won.items()} | {
        "mean": (sum(won.values()), 2 * count)
    }
    rates = {name: number / played for name, (number, played) in tallies.items()}
    return {
        "rounds": count,
        **rates,
        **{f"{name}_interval": wilson(*tally) for name, tally in tallies.items()},
    }


def _winners(data: TrainingData, bots: dict[str, Any], count: int, seed: int) -> np.ndarray:
    """Each game plays a set number of rounds: taking the first to end would favour quick ones."""
    games = -(-count // ROUNDS_PER_GAME)
    owed = np.array([len(share) for share in np.array_split(np.arange(count), games)])
    batch = BatchEnv(Defuse, games, data.game_map, rules=data.rules, bots=bots)
    batch.seed_games(game_seeds(FRESH + seed, games))
    batch.reset()
    idle, winners = np.zeros((games, len(batch.agents), len(SIZES)), np.int64), []
    while (owed > 0).any():
        info = batch.step(idle)[-1]
        winners += info["winner"][owed[info["ended"]] > 0].tolist()
        owed[info["ended"]] -= 1
    return np.array(winners)


def likeness(
    data: TrainingData, bot: Any, seed: int, count: int = LIKENESS_ROUNDS, **options: Any
) -> Comparison:
    """The bot against itself, beside the test rounds; or beside the training rounds, if there are none."""
    played = simulate(data.game_map, bot, bot, count, FRESH + seed, rules=data.rules)
    reference = data.test if len(data.test) else data.train
    return compare(data.game_map, reference, played, train=data.train, seed=seed, **options)

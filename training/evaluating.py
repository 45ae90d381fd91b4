"""How often a bot wins, and how like the reference rounds it plays."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..agents.bot import BotLike
from ..envs import Logs, defuse_v0, simulate
from ..evaluation import Comparison, compare
from ..evaluation.intervals import wilson
from .data import TrainingData
from .settings import LOGGED, SIDES

ROUNDS_PER_GAME = 20
LIKENESS_ROUNDS = 120
FRESH = 2**41  # added to a seed, to reach rounds that neither training nor a user's `simulate` has played


def win_rates(
    data: TrainingData, bot: BotLike, rival: BotLike, count: int, seed: int, threads: int = 1
) -> dict[str, Any]:
    """The share of `count` fresh rounds that `bot` wins on each side, their mean, and 95% intervals.

    As a rival, "logged" is the players of the test rounds.
    """

    def wins(side: int) -> int:
        other, logged = SIDES[1 - side], rival == LOGGED
        env = defuse_v0.batch_env(
            -(-count // ROUNDS_PER_GAME),
            data.game_map,
            rules=data.rules,
            bots={SIDES[side]: bot, other: None if logged else rival},
            logs=Logs(data.test, follow=[other], react=True) if logged else None,
        )
        return int(np.count_nonzero(_winners(env, count, seed) == side))

    with ThreadPoolExecutor(threads) as pool:
        won = dict(zip(SIDES, pool.map(wins, range(len(SIDES))), strict=True))
    tallies = {side: (number, count) for side, number in won.items()} | {
        "mean": (sum(won.values()), 2 * count)
    }
    rates = {name: number / played for name, (number, played) in tallies.items()}
    return {
        "rounds": count,
        **rates,
        **{f"{name}_interval": wilson(*tally) for name, tally in tallies.items()},
    }


def _winners(batch: Any, count: int, seed: int) -> np.ndarray:
    """Each game plays a set number of rounds: taking the first to end would favour quick ones."""
    owed = np.array([len(share) for share in np.array_split(np.arange(count), batch.num_envs)])
    batch.reset(seed=FRESH + seed)
    idle, winners = np.zeros((batch.num_envs, len(batch.agents), len(batch.action_names)), np.int64), []
    while (owed > 0).any():
        info = batch.step(idle)[-1]
        winners += info["winner"][owed[info["ended"]] > 0].tolist()
        owed[info["ended"]] -= 1
    return np.array(winners)


def likeness(
    data: TrainingData, bot: Any, seed: int, count: int = LIKENESS_ROUNDS, **options: Any
) -> Comparison:
    """The bot against itself, beside the test rounds."""
    played = simulate(data.game_map, bot, bot, count, FRESH + seed, rules=data.rules)
    return compare(data.game_map, data.test, played, train=data.train, seed=seed, **options)

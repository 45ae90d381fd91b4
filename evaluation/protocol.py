"""The benchmark's one way of scoring a policy, so that two papers' figures compare."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.streams import game_seeds
from ..agents.bot import BotLike
from ..envs.batch import BatchEnv
from ..envs.tasks import Task, task_named
from ..games.defuse.game import Defuse
from ..games.engine.actions import SIZES
from ..predictors.protocol import BeliefLike
from .intervals import wilson

SEED = 2**63 + 2009  # no training may use it; Stable-Baselines3 cannot
ROUNDS = 500
BATCH_ROUNDS = 250


def score_task(
    task: str | Task, bot: BotLike, belief: BeliefLike | None = None, count: int = ROUNDS
) -> dict[str, Any]:
    """The share of rounds that a bot wins, on seeds and logged matches that are kept from training.

    Args:
        task: a name of `TASKS`, or a `Task`.
        bot: it plays every player of the task's side. Anything that `load_bot` takes, such as a model.
        belief: the one that it was trained to observe, as it was given to the env.
        count: rounds against each opponent.

    Returns:
        `wins` against the task's opponent and `held_out_wins` against its held-out one; each with its 95%
        interval, as `wins_interval` and `held_out_wins_interval`; and the `rounds`.
    """
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"count is {count!r}; it must be a whole number of at least 1.")
    if bot is None:
        raise InputError("bot is None. Give the policy to score.")
    task = replace(task_named(task), split="test")
    figures: dict[str, Any] = {}
    for name, opponent in (("wins", task.opponent), ("held_out_wins", task.held_out)):
        shares = (range(count)[first : first + BATCH_ROUNDS] for first in range(0, count, BATCH_ROUNDS))
        with _seeded_torch():
            wins = sum(_wins(task, bot, opponent, belief, share) for share in shares)
        figures |= {name: wins / count, f"{name}_interval": list(wilson(wins, count))}
    return {**figures, "rounds": count}


@contextmanager
def _seeded_torch() -> Iterator[None]:
    """Models draw their actions from torch's global generator, which is left as it was."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    with torch.random.fork_rng():
        torch.manual_seed(SEED)
        yield


def _wins(task: Task, bot: BotLike, opponent: BotLike, belief: BeliefLike | None, games: range) -> int:
    """Only each game's first round counts, or short rounds would count more."""
    env = BatchEnv(
        Defuse, len(games), None, belief, task=task, bots={task.side: bot, task.other_side: opponent}
    )
    env.seed_games(game_seeds(SEED, len(games), games.start))
    env.reset()
    idle, winners = np.zeros((len(games), len(env.agents), len(SIZES)), np.int64), np.full(len(games), -1)
    while (winners < 0).any():
        info = env.step(idle)[-1]
        first = winners[info["ended"]] < 0
        winners[info["ended"][first]] = info["winner"][first]
    return int(np.sum(winners == env.sides.index(task.side)))

"""The benchmark's one way of scoring a policy, so that two papers' figures compare."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.streams import game_seeds
from ..agents.bot import Bot, BotLike, borrows_belief, cheats, is_borrowing_instance
from ..agents.learned.bot import LearnedBot
from ..agents.registry import load_bot
from ..envs.batch import BatchEnv
from ..envs.options import Beliefs, by_name
from ..envs.playouts import first_rounds
from ..envs.tasks import Task, task_named
from ..games.defuse.game import Defuse
from .intervals import wilson
from .overlap import refuse_overlap

SEED = 2**63 + 2009  # no training may use it; Stable-Baselines3 cannot
ROUNDS = 500
BATCH_ROUNDS = 250


def score_task(
    task: str | Task,
    bot: BotLike,
    belief: Beliefs | None = None,
    count: int = ROUNDS,
    *,
    senses: str | None = None,
) -> dict[str, Any]:
    """Measure a bot's win rate in a task, on seeds and logged matches that are held out from training.

    Args:
        task: a name of `TASKS`, or a `Task`.
        bot: it plays every player of the task's side. Anything that `load_bot` takes, such as a model.
        belief: the one that it was trained to observe, as it was given to the env. It replaces any that the
            bot brings.
        count: rounds against each opponent.
        senses: "sight" for a bot that was trained to hear nothing. Its opponents still hear.

    Returns:
        `wins` against the task's opponent and `held_out_wins` against its held-out one; each with its 95%
        interval, as `wins_interval` and `held_out_wins_interval`; and the `rounds`. A bot that is given
        its opponents' true positions also gets `cheats`.
    """
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"count is {count!r}; it must be a whole number of at least 1.")
    if bot is None:
        raise InputError("bot is None. Give the policy to score.")
    task = replace(task_named(task), split="test")
    game_map, beliefs = task.game_map(), by_name(belief, list(task.rules.sides()), "belief", "side")
    given = beliefs.get(task.side)
    lent = is_borrowing_instance(bot)
    player = load_bot(bot, game_map, belief=None if lent else given, senses=senses)
    if task.start is not None and isinstance(player, LearnedBot):
        refuse_overlap(
            task.logged_rounds("test"), player.trained_on, "the rounds that the bot has learned from"
        )
    figures: dict[str, Any] = {}
    for name, opponent in (("wins", task.opponent), ("held_out_wins", task.held_out)):
        bots = {task.side: player, task.other_side: load_bot(opponent, game_map)}
        borrowed = {side: beliefs.get(side) for side, one in bots.items() if borrows_belief(one)}
        shares = (range(count)[first : first + BATCH_ROUNDS] for first in range(0, count, BATCH_ROUNDS))
        wins = sum(_wins(task, bots, borrowed, share) for share in shares)
        figures |= {name: wins / count, f"{name}_interval": list(wilson(wins, count))}
    return {**figures, "rounds": count, **({"cheats": True} if cheats(given or player.belief) else {})}


def _wins(task: Task, bots: dict[str, Bot], beliefs: Beliefs, games: range) -> int:
    """Count the wins in each game's first round only, or short rounds would count more."""
    env, winners = BatchEnv(Defuse, len(games), None, beliefs, task=task, bots=bots), np.full(len(games), -1)
    for info in first_rounds(env, game_seeds(SEED, len(games), games.start)):
        first = winners[info["ended"]] < 0
        winners[info["ended"][first]] = info["winner"][first]
    return int(np.sum(winners == env.sides.index(task.side)))

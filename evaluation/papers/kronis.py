"""The first experiment of Kronis et al.: their bot beside a random one and, where there are any, people."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...agents.kronis.bot import KronisBot
from ...envs.simulation import simulate_game
from ...games.deathmatch.game import Deathmatch
from ...games.deathmatch.rules import DeathmatchRules
from ...games.defuse.game import Defuse
from ...games.defuse.rules import Rules
from ...maps import GameMap
from ...rounds import Rounds
from ..summary import MEASURES, performance

PAPERS_RULES = DeathmatchRules(players=6, round_seconds=120.0, respawn_seconds=15.0, score_limit=1000)
CONTESTANTS = ("kronis", "random", "scripted")


def kronis_experiment(
    game_map: GameMap,
    bot: KronisBot,
    humans: Rounds | None = None,
    count: int = 200,
    seed: int = 0,
    workers: int = 1,
) -> dict[str, Any]:
    """Return means and 95% margins over rounds: seconds alive, the first life's length, and kills.

    In deathmatch two of each bot share the paper's 120-second games. In defuse every pairing plays
    `count` rounds, half from each side. `humans` get a row of their own, from their games with each other.
    """
    if count < 2:
        raise InputError(f"count is {count}; a margin needs at least 2 rounds.")
    bots = dict(zip(CONTESTANTS, (bot, "random", "scripted"), strict=True))
    play = _deathmatch_rows if bot.game == "deathmatch" else _defuse_rows
    rows = play(game_map, bots, count, seed, workers)
    if humans is not None:
        game_map.check_rounds(humans)
        who = "humans" if humans.source == "human" else f"logged players ({humans.source})"
        rows.append(_row(who, "each other", performance(humans)))
    return {"game": bot.game, "training": bot.training, "rows": rows}


def _deathmatch_rows(
    game_map: GameMap, bots: dict[str, Any], count: int, seed: int, workers: int
) -> list[Any]:
    sides = {side: CONTESTANTS[k % len(CONTESTANTS)] for k, side in enumerate(PAPERS_RULES.sides())}
    bots = {side: bots[name] for side, name in sides.items()}
    rounds = simulate_game(Deathmatch, game_map, PAPERS_RULES, bots, count, seed, workers)
    return [
        _row(name, "all", performance(rounds, range(k, len(sides), len(CONTESTANTS))))
        for k, name in enumerate(CONTESTANTS)
    ]


def _defuse_rows(game_map: GameMap, bots: dict[str, Any], count: int, seed: int, workers: int) -> list[Any]:
    rows = []
    for name, rival in [(name, rival) for name in CONTESTANTS[:2] for rival in CONTESTANTS]:
        figures, wins = [], []
        for side, (t, ct) in enumerate(((name, rival), (rival, name))):
            teams = {"t": bots[t], "ct": bots[ct]}
            rounds = simulate_game(Defuse, game_map, Rules(), teams, count // 2, seed, workers)
            figures.append(performance(rounds, [side]))
            wins += [one.winner == side for one in rounds]
        rows.append(_row(name, rival, np.concatenate(figures)) | {"win_rate": float(np.mean(wins))})
    return rows


def _row(player: str, against: str, figures: np.ndarray) -> dict[str, Any]:
    from scipy import stats

    margins = stats.sem(figures) * stats.t.ppf(0.975, len(figures) - 1)
    row: dict[str, Any] = {"player": player, "against": against, "rounds": len(figures)}
    for measure, mean, margin in zip(MEASURES, figures.mean(axis=0), margins, strict=True):
        row |= {measure: float(mean), f"{measure}_margin": float(margin)}
    return row

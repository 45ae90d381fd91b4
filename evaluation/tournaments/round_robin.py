"""`tournament`: every bot against every other, on both sides, from the same starts."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.errors import InputError
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...agents.bot import training_pool
from ...agents.registry import load_bot
from ...maps import GameMap, load_map
from ..skill import kronis_totals
from .results import Standings

if TYPE_CHECKING:
    from ...viewer.reports.document import Document

LEAST_ROUNDS = 10


class Tournament(Standings):
    """The result of `tournament`: its figures, and their report."""

    def report(self) -> Document:
        """A self-contained page; `.save(path)` writes it."""
        from .report import tournament_report

        return tournament_report(self)


def tournament(
    game_map: GameMap | str | os.PathLike[str],
    bots: Sequence[Any] | Mapping[str, Any],
    count: int = 200,
    seed: int = 0,
    *,
    workers: int = 1,
    ray_address: str | None = None,
    **options: Any,
) -> Tournament:
    """Play `count` rounds of defuse for each pair of bots on each side, always from the same seeds.

    A bot is anything that `simulate` takes, and a mapping names them. `options` (`rules`, `belief`,
    `senses`) go to `simulate`.
    """
    if isinstance(bots, str) or len(bots) < 2:
        raise InputError("A tournament needs at least 2 bots.")
    if count < LEAST_ROUNDS:
        raise InputError(f"A tournament needs at least {LEAST_ROUNDS} rounds a pairing, not {count}.")
    game_map = load_map(game_map)
    entrants = list(bots.values() if isinstance(bots, Mapping) else bots)
    loaded = [load_bot(one, game_map) for one in entrants]  # a bad one is refused before any play
    given = [
        str(one) if isinstance(one, str | os.PathLike) else bot.name
        for one, bot in zip(entrants, loaded, strict=True)
    ]
    names: list[str] = []
    for name in map(str, bots) if isinstance(bots, Mapping) else given:
        numbered = (f"{name} ({number})" if number > 1 else name for number in itertools.count(1))
        names.append(next(free for free in numbered if free not in names))
    pairings = list(itertools.permutations(range(len(entrants)), 2))
    jobs = [(game_map, entrants[t], entrants[ct], count, seed, options) for t, ct in pairings]
    played = progress(run_jobs(_play_pairing, jobs, workers, ray_address), "Pairings", len(jobs))
    t_score, totals = map(np.array, zip(*played, strict=True))
    pools = {
        name: training_pool(getattr(bot, "training", {})) for name, bot in zip(names, loaded, strict=True)
    }
    trained = {name: pool for name, pool in pools.items() if pool}
    return Tournament(game_map.name, names, np.array(pairings), t_score, totals, trained)


def _play_pairing(
    game_map: GameMap, t: Any, ct: Any, count: int, seed: int, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    from ...envs import simulate

    rounds = simulate(game_map, t, ct, count, seed, **options)
    t_score = np.array([0.5 if one.winner < 0 else float(one.winner == 0) for one in rounds])
    return t_score, np.array([[kronis_totals(one, one.side == side) for side in range(2)] for one in rounds])

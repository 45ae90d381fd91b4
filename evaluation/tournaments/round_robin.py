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
from ...agents.bot import BotLike, borrows_belief, cheats, training_pool
from ...agents.defuse.logged import NEEDS_ROUNDS, Logged
from ...agents.registry import load_bot
from ...envs import simulate
from ...envs.options import Beliefs, by_name, check_observed
from ...games.defuse.rules import Rules
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...rounds.reading import RoundsLike, read_rounds
from ..skill import kronis_totals
from .results import Standings

if TYPE_CHECKING:
    from ...viewer.reports.document import Document

LEAST_ROUNDS = 10


class Tournament(Standings):
    """The result of `tournament`: its figures, and their report.

    Attributes:
        map_name, names: of the map, and of the bots.
        pairings: (pairings, 2) the indices of the bots that played T and CT.
        t_score: (pairings, rounds) 1 where T won, 0.5 for a draw.
        totals: (pairings, rounds, sides, measures, 2) the sum and the count of each of Kronis's measures.
        trained_against: the opponents in training of each bot that records any.
        cheats: the names of the bots that were given their opponents' true positions.
        physics: the hash of the physics that they played with.
    """

    def report(self) -> Document:
        """Build a self-contained page; `.save(path)` writes it."""
        from .report import tournament_report

        return tournament_report(self)


def tournament(
    game_map: MapLike,
    bots: Sequence[BotLike] | Mapping[str, BotLike],
    count: int = 200,
    seed: int = 0,
    *,
    workers: int = 1,
    ray_address: str | None = None,
    rules: Rules | None = None,
    rounds: RoundsLike | None = None,
    belief: Beliefs | None = None,
    senses: str = "all",
) -> Tournament:
    """Play defuse between each pair of bots, on each side, always from the same seeds.

    Args:
        game_map: a bundled name, a path or a `GameMap`.
        bots: two or more of anything that `load_bot` takes, in a list or by name.
        count: rounds for each pair on each side, at least 10.
        seed: of the spawns, loadouts and all other randomness.
        workers: how many processes share the pairings. It changes no result.
        ray_address: run on the Ray cluster at this address, or "local" to start one here.
        rules, rounds, belief, senses: as for `simulate`.

    Returns:
        Ratings and win rates, with `to_dict()` and `report()`.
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
    rules, logged = rules or Rules(), [bot.rounds for bot in loaded if isinstance(bot, Logged)]
    if rounds is None and logged:  # every pairing has the same starts
        rounds = next(filter(None, logged), None)
        if rounds is None:
            raise InputError(NEEDS_ROUNDS)
    sides = list(rules.sides())
    check_observed(belief, dict.fromkeys(sides, loaded))
    beliefs = by_name(belief, sides, "belief", "side")
    lent = [beliefs if borrows_belief(bot) else {} for bot in loaded]
    options = {"rules": rules, "rounds": None if rounds is None else read_rounds(rounds), "senses": senses}
    jobs = [
        (
            game_map,
            entrants[t],
            entrants[ct],
            count,
            seed,
            options | {"belief": {"t": lent[t].get("t"), "ct": lent[ct].get("ct")}},
        )
        for t, ct in pairings
    ]
    played = progress(run_jobs(_play_pairing, jobs, workers, ray_address), "Pairings", len(jobs))
    t_score, totals = map(np.array, zip(*played, strict=True))
    pools = {
        name: training_pool(getattr(bot, "training", {})) for name, bot in zip(names, loaded, strict=True)
    }
    trained = {name: pool for name, pool in pools.items() if pool}
    cheating = [
        name
        for name, bot, own in zip(names, loaded, lent, strict=True)
        if any(map(cheats, (bot.belief, *own.values())))
    ]
    return Tournament(
        game_map.name, names, np.array(pairings), t_score, totals, trained, cheating, rules.physics.hash
    )


def _play_pairing(
    game_map: GameMap, t: BotLike, ct: BotLike, count: int, seed: int, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    rounds = simulate(game_map, t, ct, count, seed, **options)
    t_score = np.array([0.5 if one.winner < 0 else float(one.winner == 0) for one in rounds])
    return t_score, np.array([[kronis_totals(one, one.side == side) for side in range(2)] for one in rounds])

"""`tournament`: every bot against every other, on both sides, from the same starts."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .._base.jobs import run_jobs
from .._base.progress import progress
from ..agents.registry import load_bot
from ..maps import GameMap, load_map
from .intervals import percentile_interval, show_interval, show_share, wilson
from .skill import KRONIS_MEASURES, kronis_totals, ratings

if TYPE_CHECKING:
    from ..viewer.document import Document

REPLICATES = 400
LEAST_ROUNDS = 10

Table = tuple[list[str], list[list[str]]]


@dataclass(frozen=True, repr=False)
class Tournament:
    """The result of `tournament`. Read it through `to_dict` and `report`."""

    map_name: str
    names: list[str]
    pairings: np.ndarray  # (pairings, 2) the bots that played T and CT
    t_score: np.ndarray  # (pairings, rounds) 1 where T won, 0.5 for a draw
    totals: np.ndarray  # (pairings, rounds, sides, measures, 2), as by `kronis_totals`
    trained_against: dict[str, list[str]]  # the opponents in training of each bot that records any

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values. The bots come in order of rating."""
        rounds = self.t_score.shape[1]
        t, ct = self.pairings.T
        rating, advantage = ratings(t, ct, self.t_score.sum(axis=1), rounds)
        redrawn = np.array([ratings(t, ct, self.t_score @ w, rounds)[0] for w in self._redraws])
        bots = {}
        for bot in np.argsort(-rating, kind="stable"):
            others = [other for other in range(len(self.names)) if other != bot]
            wins = self._wins(bot, others)
            bounded = 0 < wins["win_rate"] < 1  # otherwise the prior alone sets the rating
            bots[self.names[bot]] = {
                "rating": float(rating[bot]),
                "rating_interval": percentile_interval(redrawn[:, bot]) if bounded else None,
                **wins,
                **self._kronis(bot),
                "against": {self.names[other]: self._wins(bot, [other]) for other in others},
            }
        return {"map": self.map_name, "rounds": rounds, "t_advantage": advantage, "bots": bots}

    def tables(self) -> list[Table]:
        """The standings, Kronis's measures, and each row's win rate against each column."""
        bots = self.to_dict()["bots"]

        def figure(row: dict[str, Any], key: str, form: str) -> str:
            value, interval = row[key], row[f"{key}_interval"]
            if value is None:
                return "–"
            return show_interval(value, interval, form) if interval else f"{value:{form}} (unbounded)"

        standings = [
            [
                name,
                figure(row, "rating", ".0f"),
                *(show_share(row, key) for key in ("win_rate", "as_t", "as_ct")),
            ]
            for name, row in bots.items()
        ]
        forms = dict(zip(KRONIS_MEASURES, (".1f", ".1f", ".2f"), strict=True))
        kronis = [
            [name, *(figure(row, key, form) for key, form in forms.items())] for name, row in bots.items()
        ]
        duels = [
            [
                name,
                *("" if other == name else show_share(row["against"][other], "win_rate") for other in bots),
            ]
            for name, row in bots.items()
        ]
        return [
            (["Bot", "Rating", "Wins", "As T", "As CT"], standings),
            (["Bot", "Time alive (s)", "Time to first death (s)", "Kills"], kronis),
            (["Wins against", *bots], duels),
        ]

    def report(self) -> Document:
        """A self-contained page; `.save(path)` writes it."""
        from .tournament_report import tournament_report

        return tournament_report(self)

    @cached_property
    def _redraws(self) -> np.ndarray:
        """(replicates, rounds) bootstrap weights. A seed is redrawn with all the rounds that shared it."""
        rounds = self.t_score.shape[1]
        return np.random.default_rng(0).multinomial(rounds, np.full(rounds, 1 / rounds), REPLICATES)

    def _wins(self, bot: int, opponents: list[int]) -> dict[str, Any]:
        t, ct = self.pairings.T
        as_t = self.t_score[(t == bot) & np.isin(ct, opponents)]
        as_ct = 1 - self.t_score[(ct == bot) & np.isin(t, opponents)]
        found: dict[str, Any] = {}
        for key, scores in (("win_rate", np.vstack([as_t, as_ct])), ("as_t", as_t), ("as_ct", as_ct)):
            found[key], found[f"{key}_interval"] = (
                float(scores.mean()),
                wilson(float(scores.sum()), scores.size),
            )
        return found

    def _kronis(self, bot: int) -> dict[str, Any]:
        pairing, side = np.nonzero(self.pairings == bot)
        by_seed = self.totals[pairing, :, side].sum(axis=0)
        found: dict[str, Any] = {}
        for key, (total, count) in zip(KRONIS_MEASURES, np.moveaxis(by_seed, 0, -1), strict=True):
            found[key] = found[f"{key}_interval"] = None
            if count.any():
                redraws = self._redraws[self._redraws @ count > 0]
                found[key] = float(total.sum() / count.sum())
                found[f"{key}_interval"] = percentile_interval(redraws @ total / (redraws @ count))
        return found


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


def training_pool(record: Any) -> list[str]:
    """The opponents that a bot's record of its training says it played against."""
    settings = record.get("settings") if isinstance(record, Mapping) else None
    if not isinstance(settings, Mapping) or not record.get("updates_done", settings.get("updates")):
        return []
    return [str(name) for name in settings.get("pool", ())]


def _play_pairing(
    game_map: GameMap, t: Any, ct: Any, count: int, seed: int, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    from ..envs import simulate

    rounds = simulate(game_map, t, ct, count, seed, **options)
    t_score = np.array([0.5 if one.winner < 0 else float(one.winner == 0) for one in rounds])
    return t_score, np.array([[kronis_totals(one, one.side == side) for side in range(2)] for one in rounds])

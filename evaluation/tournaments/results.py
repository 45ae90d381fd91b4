"""The ratings and win rates that come of a tournament."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.bot import CHEATING_ORACLE, marked
from ...viewer.reports.document import TextTable
from ..intervals import percentile_interval, show_interval, show_share, wilson
from ..skill import KRONIS_MEASURES, ratings

REPLICATES = 400


@dataclass(frozen=True, repr=False)
class Standings:
    """The figures of a `Tournament`, which describes the fields."""

    map_name: str
    names: list[str]
    pairings: np.ndarray
    t_score: np.ndarray
    totals: np.ndarray
    trained_against: dict[str, list[str]]
    cheats: list[str]
    physics: str

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain values. The bots come in order of rating."""
        rounds = self.t_score.shape[1]
        t, ct = self.pairings.T
        rating, advantage = ratings(t, ct, self.t_score.sum(axis=1), rounds)
        replicates = np.array([ratings(t, ct, self.t_score @ w, rounds)[0] for w in self._bootstrap_weights])
        bots = {}
        for bot in np.argsort(-rating, kind="stable"):
            others = [other for other in range(len(self.names)) if other != bot]
            wins = self._wins(bot, others)
            bounded = 0 < wins["win_rate"] < 1  # otherwise the prior alone sets the rating
            bots[self.names[bot]] = {
                "rating": float(rating[bot]),
                "rating_interval": percentile_interval(replicates[:, bot]) if bounded else None,
                **wins,
                **self._kronis(bot),
                "against": {self.names[other]: self._wins(bot, [other]) for other in others},
                **({"cheats": True} if self.names[bot] in self.cheats else {}),
            }
        return {
            "map": self.map_name,
            "physics": self.physics,
            "rounds": rounds,
            "t_advantage": advantage,
            "bots": bots,
        }

    def shown(self, name: str) -> str:
        """Return a bot's `name` as tables and reports give it: marked, if the bot cheats."""
        return marked(name, CHEATING_ORACLE if name in self.cheats else None)

    def tables(self) -> list[TextTable]:
        """Return three tables: the standings, Kronis's measures, and the win rates head to head."""
        bots = self.to_dict()["bots"]

        def figure(row: dict[str, Any], key: str, form: str) -> str:
            value, interval = row[key], row[f"{key}_interval"]
            if value is None:
                return "–"
            return show_interval(value, interval, form) if interval else f"{value:{form}} (unbounded)"

        standings = [
            [
                self.shown(name),
                figure(row, "rating", ".0f"),
                *(show_share(row, key) for key in ("win_rate", "as_t", "as_ct")),
            ]
            for name, row in bots.items()
        ]
        forms = dict(zip(KRONIS_MEASURES, (".1f", ".1f", ".2f"), strict=True))
        kronis = [
            [self.shown(name), *(figure(row, key, form) for key, form in forms.items())]
            for name, row in bots.items()
        ]
        duels = [
            [
                self.shown(name),
                *("" if other == name else show_share(row["against"][other], "win_rate") for other in bots),
            ]
            for name, row in bots.items()
        ]
        return [
            (["Bot", "Rating", "Wins", "As T", "As CT"], standings),
            (["Bot", "Time alive (s)", "Time to first death (s)", "Kills"], kronis),
            (["Wins against", *map(self.shown, bots)], duels),
        ]

    @cached_property
    def _bootstrap_weights(self) -> np.ndarray:
        """The (replicates, rounds) weights. A seed is resampled with all the rounds that shared it."""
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
                weights = self._bootstrap_weights[self._bootstrap_weights @ count > 0]
                found[key] = float(total.sum() / count.sum())
                found[f"{key}_interval"] = percentile_interval(weights @ total / (weights @ count))
        return found

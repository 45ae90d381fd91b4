"""Means, intervals and paired differences, from each round's sums."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...predictors import Predictor
from ...rounds import Rounds
from ...viewer.reports.document import TextTable
from ..intervals import CONFIDENCE
from .measures import pareto_front
from .trials import GROUPS, MEASURES, PHASES, SINCE, Perfect

MEAN = "mean"  # stands for a side: the mean over all of them
CONTROL = "clock"
RESAMPLES = 2000
# Measures that are the error of points on frames that people guessed at.
_ALIASES = {"hse": "against guesses", "guessed_pae": "guessed"}


class ScoreTables:
    """The figures of `BeliefScores`, which describes the arguments."""

    def __init__(
        self,
        game_map: GameMap,
        rounds: Rounds,
        senses: str,
        sides: Sequence[str],
        sums: Mapping[str, np.ndarray],
        people: Mapping[str, np.ndarray] | None = None,
        predictors: Mapping[str, Predictor | Perfect] | None = None,
    ) -> None:
        self.game_map, self.rounds, self.senses = game_map, rounds, senses
        self.models, self.sides, self.predictors = tuple(sums), tuple(sides), dict(predictors or {})
        self._sums, self._people = dict(sums), dict(people or {})
        names, match_of = np.unique([one.match for one in rounds], return_inverse=True)
        self._matches, self._match_of = len(names), match_of
        # The first row takes each match once. Every model shares the rest, which pairs them.
        draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), RESAMPLES)
        self._draws = np.vstack([np.ones(len(names)), draws])

    def value(self, model: str, side: str = MEAN, measure: str = "pae", among: str = "all") -> float:
        """Return a model's mean score, or NaN if there is nothing to take it of.

        Args:
            model: one of `models`.
            side: the one being predicted, or "mean".
            measure: "pae", "hse" or "guessed_pae", in world units; "nll", in nats; or the shares
                "coverage_50" and "coverage_90".
            among: "all", "hidden", a round phase or a time since the last sighting.
        """
        return float(self._resampled(self._sums[model], side, measure, among)[0])

    def interval(
        self, model: str, side: str = MEAN, measure: str = "pae", among: str = "all"
    ) -> tuple[float, float] | None:
        """Return the 95% confidence interval of `value`, by a bootstrap of matches. One match gives None.

        `model`, `side`, `measure` and `among` are as for `value`.
        """
        interval = self._interval(self._resampled(self._sums[model], side, measure, among))
        if interval is None:
            return None
        return max(interval[0], 0.0), min(interval[1], 1.0 if measure.startswith("coverage") else math.inf)

    def difference(
        self, model: str, other: str, side: str = MEAN, measure: str = "pae"
    ) -> tuple[float, tuple[float, float] | None]:
        """Return the paired difference, `model` minus `other` on the same rounds, and its 95% interval.

        `side` and `measure` are as for `value`.
        """
        first, second = (self._resampled(self._sums[name], side, measure, "all") for name in (model, other))
        return float(first[0] - second[0]), self._interval(first - second)

    def people(self, side: str = MEAN) -> dict[str, float]:
        """Return the PAE of each participant's guesses about `side`, best first; "" is all together."""
        errors = {
            name: self._resampled(sums, side, "guessed_pae", "all")[0] for name, sums in self._people.items()
        }
        return {name: float(errors[name]) for name in sorted(errors, key=lambda name: errors[name])}

    def pareto(self, side: str = MEAN) -> list[str]:
        """List the models that no other beats on both PAE and HSE (without guesses, NLL) for `side`."""
        second = "hse" if self._people else "nll"
        errors = {model: [self.value(model, side), self.value(model, side, second)] for model in self.models}
        known = [model for model in self.models if np.isfinite(errors[model]).all()]
        return [
            model for model, on in zip(known, pareto_front([errors[m] for m in known]), strict=True) if on
        ]

    def facts(self) -> dict[str, Any]:
        """Return what was scored on: the map, the senses, and the source and number of rounds and matches."""
        counts = {"rounds": len(self.rounds), "matches": len(self.rounds.matches)}
        return {"map": self.game_map.name, "senses": self.senses, "source": self.rounds.source, **counts}

    def to_dict(self) -> dict[str, Any]:
        """Return every figure, as `belief score --json` prints it."""
        sides = (*self.sides, MEAN)
        result = {
            **self.facts(),
            "models": {model: {side: self._entry(model, side) for side in sides} for model in self.models},
            "differences": {
                model: {other: self._differences(model, other) for other in self.models if other != model}
                for model in self.models
            },
            "pareto": {side: self.pareto(side) for side in sides},
        }
        if self._people:
            errors = {side: self.people(side) for side in sides}
            result["people"] = {
                side: {"pae": own.pop(""), "participants": own} for side, own in errors.items()
            }
        return result

    def table(self) -> TextTable:
        """Return the header and the rows of the main table, as text."""
        header = ["Model", *(f"PAE {side.upper()}" for side in self.sides), "PAE (95% interval)"]
        header += [f"Minus {CONTROL}"] * (CONTROL in self.models)
        header += ["Hidden only", "NLL", "50% region", "90% region"] + ["HSE"] * bool(self._people)
        rows = []
        for model in self.models:
            row = [model, *(show(self.value(model, side)) for side in self.sides)]
            row.append(show(self.value(model), self.interval(model)))
            if CONTROL in self.models:
                row.append("" if model == CONTROL else show(*self.difference(model, CONTROL), "+.0f"))
            row += [
                show(self.value(model, among="hidden")),
                show(self.value(model, MEAN, "nll"), None, ".2f"),
            ]
            row += [show(self.value(model, MEAN, measure), None, ".0%") for measure in MEASURES[2:]]
            rows.append(row + [show(self.value(model, MEAN, "hse"))] * bool(self._people))
        return header, rows

    def __str__(self) -> str:
        header, rows = self.table()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in (header, *rows))
        return "\n".join("  ".join(row) for row in padded)

    def _entry(self, model: str, side: str) -> dict[str, Any]:
        def means(among: str) -> dict[str, float]:
            return {measure: self.value(model, side, measure, among) for measure in MEASURES}

        entry: dict[str, Any] = {}
        for measure in (*MEASURES, *(_ALIASES if self._people else ())):
            entry[measure] = self.value(model, side, measure)
            entry[f"{measure}_interval"] = self.interval(model, side, measure)
        entry["hidden"] = means("hidden")
        entry["by_phase"] = {phase: means(phase) for phase in PHASES}
        entry["by_time_since_sighting"] = {since: means(since) for since in SINCE}
        return entry

    def _differences(self, model: str, other: str) -> dict[str, Any]:
        entry: dict[str, Any] = {}
        for measure in ("pae", "nll"):
            entry[measure], entry[f"{measure}_interval"] = self.difference(model, other, MEAN, measure)
        return entry

    def _resampled(self, sums: np.ndarray, side: str, measure: str, among: str) -> np.ndarray:
        """Return (1 + RESAMPLES,): the mean, and then its bootstrap replicates over matches."""
        for given, known in ((side, (*self.sides, MEAN)), (measure, (*MEASURES, *_ALIASES)), (among, GROUPS)):
            if given not in known:
                raise InputError(f"There is no score for {given!r}. Choose from {', '.join(known)}.")
        if measure in _ALIASES:
            measure, among = "pae", _ALIASES[measure]
        chosen = sums[slice(None) if side == MEAN else [self.sides.index(side)], :, GROUPS.index(among)]
        count, total = (
            chosen[..., 0],
            np.where(chosen[..., 0] > 0, chosen[..., 1 + MEASURES.index(measure)], 0),
        )
        if among not in PHASES + SINCE:  # appendix A: each round's mean counts alike
            count, total = count > 0, total / np.maximum(count, 1)
        totals, counts = (
            self._draws @ np.array([np.bincount(self._match_of, row) for row in rows]).T
            for rows in (total, count)
        )
        with np.errstate(invalid="ignore"):
            means = (totals / counts)[:, count.any(axis=1)]
            return means.sum(axis=1) / means.shape[1]

    def _interval(self, resampled: np.ndarray) -> tuple[float, float] | None:
        """Return mean -+ t(n - 1) s sqrt(n / (n - 1)), for n matches and the bootstrap's standard error s.

        Percentiles of few matches would be too narrow.
        """
        from scipy.special import stdtrit

        matches, draws = self._matches, resampled[1:][np.isfinite(resampled[1:])]
        if matches < 2 or not len(draws):
            return None
        half = stdtrit(matches - 1, (1 + CONFIDENCE) / 2) * draws.std() * math.sqrt(matches / (matches - 1))
        return float(resampled[0] - half), float(resampled[0] + half)


def show(value: float, interval: tuple[float, float] | None = None, style: str = ".0f") -> str:
    if math.isnan(value):
        return "-"
    return format(value, style) + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")

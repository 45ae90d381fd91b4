"""What a sweep found: errors, Pareto fronts, and Hladky's findings put to the test."""

from __future__ import annotations

import csv
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._base.files import PathLike, atomic_path
from ...maps import GameMap
from ...predictors.hladky.motion import SHARES
from ...rounds import Rounds
from ...rounds.draft import DEFUSE_SIDES
from ...viewer.reports.document import TextTable
from .measures import pareto_front
from .results import ScoreTables, show
from .trials import GROUPS, MEASURES

KEPT_GROUPS = [GROUPS.index("all"), GROUPS.index("against guesses")]


class Configuration(NamedTuple):
    """A row of table 6.1, without the side."""

    particles: int  # 0 for the HSMM
    grid: float
    order: int
    share: str | None  # None for uniform motion

    @property
    def type(self) -> str:
        return f"pf{self.particles}" if self.particles else "hsmm"

    def __str__(self) -> str:
        motion = f"order={self.order} share={self.share}" if self.share else "uniform"
        return f"{self.type} grid={self.grid:g} {motion}"


Choice = Callable[[Configuration], bool]


class Claim(NamedTuple):
    """A finding of the thesis, as the mean PAE of some configurations against that of others."""

    text: str
    first: Choice
    second: Choice
    lower_for: tuple[str, ...]  # the sides for which he found the first lower; for the rest, no difference


def _trained(hsmm: bool, **settings: Any) -> Choice:
    return lambda one: (
        bool(one.share)
        and hsmm != bool(one.particles)
        and all(getattr(one, k) == v for k, v in settings.items())
    )


CLAIMS = (
    Claim(
        "PF: 2,000 particles against 500",
        _trained(False, particles=2000),
        _trained(False, particles=500),
        DEFUSE_SIDES,
    ),
    Claim(
        "Trained against uniform motion", lambda one: bool(one.share), lambda one: not one.share, DEFUSE_SIDES
    ),
    Claim(
        "HSMM: no data shared against all",
        _trained(True, share="none"),
        _trained(True, share="all"),
        DEFUSE_SIDES,
    ),
    Claim("PF: no data shared against all", _trained(False, share="none"), _trained(False, share="all"), ()),
    Claim("HSMM: first order against second", _trained(True, order=1), _trained(True, order=2), ("t",)),
    Claim("PF: first order against second", _trained(False, order=1), _trained(False, order=2), ()),
)


class SweepFigures:
    """The figures of a `SweepResult`. A side is the one being predicted."""

    def __init__(
        self,
        game_map: GameMap,
        test: Rounds,
        sides: Sequence[str],
        sums: Mapping[Any, np.ndarray],
        max_stay: int,
        guessed: bool,
    ) -> None:
        self._setting = (game_map, test, "sight", tuple(sides))
        self._sums, self._max_stay, self._guessed = dict(sums), max_stay, guessed
        self._configurations = [name for name in sums if isinstance(name, Configuration)]
        self._scores = self._compare({str(name): [name] for name in sums})
        self.sides = tuple(sides)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each side and configuration, uniform twins included.

        `pareto` marks the trained ones that no other of their type beats on both PAE and HSE. Without
        guesses the second measure is resolution: a coarser grid, or a lower order, is cheaper.
        """
        rows = []
        for side in self.sides:
            own: list[dict[str, Any]] = [
                {"side": side, "type": one.type, "grid": one.grid, "order": one.order}
                | {"share": one.share or "uniform", **self._errors(str(one), side), "pareto": False}
                for one in self._configurations
            ]
            for kind in {row["type"] for row in own}:
                trained = [row for row in own if row["type"] == kind and row["share"] in SHARES]
                errors = [
                    (row["pae"], row["hse"])
                    if math.isfinite(row["hse"])
                    else (row["pae"], -row["grid"], row["order"])
                    for row in trained
                ]
                for row, on_front in zip(trained, pareto_front(errors), strict=True):
                    row["pareto"] = bool(on_front)
            rows += own
        return rows

    @cached_property
    def findings(self) -> list[dict[str, Any]]:
        """The findings of section 6.4, each with the paired difference in PAE here, and a verdict."""
        found = []
        for side in self.sides:
            hsmm, pf = self._best(_trained(True), side), self._best(_trained(False), side)
            for claim in (Claim("The best HSMM against the best PF", hsmm, pf, ("t",)), *CLAIMS):
                groups = {"a": self._chosen(claim.first), "b": self._chosen(claim.second)}
                if all(groups.values()):
                    difference, interval = self._compare(groups).difference("a", "b", side)
                    expected = (
                        ("lower" if side in claim.lower_for else "alike") if side in DEFUSE_SIDES else None
                    )
                    found.append(
                        {"comparison": claim.text, "side": side, "thesis": expected, "difference": difference}
                        | {"interval": interval, "verdict": _verdict(expected, interval)}
                    )
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return every figure, as `belief sweep --json` prints it."""
        controls = [name for name in self._sums if isinstance(name, str)]
        return {
            **self._scores.facts(),
            "max_stay": self._max_stay,
            "configurations": [row for row in self.rows if row["share"] in SHARES],
            "uniform": [row for row in self.rows if row["share"] not in SHARES],
            "controls": {name: {side: self._errors(name, side) for side in self.sides} for name in controls},
            "findings": self.findings,
        }

    def summary(self) -> TextTable:
        """Return each model type's mean and best PAE, beside the controls'."""
        header = ["Model"]
        for side in map(str.upper, self.sides):
            header += [f"Mean PAE {side}", f"Uniform {side}", f"Best {side}", "Its grid, order, share"]
        rows = []
        for kind in dict.fromkeys(one.type for one in self._configurations):
            rows.append([kind])
            for side in self.sides:
                own = [row for row in self.rows if row["type"] == kind and row["side"] == side]
                trained, uniform = (
                    [row for row in own if (row["share"] in SHARES) == t] for t in (True, False)
                )
                best = min(trained, key=lambda row: row["pae"])
                rows[-1] += [
                    show(np.mean([row["pae"] for row in part])) for part in (trained, uniform, [best])
                ]
                rows[-1].append(f"{best['grid']:g}, {best['order']}, {best['share']}")
        for name in (name for name in self._sums if isinstance(name, str)):
            errors = ([show(self._scores.value(name, side)), "", "", ""] for side in self.sides)
            rows.append([name, *(text for part in errors for text in part)])
        return header, rows

    def findings_table(self) -> TextTable:
        """Return the header and the rows of `findings`, as text."""
        header = ["Comparison", "Predicting", "In the thesis", "PAE difference here", "Verdict"]
        return header, [
            [one["comparison"], one["side"].upper(), one["thesis"] or "-"]
            + [show(one["difference"], one["interval"], "+.0f"), one["verdict"]]
            for one in self.findings
        ]

    def save_csv(self, path: PathLike) -> None:
        """Write `rows` to `path`, as CSV."""
        with atomic_path(path) as temporary, open(temporary, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(self.rows[0]))
            writer.writeheader()
            for row in self.rows:
                side = row["side"] if row["side"][:1].isalnum() else f"'{row['side']}"  # never a formula
                writer.writerow(row | {"side": side} | ({} if math.isfinite(row["hse"]) else {"hse": ""}))

    def _errors(self, name: str, side: str) -> dict[str, float]:
        return {measure: self._scores.value(name, side, measure) for measure in ("pae", "hse")}

    def _chosen(self, choice: Choice) -> list[Configuration]:
        return [one for one in self._configurations if choice(one)]

    def _best(self, choice: Choice, side: str) -> Choice:
        best = min(self._chosen(choice), key=lambda one: self._scores.value(str(one), side), default=None)
        return lambda one: one == best

    def _compare(self, groups: Mapping[str, Sequence[Any]]) -> ScoreTables:
        """Return scores in which each group's mean is one model."""
        sums = {}
        for name, members in groups.items():
            mean = np.mean([self._sums[member] for member in members], axis=0)
            sums[name] = np.zeros((*mean.shape[:2], len(GROUPS), 1 + len(MEASURES)))
            sums[name][:, :, KEPT_GROUPS, :2] = mean
        return ScoreTables(*self._setting, sums)


def _verdict(expected: str | None, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return "needs two matches"
    found = "lower" if interval[1] < 0 else "higher" if interval[0] > 0 else "alike"
    if expected is None:
        return found
    if found == expected:
        return "holds"
    return "not shown" if found == "alike" else "reversed" if expected == "lower" else "does not hold"

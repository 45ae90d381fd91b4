"""The report of `belief sweep`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ...predictors.hladky.motion import SHARES
from ...viewer.reports.document import Document
from ...viewer.reports.plots import PALETTE, chart_label, legend_below, new_charts
from .report import CLOCK, HSE, PAE, describe_test
from .results import CONTROL, ScoreTables, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .sweep_results import SweepFigures

_TERMS = {
    "hsmm": "Hladky's hidden semi-Markov model (HSMM), which learns how players move over a coarse grid.",
    "pf": "His particle filter (PF), with that many sampled tracks.",
    CONTROL: CLOCK,
    "perfect": "No belief, but a yardstick: the truth, with that many units of noise.",
    "PAE": f"{PAE} A side's columns are for predicting that side.",
    "Uniform": "The same models, with nothing learned of how players move.",
    "Grid": "The side of a grid square, in world units.",
    "Order": "How many past squares a move depends on.",
    "Share": "How much of the training rounds the models of the several opponents have in common.",
}
_FINDING_TERMS = {
    "PAE difference": "The first less the second, averaged over all other settings, with a 95% interval from "
    "a bootstrap of matches. As in the thesis, the best are chosen on the test rounds.",
    "Verdict": "It holds if the interval agrees with the thesis: below zero for lower, and around zero for "
    "alike. Not shown may only mean too few matches.",
}


def sweep_report(result: SweepFigures, scores: ScoreTables, guessed: bool) -> Document:
    """Build the page. `scores` has a model for each configuration and control, with an HSE if `guessed`."""
    page = Document("Hladky's predictors, swept")
    page.summary([*_findings(result, scores), "No belief here uses sound.", describe_test(scores)])
    page.table(*result.summary()).terms(_TERMS)
    second = "HSE" if guessed else "cost, for which a coarser grid and a lower order are cheaper"
    page.charts(_scatter(result, scores, guessed), "Ringed points are on their type's Pareto front.")
    page.terms({"Pareto front": f"The settings that no others beat on both PAE and {second}.", "HSE": HSE})
    page.heading("His findings on these rounds").table(*result.findings_table()).terms(_FINDING_TERMS)
    front = [row for row in result.rows if row["pareto"]]
    rows = [
        [row["side"].upper(), row["type"], f"{row['grid']:g}", str(row["order"]), row["share"]]
        + [show(row["pae"]), show(row["hse"])]
        for row in sorted(front, key=lambda row: (row["side"], row["type"], row["pae"]))
    ]
    rows += [
        [side.upper(), CONTROL, "", "", "", *map(show, _errors(scores, CONTROL, side))]
        for side in result.sides
    ]
    header = ["Predicting", "Type", "Grid", "Order", "Share", "PAE", "HSE"]
    return page.heading("Pareto fronts").table(header, rows)


def _errors(scores: ScoreTables, name: str, side: str) -> list[float]:
    return [scores.value(name, side, measure) for measure in ("pae", "hse")]


def _findings(result: SweepFigures, scores: ScoreTables) -> list[str]:
    said = []
    for side in result.sides:
        trained = [row for row in result.rows if row["side"] == side and row["share"] in SHARES]
        best = min(trained, key=lambda row: row["pae"])
        said.append(
            f"Predicting {side.upper()}, the best of {len(trained)} settings ({best['type']}) is on average "
            f"{best['pae']:.0f} units' walk from the truth, and the control "
            f"{scores.value(CONTROL, side):.0f}."
        )
    said.append("The control knows only the time and who is in sight.")
    verdicts = Counter(one["verdict"] for one in result.findings if one["thesis"] and one["interval"])
    if verdicts:
        against = verdicts["reversed"] + verdicts["does not hold"]
        said.append(
            f"Of {verdicts.total()} findings of Hladky's thesis, these rounds agree with "
            f"{verdicts['holds']}, contradict {against} and leave {verdicts['not shown']} open."
        )
    return said


def _scatter(result: SweepFigures, scores: ScoreTables, guessed: bool) -> list[Axes]:
    charts = new_charts(len(result.sides), 3.8, sharey=True)
    x, y = ("pae", "hse") if guessed else ("grid", "pae")
    for ax, side in zip(charts, result.sides, strict=True):
        own = [row for row in result.rows if row["side"] == side]
        kinds = list(dict.fromkeys(row["type"] for row in own))
        for index, kind in enumerate(kinds):
            shift = 0 if guessed else 4 * index - 2 * (len(kinds) - 1)  # sets the types apart
            for row in (row for row in own if row["type"] == kind):
                trained, colour = row["share"] in SHARES, PALETTE[index % len(PALETTE)]
                edge = "black" if row["pareto"] else colour
                label = kind if trained else f"{kind}, uniform"
                ax.plot(
                    row[x] + shift, row[y], "o" if trained else "x", c=colour, mec=edge, ms=5, label=label
                )
        control = scores.value(CONTROL, side)
        (ax.axvline if guessed else ax.axhline)(control, color="grey", linestyle="--", label=CONTROL)
        for name in (name for name in scores.models if guessed and name.startswith("perfect")):
            ax.plot(*_errors(scores, name, side), "*", color="black", label="perfect, with noise")
        ax.set(xlabel="PAE" if guessed else "Grid size", ylabel=y.upper())
        ax.set_title(f"Predicting {chart_label(side.upper())}")
        legend_below(ax)
    return charts

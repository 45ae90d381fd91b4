"""The table and page of the baselines, from what results.json holds."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.bot import NO_BELIEF
from ...evaluation.intervals import show_share
from ...viewer.reports.document import Document, TextTable
from ...viewer.reports.plots import chart_label, legend_below, new_charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Record = Mapping[str, Any]
_TERMS = {
    "Samples": "Steps of one learner, in training.",
    "Wins": "The share of rounds won against the task's opponent, on seeds and logged matches that "
    "training never met. The 95% interval is the wider of Wilson's over the rounds and Student's over the "
    "seeds.",
    "Held out": "The same, against an opponent that training never met.",
    "random": "Any of the discrete choices that are on offer.",
    "scripted": "The built-in team of written rules, in the learners' place.",
}


def learner_name(row: Record) -> str:
    return row["learner"] + ("" if row["belief"] == NO_BELIEF else f", {row['belief']}")


def baselines_table(record: Record) -> TextTable:
    rows = [
        [
            row["task"],
            learner_name(row),
            f"{row['samples']:,}" if row["samples"] else "",
            *(show_share(row[name], "mean") for name in ("wins", "held_out_wins")),
        ]
        for row in record["rows"]
    ]
    return ["Task", "Learner", "Samples", "Wins", "Held out"], rows


def baselines_page(record: Record) -> Document:
    tasks: dict[str, list[Record]] = {}
    for row in record["rows"]:
        tasks.setdefault(row["task"], []).append(row)
    page = Document("Baselines").summary(_finding(task, rows) for task, rows in tasks.items())
    page.table(*baselines_table(record)).terms(_TERMS)
    charts = new_charts(len(tasks))
    for ax, (task, rows) in zip(charts, tasks.items(), strict=True):
        plot_curves(ax, task, rows)
        legend_below(ax)
    page.charts(charts, "Rounds won during training: the mean of the seeds, in Student's 95% interval.")
    shown = {key: record[key] for key in ("settings", "physics", "versions")}
    return page.heading("Settings and versions").code(json.dumps(shown, indent=2))


def _finding(task: str, rows: Sequence[Record]) -> str:
    best = max((row for row in rows if "curve" in row), key=lambda row: row["wins"]["mean"])
    yardsticks = " and ".join(
        f"{row['learner']} play {row['wins']['mean']:.0%}" for row in rows if "curve" not in row
    )
    return (
        f"On {task}, the best learner ({learner_name(best)}) wins {best['wins']['mean']:.0%}, {yardsticks}."
    )


def plot_curves(ax: Axes, task: str, rows: Sequence[Record]) -> None:
    for row in rows:
        label = chart_label(learner_name(row), 30)
        if "curve" not in row:
            style = ":" if row["learner"] == "random" else "--"
            ax.axhline(100 * row["wins"]["mean"], color="grey", linestyle=style, label=label)
        elif row["curve"]:
            samples, mean, interval = (
                np.array([point[key] for point in row["curve"]])
                for key in ("samples", "mean", "mean_interval")
            )
            (line,) = ax.plot(samples / 1e6, 100 * mean, label=label)
            ax.fill_between(
                samples / 1e6, *(100 * interval.T), color=line.get_color(), alpha=0.15, linewidth=0
            )
    ax.set(title=task, xlabel="Million samples", ylabel="Rounds won (%)", ylim=(-2, 102))

"""The tables and pages of the experiments, from what results.json holds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..evaluation.intervals import show_share
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure

Table = tuple[list[str], list[list[str]]]
Record = Mapping[str, Any]


def belief_table(record: Record) -> Table:
    """How often each row's bots beat each column's. Every pair stands once."""
    rates = record["win_rates"]
    rivals = ["scripted", *list(rates)[:-1]]
    rows = [
        [name, *(show_share(row[rival], "mean") if rival in row else "" for rival in rivals)]
        for name, row in rates.items()
    ]
    return ["Belief", *(f"v {rival}" for rival in rivals)], rows


def belief_page(record: Record) -> Document:
    rates, settings = record["win_rates"], record["settings"]
    page = _begin(f"What a belief is worth on {record['data']['map']}", record)
    steps = settings["updates"] * settings["steps"] * settings["games"]
    page.paragraph(
        f"Each belief had {record['seeds']} runs of about {steps:,} game steps. A figure is the share of "
        f"rounds that the row wins, over {record['rounds']} a side and seed. Its 95% interval is the "
        "wider of Wilson's over the rounds and Student's over the seeds."
    )
    page.table(*belief_table(record))
    rivals = ["scripted", *list(rates)[:-1][:1]]
    figure, axes = new_figure(1, len(rivals), (11, 1.2 + 0.45 * len(rates)), sharey=True, squeeze=False)
    for ax, rival in zip(axes[0], rivals, strict=True):
        for line, row in enumerate(rates.values()):
            if found := row.get(rival):
                ax.plot(100 * np.array(found["mean_interval"]), [line, line], color=PALETTE[0])
                ax.plot(100 * np.array(found["by_seed"]), [line] * record["seeds"], "o", color=PALETTE[0])
        ax.axvline(50, color="grey", linestyle=":")
        ax.set_xlabel(f"Rounds won against {rival} (%)".replace("$", r"\$"))
    axes[0, 0].set_yticks(range(len(rates)), [name.replace("$", r"\$") for name in rates])
    axes[0, 0].invert_yaxis()
    return _end(page.figure(figure, "A dot is one seed."), record)


def _emd_ratio(point: Record) -> float | None:
    return point["occupancy_emd"] / point["occupancy_emd_floor"] if point["occupancy_emd_floor"] else None


def likeness_table(record: Record) -> Table:
    rows = [
        [
            f"{point['likeness']:g}",
            show_share(point["win_rate"], "mean"),
            *(
                "–" if value is None else f"{value:.2f}"
                for value in (point["opening_accuracy"], point["detector_auc"], _emd_ratio(point))
            ),
            {True: "passed", False: "failed", None: "–"}[point["copy_check_passed"]],
        ]
        for point in record["points"]
    ]
    return [
        "Likeness",
        "Wins v scripted",
        "Opening accuracy",
        "Detector AUC",
        "EMD / floor",
        "Copy check",
    ], rows


def likeness_page(record: Record) -> Document:
    points = sorted(record["points"], key=lambda point: point["likeness"])
    page = _begin(f"Skill against likeness on {record['data']['map']}", record).table(*likeness_table(record))
    measures = {
        "Detector AUC": [point["detector_auc"] for point in points],
        "Opening accuracy": [point["opening_accuracy"] for point in points],
        "Occupancy EMD over its floor": [_emd_ratio(point) for point in points],
    }
    wins = [100 * point["win_rate"]["mean"] for point in points]
    figure, axes = new_figure(1, len(measures), (11, 3.8), sharey=True)
    for ax, (name, values) in zip(axes, measures.items(), strict=True):
        ax.plot(np.array(values, float), wins, "o-")
        for point, value, won in zip(points, values, wins, strict=True):
            if value is not None:
                ax.annotate(
                    f"{point['likeness']:g}", (value, won), (4, 4), textcoords="offset points", fontsize=9
                )
        ax.set_xlabel(name)
    axes[0].set_ylabel("Rounds won against scripted (%)")
    caption = (
        "Each point is a bot, marked with its likeness setting. Further left is more like the test rounds."
    )
    return _end(page.figure(figure, caption), record)


def _begin(title: str, record: Record) -> Document:
    page = Document(title)
    for note in record["notes"]:
        page.note(note)
    return page


def _end(page: Document, record: Record) -> Document:
    shown = {key: record[key] for key in ("settings", "data", "versions")}
    return page.heading("Settings and versions").code(json.dumps(shown, indent=2))

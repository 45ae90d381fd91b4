"""The tables and pages of the experiments, from what results.json holds."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...agents.bot import CHEATING_ORACLE, NO_BELIEF, training_pool
from ...evaluation.beliefs.report import BELIEF, DEAF_MODELS, describe_deaf
from ...evaluation.intervals import show_share
from ...evaluation.likeness.report import MEASURE_TERMS
from ...evaluation.tournaments.report import BRACKETS, describe_lead, describe_pool
from ...viewer.reports.document import Document, TextTable, listed
from ...viewer.reports.plots import PALETTE, chart_label, new_charts, plot_intervals

Record = Mapping[str, Any]
_BELIEF_TERMS = {
    "Belief": f"{BELIEF} The bots differ only in which one they observe.",
    NO_BELIEF: "No belief at all.",
    CHEATING_ORACLE: "The opponents' true positions, as a yardstick.",
    "Seed": "One run of training, with random numbers of its own.",
}
_LIKENESS_TERMS = {
    "Likeness": "The weight, in training, of the reward for playing like the training rounds.",
    "Brackets": BRACKETS,
    **{term: MEASURE_TERMS[term] for term in ("Opening accuracy", "AUC", "EMD", "Occupancy")},
    "Floor": "The same distance between two halves of the reference rounds. A perfect likeness has a ratio "
    "of 1.",
    "Copy and variety checks": "Failed by a bot that retraces training rounds, or plays nearly the same way "
    "in every round.",
}


def belief_table(record: Record) -> TextTable:
    """How often each row's bots beat each opponent, and each column's bots. Every pair stands once."""
    rates = record["win_rates"]
    rivals = [*record["opponents"], *list(rates)[:-1]]
    rows = [
        [name, *(show_share(row[rival], "mean") if rival in row else "" for rival in rivals)]
        for name, row in rates.items()
    ]
    return ["Belief", *(f"v {rival}" for rival in rivals)], rows


def belief_page(record: Record) -> Document:
    rates, settings = record["win_rates"], record["settings"]
    page = _begin(f"What a belief is worth on {record['data']['map']}", _belief_findings(record), record)
    steps = settings["updates"] * settings["steps"] * settings["games"]
    page.paragraph(
        f"Each belief had {record['seeds']} runs of about {steps:,} game steps. A figure is the share of "
        f"rounds that the row wins, over {record['rounds']} a side and seed. Its 95% interval is the "
        "wider of Wilson's over the rounds and Student's over the seeds."
    )
    unused = {NO_BELIEF, CHEATING_ORACLE} - set(rates)
    page.table(*belief_table(record)).terms(
        {term: text for term, text in _BELIEF_TERMS.items() if term not in unused}
    )
    rivals = ["scripted", *list(rates)[:-1][:1]]
    charts = new_charts(len(rivals))
    for ax, rival in zip(charts, rivals, strict=True):
        met = {name: row[rival] for name, row in rates.items() if rival in row}
        means, intervals = (
            100 * np.array([one[key] for one in met.values()]) for key in ("mean", "mean_interval")
        )
        plot_intervals(ax, list(met), means.tolist(), intervals.tolist())
        for line, one in enumerate(met.values()):
            ax.plot(100 * np.array(one["by_seed"]), [line] * record["seeds"], "|", color=PALETTE[0], ms=10)
        ax.axvline(50, color="grey", linestyle=":")
        ax.set_xlabel(chart_label(f"Rounds won against {rival} (%)", 32))
    return _end(page.charts(charts, "A dot is the mean, and a tick is one seed."), record)


def _belief_findings(record: Record) -> list[str]:
    rates = record["win_rates"]
    first, *others = rates
    wins = [f"{row['scripted']['mean']:.0%} with {name}" for name, row in rates.items()]
    said = [f"Against scripted, the bots win {listed(wins)}."]
    if unmet := record["unmet"]:
        wins = [
            f"{np.mean([row[one]['mean'] for one in unmet]):.0%} with {name}" for name, row in rates.items()
        ]
        said.append(f"Against {listed(unmet)}, whom training never met, they win {listed(wins)}.")
    for name in others:
        duel = rates[name][first]
        said.append(
            f"Those with {name} win {duel['mean']:.0%} against those with {first}: "
            f"{describe_lead(duel['mean_interval'])}."
        )
    if others and record["seeds"] < 2:
        said.append("With one seed, that leaves out the luck of training.")
    deaf = describe_deaf(name for name in rates if name.partition("(")[0].strip() in DEAF_MODELS)
    return [*said, deaf and f"Of the beliefs, {deaf}"]


def _emd_ratio(point: Record) -> float | None:
    return point["occupancy_emd"] / point["occupancy_emd_floor"] if point["occupancy_emd_floor"] else None


def likeness_table(record: Record) -> TextTable:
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
        "Copy and variety checks",
    ], rows


def likeness_page(record: Record) -> Document:
    points = sorted(record["points"], key=lambda point: point["likeness"])
    page = _begin(f"Skill against likeness on {record['data']['map']}", _likeness_findings(points), record)
    page.table(*likeness_table(record)).terms(_LIKENESS_TERMS)
    measures = {
        "Detector AUC": [point["detector_auc"] for point in points],
        "Opening accuracy": [point["opening_accuracy"] for point in points],
        "Occupancy EMD over its floor": [_emd_ratio(point) for point in points],
    }
    wins = [100 * point["win_rate"]["mean"] for point in points]
    axes = new_charts(len(measures), sharey=True)
    for ax, (name, values) in zip(axes, measures.items(), strict=True):
        ax.plot(np.array(values, float), wins, "o-")
        for point, value, won in zip(points, values, wins, strict=True):
            if value is not None:
                ax.annotate(
                    f"{point['likeness']:g}", (value, won), (4, 4), textcoords="offset points", fontsize=9
                )
        ax.set(xlabel=name, ylabel="Rounds won against scripted (%)")
    caption = (
        "Each point is a bot, marked with its likeness setting. Further left is more like the test rounds."
    )
    return _end(page.charts(axes, caption), record)


def _likeness_findings(points: Sequence[Record]) -> list[str]:
    """What came of the least and the greatest weight."""
    said = []
    for point in [points[0], *points[1:][-1:]]:
        auc = point["detector_auc"]
        caught = (
            ""
            if auc is None
            else f", and a classifier tells its track from a reference one {auc:.0%} of the time"
        )
        said.append(
            f"With a weight of {point['likeness']:g} on playing like the training rounds, the bot wins "
            f"{point['win_rate']['mean']:.0%} against scripted{caught}."
        )
    return [*said, "Each weight was trained once, so a small difference may be the luck of training."]


def _begin(title: str, findings: Sequence[str], record: Record) -> Document:
    pool = describe_pool(training_pool(record)) or "no opponent"
    page = Document(title).summary([*findings, f"Each bot was trained against {pool}."])
    for note in record["notes"]:
        page.note(note)
    return page


def _end(page: Document, record: Record) -> Document:
    shown = {key: record[key] for key in ("settings", "data", "versions")}
    return page.heading("Settings and versions").code(json.dumps(shown, indent=2))

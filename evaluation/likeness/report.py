"""The report of a `Comparison`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...maps import GameMap
from ...viewer.reports.document import Document
from ...viewer.reports.plots import PALETTE, chart_label, legend_below, new_charts, plot_intervals, plot_map
from ..discretisation import FACINGS, Discretisation
from ..folds import Tracks
from ..intervals import show_share
from .consistency import PANEL, Consistency
from .detector import Detection
from .distributions import KILL_PLACE, Distribution, Occupancy
from .nearest import LEAST_VARIETY
from .results import SHOWN_TELLS, LikenessFigures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = PALETTE[2], PALETTE[4]  # the reference and the compared; the first two are the sides'
DRAWN_OPENINGS = 150  # of each side

MEASURE_TERMS = {
    "AUC": "Area under the ROC curve. Given one whole track of each set, it is how often a trained "
    "classifier, the detector, picks the right one. 0.5 is guessing, and 1 is always.",
    "Opening accuracy": "How often the first 20 s of a track are put in the right set, by the most similar "
    "opening of another match. 0.5 is guessing.",
    "EMD": "Earth mover's distance: how far one set's values must be moved, on average, to match the "
    "other's. 0 is the same.",
    "Occupancy": "Where on the map a side spends its living time.",
    "Team spread": "The mean walking distance between living teammates.",
    "Tracks that replay": "The copy check, for whole tracks: those that keep close to one of the rounds "
    "that were searched.",
    "Stretches spliced": "The copy check, for six seconds on the move: those that are much nearer to one "
    "such round than to any other.",
    "Variety": "How much a side's rounds differ from each other, where 1 is as much as in the rounds "
    f"searched. Under {LEAST_VARIETY:g} is too little.",
    "Time-Score": "Up to 100 points for the health left at the end of a completed run, and 100 for speed.",
    "Band": f"The range of Time-Scores in up to {PANEL} reference runs, drawn anew for each run that is "
    "judged.",
    "Clustered with a peer": "The run's route and timing are grouped with those of a reference run.",
}

Names = tuple[str, str]


def likeness_report(result: LikenessFigures) -> Document:
    names, discretisation = result.names, result.discretisation
    report = Document(f"Do the {names[1]} play like the {names[0]}?")
    sizes = [
        f"{len(rounds)} rounds in {len(rounds.matches)} matches of the {name}"
        for name, rounds in zip(names, (result.humans, result.bots), strict=True)
    ]
    detected = result.detection and (
        f"Given one track of each, a trained classifier picks the right one {result.detection.auc:.0%} of "
        "the time; guessing gets 50%."
    )
    report.heading("Likeness").summary(
        [result.conclusion, result.giveaways, detected or "", f"Measured on {sizes[1]}, against {sizes[0]}."]
    )
    if result.humans.source == "simulated":
        report.paragraph("The reference rounds are simulated, so all of this is likeness to other bots.")
    if rows := result.headlines():
        report.table(["Measure", names[1].capitalize(), f"Floor: {names[0]} among themselves"], rows)
        floor = f"The same measure between groups of the {names[0]}: what a perfect likeness would score."
        report.terms({"Floor": floor} | MEASURE_TERMS)
    if discretisation:
        report.paragraph(
            f"Both sets are put on the same {discretisation.game_map.cell_size:g}-unit cells, "
            f"{FACINGS} facings and {discretisation.step:g} s step. Brackets hold 95% intervals; for "
            "an EMD, the range over the ways of halving the reference matches."
        )
        if lacking := sorted(discretisation.lacking & {"z", "yaw", "events"}):
            report.paragraph(
                f"Some rounds lack {' and '.join(lacking)}, so no measure uses that of either set."
            )
    if result.skipped:
        report.paragraph("Not measured:").bullets(result.skipped.values())
    if result.detection:
        _detector(report, result.detection, names)
    if discretisation and result.opening_tracks and result.recognition:
        recalls = result.recognition.humans, result.recognition.bots
        _openings(report, discretisation, result.opening_tracks, recalls, names)
    if discretisation and result.occupancy:
        _occupancy(report, discretisation.game_map, result.occupancy, names)
    if discretisation and result.distributions:
        _distributions(report, discretisation.game_map, result.distributions, names)
    if result.consistency:
        _consistency(report, result.consistency, names, is_course=discretisation is None)
    return report


def _histograms(ax: Axes, samples: tuple[np.ndarray, np.ndarray], names: Names, label: str) -> None:
    bins = np.histogram_bin_edges(np.concatenate(samples), 24).tolist()
    for values, name, colour in zip(samples, names, COLOURS, strict=True):
        ax.hist(values, bins, density=True, histtype="stepfilled", alpha=0.5, color=colour, label=name)
    ax.set(xlabel=label, yticks=[])
    legend_below(ax)


def _detector(report: Document, found: Detection, names: Names) -> None:
    report.heading("What the detector sees", 3)
    left, right = new_charts(2, 2.8)
    _histograms(left, found.scores, names, f"Predicted probability of: {names[1]}")
    groups = sorted(found.importance, key=found.importance.__getitem__)
    right.barh(groups, [found.importance[group] for group in groups], color=PALETTE[1])
    right.set(xlabel="AUC lost when the group is shuffled")
    report.charts(
        [left, right],
        "The detector is gradient boosting on whole tracks, cross-validated by match. "
        "The more AUC it loses without a group of features (permutation importance), the more it relies on "
        "them.",
    )
    report.table(
        ["Feature", "Group", "AUC alone", *(f"Median, {name}" for name in names)],
        [
            (tell.feature, tell.group, f"{tell.auc:.2f}", tell.humans, tell.bots)
            for tell in found.tells[:SHOWN_TELLS]
        ],
    )
    report.terms(
        {
            "AUC alone": "How well that one feature separates the two sets, from 0.5 (not at all) to 1.",
            "Log ratio": f"Higher where a track does what is usual among the {names[0]}.",
        }
    )


def _openings(
    report: Document,
    discretisation: Discretisation,
    sets: tuple[Tracks, Tracks],
    recalls: tuple[float, float],
    names: Names,
) -> None:
    from matplotlib.collections import LineCollection

    report.heading("Openings", 3)
    axes = new_charts(2, 4.4)
    for ax, tracks, name in zip(axes, sets, names, strict=True):
        plot_map(ax, discretisation.game_map, title=name.capitalize())
        for role in np.unique(tracks.role):
            drawn = tracks[tracks.role == role].sample(DRAWN_OPENINGS, np.random.default_rng(0)).values
            colour = PALETTE[role % len(PALETTE)]
            ax.add_collection(LineCollection(list(drawn[..., :2]), colors=colour, alpha=0.25, linewidths=1))
            ax.plot(
                *drawn[:, -1, :2].T,
                ".",
                color=colour,
                markersize=4,
                label=chart_label(discretisation.roles[role].upper()),
            )
        legend_below(ax)
    report.charts(
        axes,
        f"A sample of the first 20 s. The most similar opening gives away {recalls[0]:.0%} of the openings "
        f"of the {names[0]} and {recalls[1]:.0%} of those of the {names[1]}.",
    )


def _occupancy(report: Document, game_map: GameMap, found: Occupancy, names: Names) -> None:
    from matplotlib.colors import LogNorm

    report.heading("Where the time goes", 3)
    charts = []
    for side, shares in found.shares.items():
        for ax, share, name in zip(new_charts(2, 4), shares, names, strict=True):
            times_even = np.where(share > 0, share * game_map.n_cells, np.nan)
            title = f"{name.capitalize()}, {side.upper()}"
            if image := plot_map(ax, game_map, times_even, title=title, norm=LogNorm(0.1, 30)):
                ax.figure.colorbar(
                    image, label="Time in a cell, over an even spread", shrink=0.7, format="%g"
                )
            charts.append(ax)
    gaps = (
        f"{side.upper()} {gap.distance:.0f} (floor {gap.floor:.0f})" for side, gap in found.by_side.items()
    )
    report.charts(charts, f"Earth mover's distance over walking distance: {', '.join(gaps)}.")


def _distributions(report: Document, game_map: GameMap, found: dict[str, Distribution], names: Names) -> None:
    report.heading("Distributions", 3)
    if plain := {name: one for name, one in found.items() if name != KILL_PLACE}:
        axes = new_charts(len(plain), 2)
        for ax, (name, one) in zip(axes, plain.items(), strict=True):
            _histograms(
                ax, (one.humans, one.bots), names, f"{name.replace('_', ' ').capitalize()} ({one.unit})"
            )
        report.charts(axes, "How common each value is, in each set.")
    if places := found.get(KILL_PLACE):
        axes = new_charts(2, 4.4)
        for ax, cells, name, colour in zip(axes, (places.humans, places.bots), names, COLOURS, strict=True):
            plot_map(ax, game_map, title=name.capitalize())
            used, count = np.unique(cells, return_counts=True)
            x, y, _ = game_map.centers[used].T
            ax.scatter(x, y, 6000 * count / len(cells), colour, alpha=0.6, linewidths=0)
        report.charts(axes, "Where their victims fell. A dot's area is its cell's share of the kills.")


def _consistency(report: Document, found: Consistency, names: Names, is_course: bool) -> None:
    report.heading("Youngblood and Holder's measures", 3)
    report.paragraph(
        f"Each run that is judged is set against its own draw of up to {PANEL} runs of the {names[0]}."
    )
    if not is_course:
        report.paragraph(
            "Here a side is a level, a win completes it, the ideal time is that side's quickest reference "
            "win, and the points are places and bomb events."
        )
    rows = []
    groups = {
        names[1]: found.bots,
        f"{names[0]}, held out": found.humans,
        "scrambled control": found.scrambled,
    }
    for name, shares in groups.items():
        plain = shares.to_dict()
        band = "–" if shares is found.scrambled else show_share(plain, "within_band")
        counts = shares.runs, shares.completed, shares.judged
        rows.append((name.capitalize(), *counts, band, show_share(plain, "consistent"), shares.clusters))
    report.table(
        ["Runs of", "Runs", "Completed", "Judged", "Within the band", "Consistent", "Median k"], rows
    )
    report.terms(
        {
            "Judged": "A sample of the completed runs, of levels that enough reference runs completed.",
            "Within the band": "The run's Time-Score lies within the range of its draw.",
            "Consistent": "Grouped by route and timing, the run falls in a cluster with one of its draw.",
            "Median k": "The usual number of clusters. The method ends with nearly every run alone or nearly "
            "all together, so read a share beside those of the two controls.",
            "Held out": "Reference runs, each judged against those of other players or matches.",
            "Scrambled control": "Reference runs with their points shuffled and their times tripled.",
        }
    )
    charts = [_score_chart(found, names, is_course)]
    judged = {name.capitalize(): one.to_dict() for name, one in list(groups.items())[:2] if one.judged}
    if judged:
        charts += new_charts()
        shares_within = [100 * one["within_band"] for one in judged.values()]
        intervals = [[100 * end for end in one["within_band_interval"]] for one in judged.values()]
        plot_intervals(charts[1], list(judged), shares_within, intervals)
        charts[1].set(xlabel="Within the band (%)", xlim=(-2, 102))
    report.charts(
        charts,
        "The Time-Score of every completed run, and the table's shares. A run's band is the range of its own "
        "draw, which can be narrower than that of all the reference runs.",
    )


def _score_chart(found: Consistency, names: Names, is_course: bool) -> Axes:
    levels, (ax,) = sorted(found.scores, key=lambda level: (len(level), level)), new_charts()
    for index, level in enumerate(levels):
        for scores, name, colour, left in zip(found.scores[level], names, COLOURS, (-0.4, 0.04), strict=True):
            across = index + left + np.linspace(0, 0.36, len(scores) + 2)[1:-1]
            ax.plot(across, scores, ".", color=colour, ms=3, label=name)
    every = -(-len(levels) // 10)
    ax.set_xticks(range(0, len(levels), every), [chart_label(level) for level in levels[::every]])
    ax.set(ylabel="Time-Score", xlabel="Level" if is_course else "Side", ylim=(0, 205))
    legend_below(ax)
    return ax

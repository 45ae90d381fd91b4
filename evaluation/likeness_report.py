"""The report of a `Comparison`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..maps import GameMap
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure, plot_map
from .comparison import SHOWN_TELLS, Comparison
from .consistency import PANEL, Consistency
from .detector import Detection
from .distributions import KILL_PLACE, Distribution, Occupancy
from .folds import Tracks
from .footing import FACINGS, Footing
from .intervals import show_share

COLOURS = PALETTE[2], PALETTE[4]  # the reference and the compared; the first two are the sides'
DRAWN_OPENINGS = 150  # of each side

Names = tuple[str, str]


def likeness_report(result: Comparison) -> Document:
    names, footing = result.names, result.footing
    report = Document(f"Do the {names[1]} play like the {names[0]}?")
    report.heading("Likeness").note(result.verdict)
    sizes = [
        f"{len(rounds)} rounds in {len(rounds.matches)} matches of the {name}"
        for name, rounds in zip(names, (result.humans, result.bots), strict=True)
    ]
    report.paragraph(f"{sizes[1]}, against {sizes[0]}.")
    if result.humans.source == "simulated":
        report.paragraph("The reference rounds are simulated, so nothing here measures likeness to people.")
    report.table(
        ["Measure", names[1].capitalize(), f"Floor: {names[0]} among themselves"], result.headlines()
    )
    if footing:
        report.paragraph(
            f"Both sets are put on the same {footing.game_map.cell_size:g}-unit cells, {FACINGS} facings and "
            f"{footing.step:g} s step. AUC and accuracy are 0.5 at chance. Brackets hold 95% intervals; for "
            "an earth mover's distance (EMD), the range over the ways of halving the reference matches."
        )
        if lacking := sorted(footing.lacking & {"z", "yaw", "events"}):
            report.paragraph(
                f"Some rounds lack {' and '.join(lacking)}, so no measure uses that of either set."
            )
    if result.skipped:
        report.paragraph("Not measured:").bullets(result.skipped.values())
    if result.detection:
        _detector(report, result.detection, names)
    if footing and result.opening_tracks and result.recognition:
        recalls = result.recognition.humans, result.recognition.bots
        _openings(report, footing, result.opening_tracks, recalls, names)
    if footing and result.occupancy:
        _occupancy(report, footing.game_map, result.occupancy, names)
    if footing and result.distributions:
        _distributions(report, footing.game_map, result.distributions, names)
    if result.consistency:
        _consistency(report, result.consistency, names, is_course=footing is None)
    return report


def _histograms(ax: Any, samples: tuple[np.ndarray, np.ndarray], names: Names, label: str) -> None:
    bins = np.histogram_bin_edges(np.concatenate(samples), 24)
    for values, name, colour in zip(samples, names, COLOURS, strict=True):
        ax.hist(values, bins, density=True, histtype="stepfilled", alpha=0.5, color=colour, label=name)
    ax.set(xlabel=label, yticks=[])


def _detector(report: Document, found: Detection, names: Names) -> None:
    report.heading("What the detector sees", 3)
    figure, (left, right) = new_figure(1, 2, (9.6, 3))
    _histograms(left, found.scores, names, f"Chance given that a track is one of the {names[1]}'")
    left.legend(frameon=False)
    groups = sorted(found.reliance, key=found.reliance.__getitem__)
    right.barh(groups, [found.reliance[group] for group in groups], color=PALETTE[1])
    right.set(xlabel="AUC lost when the group is shuffled")
    report.figure(
        figure, "Gradient boosting on whole tracks, each scored by a model that never saw its match."
    )
    report.table(
        ["Feature", "Group", "AUC alone", *(f"Median, {name}" for name in names)],
        [
            (tell.feature, tell.group, f"{tell.auc:.2f}", tell.humans, tell.bots)
            for tell in found.tells[:SHOWN_TELLS]
        ],
    )


def _openings(
    report: Document,
    footing: Footing,
    sets: tuple[Tracks, Tracks],
    recalls: tuple[float, float],
    names: Names,
) -> None:
    from matplotlib.collections import LineCollection

    report.heading("Openings", 3)
    figure, axes = new_figure(1, 2, (9.6, 5))
    for ax, tracks, name in zip(axes, sets, names, strict=True):
        plot_map(ax, footing.game_map, title=name.capitalize())
        for role in np.unique(tracks.role):
            drawn = tracks[tracks.role == role].sample(DRAWN_OPENINGS, np.random.default_rng(0)).values
            colour = PALETTE[role % len(PALETTE)]
            ax.add_collection(LineCollection(list(drawn[..., :2]), colors=colour, alpha=0.25, linewidths=1))
            ax.plot(*drawn[:, -1, :2].T, ".", color=colour, markersize=4, label=footing.roles[role].upper())
    axes[0].legend(frameon=False, loc="upper left", bbox_to_anchor=(0, 0), ncols=4)
    report.figure(
        figure,
        f"A sample of the first 20 s. The nearest neighbour recognises {recalls[0]:.0%} of the openings of "
        f"the {names[0]} and {recalls[1]:.0%} of those of the {names[1]}.",
    )


def _occupancy(report: Document, game_map: GameMap, found: Occupancy, names: Names) -> None:
    from matplotlib.colors import LogNorm

    report.heading("Where the time goes", 3)
    rows = len(found.shares)
    figure, axes = new_figure(rows, 2, (9.6, 4.4 * rows), squeeze=False)
    for row, (side, shares) in zip(axes, found.shares.items(), strict=True):
        for ax, share, name in zip(row, shares, names, strict=True):
            times_even = np.where(share > 0, share * game_map.n_cells, np.nan)
            title = f"{name.capitalize()}, {side.upper()}"
            image = plot_map(ax, game_map, times_even, title=title, norm=LogNorm(0.1, 30))
    if image is not None:
        figure.colorbar(image, ax=axes, label="Time in a cell, over an even spread", shrink=0.5)
    gaps = (
        f"{side.upper()} {gap.distance:.0f} (floor {gap.floor:.0f})" for side, gap in found.by_side.items()
    )
    report.figure(figure, f"Earth mover's distance over walking distance: {', '.join(gaps)}.")


def _distributions(report: Document, game_map: GameMap, found: dict[str, Distribution], names: Names) -> None:
    report.heading("Distributions", 3)
    if plain := {name: one for name, one in found.items() if name != KILL_PLACE}:
        figure, axes = new_figure(1, len(plain), (2.4 * len(plain), 2.6), squeeze=False)
        for ax, (name, one) in zip(axes[0], plain.items(), strict=True):
            _histograms(
                ax, (one.humans, one.bots), names, f"{name.replace('_', ' ').capitalize()} ({one.unit})"
            )
        figure.legend(
            *axes[0, 0].get_legend_handles_labels(), frameon=False, loc="outside upper center", ncols=2
        )
        report.figure(figure, "Team spread is the mean walking distance between living teammates.")
    if places := found.get(KILL_PLACE):
        figure, axes = new_figure(1, 2, (9.6, 4.6))
        for ax, cells, name, colour in zip(axes, (places.humans, places.bots), names, COLOURS, strict=True):
            plot_map(ax, game_map, title=name.capitalize())
            used, count = np.unique(cells, return_counts=True)
            x, y, _ = game_map.centers[used].T
            ax.scatter(x, y, 6000 * count / len(cells), colour, alpha=0.6, linewidths=0)
        report.figure(figure, "Where their victims fell. A dot's area is its cell's share of the kills.")


def _consistency(report: Document, found: Consistency, names: Names, is_course: bool) -> None:
    report.heading("Youngblood and Holder's measures", 3)
    report.paragraph(
        f"Each completed run is set against up to {PANEL} runs of the {names[0]}. It is within the band "
        "if its Time-Score lies in their range, and consistent if it clusters with any of them."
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
    report.paragraph(
        "The criterion charges nothing for a cluster of one and little for a large one, so it ends with "
        "nearly every run alone or nearly all together (see k). Read the share beside the held-out "
        "runs', and beside the control, whose points are shuffled and times tripled."
    )
    levels = sorted(found.scores, key=lambda level: (len(level), level))
    figure, ax = new_figure(size=(min(9.6, 4 + 0.4 * len(levels)), 3))
    for index, level in enumerate(levels):
        humans, bots = found.scores[level]
        band = ax.bar(index, np.ptp(humans), 0.8, min(humans), color=COLOURS[0], alpha=0.35)
        (dots,) = ax.plot(
            index + np.linspace(-0.3, 0.3, len(bots) + 2)[1:-1], bots, ".", color=COLOURS[1], ms=3
        )
    every = -(-len(levels) // 20)
    ax.set_xticks(range(0, len(levels), every), levels[::every], parse_math=False)
    ax.set(ylabel="Time-Score", xlabel="Level" if is_course else "Side", ylim=(0, 205))
    handles: list[Any] = [band, dots]
    figure.legend(handles, names, frameon=False, loc="outside upper right", ncols=2)
    report.figure(figure, "The range of all completed reference runs, and each completed run compared.")

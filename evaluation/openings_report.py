"""The report of an `OpeningAnalysis`, and the tables that the command prints too."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..maps import GameMap
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure, plot_map
from .intervals import show_share
from .opening_outcomes import Outcomes
from .opening_tasks import Curve
from .openings import OpeningAnalysis, SideOpenings, Tally, mean_entropy

MODEL_NAMES = {
    "kmeans": "K-means book",
    "kmedoids": "K-medoids book",
    "markov": "Markov model",
    "neighbours": "Nearest neighbours",
}
DRAWN_EXAMPLES = 40  # of each opening
SHOWN_PAIRS = 5
SHOWN_TEAM_OPENINGS, DRAWN_TEAM_OPENINGS = 8, 3
SIGNIFICANT = 0.05

Table = tuple[list[str], list[list[Any]]]


def book_table(side: SideOpenings) -> Table:
    header = ["Opening", "Played", "Complete", "Won", "Lost", "Win rate", "p, by round"]
    chances = side.outcomes.opening_rounds_p if side.outcomes else [None] * len(side.labels)
    return header, [
        [f"{label}: {tally.name}", *_tally_cells(tally), _p(p)]
        for label, tally, p in zip(side.labels, side.tallies, chances, strict=True)
    ]


def task_table(curves: dict[str, Curve]) -> Table:
    """Each model at its best size."""
    rows = []
    for name, curve in curves.items():
        mean, error = curve.mean[curve.best], curve.error[curve.best]
        row = [MODEL_NAMES[name], curve.sizes[curve.best]]
        if curve.confusion is None:
            rows.append([*row, f"{mean:.0f} ± {error:.0f}"])
        else:
            (ours, missed), (passed, caught) = curve.confusion[curve.best]
            rows.append([*row, f"{mean:.3f} ± {error:.3f}", ours, missed, caught, passed])
    scores = (
        ["Prediction error"]
        if len(rows[0]) == 3
        else ["Accuracy", "Rounds right", "wrong", "Bots right", "wrong"]
    )
    return ["Model", "Best size", *scores], rows


def outcome_verdict(tests: Outcomes) -> str:
    finding = "Some openings win more" if tests.rounds_p < SIGNIFICANT else "No opening is shown to win more"
    return (
        f"{finding} than others: p = {_p(tests.rounds_p)} when whole rounds are shuffled. Counting teammates "
        f"as independent, chi-square is {tests.chi_square:.1f} and p = {_p(tests.chi_square_p)}."
    )


def openings_report(result: OpeningAnalysis) -> Document:
    game_map = result.game_map
    report = Document(f"Openings on {game_map.name}")
    report.paragraph(
        f"An opening is a player's position every {result.spacing:g} s, for ten points or until anyone is "
        "hurt. Books are built from the complete openings; shorter ones are filed by the points they have. "
        "Brackets hold 95% intervals that count each player once, so they are too narrow where teammates "
        "open alike. A p by round shuffles whole rounds within a team's match, and is corrected for the "
        "number of tests."
    )
    if result.skipped:
        report.paragraph("Not measured:").bullets(result.skipped.values())
    for name, side in result.sides.items():
        report.heading(f"Side {name.upper()}")
        if teams := [team for team in np.unique(side.catalogue.openings.team).tolist() if team]:
            report.paragraph(f"Played by {', '.join(teams)}.")
        _book(report, game_map, side)
        if side.outcomes:
            _tests(report, side.labels, side.outcomes)
        if side.team_openings:
            _teams(report, game_map, side)
    _entropy(report, game_map, result.entropy)
    tasks = (
        ("Prediction", result.prediction, "Distance from the true second half"),
        ("Classification", result.classification, "Balanced accuracy"),
    )
    for title, curves, label in tasks:
        if curves:
            _task(report.heading(title), curves, label)
    return report


def _p(value: float | None) -> str:
    return "–" if value is None else f"{value:.2g}"


def _tally_cells(tally: Tally) -> list[Any]:
    return [tally.played, tally.complete, tally.wins, tally.losses, show_share(tally.to_dict(), "win_rate")]


def _colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def _book(report: Document, game_map: GameMap, side: SideOpenings) -> None:
    from matplotlib.collections import LineCollection

    filed = side.catalogue
    figure, ax = new_figure(size=(8, 7.5))
    plot_map(ax, game_map, places=True)
    for index, (label, tally, points) in enumerate(
        zip(side.labels, side.tallies, filed.book.prototypes, strict=True)
    ):
        members = filed.openings.points[(filed.category == index) & filed.openings.complete][:DRAWN_EXAMPLES]
        colour = _colour(index)
        ax.add_collection(LineCollection(list(members[..., :2]), colors=colour, alpha=0.2, linewidths=0.8))
        ax.plot(points[:, 0], points[:, 1], ".-", color=colour, linewidth=2.5)
        rate = tally.to_dict()["win_rate"]
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
        text = label if rate is None else f"{label} {rate:.0%}"
        ax.text(*points[-1, :2], text, size=9, bbox=box, zorder=5, parse_math=False)
    report.figure(figure, "Each prototype with its win rate, over some of the openings that it stands for.")
    report.table(*book_table(side))


def _tests(report: Document, labels: list[str], tests: Outcomes) -> None:
    report.heading("Against outcomes", 3).note(outcome_verdict(tests))
    report.table(
        ["The most different pairs", "Fisher's p", "p, by round"],
        [
            (f"{labels[pair.first]} and {labels[pair.second]}", _p(pair.fisher_p), _p(pair.rounds_p))
            for pair in tests.pairs[:SHOWN_PAIRS]
        ],
    )
    if tests.spawns:
        cells: dict[str, dict[str, str]] = {}
        for test in tests.spawns:
            name = " or ".join(labels[index] for index in test.openings)
            cells.setdefault(name, {})[test.axis] = f"{test.shift:+.0f} (p = {_p(test.p)})"
        report.paragraph("Winners' mean spawn less losers', with t-tests that are not corrected:")
        report.table(
            ["Opening", "x", "y"], [(name, row.get("x"), row.get("y")) for name, row in cells.items()]
        )


def _teams(report: Document, game_map: GameMap, side: SideOpenings) -> None:
    report.heading("Whole teams", 3)
    drawn = side.team_openings[:DRAWN_TEAM_OPENINGS]
    figure, axes = new_figure(1, len(drawn), (3.2 * len(drawn), 3.6), squeeze=False)
    for ax, (tally, rows) in zip(axes[0], drawn, strict=True):
        plot_map(ax, game_map)
        ax.set_title(tally.name, fontsize=8, parse_math=False)
        for row in rows:
            x, y, _ = side.catalogue.openings.points[row].T
            ax.plot(x, y, "o-", markevery=[-1], markersize=4, color=_colour(side.catalogue.category[row]))
    report.figure(figure, "One round of each of the commonest team openings.")
    report.table(
        ["Team opening", "Rounds", "Complete", "Won", "Lost", "Win rate"],
        [[tally.name, *_tally_cells(tally)] for tally, _ in side.team_openings[:SHOWN_TEAM_OPENINGS]],
    )


def _entropy(report: Document, game_map: GameMap, maps: dict[str, np.ndarray]) -> None:
    means = {name: mean for name, bits in maps.items() if (mean := mean_entropy(bits)) is not None}
    if not means:
        return
    report.heading("Entropy")
    highest = max(1.0, *(float(np.nanmax(maps[name])) for name in means))
    figure, axes = new_figure(1, len(means), (5.4 * len(means), 5), squeeze=False)
    for ax, (name, mean) in zip(axes[0], means.items(), strict=True):
        title = f"The {name}: {mean:.2f} bits on average"
        plot_map(ax, game_map, maps[name], combine="mean", colorbar="Bits", title=title, vmin=0, vmax=highest)
    report.figure(
        figure, "How unpredictable the next cell is, during openings. Few visits make it look lower."
    )


def _task(report: Document, curves: dict[str, Curve], label: str) -> None:
    figure, ax = new_figure(size=(7, 3.6))
    for name, curve in curves.items():
        ax.errorbar(curve.sizes, curve.mean, curve.error, marker=".", capsize=2, label=MODEL_NAMES[name])
    ax.set(xlabel="Size: prototypes, the Markov model's m, or neighbours", ylabel=label)
    ax.legend(frameon=False)
    report.figure(figure, "Cross-validated by match, with standard errors over the folds.")
    report.table(*task_table(curves))

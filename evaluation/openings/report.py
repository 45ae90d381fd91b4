"""The report of an `OpeningAnalysis`, and the tables that the command prints too."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...maps import GameMap
from ...viewer.reports.document import Document, TextTable
from ...viewer.reports.plots import PALETTE, chart_label, legend_below, new_charts, plot_map
from ..intervals import show_share
from .outcomes import Outcomes
from .results import OpeningFigures, SideOpenings, Tally, mean_entropy
from .tasks import Curve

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
_BOOK_TERMS = {
    "Prototype": "A typical opening. Each real one is filed under the nearest, and together they are a book.",
    "Complete": "Openings that ran their full length before anyone was hurt. The book is built from these; "
    "shorter ones are filed by the points they have.",
    "Win rate": "With a 95% interval that counts each player once, so it is too narrow where teammates "
    "open alike.",
    "p, by round": "A permutation test: how often so large a difference arises when whole rounds are "
    "shuffled within a team's match. It is corrected for the number of tests, and under "
    f"{SIGNIFICANT:g} counts as shown.",
}
_TEST_TERMS = {
    "Chi-square, Fisher's p": "The usual tests of all openings, and of a pair. They count teammates as "
    "independent, and so find differences too easily.",
}
_MODEL_TERMS = {
    "K-means book, K-medoids book": "As many prototypes as the size: averages of openings, or real ones.",
    "Markov model": "The probabilities of moving from each point to the next; its size is m.",
    "Nearest neighbours": "The most similar known openings, as many as the size.",
    "±": "One standard error. The best size is chosen on these same figures, which flatters it a little.",
}


def book_table(side: SideOpenings) -> TextTable:
    header = ["Opening", "Played", "Complete", "Won", "Lost", "Win rate", "p, by round"]
    p_values = side.outcomes.opening_rounds_p if side.outcomes else [None] * len(side.labels)
    return header, [
        [f"{label}: {tally.name}", *_tally_cells(tally), _p(p)]
        for label, tally, p in zip(side.labels, side.tallies, p_values, strict=True)
    ]


def task_table(curves: dict[str, Curve]) -> tuple[list[str], list[list[object]]]:
    """Tabulate each model at its best size."""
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


def openings_report(result: OpeningFigures) -> Document:
    game_map = result.game_map
    report = Document(f"Openings on {game_map.name}")
    report.summary(_findings(result))
    meaning = f"A player's position every {result.spacing:g} s, for ten points or until anyone is hurt."
    report.terms({"Opening": meaning})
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
    if result.prediction:
        _task(report.heading("Prediction"), result.prediction, "Prediction error")
        meaning = (
            "The distance, in world units, from an opening's second half to that predicted from its first."
        )
        report.terms({"Prediction error": meaning} | _MODEL_TERMS)
    if result.classification:
        _task(report.heading("Classification"), result.classification, "Accuracy")
        meaning = (
            "How often the rounds' openings are told from the bots', each set counting alike. 0.5 is "
            "guessing."
        )
        report.terms({"Accuracy": meaning} | _MODEL_TERMS)
    return report


def _findings(result: OpeningFigures) -> list[str]:
    said = []
    for name, side in result.sides.items():
        top = max(side.tallies, key=lambda tally: tally.played)
        share = top.played / sum(tally.played for tally in side.tallies)
        said.append(f"{name.upper()} players most often open by {top.name} ({share:.0%} of the time).")
        if side.outcomes is None:
            said.append("Whether any of their openings wins more could not be tested.")
        elif side.outcomes.rounds_p < SIGNIFICANT:
            said.append("Some of their openings win more often than others, by more than luck explains.")
        else:
            said.append("None of their openings is shown to win more often than another.")
    if result.classification:
        best = max(curve.mean[curve.best] for curve in result.classification.values())
        said.append(
            f"The best model tells these openings from the bots' {best:.0%} of the time; guessing gets 50%."
        )
    return said


def _p(value: float | None) -> str:
    return "–" if value is None else f"{value:.2g}"


def _tally_cells(tally: Tally) -> list[Any]:
    return [tally.played, tally.complete, tally.wins, tally.losses, show_share(tally.to_dict(), "win_rate")]


def _colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def _book(report: Document, game_map: GameMap, side: SideOpenings) -> None:
    from matplotlib.collections import LineCollection

    filed = side.catalogue
    (ax,) = new_charts(height=6, width=5.4)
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
        ax.text(points[-1, 0], points[-1, 1], chart_label(text), size=11, bbox=box, zorder=5)
    report.charts([ax], "Each prototype with its win rate, over some of the openings that it stands for.")
    report.table(*book_table(side)).terms(_BOOK_TERMS)


def _tests(report: Document, labels: list[str], tests: Outcomes) -> None:
    report.heading("Against outcomes", 3).note(outcome_verdict(tests))
    report.table(
        ["The most different pairs", "Fisher's p", "p, by round"],
        [
            (f"{labels[pair.first]} and {labels[pair.second]}", _p(pair.fisher_p), _p(pair.rounds_p))
            for pair in tests.pairs[:SHOWN_PAIRS]
        ],
    )
    report.terms(_TEST_TERMS)
    if tests.spawns:
        cells: dict[str, dict[str, str]] = {}
        for test in tests.spawns:
            name = " or ".join(labels[index] for index in test.openings)
            cells.setdefault(name, {})[test.axis] = f"{test.shift:+.0f} (p = {_p(test.p)})"
        report.paragraph(
            "How far the winners' mean spawn lies from the losers', in world units along each axis. These "
            "p are from t-tests, and are not corrected."
        )
        report.table(
            ["Opening", "x", "y"], [(name, row.get("x"), row.get("y")) for name, row in cells.items()]
        )


def _teams(report: Document, game_map: GameMap, side: SideOpenings) -> None:
    report.heading("Whole teams", 3)
    drawn = side.team_openings[:DRAWN_TEAM_OPENINGS]
    axes = new_charts(len(drawn), 3.1)
    for ax, (tally, rows) in zip(axes, drawn, strict=True):
        plot_map(ax, game_map)
        ax.set_title(chart_label(tally.name, 40), fontsize=8)
        for row in rows:
            x, y, _ = side.catalogue.openings.points[row].T
            ax.plot(x, y, "o-", markevery=[-1], markersize=4, color=_colour(side.catalogue.category[row]))
    report.charts(axes, "One round of each of the commonest team openings: how many players open each way.")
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
    axes = new_charts(len(means), 4)
    for ax, (name, mean) in zip(axes, means.items(), strict=True):
        title = f"The {name}: {mean:.2f} bits on average"
        plot_map(ax, game_map, maps[name], combine="mean", colorbar="Bits", title=title, vmin=0, vmax=highest)
    report.charts(axes, "Few visits to a cell make its entropy look lower.")
    meaning = "How unpredictable a player's next cell is, during openings. One bit is a fair choice of two."
    report.terms({"Entropy": meaning})


def _task(report: Document, curves: dict[str, Curve], label: str) -> None:
    (ax,) = new_charts()
    for name, curve in curves.items():
        ax.errorbar(curve.sizes, curve.mean, curve.error, marker=".", capsize=2, label=MODEL_NAMES[name])
    ax.set(xlabel="Size", ylabel=label)
    legend_below(ax)
    report.charts([ax], "Each match is scored by models fitted on others. Bars are standard errors.")
    report.table(*task_table(curves))

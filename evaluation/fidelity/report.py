"""The page of `fogstrike fidelity`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...envs.simulation import summarise
from ...rounds import Rounds
from ...viewer.reports.document import Document, TextTable
from ...viewer.reports.plots import PALETTE, new_charts, plot_map
from .results import FidelityFigures, deaths, wins_by_players_left

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROUND_FIGURES = {
    "t_win_rate": ("T wins", ".0%"),
    "plant_rate": ("Plants", ".0%"),
    "kills_per_round": ("Deaths a round", ".1f"),
    "round_seconds": ("Seconds a round", ".0f"),
}
AGREEMENTS = {
    "same_winner": ("Same winner as in the log", ".0%"),
    "same_fate": ("Same fate of a player, dead or alive", ".0%"),
    "death_time_error": ("Mean error of a death's time, seconds", ".1f"),
    "death_place_error": ("Mean error of its place, units walked", ".0f"),
}
_AGREEMENT_TERMS = {
    "Replay": "Everybody moves as logged, and the simulator decides who hits whom. A logged track ends where "
    "its player died, which itself tells the replay something.",
    "Trivial guess": "The commoner winner, each side's usual fate, and the median time and most central "
    "place of its deaths.",
    "Mean error": "Over the players who die in both the log and the replay.",
}
_DUEL_TERMS = {
    "Log loss": "How surprised a forecast is by the hits and misses that followed. Lower is better.",
    "duel model": "The simulator's chance that a player hits an opponent in sight.",
    "distance alone, usual rate, coin": "Simpler forecasts: from the range, one chance for all, and one "
    "half.",
}


def tables(result: FidelityFigures) -> list[TextTable]:
    """The figures as headers and rows, for the page and the terminal."""
    logged, replayed = summarise(result.logged), summarise(result.replayed)
    totals = [
        [label, format(logged[key], form), format(replayed[key], form)]
        for key, (label, form) in ROUND_FIGURES.items()
    ]
    agreements = [
        [label, *(format(result.figures[key][who], form) for who in ("replay", "trivial"))]
        for key, (label, form) in AGREEMENTS.items()
    ]
    losses = [[name, f"{loss:.3f}"] for name, loss in result.duels.log_loss.items()]
    return [
        (["Rounds", "Logged", "Replayed"], totals),
        (["Agreement", "Replay", "Trivial guess"], agreements),
        (["Foretelling a hit", "Log loss"], losses),
    ]


def fidelity_report(result: FidelityFigures) -> Document:
    page = Document(f"Fidelity on {result.game_map.name}")
    totals, agreements, losses = tables(result)
    page.summary(_findings(result)).table(*totals).table(*agreements).terms(_AGREEMENT_TERMS)
    page.heading("Deaths").charts(_deaths_charts(result), "Where and when players die.")
    page.heading("The chance of winning, by players left")
    sources = {"Logged": result.logged, "Replayed": result.replayed, "Scripted bots": result.scripted}
    charts = new_charts(len(sources), 4)
    for axis, (title, rounds) in zip(charts, sources.items(), strict=True):
        _plot_wins(axis, title, rounds)
    page.charts(
        charts, "T's share of wins, and the rounds that passed through each count (Rayner, figure 6.1)."
    )
    page.paragraph("Replayed players cannot press an advantage, so their numbers matter less. Bots can.")
    page.heading("The duel model")
    page.paragraph(f"Over {result.duels.chances:,} half seconds with a gun in hand and an opponent in sight.")
    page.table(*losses).terms(_DUEL_TERMS)
    (axis,) = new_charts(height=4)
    top = max(result.duels.foretold.max(), result.duels.observed.max())
    axis.plot([0, top], [0, top], color="grey", linestyle="--")
    axis.plot(result.duels.foretold, result.duels.observed, "o-", color=PALETTE[0])
    axis.set(xlabel="Chance of a hit, by the model", ylabel="Share of hits")
    return page.charts(
        [axis], "Ten groups of equal size. On the dashed line, hits come as often as foretold."
    )


def _findings(result: FidelityFigures) -> list[str]:
    winner, fate = result.figures["same_winner"], result.figures["same_fate"]
    logged, replayed = (summarise(rounds)["t_win_rate"] for rounds in (result.logged, result.replayed))
    repeats = len(result.replayed) // len(result.logged)
    return [
        f"With everybody moving as logged and the simulator deciding the fights, {winner['replay']:.0%} of "
        f"rounds have the log's winner; always naming the commoner winner gets {winner['trivial']:.0%}.",
        f"{fate['replay']:.0%} of players live or die as in the log, against {fate['trivial']:.0%} for each "
        "side's usual fate.",
        f"T wins {replayed:.0%} of the replays, and {logged:.0%} of the logged rounds.",
        f"{len(result.logged)} logged rounds ({result.logged.source} play) were replayed "
        f"{'once' if repeats == 1 else f'{repeats} times'}.",
    ]


def _deaths_charts(result: FidelityFigures) -> list[Axes]:
    game_map, axes = result.game_map, [*new_charts(2, 4.4), *new_charts()]
    for index, (title, rounds) in enumerate((("Logged", result.logged), ("Replayed", result.replayed))):
        times, cells = deaths(game_map, rounds)
        died = ~np.isnan(times)
        plot_map(axes[index], game_map, title=title)
        points = game_map.centers[cells[died][: np.count_nonzero(died[: len(result.logged)])]]
        axes[index].scatter(points[:, 0], points[:, 1], s=9, alpha=0.5, color=PALETTE[index], linewidths=0)
        weights = np.full(np.count_nonzero(died), 1 / len(rounds))
        axes[2].hist(
            times[died],
            range(0, 161, 10),
            weights=weights,
            histtype="step",
            label=title,
            color=PALETTE[index],
        )
    axes[2].set(xlabel="Seconds", ylabel="Deaths a round")
    axes[2].legend(frameon=False)
    return axes


def _plot_wins(axis: Axes, title: str, rounds: Rounds) -> None:
    wins, passed = (counts[1:, 1:] for counts in wins_by_players_left(rounds))
    share = np.where(passed > 0, wins / np.maximum(passed, 1), np.nan)
    axis.imshow(share, origin="lower", cmap="PuOr_r", vmin=-0.5, vmax=1.5, extent=(0.5, 5.5, 0.5, 5.5))
    for t, ct in np.argwhere(passed):
        axis.text(
            ct + 1, t + 1, f"{share[t, ct]:.0%}\n({passed[t, ct]})", ha="center", va="center", fontsize=8
        )
    axis.set(title=title, xlabel="CT alive", ylabel="T alive")
    axis.grid(False)

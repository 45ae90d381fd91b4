"""The page of `fogstrike fidelity`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..envs.simulation import summarise
from ..rounds import Rounds
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure, plot_map
from .fidelity import Fidelity, deaths, wins_by_players_left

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
Table = tuple[list[str], list[list[str]]]


def tables(result: Fidelity) -> list[Table]:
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


def fidelity_report(result: Fidelity) -> Document:
    page = Document(f"Fidelity on {result.game_map.name}")
    totals, agreements, losses = tables(result)
    page.paragraph(
        f"{len(result.logged)} logged rounds ({result.logged.source} play) were replayed "
        f"{len(result.replayed) // len(result.logged)} times: everybody moves as logged, and the simulator "
        "decides who hits whom. Errors of time and place are over players who die in both. A logged track "
        "ends where its player died, which itself tells the replay something."
    )
    page.table(*totals)
    page.table(*agreements)
    page.heading("Deaths")
    page.figure(_deaths_figure(result), "Where and when players die.")
    page.heading("The chance of winning, by players left")
    figure, axes = new_figure(1, 3, (13, 4.4))
    sources = {"Logged": result.logged, "Replayed": result.replayed, "Scripted bots": result.scripted}
    for axis, (title, rounds) in zip(axes, sources.items(), strict=True):
        _plot_wins(axis, title, rounds)
    page.figure(
        figure, "T's share of wins, and the rounds that passed through each count (Rayner, figure 6.1)."
    )
    page.paragraph("Replayed players cannot press an advantage, so their numbers matter less. Bots can.")
    page.heading("The duel model")
    page.paragraph(f"Over {result.duels.chances:,} half seconds with a gun in hand and an opponent in sight.")
    page.table(*losses)
    figure, axis = new_figure(1, 1, (4.6, 4.2))
    top = max(result.duels.foretold.max(), result.duels.observed.max())
    axis.plot([0, top], [0, top], color="grey", linestyle="--")
    axis.plot(result.duels.foretold, result.duels.observed, "o-", color=PALETTE[0])
    axis.set(xlabel="Chance of a hit, by the model", ylabel="Share of hits")
    page.figure(figure, "Calibration, in ten bins of equal size.")
    return page


def _deaths_figure(result: Fidelity) -> Any:
    game_map = result.game_map
    figure, axes = new_figure(1, 3, (13, 4.4))
    for index, (title, rounds) in enumerate((("Logged", result.logged), ("Replayed", result.replayed))):
        times, cells = deaths(game_map, rounds)
        died = ~np.isnan(times)
        plot_map(axes[index], game_map, title=title)
        points = game_map.centers[cells[died][: np.count_nonzero(died[: len(result.logged)])]]
        axes[index].scatter(points[:, 0], points[:, 1], s=9, alpha=0.5, color=PALETTE[index], linewidths=0)
        weights = np.full(np.count_nonzero(died), 1 / len(rounds))
        axes[2].hist(
            times[died],
            np.arange(0, 161, 10),
            weights=weights,
            histtype="step",
            label=title,
            color=PALETTE[index],
        )
    axes[2].set(xlabel="Seconds", ylabel="Deaths a round")
    axes[2].legend()
    return figure


def _plot_wins(axis: Any, title: str, rounds: Rounds) -> None:
    wins, passed = (counts[1:, 1:] for counts in wins_by_players_left(rounds))
    share = np.where(passed > 0, wins / np.maximum(passed, 1), np.nan)
    axis.imshow(share, origin="lower", cmap="PuOr_r", vmin=-0.5, vmax=1.5, extent=(0.5, 5.5, 0.5, 5.5))
    for t, ct in np.argwhere(passed):
        axis.text(
            ct + 1, t + 1, f"{share[t, ct]:.0%}\n({passed[t, ct]})", ha="center", va="center", fontsize=8
        )
    axis.set(title=title, xlabel="CT alive", ylabel="T alive")
    axis.grid(False)

"""The page of `fogstrike fidelity`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...envs.simulation import summarise
from ...rounds import Rounds
from ...viewer.reports.document import Document, TextTable
from ...viewer.reports.plots import PALETTE, new_charts, plot_map
from ..intervals import show_interval
from .duels import DuelCheck
from .fights import MEASURES
from .results import PLAYED, FidelityFigures, deaths, wins_by_players_left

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
    "same_usual_winner": ("The same, for the side that wins most of a round's replays", ".0%"),
    "same_fate": ("Same fate of a player, dead or alive", ".0%"),
    "death_time_error": ("Mean error of a death's time, seconds", ".1f"),
    "death_place_error": ("Mean error of its place, units walked", ".0f"),
}
_AGREEMENT_TERMS = {
    "Replay": "Everybody moves as logged, and the simulator decides who hits whom. Once the round departs "
    "from the log, the players fight, plant and defuse on their own side's knowledge.",
    "Rigid replay": "Nobody leaves their track. Those who died in the log stand where it ends, which hands "
    "the round to its logged winner, so this agreement is flattered.",
    "Trivial guess": "The commoner winner, each side's usual fate, and the median time and most central "
    "place of its deaths.",
    "Mean error": "Over the players who die in both the log and the replay.",
}
_FIGHT_TERMS = {
    "The lone player": "Of the kills in which one of the two had teammates with a line of sight to the "
    "other, and the other had none. Equal, independent shooters would give a third against two, and a "
    "quarter against three.",
    "Traded": "The killer is killed within 5 seconds.",
    "Length of a fight": "How long the killer and the victim had been in line of sight.",
    "Clumped": "Four or more are within 500 units of each other.",
    "In sight": "In line, in the view cone, and clear of smoke and flashes.",
    "Where people's do": "Within 150 units of a smoke of the rounds that the map was built from.",
    "Brackets": "95% intervals, from a bootstrap of the rounds.",
}
_DUEL_TERMS = {
    "Log loss": "The mean negative log-probability, in nats, that a forecast gave to the hits and misses "
    "that followed. Lower is better.",
    "duel model": "The simulator's probability that a player hits an opponent in sight.",
    "distance alone, usual rate, coin": "Simpler forecasts: from the range, one probability for all, "
    "and one half.",
}


def tables(result: FidelityFigures) -> list[TextTable]:
    """Return the figures as headers and rows, for the page and the terminal."""
    played = [summarise(getattr(result, name)) for name in PLAYED]
    totals = [
        [label, *(format(one[key], form) for one in played)] for key, (label, form) in ROUND_FIGURES.items()
    ]
    agreements = [
        [label, *(format(result.figures[key][who], form) for who in ("replay", "rigid", "trivial"))]
        for key, (label, form) in AGREEMENTS.items()
    ]
    fights = [
        [label, *(_shown(one[key], form) for one in result.fights.values())]
        for key, (label, form) in MEASURES.items()
    ]
    return [
        (["Rounds", *PLAYED.values()], totals),
        (["Agreement", "Replay", "Rigid replay", "Trivial guess"], agreements),
        (["Fights", *(PLAYED[name] for name in result.fights)], fights),
        *(_duel_tables(result.duels) if result.duels else ()),
    ]


def _shown(figure: dict[str, Any], form: str) -> str:
    return "–" if figure["value"] is None else show_interval(figure["value"], figure["interval"], form)


def _duel_tables(duels: DuelCheck) -> list[TextTable]:
    losses = [[name, f"{loss:.3f}"] for name, loss in duels.log_loss.items()]
    crowds = [
        [name, f"{row['chances']:,}", f"{row['observed']:.0%}", f"{row['foretold']:.0%}"]
        for name, row in duels.by_crowd.items()
    ]
    return [
        (["Predicting a hit", "Log loss"], losses),
        (["Opponents in sight", "Half seconds", "With a hit", "By the duel model"], crowds),
    ]


def fidelity_report(result: FidelityFigures) -> Document:
    page = Document(f"Fidelity on {result.game_map.name}")
    totals, agreements, fights, *_ = tables(result)
    page.summary(_findings(result)).table(*totals).table(*agreements).terms(_AGREEMENT_TERMS)
    page.heading("Fights").table(*fights).terms(_FIGHT_TERMS)
    page.heading("Deaths").charts(_deaths_charts(result), "Where and when players die.")
    page.heading("The probability of winning, by players left")
    sources = {"Logged": result.logged, "Replayed": result.replayed, "Scripted bots": result.scripted}
    charts = new_charts(len(sources), 4)
    for axis, (title, rounds) in zip(charts, sources.items(), strict=True):
        _plot_wins(axis, title, rounds)
    page.charts(
        charts, "T's share of wins, and the rounds that passed through each count (Rayner, figure 6.1)."
    )
    page.heading("The duel model")
    if result.duels is None:
        return page.paragraph(
            "These rounds have too few hits to check it. It takes weapons and damage events."
        )
    return _show_duels(page, result.duels)


def _show_duels(page: Document, duels: DuelCheck) -> Document:
    losses, crowds = _duel_tables(duels)
    page.paragraph(f"Over {duels.exposures:,} half seconds with a gun in hand and an opponent in sight.")
    page.table(*losses).terms(_DUEL_TERMS).table(*crowds)
    (axis,) = new_charts(height=4)
    top = max(duels.predicted.max(), duels.observed.max())
    axis.plot([0, top], [0, top], color="grey", linestyle="--")
    axis.plot(duels.predicted, duels.observed, "o-", color=PALETTE[0])
    axis.set(xlabel="Probability of a hit, by the model", ylabel="Share of hits")
    return page.charts(
        [axis], "Calibration, in ten bins of equal size. On the dashed line, hits come as often as predicted."
    )


def _findings(result: FidelityFigures) -> list[str]:
    winner, fate = result.figures["same_winner"], result.figures["same_fate"]
    logged, replayed = (summarise(rounds)["t_win_rate"] for rounds in (result.logged, result.replayed))
    repeats = len(result.replayed) // len(result.logged)
    return [
        f"With everybody setting out as logged and fights simulated, {winner['replay']:.0%} of "
        f"rounds have the log's winner; always naming the commoner winner gets {winner['trivial']:.0%}.",
        f"{fate['replay']:.0%} of players live or die as in the log, against {fate['trivial']:.0%} for each "
        "side's usual fate.",
        f"T wins {replayed:.0%} of the replays, and {logged:.0%} of the logged rounds.",
        f"{len(result.logged)} logged rounds ({result.logged.source} play) were replayed "
        f"{'once' if repeats == 1 else f'{repeats} times'}, with the physics {result.physics}.",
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

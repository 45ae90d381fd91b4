"""The report of a `Tournament`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...viewer.reports.document import Document, listed
from ...viewer.reports.plots import new_charts, plot_intervals

if TYPE_CHECKING:
    from .results import Standings

BRACKETS = "95% intervals: the range in which the figure for many more rounds plausibly lies."
_POOL_NAMES = {
    "self": "itself",
    "past": "its earlier versions",
    "exploiter": "copies that learn to beat it",
    "logged": "the logged training rounds",
}


def tournament_report(result: Standings) -> Document:
    found = result.to_dict()
    bots, (standings, kronis, duels) = found["bots"], result.tables()
    trained = [
        f"{name} was trained against {describe_pool(pool)}." for name, pool in result.trained_against.items()
    ]
    cheating = [f"{name} cheats: it is told where its opponents are." for name in result.cheats]
    played = (
        f"Each pair played {found['rounds']} simulated rounds on each side, from the same spawns and "
        f"loadouts, with the physics {result.physics}."
    )
    report = Document(f"Tournament on {result.map_name}").summary(
        [*_findings(bots), *cheating, *trained, played]
    )
    report.heading("Standings").table(*standings)
    rating = (
        "Strength, fitted to all the results (Bradley-Terry). A lead of 400 points is odds of ten to one, "
        f"and playing T is worth {found['t_advantage']:+.0f}. It is unbounded for a bot that never won or "
        "never lost."
    )
    report.terms(
        {"Rating": rating, "T, CT": "The side that plants the bomb, and the defenders.", "Brackets": BRACKETS}
    )
    (ax,) = new_charts()
    ratings, intervals = ([row[key] for row in bots.values()] for key in ("rating", "rating_interval"))
    plot_intervals(ax, [result.shown(name) for name in bots], ratings, intervals)
    ax.set_xlabel("Rating")
    report.charts([ax], "Ratings, with their intervals.")
    report.heading("Head to head").paragraph("The share of rounds that each row's bot wins.").table(*duels)
    report.heading("Kronis's measures, per player and round").table(*kronis)
    return report.terms({"Time to first death": "The seconds until a player died, among those who did."})


def describe_pool(pool: Sequence[str]) -> str:
    """Name the opponents of a bot's training, in words."""
    return listed([_POOL_NAMES.get(name, name) for name in pool])


def describe_lead(interval: Sequence[float]) -> str:
    """Say whether the confidence interval of a win rate is clear of one half."""
    if interval[0] <= 0.5 <= interval[1]:
        return "too near half to say which is stronger"
    return f"too far {'above' if interval[0] > 0.5 else 'below'} half to be luck"


def _findings(bots: dict[str, Any]) -> list[str]:
    first, second, *_ = bots
    duel = bots[first]["against"][second]
    return [
        f"{first} has the highest rating of {len(bots)} bots, and won {bots[first]['win_rate']:.0%} of its "
        "rounds.",
        f"Against the next, {second}, it won {duel['win_rate']:.0%}: "
        f"{describe_lead(duel['win_rate_interval'])}.",
    ]

"""The headline figures of rounds of deathmatch or the course, and the measures of Kronis et al."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..rounds import Event, Round, Rounds
from .runs import course_runs
from .skill import kronis_totals


def summarise_game(rounds: Rounds) -> dict[str, float]:
    """Return the headline figures of rounds of one game, whoever played them. A mean of nothing is NaN."""
    seconds = {"round_seconds": float(np.mean([one.duration for one in rounds]))}
    if rounds[0].game == "course":
        scores = [run.score for run in course_runs(rounds) if run.completed]
        return {
            "goal_rate": len(scores) / len(rounds),
            "death_rate": float(np.mean([one.reason == "died" for one in rounds])),
            "time_score": float(np.mean(scores)) if scores else np.nan,
            **seconds,
        }
    wins = {
        f"{name}_win_rate": float(np.mean([one.winner == side for one in rounds]))
        for side, name in enumerate(rounds[0].sides)
    }
    kills = [np.count_nonzero(one.events["kind"] == Event.KILL) for one in rounds]
    return {**wins, "kills_per_round": float(np.mean(kills)), **seconds}


MEASURES = ("seconds_alive", "first_life", "kills")


def performance(rounds: Rounds, sides: Sequence[int] | None = None) -> np.ndarray:
    """Return (rounds, MEASURES) means over the players of `sides`, or of all (Kronis et al., figure 5)."""
    return np.array([_means(one, np.isin(one.side, one.side if sides is None else sides)) for one in rounds])


def _means(one: Round, players: np.ndarray) -> np.ndarray:
    """Average MEASURES over the masked players. A first life that outlasts the round has its length."""
    (alive, count), (first, died), (kills, _) = kronis_totals(one, players)
    return np.array([alive, first + (count - died) * one.duration, kills]) / count

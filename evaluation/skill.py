"""Measures of skill: Kronis et al.'s for any rounds, and Bradley-Terry ratings."""

from __future__ import annotations

import math

import numpy as np

from ..rounds import Event, Round

#: Per player and round. The time to first death counts only the players who died.
KRONIS_MEASURES = ("time_alive", "time_to_first_death", "kills")
ELO_SCALE = 400 / math.log(10)
MEAN_RATING = 1000.0
RATING_PRIOR = 1000.0  # a standard deviation, which keeps the rating of an unbeaten bot finite
_NEWTON_STEPS = 50


def kronis_totals(one: Round, players: np.ndarray) -> np.ndarray:
    """Return (measures, 2): each of `KRONIS_MEASURES` summed over the masked `players`, and its count."""
    alive = one.alive[:, players]
    spans = np.diff(np.minimum(one.time, one.duration), append=one.duration)
    fell = alive[:-1] & ~alive[1:]
    first = np.where(fell, one.time[1:, None], np.inf).min(axis=0, initial=np.inf)
    kills = one.events[(one.events["kind"] == Event.KILL) & (one.events["target"] >= 0)]
    for index, player in enumerate(np.flatnonzero(players)):  # a log's last kill can follow its last frame
        first[index] = kills["time"][kills["target"] == player].min(initial=first[index])
    kills = kills[kills["actor"] >= 0]
    scored = players[kills["actor"]] & (one.side[kills["actor"]] != one.side[kills["target"]])
    died = np.isfinite(first)
    sums = (spans @ alive).sum(), first[died].sum(), scored.sum()
    return np.column_stack([sums, [players.sum(), died.sum(), players.sum()]])


def ratings(t: np.ndarray, ct: np.ndarray, t_wins: np.ndarray, rounds: int) -> tuple[np.ndarray, float]:
    """Fit Bradley-Terry ratings to the wins of bot `t[i]` against `ct[i]`, in `rounds` rounds each.

        P(T wins) = 1 / (1 + 10^(-(rating[t] - rating[ct] + advantage) / 400))

    Newton's method finds the maximum a posteriori, under a Gaussian prior of deviation RATING_PRIOR. Returns
    the ratings, (bots,), on Elo's scale and around MEAN_RATING, and T's advantage.
    """
    bots = np.eye(max(t.max(), ct.max()) + 1)
    design = np.column_stack([bots[t] - bots[ct], np.ones(len(t))])
    precision = (ELO_SCALE / RATING_PRIOR) ** 2
    strength = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        probability = (1 + np.tanh(design @ strength / 2)) / 2
        gradient = design.T @ (t_wins - rounds * probability) - precision * strength
        hessian = (design.T * rounds * probability * (1 - probability)) @ design + precision * np.eye(
            len(strength)
        )
        move = np.linalg.solve(hessian, gradient)
        strength += move / max(1.0, np.abs(move).max())  # a full step can overshoot far from the answer
        if np.abs(move).max() < 1e-9:
            break
    return MEAN_RATING + ELO_SCALE * strength[:-1], float(ELO_SCALE * strength[-1])

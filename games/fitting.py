"""Fitting `Physics` to rounds: top speeds, a logistic model of hits, and a censored one of damage."""

from __future__ import annotations

import numpy as np

from .._base.errors import InputError
from ..maps import load_map
from ..maps.loading import MapLike
from ..rounds import read_rounds
from ..rounds.reading import RoundsLike
from ..rounds.sequence import Rounds
from .duels import Duels, find_duels
from .engine.actions import SPEEDS
from .engine.combat import FITTED_STEP
from .engine.physics import GUNS, DuelWeights, Physics

LEAST_HITS, LEAST_STEPS = 50, 200
TOP_SPEED_QUANTILE = 0.97  # of steps on the move; the rest are falls and jumps
MOVING = 100.0


def fit_physics(map: MapLike, rounds: RoundsLike) -> Physics:
    """Fit top speeds and the duel model to rounds, for `Rules(physics=...)`.

    Each weight has a unit normal prior at its default, where a weapon that nobody used stays.

    Args:
        map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes, with weapons and damage events.
    """
    game_map, rounds, default = load_map(map), read_rounds(rounds), Physics()
    game_map.check_rounds(rounds)
    duels = find_duels(game_map, rounds)
    hits = np.count_nonzero(duels.damage)
    if hits < LEAST_HITS:
        raise InputError(
            f"These rounds have {hits} gun hits on opponents in sight; fitting needs {LEAST_HITS}. "
            "Give more rounds, with weapons and damage events."
        )
    hit = fit_logistic(duels.design(), duels.damage > 0, default.hit.as_array())
    damage, spread = _fit_damage(Duels(*(column[duels.damage > 0] for column in duels)), default)
    missed = duels.damage == 0
    noise = fit_logistic(duels.design()[missed], duels.fired[missed], default.noise.as_array())
    return Physics(
        speeds=_top_speeds(rounds, default),
        hit=DuelWeights.from_array(hit),
        damage=DuelWeights.from_array(damage),
        damage_spread=spread,
        noise=DuelWeights.from_array(noise),
    )


def fit_logistic(design: np.ndarray, outcome: np.ndarray, prior: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        score = design @ weights
        value = np.logaddexp(0, score).sum() - score[outcome].sum() + ((weights - prior) ** 2).sum() / 2
        return value, design.T @ (expit(score) - outcome) + weights - prior

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x


def _fit_damage(hits: Duels, default: Physics) -> tuple[np.ndarray, tuple[float, ...]]:
    """Log-normal. A kill shows only that the damage was at least the victim's health."""
    from scipy.optimize import minimize
    from scipy.special import log_ndtr

    design, observed = hits.design(), np.log(hits.damage)
    prior = np.hstack([default.damage.as_array(), np.log(default.damage_spread)])

    def loss(values: np.ndarray) -> float:
        log_spread = values[-GUNS:][hits.gun]
        excess = (observed - design @ values[:-GUNS]) / np.exp(log_spread)
        return (
            np.where(hits.killed, -log_ndtr(-excess), excess**2 / 2 + log_spread).sum()
            + ((values - prior) ** 2).sum() / 2
        )

    values = minimize(loss, prior, method="L-BFGS-B").x
    return values[:-GUNS], tuple(np.exp(values[-GUNS:]).round(3).tolist())


def _top_speeds(rounds: Rounds, default: Physics) -> tuple[float, ...]:
    speeds, weapons = [], []
    for one in (one.resample(FITTED_STEP) for one in rounds):
        present = one.alive & one.valid
        speed = np.linalg.norm(np.diff(one.position[..., :2], axis=0), axis=-1) / FITTED_STEP
        steady = present[1:] & present[:-1] & (one.weapon[1:] == one.weapon[:-1]) & (speed > MOVING)
        speeds.append(speed[steady])
        weapons.append(one.weapon[1:][steady])
    by_class = [np.concatenate(speeds)[np.concatenate(weapons) == weapon] for weapon in range(GUNS + 1)]
    return tuple(
        min(round(float(np.quantile(found, TOP_SPEED_QUANTILE))), float(SPEEDS[-1]))
        if len(found) >= LEAST_STEPS
        else usual
        for found, usual in zip(by_class, default.speeds, strict=True)
    )

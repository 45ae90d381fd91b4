"""Fitting `Physics` to rounds: top speeds, and the models of noticing, aim and gunfire."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..maps import load_map
from ..maps.loading import MapLike
from ..rounds import read_rounds
from ..rounds.reading import RoundsLike
from ..rounds.types import Round
from .duels import Shots, find_duels, join_duels
from .engine.physics import FASTEST, GUNS, AimWeights, DuelWeights, Physics
from .engine.terms import FINEST_AIM, FITTED_STEP
from .grenade_fitting import fit_grenades

LEAST_HITS, LEAST_STEPS = 50, 200
TOP_SPEED_QUANTILE = 0.97  # of steps on the move; the rest are falls and jumps
MOVING = 100.0


def fit_physics(map: MapLike | Sequence[MapLike], rounds: RoundsLike | Sequence[RoundsLike]) -> Physics:
    """Fit top speeds, reactions, aiming, the duel model and grenades to rounds, for `Rules(physics=...)`.

    Each weight has a unit normal prior at its default, where a weapon that nobody used stays.

    Args:
        map: a bundled name, a path or a `GameMap`; or a list of them, to fit one set of physics to all.
        rounds: anything that `read_rounds` takes, with weapons and damage events; or a list of those, one
            for each map.
    """
    maps: Any
    given: Any
    maps, given = (map, rounds) if isinstance(map, list | tuple) else ([map], [rounds])
    if not (isinstance(given, list | tuple) and len(given) == len(maps) > 0):
        sets = len(given) if isinstance(given, list | tuple) else "no list"
        raise InputError(f"Give a set of rounds for each map. Maps: {len(maps)}; sets of rounds: {sets}.")
    played = [(load_map(one), read_rounds(logs)) for one, logs in zip(maps, given, strict=True)]
    for game_map, logs in played:
        if not len(logs):
            raise InputError(f"There are no rounds for {game_map.name}. Leave that map out.")
        game_map.check_rounds(logs)
    shots, turns = join_duels([find_duels(*pair) for pair in played])
    seen, unseen, default = shots.only(shots.sighted), shots.only(~shots.sighted), Physics()
    hits = np.count_nonzero(seen.damage)
    if hits < LEAST_HITS:
        raise InputError(
            f"These rounds have {hits} gun hits on opponents in sight; fitting needs {LEAST_HITS}. "
            "Give more rounds, with weapons and damage events."
        )
    hit = fit_logistic(seen.design(), seen.damage > 0, default.hit.as_array(), seen.lasted)
    blind_fire = np.ones((len(unseen.gun), 1)), unseen.damage > 0, np.array([default.unsighted])
    damage, damage_spread = fit_damage(seen.only(seen.damage > 0), default)
    missed = seen.only(seen.aimed_at & ~_any_hit(seen))
    aim, aim_spread = fit_aim(*turns.aiming(), default)
    return Physics(
        speeds=_top_speeds(chain.from_iterable(logs for _, logs in played), default),
        hit=DuelWeights.from_array(hit),
        damage=DuelWeights.from_array(damage),
        damage_spread=tuple(damage_spread.round(3).tolist()),
        noise=DuelWeights.from_array(fit_logistic(missed.design(), missed.fired, default.noise.as_array())),
        unsighted=round(fit_logistic(*blind_fire, unseen.lasted, unseen.design() @ hit)[0], 3),
        notice=AimWeights.from_array(fit_logistic(*turns.to_notice(), default.notice.as_array())),
        aim=AimWeights.from_array(aim),
        aim_spread=round(aim_spread, 3),
        **fit_grenades(played, default),
    )


def _any_hit(shots: Shots) -> np.ndarray:
    """Return (rows,) whether the row's shooter hit anybody in that half second."""
    group = shots.groups()
    return np.bincount(group, shots.damage)[group] > 0


def fit_logistic(
    design: np.ndarray,
    outcome: np.ndarray,
    prior: np.ndarray,
    lasted: np.ndarray | float = 1.0,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Return the MAP weights w of a logistic regression, under the prior Normal(`prior`, I).

    With p = sigmoid(design @ w + offset), a success has likelihood p and a failure 1 - lasted * p, so a
    failure says less where the trial `lasted` only a share of its time.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        score = design @ weights + offset
        probability = expit(score)
        failure = 1 - lasted + lasted * expit(-score)
        value = np.where(outcome, np.logaddexp(0, -score), -np.log(failure)).sum()
        gradient = (1 - probability) * np.where(outcome, -1, lasted * probability / failure)
        return value + ((weights - prior) ** 2).sum() / 2, design.T @ gradient + weights - prior

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x


def fit_aim(terms: np.ndarray, error: np.ndarray, default: Physics) -> tuple[np.ndarray, float]:
    """Fit log(error + FINEST_AIM) ~ Normal(terms @ w, s ** 2) by ridge regression. Returns w and s."""
    prior, observed = default.aim.as_array(), np.log(error + FINEST_AIM)
    weights = np.linalg.solve(terms.T @ terms + np.eye(len(prior)), terms.T @ observed + prior)
    squares = np.append((observed - terms @ weights) ** 2, default.aim_spread**2)
    return weights, float(np.sqrt(squares.mean()))


def damage_loss(hits: Shots, mean: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each hit's negative log likelihood, and its derivatives in `mean` and log(`spread`).

    Damage is log-normal. A kill is right-censored: it shows only that the damage was at least the victim's
    health.
    """
    from scipy.special import log_ndtr

    excess = (np.log(hits.damage) - mean) / spread
    density, tail = excess**2 / 2 + np.log(2 * np.pi) / 2, -log_ndtr(-excess)
    pull = np.where(hits.killed, np.exp(tail - density), excess)
    return np.where(hits.killed, tail, density + np.log(spread)), -pull / spread, ~hits.killed - pull * excess


def fit_damage(hits: Shots, default: Physics) -> tuple[np.ndarray, np.ndarray]:
    """Minimise `damage_loss` under a unit normal prior. Returns the weights, and each gun's spread."""
    from scipy.optimize import minimize

    design, prior = hits.design(), np.hstack([default.damage.as_array(), np.log(default.damage_spread)])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_mean, by_spread = damage_loss(
            hits, design @ values[:-GUNS], np.exp(values[-GUNS:])[hits.gun]
        )
        gradient = np.hstack([design.T @ by_mean, np.bincount(hits.gun, by_spread, GUNS)])
        return value.sum() + ((values - prior) ** 2).sum() / 2, gradient + values - prior

    values = minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return values[:-GUNS], np.exp(values[-GUNS:])


def _top_speeds(rounds: Iterable[Round], default: Physics) -> tuple[float, ...]:
    speeds, weapons = [], []
    for one in (one.resample(FITTED_STEP) for one in rounds):
        present = one.alive & one.valid
        speed = np.linalg.norm(np.diff(one.position[..., :2], axis=0), axis=-1) / FITTED_STEP
        steady = present[1:] & present[:-1] & (one.weapon[1:] == one.weapon[:-1])
        steady &= (speed > MOVING) & (speed <= FASTEST)
        speeds.append(speed[steady])
        weapons.append(one.weapon[1:][steady])
    by_class = [np.concatenate(speeds)[np.concatenate(weapons) == weapon] for weapon in range(GUNS + 1)]
    return tuple(
        round(float(np.quantile(found, TOP_SPEED_QUANTILE))) if len(found) >= LEAST_STEPS else usual
        for found, usual in zip(by_class, default.speeds, strict=True)
    )

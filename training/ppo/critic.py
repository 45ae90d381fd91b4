"""The critic, which sees the true state, and the advantages that come of its values."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.grids import GRID, spread
from ...games import PLAYER_STATE

# Three rewards have a value each, since they reach differently far.
RESULT, OWN, LIKENESS = range(3)
OWN_GAMMA, LIKENESS_GAMMA, SHORT_LAMBDA = 0.98, 0.985, 0.8
ALIVE, HEALTH, WEAPON, X, Y, FACING_X, FACING_Y = map(
    PLAYER_STATE.index, ("alive", "health", "weapon", "x", "y", "facing_x", "facing_y")
)
WIDTH, GRIDS_AT = len(PLAYER_STATE), 11
PRIVILEGED_FEATURES = GRIDS_AT + 2 * GRID * GRID
VARIATES = 4  # as `take_luck` gives them
Gammas = tuple[float, float, float]
LEAST_SHOTS = 40  # for a fit of the control variates' coefficients


@part
def put_privileged(state: np.ndarray, side: int, mate: int, size: int, out: np.ndarray) -> None:
    """From the true `state`: each team's strength and places, and who is near a living player."""
    for index in range(GRIDS_AT, PRIVILEGED_FEATURES):
        out[index] = 0.0
    ours, theirs = side * size * WIDTH, (1 - side) * size * WIDTH
    for team, first in enumerate((ours, theirs)):
        health = weapon = 0.0
        for at in range(first, first + size * WIDTH, WIDTH):
            health += state[at + HEALTH] * state[at + ALIVE]
            weapon += state[at + WEAPON] * state[at + ALIVE]
            spread(out, GRIDS_AT + team * GRID * GRID, state[at + X], state[at + Y], state[at + ALIVE] / 2)
        out[2 * team], out[2 * team + 1] = health / size, weapon / size
    me, nearest, most, total = state[ours + mate * WIDTH :], theirs, 0.0, 0.0
    for at in range(theirs, theirs + size * WIDTH, WIDTH):
        nearness = state[at + ALIVE] / (1 + (4 * _distance(me, state[at:])) ** 2)
        nearest, most, total = at if nearness > most else nearest, max(most, nearness), total + nearness
    foe = state[nearest:]
    dx, dy = (foe[X] - me[X]) / _distance(me, foe), (foe[Y] - me[Y]) / _distance(me, foe)
    out[4], out[5], out[6] = most, total, me[FACING_X] * dx + me[FACING_Y] * dy
    out[7], out[8], out[9], out[10] = foe[FACING_X] * dx + foe[FACING_Y] * dy, foe[HEALTH], foe[X], foe[Y]


@part
def _distance(me: np.ndarray, foe: np.ndarray) -> float:
    return math.sqrt((foe[X] - me[X]) ** 2 + (foe[Y] - me[Y]) ** 2) + 1e-3


class Outcomes(NamedTuple):
    """What came of some steps of the learner's teams. Each has room for the step that follows, too."""

    alive: np.ndarray  # (steps + 1, teams, players)
    ended: np.ndarray  # (steps + 1, teams)
    results: np.ndarray  # (steps + 1, teams) 1, -1 or 0
    rewards: np.ndarray  # (steps + 1, teams, players) their own
    control_variates: np.ndarray  # (steps + 1, teams, players, VARIATES)


def advantages(
    outcomes: Outcomes, values: np.ndarray, likeness: np.ndarray, gamma: float, gae_lambda: float
) -> tuple[np.ndarray, np.ndarray]:
    """Generalised advantage estimates and returns, both (rows, 3). A row is a step of a living player.

        delta[t] = r[t] + gamma * V[t + 1] - V[t] - c[t] @ beta
        A[t] = delta[t] + gamma * lambda * A[t + 1], and the return is A[t] + V[t]

    The control variates c have mean 0 whatever the policy does, and beta minimises the sum of delta^2.

    A team's value of the result is the mean of its living players', so one who dies is still credited
    with how the round goes on. The other two rewards end with the player. Rows of the last step get 0.
    """
    value, delta = np.zeros((2, *outcomes.alive.shape, 3), np.float32)
    moments, gammas = np.zeros((2, VARIATES + 1, VARIATES + 1)), (float(gamma), OWN_GAMMA, LIKENESS_GAMMA)
    _put_td_errors(outcomes, values, likeness, gammas, value, delta, moments, np.zeros(VARIATES))
    betas = np.array(
        [np.linalg.lstsq(one[:-1, :-1], one[:-1, -1])[0] * (one[-1, -1] >= LEAST_SHOTS) for one in moments]
    )
    advantage, returns = np.empty((2, *values.shape), np.float32)
    _sum_td_errors(outcomes, value, delta, betas, gammas, float(gae_lambda), advantage, returns)
    return advantage, returns


@part
def _discount(outcomes: Outcomes, gammas: Gammas, step: int, team: int, mate: int, kind: int) -> float:
    goes_on = not outcomes.ended[step, team] and (kind == RESULT or outcomes.alive[step + 1, team, mate])
    return gammas[kind] * goes_on


@part
def _stakes(value: np.ndarray, step: int, team: int) -> float:
    """A round that is as good as decided hangs little on a shot."""
    return 1 - min(value[step, team, 0, RESULT] ** 2, 1.0)


@part
def _add_moments(moments: np.ndarray, variates: np.ndarray, delta: float) -> None:
    """Add a shot to [[c'c, c'delta], [0, count]], the normal equations of beta."""
    shot = False
    for variate in variates:
        shot |= variate != 0
    for row in range(VARIATES * shot):
        for column in range(VARIATES):
            moments[row, column] += variates[row] * variates[column]
        moments[row, VARIATES] += variates[row] * delta
    moments[VARIATES, VARIATES] += shot


@kernel
def _put_td_errors(
    outcomes: Outcomes,
    values: np.ndarray,
    likeness: np.ndarray,
    gammas: Gammas,
    value: np.ndarray,
    delta: np.ndarray,
    moments: np.ndarray,
    shared: np.ndarray,
) -> None:
    """Fill `value` and `delta`, (steps + 1, teams, players, 3), as if beta were 0. `shared` is scratch."""
    (steps, teams, players), row = outcomes.alive.shape, 0
    for step in range(steps):
        for team in range(teams):
            total, living = 0.0, 0
            for mate in range(players):
                if outcomes.alive[step, team, mate]:
                    own = value[step, team, mate]
                    own[OWN], own[LIKENESS] = values[row, OWN], values[row, LIKENESS]
                    delta[step, team, mate, LIKENESS] = likeness[row] * (step < steps - 1)
                    total, living, row = total + values[row, RESULT], living + 1, row + 1
            for mate in range(players):
                value[step, team, mate, RESULT] = total / max(living, 1)
    for step in range(steps - 1):
        for team in range(teams):
            for mate in range(players):
                own, variates = delta[step, team, mate], outcomes.control_variates[step, team, mate]
                own[RESULT], own[OWN] = outcomes.results[step, team], outcomes.rewards[step, team, mate]
                for kind in range(3):
                    later = (
                        _discount(outcomes, gammas, step, team, mate, kind)
                        * value[step + 1, team, mate, kind]
                    )
                    own[kind] += later - value[step, team, mate, kind]
                _add_moments(moments[OWN], variates, own[OWN])
                for index in range(VARIATES):
                    shared[index] = shared[index] * (mate > 0) + variates[index] * _stakes(value, step, team)
            _add_moments(moments[RESULT], shared, delta[step, team, 0, RESULT])


@kernel
def _sum_td_errors(
    outcomes: Outcomes,
    value: np.ndarray,
    delta: np.ndarray,
    betas: np.ndarray,
    gammas: Gammas,
    gae_lambda: float,
    advantage: np.ndarray,
    returns: np.ndarray,
) -> None:
    """From the last step back, turn `delta` into advantages, and copy those of the living out."""
    (steps, teams, players), row = outcomes.alive.shape, len(advantage)
    for step in range(steps - 1, -1, -1):
        for team in range(teams - 1, -1, -1):
            luck, anybody = 0.0, False
            for mate in range(players * (step < steps - 1)):
                anybody |= outcomes.alive[step + 1, team, mate]
                for index, variate in enumerate(outcomes.control_variates[step, team, mate]):
                    luck += variate * betas[RESULT, index] * _stakes(value, step, team)
                    delta[step, team, mate, OWN] -= variate * betas[OWN, index]
            # A team with nobody left has no value to go by, so its result is awaited in full.
            lambdas = gae_lambda if anybody else 1.0, SHORT_LAMBDA, SHORT_LAMBDA
            for mate in range(players - 1, -1, -1):
                own = delta[step, team, mate]
                own[RESULT] -= luck
                for kind in range(3 * (step < steps - 1)):
                    kept = _discount(outcomes, gammas, step, team, mate, kind) * lambdas[kind]
                    own[kind] += kept * delta[step + 1, team, mate, kind]
                row -= outcomes.alive[step, team, mate]
                for kind in range(3 * outcomes.alive[step, team, mate]):
                    advantage[row, kind], returns[row, kind] = (
                        own[kind],
                        own[kind] + value[step, team, mate, kind],
                    )

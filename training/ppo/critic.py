"""The critic, which sees the true state, and the advantages that come of its values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from ...games import PLAYER_STATE
from .rollouts import Rollout

# Three rewards have a value each, since they reach differently far.
RESULT, OWN, LIKENESS = range(3)
OWN_GAMMA, LIKENESS_GAMMA, SHORT_LAMBDA = 0.98, 0.95, 0.8
ALIVE, HEALTH, WEAPON = map(PLAYER_STATE.index, ("alive", "health", "weapon"))
POSITION, FACING = ([PLAYER_STATE.index(f"{name}{axis}") for axis in "xy"] for name in ("", "facing_"))
PRIVILEGED_FEATURES = 11
LEAST_SHOTS = 40  # for a fit of the control variates' coefficients


def privileged_features(rollout: Rollout, device: str) -> torch.Tensor:
    """(rows, PRIVILEGED_FEATURES) what a living player cannot know: the teams' strength, and who is near."""
    size = rollout.alive.shape[2]
    players = torch.from_numpy(rollout.states).to(device)[..., : 2 * size * len(PLAYER_STATE)]
    teams = players.reshape(-1, 2, size, len(PLAYER_STATE))
    ours, theirs = teams[:, rollout.side], teams[:, 1 - rollout.side]
    totals = [(one[..., [HEALTH, WEAPON]] * one[..., ALIVE, None]).mean(dim=1) for one in (ours, theirs)]
    game, mate = torch.from_numpy(rollout.alive).to(device).view(-1, size).nonzero(as_tuple=True)
    me, theirs = ours[game, mate], theirs[game]
    offsets = theirs[..., POSITION] - me[:, None, POSITION]
    distances = offsets.square().sum(dim=2).sqrt() + 1e-3
    nearness = theirs[..., ALIVE] / (1 + (4 * distances).square())
    rows, nearest = torch.arange(len(me), device=device), nearness.argmax(dim=1)
    foe, bearing = theirs[rows, nearest], offsets[rows, nearest] / distances[rows, nearest, None]
    aims = [(one[:, FACING] * bearing).sum(dim=1) for one in (me, foe)]
    near = [nearness[rows, nearest], nearness.sum(dim=1), *aims, foe[:, HEALTH]]
    return torch.cat([totals[0][game], totals[1][game], torch.stack(near, dim=1), foe[:, POSITION]], dim=1)


def advantages(
    rollouts: Sequence[Rollout], values: np.ndarray, likeness: np.ndarray, gamma: float, gae_lambda: float
) -> tuple[np.ndarray, np.ndarray]:
    """Generalised advantage estimates and returns, both (rows, 3), from each row's `values`.

        delta[t] = r[t] + gamma * V[t + 1] - V[t] - (what the control variates explain of that)
        A[t] = delta[t] + gamma * lambda * A[t + 1], and the return is A[t] + V[t]

    A team's value of the result is the mean of its living players', so one who dies is still credited
    with how the round goes on. The other two rewards end with the player. Rows of the last step get 0.
    """
    alive, results, own, control_variates, ended = (
        np.concatenate([getattr(one, name) for one in rollouts], axis=1)
        for name in ("alive", "results", "rewards", "control_variates", "ended")
    )
    firsts = np.cumsum([0, *(one.alive.shape[1] for one in rollouts)])
    places = [np.nonzero(one.alive) for one in rollouts]
    steps, teams, players = map(np.concatenate, zip(*places, strict=True))
    rows = steps, teams + np.repeat(firsts[:-1], [len(place[0]) for place in places]), players
    value, reward = np.zeros((2, *alive.shape, 3), np.float32)
    value[rows], reward[(*rows, LIKENESS)] = values, likeness
    reward[:-1, ..., RESULT], reward[:-1, ..., OWN] = results[..., None], own
    living = alive.sum(axis=2, keepdims=True)
    value[..., RESULT] = value[..., RESULT].sum(axis=2, keepdims=True) / np.maximum(living, 1)
    discounts = np.array([gamma, OWN_GAMMA, LIKENESS_GAMMA], np.float32) * ~ended[..., None, None]
    discounts = discounts * np.stack([np.ones_like(alive), alive, alive], axis=3)[1:]
    # A team with nobody left has no value to go by, so its result is awaited in full.
    lambdas = np.where(
        living[1:, ..., None] > 0, np.array([gae_lambda, SHORT_LAMBDA, SHORT_LAMBDA], "f4"), np.float32(1)
    )
    td_error = reward[:-1] + discounts * value[1:] - value[:-1]
    # A round that is as good as decided hangs little on a shot.
    stakes = 1 - np.minimum(value[:-1, :, 0, RESULT, None] ** 2, 1)
    td_error[..., RESULT] -= _explained(td_error[:, :, 0, RESULT], control_variates.sum(axis=2) * stakes)[
        ..., None
    ]
    td_error[..., OWN] -= _explained(td_error[..., OWN], control_variates)
    advantage = np.zeros_like(value)
    for step in reversed(range(len(ended))):
        advantage[step] = td_error[step] + discounts[step] * lambdas[step] * advantage[step + 1]
    return advantage[rows], (advantage + value)[rows]


def _explained(td_error: np.ndarray, control_variates: np.ndarray) -> np.ndarray:
    """c @ beta, for the control variates c (..., 4), where beta minimises |td_error - c @ beta|^2.

    They have mean 0 whatever the policy does, so subtracting this lowers the variance of the advantages.
    """
    shots = control_variates.any(axis=-1)
    if shots.sum() < LEAST_SHOTS:
        return np.zeros_like(td_error)
    return control_variates @ np.linalg.lstsq(control_variates[shots], td_error[shots])[0]

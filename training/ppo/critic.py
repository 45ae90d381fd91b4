"""The critic, which sees the true state, and the advantages that come of its values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from .rollouts import Rollout

# Three rewards are valued apart, since they reach differently far.
RESULT, OWN, LIKENESS = range(3)
OWN_DISCOUNT, LIKENESS_DISCOUNT, SHORT_TRACE = 0.98, 0.95, 0.8
# The env's `state()` begins with these for each player.
ALIVE, X, FACING, HEALTH, WEAPON, PER_PLAYER = 0, 1, 4, 6, 8, 10
SECRETS = 11
LEAST_SHOTS = 40  # for a fit of what their luck is worth


def secrets(rollout: Rollout, device: str) -> torch.Tensor:
    """(rows, SECRETS) what each living player cannot know: both teams' strength, and who is near."""
    size = rollout.alive.shape[2]
    players = torch.from_numpy(rollout.states).to(device)[..., : 2 * size * PER_PLAYER]
    teams = players.reshape(-1, 2, size, PER_PLAYER)
    ours, theirs = teams[:, rollout.side], teams[:, 1 - rollout.side]
    totals = [(one[..., [HEALTH, WEAPON]] * one[..., ALIVE, None]).mean(dim=1) for one in (ours, theirs)]
    game, mate = torch.from_numpy(rollout.alive).to(device).view(-1, size).nonzero(as_tuple=True)
    me, theirs = ours[game, mate], theirs[game]
    offsets = theirs[..., X : X + 2] - me[:, None, X : X + 2]
    distances = offsets.square().sum(dim=2).sqrt() + 1e-3
    nearness = theirs[..., ALIVE] / (1 + (4 * distances).square())
    rows, nearest = torch.arange(len(me), device=device), nearness.argmax(dim=1)
    foe, bearing = theirs[rows, nearest], offsets[rows, nearest] / distances[rows, nearest, None]
    aims = [(one[:, FACING : FACING + 2] * bearing).sum(dim=1) for one in (me, foe)]
    near = [nearness[rows, nearest], nearness.sum(dim=1), *aims, foe[:, HEALTH]]
    return torch.cat([totals[0][game], totals[1][game], torch.stack(near, dim=1), foe[:, X : X + 2]], dim=1)


def advantages(
    rollouts: Sequence[Rollout], values: np.ndarray, likeness: np.ndarray, discount: float, trace: float
) -> tuple[np.ndarray, np.ndarray]:
    """Generalised advantage estimates and returns, both (rows, 3), from each row's `values`.

    A team's value of the result is the mean of its living players', so one who dies is still credited
    with how the round goes on. The other two rewards end with the player. Rows of the last step get 0.
    """
    alive, results, own, luck, ended = (
        np.concatenate([getattr(one, name) for one in rollouts], axis=1)
        for name in ("alive", "results", "rewards", "luck", "ended")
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
    goes_on = np.array([discount, OWN_DISCOUNT, LIKENESS_DISCOUNT], np.float32) * ~ended[..., None, None]
    goes_on = goes_on * np.stack([np.ones_like(alive), alive, alive], axis=3)[1:]
    # A team with nobody left has no value to go by, so its result is awaited in full.
    traces = np.where(
        living[1:, ..., None] > 0, np.array([trace, SHORT_TRACE, SHORT_TRACE], "f4"), np.float32(1)
    )
    surprise = reward[:-1] + goes_on * value[1:] - value[:-1]
    # A round that is as good as decided hangs little on a shot.
    stakes = 1 - np.minimum(value[:-1, :, 0, RESULT, None] ** 2, 1)
    surprise[..., RESULT] -= _explained(surprise[:, :, 0, RESULT], luck.sum(axis=2) * stakes)[..., None]
    surprise[..., OWN] -= _explained(surprise[..., OWN], luck)
    advantage = np.zeros_like(value)
    for step in reversed(range(len(ended))):
        advantage[step] = surprise[step] + goes_on[step] * traces[step] * advantage[step + 1]
    return advantage[rows], (advantage + value)[rows]


def _explained(surprise: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """The part of each surprise that the luck of the shots accounts for, by least squares."""
    shots = luck.any(axis=-1)
    if shots.sum() < LEAST_SHOTS:
        return np.zeros_like(surprise)
    return luck @ np.linalg.lstsq(luck[shots], surprise[shots])[0]

"""Rewards of the user's own: weights for the events, or a function of the step."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.errors import InputError


class Transition(NamedTuple):
    """One step of every game, for a reward function. An ended game is shown before its reset.

    Attributes:
        events: each of `event_names`, as (games, agents).
        reward: (games, agents) the reward that the weights would give.
        before, after: (games, agents, features) the observations.
        state: (games, features) the true, privileged state after the step.
        ended: (games,) bool.
    """

    events: dict[str, np.ndarray]
    reward: np.ndarray
    before: np.ndarray
    after: np.ndarray
    state: np.ndarray
    ended: np.ndarray


RewardFunction = Callable[[Transition], ArrayLike]
Reward = Mapping[str, float] | RewardFunction


def checked_weights(given: Any, names: Sequence[str], present: np.ndarray) -> np.ndarray:
    """Return all reward weights, from a full list or from a dict that changes some of `present`."""
    if isinstance(given, Mapping):
        for name in given.keys() - set(names):
            raise InputError(f"The reward has no event {name!r}. Choose from {', '.join(names)}.")
        given = list((dict(zip(names, present, strict=True)) | dict(given)).values())
    try:
        weights = np.array(given, np.float32)
    except (TypeError, ValueError):
        weights = np.zeros(0, np.float32)
    if weights.shape != (len(names),) or not np.isfinite(weights).all():
        raise InputError(f"reward_weights needs a number for each of {', '.join(names)}, and no more.")
    return weights


def own_reward(function: RewardFunction, step: Transition) -> np.ndarray:
    """Call a user's reward function, and check that it gave finite numbers of shape (games, agents)."""
    reward = np.asarray(function(step))
    if reward.shape != step.reward.shape or reward.dtype.kind not in "biuf" or not np.isfinite(reward).all():
        raise InputError(
            f"The reward function returned {reward.dtype} of shape {reward.shape}; it must return finite "
            f"numbers of shape {step.reward.shape}: games, agents."
        )
    return reward.astype(np.float32)

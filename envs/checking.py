"""Validation of users' actions, with errors that say what is wrong.

`sizes` is how many choices each part of an action has, or one number if actions are discrete.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..games.engine.actions import ACTION_PARTS
from ..games.engine.game import in_range


def checked_batch(given: Any, games: int, agents: Sequence[str], sizes: np.ndarray) -> np.ndarray:
    """Return a batch's actions as a writable, contiguous int64 array, or raise `InputError`."""
    wanted, axes = (games, len(agents), *sizes.shape), "games, agents" + ", parts" * sizes.ndim
    try:
        actions = np.asarray(given)
    except ValueError:
        raise InputError(f"Actions are ragged; they need the shape {wanted}: {axes}.") from None
    if actions.shape != wanted:
        raise InputError(f"Actions have shape {actions.shape}; they need {wanted}: {axes}.")
    if actions.dtype.kind not in "iu":
        raise InputError(f"Actions are {actions.dtype}; they must be integers.")
    actions = np.ascontiguousarray(actions, np.int64)
    actions = actions if actions.flags.writeable else actions.copy()
    if not (in_range(actions) if sizes.ndim else actions.view(np.uint64).max() < sizes):
        game, agent, *_ = np.argwhere((actions < 0) | (actions >= sizes))[0]
        _check_range(agents[agent], actions[game, agent], sizes, f" in game {game}")
    return actions


def checked_rows(given: Any, rows: int, row_name: str, sizes: np.ndarray) -> np.ndarray:
    """Check the shape and type of a vector env's actions. The batch checks their range."""
    actions, wanted = np.asarray(given), (rows, *sizes.shape)
    if actions.shape != wanted or actions.dtype.kind not in "iu":
        raise InputError(
            f"Actions are {actions.dtype} of shape {actions.shape}; they must be integers of shape "
            f"{wanted}: {row_name}{', parts' * sizes.ndim}."
        )
    return actions


def checked_action(agent: str, given: Any, sizes: np.ndarray) -> np.ndarray:
    try:
        action = np.asarray(given)
    except ValueError:  # a ragged list
        action = np.asarray(None)
    if action.shape != sizes.shape or action.dtype.kind not in "iu":
        wanted = f"{len(sizes)} integers: {', '.join(ACTION_PARTS)}" if sizes.ndim else "one integer"
        raise InputError(f"{agent}'s action is {given!r}; it must be {wanted}.")
    _check_range(agent, action, sizes, "")
    return action.astype(np.int64)


def _check_range(agent: str, action: np.ndarray, sizes: np.ndarray, where: str) -> None:
    parts = ACTION_PARTS if sizes.ndim else ("action",)
    for part, choice, size in zip(parts, action.ravel().tolist(), sizes.ravel().tolist(), strict=True):
        if not 0 <= choice < size:
            raise InputError(f"{agent}'s {part} is {choice}{where}; it must be from 0 to {size - 1}.")

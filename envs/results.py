"""The arrays that a step of a batch fills: new ones, or the caller's own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._base.buffers import Kind, check_buffers
from .._base.errors import InputError

Buffers = Mapping[str, np.ndarray]  # by the names in `Results`


class Results(NamedTuple):
    """Each is (games, agents, ...)."""

    observation: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    alive: np.ndarray
    action_mask: np.ndarray
    events: np.ndarray


def result_kinds(shape: tuple[int, int], features: int, choices: int, events: int) -> dict[str, Kind]:
    """Return the shape and type of each of `Results`, for this many games and agents."""
    real, flag = np.dtype(np.float32), np.dtype(bool)
    kinds = [((*shape, features), real), (shape, real), *[(shape, flag)] * 3]
    return dict(
        zip(Results._fields, [*kinds, ((*shape, choices), flag), ((*shape, events), real)], strict=True)
    )


def results_in(given: Buffers | None, kinds: dict[str, Kind]) -> Results:
    """Return the arrays that are `given`, with new ones for the rest."""
    if given is None:
        return Results(*[np.empty(*kind) for kind in kinds.values()])
    if not (isinstance(given, Mapping) and given.keys() <= kinds.keys()):
        raise InputError(f"`out` must be a dict of arrays by some of these names: {', '.join(kinds)}.")
    check_buffers(given, given.values(), map(kinds.__getitem__, given))
    return Results(*[given[name] if name in given else np.empty(*kind) for name, kind in kinds.items()])

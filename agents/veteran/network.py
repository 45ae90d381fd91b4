"""The network that a stored bot of the kind "policy" has in place of the drill, which it was taught."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.streams import uniform
from .inputs import INPUTS, Squad
from .intents import CHOICES, DUEL, FOLLOW, GAZE, GO, HEAD_SIZES, HEAD_STARTS, HOLD, LOOK, PACE


class Weights(NamedTuple):
    """Each layer is (inputs + 1, outputs) float32, with its biases in the last row."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def fit_together(self) -> bool:
        """Whether the layers lead from the inputs to the choices."""
        if any(layer.ndim != 2 or not np.isfinite(layer).all() for layer in self):
            return False
        widths = [len(INPUTS), *(layer.shape[1] for layer in self)]
        return [len(layer) - 1 for layer in self] + [CHOICES] == widths

    def workspace(self) -> np.ndarray:
        return np.zeros((len(self), max(layer.shape[1] for layer in self)), np.float32)


@part
def _apply(layer: np.ndarray, values: np.ndarray, least: float, out: np.ndarray) -> None:
    """`out` = max(values, least) @ weights + biases."""
    for unit in range(layer.shape[1]):
        out[unit] = layer[len(layer) - 1, unit]
    for source in range(len(layer) - 1):
        value = max(values[source], np.float32(least))
        if value != 0:
            for unit in range(layer.shape[1]):
                out[unit] += value * layer[source, unit]


@part
def _matters(head: int, chosen: np.ndarray) -> bool:
    """Earlier heads can leave a later one nothing to decide."""
    if head == GO:
        return chosen[FOLLOW] == 0
    if head == PACE:
        return chosen[GO] not in (HOLD, DUEL)
    return head != LOOK or chosen[GAZE] == 0


@kernel
def decide(weights: Weights, space: np.ndarray, squad: Squad) -> None:
    """Draw an intent for each player who is due. A head that does not matter keeps only its first offer."""
    for game in range(len(squad.due)):
        for mate in range(squad.due.shape[1]):
            if not squad.due[game, mate]:
                continue
            offers, chosen = squad.offers[game, mate], squad.chosen[game, mate]
            _apply(weights.first, squad.inputs[game, mate], -math.inf, space[0])
            _apply(weights.second, space[0], 0.0, space[1])
            _apply(weights.last, space[1], 0.0, space[2])
            for head in range(len(HEAD_SIZES)):
                first, stop, matters = (
                    HEAD_STARTS[head],
                    HEAD_STARTS[head] + HEAD_SIZES[head],
                    _matters(head, chosen),
                )
                for choice in range(first + 1, stop):
                    offers[choice] &= matters
                chosen[head] = _draw(space[2], offers, first, stop, uniform(squad.stream, game)) - first
                squad.bodies[game, mate].intent[head] = chosen[head]


@part
def _draw(logits: np.ndarray, offers: np.ndarray, first: int, stop: int, luck: float) -> int:
    """A choice on offer, by the softmax of `logits`, which are overwritten."""
    top, total = logits[first], 0.0
    for choice in range(first, stop):
        top = max(top, logits[choice]) if offers[choice] else top
    for choice in range(first, stop):
        logits[choice] = math.exp(logits[choice] - top) if offers[choice] else 0.0
        total += logits[choice]
    left = luck * total
    for choice in range(first, stop):
        left -= logits[choice]
        if left < 0:
            return choice
    return first

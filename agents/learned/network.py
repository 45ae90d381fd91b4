"""The network at play, a player at a time, so that the size of a batch changes no choice.

A trunk of two layers reads the features and a learned description of the place. It chooses speed, climb,
fire, weapon and use. One more layer then chooses the direction, given the speed, and another the turn,
given the move. Each of those gives a liking for every choice, a weight for every field, and waves.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, kernel, part, u32
from ..._base.streams import uniform
from ...games.engine.actions import DIRECTIONS, SPEEDS
from .features import FEATURES, PLAIN, WORLD
from .fields import CUES, MOVE_FIELDS, TURN_FIELDS
from .inputs import CORNERS, CORNERS_AT, FIELD_UNIT, GRID_STARTS, HARMONICS, SHARES_AT, WAVES, WAVES_AT

PLACE = 24  # numbers that describe a place


class Weights(NamedTuple):
    """A layer is (inputs + 1, outputs) float32, with its biases in the last row."""

    places: np.ndarray  # (points of the grids, PLACE)
    first: np.ndarray  # takes the place, then the features
    second: np.ndarray
    plain: np.ndarray
    move: np.ndarray  # takes the place, the trunk, then the speed
    move_out: np.ndarray
    turn: np.ndarray  # takes the place, the trunk, then the cues
    turn_out: np.ndarray


def shapes(width: int) -> dict[str, tuple[int, int]]:
    head, outputs = (width + 1) // 2, DIRECTIONS + 2 * HARMONICS
    return {
        "places": (int(GRID_STARTS[-1]), PLACE),
        "first": (PLACE + len(FEATURES) + 1, width),
        "second": (width + 1, width),
        "plain": (width + 1, PLAIN),
        "move": (PLACE + width + len(SPEEDS) + 1, head),
        "move_out": (head + 1, outputs + len(MOVE_FIELDS)),
        "turn": (PLACE + width + len(CUES) + 1, head),
        "turn_out": (head + 1, outputs + len(TURN_FIELDS)),
    }


def fit_together(arrays: Mapping[str, np.ndarray]) -> bool:
    width = np.shape(arrays["second"])[-1:] or (0,)
    return all(
        np.shape(arrays[name]) == shape and np.isfinite(arrays[name]).all()
        for name, shape in shapes(*width).items()
    )


def without_places(weights: Weights) -> dict[str, np.ndarray]:
    arrays = {name: layer.copy() for name, layer in weights._asdict().items()}
    arrays["places"][:] = arrays["first"][PLACE + WORLD : -1] = 0.0
    for name in ("move_out", "turn_out"):
        arrays[name][:, DIRECTIONS : DIRECTIONS + 2 * HARMONICS] = 0.0
    return arrays


def workspace(weights: Weights) -> np.ndarray:
    """Rows for the inputs of a layer, for three outputs, and for `_apply`."""
    return np.zeros((5, max(max(layer.shape) for layer in weights[1:])), np.float32)


@kernel
def _apply(layer: np.ndarray, values: np.ndarray, least: float, out: np.ndarray, live: np.ndarray) -> None:
    """`out` = max(values @ weights + biases, least). Most values are 0, and the others go four at a time."""
    sources, units, count = len(layer) - 1, layer.shape[1], 0
    for source in range(sources):
        live[count] = source
        count += values[source] != 0
    for unit in range(units):
        out[unit] = layer[sources, unit]
    for at in range(0, count - 3, 4):
        i, j, k, m = u32(live[at]), u32(live[at + 1]), u32(live[at + 2]), u32(live[at + 3])
        a, b, c, d, p, q, r, s = (
            values[i],
            values[j],
            values[k],
            values[m],
            layer[i],
            layer[j],
            layer[k],
            layer[m],
        )
        for unit in range(units):
            out[unit] += a * p[unit] + b * q[unit] + c * r[unit] + d * s[unit]
    for at in range(count - count % 4, count):
        a, p = values[u32(live[at])], layer[u32(live[at])]
        for unit in range(units):
            out[unit] += a * p[unit]
    for unit in range(units):
        out[unit] = max(out[unit], f32(least))


@part
def run_trunk(weights: Weights, values: np.ndarray, space: np.ndarray) -> None:
    """It leaves the place and the trunk in `space[0]`, and the plain parts' logits in `space[2]`."""
    for index in range(PLACE):
        space[0, index] = 0.0
    for corner in range(CORNERS):
        place, share = weights.places[u32(values[CORNERS_AT + corner])], values[SHARES_AT + corner]
        for index in range(PLACE):
            space[0, index] += share * place[index]
    for index in range(len(FEATURES)):
        space[0, PLACE + index] = values[index]
    _apply(weights.first, space[0], 0.0, space[1], space[4])
    _apply(weights.second, space[1], 0.0, space[0, PLACE:], space[4])
    _apply(weights.plain, space[0, PLACE:], -math.inf, space[2], space[4])


@kernel
def run_head(
    hidden: np.ndarray,
    last: np.ndarray,
    kind: int,
    cues: np.ndarray,
    values: np.ndarray,
    fields: np.ndarray,
    space: np.ndarray,
) -> None:
    """After `run_trunk`. It leaves the logits of the directions or the turns in `space[2]`."""
    for index in range(len(cues)):
        space[0, len(hidden) - 1 - len(cues) + index] = cues[index]
    _apply(hidden, space[0], 0.0, space[1], space[4])
    _apply(last, space[1], -math.inf, space[3], space[4])
    out, logits = space[3], space[2]
    for choice in range(DIRECTIONS):
        logits[choice] = out[choice]
    for at in range(HARMONICS):  # turn the world's waves into the player's frame
        a, b = out[DIRECTIONS + at], out[DIRECTIONS + HARMONICS + at]
        cosine, sine = values[WAVES_AT + at], values[WAVES_AT + HARMONICS + at]
        a, b = a * cosine + b * sine, b * cosine - a * sine
        for choice in range(DIRECTIONS):
            logits[choice] += a * WAVES[kind, at, choice] + b * WAVES[kind, HARMONICS + at, choice]
    for field in range(len(fields)):
        weight = out[DIRECTIONS + 2 * HARMONICS + field] * f32(1 / FIELD_UNIT)
        for choice in range(DIRECTIONS):
            logits[choice] += weight * f32(fields[field, choice])


@kernel
def draw(logits: np.ndarray, stream: np.ndarray, game: int) -> tuple[int, float]:
    """A choice by the softmax of `logits`, which are overwritten, and its chance."""
    top, total, chosen = logits[0], f32(0.0), 0
    for choice in range(len(logits)):
        top = max(top, logits[choice])
    for choice in range(len(logits)):
        logits[choice] = math.exp(logits[choice] - top)
        total += logits[choice]
    left = uniform(stream, game) * total
    for choice in range(len(logits)):
        chosen = choice if left >= 0 and logits[choice] > 0 else chosen
        left -= logits[choice]
    return chosen, logits[chosen] / total

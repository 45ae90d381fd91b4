"""The layers of a learned bot's network, and its weights.

A trunk reads the features and an embedding of the place. Independent heads on it ("plain") choose speed,
climb, fire, weapon and use. One more head then chooses the direction, given the speed, and another the turn,
given the move. Each of those two gives b, a and w, from which the logit of its choice k is

    b[k] + sum over n of a[n] * fourier[n](the bearing of k in the world) + sum over f of w[f] * field[f, k].
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from ..._base.errors import InputError
from ..._base.intrinsics import aligned
from ...games.engine.actions import ACTION_PARTS, CHOICE_NAMES, DIRECTIONS
from ..network import DAMAGED, NEVER, Layer, Names, Network
from .features import FEATURES
from .fields import CUES, MOVE_FIELDS, TURN_FIELDS
from .inputs import GRID_STARTS, HARMONICS, TRUNK_PARTS

PLACE = 24  # numbers in the embedding of a place
PLACES = (int(GRID_STARTS[-1]), PLACE)
TRUNK_NAMES = [ACTION_PARTS[part] for part in TRUNK_PARTS]
FIELD_WEIGHTS_AT = DIRECTIONS + 2 * HARMONICS  # among the outputs of the direction's head, and of the turn's


def _choices(*parts: str) -> list[str]:
    return [f"{part}.{choice}" for part in parts for choice in CHOICE_NAMES[part]]


def _head(part: str, fields: list[str]) -> list[str]:
    fourier = [f"world.{wave}_{n + 1}" for wave in ("cos", "sin") for n in range(HARMONICS)]
    return [*_choices(part), *fourier, *fields]


NETWORK = Network(
    # The first three lie as they do in `Inputs.values`.
    {"features": FEATURES.names, "speed": _choices("speed"), "cues": CUES.names, "place": range(PLACE)},
    first=Layer(("place", "features"), dropout=0.5),
    second=Layer(("first",)),
    plain=Layer(("second",), _choices(*TRUNK_NAMES), absent=NEVER),
    move=Layer(("place", "second", "speed"), width=0.5),
    move_out=Layer(("move",), _head("direction", MOVE_FIELDS.names)),
    turn=Layer(("place", "second", "cues"), width=0.5),
    turn_out=Layer(("turn",), _head("turn", TURN_FIELDS.names)),
)
NAMES = NETWORK.inputs | NETWORK.outputs
Weights: Any = cast(Any, namedtuple)("Weights", ["places", *NETWORK.layers])


def random_weights(width: int, seed: int) -> dict[str, np.ndarray]:
    """The embeddings and the outputs start small, so that all choices are about equally probable."""
    rng, shapes = np.random.default_rng(seed), {"places": PLACES} | NETWORK.shapes(width)
    scales = dict.fromkeys(("places", *NETWORK.outputs), 0.1)
    return {name: rng.normal(0, one[0] ** -0.5, one) * scales.get(name, 1) for name, one in shapes.items()}


def matched_weights(arrays: Mapping[str, np.ndarray], names: Names) -> Weights:
    """A copy of `arrays`, whose inputs and outputs had these `names`, for today's network."""
    places, layers = np.array(arrays.get("places", ()), np.float32, order="C"), NETWORK.match(arrays, names)
    shapes = [one.shape for one in (places, *layers.values())]
    if (
        shapes != [PLACES, *NETWORK.shapes(layers["first"].shape[1]).values()]
        or not np.isfinite(places).all()
    ):
        raise InputError(DAMAGED)
    return Weights(places, **layers)


def copied_weights(arrays: Mapping[str, np.ndarray], like: Weights) -> Weights:
    """A copy of `arrays`, which have the names and shapes of `like`."""
    weights = Weights(*(aligned(np.asarray(arrays.get(name, ()), np.float32)) for name in like._fields))
    if any(new.shape != old.shape for new, old in zip(weights, like, strict=True)):
        raise InputError("These weights are of another width, or lack a layer. Make a new bot for them.")
    if not all(np.isfinite(one).all() for one in weights):
        raise InputError(DAMAGED)
    return weights


def version_1_names(inputs: list[str], arrays: Mapping[str, np.ndarray]) -> Names:
    """Return the names in a version 1 file, which lists features, fields and cues together."""
    features = sum("." in name for name in inputs)
    moves, turns = (np.shape(arrays[name])[-1] - FIELD_WEIGHTS_AT for name in ("move_out", "turn_out"))
    own = [one.tolist() for one in np.split(np.array(inputs), np.cumsum([features, moves, turns]))]
    choices = [_choices(part)[:size] for part, size in zip(TRUNK_NAMES, (14, 3, 3, 6, 7), strict=True)]
    heads = {"move_out": _head("direction", own[1]), "turn_out": _head("turn", own[2])}
    inputs_then = {"features": own[0], "speed": choices[0], "cues": own[3], "place": range(PLACE)}
    return {**inputs_then, **heads, "plain": sum(choices, [])}


def without_places(weights: Weights) -> dict[str, np.ndarray]:
    """A copy, with zeros for the embeddings, and for every input and output in the world's axes."""
    arrays = {name: layer.copy() for name, layer in weights._asdict().items()}
    arrays["places"][:] = 0.0
    units = NAMES | {name: range(arrays[name].shape[1]) for name in NETWORK.layers if name not in NAMES}
    for name in NETWORK.layers:
        arrays[name][[str(unit).startswith("world.") for _, unit in NETWORK.rows(name, units)]] = 0.0
        arrays[name][:, [str(unit).startswith("world.") for unit in units[name]]] = 0.0
    return arrays

"""Policy networks as a table of layers, and their executor, which needs no torch.

The executor takes one player at a time, so that the size of a batch changes no choice.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.compiled import f32, kernel, part, u32
from .._base.errors import InputError
from .._base.intrinsics import accessors, aligned, lowest_bit, nonzero_lanes
from .._base.streams import quantile_index, uniform

NEVER = -1e4  # the logit of a choice that is masked
BIAS = ("bias", 0)
DAMAGED = "The bot's network is damaged. Copy it or train it again."
OTHER_LAYERS = "The bot's network is damaged, or has the layers of another fogstrike. Copy it, or upgrade."
LANES, WORD = 32, 64  # units that are summed side by side, and signals that are tested for 0 at once
(load, store, splat), load_word = accessors(LANES), accessors(WORD)[0]
Names = Mapping[str, Sequence[Any]]  # of the units of each signal


class Layer(NamedTuple):
    """y = [x, 1] @ W, where x joins the `inputs`, and W is (len(x) + 1, len(y)) float32."""

    inputs: tuple[str, ...]  # the network's inputs, or earlier layers
    outputs: Sequence[Any] = ()  # their names. A hidden layer has none, and a ReLU
    width: float = 1.0  # of a hidden layer, as a share of the network's
    dropout: float = 0.0  # on its outputs in cloning, as a share of the rate
    absent: float = 0.0  # the value of an output that a stored bot lacks


class Executor(NamedTuple):
    """One thread's workspace for `run_layers`."""

    signals: np.ndarray  # the network's inputs, in order, and then each layer's outputs
    sources: np.ndarray  # (layers, most, 2) where each layer's inputs begin, and how many: a WORD at most
    starts: np.ndarray  # (layers,) where its outputs begin
    floors: np.ndarray  # (layers,) 0 for a ReLU, and else minus infinity


class Network:
    """The one definition of a network, from which its shapes, executor, torch module and file all follow.

    Attributes:
        inputs, outputs: the names of the units of each input, and of each layer that is not hidden.
        stages: for each of `outputs`, the first of the layers that `run_layers` has to run for it.
    """

    def __init__(self, inputs: Names, **layers: Layer) -> None:
        self.inputs, self.layers = {name: list(units) for name, units in inputs.items()}, layers
        self.outputs = {name: list(layer.outputs) for name, layer in layers.items() if layer.outputs}
        self.stages = [0, *(list(layers).index(name) + 1 for name in self.outputs)][:-1]

    def shapes(self, width: int) -> dict[str, tuple[int, int]]:
        """Return the shape of each layer's weights, with `width` units in a whole hidden layer."""
        units = {name: range(math.ceil(layer.width * width)) for name, layer in self.layers.items()}
        named: Names = units | self.inputs | self.outputs
        return {name: (len(self.rows(name, named)), len(named[name])) for name in self.layers}

    def rows(self, name: str, units: Names) -> list[tuple[str, Any]]:
        """The signal and the unit that each row of a layer's weights multiplies."""
        return [(one, unit) for one in self.layers[name].inputs for unit in units.get(one, ())] + [BIAS]

    def match(self, arrays: Mapping[str, np.ndarray], stored: Names) -> dict[str, np.ndarray]:
        """Return each layer's weights in today's order, from `arrays` whose units had the names `stored`.

        An input that they lack weighs nothing, and an output that they lack is its layer's `absent`.
        """
        if not arrays.keys() >= self.layers.keys():
            raise InputError(OTHER_LAYERS)
        sound = all(np.ndim(arrays[key]) == 2 and np.isfinite(arrays[key]).all() for key in self.layers)
        if not sound or any(not units or len(set(units)) < len(units) for units in stored.values()):
            raise InputError(DAMAGED)
        hidden = {name: range(np.shape(arrays[name])[1]) for name in self.layers if name not in self.outputs}
        now, then, matched = {**self.inputs, **self.outputs, **hidden}, {**stored, **hidden}, {}
        if unknown := [unit for name in stored for unit in stored[name] if unit not in now.get(name, ())]:
            raise InputError(f"The bot uses {unknown[0]}, which this fogstrike lacks. Upgrade fogstrike.")
        for name, layer in self.layers.items():
            places = {row: index for index, row in enumerate(self.rows(name, now))}
            rows = [places[row] for row in self.rows(name, then)]
            columns = [now[name].index(unit) for unit in then.get(name, ())]
            if np.shape(arrays[name]) != (len(rows), len(columns)) or not columns:
                raise InputError(DAMAGED)
            matched[name] = weights = aligned(np.zeros((len(places), len(now[name])), np.float32))
            weights[-1] = layer.absent
            weights[np.ix_(rows, columns)] = arrays[name]
        return matched

    def executor(self, layers: Sequence[np.ndarray]) -> Executor:
        """Make the workspace in which `run_layers` runs weights of the shapes of `layers`."""
        sizes = [*map(len, self.inputs.values()), *(weights.shape[1] for weights in layers)]
        starts = np.cumsum(sizes) - sizes
        spans = dict(zip([*self.inputs, *self.layers], map(range, starts, starts + sizes), strict=True))
        sources = np.zeros((len(layers), sum(len(span[::WORD]) for span in spans.values()), 2), np.uint32)
        for own, layer in zip(sources, self.layers.values(), strict=True):
            runs = [
                (at, min(spans[one].stop - at, WORD)) for one in layer.inputs for at in spans[one][::WORD]
            ]
            own[: len(runs)] = runs
        floors = np.array([-math.inf if layer.outputs else 0 for layer in self.layers.values()], np.float32)
        return Executor(np.zeros(sum(sizes) + WORD, "f4"), sources, starts[-len(layers) :], floors)


@kernel
def run_layers(layers: tuple[np.ndarray, ...], executor: Executor, first: int) -> int:
    """Run the layers from `first` to the next that is not hidden. Returns where its outputs begin."""
    for index in range(first, len(layers)):
        out = executor.signals[executor.starts[index] :]
        _multiply(layers[index], executor.signals, executor.sources[index], out)
        floor = executor.floors[index]
        for unit in range(layers[index].shape[1]):
            out[unit] = max(out[unit], floor)
        if floor < 0:
            break
    return executor.starts[index]


@part
def _multiply(w: np.ndarray, signals: np.ndarray, sources: np.ndarray, out: np.ndarray) -> None:
    """out = [the signals that `sources` lists, 1] @ w."""
    units = w.shape[1]
    if units >= LANES:
        for first in range(0, units, 2 * LANES):  # the last blocks overlap those before
            low, high = u32(min(first, units - LANES)), u32(min(first + LANES, units - LANES))
            _multiply_blocks(w, signals, sources, low, high, out)
        return
    for unit in range(units):
        total, row = w[-1, unit], 0
        for start, count in sources:
            for index in range(count):
                total += signals[start + index] * w[row + index, unit]
            row += count
        out[unit] = total


@part
def _multiply_blocks(
    w: np.ndarray, signals: np.ndarray, sources: np.ndarray, low: int, high: int, out: np.ndarray
) -> None:
    """Fill the LANES units from `low`, and those from `high`. Most signals are 0, and are skipped."""
    lows, highs, row = load(w[-1][low:], 0), load(w[-1][high:], 0), 0
    for start, count in sources:
        if not count:
            break
        live = nonzero_lanes(load_word(signals[start:], 0)) & ~np.uint64(0) >> np.uint64(WORD - count)
        while live:
            index = lowest_bit(live)
            live &= live - np.uint64(1)
            signal, weights = splat(signals[u32(start + index)]), w[u32(row + index)]
            lows, highs = lows + signal * load(weights[low:], 0), highs + signal * load(weights[high:], 0)
        row += count
    store(out[low:], 0, lows)
    store(out[high:], 0, highs)


@kernel
def sample_softmax(logits: np.ndarray, stream: np.ndarray, game: int) -> tuple[int, float]:
    """A choice k, drawn with p = exp(logits[k]) / sum(exp(logits)), and p. It overwrites `logits`."""
    top, total = logits[0], f32(0.0)
    for logit in logits:
        top = max(top, logit)
    for choice in range(len(logits)):
        logits[choice] = math.exp(logits[choice] - top)
        total += logits[choice]
    chosen = quantile_index(logits, uniform(stream, game) * total)
    return chosen, logits[chosen] / total

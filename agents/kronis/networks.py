"""The networks of Kronis et al., section 3.3: two sigmoid layers, squared error, weight decay and BFGS."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

HIDDEN_SIZES = tuple(range(5, 55, 5))
FOLDS = 10
WEIGHT_DECAY = 0.5  # on the summed squares of weights, against those of errors; with less, the units saturate
FIRST_SPREAD = 0.1
ITERATIONS = 150


class Network(NamedTuple):
    """The last row of each layer is its bias."""

    hidden: np.ndarray  # (inputs + 1, units)
    output: np.ndarray  # (units + 1, outputs)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(..., outputs). Unlike a matrix product, `einsum` rounds alike whatever the batch size."""
        for layer in self:
            inputs = _sigmoid(np.einsum("...i,io->...o", inputs, layer[:-1]) + layer[-1])
        return inputs


def _sigmoid(values: np.ndarray) -> np.ndarray:
    """Overwrites `values`."""
    values *= 0.5
    np.tanh(values, out=values)
    values += 1.0
    values *= 0.5
    return values


def _unpack(weights: np.ndarray, inputs: int, outputs: int) -> Network:
    units = (len(weights) - outputs) // (inputs + 1 + outputs)
    hidden, output = np.split(weights, [(inputs + 1) * units])
    return Network(hidden.reshape(inputs + 1, units), output.reshape(units + 1, outputs))


def loss_and_gradient(
    weights: np.ndarray, inputs: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    hidden, output = _unpack(weights.astype(inputs.dtype), inputs.shape[1], targets.shape[1])
    units = _sigmoid(inputs @ hidden[:-1] + hidden[-1])
    answers = _sigmoid(units @ output[:-1] + output[-1])
    errors = answers - targets
    at_output = 2 * errors * answers * (1 - answers)
    at_hidden = at_output @ output[:-1].T
    at_hidden *= units
    at_hidden *= 1 - units
    ones = np.ones(len(inputs), inputs.dtype)
    parts = (inputs.T @ at_hidden, ones @ at_hidden, units.T @ at_output, ones @ at_output)
    gradient = np.concatenate([piece.ravel() for piece in parts]) + 2 * WEIGHT_DECAY * weights
    return float(np.square(errors).sum(dtype=np.float64) + WEIGHT_DECAY * weights @ weights), gradient


def fit_network(
    inputs: np.ndarray, targets: np.ndarray, units: int, seed: int, iterations: int = ITERATIONS
) -> Network:
    from scipy.optimize import minimize

    count = (inputs.shape[1] + 1) * units + (units + 1) * targets.shape[1]
    weights = np.random.default_rng(seed).normal(0.0, FIRST_SPREAD, count)
    # Starting at the base rates keeps a rare choice from sticking at zero, where no gradient is left.
    rates = (targets.sum(axis=0) + 1) / (len(targets) + 2)
    weights[-len(rates) :] = np.log(rates / (1 - rates))
    options = {"maxiter": iterations}
    found = minimize(loss_and_gradient, weights, (inputs, targets), "L-BFGS-B", jac=True, options=options)
    return _unpack(found.x.astype(np.float32), inputs.shape[1], targets.shape[1])


def cross_validate(inputs: np.ndarray, targets: np.ndarray, units: int, folds: int, seed: int) -> float:
    """The held-out root mean squared error, as in their table 2.

    Each fold is a run of consecutive rows, since neighbouring steps of a round are near copies.
    """
    squares = 0.0
    for held in np.array_split(np.arange(len(inputs)), folds):
        network = fit_network(np.delete(inputs, held, axis=0), np.delete(targets, held, axis=0), units, seed)
        squares += float(np.square(network(inputs[held]) - targets[held]).sum())
    return float(np.sqrt(squares / targets.size))

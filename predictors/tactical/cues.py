"""Circumstantial evidence: what the run of a round says about zones where nobody has been sensed.

A smoke comes before an attack, teammates gather where they expect one, and opponents keep together
or apart. The filter's chain knows none of that. Here a log-linear model gives each zone z a factor, the
tilt, that multiplies each hidden opponent's posterior:

    trace_c(z) = max(fading_c trace_c(z), sqrt(cue_c(z)))
    logit(z) = sum_r,c (shared[r, c] . gates) (trace_c @ spreads[r])(z) + (traces[PLACED], 1) . placed[:, z]
    x(z) = logit(z) - the mean logit under the hidden opponents' posterior
    tilt(z) = exp(x / sqrt(1 + (x / MAX_LOG_TILT)^2))

The shared weights belong to no place, so few rounds are enough to fit them. The weights by place add
what more rounds can teach.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.bits import unpack
from ..._base.compiled import part
from ..._base.intrinsics import accessors
from ...maps import GameMap
from ...maps.game_map import ZONES

load_zones, store_zones, splat_zones = accessors(ZONES)

# What is noted by zone at each step: teammates who are there, flashed or just killed; opponents who
# are sighted or just killed; and the filter's own posterior, which the weights may sharpen or temper.
MATE, BLINDED, LOST, SEEN, SIGHTED, KILLED, SMOKE, PLANTED, DROPPED = range(9)
HIDDEN, HIDDEN_LOG, ENGAGED, USUAL = range(9, 13)
CUES = 13
# Each trace is a cue and its half-life in seconds.
TRACES = (
    *((cue, 0.0) for cue in (MATE, SIGHTED, PLANTED, DROPPED, HIDDEN, HIDDEN_LOG, ENGAGED, USUAL)),
    *((cue, 4.0) for cue in (MATE, LOST, SIGHTED, KILLED, BLINDED)),
    *((cue, 30.0) for cue in (MATE, LOST, SIGHTED, KILLED)),
    (SEEN, 1.5),
    (SEEN, 12.0),
    (SMOKE, 20.0),
)
TRACE_CUE = np.array([cue for cue, _ in TRACES])
HIDDEN_TRACE = TRACES.index((HIDDEN, 0.0))
PLACED = np.array([HIDDEN_TRACE, TRACES.index((SEEN, 12.0))])  # the traces with a weight for each two zones
SPREADS = 4  # not at all, near, far, and along lines of sight
GATES = 8  # numbers that sum up the round, on which every weight depends linearly
FAINT = 1e-3  # a fainter trace is dropped
MAX_LOG_TILT = 3.0  # nats; the tilt levels off here, so that unusual play cannot overrule the filter

BATCH_SIZE, ADAM_STEPS = 256, 160
# Of the weights that all places share, and of those by place.
LEARNING_RATES = 0.02, 0.01
L2_PENALTIES = 0.2, 10.0  # divided by the number of rounds


class Weights(NamedTuple):
    shared: np.ndarray  # (SPREADS, traces, GATES) f4, the same at every place
    placed: np.ndarray  # (PLACED * ZONES + 1, ZONES) f4; the last row is the bias


class Examples(NamedTuple):
    """Training examples for the cues: steps of rounds that the filter was not fitted on."""

    traces: np.ndarray  # (steps, traces, ZONES)
    gates: np.ndarray  # (steps, GATES)
    hidden: np.ndarray  # (steps, slots, ZONES) the filter's belief about each hidden opponent
    truth: np.ndarray  # (steps, ZONES) how many hidden opponents were there


@lru_cache(maxsize=4)
def spread_tables(game_map: GameMap) -> np.ndarray:
    """Return (SPREADS, ZONES, ZONES) smoothing kernels: how much of one zone's trace reaches each other."""
    zones = len(game_map.zone_centers)
    walk = game_map.distance[np.ix_(game_map.zone_centers, game_map.zone_centers)].astype(np.float32)
    walk /= max(np.sort(walk, axis=1)[:, :5].mean(), 1.0)
    members = np.eye(zones, dtype=np.float32)[game_map.zone]
    members /= np.maximum(members.sum(axis=0), 1)
    in_view = np.stack(
        [unpack(game_map.sight[column > 0], game_map.n_cells).sum(axis=0) for column in members.T]
    )
    in_view = members.max(axis=0)[:, None] * (in_view @ members)
    tables = np.zeros((SPREADS, ZONES, ZONES), np.float32)
    tables[:, :zones, :zones] = (
        np.eye(zones),
        np.exp(-((walk / 1.25) ** 2)),
        np.exp(-((walk / 3.75) ** 2)),
        np.sqrt(in_view),
    )
    return np.where(tables > FAINT, tables, 0)


def trace_fading(step: float) -> np.ndarray:
    """Return (traces,): the share of each trace that outlasts `step` seconds: 0.5^(step / half-life)."""
    return np.array([0.5 ** (step / life) if life else 0.0 for _, life in TRACES], np.float32)


@part
def set_gates(
    gates: np.ndarray, time: float, planted: bool, mates: float, opponents: float, engaged: float
) -> None:
    """Fill `gates`, (GATES,). `time` is in seconds, and `mates` and `opponents` are the shares alive."""
    time = max(time, 0.0)
    gates[0], gates[1], gates[2], gates[3] = (
        1.0,
        math.exp(-time / 15),
        min(time, 40) / 30,
        min(time, 120) / 60,
    )
    gates[4], gates[5], gates[6], gates[7] = planted, mates, opponents, engaged


@part
def leave_traces(cues: np.ndarray, fading: np.ndarray, steps: int, traces: np.ndarray) -> None:
    """Fade one game's traces, and refresh them from this step's cues, (CUES, ZONES)."""
    for trace in range(len(traces)):
        kept = fading[trace]
        for _ in range(steps - 1):
            kept *= fading[trace]
        row, fresh = traces[trace], cues[TRACE_CUE[trace]]
        for zone in range(len(row)):
            faded = row[zone] * kept
            row[zone] = max(faded if faded > np.float32(FAINT) else np.float32(0), np.sqrt(fresh[zone]))


@part
def weigh_traces(
    weights: Weights, spreads: np.ndarray, gates: np.ndarray, traces: np.ndarray, tilt: np.ndarray
) -> None:
    """Fill `tilt`, (ZONES,), from one game's `traces`, (traces, ZONES), by the module's equations."""
    logit = load_zones(weights.placed, len(PLACED) * ZONES)
    for index in range(len(PLACED)):
        row = traces[PLACED[index]]
        for zone in range(ZONES):
            logit = logit + load_zones(weights.placed, index * ZONES + zone) * splat_zones(row[zone])
    for spread in range(SPREADS):
        mixed = splat_zones(0.0)
        for trace in range(len(traces)):
            weight = np.float32(0)
            for gate in range(GATES):
                weight += weights.shared[spread, trace, gate] * gates[gate]
            mixed = mixed + load_zones(traces, trace) * splat_zones(weight)
        store_zones(tilt, 0, mixed)
        logit = logit if spread else logit + mixed
        for zone in range(ZONES if spread else 0):
            logit = logit + load_zones(spreads, spread * ZONES + zone) * splat_zones(tilt[zone])
    store_zones(tilt, 0, logit)
    middle, total = np.float32(0), np.float32(1e-20)
    for zone in range(ZONES):
        hidden = traces[HIDDEN_TRACE, zone] * traces[HIDDEN_TRACE, zone]
        middle += hidden * tilt[zone]
        total += hidden
    for zone in range(ZONES):
        lead = tilt[zone] - middle / total
        tilt[zone] = math.exp(lead / np.sqrt(np.float32(1) + lead * lead / np.float32(MAX_LOG_TILT**2)))


def no_weights() -> Weights:
    shapes = (SPREADS, len(TRACES), GATES), (len(PLACED) * ZONES + 1, ZONES)
    return Weights(*(np.zeros(shape, np.float32) for shape in shapes))


def fit_weights(examples: Examples, spreads: np.ndarray, rounds: int) -> Weights:
    """Maximise the L2-penalised likelihood of the true zones, by Adam on standardised, smoothed features."""
    if not len(examples.truth):
        return no_weights()
    generator = np.random.default_rng(0)
    some = examples.traces[generator.integers(len(examples.traces), size=BATCH_SIZE)]
    scale = np.stack([(some @ table).std(axis=(0, 2)) for table in spreads])[..., None] + np.float32(0.05)
    centring = np.eye(GATES, dtype=np.float32)
    centring[0, 1:] = -examples.gates[:, 1:].mean(axis=0)
    inward, outward = np.kron(np.eye(len(PLACED), dtype="f4"), spreads[1]), spreads[1] + 0.3 * spreads[2]
    inward = np.vstack([inward, -examples.traces[:, PLACED].mean(axis=0).ravel() @ inward])

    def expand(shared: np.ndarray, placed: np.ndarray) -> Weights:
        return Weights(shared @ centring.T / scale, inward @ placed @ outward)

    values, first_moments, second_moments = (
        [no_weights().shared, no_weights().placed[:-1]] for _ in range(3)
    )
    for count in range(1, ADAM_STEPS + 1):
        chosen = generator.integers(len(examples.traces), size=BATCH_SIZE)
        by = loss_gradient(expand(*values), spreads, Examples(*(array[chosen] for array in examples)))
        gradients = by.shared @ centring / scale, inward.T @ by.placed @ outward.T
        schedule = (1 - count / ADAM_STEPS) * math.sqrt(1 - 0.99**count) / (1 - 0.9**count)
        for value, gradient, first, second, learning_rate, penalty in zip(
            values, gradients, first_moments, second_moments, LEARNING_RATES, L2_PENALTIES, strict=True
        ):
            gradient += 2 * penalty / rounds * value
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            value -= learning_rate * schedule * first / (np.sqrt(second) + 1e-6)
    return expand(*values)


def loss_gradient(weights: Weights, spreads: np.ndarray, batch: Examples) -> Weights:
    """Return the gradient of -sum truth(z) log density(z) / sum truth(z), for the tilted density."""
    steps, flat = len(batch.gates), spreads.reshape(-1, ZONES)
    gated = (batch.gates @ weights.shared.reshape(-1, GATES).T).reshape(steps, SPREADS, -1)
    placed = np.pad(batch.traces[:, PLACED].reshape(steps, -1), ((0, 0), (0, 1)), constant_values=1)
    logit = (gated @ batch.traces).reshape(steps, -1) @ flat + placed @ weights.placed
    tilted, by_lead = tilt_beliefs(logit, batch)
    density = tilted.sum(axis=1)
    ratio = batch.truth / (density + 1e-5)
    by_lead *= ((tilted @ ratio[..., None]) * tilted).sum(axis=1) - ratio * density
    by_logit = (by_lead - _hidden_shares(batch) * by_lead.sum(axis=1, keepdims=True)) / batch.truth.sum()
    by_gated = (by_logit @ flat.T).reshape(steps, SPREADS, ZONES) @ batch.traces.transpose(0, 2, 1)
    by_shared = by_gated.reshape(steps, -1).T @ batch.gates
    return Weights(by_shared.reshape(weights.shared.shape), placed.T @ by_logit)


def tilt_beliefs(logit: np.ndarray, batch: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Tilt the hidden opponents' beliefs by (steps, ZONES) logits.

    Returns the beliefs, (steps, slots, ZONES), and the derivative d log tilt / dx, (steps, ZONES).
    """
    lead = logit - (logit * _hidden_shares(batch)).sum(axis=1, keepdims=True)
    easing = 1 / np.sqrt(1 + (lead / MAX_LOG_TILT) ** 2)
    tilted = batch.hidden * np.exp(lead * easing)[:, None]
    return tilted / (tilted.sum(axis=2, keepdims=True) + 1e-20), easing * easing * easing


def _hidden_shares(batch: Examples) -> np.ndarray:
    hidden = batch.traces[:, HIDDEN_TRACE] ** 2
    return hidden / (hidden.sum(axis=1, keepdims=True) + 1e-20)

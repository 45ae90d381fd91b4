"""From observations to a learned bot's inputs and actions: in play, and along logged episodes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._base.buffers import check_buffers
from ..._base.compiled import i64, kernel, part, pinned
from ..._base.intrinsics import prefetch_row
from ...games.engine.actions import DIRECTION, DIRECTIONS, SIZES, SPEED, TURN
from ...games.engine.reading import ALIVE
from ...senses.scene import Record
from ..network import Executor, run_layers, sample_softmax
from ..perception.memory import forget
from . import inputs as layout
from .fields import MOVING, TURNING, load, splat, store
from .inputs import FOURIER, FOURIER_AT, HARMONICS, MASK_AT, TRUNK_PARTS, TRUNK_STARTS, Inputs, InputTables
from .network import FIELD_WEIGHTS_AT, NETWORK
from .plans import Plans, draw_plan
from .weighing import embed_place, weigh_fields

TRUNK, DIRECTION_HEAD, TURN_HEAD = NETWORK.stages
Layers = tuple[np.ndarray, ...]


class LearnedPolicy:
    """A learned bot at play in a batch of games. `fresh` (games,) marks, in place, where a round begins.

    Attributes:
        inputs: (games, players, ...) what the network took in at the last call; stale for the dead.
        log_chances: (games, players) the log-probabilities of the actions that it then drew.

    Assign arrays of your own to both, such as a step of a rollout, and the next call fills those.
    """

    def __init__(self, bot: Any, tables: InputTables, stream: np.ndarray, fresh: np.ndarray) -> None:
        self.bot, self.tables, self.stream, self.fresh = bot, tables, stream, fresh
        self.executor = NETWORK.executor(bot.weights[1:])
        self.memory: np.ndarray = np.zeros((0, 0), layout.RECORD)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows, shape, bot = np.ascontiguousarray(observations, np.float32), observations.shape[:2], self.bot
        if self.memory.shape != shape:
            self.memory, self.inputs = np.zeros(shape, layout.RECORD), layout.empty_inputs(*shape)
            self.log_chances = np.zeros(shape, np.float32)
            self._like = [(one.shape, one.dtype) for one in (*self.inputs, self.log_chances)]
        check_buffers(("values", "fields", "log_chances"), (*self.inputs, self.log_chances), self._like)
        actions = np.zeros((*shape, len(SIZES)), np.int64)
        network = bot.weights.places, bot.weights[1:], self.executor, bot.plans, self.tables
        state = self.fresh, self.memory, self.stream, Inputs(*self.inputs)
        play_learned(rows, *(network + state), actions, self.log_chances)
        return actions


@pinned
def play_learned(
    rows: np.ndarray,
    places: np.ndarray,
    layers: Layers,
    executor: Executor,
    plans: Plans,
    tables: InputTables,
    fresh: np.ndarray,
    memory: np.ndarray,
    stream: np.ndarray,
    inputs: Inputs,
    actions: np.ndarray,
    log_probs: np.ndarray,
) -> None:
    for game in range(len(rows)):
        if fresh[game]:
            draw_plan(plans, rows[game], memory[game], stream, game)
        for mate in range(rows.shape[1]):
            row, me, action = rows[game, mate], memory[game, mate], actions[game, mate]
            own, probability = Inputs(inputs.values[game, mate], inputs.fields[game, mate]), 1.0
            if fresh[game]:
                _begin_round(me)
            if row[ALIVE] <= 0:
                continue
            prefetch_row(own.values)
            prefetch_row(own.fields)
            layout.put_situation(row, me, tables, own.values)
            embed_place(places, own.values, executor.signals[FOURIER_AT:])
            logits = executor.signals[_run(layers, executor, i64(TRUNK), own.values) :]
            for choice in range(layout.TRUNK_CHOICES):
                logits[choice] = logits[choice] if own.values[MASK_AT + choice] else -math.inf
            for index, chosen in enumerate(TRUNK_PARTS):
                first, stop = TRUNK_STARTS[index], TRUNK_STARTS[index + 1]
                action[chosen], p = sample_softmax(logits[first:stop], stream, game)
                probability *= p
            layout.put_speed(row, action, me, tables, own)
            if action[SPEED]:
                logits = executor.signals[_run(layers, executor, i64(DIRECTION_HEAD), own.values) :]
                _add_terms(logits, i64(MOVING), own.values, own.fields[: layout.TURN_AT])
                action[DIRECTION], p = sample_softmax(logits[:DIRECTIONS], stream, game)
                probability *= p
            layout.put_move(row, action, me, tables, own)
            logits = executor.signals[_run(layers, executor, i64(TURN_HEAD), own.values) :]
            _add_terms(logits, i64(TURNING), own.values, own.fields[layout.TURN_AT :])
            action[TURN], p = sample_softmax(logits[:DIRECTIONS], stream, game)
            log_probs[game, mate] = math.log(probability * p)


@part
def _begin_round(me: Record) -> None:
    forget(me)
    me.entry = -1


@part
def _run(layers: Layers, executor: Executor, first: int, values: np.ndarray) -> int:
    for index in range(FOURIER_AT):
        executor.signals[index] = values[index]
    return run_layers(layers, executor, first)


@part
def _add_terms(out: np.ndarray, kind: int, values: np.ndarray, fields: np.ndarray) -> None:
    """Make logits of the first of a head's outputs, by the formula in `network.py`."""
    logits = load(out, 0) + weigh_fields(out[FIELD_WEIGHTS_AT:], fields)
    for n in range(HARMONICS):  # turn the world's Fourier coefficients into the player's frame
        a, b = out[DIRECTIONS + n], out[DIRECTIONS + HARMONICS + n]
        cosine, sine = values[FOURIER_AT + n], values[FOURIER_AT + HARMONICS + n]
        a, b = splat(a * cosine + b * sine), splat(b * cosine - a * sine)
        logits = logits + (a * load(FOURIER[kind], n) + b * load(FOURIER[kind], HARMONICS + n))
    store(out, 0, logits)


@kernel
def reread(rows: np.ndarray, actions: np.ndarray, me: Record, tables: InputTables, inputs: Inputs) -> None:
    """Fill `inputs` along one living player's steps. A choice that is masked becomes 0."""
    _begin_round(me)
    for at in range(len(rows)):
        action, own = actions[at], Inputs(inputs.values[at], inputs.fields[at])
        layout.put_situation(rows[at], me, tables, own.values)
        for index, chosen in enumerate(TRUNK_PARTS):
            action[chosen] *= own.values[MASK_AT + TRUNK_STARTS[index] + action[chosen]] > 0
        layout.put_speed(rows[at], action, me, tables, own)
        layout.put_move(rows[at], action, me, tables, own)

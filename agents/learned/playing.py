"""From observations to a learned bot's inputs and actions: in play, and along logged episodes."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from ..._base.compiled import kernel, pinned
from ...games.engine.actions import DIRECTION, DIRECTIONS, SIZES, SPEED, SPEEDS, TURN
from ...games.engine.observation import MATES
from ...senses.scene import Record
from ..reading import ALIVE
from ..watching import BINS
from .features import PLAIN, PLAIN_PARTS, PLAIN_STARTS, put_features, put_offers
from .fields import MOVES, TURN_AT, TURNING, put_aim_fields, put_move_fields, put_turn_fields
from .inputs import CUES_AT, OFFERS_AT, SPEED_AT, WAVES_AT, Inputs, empty_inputs, put_place
from .memory import MEMORY, forget, note_action, recall
from .network import Weights, draw, run_head, run_trunk, workspace
from .plans import Plans, draw_plan
from .terrain import Terrain


class Lookout(NamedTuple):
    """What turns observations into inputs, for one thread."""

    terrain: Terrain
    square: np.ndarray  # as `put_place` takes it
    step: float
    mates: np.ndarray  # scratch
    bins: np.ndarray  # scratch


def make_lookout(terrain: Terrain, square: np.ndarray, step: float) -> Lookout:
    return Lookout(terrain, square, float(step), np.zeros(MATES, np.int64), np.zeros(BINS, np.float32))


class Brain(Protocol):
    weights: Weights
    plans: Plans


class Playing:
    """A learned bot at play in a batch of games. `fresh` (games,) marks, in place, where a round begins.

    Attributes:
        inputs: (games, players, ...) what the network took in at the last call; stale for the dead.
        log_chances: (games, players) of the actions that it then drew.
    """

    def __init__(self, bot: Brain, lookout: Lookout, stream: np.ndarray, fresh: np.ndarray) -> None:
        self.bot, self.lookout, self.stream, self.fresh = bot, lookout, stream, fresh
        self.memory: np.ndarray = np.zeros((0, 0), MEMORY)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows, shape, bot = np.ascontiguousarray(observations, np.float32), observations.shape[:2], self.bot
        if self.memory.shape != shape:
            self.memory, self.inputs = np.zeros(shape, MEMORY), empty_inputs(*shape)
            self.log_chances, self.space = np.zeros(shape, np.float32), workspace(bot.weights)
        actions = np.zeros((*shape, len(SIZES)), np.int64)
        state = (self.fresh, self.memory, self.stream, self.space)
        play_learned(
            rows, bot.weights, bot.plans, self.lookout, *state, self.inputs, actions, self.log_chances
        )
        return actions


@kernel
def _take_in(row: np.ndarray, me: Record, lookout: Lookout, values: np.ndarray, fields: np.ndarray) -> None:
    recall(row, me, lookout.terrain, lookout.step)
    put_features(values, row, me, lookout.terrain, lookout.mates)
    put_place(values, me, lookout.square)
    put_offers(values[OFFERS_AT:], row, me, lookout.terrain)
    put_move_fields(fields, row, values, me, lookout.terrain, lookout.mates)


@kernel
def _take_in_speed(speed: int, me: Record, lookout: Lookout, values: np.ndarray, fields: np.ndarray) -> None:
    for choice in range(len(SPEEDS)):
        values[SPEED_AT + choice] = choice == speed
    put_aim_fields(fields, speed, me, lookout.terrain, lookout.step)


@kernel
def _take_in_move(
    row: np.ndarray, action: np.ndarray, me: Record, lookout: Lookout, values: np.ndarray, fields: np.ndarray
) -> None:
    terrain, step = lookout.terrain, lookout.step
    put_turn_fields(fields[TURN_AT:], values[CUES_AT:], row, action, me, terrain, step, lookout.bins)
    note_action(action, me, step)


@pinned
def play_learned(
    rows: np.ndarray,
    weights: Weights,
    plans: Plans,
    lookout: Lookout,
    fresh: np.ndarray,
    memory: np.ndarray,
    stream: np.ndarray,
    space: np.ndarray,
    inputs: Inputs,
    actions: np.ndarray,
    log_chances: np.ndarray,
) -> None:
    for game in range(len(rows)):
        if fresh[game]:
            draw_plan(plans, rows[game], memory[game], stream, game)
        for mate in range(rows.shape[1]):
            row, me, action = rows[game, mate], memory[game, mate], actions[game, mate]
            values, fields, chance = inputs.values[game, mate], inputs.fields[game, mate], 1.0
            if fresh[game]:
                forget(me)
            if row[ALIVE] <= 0:
                continue
            _take_in(row, me, lookout, values, fields)
            run_trunk(weights, values, space)
            for choice in range(PLAIN):
                space[2, choice] = space[2, choice] if values[OFFERS_AT + choice] else -math.inf
            for index in range(len(PLAIN_PARTS)):
                logits = space[2, PLAIN_STARTS[index] : PLAIN_STARTS[index + 1]]
                action[PLAIN_PARTS[index]], its = draw(logits, stream, game)
                chance *= its
            _take_in_speed(action[SPEED], me, lookout, values, fields)
            if action[SPEED]:
                cues = values[SPEED_AT:CUES_AT]
                run_head(weights.move, weights.move_out, int(MOVES), cues, values, fields[:TURN_AT], space)
                action[DIRECTION], its = draw(space[2, :DIRECTIONS], stream, game)
                chance *= its
            _take_in_move(row, action, me, lookout, values, fields)
            cues = values[CUES_AT:WAVES_AT]
            run_head(weights.turn, weights.turn_out, int(TURNING), cues, values, fields[TURN_AT:], space)
            action[TURN], its = draw(space[2, :DIRECTIONS], stream, game)
            log_chances[game, mate] = math.log(chance * its)


@kernel
def reread(
    rows: np.ndarray, actions: np.ndarray, memory: np.ndarray, lookout: Lookout, inputs: Inputs
) -> None:
    """Fill `inputs` along one living player's steps. A choice that is not on offer becomes 0."""
    me = memory[0]
    forget(me)
    for at in range(len(rows)):
        action, values, fields = actions[at], inputs.values[at], inputs.fields[at]
        _take_in(rows[at], me, lookout, values, fields)
        for index in range(len(PLAIN_PARTS)):
            part = PLAIN_PARTS[index]
            action[part] *= values[OFFERS_AT + PLAIN_STARTS[index] + action[part]] > 0
        _take_in_speed(action[SPEED], me, lookout, values, fields)
        _take_in_move(rows[at], action, me, lookout, values, fields)

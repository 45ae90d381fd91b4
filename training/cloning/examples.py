"""What cloning takes from demonstrations: how well each intent explains each action, and the guides."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.progress import progress
from ..._base.streams import game_seeds, streams
from ...agents.policy import intents
from ...agents.policy import memory as seen
from ...agents.policy.actions import list_outcomes
from ...agents.policy.guides import FRAME, REMEMBERED, index_guides
from ...agents.policy.inputs import ALERT_SECONDS, OWN_PAST, Squad, make_squad, no_watch, perceive
from ...agents.policy.intents import CHOICES, PACES, SIGHTS, WAYS
from ...agents.watching import Watch, make_watch
from ...envs.batch import BatchEnv
from ...envs.reenacting import Moment, reenact
from ...games.defuse.bomb import T
from ...games.defuse.game import Defuse
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine import actions as parts
from ...maps import GameMap
from ...rounds.sequence import Rounds
from ...rounds.types import Event, Round, wrap_degrees
from ..settings import MOST_ROUNDS

BATCH_ROUNDS = 128
CALM_SHARE = 0.25  # of the steps far from opponents and the bomb, which are many and alike
MOVE_SPREAD, TURN_SPREAD = 40.0, 10.0  # units a second, and degrees, by which an action may miss its intent
UNEXPLAINED = 1e-3  # the likelihood of an action under any intent, at least
ITEM_OF_USE = np.zeros(parts.SIZES[parts.USE], np.int64)
ITEM_OF_USE[[parts.INTERACT, parts.SMOKE_FAR, parts.FLASH]] = (
    intents.WORK_ON_BOMB,
    intents.FAR_SMOKE,
    intents.FLASHBANG,
)


class Examples(NamedTuple):
    """Steps of logged players. An intent is never logged, so each has the likelihood of the action taken."""

    inputs: np.ndarray  # (steps, INPUTS)
    offers: np.ndarray  # (steps, CHOICES)
    moves: np.ndarray  # (steps, WAYS, PACES)
    fits: np.ndarray  # (steps, CHOICES) for the heads that are judged one by one
    match: np.ndarray  # (steps,) an index into `Rounds.matches`


def prepare(
    game_map: GameMap, rounds: Rounds, belief: Any, rules: Rules, seed: int
) -> tuple[Examples, np.ndarray]:
    """The examples of `rounds`, and their tracks as frames for guides."""
    rng, matches = np.random.default_rng(seed), list(rounds.matches)
    rounds = rounds[np.sort(rng.permutation(len(rounds))[:MOST_ROUNDS]).tolist()]
    chart, examples, frames = seen.make_chart(game_map, rules), [], []
    for first in progress(range(0, len(rounds), BATCH_ROUNDS), "Replaying rounds to clone"):
        batch = rounds[first : first + BATCH_ROUNDS]
        watch = no_watch() if belief is None else make_watch(game_map, 2 * len(batch))
        reader = _Reader(
            chart, np.array([_plan(game_map, chart, one) for one in batch], seen.PLAN), watch, rng
        )
        match = np.repeat([matches.index(one.match) for one in batch], 2)
        env = BatchEnv(Defuse, len(batch), game_map, belief, rules=rules)
        for moment in reenact(env, batch):
            for side, side_belief in enumerate(env.shards[0].beliefs_by_side):
                if side_belief:
                    watch.density[side::2] = side_belief.belief.density()
            examples.append(reader.read(moment, match))
        frames.append(reader.frames(first))
    return Examples(*map(np.concatenate, zip(*examples, strict=True))), np.concatenate(frames, dtype=FRAME)


def _plan(game_map: GameMap, chart: seen.Chart, one: Round) -> tuple[int, float]:
    """In hindsight, when and for which site T went: that of the plant, or the nearest to where they ended."""
    plants = one.events[one.events["kind"] == Event.PLANT]
    places = plants["position"][:1] if len(plants) else one.position[-1, one.side == T]
    walks = game_map.distance[np.ix_(chart.sites, game_map.locate(places))].sum(axis=1)
    return int(walks.argmin()), float(plants["time"][0] if len(plants) else one.duration)


class _Reader:
    """Goes through a batch of rounds as players of a policy would. Each side of a round is a game."""

    def __init__(self, chart: seen.Chart, plans: np.ndarray, watch: Watch, rng: np.random.Generator) -> None:
        self.chart, self.plans, self.rng = chart, plans, rng
        self.squad = make_squad(streams(game_seeds(0, 2 * len(plans))), MAX_TEAM, watch)
        self.no_guides = index_guides(np.zeros(0, FRAME), len(chart.district))
        self.history: list[tuple[np.ndarray, ...]] = []

    def read(self, moment: Moment, match: np.ndarray) -> Examples:
        rows, actions, known = (
            part.reshape(-1, MAX_TEAM, *part.shape[2:])
            for part in (moment.observations, moment.actions, moment.known)
        )
        squad = self.squad
        perceive(rows, np.full(len(rows), not self.history), True, squad, self.chart, self.no_guides)
        squad.plans[T::2] = self.plans  # in place of the ones drawn at the start
        self.history.append((squad.bodies.copy(), known, actions[..., parts.FIRE] == parts.SPRAY))
        alert = squad.bodies["since_alert"] < ALERT_SECONDS
        eventful = alert | squad.bodies["on_duty"] | (rows[..., seen.CAN_WORK] > 0)
        kept = known & (eventful | (self.rng.random(known.shape) < CALM_SHARE))
        squad.inputs[..., OWN_PAST] = 0.0  # logs hold no intents
        moves, fits = _explain(rows, actions, squad, self.chart, kept)
        return Examples(squad.inputs[kept], squad.offers[kept], moves, fits, match[kept.nonzero()[0]])

    def frames(self, first_round: int) -> np.ndarray:
        bodies, known, sprays = (np.stack(part, axis=-1) for part in zip(*self.history, strict=True))
        frames = np.zeros(bodies.shape, FRAME)
        for name in REMEMBERED:
            frames[name] = bodies[name]
        frames["sprays"][..., 1:] = sprays[..., :-1]
        played = np.arange(len(bodies))[:, None, None] // 2
        frames["round"] = first_round + played
        frames["target"], frames["strike"] = self.plans["target"][played], self.plans["strike"][played]
        # A track ends where its player dies, or the log first loses them.
        tracked = np.logical_and.accumulate(known, axis=-1)
        frames["left"] = tracked.sum(axis=-1, keepdims=True) - tracked.cumsum(axis=-1)
        return frames[tracked]


def _explain(
    rows: np.ndarray, actions: np.ndarray, squad: Squad, chart: seen.Chart, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood of the kept players' actions under each intent."""
    angle = actions[..., parts.DIRECTION] * (2 * np.pi / parts.DIRECTIONS)
    velocity = parts.SPEEDS[actions[..., parts.SPEED]] * np.exp(1j * angle)
    shift = velocity * np.exp(1j * np.radians(squad.bodies["yaw"])) * chart.step
    ways, turns = np.zeros((*kept.shape, WAYS, 2), np.float32), np.zeros((*kept.shape, SIGHTS), np.float32)
    list_outcomes(rows, squad, chart, np.stack([shift.real, shift.imag], axis=-1), ways, turns)
    ways, actions = ways[kept], actions[kept]
    intended = np.minimum(PACES, ways[..., 1:] / chart.step) * np.exp(1j * np.radians(ways[..., :1]))
    moves = _bell(np.abs(intended - velocity[kept][:, None, None]) / MOVE_SPREAD)
    fits, steps = np.full((len(actions), CHOICES), UNEXPLAINED, np.float32), np.arange(len(actions))
    missed = wrap_degrees(turns[kept] - parts.TURNS[actions[:, parts.TURN], None])
    fits[:, intents.head_slice(intents.LOOK)] = _bell(missed / TURN_SPREAD)
    fits[steps, intents.ITEM_AT + ITEM_OF_USE[actions[:, parts.USE]]] = 1.0
    fits[:, intents.TRIGGER_AT] = 1.0  # a log cannot tell holding fire from missing the moment
    return moves, fits


def _bell(misses: np.ndarray) -> np.ndarray:
    return (np.exp(-0.5 * np.minimum(misses**2, 50.0)) + UNEXPLAINED).astype(np.float32)

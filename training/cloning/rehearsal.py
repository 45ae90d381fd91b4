"""Steps of play by the drill itself. Logs seldom hold the states that it leads to, and may hold no bomb."""

from __future__ import annotations

from typing import cast

import numpy as np

from ...agents.bot import Bot, Policy, Seat
from ...agents.policy.bot import Controller, PolicyBot
from ...agents.policy.inputs import OWN_PAST
from ...agents.policy.intents import FOLLOW_AT, HEAD_STARTS
from ...agents.policy.memory import ALIVE
from ...envs.batch import BatchEnv
from ...envs.options import Bots
from ...games.defuse.game import Defuse
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...maps import GameMap
from ..settings import TRAINING_SEEDS, Settings
from .drill import drill

ROLLOUTS = 4  # how long it lasts
LAPSES = 0.05  # the share of decisions at which a player does nothing, so that recoveries are seen too


def rehearse(
    game_map: GameMap, rules: Rules, bot: PolicyBot, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and offers at each decision, on either side against `scripted`."""
    pupil, games = _Pupil(bot, np.random.default_rng(settings.seed)), max(settings.games // 2, 1)
    pairings: list[Bots] = [{"t": pupil, "ct": "scripted"}, {"t": "scripted", "ct": pupil}]
    for bots in pairings:
        batch = BatchEnv(Defuse, games, game_map, rules=rules, bots=bots)
        batch.reset(seed=TRAINING_SEEDS + settings.seed)
        for _ in range(ROLLOUTS * settings.steps):
            batch.step(np.zeros((games, len(batch.agents), len(SIZES)), np.int64))
    inputs, offers = map(np.concatenate, zip(*pupil.seen, strict=True))
    inputs[:, OWN_PAST] = 0.0  # or the network would learn to repeat its last choice
    return inputs, offers


class _Pupil(Bot):
    def __init__(self, bot: PolicyBot, rng: np.random.Generator) -> None:
        self.bot, self.belief, self.senses, self.rng = bot, bot.belief, bot.senses, rng
        self.seen: list[tuple[np.ndarray, np.ndarray]] = []

    def start(self, seat: Seat) -> Policy:
        return _Drilled(self, seat)


class _Drilled(Controller):
    def __init__(self, pupil: _Pupil, seat: Seat) -> None:
        super().__init__(
            pupil.bot, seat.game_map, cast(Rules, seat.rules), seat.seeds, seat.view.fresh, seat.belief
        )
        self.pupil = pupil

    def decide(self) -> None:
        due = self.squad.due & (self.squad.inputs[..., ALIVE] > 0)
        inputs, offers = self.squad.inputs[due], self.squad.offers[due]
        rules, guided = drill(inputs, offers, len(self.bot.guides.order) > 0), offers[:, FOLLOW_AT + 1]
        chosen = np.column_stack(
            [guided & ~rules.own_way, guided & ~rules.own_gaze, rules.choices - HEAD_STARTS[2:]]
        )
        self.squad.bodies["intent"][self.squad.due] = 0
        self.squad.bodies["intent"][due] = chosen * (self.pupil.rng.random((len(chosen), 1)) > LAPSES)
        self.pupil.seen.append((inputs, offers))

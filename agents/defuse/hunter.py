"""`hunter`: scripted play that uses its belief, as Hladky proposes in section 7.3.

It looks where the likeliest threat would come into view, which also clears the likely cells first;
walks where that threat is high; attacks the site that it believes emptier; and rotates on the forecast.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._base.compiled import kernel
from ..._base.errors import InputError
from ...games.engine.actions import SPEED, TURN, WALK, turn_choice
from ...games.engine.threats import site_weights
from ...maps.ground import Ground
from ...senses import TeamView
from ..bot import NO_BELIEF, Bot, Policy, Seat
from ..steering import foresee, nearest_in_sight
from ..watching import Watch, greatest_threat, list_likely, make_watch
from .fighting import HURRY_FROM
from .plans import Team
from .scripted import ScriptedPolicy
from .tactics import Tactics

FORECAST_SECONDS = 4.0  # how far ahead it looks, and how often


class Hunter(Bot):
    name = "hunter"

    def __init__(self, belief: Any = "tactical") -> None:
        self.belief = NO_BELIEF if belief is None else belief

    def start(self, seat: Seat) -> Policy:
        if seat.belief is None:
            raise InputError("hunter needs a belief. Without one, it is `scripted`.")
        return HunterPolicy(seat)


class HunterPolicy(ScriptedPolicy):
    def __init__(self, seat: Seat, tactics: Tactics | None = None) -> None:
        super().__init__(seat, tactics)
        self.weights = site_weights(seat.game_map)
        self.team = self.team._replace(site_threat=np.zeros((len(seat.seeds), len(self.weights))))
        self.watch = make_watch(seat.game_map, len(seat.seeds))
        self.calls, self.period = 0, max(round(FORECAST_SECONDS / seat.rules.step), 1)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        assert self.seat.belief is not None
        if self.calls % self.period == 0:
            # Unlike a matrix product, einsum rounds the same way whatever the number of games.
            forecast = self.seat.belief.forecast(FORECAST_SECONDS)
            self.team.site_threat[:] = np.einsum("gc,sc->gs", forecast, self.weights)
        self.team.site_threat[self.seat.view.fresh] = 0.0
        self.calls += 1
        actions = super().__call__(observations)
        self.watch.density[:] = self.seat.belief.density()
        _heed_belief(self.seat.view, self.ground, self.watch, self.team, actions)
        return actions


@kernel
def _heed_belief(view: TeamView, ground: Ground, watch: Watch, team: Team, actions: np.ndarray) -> None:
    """Amend scripted actions. Players who see an opponent are already doing what they should."""
    for game in range(len(actions)):
        likely = list_likely(watch, game)
        unhurried = view.bomb_time[game] < 0 and view.time[game] < HURRY_FROM * team.round_seconds
        for mate in range(actions.shape[1]):
            if not view.alive[game, mate] or nearest_in_sight(view, game, mate) >= 0:
                continue
            action = actions[game, mate]
            x, y, cell, _ = foresee(action, view, game, mate, ground, team.step, team.top)
            target, threat = greatest_threat(watch, game, likely, cell)
            if threat > team.tactics.watch_mass:
                bearing = math.atan2(ground.centers[target, 1] - y, ground.centers[target, 0] - x)
                action[TURN] = turn_choice(math.degrees(bearing) - view.yaw[game, mate])
            if threat > team.tactics.careful_mass and unhurried:
                action[SPEED] = min(action[SPEED], WALK)

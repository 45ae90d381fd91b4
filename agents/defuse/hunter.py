"""`hunter`: scripted play that uses its belief, as Hladky proposes in section 7.3.

It looks where the likeliest threat would come into view, which also clears the likely cells first;
walks where that threat is high; attacks the site that it believes emptier; and rotates on the forecast.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.compiled import pinned
from ..._base.errors import InputError
from ...games.engine.actions import SMOKE_NEAR, SPEED, TURN, USE, WALK, turn_choice
from ...games.engine.threats import site_weights
from ...predictors.protocol import Belief
from ..bot import NO_BELIEF, Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import sense
from ..perception.watching import Watch, greatest_threat, list_likely, make_watch
from ..steering import foresee, turn_to
from .fighting import HURRY_FROM
from .plans import Team
from .scripted import make_team, play_scripted
from .tactics import Tactics

FORECAST_SECONDS = 4.0  # how far ahead it looks, and how often


class Hunter(Bot):
    name = "hunter"

    def __init__(self, belief: Any = "tactical") -> None:
        self.belief = NO_BELIEF if belief is None else belief

    def start(self, seat: Seat) -> Policy:
        if seat.belief is None:
            raise InputError("hunter needs a belief. Without one, it is `scripted`.")
        return _HunterPolicy(seat, seat.belief)


class _HunterPolicy(KernelPolicy):
    def __init__(self, seat: Seat, belief: Belief) -> None:
        self.belief, self.weights, games = belief, site_weights(seat.game_map), len(seat.seeds)
        self.team = make_team(seat, Tactics())._replace(site_threat=np.zeros((games, len(self.weights))))
        self.watch = make_watch(seat.game_map, games)
        self.calls, self.period = 0, max(round(FORECAST_SECONDS / seat.rules.step), 1)
        super().__init__(play_scripted, self.team)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if self.calls % self.period == 0:
            forecast = self.belief.forecast(FORECAST_SECONDS)
            # Unlike a matrix product, einsum rounds the same way whatever the number of games.
            self.team.site_threat[:] = np.einsum("gc,sc->gs", forecast, self.weights)
        self.team.site_threat[self.team.sensed.fresh] = 0.0
        self.calls += 1
        actions = super().__call__(observations)
        self.watch.density[:] = self.belief.density()
        _heed_belief(actions, self.team, self.watch)
        return actions


@pinned
def _heed_belief(actions: np.ndarray, team: Team, watch: Watch) -> None:
    """Amend scripted actions. Players who see an opponent or throw are already doing what they should."""
    for game in range(len(actions)):
        view, likely = team.sensed, list_likely(watch, game)
        unhurried = view.bomb_time[game] < 0 and view.time[game] < HURRY_FROM * team.round_seconds
        for mate, action in enumerate(actions[game]):
            me = sense(view, game, mate)
            if view.alive[game, mate] and me.target < 0 and action[USE] < SMOKE_NEAR:
                x, y, cell, _ = foresee(action, me, team.tables)
                entry, threat = greatest_threat(watch, game, likely, cell)
                if threat > team.tactics.watch_mass:
                    action[TURN] = turn_choice(turn_to(me, team.tables, entry, x, y))
                if threat > team.tactics.careful_mass and unhurried and not view.fires[game]:
                    action[SPEED] = min(action[SPEED], WALK)

"""`hunter`: scripted play that uses its belief, as Hladky proposes in section 7.3.

It looks where the likeliest threat would come into view, which also clears the likely cells first;
walks where that threat is high; attacks the site that it believes emptier; and rotates on the forecast.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.errors import InputError
from ..games.threats import site_weights
from .bot import Bot, Policy, Seat
from .scripted import ScriptedPolicy
from .tactics import Tactics

FORECAST_SECONDS = 4.0  # how far ahead it looks, and how often


class Hunter(Bot):
    name = "hunter"

    def __init__(self, belief: Any = "tactical") -> None:
        if belief is None:
            raise InputError("hunter needs a belief. Without one, it is `scripted`.")
        self.belief = belief

    def start(self, seat: Seat) -> Policy:
        return HunterPolicy(seat)


class HunterPolicy(ScriptedPolicy):
    def __init__(self, seat: Seat, tactics: Tactics | None = None) -> None:
        super().__init__(seat, tactics)
        self.weights = site_weights(seat.game_map)
        self.team = self.team._replace(site_threat=np.zeros((len(seat.seeds), len(self.weights))))
        self.calls, self.period = 0, max(round(FORECAST_SECONDS / seat.rules.step), 1)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        assert self.seat.belief is not None
        if self.calls % self.period == 0:
            # Unlike a matrix product, einsum rounds the same way whatever the number of games.
            forecast = self.seat.belief.forecast(FORECAST_SECONDS)
            self.team.site_threat[:] = np.einsum("gc,sc->gs", forecast, self.weights)
        self.team.site_threat[self.seat.view.fresh] = 0.0
        self.calls += 1
        return super().__call__(observations)

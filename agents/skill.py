"""What a bot takes in of its side's senses. `games/engine/aiming.py` has the rest of its skill."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base.streams import streams, uniforms
from ..senses import TeamView
from ..senses.view import empty_view
from .bot import Bot

LAPSES = 0.8  # the share of the steps in which a team of no skill neither listens nor notes what is empty
SHORTEST_MEMORY = 2.0  # seconds for which such a team remembers its last sighting
_HEARD = ["hears", *(name for name in TeamView._fields if name.startswith("sound"))]


def retention(skill: float) -> float:
    """The share of its usual time for which a bot keeps something in mind."""
    return 1 - LAPSES * (1 - skill)


class Attention:
    """Keeps `view`: the part of the `sensed` view that a bot of some skill and senses takes in."""

    def __init__(self, sensed: TeamView, bot: Bot, seeds: Sequence[np.random.SeedSequence]) -> None:
        self.sensed, self.view, self._stream = sensed, sensed.copy(), streams(seeds)
        self.skill, self.deaf = bot.skill, bot.senses == "sight"
        self._silence = empty_view(1, sensed.alive.shape[1], sensed.sighting_cell.shape[1], 1)

    def update(self) -> None:
        view, lapses = self.view, uniforms(self._stream, 1)[:, 0] < 1 - retention(self.skill)
        for own, sensed in zip(view, self.sensed, strict=True):
            own[...] = sensed
        for name in _HEARD:
            getattr(view, name)[lapses | self.deaf] = getattr(self._silence, name)
        if self.deaf:
            view.killed_with[:] = -1
        view.seen[lapses & (view.sightings == 0)] = 0
        forgotten = (view.time - view.last_sighting[:, 3]) * (1 - self.skill) ** 2 > SHORTEST_MEMORY
        view.last_sighting[forgotten] = -1

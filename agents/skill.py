"""The difficulty dial. It takes from what a team senses and keeps; `games/engine/aiming.py` has the hands."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.compiled import kernel
from .._base.errors import InputError
from .._base.streams import streams, uniform
from ..senses import TeamView
from ..senses.view import empty_view
from .bot import Bot

LAPSES = 0.8  # the share of the steps in which a team of no skill neither listens nor notes what is empty
SHORTEST_MEMORY = 2.0  # seconds for which such a team remembers its last sighting
_HEARD = [name for name in TeamView._fields if name.startswith("sound")]


def with_skill(bot: Bot, skill: Any) -> Bot:
    if isinstance(skill, bool) or not isinstance(skill, int | float | np.floating) or not 0 <= skill <= 1:
        raise InputError(f"skill is {skill!r}; it must be a number from 0 to 1.")
    dialled = copy.copy(bot)
    dialled.skill = float(skill)
    return dialled


def retention(skill: float) -> float:
    """The share of its usual time for which a bot keeps something in mind."""
    return 1 - LAPSES * (1 - skill)


class Attention:
    """`view` is what a team of some skill takes in of the `sensed` one. It never holds more."""

    def __init__(self, sensed: TeamView, skill: float, seeds: Sequence[np.random.SeedSequence]) -> None:
        self.sensed, self.skill, self.view, self._stream = sensed, skill, sensed.copy(), streams(seeds)
        self._silence = empty_view(1, sensed.alive.shape[1], sensed.sighting_cell.shape[1], 1)
        self._lapses = np.zeros(len(seeds), bool)

    def update(self) -> None:
        view, lapses = self.view, self._lapses
        for own, sensed in zip(view, self.sensed, strict=True):
            own[...] = sensed
        _draw(self._stream, 1 - retention(self.skill), lapses)
        for name in _HEARD:
            getattr(view, name)[lapses] = getattr(self._silence, name)
        view.seen[lapses & (view.sightings == 0)] = 0
        forgotten = (view.time - view.last_sighting[:, 3]) * (1 - self.skill) ** 2 > SHORTEST_MEMORY
        view.last_sighting[forgotten] = -1


@kernel
def _draw(stream: np.ndarray, chance: float, out: np.ndarray) -> None:
    for game in range(len(out)):
        out[game] = uniform(stream, game) < chance

"""`scripted` for deathmatch: it gathers weapons, hunts by ear, and chooses to stand, flee or chase."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.streams import streams
from ...games.deathmatch.spots import find_spots
from ...games.engine.map_tables import make_map_tables
from ...rounds.types import Weapon
from ..bot import Bot, KernelPolicy, Policy, Seat
from .fighter_tactics import MEMORY, USES, Fighters, fight

WEAPONS = tuple(weapon.name.lower() for weapon in Weapon if weapon != Weapon.OTHER)
PREFERENCES = (0.1, 0.4, 0.7, 1.0, 0.8)  # by weapon class
FAVOURITE = 1.5


class Fighter(Bot):
    """A character, whose settings may follow its name: "scripted(favourite=smg)".

    Args:
        favourite: a weapon class that it prefers to all others, rightly or not.
        aggression: from 0 to 1, its probability of chasing an equal opponent. More also flees less.
        alertness: from 0 to 1, its probability of pulling the trigger in a step with an opponent in sight.
    """

    name = "scripted"
    reads_belief = reads_seen_cells = False
    uses: tuple[str, ...] = ()  # the decisions that draw on opponent models

    def __init__(self, favourite: str | None = None, aggression: float = 0.5, alertness: float = 1.0) -> None:
        if favourite is not None and favourite not in WEAPONS:
            raise InputError(f"favourite is {favourite!r}; choose from {', '.join(WEAPONS)}.")
        for key, value in (("aggression", aggression), ("alertness", alertness)):
            if not isinstance(value, int | float) or not 0 <= value <= 1:
                raise InputError(f"{key} is {value!r}; it must be a number from 0 to 1.")
        self.favourite, self.aggression, self.alertness = favourite, float(aggression), float(alertness)

    def character(self) -> dict[str, Any]:
        """Its settings, by the names of their arguments."""
        return {"favourite": self.favourite, "aggression": self.aggression, "alertness": self.alertness}

    def start(self, seat: Seat) -> Policy:
        return FighterPolicy(seat, self)


class FighterPolicy(KernelPolicy):
    def __init__(self, seat: Seat, bot: Fighter) -> None:
        self.seat, shape, odds = seat, seat.view.alive.shape, np.clip(bot.aggression, 1e-6, 1 - 1e-6)
        self.success = np.zeros((*shape, len(seat.agents), len(WEAPONS)))
        self.memory = np.zeros(shape, MEMORY)
        self.memory["rival"] = -1
        preferences = np.log(np.where([name == bot.favourite for name in WEAPONS], FAVOURITE, PREFERENCES))
        world = seat.view, make_map_tables(seat.game_map, seat.rules), find_spots(seat.game_map)
        character = preferences, float(np.log(odds / (1 - odds))), bot.alertness, np.isin(USES, bot.uses)
        state = self.success, self.memory, streams(seat.seeds)
        super().__init__(fight, Fighters._make((*world, *character, *state)))

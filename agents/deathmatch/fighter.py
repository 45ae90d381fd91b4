"""`scripted` for deathmatch: it gathers weapons, hunts by ear, and chooses to stand, flee or chase."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.streams import streams
from ...games.deathmatch.spots import find_spots
from ...games.engine.actions import SIZES
from ...maps.ground import make_ground
from ...rounds.types import Weapon
from ..bot import Bot, Policy, Seat
from .fighter_tactics import MEMORY, USES, Arena, Character, fight

WEAPONS = tuple(weapon.name.lower() for weapon in Weapon if weapon != Weapon.OTHER)
PREFERENCES = (0.1, 0.4, 0.7, 1.0, 0.8)  # by weapon class
FAVOURITE = 1.5


class Fighter(Bot):
    """A character, whose settings may follow its name: "scripted(favourite=smg)".

    Args:
        favourite: a weapon class that it prefers to all others, rightly or not.
        aggression: from 0 to 1, its chance of chasing an equal opponent. It also flees less as this rises.
        alertness: from 0 to 1, its chance of pulling the trigger in a step with an opponent in sight.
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


class FighterPolicy:
    """`success` (games, team, players, classes) holds the logarithms of success values: here, always 0."""

    def __init__(self, seat: Seat, bot: Fighter) -> None:
        game_map, shape, rules = seat.game_map, seat.view.alive.shape, seat.rules
        self.seat, self.ground, self.stream = seat, make_ground(game_map), streams(seat.seeds)
        self.arena = Arena(find_spots(game_map), game_map.sight, game_map.zone_centers)
        pairs = zip(WEAPONS, PREFERENCES, strict=True)
        liking = np.log([FAVOURITE if name == bot.favourite else usual for name, usual in pairs])
        odds = np.clip(bot.aggression, 1e-6, 1 - 1e-6)
        boldness, uses = float(np.log(odds / (1 - odds))), np.isin(USES, bot.uses)
        self.character = Character(
            liking, boldness, bot.alertness, float(rules.step), rules.physics.top_speed, uses
        )
        self.memory = np.zeros(shape, MEMORY)
        self.memory["rival"] = -1
        self.success = np.zeros((*shape, len(seat.agents), len(WEAPONS)))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(observations, np.float32)
        actions = np.zeros((*rows.shape[:2], len(SIZES)), np.int64)
        view, ground, memory = self.seat.view, self.ground, self.memory
        fight(rows, view, ground, self.arena, self.character, self.success, memory, self.stream, actions)
        return actions

"""What a driven team's players carry and are doing, as far as the game and their own commands tell."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...games.engine.actions import SMOKE_NEAR, USE, WEAPON
from ...games.engine.movement import STANDING_SPEED
from ...games.engine.state import MELEE, PISTOL, POCKETS, RIFLE
from ...games.engine.throws import KINDS
from ...predictors.tracker.frames import WEAPONS, choice, entries, fields, whole

COUNTS = {**dict.fromkeys(POCKETS, 100), "kit": 1}  # the most of each
SENSED = ["x", "y", "z", "cell", "yaw", "facing_x", "facing_y", "alive", "blind", "health"]


def read_gear(given: Any, team: int) -> list[dict[str, int]]:
    """What the game says of each teammate's gear, by the names of the engine's fields."""
    listed = entries("gear", given)
    if given is not None and len(listed) != team:
        raise InputError(
            f"gear has {len(listed)} entries. Give one, or None (null), for each of the {team} teammates."
        )
    return [
        {} if one is None else _read_one(fields("A teammate's gear", one, ("weapon", "weapons", *COUNTS)))
        for one in listed
    ]


def _read_one(given: Mapping[str, Any]) -> dict[str, int]:
    told = {name: whole(name, given[name], 0, most) for name, most in COUNTS.items() if name in given}
    if "weapon" in given:
        told["weapon"] = choice("A weapon", given["weapon"], WEAPONS)
    if "weapons" in given:
        carried = {choice("A weapon", one, WEAPONS) for one in entries("weapons", given["weapons"])}
        told["weapons"] = sum(1 << weapon for weapon in carried | {MELEE})
    return told


class DrivenPlayers:
    """One side's `players` and `gear` in a `Game` that is never played, but whose code observes them."""

    def __init__(self, players: np.ndarray, gear: np.ndarray) -> None:
        self.players, self.gear = players, gear
        self.told: list[dict[str, int]] = [{} for _ in players]  # since the last step
        self.hit = np.zeros(len(players), bool)  # likewise

    def pose(self, sensed: np.ndarray, seconds: float, working: np.ndarray) -> None:
        """Move them to where the `sensed` players are, `seconds` after the last step, or 0 in a new round."""
        players, gear = self.players, self.gear
        goes_on = players["alive"] & sensed["alive"] & (seconds > 0)
        for axis in "xy":
            gear[f"velocity_{axis}"] = goes_on * (sensed[axis] - players[axis]) / (seconds or 1.0)
        gear["turned"] = goes_on * (180 - (180 + players["yaw"] - sensed["yaw"]) % 360)
        standing = np.hypot(gear["velocity_x"], gear["velocity_y"]) < STANDING_SPEED
        gear["still"] = (gear["still"] + seconds) * (goes_on & standing)
        gear["work"] = (gear["work"] + seconds) * (goes_on & working)
        players["died"] = players["alive"] & ~sensed["alive"] & (seconds > 0)
        players["hit_by"], self.hit[:] = np.where(self.hit, 0, -1), False
        players[SENSED] = sensed[SENSED]
        for mate in np.flatnonzero(sensed["alive"] & ~goes_on).tolist():
            best = self.told[mate].get("weapon", RIFLE)
            self.players["weapon"][mate] = best
            outfit = {"weapons": 1 << MELEE | 1 << PISTOL | 1 << (best if best > MELEE else RIFLE)}
            self.told[mate] = outfit | dict.fromkeys(COUNTS, 0) | self.told[mate]
        for mate, told in enumerate(self.told):
            for name, value in told.items():
                (players if name == "weapon" else gear)[name][mate] = value
            if told:
                self._mend(mate, "weapon" in told)
                told.clear()

    def _mend(self, mate: int, trust_the_hand: bool) -> None:
        """The weapon in hand is one that is carried."""
        carried, in_hand = int(self.gear["weapons"][mate]), int(self.players["weapon"][mate])
        if trust_the_hand:
            self.gear["weapons"][mate] = carried | 1 << in_hand
        elif not carried >> in_hand & 1:
            self.players["weapon"][mate] = carried.bit_length() - 1

    def carry_out(self, mate: int, action: list[int]) -> None:
        """Take a legal action's draw and throw to be done, unless the game says otherwise."""
        if action[WEAPON]:
            self.players["weapon"][mate] = action[WEAPON] - 1
        if action[USE] >= SMOKE_NEAR:
            self.gear[POCKETS[KINDS[action[USE] - SMOKE_NEAR]]][mate] -= 1

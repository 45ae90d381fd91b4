"""Thomson and Mitrovic's opponent models: a history of kills and deaths for each opponent and weapon."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...rounds.types import Event, Round
from .fighter import WEAPONS

AFTER_KILL, AFTER_DEATH = 1.1, 0.9
KEPT_OUTCOMES = 1000  # older ones still count, but their order, which changes nothing, is forgotten
MOST_LOG = 700.0  # exp(700) is near the largest float


@dataclass(frozen=True)
class History:
    """`outcomes` has a 1 for each kill and a 0 for each death, latest last."""

    outcomes: str = ""
    kills: int = 0
    deaths: int = 0

    def add(self, outcomes: str) -> History:
        kills, deaths = self.kills + outcomes.count("1"), self.deaths + outcomes.count("0")
        return History((self.outcomes + outcomes)[-KEPT_OUTCOMES:], kills, deaths)

    @property
    def log_success(self) -> float:
        """What decisions use: the product itself would leave the range of floats after some 7,000 fights."""
        return self.kills * math.log(AFTER_KILL) + self.deaths * math.log(AFTER_DEATH)

    @property
    def success(self) -> float:
        """The success value of their section 3: from 1, times 1.1 for a kill and 0.9 for a death."""
        return math.exp(min(max(self.log_success, -MOST_LOG), MOST_LOG))


class OpponentModels:
    """One player's memory of everybody whom they have fought, by name. It prints like their figure 3."""

    def __init__(self) -> None:
        self._histories: dict[str, dict[str, History]] = {}

    @property
    def opponents(self) -> list[str]:
        return list(self._histories)

    def history(self, opponent: str, weapon: str) -> History:
        """The fights with `opponent` in which this player held `weapon`."""
        if weapon not in WEAPONS:
            raise InputError(f"weapon is {weapon!r}; choose from {', '.join(WEAPONS)}.")
        return self._histories.get(opponent, {}).get(weapon, History())

    def record(self, opponent: str, weapon: str, killed: bool) -> None:
        """Note that this player `killed` `opponent`, or else was killed by them, while holding `weapon`."""
        history = self.history(opponent, weapon).add("1" if killed else "0")
        self._histories.setdefault(opponent, {})[weapon] = history

    def log_success(self, opponent: str) -> np.ndarray:
        """(weapon classes,) the logarithm of each weapon's success value against `opponent`."""
        return np.array([self.history(opponent, weapon).log_success for weapon in WEAPONS])

    def learn(self, rounds: Iterable[Round], player: str) -> OpponentModels:
        """Add the kills and deaths of `player`, a name or an id, in `rounds` of any game. Returns itself."""
        found = False
        for one in rounds:
            for index, who in enumerate(one.players):
                if player in (who.name, who.id):
                    found = True
                    self._learn_round(one, index)
        if not found:
            raise InputError(f"Nobody in these rounds is called {player!r}. Give a player's name or id.")
        return self

    def _learn_round(self, one: Round, index: int) -> None:
        kills = one.events[one.events["kind"] == Event.KILL]
        for kill in kills[(kills["actor"] == index) | (kills["target"] == index)]:
            killed = kill["actor"] == index
            other, weapon = (
                (kill["target"], kill["weapon"]) if killed else (kill["actor"], _held(one, kill, index))
            )
            if other >= 0 and one.side[other] != one.side[index] and 0 <= weapon < len(WEAPONS):
                self.record(one.players[other].name, WEAPONS[weapon], bool(killed))

    def to_dict(self) -> dict[str, Any]:
        """The histories as plain values, by opponent and weapon."""
        return {
            opponent: {weapon: vars(history).copy() for weapon, history in histories.items()}
            for opponent, histories in self._histories.items()
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> OpponentModels:
        """The models whose `to_dict` gave `stored`."""
        models = cls()
        for opponent, histories in stored.items():
            models._histories[opponent] = {weapon: History(**one) for weapon, one in histories.items()}
        return models

    def copy(self) -> OpponentModels:
        """Models that go on learning apart from these."""
        return self.from_dict(self.to_dict())

    def __str__(self) -> str:
        lines = []
        for opponent, histories in self._histories.items():
            lines.append(opponent)
            for weapon in filter(histories.__contains__, WEAPONS):
                one = histories[weapon]
                latest = "..." * (one.kills + one.deaths > 30) + one.outcomes[-30:]
                lines.append(
                    f"  {weapon:<7}{one.success:<10.3g}{one.kills:>5} kills{one.deaths:>5} deaths  {latest}"
                )
        return "\n".join(lines)


def _held(one: Round, kill: np.void, index: int) -> int:
    """The weapon that the victim died with; the frame before's, if the log shows them empty-handed."""
    frame = int(one.frames_at(kill["time"]))
    dropped = not one.alive[frame, index] and one.weapon[frame, index] >= len(WEAPONS)
    return int(one.weapon[max(frame - dropped, 0), index])

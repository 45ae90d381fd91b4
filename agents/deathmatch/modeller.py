"""`modeller`: deathmatch's `scripted`, with Thomson and Mitrovic's models of its opponents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...games.deathmatch.game import VICTIM
from ...games.deathmatch.rules import MAX_PLAYERS
from ..bot import Policy, Seat, StoredBot
from .fighter import WEAPONS, Fighter, FighterPolicy
from .fighter_tactics import USES
from .modeller_history import OpponentModels


class Modeller(Fighter, StoredBot):
    """Each of its players keeps models of their own, from match to match until the env is seeded anew.

    Args:
        favourite: a weapon class that it prefers to all others, such as "smg".
        aggression: from 0 to 1, its probability of chasing an equal opponent. More also flees less.
        alertness: from 0 to 1, its probability of pulling the trigger in a step with an opponent in sight.
        models: what it knows at the start. To carry on from a match, give `models.learn(rounds, player)`.
        names: who plays each slot, such as {"blue_0": "Ann"}. A slot that is left out goes by its own name.
        uses: the decisions that draw on the models, among "hold", "seek" and "chase".
    """

    name = kind = "modeller"
    game = "deathmatch"

    def __init__(
        self,
        favourite: str | None = None,
        aggression: float = 0.5,
        alertness: float = 1.0,
        models: OpponentModels | None = None,
        names: Mapping[str, str] | None = None,
        uses: Sequence[str] = USES,
    ) -> None:
        super().__init__(favourite, aggression, alertness)
        if not isinstance(models, OpponentModels | None) or not isinstance(names, Mapping | None):
            raise InputError("models must be an OpponentModels, and names a dict from slots to names.")
        uses = [uses] if isinstance(uses, str) else uses
        if not isinstance(uses, Sequence) or not all(use in USES for use in uses):
            raise InputError(f"uses is {uses!r}; choose among {', '.join(USES)}.")
        self.uses = tuple(uses)
        self.models, self.names = models or OpponentModels(), dict(names or {})

    def start(self, seat: Seat) -> Policy:
        return ModellerPolicy(seat, self)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        settings = self.character() | {"names": self.names, "uses": self.uses}
        return {"settings": settings, "models": self.models.to_dict()}, {}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Modeller:
        return cls(**header["settings"], models=OpponentModels.from_dict(header["models"]))


class ModellerPolicy(FighterPolicy):
    """`models[game][mate]` grows as it plays, from the kill feed. It is not told a match's last step."""

    def __init__(self, seat: Seat, bot: Modeller) -> None:
        super().__init__(seat, bot)
        if strangers := sorted(bot.names.keys() - set(seat.agents)):
            raise InputError(f"names has the key {strangers[0]!r}. The slots are {', '.join(seat.agents)}.")
        self.names = [bot.names.get(agent, agent) for agent in seat.agents]
        self.models = [[bot.models.copy() for _ in team] for team in seat.view.alive]
        self.success[:] = [bot.models.log_success(name) for name in self.names]
        self._held = np.zeros_like(seat.view.weapon)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        view = self.seat.view
        for game, mate in zip(*observations[..., VICTIM].nonzero(), strict=True):
            victim = round(float(observations[game, mate, VICTIM]) * MAX_PLAYERS) - 1
            # A pick-up may have changed the weapon since the shot, but drawing one would have prevented it.
            self._note(game, mate, victim, self._held[game, mate], True)
        for game, mate in zip(*(view.killed_by >= 0).nonzero(), strict=True):
            self._note(game, mate, view.killed_by[game, mate], view.weapon[game, mate], False)
        self._held[:] = view.weapon
        return super().__call__(observations)

    def _note(self, game: int, mate: int, opponent: int, weapon: int, killed: bool) -> None:
        models, name = self.models[game][mate], self.names[opponent]
        models.record(name, WEAPONS[weapon], killed)
        self.success[game, mate, opponent, weapon] = models.history(name, WEAPONS[weapon]).log_success

"""A predictor fitted to one named team, to prepare for playing it (Hladky, section 7.3)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .protocol import Belief, Predictor

if TYPE_CHECKING:
    from ..maps import GameMap
    from ..rounds import Round, Rounds


def faces(one: Round, side: int, team: str) -> bool:
    """Return whether the observing `side` plays against `team` in this round, in any letter case."""
    return any(player.side != side and player.team.casefold() == team.casefold() for player in one.players)


def check_team(rounds: Rounds, team: str) -> None:
    teams = sorted({player.team for one in rounds for player in one.players} - {""})
    if team.casefold() not in {name.casefold() for name in teams}:
        known = f"Choose from {', '.join(teams)}." if teams else "They name no teams."
        raise InputError(f"No team {team!r} plays in these rounds. {known}")


class Scout(Predictor):
    """Holds a predictor for each observing side, fitted on the rounds in which it faced the team."""

    def __init__(self, team: str, by_side: Mapping[int, Predictor]) -> None:
        self.team = team
        self.by_side = dict(by_side)
        self.step = next(iter(self.by_side.values())).step
        self.adapts = next(iter(self.by_side.values())).adapts
        self.trained_on = tuple(sorted({key for own in by_side.values() for key in own.trained_on}))

    @classmethod
    def fit(cls, fit_model: Callable[[Rounds], Predictor], rounds: Rounds, team: str) -> Scout:
        check_team(rounds, team)
        by_side = {}
        for side in range(max(len(one.sides) for one in rounds)):
            own = rounds[[index for index, one in enumerate(rounds) if faces(one, side, team)]]
            if len(own):
                by_side[side] = fit_model(own)
        if not by_side:
            raise InputError(f"{team} has no opponents in these rounds, so nobody could predict it.")
        return cls(team, by_side)

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> Belief:
        if side not in self.by_side:
            raise InputError(
                f"{self.team} never played against side {side} in the training rounds. Add rounds in "
                "which it did, or fit without a team."
            )
        return self.by_side[side].start(game_map, side, opponents, seeds)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        headers, arrays = {}, {}
        for side, predictor in self.by_side.items():
            headers[str(side)], own = predictor.to_arrays()
            arrays.update({f"{side}/{name}": array for name, array in own.items()})
        return {**self.describe(), "team": self.team, "scouted": headers}, arrays

    @classmethod
    def from_arrays(
        cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], restore: Callable[..., Predictor]
    ) -> Scout:
        by_side = {}
        for side, own_header in dict(header["scouted"]).items():
            prefix = f"{side}/"
            own = {
                name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)
            }
            by_side[int(side)] = restore(own_header, own)
        if not by_side:
            raise ValueError("no sides")
        return cls(header["team"], by_side)

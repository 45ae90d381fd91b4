"""The `--belief` option of the commands that show or rank beliefs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..maps import GameMap
from ..predictors import Predictor, as_predictor
from ..rounds import Rounds, read_rounds
from ._shared import console

SCRIPTED_ROUNDS = 200
SCRIPTED_SEED = 7_000_003  # one that the rounds on show are unlikely to share


def named_beliefs(
    given: Sequence[str], game_map: GameMap, train: Path | None, senses: str
) -> dict[str, Predictor]:
    """Each belief by the name to show. Those that need fitting take `train`, or else scripted play."""

    @cache
    def training_rounds() -> Rounds:
        if train is not None:
            return read_rounds(train)
        from ..envs import simulate

        console.print("With no --train, models are fitted on simulated, scripted play.")
        return simulate(game_map, count=SCRIPTED_ROUNDS, seed=SCRIPTED_SEED)

    stems = [Path(text).stem if Path(text).is_file() else text for text in given]
    names = [stem if stems.count(stem) == 1 else text for stem, text in zip(stems, given, strict=True)]
    return {
        name: as_predictor(text, game_map, training_rounds, senses)
        for name, text in zip(names, given, strict=True)
    }

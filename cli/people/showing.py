"""The `--map` and `--belief` options of the commands that show rounds to people."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..._base.errors import InputError
from ...games.course.levels import named_level
from ...maps import GameMap, load_map
from ...maps.loading import BUNDLED
from ...predictors import Predictor, as_predictor
from ...rounds import Round, Rounds, read_rounds
from .._shared import console

SCRIPTED_SEED = 7_000_003  # one that the rounds on show are unlikely to share


def map_of(rounds: Rounds, given: str | None) -> GameMap:
    """Return the given map, or else the bundled map or course level that the rounds name."""
    if given is not None:
        return named_level(given) or load_map(given)
    names = sorted({one.map_name for one in rounds})
    if len(names) == 1 and (names[0] in BUNDLED or named_level(names[0])):
        return map_of(rounds, names[0])
    where = ", ".join(filter(None, names)) or "a map that they do not name"
    raise InputError(f"These rounds were played on {where}. Give one map with --map, and its rounds alone.")


def named_beliefs(
    given: Sequence[str], game_map: GameMap, like: Round, train: Path | None, senses: str
) -> dict[str, Predictor]:
    """Return each belief by the name to show.

    Models are fitted on `train`, or on scripted play of `like`'s game.
    """

    @cache
    def training_rounds() -> Rounds:
        return _scripted_play(game_map, like) if train is None else read_rounds(train)

    stems = [Path(text).stem if Path(text).is_file() else text for text in given]
    names = [stem if stems.count(stem) == 1 else text for stem, text in zip(stems, given, strict=True)]
    return {
        name: as_predictor(text, game_map, training_rounds, senses)
        for name, text in zip(names, given, strict=True)
    }


def _scripted_play(game_map: GameMap, like: Round) -> Rounds:
    from ...envs.simulation import simulate_game
    from ...games import DeathmatchRules, Rules
    from ...games.deathmatch.game import Deathmatch
    from ...games.defuse.game import Defuse

    if like.game not in ("defuse", "deathmatch"):
        raise InputError(
            f"There is no scripted play of the game {like.game!r} to fit a model on. Give --train."
        )
    console.print("With no --train, models are fitted on simulated, scripted play.")
    if like.game == "defuse":
        return simulate_game(Defuse, game_map, Rules(), "scripted", Defuse.fitting_rounds, SCRIPTED_SEED)
    rules = DeathmatchRules(players=len(like.players), teams=len(like.sides))
    return simulate_game(Deathmatch, game_map, rules, "scripted", Deathmatch.fitting_rounds, SCRIPTED_SEED)

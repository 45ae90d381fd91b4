"""From what a bot or a user gives as a belief to a `Predictor`, fitted on simulated play if need be."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._base.digests import code_digest
from .._base.errors import InputError
from .._base.streams import game_seeds
from ..games.engine.actions import MASK_WIDTH, SIZES
from ..games.engine.game import Game
from ..games.recording import Recorder, name_players, numbered
from ..predictors.caching import cached_predictor
from ..predictors.protocol import Predictor
from ..predictors.registry import MODELS, as_predictor, fit_predictor
from ..predictors.specs import parse_spec
from ..rounds import Round, Rounds
from .bot import CHEATING_ORACLE, NO_BELIEF, belief_name, cheats
from .registry import built_in
from .seating import BotAssignment, Lineup, RunningBot

FITTING_SEED = 2009


def belief_for(
    given: Any, game: Game, senses: str, rounds: Callable[[], Rounds] | None = None, known_as: Any = ()
) -> Predictor | None:
    """Make a predictor of `given`. A model's name is fitted on `rounds`, by default on scripted play.

    The result is cached under `known_as`, which identifies those rounds; with None it is not cached.
    """
    if belief_name(given) == NO_BELIEF:
        return None
    if cheats(given):
        raise InputError(
            f"{CHEATING_ORACLE} reads the true state, which only an env has. Give another belief."
        )
    game_map, rules, rounds = game.game_map, game.rules, rounds or partial(_scripted_rounds, game)
    if not is_model_name(given):
        predictor = as_predictor(given, game_map, rounds, senses)
        if predictor.name in MODELS and predictor.step != rules.step:
            raise InputError(
                f"The belief {predictor.name} was fitted for steps of {predictor.step:g} s, but the rules "
                f"have {rules.step:g} s. Fit it again with that step."
            )
        return predictor

    def fit() -> Predictor:
        return fit_predictor(given, game_map, rounds(), senses, step=rules.step)

    key = code_digest("agents"), parse_spec(given), senses, rules, known_as
    return fit() if known_as is None else cached_predictor(key, game_map, fit)


def is_model_name(given: Any) -> bool:
    return isinstance(given, str) and given.partition("(")[0].strip() in MODELS


def _scripted_rounds(like: Game) -> Rounds:
    """What `simulate` gives for the game's default bot. The driver lies below the envs, and needs it too."""
    game = type(like)(like.game_map, like.rules, like.fitting_rounds)
    seeds = game_seeds(FITTING_SEED, like.fitting_rounds)
    game.seed(seeds, ["all"] * len(game.sides))
    bot, lineup, recorder = built_in(game.name)[game.default_bot](), Lineup(game), Recorder(game)
    for side, team in enumerate(game.teams):
        assigned = BotAssignment(bot, side, list(range(team.start, team.stop)))
        lineup.running.append(RunningBot(game, assigned, seeds, game.senses[side].view))
    shape, players = (game.games, len(game.agents)), name_players(game, [bot.name] * len(game.agents))
    rows, masks = np.empty((*shape, game.features), np.float32), np.empty((*shape, MASK_WIDTH), bool)
    ended, played = game.every_game, dict[int, Round]()
    while len(played) < game.games:
        game.restart(ended)
        recorder.begin(ended)
        lineup.observe(rows, masks)
        game.play(lineup.with_bots(np.zeros((*shape, len(SIZES)), np.int64)))
        recorder.record(game.every_game)
        ended = np.flatnonzero(game.state.outcome["done"])
        played |= {index: recorder.finish(index, players) for index in ended.tolist() if index not in played}
    return Rounds(numbered(played[k], f"simulated-{bot.name}-{FITTING_SEED}", k) for k in sorted(played))

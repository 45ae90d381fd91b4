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
from .seating import BotAssignment, RunningBot

FITTING_SEED = 2009


def belief_for(
    given: Any, game: Game, senses: str, rounds: Callable[[], Rounds] | None = None, known_as: Any = ()
) -> Predictor | None:
    """A model's name is fitted on `rounds`, by default the play of the game's scripted bot.

    It is kept in the cache folder, unless what the rounds are `known_as` is None.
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
    """What `simulate` gives for the game's default bot, which needs no belief, and so no env."""
    game = type(like)(like.game_map, like.rules, like.fitting_rounds)
    bot = built_in(game.name)[game.default_bot]()
    seeds, every = game_seeds(FITTING_SEED, game.games), game.every_game
    game.seed(seeds, ["all"] * len(game.sides))
    slots, recorder = range(len(game.agents)), Recorder(game)
    players = name_players(game, [bot.name] * len(game.agents))
    seated = [
        RunningBot(game, BotAssignment(bot, side, list(slots[team])), seeds, game.senses[side].view)
        for side, team in enumerate(game.teams)
    ]
    shape = (game.games, len(slots))
    rows, masks = np.empty((*shape, game.features), np.float32), np.empty((*shape, MASK_WIDTH), bool)
    actions, ended = np.zeros((*shape, len(SIZES)), np.int64), every
    played: dict[int, Round] = {}
    while len(played) < game.games:
        game.restart(ended)
        recorder.begin(ended)
        for side, (senses, running) in enumerate(zip(game.senses, seated, strict=True)):
            senses.update(every)
            if bot.reads_seen_cells:
                senses.update_seen()
            game.observe(senses.view, side, every, rows, masks)
            actions[:, game.teams[side]] = running.act(running.observe(rows, masks))
        game.play(actions)
        recorder.record(every)
        ended = np.flatnonzero(game.state.outcome["done"])
        played |= {index: recorder.finish(index, players) for index in ended.tolist() if index not in played}
    return Rounds(
        numbered(played[index], f"simulated-{bot.name}-{FITTING_SEED}", index) for index in sorted(played)
    )

"""The longest compilations that an env will need, begun on other cores. Each is a call on the tiny map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.compiled import compile_ahead
from ..._base.streams import game_seeds
from ...agents.bot import Bot
from ...agents.defuse.hunter import Hunter
from ...agents.defuse.scripted import Scripted, play_scripted
from ...agents.learned.bot import LearnedBot
from ...agents.learned.playing import play_learned
from ...agents.seating import BotAssignment, RunningBot
from ...games.defuse.game import Defuse, play_step
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...games.engine.game import Game
from ...maps import load_map
from ...predictors import fit_predictor
from ...predictors.tactical.predictor import Tactical
from ...predictors.tactical.step import update_games
from ...predictors.wandering import wandering_rounds


def precompile(game: Game, bots: Sequence[Bot], belief: Any) -> None:
    if isinstance(game, Defuse):
        compile_ahead(play_step, _step)
    for bot in bots:
        if isinstance(bot, Scripted | Hunter):
            compile_ahead(play_scripted, _scripted)
        elif isinstance(bot, LearnedBot):
            compile_ahead(play_learned, _learned)
    for one in (belief, *(bot.belief for bot in bots)):
        if isinstance(one, Tactical) or (isinstance(one, str) and one.startswith(Tactical.name)):
            compile_ahead(update_games, _tactical)


def _game() -> Defuse:
    game = Defuse(load_map("tiny"), Rules(), 1)
    game.seed(game_seeds(0, 1), ["all"] * 2)
    return game


def _step() -> None:
    game = _game()
    game.restart(game.every_game)
    game.play(np.zeros((1, len(game.agents), len(SIZES)), np.int64))


def _act(bot: Bot) -> None:
    game = _game()
    running = RunningBot(game, BotAssignment(bot, 0, [0]), game_seeds(0, 1), game.senses[0].view)
    running.act(np.zeros((1, game.sizes[0], game.features), np.float32))


def _scripted() -> None:
    _act(Scripted())


def _learned() -> None:
    _act(LearnedBot("tiny", 1))


def _tactical() -> None:
    game_map = load_map("tiny")
    fit_predictor(Tactical.name, game_map, wandering_rounds(game_map, 3, steps=4))

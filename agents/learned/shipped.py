"""The trained bots that come with fogstrike. Their files hold weights, but no track, map or belief."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..._base.archives import load_arrays, save_arrays
from ..._base.digests import code_digest
from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.progress import say
from ...maps import GameMap
from ...maps.datasets import source_files, training_rounds
from ...predictors import Predictor, fit_predictor
from ...predictors.caching import cached_predictor
from ...predictors.protocol import BeliefLike
from .bot import LearnedBot

SHIPPED, MAPS = ("humanlike", "strong"), ("dust2", "mirage", "nuke")
FOLDER, KIND, VERSION = Path(__file__).with_name("weights"), "weights", 2
BELIEF, SENSES = "tactical", "all"
NEAR = 600.0  # units, by which builds of one map may differ in where a landmark lies


def landmarks(game_map: GameMap) -> np.ndarray:
    """(sites + 2, 3) the middles of the sites and of both sides' spawns, by which a map is known."""
    sites = [game_map.centers[game_map.site == site] for site in range(len(game_map.site_names))]
    spawns = [game_map.spawns[game_map.spawn_side == side, :3] for side in range(2)]
    return np.array([points.mean(axis=0) if len(points) else [np.nan] * 3 for points in sites + spawns])


def save_shipped(bot: LearnedBot, game_map: GameMap, path: PathLike) -> None:
    """Store the weights as float16, which keeps about three digits, and the map's landmarks."""
    header, arrays = bot.to_arrays()
    halved = {name: arrays[name].astype(np.float16) for name in bot.weights._fields}
    header["landmarks"] = landmarks(game_map).round().tolist()
    save_arrays(path, KIND, VERSION, header, arrays | halved)


def open_shipped(name: str, game_map: GameMap) -> tuple[LearnedBot, str | None]:
    """The bot for `game_map` and that map's data set; or, on any other map, dust2's bot and None."""
    stored = {dataset: load_arrays(FOLDER / f"{name}-{dataset}.npz", KIND, VERSION) for dataset in MAPS}
    dataset = next((one for one in MAPS if _is_build_of(stored[one][0], game_map)), None)
    bot = LearnedBot.from_arrays(*stored[dataset or MAPS[0]])
    bot.name, bot.senses = name, SENSES
    if dataset:
        bot.map_name, bot.map_hash = game_map.name, game_map.hash
    return bot, dataset


def _is_build_of(header: dict[str, Any], game_map: GameMap) -> bool:
    known, found = np.array(header["landmarks"]), landmarks(game_map)
    return known.shape == found.shape and bool((np.linalg.norm(known - found, axis=1) < NEAR).all())


def load_shipped(name: str, game_map: GameMap, belief: BeliefLike | None = None) -> LearnedBot:
    bot, dataset = open_shipped(name, game_map)
    if dataset is None:
        raise InputError(
            f"`{name}` was trained on {', '.join(MAPS)}, and the map {game_map.name} is none of them. "
            f"`fogstrike dataset {MAPS[0]} -o {MAPS[0]}` builds one, to give as --map. To adapt the bot "
            f"to this map: fogstrike train --init {name} --preset {name} --map MAP --rounds ROUNDS"
        )
    if belief is None:
        belief = _belief(dataset, game_map)
        bot.trained_on = belief.trained_on
    bot.belief = belief
    return bot


def _belief(dataset: str, game_map: GameMap) -> Predictor:
    """Fit the bot's belief on the data set's training rounds, or take it from the cache folder."""

    def fit() -> Predictor:
        say(f"Fitting the bot's belief on the training rounds of {dataset}, once.")
        return fit_predictor(BELIEF, game_map, training_rounds(dataset), SENSES)

    return cached_predictor((code_digest("predictors"), source_files(dataset)), game_map, fit)

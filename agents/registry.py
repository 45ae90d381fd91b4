"""From a name, a file or a user's object to a `Bot`."""

from __future__ import annotations

import importlib
import inspect
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.files import PathLike, load_arrays
from ..maps import GameMap, load_map
from ..predictors.registry import predictor_from_arrays
from ..predictors.specs import import_target, is_import_path, parse_spec
from .bot import BELIEF_PREFIX, DESCRIPTION, FILE_KIND, FILE_VERSION, Bot, StoredBot, layout
from .custom import Factory, Plain

# "module:Class" within this folder, imported when first asked for.
_RANDOM = {"random": "random_bot:RandomBot"}
BUILT_IN = {
    "defuse": _RANDOM
    | {"scripted": "scripted:Scripted", "hunter": "hunter:Hunter", "rusher": "rusher:Rusher"},
    "deathmatch": _RANDOM | {"scripted": "fighter:Fighter", "modeller": "modeller:Modeller"},
    "course": _RANDOM
    | {"scripted": "runner:Runner", "reflex": "reflex:Reflex", "reflex-random": "reflex:ReflexRandom"},
}
STORED = {
    "policy": "policy:PolicyBot",
    "book": "book_bot:BookBot",
    "kronis": "kronis:KronisBot",
    "modeller": "modeller:Modeller",
}


def load_bot(
    given: Any, map: GameMap | PathLike = "default", game: str = "defuse", *, belief: Any = None
) -> Bot:
    """The bot that `given` stands for, to play `game` on `map`.

    That is a built-in name, a stored bot's path, "module:factory" or "file.py:factory" (names take
    arguments in brackets), a `Bot`, a policy function, or a Stable-Baselines3 model.

    `belief` replaces a stored bot's own, as does "PATH(belief='file.py:Class')". A bot that was stored
    with a user's own belief needs it, since no file makes fogstrike import code.
    """
    game_map = load_map(map)
    bot = _resolve(given, game_map, game, belief)
    if isinstance(bot, StoredBot):
        _check_suits(f"The bot {bot.name}", {key: getattr(bot, key) for key in DESCRIPTION}, game_map, game)
    return bot


def _resolve(given: Any, game_map: GameMap, game: str, belief: Any) -> Bot:
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _is_stored(given, game)):
        return _read(Path(given), game_map, game, belief)
    name, options = parse_spec(given) if isinstance(given, str) else ("", {})
    if _is_stored(name, game):
        if unknown := options.keys() - {"belief"}:
            raise InputError(f"{given}: a stored bot takes a belief, but no {min(unknown)}.")
        return _read(Path(name), game_map, game, options.get("belief", belief))
    if belief is not None:
        raise InputError(f"belief is for a stored bot, which {given!r} is not. Leave it out.")
    if not isinstance(given, str):
        given = given() if inspect.isclass(given) and issubclass(given, Bot) else given
        return given if isinstance(given, Bot) else Plain(given)
    if name in BUILT_IN[game]:
        target = _own_class(BUILT_IN[game][name])
    elif ":" in name:
        target = import_target(name)
    else:
        raise InputError(
            f"There is no bot or file named {given!r}. Give a stored bot, module:factory, "
            f"or one of {', '.join(BUILT_IN[game])}."
        )
    if not (inspect.isclass(target) and issubclass(target, Bot)):
        return target if isinstance(target, Bot) else Factory.adopt(name, target, options)
    try:
        inspect.signature(target).bind(**options)
    except TypeError as error:
        raise InputError(f"{given}: {error}.") from None
    return target(**options)


def _is_stored(name: str, game: str) -> bool:
    return name not in BUILT_IN[game] and os.path.exists(name)


def _own_class(where: str) -> Any:
    module, name = where.split(":")
    return getattr(importlib.import_module(f".{module}", __package__), name)


def _read(path: Path, game_map: GameMap, game: str, belief: Any) -> Bot:
    header, arrays = load_arrays(path, FILE_KIND, FILE_VERSION)
    if header.get("kind") not in STORED or header.get("layout") != layout():
        raise InputError(
            f"{path} holds a kind of bot, or a layout, that this fogstrike lacks. Upgrade fogstrike."
        )
    try:
        _check_suits(str(path), header, game_map, game)
        own = {key: value for key, value in arrays.items() if not key.startswith(BELIEF_PREFIX)}
        bot = _own_class(STORED[header["kind"]]).from_arrays(header["own"], own)
        for key in DESCRIPTION:
            setattr(bot, key, header[key])
        bot.belief = _stored_belief(path, header["belief"], arrays, game_map) if belief is None else belief
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}. Copy it or make it again.") from None
    return bot


def _stored_belief(path: Path, stored: Any, arrays: dict[str, np.ndarray], game_map: GameMap) -> Any:
    """A fitted belief, or the name of one. A name that would be imported is refused."""
    if isinstance(stored, dict):
        own = {
            key.removeprefix(BELIEF_PREFIX): arrays[key] for key in arrays if key.startswith(BELIEF_PREFIX)
        }
        return predictor_from_arrays(stored, own, game_map)
    if stored is not None and not isinstance(stored, str):
        raise InputError(f"{path} is damaged: its belief is {stored!r}. Copy it or make it again.")
    if stored and is_import_path(parse_spec(stored)[0]):
        raise InputError(
            f"{path} was made with the belief {stored}, which is code, and stored files run none. Hand your "
            f"own copy back, as in \"{path}(belief='FILE.py:CLASS')\" or load_bot(path, map, belief=...)."
        )
    return stored


def _check_suits(subject: str, facts: dict[str, Any], game_map: GameMap, game: str) -> None:
    if facts["game"] != game:
        raise InputError(f"{subject} plays {facts['game']}, not {game}.")
    if facts["map_hash"] and facts["map_hash"] != game_map.hash:
        raise InputError(
            f"{subject} was made on the map {facts['map_name']!r} ({facts['map_hash'][:8]}), not on "
            f"{game_map.name!r} ({game_map.hash[:8]}). Give that map, or train the bot again."
        )

"""From a name, a file or a user's object to a `Bot`."""

from __future__ import annotations

import copy
import inspect
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from .._base.archives import load_arrays
from .._base.errors import InputError
from .._base.files import PathLike
from ..maps import GameMap, load_map
from ..maps.loading import MapLike
from ..predictors.protocol import BeliefLike
from ..predictors.registry import predictor_from_arrays
from ..predictors.specs import import_target, is_import_path, parse_spec
from ..senses.sensing import check_senses
from .bot import (
    BELIEF_PREFIX,
    DESCRIPTION,
    FILE_KIND,
    FILE_VERSION,
    NO_BELIEF,
    Bot,
    BotLike,
    StoredBot,
    belief_name,
    check_suits,
)
from .course.reflex import Reflex, ReflexRandom
from .course.runner import Runner
from .custom import Factory, Plain
from .deathmatch.fighter import Fighter
from .deathmatch.modeller import Modeller
from .defuse.hunter import Hunter
from .defuse.logged import Logged
from .defuse.lurker import Idle, Lurker
from .defuse.rusher import Rusher
from .defuse.scripted import Scripted
from .kronis.bot import KronisBot
from .learned.bot import LearnedBot
from .learned.shipped import SHIPPED, load_shipped, open_shipped
from .openings.book_bot import BookBot
from .random_bot import RandomBot
from .veteran.bot import Veteran, fit_spliced

OPTIONS = ("belief", "senses", "skill")  # that any bot takes, however it is named
# Every game also has `random`.
BUILT_IN: dict[str, dict[str, type[Bot]]] = {
    "defuse": {
        "scripted": Scripted,
        "hunter": Hunter,
        "veteran": Veteran,
        "rusher": Rusher,
        "logged": Logged,
        "lurker": Lurker,
        "idle": Idle,
    },
    "deathmatch": {"scripted": Fighter, "modeller": Modeller},
    "course": {"scripted": Runner, "reflex": Reflex, "reflex-random": ReflexRandom},
}
# Those of defuse that are made for a map, which comes before their own arguments.
FOR_A_MAP: dict[str, Callable[..., Bot]] = {
    **{name: partial(load_shipped, name) for name in SHIPPED},
    "spliced": fit_spliced,
}
STORED: dict[str, type[StoredBot]] = {
    one.kind: one for one in (LearnedBot, Veteran, BookBot, KronisBot, Modeller)
}


def built_in(game: str) -> dict[str, type[Bot]]:
    """A game's bots by name."""
    return {"random": RandomBot, **BUILT_IN.get(game, {})}


def load_bot(
    given: BotLike,
    map: MapLike = "default",
    game: str = "defuse",
    *,
    belief: BeliefLike | None = None,
    senses: str | None = None,
    skill: float | None = None,
) -> Bot:
    """The `Bot` that a name, a file or an object stands for.

    A name takes the last three arguments in brackets too, as in "mine.py:Mine(belief=hsmm, skill=0.2)".
    Given here, they replace those in the brackets. A `Bot` that they would change is copied.

    Args:
        given: a built-in name, a stored bot's path, "module:factory" or "file.py:factory" (names take
            arguments in brackets), a `Bot`, a policy function, or a Stable-Baselines3 model.
        map: where it will play: a bundled name, a path or a `GameMap`.
        game: "defuse", "deathmatch" or "course".
        belief: for it to bring, in place of any of its own; or "none". A bot that was stored with a user's
            own belief needs it, since no file makes fogstrike import code. One that reads none is refused it.
        senses: "sight" keeps sounds from it.
        skill: from 0 to 1. At 1, the default, a bot has its full strength.
    """
    game_map = load_map(map)
    asked = {"belief": belief, "senses": senses, "skill": skill}
    asked = {key: value for key, value in asked.items() if value is not None}
    bot, changes = _resolve(given, game_map, game, asked)
    if isinstance(bot, StoredBot):
        bot.check(game_map, game)
    if changes := {key: value for key, value in changes.items() if value is not None}:
        bot = copy.copy(bot)
        for key, value in changes.items():
            setattr(bot, key, value)
    _check_options(bot, game)
    return bot


def _check_options(bot: Bot, game: str) -> None:
    skill = bot.skill
    if isinstance(skill, bool) or not isinstance(skill, int | float | np.floating) or not 0 <= skill <= 1:
        raise InputError(f"skill is {skill!r}; it must be a number from 0 to 1.")
    if skill < 1 and game == "course":
        raise InputError("A skill acts on how opponents are met, and the course has none. Leave it out.")
    if not bot.reads_belief and belief_name(bot.belief) != NO_BELIEF:
        raise InputError(
            f"The bot {bot.name} reads no belief, so {belief_name(bot.belief)} would change nothing. "
            "Leave it out, or choose a bot that does."
        )
    check_senses("all" if bot.senses is None else bot.senses)


def adapt_bot(given: LearnedBot | PathLike, map: MapLike) -> LearnedBot:
    """A learned bot to go on training on `map`. One of another map forgets its places, plans and belief.

    Args:
        given: the bot, its path, "humanlike" or "strong".
        map: a bundled name, a path or a `GameMap`.
    """
    game_map = load_map(map)
    if isinstance(given, LearnedBot):
        return given if game_map.has_hash(given.map_hash) else given.moved_to(game_map)
    if isinstance(given, str) and given in SHIPPED and not os.path.isfile(given):
        bot, dataset = open_shipped(given, game_map)
        return load_shipped(given, game_map) if dataset else bot.moved_to(game_map)
    name = os.fspath(given)
    if name in _names("defuse") and not os.path.isfile(name):
        raise InputError(f"{name} has no learned network to go on from. Give a bot that `train` made.")
    header, arrays = load_arrays(name, FILE_KIND, FILE_VERSION)
    if header.get("kind") != LearnedBot.kind:
        raise InputError(f"{name} has no learned network to go on from. Give a bot that this `train` made.")
    bot = cast(LearnedBot, _unpack(Path(name), header, arrays))
    if not game_map.has_hash(bot.map_hash):
        return bot.moved_to(game_map)
    # A user's own belief stays behind, since no file makes fogstrike import code.
    is_code = isinstance(header["belief"], str) and is_import_path(parse_spec(header["belief"])[0])
    bot.belief = None if is_code else _stored_belief(Path(name), header["belief"], arrays, game_map)
    return bot


def _resolve(given: Any, game_map: GameMap, game: str, asked: dict[str, Any]) -> tuple[Bot, dict[str, Any]]:
    """The bot, and those of `OPTIONS`, `asked` for or in its brackets, that it has yet to be given."""
    if not isinstance(given, str | os.PathLike):
        given = given() if inspect.isclass(given) and issubclass(given, Bot) else given
        return given if isinstance(given, Bot) else Plain(given), asked
    is_path = isinstance(given, os.PathLike) or _is_stored(str(given), game)
    name, options = (os.fspath(given), {}) if is_path else parse_spec(str(given))
    target: Any
    if is_path or _is_stored(name, game):
        if unknown := options.keys() - set(OPTIONS):
            raise InputError(f"{given}: a stored bot takes {', '.join(OPTIONS)}, but no {min(unknown)}.")
        return _read(Path(name), game_map, game, (options | asked).get("belief") is None), options | asked
    if game == "defuse" and name in FOR_A_MAP:  # which fit a belief, unless they are given one
        target, options, asked = partial(FOR_A_MAP[name], game_map), options | asked, {}
    elif name in built_in(game):
        target = built_in(game)[name]
    elif ":" in name:
        target = import_target(name)
    else:
        raise InputError(
            f"There is no bot or file named {given!r}. Give a stored bot, module:factory, "
            f"or one of {', '.join(_names(game))}."
        )
    own = inspect.signature(target).parameters if callable(target) else {}
    changes = {key: options.pop(key) for key in OPTIONS if key in options and key not in own} | asked
    if name in _names(game) or (inspect.isclass(target) and issubclass(target, Bot)):
        return _call(str(given), target, options), changes
    if callable(target) and not isinstance(target, Bot):
        return Factory.adopt(name, target, options), changes
    if options:
        raise InputError(f"{name} is an instance, which takes {', '.join(OPTIONS)}, but no {min(options)}.")
    return target if isinstance(target, Bot) else Plain(target), changes


def _call(given: str, target: Callable[..., Bot], options: dict[str, Any]) -> Bot:
    try:
        inspect.signature(target).bind(**options)
    except TypeError as error:
        raise InputError(f"{given}: {error}.") from None
    return target(**options)


def _names(game: str) -> list[str]:
    return [*built_in(game), *(FOR_A_MAP if game == "defuse" else ())]


def _is_stored(name: str, game: str) -> bool:
    """A file by one of the names of `FOR_A_MAP` is the user's own bot, and comes first."""
    return name not in built_in(game) and (os.path.isfile if name in FOR_A_MAP else os.path.exists)(name)


def _read(path: Path, game_map: GameMap, game: str, with_belief: bool) -> Bot:
    try:
        header, arrays = load_arrays(path, FILE_KIND, FILE_VERSION)
    except InputError as error:
        hint = " For a model of your own, give FILE.py:FUNCTION, which loads and returns it."
        raise InputError(f"{error}{hint * (path.suffix in ('.zip', '.pt', '.pth', '.onnx'))}") from None
    bot = _unpack(path, header, arrays)
    check_suits(str(path), header, game_map, game)
    bot.belief = _stored_belief(path, header["belief"], arrays, game_map) if with_belief else None
    return bot


def _unpack(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> StoredBot:
    """The bot, without its belief."""
    if header.get("kind") not in STORED:
        raise InputError(f"{path} holds a kind of bot that this fogstrike lacks. Upgrade fogstrike.")
    try:
        # A file that does not list a bot's training rounds has those of the belief that was fitted with it.
        rounds = {"trained_on": header["belief"]["trained_on"]} if isinstance(header["belief"], dict) else {}
        bot = STORED[header["kind"]].from_arrays(rounds | header["own"], arrays)
        for key in (*DESCRIPTION, "belief"):
            setattr(bot, key, header[key])
        bot.skill = header.get("skill", Bot.skill)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}. Copy it or make it again.") from None
    return bot


def _stored_belief(path: Path, stored: Any, arrays: dict[str, np.ndarray], game_map: GameMap) -> Any:
    """A fitted belief, or the name of one. A name that would be imported is refused."""
    if isinstance(stored, dict):
        own = {key[len(BELIEF_PREFIX) :]: arrays[key] for key in arrays if key.startswith(BELIEF_PREFIX)}
        return predictor_from_arrays(stored, own, game_map)
    if stored is not None and not isinstance(stored, str):
        raise InputError(f"{path} is damaged: its belief is {stored!r}. Copy it or make it again.")
    if stored and is_import_path(parse_spec(stored)[0]):
        raise InputError(
            f"{path} was made with the belief {stored}, which is code, and stored files run none. Hand your "
            f"own copy back, as in \"{path}(belief='FILE.py:CLASS')\" or load_bot(path, map, belief=...)."
        )
    return stored

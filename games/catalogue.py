"""The games by name."""

from dataclasses import fields

from .._base.errors import InputError
from .._base.files import PathLike
from .._base.text import read_settings
from .course.game import Course
from .deathmatch.game import Deathmatch
from .defuse.game import Defuse
from .engine.game import Game
from .engine.physics import Physics
from .engine.rules import CommonRules

GAMES: dict[str, type[Game]] = {game.name: game for game in (Defuse, Deathmatch, Course)}


def game_named(name: str) -> type[Game]:
    if name not in GAMES:
        raise InputError(f"There is no game {name!r}. Choose from {', '.join(GAMES)}.")
    return GAMES[name]


def read_rules(game: str, path: PathLike | None, physics: PathLike | None) -> CommonRules:
    """Read the rules of `game`, changed by the TOML or JSON file at `path` and by any stored `physics`."""
    kind, changes = game_named(game).rules_type, read_settings(path) if path else {}
    names, numbers = (
        [item.name for item in fields(kind) if item.name != "physics"],
        Physics.load(physics) if physics else Physics(),
    )
    try:
        for name in changes.keys() - set(names):
            raise InputError(f"{name!r} is not a rule of {game}. Choose from {', '.join(names)}.")
        return kind(**changes, physics=numbers)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

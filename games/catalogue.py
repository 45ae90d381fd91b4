"""The games by name."""

from .._base.errors import InputError
from .course import Course
from .deathmatch import Deathmatch
from .defuse import Defuse
from .game import Game

GAMES: dict[str, type[Game]] = {game.name: game for game in (Defuse, Deathmatch, Course)}


def game_named(name: str) -> type[Game]:
    if name not in GAMES:
        raise InputError(f"There is no game {name!r}. Choose from {', '.join(GAMES)}.")
    return GAMES[name]

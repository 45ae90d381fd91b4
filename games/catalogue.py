"""The games by name."""

from .._base.errors import InputError
from .course.game import Course
from .deathmatch.game import Deathmatch
from .defuse.game import Defuse
from .engine.game import Game

GAMES: dict[str, type[Game]] = {game.name: game for game in (Defuse, Deathmatch, Course)}


def game_named(name: str) -> type[Game]:
    if name not in GAMES:
        raise InputError(f"There is no game {name!r}. Choose from {', '.join(GAMES)}.")
    return GAMES[name]

"""Thin adapters over the games, and the means to turn names into maps, beliefs and opponents."""

from ..games.catalogue import GAMES
from ..games.defuse.replay import Logs
from ..games.defuse.retracing import retrace
from . import course_v0, deathmatch_v0, defuse_v0
from .adapters.factories import Factories, register_games
from .demonstrations import Demonstrations, demonstration_dataset
from .reenacting import unfit_to_clone
from .rewards import Transition
from .simulation import simulate
from .tasks import TASKS, Task

__all__ = [
    "TASKS",
    "Demonstrations",
    "Logs",
    "Task",
    "Transition",
    "course_v0",
    "deathmatch_v0",
    "defuse_v0",
    "demonstration_dataset",
    "retrace",
    "simulate",
    "unfit_to_clone",
]

register_games()


def __getattr__(name: str) -> Factories:
    """Provide `NAME_v0` for any game of the catalogue that has no module of its own."""
    if name.endswith("_v0") and name[:-3] in GAMES:
        return Factories(GAMES[name[:-3]])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Thin adapters over the games, and the means to turn names into maps, beliefs and opponents."""

from ..games.replay import Logs
from ..games.retracing import retrace
from . import course_v0, deathmatch_v0, defuse_v0
from .factories import register_games
from .simulation import simulate

__all__ = ["Logs", "course_v0", "deathmatch_v0", "defuse_v0", "retrace", "simulate"]

register_games()

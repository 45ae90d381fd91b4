"""Thin adapters over the games, and the means to turn names into maps, beliefs and opponents."""

from ..games.replay import Logs
from ..games.retracing import retrace
from . import defuse_v0
from .simulation import simulate

__all__ = ["Logs", "defuse_v0", "retrace", "simulate"]

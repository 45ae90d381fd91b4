"""Rounds of human or simulated play: the type, its readers and its storage."""

from .._base.errors import InputError
from .reading import read_rounds
from .sequence import Rounds
from .types import Event, Player, Round, Weapon

__all__ = ["Event", "InputError", "Player", "Round", "Rounds", "Weapon", "read_rounds"]

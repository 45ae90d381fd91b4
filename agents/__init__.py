"""Bots at play, free of torch: scripted, imitating and trained; and their storage."""

from .book_bot import fit_book_bot
from .bot import Bot, Seat
from .kronis_fitting import fit_kronis_bot
from .modeller import Modeller
from .modeller_history import OpponentModels
from .openings import Trajectory, read_openings
from .openings_models import classify_openings, fit_openings
from .registry import load_bot

__all__ = [
    "Bot",
    "Modeller",
    "OpponentModels",
    "Seat",
    "Trajectory",
    "classify_openings",
    "fit_book_bot",
    "fit_kronis_bot",
    "fit_openings",
    "load_bot",
    "read_openings",
]

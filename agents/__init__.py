"""Bots at play, free of torch: scripted, imitating and trained; and their storage."""

from .book_bot import fit_book_bot
from .bot import Bot, Seat
from .openings import Trajectory, read_openings
from .openings_models import classify_openings, fit_openings
from .registry import load_bot

__all__ = [
    "Bot",
    "Seat",
    "Trajectory",
    "classify_openings",
    "fit_book_bot",
    "fit_openings",
    "load_bot",
    "read_openings",
]

"""Bots at play, free of torch: scripted, imitating and trained; their storage; and the driver."""

from .bot import Bot, Seat
from .deathmatch.modeller import Modeller
from .deathmatch.modeller_history import OpponentModels
from .driving.bodies import Command
from .driving.driver import Driver
from .exporting import export_bot
from .kronis.fitting import fit_kronis_bot
from .learned.bot import LearnedBot
from .learned.inputs import Inputs
from .openings.book_bot import fit_book_bot
from .openings.models import classify_openings, fit_openings
from .openings.trajectories import Trajectory, read_openings
from .registry import adapt_bot, load_bot

__all__ = [
    "Bot",
    "Command",
    "Driver",
    "Inputs",
    "LearnedBot",
    "Modeller",
    "OpponentModels",
    "Seat",
    "Trajectory",
    "adapt_bot",
    "classify_openings",
    "export_bot",
    "fit_book_bot",
    "fit_kronis_bot",
    "fit_openings",
    "load_bot",
    "read_openings",
]

"""Bots at play, free of torch: scripted, imitating and trained; and their storage."""

from .bot import Bot, Seat
from .registry import load_bot

__all__ = ["Bot", "Seat", "load_bot"]

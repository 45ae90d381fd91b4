"""Belief scores, skill, human-likeness and openings, with their reports."""

from .comparison import Comparison
from .likeness import compare

__all__ = ["Comparison", "compare"]

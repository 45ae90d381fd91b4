"""Belief scores, skill, human-likeness and openings, with their reports."""

from .belief_scores import score_beliefs
from .belief_tables import BeliefScores
from .comparison import Comparison
from .fidelity import check_fidelity
from .likeness import compare
from .openings import analyse_openings
from .sweep import sweep_beliefs
from .tournaments import tournament

__all__ = [
    "BeliefScores",
    "Comparison",
    "analyse_openings",
    "check_fidelity",
    "compare",
    "score_beliefs",
    "sweep_beliefs",
    "tournament",
]

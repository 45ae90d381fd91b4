"""Belief scores, skill, human-likeness and openings, with their reports."""

from .beliefs.scoring import BeliefScores, score_beliefs
from .beliefs.sweep import sweep_beliefs
from .fidelity.check import check_fidelity
from .likeness.compare import Comparison, compare
from .openings.analysis import analyse_openings
from .protocol import score_task
from .tournaments.round_robin import tournament

__all__ = [
    "BeliefScores",
    "Comparison",
    "analyse_openings",
    "check_fidelity",
    "compare",
    "score_beliefs",
    "score_task",
    "sweep_beliefs",
    "tournament",
]

"""Belief modules: what a team senses goes in, and a distribution over its opponents' cells comes out."""

from .conformance import check_predictor
from .dataset import BeliefDataset, belief_dataset
from .protocol import Belief, Predictor
from .registry import MODELS, as_predictor, fit_predictor, load_predictor
from .tracker.tracker import Tracker

__all__ = [
    "MODELS",
    "Belief",
    "BeliefDataset",
    "Predictor",
    "Tracker",
    "as_predictor",
    "belief_dataset",
    "check_predictor",
    "fit_predictor",
    "load_predictor",
]

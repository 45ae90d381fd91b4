"""Belief modules: what a team senses goes in, and a distribution over its opponents' cells comes out."""

from .conformance import check_predictor
from .protocol import Belief, Predictor
from .registry import MODELS, as_predictor, fit_predictor, load_predictor
from .registry import predictor_from_arrays as predictor_from_arrays

__all__ = [
    "MODELS",
    "Belief",
    "Predictor",
    "as_predictor",
    "check_predictor",
    "fit_predictor",
    "load_predictor",
]

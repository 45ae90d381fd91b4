"""Rules, actions and observations, as compiled kernels over a batch of games."""

from .actions import ACTION_PARTS
from .fitting import fit_physics
from .physics import Physics
from .rules import Rules

__all__ = ["ACTION_PARTS", "Physics", "Rules", "fit_physics"]

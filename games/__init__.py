"""Rules, actions and observations, as compiled kernels over a batch of games."""

from .course.levels import level_map
from .course.rules import CourseRules
from .deathmatch.rules import DeathmatchRules
from .defuse.rules import Rules
from .defuse.scenarios import Scenario, Start
from .engine.actions import ACTION_PARTS
from .engine.game import PLAYER_STATE
from .engine.physics import Physics
from .fitting import fit_physics

__all__ = [
    "ACTION_PARTS",
    "PLAYER_STATE",
    "CourseRules",
    "DeathmatchRules",
    "Physics",
    "Rules",
    "Scenario",
    "Start",
    "fit_physics",
    "level_map",
]

"""Rules, actions and observations, as compiled kernels over a batch of games."""

from .actions import ACTION_PARTS
from .course_rules import CourseRules
from .deathmatch_rules import DeathmatchRules
from .fitting import fit_physics
from .levels import level_map
from .physics import Physics
from .rules import Rules

__all__ = ["ACTION_PARTS", "CourseRules", "DeathmatchRules", "Physics", "Rules", "fit_physics", "level_map"]

"""One player runs for a goal, past doors, switches and hazards. See docs/course.md."""

from ..games.course.game import Course
from .adapters.factories import Factories

__all__ = ["batch_env", "env", "parallel_env", "raw_env", "vec_env"]

_make = Factories(Course)
batch_env, vec_env = _make.batch_env, _make.vec_env
parallel_env, env, raw_env = _make.parallel_env, _make.env, _make.raw_env

"""One player runs for a goal, past doors, switches and hazards. See docs/course.md."""

from functools import partial

from ..games.course import Course
from .batch import BatchEnv

batch_env = partial(BatchEnv, Course)

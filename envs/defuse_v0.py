"""Five against five, with a bomb to plant and defuse. See docs/defuse.md."""

from functools import partial

from ..games.defuse import Defuse
from .batch import BatchEnv

batch_env = partial(BatchEnv, Defuse)

"""Free-for-all or teams, with respawns and pick-ups. See docs/deathmatch.md."""

from functools import partial

from ..games.deathmatch import Deathmatch
from .batch import BatchEnv

batch_env = partial(BatchEnv, Deathmatch)

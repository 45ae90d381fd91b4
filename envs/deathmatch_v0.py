"""Free-for-all or teams, with respawns and pick-ups. See docs/deathmatch.md."""

from ..games.deathmatch.game import Deathmatch
from .adapters.factories import Factories

__all__ = ["batch_env", "env", "parallel_env", "raw_env", "vec_env"]

_make = Factories(Deathmatch)
batch_env, vec_env = _make.batch_env, _make.vec_env
parallel_env, env, raw_env = _make.parallel_env, _make.env, _make.raw_env

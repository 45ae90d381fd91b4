"""Five against five, with a bomb to plant and defuse. See docs/defuse.md."""

from ..games.defuse.game import Defuse
from .adapters.factories import Factories

__all__ = ["batch_env", "env", "parallel_env", "raw_env", "vec_env"]

_make = Factories(Defuse)
batch_env, vec_env = _make.batch_env, _make.vec_env
parallel_env, env, raw_env = _make.parallel_env, _make.env, _make.raw_env

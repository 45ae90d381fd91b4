"""The functions that every env module has, made once for all of the games, and their registered ids."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import gymnasium
import pettingzoo

from ..games.catalogue import GAMES
from ..games.game import Game
from .aec import AECEnv, OrderedEnv
from .batch import BatchEnv
from .options import Options
from .parallel import ParallelEnv

if TYPE_CHECKING:
    from .sb3 import SB3VecEnv


class Factories:
    """Makes one game's envs. Their arguments are in `Options` and docs/rl.md."""

    def __init__(self, game_type: type[Game]) -> None:
        self._game_type = game_type

    def batch_env(
        self,
        num_envs: int = 64,
        map: Any = None,
        belief: Any = None,
        *,
        autoreset: bool = True,
        **options: Unpack[Options],
    ) -> BatchEnv:
        """`num_envs` games in arrays, (games, agents, ...), that step together and reset themselves.

        Args:
            map: a bundled name, a path or a `GameMap`; or a list of them, which share the games equally.
            belief: None, a model's name, a stored belief, or a predictor; or a dict of them by side.
            autoreset: with False, which needs one game, a finished round stays until `reset`.
            options: level, rules, senses, bots, images, max_steps, record, logs, render_mode, threads.
        """
        return BatchEnv(self._game_type, num_envs, map, belief, autoreset=autoreset, **options)

    def parallel_env(
        self,
        map: Any = None,
        belief: Any = None,
        *,
        max_cycles: int | None = None,
        **options: Unpack[Options],
    ) -> ParallelEnv:
        """PettingZoo's parallel API, with `batch_env`'s arguments; `max_cycles` is `max_steps`."""
        return ParallelEnv(self._game_type, map, belief, max_cycles, **options)

    def raw_env(
        self,
        map: Any = None,
        belief: Any = None,
        *,
        max_cycles: int | None = None,
        **options: Unpack[Options],
    ) -> AECEnv:
        """One game in PettingZoo's turn-by-turn API, with no wrapper. It takes `parallel_env`'s arguments."""
        return AECEnv(self.parallel_env(map, belief, max_cycles=max_cycles, **options))

    def env(
        self,
        map: Any = None,
        belief: Any = None,
        *,
        max_cycles: int | None = None,
        **options: Unpack[Options],
    ) -> OrderedEnv:
        """`raw_env`, in PettingZoo's wrapper that catches calls out of order."""
        return OrderedEnv(self.raw_env(map, belief, max_cycles=max_cycles, **options))

    def vec_env(
        self, num_envs: int = 64, map: Any = None, belief: Any = None, **options: Unpack[Options]
    ) -> SB3VecEnv:
        """`num_envs` games as a Stable-Baselines3 `VecEnv`, with a slot per learner. It loads torch."""
        from .sb3 import SB3VecEnv

        return SB3VecEnv(self.batch_env(num_envs, map, belief, **options))


def register_games() -> None:
    for game in GAMES:
        gymnasium.register(
            f"{game.capitalize()}-v0",
            entry_point=f"{__package__}.gym_env:GymEnv",
            vector_entry_point=f"{__package__}.gym_vector:GymVectorEnv",
            kwargs={"game": game},
        )
        if hasattr(pettingzoo, "register"):  # older versions have no registry
            for api, factory in (("aec", "env"), ("parallel", "parallel_env")):
                pettingzoo.register(api, f"fogstrike/{game}-v0", f"{__package__}.{game}_v0:{factory}")

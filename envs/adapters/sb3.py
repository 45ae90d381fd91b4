"""Stable-Baselines3's `VecEnv` over a `BatchEnv`. Importing this module loads torch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from ..._base.errors import InputError
from ...agents.bot import BotLike
from ..attributes import of_batch
from ..batch import BatchEnv
from ..checking import checked_rows
from ..setups import checked_options
from .base import Adapter, ObservationsToActions, vector_of

Indices = int | Sequence[int] | None


class SB3VecEnv(Adapter, VecEnv):
    """A Stable-Baselines3 `VecEnv` with one slot for each learner of each game.

    Slot `game * learners + k` is agent `batch.learners[k]`, and its episode is the whole round. A dead player
    keeps the slot, has one legal action, and gets the team's result as a reward at the end.

    The last info has `terminal_observation`, `TimeLimit.truncated`, `episode` (so that no monitor is
    needed), `is_success`, `winner`, `reason` and `terminal_state`.
    """

    np_random: np.random.Generator = of_batch("np_random")
    _masked_keys = ("observation",)  # its networks take in every entry

    def __init__(self, batch: BatchEnv) -> None:
        self._adopt(batch)
        if not batch.autoreset:
            raise InputError("A VecEnv resets itself. Make the batch with autoreset=True.")
        everybody = len(batch.learners) == len(batch.agents)
        self._learners = slice(None) if everybody else batch.learners
        self._per_game = len(batch.learners)
        sides = [side for side, team in enumerate(batch.teams.values()) for _ in range(team.start, team.stop)]
        self._sides = np.array(sides)[batch.learners].tolist()
        slots = batch.num_envs * self._per_game
        VecEnv.__init__(self, slots, self._observation_space(), batch.single_action_space)
        self.metadata = self._metadata()
        self._seed: int | None = None
        self._reset_options: dict[str, Any] = {}
        self._returns, self._lengths = np.zeros(slots), np.zeros(batch.num_envs, np.int64)

    def seed(self, seed: int | None = None) -> list[int]:
        """Seed the next `reset`. One seed serves the batch, which gives each game its own streams."""
        self._seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        return [self._seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        """Give the next `reset` its options, which are one for all slots."""
        each = [
            checked_options(one) for one in (options if isinstance(options, list) and options else [options])
        ]
        if any(one != each[0] for one in each):
            raise InputError("The slots share their games, so give them all the same options.")
        self._reset_options = each[0]

    def reset(self) -> Any:
        options, self._reset_options = self._reset_options, {}
        observation, info = self.batch.reset(self._seed, options)
        self._seed = None
        self._returns[:] = self._lengths[:] = 0
        self._show()
        return self._observation(observation, info)

    def step_async(self, actions: np.ndarray) -> None:
        actions = checked_rows(actions, self.num_envs, "slots", self._sizes)
        self._actions[:, self._learners] = actions.reshape(-1, self._per_game, *self._sizes.shape)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observation, reward, terminated, truncated, info = self.batch.step(self._actions)
        rewards = self._by_agent(reward)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for ending, game in enumerate(info["ended"].tolist()):
            self._close_episodes(game, bool(truncated[game, 0]), info, ending, infos)
        self._show()
        return self._observation(observation, info), rewards, self._by_agent(terminated | truncated), infos

    def _close_episodes(
        self, game: int, truncated: bool, info: dict[str, Any], ending: int, infos: list[dict[str, Any]]
    ) -> None:
        last, winner = self._last_observations(info), int(info["winner"][ending])
        for k, slot in enumerate(range(game * self._per_game, (game + 1) * self._per_game)):
            infos[slot] = {
                "terminal_observation": last(ending, self.batch.learners[k]),
                "terminal_state": info["terminal_state"][ending],
                "TimeLimit.truncated": truncated,
                "episode": {"r": float(self._returns[slot]), "l": int(self._lengths[game])},
                "is_success": winner == self._sides[k],
                "winner": winner,
                "reason": str(info["reason"][ending]),
            }
            self._returns[slot] = 0.0
        self._lengths[game] = 0

    def _by_agent(self, values: np.ndarray) -> np.ndarray:
        return values[:, self._learners].reshape(self.num_envs, *values.shape[2:])

    def policy(self, bot: BotLike, side: str) -> ObservationsToActions:
        """Return `bot` as a function from all slots' observations to actions, zero except for `side`."""
        bot_policy, learners = self._bot_policy(bot, side), self.batch.learners
        own = np.isin(learners, bot_policy.slots)

        def act(observations: Any) -> np.ndarray:
            by_game = np.reshape(vector_of(observations), (self.batch.num_envs, len(learners), -1))
            actions = np.zeros((*by_game.shape[:2], *self._sizes.shape), np.int64)
            actions[:, own] = bot_policy.act(learners[own].tolist(), by_game[:, own])
            return actions.reshape(self.num_envs, *self._sizes.shape)

        return act

    def _slots(self, indices: Indices) -> list[int]:
        return list(range(self.num_envs)) if indices is None else np.ravel(indices).tolist()

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        """Call a method of the batch once, for all slots. Only `action_masks` differs by slot."""
        slots = self._slots(indices)
        if method_name == "action_masks":
            return list(self.action_masks()[slots])
        return [getattr(self.batch, method_name)(*args, **kwargs)] * len(slots)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        owner = self if attr_name == "action_masks" else self.batch
        return [getattr(owner, attr_name)] * len(self._slots(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        """Set an attribute of the batch, and so of every slot, whatever the `indices`."""
        setattr(self.batch, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        """Answer True for `Monitor` alone, since slots report their episodes as one would."""
        return [wrapper_class.__name__ == "Monitor"] * len(self._slots(indices))

    def get_images(self) -> list[np.ndarray | None]:
        """Return an RGB frame of each game."""
        return [self.batch.render(game) for game in range(self.batch.num_envs)]

    def render(self, mode: str | None = None) -> np.ndarray | None:
        """Draw the first game."""
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

"""Gymnasium's vector API over a batch, with one learner in each game."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ..._base.streams import game_seeds
from ...agents.bot import BotLike
from ..batch import Info
from ..checking import checked_rows
from ..options import Beliefs, Maps, Options, step_cap
from .base import ObservationsToActions, vector_of
from .gym_env import OneLearner

MODES = (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP)
# Before 1.4, Gymnasium's `RecordEpisodeStatistics` loses the first step of each episode in the other mode.
_RELEASE = tuple(map(int, gymnasium.__version__.split(".")[:2]))
DEFAULT_MODE = AutoresetMode.SAME_STEP if _RELEASE >= (1, 4) else AutoresetMode.NEXT_STEP


class GymVectorEnv(OneLearner, VectorEnv):
    """The env that `gymnasium.make_vec` returns: `GymEnv` with a leading game axis.

    The info also has `reason` and `terminal_state` for ended games.

    Args:
        num_envs: how many games.
        autoreset_mode: whether a finished game resets in the same step, "SameStep", which is the default from
            Gymnasium 1.4, or with the next, "NextStep".
        max_episode_steps: Gymnasium's name for `max_steps`.
        game, agent, map, belief, level, rules, senses, bots: as for `GymEnv`.
        images, max_steps, record, logs, render_mode, threads: likewise.
        task, scenario, actions, observe_masks, reward: likewise.
    """

    def __init__(
        self,
        game: str = "defuse",
        num_envs: int = 1,
        map: Maps | None = None,
        belief: Beliefs | None = None,
        agent: str | None = None,
        autoreset_mode: AutoresetMode | str = DEFAULT_MODE,
        max_episode_steps: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not any(autoreset_mode in (mode, mode.value) for mode in MODES):
            raise InputError(f"autoreset_mode is {autoreset_mode!r}; choose 'SameStep' or 'NextStep'.")
        options["max_steps"] = step_cap(options, "max_episode_steps", max_episode_steps)
        self._choose_learner(game, num_envs, agent, map=map, belief=belief, **options)
        self.num_envs, self.autoreset_mode = self.batch.num_envs, AutoresetMode(autoreset_mode)
        self.single_observation_space = self._observation_space()
        self.single_action_space = self.batch.single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {**self._metadata(), "autoreset_mode": self.autoreset_mode}
        self._waiting = np.zeros(self.num_envs, bool)  # ended, and to begin again with the next step

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Begin a new round in every game, from one `seed` or from a list with a seed for each.

        `options` are as for a batch, and may hold a `reset_mask` that is all True. Returns observations
        (games, features) and an info.
        """
        options = dict(options or {})
        if not np.all(options.pop("reset_mask", True)):
            raise InputError("The games reset themselves or all together, so reset_mask must be all True.")
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InputError(f"There are {len(seed)} seeds for {self.num_envs} games.")
            if options:
                self.batch.reset(options=options)
            self.batch.seed_games([game_seeds(one, 1)[0] for one in seed])
            self.np_random, seed, options = self.batch.np_random, None, None
        vectors, info = self.batch.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._waiting[:] = False
        self._show()
        return self._observation(vectors, info), self._info(info)

    def step(self, actions: ArrayLike) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Play `actions`, one for each game.

        Returns observations (games, features); rewards, terminations and truncations, each (games,); and an
        info.
        """
        self._actions[:, self._slot] = checked_rows(actions, self.num_envs, "games", self._sizes)
        vectors, *results, info = self.batch.step(self._actions)
        reward, terminated, truncated = (self._by_agent(np.asarray(one)) for one in results)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            # A batch steps all of its games, so a waiting one plays a step of a round that is thrown away.
            waited = self._waiting
            reward[waited] = terminated[waited] = truncated[waited] = info["events"][waited] = 0
            self._waiting = terminated | truncated
            self._hold_endings(vectors, info, ~waited[info["ended"]])
            self.batch.abandon(self._waiting)
        infos = self._info(info)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and len(info["ended"]):
            infos |= self._finals(info, infos)
        self._show()
        return self._observation(vectors, info), reward, terminated, truncated, infos

    def _hold_endings(self, vectors: np.ndarray, info: Info, real: np.ndarray) -> None:
        """Keep the `real` endings alone, and show their last observation, not the next round's first."""
        for key in ("ended", "winner", "reason", *(key for key in info if key.startswith("terminal_"))):
            info[key] = info[key][real]
        ended = info["ended"]
        vectors[ended], info["action_mask"][ended] = (
            info["terminal_observation"],
            info["terminal_action_mask"],
        )
        info["alive"][ended] = vectors[ended, :, 0] > 0
        if "image" in info:
            info["image"][ended] = info["terminal_image"]

    def _info(self, info: Info) -> Info:
        infos = {key: self._by_agent(info[key]) for key in ("alive", "action_mask", "events")}
        for key, blank in (("winner", -1), ("reason", ""), ("terminal_state", 0.0)):
            infos[key] = np.full((self.num_envs, *info[key].shape[1:]), blank, info[key].dtype)
            infos[key][info["ended"]] = info[key]
        infos["is_success"] = infos["winner"] == self.sides.index(self.side)
        return _with_masks(infos, np.ones(self.num_envs, bool))

    def _finals(self, info: Info, infos: Info) -> Info:
        """Return `final_obs` and `final_info`, as Gymnasium's own vector envs give them."""
        last, ended = np.full(self.num_envs, None), infos["reason"] != ""
        observed = self._last_observations(info)
        for k, game in enumerate(info["ended"]):
            last[game] = observed(k, self._slot)
        final = {key: infos[key] for key in ("events", "winner", "reason", "terminal_state", "is_success")}
        return _with_masks({"final_obs": last, "final_info": _with_masks(final, ended)}, ended)

    def _by_agent(self, values: np.ndarray) -> np.ndarray:
        return values[:, self._slot].copy()

    def policy(self, bot: BotLike, side: str | None = None) -> ObservationsToActions:
        """Return `bot` as a function from the learners' observations to their actions. `side` is theirs."""
        bot_policy = self._bot_policy(bot, side or self.side)
        return lambda observations: bot_policy.act(
            [self._slot], np.asarray(vector_of(observations))[:, None]
        )[:, 0]

    def render(self) -> tuple[np.ndarray | None, ...] | None:  # type: ignore[override]
        """Return a frame of each game, or None after showing the first in a window."""
        if self._can_render() and self.render_mode == "rgb_array":
            return tuple(self.batch.render(game) for game in range(self.num_envs))
        self._show()
        return None

    def close_extras(self, **keywords: object) -> None:
        """Gymnasium's `close` calls this, with any `keywords` that it was given, which are ignored."""
        if hasattr(self, "batch"):  # Gymnasium 1.2 also closes an env whose arguments were refused
            self.batch.close()


def _with_masks(infos: Info, present: np.ndarray) -> Info:
    return infos | {f"_{key}": present.copy() for key in infos}

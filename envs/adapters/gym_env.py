"""Gymnasium's API: one learner among bots."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ...agents.bot import BotLike
from ...games.catalogue import game_named
from ..batch import BatchEnv
from ..checking import checked_action
from ..options import Beliefs, Maps, Options
from ..rendering import RENDER_MODES
from ..tasks import task_named
from .base import Adapter, ObservationsToActions, OneGame, vector_of


class OneLearner(Adapter[np.ndarray]):
    """The base of Gymnasium's single and vector envs, which gives bots every player but one."""

    def _choose_learner(self, game: str, games: int, agent: str | None, **options: Any) -> None:
        game_type = game_named(game)
        task = task_named(options["task"]) if options.get("task") is not None else None
        rules = task.rules if task else options.get("rules")
        sides = (rules if isinstance(rules, game_type.rules_type) else game_type.rules_type()).sides()
        side_of = {f"{side}_{k}": side for side, size in sides.items() for k in range(size)}
        self.agent = agent if agent is not None else f"{task.side}_0" if task else next(iter(side_of))
        if self.agent not in side_of:
            raise InputError(f"There is no agent {agent!r}. Choose from {', '.join(side_of)}.")
        self.side = side_of[self.agent]
        given = options.get("bots")
        bots = dict(given) if isinstance(given, Mapping) else dict.fromkeys(sides, given)
        if bots.get(self.agent) is not None:
            raise InputError(f"bots names {self.agent}, who is the learner. Choose another with agent=...")
        follow = getattr(options.get("logs"), "follow", ())
        followers = {follow} if isinstance(follow, str) else set(follow)
        for name, side in side_of.items():
            opponent = task.opponent if task and side != task.side else None
            choices = (bots.get(name), bots.get(side), opponent, game_type.default_bot)
            taken = name == self.agent or {name, side} & followers
            bots[name] = None if taken else next(bot for bot in choices if bot is not None)
        self._adopt(BatchEnv(game_type, games, **{**options, "bots": bots}))
        self._slot = self.batch.agents.index(self.agent)
        if self._slot not in self.batch.learners:
            raise InputError(f"{self.agent} follows the log, and so cannot be the learner.")


class GymEnv(OneLearner, OneGame[np.ndarray], gymnasium.Env):  # type: ignore[misc]
    """The env that `gymnasium.make` returns: one learner, while `bots` or `scripted` play the rest.

    The episode is the whole round, even if the learner dies. The info has `alive`, `action_mask`, `events`,
    `winner` and `is_success`.

    Args:
        game: "defuse", "deathmatch" or "course". The registered id sets it.
        agent: who learns, such as "ct_0"; by default the first, or the first of the task's side.
        map, belief, level, rules, senses, bots: as for `parallel_env`.
        images, max_steps, record, logs, render_mode, threads: likewise.
        task, scenario, actions, observe_masks, reward: likewise.
    """

    metadata = {"render_modes": list(RENDER_MODES)}

    def __init__(
        self,
        game: str = "defuse",
        map: Maps | None = None,
        belief: Beliefs | None = None,
        agent: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._choose_learner(game, 1, agent, map=map, belief=belief, autoreset=False, **options)
        self.observation_space, self.action_space = self._observation_space(), self.batch.single_action_space
        self.metadata = self._metadata()

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin a new round. With no `seed`, random streams continue. `options` are as for a batch.

        Returns the observation, (features,) float32, and an info.
        """
        vectors, info = self.batch.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._show()
        return self._observation(vectors, info), self._info(info)

    def step(self, action: ArrayLike) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play `action`. Returns observation, reward, termination, truncation and info."""
        self._actions[0, self._slot] = checked_action(self.agent, action, self._sizes)
        vectors, reward, terminated, truncated, info = self.batch.step(self._actions)
        self._show()
        results = reward.item(self._slot), terminated.item(0), truncated.item(0)
        return self._observation(vectors, info), *results, self._info(info)

    def policy(self, bot: BotLike, side: str | None = None) -> ObservationsToActions:
        """Return `bot` as a function from the learner's observation to its action. `side` is its side."""
        bot_policy = self._bot_policy(bot, side or self.side)
        return lambda observation: bot_policy.act([self._slot], [[vector_of(observation)]])[0, 0]

    def _by_agent(self, values: np.ndarray) -> np.ndarray:
        return values[0, self._slot].copy()

    def _info(self, info: dict[str, Any]) -> dict[str, Any]:
        winner = self._note_ending(info)
        return {
            "alive": info["alive"].item(self._slot),
            "action_mask": self._by_agent(info["action_mask"]),
            "events": self._by_agent(info["events"]),
            "winner": winner,
            "is_success": winner == self.sides.index(self.side),
        }

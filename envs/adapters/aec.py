"""PettingZoo's turn-by-turn API. Agents choose in turn, unseen by each other, and then all act at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pettingzoo
from numpy.typing import ArrayLike
from pettingzoo.utils import OrderEnforcingWrapper

from ..._base.errors import InputError
from ..attributes import of_batch
from ..checking import checked_action
from .base import Observation
from .parallel import ByAgent, NamedAgents, ParallelEnv


class AECEnv(NamedAgents, pettingzoo.AECEnv):
    """Dead players keep their turns until the round ends, and may pass with None."""

    def __init__(self, parallel: ParallelEnv) -> None:
        self._parallel = parallel
        self._name_agents(parallel.batch)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin a new round. With no `seed`, random streams continue. `options` are as for a batch."""
        self._observations, self.infos = self._parallel.reset(seed, options)
        self.agents, self.reason = list(self._names), ""
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.agent_selection, self._skip_agent_selection = self.agents[0], None
        self._chosen: ByAgent = {}

    def observe(self, agent: str) -> Observation:
        """Return what `agent` observed after the last whole step."""
        return self._observations[agent]

    def step(self, action: ArrayLike | None) -> None:
        """Choose the `action` of `agent_selection`, or None once dead or ended."""
        if not self.agents:
            raise InputError("Call reset() first: no round is under way.")
        if self.reason:
            self._was_dead_step(action)
            return
        agent = self.agent_selection
        passes = action is None and not self.infos[agent]["alive"]
        self._chosen[agent] = None if passes else checked_action(agent, action, self._sizes)
        self._cumulative_rewards[agent] = 0.0
        if len(self._chosen) < len(self._names):
            self._clear_rewards()
        else:
            results = self._parallel.step(self._chosen)
            self._observations, self.rewards, self.terminations, self.truncations, self.infos = results
            self._chosen, self.reason = {}, self._parallel.reason
            self._accumulate_rewards()
        self.agent_selection = self._names[len(self._chosen)]


class OrderedEnv(OrderEnforcingWrapper):
    """PettingZoo's order-enforcing wrapper, with assignments passed through to the batch."""

    reward_weights, np_random = of_batch("reward_weights"), of_batch("np_random")
    rules, game_map = of_batch("rules"), of_batch("game_map")

    def __str__(self) -> str:
        return str(self.env)

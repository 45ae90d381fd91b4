"""PettingZoo's parallel API over one game."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Unpack

import numpy as np
import pettingzoo
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ...agents.bot import BotLike
from ...games.engine.game import Game
from ..attributes import of_batch
from ..batch import BatchEnv
from ..checking import checked_action
from ..options import Beliefs, Maps, Options, step_cap
from .base import ObservationsToActions, OneGame, vector_of

ByAgent = dict[str, Any]


class NamedAgents(OneGame[dict[str, np.ndarray]]):
    """The base of both PettingZoo envs. Players whom bots or logs move are not among the agents."""

    np_random: np.random.Generator = of_batch("np_random")

    def _name_agents(self, batch: BatchEnv) -> None:
        self._adopt(batch)
        self.possible_agents = [batch.agents[slot] for slot in batch.learners]
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._observation_space() for agent in self.possible_agents}
        self.action_spaces = {agent: deepcopy(batch.single_action_space) for agent in self.possible_agents}
        name = f"{batch.shards[0].game.name}_v0"
        self.metadata = {"name": name, "is_parallelizable": True, **self._metadata()}
        self._names = tuple(self.possible_agents)
        self._rows = (0, slice(None) if len(self._names) == len(batch.agents) else batch.learners)

    def observation_space(self, agent: str) -> spaces.Space:
        """Return the space of `agent`: (features,) in [-1, 1], or a dict of that, an image and a mask."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """Return the space of `agent`: an integer for each of `action_names`, or the index of one."""
        return self.action_spaces[agent]

    def _by_agent(self, values: np.ndarray) -> ByAgent:
        return dict(zip(self._names, values[self._rows], strict=False))

    def policy(self, bot: BotLike, side: str) -> ObservationsToActions:
        """Return `bot` as a function from observations by agent to actions by agent, for `side`."""
        bot_policy = self._bot_policy(bot, side)

        def act(observations: Mapping[str, Any]) -> ByAgent:
            slots = {self.batch.agents[slot]: slot for slot in bot_policy.slots}
            asked = [agent for agent in slots if agent in observations]
            if not asked:
                raise InputError(f"The policy needs a dict with the observation of an agent of {side}.")
            vectors = [[vector_of(observations[agent]) for agent in asked]]
            return dict(
                zip(asked, bot_policy.act([slots[agent] for agent in asked], vectors)[0], strict=True)
            )

        return act


class ParallelEnv(NamedAgents, pettingzoo.ParallelEnv):
    """One game in PettingZoo's parallel API.

    Dead players stay in `agents` until the round ends, so that its result reaches them, and their actions may
    be left out. Each info has `alive`, `events`, `winner` and, unless the observation has it, `action_mask`.
    """

    def __init__(
        self,
        game_type: type[Game],
        map: Maps | None = None,
        belief: Beliefs | None = None,
        max_cycles: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        options["max_steps"] = step_cap(options, "max_cycles", max_cycles)
        self._name_agents(BatchEnv(game_type, 1, map, belief, autoreset=False, **options))
        self._alive: list[bool] = []

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin a new round. With no `seed`, random streams continue. `options` are as for a batch.

        Returns observations and infos, each a dict by agent.
        """
        vectors, info = self.batch.reset(seed, options)
        self.agents = list(self._names)
        self._show()
        return self._observation(vectors, info), self._infos(info)

    def step(
        self, actions: Mapping[str, ArrayLike | None]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play one step with `actions`: one for each agent, though the dead may be left out.

        Returns observations, rewards, terminations, truncations and infos, each a dict by agent.
        """
        if not self.agents:
            if self.reason and isinstance(actions, Mapping) and not actions:
                return {}, {}, {}, {}, {}
            raise InputError("Call reset() first: no round is under way.")
        self._actions[self._rows] = self._gathered(actions)
        vectors, reward, terminated, truncated, info = self.batch.step(self._actions)
        names, infos = self._names, self._infos(info)
        if self.reason:
            self.agents = []
        self._show()
        return (
            self._observation(vectors, info),
            dict(zip(names, reward[self._rows].tolist(), strict=False)),
            dict.fromkeys(names, terminated.item(0)),
            dict.fromkeys(names, truncated.item(0)),
            infos,
        )

    def _gathered(self, actions: Mapping[str, Any]) -> np.ndarray:
        """Stack the agents' actions at once, or check them one by one if any is missing or malformed."""
        names = self._names
        try:
            rows = np.array([actions[agent] for agent in names])
        except (LookupError, TypeError, ValueError):
            return self._gathered_singly(actions)
        plain = rows.shape == (len(actions), *self._sizes.shape) and rows.dtype.kind in "iu"
        return rows if plain else self._gathered_singly(actions)

    def _gathered_singly(self, actions: Mapping[str, Any]) -> np.ndarray:
        if not isinstance(actions, Mapping):
            raise InputError(f"Actions are a {type(actions).__name__}; they must be a dict by agent.")
        for agent in actions:
            if agent not in self._names:
                raise InputError(f"{agent!r} is no agent. The agents are {', '.join(self._names)}.")
        rows = np.zeros((len(self._names), *self._sizes.shape), np.int64)
        for row, (agent, alive) in enumerate(zip(self._names, self._alive, strict=True)):
            if actions.get(agent) is not None:
                rows[row] = checked_action(agent, actions[agent], self._sizes)
            elif alive:
                raise InputError(f"{agent} is alive and has no action. Give zeros to do nothing.")
        return rows

    def _observation(self, vectors: np.ndarray, info: dict[str, Any]) -> ByAgent:
        if not self.batch.extra_spaces:
            return self._by_agent(vectors)
        parts = super()._observation(vectors, info)
        return {agent: {key: values[agent] for key, values in parts.items()} for agent in self._names}

    def _infos(self, info: dict[str, Any]) -> ByAgent:
        rows, winner = self._rows, self._note_ending(info)
        self._alive = info["alive"][rows].tolist()
        # The names come first and end the zip, which spares each array the raising of an IndexError.
        columns = zip(self._names, self._alive, info["action_mask"][rows], info["events"][rows], strict=False)
        infos = {
            agent: {"alive": alive, "action_mask": mask, "events": events, "winner": winner}
            for agent, alive, mask, events in columns
        }
        if "action_mask" in self.batch.extra_spaces:  # TorchRL fails on a mask that is in both places
            for own in infos.values():
                del own["action_mask"]
        return infos

"""The methods that every adapter has besides its framework's own."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium import logger, spaces

from ..._base.errors import InputError
from ...agents.bot import BotLike
from ...games.engine.rules import CommonRules
from ...maps import GameMap
from ...rounds.sequence import Rounds
from ...senses import TeamView
from ..attributes import fixed, of_batch
from ..batch import BatchEnv
from ..options import action_sizes
from ..rendering import RENDER_MODES
from ..shards.bot_policy import BotPolicy

Observation = np.ndarray | dict[str, np.ndarray]  # or a dict of "observation" and the batch's `extra_spaces`
PerAgent = TypeVar("PerAgent")  # a dict of arrays by agent, or one array


class Adapter(Generic[PerAgent]):
    """A wrapper of `batch`. Its results for each agent are laid out like its framework's rewards."""

    rules: CommonRules = fixed("batch.rules")
    game_map: GameMap = fixed("batch.game_map")
    reward_weights: np.ndarray = of_batch("reward_weights")
    # Beside a mask, Tianshou, TorchRL and PettingZoo look for the first, and RLlib's module for the second.
    _masked_keys: tuple[str, ...] = ("observation", "observations")

    def _adopt(self, batch: BatchEnv) -> None:
        if not len(batch.learners):
            raise InputError("Bots play every agent, so there is nobody to train. Leave one out of `bots`.")
        self.batch, self.render_mode = batch, batch.render_mode
        self.sides, self.action_names = batch.sides, batch.action_names
        self._sizes = action_sizes(batch.single_action_space)
        self._actions = np.zeros((batch.num_envs, len(batch.agents), *self._sizes.shape), np.int64)
        self.observation_slices, self.feature_names = batch.observation_slices, batch.feature_names
        self.event_names, self.state_space = batch.event_names, batch.single_state_space
        self._vector_keys = self._masked_keys if "action_mask" in batch.extra_spaces else ("observation",)

    def _by_agent(self, values: np.ndarray) -> PerAgent:
        """Select the learners' part of a (games, agents, ...) array."""
        raise NotImplementedError

    def _parts(self, vectors: np.ndarray, info: dict[str, Any], prefix: str = "") -> dict[str, np.ndarray]:
        """Return the entries of a dict observation, each (games, agents, ...)."""
        extras = {key: info[prefix + key].view(space.dtype) for key, space in self.batch.extra_spaces.items()}
        return dict.fromkeys(self._vector_keys, vectors) | extras

    def _observation(self, vectors: np.ndarray, info: dict[str, Any]) -> Any:
        if not self.batch.extra_spaces:
            return self._by_agent(vectors)
        return {key: self._by_agent(values) for key, values in self._parts(vectors, info).items()}

    def _last_observations(self, info: dict[str, Any]) -> Callable[[int, int], Observation]:
        """Return a function from an ending's index and an agent's slot to the terminal observation."""
        parts = self._parts(info["terminal_observation"], info, "terminal_")
        if len(parts) == 1:
            return lambda ending, slot: parts["observation"][ending, slot].copy()
        return lambda ending, slot: {key: values[ending, slot].copy() for key, values in parts.items()}

    def _observation_space(self) -> spaces.Space:
        """Make a new observation space, so that each agent's has its own seed."""
        vectors = {key: deepcopy(self.batch.single_observation_space) for key in self._vector_keys}
        extras = deepcopy(self.batch.extra_spaces)
        return spaces.Dict({**vectors, **extras}) if extras else vectors["observation"]

    def _metadata(self) -> dict[str, Any]:
        return {"render_modes": list(RENDER_MODES), "render_fps": round(4 / self.rules.step)}

    def _show(self) -> None:
        if self.render_mode == "human":
            self.batch.render()

    def _can_render(self) -> bool:
        if self.render_mode is None:
            logger.warn("render() draws nothing without a render_mode. Give 'rgb_array' or 'human'.")
        return self.render_mode is not None

    def action_masks(self) -> PerAgent:
        """Return the legal actions as MaskablePPO takes them, with the parts' masks concatenated."""
        return self._by_agent(self.batch.action_masks())

    def events(self) -> PerAgent:
        """Return how much of each of `event_names` each agent did or suffered in the last step."""
        return self._by_agent(self.batch.events())

    def reward_terms(self) -> PerAgent:
        """Return what each of `event_names` added to the last reward."""
        return self._by_agent(self.batch.reward_terms())

    def state(self) -> np.ndarray:
        """Return the true state, (games, features), for a centralised critic. A policy must not read it."""
        return self.batch.state()

    def view(self, side: str) -> TeamView:
        """Return a copy of what `side` can sense now, with a leading game axis."""
        return self.batch.view(side)

    def belief(self, side: str) -> np.ndarray:
        """Return the belief of `side` as probabilities, (games, opponents, cells)."""
        return self.batch.belief(side)

    def take_rounds(self) -> Rounds:
        """Return the rounds that have ended since the last call. It needs `record=True`."""
        return self.batch.take_rounds()

    def _bot_policy(self, bot: BotLike, side: str) -> BotPolicy:
        team = self.batch.teams.get(side)
        if team and not any(team.start <= slot < team.stop for slot in self.batch.learners):
            raise InputError(f"No agent of {side} is yours to move. Name the side of one that is.")
        return self.batch.policy(bot, side)


class OneGame(Adapter[PerAgent]):
    """An adapter of a single game, whose finished round stays in place until `reset`."""

    reason = ""  # why the round ended; empty until it has

    def state(self) -> np.ndarray:
        """Return the true state, (features,), for a centralised critic. A policy must not read it."""
        return self.batch.state()[0]

    def render(self) -> np.ndarray | None:
        """Draw the game with nothing hidden. Returns an RGB frame, or None after showing it in a window."""
        return self.batch.render() if self._can_render() else None

    def close(self) -> None:
        """Close the window, if there is one."""
        self.batch.close()

    def _note_ending(self, info: dict[str, Any]) -> int:
        """Set `reason`, and return the winning side or -1."""
        if not len(info["ended"]):
            self.reason = ""
            return -1
        self.reason = str(info["reason"][0])
        return int(info["winner"][0])


ObservationsToActions = Callable[[Any], Any]


def vector_of(observation: Any) -> Any:
    """Return an observation's feature vector, without its image and mask."""
    return observation["observation"] if isinstance(observation, dict) else observation

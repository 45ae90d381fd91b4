"""Bots that follow a game and say what they would do, without playing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...agents.bot import Bot
from ...agents.choosing import Controlled
from ...agents.registry import load_bot
from ...agents.seating import RunningBot
from ...games.engine.actions import MASK_WIDTH
from ...games.engine.observation import BELIEF
from .shard import Shard


class BotPolicy:
    """A bot as a function from one side's observations, (games, players, features), to its actions.

    It has the seat, belief and random stream that it would have as a player. It runs once a step, called
    or not, so that it keeps track of the round, and equal observations in a step give equal actions. With
    discrete actions, it returns the legal choice that comes nearest to what the bot would do.
    """

    def __init__(self, bot: Any, side: int, shards: Sequence[Shard], spans: Sequence[slice]) -> None:
        game = shards[0].game
        self.slots = list(range(len(game.agents))[game.teams[side]])
        self._shape = (spans[-1].stop, len(self.slots), game.features)
        maps = {shard.game.game_map.hash: shard.game.game_map for shard in shards}
        by_map = {key: load_bot(bot, game_map, game.name) for key, game_map in maps.items()}
        if any(one.skill < 1 for one in by_map.values()):
            raise InputError("A skill slows a player's hands, which a policy lacks. Give that bot to `bots`.")
        self._parts = [
            ShardPolicy(shard, by_map[shard.game.game_map.hash], side, self.slots) for shard in shards
        ]
        self._spans = spans
        for part in self._parts:
            part.join()

    def __call__(self, observations: Any) -> np.ndarray:
        return self.act(self.slots, observations)

    def act(self, slots: Sequence[int], observations: Any) -> np.ndarray:
        """Return the actions of the players in `slots`, given their observations. The rest use the env's."""
        given, wanted = np.asarray(observations), (self._shape[0], len(slots), self._shape[2])
        if given.shape != wanted:
            raise InputError(
                f"Observations have shape {given.shape}; the policy needs {wanted}: games, players, features."
            )
        rows = np.subtract(slots, self.slots[0])
        pairs = zip(self._parts, self._spans, strict=True)
        return np.concatenate([part.answer(rows, given[span]) for part, span in pairs])


class ShardPolicy:
    """A `BotPolicy` in the games of one shard."""

    def __init__(self, shard: Shard, bot: Bot, side: int, slots: list[int]) -> None:
        self.shard, self.assigned = shard, shard.players.assign(bot, side, slots)
        self.running: RunningBot | None = None
        self.observations = np.zeros(0, np.float32)
        self.actions: np.ndarray | None = None  # for those observations

    def join(self) -> None:
        """Start now if the rounds have just begun, and else at the next reset."""
        shard, game = self.shard, self.shard.game
        if shard.observed and not shard.round_steps.any():
            shape = (game.games, len(game.agents))
            observation = np.empty((*shape, game.features), np.float32)
            mask = np.empty((*shape, MASK_WIDTH), bool)
            shard.fill(game.every_game, observation, mask)
            self.observe(observation, mask)
        shard.bot_policies.append(self)

    def leave(self) -> None:
        self.running = None

    def observe(self, observation: np.ndarray, mask: np.ndarray) -> None:
        shard = self.shard
        if self.running is None:
            if shard.round_steps.any():
                return
            self.assigned = shard.players.assign(self.assigned.bot, self.assigned.side, self.assigned.slots)
            self.running = shard.start_bot(self.assigned, shard.seeds)
        shard.game.senses[self.assigned.side].update_seen()
        self.observations, self.actions = self.running.observe(observation, mask), None

    def think(self) -> None:
        if self.running is not None and self.actions is None:
            self.actions = self.running.act(self.observations.copy())

    def answer(self, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
        if self.running is None:
            raise InputError(
                "Call reset() first: a policy begins with a round. After a new task or bots, make it again."
            )
        asked = self.observations.copy()
        asked[:, rows] = given
        if not self.assigned.shares_belief:
            asked[..., BELIEF] = self.observations[..., BELIEF]
        if self.assigned.bot.senses == "sight":
            sound = self.shard.game.layout.slices["sound"]
            asked[..., sound] = self.observations[..., sound]
        if not np.array_equal(asked, self.observations):
            self.observations, self.actions = asked, None
        self.think()
        actions, discrete = np.asarray(self.actions, np.int64), self.shard.discrete
        if discrete is None:
            return actions[:, rows]
        chosen, policy = discrete.nearest(self.assigned.side, actions, self.shard.masses), self.running.policy
        if isinstance(policy, Controlled):
            legal = np.take_along_axis(
                discrete.choice_mask[:, self.assigned.slots], policy.chosen[..., None], axis=2
            )
            chosen = np.where(legal[..., 0], policy.chosen, chosen)
        return chosen[:, rows]

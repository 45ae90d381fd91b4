"""Bots that sit at a game and say what they would do, without playing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..agents.custom import ENVS_BELIEF
from ..agents.registry import load_bot
from ..games.actions import MASK_WIDTH, SIZES
from ..games.observation import BELIEF
from .beliefs import resolve_belief
from .lineup import Entry
from .table import Seated, Table


class Guest:
    """A bot as a function from one side's observations, (games, players, features), to its actions.

    It has the seat, belief and random stream that it would have as a player. It thinks once a step,
    asked or not, so that it keeps track of the round; the same question gets the same answer.
    """

    def __init__(self, bot: Any, side: int, tables: Sequence[Table], spans: Sequence[slice]) -> None:
        game = tables[0].game
        self.slots = list(range(len(game.agents))[game.teams[side]])
        self._shape = (spans[-1].stop, len(self.slots), game.features)
        entries = {table.game.game_map.hash: table for table in tables}
        by_map = {key: self._entry(bot, side, table) for key, table in entries.items()}
        self._chairs = [Chair(table, by_map[table.game.game_map.hash]) for table in tables]
        self._spans = spans
        for chair in self._chairs:
            chair.join()

    def _entry(self, given: Any, side: int, table: Table) -> Entry:
        game, senses = table.game, table.lineup.senses[side]
        bot = load_bot(given, game.game_map, game.name)
        shares = bot.belief is ENVS_BELIEF
        own = None if shares else resolve_belief(bot.belief, type(game), game.game_map, game.rules, senses)
        return Entry(bot, side, self.slots, own, shares)

    def __call__(self, observations: Any) -> np.ndarray:
        return self.act(self.slots, observations)

    def act(self, slots: Sequence[int], observations: Any) -> np.ndarray:
        """The actions of some of the side's players, from theirs. The others observe as the env has it."""
        given, wanted = np.asarray(observations), (self._shape[0], len(slots), self._shape[2])
        if given.shape != wanted:
            raise InputError(
                f"Observations have shape {given.shape}; the policy needs {wanted}: games, players, features."
            )
        rows = np.subtract(slots, self.slots[0])
        pairs = zip(self._chairs, self._spans, strict=True)
        return np.concatenate([chair.answer(rows, given[span]) for chair, span in pairs])


class Chair:
    """A guest's place at one table."""

    def __init__(self, table: Table, entry: Entry) -> None:
        self.table, self.entry = table, entry
        self.seated: Seated | None = None
        self.observations = np.zeros(0, np.float32)
        self.actions: np.ndarray | None = None  # for those observations

    def join(self) -> None:
        """Sit down now if the rounds have just begun, and else at the next reset."""
        table, game = self.table, self.table.game
        if table.observed and not table.ages.any():
            shape = (game.games, len(game.agents))
            observation = np.empty((*shape, game.features), np.float32)
            mask = np.empty((*shape, MASK_WIDTH), bool)
            table.fill(game.every_game, observation, mask)
            self.observe(observation, mask)
        table.guests.append(self)

    def leave(self) -> None:
        self.seated = None

    def observe(self, observation: np.ndarray, mask: np.ndarray) -> None:
        table = self.table
        if self.seated is None:
            if table.ages.any():
                return
            self.seated = table.seat(self.entry, table.seeds)
        table.game.senses[self.entry.side].update_seen()
        self.observations, self.actions = table.bots_observation(self.seated, observation, mask), None

    def think(self) -> None:
        if self.seated is not None and self.actions is None:
            self.actions = self.table.checked_actions(self.seated, self.observations.copy())

    def answer(self, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
        if self.seated is None:
            raise InputError("Call reset() first: a policy begins with a round.")
        asked = self.observations.copy()
        asked[:, rows] = given
        if not self.entry.shares_belief:
            asked[..., BELIEF] = self.observations[..., BELIEF]
        if not np.array_equal(asked, self.observations):
            self.observations, self.actions = asked, None
        self.think()
        return np.asarray(self.actions, np.int64).reshape(len(asked), -1, len(SIZES))[:, rows]

"""Bots that need nothing but observations, and `Player`, which runs one outside an env."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .._base.errors import InputError
from .._base.streams import game_seeds, streams
from ..games.defuse.game import CLOCK, FUSE, IS_PLANTED, layout_on
from ..games.defuse.rules import MAX_TEAM, Rules
from ..games.engine.actions import SIZES
from ..games.engine.points import map_frame
from ..games.engine.reading import ALIVE, HEALTH, OPPONENTS, X, Y
from ..maps import GameMap, load_map
from ..maps.loading import MapLike
from .bot import Policy, Seat, StoredBot, senses_less

LEAP_STEPS = 3  # a move longer than this many steps of running is a new start


class ObservingBot(StoredBot):
    """A bot of defuse that plays from observations, and so also as a `player`."""

    reads_seen_cells = False
    step: float | None = None  # the seconds in a step that it was made for

    def start(self, seat: Seat) -> Policy:
        return self._checked_policy(seat.game_map, cast(Rules, seat.rules), seat.seeds, seat.view.fresh, seat)

    def player(self, map: MapLike, seed: int = 0, rules: Rules | None = None) -> Player:
        """A function from one side's observations on `map` to its actions. Give the env `belief=bot.belief`.

        `seed` is that of its choices, and `rules` are the env's.
        """
        game_map, chosen = load_map(map), rules or Rules()
        self.check(game_map, self.game)
        if senses_less(self):
            raise InputError(
                "A bot's skill and senses act on more than observations, which are all that a player has. "
                "Give the bot to an env's `bots`, or to a `Driver`."
            )
        return Player(partial(self._checked_policy, game_map, chosen), game_map, chosen, seed)

    def _checked_policy(
        self, game_map: GameMap, rules: Rules, seeds: Any, fresh: np.ndarray, seat: Seat | None = None
    ) -> Policy:
        if self.step not in (None, rules.step):
            raise InputError(
                f"The bot {self.name} needs steps of {self.step:g} s, but the rules have {rules.step:g} s."
            )
        return self._policy(game_map, rules, streams(seeds), fresh, seat)

    @abstractmethod
    def _policy(
        self, game_map: GameMap, rules: Rules, stream: np.ndarray, fresh: np.ndarray, seat: Seat | None
    ) -> Policy:
        """Make the policy. `stream` is each game's random stream, and `fresh` will flag each new round."""


class Player:
    """Observations in, actions out, for players of one side. Call it once a step: it remembers.

    It takes one observation, a team's (players, features), a batch's (games, players, features), or
    a dict by agent, and answers in the same form.

    Attributes:
        policy: what it has run since the first call.
    """

    def __init__(self, start: Callable[..., Policy], game_map: GameMap, rules: Rules, seed: int) -> None:
        self._start, self._seed, self._scale = start, seed, map_frame(game_map)[1, :2]
        self._leap = LEAP_STEPS * rules.physics.top_speed * rules.step
        self._features = len(layout_on(game_map).names)
        self._agents: list[str] = []
        self._last = np.zeros((0, 0, 0), np.float32)  # the rows of the step before
        self.policy: Any = None

    def __call__(self, observations: Any, fresh: ArrayLike | None = None) -> Any:
        """`fresh`, (games,) bool, says where a round has just begun. By default the observations tell."""
        if isinstance(observations, Mapping):
            self._agents += [agent for agent in observations if agent not in self._agents]
            team = [observations.get(agent, np.zeros(self._features)) for agent in self._agents]
            actions = dict(zip(self._agents, self(team, fresh), strict=True))
            return {agent: actions[agent] for agent in observations}
        given = np.asarray(observations, np.float32)
        rows = np.array(given, ndmin=3)
        if rows.ndim > 3 or rows.shape[2] != self._features or not 1 <= rows.shape[1] <= MAX_TEAM:
            raise InputError(
                f"Observations have shape {given.shape}; they need {self._features} features for each of at "
                f"most {MAX_TEAM} players of one side."
            )
        if not (rows.size and -1 <= rows.min() <= rows.max() <= 1):
            raise InputError("Observations must lie in [-1, 1], as the env gives them.")
        if rows.shape != self._last.shape:
            self._fresh = np.ones(len(rows), bool)
            self.policy = self._start(game_seeds(self._seed, len(rows)), self._fresh)
        else:
            self._fresh[:] = self._begins(rows) if fresh is None else fresh
        self._last = rows
        return self.policy(rows).reshape(*given.shape[:-1], len(SIZES))

    def _begins(self, rows: np.ndarray) -> np.ndarray:
        """(games,) where the step cannot follow the last. A round from a log may start at any time."""
        never_rise = [ALIVE, HEALTH, OPPONENTS, CLOCK]
        last, alive = self._last, rows[..., ALIVE] > 0
        rose = (rows[..., never_rise] > last[..., never_rise]).any(axis=2)
        fuse = (rows[..., IS_PLANTED] < last[..., IS_PLANTED]) | (rows[..., FUSE] > last[..., FUSE])
        fuse &= last[..., IS_PLANTED] > 0
        leapt = np.linalg.norm((rows - last)[..., [X, Y]] / self._scale, axis=2) > self._leap
        return (alive & (rose | fuse | leapt | (rows[..., CLOCK] == 1))).any(axis=1)

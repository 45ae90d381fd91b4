"""`PolicyBot`: a trained policy, shared by teammates and both sides, that plays without torch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.streams import game_seeds, streams
from ...games.defuse.game import layout_on
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine.actions import SIZES
from ...games.engine.observation import TOP_SPEED
from ...maps import GameMap, load_map
from ...predictors.protocol import Belief
from ..bot import Policy, Seat, StoredBot
from ..watching import make_watch
from .actions import carry_out
from .guides import FRAME, frames_from_columns, index_guides
from .inputs import INPUTS, make_squad, no_watch, perceive
from .intents import CHOICES, HEADS
from .memory import ALIVE, CLOCK, FUSE, OBSERVED, OPPONENTS, PLANTED, X, make_chart
from .network import Weights, decide

GUIDE_PREFIX = "guides."
HEALTH = OBSERVED.index("self.health")
LEAP_STEPS = 3  # a move longer than this many steps of running is a new start


class PolicyBot(StoredBot):
    """What `fogstrike train` makes. Open one with `load_bot`; `player` plays it outside an env."""

    kind = "policy"
    reads_seen_cells = False

    def __init__(
        self,
        weights: Weights,
        frames: np.ndarray,
        cells: int,
        step: float,
        training: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.weights = "policy", weights
        self.guides, self.cells, self.step = index_guides(frames, cells), cells, step
        self.training = training or {}  # the settings and versions that it was made with

    @classmethod
    def blank(cls, game_map: GameMap, rules: Rules) -> PolicyBot:
        """A bot that chooses evenly among its offers."""
        layers = (np.zeros(shape, np.float32) for shape in ((len(INPUTS) + 1, 1), (2, 1), (2, CHOICES)))
        return cls(Weights(*layers), np.zeros(0, FRAME), game_map.n_cells, rules.step)

    def start(self, seat: Seat) -> Policy:
        return Controller(
            self, seat.game_map, cast(Rules, seat.rules), seat.seeds, seat.view.fresh, seat.belief
        )

    def player(self, map: GameMap | PathLike, seed: int = 0, rules: Rules | None = None) -> Player:
        """A function from one side's observations to its actions. Give the env `belief=bot.belief`."""
        game_map = load_map(map)
        self.check(game_map, self.game)
        return Player(self, game_map, rules or Rules(), seed)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {key: getattr(self, key) for key in ("cells", "step", "training")}
        guides = {GUIDE_PREFIX + name: self.guides.frames[name] for name in FRAME.names or ()}
        return header | _layout(), self.weights._asdict() | guides

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> PolicyBot:
        if any(header[key] != value for key, value in _layout().items()):
            raise InputError("The bot has inputs or choices that this fogstrike lacks. Upgrade fogstrike.")
        weights = Weights(*(np.array(arrays[name], np.float32, order="C") for name in Weights._fields))
        if not weights.fit_together():
            raise InputError("The bot's network is damaged. Copy it or train it again.")
        columns = {name: arrays[GUIDE_PREFIX + name] for name in FRAME.names or ()}
        frames = frames_from_columns(columns, header["cells"])
        return cls(weights, frames, header["cells"], header["step"], header["training"])


def _layout() -> dict[str, Any]:
    return {"inputs": list(INPUTS), "heads": {head: list(choices) for head, choices in HEADS.items()}}


class Controller:
    """A `PolicyBot` at play in a batch of games. `fresh` (games,) marks, in place, where a round begins."""

    def __init__(
        self,
        bot: PolicyBot,
        game_map: GameMap,
        rules: Rules,
        seeds: list[np.random.SeedSequence],
        fresh: np.ndarray,
        belief: Belief | None = None,
    ) -> None:
        if rules.step != bot.step:
            raise InputError(
                f"The bot {bot.name} needs steps of {bot.step:g} s, but the rules have {rules.step:g} s."
            )
        if game_map.n_cells != bot.cells:
            raise InputError(f"The bot {bot.name} was not made on the map {game_map.name}.")
        self.bot, self.chart, self.fresh = bot, make_chart(game_map, rules), fresh
        self.belief, watch = belief, no_watch() if belief is None else make_watch(game_map, len(seeds))
        self.squad, self._space = make_squad(streams(seeds), 0, watch), bot.weights.workspace()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows, bot = np.ascontiguousarray(observations[..., : len(OBSERVED)], np.float32), self.bot
        if self.squad.due.shape != rows.shape[:2]:
            self.squad = make_squad(self.squad.stream, rows.shape[1], self.squad.watch)
        if self.belief is not None:
            self.squad.watch.density[:] = self.belief.density()
        actions = np.zeros((*rows.shape[:2], len(SIZES)), np.int64)
        perceive(rows, self.fresh, False, self.squad, self.chart, bot.guides)
        self.decide()
        carry_out(rows, self.squad, self.chart, bot.guides, actions)
        return actions

    def decide(self) -> None:
        decide(self.bot.weights, self._space, self.squad)


class Player:
    """Observations in, actions out, for players of one side. Call it once a step: it remembers.

    It takes one observation, a team's (players, features), a batch's (games, players, features), or
    a dict by agent, and answers in the same form. It tells from them when a new round has begun.
    """

    def __init__(self, bot: PolicyBot, game_map: GameMap, rules: Rules, seed: int) -> None:
        self._bot, self._map, self._rules, self._seed = bot, game_map, rules, seed
        self._controller: Controller | None = None
        self._features = len(layout_on(game_map).names)
        self._agents: list[str] = []
        self._last = np.zeros(0, np.float32)  # the rows of the step before

    def __call__(self, observations: Any) -> Any:
        if isinstance(observations, Mapping):
            self._agents += [agent for agent in observations if agent not in self._agents]
            team = [observations.get(agent, np.zeros(self._features)) for agent in self._agents]
            actions = dict(zip(self._agents, self(team), strict=True))
            return {agent: actions[agent] for agent in observations}
        given = np.asarray(observations, np.float32)
        rows = np.array(given, ndmin=3)
        if rows.ndim > 3 or rows.shape[2] != self._features or not 1 <= rows.shape[1] <= MAX_TEAM:
            raise InputError(
                f"Observations have shape {given.shape}; they need {self._features} features for each of at "
                f"most {MAX_TEAM} players of one side."
            )
        if not (np.abs(rows) <= 1).all():
            raise InputError("Observations must lie in [-1, 1], as the env gives them.")
        if self._controller is None or self._controller.squad.due.shape != rows.shape[:2]:
            seeds = game_seeds(self._seed, len(rows))
            self._controller = Controller(self._bot, self._map, self._rules, seeds, np.ones(len(rows), bool))
        else:
            self._controller.fresh[:] = self._begins(rows, self._controller.chart.frame[1, :2])
        self._last = rows
        return self._controller(rows).reshape(*given.shape[:-1], len(SIZES))

    def _begins(self, rows: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(games,) where the step cannot follow the last. A round from a log may start at any time."""
        never_rise = [ALIVE, HEALTH, OPPONENTS, CLOCK]
        last, alive = self._last, rows[..., ALIVE] > 0
        rose = (rows[..., never_rise] > last[..., never_rise]).any(axis=2)
        fuse = (last[..., PLANTED] > 0) & ((rows[..., PLANTED] == 0) | (rows[..., FUSE] > last[..., FUSE]))
        moved = np.linalg.norm((rows - last)[..., X : X + 2] / scale, axis=2)
        leapt = moved > LEAP_STEPS * max(TOP_SPEED, *self._rules.physics.speeds) * self._rules.step
        return (alive & (rose | fuse | leapt | (rows[..., CLOCK] == 1))).any(axis=1)

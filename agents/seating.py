"""Bots at play in a `Game`: what they observe and do, in the envs, the driver and the fitting of beliefs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._base.errors import InputError
from .._base.streams import sealed
from ..games.defuse.replay import SideLog
from ..games.engine.actions import MASK_WIDTH, SIZES
from ..games.engine.game import ATTENTION_STREAM, BELIEF_STREAM, BOT_STREAM, Game, in_range
from ..games.engine.observation import BELIEF
from ..games.engine.threats import observe_belief
from ..maps.game_map import ZONES
from ..predictors.protocol import Belief, Predictor
from ..senses import TeamView
from .bot import Bot, Seat, senses_less
from .choosing import start_policy
from .skill import Attention

Seeds = Sequence[np.random.SeedSequence]


@dataclass(frozen=True)
class BotAssignment:
    """A bot, and the players of one side whom it moves."""

    bot: Bot
    side: int
    slots: list[int]  # among all the game's players
    belief: Predictor | None = None
    shares_belief: bool = False


class SideBelief:
    """A belief that follows one side's `view`, and its summary in observations."""

    def __init__(self, game: Game, view: TeamView, belief: Belief) -> None:
        self.game, self.view, self.belief = game, view, belief
        self.mass = np.zeros((game.games, ZONES), np.float32)
        self._rounds = np.zeros(game.games, np.int64)

    @staticmethod
    def start(game: Game, side: int, predictor: Predictor, seeds: Seeds, view: TeamView) -> SideBelief:
        opponents, own_seeds = len(game.agents) - game.sizes[side], sealed(seeds, BELIEF_STREAM, side)
        return SideBelief(game, view, predictor.start(game.game_map, side, opponents, own_seeds))

    def update(self) -> None:
        if self.belief.habits and self.game.match_rounds:
            self.belief.habits.forget(self.view.fresh & (self._rounds % self.game.match_rounds == 0))
            self._rounds += self.view.fresh
        self._take_in()
        self.belief.zone_mass(self.mass)

    def _take_in(self) -> None:
        self.belief.update(self.view)

    def observe(self, games: np.ndarray, first: int, out: np.ndarray) -> None:
        observe_belief(self.game.threats, self.view, self.mass, games, first, out)


class RunningBot:
    """One bot at play for its side's `view`.

    `believe` starts the bot's own belief, and `shared` is one that the side has.
    """

    def __init__(
        self,
        game: Game,
        assigned: BotAssignment,
        seeds: Seeds,
        view: TeamView,
        believe: Callable[[int, Predictor, Seeds, TeamView], SideBelief] | None = None,
        shared: SideBelief | None = None,
        log: SideLog | None = None,
    ) -> None:
        bot, side, first = assigned.bot, assigned.side, assigned.slots[0]
        self.game, self.assigned, self._shared, self._attention = game, assigned, shared, None
        if senses_less(bot):
            self._attention = Attention(view, bot, sealed(seeds, ATTENTION_STREAM, first))
            view = self._attention.view
        believe = believe or (lambda *arguments: SideBelief.start(game, *arguments))
        self._own = believe(side, assigned.belief, seeds, view) if assigned.belief else None
        observed = shared if assigned.shares_belief else self._own
        moves = np.isin(range(len(game.agents))[game.teams[side]], assigned.slots)
        self.seat = Seat(
            game=game.name,
            game_map=game.game_map,
            rules=game.rules,
            side=side,
            agents=game.agents,
            seeds=sealed(seeds, BOT_STREAM, first),
            blocks=dict(game.layout.slices),
            features=list(game.layout.names),
            view=view,
            masks=np.ones((game.games, game.sizes[side], MASK_WIDTH), bool),
            moves=np.tile(moves, (game.games, 1)),
            belief=observed.belief if observed else None,
            skill=bot.skill,
            log=log,
        )
        self.policy = start_policy(bot, self.seat)

    def sense(self) -> None:
        """Take in a step of the view."""
        if self._attention:
            self._attention.update()
        if self._own:
            self._own.update()

    def observe(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Take in a step, and give the bot's observations. The arguments are everybody's."""
        game, side = self.game, self.assigned.side
        self.sense()
        if self._attention:
            belief, observation = observation[..., BELIEF], np.empty_like(observation)
            game.observe(self.seat.view, side, game.every_game, observation, np.empty_like(mask))
            observation[..., BELIEF] = belief
        own = observation[:, game.teams[side]].copy()
        self.seat.masks[:] = mask[:, game.teams[side]]
        if self._own:
            self._own.observe(game.every_game, 0, own)
        elif self._shared and not self.assigned.shares_belief:
            own[..., BELIEF] = 0.0
        return own

    def act(self, observations: np.ndarray) -> np.ndarray:
        actions, wanted = np.asarray(self.policy(observations)), (*observations.shape[:2], len(SIZES))
        if actions.shape != wanted or actions.dtype.kind not in "iu":
            raise InputError(
                f"The bot {self.assigned.bot.name} returned {actions.dtype} of shape {actions.shape}; "
                f"actions are integers of shape {wanted}. For discrete choices, make it a Bot whose "
                "`actions` is 'discrete'."
            )
        return actions

    def check_range(self, actions: np.ndarray) -> None:
        if not in_range(actions):
            raise InputError(
                f"The bot {self.assigned.bot.name} chose outside the action space, {SIZES.tolist()}."
            )


class Lineup:
    """A game's senses, beliefs and bots: the part of a step that lies between two calls of `game.play`."""

    def __init__(self, game: Game) -> None:
        self.game, self.running = game, list[RunningBot]()
        self.beliefs_by_side: list[SideBelief | None] = [None] * len(game.sides)
        self.observations: list[np.ndarray] = []  # what each bot is to act on

    def observe(self, observation: np.ndarray, mask: np.ndarray, /) -> None:
        """Sense, update the beliefs, fill everybody's observation and mask, and show the bots theirs."""
        bots = [one.assigned for one in self.running]
        watching = {one.side for one in bots if one.belief or one.bot.reads_seen_cells}
        for side, (senses, belief) in enumerate(zip(self.game.senses, self.beliefs_by_side, strict=True)):
            senses.update(self.game.every_game)
            if belief or side in watching:
                senses.update_seen()
            if belief:
                belief.update()
        self.fill(self.game.every_game, observation, mask)
        self.observations = [running.observe(observation, mask) for running in self.running]

    def fill(self, games: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> None:
        """Write the listed games' observations and seven-part action masks, from the present views."""
        for side, belief in enumerate(self.beliefs_by_side):
            self.game.observe(self.game.senses[side].view, side, games, observation, mask)
            if belief:
                belief.observe(games, self.game.teams[side].start, observation)

    def with_bots(self, given: np.ndarray) -> np.ndarray:
        """A copy of the actions `given`, (games, players, parts), with the bots' own for their players."""
        actions = given.copy()
        for running, observations in zip(self.running, self.observations, strict=True):
            slots, team = running.assigned.slots, self.game.teams[running.assigned.side]
            if len(slots) == team.stop - team.start:
                actions[:, team] = running.act(observations)
            else:
                actions[:, slots] = running.act(observations)[:, np.subtract(slots, team.start)]
            running.check_range(actions)
        return actions

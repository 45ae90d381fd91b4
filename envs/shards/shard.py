"""`Shard`: games on one map with their senses, beliefs and bots, stepped by one thread."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from ..._base.compiled import kernel
from ..._base.streams import branch, sealed
from ...agents.bot import marked
from ...agents.choosing import Controlled
from ...agents.defuse.logged import Logged
from ...agents.seating import BotAssignment, Lineup, RunningBot, SideBelief
from ...games.defuse.placing import Placer
from ...games.defuse.replay import Replay
from ...games.engine.actions import MASK_WIDTH
from ...games.engine.game import BELIEF_STREAM, START_STREAM, Game
from ...games.recording import Recorder, name_players
from ...predictors.protocol import Predictor
from ...rounds.types import Player, Round
from ...senses import TeamView
from ..results import Results
from .beliefs import CheatingOracle, TrueBelief
from .discrete import DiscreteActions
from .history import History
from .images import SHAPE, ImageTables, belief_shades, draw_team, make_image_tables
from .players import Players

Seeds = Sequence[np.random.SeedSequence]
ABANDONED = np.iinfo(np.int64).max - 1  # a step count at which a round ends with its next step, unrecorded


class Endings(NamedTuple):
    """The games whose round ended in a step, as they stood at its end."""

    games: np.ndarray
    observation: np.ndarray
    mask: np.ndarray
    state: np.ndarray
    winner: np.ndarray
    reason: np.ndarray
    rounds: list[Round]  # if they were recorded
    image: np.ndarray | None


class ResumedBelief(SideBelief):
    """A side's belief, for rounds that may start from the middle of a log."""

    def __init__(self, game: Game, view: TeamView, history: History, seeds: Seeds) -> None:
        super().__init__(game, view, history.start(seeds))
        self.history = history

    def _take_in(self) -> None:
        self.history.update(self.belief, self.view)


class PassiveBot(Protocol):
    """A bot that is told of every step, and moves nobody."""

    def leave(self) -> None: ...
    def think(self) -> None: ...
    def observe(self, observation: np.ndarray, mask: np.ndarray) -> None: ...


class Shard(Lineup):
    """A share of a batch's games, all on one map, with their senses, beliefs, bots and recorder."""

    def __init__(
        self,
        game: Game,
        players: Players,
        max_steps: int | None,
        record: bool,
        replay: Replay | None,
        discrete: bool,
    ) -> None:
        super().__init__(game)
        self.players, self.replay = players, replay
        self.placer: Placer | None = None
        taken = [slot for assigned in players.assignments for slot in assigned.slots]
        self.learners = np.setdiff1d(
            np.arange(len(game.agents)), taken + (replay.followers if replay else [])
        )
        sides = np.unique(game.state.scene.players["side"][0, self.learners]).tolist()
        self.discrete = DiscreteActions(game, sides) if discrete else None
        self._masks = np.zeros((game.games * discrete, len(game.agents), MASK_WIDTH), bool)  # of the parts
        self._histories: dict[tuple[int, Predictor, str], History] = {}
        self.max_steps = max_steps or np.iinfo(np.int64).max
        self.recorder = Recorder(game) if record else None
        self.round_steps = np.zeros(game.games, np.int64)
        self._ended = np.zeros(game.games, np.int64)
        self.bot_policies: list[PassiveBot] = []
        self.image_slots = np.zeros(0, np.int64)  # the players who observe images
        self.seeds: Seeds = []
        self.observed = False  # since the seeds were given

    def seed(self, seeds: Seeds) -> None:
        game, players = self.game, self.players
        game.seed(seeds, [players.senses] * len(game.sides))
        self.seeds, self.observed = seeds, False
        for bot_policy in self.bot_policies:
            bot_policy.leave()
        if self.replay:
            self.replay.rounds_begun[:] = 0
        vars(self).pop("generators", None)
        self.beliefs_by_side = [
            self._side_belief(players.senses, side, one, seeds, game.senses[side].view) if one else None
            for side, one in enumerate(players.beliefs)
        ]
        self.running = [self.start_bot(assigned, seeds) for assigned in players.assignments]
        self.take_over(np.zeros((game.games, len(game.agents)), bool))

    def take_over(self, taken: np.ndarray) -> None:
        """Make the bots' players in `taken`, (games, players) bool, obey the given actions instead."""
        self._taken = taken.nonzero()
        for running in self.running:
            slots, first = running.assigned.slots, self.game.teams[running.assigned.side].start
            running.seat.moves[:, np.subtract(slots, first)] = ~taken[:, slots]
            self.game.state.gear["handicap"][:, slots] = (1 - running.assigned.bot.skill) * ~taken[:, slots]

    def _side_belief(
        self, senses: str, side: int, predictor: Predictor, seeds: Seeds, view: TeamView
    ) -> SideBelief:
        game = self.game
        if isinstance(predictor, CheatingOracle):
            return SideBelief(game, view, TrueBelief(game, side))
        if not (self.replay and any(script.step for script in self.replay.scripts)):
            return SideBelief.start(game, side, predictor, seeds, view)
        history = History(self.replay, predictor, side, senses)
        history = self._histories.setdefault((side, predictor, senses), history)
        return ResumedBelief(game, view, history, sealed(seeds, BELIEF_STREAM, side))

    @cached_property
    def generators(self) -> list[np.random.Generator]:
        """Each game's random generator for logged and scenario starts."""
        return [np.random.default_rng(seed) for seed in branch(self.seeds, START_STREAM)]

    @property
    def masses(self) -> list[np.ndarray | None]:
        """Each side's belief summed by zone, (games, ZONES), or None if it has no belief."""
        return [side_belief.mass if side_belief else None for side_belief in self.beliefs_by_side]

    def start_bot(self, assigned: BotAssignment, seeds: Seeds) -> RunningBot:
        side, follows = (
            assigned.side,
            isinstance(assigned.bot, Logged) and assigned in self.players.assignments,
        )
        return RunningBot(
            self.game,
            assigned,
            seeds,
            self.game.senses[side].view,
            partial(self._side_belief, self.players.senses_of(assigned.bot)),
            self.beliefs_by_side[side],
            self.replay.side_log(side) if self.replay and follows else None,
        )

    def restart(self, games: np.ndarray) -> None:
        self.game.restart(games)
        self.round_steps[games] = 0
        if self.replay:
            self.replay.begin(games, self.generators)
        if self.placer:
            self.placer.begin(games, self.generators)
        if self.recorder:
            self.recorder.begin(games)

    def play(self, actions: np.ndarray, out: Results) -> Endings | None:
        """Step every game. Ended ones wait for `restart`, and all for `observe`."""
        game = self.game
        for bot_policy in self.bot_policies:
            bot_policy.think()
        given = actions
        if self.discrete:
            actions = self.discrete.actions(actions, self.masses)
        if self.running or self.replay:
            actions = self._with_bots(actions)
        if self.recorder:
            self._note_decisions(self.recorder.chosen, given, actions)
        game.play(actions)
        if self.recorder:
            self.recorder.record(game.every_game)
        state = game.state
        scores = out.reward, out.events, out.terminated, out.truncated, self._ended
        ended = _score_step(
            state.tally, state.outcome, game.reward_weights, self.round_steps, self.max_steps, *scores
        )
        return self._endings(self._ended[:ended].copy()) if ended else None

    def step(self, actions: np.ndarray, out: Results, autoreset: bool) -> Endings | None:
        """Act, play, begin new rounds, sense, believe and observe, into `out`."""
        endings = self.play(actions, out)
        if endings and not autoreset:
            out.observation[:], out.action_mask[:] = endings.observation, endings.mask
        else:
            if endings:
                self.restart(endings.games)
            self.observe(out.observation, out.action_mask)
        out.alive[:] = self.game.state.scene.players["alive"]
        return endings

    def reset(self, out: Results) -> None:
        self.restart(self.game.every_game)
        self.observe(out.observation, out.action_mask)
        out.alive[:] = self.game.state.scene.players["alive"]
        out.reward[:] = out.events[:] = out.terminated[:] = out.truncated[:] = 0

    def _note_decisions(self, chosen: np.ndarray, given: np.ndarray, actions: np.ndarray) -> None:
        chosen["action"], choices = actions, chosen["choice"]
        if self.discrete:
            choices[:, self.learners] = given[:, self.learners]
        for running in self.running:
            if isinstance(running.policy, Controlled):
                slots, first = running.assigned.slots, self.game.teams[running.assigned.side].start
                choices[:, slots] = running.policy.chosen[:, np.subtract(slots, first)]
        choices[self._taken] = -1
        if self.replay:  # a follower is put where the log says, whatever the action
            chosen["action"][:, self.replay.logged] = -1

    def _with_bots(self, given: np.ndarray) -> np.ndarray:
        actions = self.with_bots(given)
        actions[self._taken] = given[self._taken]
        if self.replay:
            self.replay.cue(actions)
        return actions

    def _endings(self, games: np.ndarray) -> Endings:
        """Capture the games that have ended. Their belief is a step old, as beliefs update whole batches."""
        game, shape = self.game, (len(games), len(self.game.agents))
        observation, mask = (
            np.empty((*shape, game.features), np.float32),
            np.empty((*shape, MASK_WIDTH), bool),
        )
        for senses in game.senses:
            senses.update(games)
        self.fill(games, observation, mask)
        if self.discrete:
            of_parts, mask = mask, np.empty((*shape, self.discrete.choice_mask.shape[2]), bool)
            self.discrete.mask_choices(games, self.masses, observation, of_parts, mask)
        played = games[self.round_steps[games] < ABANDONED]
        rounds = (
            [
                self.recorder.finish(index, self.recorded_players(), self.placer and self.placer.scenario)
                for index in played
            ]
            if self.recorder
            else []
        )
        image = self.images(games) if len(self.image_slots) else None
        winner, reason = game.state.outcome["winner"][games], game.state.outcome["reason"][games]
        return Endings(games, observation, mask, game.true_state(games), winner, reason, rounds, image)

    def observe(self, observation: np.ndarray, legal: np.ndarray) -> None:
        """As for a `Lineup`; with discrete actions, `legal` is the mask of the choices."""
        game, mask = self.game, self._masks if self.discrete else legal
        super().observe(observation, mask)
        if self.discrete:
            self.discrete.mask_choices(game.every_game, self.masses, observation, mask, legal)
            self.discrete.keep(observation, legal)
        self.observed = True
        for bot_policy in self.bot_policies:
            bot_policy.observe(observation, mask)

    def images(self, games: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Draw images, (games, players, *SHAPE), on the black `out`, for the players in `image_slots`."""
        game = self.game
        out = np.zeros((len(games), len(game.agents), *SHAPE), np.uint8) if out is None else out
        for team, senses, side_belief in zip(game.teams, game.senses, self.beliefs_by_side, strict=True):
            slots = self.image_slots[(team.start <= self.image_slots) & (self.image_slots < team.stop)]
            if len(slots):
                senses.update_seen()
                shades = belief_shades(
                    side_belief.belief.density() if side_belief else np.zeros((game.games, 0))
                )
                draw_team(self._image_tables, senses.view, shades, games, slots, team.start, out)
        return out

    @cached_property
    def _image_tables(self) -> ImageTables:
        return make_image_tables(self.game.game_map)

    def recorded_players(self) -> list[Player]:
        of_slot = np.repeat(np.array(self.players.beliefs, object), self.game.sizes)
        teams = [marked("learner", belief) for belief in of_slot]
        for assigned in self.players.assignments:
            for slot in assigned.slots:
                teams[slot] = marked(
                    assigned.bot.name, of_slot[slot] if assigned.shares_belief else assigned.belief
                )
        for slot in self.replay.followers if self.replay else ():
            teams[slot] = "log"
        return name_players(self.game, teams)


@kernel
def _score_step(
    tally: np.ndarray,
    outcome: np.ndarray,
    weights: np.ndarray,
    round_steps: np.ndarray,
    max_steps: int,
    reward: np.ndarray,
    events: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    ended: np.ndarray,
) -> int:
    """Fill the last five from the step's tallies. Returns how many games are listed in `ended`."""
    count = 0
    for game in range(len(outcome)):
        round_steps[game] += 1
        done, over = outcome[game].done, round_steps[game] >= max_steps
        for player in range(tally.shape[1]):
            total = np.float32(0.0)
            for term in range(len(weights)):
                events[game, player, term] = tally[game, player, term]
                total += weights[term] * tally[game, player, term]
            reward[game, player], terminated[game, player] = total, done
            truncated[game, player] = over and not done
        ended[count] = game
        count += done or over
    return count

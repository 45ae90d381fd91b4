"""Games against a pool of opponents, played through the batch env by several threads."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from ...agents import Inputs, LearnedBot
from ...envs import Logs, defuse_v0
from ..data import TrainingData
from ..settings import LOGGED, PAST, SELF, SIDES, Settings

ARENA_GAMES = 96  # at most, in the one env that a thread steps
# What a player is paid for their own deeds, beside the team's result.
OWN_REWARD = {
    "damage_dealt": 0.003,
    "damage_taken": -0.0015,
    "kills": 0.15,
    "deaths": -0.15,
    "objective": 0.15,
}


class Rollout(NamedTuple):
    """Some steps of the learner's teams on one side, against one opponent, and the step that follows."""

    opponent: str
    side: int
    alive: np.ndarray  # (steps + 1, teams, players)
    states: np.ndarray  # (steps + 1, teams, features) the TRUE ones, for the critic
    results: np.ndarray  # (steps, teams) 1, -1 or 0
    rewards: np.ndarray  # (steps, teams, players) their own
    control_variates: np.ndarray  # (steps, teams, players, 4) as `take_luck` gives them
    ended: np.ndarray  # (steps, teams)
    # A row for each of the living, in the order of `alive`.
    inputs: Inputs
    actions: np.ndarray
    log_probs: np.ndarray


class Arena:
    """One env. The learner plays `side`, or both if the opponent is itself."""

    def __init__(
        self,
        data: TrainingData,
        bot: LearnedBot,
        opponent: str,
        side: int,
        games: int,
        seed: int,
        progress: float,
    ) -> None:
        other = SIDES[1 - side]
        self.opponent, self.rival = opponent, copy.copy(bot) if opponent == PAST else bot
        self.learners = [0, 1] if opponent == SELF else [side]
        self.env = defuse_v0.batch_env(
            games,
            data.game_map,
            bot.belief,
            rules=data.rules,
            bots=None if opponent in (SELF, PAST, LOGGED) else {other: opponent},
            logs=Logs(data.train, follow=[other], react=True) if opponent == LOGGED else None,
            reward={
                name: weight * data.rules.shaping
                for name, weight in (OWN_REWARD | {"progress": progress}).items()
            },
        )
        self.teams = [self.env.teams[name] for name in SIDES]
        playing = {side: bot} | ({1 - side: self.rival} if opponent in (SELF, PAST) else {})
        self.players = {
            at: one.player(data.game_map, 2 * seed + at, data.rules) for at, one in playing.items()
        }
        self.actions = np.zeros((games, len(self.env.agents), len(self.env.action_names)), np.int64)
        observations, info = self.env.reset(seed=seed)
        self._choose(observations, info["alive"], np.ones(games, bool))

    def _choose(self, observations: np.ndarray, alive: np.ndarray, fresh: np.ndarray) -> None:
        self.alive = alive
        for side, player in self.players.items():
            self.actions[:, self.teams[side]] = player(observations[:, self.teams[side]], fresh)

    def play(self, steps: int) -> list[Rollout]:
        env, (games, agents) = self.env, self.alive.shape
        result, progress = map(env.event_names.index, ("result", "progress"))
        alive, ended = np.empty((steps + 1, games, agents), bool), np.zeros((steps, games), bool)
        terms = np.empty((steps, games, agents, len(env.event_names)), np.float32)
        buffers, states, variates = {side: self._buffers(side, steps) for side in self.learners}, [], []
        for step in range(steps + 1):
            alive[step] = self.alive
            states.append(env.state())
            for side, columns in buffers.items():
                self._store(side, columns, int(alive[:step, :, self.teams[side]].sum()))
            if step < steps:
                observations, *_, info = env.step(self.actions)
                terms[step], ended[step, info["ended"]] = env.reward_terms(), True
                variates.append(env.take_luck())
                self._choose(observations, info["alive"], ended[step])
        # The potential is taken back at a round's end, which would pay those who outlive a loss.
        terms[ended, :, progress] = 0.0
        own, rollouts = terms.sum(axis=3) - terms[..., result], []
        for side, columns in buffers.items():
            team = self.teams[side]
            values, fields, *chosen = (column[: np.count_nonzero(alive[..., team])] for column in columns)
            by_step = (
                alive[..., team],
                np.array(states),
                terms[:, :, team.start, result],
                own[..., team],
                np.array(variates)[:, :, team],
                ended,
            )
            rollouts.append(Rollout(self.opponent, side, *by_step, Inputs(values, fields), *chosen))
        return rollouts

    def _latest(self, side: int) -> tuple[np.ndarray, ...]:
        policy = self.players[side].policy
        return (*policy.inputs, self.actions[:, self.teams[side]], policy.log_chances)

    def _buffers(self, side: int, steps: int) -> list[np.ndarray]:
        latest = self._latest(side)
        return [np.empty(((steps + 1) * latest[-1].size, *one.shape[2:]), one.dtype) for one in latest]

    def _store(self, side: int, columns: Sequence[np.ndarray], first: int) -> None:
        rows = np.flatnonzero(self.alive[:, self.teams[side]])
        for column, latest in zip(columns, self._latest(side), strict=True):
            flat = latest.reshape(-1, *latest.shape[2:])
            np.take(flat, rows, axis=0, out=column[first : first + len(rows)], mode="clip")


def share_out(pool: Mapping[str, float], games: int) -> list[tuple[str, int, int]]:
    """The opponent, the learner's side and the number of games of each arena."""
    arenas = []
    for opponent, share in pool.items():
        sides = [0] if opponent == SELF else [0, 1]
        each = max(round(games * share / sum(pool.values()) / len(sides)), 1)
        parts = np.array_split(range(each), -(-each // ARENA_GAMES))
        arenas += [(opponent, side, len(part)) for side in sides for part in parts]
    return arenas


class Pool:
    """The arenas of a stage. How many `threads` step them changes no result."""

    def __init__(
        self,
        data: TrainingData,
        bot: LearnedBot,
        pool: Mapping[str, float],
        settings: Settings,
        rng: np.random.Generator,
        threads: Executor | None,
    ) -> None:
        # Seeds this large are none that a bot is judged on.
        plans = [
            (*arena, int(rng.integers(2**50, 2**60)), settings.progress)
            for arena in share_out(pool, settings.games)
        ]
        self.arenas, self.rng, self.threads = [Arena(data, bot, *plan) for plan in plans], rng, threads

    def begin(self, steps: int, past: Sequence[Mapping[str, np.ndarray]]) -> Callable[[], list[Rollout]]:
        """Start playing, against weights drawn from `past`. The function waits for the rollouts."""
        for arena in self.arenas:
            if arena.opponent == PAST:
                arena.rival.set_weights(past[int(self.rng.integers(len(past)))])
        threads = self.threads
        waits = [
            threads.submit(one.play, steps).result if threads else partial(one.play, steps)
            for one in self.arenas
        ]
        return lambda: [rollout for wait in waits for rollout in wait()]

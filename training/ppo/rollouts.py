"""Games against a pool of opponents, played through the batch env by several threads."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import torch

from ..._base.compiled import kernel
from ..._base.threads import begin_jobs
from ...agents import Inputs, LearnedBot
from ...envs import Logs, defuse_v0
from ..data import TrainingData
from ..networks import PARTS, STARTS
from ..settings import EXPLOITER, LEAGUE, LOGGED, PAST, SELF, SIDES, Settings
from .critic import PRIVILEGED_FEATURES, VARIATES, Outcomes, put_privileged

ARENA_GAMES = 96  # at most, in the one env that a thread steps
# What a player is paid for their own deeds, beside the team's result.
OWN_REWARD = {
    "damage_dealt": 0.003,
    "damage_taken": -0.0015,
    "kills": 0.15,
    "deaths": -0.15,
    "objective": 0.15,
}


COLUMNS = np.array(PARTS)


class Rollout(NamedTuple):
    """Some steps of all of the learner's teams, and the step that follows: (steps + 1, teams, players, ...).

    Each arena fills its own teams in place. The rows of the dead are stale.
    """

    inputs: Inputs
    choices: np.ndarray  # as in `Samples`
    log_probs: np.ndarray
    privileged: np.ndarray  # for the critic, from the TRUE state
    outcomes: Outcomes


def empty_rollout(steps: int, teams: int, like: Inputs, pinned: bool) -> Rollout:
    """Room for inputs `like` these. From `pinned` memory, a GPU fetches them by itself."""
    shape = steps + 1, teams, like.values.shape[1]

    def room(dtype: torch.dtype, *axes: int) -> np.ndarray:
        return torch.zeros(axes, dtype=dtype, pin_memory=pinned).numpy()

    real, flag = partial(room, torch.float32), partial(room, torch.bool)
    return Rollout(
        Inputs(real(*shape, *like.values.shape[2:]), room(torch.uint8, *shape, *like.fields.shape[2:])),
        room(torch.int64, *shape, len(PARTS)),
        real(*shape),
        real(*shape, PRIVILEGED_FEATURES),
        Outcomes(flag(*shape), flag(*shape[:2]), real(*shape[:2]), real(*shape), real(*shape, VARIATES)),
    )


class Track(NamedTuple):
    """What an arena's env gave and was given, for all agents: (steps + 1, games, ...)."""

    states: np.ndarray
    alive: np.ndarray
    actions: np.ndarray
    events: np.ndarray
    ended: np.ndarray
    luck: np.ndarray


class Arena:
    """One env. `bot` plays `side`, and `rival` the other if the opponent is of the league.

    Attributes:
        learners: the sides whose steps are learned from.
    """

    def __init__(
        self,
        data: TrainingData,
        bot: LearnedBot,
        rival: LearnedBot,
        opponent: str,
        side: int,
        games: int,
        seed: int,
        settings: Settings,
    ) -> None:
        other, progress = SIDES[1 - side], settings.progress
        self.opponent, self.rival = opponent, rival
        self.learners = [side, 1 - side] if opponent in (SELF, EXPLOITER) else [side]
        self.env = defuse_v0.batch_env(
            games,
            data.game_map,
            bot.belief,
            rules=data.rules,
            bots=None if opponent in (*LEAGUE, LOGGED) else {other: opponent},
            logs=Logs(data.train, follow=[other], react=True) if opponent == LOGGED else None,
            reward={
                name: weight * data.rules.shaping
                for name, weight in (OWN_REWARD | {"progress": progress}).items()
            },
        )
        self.teams = [self.env.teams[name] for name in SIDES]
        playing = {side: bot} | ({1 - side: self.rival} if opponent in LEAGUE else {})
        self.players = {
            at: one.player(data.game_map, 2 * seed + at, data.rules) for at, one in playing.items()
        }
        self.observations, info = self.env.reset(seed=seed)
        actions = np.zeros((games, len(self.env.agents), len(self.env.action_names)), np.int64)
        step = self.env.state(), info["alive"], actions, info["events"], info["alive"], self.env.take_luck()
        self.track = Track(*(np.repeat(one[None], settings.steps + 1, axis=0) for one in step))
        self._choose(-1, np.ones(games, bool))

    def _choose(self, step: int, fresh: np.ndarray) -> None:
        for side, player in self.players.items():
            self.track.actions[step, :, self.teams[side]] = player(
                self.observations[:, self.teams[side]], fresh
            )

    def play(self, rollout: Rollout, first: int) -> None:
        """Fill the learner's teams of `rollout`, from the team `first` on, side after side."""
        env, track, games = self.env, self.track, self.env.num_envs
        firsts = {side: first + games * index for index, side in enumerate(self.learners)}
        places = [(self.players[side].policy, slice(at, at + games)) for side, at in firsts.items()]
        columns = (*rollout.inputs, rollout.log_probs)
        for column in (track.states, track.alive, track.actions):  # the last step has yet to be played
            column[0] = column[-1]
        for policy, teams in places:
            for column, last in zip(columns, (*policy.inputs, policy.log_chances), strict=True):
                column[0, teams] = last
        for step in range(1, len(track.states)):
            played = {"events": track.events[step - 1], "terminated": track.ended[step - 1]}
            env.step(
                track.actions[step - 1],
                {"observation": self.observations, "alive": track.alive[step], **played},
            )
            track.states[step], track.luck[step - 1] = env.state(), env.take_luck()
            for policy, teams in places:
                *policy.inputs, policy.log_chances = (column[step, teams] for column in columns)
            self._choose(step, track.ended[step - 1, :, 0])
        named = env.event_names.index("result"), env.event_names.index("progress")
        for side, at in firsts.items():
            _take_in(track, side, env.reward_weights, *named, rollout, at)


@kernel
def _take_in(
    track: Track, side: int, weights: np.ndarray, result: int, progress: int, rollout: Rollout, first: int
) -> None:
    """Fill all of a side's part of `rollout` that its policy has not."""
    out, size = rollout.outcomes, rollout.log_probs.shape[2]
    for step in range(len(track.alive)):
        for game in range(track.alive.shape[1]):
            team, ended = first + game, track.ended[step, game, 0]
            out.ended[step, team] = ended
            out.results[step, team] = weights[result] * track.events[step, game, side * size, result]
            for mate in range(size):
                agent, reward = side * size + mate, 0.0
                for index, amount in enumerate(track.events[step, game, agent]):
                    # The potential is taken back at a round's end, which would pay those who outlive a loss.
                    reward += (
                        weights[index] * amount * (index != result and not (ended and index == progress))
                    )
                out.rewards[step, team, mate], out.alive[step, team, mate] = (
                    reward,
                    track.alive[step, game, agent],
                )
                for index in range(VARIATES):
                    out.control_variates[step, team, mate, index] = track.luck[step, game, agent, index]
                if track.alive[step, game, agent]:
                    put_privileged(
                        track.states[step, game], side, mate, size, rollout.privileged[step, team, mate]
                    )
                    for index, column in enumerate(COLUMNS):
                        rollout.choices[step, team, mate, index] = (
                            STARTS[index] + track.actions[step, game, agent, column]
                        )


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
    """The arenas of a stage. How many threads step them changes no result.

    Attributes:
        opponents, sides: (teams,) of each of a rollout's teams.
        exploiting: (teams,) whether it is the `exploiter`'s, and not the `bot`'s.
    """

    def __init__(
        self,
        data: TrainingData,
        bot: LearnedBot,
        pool: Mapping[str, float],
        settings: Settings,
        rng: np.random.Generator,
        pinned: bool = False,
        exploiter: LearnedBot | None = None,
    ) -> None:
        # Seeds this large are none that a bot is judged on.
        plans = [(*arena, int(rng.integers(2**50, 2**60))) for arena in share_out(pool, settings.games)]
        rivals = {EXPLOITER: exploiter or bot}
        self.arenas = [
            Arena(data, bot, copy.copy(bot) if plan[0] == PAST else rivals.get(plan[0], bot), *plan, settings)
            for plan in plans
        ]
        teams = [
            [
                (one.opponent, side, one.opponent == EXPLOITER and side != one.learners[0])
                for side in one.learners
                for _ in range(one.env.num_envs)
            ]
            for one in self.arenas
        ]
        self.firsts = np.cumsum([0, *map(len, teams)]).tolist()
        self.opponents, self.sides, self.exploiting = map(np.array, zip(*sum(teams, []), strict=True))
        self._drawn: dict[int, int] = {}  # which past self each arena has
        self._mixed = np.zeros(self.firsts[-1], bool)  # whether a team's round began against another
        like = self.arenas[0].players[self.arenas[0].learners[0]].policy.inputs
        self._rollouts = cycle(
            [empty_rollout(settings.steps, self.firsts[-1], like, pinned) for _ in range(2)]
        )

    def change_rivals(self, draw: Callable[[int], tuple[int, Mapping[str, np.ndarray]]]) -> None:
        """Give each arena of `past` the number and the weights that `draw` gives for the learner's side."""
        self._mixed[:] = bool(self._drawn)
        for index, arena in enumerate(self.arenas):
            if arena.opponent == PAST:
                self._drawn[index], weights = draw(arena.learners[0])
                arena.rival.set_weights(weights)

    def against_past(self, outcomes: Outcomes) -> Iterator[tuple[int, int, tuple[int, int]]]:
        """A past self's number, the learner's side, and its wins and rounds. Call it once for each rollout.

        Rounds in which the rival changed are left out.
        """
        ended = outcomes.ended[:-1]
        whole = ended & (ended.cumsum(axis=0) > self._mixed)
        self._mixed &= ~ended.any(axis=0)
        for index, rival in self._drawn.items():
            teams = slice(*self.firsts[index : index + 2])
            results = outcomes.results[:-1, teams][whole[:, teams]]
            yield rival, self.arenas[index].learners[0], (int((results > 0).sum()), len(results))

    def begin(self, helpers: Executor | None) -> Callable[[], Rollout]:
        """Start playing. The function waits for the rollout.

        Two rollouts take turns, so each lasts until the next but one is begun.
        """
        rollout, jobs = next(self._rollouts), zip(self.arenas, self.firsts, strict=False)
        finish = begin_jobs(lambda job: job[0].play(rollout, job[1]), jobs, helpers)

        def wait() -> Rollout:
            finish()
            return rollout

        return wait

    def wins(self, outcomes: Outcomes) -> dict[str, list[int]]:
        """The bot's rounds won and played, by "opponent/side"."""
        won, played = (outcomes.results[:-1] > 0).sum(axis=0), outcomes.ended[:-1].sum(axis=0)
        teams = {
            f"{one.opponent}/{SIDES[side]}": (self.opponents == one.opponent)
            & (self.sides == side)
            & ~self.exploiting
            for one in self.arenas
            for side in one.learners
        }
        return {name: [int(won[own].sum()), int(played[own].sum())] for name, own in teams.items()}

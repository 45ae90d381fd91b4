"""Play for PPO: the learner against a pool, and the advantage of each decision that it took."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, cast

import numpy as np

from ..._base.streams import game_seeds
from ...agents.bot import BotLike
from ...agents.policy.bot import Controller, PolicyBot
from ...envs.batch import BatchEnv
from ...games.defuse.game import Defuse
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine.actions import SIZES
from ...games.engine.game import PLAYER_STATE
from ...games.engine.state import TALLIES
from ...maps import GameMap
from ...rounds.draft import DEFUSE_SIDES
from ..settings import PAST, SELF, TRAINING_SEEDS
from .step_features import MEMORY, Scenery, describe, live_moments

# A player's own fights are paid well above the env's default: they say far sooner what a choice was worth.
REWARDS = {
    "result": 1.0,
    "damage_dealt": 0.003,
    "damage_taken": -0.002,
    "kills": 0.1,
    "deaths": -0.1,
    "objective": 0.2,
    "progress": 0.0,
}
ALIVE, X, Y, HEALTH, WEAPON, BLIND = map(PLAYER_STATE.index, ("alive", "x", "y", "health", "weapon", "blind"))
REACHES = (0.15, 0.3, 0.6)  # in halves of the map


class Decisions(NamedTuple):
    step: np.ndarray
    slot: np.ndarray  # the player, among all of the learner's
    inputs: np.ndarray
    offers: np.ndarray
    chosen: np.ndarray
    truth: np.ndarray  # for the critic alone


class Shown(NamedTuple):
    """What a discriminator gets to see of some slots."""

    played: np.ndarray  # (steps, slots)
    step_features: np.ndarray  # a row for each of those
    mirrored: bool  # the learner played both sides, as the logged players did


class Rollout(NamedTuple):
    decisions: Decisions
    rewards: np.ndarray  # (steps, slots)
    ended: np.ndarray  # (steps, slots)
    wins: dict[str, list[int]]  # "opponent/side" -> rounds won, and played
    shown: list[Shown]  # for each side of each venue, in the order of the slots


class Pool:
    """Games against each opponent, with the learner on either side. Against itself, both sides learn."""

    def __init__(
        self,
        game_map: GameMap,
        rules: Rules,
        learner: PolicyBot,
        shares: dict[str, float],
        games: int,
        seed: Sequence[int],
        scenery: Scenery | None = None,
        rival_named: Callable[[str], BotLike] = str,
    ) -> None:
        self.past = copy.copy(learner)  # its weights are set before each rollout
        self.venues: list[_Venue] = []
        first, entropy = 0, int(np.random.SeedSequence(seed).generate_state(1)[0]) + TRAINING_SEEDS
        for opponent, share in shares.items():
            count = max(round(games * share / sum(shares.values()) / 2), 1)
            for sides in [DEFUSE_SIDES] if opponent == SELF else [DEFUSE_SIDES[:1], DEFUSE_SIDES[1:]]:
                rival = self.past if opponent == PAST else rival_named(opponent)
                bots = {side: learner if side in sides else rival for side in DEFUSE_SIDES}
                batch = BatchEnv(Defuse, count, game_map, rules=rules, bots=bots)
                batch.seed_games(game_seeds(entropy, count, first))
                batch.reset()
                self.venues.append(_Venue(batch, opponent, sides, scenery))
                first += count

    def play(self, steps: int, threads: int = 1) -> Rollout:
        wins: dict[str, list[int]] = defaultdict(lambda: [0, 0])  # each venue has keys of its own
        with ThreadPoolExecutor(threads) as pool:
            parts = [
                part for some in pool.map(lambda venue: venue.play(steps, wins), self.venues) for part in some
            ]
        shown = [one for venue in self.venues for one in venue.shown]
        firsts = np.cumsum([0, *(rewards.shape[1] for _, rewards, _ in parts)])
        taken = [one._replace(slot=one.slot + first) for (one, *_), first in zip(parts, firsts, strict=False)]
        decisions = Decisions(*map(np.concatenate, zip(*taken, strict=True)))
        rewards, ended = np.hstack([part[1] for part in parts]), np.hstack([part[2] for part in parts])
        return Rollout(decisions, rewards, ended, dict(sorted(wins.items())), shown)


class _Venue:
    def __init__(self, batch: BatchEnv, opponent: str, sides: Sequence[str], scenery: Scenery | None) -> None:
        self.batch, self.opponent, self.scenery = batch, opponent, scenery
        self.shown: list[Shown] = []
        self._memory = np.zeros((batch.num_envs, len(batch.agents)), MEMORY)
        if scenery:
            describe(live_moments(batch.shards[0].game.state)[None], self._memory, scenery)
        policies = {DEFUSE_SIDES[one.assigned.side]: one.policy for one in batch.shards[0].running}
        self.learners = {DEFUSE_SIDES.index(side): cast(Controller, policies[side]) for side in sides}

    def play(self, steps: int, wins: dict[str, list[int]]) -> list[tuple[Decisions, np.ndarray, np.ndarray]]:
        batch, shaping = self.batch, self.batch.rules.shaping
        weights = np.array(
            [REWARDS[name] * (1 if name == "result" else shaping) for name in TALLIES], np.float32
        )
        idle = np.zeros((batch.num_envs, len(batch.agents), len(SIZES)), np.int64)
        states, events, ended = [], [], np.zeros((steps, batch.num_envs), bool)
        taken: dict[int, list[tuple[np.ndarray, ...]]] = {side: [] for side in self.learners}
        moments = []
        for step in range(steps):
            states.append(batch.state())
            info = batch.step(idle)[-1]
            events.append(info["events"])
            if self.scenery:
                moments.append(live_moments(batch.shards[0].game.state))
            ended[step, info["ended"]] = True
            for side, controller in self.learners.items():
                squad = controller.squad
                taken[side].append(
                    (
                        squad.due.copy(),
                        *(part[squad.due] for part in (squad.inputs, squad.offers, squad.chosen)),
                    )
                )
                if len(info["ended"]):
                    tally = wins[f"{self.opponent}/{DEFUSE_SIDES[side]}"]
                    tally[:] = tally[0] + int((info["winner"] == side).sum()), tally[1] + len(info["ended"])
        rewards, parts = np.stack(events) @ weights, []
        if self.scenery:
            played, step_features = describe(np.stack(moments), self._memory, self.scenery)
            sides = played.nonzero()[2] // MAX_TEAM
            self.shown = [
                Shown(
                    played[..., batch.teams[DEFUSE_SIDES[side]]].reshape(steps, -1),
                    step_features[sides == side],
                    self.opponent == SELF,
                )
                for side in self.learners
            ]
        for side, record in taken.items():
            due, *rows = zip(*record, strict=True)
            when, game, mate = np.nonzero(due)
            truth = summarise_truth(np.stack(states)[when, game], side, mate)
            inputs, offers, chosen = map(np.concatenate, rows)
            decisions = Decisions(when, game * MAX_TEAM + mate, inputs, offers, chosen, truth)
            own = rewards[:, :, batch.teams[DEFUSE_SIDES[side]]].reshape(steps, -1)
            parts.append((decisions, own, np.repeat(ended, MAX_TEAM, axis=1)))
        return parts


def summarise_truth(states: np.ndarray, side: int, mate: np.ndarray) -> np.ndarray:
    """What a central critic needs of the true state, as one player of `side` stands in it."""
    width = 2 * MAX_TEAM * len(PLAYER_STATE)
    players = states[:, :width].reshape(-1, 2, MAX_TEAM, len(PLAYER_STATE)).transpose(1, 3, 2, 0).copy()
    ours, theirs = players[side], players[1 - side]
    me = ours[:, mate, np.arange(len(mate))]
    teams = []
    for team in (ours, theirs):
        alive = team[ALIVE]
        count = np.maximum(alive.sum(axis=0), 1)
        x, y = ((team[axis] * alive).sum(axis=0) / count for axis in (X, Y))
        spread = (np.hypot(team[X] - x, team[Y] - y) * alive).sum(axis=0) / count
        totals = [(team[fact] * alive).sum(axis=0) / 2 for fact in (ALIVE, HEALTH, WEAPON, BLIND)]
        apart = np.hypot(team[X] - me[X], team[Y] - me[Y])
        near = [((apart < reach) * alive * me[ALIVE]).sum(axis=0) / 2 for reach in REACHES]
        teams.append(np.array([*totals, 2 * x, 2 * y, 3 * spread, *near]))
    objectives = states[:, width:].T
    # The objectives favour one side, so each also comes with that side's sign.
    facts = [*teams, 2 * (teams[0][:3] - teams[1][:3]), objectives, objectives[:5] * (1 - 2 * side)]
    return np.vstack(facts).T.astype(np.float32)


TRUTHS = summarise_truth(
    np.zeros((1, 2 * MAX_TEAM * len(PLAYER_STATE) + 8), np.float32), 0, np.zeros(1, int)
).shape[1]


def lambda_returns(rollout: Rollout, values: np.ndarray, discount: float, trace: np.ndarray) -> np.ndarray:
    """Each decision's TD(λ) return, or NaN where the rollout ends before its player's next decision.

    This is generalised advantage estimation for decisions of unequal length: the discount is by the
    step, and `trace`, the λ with which returns pass back through each decision, is by the decision.
    """
    decisions, (steps, slots) = rollout.decisions, rollout.rewards.shape
    order = np.argsort(decisions.step, kind="stable")
    bounds = np.searchsorted(decisions.step[order], np.arange(steps + 1))
    ahead, returns = np.full(slots, np.nan), np.empty(len(values), np.float32)
    for step in reversed(range(steps)):
        ahead = rollout.rewards[step] + discount * np.where(rollout.ended[step], 0.0, ahead)
        taken = order[bounds[step] : bounds[step + 1]]
        slot, value = decisions.slot[taken], values[taken]
        returns[taken] = ahead[slot]
        ahead[slot] = value + trace[taken] * np.nan_to_num(ahead[slot] - value)
    return returns

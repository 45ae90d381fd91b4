"""A learner, and the opponents that its training makes: its past selves, and exploiters.

Both are from Vinyals and others, "Grandmaster level in StarCraft II using multi-agent reinforcement
learning".
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import torch

from ..data import TrainingData
from ..settings import EXPLOITER, PAST, SELF
from .learner import Learner, Stage
from .rollouts import Pool

WARM_UP = 5  # updates
LAST_RATE = 0.05  # the share of the first learning rate that is left at a stage's end
SNAPSHOTS, EXPLOITERS = 12, 4  # in a stage, evenly
TENURE = 640  # steps that a past self plays before another is drawn: about three rounds
MEMORY = 0.9  # the share of a past self's record that is kept whenever it is drawn again

Weights = Mapping[str, np.ndarray]


class League:
    """Plays and learns, stage by stage.

    Attributes:
        exploiter: if the pool has one. It begins as a copy of the learner, and meets nobody else. When its
            time is up it joins `past`, and begins again.
        past: the weights of the learner's snapshots, and of exploiters that are done.
        record: (past, 2, 2) for each of those and each side of the learner, its recent wins and rounds.
        stages: the bot's weights after each stage that is done.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner, self.bot, self.settings = learner, learner.bot, learner.settings
        self.exploiter = None
        if EXPLOITER in self.settings.pool:
            self.exploiter = Learner(copy.copy(self.bot), self.bot, None, self.settings, learner.device)
        self.past: list[Weights] = [self.bot.weights._asdict()]
        self.record = np.zeros((1, 2, 2))
        self.stages: dict[str, Weights] = {}

    @property
    def learners(self) -> dict[str, Learner]:
        return {"learner": self.learner} | ({EXPLOITER: self.exploiter} if self.exploiter else {})

    def end_stage(self, stage: Stage) -> None:
        """The bot as it now is will hold the next stage near it."""
        self.stages[stage.name] = self.bot.weights._asdict()
        self.learner.anchor.load_state_dict(self.learner.actor.state_dict())

    def chances(self, side: int) -> np.ndarray:
        """Prioritised fictitious self-play: each of `past` is drawn in proportion to (1 - p) ** 2.

        p is the learner's win rate against it on this side, by Laplace's rule.
        """
        won, played = self.record[:, side].T
        hardness = (1 - (won + 1) / (played + 2)) ** 2
        return hardness / hardness.sum()

    def learn(
        self, data: TrainingData, stage: Stage, updates: range, seed: int, helpers: Executor | None
    ) -> Iterator[dict[str, Any]]:
        """Some `updates` of a stage, each giving its figures.

        The next games are played while the last are learned from, so they are one update behind.
        """
        settings, rng = self.settings, np.random.default_rng(seed)
        exploiter = self.exploiter if EXPLOITER in stage.pool else None
        learners = [self.learner, *filter(None, [exploiter])]
        acting = [copy.copy(one.bot) for one in learners]
        pool = Pool(data, acting[0], stage.pool, settings, rng, "cuda" in self.learner.device, acting[-1])
        imitating = (pool.opponents == SELF) | (SELF not in stage.pool)  # as people too played their like
        torch.manual_seed(seed)

        def begin(update: int) -> Any:
            if exploiter and _is_due(update, stage, EXPLOITERS):
                self._renew(exploiter, retires=update > 0)
            if PAST in stage.pool and update and _is_due(update, stage, SNAPSHOTS):
                self._keep(self.learner)
            if (update - updates.start) % -(-TENURE // settings.steps) == 0:
                pool.change_rivals(lambda side: self._draw(side, rng))
            for bot, learner in zip(acting, learners, strict=True):
                bot.weights = learner.bot.weights
            return pool.begin(helpers)

        played, since = begin(updates.start), time.perf_counter()
        for update in updates:
            rollout = played()
            for rival, side, tally in pool.against_past(rollout.outcomes):
                self.record[rival, side] += tally
            if update + 1 < updates.stop:
                played = begin(update + 1)
            left = min((update + 1) / WARM_UP, 1.0 - (1.0 - LAST_RATE) * update / stage.updates)
            figures = self.learner.update(rollout, stage, ~pool.exploiting, imitating, left, helpers)
            if exploiter:
                free = stage._replace(anchor=0.0)
                exploiter.update(rollout, free, pool.exploiting, imitating, left, helpers)
            before, since = since, time.perf_counter()
            figures["decisions_per_second"] = figures["decisions"] / (since - before)
            yield {"stage": stage.name, "wins": pool.wins(rollout.outcomes), **figures}

    def _draw(self, side: int, rng: np.random.Generator) -> tuple[int, Weights]:
        index = int(rng.choice(len(self.past), p=self.chances(side)))
        self.record[index, side] *= MEMORY
        return index, self.past[index]

    def _keep(self, learner: Learner) -> None:
        self.past.append(learner.bot.weights._asdict())
        self.record = np.concatenate([self.record, np.zeros((1, 2, 2))])

    def _renew(self, exploiter: Learner, retires: bool) -> None:
        if retires:
            self._keep(exploiter)
        exploiter.load_state_dict(self.learner.state_dict())
        exploiter.bot.weights = self.bot.weights


def _is_due(update: int, stage: Stage, times: int) -> bool:
    return update % -(-stage.updates // times) == 0

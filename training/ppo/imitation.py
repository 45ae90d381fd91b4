"""The imitation reward: a network learns to tell the policy's steps from logged ones, and pays for doubt.

This is adversarial imitation, after Ho and Ermon, "Generative Adversarial Imitation Learning".
"""

from __future__ import annotations

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

from ...evaluation.discretisation import Discretisation
from ...maps import GameMap
from ...rounds import Rounds
from ..networks import perceptron
from ..settings import MOST_ROUNDS
from .step_features import CLOCK, MEMORY, STEP_FEATURES, describe, logged_moments, make_scenery

WIDTH, BATCH, BATCHES, RATE, DECAY = 64, 1024, 16, 2e-3, 0.1
SUREST = 4.0  # log odds
PERIODS, PERIOD_STEPS = 14, 20  # of a round
RARE = 0.05  # added to a share of players alive
KEPT = 0.9  # of the count of the policy's living players, at each update


class Discriminator(nn.Module):
    alive: torch.Tensor  # (PERIODS,) the policy's recent steps

    def __init__(self, game_map: GameMap, rounds: Rounds, step: float) -> None:
        super().__init__()
        self.scenery, described = make_scenery(game_map), []
        discretisation = Discretisation(game_map, step, rounds[0].sides, frozenset())
        for play in discretisation.plays(rounds[:MOST_ROUNDS], human=True):
            moments = logged_moments(play)[:, None]
            played, step_features = describe(moments, np.zeros(moments.shape[1:], MEMORY), self.scenery)
            known = (play.present | ~play.alive) & (play.role >= 0)
            described.append(step_features[known[:-1, None][played]])
        logged = np.concatenate(described)
        self.mean, self.spread = logged.mean(axis=0), np.maximum(logged.std(axis=0), 0.05)
        self.spread[np.ptp(logged, axis=0) == 0] = np.inf  # such as gunfire, in logs that record none
        self.logged, self.logged_alive = logged, np.bincount(_periods(logged), minlength=PERIODS) + 1.0
        self.register_buffer("alive", torch.ones(PERIODS, dtype=torch.float64))
        self.network = perceptron(STEP_FEATURES, WIDTH, 1)
        self.optimizer = torch.optim.AdamW(self.parameters(), RATE, weight_decay=DECAY, fused=True)

    def forward(self, step_features: np.ndarray) -> torch.Tensor:
        """The log odds that each step is a logged one."""
        return self.network(torch.from_numpy((step_features - self.mean) / self.spread))[:, 0]

    def learn(self, step_features: np.ndarray, rng: np.random.Generator) -> float:
        """Learn from some of the policy's steps. Returns the last log loss, which is 0.69 for a guess."""
        self.alive = KEPT * self.alive + torch.from_numpy(
            np.bincount(_periods(step_features), minlength=PERIODS)
        )
        for _ in range(BATCHES):
            theirs, ours = (
                self(rows[rng.integers(len(rows), size=BATCH)]) for rows in (self.logged, step_features)
            )
            loss = (softplus(-theirs).mean() + softplus(ours).mean()) / 2
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return loss.item()

    @torch.no_grad()
    def rewards(self, step_features: np.ndarray) -> np.ndarray:
        """Each step's log odds over their mean at that time of the round, and the worth of being alive then.

        Late steps are easier to tell apart, so the odds alone would pay a player to die early. Being
        alive is worth the log of the share of logged players who still were, over that of the policy's.
        """
        odds, period = self(step_features).clamp(-SUREST, SUREST).numpy(), _periods(step_features)
        means = np.bincount(period, odds, PERIODS) / np.maximum(np.bincount(period, minlength=PERIODS), 1)
        theirs, ours = (alive / alive[0] + RARE for alive in (self.logged_alive, self.alive.numpy()))
        return odds - means[period] + np.log(theirs / ours)[period]


def _periods(step_features: np.ndarray) -> np.ndarray:
    return np.minimum(step_features[:, CLOCK] ** 2 // PERIOD_STEPS, PERIODS - 1).astype(int)

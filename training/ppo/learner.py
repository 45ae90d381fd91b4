"""PPO, held near an anchor (Schulman and others, "Proximal Policy Optimization Algorithms")."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from ...agents import LearnedBot
from ..data import TrainingData
from ..networks import LAYOUT, Samples, action_log_prob, all_log_probs, kl_divergence, mlp
from ..settings import PAST, SELF, SIDES, Settings
from .critic import LIKENESS_GAMMA, PRIVILEGED_FEATURES, advantages, privileged_features
from .imitation import Discriminator
from .rollouts import Pool, Rollout

CLIP_RANGE, MAX_GRAD_NORM = 0.2, 1.0
WARM_UP, LAST_RATE = (
    5,
    0.05,
)  # updates; and the share of the first learning rate that is left at a stage's end
CRITIC_LEARNING_RATE = 2e-3
DISCRIMINATOR_LEARNING_RATE, DISCRIMINATOR_WEIGHT_DECAY = 1e-3, 0.1
DISCRIMINATOR_STEPS, DISCRIMINATOR_BATCH = 4, 768  # in each update
LIKENESS_SCALE = 4 * (1 - LIKENESS_GAMMA)  # makes that reward's value about as large as the others'
# A round is won or lost in the few steps with an opponent in line, so likeness counts for less in those.
IN_LINE, IN_FIGHTS = LAYOUT.features.index("quarry.in_line"), 0.1
SNAPSHOTS = 8  # of past selves, evenly over a stage
CRITIC_WIDTH = 96
RESULT_WEIGHT = 0.5  # against a player's own rewards, which say more of what that player did
CHUNK = 8192  # rows at a time, without gradients


Weights = Mapping[str, np.ndarray]


class Stage(NamedTuple):
    name: str
    updates: int
    pool: Mapping[str, float]
    winning: float  # the weight of the game's rewards
    likeness: float  # and of the imitation reward
    anchor: float  # the KL coefficient


class Learner(nn.Module):
    """The actor, its anchor, the critic and the discriminator. `people` are the steps to imitate."""

    def __init__(
        self, bot: LearnedBot, anchor: LearnedBot, people: Samples | None, settings: Settings, device: str
    ) -> None:
        super().__init__()
        self.bot, self.people, self.settings, self.device = bot, people, settings, device
        self.actor, self.anchor = bot.to_torch(), anchor.to_torch().requires_grad_(False)
        self.critic = mlp(len(LAYOUT.features) + PRIVILEGED_FEATURES, CRITIC_WIDTH, 3)
        self.discriminator = Discriminator(len(bot.weights.places))
        self.to(self.device)
        groups = [
            {"params": self.actor.parameters()},
            {"params": self.critic.parameters(), "lr": CRITIC_LEARNING_RATE},
        ]
        self.optimizer = torch.optim.Adam(groups, settings.rate, betas=(0.9, 0.99), eps=1e-6, fused=True)
        self.discriminator_optimizer = torch.optim.AdamW(
            self.discriminator.parameters(),
            DISCRIMINATOR_LEARNING_RATE,
            betas=(0.5, 0.99),
            weight_decay=DISCRIMINATOR_WEIGHT_DECAY,
            fused=True,
        )
        self.optimizers = {"actor_critic": self.optimizer, "discriminator": self.discriminator_optimizer}
        self.past: list[Weights] = [self.actor.export()]
        self.stages: dict[str, Weights] = {}  # the bot after each that is done

    def end_stage(self, stage: Stage) -> None:
        """The bot as it now is will hold the next stage near it."""
        self.stages[stage.name] = self.actor.export()
        self.anchor.load_state_dict(self.actor.state_dict())

    def learn(
        self, data: TrainingData, stage: Stage, done: int, seed: int, threads: Executor | None
    ) -> Iterator[dict[str, Any]]:
        """The updates of a stage from `done` on, each giving its figures.

        The next games are played while the last are learned from, so they are one update behind.
        """
        settings, acting = self.settings, copy.copy(self.bot)
        pool = Pool(data, acting, stage.pool, settings, np.random.default_rng(seed), threads)
        torch.manual_seed(seed)
        played = pool.begin(settings.steps, self.past)
        for update in range(done, stage.updates):
            rollouts = played()
            if update + 1 < stage.updates:
                acting.set_weights(self.bot.weights._asdict())
                played = pool.begin(settings.steps, self.past)
            left = min((update + 1) / WARM_UP, 1.0 - (1.0 - LAST_RATE) * update / stage.updates)
            self.optimizer.param_groups[0]["lr"] = settings.rate * left
            figures = self.update(rollouts, stage)
            self.bot.set_weights(self.actor.export())
            if PAST in stage.pool and (update + 1) % -(-stage.updates // SNAPSHOTS) == 0:
                self.past = [*self.past[1 - SNAPSHOTS :], self.actor.export()]
            yield {"stage": stage.name, "wins": _wins(rollouts), **figures}

    def update(self, rollouts: Sequence[Rollout], stage: Stage) -> dict[str, float]:
        """One PPO update. With the probability ratio r and the advantage A, each minibatch minimises

        (KL coefficient * KL(anchor || actor) - min(r * A, clip(r) * A)) / std(A) + (V - return)^2.
        """
        settings, device = self.settings, self.device
        parts = [Samples.of(one.inputs, one.actions, device) for one in rollouts]
        samples = Samples(*map(torch.cat, zip(*parts, strict=True)))
        critic_inputs = torch.cat(
            [samples.features, torch.cat([privileged_features(one, device) for one in rollouts])], dim=1
        )
        old_log_probs = self._tensor(np.concatenate([one.log_probs for one in rollouts]))
        played = self._rows(rollouts, lambda one: np.nonzero(one.alive)[0] < len(one.ended))

        figures, likeness = {}, torch.zeros_like(old_log_probs)
        if stage.likeness and self.people:
            figures["discriminator_loss"] = self._train_discriminator(rollouts, samples, self.people, stage)
            with torch.no_grad():
                chunks = zip(*(part.split(CHUNK) for part in samples), strict=True)
                likeness = torch.cat([self.discriminator.reward(Samples(*chunk)) for chunk in chunks])
            likeness = (likeness - likeness.mean()) * LIKENESS_SCALE  # or it would pay to die, or to hide
            likeness *= 1 - stage.winning * (1 - IN_FIGHTS) * samples.features[:, IN_LINE]
        with torch.no_grad():
            values = torch.cat([self.critic(chunk) for chunk in critic_inputs.split(CHUNK)])
        estimates = advantages(
            rollouts, values.cpu().numpy(), likeness.cpu().numpy(), settings.discount, settings.trace
        )
        by_reward, returns = map(self._tensor, estimates)
        advantage = by_reward @ by_reward.new_tensor(
            [stage.winning * RESULT_WEIGHT, stage.winning, stage.likeness / LIKENESS_SCALE]
        )
        advantage, std = advantage - advantage[played].mean(), advantage[played].std() + 1e-6

        for _ in range(settings.epochs):
            shuffled = played[torch.randperm(len(played)).to(device)]
            for rows in shuffled.tensor_split(max(len(played) // settings.batch, 1)):
                batch, batch_advantage = samples.take(rows), advantage[rows]
                log_probs = all_log_probs(self.actor, batch)
                ratio = (action_log_prob(log_probs, batch) - old_log_probs[rows]).clamp(max=2.0).exp()
                clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
                surrogate = torch.minimum(ratio * batch_advantage, clipped * batch_advantage).mean()
                kl = self._kl(log_probs, batch) if stage.anchor else 0.0
                value_loss = (self.critic(critic_inputs[rows]) - returns[rows]).square().mean()
                loss = (stage.anchor * kl - surrogate) / std + value_loss

                self.optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self.actor.parameters(), MAX_GRAD_NORM, foreach=True)
                self.optimizer.step()
        return figures | {  # of the last minibatch
            "kl": self._kl(log_probs, batch).item(),
            "value_loss": value_loss.item(),
            "clipped": ((ratio - 1).abs() > CLIP_RANGE).float().mean().item(),
            "decisions": len(played),
        }

    def _kl(self, log_probs: torch.Tensor, batch: Samples) -> torch.Tensor:
        return kl_divergence(log_probs, all_log_probs(self.anchor, batch)).mean()

    def _train_discriminator(
        self, rollouts: Sequence[Rollout], samples: Samples, people: Samples, stage: Stage
    ) -> float:
        """Train it to tell logged steps from the bot's self-play, as people too played their like."""
        rows = self._rows(
            rollouts, lambda one: np.full(len(one.actions), one.opponent == SELF or SELF not in stage.pool)
        )
        for _ in range(DISCRIMINATOR_STEPS):
            theirs, ours = (
                torch.randint(count, (DISCRIMINATOR_BATCH,)).to(self.device)
                for count in (len(people.values), len(rows))
            )
            loss = self.discriminator.loss(people.take(theirs), samples.take(rows[ours]))
            self.discriminator_optimizer.zero_grad()
            loss.backward()
            self.discriminator_optimizer.step()
        return loss.item()

    def _rows(self, rollouts: Sequence[Rollout], chosen: Callable[[Rollout], np.ndarray]) -> torch.Tensor:
        return self._tensor(np.flatnonzero(np.concatenate([chosen(one) for one in rollouts])))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)


def _wins(rollouts: Sequence[Rollout]) -> dict[str, list[int]]:
    """Rounds won and played, by "opponent/side"."""
    wins: dict[str, list[int]] = {}
    for one in rollouts:
        tally = wins.setdefault(f"{one.opponent}/{SIDES[one.side]}", [0, 0])
        tally[:] = tally[0] + int((one.results > 0).sum()), tally[1] + int(one.ended.sum())
    return wins

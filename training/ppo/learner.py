"""PPO, held near an anchor (Schulman and others, "Proximal Policy Optimization Algorithms")."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from ..._base.threads import share_jobs
from ...agents import LearnedBot
from ..networks import LAYOUT, Samples, action_log_prob, all_log_probs, exp, kl_divergence, mlp
from ..settings import Settings
from ..soap import Soap
from .critic import LIKENESS_GAMMA, PRIVILEGED_FEATURES, Outcomes, advantages
from .imitation import Discriminator, Survival
from .rollouts import Rollout

CLIP_RANGE, MAX_GRAD_NORM = 0.2, 1.0
CRITIC_LEARNING_RATE = 2e-3
DISCRIMINATOR_LEARNING_RATE, DISCRIMINATOR_WEIGHT_DECAY = 1e-3, 0.1
DISCRIMINATOR_STEPS, DISCRIMINATOR_BATCH = 4, 768  # in each update
LIKENESS_SCALE = 4 * (1 - LIKENESS_GAMMA)  # makes that reward's value about as large as the others'
# A round is won or lost in the few steps with an opponent in line, so likeness counts for less in those.
IN_LINE, IN_FIGHTS = LAYOUT.features.index("quarry.in_line"), 0.1
CRITIC_WIDTH = 96
RESULT_WEIGHT = 0.5  # against a player's own rewards, which say more of what that player did
# On a CPU, threads share a minibatch in pieces of about this many rows, however many threads there are.
PIECE = 1024
ROUND = 32  # rows. oneDNN compiles a product anew for each shape, so a piece has a multiple of this
FLOOR = 0.3  # of the mean advantage: what every decision is worth to the critic and the anchor
MEANS = ("value_loss", "clipped", "approx_kl", "entropy", "kl")


class Stage(NamedTuple):
    name: str
    updates: int
    pool: Mapping[str, float]
    winning: float  # the weight of the game's rewards
    likeness: float  # and of the imitation reward
    anchor: float  # the KL coefficient


class Batch(NamedTuple):
    """A rollout on the device, with a row for each player at each step, whether alive or not."""

    samples: Samples
    privileged: torch.Tensor
    log_probs: torch.Tensor


class Targets(NamedTuple):
    """What some of a batch's `rows` are to learn."""

    rows: torch.Tensor
    advantages: torch.Tensor  # less their mean
    returns: torch.Tensor
    counts: torch.Tensor  # how many decisions each stands for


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
        self.survival = Survival(people)
        self.to(self.device)
        groups = [
            {"params": self.actor.parameters()},
            {"params": self.critic.parameters(), "lr": CRITIC_LEARNING_RATE},
        ]
        self.optimizer = Soap(groups, settings.rate)
        self.discriminator_optimizer = torch.optim.AdamW(
            self.discriminator.parameters(),
            DISCRIMINATOR_LEARNING_RATE,
            betas=(0.5, 0.99),
            weight_decay=DISCRIMINATOR_WEIGHT_DECAY,
            fused=True,
        )
        self.optimizers = {"actor_critic": self.optimizer, "discriminator": self.discriminator_optimizer}
        self.helpers: Executor | None = None

    def update(
        self,
        rollout: Rollout,
        stage: Stage,
        own: np.ndarray,
        imitating: np.ndarray,
        pace: float,
        helpers: Executor | None,
    ) -> dict[str, float]:
        """One PPO update from the teams that are its `own`, and its figures.

        Of those teams, the ones that are `imitating` train the discriminator. `pace` scales the learning rate
        and the entropy bonus.
        """
        settings, alive, self.helpers = self.settings, rollout.outcomes.alive & own[:, None], helpers
        outcomes = Outcomes(*(one.compress(own, axis=1) for one in rollout.outcomes))
        self.optimizer.param_groups[0]["lr"] = settings.rate * pace
        columns = (*rollout.inputs, rollout.choices, rollout.privileged, rollout.log_probs)
        *taken, privileged, log_probs = (self._tensor(one).flatten(0, 2) for one in columns)
        batch, figures = Batch(Samples(*taken), privileged, log_probs), {}
        rows, decisions = self._tensor(np.flatnonzero(alive)), int(np.count_nonzero(alive[:-1]))

        likeness = torch.zeros(len(rows))
        if stage.likeness and self.people:
            ours = self._tensor(np.flatnonzero(alive & imitating[:, None]))
            figures["discriminator_loss"] = self._train_discriminator(batch.samples, ours, self.people)
            likeness = self._by_pieces(lambda some: self.discriminator.reward(batch.samples.take(some)), rows)
            likeness = (likeness - likeness.mean()) * LIKENESS_SCALE  # or it would pay to die, or to hide
            likeness *= 1 - stage.winning * (1 - IN_FIGHTS) * batch.samples.features[:, IN_LINE][rows]
            self.survival.learn(batch.samples.features[ours])
            likeness += self.survival.reward(batch.samples.features)[rows] * LIKENESS_SCALE
        values = self._by_pieces(
            lambda some: self._values(batch.samples.features.index_select(0, some), batch, some), rows
        )
        estimates = advantages(
            outcomes, values.cpu().numpy(), likeness.cpu().numpy(), settings.discount, settings.trace
        )
        by_reward, returns = (self._tensor(one[:decisions]) for one in estimates)
        weights = returns.new_tensor(
            [stage.winning * RESULT_WEIGHT, stage.winning, stage.likeness / LIKENESS_SCALE]
        )
        advantage, expected = by_reward @ weights, returns @ weights
        unexplained = (expected - values[:decisions] @ weights).var() / (expected.var() + 1e-12)
        advantage, std = advantage - advantage.mean(), advantage.std() + 1e-6
        kept, counts = keep_telling(advantage, settings.keep)
        targets = Targets(rows[kept], advantage[kept], returns[kept], counts)

        count = max(decisions // settings.batch, 1)
        pieces = self._pieces(len(kept) // count)
        minibatches = [
            one
            for _ in range(settings.epochs)
            for one in _evenly(torch.randperm(len(kept)).to(self.device), count * pieces).chunk(count)
        ]
        step = partial(self._step, batch, targets, stage.anchor, settings.entropy * pace, std)
        means = torch.stack([step(one, one is minibatches[-1]) for one in minibatches])
        self.bot.set_weights(self.actor.export())
        figures |= dict(zip(MEANS, means.nanmean(dim=0).tolist(), strict=True))
        return figures | {"explained_variance": 1 - unexplained.item(), "decisions": decisions}

    def _step(
        self,
        batch: Batch,
        targets: Targets,
        anchor: float,
        bonus: float,
        std: torch.Tensor,
        chosen: torch.Tensor,
        last: bool,
    ) -> torch.Tensor:
        """Learn from one minibatch, (pieces, rows) of `targets`, and give its MEANS.

        With the probability ratio r, it minimises

            (anchor * KL(reference || actor) - min(r * A, clip(r) * A)) / std(A)
                - bonus * entropy + (V - return)^2.

        If `anchor` is 0, only the `last` minibatch pays for measuring the divergence.
        """

        def loss(piece: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            rows, advantage, returns, counts = (one.index_select(0, piece) for one in targets)
            samples, shares = batch.samples.take(rows), counts / decisions
            log_probs = all_log_probs(self.actor, samples)
            log_ratio = (action_log_prob(log_probs, samples) - batch.log_probs[rows]).clamp(max=2.0)
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
            surrogate = torch.minimum(ratio * advantage, clipped * advantage)
            errors = (self._values(samples.features, batch, rows) - returns).square().mean(dim=1)
            kl = torch.full_like(errors, torch.nan)
            if anchor or last:
                kl = kl_divergence(log_probs, all_log_probs(self.anchor, samples))
            total = (anchor * kl - surrogate if anchor else -surrogate) / std + errors
            entropy = -(exp(log_probs) * log_probs).sum(dim=1)
            total = total - bonus * entropy
            with torch.no_grad():
                moved = ratio - 1 - log_ratio
                means = torch.stack([errors, clipped != ratio, moved, entropy, kl]) @ shares
            return total @ shares, means

        decisions = targets.counts[chosen].sum()
        means = self._put_gradients(self.optimizer, loss, chosen)
        nn.utils.clip_grad_norm_(self.optimizer.param_groups[0]["params"], MAX_GRAD_NORM, foreach=True)
        self.optimizer.step()
        return means

    def _train_discriminator(self, samples: Samples, rows: torch.Tensor, people: Samples) -> float:
        """Train it to tell logged steps from these `rows` of the bot's."""

        def loss(half: tuple[Samples, torch.Tensor, int]) -> tuple[torch.Tensor, torch.Tensor]:
            source, chosen, seed = half
            own = self.discriminator.loss(source.take(chosen), source is people, seed)
            return own, own.detach()

        losses = []
        for _ in range(DISCRIMINATOR_STEPS):
            theirs, ours = (
                torch.randint(count, (DISCRIMINATOR_BATCH,)).to(self.device)
                for count in (len(people.values), len(rows))
            )
            halves = zip(
                (people, samples), (theirs, rows[ours]), torch.randint(2**62, (2,)).tolist(), strict=True
            )
            losses.append(self._put_gradients(self.discriminator_optimizer, loss, halves))
            self.discriminator_optimizer.step()
        return torch.stack(losses).mean().item()

    def _put_gradients(
        self,
        optimizer: torch.optim.Optimizer,
        loss: Callable[[Any], tuple[torch.Tensor, torch.Tensor]],
        pieces: Iterable[Any],
    ) -> torch.Tensor:
        """`loss` gives a piece's loss and figures. Each is summed in order, whichever thread did a piece."""
        parameters = [one for group in optimizer.param_groups for one in group["params"]]

        def differentiate(piece: Any) -> tuple[torch.Tensor, ...]:
            own, figures = loss(piece)
            return figures, *(one.contiguous() for one in torch.autograd.grad(own, parameters))

        by_piece = share_jobs(differentiate, pieces, self.helpers)
        figures, *gradients = (sum(others, first) for first, *others in zip(*by_piece, strict=True))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        return figures

    def _values(self, features: torch.Tensor, batch: Batch, rows: torch.Tensor) -> torch.Tensor:
        return self.critic(torch.cat([features, batch.privileged.index_select(0, rows)], dim=1))

    def _by_pieces(self, compute: Callable[[torch.Tensor], torch.Tensor], rows: torch.Tensor) -> torch.Tensor:
        pieces = _evenly(rows, self._pieces(len(rows)))
        return torch.cat(share_jobs(torch.no_grad()(compute), pieces, self.helpers))[: len(rows)]

    def _pieces(self, rows: int) -> int:
        return max(rows // PIECE, 1) if self.device == "cpu" else 1

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking="cuda" in self.device)


def keep_telling(advantages: torch.Tensor, share: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Draw up to a `share` of the decisions, and give their indices and the inverse of their probabilities.

    Most have an advantage near 0, and so hardly any gradient (Cusumano-Towner and others, "Robust Autonomy
    Emerges from Self-Play", drop those). Weighted by that inverse, a sum over the drawn ones has no bias.
    """
    size = advantages.abs() + advantages.abs().mean() * FLOOR + 1e-12
    chances = (size * (share / size.mean())).clamp(max=1.0) if share < 1 else torch.ones_like(size)
    chances[size.argmax()] = 1.0  # so that one is always drawn
    kept = (torch.rand(len(size)).to(size.device) < chances).nonzero()[:, 0]
    return kept, 1 / chances[kept]


def _evenly(rows: torch.Tensor, pieces: int) -> torch.Tensor:
    """Split `rows` into equal pieces, (pieces, rows), and fill the last up by repeating the first rows."""
    size = -(-len(rows) // (pieces * ROUND)) * ROUND
    return rows[torch.arange(pieces * size, device=rows.device) % len(rows)].view(pieces, size)

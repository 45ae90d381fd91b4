"""Behavioural cloning: maximum likelihood of the logged players' actions."""

from __future__ import annotations

import copy

import torch

from .._base.progress import progress
from ..agents import LearnedBot
from .networks import Samples, action_log_prob, all_log_probs

BATCH, LEARNING_RATE, WEIGHT_DECAY = 512, 6e-3, 0.1
PLACE_LEARNING_RATE, PLACE_DECAY = 3 * LEARNING_RATE, 0.02  # a place is seldom visited
DROPOUT, DROPOUT_EPOCHS = 0.1, 6  # with fewer passes than this, it only costs time
LEAST_STEPS = 100  # of the optimiser in an epoch, however few the rounds
MOST_SCORED = 20_000  # steps on which the loss is reported


def clone(
    bot: LearnedBot, people: Samples, epochs: int, seed: int, only_zeros: bool = False
) -> tuple[LearnedBot, dict[str, float]]:
    """A copy of `bot` that minimises the mean of -log p(action | inputs), and that loss before and after.

    With `only_zeros`, only the weights that start at 0 are fitted.
    """
    torch.manual_seed(seed)
    device, count = people.values.device, len(people.values)
    actor, batches = bot.to_torch().to(device), max(count // BATCH, min(LEAST_STEPS, count))
    groups = [
        {"params": [actor.places], "weight_decay": PLACE_DECAY},
        {"params": actor.weights.parameters(), "weight_decay": WEIGHT_DECAY * (not only_zeros)},
        {"params": actor.biases.parameters(), "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        [PLACE_LEARNING_RATE, LEARNING_RATE, LEARNING_RATE],
        epochs * batches + 20,
        pct_start=0.1,
        cycle_momentum=False,
    )
    frozen = [(parameter, parameter != 0) for parameter in actor.parameters() if only_zeros]
    scored = people.take(torch.randperm(count)[:MOST_SCORED].to(device))

    def loss(samples: Samples, dropout: float = 0.0) -> torch.Tensor:
        return -action_log_prob(all_log_probs(actor, samples, dropout), samples).mean()

    untrained = torch.no_grad()(loss)(scored).item()
    for _ in progress(range(epochs), "Cloning"):
        for rows in torch.randperm(count).to(device).tensor_split(batches):
            optimizer.zero_grad()
            loss(people.take(rows), DROPOUT * (epochs >= DROPOUT_EPOCHS)).backward()
            for parameter, kept in frozen:
                parameter.grad.masked_fill_(kept, 0.0)
            optimizer.step()
            schedule.step()
    cloned = copy.copy(bot)
    cloned.set_weights(actor.export())
    return cloned, {"steps": count, "untrained_loss": untrained, "loss": torch.no_grad()(loss)(scored).item()}

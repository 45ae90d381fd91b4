"""Behavioural cloning: the network that gives logged players' actions the greatest chance."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch

from .._base.progress import progress
from .networks import Actor, Samples, log_chance

BATCH, RATE, DECAY = 512, 6e-3, 0.1
PLACE_RATE, PLACE_DECAY = 3 * RATE, 0.02  # a place is seldom visited, so it has to be learned faster
DROPOUT, DROPOUT_EPOCHS = 0.1, 6  # with fewer passes than this, it only costs time
LEAST_STEPS = 100  # of the optimiser in an epoch, however few the rounds
MOST_JUDGED = 20_000


def clone(
    start: Mapping[str, np.ndarray], people: Samples, epochs: int, seed: int, blanks: bool = False
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """The weights, and the log loss of a logged step before and after.

    With `blanks`, only the weights that start at 0 are fitted.
    """
    torch.manual_seed(seed)
    device, count = people.values.device, len(people.values)
    actor, batches = Actor(start).to(device), max(count // BATCH, min(LEAST_STEPS, count))
    groups = [
        {"params": [actor.places], "weight_decay": PLACE_DECAY},
        {"params": actor.weights.parameters(), "weight_decay": DECAY * (not blanks)},
        {"params": actor.biases.parameters(), "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [PLACE_RATE, RATE, RATE], epochs * batches + 20, pct_start=0.1, cycle_momentum=False
    )
    frozen = [(parameter, parameter != 0) for parameter in actor.parameters() if blanks]
    judged = people.take(torch.randperm(count)[:MOST_JUDGED].to(device))

    @torch.no_grad()
    def loss() -> float:
        return -log_chance(actor(judged), judged).mean().item()

    untrained = loss()
    for _ in progress(range(epochs), "Cloning"):
        for rows in torch.randperm(count).to(device).tensor_split(batches):
            batch = people.take(rows)
            optimizer.zero_grad()
            (-log_chance(actor(batch, DROPOUT * (epochs >= DROPOUT_EPOCHS)), batch).mean()).backward()
            for parameter, kept in frozen:
                parameter.grad.masked_fill_(kept, 0.0)
            optimizer.step()
            schedule.step()
    return actor.export(), {"steps": count, "untrained_loss": untrained, "loss": loss()}

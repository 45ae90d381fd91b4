"""The samples that networks are trained on, and a policy's log-probabilities for them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from .._base.errors import InputError
from ..agents import Inputs, LearnedBot
from ..games import ACTION_PARTS

LAYOUT = LearnedBot.layout
BLOCKS, MOVE_FIELDS = LAYOUT.blocks, len(LAYOUT.move_fields)
# The parts of an action, in the order in which the network chooses them.
ORDER = ("speed", "climb", "fire", "weapon", "use", "direction", "turn")
PARTS = [ACTION_PARTS.index(part) for part in ORDER]
SIZES = [*np.diff(LAYOUT.plain_starts).tolist(), *[LAYOUT.waves.shape[2]] * 2]
STARTS = np.cumsum(SIZES) - SIZES


class Samples(NamedTuple):
    """Steps of players: what the network took in, and what they did."""

    values: torch.Tensor
    fields: torch.Tensor
    choices: torch.Tensor  # (steps, 7) the columns of `all_log_probs` that they chose

    @classmethod
    def of(cls, inputs: Inputs, actions: np.ndarray, device: str) -> Samples:
        return cls(*(torch.from_numpy(part).to(device) for part in (*inputs, actions[:, PARTS] + STARTS)))

    def take(self, rows: torch.Tensor) -> Samples:
        return Samples(*(part.index_select(0, rows) for part in self))

    @property
    def moves(self) -> torch.Tensor:
        """(steps, 1) whether the speed is above 0. One who stands chooses no direction."""
        return self.choices[:, :1] > 0

    @property
    def features(self) -> torch.Tensor:
        return self.values[:, BLOCKS["features"]]


def choose_device(name: str) -> str:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = ["auto", "cpu", *["cuda"] * bool(gpus), *gpus]
    if name not in known:
        raise InputError(f"torch finds no device {name!r} on this machine. Choose from {', '.join(known)}.")
    return name if name != "auto" else "cuda" if gpus else "cpu"


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """Two hidden layers, and outputs that start near 0."""
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    with torch.no_grad():
        layers[2].weight *= 0.1
        layers[2].bias.zero_()
    return nn.Sequential(layers[0], nn.ReLU(inplace=True), layers[1], nn.ReLU(inplace=True), layers[2])


def all_log_probs(actor: nn.Module, samples: Samples, dropout: float = 0.0) -> torch.Tensor:
    """(steps, choices) the log-probability of every choice, given the parts that the sample chose before it.

    `actor` is a `LearnedBot.to_torch()`.
    """
    logits = actor(samples.values, samples.fields, dropout)
    log_probs = {part: logits[part].log_softmax(dim=1) for part in ORDER}
    log_probs["direction"] = log_probs["direction"] * samples.moves
    return torch.cat(list(log_probs.values()), dim=1)


def action_log_prob(log_probs: torch.Tensor, samples: Samples) -> torch.Tensor:
    """(steps,) the log-probability of the whole action that each sample took: the sum over its parts."""
    return log_probs.gather(1, samples.choices).sum(dim=1)


def kl_divergence(log_probs: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
    """(steps,) KL(q || p) = sum of q * (log q - log p) in nats, for the anchor's q, over all parts."""
    return (anchor.exp() * (anchor - log_probs)).sum(dim=1)

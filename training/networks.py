"""The samples that networks are trained on, and a policy's log-probabilities for them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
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
    known = ["auto", "cpu", *["cuda"] * bool(gpus), *gpus, *["mps"] * torch.backends.mps.is_available()]
    if name not in known:
        raise InputError(f"torch finds no device {name!r} on this machine. Choose from {', '.join(known)}.")
    return name if name != "auto" else "cuda" if gpus else "cpu"


def describe_device(device: str) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.startswith("cuda") else device


@contextmanager
def tuned_torch(device: str, workers: int) -> Iterator[Executor | None]:
    """Sets torch up for small networks, and yields the threads that help, unless one works alone."""
    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    helpers = ThreadPoolExecutor(workers, initializer=_tune_thread) if workers > 1 else None
    try:
        _tune_thread()
        if device == "cpu":
            # This hands products to oneDNN, which on AMD's processors takes half of MKL's time. Some others
            # would then round to bfloat16, and they keep MKL.
            torch.set_float32_matmul_precision("medium")
            fine = torch.full((256, 256), 1 + 2**-12)
            if not torch.equal(fine @ torch.eye(256), fine):
                torch.set_float32_matmul_precision(precision)
        yield helpers
    finally:
        if helpers:
            helpers.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
        torch.set_float32_matmul_precision(precision)


def _tune_thread() -> None:
    torch.set_num_threads(1)  # torch's own threads would make sums depend on their number
    torch.set_flush_denormal(True)  # the probabilities of unlikely choices would slow every sum down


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
    # Along a short last axis, a softmax takes several times as long.
    log_probs = {part: logits[part].T.log_softmax(dim=0) for part in ORDER}
    log_probs["direction"] = log_probs["direction"] * samples.moves.T
    return torch.cat(list(log_probs.values())).T


def action_log_prob(log_probs: torch.Tensor, samples: Samples) -> torch.Tensor:
    """(steps,) the log-probability of the whole action that each sample took: the sum over its parts."""
    return log_probs.gather(1, samples.choices).sum(dim=1)


def exp(log_probs: torch.Tensor) -> torch.Tensor:
    """The probabilities. On a CPU, torch's own `exp` is several times slower over masked choices."""
    return (log_probs * math.log2(math.e)).exp2_()


def kl_divergence(log_probs: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
    """(steps,) KL(q || p) = sum of q * (log q - log p) in nats, for the anchor's q, over all parts."""
    return (exp(anchor) * (anchor - log_probs)).sum(dim=1)

"""A learned bot's network in torch, where it can be trained, and the samples that it is trained on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from .._base.errors import InputError
from ..agents import Inputs, LearnedBot
from ..games import ACTION_PARTS

LAYOUT = LearnedBot.layout
BLOCKS, MOVE_FIELDS = LAYOUT.blocks, len(LAYOUT.move_fields)
# The parts of an action, in the order in which the network chooses them.
ORDER = ("speed", "climb", "fire", "weapon", "use", "direction", "turn")
PARTS = [ACTION_PARTS.index(part) for part in ORDER]
CHOICES = LAYOUT.waves.shape[2]  # of a direction, and of a turn
SIZES = [*np.diff(LAYOUT.plain_starts).tolist(), CHOICES, CHOICES]
STARTS = np.cumsum(SIZES) - SIZES
DIRECTIONS = slice(int(STARTS[-2]), int(STARTS[-1]))
NEVER = -1e4  # the logit of a choice that is not on offer


class Samples(NamedTuple):
    """Steps of players: what the network took in, and what they did."""

    values: torch.Tensor
    fields: torch.Tensor
    choices: torch.Tensor  # (steps, 7) columns of the actor's output

    @classmethod
    def of(cls, inputs: Inputs, actions: np.ndarray, device: str) -> Samples:
        return cls(*(torch.from_numpy(part).to(device) for part in (*inputs, actions[:, PARTS] + STARTS)))

    def take(self, rows: torch.Tensor) -> Samples:
        return Samples(*(part.index_select(0, rows) for part in self))

    @property
    def features(self) -> torch.Tensor:
        return self.values[:, BLOCKS["features"]]


def choose_device(name: str) -> str:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = ["auto", "cpu", *["cuda"] * bool(gpus), *gpus]
    if name not in known:
        raise InputError(f"torch finds no device {name!r} on this machine. Choose from {', '.join(known)}.")
    return name if name != "auto" else "cuda" if gpus else "cpu"


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    with torch.no_grad():
        layers[2].weight *= 0.1
        layers[2].bias.zero_()
    return nn.Sequential(layers[0], nn.ReLU(inplace=True), layers[1], nn.ReLU(inplace=True), layers[2])


def place_of(values: torch.Tensor, grids: torch.Tensor) -> torch.Tensor:
    """The rows of `grids` around each player, blended."""
    corners, shares = values[:, BLOCKS["corners"]].long(), values[:, BLOCKS["shares"]].contiguous()
    return functional.embedding_bag(corners, grids, per_sample_weights=shares, mode="sum")


class Actor(nn.Module):
    """The same function as a `LearnedBot` with these `weights` computes at play."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.tensor(weights["places"]))
        layers = {name: torch.tensor(layer) for name, layer in weights.items() if name != "places"}
        self.weights = nn.ParameterDict({name: layer[:-1].clone() for name, layer in layers.items()})
        self.biases = nn.ParameterDict({name: layer[-1].clone() for name, layer in layers.items()})
        self.register_buffer("waves", torch.tensor(LAYOUT.waves), persistent=False)

    def export(self) -> dict[str, np.ndarray]:
        layers = {name: torch.vstack([weight, self.biases[name]]) for name, weight in self.weights.items()}
        return {
            name: one.detach().cpu().numpy().copy()
            for name, one in (layers | {"places": self.places}).items()
        }

    def forward(self, samples: Samples, dropout: float = 0.0) -> torch.Tensor:
        """(steps, 97) the log chance of every choice, given the parts that the sample chose before it."""
        values = samples.values
        place = functional.dropout(place_of(values, self.places), dropout)
        trunk = self._layer("first", place, samples.features).relu_()
        trunk = self._layer("second", functional.dropout(trunk, dropout / 2)).relu_()
        plain = self._layer("plain", trunk) + (1 - values[:, BLOCKS["offers"]]) * NEVER
        move = self._layer("move_out", self._layer("move", place, trunk, values[:, BLOCKS["speed"]]).relu_())
        turn = self._layer("turn_out", self._layer("turn", place, trunk, values[:, BLOCKS["cues"]]).relu_())
        logits = [
            *plain.split(SIZES[:-2], dim=1),
            self._logits(move, values, samples.fields[:, :MOVE_FIELDS], self.waves[0]),
            self._logits(turn, values, samples.fields[:, MOVE_FIELDS:], self.waves[1]),
        ]
        parts = [part.log_softmax(dim=1) for part in logits]
        parts[-2] = parts[-2] * (samples.choices[:, :1] > 0)  # one who stands chooses no direction
        return torch.cat(parts, dim=1)

    def _layer(self, name: str, *inputs: torch.Tensor) -> torch.Tensor:
        joined = torch.cat(inputs, dim=1) if len(inputs) > 1 else inputs[0]
        return torch.addmm(self.biases[name], joined, self.weights[name])

    @staticmethod
    def _logits(out: torch.Tensor, values: torch.Tensor, fields: torch.Tensor, waves: Any) -> torch.Tensor:
        harmonics = len(waves) // 2
        likings, a, b, weights = out.split([CHOICES, harmonics, harmonics, fields.shape[1]], dim=1)
        cosines, sines = values[:, BLOCKS["waves"]].chunk(2, dim=1)
        turned = torch.cat([a * cosines + b * sines, b * cosines - a * sines], dim=1)
        weighed = torch.bmm(weights[:, None] / LAYOUT.field_unit, fields.float())[:, 0]
        return torch.addmm(likings + weighed, turned, waves)


def log_chance(log_chances: torch.Tensor, samples: Samples) -> torch.Tensor:
    """(steps,) of the whole action that each sample took."""
    return log_chances.gather(1, samples.choices).sum(dim=1)


def divergence(log_chances: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
    """(steps,) the Kullback-Leibler divergence in nats, which grows where a choice of `anchor` is lost."""
    return (anchor.exp() * (anchor - log_chances)).sum(dim=1)

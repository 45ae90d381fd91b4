"""A learned bot's network as a torch module, to be trained or exported. Play never imports it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...games.engine.actions import DIRECTIONS
from ..network import NEVER
from .inputs import BLOCKS, FIELD_UNIT, FOURIER, HARMONICS, TRUNK_STARTS, TURN_AT
from .network import NETWORK, TRUNK_NAMES


class TorchNetwork(nn.Module):
    """The function that a `LearnedBot` with these `weights` computes at play."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.tensor(weights["places"]))
        self.weights = nn.ParameterDict({name: torch.tensor(weights[name][:-1]) for name in NETWORK.layers})
        self.biases = nn.ParameterDict({name: torch.tensor(weights[name][-1]) for name in NETWORK.layers})
        self.register_buffer("fourier", torch.tensor(FOURIER), persistent=False)

    def export(self) -> dict[str, np.ndarray]:
        """A copy of the weights, as `LearnedBot.set_weights` takes them."""
        tensors = {name: torch.vstack([weight, self.biases[name]]) for name, weight in self.weights.items()}
        tensors["places"] = self.places
        return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}

    def forward(self, values: Tensor, fields: Tensor, dropout: float = 0.0) -> dict[str, Tensor]:
        """From `Inputs` (steps, ...), each part's masked logits (steps, choices), in the order of choice."""
        signals = {name: values[:, block] for name, block in BLOCKS.items()}
        signals["place"] = functional.dropout(embed_place(values, self.places), dropout)
        return self.logits(signals, fields[:, :TURN_AT], fields[:, TURN_AT:], dropout)

    def logits(self, signals: dict, moves: Tensor, turns: Tensor, dropout: float = 0.0) -> dict[str, Tensor]:
        """The same, from the blocks of `Inputs.values` with the embedding "place", and each head's fields."""
        for name, layer in NETWORK.layers.items():
            inputs = [signals[one] for one in layer.inputs]
            joined = torch.cat(inputs, dim=1) if len(inputs) > 1 else inputs[0]
            out = torch.addmm(self.biases[name], joined, self.weights[name])
            signals[name] = out if layer.outputs else functional.dropout(out.relu_(), dropout * layer.dropout)
        plain = signals["plain"] + (1 - signals["offers"]) * NEVER
        return {
            **dict(zip(TRUNK_NAMES, plain.split(np.diff(TRUNK_STARTS).tolist(), dim=1), strict=True)),
            "direction": _add_terms(signals["move_out"], signals["waves"], self.fourier[0], moves),
            "turn": _add_terms(signals["turn_out"], signals["waves"], self.fourier[1], turns),
        }


def _add_terms(out: Tensor, facing: Tensor, fourier: Tensor, fields: Tensor) -> Tensor:
    """A head's logits from its outputs, by the formula in `network.py`."""
    own, a, b, weights = out.split([DIRECTIONS, HARMONICS, HARMONICS, fields.shape[1]], dim=1)
    cosines, sines = facing.chunk(2, dim=1)
    turned = torch.cat([a * cosines + b * sines, b * cosines - a * sines], dim=1)
    return torch.addmm(own + torch.bmm(weights[:, None] / FIELD_UNIT, fields.float())[:, 0], turned, fourier)


def embed_place(values: Tensor, grids: Tensor) -> Tensor:
    """(steps, size) the rows of `grids` around each player, blended bilinearly."""
    corners, shares = values[:, BLOCKS["corners"]].long(), values[:, BLOCKS["shares"]].contiguous()
    return functional.embedding_bag(corners, grids, per_sample_weights=shares, mode="sum")

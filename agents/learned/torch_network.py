"""A learned bot's network as a torch module, to be trained or exported. Play never imports it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from ..._base.errors import InputError
from ...games.engine.actions import DIRECTIONS
from ..network import NEVER
from . import weighing
from .inputs import BLOCKS, COLUMNS, FIELD_UNIT, FIELDS, FOURIER, HARMONICS, TRUNK_STARTS, TURN_AT
from .network import FIELD_WEIGHTS_AT, NETWORK, TRUNK_NAMES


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
        if values.shape[1:] != (COLUMNS,) or fields.shape != (len(values), FIELDS, DIRECTIONS):
            raise InputError(
                f"The values are {tuple(values.shape)} and the fields {tuple(fields.shape)}; "
                f"a bot's `Inputs` are (steps, {COLUMNS}) and (steps, {FIELDS}, {DIRECTIONS})."
            )
        signals = {name: values[:, block] for name, block in BLOCKS.items()}
        signals["place"] = functional.dropout(embed_place(values, self.places), dropout)
        return self.logits(signals, fields, dropout)

    def logits(self, signals: dict, fields: Tensor, dropout: float = 0.0) -> dict[str, Tensor]:
        """The same, from the blocks of `Inputs.values` with the embedding "place"."""
        for name, layer in NETWORK.layers.items():
            # Input by input, which spares their copies and the gradients of those that are given.
            inputs, out = [signals[one] for one in layer.inputs], self.biases[name]
            rows = (
                self.weights[name].split([one.shape[1] for one in inputs])
                if inputs[1:]
                else [self.weights[name]]
            )
            for signal, weights in zip(inputs, rows, strict=True):
                out = torch.addmm(out, signal, weights)
            signals[name] = out if layer.outputs else functional.dropout(out.relu_(), dropout * layer.dropout)
        plain = signals["plain"] + (1 - signals["offers"]) * NEVER
        return {
            **dict(zip(TRUNK_NAMES, plain.split(np.diff(TRUNK_STARTS).tolist(), dim=1), strict=True)),
            "direction": _add_terms(signals["move_out"], signals["waves"], self.fourier[0], fields, 0),
            "turn": _add_terms(signals["turn_out"], signals["waves"], self.fourier[1], fields, TURN_AT),
        }


def _add_terms(out: Tensor, facing: Tensor, fourier: Tensor, fields: Tensor, first: int) -> Tensor:
    """A head's logits from its outputs and the fields from the `first`, by the formula in `network.py`."""
    count = out.shape[1] - FIELD_WEIGHTS_AT
    own, a, b, weights = out.split([DIRECTIONS, HARMONICS, HARMONICS, count], dim=1)
    cosines, sines = facing.chunk(2, dim=1)
    turned = torch.cat([a * cosines + b * sines, b * cosines - a * sines], dim=1)
    if fields.dtype == torch.uint8 and _suits_kernels(out):
        weighed = _WeighFields.apply(weights, fields, first)
    else:
        weighed = torch.bmm(weights[:, None] / FIELD_UNIT, fields[:, first : first + count].to(out.dtype))[
            :, 0
        ]
    return torch.addmm(own + weighed, turned, fourier)


def embed_place(values: Tensor, grids: Tensor) -> Tensor:
    """(steps, size) the rows of `grids` around each player, blended bilinearly."""
    if _suits_kernels(grids) and not values.requires_grad:
        return _EmbedPlace.apply(grids, values)
    corners, shares = values[:, BLOCKS["corners"]].long(), values[:, BLOCKS["shares"]].contiguous()
    return functional.embedding_bag(corners, grids, per_sample_weights=shares, mode="sum")


def _suits_kernels(tensor: Tensor) -> bool:
    """On a CPU, torch takes several times as long over these two sums as the kernels that play does."""
    traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    return tensor.device.type == "cpu" and tensor.dtype == torch.float32 and not traced


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _WeighFields(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, fields: Tensor, first: int) -> Tensor:
        ctx.fields, ctx.first, ctx.shape = _array(fields), first, weights.shape
        out = weights.new_empty(len(fields), DIRECTIONS)
        weighing.weigh_rows(_array(weights), ctx.fields, first, out.numpy())
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        out = gradient.new_empty(ctx.shape)
        weighing.weigh_rows_backward(_array(gradient), ctx.fields, ctx.first, out.numpy())
        return out, None, None


class _EmbedPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, grids: Tensor, values: Tensor) -> Tensor:
        ctx.values, ctx.shape, out = _array(values), grids.shape, grids.new_empty(len(values), grids.shape[1])
        if not weighing.embed_rows(_array(grids), ctx.values, out.numpy()):
            raise InputError("These are not a bot's `Inputs.values`: they name places that it lacks.")
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        out = gradient.new_zeros(ctx.shape)
        weighing.embed_rows_backward(_array(gradient), ctx.values, out.numpy())
        return out, None

"""SOAP: Adam in the eigenbasis of each layer's gradients.

It is from Vyas and others, "SOAP: Improving and Stabilizing Shampoo using Adam". A bot's inputs are strongly
correlated, so Adam, which scales each weight by itself, moves slowly along all but a few directions.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

REFRESH = 40  # steps between eigendecompositions, after one at each power of two below that
WIDEST = 2048  # an axis that is longer, such as that of the places, is not rotated


class Soap(torch.optim.Optimizer):
    """For a matrix's gradient G, with moving averages written as E[.]:

        U, V = the eigenvectors of E[G G'] and of E[G' G]
        step = -lr * U (U' E[G] V / sqrt(E[(U' G V) ** 2])) V'

    A vector has no U or V, and so gets Adam's step.
    """

    def __init__(self, groups: Iterable[Any], lr: float, betas: tuple[float, float] = (0.9, 0.99)) -> None:
        super().__init__(groups, {"lr": lr, "betas": betas, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            first, second = group["betas"]
            for weights in group["params"]:
                state, gradient = self.state[weights], weights.grad
                if not state:
                    state |= {
                        "step": torch.zeros(()),
                        "mean": torch.zeros_like(weights),
                        "square": torch.zeros_like(weights),
                    }
                    if weights.ndim == 2 and max(weights.shape) <= WIDEST:
                        for name, size in zip(("left", "right"), weights.shape, strict=True):
                            state[name] = weights.new_zeros(size, size)
                steps = int(state["step"].add_(1))
                mean = state["mean"].lerp_(gradient, 1 - first)
                if rotated := "left" in state:
                    state["left"].addmm_(gradient, gradient.T, beta=second, alpha=1 - second)
                    state["right"].addmm_(gradient.T, gradient, beta=second, alpha=1 - second)
                    if steps % REFRESH == 0 or (steps < REFRESH and steps.bit_count() == 1):
                        _refresh(state)
                    u, v = state["u"], state["v"]
                    gradient, mean = u.T @ gradient @ v, u.T @ mean @ v
                square = state["square"].mul_(second).addcmul_(gradient, gradient, value=1 - second)
                change = mean / square.sqrt().add_(1e-7)
                rate = group["lr"] * (1 - second**steps) ** 0.5 / (1 - first**steps)
                if group["weight_decay"]:
                    weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(u @ change @ v.T if rotated else change, alpha=rate)


def _refresh(state: dict[str, torch.Tensor]) -> None:
    u, v = (torch.linalg.eigh(state[name].double()).eigenvectors.float() for name in ("left", "right"))
    if "u" in state:  # carry the variances over, as if the old axes were uncorrelated
        state["square"] = (u.T @ state["u"]).square() @ state["square"] @ (state["v"].T @ v).square()
    state["u"], state["v"] = u, v

"""The policy's network and its critic in torch, and the two as a Stable-Baselines3 policy."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy
from torch import nn

from ..agents.policy.inputs import INPUTS
from ..agents.policy.intents import CHOICES, HEAD_SIZES, HEAD_STARTS
from ..agents.policy.network import Weights

LEAST_SPREAD = 0.3  # of an input, so that a rare one is not blown up
LOGIT_LIMIT = 30.0
# (CHOICES, heads): with it, one product normalises every head at once.
MEMBERS = torch.tensor(np.repeat(np.eye(len(HEAD_SIZES), dtype=np.float32), HEAD_SIZES, axis=0))


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    with torch.no_grad():
        layers[2].weight *= 0.1
    return nn.Sequential(layers[0], nn.ReLU(inplace=True), layers[1], nn.ReLU(inplace=True), layers[2])


class Actor(nn.Module):
    """Standardised inputs and offers in, the log probability of every choice out."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = perceptron(len(INPUTS), width, CHOICES)
        self.register_buffer("mean", torch.zeros(len(INPUTS)))
        self.register_buffer("spread", torch.ones(len(INPUTS)))

    def calibrate(self, inputs: np.ndarray) -> None:
        """Take each input's scale from a sample. One that never varies there starts with no say."""
        spread = torch.from_numpy(inputs.std(axis=0))
        with torch.no_grad():
            self.mean.copy_(torch.from_numpy(inputs.mean(axis=0)))
            self.spread.copy_(spread.clamp(min=LEAST_SPREAD))
            self.layers[0].weight[:, spread == 0] = 0.0

    def standardise(self, inputs: np.ndarray) -> torch.Tensor:
        return (torch.from_numpy(inputs) - self.mean) / self.spread

    def forward(self, inputs: torch.Tensor, offers: torch.Tensor) -> torch.Tensor:
        """Choices that are not on offer get a finite number that means nothing: weigh by `offers`."""
        logits = self.layers(inputs).clamp(-LOGIT_LIMIT, LOGIT_LIMIT)
        return logits - ((logits.exp() * offers) @ MEMBERS).log() @ MEMBERS.T

    def export(self) -> Weights:
        """The same function of raw inputs, for play without torch."""
        with torch.no_grad():
            layers = [torch.vstack([layer.weight.T, layer.bias]) for layer in self.layers[::2]]
            layers[0][:-1] /= self.spread[:, None]
            layers[0][-1] -= self.mean @ layers[0][:-1]
        return Weights(*(layer.contiguous().numpy() for layer in layers))


class ActorCritic(BasePolicy):
    """What PPO updates. It observes inputs, the critic's extras, offers and the start's log probabilities.

    The entropy that it reports is relative to the policy that PPO started from: minus the KL divergence
    from it. PPO's entropy bonus is thus the penalty for leaving that policy.
    """

    def __init__(
        self, observation_space: Any, action_space: Any, schedule: Any, actor: Actor, width: int, **_: Any
    ) -> None:
        super().__init__(observation_space, action_space)
        self.actor, self.known = actor, observation_space.shape[0] - 2 * CHOICES
        self.critic = perceptron(self.known, width, 1)
        self.optimizer = torch.optim.Adam(self.parameters(), schedule(1.0), eps=1e-6, fused=True)

    def evaluate_actions(self, observations: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, ...]:
        known, offers, start = observations.split([self.known, CHOICES, CHOICES], dim=1)
        log_chances = self.actor(known[:, : len(INPUTS)], offers)
        taken = log_chances.gather(1, actions.long() + torch.from_numpy(HEAD_STARTS)).sum(dim=1)
        divergence = (log_chances.clamp(max=0).exp() * offers * (log_chances - start)).sum(dim=1)
        return self.critic(known), taken, -divergence

    def _predict(self, observation: Any, deterministic: bool = False) -> torch.Tensor:
        raise TypeError("This policy plays as a PolicyBot, from Actor.export().")

"""Behaviour cloning: fit a policy to logged rounds, and let it play.

python examples/cloning.py [MAP ROUNDS [epochs]]
"""

import sys

import numpy as np
import torch
from torch import nn

from fogstrike.agents import Bot
from fogstrike.envs import demonstration_dataset, simulate


class Clone(Bot):
    name, actions = "clone", "discrete"

    def __init__(self, features, choices):
        self.network = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, choices))

    def logits(self, observations, masks):
        return self.network(torch.as_tensor(observations)).masked_fill(~torch.as_tensor(masks), -1e9)

    def start(self, seat):
        return lambda rows: (
            torch.distributions.Categorical(logits=self.logits(rows, seat.masks)).sample().numpy()
        )


def main(map="tiny", rounds=None, epochs=20):
    if rounds is None:
        print("No logs were given, so these are simulated.")
        rounds = simulate(map, t="rusher", count=100)
    torch.manual_seed(0)
    fit, held_out = demonstration_dataset(map, rounds, actions="discrete", side="t").split()
    clone, steps = Clone(len(fit.feature_names), fit.action_space.n), np.flatnonzero(fit.acted)
    optimiser, random = torch.optim.Adam(clone.network.parameters(), 3e-3), np.random.default_rng(0)
    for _ in range(int(epochs)):
        for rows in np.array_split(random.permutation(steps), len(steps) // 256 + 1):
            logits = clone.logits(fit.observations[rows], fit.masks[rows])
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, torch.as_tensor(fit.actions[rows])).backward()
            optimiser.step()
    guesses = clone.logits(held_out.observations, held_out.masks).argmax(dim=1).numpy()
    print(f"It predicts {np.mean((guesses == held_out.actions)[held_out.acted]):.0%} of held-out choices.")
    for name, bot in (("random", "random(actions=discrete)"), ("clone", clone)):
        print(f"{name} wins {sum(one.winner == 0 for one in simulate(map, t=bot, count=200, seed=1))} of 200")


if __name__ == "__main__":
    main(*sys.argv[1:])

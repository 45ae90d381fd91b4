"""A belief in torch: a recurrent network from what a team senses to its opponents' zones.

fogstrike belief score --map MAP --train ROUNDS --test ROUNDS --models examples/torch_predictor.py:Recurrent
"""

import numpy as np
import torch

from fogstrike.predictors import belief_dataset, check_predictor

ZONES = 64


def by_zone(game_map, cells, present):
    """(..., players) cells -> (..., ZONES) how many of those present are in each zone."""
    return ((game_map.zone[cells][..., None] == np.arange(ZONES)) & present[..., None]).sum(axis=-2)


def features(game_map, view):
    """The same code serves a data set's view, (rounds, steps, ...), and a live one, (games, ...)."""
    listed = [
        (view.cell, view.alive),
        (view.sighting_cell, view.sighting_cell >= 0),
        (view.cell, ~view.alive),
    ]
    clock = [view.time / 60, np.exp(-view.time / 10), view.bomb_site == 0, view.bomb_site == 1]
    parts = [*(by_zone(game_map, *pair) for pair in listed), np.stack(clock, axis=-1)]
    return torch.tensor(np.concatenate(parts, axis=-1), dtype=torch.float32)


class Network(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gru = torch.nn.GRU(3 * ZONES + 4, width, batch_first=True)
        self.head = torch.nn.Linear(width, ZONES)

    def forward(self, inputs, state=None):
        outputs, state = self.gru(inputs, state)
        return self.head(outputs).log_softmax(dim=-1), state


class Recurrent:
    def __init__(self, width=48, epochs=10):
        self.width, self.epochs = width, epochs

    def fit(self, game_map, rounds):
        torch.manual_seed(0)
        self.models = [self.fit_side(game_map, belief_dataset(game_map, rounds, side)) for side in (0, 1)]

    def fit_side(self, game_map, data):
        hidden = data.mask & ~data.truth.sighted
        inputs, targets = (
            features(game_map, data.view),
            torch.tensor(by_zone(game_map, data.truth.cell, hidden)),
        )
        network = Network(self.width)
        optimiser = torch.optim.AdamW(network.parameters(), lr=0.01, weight_decay=0.1)
        for _ in range(self.epochs):
            for batch in torch.randperm(len(data)).split(16):
                loss = -(network(inputs[batch])[0] * targets[batch]).sum() / targets[batch].sum().clamp(min=1)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        visits = np.bincount(data.truth.cell[hidden], minlength=game_map.n_cells) + 1.0
        return network.requires_grad_(False), visits / np.bincount(game_map.zone, visits)[game_map.zone]

    def start(self, game_map, side, opponents, seeds):
        return RecurrentBelief(game_map, *self.models[side], len(seeds))


class RecurrentBelief:
    def __init__(self, game_map, network, share_of_zone, games):
        self.game_map, self.network, self.share_of_zone = game_map, network, share_of_zone
        self.state = torch.zeros(1, games, network.gru.hidden_size)

    def update(self, view):
        self.state[0, torch.tensor(view.fresh)] = 0
        log_probs, self.state = self.network(features(self.game_map, view)[:, None], self.state)
        hidden = log_probs[:, 0].exp().numpy()[:, self.game_map.zone] * self.share_of_zone
        self.mass = (
            hidden / hidden.sum(axis=1, keepdims=True) * (view.opponents_alive - view.sightings)[:, None]
        )
        games, slots = np.nonzero(view.sighting_cell >= 0)
        np.add.at(self.mass, (games, view.sighting_cell[games, slots]), 1)

    def density(self):
        return self.mass


if __name__ == "__main__":
    check_predictor(Recurrent)
    print("Recurrent conforms.")

"""A belief in plain numpy: opponents drift towards the cells that their side tends to hold.

fogstrike belief score --map MAP --train ROUNDS --test ROUNDS --models hsmm,examples/numpy_predictor.py:Drift
"""

import numpy as np

from fogstrike.predictors import check_predictor


class Drift:
    def __init__(self, moves_per_step=2):
        self.moves_per_step = moves_per_step

    def fit(self, game_map, rounds):
        """For each observing side, count where its opponents start and where they spend their time."""
        self.starts, self.visits = np.full((2, len(rounds[0].sides), game_map.n_cells), 1e-3)
        for one in rounds:
            cells = game_map.locate(one.position)
            for side in range(len(one.sides)):
                np.add.at(self.starts[side], cells[0, one.side != side], 1)
                np.add.at(self.visits[side], cells[one.alive & (one.side != side)], 1)

    def reset(self, game_map, side, opponents, rng):
        self.source, self.target = game_map.moves.T
        weights = np.sqrt(self.visits[side, self.target])
        self.transition = weights / np.bincount(self.source, weights)[self.source]
        self.mass = self.starts[side] / self.starts[side].sum() * opponents

    def update(self, view):
        for _ in range(self.moves_per_step):
            self.mass = np.bincount(self.target, self.mass[self.source] * self.transition, len(self.mass))
        seen = np.unpackbits(view.seen.view(np.uint8), bitorder="little")[: len(self.mass)]
        hidden = self.mass * (1 - seen) + 1e-9  # never all zeros, whatever is seen
        self.mass = hidden / hidden.sum() * (view.opponents_alive - view.sightings)
        np.add.at(self.mass, view.sighting_cell[: view.sightings], 1)

    def density(self):
        return self.mass


if __name__ == "__main__":
    check_predictor(Drift)
    print("Drift conforms.")

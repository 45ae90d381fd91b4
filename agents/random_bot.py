"""`random`: every part of the action drawn evenly from its legal choices; or one of the discrete choices."""

from __future__ import annotations

import numpy as np

from .._base.compiled import kernel
from .._base.streams import below, streams
from ..games.engine.actions import SIZES
from .bot import Bot, Policy, Seat


class RandomBot(Bot):
    name = "random"
    reads_seen_cells = False

    def __init__(self, actions: str = "multidiscrete") -> None:
        self.actions = actions
        self.reads_belief = actions == "discrete"  # a belief adds choices

    def start(self, seat: Seat) -> Policy:
        return _RandomPolicy(seat)


class _RandomPolicy:
    def __init__(self, seat: Seat) -> None:
        self.seat, self.stream = seat, streams(seat.seeds)
        self.sizes = np.array([len(seat.choices)]) if seat.choices else SIZES

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.empty((*observations.shape[:2], len(self.sizes)), np.int64)
        _draw(np.ascontiguousarray(self.seat.masks), self.sizes, self.stream, actions)
        return actions[..., 0] if self.seat.choices else actions


@kernel
def _draw(masks: np.ndarray, sizes: np.ndarray, stream: np.ndarray, actions: np.ndarray) -> None:
    for game in range(masks.shape[0]):
        for player in range(masks.shape[1]):
            first = 0
            for part, size in enumerate(sizes):
                choice = below(stream, game, size)
                while not masks[game, player, first + choice]:
                    choice = below(stream, game, size)
                actions[game, player, part], first = choice, first + size

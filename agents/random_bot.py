"""`random`: every part of the action drawn evenly from its legal choices."""

from __future__ import annotations

import numpy as np

from .._base.compiled import kernel
from .._base.streams import below, streams
from ..games.engine.actions import MASK_STARTS, SIZES
from .bot import Bot, Policy, Seat


class RandomBot(Bot):
    name = "random"
    reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return _RandomPolicy(seat)


class _RandomPolicy:
    def __init__(self, seat: Seat) -> None:
        self.seat, self.stream = seat, streams(seat.seeds)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.empty((*observations.shape[:2], len(SIZES)), np.int64)
        _draw(np.ascontiguousarray(self.seat.masks), self.stream, actions)
        return actions


@kernel
def _draw(masks: np.ndarray, stream: np.ndarray, actions: np.ndarray) -> None:
    for game in range(masks.shape[0]):
        for player in range(masks.shape[1]):
            for part in range(len(SIZES)):
                choice = below(stream, game, SIZES[part])
                while not masks[game, player, MASK_STARTS[part] + choice]:
                    choice = below(stream, game, SIZES[part])
                actions[game, player, part] = choice

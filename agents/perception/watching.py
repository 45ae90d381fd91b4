"""Where to look, by a belief: at the furthest visible point of the likeliest threat's path (Hladky 7.3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ...games.engine.view_tables import BINS, SIGHTLINE, sightlines
from ...maps import GameMap

NEGLIGIBLE = 1e-3  # expected opponents in a cell
SPREAD = np.array([1.0, 0.7, 0.5, 0.35, 0.25, 0.15], np.float32)  # what an aim is worth, by bins of error


class Watch(NamedTuple):
    density: np.ndarray  # (games, cells)
    sightlines: np.ndarray  # (cells, cells) SIGHTLINE: [mine, theirs] where they would come into my view
    likely: np.ndarray  # (cells,) scratch: the cells of one game that are not negligible
    bins: np.ndarray  # (3, BINS) scratch: threat, the greatest single one, and its entry


def make_watch(game_map: GameMap, games: int) -> Watch:
    """Make a `Watch` for a belief in so many `games`. With 0 it is empty, for a bot that has no belief."""
    table = sightlines(game_map) if games else np.zeros((0, 0), SIGHTLINE)
    density = np.zeros((games, len(table)), np.float32)
    return Watch(density, table, np.zeros(len(table), np.int64), np.zeros((3, BINS), np.float32))


@part
def list_likely(watch: Watch, game: int) -> int:
    """Fill `watch.likely` for a game, and give its length."""
    count = 0
    for cell in range(watch.density.shape[1]):
        watch.likely[count] = cell
        count += watch.density[game, cell] > NEGLIGIBLE
    return count


@part
def greatest_threat(watch: Watch, game: int, likely: int, cell: int) -> tuple[int, float]:
    """The cell to aim at from `cell`, and about how many opponents may soon appear near that aim."""
    for index in range(BINS):
        watch.bins[0, index] = watch.bins[1, index] = 0.0
    for index in range(likely):
        line = watch.sightlines[cell, watch.likely[index]]
        threat = watch.density[game, watch.likely[index]] * line.weight / 255
        watch.bins[0, line.bin] += threat
        if threat > watch.bins[1, line.bin]:
            watch.bins[1, line.bin], watch.bins[2, line.bin] = threat, line.entry
    best, most = -1, 0.0
    for index in range(BINS):
        if watch.bins[1, index] > 0:
            total = 0.0
            for error in range(1 - len(SPREAD), len(SPREAD)):
                total += SPREAD[abs(error)] * watch.bins[0, (index + error) % BINS]
            if total > most:
                best, most = int(watch.bins[2, index]), total
    return best, most

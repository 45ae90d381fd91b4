"""Where to look, by a belief: at the furthest visible point of the likeliest threat's path (Hladky 7.3)."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._base.compiled import part
from ..games.engine.threats import find_entries
from ..maps import GameMap
from ..maps.ground import make_ground

BINS = 64
APPROACH = 250.0  # an opponent counts 1/e if they must walk this far to come into view
HALF_THREAT = 900.0  # and half, if they would appear this far off
NEGLIGIBLE = 1e-3  # expected opponents in a cell
SPREAD = np.array([1.0, 0.7, 0.5, 0.35, 0.25, 0.15], np.float32)  # what an aim is worth, by bins of error
SIGHTLINE = np.dtype([("entry", "u2"), ("bin", "u1"), ("weight", "u1")], align=True)


class Watch(NamedTuple):
    density: np.ndarray  # (games, cells)
    sightlines: np.ndarray  # (cells, cells) SIGHTLINE: [mine, theirs] where they would come into my view
    likely: np.ndarray  # (cells,) scratch: the cells of one game that are not negligible
    bins: np.ndarray  # (3, BINS) scratch: threat, the greatest single one, and its entry


def make_watch(game_map: GameMap, games: int) -> Watch:
    table, density = _sightlines(game_map), np.zeros((games, game_map.n_cells), np.float32)
    return Watch(density, table, np.zeros(len(table), np.int64), np.zeros((3, BINS), np.float32))


@lru_cache(maxsize=2)
def _sightlines(game_map: GameMap) -> np.ndarray:
    cells = np.arange(game_map.n_cells, dtype=np.int32)
    entries, scratch = np.empty((len(cells), len(cells)), np.int32), np.empty((2, len(cells)), np.int32)
    find_entries(make_ground(game_map), game_map.sight, cells, entries, scratch)
    table = np.zeros(entries.shape, SIGHTLINE)
    for cell, (row, entry) in enumerate(zip(table, entries, strict=True)):
        x, y, _ = (game_map.centers - game_map.centers[cell]).T
        bins, nearness = (
            np.rint(np.arctan2(y, x) * BINS / (2 * np.pi)) % BINS,
            1 / (1 + np.hypot(x, y) / HALF_THREAT),
        )
        soon = np.exp(game_map.travel[entry, cells] * np.float32(-1 / APPROACH))
        row["entry"], row["bin"], row["weight"] = (
            entry,
            bins[entry],
            255 * soon * nearness[entry] * (entry != cell),
        )
    return table


@part
def list_likely(watch: Watch, game: int) -> int:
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

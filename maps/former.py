"""The hashes that maps had when sight was a table alone. Stored beliefs, bots and guesses record them.

A stored map keeps its hash. Drawings and the data sets' maps are made anew at each use, and so need these.
"""

import numpy as np

from .._base.compiled import inline, kernel
from .game_map import GameMap, hash_with

# The data sets' maps, by the hash of their cells alone.
BUILT: dict[str, tuple[str, ...]] = {
    "1b9b06a487542c72": ("16c9b1d31db8beeb",),  # dust2
    "3c27dd4718c7bb82": ("9969322d7351010e",),  # mirage
    "f1b35158d97ec6b1": ("f7ea8646f44167f2",),  # nuke
}


def former_hashes_of_built(game_map: GameMap) -> tuple[str, ...]:
    return BUILT.get(hash_with(game_map), ())


def former_hashes_of_drawn(game_map: GameMap, opaque: np.ndarray) -> tuple[str, ...]:
    """The table then held the lines between the centres of cells. `opaque` is (x, y) bool."""
    sight = np.zeros_like(game_map.sight)
    _fill_sight(np.ascontiguousarray(opaque), game_map.column, sight)
    return (hash_with(game_map, sight),)


@inline
def _is_clear(opaque: np.ndarray, x: int, y: int, to_x: int, to_y: int) -> bool:
    """Return whether the line between two squares' centres crosses no wall. It may graze one corner."""
    across, along = abs(to_x - x), abs(to_y - y)
    step_x, step_y = (1 if to_x > x else -1), (1 if to_y > y else -1)
    lead = across - along  # positive when the line next leaves its square sideways
    while x != to_x or y != to_y:
        if lead == 0 and opaque[x + step_x, y] and opaque[x, y + step_y]:
            return False
        sideways, upwards = lead >= 0, lead <= 0
        if sideways:
            x += step_x
            lead -= 2 * along
        if upwards:
            y += step_y
            lead += 2 * across
        if opaque[x, y]:
            return False
    return True


@kernel
def _fill_sight(opaque: np.ndarray, column: np.ndarray, sight: np.ndarray) -> None:
    for a in range(len(column)):
        for b in range(a + 1):
            if _is_clear(opaque, column[a, 0], column[a, 1], column[b, 0], column[b, 1]):
                sight[a, b >> 6] |= np.uint64(1) << np.uint64(b & 63)
                sight[b, a >> 6] |= np.uint64(1) << np.uint64(a & 63)

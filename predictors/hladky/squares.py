"""Hladky's grid G: the flat squares, each of many map cells, that his motion models live on."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._base.errors import InputError

if TYPE_CHECKING:
    from ...maps import GameMap

GRID = 450.0
LARGEST_GRID = 10_000


class Squares(NamedTuple):
    """The squares of a grid that hold at least one cell. Stacked floors share a square."""

    size: float  # world units
    of_cell: np.ndarray  # (cells,)
    corner: np.ndarray  # (squares, 2) in squares along x and y, from the map's origin
    middle: np.ndarray  # (squares,) the cell that stands for the square's centre

    @property
    def total(self) -> int:
        return len(self.middle)


def lay_squares(game_map: GameMap, size: float, visits: np.ndarray | None = None) -> Squares:
    """Lay a grid over the map. Of stacked cells at a square's centre, the most visited stands for it."""
    smallest = min(game_map.cell_size, GRID)  # equation 5.2 needs squares no smaller than the cells
    if not isinstance(size, Real) or not smallest <= size <= LARGEST_GRID:
        raise InputError(f"grid is {size!r}; give a size from {smallest:g} to {LARGEST_GRID} world units.")
    place = (game_map.centers[:, :2].astype(np.float64) - game_map.origin) / size
    index, of_cell = np.unique(np.floor(place).astype(np.int64), axis=0, return_inverse=True)
    of_cell = of_cell.ravel()
    off_centre = np.linalg.norm(place - index[of_cell] - 0.5, axis=1)
    order = np.lexsort((np.zeros(len(of_cell)) if visits is None else -visits, off_centre, of_cell))
    middle = order[np.searchsorted(of_cell[order], np.arange(len(index)))]
    return Squares(float(size), of_cell.astype(np.int32), index, middle.astype(np.int32))


def neighbours(game_map: GameMap, squares: Squares) -> list[list[int]]:
    """List the squares that a player can walk into from each; only itself if there is no other."""
    found: list[list[int]] = [[] for _ in range(squares.total)]
    source, target = squares.of_cell[game_map.moves].T.astype(np.int64)
    for pair in np.unique((source * squares.total + target)[source != target]).tolist():
        found[pair // squares.total].append(pair % squares.total)
    return [others or [square] for square, others in enumerate(found)]

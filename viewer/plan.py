"""A map laid flat: its floors side by side on one grid of squares, with walls and labels.

Plan coordinates count squares (one per map column), x to the right and y upwards.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from ..maps import GameMap

MARGIN = 2
#: A height splits the map into floors when this share of its columns has cells on both sides of it.
#: Below that, as with a bridge or a tunnel, one sheet reads better.
STACKED_SHARE = 0.08
MAX_FLOORS = 4


class Label(NamedTuple):
    """A name and where it stands on the plan."""

    text: str
    x: float
    y: float
    cells: int


def cell_floors(game_map: GameMap) -> NDArray[np.int32]:
    """The floor of each cell (cells,), with 0 the lowest."""
    height = game_map.centers[:, 2]
    stacks = np.sort(np.where(game_map.grid >= 0, height[game_map.grid], np.inf), axis=2)
    columns = np.isfinite(stacks[..., 0]).sum()
    stacked = np.isfinite(stacks[..., 1:])
    below, above = stacks[..., :-1][stacked], stacks[..., 1:][stacked]
    cuts: list[float] = []
    while len(below) and len(cuts) < MAX_FLOORS - 1:
        heights = np.unique((below + above) / 2)
        parted = np.searchsorted(np.sort(below), heights) - np.searchsorted(np.sort(above), heights)
        if parted.max() < STACKED_SHARE * columns:
            break
        cuts.append(float(heights[parted.argmax()]))
        left = (below > cuts[-1]) | (above < cuts[-1])
        below, above = below[left], above[left]
    return np.searchsorted(sorted(cuts), height).astype(np.int32)


def top_cells(
    game_map: GameMap, cells: NDArray[Any], square: NDArray[Any], shape: tuple[int, ...]
) -> NDArray[np.int32]:
    """The highest of `cells` in each square (nx, ny), or -1."""
    highest_first = cells[np.argsort(-game_map.centers[cells, 2], kind="stable")]
    squares, first = np.unique(square[highest_first], axis=0, return_index=True)
    top = np.full(shape, -1, dtype=np.int32)
    top[squares[:, 0], squares[:, 1]] = highest_first[first]
    return top


def wall_segments(game_map: GameMap, top: NDArray[np.int32]) -> NDArray[np.int32]:
    """Edges (n, 4) x0, y0, x1, y1 of the squares of `top` that no move crosses either way."""
    count = game_map.n_cells
    moves = game_map.moves.astype(np.int64)
    joined = moves.min(axis=1) * count + moves.max(axis=1)
    padded = np.pad(top.astype(np.int64), 1, constant_values=-1)
    segments = []
    for neighbour, along in ((padded[:-1, 1:], (0, 1)), (padded[1:, :-1], (1, 0))):
        low, high = np.minimum(padded[1:, 1:], neighbour), np.maximum(padded[1:, 1:], neighbour)
        start = np.argwhere((high >= 0) & ~np.isin(low * count + high, joined))
        segments.append(np.hstack([start, start + along]))
    return np.vstack(segments).astype(np.int32)


def region_labels(
    top: NDArray[np.int32], region: NDArray[Any], names: tuple[str, ...]
) -> list[Label]:
    """A label inside each region (cells,) that shows in `top`, the largest first."""
    squares = np.argwhere(top >= 0)
    shown = region[top[top >= 0]]
    labels = []
    for index, name in enumerate(names):
        own = squares[shown == index]
        if len(own):
            middle = own.mean(axis=0)
            nearest = own[np.square(own - middle).sum(axis=1).argmin()]
            x, y = middle if np.abs(nearest - middle).max() <= 0.5 else nearest
            labels.append(Label(name, float(x) + 0.5, float(y) + 0.5, len(own)))
    return sorted(labels, key=lambda label: -label.cells)


def height_shade(game_map: GameMap, floor: NDArray[np.int32]) -> NDArray[np.float32]:
    """Each cell's height within its floor, from 0 to 1; 0.5 on level ground."""
    shade = np.empty(game_map.n_cells, dtype=np.float32)
    for level in np.unique(floor):
        height = game_map.centers[floor == level, 2]
        low, high = np.percentile(height, [2, 98])
        span = max(high - low, 2 * game_map.cell_size)
        shade[floor == level] = np.clip(0.5 + (height - (low + high) / 2) / span, 0, 1)
    return shade


class Plan:
    """Where every cell and point of a map lies on a flat sheet, the highest floor on the left."""

    def __init__(self, game_map: GameMap) -> None:
        self.game_map = game_map
        self.floor = cell_floors(game_map)
        self.floors = int(self.floor.max()) + 1
        self.shift = np.zeros((self.floors, 2), dtype=np.int32)
        #: The range of x that each floor takes.
        self.spans = [(0, 0)] * self.floors
        right = 0
        for level in reversed(range(self.floors)):
            x = game_map.column[self.floor == level, 0]
            self.shift[level] = right + MARGIN - x.min(), MARGIN - game_map.column[:, 1].min()
            self.spans[level] = right, right + int(np.ptp(x)) + 1 + 2 * MARGIN
            right = self.spans[level][1]
        #: (cells, 2) the square of each cell; cells under a bridge share one with those on it.
        self.square = game_map.column + self.shift[self.floor]
        self.width, self.height = right, int(self.square[:, 1].max()) + 1 + MARGIN
        cells = np.arange(game_map.n_cells)
        self.top = top_cells(game_map, cells, self.square, (self.width, self.height))
        self.walls = wall_segments(game_map, self.top)
        self.shade = height_shade(game_map, self.floor)
        self.places = self._labels(game_map.place, game_map.place_names)
        self.sites = self._labels(game_map.site, game_map.site_names)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Plan coordinates (..., 2) of world points (..., 3)."""
        world = np.asarray(points, dtype=np.float32)
        flat = (world[..., :2] - self.game_map.origin).astype(np.float64) / self.game_map.cell_size
        level = self.floor[self.game_map.locate(world)] if self.floors > 1 and world.size else 0
        return np.asarray(flat + self.shift[level])

    def floor_name(self, level: int) -> str:
        """What to call a floor on a map that has several."""
        return ("Lower floor", "Upper floor")[level] if self.floors == 2 else f"Floor {level + 1}"

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """An image (rows, columns) of values (cells,): the largest in each square, top row first."""
        image = np.zeros((self.height, self.width), dtype=values.dtype)
        np.maximum.at(image, (self.height - 1 - self.square[:, 1], self.square[:, 0]), values)
        return image

    def _labels(self, region: NDArray[Any], names: tuple[str, ...]) -> list[Label]:
        labels = []
        for level in range(self.floors):
            top = np.where((self.top >= 0) & (self.floor[self.top] == level), self.top, -1)
            sizes = dict(zip(names, np.bincount(region + 1, minlength=len(names) + 1)[1:], strict=True))
            found = region_labels(top, region, names)
            labels += [label for label in found if label.cells * 5 >= sizes[label.text]]
        return sorted(labels, key=lambda label: -label.cells)

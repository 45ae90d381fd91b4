"""A map laid flat: its floors side by side on one grid of squares, with walls and labels.

Plan coordinates count squares (one per map column), x to the right and y upwards.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .colours import DARK, rgb

if TYPE_CHECKING:
    from ..maps import GameMap

SITE_TINT = (24, 12, -6)


if TYPE_CHECKING:
    from ..maps import GameMap

MARGIN = 3
#: A height splits the map into floors when it parts the cells of this share of the columns, after
#: a charge for each cell with a way down through it. A bridge or a few roofs read better on one sheet.
STACKED_SHARE = 0.08
STAIRS_CHARGE = 4
#: Cells of a column that are closer in height than this are a ledge and its foot, not two floors.
HEADROOM = 110.0
#: Where cells still share a square, the one shown has the most floor within this walking distance.
NEARBY = 600
MAX_FLOORS = 4


class Label(NamedTuple):
    """A name and where it stands on the plan."""

    text: str
    x: float
    y: float
    cells: int


def cell_floors(game_map: GameMap) -> NDArray[np.int32]:
    """Return the floor of each cell (cells,), with 0 the lowest."""
    height = game_map.centers[:, 2]
    stacks = np.where(game_map.grid >= 0, height[game_map.grid], np.nan)
    stacked = np.diff(stacks, axis=2) > HEADROOM
    below, above = stacks[..., :-1][stacked], stacks[..., 1:][stacked]
    landing = height.copy()
    np.minimum.at(landing, game_map.moves[:, 0], height[game_map.moves[:, 1]])
    cuts: list[float] = []
    while len(below) and len(cuts) < MAX_FLOORS - 1:
        heights = np.arange(below.min() + 1, above.max(), HEADROOM / 8)
        gain = _spanning(below, above, heights) - STAIRS_CHARGE * _spanning(landing, height, heights)
        if gain.max() < STACKED_SHARE * (game_map.grid[..., 0] >= 0).sum():
            break
        cuts.append(float(heights[gain.argmax()]))
        left = (below >= cuts[-1]) | (above < cuts[-1])
        below, above = below[left], above[left]
    return np.searchsorted(sorted(cuts), height, "right").astype(np.int32)


def _spanning(low: NDArray[Any], high: NDArray[Any], heights: NDArray[Any]) -> NDArray[Any]:
    """Return how many of the ranges from `low` to `high` hold each height."""
    return np.searchsorted(np.sort(low), heights) - np.searchsorted(np.sort(high), heights)


def shown_cells(
    game_map: GameMap, cells: NDArray[Any], square: NDArray[Any], shape: tuple[int, ...]
) -> NDArray[np.int32]:
    """Return which of `cells` stands for each square (nx, ny), or -1: the street, not the roof above it."""
    shared = (game_map.grid[*game_map.column[cells].T] >= 0).sum(axis=1) > 1
    room = np.zeros(len(cells))
    room[shared] = [np.count_nonzero(game_map.distance[cell] < NEARBY) for cell in cells[shared]]
    roomiest_first = cells[np.argsort(-room, kind="stable")]
    squares, first = np.unique(square[roomiest_first], axis=0, return_index=True)
    shown = np.full(shape, -1, dtype=np.int32)
    shown[squares[:, 0], squares[:, 1]] = roomiest_first[first]
    return shown


def wall_segments(game_map: GameMap, shown: NDArray[np.int32], square: NDArray[Any]) -> NDArray[np.int32]:
    """Return edges (n, 4) x0, y0, x1, y1 of the squares that no move to or from a shown cell crosses."""
    start, end = square[game_map.moves.T]
    kept = np.isin(game_map.moves, shown).any(axis=1) & (shown[*start.T] >= 0) & (shown[*end.T] >= 0)
    floor = np.pad(shown >= 0, 1)
    segments = []
    for before, across, along in ((floor[:-1, 1:], (1, 0), (0, 1)), (floor[1:, :-1], (0, 1), (1, 0))):
        wall = floor[1:, 1:] | before
        wall[*np.maximum(start, end)[kept & (np.abs(end - start) == across).all(axis=1)].T] = False
        corner = np.argwhere(wall)
        segments.append(np.hstack([corner, corner + along]))
    return np.vstack(segments).astype(np.int32)


def region_labels(shown: NDArray[np.int32], region: NDArray[Any], names: tuple[str, ...]) -> list[Label]:
    """Return a label inside each region (cells,) that shows in `shown`, the largest first."""
    squares = np.argwhere(shown >= 0)
    regions = region[shown[shown >= 0]]
    # A name is wide, so it keeps away from walls to its left and right.
    void = np.pad(shown < 0, ((3, 3), (1, 1)), constant_values=True)
    crowding = np.lib.stride_tricks.sliding_window_view(void, (7, 3)).sum(axis=(2, 3))[shown >= 0] / 2
    labels = []
    for index, name in enumerate(names):
        own = squares[regions == index]
        if len(own):
            middle = own.mean(axis=0)
            cost = np.linalg.norm(own - middle, axis=1) + crowding[regions == index]
            x, y = middle if np.abs(own[cost.argmin()] - middle).max() <= 0.5 else own[cost.argmin()]
            labels.append(Label(name, float(x) + 0.5, float(y) + 0.5, len(own)))
    return sorted(labels, key=lambda label: -label.cells)


def height_shade(game_map: GameMap, floor: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return each cell's height within its floor, from 0 to 1; 0.5 on level ground."""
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
        self.shown = shown_cells(game_map, cells, self.square, (self.width, self.height))
        self.walls = wall_segments(game_map, self.shown, self.square)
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
        """Return what to call a floor on a map that has several."""
        return ("Lower floor", "Upper floor")[level] if self.floors == 2 else f"Floor {level + 1}"

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return an image (rows, columns) of values (cells,): the largest in each square, top row first."""
        image = np.zeros((self.height, self.width), dtype=values.dtype)
        np.maximum.at(image, (self.height - 1 - self.square[:, 1], self.square[:, 0]), values)
        return image

    def _labels(self, region: NDArray[Any], names: tuple[str, ...]) -> list[Label]:
        labels = []
        for level in range(self.floors):
            shown = np.where((self.shown >= 0) & (self.floor[self.shown] == level), self.shown, -1)
            sizes = dict(zip(names, np.bincount(region + 1, minlength=len(names) + 1)[1:], strict=True))
            found = region_labels(shown, region, names)
            labels += [label for label in found if label.cells * 5 >= sizes[label.text]]
        return sorted(labels, key=lambda label: -label.cells)


def ground_colours(plan: Plan) -> np.ndarray:
    """Return a pixel for each square, top row first: lighter where the floor is higher, warmer on a site."""
    shown = plan.shown.T[::-1]
    low, high = np.array(rgb(DARK["low"])), np.array(rgb(DARK["high"]))
    colours = low + (high - low) * plan.shade[shown][..., None]
    colours[plan.game_map.site[shown] >= 0] += SITE_TINT
    return np.asarray(colours, dtype=np.uint8)

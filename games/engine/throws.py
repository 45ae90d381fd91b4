"""Where a throw lands: by the map's line-up that is nearest to the facing, or else by a lob along it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, i64, part
from ...maps import GameMap
from ...maps.footing import Footing, Spot, stand_of
from ...maps.lineups import LINE_UP_REACH
from ...maps.locating import locate_point
from ...rounds.throws import GRENADES, USUAL_FLIGHTS
from .actions import SMOKE_NEAR

SMOKE, FLASH, EXPLOSIVE, FIRE = range(len(GRENADES))  # the kinds of grenade
# By the choice of `use`, from SMOKE_NEAR on: the kind, a lob's reach, and the longest line-up that it takes.
KINDS = (SMOKE, SMOKE, FLASH, EXPLOSIVE, FIRE)
LOBS = (350.0, 900.0, 700.0, 700.0, 700.0)
LONGEST = (700.0, math.inf, math.inf, math.inf, math.inf)
WIDEST = math.cos(math.radians(15.0))  # a line-up that lands further off the facing is not taken
LINE_UP = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("flight", "f4"), ("cell", "i4")], align=True)


class Columns(NamedTuple):
    """The map's grid, for finding the cells above and below a point."""

    grid: np.ndarray  # (nx, ny, layers) cells, or -1
    origin_x: float
    origin_y: float
    cell_size: float


class LineUps(NamedTuple):
    listed: np.ndarray  # LINE_UP: for each kind and cell in turn, those that can be thrown from it
    first: np.ndarray  # (kinds, cells + 1) where each one's begin


class Landing(NamedTuple):
    spot: Spot
    flight: float  # seconds
    lined_up: bool


@part
def cell_at(columns: Columns, centers: np.ndarray, x: float, y: float, z: float) -> int:
    """`GameMap.locate`, for one point in a kernel."""
    grid, origin_x, origin_y, size = columns
    return locate_point(grid, centers, (x - origin_x) / size, (y - origin_y) / size, z, size)


def make_columns(game_map: GameMap) -> Columns:
    return Columns(
        game_map.grid, float(game_map.origin[0]), float(game_map.origin[1]), float(game_map.cell_size)
    )


@lru_cache(maxsize=4)
def make_lineups(game_map: GameMap) -> LineUps:
    kinds, starts, ends, flights = np.split(game_map.lineups, [1, 4, 7], axis=1)
    lineups = np.zeros(len(ends), LINE_UP)
    lineups["x"], lineups["y"], lineups["z"] = ends.T
    lineups["flight"], lineups["cell"] = flights[:, 0], game_map.locate(ends)
    index, cell = np.nonzero(game_map.travel[game_map.locate(starts)] <= LINE_UP_REACH)
    key = kinds[index, 0].astype(np.int64) * game_map.n_cells + cell
    order = np.argsort(key, kind="stable")
    firsts = np.arange(len(GRENADES))[:, None] * game_map.n_cells + np.arange(game_map.n_cells + 1)
    return LineUps(lineups[index[order]], np.searchsorted(key[order], firsts))


@part
def kind_of(use: int) -> int:
    return KINDS[use - SMOKE_NEAR]


@part
def landing(
    lineups: LineUps, columns: Columns, footing: Footing, use: int, start: Spot, dx: float, dy: float
) -> Landing:
    """Return where the throw `use` lands, from `start` with the unit facing (dx, dy)."""
    kind, best, most = kind_of(use), -1, WIDEST
    for index in range(lineups.first[kind, start[3]], lineups.first[kind, start[3] + 1]):
        x, y = lineups.listed[index].x - start[0], lineups.listed[index].y - start[1]
        length = math.sqrt(x * x + y * y) + 1e-3
        if x * dx + y * dy > most * length and length <= LONGEST[use - SMOKE_NEAR]:
            best, most = index, (x * dx + y * dy) / length
    if best >= 0:
        taken = lineups.listed[best]
        return Landing((taken.x, taken.y, taken.z, i64(taken.cell)), taken.flight, True)
    cell = _lob(columns, footing, start, dx, dy, LOBS[use - SMOKE_NEAR])
    return Landing(stand_of(footing, cell), f32(USUAL_FLIGHTS[kind]), False)


@part
def _lob(columns: Columns, footing: Footing, start: Spot, dx: float, dy: float, reach: float) -> int:
    """Find the furthest floor along the facing, over any wall; of stacked ones, that nearest in height."""
    for stride in range(int(reach / columns.cell_size), 0, -1):
        ix = math.floor((start[0] - columns.origin_x) / columns.cell_size + stride * dx)
        iy = math.floor((start[1] - columns.origin_y) / columns.cell_size + stride * dy)
        found, least = -1, math.inf
        if 0 <= ix < columns.grid.shape[0] and 0 <= iy < columns.grid.shape[1]:
            for cell in columns.grid[ix, iy]:
                if cell >= 0 and abs(footing.centers[cell, 2] - start[2]) < least:
                    found, least = i64(cell), abs(footing.centers[cell, 2] - start[2])
        if found >= 0:
            return found
    return start[3]

"""Walking over a map's cells, and finding the way."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import f32, i64, part, u32
from .footing import INSIDE, Footing
from .game_map import LEVEL, STAY, GameMap

STRIDE = f32(0.99)  # of a cell: a walk advances by at most this much at a time
NO_HOP = 1 << 40
CACHE_BITS = 15
HOP = np.dtype([("cell", "u4"), ("length", "u2"), ("climb", "u1")], align=True)


class Ground(NamedTuple):
    centers: np.ndarray  # (cells, 3)
    exits: np.ndarray  # (cells, 3, 9)
    hops: np.ndarray  # (cells, most) HOP: each cell's moves, padded with itself
    travel: np.ndarray  # (goal, start)
    routes: np.ndarray  # a cache of `next_waypoint`, a power of two long; each entry is written whole
    cell_size: float
    footing: Footing


def make_ground(game_map: GameMap) -> Ground:
    routes = np.full(1 << CACHE_BITS, -1, np.int64)
    return Ground(
        game_map.centers,
        game_map.exits,
        _hops(game_map),
        game_map.travel,
        routes,
        f32(game_map.cell_size),
        game_map.footing,
    )


def _hops(game_map: GameMap) -> np.ndarray:
    exits, own = game_map.exits, np.arange(game_map.n_cells)[:, None]
    distinct = (exits >= 0) & ((exits != exits[:, :1]) | (np.arange(3) == LEVEL)[:, None])
    distinct = distinct.reshape(len(exits), -1)
    order = np.argsort(~distinct, axis=1, kind="stable")[:, : max(distinct.sum(axis=1).max(), 1)]
    hops = np.zeros(order.shape, HOP)
    hops["cell"] = np.where(distinct[own, order], exits.reshape(len(exits), -1)[own, order], own)
    hops["length"], hops["climb"] = game_map.travel[hops["cell"], own], order // exits.shape[2]
    return hops


def middle_cell(game_map: GameMap, cells: np.ndarray) -> int:
    """Find the one of `cells` that is nearest to the others, or -1 if there are none."""
    return int(cells[game_map.distance[np.ix_(cells, cells)].sum(axis=1).argmin()]) if len(cells) else -1


def site_centres(game_map: GameMap) -> np.ndarray:
    sites = range(len(game_map.site_names))
    return np.array(
        [middle_cell(game_map, np.flatnonzero(game_map.site == site)) for site in sites], np.int32
    )


@part
def _exit(ground: Ground, closed: np.ndarray, game: int, cell: int, climb: int, way: int) -> int:
    """Return the cell that leaving `cell` enters, or -1. `game` is -1 to pass through closed cells."""
    entered = i64(ground.exits[u32(cell), u32(climb), u32(way)])
    if game >= 0 and closed.shape[1] and entered >= 0 and closed[game, entered >> 6] & bit(entered):
        return -1
    return entered


@part
def walk(
    ground: Ground,
    closed: np.ndarray,
    game: int,
    start: tuple[float, float, int],
    dx: float,
    dy: float,
    climb: int,
) -> tuple[float, float, int, bool]:
    """Make a whole move: `slide`, or take a ladder, which is to climb without leaving its column."""
    x, y, cell, touched = slide(ground, closed, game, start, dx, dy, climb)
    ladder = _exit(ground, closed, game, cell, climb, STAY)
    return x, y, ladder if (ladder >= 0) & (cell == start[2]) else cell, touched


@part
def slide(
    ground: Ground,
    closed: np.ndarray,
    game: int,
    start: tuple[float, float, int],
    dx: float,
    dy: float,
    climb: int,
) -> tuple[float, float, int, bool]:
    """From `start` (x, y, cell), go by (dx, dy), sliding along walls. Also says if one was touched."""
    x, y, cell = f32(start[0]), f32(start[1]), i64(start[2])
    half, limit = ground.cell_size * f32(0.5), ground.cell_size * INSIDE
    strides = max(int(max(abs(dx), abs(dy)) / (ground.cell_size * STRIDE)) + 1, 2)
    share, touched = f32(1.0) / f32(strides), False
    stride_x, stride_y = f32(dx) * share, f32(dy) * share
    for _ in range(strides):
        x, y = x + stride_x, y + stride_y
        off_x, off_y = x - ground.centers[u32(cell), 0], y - ground.centers[u32(cell), 1]
        across = int(off_x >= half) - int(off_x < -half)
        along = int(off_y >= half) - int(off_y < -half)
        entered = _exit(ground, closed, game, cell, climb, STAY + 3 * across + along)
        entered = entered if across | along else cell
        if entered < 0:
            touched = True
            entered = _detour(
                ground, closed, game, cell, climb, across, along, stride_x, stride_y, off_x, off_y
            )
            x = min(max(x, ground.centers[entered, 0] - limit), ground.centers[entered, 0] + limit)
            y = min(max(y, ground.centers[entered, 1] - limit), ground.centers[entered, 1] + limit)
        cell = entered
    return x, y, cell, touched


@part
def _detour(
    ground: Ground,
    closed: np.ndarray,
    game: int,
    cell: int,
    climb: int,
    across: int,
    along: int,
    dx: float,
    dy: float,
    off_x: float,
    off_y: float,
) -> int:
    """Return where a blocked stride ends: along one axis, through a near corner, or in the same cell."""
    first = second = STAY
    if across and along:
        first, second = STAY + 3 * across, STAY + along
        if abs(dy) > abs(dx):
            first, second = second, first
    elif across and off_y * dy > 0 and abs(off_y) > ground.cell_size * 0.25:
        first = STAY + 3 * across + (1 if dy > 0 else -1)
    elif along and off_x * dx > 0 and abs(off_x) > ground.cell_size * 0.25:
        first = STAY + (3 if dx > 0 else -3) + along
    for way in (first, second):
        entered = _exit(ground, closed, game, cell, climb, way) if way != STAY else -1
        if entered >= 0:
            return entered
    return cell


@part
def next_hop(ground: Ground, cell: int, goal: int) -> tuple[int, int]:
    """Find the neighbouring cell on a shortest way to `goal`, and the climb that enters it."""
    start, row = u32(cell), u32(goal)
    best = NO_HOP
    for index in range(ground.hops.shape[1]):
        hop = ground.hops[start, index]
        left = i64(ground.travel[row, hop.cell])
        best = min(best, (left + hop.length) << 8 | index if left < ground.travel[row, start] else NO_HOP)
    hop = ground.hops[start, best & 0xFF if best != NO_HOP else 0]
    return (i64(hop.cell), i64(hop.climb)) if best != NO_HOP else (i64(cell), i64(LEVEL))


@part
def next_waypoint(ground: Ground, closed: np.ndarray, cell: int, goal: int) -> tuple[int, int]:
    """Find the furthest of the next few cells towards `goal` that a straight walk reaches, and its climb."""
    key = i64(goal) << 20 | cell
    slot = u32((goal * 0x9E3779B1 >> 7) + cell & len(ground.routes) - 1)
    entry = ground.routes[slot]
    if entry >> 22 != key:
        first, climb = next_hop(ground, cell, goal)
        second = next_hop(ground, first, goal)[0]
        third = next_hop(ground, second, goal)[0]
        x, y, waypoint = ground.centers[cell, 0], ground.centers[cell, 1], first
        for ahead in (next_hop(ground, third, goal)[0], third, second):
            dx, dy = ground.centers[ahead, 0] - x, ground.centers[ahead, 1] - y
            _, _, reached, touched = walk(ground, closed, i64(-1), (x, y, i64(cell)), dx, dy, climb)
            if reached == ahead and not touched:
                waypoint = ahead
                break
        entry = ground.routes[slot] = key << 22 | waypoint << 2 | climb
    return entry >> 2 & 0xFFFFF, entry & 3

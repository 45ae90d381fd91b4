"""The graph of moves: exits by direction, and the tables of walking distance."""

import numpy as np

from .._base.errors import InputError
from .game_map import DOWN, LEVEL, STAY, UP
from .limits import MAX_WALK

ROWS_AT_ONCE = 512  # bounds the float64 block that scipy returns


def direction(dx: np.ndarray | int, dy: np.ndarray | int) -> np.ndarray | int:
    return (dx + 1) * 3 + dy + 1


def find_exits(column: np.ndarray, height: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Find, for each cell and direction, the most level, the highest and the lowest cell entered."""
    start, end = moves.T
    way = np.asarray(direction(*(column[end] - column[start]).T))
    rise = height[end] - height[start]
    exits = np.full((len(column), 3, 9), -1, np.int32)
    for climb, cost, allowed in (
        (LEVEL, np.abs(rise), way != STAY),
        (UP, -rise, (way != STAY) | (rise > 0)),
        (DOWN, rise, (way != STAY) | (rise < 0)),
    ):
        order = np.flatnonzero(allowed)
        order = order[np.argsort(cost[order], kind="stable")]
        best = order[np.unique(start[order] * 9 + way[order], return_index=True)[1]]
        exits[start[best], climb, way[best]] = end[best]
    return exits


def moves_of(exits: np.ndarray) -> np.ndarray:
    """Return the sorted (from, to) pairs that a table of exits holds."""
    start = np.nonzero(exits >= 0)[0]
    return unique_pairs(np.column_stack([start, exits[exits >= 0]])).astype(np.int32)


def unique_pairs(pairs: np.ndarray) -> np.ndarray:
    """Return the distinct rows of non-negative (n, 2) integers, sorted; faster than `unique(axis=0)`."""
    keys = np.unique(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def components(count: int, pairs: np.ndarray, connection: str = "weak") -> np.ndarray:
    """Return a label for each of `count` nodes, shared by those that the (from, to) pairs connect."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph = csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, connection=connection)[1]


def walking_tables(centers: np.ndarray, exits: np.ndarray, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Compute the tables `distance` and `travel` of a `GameMap`."""
    links = unique_pairs(np.concatenate([moves_of(exits), _knight_moves(exits)]))
    either_way = unique_pairs(np.concatenate([links, links[:, ::-1]]))
    distance = _shortest_walks(centers, either_way, source)
    if len(either_way) == len(links):
        return distance, distance
    return distance, _shortest_walks(centers, links[:, ::-1], source)


def _knight_moves(exits: np.ndarray) -> np.ndarray:
    """Straight lines two columns on and one aside, where both ways round are open.

    They cut the most that a walk on the grid exceeds a straight line from 8.2% to 2.7%.
    """
    level = np.vstack([exits[:, LEVEL], np.full(9, -1)])  # so that -1 leads to -1
    found = []
    for dx in (-1, 1):
        for dy in (-1, 1):
            slant = direction(dx, dy)
            for straight in (direction(dx, 0), direction(0, dy)):
                end = level[level[:, straight], slant]
                start = np.flatnonzero((end >= 0) & (end == level[level[:, slant], straight]))
                found.append(np.column_stack([start, end[start]]))
    return np.concatenate(found)


def _shortest_walks(centers: np.ndarray, links: np.ndarray, source: str) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    count = len(centers)
    start, end = links.T
    # Whole lengths add up exactly, so the table is symmetric and keeps the triangle inequality.
    length = np.rint(np.linalg.norm(centers[end] - centers[start], axis=1)).astype(np.float64)
    graph = csr_array((length, (start, end)), shape=(count, count))
    table = np.empty((count, count), np.uint16)
    for first in range(0, count, ROWS_AT_ONCE):
        rows = np.arange(first, min(first + ROWS_AT_ONCE, count))
        block = dijkstra(graph, indices=rows)
        if block.max() > MAX_WALK:
            raise InputError(
                f"{source}: a walk across the map is {block.max():,.0f} units long, past the "
                f"limit of {MAX_WALK:,}. Check the scale, or add shortcuts."
            )
        table[rows] = block
    return table

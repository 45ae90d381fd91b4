"""Tracing a map's two tables of sight through its geometry."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.bits import bit, pack
from .._base.compiled import i64, kernel, part
from .._base.progress import progress
from .footing import onto_floor
from .game_map import GameMap
from .geometry import Geometry
from .sight import PATCHES, has_clear_ray, ray_to
from .triangles import Point

SAMPLES = np.array([(0, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]) / 2  # in cells, from the centre
CORNER_PATCHES = (0, PATCHES - 1, PATCHES * (PATCHES - 1), PATCHES**2 - 1)
ROWS_AT_ONCE = 64


def with_sight(game_map: GameMap) -> GameMap:
    """Fill in `sight` and `in_view`."""
    geometry, count = game_map.geometry, game_map.n_cells
    samples, hops = _floor_near(game_map, SAMPLES), game_map.exits.reshape(count, -1)
    middles = (np.indices((PATCHES, PATCHES)).reshape(2, -1).T + 0.5) / PATCHES - 0.5
    patches, batches = _floor_near(game_map, middles), range(0, count, ROWS_AT_ONCE)
    seen, tried = np.eye(count, dtype=bool), np.eye(count, dtype=bool)
    seen[tuple(game_map.moves.T)] = seen[tuple(game_map.moves.T[::-1])] = True
    for first in progress(batches, "Tracing sight"):
        _glance(geometry, samples, first, seen)
    while _look_closer(geometry, samples, hops, seen, tried):
        pass
    in_view = np.zeros((count, PATCHES**2, (count + 63) // 64), np.uint64)
    for first in progress(batches, "Tracing what is wholly in view"):
        _find_in_view(geometry, samples, patches, first, seen, in_view)
    return replace(game_map, sight=pack(seen), in_view=in_view)


def _floor_near(game_map: GameMap, offsets: np.ndarray) -> np.ndarray:
    """Return (cells, offsets, 3), the floor that is nearest to each offset from each centre, in cells."""
    points = game_map.centers[:, None] + np.pad(offsets * game_map.cell_size, ((0, 0), (0, 1)))
    cells = np.broadcast_to(np.arange(game_map.n_cells)[:, None], points.shape[:2])
    return onto_floor(game_map.footing, points, cells).astype(np.float64)


@part
def _point(points: np.ndarray, cell: int, index: int) -> Point:
    return points[cell, index, 0], points[cell, index, 1], points[cell, index, 2]


@kernel
def _glance(geometry: Geometry, samples: np.ndarray, first: int, seen: np.ndarray) -> None:
    """Try a few rays between each pair of cells, which find a part of every view."""
    for a in range(first, min(first + ROWS_AT_ONCE, len(seen))):
        hint = i64(-1)
        for b in range(a):
            for ray in range(len(SAMPLES)):
                viewer, target = _point(samples, a, ray), _point(samples, b, (ray + a + b) % len(SAMPLES))
                hint = ray_to(geometry, viewer, target, 0, hint)
                if hint < 0:
                    seen[a, b] = seen[b, a] = True
                    break


@kernel
def _look_closer(
    geometry: Geometry, samples: np.ndarray, hops: np.ndarray, seen: np.ndarray, tried: np.ndarray
) -> bool:
    """Try every ray for the pairs at the edge of a view. Returns whether any view has grown."""
    grown = False
    for a in range(len(seen)):
        for known in range(len(seen)):
            for way in range(hops.shape[1] if seen[a, known] else 0):
                b = hops[known, way]
                if b < 0 or seen[a, b] or tried[a, b]:
                    continue
                tried[a, b] = tried[b, a] = True
                for pair in range(len(SAMPLES) ** 2):
                    ours, theirs = divmod(pair, len(SAMPLES))
                    if has_clear_ray(geometry, _point(samples, a, ours), _point(samples, b, theirs)):
                        seen[a, b] = seen[b, a] = grown = True
                        break
    return grown


@kernel
def _find_in_view(
    geometry: Geometry,
    samples: np.ndarray,
    patches: np.ndarray,
    first: int,
    seen: np.ndarray,
    in_view: np.ndarray,
) -> None:
    """Where a cell's four corner patches agree about another cell, those between them do too."""
    for a in range(first, min(first + ROWS_AT_ONCE, len(seen))):
        for b in range(len(seen)):
            corners = 0
            for patch in CORNER_PATCHES:
                corners += seen[a, b] and (
                    a == b or _shows_whole(geometry, _point(patches, a, patch), samples, b)
                )
            for patch in range(PATCHES**2 if corners else 0):
                if corners == 4 or _shows_whole(geometry, _point(patches, a, patch), samples, b):
                    in_view[a, patch, b >> 6] |= bit(b)


@part
def _shows_whole(geometry: Geometry, viewer: Point, samples: np.ndarray, cell: int) -> bool:
    for index in range(len(SAMPLES)):
        if ray_to(geometry, viewer, _point(samples, cell, len(SAMPLES) - 1 - index), 0, i64(-1)) >= 0:
            return False
    return True

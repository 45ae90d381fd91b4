"""What can be seen and walked from each cell, and where opponents would come into its view."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import i64, kernel
from ...maps import GameMap
from ...maps.game_map import DISTRICTS, LEVEL
from ...maps.ground import Ground, make_ground, walk
from .actions import DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS
from .map_tables import entry_cells
from .routes import NO_DOORS
from .threats import site_weights

BINS = 64  # of a bearing
APPROACH = 250.0  # an opponent counts 1/e if they must walk this far to come into view
HALF_THREAT = 900.0  # and half, if they would appear this far off
SIGHTLINE = np.dtype([("entry", "u2"), ("bin", "u1"), ("weight", "u1")], align=True)
PROBE, PROBES, STRIDE_PROBES = 32.0, 12, 4  # a ray is walked in such lengths; so many make a stride
STRIDE = PROBE * STRIDE_PROBES
FULL = 255  # a table of bytes holds this for 1
DEEPEST_VIEW, WIDEST_VIEW = 2500.0, 1500.0**2  # units, and square units


class ViewTables(NamedTuple):
    by_site: np.ndarray  # (sites, DISTRICTS) how much an opponent in each district counts as being there
    corners: np.ndarray  # (cells, zones) where somebody who walks from the zone comes into the cell's sight
    stacked: np.ndarray  # (cells,) whether a climb may matter within a stride
    # By cell and direction in the world.
    ends: np.ndarray  # the cell that a stride reaches
    free: np.ndarray  # bytes: how far the way is open
    room: np.ndarray  # (cells,) bytes: the least of those
    # By cell and bin of bearing in the world, as bytes.
    depth: np.ndarray  # how far one sees
    breadth: np.ndarray  # how much floor a view that way takes in
    approach: np.ndarray  # (cells, DISTRICTS, BINS) how soon a district's opponents would appear there
    exposure: np.ndarray  # (cells, DISTRICTS) f4: the same, in any direction
    entries: np.ndarray  # (cells, DISTRICTS) the cell in which most of them would appear
    peaks: np.ndarray  # (cells, DISTRICTS) f4: how soon they would appear near that one


@lru_cache(maxsize=2)
def sightlines(game_map: GameMap) -> np.ndarray:
    """(cells, cells) SIGHTLINE: for [mine, theirs], where, which way and how soon they would appear."""
    cells = np.arange(game_map.n_cells)
    entries = entry_cells(game_map, cells)
    table = np.zeros(entries.shape, SIGHTLINE)
    for cell, (row, entry) in enumerate(zip(table, entries, strict=True)):
        x, y, _ = (game_map.centers - game_map.centers[cell]).T
        bins = np.rint(np.arctan2(y, x) * BINS / (2 * np.pi)) % BINS
        nearness = 1 / (1 + np.hypot(x, y) / HALF_THREAT)
        soon = np.exp(game_map.travel[entry, cells] * np.float32(-1 / APPROACH))
        row["entry"], row["bin"] = entry, bins[entry]
        row["weight"] = 255 * soon * nearness[entry] * (entry != cell)
    return table


@lru_cache(maxsize=2)
def make_view_tables(game_map: GameMap) -> ViewTables:
    ground, cells, district = make_ground(game_map), game_map.n_cells, game_map.district[game_map.zone]
    members = np.equal.outer(district, np.arange(DISTRICTS))
    shares = (members / np.maximum(members.sum(axis=0), 1)).astype(np.float32)
    ends, probes = np.zeros((2, cells, DIRECTIONS), np.int32)
    _walk_rays(ground, ends, probes)
    depth, area = np.zeros((2, cells, BINS), np.float32)
    sharp, lines = np.zeros((cells, DISTRICTS, BINS), np.float32), sightlines(game_map)
    _look_around(ground, game_map.sight, lines, district, shares.sum(axis=1), depth, area, sharp)
    approach = 2 * sharp + np.roll(sharp, 1, axis=2) + np.roll(sharp, -1, axis=2)
    entries = np.zeros((cells, DISTRICTS), np.int32)
    _find_peaks(lines, district, approach.argmax(axis=2), entries, np.zeros(DISTRICTS, np.int32))
    free = _bytes(np.log1p(probes) / math.log1p(PROBES))
    breadth = sum(np.roll(area, shift, axis=1) for shift in range(-BINS // 8, BINS // 8 + 1))
    climbs = (game_map.exits != game_map.exits[:, LEVEL, None]).any(axis=(1, 2))
    return ViewTables(
        by_site=np.einsum("sc,cd->sd", site_weights(game_map), shares),
        corners=entry_cells(game_map, game_map.zone_centers),
        stacked=((game_map.distance <= STRIDE + game_map.cell_size) & climbs).any(axis=1),
        ends=ends,
        free=free,
        room=free.min(axis=1),
        depth=_bytes(np.log1p(depth / PROBE) / math.log1p(DEEPEST_VIEW / PROBE)),
        breadth=_bytes((breadth / WIDEST_VIEW) ** 0.3),
        approach=_bytes(approach),
        exposure=sharp.sum(axis=2),
        entries=entries,
        peaks=approach.max(axis=2),
    )


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(values, 0, 1) * FULL).astype(np.uint8)


@kernel
def _walk_rays(ground: Ground, ends: np.ndarray, probes: np.ndarray) -> None:
    """A stride slides along walls; the probes stop at the first."""
    for cell in range(len(ends)):
        for way in range(DIRECTIONS):
            dx, dy = DIRECTION_COSINES[way] * PROBE, DIRECTION_SINES[way] * PROBE
            x, y, at, is_open = ground.centers[cell, 0], ground.centers[cell, 1], i64(cell), True
            for probe in range(PROBES):
                x, y, at, touched = walk(ground, NO_DOORS, i64(-1), (x, y, at), dx, dy, i64(LEVEL))
                is_open &= not touched
                probes[cell, way] += is_open
                if probe < STRIDE_PROBES:
                    ends[cell, way] = at


@kernel
def _find_peaks(
    lines: np.ndarray, district: np.ndarray, bins: np.ndarray, entries: np.ndarray, best: np.ndarray
) -> None:
    for cell in range(len(entries)):
        for index in range(DISTRICTS):
            best[index] = -1
        for other in range(len(entries)):
            line, index = lines[cell, other], district[other]
            worth = i64(line.weight) + (FULL + 1) * (line.bin == bins[cell, index] and line.weight > 0)
            if worth > best[index]:
                best[index], entries[cell, index] = worth, line.entry


@kernel
def _look_around(
    ground: Ground,
    sight: np.ndarray,
    lines: np.ndarray,
    district: np.ndarray,
    weights: np.ndarray,
    depth: np.ndarray,
    area: np.ndarray,
    approach: np.ndarray,
) -> None:
    per_radian = BINS / (2 * math.pi)
    for cell in range(len(depth)):
        for other in range(len(depth)):
            line = lines[cell, other]
            approach[cell, district[other], line.bin] += weights[other] * line.weight / FULL
            if other != cell and has_bit(sight[cell], other):
                dx = ground.centers[other, 0] - ground.centers[cell, 0]
                dy = ground.centers[other, 1] - ground.centers[cell, 1]
                distance, middle = math.hypot(dx, dy) + 1.0, math.atan2(dy, dx) * per_radian + BINS + 0.5
                half = min(0.45 * ground.cell_size / distance, 0.5) * per_radian
                area[cell, int(middle) % BINS] += ground.cell_size**2
                for index in range(int(middle - half), int(middle + half) + 1):
                    depth[cell, index % BINS] = max(depth[cell, index % BINS], distance)

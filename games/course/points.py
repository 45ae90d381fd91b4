"""A course's interaction points, read from a map's markers, and the quickest way through them."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit, pack
from ..._base.compiled import i64, kernel
from ..._base.errors import InputError
from ...maps import GameMap
from ...maps.assembly import spawns_at
from ...maps.footing import onto_floor
from ...maps.ground import Ground, walk
from ..touching import TOUCH

KINDS = ("goal", "switch", "door", "health", "hazard")
GOAL, SWITCH, DOOR, PACK, HAZARD = range(len(KINDS))
REACH = 1.25  # of a cell, to use a switch or a door: a wall keeps a player 1.5 away
CUT = 0.5  # of a cell: about what hugging a corner saves on a walk through the middles of cells
MAX_SWITCHES = 8  # every order of them is tried


class Points(NamedTuple):
    """A course's goal, switches, doors, packs and hazards. Each point covers one or more cells, its spots."""

    start: np.ndarray  # (1, 4) a spawn
    start_cell: int
    kinds: np.ndarray  # (points,)
    keys: np.ndarray  # (points,) the switch that opens a door, or -1
    spots: np.ndarray  # (spots,) cells
    point_at: np.ndarray  # (cells,) or -1


def read_points(game_map: GameMap) -> tuple[Points, tuple[str, ...]]:
    """Return a map's points and their names. An unmarked goal is the cell furthest from the spawn."""
    start = game_map.spawns[:1] if len(game_map.spawns) else spawns_at(game_map, game_map.zone_centers[:1])
    start = start.astype(np.float32)
    cell = game_map.locate(start[:, :3])
    start[:, :3] = onto_floor(game_map.footing, start[:, :3], cell)
    found = _marked_points(game_map)
    if not any(kind == GOAL for _, kind, _ in found):
        found.append(("goal", GOAL, game_map.travel[:, cell[0]].argmax(axis=0, keepdims=True)))
    names = tuple(name for name, _, _ in found)
    keys = [_key_of(name, names) if kind == DOOR else -1 for name, kind, _ in found]
    for index, (name, kind, _) in enumerate(found):
        if kind == SWITCH and index not in keys:
            raise InputError(
                f"The map {game_map.name} has {name} but no door{name[6:]}. Mark one, or remove it."
            )
    if len(set(keys) - {-1}) > MAX_SWITCHES:
        raise InputError(f"The map {game_map.name} has more than {MAX_SWITCHES} switches. Remove some.")
    point_at = np.full(game_map.n_cells, -1)
    for index, (_, _, cells) in enumerate(found):
        point_at[cells] = index
    kinds = np.array([kind for _, kind, _ in found])
    return Points(start, int(cell[0]), kinds, np.array(keys), np.flatnonzero(point_at >= 0), point_at), names


def _key_of(door: str, names: tuple[str, ...]) -> int:
    switch = door.replace("door", "switch", 1)
    return names.index(switch) if switch in names else -1


def _marked_points(game_map: GameMap) -> list[tuple[str, int, np.ndarray]]:
    """Return each point's name, kind and cells.

    A marker such as "door 2" is one point. A bare one is a point for each connected patch: "door #1" and so
    on.
    """
    markers = {name.lower(): cells for name, cells in game_map.markers.items()}
    found = []
    for name, cells in markers.items():
        word = name.partition(" ")[0]
        if word not in KINDS:
            continue
        whole = name != word or word in ("goal", "switch") or (word == "door" and "switch" in markers)
        patches = [cells] if whole else _patches(game_map, cells)
        for index, patch in enumerate(patches):
            found.append((name if whole else f"{name} #{index + 1}", KINDS.index(word), patch))
    return found


def _patches(game_map: GameMap, cells: np.ndarray) -> list[np.ndarray]:
    touching = game_map.distance[np.ix_(cells, cells)] < 1.5 * game_map.cell_size
    label = np.arange(len(cells))
    while (label != (lowest := np.where(touching, label, len(cells)).min(axis=1, initial=len(cells)))).any():
        label = lowest
    return [cells[label == patch] for patch in np.unique(label)]


def cells_of(points: Points, chosen: np.ndarray) -> np.ndarray:
    """Return (cells,) whether each cell belongs to a point that is `chosen`, (points,) bool."""
    return (points.point_at >= 0) & chosen[points.point_at]


def locked_cells(points: Points, pressed: Collection[int]) -> np.ndarray:
    return cells_of(points, (points.keys >= 0) & ~np.isin(points.keys, list(pressed)))


def ways_to(ground: Ground, points: Points, point: int, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's path length to `point` around the `barred` cells, and the cell to head for."""
    length, corner = np.where(points.point_at == point, 0.0, np.inf), np.arange(len(barred))
    _relax(ground, pack(barred[None]), length, corner)
    return length, corner


@kernel
def _relax(ground: Ground, closed: np.ndarray, length: np.ndarray, corner: np.ndarray) -> None:
    """Find any-angle paths by Bellman-Ford: a cell takes its neighbour's corner if the line is clear."""
    changed, backwards = True, False
    while changed:
        changed, backwards = False, not backwards
        for index in range(len(length)):
            cell = len(length) - 1 - index if backwards else index
            x, y = ground.centers[cell, 0], ground.centers[cell, 1]
            for move in range(0 if closed[0, cell >> 6] & bit(cell) else 27):
                entered = i64(ground.exits[cell, move // 9, move % 9])
                if entered < 0 or length[entered] >= length[cell]:
                    continue
                for ahead in (corner[entered], entered):
                    dx, dy = ground.centers[ahead, 0] - x, ground.centers[ahead, 1] - y
                    total = length[ahead] + max(math.sqrt(dx * dx + dy * dy), 1.0)
                    if total < length[cell] - 1e-3:
                        _, _, reached, touched = walk(ground, closed, i64(0), (x, y, cell), dx, dy, move // 9)
                        if ahead == entered or (reached == ahead and not touched):
                            length[cell], corner[cell], changed = total, ahead, True


def quickest_order(ground: Ground, points: Points, name: str) -> tuple[float, list[int]]:
    """Return the length of the shortest walk to the goal, and its switches in order, then the goal.

    It ignores hazards, and leaves out each point's reach and what cutting corners saves.
    """
    stops = np.flatnonzero(np.isin(points.kinds, (GOAL, SWITCH))).tolist()
    queue: list[tuple[float, list[int], int]] = [(0.0, [], points.start_cell)]
    expanded = set()
    while queue:
        walked, order, cell = heapq.heappop(queue)
        if order and points.kinds[order[-1]] == GOAL:
            return walked, order
        if (frozenset(order), cell) in expanded:
            continue
        expanded.add((frozenset(order), cell))
        for stop in (stop for stop in stops if stop not in order):
            length, corner = ways_to(ground, points, stop, locked_cells(points, order))
            if length[cell] < math.inf:
                # A switch saves its reach on the way there and on the way back.
                spared, end = TOUCH if points.kinds[stop] == GOAL else 2 * REACH, cell
                while corner[end] != end:
                    spared, end = spared + CUT, int(corner[end])
                leg = max(float(length[cell] - spared * ground.cell_size), 0.0)
                heapq.heappush(queue, (walked + leg, [*order, stop], end))
    raise InputError(f"The goal of {name} cannot be reached: a switch lies behind its own door. Move it.")

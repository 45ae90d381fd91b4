"""The levels of the course: mazes of rooms that bring in one idea at a time (Youngblood and Holder).

Every level is solvable without harm by construction: each switch lies on the near side of its door,
and pillars and hazards keep off the ring of floor along a room's walls.
"""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, TypeVar

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap, draw_map

LEVELS = 100
# The first level of each size of maze, and its columns and rows of rooms.
MAZES = {1: (1, 1), 7: (2, 1), 14: (2, 2), 26: (3, 2), 41: (3, 3), 56: (4, 3), 71: (4, 4), 86: (5, 4)}
# The first level with each idea, and how many levels pass before there is one more of it.
PILLARS, PACKS, HAZARDS, DOORS, LOCKS, LOOPS = (4, 10), (11, 25), (21, 7), (31, 20), (41, 13), (51, 15)
LEAST_ROOM, MOST_ROOM = 4, 7  # cells across
SWITCH_SYMBOLS, LOCK_SYMBOLS = "12345", "VWXYZ"
LEGEND = {"S": "spawn", "G": "marker goal", "H": "marker health", "~": "marker hazard", "D": "marker door"}
LEGEND |= {symbol: f"marker switch {k + 1}" for k, symbol in enumerate(SWITCH_SYMBOLS)}
LEGEND |= {symbol: f"marker door {k + 1}" for k, symbol in enumerate(LOCK_SYMBOLS)}
NAME = re.compile(r"level-(\d{1,9})(?:-seed-(\d{1,18}))?")

Room = tuple[int, int]
Item = TypeVar("Item")


def level_map(level: int, seed: int = 0) -> GameMap:
    """Return the course's map for `level`, 1 to 100. `seed` 0 is the standard set; others are variants."""
    return _drawn(level_drawing(level, seed))


def named_level(name: Any) -> GameMap | None:
    """Return the level that a name such as "level-7" or "level-7-seed-2" stands for, or None."""
    found = NAME.fullmatch(name) if isinstance(name, str) else None
    return level_map(int(found[1]), int(found[2] or 0)) if found else None


def level_drawing(level: int, seed: int = 0) -> str:
    """Generate a level, as text that `draw_map` reads."""
    if not isinstance(level, int | np.integer) or isinstance(level, bool) or not 1 <= level <= LEVELS:
        raise InputError(f"level is {level!r}; it must be a whole number from 1 to {LEVELS}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}; it must be a whole number of at least 0.")
    grid = _Builder(int(level), int(seed)).build()
    legend = [f"{symbol} = {role}" for symbol, role in LEGEND.items() if symbol in grid]
    name = f"name = level-{level}" + (f"-seed-{seed}" if seed else "")
    return "\n".join([*("".join(row) for row in grid.T), "", name, *legend, ""])


_drawn = lru_cache(maxsize=LEVELS)(draw_map)


class _Builder:
    def __init__(self, level: int, seed: int) -> None:
        # Only `random()` is used: Python promises that its sequence never changes.
        self.level, self.random = level, random.Random(seed * LEVELS + level).random
        self.shape = MAZES[max(first for first in MAZES if first <= level)]
        self.rooms: list[Room] = list(product(range(self.shape[0]), range(self.shape[1])))
        # The line of each wall, across and down.
        self.walls = [np.cumsum([0, *(self._room_size() + 1 for _ in range(count))]) for count in self.shape]
        self.grid = np.full((self.walls[0][-1] + 1, self.walls[1][-1] + 1), "#")

    def build(self) -> np.ndarray:
        for room in self.rooms:
            self._floor(room)[:] = "."
        start = self._pick([(0, 0), (0, self.shape[1] - 1)])
        paths = self._grow_tree(start)
        way = max(paths.values(), key=len)
        locks = self._choose_locks(way)
        region = {room: sum(lock in path for lock in locks) for room, path in paths.items()}
        self._join_rooms(paths, locks, region)
        self._floor(start)[0, 0], self._floor(way[-1])[-1, -1] = "S", "G"
        for lock in range(len(locks)):
            # The room furthest off the way to the goal makes the longest detour.
            near_side = [room for room in self._shuffled(self.rooms) if region[room] == lock]
            self._put(max(near_side, key=lambda room: len(set(paths[room]) - set(way))), SWITCH_SYMBOLS[lock])
        for room in self._shuffled(self.rooms)[: self._count(PACKS)]:
            self._put(room, "H")
        for room in self._shuffled(self.rooms)[: self._count(PILLARS)]:
            self._patch(room, "#", 2)
        for room in [*self._shuffled(way), *self._shuffled(self.rooms)][: self._count(HAZARDS)]:
            self._patch(room, "~", MOST_ROOM)
        return self.grid

    def _count(self, idea: tuple[int, int]) -> int:
        return max((self.level - idea[0]) // idea[1] + 1, 0)

    def _between(self, least: int, most: int) -> int:
        return least + int(self.random() * (most - least + 1))

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[self._between(0, len(items) - 1)]

    def _shuffled(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self.random())

    def _room_size(self) -> int:
        return LEAST_ROOM + self.level if len(self.rooms) == 1 else self._between(LEAST_ROOM, MOST_ROOM)

    def _floor(self, room: Room) -> np.ndarray:
        across, down = (
            slice(walls[at] + 1, walls[at + 1]) for walls, at in zip(self.walls, room, strict=True)
        )
        return self.grid[across, down]

    def _neighbours(self, room: Room) -> list[Room]:
        return [other for other in self.rooms if abs(other[0] - room[0]) + abs(other[1] - room[1]) == 1]

    def _grow_tree(self, start: Room) -> dict[Room, list[Room]]:
        """Return the path from `start` to each room. Growing mostly from the newest makes long passages."""
        paths = {start: [start]}
        while len(paths) < len(self.rooms):
            growing = [room for room in paths if set(self._neighbours(room)) - paths.keys()]
            room = growing[-1] if self.random() < 0.6 else self._pick(growing)
            new = self._pick([other for other in self._neighbours(room) if other not in paths])
            paths[new] = [*paths[room], new]
        return paths

    def _choose_locks(self, way: list[Room]) -> list[Room]:
        """Choose the rooms on the way to the goal that are entered by a locked door, in order."""
        return sorted(self._shuffled(way[1:])[: self._count(LOCKS)], key=way.index)

    def _join_rooms(self, paths: dict[Room, list[Room]], locks: list[Room], region: dict[Room, int]) -> None:
        tree = {room: path[-2] for room, path in paths.items() if len(path) > 1}
        doors = self._shuffled([room for room in tree if room not in locks])[: self._count(DOORS)]
        for room, parent in tree.items():
            symbol = LOCK_SYMBOLS[locks.index(room)] if room in locks else "D" if room in doors else "."
            self._open(room, parent, symbol)
        joined = {frozenset(pair) for path in paths.values() for pair in pairwise(path)}
        loops = [
            (room, other)
            for room in self.rooms
            for other in self._neighbours(room)
            if room < other and region[room] == region[other] and frozenset((room, other)) not in joined
        ]
        for room, other in self._shuffled(loops)[: self._count(LOOPS)]:
            self._open(room, other, ".")

    def _open(self, room: Room, other: Room, symbol: str) -> None:
        """Join two rooms by a door one cell wide or a gap of two, clear of the corners, where items stand."""
        axis, width = int(room[0] == other[0]), 2 if symbol == "." else 1
        low, high = self.walls[1 - axis][room[1 - axis] :][:2]
        at = self._between(low + 2, high - 1 - width)
        (self.grid.T if axis else self.grid)[
            self.walls[axis][max(room[axis], other[axis])], at : at + width
        ] = symbol

    def _put(self, room: Room, symbol: str) -> None:
        floor = self._floor(room)
        floor[self._pick([corner for corner in product((0, -1), repeat=2) if floor[corner] == "."])] = symbol

    def _patch(self, room: Room, symbol: str, most: int) -> None:
        inner = self._floor(room)[1:-1, 1:-1]
        sizes = [self._between(min(most, size) // 2, min(most, size)) for size in inner.shape]
        x, y = (
            self._between(0, room_size - size) for room_size, size in zip(inner.shape, sizes, strict=True)
        )
        patch = inner[x : x + sizes[0], y : y + sizes[1]]
        patch[patch == "."] = symbol

"""Egocentric top-down image observations for a CNN, drawn from a team's view and belief alone."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import kernel, part
from ...games.engine.actions import COSINES, SINES
from ...maps import GameMap
from ...senses import TeamView

CHANNELS = ("floor", "seen", "belief", "teammates", "opponents", "landmarks")
FLOOR, SEEN, BELIEF, TEAMMATES, OPPONENTS, LANDMARKS = range(len(CHANNELS))
SIZE = 44  # pixels, each a cell wide; the strides of Stable-Baselines3's CNN cover this exactly
SHAPE = (len(CHANNELS), SIZE, SIZE)
MIDDLE = SIZE // 2
BRIGHT, HALF = 255, 128
UNITS_PER_SHADE = 4.0  # of a floor's height
Eye = tuple[float, float, float, float, float]  # x, y, z, and the cosine and sine of the facing


class ImageTables(NamedTuple):
    """What image observations need of a map."""

    grid: np.ndarray
    centers: np.ndarray
    origin: np.ndarray
    cell_size: float
    landmarks: np.ndarray  # (cells,) shades


def make_image_tables(game_map: GameMap) -> ImageTables:
    landmarks = np.where(game_map.site >= 0, HALF, 0).astype(np.uint8)
    for cells in game_map.markers.values():
        landmarks[cells] = HALF
    return ImageTables(game_map.grid, game_map.centers, game_map.origin, float(game_map.cell_size), landmarks)


def belief_shades(density: np.ndarray) -> np.ndarray:
    """Convert a density to uint8 shades. The fourth root keeps one part in a million visible."""
    return (np.sqrt(np.sqrt(density.clip(0, 1))) * BRIGHT + 0.5).astype(np.uint8, order="C")


@kernel
def draw_team(
    tables: ImageTables,
    view: TeamView,
    shades: np.ndarray,
    games: np.ndarray,
    slots: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """Draw into the zeroed `out[k, slot]` for game `games[k]`; the team begins at slot `first`.

    The player stands at pixel (MIDDLE, MIDDLE) and faces up. The dead see black.
    """
    for k, game in enumerate(games):
        for slot in slots:
            mate, image = slot - first, out[k, slot]
            if view.alive[game, mate]:
                yaw, at = int(view.yaw[game, mate]) % 360, view.position[game, mate]
                eye = (at[0], at[1], at[2], COSINES[yaw], SINES[yaw])
                _draw_cells(image, tables, view.seen[game], shades[game], eye)
                _draw_points(image, tables, view, game, eye)


@part
def _draw_cells(
    image: np.ndarray, tables: ImageTables, seen: np.ndarray, shades: np.ndarray, eye: Eye
) -> None:
    x, y, z, cos, sin = eye
    x, y = (x - tables.origin[0]) / tables.cell_size, (y - tables.origin[1]) / tables.cell_size
    for row in range(SIZE):
        for pixel in range(SIZE):
            ahead, right = MIDDLE - row, pixel - MIDDLE
            ix, iy = math.floor(x + ahead * cos + right * sin), math.floor(y + ahead * sin - right * cos)
            cell = _nearest_floor(tables, ix, iy, z)
            if cell >= 0:
                rise = (tables.centers[cell, 2] - z) / UNITS_PER_SHADE
                image[FLOOR, row, pixel] = min(max(int(HALF + rise + 0.5), 1), BRIGHT)
                image[SEEN, row, pixel] = BRIGHT if has_bit(seen, cell) else 0
                image[BELIEF, row, pixel] = shades[cell] if len(shades) else 0
                image[LANDMARKS, row, pixel] = tables.landmarks[cell]


@part
def _nearest_floor(tables: ImageTables, ix: int, iy: int, z: float) -> int:
    nearest, least = -1, math.inf
    if 0 <= ix < tables.grid.shape[0] and 0 <= iy < tables.grid.shape[1]:
        for layer in range(tables.grid.shape[2]):
            cell = tables.grid[ix, iy, layer]
            if cell >= 0 and abs(tables.centers[cell, 2] - z) < least:
                nearest, least = cell, abs(tables.centers[cell, 2] - z)
    return nearest


@part
def _draw_points(image: np.ndarray, tables: ImageTables, view: TeamView, game: int, eye: Eye) -> None:
    for mate in range(view.alive.shape[1]):
        if view.alive[game, mate]:
            _mark(image[TEAMMATES], view.position[game, mate], tables.cell_size, eye)
    for sighting in range(view.sightings[game]):
        _mark(image[OPPONENTS], view.sighting_position[game, sighting], tables.cell_size, eye)
    if view.bomb_cell[game] >= 0:
        _mark(image[LANDMARKS], tables.centers[view.bomb_cell[game]], tables.cell_size, eye)


@part
def _mark(channel: np.ndarray, point: np.ndarray, cell_size: float, eye: Eye) -> None:
    x, y, _, cos, sin = eye
    dx, dy = (point[0] - x) / cell_size, (point[1] - y) / cell_size
    row = MIDDLE - math.floor(dx * cos + dy * sin + 0.5)
    pixel = MIDDLE + math.floor(dx * sin - dy * cos + 0.5)
    if 0 <= row < SIZE and 0 <= pixel < SIZE:
        channel[row, pixel] = BRIGHT

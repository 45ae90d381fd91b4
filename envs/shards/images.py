"""Egocentric top-down image observations for a CNN, drawn from a team's view and belief alone."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, kernel, part, u32
from ..._base.intrinsics import lowest_bit
from ...games.engine.actions import COSINES, SINES
from ...maps import GameMap
from ...senses import TeamView

CHANNELS = ("floor", "seen", "belief", "teammates", "opponents", "landmarks")
FLOOR, SEEN, BELIEF, TEAMMATES, OPPONENTS, LANDMARKS = range(len(CHANNELS))
SIZE = 44  # pixels, each a cell wide; the strides of Stable-Baselines3's CNN cover this exactly
SHAPE = (len(CHANNELS), SIZE, SIZE)
MIDDLE = SIZE // 2
_ROWS, _PIXELS = np.divmod(np.arange(SIZE**2, dtype=float), SIZE)
AHEAD, RIGHT = MIDDLE - _ROWS, _PIXELS - MIDDLE
BRIGHT, HALF = 255, 128
UNITS_PER_SHADE = 4.0  # of a floor's height
MARGIN = SIZE  # of empty columns around the map, beyond which no pixel lies
STACKED = -1
Eye = tuple[float, float, float, float, float]  # x, y, z, and the cosine and sine of the facing


class ImageTables(NamedTuple):
    """What image observations need of a map."""

    grid: np.ndarray
    columns: np.ndarray  # (nx, ny) with a MARGIN, flat: 1 + the one cell there, or 0, or STACKED
    centers: np.ndarray
    origin: np.ndarray
    cell_size: float
    landmarks: np.ndarray  # (cells,) shades
    heights: np.ndarray  # (1 + cells,)
    # Scratch, so each shard has tables of its own.
    colours: (
        np.ndarray
    )  # (1 + cells,) a byte for each of FLOOR (1), SEEN, BELIEF and LANDMARKS; 0 for no cell
    pixels: np.ndarray  # (SIZE * SIZE,) columns, and then their colours
    floors: np.ndarray  # (SIZE * SIZE,) heights


def make_image_tables(game_map: GameMap) -> ImageTables:
    landmarks = np.where(game_map.site >= 0, HALF, 0).astype(np.uint8)
    for cells in game_map.markers.values():
        landmarks[cells] = HALF
    grid = game_map.grid
    columns = np.where((grid >= 0).sum(axis=2) > 1, STACKED, 1 + grid.max(axis=2)).astype(np.int32)
    frame = (
        grid,
        np.pad(columns, MARGIN).ravel(),
        game_map.centers,
        game_map.origin,
        float(game_map.cell_size),
    )
    heights = np.pad(game_map.centers[:, 2], (1, 0))
    scratch = np.zeros(len(heights), "u4"), np.zeros(SIZE**2, "u4"), np.zeros(SIZE**2, "f4")
    return ImageTables(*frame, landmarks, heights, *scratch)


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
        _colour_cells(tables, view.seen[game], shades[game])
        for slot in slots:
            mate, image = slot - first, out[k, slot]
            if view.alive[game, mate]:
                yaw, at = int(view.yaw[game, mate]) % 360, view.position[game, mate]
                eye = (at[0], at[1], at[2], COSINES[yaw], SINES[yaw])
                _draw_cells(image, tables, eye)
                _draw_points(image, tables, view, game, eye)


@part
def _colour_cells(tables: ImageTables, seen: np.ndarray, shades: np.ndarray) -> None:
    colours = tables.colours[1:]
    for cell in range(len(colours)):
        colours[cell] = 1 | (shades[cell] if len(shades) else 0) << 16 | tables.landmarks[cell] << 24
    for word, left in enumerate(seen):
        while left:
            colours[64 * word + lowest_bit(left)] |= BRIGHT << 8
            left &= left - np.uint64(1)


@part
def _draw_cells(image: np.ndarray, tables: ImageTables, eye: Eye) -> None:
    """In three passes, of which the first and the last vectorise."""
    x, y, z, cos, sin = eye
    x, y = (x - tables.origin[0]) / tables.cell_size, (y - tables.origin[1]) / tables.cell_size
    pixels, floors, across = tables.pixels, tables.floors, tables.grid.shape[1] + 2 * MARGIN
    for at in range(len(pixels)):
        ahead, right = AHEAD[at], RIGHT[at]
        ix, iy = int(x + ahead * cos + right * sin + MARGIN), int(y + ahead * sin - right * cos + MARGIN)
        pixels[at] = ix * across + iy
    for at, column in enumerate(pixels):
        found = tables.columns[column]
        if found == STACKED:
            found = 1 + _nearest_floor(tables, column // across - MARGIN, column % across - MARGIN, z)
        pixels[at], floors[at] = tables.colours[u32(found)], tables.heights[u32(found)]
    for at in range(len(pixels)):
        shade = min(max((floors[at] - z) * f32(1 / UNITS_PER_SHADE) + f32(HALF + 0.5), f32(1)), f32(BRIGHT))
        image[FLOOR].flat[at] = int(shade) * (pixels[at] & 1)
    for byte, channel in enumerate((SEEN, BELIEF, LANDMARKS)):
        for at in range(len(pixels)):
            image[channel].flat[at] = pixels[at] >> 8 + 8 * byte & BRIGHT


@part
def _nearest_floor(tables: ImageTables, ix: int, iy: int, z: float) -> int:
    nearest, least = -1, math.inf
    for cell in tables.grid[ix, iy]:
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

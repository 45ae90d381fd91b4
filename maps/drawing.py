"""Maps from text drawings: one symbol is one cell, and north is up."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from .assembly import assemble, playable_cells, spawns_at, with_places, with_sites, with_spawns
from .drawing_text import Drawing, Tile, parse_drawing
from .former import former_hashes_of_drawn
from .game_map import GameMap
from .geometry import SKY
from .limits import check_size
from .sight_tables import with_sight


def draw_map(text: str, name: str | None = None) -> GameMap:
    """Build a map from a drawing, in which one symbol is one cell and north is up.

    Args:
        text: `#` is a wall, `.` floor and `+` low cover, which stops feet but not sight. `T` and `C` are
            spawns, `A` and `B` bomb sites, and any other letter or digit is floor listed in `markers`. Legend
            lines such as `m = place Market` give symbols other roles.
        name: the map's name, in place of any that the drawing gives.
    """
    source = name or "drawing"
    drawing = parse_drawing(text, source)
    return from_drawing(drawing, name or drawing.name or source, source)


def from_drawing(drawing: Drawing, name: str, source: str) -> GameMap:
    symbols = np.array([list(row) for row in reversed(drawing.rows)]).T  # [x, y]
    symbols = _fill_rooms(symbols, drawing.tiles)
    walkable = np.isin(symbols, [key for key, tile in drawing.tiles.items() if tile.walkable])
    opaque = np.isin(symbols, [key for key, tile in drawing.tiles.items() if tile.opaque])
    column = np.argwhere(walkable)
    if not len(column):
        raise InputError(f"{source}: the drawing has no floor. Draw it with dots.")
    check_size(len(column), walkable.size, source)

    height = np.zeros(len(column))
    kept, moves = playable_cells(column, height, _open_moves(walkable), np.ones(len(column)))
    notes = _check_cut_off(drawing, symbols, np.delete(column, kept, axis=0), source)
    column = np.ascontiguousarray(column[kept])
    game_map = assemble(name, drawing.cell_size, np.zeros(2), column, height[kept], moves)
    # One column is one symbol, and a ring of open ones lets rays reach the shoulders of those at the edge.
    spans = np.full((1, *np.add(opaque.shape, 2), 2), SKY, np.int16)
    spans[0, ~np.pad(opaque, 1), 0] = -SKY
    frame = np.array([-1, -1, 0, 1], np.float32) * np.float32(drawing.cell_size)
    game_map = with_sight(replace(game_map, spans=spans, span_frame=frame))

    tiles = [drawing.tiles[symbol] for symbol in symbols[tuple(column.T)]]
    spawns = {side: spawns_at(game_map, cells) for side, cells in _cells_by(tiles, "spawn").items()}
    game_map = with_spawns(with_sites(game_map, _cells_by(tiles, "site")), spawns)
    game_map = with_places(game_map, _cells_by(tiles, "place"))
    former = former_hashes_of_drawn(game_map, opaque)
    return replace(game_map, markers=_cells_by(tiles, "marker"), notes=notes, former_hashes=former)


def _fill_rooms(symbols: np.ndarray, tiles: dict[str, Tile]) -> np.ndarray:
    """Blanks that are walled in with some floor are floor too. Other blanks are outside the map."""
    if " " not in tiles:
        return symbols
    from scipy import ndimage

    region = ndimage.label(np.pad(symbols == " ", 1, constant_values=True))[0]
    floor = np.pad(np.isin(symbols, [key for key, tile in tiles.items() if tile.walkable]), 1)
    rooms = np.setdiff1d(region[ndimage.binary_dilation(floor)], (0, region[0, 0]))
    return np.where(np.isin(region[1:-1, 1:-1], rooms), ".", symbols)


def _cells_by(tiles: list[Tile], role: str) -> dict[Any, np.ndarray]:
    groups: dict[Any, list[int]] = {}
    for cell, tile in enumerate(tiles):
        if (value := getattr(tile, role)) is not None:
            groups.setdefault(value, []).append(cell)
    return {value: np.array(cells, np.int32) for value, cells in sorted(groups.items())}


def _open_moves(walkable: np.ndarray) -> np.ndarray:
    """Return the moves to the eight neighbours. A diagonal one may not cut a corner."""
    number = np.full(walkable.shape, -1)
    number[walkable] = np.arange(walkable.sum())
    number = np.pad(number, 1, constant_values=-1)
    x, y = np.nonzero(number >= 0)
    moves = []
    for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
        end = number[x + dx, y + dy]
        free = (end >= 0) & (number[x + dx, y] >= 0) & (number[x, y + dy] >= 0)
        moves.append(np.column_stack([number[x, y][free], end[free]]))
    one_way = np.concatenate(moves)
    return np.concatenate([one_way, one_way[:, ::-1]])


def _check_cut_off(drawing: Drawing, symbols: np.ndarray, lost: np.ndarray, source: str) -> tuple[str, ...]:
    """Plain floor that is walled off is left out with a note; anything more is a mistake."""
    for x, y in lost:
        symbol = str(symbols[x, y])
        if drawing.tiles[symbol] != Tile():
            raise InputError(
                f"{source}, line {drawing.lines[-1 - y]}: {symbol!r} is walled off from the rest "
                "of the map. Open a way to it with dots; a diagonal gap is too narrow."
            )
    if not len(lost):
        return ()
    line = drawing.lines[-1 - lost[:, 1].max()]
    return (f"Left out {len(lost)} floor cells that are walled off, the first on line {line}.",)

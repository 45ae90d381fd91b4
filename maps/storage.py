"""Opening a stored map. Kernels index its tables unchecked, so everything is checked here."""

from pathlib import Path

import numpy as np

from .._base.archives import load_arrays
from .._base.errors import InputError
from ..rounds.throws import GRENADES
from .footing import TILES
from .game_map import DISTRICTS, FORMAT_KIND, FORMAT_VERSION, ZONES, GameMap
from .sight import PATCHES


def read_stored_map(path: Path) -> GameMap:
    header, arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
    try:
        game_map = GameMap(
            name=str(header["name"]),
            cell_size=float(header["cell_size"]),
            place_names=tuple(map(str, header["place_names"])),
            site_names=tuple(map(str, header["site_names"])),
            markers={name: np.array(cells, np.int32) for name, cells in header["markers"].items()},
            notes=tuple(map(str, header["notes"])),
            built_from=tuple(map(str, header.get("built_from", ()))),
            former_hashes=tuple(map(str, header.get("former_hashes", ()))),
            **{"travel": arrays["distance"], **arrays},
        )
        whole = _is_consistent(game_map) and game_map.hash == header["hash"]
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError):
        whole = False
    if not whole:
        raise InputError(f"{path}: the stored map is damaged. Build it again.")
    return game_map


def _is_consistent(game_map: GameMap) -> bool:
    cells, spawns, zones = game_map.n_cells, len(game_map.spawns), len(game_map.zone_centers)
    width, depth, layers = game_map.grid.shape
    words, traced = (cells + 63) // 64, len(game_map.triangles) or len(game_map.spans)
    layout = (  # array, type, shape, and the half-open range of its values
        (game_map.origin, "f4", (2,), None),
        (game_map.centers, "f4", (cells, 3), None),
        (game_map.column, "i4", (cells, 2), (0, (width, depth))),
        (game_map.grid, "i4", (width, depth, layers), (-1, cells)),
        (game_map.moves, "i4", (len(game_map.moves), 2), (0, cells)),
        (game_map.exits, "i4", (cells, 3, 9), (-1, cells)),
        (game_map.distance, "u2", (cells, cells), None),
        (game_map.travel, "u2", (cells, cells), None),
        (game_map.sight, "u8", (cells, words), None),
        (game_map.in_view, "u8", (cells, PATCHES**2, words) if traced else (0, PATCHES**2, 0), None),
        (game_map.floor, "i1", (cells * bool(len(game_map.floor)), TILES, TILES), None),
        (game_map.triangles, "f4", (len(game_map.triangles), 3, 3), None),
        (game_map.spans, "i2", (*game_map.spans.shape[:3], 2), None),
        (game_map.span_frame, "f4", (4,), None),
        (game_map.lineups, "f4", (len(game_map.lineups), 8), None),
        (game_map.lineups[:, 0], "f4", (len(game_map.lineups),), (0, len(GRENADES))),
        (game_map.place, "i2", (cells,), (0, len(game_map.place_names))),
        (game_map.site, "i1", (cells,), (-1, len(game_map.site_names))),
        (game_map.spawns, "f4", (spawns, 4), None),
        (game_map.cut_off, "f4", (len(game_map.cut_off), 3), None),
        (game_map.spawn_side, "i1", (spawns,), (-1, 2)),
        (game_map.zone, "i2", (cells,), (0, min(zones, ZONES))),
        (game_map.zone_centers, "i4", (zones,), (0, cells)),
        (game_map.district, "i2", (zones,), (0, DISTRICTS)),
        *((marked, "i4", (len(marked),), (0, cells)) for marked in game_map.markers.values()),
    )
    for array, dtype, shape, bounds in layout:
        if array.dtype != dtype or array.shape != shape:
            return False
        if dtype == "f4" and not np.isfinite(array).all():
            return False
        if bounds and not ((array >= bounds[0]) & (array < bounds[1])).all():
            return False
    return min(game_map.cell_size, game_map.span_frame[3]) > 0 and bool((game_map.grid[..., 0] >= 0).any())

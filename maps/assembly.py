"""The last steps of every builder: order the cells, fill the tables, and add what play needs."""

from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from .game_map import ANY_SIDE, DISTRICTS, ZONES, GameMap
from .regions import compact_groups, compass_names, spread_places
from .walking import components, find_exits, moves_of, walking_tables

TEAM_SIZE = 5
SPAWN_OFFSETS = np.array([(0, 0), (-1, -1), (1, 1), (-1, 1), (1, -1)]) * 0.4  # in cells: a body apart
SPAWN_PLACES = ("T spawn", "CT spawn")
SPAWN_RADIUS = 3  # cells around a spawn that an invented place covers
LOOK_AHEAD = 4  # cells along the way at which a fresh player looks


def playable_cells(
    column: np.ndarray, height: np.ndarray, moves: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the heaviest set of cells that can all reach each other, in their final order.

    Returns the kept cells' old numbers, and the moves between them in the new numbers.
    """
    moves = moves_of(find_exits(column, height, moves))
    part = components(len(column), moves, "strong")
    kept = np.flatnonzero(part == np.bincount(part, weight).argmax())
    along = _hilbert_index(column[kept] - column[kept].min(axis=0))
    kept = kept[np.lexsort((height[kept], along))]
    number = np.full(len(column), -1)
    number[kept] = np.arange(len(kept))
    moves = number[moves]
    return kept, moves[(moves >= 0).all(axis=1)]


def assemble(
    name: str,
    cell_size: float,
    origin: np.ndarray,
    column: np.ndarray,
    height: np.ndarray,
    moves: np.ndarray,
) -> GameMap:
    """Make a map of cells that `playable_cells` chose, as yet with no sight, sites, spawns or real places."""
    centers = np.column_stack([origin + (column + 0.5) * cell_size, height]).astype(np.float32)
    exits = find_exits(column, height, moves)
    distance, travel = walking_tables(centers, exits, name)
    zone, zone_centers = compact_groups(distance, ZONES)
    district, _ = compact_groups(distance[zone_centers[:, None], zone_centers], DISTRICTS)
    return GameMap(
        name=name,
        cell_size=float(cell_size),
        origin=origin.astype(np.float32),
        centers=centers,
        column=np.ascontiguousarray(column, np.int32),
        grid=stack_columns(column, height),
        moves=moves_of(exits),
        exits=exits,
        distance=distance,
        travel=travel,
        sight=np.empty((len(column), 0), np.uint64),
        place=district[zone],
        place_names=tuple(compass_names(centers, district[zone])),
        site=np.full(len(column), -1, np.int8),
        site_names=(),
        spawns=np.empty((0, 4), np.float32),
        spawn_side=np.empty(0, np.int8),
        zone=zone,
        zone_centers=zone_centers,
        district=district,
    )


def stack_columns(column: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Return the grid of each column's cells, lowest first, with an empty column past the last."""
    order = np.lexsort((height, column[:, 1], column[:, 0]))
    shape = column.max(axis=0) + 2
    key = column[order, 0] * shape[1] + column[order, 1]
    layer = np.arange(len(key)) - np.searchsorted(key, key)
    grid = np.full((*shape, layer.max() + 1), -1, np.int32)
    grid[column[order, 0], column[order, 1], layer] = order
    return grid


def with_sites(game_map: GameMap, sites: dict[str, np.ndarray]) -> GameMap:
    """Mark each named set of cells as a bomb site, in the order of the names."""
    names = sorted(name for name, cells in sites.items() if len(cells))
    site = np.full(game_map.n_cells, -1, np.int8)
    for index, name in enumerate(names):
        site[sites[name]] = index
    for index, name in enumerate(names):
        if index not in site:
            raise InputError(
                f"The bomb site {name} lies wholly inside the site {names[site[sites[name][0]]]}. "
                "Put them further apart, or give them one name."
            )
    return replace(game_map, site=site, site_names=tuple(names))


def with_spawns(game_map: GameMap, spawns: dict[int, np.ndarray]) -> GameMap:
    """Add each side's (n, 4) spawns, with more inside their cells if a team would not fit."""
    rows, sides = [game_map.spawns], [game_map.spawn_side]
    for side, given in sorted(spawns.items()):
        if side != ANY_SIDE and 0 < len(given) < TEAM_SIZE:
            middles = np.column_stack([game_map.centers[game_map.locate(given[:, :3])], given[:, 3]])
            shifts = np.pad(SPAWN_OFFSETS * game_map.cell_size, ((0, 0), (0, 2)))
            given = np.concatenate([given, *(middles + shift for shift in shifts)])
            first = np.unique(given[:, :3], axis=0, return_index=True)[1]
            given = given[np.sort(first)[:TEAM_SIZE]]
        rows.append(given.astype(np.float32))
        sides.append(np.full(len(given), side, np.int8))
    return replace(game_map, spawns=np.concatenate(rows), spawn_side=np.concatenate(sides))


def spawns_at(game_map: GameMap, cells: np.ndarray) -> np.ndarray:
    """Make (n, 4) spawns in the middle of cells, each facing along the way to the heart of the map."""
    heart = game_map.distance[game_map.zone_centers].sum(axis=0).argmin()
    near = game_map.distance[cells] <= LOOK_AHEAD * game_map.cell_size
    ahead = np.where(near, game_map.travel[heart], np.inf).argmin(axis=1)
    dx, dy = (game_map.centers[ahead, :2] - game_map.centers[cells, :2]).astype(np.float64).T
    return np.column_stack([game_map.centers[cells], np.degrees(np.arctan2(dy, dx)).round()])


def with_places(game_map: GameMap, places: dict[str, np.ndarray]) -> GameMap:
    """Name the given cells, and the rest after the nearest. Call it after sites and spawns.

    With no places given, the compass names stay, and sites and spawns get their own.
    """
    label = np.full(game_map.n_cells, -1)
    names = [name for name, cells in places.items() if len(cells)]
    if not names:
        label, names = game_map.place.astype(int), list(game_map.place_names)
        places = _landmarks(game_map)
    for name, cells in places.items():
        if name not in names:
            names.append(name)
        label[cells] = names.index(name)
    label = spread_places(label, game_map.distance)
    used = sorted({names[index] for index in np.unique(label)}, key=str.casefold)
    number = np.array([used.index(name) if name in used else -1 for name in names], np.int16)
    return replace(game_map, place=number[label], place_names=tuple(used))


def _landmarks(game_map: GameMap) -> dict[str, np.ndarray]:
    places = {}
    for side, name in enumerate(SPAWN_PLACES):
        spawns = game_map.spawns[game_map.spawn_side == side, :3]
        if len(spawns):
            walk = game_map.distance[game_map.locate(spawns)].min(axis=0)
            places[name] = np.flatnonzero(walk <= SPAWN_RADIUS * game_map.cell_size)
    for index, name in enumerate(game_map.site_names):
        places[f"Site {name}"] = np.flatnonzero(game_map.site == index)
    return places


def _hilbert_index(column: np.ndarray) -> np.ndarray:
    """Return how far along a Hilbert curve each column lies."""
    x, y = column.astype(np.int64).T
    index = np.zeros(len(column), np.int64)
    for level in reversed(range(int(column.max()).bit_length())):
        right, top = x >> level & 1, y >> level & 1
        index = index * 4 + ((3 * right) ^ top)
        mirror = -(right & (1 - top))  # all ones in the lower right quarter
        x, y = np.where(top, x, y ^ mirror), np.where(top, y, x ^ mirror)
    return index

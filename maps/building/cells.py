"""Cutting fine ground into cells and moves, without opening holes in thin walls."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..._base.errors import InputError
from ..assembly import playable_cells
from ..footing import NO_FLOOR, TILES
from ..limits import check_size
from ..locating import REACH_ABOVE, REACH_BELOW
from ..walking import components, direction, find_exits, unique_pairs
from .ground import STEP_HEIGHT, Ground

FLOOR_GAP = 56.0  # floors of one column that are closer in height share a cell
SHIFTS = 4  # of the grid, tried along each axis


@dataclass(frozen=True)
class Cells:
    origin: np.ndarray  # (2,)
    column: np.ndarray  # (cells, 2)
    height: np.ndarray  # (cells,)
    moves: np.ndarray  # (moves, 2)
    floor: np.ndarray  # as in `GameMap`
    of_point: np.ndarray  # (points,) the cell of each point of the ground, or -1


@dataclass(frozen=True)
class _Patches:
    """The pieces of firm ground that hang together within one column."""

    of_point: np.ndarray  # -1 for points that are not firm or not in play
    column: np.ndarray
    height: np.ndarray
    weight: np.ndarray
    owner: np.ndarray  # the patch whose cell each one joins: itself, one in its column or one next door
    strayed: float  # the weight of the patches that had to go next door


def cut_cells(ground: Ground, cell_size: float, source: str) -> Cells:
    in_play = _reachable(ground)
    firm = in_play & ground.firm
    if not firm.any():
        raise InputError(f"{source}: there is no floor to stand on. Give rounds in which players move.")
    low = np.floor(ground.points[in_play, :2].min(axis=0) / cell_size - 1) * cell_size
    column = ((ground.points[firm, :2] - low) // cell_size).astype(np.intp)
    check_size(
        len(unique_pairs(column)), np.prod(np.ptp(ground.points[in_play, :2], axis=0) / cell_size), source
    )

    # Floor counts by its area, and as much again by its use.
    weight = firm * (1 + np.sqrt(ground.visits) / max(np.sqrt(ground.visits[firm]).mean(), 1e-9))
    links = np.concatenate([ground.paths, ground.steps])
    rise = np.abs(ground.points[links[:, 0], 2] - ground.points[links[:, 1], 2])
    flat = links[firm[links].all(axis=1) & (rise <= 1.5 * STEP_HEIGHT)]
    # Half shifts keep columns' edges off round coordinates, where walls hold players to the very unit.
    shifts = (np.indices((SHIFTS, SHIFTS)).reshape(2, -1).T + 0.5) * cell_size / SHIFTS
    tried = ((low + shift, _find_patches(ground, weight, flat, low + shift, cell_size)) for shift in shifts)
    origin, patches = min(tried, key=lambda pair: pair[1].strayed)

    heads, of_patch = np.unique(patches.owner, return_inverse=True)
    of_point = np.where(firm, of_patch[patches.of_point], -1)
    column, height = patches.column[heads], patches.height[heads]
    of_point, column, height = _place_air(
        ground, in_play & ~firm, of_point, column, height, origin, cell_size
    )

    walks = _moves_between(of_point[ground.paths], column)
    moves = np.concatenate([walks, walks[:, ::-1], _moves_between(of_point[ground.steps], column)])
    column, height, rims = _add_rims(ground, of_point, column, height, origin, cell_size)
    moves = np.concatenate([moves, rims, rims[:, ::-1]])
    moves = unique_pairs(np.concatenate([moves, _open_diagonals(column, height, moves)]))
    known = of_point >= 0
    kept, moves = playable_cells(
        column, height, moves, np.bincount(of_point[known], weight[known], len(column))
    )
    check_size(len(kept), 0, source)
    number = np.full(len(column) + 1, -1)
    number[kept] = np.arange(len(kept))
    of_point = number[of_point]
    floor = _tile_floors(ground, of_point, origin + column[kept] * cell_size, height[kept], cell_size)
    corner = column[kept].min(axis=0) - 1  # stray positions that came to nothing leave no empty grid
    return Cells(origin + corner * cell_size, column[kept] - corner, height[kept], moves, floor, of_point)


def _reachable(ground: Ground) -> np.ndarray:
    """Return the points where play goes on. Roofs and the tops of high boxes are in meshes, but not here."""
    if not len(ground.paths):
        return np.zeros(len(ground.points), bool)
    part = ground.parts()
    main = part == np.bincount(part, ground.firm + ground.visits).argmax()
    return main | (ground.visits > 0)


def _find_patches(
    ground: Ground, weight: np.ndarray, flat: np.ndarray, origin: np.ndarray, cell_size: float
) -> _Patches:
    at = ((ground.points[:, :2] - origin) // cell_size).astype(np.int64)
    key = (at[:, 0] << 32) + at[:, 1]
    within = key[flat[:, 0]] == key[flat[:, 1]]
    firm = np.flatnonzero(weight)
    _, first, label = np.unique(
        components(len(at), flat[within])[firm], return_index=True, return_inverse=True
    )
    of_point = np.full(len(at), -1)
    of_point[firm] = label
    mass = np.bincount(label, weight[firm])
    height = np.bincount(label, (weight * ground.points[:, 2])[firm]) / mass
    owner, strayed = _choose_owners(key[firm[first]], height, mass, unique_pairs(of_point[flat[~within]]))
    return _Patches(of_point, at[firm[first]], height, mass, owner, strayed)


def _choose_owners(
    key: np.ndarray, height: np.ndarray, mass: np.ndarray, touching: np.ndarray
) -> tuple[np.ndarray, float]:
    """The heaviest patch on each floor of a column makes a cell.

    A lighter one joins it if both touch a third patch. If not, a wall runs between them, and one
    cell for both would be a hole in it: the lighter joins its own neighbour in the next column.
    """
    beside: list[set[int]] = [set() for _ in key]
    for a, b in touching.tolist():
        beside[a].add(b)
        beside[b].add(a)
    owner, strays = np.arange(len(key)), []
    floors: dict[int, list[int]] = {}
    for patch in np.argsort(-mass, kind="stable").tolist():
        heads = floors.setdefault(key[patch], [])
        rivals = [head for head in heads if abs(height[head] - height[patch]) < FLOOR_GAP]
        friends = [head for head in rivals if beside[head] & beside[patch]]
        if not rivals:
            heads.append(patch)
        elif friends or not beside[patch]:
            owner[patch] = (friends or rivals)[0]
        else:
            owner[patch] = rivals[0]
            strays.append(patch)
    settled = set(range(len(key))) - set(strays)
    for patch in strays:
        hosts = beside[patch] & settled
        if hosts:
            owner[patch] = owner[max(sorted(hosts), key=lambda host: mass[host])]
    return owner, float(mass[strays].sum())


def _place_air(
    ground: Ground,
    air: np.ndarray,
    of_point: np.ndarray,
    column: np.ndarray,
    height: np.ndarray,
    origin: np.ndarray,
    cell_size: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each point in the air to a floor within reach, or else to a cell of its own.

    It takes the nearest firm point's cell where that is close, since its column's may be behind a wall.
    """
    from scipy.spatial import KDTree

    firm, aloft = np.flatnonzero(of_point >= 0), np.flatnonzero(air)
    aloft = aloft[np.argsort(ground.points[aloft, 2], kind="stable")]
    points, scale = ground.points[aloft], (1, 1, 0.2)
    nearest = firm[KDTree(ground.points[firm] * scale).query(points * scale)[1]]
    offset = points - ground.points[nearest]
    close = (
        (np.hypot(*offset[:, :2].T) <= 12) & (offset[:, 2] >= -STEP_HEIGHT) & (offset[:, 2] <= REACH_ABOVE)
    )
    at = ((points[:, :2] - origin) // cell_size).astype(np.int64)

    columns, heights = column.tolist(), height.tolist()
    floors = _floors_by_column(column)
    of_point = of_point.copy()
    for point, where, z, near in zip(
        aloft, at.tolist(), points[:, 2].tolist(), np.where(close, of_point[nearest], -1), strict=True
    ):
        stack = floors[tuple(where)]
        reached = [cell for cell in stack if -REACH_BELOW <= z - heights[cell] <= REACH_ABOVE]
        if not reached:
            stack.append(len(columns))
            columns.append(where)
            heights.append(z)
            of_point[point] = stack[-1]
        else:
            of_point[point] = near if near >= 0 else min(reached, key=lambda cell: abs(z - heights[cell]))
    return of_point, np.array(columns), np.array(heights)


def _add_rims(
    ground: Ground,
    of_point: np.ndarray,
    column: np.ndarray,
    height: np.ndarray,
    origin: np.ndarray,
    cell_size: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add cells where players hug a wall just past the mesh. Also returns pairs of a new and an old cell."""
    host = of_point[ground.footprint_point]
    at = ((ground.footprints[:, :2] - origin) // cell_size).astype(np.int64)
    aside = (host >= 0) & (np.abs(at - column[host]).max(axis=1) == 1)
    floors, columns, heights, rims = _floors_by_column(column), column.tolist(), height.tolist(), set()
    for where, z, cell in zip(
        at[aside].tolist(), ground.footprints[aside, 2].tolist(), host[aside], strict=True
    ):
        stack = floors[tuple(where)]
        reached = [other for other in stack if -FLOOR_GAP <= z - heights[other] <= REACH_ABOVE]
        if not reached:
            stack.append(len(columns))
            columns.append(where)
            heights.append(z)
            rims.add((stack[-1], cell))
    return np.array(columns), np.array(heights), np.array(sorted(rims), np.intp).reshape(-1, 2)


def _floors_by_column(column: np.ndarray) -> defaultdict[tuple[int, ...], list[int]]:
    floors = defaultdict(list)
    for cell, where in enumerate(column.tolist()):
        floors[tuple(where)].append(cell)
    return floors


def _moves_between(pairs: np.ndarray, column: np.ndarray) -> np.ndarray:
    pairs = unique_pairs(pairs[(pairs[:, 0] != pairs[:, 1]) & (pairs >= 0).all(axis=1)])
    return pairs[(np.abs(column[pairs[:, 0]] - column[pairs[:, 1]]) <= 1).all(axis=1)]


def _open_diagonals(column: np.ndarray, height: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Diagonal moves where both ways round the corner lead to the same cell."""
    level = np.vstack([find_exits(column, height, moves)[:, 0], np.full(9, -1)])
    found = []
    for across in (direction(-1, 0), direction(1, 0)):
        for along in (direction(0, -1), direction(0, 1)):
            end = level[level[:, across], along]
            start = np.flatnonzero((end >= 0) & (end == level[level[:, along], across]))
            found.append(np.column_stack([start, end[start]]))
    return np.concatenate(found)


def _tile_floors(
    ground: Ground, of_point: np.ndarray, corners: np.ndarray, height: np.ndarray, cell_size: float
) -> np.ndarray:
    """Give each tile the height of the mesh in it, or else of players' tracks.

    A cell with no such tile, as on a ladder, has those that its points in the air or footprints lie in.
    """
    from scipy.spatial import KDTree

    floor = np.full((len(height), TILES, TILES), NO_FLOOR, np.int8)

    def lay(points: np.ndarray, cells: np.ndarray, open_to: np.ndarray) -> None:
        at = ((points[:, :2] - corners[cells]) * TILES // cell_size).astype(np.intp)
        own = (cells >= 0) & ((at >= 0) & (at < TILES)).all(axis=1)
        tiles = np.ravel_multi_index((cells[own], *at[own].T), floor.shape)
        rise, count = (
            np.bincount(tiles, one, floor.size) for one in ((points[:, 2] - height[cells])[own], None)
        )
        new = ((count > 0) & (floor.ravel() == NO_FLOOR)).reshape(floor.shape) & open_to[:, None, None]
        floor[new] = np.clip(np.rint(rise[new.ravel()] / count[new.ravel()]), -127, 127)

    def bare() -> np.ndarray:
        return np.asarray((floor == NO_FLOOR).all(axis=(1, 2)))

    for points in (ground.firm & (ground.area >= 0), ground.firm):
        lay(ground.points[points], of_point[points], np.ones(len(floor), bool))
    lay(ground.points, of_point, bare())
    if bare().any() and len(ground.footprints):
        middles = np.column_stack([corners + cell_size / 2, height])[bare()]
        nearest = KDTree(middles).query(ground.footprints, p=np.inf)[1]
        near = np.abs(ground.footprints[:, 2] - middles[nearest, 2]) < FLOOR_GAP
        lay(ground.footprints[near], np.flatnonzero(bare())[nearest[near]], bare())
    floor[bare()] = 0
    return floor

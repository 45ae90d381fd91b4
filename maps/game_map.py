"""`GameMap`: the tables that everything else looks the world up in."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.archives import save_arrays
from .._base.compiled import f32
from .._base.errors import InputError
from .footing import TILES, Footing, make_footing
from .geometry import NO_SPANS, NO_TRIANGLES, Geometry, make_geometry
from .heights import on_floor
from .locating import REACH_ABOVE, REACH_BELOW, locate_points
from .sight import PATCHES, Sight, find_lines

if TYPE_CHECKING:
    from ..rounds import Round

FORMAT_KIND = "map"
FORMAT_VERSION = 2

ZONES = 64
DISTRICTS = 16
LEVEL, UP, DOWN = 0, 1, 2  # the second axis of `exits`
STAY = 4  # the own column, on the third axis of `exits`
ANY_SIDE = -1  # in `spawn_side`
SIDES = {
    **dict.fromkeys(("t", "terrorist", "terrorists", "2"), 0),
    **dict.fromkeys(("ct", "counterterrorist", "counterterrorists", "3"), 1),
    **dict.fromkeys(("", "any"), ANY_SIDE),
}

OPTIONAL = ("cut_off", "in_view", "floor", "triangles", "spans", "lineups")  # not stored when empty

LEAST_SHARE_ON_MAP = 0.8  # rounds of another map reach about half by chance
CHECKED_FRAMES = 40  # per round


@dataclass(frozen=True, eq=False, repr=False)
class GameMap:
    """A map as square cells, in layers where floors stack. Treat it as immutable.

    Positions and distances are in world units. Near cells have near numbers.

    Attributes:
        name: the map's name.
        cell_size: the side of a cell.
        origin: (2,) f4, the low corner of column (0, 0).
        centers: (cells, 3) f4, the middle of the column and the height of the floor.
        column: (cells, 2) i4, each cell's place in `grid`.
        grid: (nx, ny, layers) i4, each column's cells from the lowest up, then -1.
        moves: (moves, 2) i4, from and to.
        exits: (cells, 3, 9) i4, [cell, climb, (dx + 1) * 3 + dy + 1] -> cell or -1.
        distance: (cells, cells) u2, walking, with every move taken either way.
        travel: (cells, cells) u2, [goal, start], respecting one-way moves.
        sight: (cells, words) uint64, the cells that may be in line of sight from some part of each. Cell c is
            bit c & 63 of word c >> 6.
        place, place_names: (cells,) i2, and the names that it indexes.
        site, site_names: (cells,) i1, -1 outside the bomb sites, and the names that it indexes.
        spawns: (spawns, 4) f4, x, y, z and yaw in degrees.
        spawn_side: (spawns,) i1, 0 for T, 1 for CT, -1 for any side.
        zone: (cells,) i2, below 64.
        zone_centers: (zones,) i4 cells.
        district: (zones,) i2, below 16.
        markers: name -> i4 cells.
        notes: what the builder guessed, left out or lacked.
        built_from: the fingerprints of its rounds, on which nothing may be scored.
        cut_off: (points, 3) f4, ground that its rounds were played on, and that no walk joins to its cells.
        in_view: (cells, 16, words) uint64, the cells that are wholly in view from each 4 x 4 patch of a cell.
        floor: (cells, 8, 8) i1, the height of each tile of a cell above its centre, or -128 where it has no
            floor. It is empty if every cell is a flat square.
        triangles: (triangles, 3, 3) f4, the level's mesh, if that is its geometry.
        spans, span_frame: its geometry otherwise, as a grid of columns. A map with neither has only `sight`.
        lineups: (throws, 8) f4, the kind of grenade (0 smoke, 1 flash, 2 explosive, 3 fire), the x, y and z
            that it was thrown from, those at which it landed, and its seconds in flight.
        former_hashes: those that earlier releases gave this map, whose beliefs and bots it still takes.
    """

    name: str
    cell_size: float
    origin: np.ndarray
    centers: np.ndarray
    column: np.ndarray
    grid: np.ndarray
    moves: np.ndarray
    exits: np.ndarray
    distance: np.ndarray
    travel: np.ndarray
    sight: np.ndarray
    place: np.ndarray
    place_names: tuple[str, ...]
    site: np.ndarray
    site_names: tuple[str, ...]
    spawns: np.ndarray
    spawn_side: np.ndarray
    zone: np.ndarray
    zone_centers: np.ndarray
    district: np.ndarray
    markers: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    built_from: tuple[str, ...] = ()
    cut_off: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    in_view: np.ndarray = field(default_factory=lambda: np.zeros((0, PATCHES**2, 0), np.uint64))
    floor: np.ndarray = field(default_factory=lambda: np.zeros((0, TILES, TILES), np.int8))
    triangles: np.ndarray = field(default_factory=NO_TRIANGLES.copy)
    spans: np.ndarray = field(default_factory=NO_SPANS.copy)
    span_frame: np.ndarray = field(default_factory=lambda: np.ones(4, np.float32))
    lineups: np.ndarray = field(default_factory=lambda: np.zeros((0, 8), np.float32))
    former_hashes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"GameMap({self.name!r}, {self.n_cells} cells, hash {self.hash})"

    @property
    def n_cells(self) -> int:
        return len(self.centers)

    @cached_property
    def hash(self) -> str:
        """A hash of the geometry. Renaming the map or its places leaves it as it is."""
        traced = (self.floor, self.triangles, self.spans, self.span_frame, self.lineups)
        return hash_with(self, *traced if len(self.in_view) else (self.sight,))

    def has_hash(self, map_hash: str) -> bool:
        """Return whether a file that records `map_hash` was made on this map."""
        return map_hash == self.hash or map_hash in self.former_hashes

    @cached_property
    def footing(self) -> Footing:
        return make_footing(self.centers, self.cell_size, self.floor)

    @cached_property
    def geometry(self) -> Geometry:
        return make_geometry(self.spans, self.span_frame, self.triangles)

    @cached_property
    def lines(self) -> Sight:
        """All that the test of sight reads, as kernels take it."""
        in_view, patches = (self.in_view, PATCHES) if len(self.in_view) else (self.sight[:, None].copy(), 1)
        return Sight(self.sight, in_view, patches, self.centers, f32(self.cell_size), self.geometry)

    def locate(self, points: ArrayLike) -> np.ndarray:
        """Find the cell that each position stands in. A point off the map gets the nearest.

        Args:
            points: (..., 3) positions of feet, in world units.

        Returns:
            The cell numbers, of shape (...).
        """
        array = _as_points(points)
        flat = np.require(array.reshape(-1, 3), requirements=["C", "W"])
        cells = np.empty(len(flat), np.int32)
        locate_points(self.grid, self.centers, self.origin, self.cell_size, flat, cells)
        return cells.reshape(array.shape[:-1])

    def on_map(self, points: ArrayLike) -> np.ndarray:
        """Test whether each position is in a cell's square, and within reach of its floor.

        Args:
            points: (..., 3) positions of feet, in world units.

        Returns:
            A bool array of shape (...).
        """
        array = _as_points(points)
        column = np.floor((array[..., :2].astype(np.float64) - self.origin) / self.cell_size)
        inside = np.clip(column, 0, np.array(self.grid.shape[:2]) - 1).astype(np.intp)
        cells = self.grid[inside[..., 0], inside[..., 1]]
        above = array[..., 2:] - self.centers[cells, 2]
        reached = (cells >= 0) & (above >= -REACH_BELOW) & (above <= REACH_ABOVE)
        return (column == inside).all(axis=-1) & reached.any(axis=-1)

    def can_see(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """Test whether pairs of players have a line of sight, by their exact positions, as the game does.

        Args:
            a, b: (n, 3) positions of feet, in world units.

        Returns:
            A bool array of shape (n,).
        """
        cells = np.array(np.broadcast_arrays(*self._locate_pairs(a, b)))
        feet, lines = (
            np.array(np.broadcast_arrays(_as_points(a), _as_points(b))),
            np.empty(cells[0].size, bool),
        )
        find_lines(self.lines, feet.reshape(2, -1, 3), cells.reshape(2, -1), lines)
        return lines.reshape(cells.shape[1:])[()]

    def walk_distance(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """Measure the shortest walk between the cells of pairs of positions.

        Args:
            a, b: (n, 3) positions of feet, in world units.

        Returns:
            The (n,) distances, in world units.
        """
        return self.distance[self._locate_pairs(a, b)].astype(np.float64)

    def check_rounds(self, rounds: Iterable[Round]) -> None:
        """Raise `InputError` unless every match of `rounds` lies on this map."""
        landed: dict[tuple[str, str], list[np.ndarray]] = {}
        for played in rounds:
            frames = slice(None, None, max(len(played.time) // CHECKED_FRAMES, 1))
            points = on_floor(self, played).position[frames][played.alive[frames] & played.valid[frames]]
            landed.setdefault((played.match, played.map_name), []).append(self.on_map(points))
        for (match, map_name), parts in landed.items():
            on_map = np.concatenate(parts)
            if len(on_map) and on_map.mean() < LEAST_SHARE_ON_MAP:
                recorded = f" (recorded on {map_name})" if map_name else ""
                raise InputError(
                    f"The rounds of match {match}{recorded} do not lie on the map {self.name}: "
                    f"only {on_map.mean():.0%} of their positions land on it. Give the map that "
                    "they were played on, or make it with `fogstrike map build --rounds`."
                )

    def save(self, path: str | PathLike[str]) -> None:
        """Store the map in one file at `path`, which `load_map` opens."""
        values: dict[str, Any] = {item.name: getattr(self, item.name) for item in fields(self)}
        arrays = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
        header = {key: value for key, value in values.items() if key not in arrays}
        header["markers"] = {name: cells.tolist() for name, cells in self.markers.items()}
        header["hash"] = self.hash
        if np.array_equal(self.travel, self.distance):
            del arrays["travel"]
        arrays = {key: value for key, value in arrays.items() if len(value) or key not in OPTIONAL}
        save_arrays(path, FORMAT_KIND, FORMAT_VERSION, header, arrays)

    def _locate_pairs(self, a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.locate(a), self.locate(b)
        try:
            np.broadcast_shapes(first.shape, second.shape)
        except ValueError:
            raise InputError(
                f"Positions come in pairs, but the shapes are {np.shape(a)} and {np.shape(b)}."
            ) from None
        return first, second


def hash_with(game_map: GameMap, *walls: np.ndarray) -> str:
    """Return a hash of a map's cells, moves and sites, and of the arrays that stand for its `walls`."""
    digest = hashlib.sha256(repr(float(game_map.cell_size)).encode())
    for array in (game_map.centers, game_map.moves, *walls, game_map.site, game_map.zone):
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:16]


def _as_points(points: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(points, np.float32)
    except (TypeError, ValueError):
        raise InputError("Positions must be an array of numbers, with shape (..., 3).") from None
    if array.shape[-1:] != (3,):
        raise InputError(f"Positions must have shape (..., 3) for x, y and z, not {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError("Positions must be finite, but some are NaN or infinite.")
    return array

"""Whether a mesh of triangles is this map's, in world units and with z up."""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...rounds.settings import LENGTH_UNITS
from ..footing import NO_FLOOR, TILES, onto_floor
from ..game_map import LEVEL, GameMap
from ..geometry import blocked

WAIST, LEEWAY, ARM = 36.0, 32.0, 128.0  # world units: above the floor; about its height; out to a wall
NUDGE = np.array([2.0, 3.0, 0.0])
MOST_PROBES = 500  # of each kind
CLEARLY_MORE, LITTLE, MOST = 0.2, 0.3, 0.5  # shares of the probes
MOST_BLOCKED, FEW_MOVES = 0.05, 200  # a few moves may pass through a curtain or a door
# Each takes a row of world coordinates to the file's.
AXES = {
    "z up": np.eye(3),
    "y up": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "y up, left-handed": np.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0]]),
}
UNITS = ("units", "metres", "centimetres", "millimetres", "feet")
# Among so many, one may fit a few walls by chance. So these count only if most of the walls fit.
TURNS = [
    np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
]
SCALES = (0.01, 0.1, 0.5, 2.0, 10.0, 100.0)


class Fit(NamedTuple):
    """The share of each kind of probe that hits a triangle."""

    floors: float
    walls: float
    moves: float

    @property
    def score(self) -> float:
        return self.floors + self.walls - 4 * self.moves


def check_alignment(game_map: GameMap, source: str) -> None:
    """Refuse a mesh that is another map's, or that fits this one clearly better in other units or axes.

    One that fits has floors under the cells, walls where moves end, and nothing across a
    move. It need not have floors, nor all of its walls.
    """
    triangles, feet = game_map.triangles, _middles_of_floor(game_map)
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    within = ((low[:2] <= feet[:, :2]) & (feet[:, :2] <= high[:2])).all(axis=1).mean()
    if within > MOST and not ((low[2] - ARM <= feet[:, 2]) & (feet[:, 2] <= high[2] + LEEWAY)).any():
        raise InputError(f"{source}: the triangles lie above or below the map. Export them at its height.")
    geometry, probes = game_map.geometry, _probes(game_map, feet)

    def fit(frame: np.ndarray) -> Fit:
        """Players may stand in a wall's very plane, so each probe is nudged both ways."""
        floors, walls, moves = (
            [blocked(geometry, (one + off) @ frame) for off in (NUDGE, -NUDGE)] for one in probes
        )
        hits = np.any(floors, axis=0), np.any(walls, axis=0), np.all(moves, axis=0)
        return Fit(*(one.sum() / max(len(one), 1) for one in hits))

    def is_better(other: Fit) -> bool:
        return other.score > max(given.score, 0) + CLEARLY_MORE and other.walls > given.walls + CLEARLY_MORE

    fits = {(axes, unit): fit(AXES[axes] / LENGTH_UNITS[unit]) for axes in AXES for unit in UNITS}
    given = fits["z up", "units"]
    (axes, unit), best = max(fits.items(), key=lambda item: item[1].score)
    rare = [(turn, LENGTH_UNITS[unit]) for turn in TURNS for unit in UNITS[:3]]
    rare += [(turn, scale) for turn in AXES.values() for scale in SCALES]
    other, turn, factor = max(((fit(turn / by), turn, by) for turn, by in rare), key=lambda one: one[0].score)
    if is_better(other) and other.walls > MOST and other.score > best.score:
        names = ", ".join("-" * int(row.sum() < 0) + "xyz"[np.abs(row).argmax()] for row in turn)
        raise InputError(
            f"{source}: the triangles fit the map only with their axes taken as {names}, scaled by "
            f"{factor:.4g}. Export them again like that."
        )
    if is_better(best):
        scale = f", scaled by {LENGTH_UNITS[unit]:.4g}" * (unit != "units")
        raise InputError(
            f"{source}: the triangles seem to be in {unit} with {axes}, since only then do they fit the "
            f"map. Export them again with z up{scale}."
        )
    sides = triangles[:, 1:].astype(np.float64) - triangles[:, :1]
    has_floors = (
        np.abs(np.cross(sides[:, 0], sides[:, 1])[:, 2]).sum() / 2 > len(feet) * game_map.cell_size**2
    )
    if (
        not (any(given) or within >= 0.01)
        or (has_floors and max(given.floors, given.walls) < LITTLE)
        or given.moves > max(MOST_BLOCKED, FEW_MOVES / max(len(game_map.moves), 1))
    ):
        raise InputError(
            f"{source}: the triangles lie away from the map's floor, or across its ways. Give this map's "
            "mesh, in world units with z up."
        )


def _middles_of_floor(game_map: GameMap) -> np.ndarray:
    """Return (cells, 3) points as far inside each cell's floor as may be."""
    tiles, offsets = game_map.floor != NO_FLOOR, (np.indices((TILES, TILES)) + 0.5) / TILES - 0.5
    middles = np.einsum("cij,aij->ca", tiles, offsets) / tiles.sum(axis=(1, 2))[:, None] * game_map.cell_size
    points = game_map.centers + np.pad(middles, ((0, 0), (0, 1)))
    return onto_floor(game_map.footing, points, np.arange(game_map.n_cells)).astype(np.float64)


def _probes(game_map: GameMap, feet: np.ndarray) -> list[np.ndarray]:
    """Find segments (n, 2, 3): through the floor; out of cells where they have no exit; along moves."""
    up, waists = np.array([0.0, 0.0, 1.0]), feet + (0, 0, WAIST)
    ways = np.array([(-1, 0, 0), (0, -1, 0), (0, 1, 0), (1, 0, 0)])
    cells, way = np.nonzero(game_map.exits[:, LEVEL, 1::2] < 0)
    start, end = game_map.moves[np.abs(np.diff(feet[game_map.moves, 2])[:, 0]) < LEEWAY].T
    ends = (
        (feet + LEEWAY * up, feet - LEEWAY * up),
        (waists[cells], waists[cells] + (ARM + game_map.cell_size) * ways[way]),
        (waists[start], waists[end]),
    )
    return [np.stack(pair, axis=1)[:: len(pair[0]) // MOST_PROBES + 1] for pair in ends]

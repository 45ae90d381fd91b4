"""`MapTables`: what any player knows before a round, as kernels take it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ...maps import GameMap
from ...maps.footing import Spot
from ...maps.game_map import DISTRICTS
from ...maps.ground import Ground, make_ground, middle_cell, site_centres
from ...maps.sight import Sight
from .actions import COSINES, SINES
from .points import map_frame
from .rules import CommonRules
from .threats import find_entries
from .throws import Columns, Landing, LineUps, landing, make_columns, make_lineups


class MapTables(NamedTuple):
    """A map's geometry and landmarks, and how fast players cross it. A landmark is a cell, or -1."""

    ground: Ground
    sight: Sight
    columns: Columns
    lineups: LineUps
    frame: np.ndarray  # (2, 3) the map's middle, and the factors that scale it to [-1, 1]
    zone: np.ndarray  # (cells,)
    district: np.ndarray  # (cells,)
    zones: np.ndarray  # (zones,) the middle of each
    districts: np.ndarray  # (DISTRICTS,) likewise
    sites: np.ndarray  # (sites,) likewise
    spawns: np.ndarray  # (2,) the middle of T's and of CT's
    speeds: np.ndarray  # (weapon classes,) units a second
    top_speed: float
    step: float  # seconds
    fire_radius: float


def make_map_tables(game_map: GameMap, rules: CommonRules) -> MapTables:
    """The tables for one thread, since `ground` caches routes."""
    return MapTables(
        make_ground(game_map),
        game_map.lines,
        make_columns(game_map),
        make_lineups(game_map),
        map_frame(game_map),
        game_map.zone,
        game_map.district[game_map.zone],
        game_map.zone_centers,
        *_landmarks(game_map),
        np.array(rules.physics.speeds, np.float32),
        float(rules.physics.top_speed),
        float(rules.step),
        rules.physics.fire_radius,
    )


@lru_cache(maxsize=4)
def _landmarks(game_map: GameMap) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    districts = [np.flatnonzero(game_map.district[game_map.zone] == k) for k in range(DISTRICTS)]
    spawns = [game_map.locate(game_map.spawns[game_map.spawn_side == side, :3]) for side in range(2)]
    middles = [np.array([middle_cell(game_map, cells) for cells in one], "i4") for one in (districts, spawns)]
    return middles[0], site_centres(game_map).astype(np.int64), middles[1].astype(np.int64)


def entry_cells(game_map: GameMap, starts: np.ndarray) -> np.ndarray:
    """(cells, starts) where somebody who walks from each start to each cell comes into that cell's sight."""
    entries, scratch = (
        np.empty((game_map.n_cells, len(starts)), np.int32),
        np.empty((2, game_map.n_cells), "i4"),
    )
    find_entries(make_ground(game_map), game_map.sight, starts.astype(np.int32), entries, scratch)
    return entries


@part
def landing_after(tables: MapTables, use: int, start: Spot, yaw: float) -> Landing:
    """Foresee the throw `use`, by a player whose move and turn end at `start`, facing `yaw` degrees."""
    facing, footing = math.floor(yaw + 0.5) % 360, tables.ground.footing
    return landing(tables.lineups, tables.columns, footing, use, start, COSINES[facing], SINES[facing])

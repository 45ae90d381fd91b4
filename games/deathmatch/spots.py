"""Where a deathmatch's spawns and pick-ups are: as the map says, or else spread over it."""

from __future__ import annotations

from itertools import cycle
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...maps.assembly import spawns_at
from ...maps.footing import onto_floor
from ...maps.game_map import ANY_SIDE
from ..engine.state import RIFLE, SMG, SNIPER

HEALTH = 0  # the other kinds of pick-up have their weapon class's number
PICKUP_KINDS = {"health": HEALTH, "smg": SMG, "rifle": RIFLE, "sniper": SNIPER}
MAX_PICKUPS, MAX_SPAWNS = 24, 64
CELLS_PER_PLACE, FEWEST_PLACES, MOST_PLACES = 45, 5, 16  # where the map marks none
_MARKERS = {name: (kind,) for name, kind in PICKUP_KINDS.items()} | {
    "shotgun": (SMG,),
    "weapon": (RIFLE, SMG, SNIPER),
}
_IN_TURN = (RIFLE, HEALTH, SMG, SNIPER, HEALTH)


class Spots(NamedTuple):
    spawns: np.ndarray  # (spawns, 4)
    spawn_cells: np.ndarray  # (spawns,)
    cells: np.ndarray  # (pick-ups,)
    kinds: np.ndarray  # (pick-ups,) values of PICKUP_KINDS


def find_spots(game_map: GameMap) -> Spots:
    count = min(max(game_map.n_cells // CELLS_PER_PLACE, FEWEST_PLACES), MOST_PLACES)
    spawns = game_map.spawns[game_map.spawn_side == ANY_SIDE][:MAX_SPAWNS]
    if len(spawns) < 2:
        spawns = spawns_at(game_map, _spread(game_map, count, game_map.zone_centers[:0])).astype(np.float32)
    spawn_cells = game_map.locate(spawns[:, :3])
    spawns[:, :3] = onto_floor(game_map.footing, spawns[:, :3], spawn_cells)
    pickups = _marked(game_map) or list(zip(_spread(game_map, count, spawn_cells), cycle(_IN_TURN)))
    cells, kinds = np.array(pickups, np.int64).reshape(-1, 2).T
    return Spots(np.ascontiguousarray(spawns), spawn_cells, cells.copy(), kinds.copy())


def pickup_names(spots: Spots) -> tuple[str, ...]:
    names = {kind: name for name, kind in PICKUP_KINDS.items()}
    return tuple(names[kind] for kind in spots.kinds.tolist())


def _marked(game_map: GameMap) -> list[tuple[int, int]]:
    pickups = [
        pickup
        for name, cells in game_map.markers.items()
        for pickup in zip(cells.tolist(), cycle(_MARKERS.get(name.lower(), ())))
    ]
    if len(pickups) > MAX_PICKUPS:
        raise InputError(
            f"The map {game_map.name} marks {len(pickups)} pick-ups; deathmatch takes {MAX_PICKUPS}. "
            "Remove some."
        )
    return pickups


def _spread(game_map: GameMap, count: int, taken: np.ndarray) -> np.ndarray:
    """Choose up to `count` zone centres by farthest-point sampling, away from the cells `taken`."""
    candidates = game_map.zone_centers
    gap = game_map.distance[np.ix_(taken, candidates)].min(axis=0, initial=np.iinfo(np.uint16).max)
    chosen: list[int] = []
    while len(chosen) < count and gap.any():
        chosen.append(candidates[gap.argmax()])
        gap = np.minimum(gap, game_map.distance[chosen[-1], candidates])
    return np.array(chosen, np.int32)

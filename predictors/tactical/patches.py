"""Look-up tables that relate the patches of a `Motion` to the map's cells and zones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maps import GameMap
from ...maps.game_map import ZONES
from .motion import Motion

NEAR = 60.0  # world units; `PatchTables.near` falls by a factor of e with each such walk


class PatchTables(NamedTuple):
    """Where each patch is, what it belongs to, and the tables of the map that the kernels read."""

    near: np.ndarray  # (patches, patches) f4, exp(-walking distance / NEAR)
    middle: np.ndarray  # (3, patches) f4, the mean position of the players in it
    patch_zone: np.ndarray  # (patches,) u2
    patch_area: np.ndarray  # (patches,) f4, as a share of the zone's
    state_patch: np.ndarray  # (states,) u2
    zone_first_state: np.ndarray  # (ZONES + 1,) u4
    site_cell: np.ndarray  # (sites,) i4, the middle of each bomb site
    sight: np.ndarray  # (cells, words) u8, the map's bit sets of the cells in sight of each
    zone: np.ndarray  # (cells,) the zone of each
    grid: np.ndarray  # these four are the map's too
    centers: np.ndarray
    origin: np.ndarray
    cell_size: float


def patch_tables(game_map: GameMap, motion: Motion) -> PatchTables:
    walk = game_map.distance[np.ix_(motion.center, motion.center)]
    state_patch = np.repeat(np.arange(len(walk)), np.diff(motion.first_state))
    patch_zone = game_map.zone[motion.center]
    middle = [np.bincount(motion.patch, motion.share * axis) for axis in game_map.centers.T]
    return PatchTables(
        near=np.exp(-np.minimum(walk / NEAR, 20)).astype(np.float32),
        middle=np.array(middle, np.float32),
        patch_zone=patch_zone.astype(np.uint16),
        patch_area=(np.bincount(motion.patch) / np.bincount(game_map.zone)[patch_zone]).astype(np.float32),
        state_patch=state_patch.astype(np.uint16),
        zone_first_state=np.searchsorted(patch_zone[state_patch], np.arange(ZONES + 1)).astype(np.uint32),
        site_cell=np.array(
            [_middle_cell(game_map, site) for site in range(len(game_map.site_names))], np.int32
        ),
        sight=game_map.sight,
        zone=game_map.zone,
        grid=game_map.grid,
        centers=game_map.centers,
        origin=game_map.origin,
        cell_size=float(game_map.cell_size),
    )


def _middle_cell(game_map: GameMap, site: int) -> int:
    return int(game_map.distance[game_map.site == site].sum(axis=0).argmin())

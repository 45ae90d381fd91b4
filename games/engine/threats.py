"""A belief as observation features: the directions from which opponents may appear, and where they are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import f32, i64, kernel, part, pinned, u32
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...maps.ground import Ground, next_hop, site_centres
from ...senses.view import TeamView
from .actions import COSINES, SINES
from .observation import BELIEF, PLACES, SECTORS, THREAT
from .points import SITES

NEAREST_ZONES = 24
BELIEF_END = BELIEF.stop
WATCHED_ANGLE = 34  # degrees to either side of a sector's middle
APPROACH = 600.0  # a zone counts 1/e if its opponents must walk this far to come into view
SITE_REACH = 1200.0
SECTOR_OF = ((np.arange(720) * SECTORS + 180) // 360 % SECTORS).astype(np.uint8)


class Threats(NamedTuple):
    """For each cell, the NEAREST_ZONES zones from which an opponent would come into view soonest."""

    zone: np.ndarray  # (cells, NEAREST_ZONES)
    weight: np.ndarray  # likewise: exp(-walk until in view / APPROACH)
    bearing: np.ndarray  # likewise: whole degrees, to where they would appear
    district: np.ndarray  # (ZONES,)
    sites: np.ndarray  # (SITES, ZONES) each zone's weight at each site
    scratch: np.ndarray  # (2, NEAREST_ZONES)


def make_threats(game_map: GameMap, ground: Ground) -> Threats:
    zones = game_map.zone_centers
    entries = np.empty((game_map.n_cells, len(zones)), np.int32)
    find_entries(ground, game_map.sight, zones, entries, np.empty((2, game_map.n_cells), np.int32))
    offset = game_map.centers[entries] - game_map.centers[:, None]
    weight, bearing = np.zeros((2, game_map.n_cells, ZONES), np.float32)
    weight[:, : len(zones)] = np.exp(game_map.travel[entries, zones] / -APPROACH) * offset.any(axis=-1)
    bearing[:, : len(zones)] = np.degrees(np.arctan2(offset[..., 1], offset[..., 0])).round() % 360
    nearest = np.argsort(-weight, axis=1, kind="stable")[:, :NEAREST_ZONES]
    sites = np.zeros((SITES, ZONES), np.float32)
    near_sites = site_weights(game_map)[:SITES, zones]
    sites[: len(near_sites), : len(zones)] = near_sites
    return Threats(
        zone=nearest.astype(np.uint8),
        weight=np.take_along_axis(weight, nearest, axis=1),
        bearing=np.take_along_axis(bearing, nearest, axis=1).astype(np.uint16),
        district=np.pad(game_map.district, (0, ZONES - len(zones))).astype(np.uint8),
        sites=sites,
        scratch=np.zeros((2, NEAREST_ZONES), np.float32),
    )


def site_weights(game_map: GameMap) -> np.ndarray:
    """Return (sites, cells): how much an opponent in each cell counts as being at each site."""
    return np.exp(game_map.travel[site_centres(game_map)] / -SITE_REACH).astype(np.float32)


@kernel
def find_entries(
    ground: Ground, sight: np.ndarray, zones: np.ndarray, entries: np.ndarray, scratch: np.ndarray
) -> None:
    """Fill `entries`, (cells, zones): where a walker from the zone first enters the cell's view.

    This is Hladky's section 7.3. `scratch` is (2, cells).
    """
    for cell in range(len(entries)):
        for other in range(len(entries)):
            scratch[0, other] = other if sight[cell, other >> 6] & bit(other) else -1
        for zone in range(len(zones)):
            at, walked = i64(zones[zone]), 0
            while scratch[0, at] < 0 and walked < len(entries):
                scratch[1, walked] = at
                at, walked = next_hop(ground, at, cell)[0], walked + 1
            entries[cell, zone] = max(scratch[0, at], 0)
            for passed in range(walked):
                scratch[0, scratch[1, passed]] = entries[cell, zone]


@pinned
def observe_belief(
    threats: Threats, view: TeamView, mass: np.ndarray, games: np.ndarray, first: int, out: np.ndarray
) -> None:
    """Fill the belief's blocks of `out[k, first:]`, for game `games[k]`, from `mass` (games, ZONES)."""
    for k in range(len(games)):
        game, filled = u32(games[k]), -1
        for mate in range(view.alive.shape[1]):
            if not view.alive[game, mate]:
                continue
            row = out[k, u32(first + mate)]
            for feature in range(THREAT, BELIEF_END):
                row[feature] = 0.0
            yaw = u32(view.yaw[game, mate])
            _put_threat(row, threats, u32(view.cell[game, mate]), yaw, mass[game])
            if filled < 0:
                filled = first + mate
                _put_places(row, threats, mass[game])
            else:
                for feature in range(PLACES, BELIEF_END):
                    row[feature] = out[k, u32(filled), feature]


@part
def _squash(mass: float) -> float:
    """Map an expected number of opponents into [0, 1)."""
    return mass / (abs(mass) + f32(1.0))


@part
def _put_places(row: np.ndarray, threats: Threats, mass: np.ndarray) -> None:
    for site in range(SITES):
        total = f32(0.0)
        for zone in range(ZONES):
            total += mass[zone] * threats.sites[site, zone]
        row[PLACES + site] = total
    for zone in range(ZONES):
        row[u32(PLACES + SITES + threats.district[zone])] += mass[zone]
    for feature in range(PLACES, BELIEF_END):
        row[feature] = _squash(row[feature])


@part
def _put_threat(row: np.ndarray, threats: Threats, cell: int, yaw: int, mass: np.ndarray) -> None:
    """Write each sector's threat, and the mean direction and the mass around the most threatening one."""
    for k in range(NEAREST_ZONES):
        angle = u32(threats.bearing[cell, k] + 360 - yaw)
        weight = threats.weight[cell, k] * mass[threats.zone[cell, k]]
        threats.scratch[0, k], threats.scratch[1, k] = weight, f32(angle)
        row[u32(THREAT + SECTOR_OF[angle])] += weight
    best, most = 0, f32(0.0)
    for sector in range(SECTORS):
        sides = row[THREAT + (sector + 1) % SECTORS] + row[THREAT + (sector + SECTORS - 1) % SECTORS]
        total = row[THREAT + sector] + f32(0.7) * sides
        best, most = sector if total > most else best, max(total, most)
    middle, near, moment = f32(best * 360 / SECTORS), f32(0.0), f32(0.0)
    for k in range(NEAREST_ZONES):
        offset = threats.scratch[1, k] - middle
        offset -= f32(360.0) * np.rint(offset * f32(1 / 360))
        weight = threats.scratch[0, k] if abs(offset) <= f32(WATCHED_ANGLE) else f32(0.0)
        near, moment = near + weight, moment + weight * offset
    if near > 0:
        direction = u32(middle + moment / near + f32(360.5)) % u32(360)
        row[THREAT + SECTORS], row[THREAT + SECTORS + 1] = COSINES[direction], SINES[direction]
        row[THREAT + SECTORS + 2] = _squash(near)
    for sector in range(SECTORS):
        row[THREAT + sector] = _squash(row[THREAT + sector])

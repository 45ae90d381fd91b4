"""A belief, summed up for a policy: from which direction opponents may come into view, and where they are."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import kernel, part
from ..maps import GameMap
from ..maps.game_map import DISTRICTS, ZONES
from ..senses.view import TeamView
from .actions import COSINES, SINES
from .ground import Ground, next_hop, site_centres
from .observation import OBJECTIVES, PLACES, SECTORS, SITES, THREAT, F

NEAREST_ZONES = 24
APPROACH = 600.0  # a zone counts 1/e if its opponents must walk this far to come into view
SITE_REACH = 1200.0
SECTOR_OF = ((np.arange(720) * SECTORS + 180) // 360 % SECTORS).astype(np.uint8)

APPROACHES = np.dtype([("weight", "f4"), ("bearing", "u2"), ("zone", "u2")], align=True)


class Threats(NamedTuple):
    approaches: np.ndarray  # (cells, NEAREST_ZONES) APPROACHES
    places: np.ndarray  # (ZONES, SITES + DISTRICTS) each zone's weight in each place


def make_threats(game_map: GameMap, ground: Ground) -> Threats:
    zones = game_map.zone_centers
    entries = np.empty((game_map.n_cells, len(zones)), np.int32)
    _find_entries(ground, game_map.sight, zones, entries, np.empty((2, game_map.n_cells), np.int32))
    offset = game_map.centers[entries] - game_map.centers[:, None]
    table = np.zeros((game_map.n_cells, ZONES), APPROACHES)
    table["zone"] = np.arange(ZONES)
    table["weight"][:, : len(zones)] = np.exp(game_map.travel[entries, zones] / -APPROACH) * offset.any(
        axis=-1
    )
    table["bearing"][:, : len(zones)] = np.degrees(np.arctan2(offset[..., 1], offset[..., 0])).round() % 360
    nearest = np.argsort(-table["weight"], axis=1, kind="stable")[:, :NEAREST_ZONES]
    places = np.zeros((ZONES, SITES + DISTRICTS), np.float32)
    places[np.arange(len(zones)), SITES + game_map.district] = 1.0
    for site, centre in enumerate(site_centres(game_map)[:SITES]):
        places[: len(zones), site] = np.exp(game_map.travel[centre, zones] / -SITE_REACH)
    return Threats(np.ascontiguousarray(np.take_along_axis(table, nearest, axis=1)), places)


@kernel
def _find_entries(
    ground: Ground, sight: np.ndarray, zones: np.ndarray, entries: np.ndarray, scratch: np.ndarray
) -> None:
    """Where someone who walks from each zone to each cell first comes into its sight (Hladky 7.3)."""
    for cell in range(len(entries)):
        for other in range(len(entries)):
            scratch[0, other] = other if sight[cell, other >> 6] & bit(other) else -1
        for zone in range(len(zones)):
            at, walked = np.int64(zones[zone]), 0
            while scratch[0, at] < 0 and walked < len(entries):
                scratch[1, walked] = at
                at, walked = next_hop(ground, at, cell)[0], walked + 1
            entries[cell, zone] = max(scratch[0, at], 0)
            for passed in range(walked):
                scratch[0, scratch[1, passed]] = entries[cell, zone]


@kernel
def observe_belief(
    threats: Threats, view: TeamView, mass: np.ndarray, games: np.ndarray, first: int, out: np.ndarray
) -> None:
    """Fill the belief's blocks of `out[k, first:]`, for game `games[k]`, from `mass` (games, ZONES)."""
    for k, game in enumerate(games):
        filled = -1
        for mate in range(view.alive.shape[1]):
            if not view.alive[game, mate]:
                continue
            row = out[k, first + mate]
            for feature in range(THREAT, OBJECTIVES):
                row[feature] = 0.0
            _put_threat(row, threats.approaches, view.cell[game, mate], int(view.yaw[game, mate]), mass[game])
            if filled < 0:
                filled = first + mate
                _put_places(row, threats.places, mass[game])
            for feature in range(PLACES, OBJECTIVES):
                row[feature] = out[k, filled, feature]


@part
def _squash(mass: float) -> float:
    return max(mass, F(0.0)) / (abs(mass) + F(1.0))


@part
def _put_places(row: np.ndarray, places: np.ndarray, mass: np.ndarray) -> None:
    for zone in range(ZONES):
        for place in range(SITES + DISTRICTS):
            row[PLACES + place] += mass[zone] * places[zone, place]
    for feature in range(PLACES, OBJECTIVES):
        row[feature] = _squash(row[feature])


@part
def _put_threat(row: np.ndarray, approaches: np.ndarray, cell: int, yaw: int, mass: np.ndarray) -> None:
    """Threat by sector, then the mean direction and the mass of the three sectors that hold most."""
    for k in range(NEAREST_ZONES):
        approach = approaches[cell, k]
        row[THREAT + SECTOR_OF[approach.bearing + 360 - yaw]] += approach.weight * mass[approach.zone]
    best, most = 0, F(0.0)
    for sector in range(SECTORS):
        sides = row[THREAT + (sector + 1) % SECTORS] + row[THREAT + (sector + SECTORS - 1) % SECTORS]
        total = row[THREAT + sector] + F(0.7) * sides
        if total > most:
            best, most = sector, total
    ahead = left = F(0.0)
    for k in range(NEAREST_ZONES):
        approach = approaches[cell, k]
        angle = approach.bearing + 360 - yaw
        near = (SECTOR_OF[angle] + 1 + SECTORS - best) % SECTORS <= 2
        weight = approach.weight * mass[approach.zone] * F(near)
        angle -= 360 * (angle >= 360)
        ahead, left = ahead + weight * COSINES[angle], left + weight * SINES[angle]
    length = math.sqrt(ahead * ahead + left * left) * F(1.00001) + F(1e-12)
    row[THREAT + SECTORS], row[THREAT + SECTORS + 1] = ahead / length, left / length
    row[THREAT + SECTORS + 2] = _squash(most)
    for sector in range(SECTORS):
        row[THREAT + sector] = _squash(row[THREAT + sector])

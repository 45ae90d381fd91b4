"""Where a choice's target is, by the map and the side's own knowledge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit, has_bit
from ..._base.compiled import i64, part
from ...maps import GameMap
from ...maps.game_map import LEVEL
from ...maps.ground import Ground, middle_cell, site_centres
from ...maps.sight import in_line
from ...senses.view import TeamView, own_spot, sighted_spot
from ..engine.actions import COSINES, SINES
from ..engine.map_tables import MapTables, entry_cells, make_map_tables
from ..engine.points import SITES, distance_of
from ..engine.reading import COS, DISTANCE, SIN, SOUND
from ..engine.routes import Pose, bearing_of
from ..engine.rules import CommonRules
from ..engine.throws import cell_at
from . import choices
from .choices import CHOICE, FIRST_PLACE, FIRST_SITE, list_choices, needs_of

NEARBY = 1000.0  # a zone this far off counts half, towards being the likeliest


class ControlTables(NamedTuple):
    """What one side's controller needs of the map and the rules, computed once."""

    choices: np.ndarray  # (choices,) CHOICE
    needs: np.ndarray  # (choices,) as `needs_of` gives them
    routes: np.ndarray  # the columns of those that are followed as observed
    map: MapTables
    places: np.ndarray  # the middle cell of each district and site, or -1
    their_spawn: int  # or -1
    area: np.ndarray  # (cells,) each one's site or else zone, as a column of `corners`
    corners: np.ndarray  # (cells, areas) where somebody who walks from the area comes into the cell's sight
    work: int  # the column of the progress of a plant or defuse, or -1


def make_control_tables(
    game_map: GameMap, rules: CommonRules, features: Sequence[str], side: int
) -> ControlTables:
    tables, listed = make_map_tables(game_map, rules), list(list_choices(features).values())
    # The route cache needs room for the paths from everywhere to every district.
    ground = tables.ground._replace(routes=np.full(1 << 18, -1, np.int64))
    theirs = (game_map.spawn_side >= 0) & (game_map.spawn_side != side)
    places = np.array([*tables.districts, *tables.sites, *[-1] * SITES], np.int64)
    routes = sorted({target for kind, target, _ in listed if kind == choices.FOLLOW_ROUTE})
    return ControlTables(
        choices=np.array(listed, CHOICE),
        needs=np.array([needs_of(kind, target, places, routes) for kind, target, _ in listed], np.int32),
        routes=np.array(routes, np.int64),
        map=tables._replace(ground=ground),
        places=places,
        their_spawn=middle_cell(game_map, game_map.locate(game_map.spawns[theirs, :3])),
        area=np.where(
            game_map.site >= 0, game_map.site.astype(int) + len(game_map.zone_centers), game_map.zone
        ),
        corners=_corners(game_map),
        work=features.index("objectives.work") if "objectives.work" in features else -1,
    )


@lru_cache(maxsize=4)
def _corners(game_map: GameMap) -> np.ndarray:
    return entry_cells(game_map, np.concatenate([game_map.zone_centers, site_centres(game_map)]))


@part
def pose_of(view: TeamView, game: int, mate: int) -> Pose:
    yaw, position = int(view.yaw[game, mate] + 360.5) % 360, view.position[game, mate]
    return position[0], position[1], i64(view.cell[game, mate]), COSINES[yaw], SINES[yaw]


@part
def corner_of(tables: ControlTables, cell: int, theirs: int) -> int:
    """Return the cell to watch from `cell`, where somebody at the cell `theirs` would appear."""
    return (
        theirs
        if has_bit(tables.map.sight.table[cell], theirs)
        else i64(tables.corners[cell, tables.area[theirs]])
    )


@part
def aim_target(tables: ControlTables, view: TeamView, game: int, mate: int) -> int:
    """Return the sighting nearest to the crosshair, or -1. One that needs a turn to be seen comes last."""
    best, least = -1, math.inf
    for slot in range(view.sightings[game]):
        own = view.sighting_viewers[game, slot] & bit(mate) != 0
        if own or in_line(tables.map.sight, own_spot(view, game, mate), sighted_spot(view, game, slot)):
            point = view.sighting_position[game, slot]
            turn = abs(bearing_of(pose_of(view, game, mate), point[0], point[1])) + 360.0 * (not own)
            if turn < least:
                best, least = slot, turn
    return best


@part
def cover_from(ground: Ground, seen: np.ndarray, cell: int, x: float, y: float) -> int:
    """Return the cell nearest to (x, y), within two moves of `cell` and outside the bit set `seen`, or -1."""
    best, least = -1, math.inf
    for first in ground.exits[cell, LEVEL]:
        for way in range(ground.exits.shape[2] if first >= 0 else 0):
            other = ground.exits[first, LEVEL, way]
            if other >= 0 and not has_bit(seen, other):
                distance = math.hypot(ground.centers[other, 0] - x, ground.centers[other, 1] - y)
                if distance < least:
                    best, least = other, distance
    return best


@part
def has_cover(tables: ControlTables, view: TeamView, game: int, mate: int, slot: int) -> bool:
    """Return whether `cover_from` would find a cell hidden from the sighting `slot`."""
    seen, exits = tables.map.sight.table[view.sighting_cell[game, slot]], tables.map.ground.exits
    for first in exits[view.cell[game, mate], LEVEL]:
        for way in range(exits.shape[2] if first >= 0 else 0):
            if exits[first, LEVEL, way] >= 0 and not has_bit(seen, exits[first, LEVEL, way]):
                return True
    return False


@part
def cell_of(
    target: int,
    tables: ControlTables,
    view: TeamView,
    game: int,
    mate: int,
    row: np.ndarray,
    mass: np.ndarray,
) -> int:
    """Return the cell of a legal choice's target. `mass` is the belief, (games, zones)."""
    cell = i64(view.cell[game, mate])
    if target >= FIRST_PLACE:
        return tables.places[target - FIRST_PLACE]
    if target == choices.BOMB:
        known = i64(view.bomb_cell[game])
        return known if known >= 0 else tables.places[FIRST_SITE - FIRST_PLACE + view.bomb_site[game]]
    if target == choices.THEIR_SPAWN:
        return tables.their_spawn
    if target == choices.COVER:
        seen = tables.map.sight.table[view.sighting_cell[game, aim_target(tables, view, game, mate)]]
        return cover_from(
            tables.map.ground, seen, cell, view.position[game, mate, 0], view.position[game, mate, 1]
        )
    if target == choices.LIKELIEST:
        return _likeliest(tables, cell, mass[game])
    if target == choices.TEAMMATE:
        return _teammate(tables, view, game, mate)
    if target == choices.SIGHTING and view.sightings[game]:
        return _nearest_sighting(tables, view, game, cell)
    x, y, z = view.last_sighting[game, 0], view.last_sighting[game, 1], view.last_sighting[game, 2]
    if target == choices.SOUND:
        bearing = math.radians(view.yaw[game, mate]) + math.atan2(row[SOUND + SIN], row[SOUND + COS])
        x = view.position[game, mate, 0] + distance_of(row[SOUND + DISTANCE]) * math.cos(bearing)
        y = view.position[game, mate, 1] + distance_of(row[SOUND + DISTANCE]) * math.sin(bearing)
        z = view.position[game, mate, 2]
    return i64(cell_at(tables.map.columns, tables.map.ground.centers, x, y, z))


@part
def _likeliest(tables: ControlTables, cell: int, mass: np.ndarray) -> int:
    """Return the centre of the zone with the greatest mass / (NEARBY + walking distance)."""
    best, most = cell, 0.0
    for zone in range(len(tables.map.zones)):
        worth = mass[zone] / (NEARBY + tables.map.ground.travel[tables.map.zones[zone], cell])
        if worth > most:
            best, most = i64(tables.map.zones[zone]), worth
    return best


@part
def _nearest_sighting(tables: ControlTables, view: TeamView, game: int, cell: int) -> int:
    best = view.sighting_cell[game, 0]
    for theirs in view.sighting_cell[game, : view.sightings[game]]:
        best = (
            theirs if tables.map.ground.travel[theirs, cell] < tables.map.ground.travel[best, cell] else best
        )
    return i64(best)


@part
def _teammate(tables: ControlTables, view: TeamView, game: int, mate: int) -> int:
    """Return the cell of the teammate who has the bomb, or else of the nearest."""
    best, least = i64(view.cell[game, mate]), math.inf
    for other in range(view.alive.shape[1]):
        walk = tables.map.ground.travel[view.cell[game, other], view.cell[game, mate]] * (
            view.bomb_carrier[game] != other
        )
        if other != mate and view.alive[game, other] and walk < least:
            best, least = i64(view.cell[game, other]), walk
    return best

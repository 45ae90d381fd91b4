"""The part of the observation that all games share: a flat vector in [-1, 1], in the player's own frame.

It is made from a `TeamView` and the team's own players alone. A point is given as the cosine and
sine of its angle from the facing (anticlockwise), and its farness, d / (d + 1000).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import f32, i64, kernel, part, u32
from ..maps import GameMap
from ..maps.game_map import DISTRICTS, DOWN, LEVEL, UP
from ..rounds.types import FULL_HEALTH
from ..senses.hearing import GUNFIRE, HIT
from ..senses.scene import Record
from ..senses.view import TeamView
from .actions import COSINES, DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS, SINES, WEAPON_CLASSES
from .ground import Ground, next_hop, next_waypoint, site_centres, walk
from .state import SNIPER

OBSERVATION_VERSION = 1
MATES, SIGHTINGS, RAYS, SECTORS, SITES = 4, 3, 8, 16, 2
POINT = ("cos", "sin", "farness")
ROUTE = (*POINT, "climb")
HALF_FAR, TOP_SPEED, LONG_STAND, RECENT = f32(1000.0), f32(250.0), f32(5.0), f32(10.0)
RAY_CELLS = 16

COMMON_BLOCKS: dict[str, tuple[str, ...]] = {
    "self": (
        *("alive", "side", "slot", "x", "y", "z", "facing_x", "facing_y", "health"),
        *("ahead_speed", "left_speed", "turned", "still", "blind", "hit", "smokes", "flashes", "best_weapon"),
        *("melee", "pistol", "smg", "rifle", "sniper"),
    ),
    "teammates": tuple(f"{name}_{k}" for k in range(MATES) for name in (*POINT, "health")),
    "geometry": tuple(f"free_{k}" for k in range(RAYS)),
    "counts": ("teammates_alive", "opponents_alive"),
    "sightings": tuple(f"{name}_{k}" for k in range(SIGHTINGS) for name in (*POINT, "mine", "faces_me")),
    "last_sighting": (*POINT, "recency"),
    "sound": (*POINT, "gunfire"),
    "smoke": POINT,
    "threat": (*(f"sector_{k}" for k in range(SECTORS)), "cos", "sin", "mass"),
    "places": (*(f"site_{k}" for k in range(SITES)), *(f"district_{k}" for k in range(DISTRICTS))),
}


def block_slices(blocks: dict[str, tuple[str, ...]]) -> dict[str, slice]:
    stops = np.cumsum([len(names) for names in blocks.values()]).tolist()
    return {block: slice(stop - len(blocks[block]), stop) for block, stop in zip(blocks, stops, strict=True)}


SELF, TEAMMATES, GEOMETRY, COUNTS, SIGHTED, LAST_SIGHTING, SOUND, SMOKE, THREAT, PLACES = (
    block.start for block in block_slices(COMMON_BLOCKS).values()
)
OBJECTIVES = sum(map(len, COMMON_BLOCKS.values()))  # where a game's own block begins
BELIEF = slice(THREAT, OBJECTIVES)


# What a player sees of the map from a cell, in one cache line.
OUTLOOK = np.dtype([("rays", "u1", DIRECTIONS), ("routes", "f4", (SITES, len(ROUTE)))], align=True)


class Survey(NamedTuple):
    frame: np.ndarray  # (2, 3) the map's middle, and the factors that scale it to [-1, 1]
    outlook: np.ndarray  # (cells,) free cells in each direction; x, y, farness and climb towards each site


def make_survey(game_map: GameMap, ground: Ground) -> Survey:
    low, high = game_map.centers.min(axis=0), game_map.centers.max(axis=0)
    frame = np.array([(low + high) / 2, 2 / (high - low + 2 * game_map.cell_size)], np.float32)
    outlook = np.zeros(game_map.n_cells, OUTLOOK)
    _survey_cells(ground, np.zeros((0, 0), np.uint64), site_centres(game_map)[:SITES], outlook)
    return Survey(frame, outlook)


@kernel
def _survey_cells(ground: Ground, closed: np.ndarray, sites: np.ndarray, outlook: np.ndarray) -> None:
    for cell in range(len(outlook)):
        for site, goal in enumerate(sites):
            waypoint, climb = next_waypoint(ground, closed, cell, i64(goal))
            route = outlook[cell].routes[site]
            route[0], route[1] = ground.centers[waypoint, 0], ground.centers[waypoint, 1]
            route[2], route[3] = _farness(f32(ground.travel[goal, cell])), _rise(climb)
        for direction in range(DIRECTIONS):
            dx = DIRECTION_COSINES[direction] * ground.cell_size
            dy = DIRECTION_SINES[direction] * ground.cell_size
            x, y, at = ground.centers[cell, 0], ground.centers[cell, 1], i64(cell)
            for _ in range(RAY_CELLS):
                x, y, at, touched = walk(ground, closed, i64(-1), (x, y, at), dx, dy, i64(LEVEL))
                if touched:
                    break
                outlook[cell].rays[direction] += 1


@part
def _farness(distance: float) -> float:
    return distance / (distance + HALF_FAR)


@part
def _rise(climb: int) -> float:
    return f32(int(climb == UP) - int(climb == DOWN))


@part
def unit(value: float) -> float:
    return min(max(f32(value), f32(-1.0)), f32(1.0))


@part
def put_point(row: np.ndarray, at: int, me: Record, x: float, y: float) -> None:
    dx, dy = f32(x - me.x), f32(y - me.y)
    # The extra unit keeps the cosine and sine inside [-1, 1] despite rounding.
    distance = math.sqrt(dx * dx + dy * dy) * f32(1.00001) + f32(1e-3)
    row[at] = (dx * me.facing_x + dy * me.facing_y) / distance
    row[at + 1] = (dy * me.facing_x - dx * me.facing_y) / distance
    row[at + 2] = _farness(distance)


@part
def put_route(row: np.ndarray, at: int, me: Record, ground: Ground, closed: np.ndarray, goal: int) -> None:
    """The way to walk to reach `goal`, the farness of the whole walk, and 1 or -1 to climb up or down."""
    waypoint, climb = next_waypoint(ground, closed, i64(me.cell), i64(goal))
    put_point(row, at, me, ground.centers[waypoint, 0], ground.centers[waypoint, 1])
    row[at + 2], row[at + 3] = _farness(f32(ground.travel[goal, me.cell])), _rise(climb)


@part
def put_short_route(row: np.ndarray, at: int, me: Record, ground: Ground, goal: int) -> None:
    """Like `put_route`, but looking only two cells ahead, which is cheaper for a goal that moves."""
    first, climb = next_hop(ground, i64(me.cell), i64(goal))
    near, far = (
        ground.centers[u32(first)],
        ground.centers[u32(next_hop(ground, first, i64(goal))[0])],
    )
    put_point(row, at, me, f32(0.5) * (near[0] + far[0]), f32(0.5) * (near[1] + far[1]))
    row[at + 2], row[at + 3] = _farness(f32(ground.travel[goal, me.cell])), _rise(climb)


@part
def put_site_route(row: np.ndarray, at: int, me: Record, survey: Survey, site: int) -> None:
    routes = survey.outlook[u32(me.cell)].routes
    put_point(row, at, me, routes[site, 0], routes[site, 1])
    row[at + 2], row[at + 3] = routes[site, 2], routes[site, 3]


@part
def observe_common(
    row: np.ndarray, view: TeamView, game: int, mate: int, me: Record, gear: Record, survey: Survey
) -> None:
    """Fill the shared blocks of teammate `mate`'s row, and zero the rest. The dead get only their side."""
    for feature in range(len(row)):
        row[feature] = 0.0
    row[SELF + 1] = min(me.side, 1)
    if me.alive:
        _put_self(row, mate, me, gear, survey.frame)
        _put_teammates(row, view, game, mate, me)
        facing = int(me.yaw * f32(DIRECTIONS / 360) + f32(0.5))
        rays = survey.outlook[u32(me.cell)].rays
        for ray in range(RAYS):
            row[GEOMETRY + ray] = f32(rays[(facing + ray * (DIRECTIONS // RAYS)) & (DIRECTIONS - 1)]) / f32(
                RAY_CELLS
            )
        if view.last_sighting[game, 3] >= 0:
            _put_sightings(row, view, game, mate, me)
        if view.sounds[game]:
            _put_sound(row, view, game, mate, me)
        if view.smokes[game]:
            smoke = _nearest(view.smoke_position, game, view.smokes[game], me)
            put_point(
                row, SMOKE, me, view.smoke_position[game, smoke, 0], view.smoke_position[game, smoke, 1]
            )


@part
def _put_self(row: np.ndarray, mate: int, me: Record, gear: Record, frame: np.ndarray) -> None:
    best = 0
    for weapon in range(WEAPON_CLASSES):
        best = weapon if gear.weapons >> weapon & 1 else best
    values = (
        f32(1.0),
        f32(min(me.side, 1)),
        unit(f32(mate) / f32(MATES)),
        unit((me.x - frame[0, 0]) * frame[1, 0]),
        unit((me.y - frame[0, 1]) * frame[1, 1]),
        unit((me.z - frame[0, 2]) * frame[1, 2]),
        me.facing_x,
        me.facing_y,
        unit(me.health / f32(FULL_HEALTH)),
        unit((gear.velocity_x * me.facing_x + gear.velocity_y * me.facing_y) / TOP_SPEED),
        unit((gear.velocity_y * me.facing_x - gear.velocity_x * me.facing_y) / TOP_SPEED),
        unit(gear.turned / f32(180.0)),
        gear.still / (gear.still + LONG_STAND),
        f32(me.blind),
        f32(me.hit_by >= 0),
        f32(gear.smokes > 0),
        f32(gear.flashes > 0),
        f32(best) / f32(SNIPER),
    )
    for feature in range(len(values)):
        row[SELF + feature] = values[feature]
    row[SELF + len(values) + me.weapon] = 1.0


@part
def _put_teammates(row: np.ndarray, view: TeamView, game: int, mate: int, me: Record) -> None:
    team, alive = view.alive.shape[1], 0
    for k in range(min(team - 1, MATES)):
        other = mate + 1 + k - (team if mate + 1 + k >= team else 0)
        if view.alive[game, other]:
            alive += 1
            put_point(
                row, TEAMMATES + 4 * k, me, view.position[game, other, 0], view.position[game, other, 1]
            )
            row[TEAMMATES + 4 * k + 3] = unit(view.health[game, other] / f32(FULL_HEALTH))
    row[COUNTS] = f32(alive) / f32(MATES)
    row[COUNTS + 1] = unit(f32(view.opponents_alive[game]) / f32(MATES + 1))


@part
def _nearest(points: np.ndarray, game: int, count: int, me: Record) -> int:
    nearest, least = 0, f32(np.inf)
    for slot in range(count):
        square = (points[game, slot, 0] - me.x) ** 2 + (points[game, slot, 1] - me.y) ** 2
        if square < least:
            nearest, least = slot, square
    return nearest


@part
def _put_sightings(row: np.ndarray, view: TeamView, game: int, mate: int, me: Record) -> None:
    """Those that the player sees come first, then those that only teammates see; nearest first."""
    put_point(row, LAST_SIGHTING, me, view.last_sighting[game, 0], view.last_sighting[game, 1])
    row[LAST_SIGHTING + 3] = RECENT / (RECENT + view.time[game] - view.last_sighting[game, 3])
    taken = np.uint64(0)
    for at in range(SIGHTED, SIGHTED + 5 * min(view.sightings[game], SIGHTINGS), 5):
        best, least = 0, math.inf
        for slot in range(view.sightings[game]):
            dx, dy = (
                view.sighting_position[game, slot, 0] - me.x,
                view.sighting_position[game, slot, 1] - me.y,
            )
            rank = dx * dx + dy * dy + (0.0 if view.sighting_viewers[game, slot] & bit(mate) else 1e12)
            if rank < least and not taken & bit(slot):
                best, least = slot, rank
        taken |= bit(best)
        put_point(row, at, me, view.sighting_position[game, best, 0], view.sighting_position[game, best, 1])
        row[at + 3] = view.sighting_viewers[game, best] & bit(mate) != 0
        apart = int(view.sighting_yaw[game, best] - me.yaw + 720.5) % 360
        row[at + 4] = unit(-(COSINES[apart] * row[at] + SINES[apart] * row[at + 1]))


@part
def _put_sound(row: np.ndarray, view: TeamView, game: int, mate: int, me: Record) -> None:
    """The hit that the player took, or else the sound that seems to come from nearest."""
    least = f32(np.inf)
    for slot in range(view.sounds[game]):
        kind, bearing = view.sound_kind[game, slot], int(view.sound_bearing[game, slot]) % 360
        distance = HALF_FAR if kind == HIT else view.sound_distance[game, slot]
        x = view.sound_origin[game, slot, 0] + COSINES[bearing] * distance
        y = view.sound_origin[game, slot, 1] + SINES[bearing] * distance
        mine = kind == HIT and view.sound_listener[game, slot] == mate
        square = f32(0.0) if mine else (x - me.x) ** 2 + (y - me.y) ** 2
        if square < least:
            least = square
            put_point(row, SOUND, me, x, y)
            row[SOUND + 3] = kind in (GUNFIRE, HIT)

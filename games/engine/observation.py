"""The part of the observation that all games share: a flat vector in [-1, 1], in the player's own frame.

It is made from a `TeamView` and the team's own players alone, block by block. Each block is one
declaration: its name, its features and its kernel. The row is zero beforehand, and the player is alive.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import f32, part, u32
from ...maps.game_map import DISTRICTS
from ...rounds.types import FULL_HEALTH
from ...senses.hearing import GUNFIRE, HIT
from ...senses.scene import Record
from ...senses.view import TeamView
from .actions import COSINES, DIRECTIONS, SINES, WEAPON_CLASSES
from .blocks import Layout
from .points import HALF_FAR, POINT, RAY_CELLS, SITES, ObservationTables, put_point, unit
from .state import SNIPER

MATES, SIGHTINGS, RAYS, SECTORS = 4, 3, 8, 16
TOP_SPEED, LONG_STAND, RECENT = f32(250.0), f32(5.0), f32(10.0)
TEAMMATE, SIGHTING = (*POINT, "health"), (*POINT, "mine", "faces_me")
MATE_HEALTH, MINE, FACES_ME = TEAMMATE.index("health"), SIGHTING.index("mine"), SIGHTING.index("faces_me")

COMMON = Layout(context=("view", "game", "mate", "me", "gear", "tables"))


@COMMON.block(
    "self",
    *("alive", "side", "slot", "x", "y", "z", "facing_x", "facing_y", "health"),
    *("ahead_speed", "left_speed", "turned", "still", "blind", "hit", "smokes", "flashes", "best_weapon"),
    *("melee", "pistol", "smg", "rifle", "sniper"),
)
def _self(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    best, frame = 0, tables.frame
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
        unit((gear.velocity_x * me.facing_x + gear.velocity_y * me.facing_y) / tables.top_speed),
        unit((gear.velocity_y * me.facing_x - gear.velocity_x * me.facing_y) / tables.top_speed),
        unit(gear.turned / f32(180.0)),
        gear.still / (gear.still + LONG_STAND),
        f32(me.blind),
        f32(me.hit_by >= 0),
        f32(gear.smokes > 0),
        f32(gear.flashes > 0),
        f32(best) / f32(SNIPER),
    )
    for feature in range(len(values)):
        row[at + feature] = values[feature]
    row[at + len(values) + me.weapon] = 1.0


@COMMON.block("teammates", *(f"{name}_{k}" for k in range(MATES) for name in TEAMMATE))
def _teammates(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    """Give each living teammate's position and health, starting from the next slot."""
    team = view.alive.shape[1]
    for k in range(min(team - 1, MATES)):
        other, first = mate + 1 + k - (team if mate + 1 + k >= team else 0), at + len(TEAMMATE) * k
        if view.alive[game, other]:
            put_point(row, first, me, view.position[game, other, 0], view.position[game, other, 1])
            row[first + MATE_HEALTH] = unit(view.health[game, other] / f32(FULL_HEALTH))


@COMMON.block("geometry", *(f"free_{k}" for k in range(RAYS)))
def _geometry(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    """Give the free distance along RAYS rays, anticlockwise from the facing, as a share of RAY_CELLS."""
    facing, rays = int(me.yaw * f32(DIRECTIONS / 360) + f32(0.5)), tables.rays[u32(me.cell)]
    for ray in range(RAYS):
        row[at + ray] = f32(rays[(facing + ray * (DIRECTIONS // RAYS)) & (DIRECTIONS - 1)]) / f32(RAY_CELLS)


@COMMON.block("counts", "teammates_alive", "opponents_alive")
def _counts(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    team, alive = view.alive.shape[1], 0
    for k in range(min(team - 1, MATES)):
        alive += view.alive[game, mate + 1 + k - (team if mate + 1 + k >= team else 0)]
    row[at] = f32(alive) / f32(MATES)
    row[at + 1] = unit(f32(view.opponents_alive[game]) / f32(MATES + 1))


@COMMON.block("sightings", *(f"{name}_{k}" for k in range(SIGHTINGS) for name in SIGHTING))
def _sightings(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    """List opponents whom the player sees, and then those whom only teammates see, each nearest first."""
    taken = np.uint64(0)
    for first in range(at, at + len(SIGHTING) * min(view.sightings[game], SIGHTINGS), len(SIGHTING)):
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
        put_point(
            row, first, me, view.sighting_position[game, best, 0], view.sighting_position[game, best, 1]
        )
        row[first + MINE] = view.sighting_viewers[game, best] & bit(mate) != 0
        apart = int(view.sighting_yaw[game, best] - me.yaw + 720.5) % 360
        row[first + FACES_ME] = unit(-(COSINES[apart] * row[first] + SINES[apart] * row[first + 1]))


@COMMON.block("last_sighting", *POINT, "recency")
def _last_sighting(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    if view.last_sighting[game, 3] >= 0:
        put_point(row, at, me, view.last_sighting[game, 0], view.last_sighting[game, 1])
        row[at + len(POINT)] = RECENT / (RECENT + view.time[game] - view.last_sighting[game, 3])


@COMMON.block("sound", *POINT, "gunfire")
def _sound(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    """Give the source of a hit on the player, or else of the sound that seems nearest."""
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
            put_point(row, at, me, x, y)
            row[at + len(POINT)] = kind in (GUNFIRE, HIT)


@COMMON.block("smoke", *POINT)
def _smoke(
    row: np.ndarray,
    at: int,
    view: TeamView,
    game: int,
    mate: int,
    me: Record,
    gear: Record,
    tables: ObservationTables,
) -> None:
    if view.smokes[game]:
        smoke = nearest_point(view.smoke_position, game, view.smokes[game], me)
        put_point(row, at, me, view.smoke_position[game, smoke, 0], view.smoke_position[game, smoke, 1])


@part
def nearest_point(points: np.ndarray, game: int, count: int, me: Record) -> int:
    nearest, least = 0, f32(np.inf)
    for slot in range(count):
        square = (points[game, slot, 0] - me.x) ** 2 + (points[game, slot, 1] - me.y) ** 2
        if square < least:
            nearest, least = slot, square
    return nearest


_fill_blocks, SIDE = COMMON.kernel(), COMMON.column("self.side")
# `threats.observe_belief` fills these, for a side that has a belief.
THREAT = COMMON.add("threat", *(f"sector_{k}" for k in range(SECTORS)), "cos", "sin", "mass")
PLACES = COMMON.add(
    "places", *(f"site_{k}" for k in range(SITES)), *(f"district_{k}" for k in range(DISTRICTS))
)
BELIEF = slice(THREAT, len(COMMON.names))


@part
def observe_common(
    row: np.ndarray, view: TeamView, game: int, mate: int, me: Record, gear: Record, tables: ObservationTables
) -> None:
    """Fill the shared blocks of teammate `mate`'s row, and zero the rest. The dead get only their side."""
    for feature in range(len(row)):
        row[feature] = 0.0
    row[SIDE] = min(me.side, 1)
    if me.alive:
        _fill_blocks(row, view, game, mate, me, gear, tables)

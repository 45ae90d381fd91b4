"""The numbers that a learned bot's network is told of a player's situation, and the choices on offer."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, i64, part
from ...games.engine import actions as parts
from ...games.engine.observation import MATES, SECTORS, TOP_SPEED
from ...games.engine.points import HALF_FAR, distance_of
from ...games.engine.state import PISTOL, SNIPER
from ...maps.game_map import DISTRICTS
from ...senses.scene import Record
from .. import reading as seen
from ..reading import FARNESS, OBSERVED, cell_at, world_point
from ..watching import BINS
from .memory import ROLES, STILL
from .terrain import FULL, STRIDE, Terrain

CLOSE = 600.0
# Teammates are summed up in an order that slots do not decide, sites are named by the plan, and districts
# differ from one build of a map to the next.
_COPIED = [
    name
    for name in OBSERVED
    if not name.startswith(("teammates.", "places.", "threat.sector", "objectives.site_", "sightings."))
    and name.removeprefix("self.") not in ("alive", "slot", "x", "y", "z", "facing_x", "facing_y")
]
COPIED = np.array([OBSERVED.index(name) for name in _COPIED])
# In the order in which the functions below fill them. Only the last block depends on the map's own axes.
_BLOCKS = {
    "past": "speed old_speed pace long_pace swing long_swing turn_size standing quiet drift_ahead "
    "drift_left habit_ahead habit_left since_stop since_turn working just_drew just_sprayed "
    "just_threw best_in_hand opening older_speed turn old_turn old_turn_size old_ahead old_left "
    "jolt just_stopped",
    "around": "free_onward gain_onward room depth breadth danger danger_onward on_site",
    "plan": "role middle_role tempo due slack first_mass other_mass nearest_mass",
    "sites": "first_cos first_sin first_far first_climb other_cos other_sin other_far other_climb",
    "quarry": "in_line cos sin farness mine faces_me off side lead foes sighted miss",
    "news": "sighting_cos sighting_sin sighting_farness last_walk contact just_contact sound "
    "sound_ahead sound_left sound_farness kill loss",
    "team": "cos sin farness crowding second_farness middle_cos middle_sin middle_farness close lead "
    "foremost health",
    "sectors": "0 1 2 3 4 5 6 7",
    "world": "x y z facing_x facing_y velocity_x velocity_y first_site",
}
FEATURES = (*_COPIED, *(f"{block}.{name}" for block, names in _BLOCKS.items() for name in names.split()))
PAST, AROUND, PLAN, SITES, QUARRY, NEWS, TEAM, SECTOR, WORLD = (
    FEATURES.index(f"{block}.{names.split()[0]}") for block, names in _BLOCKS.items()
)
# The parts of an action that are chosen first, straight from the trunk.
PLAIN_PARTS = np.array([parts.SPEED, parts.CLIMB, parts.FIRE, parts.WEAPON, parts.USE])
PLAIN_STARTS = np.r_[0, np.cumsum(parts.SIZES[PLAIN_PARTS])]
_, CLIMB_AT, _, WEAPON_AT, USE_AT, PLAIN = PLAIN_STARTS.tolist()


@part
def put(out: np.ndarray, at: int, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        out[at + index] = values[index]


@part
def farness(distance: float) -> float:
    return f32(distance / (distance + HALF_FAR))


@part
def _fading(seconds: float, half_life: float) -> float:
    return f32(half_life / (half_life + seconds))


@part
def ahead_left(me: Record, dx: float, dy: float) -> tuple[float, float]:
    return f32(dx * me.facing_x + dy * me.facing_y), f32(dy * me.facing_x - dx * me.facing_y)


@part
def danger_at(terrain: Terrain, me: Record, cell: int) -> float:
    """From 0 to 1: how many of the belief's opponents may soon come into view there."""
    total = f32(0.0)
    for district in range(DISTRICTS):
        total += me.mass[district] * terrain.exposure[cell, district]
    return f32(math.sqrt(total / (total + f32(0.5))))


@part
def put_features(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain, mates: np.ndarray) -> None:
    """It leaves each teammate's cell, or -1, in `mates`."""
    for at in range(len(COPIED)):
        out[at] = row[COPIED[at]]
    _put_past(out, row, me)
    _put_around(out, row, me, terrain)
    _put_plan(out, row, me, terrain)
    _put_opponents(out, row, me, terrain)
    _put_team(out, row, me, terrain, mates)
    for pair in range(SECTORS // 2):
        at, before = seen.SECTOR + 2 * pair, seen.SECTOR + (2 * pair - 1) % SECTORS
        out[SECTOR + pair] = math.sqrt(max(row[at] + (row[before] + row[at + 1]) / 2, 0.0))
    velocity, site = (f32(me.velocity_x / TOP_SPEED), f32(me.velocity_y / TOP_SPEED)), f32(me.first - 0.5)
    put(out, WORLD, (row[seen.X], row[seen.X + 1], f32(me.z / HALF_FAR), me.facing_x, me.facing_y))
    put(out, WORLD + 5, (*velocity, site))


@part
def _put_past(out: np.ndarray, row: np.ndarray, me: Record) -> None:
    put(out, PAST, (me.speed, me.old_speed, me.pace, me.long_pace, me.swing, me.long_swing))
    quiet = f32(me.speed * TOP_SPEED <= parts.SPEEDS[parts.WALK] + 10)
    put(out, PAST + 6, (f32(math.sqrt(abs(row[seen.TURNED]))), f32(me.speed < STILL), quiet))
    put(out, PAST + 9, (*ahead_left(me, me.drift_x, me.drift_y), *ahead_left(me, me.habit_x, me.habit_y)))
    put(out, PAST + 13, (_fading(me.since_stop, 3.0), _fading(me.since_turn, 2.0), f32(row[seen.WORK] > 0)))
    put(
        out,
        PAST + 16,
        (
            f32(max(1.0 - me.since_draw / 4.0, 0.0) ** 2),
            _fading(me.since_spray, 0.5),
            _fading(me.since_throw, 2.0),
        ),
    )
    opening = f32(max(row[seen.CLOCK] - 0.9, 0.0) * 10.0)
    put(out, PAST + 19, (f32(me.weapon == int(row[seen.BEST_WEAPON] * SNIPER + 0.5)), opening * opening))
    put(
        out,
        PAST + 21,
        (me.older_speed, me.turn, me.old_turn, abs(me.old_turn), *ahead_left(me, me.old_x, me.old_y)),
    )
    put(out, PAST + 27, (abs(me.speed - me.old_speed), _fading(row[seen.STOOD], 0.15)))


@part
def _put_around(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain) -> None:
    cell, left = me.cell, terrain.ground.travel[terrain.sites[me.first]]
    course = parts.angle_from(1.0, 0.0, me.velocity_x, me.velocity_y) if me.speed >= STILL else me.yaw
    way, gaze = parts.direction_choice(course), int(me.yaw * BINS / 360.0 + BINS + 0.5) % BINS
    onward = terrain.ends[cell, way]
    values = (
        f32(terrain.free[cell, way] / FULL),
        f32(min(max((float(left[cell]) - left[onward]) / STRIDE, -1.5), 1.5)),
        f32(terrain.room[cell] / FULL),
        f32(terrain.depth[cell, gaze] / FULL),
        f32(terrain.breadth[cell, gaze] / FULL),
        danger_at(terrain, me, cell),
        danger_at(terrain, me, onward),
        _fading(float(left[cell]), 400.0),
    )
    put(out, AROUND, values)


@part
def _put_plan(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain) -> None:
    first = other = nearness = f32(0.0)
    for district in range(DISTRICTS):
        first += me.mass[district] * terrain.by_site[me.first, district]
        other += me.mass[district] * terrain.by_site[me.other, district]
        nearness += me.mass[district] * _fading(
            terrain.ground.travel[terrain.middles[district], me.cell], 600.0
        )
    attacks = row[seen.SIDE] == 0 and row[seen.PLANTED] == 0
    role = me.role if me.first == me.site else ROLES - 1 - me.role
    # Ten thousand units take about as long as a fuse, or a third of the clock.
    walk = terrain.ground.travel[terrain.sites[me.first], me.cell] / 1e4
    due, slack = (
        3.0 * (row[seen.CLOCK] - 1.0 + me.tempo) - walk,
        3.0 * row[seen.CLOCK] + row[seen.FUSE] - walk,
    )
    values = (
        f32(role / 2.0 - 1.0),
        f32(role == ROLES // 2),
        f32(attacks * me.tempo),
        f32(attacks * due / (abs(due) + 0.4)),
        f32(slack / (abs(slack) + 0.4)),
        f32(first / 1.5),
        f32(other / 1.5),
        f32(nearness / 2.0),
    )
    put(out, PLAN, values)
    for index in range(4):
        out[SITES + index] = row[seen.SITE_0 + me.first * seen.SITE_WIDTH + index]
        out[SITES + 4 + index] = row[seen.SITE_0 + me.other * seen.SITE_WIDTH + index]


@part
def _put_opponents(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain) -> None:
    in_line, sighted = f32(me.quarry_cell >= 0), f32(0.0)
    for index in range(seen.SIGHTING_WIDTH):
        out[QUARRY + 1 + index] = in_line * row[me.quarry + index]
    for index in range(3):
        sighted += row[seen.SIGHTING + index * seen.SIGHTING_WIDTH + FARNESS] > 0
        out[NEWS + index] = row[seen.SIGHTING + index]
    angle = in_line * parts.angle_from(1.0, 0.0, row[me.quarry], row[me.quarry + 1])
    out[QUARRY], lead = in_line, f32(ahead_left(me, me.lead_x, me.lead_y)[1] / STRIDE)
    off = (f32(abs(angle) / (abs(angle) + 15.0)), f32(angle / (abs(angle) + 5.0)))
    put(out, QUARRY + 6, (*off, lead, f32(me.foes / 2.0), f32(sighted / 2.0)))
    out[QUARRY + 11] = in_line * (
        1.0 - _fading(abs(row[me.quarry + 1]) * distance_of(row[me.quarry + FARNESS]), 50.0)
    )
    walk = farness(terrain.ground.travel[me.last_cell, me.cell]) if me.last_cell >= 0 else f32(1.0)
    put(out, NEWS + 3, (walk, _fading(me.since_contact, 5.0), _fading(me.since_contact, 0.5)))
    heard, (ahead, left) = _fading(me.since_sound, 2.0), ahead_left(me, me.sound_x - me.x, me.sound_y - me.y)
    distance, known = f32(math.sqrt(ahead * ahead + left * left) + 1.0), heard * f32(me.sound_cell >= 0)
    put(out, NEWS + 6, (known, known * ahead / distance, known * left / distance, known * farness(distance)))
    put(out, NEWS + 10, (_fading(me.since_kill, 3.0), _fading(me.since_loss, 3.0)))


@part
def _put_team(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain, mates: np.ndarray) -> None:
    left = terrain.ground.travel[terrain.sites[me.first]]
    nearest, least, second, foremost = i64(seen.TEAMMATE), f32(1.0), f32(1.0), float(left[me.cell])
    count = close = health = ahead = aside = lead = 0.0
    for mate in range(MATES):
        at, mates[mate] = seen.TEAMMATE + mate * seen.TEAMMATE_WIDTH, -1
        if row[at + seen.TEAMMATE_WIDTH - 1] > 0:
            x, y = world_point(row, at, me)
            mates[mate], distance = cell_at(terrain, x, y, me.z, me.cell), distance_of(row[at + FARNESS])
            count, close, health = count + 1, close + (distance < CLOSE), health + row[at + 3]
            ahead, aside = ahead + distance * row[at], aside + distance * row[at + 1]
            lead, foremost = lead + left[mates[mate]] - left[me.cell], min(foremost, left[mates[mate]])
            second = min(second, max(least, row[at + FARNESS]))
            if row[at + FARNESS] < least:
                nearest, least = at, row[at + FARNESS]
    apart, count = math.sqrt(ahead * ahead + aside * aside) + 1e-3, max(count, 1.0)
    put(out, TEAM, (row[nearest], row[nearest + 1], least, _fading(least, 0.08), second))
    put(out, TEAM + 5, (f32(ahead / apart), f32(aside / apart), farness(apart / count), f32(close / MATES)))
    put(out, TEAM + 9, (f32(lead / (abs(lead) + HALF_FAR * count)), farness(foremost), f32(health / MATES)))


@part
def put_offers(out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain) -> None:
    """1 for each choice of the plain parts that may do something, as far as observations tell."""
    best = int(row[seen.BEST_WEAPON] * SNIPER + 0.5)
    for choice in range(PLAIN):
        out[choice] = 1.0
    out[CLIMB_AT + 1] = out[CLIMB_AT + 2] = terrain.stacked[me.cell]
    for weapon in range(parts.WEAPON_CLASSES):
        out[WEAPON_AT + 1 + weapon] = weapon != me.weapon and (weapon == best or weapon <= min(best, PISTOL))
    out[USE_AT + parts.INTERACT], out[USE_AT + parts.DROP] = row[seen.CAN_WORK] > 0, 0.0
    out[USE_AT + parts.SMOKE_NEAR] = out[USE_AT + parts.SMOKE_FAR] = row[seen.SMOKES] > 0
    out[USE_AT + parts.FLASH] = row[seen.FLASHES] > 0
    out[USE_AT + parts.GRENADE] = best > PISTOL and not me.threw

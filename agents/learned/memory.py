"""What a learned bot's player works out from each observation, and remembers of the earlier ones."""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import i64, part
from ...games.engine.actions import FIRE, GRENADE, SPRAY, USE, WEAPON
from ...games.engine.observation import MATES, SIGHTINGS, TOP_SPEED
from ...games.engine.points import SITES
from ...maps.game_map import DISTRICTS
from ...senses.scene import Record
from .. import reading as seen
from ..reading import FARNESS, MINE, POSE, behind_smoke, cell_at, read_pose, world_point
from .terrain import Terrain

LONG_AGO = 1000.0
SHORT, LONG = 3.0, 15.0  # seconds over which the traces fade
STILL, STEADY = 20.0 / TOP_SPEED, 6.0 / 180.0  # a speed and a turn, as observed
ROLES = MATES + 1

MEMORY = np.dtype(
    [
        *POSE,
        # The plan, which is drawn for the round.
        ("site", "i4"),
        ("role", "i4"),  # 0 keeps nearest to that site, and 4 furthest
        ("tempo", "f4"),  # when T are to be there, as a share of the clock
        ("first", "i4"),  # the planted site, or else the player's own
        ("other", "i4"),  # the nearest of the rest
        # Traces of the player's own past.
        *((name, "f4") for name in ("drift_x", "drift_y", "habit_x", "habit_y")),  # velocity and facing
        *((name, "f4") for name in ("speed", "old_speed", "pace", "long_pace", "swing", "long_swing")),
        *((name, "f4") for name in ("older_speed", "turn", "old_turn", "old_x", "old_y")),  # and velocity
        *((name, "f4") for name in ("since_stop", "since_turn", "since_draw", "since_spray", "since_throw")),
        ("threw", "?"),  # their explosive
        # Of opponents.
        *((name, "f4") for name in ("since_contact", "since_sound", "since_kill", "since_loss")),
        *((name, "f4") for name in ("opponents", "teammates", "sound_x", "sound_y", "last_x", "last_y")),
        *((name, "f4") for name in ("quarry_x", "quarry_y", "lead_x", "lead_y")),
        *((name, "i4") for name in ("sound_cell", "last_cell", "quarry_cell")),  # or -1
        ("entry", "i4"),  # the cell in which the last turn expected one to appear, or -1
        ("quarry", "i4"),  # the first column of the sighting that is in line, if `quarry_cell` is one
        ("foes", "i4"),  # how many are
        ("mass", "f4", (DISTRICTS,)),  # opponents expected in each
    ],
    align=True,
)


@part
def forget(me: Record) -> None:
    me.drift_x = me.drift_y = me.habit_x = me.habit_y = me.speed = me.since_stop = me.since_turn = 0.0
    me.old_speed = me.turn = me.velocity_x = me.velocity_y = 0.0
    me.pace = me.long_pace = 0.5
    me.swing = me.long_swing = 0.25
    me.since_spray = me.since_throw = LONG_AGO
    me.since_draw = 0.0  # people start with whatever they bought last, and the env with the best gun
    me.since_contact = me.since_sound = me.since_kill = me.since_loss = LONG_AGO
    me.opponents = me.teammates = 0.0
    me.entry = me.sound_cell = me.last_cell = me.quarry_cell = -1
    me.threw, me.cell = False, 0


@part
def recall(row: np.ndarray, me: Record, terrain: Terrain, step: float) -> None:
    """Bring a living player's record up to date."""
    me.old_x, me.old_y = me.velocity_x / TOP_SPEED, me.velocity_y / TOP_SPEED
    read_pose(row, me, terrain)
    _trace(row, me, step)
    _pick_sites(row, me, terrain)
    _pick_quarry(row, me, terrain, step)
    _note_news(row, me, terrain, step)
    for district in range(DISTRICTS):
        squashed = max(row[seen.PLACES + SITES + district], 0.0)
        me.mass[district] = squashed / max(1.0 - squashed, 0.1)


@part
def note_action(action: np.ndarray, me: Record, step: float) -> None:
    me.since_draw = 0.0 if action[WEAPON] else me.since_draw + step
    me.since_spray = 0.0 if action[FIRE] == SPRAY else me.since_spray + step
    me.since_throw = 0.0 if action[USE] > 1 else me.since_throw + step
    me.threw |= action[USE] == GRENADE


@part
def _trace(row: np.ndarray, me: Record, step: float) -> None:
    short, long, turn = step / SHORT, step / LONG, abs(row[seen.TURNED])
    me.old_turn, me.turn = me.turn, math.copysign(math.sqrt(turn), row[seen.TURNED])
    me.older_speed = me.old_speed
    me.old_speed, me.speed = me.speed, math.sqrt(row[seen.VELOCITY] ** 2 + row[seen.VELOCITY + 1] ** 2)
    me.drift_x += short * (me.velocity_x / TOP_SPEED - me.drift_x)
    me.drift_y += short * (me.velocity_y / TOP_SPEED - me.drift_y)
    me.habit_x += short * (me.facing_x - me.habit_x)
    me.habit_y += short * (me.facing_y - me.habit_y)
    me.pace += short * (me.speed - me.pace)
    me.long_pace += long * (me.speed - me.long_pace)
    me.swing += short * (math.sqrt(turn) - me.swing)
    me.long_swing += long * (math.sqrt(turn) - me.long_swing)
    me.since_stop = (me.since_stop + step) * (me.speed >= STILL)
    me.since_turn = (me.since_turn + step) * (turn < STEADY)


@part
def _pick_sites(row: np.ndarray, me: Record, terrain: Terrain) -> None:
    """Defenders of the last two roles belong to the site that the plan does not name."""
    me.first = me.site
    if row[seen.SIDE] > 0 and me.role > ROLES // 2:
        me.first = _nearest_other(me, terrain)
    for site in range(len(terrain.sites)):
        if row[seen.SITE_0 + site * seen.SITE_WIDTH + seen.SITE_PLANTED] > 0:
            me.first = site
    me.other = _nearest_other(me, terrain)


@part
def _nearest_other(me: Record, terrain: Terrain) -> int:
    best, least = i64(me.first), math.inf
    for site in range(len(terrain.sites)):
        if site != me.first and terrain.ground.travel[terrain.sites[site], me.cell] < least:
            best, least = site, float(terrain.ground.travel[terrain.sites[site], me.cell])
    return best


@part
def _pick_quarry(row: np.ndarray, me: Record, terrain: Terrain, step: float) -> None:
    """One whom the player sees, or else could see by turning; the nearest to the crosshair."""
    watched, old_x, old_y, most = me.quarry_cell >= 0, me.quarry_x, me.quarry_y, -math.inf
    me.quarry, me.quarry_cell, me.foes = seen.SIGHTING, -1, 0
    for at in range(seen.SIGHTING, seen.SIGHTING + SIGHTINGS * seen.SIGHTING_WIDTH, seen.SIGHTING_WIDTH):
        if row[at + FARNESS] > 0:
            x, y = world_point(row, at, me)
            cell = cell_at(terrain, x, y, me.z, me.cell)
            if row[at + MINE] > 0 or (has_bit(terrain.sight[me.cell], cell) and not behind_smoke(row, at)):
                me.foes += 1
                if row[at] + 2 * row[at + MINE] > most:
                    me.quarry, me.quarry_cell, most = at, cell, row[at] + 2 * row[at + MINE]
                    me.quarry_x, me.quarry_y = x, y
    dx, dy = me.quarry_x - old_x, me.quarry_y - old_y
    same = watched and me.quarry_cell >= 0 and dx * dx + dy * dy < (1.1 * TOP_SPEED * step) ** 2
    me.lead_x, me.lead_y = same * dx, same * dy


@part
def _note_news(row: np.ndarray, me: Record, terrain: Terrain, step: float) -> None:
    contact = row[seen.SIGHTING + MINE] > 0 or row[seen.HIT] > 0
    me.since_contact = 0.0 if contact else me.since_contact + step
    me.since_kill = 0.0 if row[seen.OPPONENTS] < me.opponents else me.since_kill + step
    me.since_loss = 0.0 if row[seen.TEAMMATES] < me.teammates else me.since_loss + step
    me.opponents, me.teammates = row[seen.OPPONENTS], row[seen.TEAMMATES]
    me.since_sound += step
    if row[seen.SOUND + FARNESS] > 0:
        me.sound_x, me.sound_y = world_point(row, seen.SOUND, me)
        me.sound_cell, me.since_sound = cell_at(terrain, me.sound_x, me.sound_y, me.z, me.cell), 0.0
    if row[seen.LAST_SIGHTING + FARNESS] > 0:
        me.last_x, me.last_y = world_point(row, seen.LAST_SIGHTING, me)
        me.last_cell = cell_at(terrain, me.last_x, me.last_y, me.z, me.cell)

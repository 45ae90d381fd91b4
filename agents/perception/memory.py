"""What a player who has nothing but observations works out from each, and remembers of the earlier ones."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import part
from ...games.engine import reading as seen
from ...games.engine.actions import FIRE, INTERACT, SPRAY, USE, WEAPON, WEAPON_CLASSES
from ...games.engine.map_tables import MapTables
from ...games.engine.observation import MATES, SIGHTINGS, TOP_SPEED
from ...games.engine.points import distance_of
from ...games.engine.reading import COS, DISTANCE, MINE, SIN, behind_smoke, cell_at, world_point
from ...games.engine.state import LONG_AGO
from ...maps.footing import find_footing
from ...maps.game_map import DISTRICTS
from ...maps.sight import in_line
from ...senses.scene import Record, spot_of

SHORT, LONG = 3.0, 15.0  # seconds: the time constants of the moving averages
STILL, STEADY = 20.0 / TOP_SPEED, 6.0 / 180.0  # a speed and a turn, as observed
CLOSE_RANGE = 600.0


def fields(kind: str, names: str) -> list[tuple[str, str]]:
    """Fields of a record's dtype, all of one `kind`."""
    return [(name, kind) for name in names.split()]


# One player's record. A bot adds fields of its own. Cells are -1 for none, and `since_*` are seconds.
MEMORY = [
    *fields("f4", "x y z yaw facing_x facing_y velocity_x velocity_y"),
    *fields("i4", "cell"),
    *fields("i1", "side weapon"),
    # The player's own past: the last steps' motion, and moving averages of velocity, facing, speed and turn.
    *fields("f4", "speed old_speed older_speed old_velocity_x old_velocity_y turn old_turn"),
    *fields("f4", "drift_x drift_y habit_x habit_y pace long_pace swing long_swing"),
    *fields("f4", "since_stop since_turn since_draw since_spray since_throw"),
    # Living teammates: how many, how many close, two normalised distances, and the whole team's mean place.
    *fields("f4", "mates close_mates nearest_mate second_mate team_x team_y"),
    *fields("f8", "mates_ahead mates_left mates_health"),  # sums
    *fields("i4", "nearest_mate_at"),  # a column
    ("mate_cells", "i4", (MATES,)),
    # The target is an opponent whom no wall hides, whichever way the player faces.
    *fields("?", "has_target"),
    *fields("i4", "target_at target_cell foes"),  # a sighting's column; and how many could be targets
    *fields("f4", "target_x target_y lead_x lead_y"),  # the lead is the target's last step
    *fields("f4", "stand_off"),  # seconds for which the player has had a target in sight
    # Contact is seeing an opponent or being hit; `last` is the team's last sighting.
    *fields("f4", "opponents teammates since_contact since_sound since_kill since_loss"),
    *fields("f4", "sound_x sound_y last_x last_y"),
    *fields("i4", "sound_cell last_cell likeliest"),  # the district with most `mass`
    ("mass", "f4", (DISTRICTS,)),  # the opponents that the belief expects in each
    ("old_mass", "f4", (DISTRICTS,)),  # and its moving average
]


@part
def forget(me: Record) -> None:
    """Begin a round."""
    me.drift_x = me.drift_y = me.habit_x = me.habit_y = me.speed = me.since_stop = me.since_turn = 0.0
    me.old_speed = me.turn = me.velocity_x = me.velocity_y = me.opponents = me.teammates = 0.0
    me.pace = me.long_pace = 0.5
    me.swing = me.long_swing = 0.25
    me.since_draw = 0.0  # people start with whatever they bought last, and the env with the best gun
    me.since_spray = me.since_throw = LONG_AGO
    me.since_contact = me.since_sound = me.since_kill = me.since_loss = LONG_AGO
    me.sound_cell = me.last_cell = me.target_cell = -1
    me.has_target, me.cell, me.stand_off = False, 0, 0.0
    for district in range(DISTRICTS):
        me.old_mass[district] = 0.0


@part
def perceive(row: np.ndarray, me: Record, tables: MapTables) -> None:
    """Bring a living player's record up to date with their observation, `row`."""
    _read_pose(row, me, tables)
    _update_traces(row, me, tables.step)
    _read_team(row, me, tables)
    _pick_target(row, me, tables)
    _read_opponents(row, me, tables)
    me.likeliest = 0
    for district in range(DISTRICTS):
        squashed = max(row[seen.IN_DISTRICT + district], 0.0)
        me.mass[district] = squashed / max(1.0 - squashed, 0.1)
        me.old_mass[district] += tables.step / SHORT * (me.mass[district] - me.old_mass[district])
        me.likeliest = district if me.mass[district] > me.mass[me.likeliest] else me.likeliest


@part
def note_action(action: np.ndarray, me: Record, step: float) -> None:
    me.since_draw = 0.0 if action[WEAPON] else me.since_draw + step
    me.since_spray = 0.0 if action[FIRE] == SPRAY else me.since_spray + step
    me.since_throw = 0.0 if action[USE] > INTERACT else me.since_throw + step


@part
def _read_pose(row: np.ndarray, me: Record, tables: MapTables) -> None:
    middle, scale = tables.frame[0], tables.frame[1]
    me.x, me.y = row[seen.X] / scale[0] + middle[0], row[seen.Y] / scale[1] + middle[1]
    me.z = row[seen.Z] / scale[2] + middle[2]
    me.cell = cell_at(tables, me, me.x, me.y)
    me.facing_x, me.facing_y = row[seen.FACING_X], row[seen.FACING_Y]
    me.yaw = math.degrees(math.atan2(me.facing_y, me.facing_x))
    me.old_velocity_x, me.old_velocity_y = me.velocity_x / TOP_SPEED, me.velocity_y / TOP_SPEED
    ahead, left = row[seen.AHEAD] * TOP_SPEED, row[seen.LEFT] * TOP_SPEED
    me.velocity_x = ahead * me.facing_x - left * me.facing_y
    me.velocity_y = ahead * me.facing_y + left * me.facing_x
    for weapon in range(WEAPON_CLASSES):
        me.weapon = weapon if row[seen.IN_HAND + weapon] > 0 else me.weapon


@part
def _update_traces(row: np.ndarray, me: Record, step: float) -> None:
    """Exponential moving averages: m += (step / time constant) * (value - m)."""
    short, long, turn = step / SHORT, step / LONG, abs(row[seen.TURNED])
    me.old_turn, me.turn = me.turn, math.copysign(math.sqrt(turn), row[seen.TURNED])
    me.older_speed = me.old_speed
    me.old_speed, me.speed = me.speed, math.sqrt(row[seen.AHEAD] ** 2 + row[seen.LEFT] ** 2)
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
def _read_team(row: np.ndarray, me: Record, tables: MapTables) -> None:
    me.mates = me.close_mates = me.mates_ahead = me.mates_left = me.mates_health = 0.0
    me.nearest_mate, me.second_mate = 1.0, 1.0
    me.nearest_mate_at, total_x, total_y = seen.TEAMMATE, me.x, me.y
    for mate in range(MATES):
        at, me.mate_cells[mate] = seen.TEAMMATE + mate * seen.TEAMMATE_WIDTH, -1
        if row[at + seen.MATE_HEALTH] > 0:
            (x, y), distance = world_point(row, at, me), distance_of(row[at + DISTANCE])
            me.mate_cells[mate], total_x, total_y = cell_at(tables, me, x, y), total_x + x, total_y + y
            me.mates += 1
            me.close_mates += distance < CLOSE_RANGE
            me.mates_health += row[at + seen.MATE_HEALTH]
            me.mates_ahead += distance * row[at + COS]
            me.mates_left += distance * row[at + SIN]
            me.second_mate = min(me.second_mate, max(me.nearest_mate, row[at + DISTANCE]))
            if row[at + DISTANCE] < me.nearest_mate:
                me.nearest_mate, me.nearest_mate_at = row[at + DISTANCE], at
    me.team_x, me.team_y = total_x / (me.mates + 1), total_y / (me.mates + 1)


@part
def _pick_target(row: np.ndarray, me: Record, tables: MapTables) -> None:
    """One whom the player sees, or else could see by turning; of those, the nearest to the crosshair."""
    had_target, old_x, old_y, most = me.has_target, me.target_x, me.target_y, -math.inf
    me.target_at, me.target_cell, me.foes = seen.SIGHTING, -1, 0
    for at in range(seen.SIGHTING, seen.SIGHTING + SIGHTINGS * seen.SIGHTING_WIDTH, seen.SIGHTING_WIDTH):
        if row[at + DISTANCE] > 0:
            x, y = world_point(row, at, me)
            cell, score = cell_at(tables, me, x, y), row[at + COS] + 2 * row[at + MINE]
            theirs = find_footing(tables.ground.footing, x, y, cell, x, y, math.inf)
            if row[at + MINE] > 0 or (
                not behind_smoke(row, at) and in_line(tables.sight, spot_of(me), theirs)
            ):
                me.foes += 1
                if score > most:
                    me.target_at, me.target_cell, me.target_x, me.target_y, most = at, cell, x, y, score
    me.has_target, dx, dy = me.target_cell >= 0, me.target_x - old_x, me.target_y - old_y
    same = had_target and me.has_target and dx * dx + dy * dy < (1.1 * TOP_SPEED * tables.step) ** 2
    me.lead_x, me.lead_y = same * dx, same * dy
    me.stand_off = (me.stand_off + tables.step) * (me.has_target and row[me.target_at + MINE] > 0)


@part
def _read_opponents(row: np.ndarray, me: Record, tables: MapTables) -> None:
    step, opponents = tables.step, row[seen.OPPONENTS] * (MATES + 1)
    me.since_contact = 0.0 if row[seen.SIGHTING + MINE] > 0 or row[seen.HIT] > 0 else me.since_contact + step
    me.since_kill = 0.0 if opponents < me.opponents - 0.5 else me.since_kill + step
    me.since_loss = 0.0 if row[seen.TEAMMATES] < me.teammates else me.since_loss + step
    me.opponents, me.teammates, me.since_sound = opponents, row[seen.TEAMMATES], me.since_sound + step
    if row[seen.SOUND + DISTANCE] > 0:
        me.sound_x, me.sound_y = world_point(row, seen.SOUND, me)
        me.sound_cell, me.since_sound = cell_at(tables, me, me.sound_x, me.sound_y), 0.0
    if row[seen.LAST_SIGHTING + DISTANCE] > 0:
        me.last_x, me.last_y = world_point(row, seen.LAST_SIGHTING, me)
        me.last_cell = cell_at(tables, me, me.last_x, me.last_y)

"""Fields: what lies in each of the 32 directions that a player can move in, and behind each of the 32 turns.

The network weighs the fields by the situation, and their sum is its liking for each choice. So it can learn
"along the open way to the site" or "at the opponent" as one weight, which holds at every angle and on every
map. A field is a byte for each choice.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import f32, i64, part, u32
from ...games.engine import actions as parts
from ...games.engine.actions import DIRECTIONS, TURNS, angle_from
from ...games.engine.movement import displacement
from ...games.engine.observation import MATES, SECTORS
from ...maps.game_map import DISTRICTS, LEVEL
from ...maps.ground import walk
from ...senses.scene import Record
from .. import reading as seen
from ..reading import FARNESS
from ..watching import BINS
from .features import TEAM, ahead_left, danger_at, put
from .memory import STILL
from .terrain import FULL, STRIDE, Terrain

# A "to" is the ground that a stride gains, and an "on" is sharper than its namesake.
MOVE_FIELDS = (
    *("free", "blocked", "room", "danger", "cover", "to_first", "to_other", "to_last_sighting"),
    *("to_likeliest", "to_team", "onward", "straight_on", "drift", "route", "on_route"),
    *("nearest_teammate", "quarry", "lines_up", "sidelong"),
)
TURN_FIELDS = (
    *("depth", "wall", "breadth", "approach", "likeliest_approach", "sector", "on_threat", "threat"),
    *("on_quarry", "quarry", "last_sighting", "its_corner", "sound", "its_corner_too", "course"),
    *("on_course", "next_corner", "undo", "habit", "entry", "next_entry", "near_next_entry"),
    *("leading_quarry", "on_its_corner"),
)
FIELDS, TURN_AT = len(MOVE_FIELDS) + len(TURN_FIELDS), len(MOVE_FIELDS)
# What the turn is told of the move that goes with it.
CUES = (
    *("speed", "moves", "cos", "sin", "touched", "depth", "approach", "danger", "quarry_off", "quarry_side"),
    *("uses", "sprays"),
)
WALL = 95  # of `Terrain.depth`: about 130 units

# By shape, by kind of choice, and by whole degrees to a point: how near each choice comes to it.
BROAD, NEAR, EXACT, MOVES, TURNING = 0, 1, 2, 0, 1
_APART = np.array([np.arange(DIRECTIONS) * 360 / DIRECTIONS, TURNS])[:, None] - np.arange(360)[:, None]
_APART = np.abs((_APART + 180) % 360 - 180)
_SHAPES = (1 - _APART / 180, np.exp(-_APART / 25), np.exp(-np.sqrt(_APART / 8)))
NEARNESS = np.rint(FULL * np.array(_SHAPES)).astype(np.uint8)


@part
def _point(field: np.ndarray, shape: int, kind: int, degrees: float, known: bool) -> None:
    nearness, scale = NEARNESS[shape, kind, u32(degrees + 720.5) % u32(360)], np.uint8(known)
    for choice in range(DIRECTIONS):
        field[choice] = nearness[choice] * scale


@part
def _toward(me: Record, dx: float, dy: float) -> float:
    return angle_from(me.facing_x, me.facing_y, dx, dy)


@part
def _observed(row: np.ndarray, at: int) -> float:
    return angle_from(1.0, 0.0, row[at], row[at + 1])


@part
def _gain(left: np.ndarray, cell: int, end: int) -> float:
    """From 0 to FULL: how much nearer a stride comes to the goal whose walks are `left`."""
    gained = (f32(left[u32(cell)]) - f32(left[u32(end)])) * f32(FULL / 3 / STRIDE)
    return min(max(gained + f32(FULL / 2), f32(0.0)), f32(FULL))


@part
def put_move_fields(
    out: np.ndarray, row: np.ndarray, features: np.ndarray, me: Record, terrain: Terrain, mates: np.ndarray
) -> None:
    cell, facing, travel, likeliest = i64(me.cell), parts.direction_choice(me.yaw), terrain.ground.travel, 0
    for district in range(DISTRICTS):
        likeliest = district if me.mass[district] > me.mass[likeliest] else likeliest
    goals = (
        i64(terrain.sites[me.first]),
        i64(terrain.sites[me.other]),
        i64(me.last_cell if me.last_cell >= 0 else cell),
        i64(terrain.middles[likeliest]),
    )
    before = -1
    for choice in range(DIRECTIONS):
        way = (facing + choice) & (DIRECTIONS - 1)
        end = i64(terrain.ends[cell, way])
        out[0, choice], out[1, choice] = terrain.free[cell, way], FULL * (terrain.free[cell, way] < 100)
        if end == before:
            for field in range(2, 10):
                out[field, choice] = out[field, choice - 1]
            continue
        before, team, count = end, f32(0.0), f32(1e-3)
        out[2, choice], out[3, choice] = terrain.room[end], int(FULL * danger_at(terrain, me, end))
        out[4, choice] = FULL * (me.quarry_cell >= 0 and not has_bit(terrain.sight[me.quarry_cell], end))
        for index in range(len(goals)):
            out[5 + index, choice] = int(_gain(travel[goals[index]], cell, end))
        for mate in range(MATES):
            if mates[mate] >= 0:
                team, count = team + _gain(travel[mates[mate]], cell, end), count + f32(1.0)
        out[9, choice] = int(team / count)
    onward, has_bomb_route = _observed(row, seen.VELOCITY), row[seen.BOMB] != 0 or row[seen.BOMB + 1] != 0
    route = _observed(row, seen.BOMB if has_bomb_route else seen.SITE_0 + me.first * seen.SITE_WIDTH)
    angles = (
        (BROAD, onward, me.speed > 0),
        (NEAR, onward, me.speed >= STILL),
        (BROAD, _toward(me, me.drift_x, me.drift_y), True),
        (BROAD, route, True),
        (NEAR, route, True),
        (BROAD, _observed(features, TEAM), row[seen.TEAMMATES] > 0),
        (BROAD, _observed(row, me.quarry), me.quarry_cell >= 0),
    )
    for index in range(len(angles)):
        _point(out[10 + index], angles[index][0], MOVES, angles[index][1], angles[index][2])


@part
def put_aim_fields(out: np.ndarray, speed: int, me: Record, terrain: Terrain, step: float) -> None:
    """The move's last two, which depend on its `speed`. They refer to the quarry, or else to `me.entry`."""
    point, in_line = terrain.ground.centers[max(me.entry, 0)], me.quarry_cell >= 0
    x, y = (me.quarry_x, me.quarry_y) if in_line else (point[0], point[1])
    (ahead, left), known = ahead_left(me, x - me.x, y - me.y), f32(FULL * (in_line or me.entry >= 0))
    length, distance = f32(parts.SPEEDS[speed] * step), f32(math.sqrt(ahead * ahead + left * left) + 1.0)
    for choice in range(DIRECTIONS):
        cosine, sine = parts.DIRECTION_COSINES[choice], parts.DIRECTION_SINES[choice]
        beside, before = abs(left - length * sine), max(ahead - length * cosine, f32(0.0))
        out[TURN_AT - 2, choice] = int(
            known * (f32(1.0) - math.sqrt(beside / (beside + before * f32(0.3) + f32(1.0))))
        )
        out[TURN_AT - 1, choice] = int(known * abs(left * cosine - ahead * sine) / distance)


@part
def _entry(terrain: Terrain, me: Record, cell: int) -> int:
    """Where, by the belief, an opponent is likeliest to come into the view from `cell`."""
    best, most = 0, f32(0.0)
    for district in range(DISTRICTS):
        worth = (me.mass[district] + f32(0.01)) * terrain.peaks[cell, district]
        best, most = district if worth > most else best, max(worth, most)
    return i64(terrain.entries[cell, best])


@part
def _corner(terrain: Terrain, me: Record, x: float, y: float, cell: int, theirs: int) -> float:
    """The turn, from (x, y) in `cell`, to where somebody who is at `theirs` would come into view."""
    theirs = max(theirs, 0)
    corner = theirs if has_bit(terrain.sight[cell], theirs) else terrain.corners[cell, terrain.zone[theirs]]
    return _toward(me, terrain.ground.centers[corner, 0] - x, terrain.ground.centers[corner, 1] - y)


@part
def put_turn_fields(
    out: np.ndarray,
    cues: np.ndarray,
    row: np.ndarray,
    action: np.ndarray,
    me: Record,
    terrain: Terrain,
    step: float,
    bins: np.ndarray,
) -> None:
    """As they will be where the action's move ends. `bins` is scratch."""
    speed, direction = parts.SPEEDS[action[parts.SPEED]], action[parts.DIRECTION]
    dx, dy = displacement(me, direction, speed * step)
    start, moves = (me.x, me.y, i64(me.cell)), speed > 0
    x, y, cell, touched = walk(terrain.ground, terrain.closed, i64(-1), start, dx, dy, action[parts.CLIMB])
    most = _put_views(out, row, me, terrain, cell, bins)
    threat, believes = _observed(row, seen.THREAT), row[seen.THREAT + FARNESS] > 0
    quarry, in_line = _toward(me, me.quarry_x - x, me.quarry_y - y), me.quarry_cell >= 0
    course = f32(direction * 360.0 / DIRECTIONS)
    # A shot is judged by the facing of the step before, so some look from where one more move would end.
    next_x, next_y, next_cell, _ = walk(
        terrain.ground, terrain.closed, i64(-1), (x, y, cell), dx, dy, i64(LEVEL)
    )
    me.entry, entry = _entry(terrain, me, next_cell), terrain.ground.centers[_entry(terrain, me, cell)]
    next_entry = _toward(
        me, terrain.ground.centers[me.entry, 0] - next_x, terrain.ground.centers[me.entry, 1] - next_y
    )
    its_corner = _corner(terrain, me, x, y, cell, me.last_cell)
    angles = (
        (EXACT, threat, believes),
        (BROAD, threat, believes),
        (EXACT, quarry, in_line),
        (NEAR, quarry, in_line),
        (BROAD, _toward(me, me.last_x - x, me.last_y - y), me.last_cell >= 0),
        (NEAR, its_corner, me.last_cell >= 0),
        (BROAD, _toward(me, me.sound_x - x, me.sound_y - y), me.sound_cell >= 0),
        (NEAR, _corner(terrain, me, x, y, cell, me.sound_cell), 0 <= me.sound_cell != me.cell),
        (BROAD, course, moves),
        (NEAR, course, moves),
        (NEAR, _corner(terrain, me, x, y, cell, terrain.sites[me.first]), True),
        (NEAR, f32(-180.0) * row[seen.TURNED], True),
        (BROAD, _toward(me, me.habit_x, me.habit_y), True),
        (EXACT, _toward(me, entry[0] - x, entry[1] - y), True),
        (EXACT, next_entry, True),
        (NEAR, next_entry, True),
        (EXACT, _toward(me, me.quarry_x + me.lead_x - next_x, me.quarry_y + me.lead_y - next_y), in_line),
        (EXACT, its_corner, me.last_cell >= 0),
    )
    for index in range(len(angles)):
        _point(out[6 + index], angles[index][0], TURNING, angles[index][1], angles[index][2])
    going = (f32(moves) * parts.DIRECTION_COSINES[direction], f32(moves) * parts.DIRECTION_SINES[direction])
    put(cues, 0, (f32(speed / parts.SPEEDS[parts.RUN]), f32(moves), *going, f32(touched)))
    put(cues, 5, (f32(out[0, 0] / FULL), f32(out[4, 0] / FULL), f32(math.sqrt(most / (most + FULL / 2)))))
    put(
        cues,
        8,
        (f32(in_line * abs(quarry) / (abs(quarry) + 15.0)), f32(in_line * quarry / (abs(quarry) + 5.0))),
    )
    put(cues, 10, (f32(action[parts.USE] > 0), f32(action[parts.FIRE] == parts.SPRAY)))


@part
def _put_views(
    out: np.ndarray, row: np.ndarray, me: Record, terrain: Terrain, cell: int, bins: np.ndarray
) -> float:
    """The fields that are looked up by bearing. Returns the greatest approach."""
    most, worst = f32(1.0), f32(1e-3)
    for index in range(BINS):
        bins[index] = 0.0
    for district in range(DISTRICTS):
        mass, approach = me.mass[district] + f32(0.01), terrain.approach[cell, district]
        for index in range(BINS):
            bins[index] += mass * f32(approach[index])
    for index in range(BINS):
        most = max(most, bins[index])
    for sector in range(SECTORS):
        worst = max(worst, row[seen.SECTOR + sector])
    for choice in range(len(TURNS)):
        bearing = (me.yaw + f32(TURNS[choice] + 720)) * f32(BINS / 360)
        low, nearest = u32(bearing), u32(bearing + f32(0.5)) % u32(BINS)
        beyond, depth = bearing - f32(low), terrain.depth[cell, nearest]
        share = (bins[low % u32(BINS)] * (f32(1.0) - beyond) + bins[(low + 1) % BINS] * beyond) / most
        out[0, choice], out[1, choice], out[2, choice] = (
            depth,
            FULL * (depth < WALL),
            terrain.breadth[cell, nearest],
        )
        out[3, choice], out[4, choice] = int(FULL * math.sqrt(math.sqrt(share))), int(FULL * share)
        bearing = f32(TURNS[choice] + 360) * f32(SECTORS / 360)
        low = u32(bearing)
        beyond = bearing - f32(low)
        share = (
            row[seen.SECTOR + low % SECTORS] * (f32(1.0) - beyond)
            + row[seen.SECTOR + (low + 1) % SECTORS] * beyond
        )
        out[5, choice] = int(FULL * math.sqrt(max(share / worst, f32(0.0))))
    return most

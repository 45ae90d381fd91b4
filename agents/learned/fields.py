"""Fields: features of each of the 32 directions that a player can move in, and of each of the 32 turns.

The network gives a weight for each field, and their weighted sum adds to each choice's logit. So it can learn
"along the open way to the site" or "at the opponent" as one weight, which holds at every angle and on every
map. A field is a byte for each choice. Its name is that of its kernel's parameter, and never changes.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import f32, i64, part, u32
from ..._base.intrinsics import accessors
from ...games.defuse.game import BOMB_ROUTE, NEAREST_FIRE, site_column
from ...games.engine import actions as parts
from ...games.engine import reading as seen
from ...games.engine.actions import DIRECTIONS, TURNS, angle_from
from ...games.engine.blocks import Layout, Values
from ...games.engine.map_tables import MapTables, landing_after
from ...games.engine.movement import displacement
from ...games.engine.observation import SECTORS
from ...games.engine.view_tables import BINS, FULL, STRIDE, ViewTables
from ...maps.game_map import DISTRICTS, LEVEL
from ...senses.scene import Record
from ..perception.memory import STILL, fields
from ..steering import walk_from
from .features import CONTEXT, ahead_left, danger_at, fading, squashed

Field = np.ndarray  # (32,) uint8
# The direction is chosen after the speed, and the turn after the whole move, of which the cues tell.
MOVE_FIELDS, TURN_FIELDS, CUES = (Layout(context=(*CONTEXT, "action", "turns")) for _ in range(3))
# What the fields keep in a player's record. All but the first are from `foresee_move`.
FORESEEN = [
    ("strides", "u4", (DIRECTIONS,)),  # the cell in which a stride ends, for each choice of direction
    *fields("f4", "end_x end_y next_x next_y most_approach"),  # where the move ends, and where one more would
    *fields("i4", "end_cell entry"),  # and where an opponent is then likeliest to appear, or -1
    *fields("f4", "last_corner sound_corner site_corner"),  # turns to where those there would come into view
    *fields("?", "touched"),
    ("approach", "f4", (BINS,)),  # how soon opponents would appear from the move's end, by bearing
]
load, store, splat = accessors(DIRECTIONS)  # a whole field at once
WALL = 95  # of `ViewTables.depth`: about 130 units

# By shape, by kind of choice, and by whole degrees to a point: how near each choice comes to it.
BROAD, NEAR, EXACT, MOVING, TURNING = 0, 1, 2, 0, 1
ANGLES = np.array([np.arange(DIRECTIONS) * 360 / DIRECTIONS, TURNS])
_APART = np.abs((ANGLES[:, None] - np.arange(360)[:, None] + 180) % 360 - 180)
_SHAPES = (1 - _APART / 180, np.exp(-_APART / 25), np.exp(-np.sqrt(_APART / 8)))
NEARNESS = np.rint(FULL * np.array(_SHAPES)).astype(np.uint8)


@part
def _peak(field: Field, shape: int, kind: int, degrees: float, known: bool) -> None:
    """Fill a field that is greatest at the choice nearest to an angle, or is 0 unless that is `known`."""
    store(field, 0, load(NEARNESS[shape, kind], u32(degrees + 720.5) % u32(360)) * splat(f32(known)))


@part
def _toward(me: Record, dx: float, dy: float) -> float:
    return angle_from(me.facing_x, me.facing_y, dx, dy)


@part
def _observed(row: np.ndarray, at: int) -> float:
    return angle_from(1.0, 0.0, row[at + seen.COS], row[at + seen.SIN])


@part
def _gain(left: np.ndarray, cell: int, end: int) -> float:
    """From 0 to FULL: what a stride from `cell` to `end` gains on the goal whose walks are `left`."""
    gained = (f32(left[u32(cell)]) - f32(left[u32(end)])) * f32(FULL / 3 / STRIDE)
    return min(max(gained + f32(FULL / 2), f32(0.0)), f32(FULL))


@part
def _gains(field: Field, me: Record, left: np.ndarray) -> None:
    cell, ends = i64(me.cell), me.strides
    for choice in range(DIRECTIONS):
        field[choice] = int(_gain(left, cell, i64(ends[choice])))


@MOVE_FIELDS.rows
def _ground(free: Field, blocked: Field, room: Field, me: Record, views: ViewTables) -> None:
    """How open each way is. It also fills `me.strides`, which the fields below read."""
    facing, ends, frees = parts.direction_choice(me.yaw), views.ends[me.cell], views.free[me.cell]
    for choice in range(DIRECTIONS):
        way = u32((facing + choice) & (DIRECTIONS - 1))
        end, length = u32(ends[way]), frees[way]
        me.strides[choice], free[choice] = end, length
        blocked[choice], room[choice] = FULL * (length < 100), views.room[end]


@MOVE_FIELDS.rows
def _safety(danger: Field, cover: Field, me: Record, tables: MapTables, views: ViewTables) -> None:
    for choice, end in enumerate(me.strides):
        again = choice > 0 and end == me.strides[choice - 1]
        danger[choice] = danger[choice - 1] if again else int(FULL * danger_at(me, views, end))
        cover[choice] = FULL * (me.has_target and not has_bit(tables.sight.table[me.target_cell], end))


@MOVE_FIELDS.rows
def _to_goals(
    to_first: Field, to_other: Field, to_last_sighting: Field, me: Record, tables: MapTables
) -> None:
    _gains(to_first, me, tables.ground.travel[tables.sites[me.first]])
    _gains(to_other, me, tables.ground.travel[tables.sites[me.other]])
    _gains(to_last_sighting, me, tables.ground.travel[me.last_cell if me.last_cell >= 0 else me.cell])


@MOVE_FIELDS.rows
def _to_players(to_likeliest: Field, to_team: Field, me: Record, tables: MapTables) -> None:
    _gains(to_likeliest, me, tables.ground.travel[tables.districts[me.likeliest]])
    for choice, end in enumerate(me.strides):
        if choice > 0 and end == me.strides[choice - 1]:
            to_team[choice] = to_team[choice - 1]
            continue
        team, count = f32(0.0), f32(1e-3)
        for mate in me.mate_cells:
            if mate >= 0:
                team, count = team + _gain(tables.ground.travel[mate], i64(me.cell), i64(end)), count + f32(1)
        to_team[choice] = int(team / count)


@MOVE_FIELDS.rows
def _momentum(onward: Field, straight_on: Field, drift: Field, row: np.ndarray, me: Record) -> None:
    course = angle_from(1.0, 0.0, row[seen.AHEAD], row[seen.LEFT])
    _peak(onward, BROAD, MOVING, course, me.speed > 0)
    _peak(straight_on, NEAR, MOVING, course, me.speed >= STILL)
    _peak(drift, BROAD, MOVING, _toward(me, me.drift_x, me.drift_y), True)


@MOVE_FIELDS.rows
def _goals(
    route: Field, on_route: Field, nearest_teammate: Field, quarry: Field, row: np.ndarray, me: Record
) -> None:
    site = site_column(me.first)
    way = _observed(row, BOMB_ROUTE if seen.has_route(row, BOMB_ROUTE) else site)
    _peak(route, BROAD, MOVING, way, True)
    _peak(on_route, NEAR, MOVING, way, True)
    _peak(nearest_teammate, BROAD, MOVING, _observed(row, me.nearest_mate_at), row[seen.TEAMMATES] > 0)
    _peak(quarry, BROAD, MOVING, _observed(row, me.target_at), me.has_target)


@MOVE_FIELDS.rows
def _footwork(lines_up: Field, sidelong: Field, me: Record, tables: MapTables, action: np.ndarray) -> None:
    """How each move would put the target, or else the expected entry, on the crosshair; and go across it."""
    entry = tables.ground.centers[max(me.entry, 0)]
    x, y = (me.target_x, me.target_y) if me.has_target else (entry[0], entry[1])
    (ahead, left), known = ahead_left(me, x - me.x, y - me.y), f32(FULL * (me.has_target or me.entry >= 0))
    length = f32(parts.SPEEDS[action[parts.SPEED]] * tables.step)
    distance = f32(math.sqrt(ahead * ahead + left * left) + 1.0)
    for choice in range(DIRECTIONS):
        cosine, sine = parts.DIRECTION_COSINES[choice], parts.DIRECTION_SINES[choice]
        beside, before = abs(left - length * sine), max(ahead - length * cosine, f32(0.0))
        off = math.sqrt(beside / (beside + before * f32(0.3) + f32(1.0)))
        lines_up[choice] = int(known * (f32(1.0) - off))
        sidelong[choice] = int(known * abs(left * cosine - ahead * sine) / distance)


@MOVE_FIELDS.rows
def _fire(fire: Field, row: np.ndarray) -> None:
    _peak(fire, BROAD, MOVING, _observed(row, len(row) + NEAREST_FIRE), row[NEAREST_FIRE + seen.DISTANCE] > 0)


@part
def foresee_move(action: np.ndarray, me: Record, tables: MapTables, views: ViewTables) -> None:
    """Fill the record's `FORESEEN`. The turn's fields are as they will be where the move ends."""
    dx, dy = displacement(me, action[parts.DIRECTION], parts.SPEEDS[action[parts.SPEED]] * tables.step)
    x, y, cell, me.touched = walk_from(tables, (me.x, me.y, i64(me.cell)), dx, dy, action[parts.CLIMB])
    # A shot is judged by the facing of the step before, so some look from where one more move would end.
    me.next_x, me.next_y, next_cell, _ = walk_from(tables, (x, y, cell), dx, dy, i64(LEVEL))
    me.end_x, me.end_y, me.end_cell, me.entry = x, y, cell, _entry(me, views, next_cell)
    me.last_corner = _corner(me, tables, views, i64(me.last_cell))
    me.sound_corner = _corner(me, tables, views, i64(me.sound_cell))
    me.site_corner = _corner(me, tables, views, tables.sites[me.first])
    total, most = me.approach, f32(1.0)
    for index in range(BINS):
        total[index] = 0.0
    for district in range(DISTRICTS):
        mass, approach = me.mass[district] + f32(0.01), views.approach[cell, district]
        for index in range(BINS):
            total[index] += mass * f32(approach[index])
    for index in range(BINS):
        most = max(most, total[index])
    me.most_approach = most


@part
def _entry(me: Record, views: ViewTables, cell: int) -> int:
    """Where, by the belief, an opponent is likeliest to come into the view from `cell`."""
    best, most = 0, f32(0.0)
    for district in range(DISTRICTS):
        worth = (me.mass[district] + f32(0.01)) * views.peaks[cell, district]
        best, most = district if worth > most else best, max(worth, most)
    return i64(views.entries[cell, best])


@part
def _turn_to(me: Record, x: float, y: float) -> float:
    return _toward(me, x - me.end_x, y - me.end_y)


@part
def _corner(me: Record, tables: MapTables, views: ViewTables, theirs: int) -> float:
    """The turn to where somebody who is in the cell `theirs` would come into view."""
    cell, theirs = me.end_cell, max(theirs, 0)
    corner = theirs if has_bit(tables.sight.table[cell], theirs) else views.corners[cell, tables.zone[theirs]]
    return _turn_to(me, tables.ground.centers[corner, 0], tables.ground.centers[corner, 1])


@part
def _interpolate(circle: np.ndarray, size: int, place: float) -> float:
    low = u32(place)
    beyond = place - f32(low)
    return circle[low % u32(size)] * (f32(1.0) - beyond) + circle[(low + 1) % size] * beyond


@part
def _bin(yaw: float, choice: int) -> float:
    """The bearing in the world after a turn, in bins."""
    return (yaw + f32(TURNS[choice] + 720)) * f32(BINS / 360)


@TURN_FIELDS.rows
def _view(depth: Field, wall: Field, breadth: Field, me: Record, views: ViewTables) -> None:
    yaw, depths, breadths = me.yaw, views.depth[me.end_cell], views.breadth[me.end_cell]
    for choice in range(len(TURNS)):
        at = u32(u32(_bin(yaw, choice) + f32(0.5)) % u32(BINS))
        depth[choice], wall[choice], breadth[choice] = depths[at], FULL * (depths[at] < WALL), breadths[at]


@TURN_FIELDS.rows
def _approach(approach: Field, likeliest_approach: Field, me: Record) -> None:
    yaw, most = me.yaw, me.most_approach
    for choice in range(len(TURNS)):
        share = _interpolate(me.approach, BINS, _bin(yaw, choice)) / most
        approach[choice] = int(FULL * math.sqrt(math.sqrt(share)))
        likeliest_approach[choice] = int(FULL * share)


@TURN_FIELDS.rows
def _threat(sector: Field, on_threat: Field, threat: Field, row: np.ndarray) -> None:
    """The observation's summary of the belief."""
    sectors, worst = row[seen.SECTOR :], f32(1e-3)
    for index in range(SECTORS):
        worst = max(worst, sectors[index])
    for choice in range(len(TURNS)):
        share = _interpolate(sectors, SECTORS, f32(TURNS[choice] + 360) * f32(SECTORS / 360))
        sector[choice] = int(FULL * math.sqrt(max(share / worst, f32(0.0))))
    _peak(on_threat, EXACT, TURNING, _observed(row, seen.THREAT), row[seen.THREAT_MASS] > 0)
    _peak(threat, BROAD, TURNING, _observed(row, seen.THREAT), row[seen.THREAT_MASS] > 0)


@TURN_FIELDS.rows
def _sightings(on_quarry: Field, quarry: Field, last_sighting: Field, its_corner: Field, me: Record) -> None:
    _peak(on_quarry, EXACT, TURNING, _turn_to(me, me.target_x, me.target_y), me.has_target)
    _peak(quarry, NEAR, TURNING, _turn_to(me, me.target_x, me.target_y), me.has_target)
    _peak(last_sighting, BROAD, TURNING, _turn_to(me, me.last_x, me.last_y), me.last_cell >= 0)
    _peak(its_corner, NEAR, TURNING, me.last_corner, me.last_cell >= 0)


@TURN_FIELDS.rows
def _sound(sound: Field, its_corner_too: Field, me: Record) -> None:
    _peak(sound, BROAD, TURNING, _turn_to(me, me.sound_x, me.sound_y), me.sound_cell >= 0)
    _peak(its_corner_too, NEAR, TURNING, me.sound_corner, 0 <= me.sound_cell != me.cell)


@TURN_FIELDS.rows
def _course(course: Field, on_course: Field, next_corner: Field, me: Record, action: np.ndarray) -> None:
    angle, moves = f32(action[parts.DIRECTION] * 360.0 / DIRECTIONS), action[parts.SPEED] > 0
    _peak(course, BROAD, TURNING, angle, moves)
    _peak(on_course, NEAR, TURNING, angle, moves)
    _peak(next_corner, NEAR, TURNING, me.site_corner, True)


@TURN_FIELDS.rows
def _habits(undo: Field, habit: Field, row: np.ndarray, me: Record) -> None:
    _peak(undo, NEAR, TURNING, f32(-180.0) * row[seen.TURNED], True)
    _peak(habit, BROAD, TURNING, _toward(me, me.habit_x, me.habit_y), True)


@TURN_FIELDS.rows
def _entries(
    entry: Field, next_entry: Field, near_next_entry: Field, me: Record, tables: MapTables, views: ViewTables
) -> None:
    now, then = tables.ground.centers[_entry(me, views, me.end_cell)], tables.ground.centers[me.entry]
    _peak(entry, EXACT, TURNING, _turn_to(me, now[0], now[1]), True)
    _peak(next_entry, EXACT, TURNING, _toward(me, then[0] - me.next_x, then[1] - me.next_y), True)
    _peak(near_next_entry, NEAR, TURNING, _toward(me, then[0] - me.next_x, then[1] - me.next_y), True)


@TURN_FIELDS.rows
def _anticipation(leading_quarry: Field, on_its_corner: Field, me: Record) -> None:
    led = _toward(me, me.target_x + me.lead_x - me.next_x, me.target_y + me.lead_y - me.next_y)
    _peak(leading_quarry, EXACT, TURNING, led, me.has_target)
    _peak(on_its_corner, EXACT, TURNING, me.last_corner, me.last_cell >= 0)


@TURN_FIELDS.rows
def _throws(
    lined_up: Field,
    lands_on_sighting: Field,
    lands_on_belief: Field,
    me: Record,
    tables: MapTables,
    action: np.ndarray,
) -> None:
    """Where the grenade that the player has chosen would land, after each turn."""
    for field in (lined_up, lands_on_sighting, lands_on_belief):
        store(field, 0, splat(f32(0.0)))
    for choice in range(len(TURNS) * (action[parts.USE] >= parts.SMOKE_NEAR)):
        start = me.end_x, me.end_y, tables.ground.centers[me.end_cell, 2], i64(me.end_cell)
        lands = landing_after(tables, action[parts.USE], start, me.yaw + TURNS[choice])
        walks, near = tables.ground.travel[lands.spot[3]], f32(0.0)
        for district in range(DISTRICTS):
            near += me.mass[district] * fading(f32(walks[tables.districts[district]]), f32(300.0))
        lined_up[choice] = FULL * lands.lined_up
        lands_on_belief[choice] = int(FULL * squashed(near, f32(1.0)))
        if me.last_cell >= 0:
            lands_on_sighting[choice] = int(FULL * fading(f32(walks[me.last_cell]), f32(200.0)))


DEPTH, LIKELIEST_APPROACH = map(TURN_FIELDS.column, ("depth", "likeliest_approach"))


@CUES.values("", "speed moves cos sin touched")
def _move(me: Record, action: np.ndarray) -> Values:
    speed = parts.SPEEDS[action[parts.SPEED]]
    moves, direction = f32(action[parts.SPEED] > 0), action[parts.DIRECTION]
    going = moves * parts.DIRECTION_COSINES[direction], moves * parts.DIRECTION_SINES[direction]
    return speed / parts.USUAL_TOP, moves, *going, me.touched


@CUES.values("", "depth approach danger")
def _without_turning(me: Record, turns: np.ndarray) -> Values:
    danger = math.sqrt(me.most_approach / (me.most_approach + FULL / 2))
    return turns[DEPTH, 0] / FULL, turns[LIKELIEST_APPROACH, 0] / FULL, danger


@CUES.values("", "quarry_off quarry_side uses sprays")
def _fight(me: Record, action: np.ndarray) -> Values:
    angle = f32(me.has_target) * _turn_to(me, me.target_x, me.target_y)
    uses, sprays = action[parts.USE] > 0, action[parts.FIRE] == parts.SPRAY
    return squashed(abs(angle), 15.0), squashed(angle, 5.0), uses, sprays


put_move_fields, put_turn_fields, put_cues = MOVE_FIELDS.kernel(), TURN_FIELDS.kernel(), CUES.kernel()

"""The features of a learned bot: numbers about a player's situation, each declared beside its kernel.

Stored bots know a feature by its name, so a name never changes. In those names, "farness" is a normalised
distance and "quarry" is the target. Only names that begin with "world." may depend on the map's own axes.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, part
from ..._base.grids import GRID, spread
from ...games.defuse.game import CLOCK, FUSE, GRENADE_FEATURES, IS_PLANTED, LAYOUT, WORK, site_column
from ...games.engine import actions as parts
from ...games.engine import reading as seen
from ...games.engine.blocks import Layout, Values
from ...games.engine.map_tables import MapTables
from ...games.engine.observation import MATES, SECTORS, SIGHTINGS, TOP_SPEED
from ...games.engine.points import HALF_FAR, distance_of
from ...games.engine.reading import COS, DISTANCE, SIN
from ...games.engine.throws import EXPLOSIVE, FIRE, FLASH, SMOKE
from ...games.engine.view_tables import BINS, FULL, STRIDE, ViewTables
from ...maps.game_map import DISTRICTS
from ...senses.scene import Record
from ..perception.memory import STILL
from .plans import ROLES

CONTEXT = ("row", "me", "tables", "views")  # the observation, the player's record, and the map
FEATURES = Layout(context=CONTEXT)
# Teammates are summed up in an order that slots do not decide, sites are named by the plan, and districts
# differ from one build of a map to the next.
_COPIED = [
    name
    for name in LAYOUT.names
    if not name.startswith(("teammates.", "places.", "threat.sector", "objectives.site_", "sightings."))
    and name.removeprefix("self.") not in ("alive", "slot", "x", "y", "z", "facing_x", "facing_y")
]
COPIED = np.array([LAYOUT.names.index(name) for name in _COPIED])


@part
def normalised(distance: float) -> float:
    return f32(distance / (distance + HALF_FAR))


@part
def fading(age: float, half_life: float) -> float:
    """1 at first, a half at `half_life`, and 0 in the end."""
    return f32(half_life / (half_life + age))


@part
def squashed(value: float, half: float) -> float:
    """From -1 to 1, and a half at `half`."""
    return value / (abs(value) + half)


@part
def ahead_left(me: Record, dx: float, dy: float) -> tuple[float, float]:
    """An offset in the world, in the player's frame."""
    return f32(dx * me.facing_x + dy * me.facing_y), f32(dy * me.facing_x - dx * me.facing_y)


@part
def danger_at(me: Record, views: ViewTables, cell: int) -> float:
    """From 0 to 1: how many of the belief's opponents may soon come into view from `cell`."""
    total = f32(0.0)
    for district in range(DISTRICTS):
        total += me.mass[district] * views.exposure[cell, district]
    return f32(math.sqrt(total / (total + f32(0.5))))


@part
def _toward_site(me: Record, tables: MapTables, views: ViewTables, site: int) -> Values:
    """The belief's opponents near the player's route to a site, who could be there first, and who come."""
    to_site, to_me = tables.ground.travel[tables.sites[site]], tables.ground.travel[me.cell]
    route = sooner = trend = f32(0.0)
    for district in range(DISTRICTS):
        cell, mass = tables.districts[district], me.mass[district]
        lead = f32(to_site[me.cell]) - f32(to_site[cell])
        route += mass * fading(max(f32(to_me[cell]) - lead, f32(0.0)), f32(500.0))
        sooner += mass * (f32(1.0) + squashed(lead, f32(500.0)))
        trend += (mass - me.old_mass[district]) * views.by_site[site, district]
    return route / 2, sooner / 6, squashed(trend, f32(0.2))


@part
def _lined_up(me: Record, tables: MapTables, kind: int) -> float:
    """From 0 to 1: how many throws of this kind the map knows from where the player stands."""
    first = tables.lineups.first[kind]
    return squashed(f32(first[me.cell + 1] - first[me.cell]), f32(8.0))


@FEATURES.block("", *_COPIED)
def _copied(out: np.ndarray, at: int, row: np.ndarray) -> None:
    for index in range(len(COPIED)):
        out[at + index] = row[COPIED[index]]


@FEATURES.values("past", "speed old_speed pace long_pace swing long_swing")
def _pace(me: Record) -> Values:
    return me.speed, me.old_speed, me.pace, me.long_pace, me.swing, me.long_swing


@FEATURES.values("past", "turn_size standing quiet drift_ahead drift_left habit_ahead habit_left")
def _manner(me: Record) -> Values:
    quiet = me.speed * TOP_SPEED <= parts.SILENT + 10
    drift, habit = ahead_left(me, me.drift_x, me.drift_y), ahead_left(me, me.habit_x, me.habit_y)
    return abs(me.turn), me.speed < STILL, quiet, *drift, *habit


@FEATURES.values("past", "since_stop since_turn working")
def _stops(row: np.ndarray, me: Record) -> Values:
    return fading(me.since_stop, 3.0), fading(me.since_turn, 2.0), row[WORK] > 0


@FEATURES.values("past", "just_drew just_sprayed just_threw best_in_hand opening")
def _hands(row: np.ndarray, me: Record) -> Values:
    drew, opening = max(1.0 - me.since_draw / 4.0, 0.0) ** 2, f32(max(row[CLOCK] - 0.9, 0.0) * 10.0)
    sprayed, threw = fading(me.since_spray, 0.5), fading(me.since_throw, 2.0)
    return drew, sprayed, threw, me.weapon == seen.best_weapon(row), opening * opening


@FEATURES.values("past", "older_speed turn old_turn old_turn_size old_ahead old_left jolt just_stopped")
def _last_steps(row: np.ndarray, me: Record) -> Values:
    velocity, jolt = ahead_left(me, me.old_velocity_x, me.old_velocity_y), abs(me.speed - me.old_speed)
    turns = me.turn, me.old_turn, abs(me.old_turn)
    return me.older_speed, *turns, *velocity, jolt, fading(row[seen.STOOD], 0.15)


@FEATURES.values("around", "free_onward gain_onward room depth breadth danger danger_onward on_site")
def _around(me: Record, tables: MapTables, views: ViewTables) -> Values:
    cell, left = me.cell, tables.ground.travel[tables.sites[me.first]]
    course = parts.angle_from(1.0, 0.0, me.velocity_x, me.velocity_y) if me.speed >= STILL else me.yaw
    way, gaze = parts.direction_choice(course), int(me.yaw * BINS / 360.0 + BINS + 0.5) % BINS
    onward = views.ends[cell, way]
    gain = min(max((float(left[cell]) - left[onward]) / STRIDE, -1.5), 1.5)
    view = views.room[cell] / FULL, views.depth[cell, gaze] / FULL, views.breadth[cell, gaze] / FULL
    dangers = danger_at(me, views, cell), danger_at(me, views, onward)
    return views.free[cell, way] / FULL, gain, *view, *dangers, fading(float(left[cell]), 400.0)


@FEATURES.values("plan", "role middle_role tempo due slack")
def _plan(row: np.ndarray, me: Record, tables: MapTables) -> Values:
    attacks = row[seen.SIDE] == 0 and row[IS_PLANTED] == 0
    role = me.role if me.first == me.site else ROLES - 1 - me.role
    # Ten thousand units take about as long as a fuse, or a third of the clock.
    walk = tables.ground.travel[tables.sites[me.first], me.cell] / 1e4
    due = squashed(3.0 * (row[CLOCK] - 1.0 + me.tempo) - walk, 0.4)
    slack = squashed(3.0 * row[CLOCK] + row[FUSE] - walk, 0.4)
    return role / 2.0 - 1.0, role == ROLES // 2, attacks * me.tempo, attacks * due, slack


@FEATURES.values("plan", "first_mass other_mass nearest_mass")
def _expected_opponents(me: Record, tables: MapTables, views: ViewTables) -> Values:
    first = other = near = f32(0.0)
    for district in range(DISTRICTS):
        first += me.mass[district] * views.by_site[me.first, district]
        other += me.mass[district] * views.by_site[me.other, district]
        near += me.mass[district] * fading(tables.ground.travel[tables.districts[district], me.cell], 600.0)
    return first / 1.5, other / 1.5, near / 2.0


@part
def _route(row: np.ndarray, site: int) -> Values:
    at = site_column(site)
    return row[at + COS], row[at + SIN], row[at + DISTANCE], row[at + seen.CLIMB]


@FEATURES.values(
    "sites", "first_cos first_sin first_far first_climb other_cos other_sin other_far other_climb"
)
def _routes(row: np.ndarray, me: Record) -> Values:
    return *_route(row, me.first), *_route(row, me.other)


@FEATURES.values("quarry", "in_line cos sin farness mine faces_me")
def _target(row: np.ndarray, me: Record) -> Values:
    known, its = f32(me.has_target), row[me.target_at :]
    point = known * its[COS], known * its[SIN], known * its[DISTANCE]
    return known, *point, known * its[seen.MINE], known * its[seen.FACES_ME]


@FEATURES.values("quarry", "off side lead foes sighted miss")
def _aim(row: np.ndarray, me: Record) -> Values:
    known, its, sighted = f32(me.has_target), row[me.target_at :], 0
    for index in range(SIGHTINGS):
        sighted += row[seen.SIGHTING + index * seen.SIGHTING_WIDTH + DISTANCE] > 0
    angle = known * parts.angle_from(1.0, 0.0, its[COS], its[SIN])
    lead = ahead_left(me, me.lead_x, me.lead_y)[1]
    miss = known * (1.0 - fading(abs(its[SIN]) * distance_of(its[DISTANCE]), 50.0))
    return squashed(abs(angle), 15.0), squashed(angle, 5.0), lead / STRIDE, me.foes / 2.0, sighted / 2.0, miss


@FEATURES.values("quarry", "new fresh")
def _stand_off(me: Record, tables: MapTables) -> Values:
    return me.stand_off == tables.step, f32(me.stand_off > 0) * fading(me.stand_off, 1.0)


@FEATURES.values("news", "sighting_cos sighting_sin sighting_farness last_walk contact just_contact")
def _sightings(row: np.ndarray, me: Record, tables: MapTables) -> Values:
    its, since = row[seen.SIGHTING :], me.since_contact
    walk = normalised(tables.ground.travel[me.last_cell, me.cell]) if me.last_cell >= 0 else f32(1.0)
    return its[COS], its[SIN], its[DISTANCE], walk, fading(since, 5.0), fading(since, 0.5)


@FEATURES.values("news", "sound sound_ahead sound_left sound_farness kill loss")
def _sounds_and_deaths(me: Record) -> Values:
    ahead, left = ahead_left(me, me.sound_x - me.x, me.sound_y - me.y)
    distance = f32(math.sqrt(ahead * ahead + left * left) + 1.0)
    heard = fading(me.since_sound, 2.0) * f32(me.sound_cell >= 0)
    point = heard * ahead / distance, heard * left / distance, heard * normalised(distance)
    return heard, *point, fading(me.since_kill, 3.0), fading(me.since_loss, 3.0)


@FEATURES.values("team", "cos sin farness crowding second_farness")
def _nearest_teammates(row: np.ndarray, me: Record) -> Values:
    its = row[me.nearest_mate_at :]
    return its[COS], its[SIN], me.nearest_mate, fading(me.nearest_mate, 0.08), me.second_mate


@FEATURES.values("team", "middle_cos middle_sin middle_farness close lead foremost health")
def _whole_team(me: Record, tables: MapTables) -> Values:
    left = tables.ground.travel[tables.sites[me.first]]
    lead, foremost, count = 0.0, float(left[me.cell]), max(me.mates, 1.0)
    for cell in me.mate_cells:
        if cell >= 0:
            lead, foremost = lead + left[cell] - left[me.cell], min(foremost, left[cell])
    apart = math.sqrt(me.mates_ahead**2 + me.mates_left**2) + 1e-3
    middle = me.mates_ahead / apart, me.mates_left / apart, normalised(apart / count)
    lead = squashed(lead, HALF_FAR * count)
    return *middle, me.close_mates / MATES, lead, normalised(foremost), me.mates_health / MATES


@FEATURES.block("sectors", *map(str, range(SECTORS // 2)))
def _sectors(out: np.ndarray, at: int, row: np.ndarray) -> None:
    """The observation's threat by direction, at half the resolution."""
    for pair in range(SECTORS // 2):
        own, before = seen.SECTOR + 2 * pair, seen.SECTOR + (2 * pair - 1) % SECTORS
        out[at + pair] = math.sqrt(max(row[own] + (row[before] + row[own + 1]) / 2, 0.0))


@FEATURES.values("world", "x y z facing_x facing_y velocity_x velocity_y first_site")
def _world(row: np.ndarray, me: Record) -> Values:
    velocity = me.velocity_x / TOP_SPEED, me.velocity_y / TOP_SPEED
    return row[seen.X], row[seen.Y], me.z / HALF_FAR, me.facing_x, me.facing_y, *velocity, me.first - 0.5


@FEATURES.block("grenades", *GRENADE_FEATURES)
def _grenades(out: np.ndarray, at: int, row: np.ndarray) -> None:
    for index in range(len(GRENADE_FEATURES)):
        out[at + index] = row[index - len(GRENADE_FEATURES)]


@FEATURES.values("grenades", "smoke_lineups flash_lineups explosive_lineups fire_lineups")
def _lineups(me: Record, tables: MapTables) -> Values:
    return (
        _lined_up(me, tables, SMOKE),
        _lined_up(me, tables, FLASH),
        _lined_up(me, tables, EXPLOSIVE),
        _lined_up(me, tables, FIRE),
    )


@FEATURES.values("belief", "first_route first_sooner first_trend other_route other_sooner other_trend")
def _toward_sites(me: Record, tables: MapTables, views: ViewTables) -> Values:
    return *_toward_site(me, tables, views, me.first), *_toward_site(me, tables, views, me.other)


@FEATURES.values("belief", "certainty danger_trend")
def _certainty(me: Record, views: ViewTables) -> Values:
    """The first is the probability that two opponents, drawn from the belief, are in one district."""
    total, squares, trend = f32(1e-3), f32(0.0), f32(0.0)
    for district in range(DISTRICTS):
        total, squares = total + me.mass[district], squares + me.mass[district] * me.mass[district]
        trend += (me.mass[district] - me.old_mass[district]) * views.exposure[me.cell, district]
    return 2 * squares / (total * total), squashed(trend, f32(0.1))


@FEATURES.block("", *(f"world.mass_{x}_{y}" for x in range(GRID) for y in range(GRID)))
def _believed_grid(out: np.ndarray, at: int, me: Record, tables: MapTables) -> None:
    """The belief on a coarse grid over the world, which unlike the districts is the same in every build."""
    for index in range(GRID * GRID):
        out[at + index] = 0.0
    for district in range(DISTRICTS):
        centre, mass = tables.ground.centers[tables.districts[district]], me.mass[district] / 2
        x = (centre[0] - tables.frame[0, 0]) * tables.frame[1, 0]
        y = (centre[1] - tables.frame[0, 1]) * tables.frame[1, 1]
        spread(out, at, x, y, mass)


put_features = FEATURES.kernel()

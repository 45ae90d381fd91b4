"""What each of the veteran's players works out from its observations, and remembers of them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import part
from ...games.defuse.bomb import CT, T
from ...games.defuse.rules import Rules
from ...games.engine.grenades import Columns, make_columns
from ...games.engine.observation import MATES, SIGHTINGS, TOP_SPEED
from ...games.engine.points import SITES, distance_of, map_frame
from ...games.engine.terms import Arms, make_arms
from ...games.engine.threats import find_entries
from ...maps import GameMap
from ...maps.game_map import DISTRICTS
from ...maps.ground import Ground, make_ground, middle_cell, site_centres
from ...senses.scene import Record
from ..reading import (
    ALIVE,
    CLOCK,
    FACES_ME,
    FARNESS,
    FUSE,
    HAS_BOMB,
    HIT,
    MINE,
    OPPONENTS,
    PLACES,
    PLANTED,
    POSE,
    SIDE,
    SIGHTING,
    SIGHTING_WIDTH,
    SITE_1,
    SITE_PLANTED,
    SOUND,
    TEAMMATE,
    TEAMMATE_WIDTH,
    behind_smoke,
    cell_at,
    read_pose,
    world_point,
)
from .intents import HEADS

LONG_AGO = 1000.0
ALERT_RANGE = 1000.0
CLOSE_RANGE = 600.0
UNAWARE = 0.7  # the cosine of half the field of view

BODY = np.dtype(
    [
        *POSE,
        ("side", "i1"),
        ("alive", "?"),
        ("carries", "?"),
        ("phase", "i1"),  # 0, or 1 + the site at which the bomb is planted
        ("clock", "f4"),  # seconds since the phase began
        ("lean", "f4"),  # how much more the belief expects at the first site than at the second
        ("opponents", "f4"),
        ("mates", "f4"),
        ("close_mates", "f4"),
        ("nearest_mate", "f4"),  # a farness
        ("team_x", "f4"),  # the mean of the living team
        ("team_y", "f4"),
        ("leader", "i4"),  # the cell of the teammate to gather on, or -1
        ("quarry", "i4"),  # the first column of the sighting to aim at
        ("exposed", "?"),  # no wall hides the player from that opponent, whichever way they face
        ("quarry_x", "f4"),
        ("quarry_y", "f4"),
        ("lead_x", "f4"),  # how far the quarry is expected to move in a step
        ("lead_y", "f4"),
        ("cover", "i4"),  # a cell nearby that the quarry cannot see, or -1
        ("uncovered", "f4"),  # degrees to the most dangerous direction that no teammate nearby watches
        ("danger", "f4"),  # about how many opponents may soon come into view where it is greatest
        ("threat_cell", "i4"),  # where they would, or -1 if only the observation's summary says
        ("uncovered_cell", "i4"),  # likewise, for `uncovered`
        ("covering", "i1"),  # how many of those teammates there are
        ("since_contact", "f4"),  # seconds since the player saw an opponent or was hit
        ("since_alert", "f4"),  # or the team sensed one nearby
        ("since_sound", "f4"),
        ("since_flash", "f4"),  # or a teammate nearby threw a flash
        ("sound_x", "f4"),
        ("sound_y", "f4"),
        ("slack", "f4"),  # seconds to spare, after walking to where the bomb needs the player
        ("on_duty", "?"),  # the bomb needs this player now
        ("foes", "i1"),  # sighted opponents in line with the player
        ("allies", "i1"),  # teammates nearby who have one in line
        ("situation", "i4"),  # bits; a change calls for a decision
        ("since_decision", "f4"),
        ("intent", "i1", (len(HEADS),)),
        ("way_angle", "f4"),  # what its `go` comes to in this step, as `way_of` gives it
        ("way_reach", "f4"),
        ("way_climb", "i1"),
        ("way_left", "f4"),  # the whole walk that remains
        ("likeliest", "i4"),  # the middle of the district in which the belief has most opponents, or -1
        ("frame", "i4"),  # of the guides, or -1
        ("joined_in", "i1"),  # the phase in which it was chosen
        ("led", "?"),  # a guide gave the last move
        ("goal", "i4"),  # the cell that `go` leads to, or -1
        ("after_x", "f4"),  # where this step's move ends
        ("after_y", "f4"),
        ("next_x", "f4"),  # where the player expects to be in a few seconds
        ("next_y", "f4"),
        ("switch_in", "f4"),  # seconds until another guide is sought
        ("offset_x", "f4"),  # from the guide; it fades
        ("offset_y", "f4"),
        ("offset_yaw", "f4"),
    ],
    align=True,
)
# What a team has agreed on for the round: a site, and when to be there.
PLAN = np.dtype([("target", "i1"), ("strike", "f4")], align=True)


class Chart(NamedTuple):
    """What players know of the map and the rules."""

    ground: Ground
    closed: np.ndarray  # no doors
    sight: np.ndarray
    columns: Columns
    frame: np.ndarray  # as in `Survey`
    district: np.ndarray  # (cells,)
    middles: np.ndarray  # (DISTRICTS,) cells
    sites: np.ndarray  # (2,) cells; a lone site stands twice
    spawns: np.ndarray  # (2,) a cell of each side's spawn
    lookouts: np.ndarray  # (2, cells) where one who walks from that spawn to the cell would come into sight
    speeds: np.ndarray  # by weapon class
    step: float
    round_seconds: float
    fuse_seconds: float
    flash_seconds: float
    arms: Arms


def make_chart(game_map: GameMap, rules: Rules) -> Chart:
    ground = make_ground(game_map)
    spawns = [game_map.locate(game_map.spawns[game_map.spawn_side == side, :3]) for side in (T, CT)]
    district = game_map.district[game_map.zone]
    homes = np.array([middle_cell(game_map, cells) for cells in spawns], np.int32)
    districts = [np.flatnonzero(district == k) for k in range(DISTRICTS)]
    lookouts = np.empty((game_map.n_cells, 2), np.int32)
    find_entries(ground, game_map.sight, homes, lookouts, np.empty((2, game_map.n_cells), np.int32))
    return Chart(
        ground=ground,
        closed=np.zeros((0, 0), np.uint64),
        sight=game_map.sight,
        columns=make_columns(game_map),
        frame=map_frame(game_map),
        district=district,
        middles=np.array([max(middle_cell(game_map, cells), 0) for cells in districts], np.int32),
        sites=np.resize(site_centres(game_map), 2),
        spawns=homes,
        lookouts=lookouts.T.copy(),
        speeds=np.array(rules.physics.speeds, np.float32),
        step=float(rules.step),
        round_seconds=float(rules.round_seconds),
        fuse_seconds=float(rules.fuse_seconds),
        flash_seconds=float(rules.flash_seconds),
        arms=make_arms(game_map, rules.physics),
    )


@part
def forget(me: Record) -> None:
    me.since_contact = me.since_alert = me.since_sound = me.since_flash = me.since_decision = LONG_AGO
    me.frame = me.situation = -1
    me.switch_in, me.exposed, me.led = 0.0, False, False
    for head in range(len(me.intent)):
        me.intent[head] = 0


@part
def recall(row: np.ndarray, me: Record, chart: Chart) -> None:
    """Bring a player's record up to date from its own observation."""
    me.alive, me.side = row[ALIVE] > 0, row[SIDE] > 0
    if me.alive:
        read_pose(row, me, chart)
        _read_team(row, me)
        _pick_quarry(row, me, chart)
        _read_opponents(row, me, chart.step)
        _read_belief(row, me, chart)
        me.carries = row[HAS_BOMB] > 0
        if row[PLANTED] > 0:
            me.phase, me.clock = 1 + (row[SITE_1 + SITE_PLANTED] > 0), (1 - row[FUSE]) * chart.fuse_seconds
        else:
            me.phase, me.clock = 0, (1 - row[CLOCK]) * chart.round_seconds


@part
def _read_team(row: np.ndarray, me: Record) -> None:
    me.mates, me.close_mates, me.nearest_mate, total_x, total_y = 0.0, 0.0, 1.0, me.x, me.y
    for at in range(TEAMMATE, TEAMMATE + MATES * TEAMMATE_WIDTH, TEAMMATE_WIDTH):
        if row[at + TEAMMATE_WIDTH - 1] > 0:
            x, y = world_point(row, at, me)
            total_x, total_y, me.mates = total_x + x, total_y + y, me.mates + 1
            me.close_mates += distance_of(row[at + FARNESS]) < CLOSE_RANGE
            me.nearest_mate = min(me.nearest_mate, row[at + FARNESS])
    me.team_x, me.team_y = total_x / (me.mates + 1), total_y / (me.mates + 1)


@part
def _pick_quarry(row: np.ndarray, me: Record, chart: Chart) -> None:
    """One that the player sees, or else could see by turning, nearest the crosshair; or else the nearest."""
    watched, old_x, old_y = me.exposed, me.quarry_x, me.quarry_y
    me.quarry, me.exposed, me.foes, most = SIGHTING, False, 0, -math.inf
    for at in range(SIGHTING, SIGHTING + SIGHTINGS * SIGHTING_WIDTH, SIGHTING_WIDTH):
        if row[at + FARNESS] > 0:
            x, y = world_point(row, at, me)
            in_line = row[at + MINE] > 0 or (
                has_bit(chart.sight[me.cell], cell_at(chart, x, y, me.z, me.cell))
                and not behind_smoke(row, at)
            )
            me.foes += in_line
            if in_line and row[at] + 2 * row[at + MINE] > most:
                me.quarry, me.exposed, most = at, True, row[at] + 2 * row[at + MINE]
                me.quarry_x, me.quarry_y = x, y
    # One who has not noticed the player will probably walk on.
    dx, dy = me.quarry_x - old_x, me.quarry_y - old_y
    walks_on = watched and me.exposed and row[me.quarry + FACES_ME] < UNAWARE
    walks_on &= math.hypot(dx, dy) < 1.1 * TOP_SPEED * chart.step
    me.lead_x, me.lead_y = walks_on * dx, walks_on * dy


@part
def _read_opponents(row: np.ndarray, me: Record, step: float) -> None:
    opponents = row[OPPONENTS] * (MATES + 1)
    if opponents < me.opponents - 0.5:  # a fight is over: what was seen and heard of it no longer matters
        me.since_contact = me.since_sound = LONG_AGO
    me.opponents = opponents
    contact = row[SIGHTING + MINE] > 0 or row[HIT] > 0
    sighted, heard = distance_of(row[SIGHTING + FARNESS]), distance_of(row[SOUND + FARNESS])
    alert = contact or me.exposed or 0 < sighted < ALERT_RANGE or 0 < heard < ALERT_RANGE
    me.since_contact = 0.0 if contact else me.since_contact + step
    me.since_alert = 0.0 if alert else me.since_alert + step
    me.since_sound = 0.0 if heard > 0 else me.since_sound + step
    me.since_flash += step
    if heard > 0:
        me.sound_x, me.sound_y = world_point(row, SOUND, me)


@part
def _read_belief(row: np.ndarray, me: Record, chart: Chart) -> None:
    me.lean, me.likeliest, most = row[PLACES] - row[PLACES + 1], -1, np.float32(0.0)
    for district in range(DISTRICTS):
        if row[PLACES + SITES + district] > most:
            me.likeliest, most = chart.middles[district], row[PLACES + SITES + district]

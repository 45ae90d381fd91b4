"""What the veteran's players tell each other: who leads, whom the bomb needs, and who watches what."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ...games.defuse.bomb import CT, T
from ...games.defuse.game import BOMB_ROUTE, IS_DROPPED
from ...games.engine.observation import RAYS, SECTORS
from ...games.engine.points import HALF_FAR, distance_of
from ...games.engine.reading import DISTANCE, HIT, RAY, SECTOR, THREAT_MASS, cell_at
from ...games.engine.view_tables import BINS
from ...senses.scene import Record
from ..perception.watching import Watch, greatest_threat, list_likely
from .squad import Squad

BESIDE = 300.0  # teammates this near share their angles
SECTOR_DEGREES, WATCHED = 360.0 / SECTORS, 40.0
LEAST_DANGER = 0.002
SUMMARY_SCALE = 0.3 / HALF_FAR  # the observation's threat is normalised like a distance, and reaches further
OPEN_WEIGHT, COVERED_WEIGHT, HABIT = 0.01, 0.03, 1.3
RUNNING = 200.0  # units a second, allowing for corners
PLANT_MARGIN, BOMB_NEARBY = 15.0, 500.0
SAME_FIGHT = 1200.0


@part
def share_duties(rows: np.ndarray, squad: Squad, game: int) -> None:
    """Name the leader, who is the bomb's carrier or else the first alive, and whom the bomb needs."""
    team, travel = squad.bodies[game], squad.tables.ground.travel
    sites, leader, nearest = squad.tables.sites, -1, -1
    for mate, me in enumerate(team):
        if me.alive and (leader < 0 or me.carries):
            leader = mate
        nearer = nearest < 0 or rows[mate, BOMB_ROUTE + DISTANCE] < rows[nearest, BOMB_ROUTE + DISTANCE]
        if me.alive and squad.moves[game, mate] and nearer:
            nearest = mate
    for mate, me in enumerate(team):
        me.leader = team[leader].cell if leader >= 0 and leader != mate else -1
        to_bomb = distance_of(rows[mate, BOMB_ROUTE + DISTANCE])
        if me.phase:
            me.slack = squad.fuse_seconds - me.clock - to_bomb / RUNNING
            me.on_duty = me.side == CT and (to_bomb < BOMB_NEARBY or me.opponents == 0)
        else:
            to_site = min(travel[sites[0], me.cell], travel[sites[1], me.cell])
            me.slack = squad.round_seconds - me.clock - to_site / RUNNING
            fetches = rows[mate, IS_DROPPED] > 0 and to_bomb > 0 and mate == nearest and me.side == T
            me.on_duty = fetches or (me.carries and me.slack < PLANT_MARGIN)


@part
def _apart(me: Record, other: Record) -> float:
    return math.hypot(other.x - me.x, other.y - me.y)


@part
def count_allies(team: np.ndarray) -> None:
    """How many teammates are in each player's fight."""
    for mate, me in enumerate(team):
        me.allies = 0
        for index, other in enumerate(team):
            me.allies += index != mate and other.alive and other.has_target and _apart(me, other) < SAME_FIGHT


@part
def share_angles(rows: np.ndarray, squad: Squad, game: int) -> None:
    """Pass on the direction of a hit, and find the threats that earlier neighbours leave unwatched."""
    team, watch, step = squad.bodies[game], squad.watch, squad.tables.step
    likely, surveyed, target, danger = list_likely(watch, game) if len(watch.density) else 0, -1, -1, 0.0
    for mate, me in enumerate(team):
        row, covered, me.covering = rows[mate], 0, 0
        for index, other in enumerate(team):
            if index == mate or not (me.alive and other.alive) or _apart(me, other) > BESIDE:
                continue
            if rows[index, HIT] > 0 and row[HIT] == 0:
                me.sound_x, me.sound_y, me.since_sound, me.since_alert = other.sound_x, other.sound_y, 0, 0
            if index < mate:
                me.covering += 1
                middle, reach = (other.yaw - me.yaw + 720.0) / SECTOR_DEGREES, WATCHED / SECTOR_DEGREES
                for sector in range(int(middle - reach) + 1, int(middle + reach) + 1):
                    covered |= 1 << sector % SECTORS
        _find_uncovered(row, me, covered)
        me.danger, me.threat_cell, me.uncovered_cell = distance_of(row[THREAT_MASS]) * SUMMARY_SCALE, -1, -1
        if likely and me.alive:
            cell = cell_at(squad.tables, me, me.x + me.velocity_x * step, me.y + me.velocity_y * step)
            if cell != surveyed:
                surveyed, (target, danger) = cell, greatest_threat(watch, game, likely, cell)
            me.danger, me.threat_cell = danger, target
            me.uncovered_cell = _uncovered_entry(watch, me.yaw, covered) if covered else target


@part
def _uncovered_entry(watch: Watch, yaw: float, covered: int) -> int:
    """Of the threats that `greatest_threat` has just binned, the worst outside the covered sectors."""
    best, most = -1, LEAST_DANGER
    for index in range(BINS):
        sector = int((index * 360.0 / BINS - yaw + 720.0) / SECTOR_DEGREES + 0.5) % SECTORS
        total = watch.bins[0, index] + 0.7 * (watch.bins[0, (index + 1) % BINS] + watch.bins[0, index - 1])
        if total > most and watch.bins[1, index] > 0 and not covered >> sector & 1:
            best, most = int(watch.bins[2, index]), total
    return best


@part
def _danger(row: np.ndarray, sector: int, covered: int) -> float:
    """The belief's threat, and a little for open ground, which is all that a bot without a belief has."""
    sector %= SECTORS
    free = row[RAY + sector * RAYS // SECTORS] + row[RAY + (sector + 1) * RAYS // SECTORS % RAYS]
    return (row[SECTOR + sector] + OPEN_WEIGHT * free) * (COVERED_WEIGHT if covered >> sector & 1 else 1.0)


@part
def _find_uncovered(row: np.ndarray, me: Record, covered: int) -> None:
    me.uncovered, most = 0.0, 0.0
    before, here = _danger(row, SECTORS - 1, covered), _danger(row, i64(0), covered)
    for sector in range(SECTORS * me.alive):
        after = _danger(row, sector + 1, covered)
        total = (here + 0.7 * (before + after)) * (HABIT if sector == 0 else 1.0)
        if total > most:
            me.uncovered, most = (sector + (after - before) / (before + here + after)) * SECTOR_DEGREES, total
        before, here = here, after


@part
def claim_flash(team: np.ndarray, me: Record, flash_seconds: float) -> bool:
    """Whether the player may throw one now. Neighbours take turns, since two at once do no more than one."""
    if me.since_flash < flash_seconds:
        return False
    for other in team:
        if _apart(me, other) <= BESIDE:
            other.since_flash = 0.0
    return True

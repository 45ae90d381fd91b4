"""When a scripted player throws a flash or a grenade: where it would land, by what the team senses."""

from __future__ import annotations

import math

from ..._base.bits import has_bit
from ..._base.compiled import part
from ...games.engine.actions import FLASH, GRENADE, NOTHING, USE_MASK
from ...games.engine.grenades import FLASH_RANGE, FLASH_THROW, GRENADE_THROW, landing
from ..perception.sensed import Agent
from .plans import Team, source_of, walk_length

FLASH_SECONDS = 1.5
FACING = 0.7  # a cosine: within the usual view cone
SEEN_REACH, HEARD_REACH = 200.0, 500.0  # of a grenade, allowing for how well its victims are placed
HEARD_WEIGHT = 0.5


@part
def choose_throw(me: Agent, team: Team) -> int:
    plan, tactics, now = team.plans[me.game], team.tactics, team.sensed.time[me.game]
    may = team.masks[me.game, me.mate, USE_MASK:]
    if may[GRENADE] and _caught(team, me.game, _landing(me, team, GRENADE_THROW)) > tactics.grenade_crowd:
        return GRENADE
    flashes = may[FLASH] and now >= plan.flashed_until
    if flashes and _dazzled(team, me.game, _landing(me, team, FLASH_THROW)) > tactics.flash_crowd:
        plan.flashed_until = now + FLASH_SECONDS
        return FLASH
    return NOTHING


@part
def _landing(me: Agent, team: Team, reach: float) -> int:
    yaw, tables = math.radians(me.yaw), team.tables
    return landing(tables.sight, tables.columns, (me.x, me.y, me.cell), math.cos(yaw), math.sin(yaw), reach)


@part
def _caught(team: Team, game: int, cell: int) -> float:
    """About how many opponents are near a cell."""
    count = 0.0
    for slot in range(team.sensed.sightings[game]):
        apart = walk_length(team, cell, team.sensed.sighting_cell[game, slot])
        count += math.exp(-((apart / SEEN_REACH) ** 2))
    for slot in range(team.sensed.sounds[game]):
        apart = walk_length(team, cell, source_of(team, game, slot))
        count += HEARD_WEIGHT * math.exp(-((apart / HEARD_REACH) ** 2))
    return count


@part
def _dazzled(team: Team, game: int, cell: int) -> int:
    """How many of the opponents in the team's sight face a cell."""
    view, burst, sight, count = team.sensed, team.tables.ground.centers[cell], team.tables.sight[cell], 0
    for slot in range(view.sightings[game]):
        dx = burst[0] - view.sighting_position[game, slot, 0]
        dy = burst[1] - view.sighting_position[game, slot, 1]
        theirs, distance = math.radians(view.sighting_yaw[game, slot]), math.hypot(dx, dy)
        faces = dx * math.cos(theirs) + dy * math.sin(theirs) >= FACING * distance
        count += faces and distance < FLASH_RANGE and has_bit(sight, view.sighting_cell[game, slot])
    return count

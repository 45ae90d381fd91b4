"""When a scripted player throws a flash or a grenade: where it would land, by what the team senses."""

from __future__ import annotations

import math

from ..._base.bits import has_bit
from ..._base.compiled import i64, part
from ...games.engine.actions import FLASH, GRENADE, NOTHING, USE_MASK
from ...games.engine.grenades import FLASH_RANGE, FLASH_THROW, GRENADE_THROW, landing
from ...maps.ground import Ground
from ...senses import TeamView
from .plans import Team, source_of
from .playbook import Playbook

FLASH_SECONDS = 1.5
FACING = 0.7  # a cosine: within the usual view cone
SEEN_REACH, HEARD_REACH = 200.0, 500.0  # of a grenade, allowing for how well its victims are placed
HEARD_WEIGHT = 0.5


@part
def choose_throw(view: TeamView, game: int, mate: int, ground: Ground, book: Playbook, team: Team) -> int:
    plan, tactics = team.plans[game], team.tactics
    if team.masks[game, mate, USE_MASK + GRENADE]:
        cell = _landing(view, game, mate, book, GRENADE_THROW)
        if _caught(view, game, cell, ground, book) > tactics.grenade_crowd:
            return GRENADE
    flashes = team.masks[game, mate, USE_MASK + FLASH] and view.time[game] >= plan.flashed_until
    if flashes and view.sightings[game] > tactics.flash_crowd:
        cell = _landing(view, game, mate, book, FLASH_THROW)
        if _dazzled(view, game, cell, ground, book) > tactics.flash_crowd:
            plan.flashed_until = view.time[game] + FLASH_SECONDS
            return FLASH
    return NOTHING


@part
def _landing(view: TeamView, game: int, mate: int, book: Playbook, reach: float) -> int:
    yaw = math.radians(view.yaw[game, mate])
    start = (view.position[game, mate, 0], view.position[game, mate, 1], i64(view.cell[game, mate]))
    return landing(book.sight, book.columns, start, math.cos(yaw), math.sin(yaw), reach)


@part
def _caught(view: TeamView, game: int, cell: int, ground: Ground, book: Playbook) -> float:
    """About how many opponents are near a cell."""
    count = 0.0
    for slot in range(view.sightings[game]):
        count += math.exp(-((ground.travel[cell, view.sighting_cell[game, slot]] / SEEN_REACH) ** 2))
    for slot in range(view.sounds[game]):
        apart = ground.travel[cell, source_of(view, game, slot, ground, book)]
        count += HEARD_WEIGHT * math.exp(-((apart / HEARD_REACH) ** 2))
    return count


@part
def _dazzled(view: TeamView, game: int, cell: int, ground: Ground, book: Playbook) -> int:
    """How many of the opponents in the team's sight face a cell."""
    count = 0
    for slot in range(view.sightings[game]):
        dx = ground.centers[cell, 0] - view.sighting_position[game, slot, 0]
        dy = ground.centers[cell, 1] - view.sighting_position[game, slot, 1]
        theirs, distance = math.radians(view.sighting_yaw[game, slot]), math.hypot(dx, dy)
        faces = dx * math.cos(theirs) + dy * math.sin(theirs) >= FACING * distance
        count += (
            faces and distance < FLASH_RANGE and has_bit(book.sight[cell], view.sighting_cell[game, slot])
        )
    return count

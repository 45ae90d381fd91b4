"""How a scripted player meets opponents, on either side: where to look, when to stop, and what to throw."""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import i64, part
from ...games.defuse.bomb import T
from ...games.engine.actions import (
    AT_WILL,
    FIRE,
    FLASH,
    INTERACT,
    RUN,
    SPEED,
    SPRAY,
    TURN,
    USE,
    WALK,
    WEAPON,
    turn_choice,
)
from ...games.engine.grenades import FLASH_RANGE, FLASH_THROW, landing
from ...games.engine.ground import Ground, next_hop
from ...games.engine.points import HALF_FAR
from ...games.engine.state import PISTOL, SNIPER
from ...maps.locating import locate_point
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.sensing import PLANTED
from ..steering import foresee, go_to, look_at, nearest_in_sight, range_to
from .attack import SPARE_SECONDS
from .defence import DEFUSE_SECONDS
from .plans import BEST_WEAPON, FLASHES, WAS_HIT, Team
from .playbook import Playbook

FLASH_SECONDS = 1.5
FACING = 0.7  # a cosine: within the usual view cone
HEARSAY = 1.5  # a sound counts as this many times as far off as a sighting
HURRY_FROM = 0.8  # of the round's clock


@part
def attend(view: TeamView, game: int, mate: int, ground: Ground, book: Playbook, team: Team) -> None:
    """Keep in mind, for a few seconds, the nearest opponent that the team has just seen or heard."""
    role, least, cell = team.roles[game, mate], team.tactics.attention_range, view.cell[game, mate]
    for slot in range(view.sounds[game] + view.sightings[game]):
        heard = slot < view.sounds[game]
        theirs = _source(view, game, slot, ground, book) if heard else view.sighting_cell[game, slot - view.sounds[game]]
        distance = ground.travel[cell, theirs] * (HEARSAY if heard else 1.0)
        if heard and view.sound_kind[game, slot] == HIT and view.sound_listener[game, slot] == mate:
            distance = team.tactics.attention_range - 1.0
        if distance < least:
            least, role.attention = distance, theirs
            role.attention_until = view.time[game] + team.tactics.attention_seconds


@part
def _source(view: TeamView, game: int, slot: int, ground: Ground, book: Playbook) -> int:
    """The cell from which a sound seems to come."""
    bearing, origin, columns = np.radians(view.sound_bearing[game, slot]), view.sound_origin[game, slot], book.columns
    reach = HALF_FAR if view.sound_kind[game, slot] == HIT else view.sound_distance[game, slot]
    u = (origin[0] + reach * np.cos(bearing) - columns.origin_x) / columns.cell_size
    v = (origin[1] + reach * np.sin(bearing) - columns.origin_y) / columns.cell_size
    return locate_point(columns.grid, ground.centers, u, v, origin[2], columns.cell_size)


@part
def _corner(cell: int, theirs: int, ground: Ground, book: Playbook) -> int:
    """Where somebody who walks from `theirs` to `cell` comes into its sight."""
    for _ in range(len(book.sight)):
        if has_bit(book.sight[cell], theirs):
            break
        theirs = next_hop(ground, theirs, cell)[0]
    return theirs


@part
def _is_late(action: np.ndarray, view: TeamView, game: int, mate: int, team: Team) -> bool:
    """Whether the bomb cannot wait for a fight."""
    if team.side == T:
        return view.time[game] > team.round_seconds - SPARE_SECONDS and view.bomb_carrier[game] == mate
    return view.bomb_time[game] > team.fuse_seconds - DEFUSE_SECONDS - 3.0 and action[USE] == INTERACT


@part
def react(
    action: np.ndarray,
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Playbook,
    team: Team,
) -> None:
    """Amend a player's move for the opponent in sight or in mind, and keep the best gun out."""
    role, tactics, now = team.roles[game, mate], team.tactics, view.time[game]
    best, enemy = int(row[BEST_WEAPON] * SNIPER + 0.5), nearest_in_sight(view, game, mate)
    action[FIRE], action[WEAPON] = AT_WILL, (1 + best) * (view.weapon[game, mate] != best)
    if enemy < 0 or row[WAS_HIT] > 0:
        role.calm_at = now
    late, pressing = _is_late(action, view, game, mate, team), (team.side == T) != (view.bomb_state[game] == PLANTED)
    if enemy >= 0 and not pressing and _odds(view, game, mate, enemy, book) > tactics.outnumbered:
        role.retreat_until = now + tactics.retreat_seconds
    if now < role.retreat_until and not pressing:
        go_to(action, view, game, mate, ground, book.homes[team.side], RUN, team.step)
    if enemy >= 0:
        x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
        look_at(action, view, game, mate, x, y)
        in_range = range_to(view, game, mate, x, y) < (tactics.gun_range if best > PISTOL else tactics.pistol_range)
        if not late:
            action[USE] *= action[USE] != INTERACT
            if in_range and now < role.calm_at + tactics.patience_seconds and now >= role.retreat_until:
                action[SPEED] = 0
    elif now < role.attention_until:
        _watch(action, view, game, mate, pressing, ground, book, team)
    if row[FLASHES] > 0 and not late and now >= team.plans[game].flashed_until and action[USE] == 0:
        if view.sightings[game] > tactics.flash_crowd and _dazzled(view, game, mate, ground, book) > tactics.flash_crowd:
            action[USE], team.plans[game].flashed_until = FLASH, now + FLASH_SECONDS


@part
def _odds(view: TeamView, game: int, mate: int, enemy: int, book: Playbook) -> int:
    """The opponents in line with a player, less the teammates in line with the nearest."""
    odds = 0
    for slot in range(view.sightings[game]):
        odds += has_bit(book.sight[view.cell[game, mate]], view.sighting_cell[game, slot])
    for other in range(view.alive.shape[1]):
        odds -= view.alive[game, other] and has_bit(book.sight[view.sighting_cell[game, enemy]], view.cell[game, other])
    return odds


@part
def _watch(
    action: np.ndarray, view: TeamView, game: int, mate: int, pressing: bool, ground: Ground, book: Playbook, team: Team
) -> None:
    """Aim where the opponent in mind would appear, and close in on them unheard."""
    role, tactics = team.roles[game, mate], team.tactics
    apart = ground.travel[view.cell[game, mate], role.attention]
    hurried = pressing and (view.bomb_time[game] >= 0 or view.time[game] > HURRY_FROM * team.round_seconds)
    if view.time[game] >= role.retreat_until:
        if apart < tactics.help_range and view.sightings[game] and view.bomb_carrier[game] != mate and action[USE] == 0:
            go_to(action, view, game, mate, ground, i64(role.attention), RUN, team.step)
        if apart < tactics.careful_range and not hurried:
            action[SPEED] = min(action[SPEED], WALK)
        if apart < tactics.waiting_range and not pressing and not view.sightings[game] * tactics.help_range:
            action[SPEED] = 0
    x, y, cell, _ = foresee(action, view, game, mate, ground, team.step)
    corner = _corner(cell, i64(role.attention), ground, book)
    if corner != cell:
        bearing = math.atan2(ground.centers[corner, 1] - y, ground.centers[corner, 0] - x)
        action[TURN] = turn_choice(math.degrees(bearing) - view.yaw[game, mate])
    if view.blind[game, mate] and corner == role.attention:
        action[FIRE], action[SPEED] = SPRAY, 0


@part
def _dazzled(view: TeamView, game: int, mate: int, ground: Ground, book: Playbook) -> int:
    """How many of the opponents in the team's sight face the place where a player's flash would land."""
    yaw, position = math.radians(view.yaw[game, mate]), view.position[game, mate]
    start = (position[0], position[1], i64(view.cell[game, mate]))
    cell, count = landing(book.sight, book.columns, start, math.cos(yaw), math.sin(yaw), FLASH_THROW), 0
    for slot in range(view.sightings[game]):
        dx = ground.centers[cell, 0] - view.sighting_position[game, slot, 0]
        dy = ground.centers[cell, 1] - view.sighting_position[game, slot, 1]
        theirs, distance = math.radians(view.sighting_yaw[game, slot]), math.hypot(dx, dy)
        faces = dx * math.cos(theirs) + dy * math.sin(theirs) >= FACING * distance
        count += faces and distance < FLASH_RANGE and has_bit(book.sight[cell], view.sighting_cell[game, slot])
    return count

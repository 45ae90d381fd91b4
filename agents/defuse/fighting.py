"""How a scripted player meets opponents, on either side: where to look, and when to stop or to help."""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import i64, part
from ...games.defuse.bomb import T
from ...games.engine.actions import (
    AT_WILL,
    FIRE,
    INTERACT,
    NOTHING,
    RUN,
    SPEED,
    SPRAY,
    TURN,
    USE,
    WALK,
    WEAPON,
    turn_choice,
)
from ...games.engine.state import PISTOL, SNIPER
from ...maps.ground import Ground, next_hop
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.sensing import PLANTED
from ..steering import foresee, go_to, look_at, nearest_in_sight, range_to
from .attack import SPARE_SECONDS
from .defence import DEFUSE_SECONDS
from .plans import BEST_WEAPON, WAS_HIT, Team, source_of
from .playbook import Playbook
from .throwing import choose_throw

HEARSAY = 1.5  # a sound counts as this many times as far off as a sighting
HURRY_FROM = 0.8  # of the round's clock


@part
def attend(view: TeamView, game: int, mate: int, ground: Ground, book: Playbook, team: Team) -> None:
    """Keep in mind, for a few seconds, the nearest opponent that the team has just seen or heard."""
    role, least, cell = team.roles[game, mate], team.tactics.attention_range, view.cell[game, mate]
    for slot in range(view.sounds[game] + view.sightings[game]):
        heard = slot < view.sounds[game]
        theirs = (
            source_of(view, game, slot, ground, book)
            if heard
            else view.sighting_cell[game, slot - view.sounds[game]]
        )
        distance = ground.travel[cell, theirs] * (HEARSAY if heard else 1.0)
        if heard and view.sound_kind[game, slot] == HIT and view.sound_listener[game, slot] == mate:
            distance = team.tactics.attention_range - 1.0
        if distance < least:
            least, role.attention = distance, theirs
            role.attention_until = view.time[game] + team.tactics.attention_seconds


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
    late = _is_late(action, view, game, mate, team)
    pressing = (team.side == T) != (view.bomb_state[game] == PLANTED)
    if enemy >= 0:
        x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
        look_at(action, view, game, mate, x, y)
        in_range = range_to(view, game, mate, x, y) < (
            tactics.gun_range if best > PISTOL else tactics.pistol_range
        )
        if not late:
            action[USE] *= action[USE] != INTERACT
            if in_range and now < role.calm_at + tactics.patience_seconds:
                action[SPEED] = 0
    elif now < role.attention_until:
        _watch(action, view, game, mate, pressing, ground, book, team)
    if not late and action[USE] == NOTHING and now < role.attention_until:
        action[USE] = choose_throw(view, game, mate, ground, book, team)


@part
def _watch(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    pressing: bool,
    ground: Ground,
    book: Playbook,
    team: Team,
) -> None:
    """Aim where the opponent in mind would appear, and wait for them, or close in unheard to help."""
    role, tactics = team.roles[game, mate], team.tactics
    apart = ground.travel[view.cell[game, mate], role.attention]
    hurried = pressing and (view.bomb_time[game] >= 0 or view.time[game] > HURRY_FROM * team.round_seconds)
    free = view.bomb_carrier[game] != mate and action[USE] == NOTHING
    if view.sightings[game] and apart < tactics.help_range and free:
        go_to(action, view, game, mate, ground, i64(role.attention), RUN, team.step, team.top)
    elif apart < tactics.waiting_range and not pressing:
        action[SPEED] = 0
    if apart < tactics.careful_range and not hurried:
        action[SPEED] = min(action[SPEED], WALK)
    x, y, cell, _ = foresee(action, view, game, mate, ground, team.step, team.top)
    corner = _corner(cell, i64(role.attention), ground, book)
    if corner != cell:
        bearing = math.atan2(ground.centers[corner, 1] - y, ground.centers[corner, 0] - x)
        action[TURN] = turn_choice(math.degrees(bearing) - view.yaw[game, mate])
    if view.blind[game, mate] and corner == role.attention:
        action[FIRE], action[SPEED] = SPRAY, 0

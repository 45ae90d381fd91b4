"""How a scripted player meets opponents, on either side: where to look, and when to stop or to help."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import part
from ...games.defuse.bomb import T
from ...games.engine import actions as parts
from ...games.engine import reading as seen
from ...games.engine.actions import AT_WILL, FIRE, INTERACT, NOTHING, SPEED, SPRAY, TURN, USE, WALK, WEAPON
from ...games.engine.state import PISTOL
from ...games.engine.terms import HALF_BODY
from ...maps.footing import Spot, find_footing, stand_of
from ...maps.ground import next_hop
from ...maps.sight import in_line
from ...senses.hearing import HIT
from ...senses.view import own_spot, sighted_spot
from ..perception.sensed import Agent, bearing, distance_to
from ..steering import face_target, foresee, keep_out_of_fire, turn_to
from .attack import SPARE_SECONDS
from .defence import DEFUSE_SECONDS
from .plans import HIDDEN, Team, is_pressing, run_to, source_of, walk_length
from .throwing import use_grenades

HEARSAY = 1.5  # a sound counts as this many times as far off as a sighting
ELBOW = 10.0  # world units of room beside a teammate
HURRY_FROM = 0.8  # of the round's clock


@part
def attend(me: Agent, team: Team) -> None:
    """Keep in mind, for a few seconds, the nearest opponent that the team has just seen or heard."""
    view, game, role, least = team.sensed, me.game, team.roles[me.game, me.mate], team.tactics.attention_range
    for slot in range(view.sounds[game] + view.sightings[game]):
        heard = slot < view.sounds[game]
        theirs = source_of(team, game, slot) if heard else view.sighting_cell[game, slot - view.sounds[game]]
        distance = walk_length(team, me.cell, theirs) * (HEARSAY if heard else 1.0)
        if heard and view.sound_kind[game, slot] == HIT and view.sound_listener[game, slot] == me.mate:
            distance = team.tactics.attention_range - 1.0
        if distance < least:
            least, role.attention = distance, theirs
            role.attention_until = view.time[game] + team.tactics.attention_seconds


@part
def _is_late(action: np.ndarray, me: Agent, team: Team) -> bool:
    """Whether the bomb cannot wait for a fight."""
    view, game = team.sensed, me.game
    if team.side == T:
        return view.time[game] > team.round_seconds - SPARE_SECONDS and view.bomb_carrier[game] == me.mate
    return view.bomb_time[game] > team.fuse_seconds - DEFUSE_SECONDS - 3.0 and action[USE] == INTERACT


@part
def react(action: np.ndarray, row: np.ndarray, me: Agent, team: Team) -> None:
    """Amend a player's move for the opponent in sight or in mind, and keep the best gun out."""
    role, tactics, now = team.roles[me.game, me.mate], team.tactics, team.sensed.time[me.game]
    best, late = seen.best_weapon(row), _is_late(action, me, team)
    action[FIRE], action[WEAPON] = AT_WILL, (1 + best) * (team.sensed.weapon[me.game, me.mate] != best)
    if me.target < 0 or row[seen.HIT] > 0:
        role.calm_at = now
    if me.target >= 0:
        face_target(action, me)
        reach = tactics.gun_range if best > PISTOL else tactics.pistol_range
        in_range = distance_to(me, me.target_x, me.target_y) < reach
        if not late:
            action[USE] *= action[USE] != INTERACT
            if in_range and now < role.calm_at + tactics.patience_seconds:
                action[SPEED] = 0
                _step_clear(action, me, team)
    elif now < role.attention_until:
        _watch(action, me, team, role.attention)
    if not late and action[USE] == NOTHING and me.target < 0:
        use_grenades(action, me, team)
    fires = team.sensed.fire_position[me.game, : team.sensed.fires[me.game]]
    if len(fires) and not late:
        keep_out_of_fire(action, me, fires, team.tables)


@part
def _step_clear(action: np.ndarray, me: Agent, team: Team) -> None:
    """Step aside from behind a teammate who is in the line of fire."""
    distance = distance_to(me, me.target_x, me.target_y) + 1.0
    dx, dy = (me.target_x - me.x) / distance, (me.target_y - me.y) / distance
    for mate, at in enumerate(team.sensed.position[me.game]):
        ahead, left = (at[0] - me.x) * dx + (at[1] - me.y) * dy, (at[1] - me.y) * dx - (at[0] - me.x) * dy
        if team.sensed.alive[me.game, mate] and 0 < ahead < distance and abs(left) < HALF_BODY + ELBOW / 2:
            angle, length = bearing(me, dx, dy) - math.copysign(90.0, left), HALF_BODY + ELBOW - abs(left)
            parts.set_move(action, angle, length / team.tables.step, team.tables.top_speed)


@part
def _could_turn_to_one(me: Agent, team: Team) -> bool:
    """Whether the player is in line with the opponent in mind, whom a teammate sees."""
    view, theirs = team.sensed, team.roles[me.game, me.mate].attention
    for slot in range(view.sightings[me.game]):
        if view.sighting_cell[me.game, slot] == theirs:
            return in_line(
                team.tables.sight, own_spot(view, me.game, me.mate), sighted_spot(view, me.game, slot)
            )
    return False


@part
def _corner(me: Agent, team: Team, eye: Spot, theirs: int) -> int:
    """The first cell in line with `eye` on their way to it. One who stands still keeps what rays found."""
    role, ground, corner = team.roles[me.game, me.mate], team.tables.ground, theirs
    if (role.eye[0], role.eye[1], role.eye[2]) != eye[:3]:
        role.eye[0], role.eye[1], role.eye[2] = eye[:3]
        for slot in range(HIDDEN):
            role.hidden[slot] = 0
    for _ in range(len(ground.centers)):
        known = role.hidden[corner % HIDDEN] == corner + 1
        if not known and in_line(team.tables.sight, eye, stand_of(ground.footing, corner)):
            break
        role.hidden[corner % HIDDEN], corner = corner + 1, next_hop(ground, corner, eye[3])[0]
    return corner


@part
def _watch(action: np.ndarray, me: Agent, team: Team, theirs: int) -> None:
    """Aim where an opponent in the cell `theirs` would appear, and wait, or close in unheard to help."""
    view, game, tactics, apart = team.sensed, me.game, team.tactics, walk_length(team, me.cell, theirs)
    pressing = is_pressing(team, game)
    hurried = pressing and (view.bomb_time[game] >= 0 or view.time[game] > HURRY_FROM * team.round_seconds)
    free = view.bomb_carrier[game] != me.mate and action[USE] == NOTHING
    if free and _could_turn_to_one(me, team):
        action[SPEED] = 0
    elif view.sightings[game] and apart < tactics.help_range and free:
        run_to(action, me, team, theirs)
    elif apart < tactics.waiting_range and not pressing:
        action[SPEED] = 0
    if apart < tactics.careful_range and not hurried:
        action[SPEED] = min(action[SPEED], WALK)
    x, y, cell, _ = foresee(action, me, team.tables)
    corner = _corner(me, team, find_footing(team.tables.ground.footing, x, y, cell, x, y, np.inf), theirs)
    if corner != cell:
        action[TURN] = parts.turn_choice(turn_to(me, team.tables, corner, x, y))
    if view.blind[game, me.mate] and corner == theirs:
        action[FIRE], action[SPEED] = SPRAY, 0

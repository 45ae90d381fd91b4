"""The controller, which turns discrete choices into seven-part actions.

It has no memory, and reads only the side's view, observations and belief.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import f32, i64, part, pinned
from ...senses.sensing import CARRIED
from ...senses.view import TeamView
from ..engine import reading as seen
from ..engine.actions import (
    AT_WILL,
    CLIMB,
    DIRECTION,
    FIRE,
    INTERACT,
    SIZES,
    SPEED,
    TURN,
    USE,
    USE_MASK,
    WEAPON,
    set_move,
    speed_of,
    turn_choice,
)
from ..engine.points import distance_of
from ..engine.routes import Pose, bearing_of, find_way, set_way
from . import choices
from .choices import ENGAGE, FIRST_ROUTE, FIRST_USE, FOLLOW_ROUTE, GO, HOLD, STEP, TURN_BY, USE_ITEM, WATCH
from .places import ControlTables, aim_target, cell_of, corner_of, has_cover, pose_of


@pinned
def mask_choices(
    tables: ControlTables,
    view: TeamView,
    believes: bool,
    games: np.ndarray,
    first: int,
    rows: np.ndarray,
    masks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the discrete action masks `out[k, first:]` for game `games[k]`.

    `rows` and `masks` are the observations and the seven-part action masks, at the same indices.
    """
    for k, game in enumerate(games):
        for mate in range(view.alive.shape[1]):
            row, mask, choice_mask = rows[k, first + mate], masks[k, first + mate], out[k, first + mate]
            if not view.alive[game, mate]:
                for index in range(len(choice_mask)):
                    choice_mask[index] = index == 0
                continue
            fought = aim_target(tables, view, game, mate)
            known = (  # in the order of the targets, and then of `choices.FOUGHT` and `FREE`
                view.last_sighting[game, 3] >= 0,
                row[seen.SOUND + seen.DISTANCE] > 0,
                row[seen.THREAT_MASS] > 0,
                tables.their_spawn >= 0,
                believes and view.opponents_alive[game] > 0,
                row[seen.TEAMMATES] > 0,
                fought >= 0 and has_cover(tables, view, game, mate, fought),
                view.bomb_state[game] > CARRIED,
                fought >= 0,
                not _works(tables, row),
            )
            facts = 0
            for fact in range(len(known)):
                facts |= int(known[fact]) << fact
            for use in range(SIZES[USE]):
                facts |= int(mask[USE_MASK + use]) << FIRST_USE + use
            for route, at in enumerate(tables.routes):
                facts |= int(seen.has_route(row, at)) << FIRST_ROUTE + route
            for index in range(len(choice_mask)):
                choice_mask[index] = tables.needs[index] & facts == tables.needs[index]


@pinned
def carry_out(
    tables: ControlTables,
    view: TeamView,
    mass: np.ndarray,
    first: int,
    rows: np.ndarray,
    choice_mask: np.ndarray,
    chosen: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Fill the side's zeroed `actions`, from slot `first` on. A masked choice counts as `hold`."""
    for game in range(len(chosen)):
        for mate in range(view.alive.shape[1]):
            if view.alive[game, mate]:
                slot = first + mate
                index = chosen[game, slot] * choice_mask[game, slot, chosen[game, slot]]
                put_action(actions[game, slot], index, tables, view, game, mate, rows[game, slot], mass)


@part
def _works(tables: ControlTables, row: np.ndarray) -> bool:
    return tables.work >= 0 and row[tables.work] > 0


@part
def put_action(
    action: np.ndarray,
    index: int,
    tables: ControlTables,
    view: TeamView,
    game: int,
    mate: int,
    row: np.ndarray,
    mass: np.ndarray,
) -> int:
    """Fill `action` for choice `index`. Returns the cell that the choice leads to, or -1."""
    choice = tables.choices[index]
    pose, weapon = pose_of(view, game, mate), seen.best_weapon(row)
    kind, target = choice.kind, i64(choice.target)
    action[FIRE], action[WEAPON] = AT_WILL, (1 + weapon) * (weapon != view.weapon[game, mate])
    if kind == TURN_BY:
        action[TURN] = turn_choice(target)
    elif kind == STEP:
        action[DIRECTION], action[SPEED] = target, choice.speed
    elif kind == USE_ITEM:
        action[USE] = target
    elif kind == HOLD:
        action[USE] = INTERACT * _works(tables, row)
    elif kind == FOLLOW_ROUTE:
        _follow_route(action, row, target, choice.speed, tables.map.step, tables.map.speeds[weapon])
    elif kind == ENGAGE:
        point = view.sighting_position[game, aim_target(tables, view, game, mate)]
        _face(action, pose, point[0], point[1])
    elif kind == WATCH and target == choices.THREAT:
        action[TURN] = turn_choice(seen.angle_of(row, seen.THREAT))
    else:
        goal = watched = cell_of(target, tables, view, game, mate, row, mass)
        if kind == GO and goal != pose[2]:
            pose = _go(action, pose, goal, choice.speed, weapon, tables)
        if target == choices.COVER:
            watched = i64(view.sighting_cell[game, aim_target(tables, view, game, mate)])
        elif goal == pose[2] and tables.their_spawn >= 0:
            watched = tables.their_spawn
        corner = corner_of(tables, pose[2], watched)
        if corner != pose[2]:
            _face(action, pose, tables.map.ground.centers[corner, 0], tables.map.ground.centers[corner, 1])
        return goal if kind == GO else -1
    return -1


@part
def _face(action: np.ndarray, pose: Pose, x: float, y: float) -> None:
    action[TURN] = turn_choice(bearing_of(pose, x, y))


@part
def _go(action: np.ndarray, pose: Pose, goal: int, speed: int, weapon: int, tables: ControlTables) -> Pose:
    """Set the move of `action` towards the cell `goal`. Returns roughly the pose in which it will end."""
    stride = f32(speed_of(speed, tables.map.speeds[weapon]) * tables.map.step)
    way = find_way(tables.map.ground, pose, goal, (stride, stride), True)
    set_way(action, pose, way, speed, tables.map.speeds[weapon], tables.map.step)
    return way.end


@part
def _follow_route(action: np.ndarray, row: np.ndarray, at: int, speed: int, step: float, top: float) -> None:
    angle, left = seen.angle_of(row, at), distance_of(row[at + seen.DISTANCE])
    set_move(action, angle, left / step, top)
    action[SPEED], action[TURN] = min(speed, action[SPEED]), turn_choice(angle) * (left > 0)
    action[CLIMB] = int(row[at + seen.CLIMB]) % 3

"""From choices to actions. It remembers nothing, and reads only the side's view, observations and belief."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part, pinned
from ...maps.ground import walk
from ...senses.sensing import CARRIED
from ...senses.view import TeamView
from ..engine.actions import (
    AT_WILL,
    CLIMB,
    COSINES,
    DIRECTION,
    FIRE,
    INTERACT,
    SINES,
    SPEED,
    SPEEDS,
    TURN,
    USE,
    USE_MASK,
    WEAPON,
    direction_choice,
    speed_choice,
    turn_choice,
)
from ..engine.observation import COMMON
from ..engine.points import distance_of
from ..engine.routes import NO_DOORS, Pose, direction_to, find_way, heading, strides_at
from ..engine.state import SNIPER
from . import choices
from .choices import ENGAGE, FIRST_PLACE, FOLLOW_ROUTE, GO, HOLD, STEP, TURN_BY, USE_ITEM, WATCH
from .places import HEARD, Atlas, cell_of, corner_of, quarry, take_cover

BEST_WEAPON, MATES_ALIVE = COMMON.column("self.best_weapon"), COMMON.column("counts.teammates_alive")
GREATEST_THREAT = COMMON.column("threat.cos")


@pinned
def offer(
    atlas: Atlas,
    view: TeamView,
    believes: bool,
    games: np.ndarray,
    first: int,
    rows: np.ndarray,
    masks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[k, first:]` for game `games[k]`, from the observations and masks at the same indices."""
    for k, game in enumerate(games):
        for mate in range(view.alive.shape[1]):
            row, mask, offers = rows[k, first + mate], masks[k, first + mate], out[k, first + mate]
            if not view.alive[game, mate]:
                for index in range(len(offers)):
                    offers[index] = index == 0
                continue
            fought = quarry(atlas, view, game, mate)
            known = (  # in the order of the targets
                view.last_sighting[game, 3] >= 0,
                row[HEARD + 2] > 0,
                row[GREATEST_THREAT + 2] > 0,
                atlas.their_spawn >= 0,
                believes and view.opponents_alive[game] > 0,
                row[MATES_ALIVE] > 0,
                take_cover(atlas, view, game, mate, fought) >= 0,
                view.bomb_state[game] > CARRIED,
            )
            works = _works(atlas, row)
            for index, choice in enumerate(atlas.choices):
                kind, target, legal = choice.kind, choice.target, True
                if kind in (GO, WATCH):
                    legal = known[target] if target < FIRST_PLACE else atlas.places[target - FIRST_PLACE] >= 0
                elif kind == ENGAGE:
                    legal = fought >= 0
                elif kind == FOLLOW_ROUTE:
                    legal = row[target] != 0 or row[target + 1] != 0
                elif kind == USE_ITEM:
                    legal = mask[USE_MASK + target]
                if works:
                    legal &= kind in (HOLD, ENGAGE) or (kind == USE_ITEM and target == INTERACT)
                offers[index] = legal


@pinned
def carry_out(
    atlas: Atlas,
    view: TeamView,
    mass: np.ndarray,
    first: int,
    rows: np.ndarray,
    offers: np.ndarray,
    chosen: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Fill the side's `actions`, from `first` on, which come zeroed. A choice that is not on offer holds."""
    for game in range(len(chosen)):
        for mate in range(view.alive.shape[1]):
            if view.alive[game, mate]:
                slot = first + mate
                index = chosen[game, slot] * offers[game, slot, chosen[game, slot]]
                put_action(actions[game, slot], index, atlas, view, game, mate, rows[game, slot], mass)


@part
def _works(atlas: Atlas, row: np.ndarray) -> bool:
    return atlas.work >= 0 and row[atlas.work] > 0


@part
def pose_of(view: TeamView, game: int, mate: int) -> Pose:
    yaw = int(view.yaw[game, mate] + 360.5) % 360
    position = view.position[game, mate]
    return position[0], position[1], i64(view.cell[game, mate]), COSINES[yaw], SINES[yaw]


@part
def move_of(action: np.ndarray, pose: Pose, weapon: int, atlas: Atlas) -> Pose:
    """Where an action's move ends."""
    length = min(SPEEDS[action[SPEED]], atlas.speeds[weapon]) * atlas.step
    dx, dy = heading(pose, action[DIRECTION])
    start = (pose[0], pose[1], pose[2])
    x, y, cell, _ = walk(atlas.ground, NO_DOORS, i64(-1), start, dx * length, dy * length, action[CLIMB])
    return x, y, cell, pose[3], pose[4]


@part
def put_action(
    action: np.ndarray,
    index: int,
    atlas: Atlas,
    view: TeamView,
    game: int,
    mate: int,
    row: np.ndarray,
    mass: np.ndarray,
) -> int:
    """Returns the cell that the choice leads to, or -1."""
    choice, pose, weapon = (
        atlas.choices[index],
        pose_of(view, game, mate),
        int(row[BEST_WEAPON] * SNIPER + 0.5),
    )
    kind, target = choice.kind, i64(choice.target)
    action[FIRE], action[WEAPON] = AT_WILL, (1 + weapon) * (weapon != view.weapon[game, mate])
    if kind == TURN_BY:
        action[TURN] = turn_choice(target)
    elif kind == STEP:
        action[DIRECTION], action[SPEED] = target, choice.speed
    elif kind == USE_ITEM:
        action[USE] = target
    elif kind == HOLD:
        action[USE] = INTERACT * _works(atlas, row)
    elif kind == FOLLOW_ROUTE:
        _follow_route(action, row, target, choice.speed, atlas.step)
    elif kind == ENGAGE:
        point = view.sighting_position[game, quarry(atlas, view, game, mate)]
        _face(action, pose, point[0], point[1])
    elif kind == WATCH and target == choices.THREAT:
        action[TURN] = turn_choice(math.degrees(math.atan2(row[GREATEST_THREAT + 1], row[GREATEST_THREAT])))
    else:
        goal = watched = cell_of(target, atlas, view, game, mate, row, mass)
        if kind == GO and goal != pose[2]:
            _go(action, pose, goal, choice.speed, weapon, atlas)
            pose = move_of(action, pose, weapon, atlas)
        if target == choices.COVER:
            watched = i64(view.sighting_cell[game, quarry(atlas, view, game, mate)])
        elif goal == pose[2] and atlas.their_spawn >= 0:
            watched = atlas.their_spawn
        corner = corner_of(atlas, pose[2], watched)
        if corner != pose[2]:
            _face(action, pose, atlas.ground.centers[corner, 0], atlas.ground.centers[corner, 1])
        return goal if kind == GO else -1
    return -1


@part
def _face(action: np.ndarray, pose: Pose, x: float, y: float) -> None:
    dx, dy = x - pose[0], y - pose[1]
    action[TURN] = turn_choice(
        math.degrees(math.atan2(dy * pose[3] - dx * pose[4], dx * pose[3] + dy * pose[4]))
    )


@part
def _go(action: np.ndarray, pose: Pose, goal: int, speed: int, weapon: int, atlas: Atlas) -> None:
    ground, strides = atlas.ground, strides_at(min(atlas.speeds[weapon], SPEEDS[speed]), atlas.step)
    x, y, action[CLIMB] = find_way(ground, pose, goal, strides, True)
    action[DIRECTION], action[SPEED] = direction_to(pose, x, y), speed
    for stop in (pose[2], goal):  # a ladder, or the end of the way
        if x == ground.centers[stop, 0] and y == ground.centers[stop, 1]:
            action[SPEED] = min(speed, speed_choice(math.hypot(x - pose[0], y - pose[1]) / atlas.step))


@part
def _follow_route(action: np.ndarray, row: np.ndarray, at: int, speed: int, step: float) -> None:
    angle, left = math.degrees(math.atan2(row[at + 1], row[at])), distance_of(row[at + 2])
    action[DIRECTION], action[SPEED] = direction_choice(angle), min(speed, speed_choice(left / step))
    action[TURN], action[CLIMB] = turn_choice(angle) * (left > 0), int(row[at + 3]) % 3

"""The controller's inverse: the legal discrete choice that comes nearest to a seven-part action."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, kernel, part
from ...senses.view import TeamView
from ..engine.actions import (
    CLIMB,
    DIRECTION,
    SMOKE_FAR,
    SMOKE_NEAR,
    SPEED,
    TURN,
    TURNS,
    USE,
    short_turn,
    speed_of,
)
from ..engine.routes import Pose, take_step
from .choices import ENGAGE
from .controller import put_action
from .places import ControlTables, pose_of

# The terms of the cost, in world units. They are added to the distance between the two steps' ends.
PER_DEGREE = 0.7
WRONG_USE = 1000.0
ASTRAY = 0.25  # for each unit of the player's later walk that is not towards the choice's goal
ENGAGING = 15.0  # a credit, since `engage` aims better than people do
PER_CHOICE = 0.01  # breaks ties in favour of the first


@kernel
def explain(
    tables: ControlTables,
    view: TeamView,
    mass: np.ndarray,
    rows: np.ndarray,
    choice_mask: np.ndarray,
    actions: np.ndarray,
    later: np.ndarray,
    scratch: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Fill `chosen`, (games, team), with the legal choice of least cost for each of `actions`.

    `later` is each player's cell some seconds on, which shows where they were going, or else their cell now.
    """
    travel = tables.map.ground.travel
    for game in range(len(chosen)):
        for mate in range(chosen.shape[1]):
            done, pose, weapon = actions[game, mate], pose_of(view, game, mate), view.weapon[game, mate]
            end, least = _move_of(done, pose, weapon, tables), math.inf
            use = SMOKE_FAR if done[USE] == SMOKE_NEAR else done[USE]
            walked = float(travel[later[game, mate], pose[2]])
            for index in range(choice_mask.shape[2]):
                if not choice_mask[game, mate, index]:
                    continue
                for at in range(len(scratch)):
                    scratch[at] = 0
                goal = put_action(scratch, index, tables, view, game, mate, rows[game, mate], mass)
                gained = (
                    float(travel[goal, pose[2]]) - travel[goal, later[game, mate]]
                    if goal >= 0
                    else walked / 2
                )
                miss = WRONG_USE * (scratch[USE] != use)
                miss += PER_DEGREE * abs(short_turn(TURNS[scratch[TURN]] - TURNS[done[TURN]]))
                miss += ASTRAY * (walked - gained) + PER_CHOICE * index
                # `interact` says it better.
                miss += PER_CHOICE * len(tables.choices) * (index == 0 and use > 0)
                miss -= ENGAGING * (tables.choices[index].kind == ENGAGE)
                if miss < least:  # or else the move is not worth working out
                    its = _move_of(scratch, pose, weapon, tables)
                    miss += math.hypot(its[0] - end[0], its[1] - end[1])
                if miss < least:
                    chosen[game, mate], least = index, miss


@part
def _move_of(action: np.ndarray, pose: Pose, weapon: int, tables: ControlTables) -> Pose:
    length = f32(speed_of(action[SPEED], tables.map.speeds[weapon]) * tables.map.step)
    return take_step(tables.map.ground, pose, action[DIRECTION], length, action[CLIMB])[0]

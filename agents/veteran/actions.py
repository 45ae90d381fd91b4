"""From intents to the env's actions."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, kernel, part
from ...games.defuse.retracing import choose_move
from ...games.engine import actions as parts
from ...games.engine.actions import CLIMB, DIRECTION, FIRE, SPEED, TURN, USE, WEAPON
from ...games.engine.points import distance_of
from ...games.engine.state import MELEE, SNIPER
from ...maps.game_map import DOWN, LEVEL, UP
from ...maps.ground import next_waypoint
from ...senses.scene import Record
from .. import reading as seen
from ..reading import FARNESS, cell_at, world_point
from . import intents
from .footwork import duel_step
from .guides import Guides, step_along
from .inputs import ALERT_SECONDS, Squad
from .intents import FOLLOW, GAZE, GLANCES, GO, ITEM, LOOK, PACE, PACES, TRIGGER
from .matching import steer
from .memory import Chart
from .teamwork import BOMB_NEARBY, claim_flash

USES = np.array([parts.NOTHING, parts.INTERACT, parts.SMOKE_NEAR, parts.SMOKE_FAR, parts.FLASH])
TRIGGERS = np.array([parts.AT_WILL, parts.HOLD_FIRE, parts.SPRAY])
SLOWEST_LED, FASTEST_LED, SHORTEST_LED = 50.0, 210.0, 250.0  # speeds, and a walk, for which a guide is sought
KNIFE_DANGER = 0.05
ANTICIPATION = 0.7  # of a guide's next move, in aiming
UNBOUNDED = 1000.0
OVERSHOOT = 0.4  # cells: running a little past a waypoint costs less than slowing for it
LEVEL_WITH, LEFT_BEHIND = 15.0, 1200.0  # a teammate is waited for, who lags by something between these


@part
def _bearing(me: Record, dx: float, dy: float) -> float:
    """Degrees anticlockwise from the facing."""
    return math.degrees(math.atan2(dy, dx)) - me.yaw


@part
def _pointed(row: np.ndarray, at: int) -> float:
    return math.degrees(math.atan2(np.float64(row[at + 1]), np.float64(row[at])))


@part
def way_of(choice: int, row: np.ndarray, me: Record, chart: Chart) -> None:
    """Work out a choice of `go`: an angle from the facing, the furthest to walk that way, and a climb."""
    me.way_angle, me.way_reach, me.way_climb, me.way_left, me.goal = 0.0, 0.0, LEVEL, 0.0, -1
    if choice == intents.ONWARD:
        me.way_angle, me.way_reach = _pointed(row, seen.VELOCITY), UNBOUNDED
    elif choice >= intents.SIDESTEP:
        me.way_angle, me.way_reach = (choice - intents.SIDESTEP) * 360.0 / intents.SIDESTEPS, UNBOUNDED
    elif choice == intents.TO_BOMB:
        rise = row[seen.BOMB + seen.ROUTE_CLIMB]
        me.way_angle, me.way_climb = _pointed(row, seen.BOMB), UP if rise > 0 else DOWN if rise < 0 else LEVEL
        me.way_reach = me.way_left = distance_of(row[seen.BOMB + FARNESS])
        if me.phase and me.way_left > BOMB_NEARBY:
            me.goal = chart.sites[me.phase - 1]
    elif choice not in (intents.HOLD, intents.DUEL):
        ground, goal = chart.ground, _goal(choice, row, me, chart)
        me.goal = goal
        if goal >= 0 and goal != me.cell:
            waypoint, me.way_climb = next_waypoint(ground, chart.closed, i64(me.cell), goal)
            dx, dy = ground.centers[waypoint, 0] - me.x, ground.centers[waypoint, 1] - me.y
            me.way_angle, me.way_left = (
                _bearing(me, dx, dy),
                math.hypot(dx, dy) + ground.travel[goal, waypoint],
            )
            me.way_reach = math.hypot(dx, dy) + OVERSHOOT * ground.cell_size * (waypoint != goal)


@part
def _goal(choice: int, row: np.ndarray, me: Record, chart: Chart) -> int:
    if choice == intents.TO_LAST_SIGHTING:
        x, y = world_point(row, seen.LAST_SIGHTING, me)
        return cell_at(chart, x, y, me.z, me.cell)
    if choice == intents.TO_COVER:
        return i64(me.cover)
    if choice == intents.TO_LEADER:
        return i64(me.leader)
    if choice == intents.TO_LIKELIEST:
        return i64(me.likeliest)
    if choice == intents.TO_THEIR_SPAWN:
        return i64(chart.spawns[1 - me.side])
    return i64(chart.sites[choice - intents.TO_SITE_0])


@part
def turn_of(choice: int, row: np.ndarray, me: Record, after: Record, chart: Chart) -> float:
    """A choice of `look` as a turn in degrees, for a player whose move ends at `after`."""
    if choice >= intents.GLANCE:
        return np.float64(GLANCES[choice - intents.GLANCE]) if me.since_decision == 0 else 0.0
    if choice == intents.AT_COURSE and math.hypot(after.x - me.x, after.y - me.y) > 1.0:
        return _bearing(me, after.x - me.x, after.y - me.y)
    if choice == intents.AT_THREAT:
        return _face(me.threat_cell, _pointed(row, seen.THREAT), me, after, chart)
    if choice == intents.AT_UNCOVERED:
        return _face(me.uncovered_cell, np.float64(me.uncovered), me, after, chart)
    if choice == intents.AT_THEIR_SPAWN:
        return _face(chart.lookouts[1 - me.side, me.cell], 0.0, me, after, chart)
    if choice == intents.AT_SOUND:
        return _bearing(me, me.sound_x - after.x, me.sound_y - after.y)
    if choice in (intents.AT_SIGHTING, intents.AT_LAST_SIGHTING):
        sighted = choice == intents.AT_SIGHTING and row[seen.SIGHTING + FARNESS] > 0
        x, y = world_point(row, i64(me.quarry) if sighted else seen.LAST_SIGHTING, me)
        return _bearing(me, x + sighted * me.lead_x - after.x, y + sighted * me.lead_y - after.y)
    return 0.0


@part
def _face(cell: int, otherwise: float, me: Record, after: Record, chart: Chart) -> float:
    point = chart.ground.centers[cell]
    return _bearing(me, point[0] - after.x, point[1] - after.y) if cell >= 0 else otherwise


@kernel
def carry_out(rows: np.ndarray, squad: Squad, chart: Chart, guides: Guides, actions: np.ndarray) -> None:
    """Fill `actions` (games, players, parts), which come zeroed."""
    for game in range(len(rows)):
        team = squad.bodies[game]
        for mate in range(len(team)):
            me = team[mate]
            way_of(i64(me.intent[GO]), rows[game, mate], me, chart)
            me.after_x, me.after_y = me.x + me.velocity_x * chart.step, me.y + me.velocity_y * chart.step
        for mate in range(len(team)):
            me, row, action = team[mate], rows[game, mate], actions[game, mate]
            if me.alive:
                _move(action, row, squad, game, mate, chart, guides)
                action[TURN] = parts.turn_choice(_turn(row, me, squad, chart, guides))
                _use(action, team, me, chart, guides)


@part
def _move(
    action: np.ndarray, row: np.ndarray, squad: Squad, game: int, mate: int, chart: Chart, guides: Guides
) -> None:
    """It leaves the guide's next pose in the first of `squad.scratch`, and the move's end in the second."""
    team, goal, after = squad.bodies[game], squad.scratch[0], squad.scratch[1]
    me, weapon = team[mate], int(row[seen.BEST_WEAPON] * SNIPER + 0.5)
    speed, led = _speed(team, me, chart.speeds[weapon], chart), me.intent[FOLLOW] > 0
    if not led and len(guides.order) and me.goal >= 0 and me.way_left > SHORTEST_LED and speed >= SLOWEST_LED:
        led = steer(guides, me, min(speed, FASTEST_LED), chart, squad.stream, game)
    after.x, after.y = me.x, me.y
    if led:
        step_along(guides, team, mate, goal)
        # People run with the knife out, which is faster.
        if goal.weapon == MELEE and me.since_alert >= ALERT_SECONDS and me.danger < KNIFE_DANGER:
            weapon = MELEE
        choose_move(me, goal, chart.ground, chart.closed, chart.speeds[weapon], chart.step, after, action)
    elif me.intent[GO] == intents.DUEL and me.exposed:
        duel_step(action, row, me, after, chart)
    else:
        _walk(action, me, after, speed, chart.speeds[weapon], chart)
    me.led, me.after_x, me.after_y = led, after.x, after.y
    action[WEAPON] = (1 + weapon) * (weapon != me.weapon)


@part
def _turn(row: np.ndarray, me: Record, squad: Squad, chart: Chart, guides: Guides) -> float:
    goal, after = squad.scratch[0], squad.scratch[1]
    if me.led and me.intent[GAZE]:
        return np.float64(goal.yaw - me.yaw)
    if me.led and guides.frames[me.frame].left:  # a shot is judged from where its own step ends
        after.x += ANTICIPATION * guides.frames[me.frame + 1].velocity_x * chart.step
        after.y += ANTICIPATION * guides.frames[me.frame + 1].velocity_y * chart.step
    return turn_of(intents.AT_COURSE if me.intent[GAZE] else i64(me.intent[LOOK]), row, me, after, chart)


@part
def _use(action: np.ndarray, team: np.ndarray, me: Record, chart: Chart, guides: Guides) -> None:
    sprays = me.led and guides.frames[me.frame].sprays and me.intent[TRIGGER] != intents.HOLD_FIRE
    action[FIRE] = parts.SPRAY if sprays else TRIGGERS[me.intent[TRIGGER]]
    if me.intent[ITEM] == intents.FLASHBANG:
        action[USE] = parts.FLASH * (me.since_decision == 0 and claim_flash(team, me, chart))
    elif me.since_decision == 0 or me.intent[ITEM] == intents.WORK_ON_BOMB:
        action[USE] = USES[me.intent[ITEM]]


@part
def _speed(team: np.ndarray, me: Record, top: float, chart: Chart) -> float:
    """That of the player's pace, or less to let those who go the same way catch up."""
    pace = PACES[me.intent[PACE]] * max(
        top / parts.USUAL_TOP if PACES[me.intent[PACE]] > parts.SILENT else 1, 1
    )
    speed = pace * np.float64(me.way_reach > 0)
    for other in team:
        ahead = other.way_left - me.way_left
        if (
            me.intent[PACE] >= intents.ABREAST
            and other.intent[GO] == me.intent[GO]
            and LEVEL_WITH < ahead < LEFT_BEHIND
        ):
            speed = min(speed, max(min(top, pace) - ahead / chart.step, 0.0))
    return speed


@part
def _walk(action: np.ndarray, me: Record, after: Record, speed: float, top: float, chart: Chart) -> None:
    speed = min(speed, me.way_reach / chart.step)
    action[SPEED], action[CLIMB] = parts.speed_choice(speed, top), me.way_climb * (speed > 0)
    action[DIRECTION] = parts.direction_choice(me.way_angle)
    length, heading = parts.speed_of(action[SPEED], top) * chart.step, math.radians(me.yaw + me.way_angle)
    after.x, after.y = me.x + length * math.cos(heading), me.y + length * math.sin(heading)

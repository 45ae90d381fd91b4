"""From intents to the env's actions."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part, pinned
from ...games.defuse.game import BOMB_ROUTE, IN_FIRE, NEAREST_FIRE
from ...games.defuse.retracing import choose_move
from ...games.engine import actions as parts
from ...games.engine import reading as seen
from ...games.engine.actions import CLIMB, FIRE, SPEED, TURN, USE, WEAPON, set_move
from ...games.engine.map_tables import MapTables
from ...games.engine.points import distance_of
from ...games.engine.reading import DISTANCE, angle_of, cell_at, world_point
from ...games.engine.routes import NO_DOORS
from ...games.engine.state import MELEE
from ...maps.game_map import DOWN, LEVEL, UP
from ...senses.scene import Record
from ..perception.sensed import bearing
from ..steering import foresee, go_to, keep_out_of_fire, turn_to, waypoint_to
from . import intents
from .footwork import duel_step
from .guides import step_along
from .inputs import ALERT_SECONDS
from .intents import FOLLOW, GAZE, GLANCES, GO, ITEM, LOOK, PACE, PACES, TRIGGER
from .matching import steer
from .squad import Squad
from .teamwork import BOMB_NEARBY, claim_flash

USES = np.array([parts.NOTHING, parts.INTERACT, parts.SMOKE_NEAR, parts.SMOKE_FAR, parts.FLASH])
TRIGGERS = np.array([parts.AT_WILL, parts.HOLD_FIRE, parts.SPRAY])
SLOWEST_LED, FASTEST_LED, SHORTEST_LED = 50.0, 210.0, 250.0  # speeds, and a walk, for which a guide is sought
KNIFE_DANGER = 0.05
ANTICIPATION = 0.7  # of a guide's next move, in aiming
UNBOUNDED = 1000.0
SPARE_FOR_FIRE = 10.0  # seconds of slack, below which the bomb matters more than a burn
# A teammate is waited for, who lags by something between these. The first is the length of a queue of five,
# or the leader would wait for those whose way they block.
LEVEL_WITH, LEFT_BEHIND = 160.0, 1200.0


@pinned
def carry_out(rows: np.ndarray, squad: Squad, actions: np.ndarray) -> None:
    """Fill `actions` (games, players, parts), which come zeroed."""
    for game, team in enumerate(squad.bodies):
        for mate, me in enumerate(team):
            _find_way(i64(me.intent[GO]), rows[game, mate], me, squad.tables)
            me.after_x = me.x + me.velocity_x * squad.tables.step
            me.after_y = me.y + me.velocity_y * squad.tables.step
        for mate, me in enumerate(team):
            row, action = rows[game, mate], actions[game, mate]
            if me.alive:
                _move(action, row, squad, game, mate)
                _use(action, team, me, squad)
                _mind_fire(action, row, me, squad)
                action[TURN] = parts.turn_choice(_turn(row, me, squad))


@part
def _find_way(choice: int, row: np.ndarray, me: Record, tables: MapTables) -> None:
    """Work out a choice of `go`: a goal or else an angle from the facing, a first leg, the whole walk."""
    me.way_angle, me.way_reach, me.way_climb, me.way_left, me.goal = 0.0, 0.0, LEVEL, 0.0, -1
    if choice == intents.ONWARD:
        me.way_angle, me.way_reach = angle_of(row, seen.AHEAD), UNBOUNDED
    elif choice >= intents.SIDESTEP:
        me.way_angle, me.way_reach = (choice - intents.SIDESTEP) * 360.0 / intents.SIDESTEPS, UNBOUNDED
    elif choice == intents.TO_BOMB:
        rise = row[BOMB_ROUTE + seen.CLIMB]
        me.way_angle = angle_of(row, BOMB_ROUTE)
        me.way_climb = UP if rise > 0 else DOWN if rise < 0 else LEVEL
        me.way_reach = me.way_left = distance_of(row[BOMB_ROUTE + DISTANCE])
        if me.phase and me.way_left > BOMB_NEARBY:
            me.goal = tables.sites[me.phase - 1]
    elif choice not in (intents.HOLD, intents.DUEL):
        ground, me.goal = tables.ground, _goal(choice, row, me, tables)
        if me.goal >= 0 and me.goal != me.cell:
            waypoint, _ = waypoint_to(me, tables, me.goal)
            dx, dy = ground.centers[waypoint, 0] - me.x, ground.centers[waypoint, 1] - me.y
            me.way_reach = math.hypot(dx, dy)
            me.way_left = me.way_reach + ground.travel[me.goal, waypoint]


@part
def _goal(choice: int, row: np.ndarray, me: Record, tables: MapTables) -> int:
    if choice == intents.TO_LAST_SIGHTING:
        return cell_at(tables, me, *world_point(row, seen.LAST_SIGHTING, me))
    if choice in (intents.TO_SITE_0, intents.TO_SITE_1):
        return tables.sites[choice - intents.TO_SITE_0]
    if choice == intents.TO_THEIR_SPAWN:
        return tables.spawns[1 - me.side]
    if choice == intents.TO_LIKELIEST:
        return me.likeliest_cell
    return me.cover if choice == intents.TO_COVER else me.leader


@part
def _move(action: np.ndarray, row: np.ndarray, squad: Squad, game: int, mate: int) -> None:
    """Set the move. `squad.scratch` is left holding the guide's next pose, and the end of the move."""
    team, goal, after, tables = squad.bodies[game], squad.scratch[0], squad.scratch[1], squad.tables
    me, weapon, guided = team[mate], seen.best_weapon(row), len(squad.guides.order) > 0
    speed, led = _speed(team, me, tables.speeds[weapon], tables.step), me.intent[FOLLOW] > 0
    if not led and guided and me.goal >= 0 and me.way_left > SHORTEST_LED and speed >= SLOWEST_LED:
        led = steer(squad, game, me, min(speed, FASTEST_LED))
    after.x, after.y = me.x, me.y
    if led:
        step_along(squad.guides, team, mate, goal)
        # People run with the knife out, which is faster.
        if goal.weapon == MELEE and me.since_alert >= ALERT_SECONDS and me.danger < KNIFE_DANGER:
            weapon = MELEE
        choose_move(me, goal, tables.ground, NO_DOORS, tables.speeds[weapon], tables.step, after, action)
    elif me.intent[GO] == intents.DUEL and me.has_target:
        duel_step(action, row, me, after, squad)
    elif me.goal >= 0 and me.goal != me.cell:
        set_move(action, 0.0, speed, tables.speeds[weapon])
        go_to(action, me, tables, i64(me.goal), action[SPEED])
        after.x, after.y, _, _ = foresee(action, me, tables)
    else:
        speed, heading = min(speed, me.way_reach / tables.step), math.radians(me.yaw + me.way_angle)
        set_move(action, me.way_angle, speed, tables.speeds[weapon])
        action[CLIMB] = me.way_climb * (speed > 0)
        length = parts.speed_of(action[SPEED], tables.speeds[weapon]) * tables.step
        after.x, after.y = me.x + length * math.cos(heading), me.y + length * math.sin(heading)
    me.led, me.after_x, me.after_y = led, after.x, after.y
    action[WEAPON] = (1 + weapon) * (weapon != me.weapon)


@part
def _mind_fire(action: np.ndarray, row: np.ndarray, me: Record, squad: Squad) -> None:
    """Amend the move for the nearest fire, whose height is not observed."""
    distance, tables, after = distance_of(row[NEAREST_FIRE + DISTANCE]), squad.tables, squad.scratch[1]
    on_another_floor = distance < tables.fire_radius and row[IN_FIRE] == 0  # or behind a wall, or none
    if on_another_floor or (me.on_duty and me.slack < SPARE_FOR_FIRE):
        return
    fire, move = squad.fire[0], (action[parts.DIRECTION], action[SPEED])
    (fire[0], fire[1]), fire[2] = world_point(row, NEAREST_FIRE, me), me.z
    keep_out_of_fire(action, me, squad.fire, tables)
    if move != (action[parts.DIRECTION], action[SPEED]):
        after.x, after.y, _, _ = foresee(action, me, tables)
        me.after_x, me.after_y = after.x, after.y


@part
def _speed(team: np.ndarray, me: Record, top: float, step: float) -> float:
    """Return the speed of the player's pace, or less to let those who go the same way catch up."""
    pace, waits = PACES[me.intent[PACE]], me.intent[PACE] >= intents.ABREAST
    wanted = pace * max(top / parts.USUAL_TOP if pace > parts.SILENT else 1, 1)
    speed = wanted * np.float64(me.way_reach > 0)
    for other in team:
        ahead = other.way_left - me.way_left
        if waits and other.intent[GO] == me.intent[GO] and LEVEL_WITH < ahead < LEFT_BEHIND:
            speed = min(speed, max(min(top, wanted) - (ahead - LEVEL_WITH) / step, 0.0))
    return speed


@part
def _turn(row: np.ndarray, me: Record, squad: Squad) -> float:
    """The intent's `look` as a turn in degrees, from where the move ends."""
    goal, after, frames, tables = squad.scratch[0], squad.scratch[1], squad.guides.frames, squad.tables
    if me.led and me.intent[GAZE]:
        return np.float64(goal.yaw - me.yaw)
    if me.led and frames[me.frame].left:  # a shot is judged from where its own step ends
        after.x += ANTICIPATION * frames[me.frame + 1].velocity_x * tables.step
        after.y += ANTICIPATION * frames[me.frame + 1].velocity_y * tables.step
    choice, cell, angle = intents.AT_COURSE if me.intent[GAZE] else i64(me.intent[LOOK]), -1, 0.0
    if choice >= intents.GLANCE and me.since_decision == 0:
        angle = GLANCES[choice - intents.GLANCE]
    elif choice == intents.AT_COURSE and math.hypot(after.x - me.x, after.y - me.y) > 1.0:
        angle = bearing(me, after.x - me.x, after.y - me.y)
    elif choice == intents.AT_THREAT:
        cell, angle = me.threat_cell, angle_of(row, seen.THREAT)
    elif choice == intents.AT_UNCOVERED:
        cell, angle = me.uncovered_cell, me.uncovered
    elif choice == intents.AT_THEIR_SPAWN:
        cell = squad.corners[me.cell, 1 - me.side]
    elif choice == intents.AT_SOUND:
        angle = bearing(me, me.sound_x - after.x, me.sound_y - after.y)
    elif choice in (intents.AT_SIGHTING, intents.AT_LAST_SIGHTING):
        sighted = choice == intents.AT_SIGHTING and row[seen.SIGHTING + DISTANCE] > 0
        x, y = world_point(row, i64(me.target_at) if sighted else seen.LAST_SIGHTING, me)
        angle = bearing(me, x + sighted * me.lead_x - after.x, y + sighted * me.lead_y - after.y)
    return turn_to(me, tables, cell, after.x, after.y) if cell >= 0 else angle


@part
def _use(action: np.ndarray, team: np.ndarray, me: Record, squad: Squad) -> None:
    sprays = me.led and squad.guides.frames[me.frame].sprays and me.intent[TRIGGER] != intents.HOLD_FIRE
    action[FIRE] = parts.SPRAY if sprays else TRIGGERS[me.intent[TRIGGER]]
    if me.intent[ITEM] == intents.FLASHBANG:
        action[USE] = parts.FLASH * (me.since_decision == 0 and claim_flash(team, me, squad.flash_seconds))
    elif me.since_decision == 0 or me.intent[ITEM] == intents.WORK_ON_BOMB:
        action[USE] = USES[me.intent[ITEM]]

"""What the drill, or a stored network in its place, decides on: named inputs, and an action mask."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ...games.defuse.bomb import T
from ...games.defuse.game import BOMB_ROUTE, CAN_WORK, LAYOUT, site_column
from ...games.engine import reading as seen
from ...games.engine.actions import short_turn
from ...games.engine.blocks import Layout, Values
from ...games.engine.observation import RAYS, TOP_SPEED
from ...games.engine.reading import COS, DISTANCE, SIN
from ...games.engine.terms import aim_term
from ...maps.game_map import DISTRICTS
from ...senses.scene import Record
from . import intents
from .intents import CHOICES, FOLLOW, GO, GO_AT, HEAD_STARTS, HEADS, ITEM_AT, LOOK, LOOK_AT, TRIGGER_AT, WAYS
from .squad import Squad

ALERT_SECONDS, SOUND_SECONDS = 3.0, 5.0  # for which each lasts
HALF_DANGER = 0.1  # opponents who may soon come into view
MOVING = 0.08  # of the top speed

INPUTS = Layout(context=("row", "me", "plan", "squad"))
# Teammates' bearings are left to the summaries below, which do not depend on their order.
COPIED = np.array([column for column, name in enumerate(LAYOUT.names) if not name.startswith("teammates.")])
INPUTS.add("", *(LAYOUT.names[column] for column in COPIED))


@part
def _normalised_walk(me: Record, squad: Squad, cell: int) -> float:
    walk = 1.0 * squad.tables.ground.travel[cell, me.cell] if cell >= 0 else 0.0
    return walk / (walk + 1000.0)


@part
def _off_aim(row: np.ndarray, at: int) -> float:
    """The duel model's measure of the angle to a point; 1 if there is none."""
    angle = math.atan2(row[at + SIN], row[at + COS])
    return aim_term(angle / (math.pi / 2)) if row[at + DISTANCE] > 0 else 1.0


@part
def _off_watch(me: Record, squad: Squad, yaw: float) -> float:
    """The duel model's measure of the angle from `yaw` to the belief's greatest threat; 1 if none."""
    point = squad.tables.ground.centers[me.threat_cell]
    apart = short_turn(math.degrees(math.atan2(point[1] - me.y, point[0] - me.x)) - yaw)
    return aim_term(apart / 90.0) if me.threat_cell >= 0 else 1.0


@part
def _towards(row: np.ndarray, at: int) -> float:
    return row[seen.AHEAD] * row[at + COS] + row[seen.LEFT] * row[at + SIN]


@INPUTS.values("", "target nearest_mate close_mates team_farness leads leader_farness")
def _team(me: Record, plan: Record, squad: Squad) -> Values:
    apart, to_leader = math.hypot(me.team_x - me.x, me.team_y - me.y), _normalised_walk(me, squad, me.leader)
    site = 2.0 * plan.target - 1.0
    return site, me.nearest_mate, me.close_mates / 4.0, apart / (apart + 1000.0), me.leader < 0, to_leader


@INPUTS.values("", "slack on_duty contact alert sound off_sighting off_threat")
def _urgency(row: np.ndarray, me: Record) -> Values:
    news = math.exp(-me.since_contact / 2.0), math.exp(-me.since_alert / 4.0), math.exp(-me.since_sound / 4.0)
    aims = _off_aim(row, i64(me.target_at)), _off_aim(row, seen.THREAT)
    return math.tanh(me.slack / 20.0), me.on_duty, *news, *aims


@INPUTS.values("", "speed towards_site_0 towards_site_1 towards_bomb followed likeliest_farness")
def _motion(row: np.ndarray, me: Record, squad: Squad) -> Values:
    towards = _towards(row, site_column(0)), _towards(row, site_column(1)), _towards(row, BOMB_ROUTE)
    return me.speed, *towards, me.intent[FOLLOW], _normalised_walk(me, squad, me.likeliest_cell)


@INPUTS.values("", "exposed place_in_line danger to_strike")
def _danger(me: Record, plan: Record) -> Values:
    to_strike = math.tanh((plan.strike - me.clock) / 40.0) * (me.side == T and me.phase == 0)
    return me.has_target, min(me.covering / 2.0, 1.0), me.danger / (me.danger + HALF_DANGER), to_strike


@INPUTS.values("", "quarry_farness quarry_faces_me cover_farness off_watch foes allies by_wall")
def _fight(row: np.ndarray, me: Record, squad: Squad) -> Values:
    cover, by_wall = squad.tables.ground.centers[me.cover], False
    for ray in range(RAYS):
        by_wall |= row[seen.RAY + ray] == 0
    target = me.has_target * row[me.target_at + DISTANCE], me.has_target * row[me.target_at + seen.FACES_ME]
    to_cover = math.tanh(math.hypot(cover[0] - me.x, cover[1] - me.y) / 125.0) if me.cover >= 0 else 1.0
    return *target, to_cover, _off_watch(me, squad, me.yaw), me.foes / 2.0, me.allies / 2.0, by_wall


@INPUTS.values("", "guide_speed guide_off_watch guide_danger")
def _guide(me: Record, squad: Squad) -> Values:
    if not me.guided:
        return 0.0, 0.0, 0.0
    frame = squad.guides.frames[me.frame + 1]
    speed = np.float64(math.hypot(frame.velocity_x, frame.velocity_y) / TOP_SPEED)
    danger = frame.danger / (frame.danger + HALF_DANGER)
    return speed, _off_watch(me, squad, frame.yaw + me.offset_yaw), danger


@INPUTS.block("went", *HEADS["go"][: intents.SIDESTEP + 1])
def _went(out: np.ndarray, at: int, me: Record) -> None:
    out[at + min(me.intent[GO], intents.SIDESTEP)] = 1.0


@INPUTS.block("looked", *HEADS["look"][: intents.GLANCE + 1])
def _looked(out: np.ndarray, at: int, me: Record) -> None:
    out[at + min(me.intent[LOOK], intents.GLANCE)] = 1.0


@INPUTS.block("district", *map(str, range(DISTRICTS)))
def _district(out: np.ndarray, at: int, me: Record, squad: Squad) -> None:
    out[at + squad.tables.district[me.cell]] = 1.0


_put_derived = INPUTS.kernel()


@part
def put_inputs(inputs: np.ndarray, row: np.ndarray, me: Record, plan: Record, squad: Squad) -> None:
    for at in range(len(inputs)):
        inputs[at] = row[COPIED[at]] if at < len(COPIED) else 0.0
    if me.alive:
        _put_derived(inputs, row, me, plan, squad)


@part
def put_mask(mask: np.ndarray, row: np.ndarray, me: Record) -> None:
    for choice in range(CHOICES):
        mask[choice] = me.alive
    go, look, item, alert = mask[GO_AT:], mask[LOOK_AT:], mask[ITEM_AT:], me.since_alert < ALERT_SECONDS
    if me.alive:
        mask[intents.FOLLOW_AT + 1] = mask[intents.GAZE_AT + 1] = me.guided
        go[intents.ONWARD], go[intents.TO_BOMB] = me.speed > MOVING, seen.has_route(row, BOMB_ROUTE)
        go[intents.TO_LEADER], go[intents.TO_LIKELIEST] = me.leader >= 0, me.likeliest_cell >= 0
        go[intents.TO_LAST_SIGHTING] = look[intents.AT_LAST_SIGHTING] = row[seen.LAST_SIGHTING + DISTANCE] > 0
        go[intents.DUEL], go[intents.TO_COVER] = me.has_target, me.cover >= 0
        for way in range(intents.SIDESTEP, WAYS):
            go[way] = mask[TRIGGER_AT + intents.SPRAY] = alert
        look[intents.AT_SIGHTING] = row[seen.SIGHTING + DISTANCE] > 0
        look[intents.AT_SOUND] = me.since_sound < SOUND_SECONDS
        look[intents.AT_THREAT] = row[seen.THREAT_MASS] > 0
        item[intents.WORK_ON_BOMB], throws = row[CAN_WORK] > 0, alert or me.danger > HALF_DANGER
        item[intents.NEAR_SMOKE] = item[intents.FAR_SMOKE] = throws and row[seen.SMOKES] > 0
        item[intents.FLASHBANG] = throws and row[seen.FLASHES] > 0
    for start in HEAD_STARTS:
        mask[start] = True

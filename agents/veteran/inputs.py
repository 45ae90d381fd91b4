"""When a player decides, which choices are on offer, and what they decide on."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import i64, kernel, part
from ...games.defuse.bomb import T
from ...games.engine.actions import short_turn
from ...games.engine.observation import RAYS, TOP_SPEED
from ...games.engine.terms import aim_term
from ...maps.game_map import DISTRICTS
from ...senses.scene import Record
from .. import reading as seen
from ..reading import FARNESS, OBSERVED
from ..watching import BINS, SIGHTLINE, Watch
from . import intents
from .footwork import find_cover
from .guides import Guides, foresee, still_guides
from .intents import CHOICES, FOLLOW, GO, GO_AT, HEAD_STARTS, HEADS, ITEM_AT, LOOK, LOOK_AT, TRIGGER_AT, WAYS
from .matching import begin_together, seek_guide
from .memory import BODY, PLAN, Chart, forget, recall
from .teamwork import count_allies, share_angles, share_duties

HOLD_SECONDS = 2.0  # between decisions, if nothing happens
CONTACT_SECONDS, ALERT_SECONDS, SOUND_SECONDS = 1.0, 3.0, 5.0  # for which each lasts
HALF_DANGER, HIGH_DANGER = 0.1, 0.25  # opponents who may soon come into view
MOVING = 0.08  # of the top speed

# Teammates' bearings are left to the summaries below, which do not depend on their order.
COPIED = np.array([column for column, name in enumerate(OBSERVED) if not name.startswith("teammates.")])
_DERIVED = (
    *("target", "nearest_mate", "close_mates", "team_farness", "leads", "leader_farness", "slack", "on_duty"),
    *("contact", "alert", "sound", "off_sighting", "off_threat", "speed", "towards_site_0", "towards_site_1"),
    *("towards_bomb", "followed", "likeliest_farness", "exposed", "place_in_line", "danger", "to_strike"),
    *("quarry_farness", "quarry_faces_me", "cover_farness", "off_watch", "foes", "allies", "by_wall"),
    *("guide_speed", "guide_off_watch", "guide_danger"),
)
INPUTS = (
    *(OBSERVED[column] for column in COPIED),
    *_DERIVED,
    *(f"went.{name}" for name in HEADS["go"][: intents.SIDESTEP + 1]),
    *(f"looked.{name}" for name in HEADS["look"][: intents.GLANCE + 1]),
    *(f"district.{k}" for k in range(DISTRICTS)),
)
WENT, LOOKED, DISTRICT = (INPUTS.index(name) for name in ("went.hold", "looked.keep", "district.0"))
GUIDE = INPUTS.index("guide_speed")


class Squad(NamedTuple):
    """One side's players in a batch of games. The last three are set for players who are `due`."""

    bodies: np.ndarray  # (games, players) BODY
    plans: np.ndarray  # (games,) PLAN
    stream: np.ndarray  # (games,)
    scratch: np.ndarray  # (2,) BODY
    watch: Watch  # the side's whole belief; it has no games if there is none
    moves: np.ndarray  # (games, players) whom the bot's actions move
    due: np.ndarray  # (games, players) who decides in this step
    inputs: np.ndarray  # (games, players, INPUTS)
    offers: np.ndarray  # (games, players, CHOICES)
    chosen: np.ndarray  # (games, players, HEADS)


def no_watch() -> Watch:
    return Watch(
        np.zeros((0, 0), np.float32),
        np.zeros((0, 0), SIGHTLINE),
        np.zeros(0, np.int64),
        np.zeros((3, BINS), np.float32),
    )


def make_squad(stream: np.ndarray, players: int, watch: Watch) -> Squad:
    shape = (len(stream), players)
    return Squad(
        bodies=np.zeros(shape, BODY),
        plans=np.zeros(len(stream), PLAN),
        stream=stream,
        scratch=np.zeros(2, BODY),
        watch=watch,
        moves=np.ones(shape, bool),
        due=np.zeros(shape, bool),
        inputs=np.zeros((*shape, len(INPUTS)), np.float32),
        offers=np.zeros((*shape, CHOICES), bool),
        chosen=np.zeros((*shape, len(HEADS)), np.int8),
    )


@kernel
def perceive(rows: np.ndarray, fresh: np.ndarray, squad: Squad, chart: Chart, guides: Guides) -> None:
    """Take in observations (games, players, features)."""
    for game in range(len(rows)):
        team, plan = squad.bodies[game], squad.plans[game]
        for mate in range(len(team)):
            if fresh[game]:
                forget(team[mate])
            recall(rows[game, mate], team[mate], chart)
        share_duties(rows[game], team, squad.moves[game], chart)
        count_allies(team)
        share_angles(rows[game], team, chart, squad.watch, game)
        if fresh[game]:
            begin_together(guides, team, plan, squad.stream, game)
        for me in team:
            foresee(guides, me)
        for mate in range(len(team)):
            me, row, offers = team[mate], rows[game, mate], squad.offers[game, mate]
            me.since_decision, me.switch_in = me.since_decision + chart.step, me.switch_in - chart.step
            due = squad.due[game, mate] = _is_due(row, me)
            free = me.alive and not me.on_duty
            guided = free and still_guides(guides, me)
            stale = (me.intent[FOLLOW] and me.switch_in <= 0) if guided else (me.intent[FOLLOW] or due)
            if free and len(guides.order) and stale:
                seek_guide(guides, team, mate, guided, plan, chart, squad.stream, game)
                guided = still_guides(guides, me)
            if due or (me.intent[FOLLOW] and not guided):
                squad.due[game, mate], me.since_decision = True, 0.0
                me.cover = find_cover(me, chart) if me.alive and me.exposed else -1
                _put_offers(offers, row, me, guided)
                _put_inputs(squad.inputs[game, mate], row, me, plan, chart)
                if guided:
                    _put_guide(squad.inputs[game, mate], me, guides, chart)


@part
def _is_due(row: np.ndarray, me: Record) -> bool:
    facts = (
        me.since_contact < CONTACT_SECONDS,
        me.since_alert < ALERT_SECONDS,
        me.exposed,
        me.danger > HALF_DANGER,
        me.phase > 0,
        me.carries,
        me.on_duty,
        me.danger > HIGH_DANGER,
        row[seen.CAN_WORK] > 0,
    )
    before, me.situation = me.situation, me.alive
    for fact in facts:
        me.situation = 2 * me.situation + (fact and me.alive)
    urgent = me.since_contact == 0 or me.exposed or (row[seen.CAN_WORK] > 0 and row[seen.WORK] == 0)
    if not me.alive:
        return me.situation != before
    return me.situation != before or urgent or me.since_decision >= HOLD_SECONDS


@part
def _put_offers(offers: np.ndarray, row: np.ndarray, me: Record, guided: bool) -> None:
    for choice in range(CHOICES):
        offers[choice] = me.alive
    alert = me.alive and me.since_alert < ALERT_SECONDS
    offers[intents.FOLLOW_AT + 1] = offers[intents.GAZE_AT + 1] = guided
    offers[GO_AT + intents.ONWARD] = math.hypot(row[seen.VELOCITY], row[seen.VELOCITY + 1]) > MOVING
    offers[GO_AT + intents.TO_BOMB] = row[seen.BOMB] != 0 or row[seen.BOMB + 1] != 0
    offers[GO_AT + intents.TO_LEADER] = me.alive and me.leader >= 0
    offers[GO_AT + intents.TO_LIKELIEST] = me.alive and me.likeliest >= 0
    remembers = row[seen.LAST_SIGHTING + FARNESS] > 0
    offers[GO_AT + intents.TO_LAST_SIGHTING] = offers[LOOK_AT + intents.AT_LAST_SIGHTING] = remembers
    offers[GO_AT + intents.DUEL] = me.alive and me.exposed
    offers[GO_AT + intents.TO_COVER] = me.cover >= 0
    offers[TRIGGER_AT + intents.SPRAY] = alert
    for way in range(intents.SIDESTEP, WAYS):
        offers[GO_AT + way] = alert
    offers[LOOK_AT + intents.AT_SIGHTING] = row[seen.SIGHTING + FARNESS] > 0
    offers[LOOK_AT + intents.AT_SOUND] = me.alive and me.since_sound < SOUND_SECONDS
    offers[LOOK_AT + intents.AT_THREAT] = row[seen.THREAT + 2] > 0
    offers[ITEM_AT + intents.WORK_ON_BOMB] = row[seen.CAN_WORK] > 0
    offers[ITEM_AT + intents.NEAR_SMOKE] = offers[ITEM_AT + intents.FAR_SMOKE] = (
        (alert or me.danger > HALF_DANGER) and me.alive and row[seen.SMOKES] > 0
    )
    offers[ITEM_AT + intents.FLASHBANG] = (
        (alert or me.danger > HALF_DANGER) and me.alive and row[seen.FLASHES] > 0
    )
    for start in HEAD_STARTS:
        offers[start] = True


@part
def _off_aim(row: np.ndarray, at: int) -> float:
    """The duel model's measure of the angle to a point; 1 if there is none."""
    if row[at + FARNESS] <= 0:
        return 1.0
    return aim_term(math.atan2(row[at + 1], row[at]) / (math.pi / 2))


@part
def _towards(row: np.ndarray, at: int) -> float:
    return np.float64(row[seen.VELOCITY] * row[at] + row[seen.VELOCITY + 1] * row[at + 1])


@part
def _by_wall(row: np.ndarray) -> bool:
    found = False
    for ray in range(RAYS):
        found |= row[seen.RAY + ray] == 0
    return found


@part
def _to_cover(me: Record, chart: Chart) -> float:
    point = chart.ground.centers[me.cover]
    return math.tanh(math.hypot(point[0] - me.x, point[1] - me.y) / 125.0) if me.cover >= 0 else 1.0


@part
def _off_watch(me: Record, yaw: float, chart: Chart) -> float:
    """The duel model's measure of the angle from `yaw` to the belief's greatest threat."""
    point = chart.ground.centers[me.threat_cell]
    apart = short_turn(math.degrees(math.atan2(point[1] - me.y, point[0] - me.x)) - yaw)
    return aim_term(apart / 90.0) if me.threat_cell >= 0 else 1.0


@part
def _put_guide(inputs: np.ndarray, me: Record, guides: Guides, chart: Chart) -> None:
    frame = guides.frames[me.frame + 1]
    inputs[GUIDE] = math.hypot(frame.velocity_x, frame.velocity_y) / TOP_SPEED
    inputs[GUIDE + 1] = _off_watch(me, frame.yaw + me.offset_yaw, chart)
    inputs[GUIDE + 2] = frame.danger / (frame.danger + HALF_DANGER)


@part
def _put_inputs(inputs: np.ndarray, row: np.ndarray, me: Record, plan: Record, chart: Chart) -> None:
    for at in range(len(inputs)):
        inputs[at] = row[COPIED[at]] if at < len(COPIED) else 0.0
    if not me.alive:
        return
    to_team = math.hypot(me.team_x - me.x, me.team_y - me.y)
    to_leader = 1.0 * chart.ground.travel[me.leader, me.cell] if me.leader >= 0 else 0.0
    to_likeliest = 1.0 * chart.ground.travel[me.likeliest, me.cell] if me.likeliest >= 0 else 0.0
    derived = (
        2.0 * plan.target - 1.0,
        np.float64(me.nearest_mate),
        me.close_mates / 4.0,
        to_team / (to_team + 1000.0),
        1.0 * (me.leader < 0),
        to_leader / (to_leader + 1000.0),
        math.tanh(me.slack / 20.0),
        1.0 * me.on_duty,
        math.exp(-me.since_contact / 2.0),
        math.exp(-me.since_alert / 4.0),
        math.exp(-me.since_sound / 4.0),
        _off_aim(row, i64(me.quarry)),
        _off_aim(row, seen.THREAT),
        np.float64(math.hypot(row[seen.VELOCITY], row[seen.VELOCITY + 1])),
        _towards(row, seen.SITE_0),
        _towards(row, seen.SITE_1),
        _towards(row, seen.BOMB),
        1.0 * me.intent[FOLLOW],
        to_likeliest / (to_likeliest + 1000.0),
        1.0 * me.exposed,
        min(me.covering / 2.0, 1.0),
        me.danger / (me.danger + HALF_DANGER),
        math.tanh((plan.strike - me.clock) / 40.0) * (me.side == T and me.phase == 0),
    )
    fight = (
        1.0 * me.exposed * row[me.quarry + FARNESS],
        1.0 * me.exposed * row[me.quarry + seen.FACES_ME],
        _to_cover(me, chart),
        _off_watch(me, me.yaw, chart),
        me.foes / 2.0,
        me.allies / 2.0,
        1.0 * _by_wall(row),
    )
    for at in range(len(derived)):
        inputs[len(COPIED) + at] = derived[at]
    for at in range(len(fight)):
        inputs[len(COPIED) + len(derived) + at] = fight[at]
    inputs[WENT + min(me.intent[GO], intents.SIDESTEP)] = 1.0
    inputs[LOOKED + min(me.intent[LOOK], intents.GLANCE)] = 1.0
    inputs[DISTRICT + chart.district[me.cell]] = 1.0

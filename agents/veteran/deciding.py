"""When a player decides anew, and the network that a stored veteran may have in the drill's place."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part, pinned
from ...games.control.places import cover_from
from ...games.defuse.game import CAN_WORK, WORK
from ...senses.scene import Record
from ..network import NEVER, Executor, Layer, Network, run_layers, sample_softmax
from .guides import foresee, still_guides
from .inputs import ALERT_SECONDS, HALF_DANGER, INPUTS, put_inputs, put_mask
from .intents import DUEL, FOLLOW, GAZE, GO, HEAD_SIZES, HEAD_STARTS, HEADS, HOLD, LOOK, PACE, choice_names
from .matching import begin_together, seek_guide
from .squad import Squad, begin_round, take_in
from .teamwork import count_allies, share_angles, share_duties

HOLD_SECONDS = 2.0  # between decisions, if nothing happens
CONTACT_SECONDS, HIGH_DANGER = 1.0, 0.25
NETWORK = Network(
    {"inputs": INPUTS.names},
    first=Layer(("inputs",)),
    second=Layer(("first",)),
    last=Layer(("second",), choice_names(HEADS), absent=NEVER),
)


@pinned
def prepare(rows: np.ndarray, fresh: np.ndarray, squad: Squad) -> None:
    """Take in observations (games, players, features), and fill the inputs and masks of those who are due."""
    for game in range(len(rows)):
        team, guides, step = squad.bodies[game], squad.guides, squad.tables.step
        for mate, me in enumerate(team):
            if fresh[game]:
                begin_round(me)
            take_in(rows[game, mate], me, squad)
        share_duties(rows[game], squad, game)
        count_allies(team)
        share_angles(rows[game], squad, game)
        if fresh[game]:
            begin_together(squad, game)
        for me in team:
            foresee(guides, me)
        for mate, me in enumerate(team):
            me.since_decision = me.since_decision + step
            me.switch_in, row = me.switch_in - step, rows[game, mate]
            due, free, follows = _is_due(row, me), me.alive and not me.on_duty, me.intent[FOLLOW] > 0
            me.guided = free and still_guides(guides, me)
            stale = (follows and me.switch_in <= 0) if me.guided else (follows or due)
            if free and stale and len(guides.order):
                seek_guide(squad, game, mate)
                me.guided = still_guides(guides, me)
            me.due = due or (follows and not me.guided)
            if me.due:
                me.since_decision, me.cover, sight = 0.0, -1, squad.tables.sight.table[me.target_cell]
                if me.alive and me.has_target:
                    me.cover = cover_from(squad.tables.ground, sight, i64(me.cell), me.x, me.y)
                put_mask(squad.masks[game, mate], row, me)
                put_inputs(squad.inputs[game, mate], row, me, squad.plans[game], squad)


@part
def _is_due(row: np.ndarray, me: Record) -> bool:
    threats = me.since_contact < CONTACT_SECONDS, me.since_alert < ALERT_SECONDS, me.has_target
    dangers, can_work = (me.danger > HALF_DANGER, me.danger > HIGH_DANGER), row[CAN_WORK] > 0
    before, me.situation = me.situation, me.alive
    for fact in (*threats, *dangers, me.phase > 0, me.carries, me.on_duty, can_work):
        me.situation = 2 * me.situation + (fact and me.alive)
    urgent = me.since_contact == 0 or me.has_target or (can_work and row[WORK] == 0)
    return me.situation != before or (me.alive and (urgent or me.since_decision >= HOLD_SECONDS))


@pinned
def decide(layers: tuple[np.ndarray, ...], executor: Executor, squad: Squad) -> None:
    """Draw an intent for each player who is due."""
    for game, team in enumerate(squad.bodies):
        for mate, me in enumerate(team):
            if not me.due:
                continue
            for index, value in enumerate(squad.inputs[game, mate]):
                executor.signals[index] = value
            logits = executor.signals[run_layers(layers, executor, i64(0)) :]
            for head, first in enumerate(HEAD_STARTS):
                own, mask = logits[first : first + HEAD_SIZES[head]], squad.masks[game, mate, first:]
                for choice in range(1, len(own)):
                    own[choice] = own[choice] if mask[choice] and _matters(head, me.intent) else -math.inf
                me.intent[head] = sample_softmax(own, squad.stream, game)[0]


@part
def _matters(head: int, intent: np.ndarray) -> bool:
    """Earlier heads can leave a later one nothing to decide."""
    if head == PACE:
        return intent[GO] not in (HOLD, DUEL)
    return not ((head == GO and intent[FOLLOW]) or (head == LOOK and intent[GAZE]))

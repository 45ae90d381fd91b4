"""The veteran's players: what each keeps in mind beyond `perception`, and what they share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import part
from ...games.defuse.game import CLOCK, FUSE, HAS_BOMB, IS_PLANTED, SITE_PLANTED, site_column
from ...games.engine import reading as seen
from ...games.engine.map_tables import MapTables
from ...games.engine.points import distance_of
from ...games.engine.state import LONG_AGO
from ...games.engine.terms import Arms
from ...senses.scene import Record
from ..perception.memory import MEMORY, fields, forget, perceive
from ..perception.watching import Watch
from .intents import HEADS

ALERT_RANGE = 1000.0
UNAWARE = 0.7  # the cosine of half the field of view

BODY = np.dtype(
    [
        *MEMORY,
        *fields("?", "alive carries"),
        ("phase", "i1"),  # 0, or 1 + the site at which the bomb is planted
        ("clock", "f4"),  # seconds since the phase began
        ("lean", "f4"),  # how much more the belief expects at the first site than at the second
        ("likeliest_cell", "i4"),  # the middle of the district in which it expects most, or -1
        ("leader", "i4"),  # the cell of the teammate to gather on, or -1
        ("cover", "i4"),  # a cell nearby that the target cannot see, or -1
        ("danger", "f4"),  # about how many opponents may soon come into view where it is greatest
        ("threat_cell", "i4"),  # where they would, or -1 if only the observation's summary says
        ("uncovered", "f4"),  # degrees to the most dangerous direction that no teammate nearby watches
        ("uncovered_cell", "i4"),  # as `threat_cell`, for that
        *fields("i1", "covering allies"),  # how many teammates are nearby; and in the same fight
        *fields("f4", "since_alert since_flash"),  # the team sensed an opponent nearby; a neighbour threw one
        ("slack", "f4"),  # seconds to spare, after walking to where the bomb needs the player
        ("on_duty", "?"),  # the bomb needs this player now
        ("situation", "i4"),  # bits; a change calls for a decision
        ("since_decision", "f4"),
        ("due", "?"),  # the player decides in this step
        ("intent", "i1", (len(HEADS),)),
        # What its `go` comes to in this step, as `_find_way` gives it.
        *fields("f4", "way_angle way_reach way_left"),
        *fields("i4", "way_climb goal"),
        *fields("f4", "after_x after_y next_x next_y"),  # after this step's move; and in a few seconds
        ("frame", "i4"),  # of the guides, or -1
        ("joined_in", "i1"),  # the phase in which it was chosen
        *fields("?", "guided led"),  # it still serves; and it gave the last move
        ("switch_in", "f4"),  # seconds until another guide is sought
        *fields("f4", "offset_x offset_y offset_yaw"),  # from the guide; it fades
    ],
    align=True,
)
# What a team has agreed on for the round: a site, and when to be there.
PLAN = np.dtype([("target", "i1"), ("strike", "f4")], align=True)


class Squad(NamedTuple):
    """One side in a batch of games. The last two are set for players who are `due`."""

    tables: MapTables  # in which a lone site stands twice
    corners: np.ndarray  # (cells, 2) where a walk from each side's spawn comes into the cell's sight
    arms: Arms
    round_seconds: float
    fuse_seconds: float
    flash_seconds: float
    guides: Any  # `Guides`
    watch: Watch  # the side's whole belief; it has no games if there is none
    stream: np.ndarray  # (games,)
    plans: np.ndarray  # (games,) PLAN
    scratch: np.ndarray  # (2,) BODY
    fire: np.ndarray  # (1, 3) room for the one that a player observes
    bodies: np.ndarray  # (games, players) BODY
    moves: np.ndarray  # (games, players) whom the bot's actions move
    inputs: np.ndarray  # (games, MAX_TEAM, inputs)
    masks: np.ndarray  # (games, MAX_TEAM, CHOICES) the action mask of the intents


@part
def begin_round(me: Record) -> None:
    forget(me)
    me.since_alert = me.since_flash = me.since_decision = LONG_AGO
    me.frame, me.situation, me.switch_in, me.led = -1, -1, 0.0, False
    for head in range(len(me.intent)):
        me.intent[head] = 0


@part
def take_in(row: np.ndarray, me: Record, squad: Squad) -> None:
    """Bring a player's record up to date with their observation."""
    me.alive, me.side, tables = row[seen.ALIVE] > 0, row[seen.SIDE] > 0, squad.tables
    if not me.alive:
        return
    perceive(row, me, tables)
    if row[me.target_at + seen.FACES_ME] >= UNAWARE:  # only one who has not noticed the player will walk on
        me.lead_x = me.lead_y = 0.0
    if me.since_kill == 0:  # a fight is over: what was seen and heard of it no longer matters
        me.since_contact, me.since_sound = LONG_AGO * (me.since_contact > 0), LONG_AGO * (me.since_sound > 0)
    sighted = distance_of(row[seen.SIGHTING + seen.DISTANCE])
    heard = distance_of(row[seen.SOUND + seen.DISTANCE])
    alert = me.since_contact == 0 or me.has_target or 0 < sighted < ALERT_RANGE or 0 < heard < ALERT_RANGE
    me.since_alert = 0.0 if alert else me.since_alert + tables.step
    me.since_flash = me.since_flash + tables.step
    me.lean, me.carries = row[seen.AT_SITE_0] - row[seen.AT_SITE_1], row[HAS_BOMB] > 0
    me.likeliest_cell = max(tables.districts[me.likeliest], 0) if me.mass[me.likeliest] > 0 else -1
    if row[IS_PLANTED] > 0:
        me.phase = 1 + (row[site_column(1) + SITE_PLANTED] > 0)
        me.clock = (1 - row[FUSE]) * squad.fuse_seconds
    else:
        me.phase, me.clock = 0, (1 - row[CLOCK]) * squad.round_seconds

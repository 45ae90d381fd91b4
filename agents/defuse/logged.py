"""`logged`: people's logged rounds as an opponent that fights back.

Each player keeps to a track for as long as it serves, stops to fight whoever the log did not have, and then
takes it up again. What no track covers is played as `scripted` would play it.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part, pinned
from ..._base.errors import InputError
from ...games.defuse.bomb import CT, T
from ...games.defuse.rules import Rules
from ...games.engine.actions import INTERACT, SPEED, TURN, USE, turn_choice
from ...games.engine.reading import HIT
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...senses.sensing import PLANTED
from ..bot import Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import Agent, sense
from .attack import take_nearest_approach
from .departures import attack_stands, bomb_is_astray, defence_stands, recognise, score_differs
from .fighting import attend, react
from .plans import RUNNING, Team, guard, is_nearest, run_to, walk_length
from .playbook import SITE_AREA
from .scripted import follow_plan, make_plans, make_team
from .tactics import Tactics
from .tracks import FOLLOWER, NO_TRACK, Following, keep_a_track, keep_to_track

NEEDS_ROUNDS = (
    "The bot `logged` needs rounds to follow. Give --rounds, rounds=, logs=Logs(rounds), or "
    "\"logged(rounds='FOLDER')\"."
)
# People give a lost site up sooner than `scripted`, and a track is a better guide than an old sound.
TACTICS = Tactics(retake_margin=-0.5, attention_seconds=4.0, help_range=1200.0, hopeless=math.inf)
ESCORT_RANGE = 250.0
ROTATION_SECONDS = 10.0  # a track that will be at the site under attack by then is left to get there


class Logged(Bot):
    name = "logged"
    reads_belief = reads_seen_cells = False

    def __init__(self, rounds: RoundsLike | None = None) -> None:
        self.rounds = None if rounds is None else read_rounds(rounds)

    def start(self, seat: Seat) -> Policy:
        if seat.log is None:
            raise InputError("`logged` moves its players itself, so it plays only as one of an env's bots.")
        rules, shape = cast(Rules, seat.rules), seat.view.alive.shape
        state = np.zeros(shape, FOLLOWER), np.zeros(shape[0], bool), np.zeros(shape[0], bool)
        strides = np.multiply(rules.physics.speeds, rules.step)
        following = Following(seat.log, *state, strides, float(rules.plant_seconds), seat.game_map.site)
        return KernelPolicy(_play, make_team(seat, TACTICS), following)


@pinned
def _play(rows: np.ndarray, actions: np.ndarray, team: Team, following: Following) -> None:
    view, log = team.sensed, following.log
    for game in range(len(actions)):
        known = log.known[log.row[game]]
        make_plans(team, game)
        if view.fresh[game]:
            following.departed[game] = following.familiar[game] = False
            for mate, own in enumerate(following.followers[game]):
                own.track, own.row, own.led, own.scripted = mate, log.row[game], True, False
            if team.side == T:
                team.plans[game].site, team.plans[game].go_at = known.site, 0.0
        stands = attack_stands(team, game, known) if team.side == T else defence_stands(view, game, known)
        surprised, recognised = recognise(view, game, known)
        following.departed[game] |= surprised != 0 or score_differs(view, game, known)
        following.familiar[game] |= recognised and not view.fresh[game]
        for mate, action in enumerate(actions[game]):
            log.cues[game, mate].follows &= not log.tracks[0, mate].reacts
            if log.tracks[0, mate].reacts and view.alive[game, mate]:
                me, own = sense(view, game, mate), following.followers[game, mate]
                own.surprised = surprised & bit(mate) != 0
                if not _move(action, rows[game, mate], me, stands, team, following):
                    own.led = False
                    attend(me, team)
                    react(action, rows[game, mate], me, team)


@part
def _move(
    action: np.ndarray, row: np.ndarray, me: Agent, stands: bool, team: Team, following: Following
) -> bool:
    """The bomb comes first, then a track, a teammate who has one, and the scripted plan. True for a cue."""
    own, departed = following.followers[me.game, me.mate], following.departed[me.game]
    # Against the log's own opponents, the tracks already answer what the team sees and hears.
    wary = departed and not following.familiar[me.game]
    keep_a_track(me, team, following)
    serves = not departed or (stands and not (wary and _called_away(me, team, following)))
    if _see_to_bomb(action, me, team, following):
        return False
    if serves and own.track != NO_TRACK:
        if wary or (departed and row[HIT] > 0):
            attend(me, team)
        return keep_to_track(action, me, team, following)
    if not (serves and team.side == T and _escort(action, me, team, following)):
        if not own.scripted:
            _take_a_role(me, team)
        own.scripted = True
        follow_plan(action, row, me, team)
    return False


@part
def _called_away(me: Agent, team: Team, following: Following) -> bool:
    """Whether a defender should leave their track for a site that is under attack."""
    plan, log, own = team.plans[me.game], following.log, following.followers[me.game, me.mate]
    if team.side == T or plan.planted or not plan.going or own.track == NO_TRACK:
        return False
    soon = log.tracks[min(own.row + int(ROTATION_SECONDS / team.tables.step), log.last[me.game]), own.track]
    return walk_length(team, team.tables.sites[plan.site], soon.cell) > 2 * SITE_AREA * team.book.scale


@part
def _see_to_bomb(action: np.ndarray, me: Agent, team: Team, following: Following) -> bool:
    """Fetch or plant the bomb, where the tracks will not. Says if that is this player's job now."""
    view, log, game, own = team.sensed, following.log, me.game, following.followers[me.game, me.mate]
    known, now, departed = log.known[log.row[game]], view.time[game], following.departed[game]
    if team.side == CT or view.bomb_state[game] == PLANTED:
        return False
    if bomb_is_astray(team, game, known) and is_nearest(me, team, view.bomb_cell[game]):
        run_to(action, me, team, view.bomb_cell[game])
        return True
    as_logged = own.led and own.row == log.row[game] and now < known.plant_at
    as_logged = as_logged and (not departed or log.tracks[own.row, own.track].carries)
    if view.bomb_carrier[game] != me.mate or as_logged:
        return False
    left = walk_length(team, known.plant_cell, me.cell)
    calm = now > view.last_sighting[game, 3] + team.tactics.calm_seconds
    at_hand = departed and calm and left < SITE_AREA * team.book.scale
    if now + left / RUNNING + following.plant_seconds < known.plant_at and not at_hand:
        return False
    run_to(action, me, team, known.plant_cell)
    action[USE] = INTERACT * (following.site_of_cell[me.cell] >= 0)
    return True


@part
def _escort(action: np.ndarray, me: Agent, team: Team, following: Following) -> bool:
    """Go with the nearest teammate who has a track. Says if there is one."""
    view, game, leader, least = team.sensed, me.game, -1, np.inf
    for mate, other in enumerate(following.followers[game]):
        walk = walk_length(team, view.cell[game, mate], me.cell)
        if view.alive[game, mate] and other.track != NO_TRACK and walk < least:
            leader, least = mate, walk
    if leader < 0 or view.bomb_state[game] == PLANTED:
        return False
    run_to(action, me, team, view.cell[game, leader])
    if least < ESCORT_RANGE:
        action[SPEED], action[TURN] = 0, turn_choice(view.yaw[game, leader] - me.yaw)
    return True


@part
def _take_a_role(me: Agent, team: Team) -> None:
    """A part in the scripted plan that suits where the player stands."""
    plan, role, sites = team.plans[me.game], team.roles[me.game, me.mate], team.tables.sites
    if team.side == T and not plan.planted:
        take_nearest_approach(team, me.game, me.mate)
    elif not (plan.planted or plan.going):
        for site, centre in enumerate(sites):
            if walk_length(team, centre, me.cell) < walk_length(team, sites[role.site], me.cell):
                role.site = site
        guard(role, me.mate, role.site, T, team, me.game)

"""`logged`: people's logged rounds as an opponent that fights back.

Each player keeps to a track for as long as it serves, stops to fight whoever the log did not have, and then
takes it up again. What no track covers is played as `scripted` would play it.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.errors import InputError
from ...games.defuse.bomb import CT, T
from ...games.defuse.replay import SideLog
from ...games.defuse.rules import Rules
from ...games.engine.actions import INTERACT, RUN, SIZES, SPEED, TURN, USE, turn_choice
from ...maps.ground import Ground
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...senses import TeamView
from ...senses.scene import Record
from ...senses.sensing import PLANTED
from ..bot import Bot, Policy, Seat
from ..steering import go_to
from .attack import nearest_approach, take_approach
from .departures import attack_stands, bomb_is_astray, defence_stands, recognise, score_differs
from .fighting import attend, react
from .plans import RUNNING, WAS_HIT, Team, nearest_to, take_post
from .playbook import SITE_AREA, Playbook
from .scripted import ScriptedPolicy, follow_plan, make_plans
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
        return _LoggedPolicy(seat, seat.log)


class _LoggedPolicy(ScriptedPolicy):
    def __init__(self, seat: Seat, log: SideLog) -> None:
        super().__init__(seat, TACTICS)
        shape, strides = seat.view.alive.shape, np.multiply(seat.rules.physics.speeds, seat.rules.step)
        followers, departed = np.zeros(shape, FOLLOWER), np.zeros(shape[0], bool)
        self.following = Following(
            log,
            followers,
            departed,
            departed.copy(),
            strides,
            float(cast(Rules, seat.rules).plant_seconds),
            seat.game_map.site,
        )

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        rows = np.ascontiguousarray(observations, np.float32)
        _play(rows, self.seat.view, self.ground, self.book, self.team, self.following, actions)
        return actions


@kernel
def _play(
    rows: np.ndarray,
    view: TeamView,
    ground: Ground,
    book: Playbook,
    team: Team,
    following: Following,
    actions: np.ndarray,
) -> None:
    log = following.log
    for game in range(len(actions)):
        known = log.known[log.row[game]]
        make_plans(view, game, ground, book, team)
        if view.fresh[game]:
            _begin(following, team, game)
        if team.side == T:
            stands = attack_stands(view, game, known, ground, book, team)
        else:
            stands = defence_stands(view, game, known)
        surprised, recognised = recognise(view, game, known)
        following.departed[game] |= surprised != 0 or score_differs(view, game, known)
        following.familiar[game] |= recognised and not view.fresh[game]
        for mate in range(actions.shape[1]):
            log.cues[game, mate].follows &= not log.tracks[0, mate].reacts
            if not (log.tracks[0, mate].reacts and view.alive[game, mate]):
                continue
            action, row = actions[game, mate], rows[game, mate]
            if not _move(action, row, view, game, mate, stands, surprised, ground, book, team, following):
                following.followers[game, mate].led = False
                attend(view, game, mate, ground, book, team)
                react(action, row, view, game, mate, ground, book, team)


@part
def _move(
    action: np.ndarray,
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    stands: bool,
    surprised: np.uint64,
    ground: Ground,
    book: Playbook,
    team: Team,
    following: Following,
) -> bool:
    """The bomb comes first, then a track, a teammate who has one, and the scripted plan. True for a cue."""
    me, departed = following.followers[game, mate], following.departed[game]
    # Against the log's own opponents, the tracks already answer what the team sees and hears.
    wary = departed and not following.familiar[game]
    keep_a_track(view, game, mate, ground, following)
    serves = not departed or (
        stands and not (wary and _called_away(game, me, ground, book, team, following.log))
    )
    if _see_to_bomb(action, view, game, mate, ground, book, team, following):
        return False
    if serves and me.track != NO_TRACK:
        if wary or (departed and row[WAS_HIT] > 0):
            attend(view, game, mate, ground, book, team)
        return keep_to_track(action, view, game, mate, surprised, ground, team, following)
    if not (serves and team.side == T and _escort(action, view, game, mate, ground, team, following)):
        if not me.scripted:
            _take_a_role(view, game, mate, ground, book, team)
        me.scripted = True
        follow_plan(action, row, view, game, mate, ground, book, team)
    return False


@part
def _begin(following: Following, team: Team, game: int) -> None:
    following.departed[game] = following.familiar[game] = False
    for mate in range(following.followers.shape[1]):
        me = following.followers[game, mate]
        me.track, me.row, me.led, me.scripted = mate, following.log.row[game], True, False
    if team.side == T:
        team.plans[game].site, team.plans[game].go_at = following.log.known[following.log.row[game]].site, 0.0


@part
def _called_away(game: int, me: Record, ground: Ground, book: Playbook, team: Team, log: SideLog) -> bool:
    """Whether a defender should leave their track for a site that is under attack."""
    plan = team.plans[game]
    if team.side == T or plan.planted or not plan.going or me.track == NO_TRACK:
        return False
    soon = log.tracks[min(me.row + int(ROTATION_SECONDS / team.step), log.last[game]), me.track]
    return ground.travel[book.sites[plan.site], soon.cell] > 2 * SITE_AREA * book.scale


@part
def _see_to_bomb(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Playbook,
    team: Team,
    following: Following,
) -> bool:
    """Fetch or plant the bomb, where the tracks will not. Says if that is this player's job now."""
    log, me, cell = following.log, following.followers[game, mate], view.cell[game, mate]
    known = log.known[log.row[game]]
    if team.side == CT or view.bomb_state[game] == PLANTED:
        return False
    if (
        bomb_is_astray(view, game, known, ground)
        and nearest_to(view, game, ground, view.bomb_cell[game], team.moves)[0] == mate
    ):
        go_to(action, view, game, mate, ground, view.bomb_cell[game], RUN, team.step, team.top)
        return True
    left = ground.travel[known.plant_cell, cell]
    as_logged = me.led and me.row == log.row[game] and view.time[game] < known.plant_at
    as_logged = as_logged and (not following.departed[game] or log.tracks[me.row, me.track].carries)
    if view.bomb_carrier[game] != mate or as_logged:
        return False
    at_hand = following.departed[game] and left < SITE_AREA * book.scale
    at_hand = at_hand and view.time[game] > view.last_sighting[game, 3] + team.tactics.calm_seconds
    if view.time[game] + left / RUNNING + following.plant_seconds < known.plant_at and not at_hand:
        return False
    go_to(action, view, game, mate, ground, known.plant_cell, RUN, team.step, team.top)
    action[USE] = INTERACT * (following.site_of_cell[cell] >= 0)
    return True


@part
def _escort(
    action: np.ndarray, view: TeamView, game: int, mate: int, ground: Ground, team: Team, following: Following
) -> bool:
    """Go with the nearest teammate who has a track. Says if there is one."""
    leader, least = -1, np.inf
    for other in range(view.alive.shape[1]):
        walk = ground.travel[view.cell[game, other], view.cell[game, mate]]
        if view.alive[game, other] and following.followers[game, other].track != NO_TRACK and walk < least:
            leader, least = other, float(walk)
    if leader < 0 or view.bomb_state[game] == PLANTED:
        return False
    go_to(action, view, game, mate, ground, view.cell[game, leader], RUN, team.step, team.top)
    if least < ESCORT_RANGE:
        action[SPEED], action[TURN] = 0, turn_choice(view.yaw[game, leader] - view.yaw[game, mate])
    return True


@part
def _take_a_role(view: TeamView, game: int, mate: int, ground: Ground, book: Playbook, team: Team) -> None:
    """A part in the scripted plan that suits where the player stands."""
    plan, role, cell = team.plans[game], team.roles[game, mate], view.cell[game, mate]
    if plan.planted or (team.side == CT and plan.going):
        return
    if team.side == T:
        approach = nearest_approach(cell, ground, book, plan.site)
        take_approach(view, game, mate, ground, book, team, plan.site, approach)
        return
    for site in range(len(book.sites)):
        if ground.travel[book.sites[site], cell] < ground.travel[book.sites[role.site], cell]:
            role.site = site
    role.approach, role.fall_back_at = mate % book.approaches[T, role.site], np.inf
    take_post(role, book.posts, T, team, game)

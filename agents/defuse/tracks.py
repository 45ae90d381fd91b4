"""How a follower who reacts chooses a logged track, keeps to it, and takes it up again after a fight."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part
from ...games.defuse.replay import SideLog
from ...games.engine.actions import AT_WILL, FIRE, INTERACT, RUN, SPRAY, TURN, USE, turn_choice
from ...maps.ground import Ground
from ...senses import TeamView
from ..steering import go_to, nearest_in_sight, range_to
from .plans import Team

NO_TRACK = -1
FOLLOWER = np.dtype(
    [
        ("track", "i8"),  # whose, or NO_TRACK
        ("row", "i8"),  # how far along it the player has come
        ("led", "?"),  # the last move was the track's own
        ("scripted", "?"),
    ],
    align=True,
)


class Following(NamedTuple):
    log: SideLog
    followers: np.ndarray  # (games, team) FOLLOWER
    departed: np.ndarray  # (games,)
    familiar: np.ndarray  # (games,) an opponent has been seen where the log has one
    strides: np.ndarray  # the longest step with each weapon
    plant_seconds: float
    site_of_cell: np.ndarray


@part
def _coming(log: SideLog, game: int) -> int:
    return min(log.row[game] + 1, log.last[game])


@part
def keep_a_track(view: TeamView, game: int, mate: int, ground: Ground, following: Following) -> None:
    """Whoever outlives their track takes the nearest one that a dead teammate has left."""
    log, me = following.log, following.followers[game, mate]
    if me.track != NO_TRACK and log.tracks[min(me.row + 1, log.last[game]), me.track].lives:
        return
    me.track, me.row, me.led, least = NO_TRACK, log.row[game], False, np.inf
    for track in range(log.tracks.shape[1]):
        ahead, free = log.tracks[_coming(log, game), track], True
        for other in range(log.tracks.shape[1]):
            free &= other == mate or not (
                view.alive[game, other] and following.followers[game, other].track == track
            )
        if free and ahead.lives and ground.travel[ahead.cell, view.cell[game, mate]] < least:
            me.track, least = track, float(ground.travel[ahead.cell, view.cell[game, mate]])


@part
def keep_to_track(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    surprised: np.uint64,
    ground: Ground,
    team: Team,
    following: Following,
) -> bool:
    """Take the track's next cue, and say so. Or else, if alert or away from it, walk along it or to it."""
    log, me = following.log, following.followers[game, mate]
    coming, row = _coming(log, game), _within_reach(view, game, mate, ground, following)
    timely, sees = row == coming and me.track == mate, nearest_in_sight(view, game, mate) >= 0
    alert = view.time[game] < team.roles[game, mate].attention_until
    me.scripted = False
    if row < 0 or surprised & bit(mate) or (sees and not timely) or (alert and not sees):
        goal = log.tracks[row if row >= 0 else min(me.row + 1, coming), me.track]
        go_to(action, view, game, mate, ground, i64(goal.cell), RUN, team.step, team.top)
        if row >= 0:
            me.row, action[TURN] = row, turn_choice(goal.yaw - view.yaw[game, mate])
        elif me.track != mate:
            me.row = coming
        return False
    log.cues[game, mate] = log.tracks[row, me.track]
    cue, team.roles[game, mate].attention_until = log.cues[game, mate], 0.0
    cue.follows, cue.reacts, cue.timely, me.row, me.led = True, True, timely, row, True
    action[USE], team.roles[game, mate].calm_at = INTERACT * cue.works, view.time[game]
    action[FIRE] = SPRAY if cue.fires and timely else AT_WILL
    return True


@part
def _within_reach(view: TeamView, game: int, mate: int, ground: Ground, following: Following) -> int:
    """The latest row of the player's track that one step reaches, so that they make up lost time; or -1."""
    log, me = following.log, following.followers[game, mate]
    stride = following.strides[view.weapon[game, mate]]
    for row in range(_coming(log, game), me.row - 1, -1):
        point = log.tracks[row, me.track]
        near = range_to(view, game, mate, point.x, point.y) <= stride
        if point.lives and (
            (me.led and row == me.row + 1)
            or (near and ground.travel[point.cell, view.cell[game, mate]] <= stride + ground.cell_size)
        ):
            return row
    return -1

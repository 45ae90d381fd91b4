"""How a follower who reacts chooses a logged track, keeps to it, and takes it up again after a fight."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ...games.defuse.replay import SideLog
from ...games.engine.actions import AT_WILL, FIRE, INTERACT, SPRAY, TURN, USE, turn_choice
from ..perception.memory import fields
from ..perception.sensed import Agent, distance_to
from ..steering import depth_in_fire
from .plans import Team, run_to, walk_length

NO_TRACK = -1
# Whose track a player has, or NO_TRACK, and how far along it they have come; whether the last move was the
# track's own, or by the scripted plan; and whether they see an opponent whom the log does not have there.
FOLLOWER = np.dtype([*fields("i8", "track row"), *fields("?", "led scripted surprised")], align=True)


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
def keep_a_track(me: Agent, team: Team, following: Following) -> None:
    """Whoever outlives their track takes the nearest one that a dead teammate has left."""
    log, game, own = following.log, me.game, following.followers[me.game, me.mate]
    if own.track != NO_TRACK and log.tracks[min(own.row + 1, log.last[game]), own.track].lives:
        return
    own.track, own.row, own.led, least = NO_TRACK, log.row[game], False, np.inf
    for track, ahead in enumerate(log.tracks[_coming(log, game)]):
        free = ahead.lives
        for mate, other in enumerate(following.followers[game]):
            free &= mate == me.mate or not (team.sensed.alive[game, mate] and other.track == track)
        if free and walk_length(team, ahead.cell, me.cell) < least:
            own.track, least = track, walk_length(team, ahead.cell, me.cell)


@part
def keep_to_track(action: np.ndarray, me: Agent, team: Team, following: Following) -> bool:
    """Take the track's next cue, and say so. Or else, if alert, at a fire or away, walk along it or to it."""
    log, own, role = following.log, following.followers[me.game, me.mate], team.roles[me.game, me.mate]
    coming, row, now = _coming(log, me.game), _within_reach(me, team, following), team.sensed.time[me.game]
    timely, own.scripted = row == coming and own.track == me.mate, False
    point = log.tracks[max(row, 0), own.track]
    fires = team.sensed.fire_position[me.game, : team.sensed.fires[me.game]]
    burns = not (point.braves and timely) and depth_in_fire(fires, team.tables, point.x, point.y, point.cell)
    if row < 0 or burns or own.surprised or (not timely if me.target >= 0 else now < role.attention_until):
        goal = log.tracks[row if row >= 0 else min(own.row + 1, coming), own.track]
        run_to(action, me, team, goal.cell)
        if row >= 0 and not burns:
            own.row, action[TURN] = row, turn_choice(goal.yaw - me.yaw)
        elif row < 0 and own.track != me.mate:
            own.row = coming
        return False
    log.cues[me.game, me.mate] = log.tracks[row, own.track]
    cue, role.attention_until, role.calm_at = log.cues[me.game, me.mate], 0.0, now
    cue.throws = -1 if row == own.row else cue.throws
    cue.follows, cue.reacts, cue.timely, own.row, own.led = True, True, timely, row, True
    action[USE], action[FIRE] = INTERACT * cue.works, SPRAY if cue.fires and timely else AT_WILL
    return True


@part
def _within_reach(me: Agent, team: Team, following: Following) -> int:
    """The latest row of the player's track that one step reaches, so that they make up lost time; or -1."""
    log, own = following.log, following.followers[me.game, me.mate]
    stride = following.strides[team.sensed.weapon[me.game, me.mate]]
    for row in range(_coming(log, me.game), own.row - 1, -1):
        point = log.tracks[row, own.track]
        if point.lives and own.led and row == own.row + 1:
            return row
        near = point.lives and distance_to(me, point.x, point.y) <= stride
        if near and walk_length(team, point.cell, me.cell) <= stride + team.tables.ground.cell_size:
            return row
    return -1

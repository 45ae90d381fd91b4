"""Choosing guides: at the start of a round, for a player's situation, or for a goal of their own.

A cost is a sum of squared differences, each over the difference that starts to matter.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import T
from ...games.engine.actions import short_turn
from ...games.engine.points import HALF_FAR
from ...maps.game_map import LEVEL, STAY
from ...senses.scene import Record
from ..perception.memory import CLOSE_RANGE
from .guides import AHEAD, PHASES, join, later, still_guides
from .squad import Squad

CANDIDATES = 64  # of a cell, at most
GOOD_MATCH, WORST_MATCH, WORST_STEERED = 5.0, 40.0, 12.0  # costs
IMPATIENCE = 1.5  # the cost that each second adds to a good match, once a change of guide is due
NOISE = 0.5  # the mean of the exponential noise on a cost
HOLDING = 30.0  # units a second; one who is slower keeps their guide, or long holds would be cut short
OFF_PACE = 0.5  # the share of the wanted speed by which a guide may miss it, and still be kept


@part
def begin_together(squad: Squad, game: int) -> None:
    """Draw the round's plan, and deal one logged round's tracks: the carrier's first, then by nearness."""
    guides, team, plan, stream = squad.guides, squad.bodies[game], squad.plans[game], squad.stream
    plan.target, plan.strike = below(stream, game, 2), 0.0
    if not guides.starts.shape[1]:
        return
    tracks, taken = guides.starts[team[0].side, below(stream, game, guides.starts.shape[1])], 0
    for _ in range(len(team)):
        best_mate, best_track, least = -1, -1, math.inf
        for mate in range(len(team)):
            for track in range(len(tracks)):
                if team[mate].frame < 0 and tracks[track] >= 0 and not taken >> track & 1:
                    me, frame = team[mate], guides.frames[tracks[track]]
                    cost = math.hypot(me.x - frame.x, me.y - frame.y) - 1e4 * (me.carries and frame.carries)
                    if cost < least:
                        best_mate, best_track, least = mate, track, cost
        if best_mate >= 0:
            taken |= 1 << best_track
            join(team[best_mate], guides, tracks[best_track], stream, game)
            if team[0].side == T:
                frame = guides.frames[tracks[best_track]]
                plan.target, plan.strike = frame.target, frame.strike


@part
def _candidates(squad: Squad, game: int, me: Record, way: int, kind: int, most: int) -> range:
    """Some of the places in `guides.order` of one `kind` (side and phase), in a cell by the player."""
    cell = me.cell if way == STAY else squad.tables.ground.exits[me.cell, LEVEL, way]
    if cell < 0:
        return range(0)
    key = kind * len(squad.tables.district) + cell
    first, stop = squad.guides.bounds[key], squad.guides.bounds[key + 1]
    stride = (stop - first) // most + 1
    return range(first + below(squad.stream, game, stride), stop, stride)


@part
def seek_guide(squad: Squad, game: int, mate: int) -> None:
    """Join the best match among other rounds' frames in the cells around, if there is a fair one.

    One who still has a guide waits for a good match, and grows less choosy with time.
    """
    guides, team, me = squad.guides, squad.bodies[game], squad.bodies[game, mate]
    if me.guided and math.hypot(me.velocity_x, me.velocity_y) < HOLDING:
        return
    leaving = guides.frames[me.frame].round if me.frame >= 0 else -1
    best, least = -1, min(GOOD_MATCH - IMPATIENCE * me.switch_in, WORST_MATCH) if me.guided else WORST_MATCH
    for way in range(9):
        for place in _candidates(squad, game, me, way, me.side * PHASES + me.phase, CANDIDATES):
            index = guides.order[place]
            frame = guides.frames[index]
            cost = _jolt(me, frame)
            if cost < least and frame.round != leaving:
                cost += _other_situation(me, squad.plans[game], frame) + 3.0 * (frame.left < AHEAD)
                if cost < least:
                    cost += _other_company(team, mate, later(guides, index))
                    cost -= NOISE * math.log(1.0 - uniform(squad.stream, game))
                    if cost < least:
                        best, least = index, cost
    if best >= 0:
        join(me, guides, best, squad.stream, game)
        me.next_x, me.next_y = later(guides, best).x, later(guides, best).y


@part
def _jolt(me: Record, frame: Record) -> float:
    place = ((me.x - frame.x) ** 2 + (me.y - frame.y) ** 2) / 55.0**2
    motion = ((me.velocity_x - frame.velocity_x) ** 2 + (me.velocity_y - frame.velocity_y) ** 2) / 50.0**2
    return place + motion + (short_turn(me.yaw - frame.yaw) / 35.0) ** 2


@part
def _other_situation(me: Record, plan: Record, frame: Record) -> float:
    clock = ((me.clock - frame.clock) / (3.0 + 0.2 * me.clock)) ** 2
    numbers = ((me.mates - frame.mates) ** 2 + (me.opponents - frame.opponents) ** 2) / 2.0**2
    belief = ((me.lean - frame.lean) ** 2 + (math.sqrt(me.danger) - math.sqrt(frame.danger)) ** 2) / 0.25**2
    cost = clock + numbers + belief
    if me.side == T and me.phase == 0:
        cost += 10.0 * (frame.target != plan.target) + min(((frame.strike - plan.strike) / 12.5) ** 2, 10.0)
        cost += 3.0 * (me.carries and not frame.carries)
    return cost


@part
def _other_company(team: np.ndarray, mate: int, frame: Record) -> float:
    """How far teammates will be from standing around a future frame as its own teammates did."""
    nearest, close, count, total_x, total_y = math.inf, 0.0, 1.0, 1.0 * frame.x, 1.0 * frame.y
    for index, other in enumerate(team):
        if other.alive and index != mate:
            apart = math.hypot(other.next_x - frame.x, other.next_y - frame.y)
            nearest, close, count = min(nearest, apart), close + (apart < CLOSE_RANGE), count + 1
            total_x, total_y = total_x + other.next_x, total_y + other.next_y
    middle = ((total_x / count - frame.team_x) ** 2 + (total_y / count - frame.team_y) ** 2) / 500.0**2
    spacing = ((nearest / (nearest + HALF_FAR) - frame.nearest_mate) / 0.06) ** 2 if count > 1 else 0.0
    return middle + spacing + ((close - frame.close_mates) / 1.5) ** 2


@part
def steer(squad: Squad, game: int, me: Record, speed: float) -> bool:
    """Keep or find a track, of any side and phase, that nears the player's goal at about this speed."""
    guides, best, least = squad.guides, -1, WORST_STEERED
    if still_guides(guides, me) and abs(_progress(squad, me.frame, 3, me.goal) / speed - 1) < OFF_PACE:
        return True
    for way, kind in np.ndindex(9, 2 * PHASES):
        for place in _candidates(squad, game, me, way, kind, CANDIDATES // 2):
            index = guides.order[place]
            cost = _jolt(me, guides.frames[index]) / 2 + (guides.frames[index].side != me.side)
            if cost < least:
                for frames in (2, AHEAD):
                    cost += ((_progress(squad, index, frames, me.goal) / speed - 1) / 0.35) ** 2
                if cost < least:
                    best, least = index, cost
    if best >= 0:
        join(me, guides, best, squad.stream, game)
    return best >= 0


@part
def _progress(squad: Squad, index: int, frames: int, goal: int) -> float:
    """The speed at which a track nears `goal` over its next frames."""
    left, now = squad.tables.ground.travel[goal], squad.guides.frames[index]
    frames = min(frames, now.left)
    gained = 1.0 * left[now.cell] - left[squad.guides.frames[index + frames].cell]
    return gained / (frames * squad.tables.step)

"""Guides: the tracks that a policy was cloned from, on offer as a way to move and to look.

A network that draws each step afresh loses the long, purposeful runs and holds of real play. So a
player may follow a few seconds of a track that was in the same place and situation, and then one
from another round. Character animation calls this motion matching.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._base.compiled import part
from .._base.errors import InputError
from .._base.streams import below, uniform
from ..games.actions import WEAPON_CLASSES
from ..games.bomb import T
from ..maps.game_map import LEVEL, STAY
from ..senses.scene import Record
from .policy_memory import BODY, PLAN, Chart

# A frame is a moment of a logged player, as `BODY` would have had it. A track's frames are consecutive.
REMEMBERED = (
    *("x", "y", "z", "yaw", "velocity_x", "velocity_y", "clock", "lean", "opponents", "mates", "team_x"),
    *("team_y", "cell", "side", "weapon", "carries", "phase"),
)
FRAME = np.dtype(
    [
        *((name, BODY[name]) for name in REMEMBERED),
        ("sprays", "?"),  # fired with nobody in sight, in the step that ends here
        ("target", PLAN["target"]),
        ("strike", PLAN["strike"]),
        ("round", "i4"),
        ("left", "i4"),  # frames of this track that follow
    ],
    align=True,
)
PHASES = 3
SHORTEST, LONGEST = 4.0, 11.0  # seconds for which one track is followed
LEAST_LEFT = 4  # frames
CANDIDATES = 64  # of a cell, at most
WORST_MATCH, CHANCE = 30.0, 0.5  # the highest cost that is followed, and the scale of the noise on it
STRAYED, CARRIED_OFFSET = 320.0, 128.0
FADE_DISTANCE, FADE_SECONDS = 500.0, 2.0


class Guides(NamedTuple):
    frames: np.ndarray  # (frames,) FRAME
    order: np.ndarray  # the frames that a player may join, by side, phase and cell
    bounds: np.ndarray  # (2 * PHASES * cells + 1,) where each of those begins in `order`
    starts: np.ndarray  # (2, rounds, players) each track's first frame, or -1


def index_guides(frames: np.ndarray, cells: int) -> Guides:
    joinable = np.flatnonzero(frames["left"] >= LEAST_LEFT)
    key = ((frames["side"].astype(np.int64) * PHASES + frames["phase"]) * cells + frames["cell"])[joinable]
    order = np.argsort(key, kind="stable")
    first = np.flatnonzero(np.r_[0, frames["left"]][:-1] == 0)
    side, played = frames["side"][first], np.unique(frames["round"][first], return_inverse=True)[1]
    team = played * 2 + side
    by_team = np.argsort(team, kind="stable")
    place = np.arange(len(first)) - np.searchsorted(team[by_team], team[by_team])
    starts = np.full((2, played.max(initial=-1) + 1, place.max(initial=0) + 1), -1, np.int64)
    starts[side[by_team], played[by_team], place] = first[by_team]
    return Guides(
        frames, joinable[order], np.searchsorted(key[order], np.arange(2 * PHASES * cells + 1)), starts
    )


def frames_from_columns(columns: Mapping[str, np.ndarray], cells: int) -> np.ndarray:
    """Stored frames, checked, since kernels index with them."""
    frames = np.zeros(columns["cell"].size, FRAME)
    whole = all(column.shape == frames.shape for column in columns.values())
    for name in columns if whole else ():
        frames[name] = columns[name]
    limits = {"cell": cells, "side": 2, "phase": PHASES, "weapon": WEAPON_CLASSES, "target": 2}
    inside = all(((frames[name] >= 0) & (frames[name] < limit)).all() for name, limit in limits.items())
    counts_down = ((frames["left"] == 0) | (frames["left"] == np.r_[frames["left"][1:], -1] + 1)).all()
    if not (whole and inside and counts_down):
        raise InputError("The bot's guides are damaged. Copy it or train it again.")
    return frames


@part
def begin_together(guides: Guides, team: np.ndarray, plan: Record, stream: np.ndarray, game: int) -> None:
    """Draw the round's plan, and deal one logged round's tracks: the carrier's first, then by nearness."""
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
            _join(team[best_mate], guides, tracks[best_track], stream, game)
            if team[0].side == T:
                frame = guides.frames[tracks[best_track]]
                plan.target, plan.strike = frame.target, frame.strike


@part
def _join(me: Record, guides: Guides, index: int, stream: np.ndarray, game: int) -> None:
    frame = guides.frames[index]
    near = math.hypot(me.x - frame.x, me.y - frame.y) < CARRIED_OFFSET
    me.frame, me.switch_in = index, SHORTEST + (LONGEST - SHORTEST) * uniform(stream, game)
    me.offset_x, me.offset_y = near * (me.x - frame.x), near * (me.y - frame.y)
    me.offset_yaw = (me.yaw - frame.yaw + 540.0) % 360.0 - 180.0


@part
def still_guides(guides: Guides, me: Record) -> bool:
    """Whether the player's track goes on, nearby and in the same phase of the round."""
    if me.frame < 0:
        return False
    frame = guides.frames[me.frame]
    return frame.left > 0 and frame.phase == me.phase and math.hypot(me.x - frame.x, me.y - frame.y) < STRAYED


@part
def seek_guide(guides: Guides, me: Record, plan: Record, chart: Chart, stream: np.ndarray, game: int) -> None:
    """Join the best match among other rounds' frames in the cells around, if there is a fair one."""
    cells, leaving = len(chart.district), guides.frames[me.frame].round if me.frame >= 0 else -1
    best, least = -1, WORST_MATCH
    for way in range(9):
        cell = me.cell if way == STAY else chart.ground.exits[me.cell, LEVEL, way]
        if cell < 0:
            continue
        key = (me.side * PHASES + me.phase) * cells + cell
        first, stop = guides.bounds[key], guides.bounds[key + 1]
        stride = (stop - first) // CANDIDATES + 1
        for place in range(first + below(stream, game, stride), stop, stride):
            frame = guides.frames[guides.order[place]]
            cost = _mismatch(me, plan, frame)
            if cost < least and frame.round != leaving:
                cost -= CHANCE * math.log(1.0 - uniform(stream, game))
                if cost < least:
                    best, least = guides.order[place], cost
    if best >= 0:
        _join(me, guides, best, stream, game)


@part
def _mismatch(me: Record, plan: Record, frame: Record) -> float:
    """A sum of squared differences, each over the difference that starts to matter."""
    place = ((me.x - frame.x) ** 2 + (me.y - frame.y) ** 2) / 80.0**2
    motion = ((me.velocity_x - frame.velocity_x) ** 2 + (me.velocity_y - frame.velocity_y) ** 2) / 80.0**2
    turn = abs(me.yaw - frame.yaw)
    facing = (min(turn, 360.0 - turn) / 45.0) ** 2
    clock = ((me.clock - frame.clock) / (3.0 + 0.2 * me.clock)) ** 2
    team = ((me.team_x - frame.team_x) ** 2 + (me.team_y - frame.team_y) ** 2) / 600.0**2
    numbers = ((me.mates - frame.mates) ** 2 + (me.opponents - frame.opponents) ** 2) / 2.0**2
    belief = ((me.lean - frame.lean) / 0.25) ** 2
    cost = place + motion + facing + clock + team + numbers + belief
    if me.side == T and me.phase == 0:
        cost += 4.0 * (frame.target != plan.target) + min(((frame.strike - plan.strike) / 20.0) ** 2, 4.0)
        cost += 3.0 * (me.carries and not frame.carries)
    return cost


@part
def step_along(guides: Guides, me: Record, goal: Record, step: float) -> None:
    """Advance a frame, and set `goal` to where the player should then be and face."""
    before, frame = guides.frames[me.frame], guides.frames[me.frame + 1]
    kept = max(1.0 - math.hypot(frame.x - before.x, frame.y - before.y) / FADE_DISTANCE, 0.0)
    me.frame += 1
    me.offset_x, me.offset_y = me.offset_x * kept, me.offset_y * kept
    me.offset_yaw *= math.exp(-step / FADE_SECONDS)
    goal.x, goal.y, goal.z, goal.cell = frame.x + me.offset_x, frame.y + me.offset_y, frame.z, frame.cell
    goal.yaw, goal.weapon = frame.yaw + me.offset_yaw, frame.weapon

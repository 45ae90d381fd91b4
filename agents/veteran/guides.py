"""Guides: logged tracks that a player may take as a way to move and to look.

A player follows a few seconds of a track that was in the same place and situation, and then one from
another round. Character animation calls this motion matching.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ..._base.errors import InputError
from ..._base.streams import uniform
from ...games.engine.actions import WEAPON_CLASSES, short_turn
from ...senses.scene import Record
from .squad import BODY, PLAN

# A frame is a moment of a logged player, as `BODY` would have had it. A track's frames are consecutive.
REMEMBERED = (
    *("x", "y", "z", "yaw", "velocity_x", "velocity_y", "clock", "lean", "opponents", "mates", "team_x"),
    *("team_y", "cell", "side", "weapon", "carries", "phase", "nearest_mate", "close_mates", "danger"),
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
SHORTEST, LONGEST = 5.0, 22.0  # seconds for which one track is followed, before another is sought
LEAST_LEFT, AHEAD = 4, 8  # frames
STRAYED, CARRIED_OFFSET, FADE_DISTANCE = 320.0, 128.0, 500.0
# The shares of an offset in facing, and of the track's own turn, by which that offset shrinks in a step.
FADE_YAW, FADE_WITH, FADE_AGAINST = 0.45, 0.4, 0.9
ELBOW_ROOM = 50.0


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
    bounds = np.searchsorted(key[order], np.arange(2 * PHASES * cells + 1))
    return Guides(frames, joinable[order], bounds, starts)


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
def join(me: Record, guides: Guides, index: int, stream: np.ndarray, game: int) -> None:
    me.frame, me.switch_in = index, SHORTEST + (LONGEST - SHORTEST) * uniform(stream, game)
    me.offset_x = me.offset_y = 0.0
    me.offset_yaw, me.joined_in = short_turn(me.yaw - guides.frames[index].yaw), me.phase
    _carry_offset(me, guides.frames[index])


@part
def _carry_offset(me: Record, frame: Record) -> None:
    if math.hypot(me.x - frame.x, me.y - frame.y) < CARRIED_OFFSET:
        me.offset_x, me.offset_y = me.x - frame.x, me.y - frame.y


@part
def still_guides(guides: Guides, me: Record) -> bool:
    """Whether the player's track goes on nearby, and the bomb has not been planted since it was chosen."""
    if me.frame < 0:
        return False
    frame = guides.frames[me.frame]
    near = math.hypot(me.x - frame.x, me.y - frame.y) < STRAYED
    return frame.left > 0 and me.joined_in == me.phase and near


@part
def later(guides: Guides, index: int) -> Record:
    """The same track a few seconds on, or at its end."""
    return guides.frames[index + min(guides.frames[index].left, AHEAD)]


@part
def foresee(guides: Guides, me: Record) -> None:
    """Tell teammates where the player will be: where their guide leads, or else where they are."""
    me.next_x, me.next_y = me.x, me.y
    if me.frame >= 0 and (me.led or me.clock == 0):
        me.next_x, me.next_y = later(guides, me.frame).x, later(guides, me.frame).y


@part
def step_along(guides: Guides, team: np.ndarray, mate: int, goal: Record) -> None:
    """Advance a frame, and set `goal` to where the player should then be and face.

    The player's distance from the track fades only as the track moves, so a hold stays still.
    """
    me = team[mate]
    before, frame = guides.frames[me.frame], guides.frames[me.frame + 1]
    if not me.led:
        _carry_offset(me, before)
    kept = max(1.0 - math.hypot(frame.x - before.x, frame.y - before.y) / FADE_DISTANCE, 0.0)
    x, y = frame.x + me.offset_x * kept, frame.y + me.offset_y * kept
    for index, other in enumerate(team):  # people keep more room than their bodies take
        apart = math.hypot(x - other.after_x, y - other.after_y) + 1e-3
        if other.alive and index != mate and apart < ELBOW_ROOM:
            x = other.after_x + (x - other.after_x) * ELBOW_ROOM / apart
            y = other.after_y + (y - other.after_y) * ELBOW_ROOM / apart
    turn, off = short_turn(frame.yaw - before.yaw), abs(me.offset_yaw)
    faded = FADE_YAW * off + abs(turn) * (FADE_AGAINST if turn * me.offset_yaw > 0 else FADE_WITH)
    me.offset_yaw = math.copysign(max(off - faded, 0.0), me.offset_yaw)
    me.frame, me.offset_x, me.offset_y = me.frame + 1, x - frame.x, y - frame.y
    goal.x, goal.y, goal.z, goal.cell = x, y, frame.z, frame.cell
    goal.yaw, goal.weapon = frame.yaw + me.offset_yaw, frame.weapon

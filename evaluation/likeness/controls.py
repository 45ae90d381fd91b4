"""Human rounds with one thing made wrong, to show that the measures notice it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...rounds import Round

STILL_SPEED = 20.0  # units per second


def sped_up(one: Round, factor: float = 1.2) -> Round:
    """Return the same round on a faster clock."""
    events = one.events.copy()
    events["time"] /= factor
    events["until"] /= factor
    return replace(one, time=one.time / factor, duration=one.duration / factor, events=events)


def without_stops(one: Round) -> Round:
    """Make each player take the same path in the same time, but never stand still on it."""
    position, yaw = one.position.copy(), one.yaw.copy()
    speed = np.linalg.norm(np.diff(one.position, axis=0), axis=2) / np.diff(one.time)[:, None]
    for player in range(len(one.players)):
        living = np.flatnonzero(one.alive[:, player])
        moving = living[(living == 0) | (speed[living - 1, player] >= STILL_SPEED)]
        if len(moving) > 1:
            at = np.linspace(0, len(moving) - 1, len(living))
            for axis in range(3):
                position[living, player, axis] = np.interp(
                    at, np.arange(len(moving)), one.position[moving, player, axis]
                )
            yaw[living, player] = one.yaw[moving[np.rint(at).astype(int)], player]
    return replace(one, position=position, yaw=yaw)


def random_gaze(one: Round, rng: np.random.Generator) -> Round:
    """Make everyone face a random way in every frame."""
    return replace(one, yaw=rng.uniform(-180, 180, one.yaw.shape))


def turned_gaze(one: Round, rng: np.random.Generator) -> Round:
    """Make everyone turn just as they did, but from a random first facing: a subtler random gaze."""
    return replace(one, yaw=(one.yaw + rng.uniform(0, 360, len(one.players))) % 360 - 180)

"""What play shows of sight: who hit whom, and which opponents stood for a while with no reaction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...rounds.types import THROUGH_SMOKE, THROUGH_WALL, Event, Round, Weapon, wrap_degrees

STEP = 0.25  # seconds between the moments that are looked at
QUIET_STEPS = 4  # with no fire between two opponents, before and after, for them to be out of line
AIMED, NEAR_MISS = 10.0, 40.0  # degrees off an opponent; and world units, for a shot to be meant for them
SMOKE_REACH, SMOKE_MARGIN = 220.0, 1.0  # world units and seconds: within them, smoke may explain the quiet
HINT = 0.4  # the weight of a near miss, or of the moment before a hit, where a hit has 1
QUIET = 3.0  # and that of a quiet moment, of which only every other is taken
MOST_PAIRS = 3_000_000


class Evidence(NamedTuple):
    feet: np.ndarray  # (pairs, 2, 3)
    weight: np.ndarray  # (pairs,) above 0 for two who were in line, and below for two who were not
    sure: np.ndarray  # (pairs,) a kill, which the log would have marked had it gone through a wall


def gather_evidence(rounds: Sequence[Round]) -> Evidence:
    """With no hits in the logs, quiet shows nothing, so there is none."""
    parts, pairs = [Evidence(np.empty((0, 2, 3), np.float32), np.empty(0), np.empty(0, bool))], 0
    # Rounds in a scattered order, so that those which fit within the limit are of every match.
    for index in np.random.default_rng(0).permutation(len(rounds)):
        one = rounds[index]
        if len(hits := gun_hits(one)) and pairs < MOST_PAIRS:
            seen = hits[hits["flags"] & THROUGH_WALL == 0]
            feet = np.stack([seen["position"], seen["target_position"]], axis=1)
            parts.append(Evidence(feet, np.ones(len(seen)), seen["kind"] == Event.KILL))
            parts.append(_between_hits(one.resample(STEP), hits))
            pairs += len(parts[-1].weight)
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def gun_hits(one: Round) -> np.ndarray:
    """Return the events of hits and kills by guns. A kill lends its flags to the hits just before it.

    A log that names no weapon for any of them is taken to hold guns' alone.
    """
    events = one.events[(one.events["actor"] >= 0) & (one.events["target"] >= 0)]
    events = events[
        np.isin(events["kind"], (Event.DAMAGE, Event.KILL)) & (events["actor"] != events["target"])
    ]
    events = events[_by_gun(events) | (events["weapon"] == Weapon.OTHER).all()]
    hits, kills = (events[events["kind"] == kind] for kind in (Event.DAMAGE, Event.KILL))
    for kill in kills:
        same = (hits["actor"] == kill["actor"]) & (hits["target"] == kill["target"])
        hits["flags"][same & (np.abs(hits["time"] - kill["time"]) < 1.0)] |= kill["flags"]
    return np.concatenate([hits[~np.isin(hits["time"], kills["time"])], kills])


def _by_gun(events: np.ndarray) -> np.ndarray:
    return (events["weapon"] >= Weapon.PISTOL) & (events["weapon"] <= Weapon.SNIPER)


def _between_hits(one: Round, hits: np.ndarray) -> Evidence:
    from scipy.ndimage import maximum_filter1d

    def frames(events: np.ndarray) -> np.ndarray:
        return np.minimum(np.rint(events["time"] / STEP).astype(np.intp), len(one.time) - 1)

    # These are (frames, one player, another).
    x, y = np.moveaxis(one.position[:, None, :, :2].astype(float) - one.position[:, :, None, :2], -1, 0)
    off = np.abs(wrap_degrees(np.degrees(np.arctan2(y, x)) - one.yaw[..., None])) * (not one.lacks("yaw"))
    fired, hit, plainly = np.zeros((3, *off.shape), bool)
    shots = one.events[(one.events["kind"] == Event.SHOT) & (one.events["actor"] >= 0)]
    fired[frames(shots), shots["actor"]] = True
    hit[frames(hits), hits["actor"], hits["target"]] = True
    plainly[frames(hits), hits["actor"], hits["target"]] = hits["flags"] & (THROUGH_WALL | THROUGH_SMOKE) == 0
    hinted = plainly | np.roll(plainly, -1, axis=0)
    hinted |= fired & (np.radians(off) * np.hypot(x, y) < NEAR_MISS) & (not one.lacks("yaw"))
    loud = maximum_filter1d(hit | (fired & (off < AIMED)), 2 * QUIET_STEPS + 1, axis=0)
    hinted, loud = (either | either.swapaxes(1, 2) for either in (hinted, loud))
    present = one.alive & one.valid
    opposed = present[:, None] & present[..., None] & (one.side[:, None] < one.side)
    loud[1::2] = True
    frame, a, b = np.nonzero(opposed & (hinted | ~loud))
    feet = np.stack([one.position[frame, a], one.position[frame, b]], axis=1)
    kept = ~_near_smoke(one, frame, feet)
    return Evidence(feet[kept], np.where(hinted[frame, a, b], HINT, -QUIET)[kept], np.zeros(kept.sum(), bool))


def _near_smoke(one: Round, frame: np.ndarray, feet: np.ndarray) -> np.ndarray:
    near, time = np.zeros(len(feet), bool), one.time[frame]
    for smoke in one.events[one.events["kind"] == Event.SMOKE]:
        rows = slice(*np.searchsorted(time, (smoke["time"] - SMOKE_MARGIN, smoke["until"] + SMOKE_MARGIN)))
        offset, line = (
            smoke["position"] - feet[rows, 0].astype(float),
            feet[rows, 1] - feet[rows, 0].astype(float),
        )
        along = np.clip((offset * line).sum(axis=1) / ((line * line).sum(axis=1) + 1), 0, 1)
        near[rows] |= np.linalg.norm(offset - along[:, None] * line, axis=1) < SMOKE_REACH
    return near

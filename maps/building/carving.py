"""Learning walls from play: open space is carved along lines of sight, and closed where there was none.

A ray's margin is the least clearance along it, and two players are in line with the probability
sigmoid(their best ray's margin / SOFTNESS). Stochastic gradient ascent on the likelihood of the evidence
changes the clearance round the tightest places of that ray.
"""

import math

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.progress import progress
from ..sight import BODY, EYE
from ..triangles import Point
from .evidence import Evidence
from .space import FIXED, UNIT, Space

PASSES, RATE, SOFTNESS = 3, 1.5 * UNIT, 1.5 * UNIT
# How likely a hit is with no line, as through a door; and quiet with one.
FALSE_LINE, FALSE_WALL = 0.05, 0.1
HOPELESS = -5 * SOFTNESS  # a ray with less margin says nothing about where the walls are
WORTH_A_LOOK = 2.5 * HOPELESS  # a pair with more at the start may come to
LEAST_PULL, LEAST_SHARE = 0.03, 0.1
# A change spreads a little sideways, and far upwards: over a lower obstacle, or into a roof.
_ASIDE, _UP = np.hypot(*np.ogrid[-6:7, -6:7])[..., None], np.arange(-5, 6)
SPREAD = (np.exp(-0.5 * (_ASIDE / 0.8) ** 2) + 0.15 * np.exp(-0.5 * (_ASIDE / 4) ** 2)) * np.exp(
    -0.5 * (_UP / np.where(_UP > 0, 3, 1)) ** 2
)


def carve(space: Space, evidence: Evidence) -> None:
    """Change `space.clearance` in place."""
    feet, voxel = evidence.feet - space.low, tuple(space.voxel)
    room = np.array(space.clearance.shape) * space.voxel - (0, 0, EYE) - 2 * space.voxel - 16.0
    kept = ((feet >= (16.0, 16.0, 0.0)) & (feet < room)).all(axis=(1, 2))
    rng, roofable = np.random.default_rng(0), space.clearance > 0
    _break_through(space.clearance, feet[kept & evidence.sure], voxel, SPREAD)
    _keep_near_lines(space.clearance, feet, voxel, kept)
    for done in progress(range(PASSES), "Learning walls from play"):
        order, rate = rng.permutation(np.flatnonzero(kept)), RATE * (1 - done / PASSES)
        _ascend(space.clearance, roofable, feet, voxel, evidence.weight, order, rate, SPREAD)


@part
def _ray(ends: np.ndarray, voxel: Point, ray: int) -> tuple[Point, Point, int]:
    """Return one of the rays of `in_line`, in voxels: its first sample, its stride, and their count."""
    viewer, target, (aside, up) = ends[ray & 1], ends[1 - (ray & 1)], BODY[ray >> 1]
    dx, dy = target[0] - viewer[0], target[1] - viewer[1]
    aside /= math.sqrt(dx * dx + dy * dy) + 1e-6
    x, y, z = viewer[0] / voxel[0], viewer[1] / voxel[1], (viewer[2] + EYE) / voxel[2]
    dx, dy, dz = (dx - dy * aside) / voxel[0], (dy + dx * aside) / voxel[1], (target[2] + up) / voxel[2] - z
    count = int(1.5 * max(abs(dx), abs(dy), abs(dz))) + 1
    dx, dy, dz = dx / count, dy / count, dz / count
    return (x + dx / 2, y + dy / 2, z + dz / 2), (dx, dy, dz), count


@part
def _voxel_at(first: Point, stride: Point, sample: int) -> tuple[int, int, int]:
    x, y, z = first[0] + sample * stride[0], first[1] + sample * stride[1], first[2] + sample * stride[2]
    return int(x), int(y), int(z)


@part
def _best_ray(clearance: np.ndarray, ends: np.ndarray, voxel: Point, least: float) -> tuple[int, float]:
    """Return the ray of greatest margin, and that margin; or -1 if none has more than `least`."""
    best = -1
    for ray in range(6):
        first, stride, count = _ray(ends, voxel, ray)
        margin = math.inf
        for sweep in (0, 4, 2, 6, 1, 5, 3, 7):
            for sample in range(sweep, count if margin > least else 0, 8):
                margin = min(margin, clearance[_voxel_at(first, stride, sample)])
        if margin > least:
            best, least = ray, margin
    return best, least


@kernel
def _break_through(clearance: np.ndarray, feet: np.ndarray, voxel: Point, spread: np.ndarray) -> None:
    """Open the sure lines, some of which lie too deep in a wall for any gradient, as windows do."""
    for ends in feet:
        first, stride, count = _ray(ends, voxel, 0)
        for sample in range(count * (_best_ray(clearance, ends, voxel, 0.0)[0] < 0)):
            at = _voxel_at(first, stride, sample)
            if clearance[at] < 0:
                _add_around(clearance, at, SOFTNESS - clearance[at], True, spread)


@kernel
def _keep_near_lines(clearance: np.ndarray, feet: np.ndarray, voxel: Point, kept: np.ndarray) -> None:
    for pair in range(len(feet)):
        kept[pair] = kept[pair] and _best_ray(clearance, feet[pair], voxel, WORTH_A_LOOK)[0] >= 0


@kernel
def _ascend(
    clearance: np.ndarray,
    roofable: np.ndarray,
    feet: np.ndarray,
    voxel: Point,
    weight: np.ndarray,
    order: np.ndarray,
    rate: float,
    spread: np.ndarray,
) -> None:
    for pair in order:
        ray, margin = _best_ray(clearance, feet[pair], voxel, HOPELESS)
        line, opens = 1 / (1 + math.exp(-margin / SOFTNESS)), weight[pair] > 0
        pull = line * (1 - line) / (FALSE_LINE + line if opens else FALSE_WALL + 1 - line)
        if ray < 0 or pull < LEAST_PULL:
            continue
        first, stride, count = _ray(feet[pair], voxel, ray)
        total = 0.0
        for sample in range(count):
            total += math.exp((margin - clearance[_voxel_at(first, stride, sample)]) / SOFTNESS)
        # A line needs every tight place open, and a wall only one of them shut.
        change = rate * pull * weight[pair] / (math.sqrt(total) if opens else total)
        for sample in range(count):
            at = _voxel_at(first, stride, sample)
            share = min(math.exp((margin - clearance[at]) / SOFTNESS), 1.0)
            if share > LEAST_SHARE:
                _add_around(clearance, at, change * share, opens != roofable[at], spread)


@part
def _add_around(
    clearance: np.ndarray, at: tuple[int, int, int], change: float, upwards: bool, spread: np.ndarray
) -> None:
    wide, tall = spread.shape[0] // 2, spread.shape[2] // 2
    for x in range(max(at[0] - wide, 0), min(at[0] + wide + 1, clearance.shape[0])):
        for y in range(max(at[1] - wide, 0), min(at[1] + wide + 1, clearance.shape[1])):
            for z in range(max(at[2] - tall, 0), min(at[2] + tall + 1, clearance.shape[2])):
                if clearance[x, y, z] < FIXED:
                    share = spread[
                        x - at[0] + wide, y - at[1] + wide, tall + (z - at[2] if upwards else at[2] - z)
                    ]
                    changed = clearance[x, y, z] + math.floor(change * share + 0.5)
                    clearance[x, y, z] = min(max(changed, -FIXED), FIXED - 1)

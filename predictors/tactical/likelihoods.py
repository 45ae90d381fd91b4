"""The observation models of `tactical`. Each `of_` function leaves P(observation | s) in `work.likelihood`.

That array is (states,). Most likelihoods are worked out by patch, and hold for all of a patch's states.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import ONE
from ..._base.compiled import part
from ..._base.intrinsics import lowest_bit
from ...senses.hearing import FOOTSTEP, HIT, RANGE, sound_likelihood
from .lanes import Work, fill
from .motion import Motion
from .patches import PatchTables

OVERLOOKED = np.float32(1e-3)  # the probability of missing someone in a seen cell
SHUFFLE = np.float32(0.3)  # the probability that someone who holds a patch changes cell in a step
SILENCE = np.float32(0.5)  # one quiet step says much the same as the last, so each counts for half
THROUGH_COVER = 0.02  # the likelihood of a shot from out of sight, where one from in sight has 1


@part
def of_nothing(motion: Motion, tables: PatchTables, seen: np.ndarray, unseen: np.ndarray, work: Work) -> None:
    """Find the likelihood of being neither seen nor heard (after Hladky's equation 5.2).

    With v the share of a patch that is in sight, someone who moves stays hidden with probability
    h = 1 - v + OVERLOOKED v. Someone who holds still was in the part that was hidden a step ago, h_before,
    and stays hidden with (1 - SHUFFLE) min(h / h_before, 1) + SHUFFLE h. Both are multiplied by `_quiet`.

    `seen`, (words,), is the bit set of the cells in sight. `unseen`, (patches,), goes from h_before to h.
    """
    moving, holding = work.by_patch[0], work.by_patch[1]
    _share_in(seen, motion, moving)
    for patch in range(np.uint64(len(unseen))):
        hidden = max(np.float32(1) - moving[patch], np.float32(0)) + OVERLOOKED * moving[patch]
        still = min(hidden / max(unseen[patch], np.float32(0.05)), np.float32(1))
        holding[patch] = still + SHUFFLE * (hidden - still)
        moving[patch] = unseen[patch] = hidden
    for state in range(np.uint64(len(work.likelihood))):
        hidden = work.by_patch[motion.holds[state], tables.state_patch[state]]
        work.likelihood[state] = hidden * _quiet(motion, tables, work, state)


@part
def of_position(motion: Motion, tables: PatchTables, cell: int, work: Work) -> None:
    """Find the likelihood of a sighting or a death in a cell: exp(-walking distance to its patch / NEAR)."""
    _spread_to_states(tables, tables.near[motion.patch[max(cell, 0)]], work.likelihood)


@part
def of_hit(motion: Motion, tables: PatchTables, victim: int, work: Work) -> None:
    """Find the likelihood of a hit on the cell `victim`: min(2 v, 1) + THROUGH_COVER.

    v is the share of the patch that sees that cell. The result also stays in `work.by_patch[0]`.
    """
    in_view = work.by_patch[0]
    _share_in(tables.sight[victim], motion, in_view)
    for patch in range(np.uint64(len(in_view))):
        in_view[patch] = min(2 * in_view[patch], 1.0) + THROUGH_COVER
    _spread_to_states(tables, in_view, work.likelihood)


@part
def of_sound(
    motion: Motion,
    tables: PatchTables,
    kind: int,
    origin: np.ndarray,
    bearing: float,
    distance: float,
    work: Work,
) -> None:
    """Find the likelihood of a sound, by the senses' own model of noise, at each patch's middle.

    It was heard at `origin`, (3,), from a `bearing` in degrees and a `distance` in world units. For a HIT,
    call `of_hit` first: the two are multiplied. A footstep also multiplies by P(running | s), and divides
    by the silence that `of_nothing` assumed.
    """
    ahead_x, ahead_y = math.cos(math.radians(bearing)), math.sin(math.radians(bearing))
    by_patch = work.by_patch[0]
    for patch in range(np.uint64(len(by_patch))):
        dx, dy = tables.middle[0, patch] - origin[0], tables.middle[1, patch] - origin[1]
        likelihood = 0.0
        # Most patches lie far off the bearing, and are spared the trigonometry.
        if dx * ahead_x + dy * ahead_y > 0.5 * abs(dx * ahead_y - dy * ahead_x):
            dz = tables.middle[2, patch] - origin[2]
            likelihood = sound_likelihood(kind, bearing, distance, dx, dy, dz)
            likelihood *= by_patch[patch] if kind == HIT else 1.0
        by_patch[patch] = likelihood if likelihood > 1e-4 else 0.0
    _spread_to_states(tables, by_patch, work.likelihood)
    if kind == FOOTSTEP:
        for state in range(np.uint64(len(work.likelihood))):
            work.likelihood[state] *= motion.runs[state] / _quiet(motion, tables, work, state)


@part
def mark_earshot(
    tables: PatchTables, hears: bool, alive: np.ndarray, position: np.ndarray, work: Work
) -> None:
    """Set `work.audible` to 1 where a living teammate would hear footsteps. `position` is (team, 3)."""
    fill(work.audible, 0.0)
    middle = tables.middle
    for mate in range(len(alive) if hears else 0):
        x, y, z = position[mate, 0], position[mate, 1], position[mate, 2]
        for patch in range(np.uint64(len(work.audible) if alive[mate] else 0)):
            dx, dy, dz = middle[0, patch] - x, middle[1, patch] - y, middle[2, patch] - z
            within = dx * dx + dy * dy + dz * dz < np.float32(RANGE[FOOTSTEP] ** 2)
            work.audible[patch] = np.float32(1) if within else work.audible[patch]


@part
def _quiet(motion: Motion, tables: PatchTables, work: Work, state: int) -> float:
    """Return the likelihood of hearing no footstep: 1 - SILENCE P(running | s) within earshot, else 1."""
    return np.float32(1) - SILENCE * motion.runs[state] * work.audible[tables.state_patch[state]]


@part
def _share_in(cells: np.ndarray, motion: Motion, shares: np.ndarray) -> None:
    """Fill `shares`, (patches,), with how much of each patch lies in a bit set of cells."""
    fill(shares, 0.0)
    for index in range(len(cells)):
        word = cells[index]
        while word:
            cell = np.uint64(index * 64 + lowest_bit(word))
            shares[motion.patch[cell]] += motion.share[cell]
            word &= word - ONE


@part
def _spread_to_states(tables: PatchTables, by_patch: np.ndarray, by_state: np.ndarray) -> None:
    for state in range(np.uint64(len(by_state))):
        by_state[state] = by_patch[tables.state_patch[state]]

"""The filter of `tactical`: one distribution over states for each opponent, eight to a register.

Opponents are anonymous, so a slot stands for nobody in particular. Whatever is sensed goes to the
slot that explains it best, and the other slots take on that slot's old belief in proportion to the
chance that it was really them. Hladky's hard matching (5.4) stakes everything on the best slot.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import ONE
from ..._base.compiled import kernel, part
from ..._base.intrinsics import accessors, lowest_bit, prefetch
from ...senses.hearing import FOOTSTEP, HIT, RANGE, sound_likelihood
from .motion import Motion

SIMD_WIDTH, LINE = 8, 16  # numbers in a register, and in a line of the cache
load, store, splat = accessors(SIMD_WIDTH)

STRAY = 0.004  # at each step this share turns up wherever is usual, so that nothing is impossible
OVERLOOKED = np.float32(1e-3)  # the chance of missing someone in a seen cell
SHUFFLE = np.float32(0.3)  # the chance that someone who holds a patch changes cell in a step
SILENCE = np.float32(0.5)  # one quiet step says much the same as the last, so each counts for half
THROUGH_COVER = 0.02  # how likely a shot from out of sight is, against one from in sight
AGAIN = 4.0  # someone who has just given themselves away is this much likelier to be heard
SURE = 0.98  # a match this likely leaves the other slots alone
TINY = 1e-30
UNCLAIMED, SIGHTED = -1, -2  # in Work.claim, beside the kinds of sound


class Terrain(NamedTuple):
    """Tables that follow from the map and its patches."""

    near: np.ndarray  # (patches, patches) f4, 1 on the diagonal and falling fast with the walk between
    middle: np.ndarray  # (3, patches) f4
    patch_zone: np.ndarray  # (patches,) u2
    patch_area: np.ndarray  # (patches,) f4, as a share of the zone's
    state_patch: np.ndarray  # (states,) u2
    zone_first_state: np.ndarray  # (ZONES + 1,) u4
    site_cell: np.ndarray  # (sites,) i4, the middle of each
    sight: np.ndarray  # the map's
    zone: np.ndarray  # the map's


class Chain(NamedTuple):
    """The moves of a `Motion`, regrouped for speed (the sliced ELLPACK form of a sparse matrix).

    Four states with about as many moves into them are summed side by side, and groups come in order
    of length, so the processor neither waits on one sum nor misjudges where a loop ends.
    """

    target: np.ndarray  # (groups, 4) u2 states
    first_row: np.ndarray  # (groups + 1,) u4
    source: np.ndarray  # (rows, 4) u2 states
    chance: np.ndarray  # (phases, rows, 4) f4, 0 where a state has run out of moves
    usual: np.ndarray  # (phases, states) f4


def regroup(motion: Motion) -> Chain:
    ways_in = np.diff(motion.first_move.astype(np.intp))
    target = np.pad(np.argsort(ways_in, kind="stable"), (-len(ways_in) % 4, 0), mode="edge").reshape(-1, 4)
    first_row = np.r_[0, ways_in[target[:, -1]].cumsum()]
    group = np.repeat(np.arange(len(target)), np.diff(first_row))
    rank = (np.arange(len(group)) - first_row[group])[:, None]
    real = rank < ways_in[target[group]]
    move = np.where(real, motion.first_move[target[group]] + rank, 0)
    chance = np.ascontiguousarray(motion.chance[:, move] * real)
    return Chain(
        target.astype(np.uint16), first_row.astype(np.uint32), motion.source[move], chance, motion.usual
    )


class Filters(NamedTuple):
    """What is believed in each game. Slot k is SIMD lane k % SIMD_WIDTH of block k // SIMD_WIDTH."""

    mass: np.ndarray  # (games, blocks, states, SIMD_WIDTH) f4
    zones: np.ndarray  # (games, blocks, ZONES, SIMD_WIDTH) f4, the same summed by zone
    scale: np.ndarray  # (games, slots) f4, makes a slot's belief sum to 1 once the cues have tilted it
    living: np.ndarray  # (games, slots) f4, 1 or 0
    sighted: np.ndarray  # (games, slots) i4, the cell of an opponent now in sight, or -1
    engaged: np.ndarray  # (games, slots) f4, 1 when just sensed, fading to 0
    unseen: np.ndarray  # (games, patches) f4, the share out of sight
    mates: np.ndarray  # (games,) uint64, bit i is set while teammate i lives


class Work(NamedTuple):
    """Scratch space, used by one game at a time."""

    moved: np.ndarray  # (blocks, states, SIMD_WIDTH) f4, the belief before this step's evidence
    by_patch: np.ndarray  # (2, patches) f4
    by_state: np.ndarray  # (states,) f4
    audible: np.ndarray  # (patches,) f4, 1 where a teammate would hear footsteps
    total: np.ndarray  # (slots,) f4, each slot's chance of having stayed hidden
    score: np.ndarray  # (slots,) f4
    claim: np.ndarray  # (slots,) i4, what each slot has explained this step


@kernel
def advance(
    chain: Chain, phase: int, steps: int, living: np.ndarray, old: np.ndarray, new: np.ndarray
) -> None:
    """Run the chain from `old`, which it spoils, into `new`. Strays turn up even in no steps."""
    chance, usual, source = chain.chance[phase], chain.usual[phase], chain.source
    strayed, lines = 1 - (1 - STRAY) ** max(steps, 1), np.uint64(old.size // LINE)
    for block in range(len(old)):
        before, after = old[block], new[block]
        for step in range(steps):
            for state in range(np.uint64(len(usual) if step else 0)):
                store(before, state, load(after, state))
            for group in range(np.uint64(len(chain.target))):
                for line in range(np.uint64(2)):
                    prefetch(before, lines + group + group + line)  # where the next game's lies
                first = second = third = fourth = splat(0.0)
                for row in range(chain.first_row[group], chain.first_row[group + ONE]):
                    first = first + load(before, source[row, 0]) * splat(chance[row, 0])
                    second = second + load(before, source[row, 1]) * splat(chance[row, 1])
                    third = third + load(before, source[row, 2]) * splat(chance[row, 2])
                    fourth = fourth + load(before, source[row, 3]) * splat(chance[row, 3])
                store(after, chain.target[group, 0], first)
                store(after, chain.target[group, 1], second)
                store(after, chain.target[group, 2], third)
                store(after, chain.target[group, 3], fourth)
        kept, strays = splat(1 - strayed), load(living, block) * splat(strayed)
        moved = after if steps else before
        for state in range(np.uint64(len(usual))):
            store(after, state, load(moved, state) * kept + strays * splat(usual[state]))


@part
def place(belief: np.ndarray, mass: np.ndarray, slot: int) -> None:
    """Overwrite one slot's belief."""
    rows, lane = mass[slot // SIMD_WIDTH], np.uint64(slot % SIMD_WIDTH)
    for state in range(np.uint64(len(belief))):
        rows[state, lane] = belief[state]


@part
def fill(values: np.ndarray, value: float) -> None:
    for index in range(np.uint64(values.size)):
        values.flat[index] = value


@part
def _share_in(cells: np.ndarray, motion: Motion, shares: np.ndarray) -> None:
    """How much of each patch lies in a set of cells."""
    fill(shares, 0.0)
    for index in range(len(cells)):
        word = cells[index]
        while word:
            cell = np.uint64(index * 64 + lowest_bit(word))
            shares[motion.patch[cell]] += motion.share[cell]
            word &= word - ONE


@part
def _spread_to_states(terrain: Terrain, by_patch: np.ndarray, by_state: np.ndarray) -> None:
    for state in range(np.uint64(len(by_state))):
        by_state[state] = by_patch[terrain.state_patch[state]]


@part
def weigh_unseen(motion: Motion, terrain: Terrain, seen: np.ndarray, unseen: np.ndarray, work: Work) -> None:
    """Leave in `work.by_state` the chance of being neither seen nor heard (after Hladky's equation 5.2).

    Someone who was hidden in a half-seen patch a step ago, and holds still, is likely to be hidden still.
    """
    moving, holding = work.by_patch[0], work.by_patch[1]
    _share_in(seen, motion, moving)
    for patch in range(np.uint64(len(unseen))):
        hidden = max(np.float32(1) - moving[patch], np.float32(0)) + OVERLOOKED * moving[patch]
        still = min(hidden / max(unseen[patch], np.float32(0.05)), np.float32(1))
        holding[patch] = still + SHUFFLE * (hidden - still)
        moving[patch] = unseen[patch] = hidden
    for state in range(np.uint64(len(work.by_state))):
        hidden = work.by_patch[motion.holds[state], terrain.state_patch[state]]
        work.by_state[state] = hidden * _quiet(motion, terrain, work, state)


@part
def note_earshot(terrain: Terrain, hears: bool, alive: np.ndarray, position: np.ndarray, work: Work) -> None:
    """Fill `work.audible`, which is otherwise all 0."""
    fill(work.audible, 0.0)
    for mate in range(len(alive) if hears else 0):
        x, y, z = position[mate, 0], position[mate, 1], position[mate, 2]
        for patch in range(np.uint64(len(work.audible) if alive[mate] else 0)):
            dx, dy, dz = (
                terrain.middle[0, patch] - x,
                terrain.middle[1, patch] - y,
                terrain.middle[2, patch] - z,
            )
            within = dx * dx + dy * dy + dz * dz < np.float32(RANGE[FOOTSTEP] ** 2)
            work.audible[patch] = np.float32(1) if within else work.audible[patch]


@part
def _quiet(motion: Motion, terrain: Terrain, work: Work, state: int) -> float:
    return np.float32(1) - SILENCE * motion.runs[state] * work.audible[terrain.state_patch[state]]


@part
def weigh_shooter(motion: Motion, terrain: Terrain, victim: int, work: Work) -> None:
    """Leave in `work.by_patch[0]` and `work.by_state` how well each explains a hit on the cell `victim`."""
    in_view = work.by_patch[0]
    _share_in(terrain.sight[victim], motion, in_view)
    for patch in range(np.uint64(len(in_view))):
        in_view[patch] = min(2 * in_view[patch], 1.0) + THROUGH_COVER
    _spread_to_states(terrain, in_view, work.by_state)


@part
def weigh_sound(
    motion: Motion,
    terrain: Terrain,
    kind: int,
    origin: np.ndarray,
    bearing: float,
    distance: float,
    work: Work,
) -> None:
    """Leave in `work.by_state` the likelihood of a sound. For a HIT, call `weigh_shooter` first."""
    ahead_x, ahead_y, by_patch = (
        math.cos(math.radians(bearing)),
        math.sin(math.radians(bearing)),
        work.by_patch[0],
    )
    for patch in range(np.uint64(len(by_patch))):
        dx, dy = terrain.middle[0, patch] - origin[0], terrain.middle[1, patch] - origin[1]
        likelihood = 0.0
        if dx * ahead_x + dy * ahead_y > 0.5 * abs(
            dx * ahead_y - dy * ahead_x
        ):  # spares most patches the sines
            likelihood = sound_likelihood(
                kind, bearing, distance, dx, dy, terrain.middle[2, patch] - origin[2]
            )
            likelihood *= by_patch[patch] if kind == HIT else 1.0
        by_patch[patch] = likelihood if likelihood > 1e-4 else 0.0
    _spread_to_states(terrain, by_patch, work.by_state)
    if kind == FOOTSTEP:
        for state in range(np.uint64(len(work.by_state))):
            work.by_state[state] *= motion.runs[state] / _quiet(motion, terrain, work, state)


@part
def _sum_weighted(mass: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    for block in range(len(mass)):
        rows, half = mass[block], np.uint64(len(weight) // 2)
        low = splat(0.0)  # two sums, so that neither waits long for the last addition
        high = load(rows, len(weight) - 1) * splat(weight[-1] if len(weight) % 2 else 0.0)
        for state in range(half):
            low = low + load(rows, state) * splat(weight[state])
            high = high + load(rows, half + state) * splat(weight[half + state])
        store(sums, block, low + high)


@part
def condition(work: Work, mass: np.ndarray) -> None:
    """Bayes' rule for the likelihood in `work.by_state`, from `work.moved` into `mass`."""
    _sum_weighted(work.moved, work.by_state, work.total)
    for block in range(len(mass)):
        before, after = work.moved[block], mass[block]
        scale = splat(1.0) / (load(work.total, block) + splat(TINY))
        for state in range(np.uint64(len(work.by_state))):
            store(after, state, load(before, state) * scale * splat(work.by_state[state]))


@part
def _match(work: Work, living: np.ndarray, barred: int | np.int64) -> int:
    """Turn `work.score` into chances over the slots that are free, and return the likeliest or -1."""
    best, total = -1, 0.0
    for slot in range(len(living)):
        free = living[slot] > 0 and work.claim[slot] != SIGHTED and work.claim[slot] != barred
        work.score[slot] = work.score[slot] + TINY if free else 0.0
        total += work.score[slot]
        # The margin gives ties to the first slot, whatever the rounding.
        if free and (best < 0 or work.score[slot] > 1.001 * work.score[best]):
            best = slot
    for slot in range(len(living) if best >= 0 else 0):
        work.score[slot] /= total
    return best


@part
def _hand_over(work: Work, mass: np.ndarray, best: int, soft: bool) -> None:
    """Give slot `best` the belief in `work.by_state`, and share its old one among its rivals."""
    if soft and work.score[best] < SURE:
        old, lane = mass[best // SIMD_WIDTH], np.uint64(best % SIMD_WIDTH)
        for block in range(len(mass)):
            rows, swapped = mass[block], load(work.score, block)
            for state in range(np.uint64(len(work.by_state))):
                own = load(rows, state)
                store(rows, state, own + swapped * (splat(old[state, lane]) - own))
    place(work.by_state, mass, best)


@part
def find(
    motion: Motion,
    terrain: Terrain,
    work: Work,
    mass: np.ndarray,
    living: np.ndarray,
    cell: int,
    dead: bool,
    soft: bool,
) -> int:
    """Match an opponent found in a cell, alive or dead, to a slot. The cell is -1 if unknown."""
    patch = motion.patch[max(cell, 0)]
    _spread_to_states(terrain, terrain.near[patch], work.by_state)
    _sum_weighted(work.moved, work.by_state, work.score)
    for slot in range(len(living)):
        # The other slots have to stay hidden, which makes one that could hardly do so likelier.
        work.score[slot] = work.score[slot] / (work.total[slot] + TINY) if cell >= 0 else 1.0
    best = _match(work, living, np.int64(SIGHTED))
    if best < 0:
        return best
    fill(work.by_state, 0.0)
    if dead:
        living[best] = 0
    else:
        before, total = work.moved[best // SIMD_WIDTH], 0.0
        for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
            total += before[state, best % SIMD_WIDTH]
        for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
            work.by_state[state] = before[state, best % SIMD_WIDTH] / total
        work.claim[best] = SIGHTED
    _hand_over(work, mass, best, soft)
    return best


@part
def infer(
    work: Work, mass: np.ndarray, living: np.ndarray, engaged: np.ndarray, kind: int, soft: bool
) -> None:
    """Some opponent made a sound or a hit, whose likelihood is in `work.by_state`."""
    _sum_weighted(mass, work.by_state, work.score)
    lead = 0.0  # of the sighted opponents over the hidden ones
    for slot in range(len(living)):
        lead += work.score[slot] if work.claim[slot] == SIGHTED else -work.score[slot]
        work.score[slot] *= 1 + AGAIN * engaged[slot]
    best = _match(work, living, SIGHTED if kind == HIT else kind)
    if best < 0 or (kind == HIT and lead > 0):
        return
    total = 0.0
    for state in range(np.uint64(len(work.by_state))):
        if work.by_state[state] > 0:
            present = np.float32(0)
            for block in range(len(mass)):
                for lane in range(SIMD_WIDTH):
                    present += mass[block, state, lane] * np.float32(
                        work.score[block * SIMD_WIDTH + lane] > 0
                    )
            work.by_state[state] *= present
            total += work.by_state[state]
    if total > TINY:
        for state in range(np.uint64(len(work.by_state))):
            work.by_state[state] /= np.float32(total)
        work.claim[best] = kind
        _hand_over(work, mass, best, soft)


@part
def sum_zones(terrain: Terrain, mass: np.ndarray, zones: np.ndarray) -> None:
    for block in range(len(mass)):
        rows = mass[block]
        for zone in range(zones.shape[1]):
            total = splat(0.0)
            for state in range(terrain.zone_first_state[zone], terrain.zone_first_state[zone + 1]):
                total = total + load(rows, state)
            store(zones[block], zone, total)

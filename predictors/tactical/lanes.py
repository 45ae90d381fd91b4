"""How the filter's arrays lie in memory, and the operations on them, with SIMD and prefetching.

A (slots, n) array is stored as (blocks, n, WIDTH): slot k is lane k % WIDTH of block k // WIDTH. One
instruction then updates a state of eight opponents. Below, "(slots, n)" always means that layout, and
(slots,) is a plain array that is padded to whole blocks. Unsigned loop counters spare the kernels a test
for negative indices.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.bits import ONE
from ..._base.compiled import part
from ..._base.intrinsics import accessors, aligned, prefetch
from ...maps.game_map import ZONES
from .motion import Motion

WIDTH, LINE = 8, 16  # numbers in a register, and in a line of the cache
load, store, splat = accessors(WIDTH)
TINY = 1e-30  # is added to a divisor that may be 0


class Filters(NamedTuple):
    """What is believed in each game."""

    mass: np.ndarray  # (games, slots, states) f4, the posterior
    zones: np.ndarray  # (games, slots, ZONES) f4, the same summed by zone
    scale: np.ndarray  # (games, slots) f4, makes a slot's belief sum to 1 once the cues have tilted it
    living: np.ndarray  # (games, slots) f4, 1 or 0
    sighted: np.ndarray  # (games, slots) i4, the cell of an opponent now in sight, or -1
    engaged: np.ndarray  # (games, slots) f4, 1 when just sensed, fading to 0
    unseen: np.ndarray  # (games, patches) f4, the share out of sight
    mates: np.ndarray  # (games,) uint64, bit i is set while teammate i lives


class Work(NamedTuple):
    """Scratch space, used by one game at a time."""

    prior: np.ndarray  # (slots, states) f4, the belief before this step's observations
    by_patch: np.ndarray  # (2, patches) f4
    likelihood: np.ndarray  # (states,) f4, of the observation in hand
    audible: np.ndarray  # (patches,) f4, 1 where a teammate would hear footsteps
    marginal: np.ndarray  # (slots,) f4, each slot's probability of having stayed hidden
    association: np.ndarray  # (slots,) f4, each slot's probability of being the observation's source
    claim: np.ndarray  # (slots,) i4, what each slot has explained this step


class Transitions(NamedTuple):
    """The sparse transition matrices of a `Motion`, in sliced ELLPACK form.

    Four states with about as many moves into them are summed side by side, and groups come in order
    of length, so the processor neither waits on one sum nor misjudges where a loop ends.
    """

    target: np.ndarray  # (groups, 4) u2 states
    first_row: np.ndarray  # (groups + 1,) u4
    source: np.ndarray  # (rows, 4) u2 states
    probability: np.ndarray  # (phases, rows, 4) f4, 0 where a state has run out of moves
    usual: np.ndarray  # (phases, states) f4, where opponents tend to be


def zeros(*shape: int) -> np.ndarray:
    """Make a float32 array that starts on a cache line."""
    return aligned(np.zeros(shape, np.float32))


def allocate(motion: Motion, games: int, opponents: int) -> tuple[Filters, Work]:
    """Make the arrays for a batch of games, with every slot empty."""
    blocks, states, patches = -(-opponents // WIDTH), len(motion.holds), len(motion.center)
    slots = blocks * WIDTH
    filters = Filters(
        mass=zeros(games, blocks, states, WIDTH),
        zones=zeros(games, blocks, ZONES, WIDTH),
        scale=zeros(games, slots),
        living=zeros(games, slots),
        sighted=np.full((games, slots), -1, np.int32),
        engaged=zeros(games, slots),
        unseen=np.ones((games, patches), np.float32),
        mates=np.zeros(games, np.uint64),
    )
    return filters, Work(
        prior=zeros(blocks, states, WIDTH),
        by_patch=zeros(2, patches),
        likelihood=zeros(states),
        audible=zeros(patches),
        marginal=zeros(slots),
        association=zeros(slots),
        claim=np.zeros(slots, np.int32),
    )


def pack_transitions(motion: Motion) -> Transitions:
    ways_in = np.diff(motion.first_move.astype(np.intp))
    target = np.pad(np.argsort(ways_in, kind="stable"), (-len(ways_in) % 4, 0), mode="edge").reshape(-1, 4)
    first_row = np.r_[0, ways_in[target[:, -1]].cumsum()]
    group = np.repeat(np.arange(len(target)), np.diff(first_row))
    rank = (np.arange(len(group)) - first_row[group])[:, None]
    real = rank < ways_in[target[group]]
    move = np.where(real, motion.first_move[target[group]] + rank, 0)
    probability = np.ascontiguousarray(motion.probability[:, move] * real)
    return Transitions(
        target.astype(np.uint16), first_row.astype(np.uint32), motion.source[move], probability, motion.usual
    )


def to_lanes(rows: np.ndarray) -> np.ndarray:
    """Copy a plain (slots, n) array into the layout."""
    return rows.reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1).copy()


def from_lanes(array: np.ndarray) -> np.ndarray:
    """Turn (..., blocks, n, WIDTH) into a plain (..., slots, n) array."""
    *batch, blocks, count, _ = array.shape
    return array.swapaxes(-1, -2).reshape(*batch, blocks * WIDTH, count)


@part
def fill(values: np.ndarray, value: float) -> None:
    for index in range(np.uint64(values.size)):
        values.flat[index] = value


@part
def get(b: np.ndarray, slot: int, index: int) -> float:
    """Return b[slot, index]."""
    return b[np.uint64(slot // WIDTH), index, np.uint64(slot % WIDTH)]


@part
def set_slot(values: np.ndarray, slot: int, b: np.ndarray) -> None:
    """Set b[slot, s] = values[s]."""
    rows, lane = b[slot // WIDTH], np.uint64(slot % WIDTH)
    for state in range(np.uint64(len(values))):
        rows[state, lane] = values[state]


@part
def copy(b: np.ndarray, out: np.ndarray) -> None:
    for row in range(np.uint64(b.size // WIDTH)):
        store(out, row, load(b, row))


@part
def transition(b: np.ndarray, transitions: Transitions, phase: int, out: np.ndarray) -> None:
    """Set out[k, t] = sum_s b[k, s] T[s, t], with the phase's transition matrix T."""
    probability, source, target = transitions.probability[phase], transitions.source, transitions.target
    lines = np.uint64(b.size // LINE)
    for block in range(len(b)):
        before, after = b[block], out[block]
        for group in range(np.uint64(len(target))):
            for line in range(np.uint64(2)):
                prefetch(before, lines + group + group + line)  # where the next game's lies
            first = second = third = fourth = splat(0.0)
            for row in range(transitions.first_row[group], transitions.first_row[group + ONE]):
                first = first + load(before, source[row, 0]) * splat(probability[row, 0])
                second = second + load(before, source[row, 1]) * splat(probability[row, 1])
                third = third + load(before, source[row, 2]) * splat(probability[row, 2])
                fourth = fourth + load(before, source[row, 3]) * splat(probability[row, 3])
            store(after, target[group, 0], first)
            store(after, target[group, 1], second)
            store(after, target[group, 2], third)
            store(after, target[group, 3], fourth)


@part
def mix(b: np.ndarray, share: float, living: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    """Set out[k, s] = (1 - share) b[k, s] + share living[k] other[s]."""
    for block in range(len(b)):
        before, after = b[block], out[block]
        kept, added = splat(1 - share), load(living, block) * splat(share)
        for state in range(np.uint64(len(other))):
            store(after, state, load(before, state) * kept + added * splat(other[state]))


@part
def dot(b: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    """Set out[k] = sum_s b[k, s] weight[s]."""
    for block in range(len(b)):
        rows, half = b[block], np.uint64(len(weight) // 2)
        low = splat(0.0)  # two sums, so that neither waits long for the last addition
        high = load(rows, len(weight) - 1) * splat(weight[-1] if len(weight) % 2 else 0.0)
        for state in range(half):
            low = low + load(rows, state) * splat(weight[state])
            high = high + load(rows, half + state) * splat(weight[half + state])
        store(out, block, low + high)


@part
def multiply_and_divide(b: np.ndarray, weight: np.ndarray, divisor: np.ndarray, out: np.ndarray) -> None:
    """Set out[k, s] = b[k, s] weight[s] / divisor[k], in one pass over memory."""
    for block in range(len(b)):
        before, after = b[block], out[block]
        scale = splat(1.0) / (load(divisor, block) + splat(TINY))
        for state in range(np.uint64(len(weight))):
            store(after, state, load(before, state) * scale * splat(weight[state]))


@part
def move_towards(slot: int, share: np.ndarray, b: np.ndarray) -> None:
    """Set b[k, s] += share[k] (b[slot, s] - b[k, s])."""
    goal, lane = b[slot // WIDTH], np.uint64(slot % WIDTH)
    for block in range(len(b)):
        rows, shares = b[block], load(share, block)
        for state in range(np.uint64(len(rows))):
            own = load(rows, state)
            store(rows, state, own + shares * (splat(goal[state, lane]) - own))


@part
def sum_slots(b: np.ndarray, state: int, chosen: np.ndarray) -> np.float32:
    """Return the sum of b[k, state] over the slots k with chosen[k] > 0."""
    total = np.float32(0)
    for block in range(len(b)):
        for lane in range(WIDTH):
            total += b[block, state, lane] * np.float32(chosen[block * WIDTH + lane] > 0)
    return total


@part
def sum_zones(b: np.ndarray, first_state: np.ndarray, zones: np.ndarray) -> None:
    """Set zones[k, z] to the sum of b[k, s] over first_state[z] <= s < first_state[z + 1]."""
    for block in range(len(b)):
        rows = b[block]
        for zone in range(zones.shape[1]):
            total = splat(0.0)
            for state in range(first_state[zone], first_state[zone + 1]):
                total = total + load(rows, state)
            store(zones[block], zone, total)


@part
def tilt_zones(zones: np.ndarray, tilt: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    """Set scale[k] = 1 / sum_z zones[k, z] tilt[z], and out[z] = tilt[z] sum_k scale[k] zones[k, z]."""
    fill(out, 0.0)
    for block in range(len(zones)):
        total = splat(1e-20)
        for zone in range(ZONES):
            total = total + load(zones[block], zone) * splat(tilt[zone])
        store(scale, block, splat(1.0) / total)
        for zone in range(ZONES):
            present = np.float32(0)
            for lane in range(WIDTH):
                present += zones[block, zone, lane] * scale[block * WIDTH + lane]
            out[zone] += present * tilt[zone]

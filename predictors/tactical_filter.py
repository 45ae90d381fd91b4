"""The filter of `tactical`: one distribution over states for each opponent, eight to a register.

Opponents are anonymous, so a slot stands for nobody in particular. Whatever is sensed goes to the
slot that explains it best, and the other slots take on that slot's old belief in proportion to the
chance that it was really them. That keeps the team's density right where Hladky's hard matching
(5.4) guesses.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import ONE, lowest_bit
from .._base.compiled import inline, kernel
from ..senses import TeamView
from ..senses.hearing import FOOTSTEP, HIT, RANGE, sound_likelihood
from .lanes import accessors
from .tactical_motion import Motion
from .tactical_settings import Settings

LANES = 8
load, store, splat = accessors(LANES)

OVERLOOKED = 1e-3  # the chance of missing someone in a seen cell: small, but it keeps sums above 0
THROUGH_COVER = 0.02  # how likely a shot from out of sight is, against one from in sight
SURE = 0.98  # a match this likely leaves the other slots alone
TINY = 1e-30
SIGHTED = -2  # in Work.claim, beside the kinds of sound
UNCLAIMED = -1


class Terrain(NamedTuple):
    """Tables that follow from the map and its patches."""

    near: np.ndarray  # (patches, patches) f4, 1 on the diagonal and falling fast with the walk between
    middle: np.ndarray  # (3, patches) f4
    state_patch: np.ndarray  # (states,) u2
    zone_first_state: np.ndarray  # (ZONES + 1,) u4
    sight: np.ndarray  # (cells, words) uint64


class Filters(NamedTuple):
    """What is believed in each game. Slot k is lane k % LANES of block k // LANES."""

    mass: np.ndarray  # (games, blocks, states, LANES) f4
    zones: np.ndarray  # (games, blocks, ZONES, LANES) f4, the same summed by zone
    living: np.ndarray  # (games, slots) f4, 1 or 0
    sighted: np.ndarray  # (games, slots) i4, the cell of an opponent now in sight, or -1
    unseen: np.ndarray  # (games, patches) f4, the share out of sight
    mates: np.ndarray  # (games,) uint64, bit i is set while teammate i lives


class Work(NamedTuple):
    """Scratch space, used by one game at a time."""

    moved: np.ndarray  # (blocks, states, LANES) f4, the belief before this step's evidence
    by_patch: np.ndarray  # (3, patches) f4
    by_state: np.ndarray  # (states,) f4
    total: np.ndarray  # (slots,) f4
    score: np.ndarray  # (slots,) f4
    claim: np.ndarray  # (slots,) i4, what each slot has explained this step
    earshot: np.ndarray  # (patches,) f4, the square of the distance to the nearest teammate


@kernel
def advance(
    motion: Motion, context: int, stray: float, living: np.ndarray, old: np.ndarray, new: np.ndarray
) -> None:
    """One step of the chain. A share `stray` turns up wherever is usual, so nothing is impossible."""
    chance, usual = motion.chance[context], motion.usual[context]
    for block in range(len(old)):
        before, after = old[block], new[block]
        strays = load(living, block) * splat(stray)
        move = motion.first_move[0] + np.uint64(0)
        for state in range(np.uint64(len(usual))):
            arriving = splat(0.0)
            while move < motion.first_move[state + ONE]:
                arriving = arriving + load(before, motion.source[move]) * splat(chance[move])
                move += ONE
            store(after, state, arriving * splat(1 - stray) + strays * splat(usual[state]))


@kernel
def place(spread: np.ndarray, mass: np.ndarray, slot: int) -> None:
    """Overwrite one slot's belief."""
    rows, lane = mass[slot // LANES], np.uint64(slot % LANES)
    for state in range(np.uint64(len(spread))):
        rows[state, lane] = spread[state]


@kernel
def share_in(cells: np.ndarray, motion: Motion, shares: np.ndarray) -> None:
    """How much of each patch lies in a set of cells."""
    for patch in range(len(shares)):
        shares[patch] = 0
    for index in range(len(cells)):
        word = cells[index]
        while word:
            cell = np.uint64(index * 64 + lowest_bit(word))
            shares[motion.patch[cell]] += motion.share[cell]
            word &= word - ONE


@inline
def weigh_absence(
    motion: Motion,
    terrain: Terrain,
    settings: Settings,
    seen: np.ndarray,
    unseen: np.ndarray,
    work: Work,
    hears: bool,
) -> None:
    """Leave in `work.by_state` the chance of being neither seen nor heard.

    Someone who was hidden in a half-seen patch a step ago is likely to be hidden still, above all
    if they hold still. Only the share that shuffles about is exposed afresh.
    """
    now, moving, holding = work.by_patch[0], work.by_patch[1], work.by_patch[2]
    share_in(seen, motion, now)
    move_shuffle, hold_shuffle = np.float32(settings.move_shuffle), np.float32(settings.hold_shuffle)
    for patch in range(len(now)):
        hidden = max(np.float32(1) - now[patch], np.float32(OVERLOOKED))
        still = min(hidden / max(unseen[patch], np.float32(0.05)), np.float32(1))
        moving[patch] = still + move_shuffle * (hidden - still)
        holding[patch] = still + hold_shuffle * (hidden - still)
        unseen[patch] = hidden
    for state in range(np.uint64(len(work.by_state))):
        work.by_state[state] = work.by_patch[ONE + motion.holds[state], terrain.state_patch[state]]
    if hears:
        for state in range(np.uint64(len(work.by_state))):
            work.by_state[state] *= _quiet(motion, terrain, settings, work, state)


@inline
def _quiet(motion: Motion, terrain: Terrain, settings: Settings, work: Work, state: int) -> float:
    audible = work.earshot[terrain.state_patch[state]] < np.float32(RANGE[FOOTSTEP] ** 2)
    return np.float32(1) - np.float32(settings.silence) * motion.runs[state] * np.float32(audible)


@inline
def measure_earshot(terrain: Terrain, alive: np.ndarray, position: np.ndarray, earshot: np.ndarray) -> None:
    for patch in range(len(earshot)):
        earshot[patch] = np.inf
    for mate in range(len(alive)):
        if alive[mate]:
            x, y, z = position[mate, 0], position[mate, 1], position[mate, 2]
            for patch in range(len(earshot)):
                dx, dy = terrain.middle[0, patch] - x, terrain.middle[1, patch] - y
                dz = terrain.middle[2, patch] - z
                earshot[patch] = min(earshot[patch], dx * dx + dy * dy + dz * dz)


@kernel
def _sum_weighted(mass: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    for block in range(len(mass)):
        rows, total = mass[block], splat(0.0)
        for state in range(np.uint64(len(weight))):
            total = total + load(rows, state) * splat(weight[state])
        store(sums, block, total)


@inline
def condition(work: Work, mass: np.ndarray) -> None:
    """Bayes' rule for `work.by_state`, from `work.moved` into `mass`."""
    _sum_weighted(work.moved, work.by_state, work.total)
    for block in range(len(mass)):
        before, after = work.moved[block], mass[block]
        scale = splat(1.0) / (load(work.total, block) + splat(TINY))
        for state in range(np.uint64(len(work.by_state))):
            store(after, state, load(before, state) * scale * splat(work.by_state[state]))


@kernel
def _match(work: Work, living: np.ndarray, barred: int) -> int:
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


@kernel
def _hand_over(work: Work, mass: np.ndarray, best: int, soft: bool) -> None:
    """Give slot `best` the belief in `work.by_state`, and share its old one among its rivals."""
    if soft and work.score[best] < SURE:
        work.score[best] = 0
        old, lane = mass[best // LANES], np.uint64(best % LANES)
        for block in range(len(mass)):
            rows, swapped = mass[block], load(work.score, block)
            for state in range(np.uint64(len(work.by_state))):
                own = load(rows, state)
                store(rows, state, own + swapped * (splat(old[state, lane]) - own))
    place(work.by_state, mass, best)


@kernel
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
    for state in range(np.uint64(len(work.by_state))):
        work.by_state[state] = terrain.near[patch, terrain.state_patch[state]]
    _sum_weighted(work.moved, work.by_state, work.score)
    for slot in range(len(living)):
        # The other slots have to stay hidden, which makes a slot that could hardly do so likelier.
        work.score[slot] = work.score[slot] / (work.total[slot] + TINY) if cell >= 0 else 1.0
    best = _match(work, living, SIGHTED)
    if best < 0:
        return best
    for state in range(len(work.by_state)):
        work.by_state[state] = 0
    if dead:
        living[best] = 0
    else:
        before, total = work.moved[best // LANES], 0.0
        for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
            total += before[state, best % LANES]
        for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
            work.by_state[state] = before[state, best % LANES] / total
        work.claim[best] = SIGHTED
    _hand_over(work, mass, best, soft)
    return best


@kernel
def infer(work: Work, mass: np.ndarray, living: np.ndarray, kind: int, soft: bool) -> None:
    """Some opponent gave a cue, whose likelihood is in `work.by_state`."""
    _sum_weighted(mass, work.by_state, work.score)
    in_sight = hidden = 0.0
    for slot in range(len(living)):
        if work.claim[slot] == SIGHTED:
            in_sight += work.score[slot]
        else:
            hidden += work.score[slot]
    if kind == HIT and in_sight > hidden:  # someone in plain sight accounts for it
        return
    best = _match(work, living, SIGHTED if kind == HIT else kind)
    if best < 0:
        return
    total = 0.0
    for state in range(np.uint64(len(work.by_state))):
        if work.by_state[state] > 0:
            present = np.float32(0)
            for slot in range(np.uint64(len(living))):
                if work.score[slot] > 0:
                    present += mass[slot >> np.uint64(3), state, slot & np.uint64(7)]
            work.by_state[state] *= present
            total += work.by_state[state]
    if total > TINY:
        for state in range(len(work.by_state)):
            work.by_state[state] /= np.float32(total)
        work.claim[best] = kind
        _hand_over(work, mass, best, soft)


@kernel
def weigh_shooter(motion: Motion, terrain: Terrain, victim: int, work: Work) -> None:
    """Leave in `work.by_patch[0]` how well each patch explains a shot that hit the cell `victim`."""
    share_in(terrain.sight[victim], motion, work.by_patch[0])
    for patch in range(work.by_patch.shape[1]):
        work.by_patch[0, patch] = min(2 * work.by_patch[0, patch], 1.0) + THROUGH_COVER


@inline
def spread_to_states(terrain: Terrain, by_patch: np.ndarray, by_state: np.ndarray) -> None:
    for state in range(np.uint64(len(by_state))):
        by_state[state] = by_patch[terrain.state_patch[state]]


@inline
def weigh_sound(
    motion: Motion, terrain: Terrain, settings: Settings, view: TeamView, game: int, sound: int, work: Work
) -> None:
    """Leave in `work.by_state` the likelihood of one of the view's sounds."""
    kind, origin = view.sound_kind[game, sound], view.sound_origin[game, sound]
    bearing, distance = view.sound_bearing[game, sound], view.sound_distance[game, sound]
    ahead_x, ahead_y = math.cos(math.radians(bearing)), math.sin(math.radians(bearing))
    if kind == HIT:
        weigh_shooter(motion, terrain, view.cell[game, view.sound_listener[game, sound]], work)
    for patch in range(len(work.earshot)):
        dx, dy = terrain.middle[0, patch] - origin[0], terrain.middle[1, patch] - origin[1]
        dz = terrain.middle[2, patch] - origin[2]
        # The source is anywhere in the patch, so take the point of it that fits best.
        aside = dx * ahead_y - dy * ahead_x
        shift = min(max(aside, -settings.slack), settings.slack)
        dx, dy = dx - shift * ahead_y, dy + shift * ahead_x
        likelihood = 0.0
        if dx * ahead_x + dy * ahead_y > 0.5 * abs(aside - shift):
            if kind == HIT:
                likelihood = work.by_patch[0, patch] * sound_likelihood(kind, bearing, distance, dx, dy, dz)
            elif math.sqrt(dx * dx + dy * dy + dz * dz) < math.sqrt(work.earshot[patch]) + settings.nearest:
                likelihood = sound_likelihood(kind, bearing, distance, dx, dy, dz)
        work.by_patch[0, patch] = likelihood if likelihood > 1e-4 else 0.0
    spread_to_states(terrain, work.by_patch[0], work.by_state)
    if kind == FOOTSTEP:
        for state in range(np.uint64(len(work.by_state))):
            work.by_state[state] *= motion.runs[state] / _quiet(motion, terrain, settings, work, state)


@kernel
def sum_zones(terrain: Terrain, mass: np.ndarray, zones: np.ndarray) -> None:
    for block in range(len(mass)):
        rows = mass[block]
        for zone in range(zones.shape[1]):
            total = splat(0.0)
            for state in range(terrain.zone_first_state[zone], terrain.zone_first_state[zone + 1]):
                total = total + load(rows, state)
            store(zones[block], zone, total)

"""One update of `tactical`, from a `TeamView` to the filters."""

from __future__ import annotations

import numpy as np

from .._base.bits import bit
from .._base.compiled import inline, kernel
from ..senses import TeamView
from ..senses.hearing import HIT
from .tactical_filter import (
    LANES,
    UNCLAIMED,
    Filters,
    Terrain,
    Work,
    advance,
    condition,
    find,
    infer,
    measure_earshot,
    place,
    spread_to_states,
    sum_zones,
    weigh_absence,
    weigh_shooter,
    weigh_sound,
)
from .tactical_motion import Motion
from .tactical_settings import Settings


@kernel
def update_filters(
    motion: Motion,
    terrain: Terrain,
    settings: Settings,
    hears: bool,
    view: TeamView,
    context: np.ndarray,
    steps: np.ndarray,
    filters: Filters,
    work: Work,
) -> None:
    """Move each game on by its number of `steps` and take in the view; skip games with -1."""
    for game in range(len(steps)):
        if steps[game] < 0:
            continue
        mass, living = filters.mass[game], filters.living[game]
        if view.fresh[game]:
            _restart(filters, game)
        _predict(motion, settings, view, game, context[game], steps[game], filters, work)
        if hears:
            measure_earshot(terrain, view.alive[game], view.position[game], work.earshot)
        weigh_absence(motion, terrain, settings, view.seen[game], filters.unseen[game], work, hears)
        condition(work, mass)
        _take_finds(motion, terrain, settings, view, game, filters, work)
        for sound in range(view.sounds[game] if hears else 0):
            weigh_sound(motion, terrain, settings, view, game, sound, work)
            infer(work, mass, living, np.int64(view.sound_kind[game, sound]), settings.soft_matching)
        mates = np.uint64(0)
        for mate in range(view.alive.shape[1]):
            if view.alive[game, mate]:
                mates |= bit(mate)
            elif filters.mates[game] & bit(mate) and settings.killers and not hears:
                weigh_shooter(motion, terrain, view.cell[game, mate], work)
                spread_to_states(terrain, work.by_patch[0], work.by_state)
                infer(work, mass, living, np.int64(HIT), settings.soft_matching)
        filters.mates[game] = mates
        sum_zones(terrain, mass, filters.zones[game])


@inline
def _restart(filters: Filters, game: int) -> None:
    filters.mates[game] = 0
    for slot in range(filters.living.shape[1]):
        filters.living[game, slot] = 0
    for patch in range(filters.unseen.shape[1]):
        filters.unseen[game, patch] = 1
    for rows in filters.mass[game]:
        for state in range(len(rows)):
            for lane in range(LANES):
                rows[state, lane] = 0


@inline
def _predict(
    motion: Motion,
    settings: Settings,
    view: TeamView,
    game: int,
    context: int,
    steps: int,
    filters: Filters,
    work: Work,
) -> None:
    """Fill `work.moved`, with a slot for each opponent who lives now or died during the step."""
    mass, living = filters.mass[game], filters.living[game]
    for step in range(steps):
        advance(motion, context, settings.stray, living, mass, work.moved)
        if step < steps - 1:
            _copy(work.moved, mass)
    if steps == 0:
        _copy(mass, work.moved)
    missing = view.opponents_alive[game] + view.deaths[game] - _count(living)
    joins_late = view.fresh[game] and view.time[game] >= 1
    for slot in range(view.sighting_cell.shape[1]):
        if missing > 0 and not living[slot]:
            place(motion.usual[context] if joins_late else motion.spawn, work.moved, slot)
            living[slot] = 1
            missing -= 1


@inline
def _take_finds(
    motion: Motion,
    terrain: Terrain,
    settings: Settings,
    view: TeamView,
    game: int,
    filters: Filters,
    work: Work,
) -> None:
    mass, living = filters.mass[game], filters.living[game]
    for slot in range(len(living)):
        filters.sighted[game, slot] = work.claim[slot] = UNCLAIMED
    sightings = view.sightings[game]
    for index in range(sightings + max(_count(living) - view.opponents_alive[game], 0)):
        dead = index >= sightings
        if not dead:
            cell = np.int64(view.sighting_cell[game, index])
        else:
            cell = np.int64(
                view.death_cell[game, index - sightings] if index - sightings < view.deaths[game] else -1
            )
        slot = find(motion, terrain, work, mass, living, cell, dead, settings.soft_matching)
        if slot >= 0 and not dead:
            filters.sighted[game, slot] = cell


@inline
def _count(living: np.ndarray) -> int:
    count = 0
    for slot in range(len(living)):
        count += living[slot] > 0
    return count


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for block in range(len(source)):
        for state in range(source.shape[1]):
            for lane in range(LANES):
                target[block, state, lane] = source[block, state, lane]

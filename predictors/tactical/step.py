"""One update of `tactical`: from a `TeamView`, through the filter and the cues, to mass by zone."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import kernel, part, pinned
from ..._base.intrinsics import fetch
from ...maps.game_map import ZONES
from ...maps.locating import locate_point
from ...senses import TeamView
from ...senses.hearing import HIT
from . import cues as cue
from . import lanes, likelihoods
from .filter import UNCLAIMED, associate_position, associate_sound, condition, predict
from .lanes import Filters, Transitions, Work, fill
from .motion import Motion
from .patches import PatchTables
from .phases import phase_at

LATE = 1.0  # seconds; a round that is first met later than this has left its spawns
ENGAGEMENT_KEPT = 0.9  # at each step
LONGEST_LEAP = 600  # steps; after so many with no evidence, more would change nothing


class Evidence(NamedTuple):
    """Which evidence the filter uses, and how. All but `sounds` are on, except to measure their worth."""

    sounds: bool = False
    silence: bool = True
    killers: bool = True  # a teammate's death says that someone could see them
    soft_matching: bool = True


class Cues(NamedTuple):
    """The tables of cues.py, and its state in each game."""

    weights: cue.Weights
    period: int  # the tilt is worked out at every so many steps, and whenever there is news
    spreads: np.ndarray  # (SPREADS, ZONES, ZONES) f4
    fading: np.ndarray  # (traces,) f4
    usual: np.ndarray  # (phases, ZONES) f4
    noted: np.ndarray  # (CUES, ZONES) f4, scratch
    traces: np.ndarray  # (games, traces, ZONES) f4
    gates: np.ndarray  # (games, GATES) f4
    tilt: np.ndarray  # (games, ZONES) f4
    zone_mass: np.ndarray  # (games, ZONES) f4, the result: expected opponents in each zone


class Latest(NamedTuple):
    """What is kept of each game's last view."""

    step: float  # seconds
    time: np.ndarray  # (games,) f4
    since_plant: np.ndarray  # (games,) f4
    site: np.ndarray  # (games,) of a planted bomb, or -1
    seen: np.ndarray  # (games, words)
    passed: np.ndarray  # (games,) the steps since the view before, or -1 if the game was skipped


@pinned
def update_games(
    motion: Motion,
    transitions: Transitions,
    tables: PatchTables,
    evidence: Evidence,
    view: TeamView,
    wanted: np.ndarray,
    latest: Latest,
    filters: Filters,
    cues: Cues,
    work: Work,
) -> None:
    """Predict each game that is `wanted` forward to the view's time, and condition on the view.

    The results are left in `filters` and `cues`.
    """
    for game in range(len(wanted)):
        mass, living = filters.mass[game], filters.living[game]
        ticks, steps = _note_time(view, game, wanted[game], latest)
        if steps < 0 or not (view.fresh[game] or view.opponents_alive[game] or _count(living)):
            continue
        phase = phase_at(view.time[game], view.bomb_site[game], view.bomb_time[game])
        if view.fresh[game]:
            _restart(filters, cues, game)
        fill(cues.noted, 0.0)
        predict(transitions, phase, steps, living, mass, work.prior)
        _admit_arrivals(motion, view, game, phase, living, work)
        if evidence.sounds and evidence.silence:
            likelihoods.mark_earshot(tables, view.hears[game], view.alive[game], view.position[game], work)
        likelihoods.of_nothing(motion, tables, view.seen[game], filters.unseen[game], work)
        fetch(cues.traces[game])
        condition(work.prior, work.likelihood, work.marginal, mass)
        fetch(filters.zones[game])
        _observe_positions(motion, tables, evidence, view, game, filters, cues.noted, work)
        _observe_sounds(motion, tables, evidence, view, game, filters, work)
        lanes.sum_zones(mass, tables.zone_first_state, filters.zones[game])

        _note_view(tables, view, game, filters, cues)
        _note_seen(tables, filters.unseen[game], cues.noted)
        news = view.fresh[game] or view.sightings[game] or view.deaths[game] or view.respawns[game]
        due = news or steps != 1 or ticks % cues.period == 0
        if due:
            _note_belief(filters, game, cues.usual[phase], cues.noted)
        cue.leave_traces(cues.noted, cues.fading, steps, cues.traces[game])
        if due:
            cue.weigh_traces(cues.weights, cues.spreads, cues.gates[game], cues.traces[game], cues.tilt[game])
        lanes.tilt_zones(filters.zones[game], cues.tilt[game], filters.scale[game], cues.zone_mass[game])


@part
def _note_time(view: TeamView, game: int, wanted: bool, latest: Latest) -> tuple[int, int]:
    """Bring `latest` up to date. Returns the steps since the round began, and `Latest.passed`."""
    ticks = int(np.rint(view.time[game] / latest.step))
    passed = min(max(ticks - int(np.rint(latest.time[game] / latest.step)), 0), LONGEST_LEAP)
    latest.passed[game] = passed * (not view.fresh[game]) if wanted else -1
    latest.time[game], latest.since_plant[game] = view.time[game], view.bomb_time[game]
    latest.site[game] = view.bomb_site[game]
    for word in range(latest.seen.shape[1]):
        latest.seen[game, word] = view.seen[game, word]
    return ticks, latest.passed[game]


@part
def _count(living: np.ndarray) -> int:
    count = 0
    for slot in range(len(living)):
        count += living[slot] > 0
    return count


@part
def _restart(filters: Filters, cues: Cues, game: int) -> None:
    filters.mates[game] = 0
    fill(filters.mass[game], 0.0)
    fill(filters.living[game], 0.0)
    fill(filters.engaged[game], 0.0)
    fill(filters.unseen[game], 1.0)
    fill(cues.traces[game], 0.0)


@part
def _admit_arrivals(
    motion: Motion, view: TeamView, game: int, phase: int, living: np.ndarray, work: Work
) -> None:
    """Open a slot for each opponent who has none, and lives now or died during the step."""
    arrivals = view.opponents_alive[game] + view.deaths[game] - _count(living)
    belief = motion.usual[phase] if view.fresh[game] and view.time[game] > LATE else motion.spawn
    for slot in range(view.sighting_cell.shape[1]):
        if arrivals > 0 and not living[slot]:
            lanes.set_slot(belief, slot, work.prior)
            living[slot] = 1
            arrivals -= 1


@part
def _observe_positions(
    motion: Motion,
    tables: PatchTables,
    evidence: Evidence,
    view: TeamView,
    game: int,
    filters: Filters,
    noted: np.ndarray,
    work: Work,
) -> None:
    """Take in the sightings, and then as many deaths as leave the right number of opponents alive."""
    mass, living, sightings = filters.mass[game], filters.living[game], view.sightings[game]
    for slot in range(len(living)):
        filters.sighted[game, slot], work.claim[slot] = -1, UNCLAIMED
    for index in range(sightings + max(_count(living) - view.opponents_alive[game], 0)):
        death, cell = index - sightings, -1
        if death < view.deaths[game]:
            cell = view.sighting_cell[game, index] if death < 0 else view.death_cell[game, death]
        likelihoods.of_position(motion, tables, cell, work)
        slot = associate_position(motion, work, mass, living, cell, death >= 0, evidence.soft_matching)
        if slot >= 0 and death < 0:
            filters.sighted[game, slot] = cell
        if cell >= 0:
            noted[cue.SIGHTED if death < 0 else cue.KILLED, tables.zone[cell]] += 1


@part
def _observe_sounds(
    motion: Motion,
    tables: PatchTables,
    evidence: Evidence,
    view: TeamView,
    game: int,
    filters: Filters,
    work: Work,
) -> None:
    """Take in the sounds, which include hits. With sight alone, teammates' deaths stand in for them."""
    living, engaged = filters.living[game], filters.engaged[game]
    listens = evidence.sounds and (view.hears[game] or view.sounds[game] > 0)
    for index in range(view.sounds[game] if listens else view.alive.shape[1]):
        kind, mate = HIT, index
        if listens:
            kind, mate = view.sound_kind[game, index], view.sound_listener[game, index]
        elif view.alive[game, mate] or not filters.mates[game] & bit(mate) or not evidence.killers:
            continue
        if kind == HIT:
            likelihoods.of_hit(motion, tables, view.cell[game, mate], work)
        if listens:
            bearing, distance = view.sound_bearing[game, index], view.sound_distance[game, index]
            likelihoods.of_sound(
                motion, tables, kind, view.sound_origin[game, index], bearing, distance, work
            )
        associate_sound(work, filters.mass[game], living, engaged, kind, evidence.soft_matching)
    for slot in range(len(living)):
        faded = engaged[slot] * ENGAGEMENT_KEPT if engaged[slot] > cue.FAINT else 0.0
        engaged[slot] = living[slot] * (faded if work.claim[slot] == UNCLAIMED else 1.0)


@part
def _note_view(tables: PatchTables, view: TeamView, game: int, filters: Filters, cues: Cues) -> None:
    """Record the cues from teammates, smokes and the bomb, and set the gates."""
    team, were_alive, mates = view.alive.shape[1], filters.mates[game], 0
    filters.mates[game] = 0
    for mate in range(team):
        zone = tables.zone[view.cell[game, mate]]
        if view.alive[game, mate]:
            mates += 1
            filters.mates[game] |= bit(mate)
            cues.noted[cue.MATE, zone] += 1
            cues.noted[cue.BLINDED, zone] += view.blind[game, mate]
        elif were_alive & bit(mate):
            cues.noted[cue.LOST, zone] += 1
    planted, bomb = view.bomb_time[game] >= 0, view.bomb_cell[game]
    if bomb < 0 and view.bomb_site[game] >= 0:
        bomb = tables.site_cell[view.bomb_site[game]]
    if bomb >= 0 and view.bomb_carrier[game] < 0:
        cues.noted[cue.PLANTED if planted else cue.DROPPED, tables.zone[bomb]] = 1
    for x, y, z in view.smoke_position[game, : view.smokes[game]]:
        u, v = (x - tables.origin[0]) / tables.cell_size, (y - tables.origin[1]) / tables.cell_size
        cues.noted[
            cue.SMOKE, tables.zone[locate_point(tables.grid, tables.centers, u, v, z, tables.cell_size)]
        ] = 1
    engaged = 0.0
    for slot in range(filters.engaged.shape[1]):
        engaged = max(engaged, filters.engaged[game, slot])
    opponents = view.opponents_alive[game] / max(view.sighting_cell.shape[1], 1)
    cue.set_gates(cues.gates[game], view.time[game], planted, mates / max(team, 1), opponents, engaged)


@part
def _note_seen(tables: PatchTables, unseen: np.ndarray, noted: np.ndarray) -> None:
    for patch in range(np.uint64(len(tables.patch_zone))):
        seen = max(np.float32(1) - unseen[patch], np.float32(0))
        noted[cue.SEEN, tables.patch_zone[patch]] += seen * tables.patch_area[patch]


@part
def _note_belief(filters: Filters, game: int, usual: np.ndarray, noted: np.ndarray) -> None:
    """Record the cues that come from the filter's own posterior."""
    hidden = 0
    for slot in range(filters.living.shape[1]):
        if filters.living[game, slot] and filters.sighted[game, slot] < 0:
            hidden += 1
            zones = filters.zones[game]
            for zone in range(ZONES):
                noted[cue.HIDDEN, zone] += lanes.get(zones, slot, zone)
                noted[cue.ENGAGED, zone] += lanes.get(zones, slot, zone) * filters.engaged[game, slot]
    per_mille = np.float32(1000 / max(hidden, 1))
    for zone in range(ZONES):
        noted[cue.USUAL, zone] = usual[zone] * hidden
        logarithm = math.log(np.float32(1) + noted[cue.HIDDEN, zone] * per_mille) / 3
        noted[cue.HIDDEN_LOG, zone] = logarithm * logarithm  # a trace is the root of its cue


@kernel
def tilt_games(zones: np.ndarray, tilt: np.ndarray, scale: np.ndarray, zone_mass: np.ndarray) -> None:
    """Apply `lanes.tilt_zones` to each game of a batch."""
    for game in range(len(zones)):
        lanes.tilt_zones(zones[game], tilt[game], scale[game], zone_mass[game])

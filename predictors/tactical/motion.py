"""How opponents move: a Markov chain over patches of floor and gaits, learned from rounds.

A patch is a few neighbouring cells of one zone. A gait says what a player is about to do there: hold
still, drift, or head one way. A state is a patch and a gait. The chain has a transition matrix for
each phase of the round, and each is shrunk towards broader estimates where its own data is thin.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maps import GameMap
from ...senses.hearing import RUNNING_SPEED
from ..clock import spread_visits
from ..decoding import spread_cells
from .phases import count_phases, phase_weights

PATCHES, MOST_STATES = 160, 448  # a step's time grows with both, and the error hardly falls
DRIFT, HOLD, FIRST_HEADING = 0, 1, 2  # gaits; every patch has a DRIFT state, which is its first
HEADINGS = 4
GAITS = FIRST_HEADING + 2 * HEADINGS  # each heading walking, and running
HEADING_SECONDS, HEADING_REACH = 1.5, 90.0  # a player heads somewhere who will get this far in this time
HOLD_SECONDS, HOLD_REACH = 5.0, 70.0  # and holds who will not
STATE_SECONDS = 16.0  # a gait seen for less time than this in a patch counts there as drifting
LEAST_PROBABILITY = 0.015  # a rarer move is pruned
# How many steps of data it takes to outweigh the broader estimate.
MAP_PSEUDOCOUNT, ZONE_PSEUDOCOUNT, MOVE_PSEUDOCOUNT = 5.0, 6.0, 2.0
PHASE_DECAYS = (0.7, 0.25)  # the weight of the next phase's data, in a broad pass and then a narrow one


class Detail(NamedTuple):
    """What the chain tells apart. All but `paces` are on, except to measure their worth."""

    paces: bool = False  # running from walking, which matters only to those who listen
    holds: bool = True
    headings: bool = True
    phases: bool = True


class Tracks(NamedTuple):
    """Opponents as they really moved. The first two axes are round and step."""

    cell: np.ndarray  # (rounds, steps, opponents)
    position: np.ndarray  # (rounds, steps, opponents, 2)
    known: np.ndarray  # (rounds, steps, opponents) alive, logged, and within the round
    phase: np.ndarray  # (rounds, steps)

    def of(self, rounds: np.ndarray) -> Tracks:
        return Tracks(*(array[rounds] for array in self))


class Motion(NamedTuple):
    """The Markov chain. A move is a non-zero entry of its transition matrices.

    States are in order of patch, patches in order of zone, and moves in order of the state entered.
    """

    patch: np.ndarray  # (cells,) u2
    share: np.ndarray  # (cells,) f4, of the time spent in the cell's patch
    center: np.ndarray  # (patches,) i4 cells
    first_state: np.ndarray  # (patches + 1,) u4
    holds: np.ndarray  # (states,) u1, 1 for the gait HOLD
    runs: np.ndarray  # (states,) f4, the probability of making footsteps
    first_move: np.ndarray  # (states + 1,) u4
    source: np.ndarray  # (moves,) u2 states
    probability: np.ndarray  # (phases, moves) f4, the transition matrices' entries: P(state entered | source)
    usual: np.ndarray  # (phases, states) f4, where opponents tend to be
    spawn: np.ndarray  # (states,) f4, the initial distribution


STORED_KEYS = tuple("chance" if field == "probability" else field for field in Motion._fields)


def fit_motion(
    game_map: GameMap, center: np.ndarray, patch: np.ndarray, tracks: Tracks, step: float, detail: Detail
) -> Motion:
    """Learn the chain over the patches of `lay_patches`, from counts of the tracks' states and moves."""
    known, sites = tracks.known, len(game_map.site_names)
    running = _length(np.diff(tracks.position, axis=1, prepend=tracks.position[:, :1])) > RUNNING_SPEED * step
    gait, place = _gaits(tracks, running, step, detail), patch[tracks.cell]

    seconds = _count((len(center), GAITS), place[known], gait[known]) * step
    seconds[:, DRIFT] = np.inf
    kept = seconds >= max(STATE_SECONDS, np.sort(seconds, axis=None)[::-1][:MOST_STATES][-1])
    state_patch, state_gait = np.nonzero(kept)
    index = np.cumsum(kept).reshape(kept.shape) - 1
    index = np.where(kept, index, index[:, [DRIFT]])
    state, states = index[place, gait], len(state_patch)

    phase = np.broadcast_to(tracks.phase[..., None], known.shape)
    visits = _count((count_phases(sites), states), phase[known], state[known])
    linked = known[:, :-1] & known[:, 1:]
    steps = phase[:, 1:][linked], state[:, :-1][linked], state[:, 1:][linked]
    prior = _prior_transitions(game_map, center, patch, index, state_patch, state_gait)
    source, target, overall, counts = _learn_transitions(steps, prior, len(visits))
    courses = game_map.zone[center[state_patch[source]]].astype(np.intp) * GAITS + state_gait[target]
    poolings = [phase_weights(sites, decay) for decay in PHASE_DECAYS] if detail.phases else []

    arrived = known & ~np.pad(known, ((0, 0), (1, 0), (0, 0)))[:, :-1]
    anywhere = np.bincount(index[patch, DRIFT], minlength=states) / game_map.n_cells
    unexplored = max(4 / (4 + len(known)), 0.1)  # few rounds leave much of the map untrodden
    lately = poolings[0] @ visits if poolings else 0 * visits
    cell_visits = spread_visits(game_map, np.bincount(tracks.cell[known], minlength=len(patch)), 0.2) + 2
    ran = np.bincount(state[known], running[known], states)
    return Motion(
        patch=patch,
        share=(cell_visits / np.bincount(patch, cell_visits)[patch]).astype(np.float32),
        center=center,
        first_state=np.searchsorted(state_patch, np.arange(len(center) + 1)).astype(np.uint32),
        holds=(state_gait == HOLD).astype(np.uint8),
        runs=((ran + 0.5) / (visits.sum(axis=0) + 2)).astype(np.float32),
        first_move=np.searchsorted(target, np.arange(states + 1)).astype(np.uint32),
        source=source.astype(np.uint16),
        probability=_fit_phases(counts, overall, source, courses, poolings).astype(np.float32),
        usual=_blend(lately, _blend(visits.sum(axis=0), anywhere, unexplored), 0.1).astype(np.float32),
        spawn=_blend(np.bincount(state[arrived], minlength=states), anywhere, 0).astype(np.float32),
    )


def check_motion(motion: Motion) -> None:
    """Raise `ValueError` unless the tables agree with each other, since kernels check no bounds."""
    patches, states, moves, phases = (
        len(motion.center),
        len(motion.holds),
        len(motion.source),
        len(motion.probability),
    )
    shapes = (
        motion.patch.shape,
        motion.patch.shape,
        (patches,),
        (patches + 1,),
        (states,),
        (states,),
        (states + 1,),
    )
    consistent = (
        [table.shape for table in motion] == [*shapes, (moves,), (phases, moves), (phases, states), (states,)]
        and all(np.isfinite(table).all() and table.min() >= 0 for table in motion)
        and (motion.patch.max(), motion.first_state[-1], motion.first_move[-1])
        == (patches - 1, states, moves)
        and all((offsets[1:] >= offsets[:-1]).all() for offsets in (motion.first_state, motion.first_move))
        and motion.source.max() < states
        and motion.holds.max() <= 1
    )
    if not consistent:
        raise ValueError("the chain's tables do not fit together")


def lay_patches(game_map: GameMap, tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """Cluster each zone's cells by k-medoids, more finely where players go, into about PATCHES patches.

    Returns each patch's central cell, (patches,), and each cell's patch, (cells,).
    """
    visits = np.bincount(tracks.cell[tracks.known], minlength=game_map.n_cells)
    weight = 0.5 + np.sqrt(visits / max(visits.mean(), 1.0))
    centers: list[int] = []
    patch = np.empty(game_map.n_cells, np.uint16)
    for zone in np.unique(game_map.zone):
        cells = np.flatnonzero(game_map.zone == zone)
        distance = game_map.distance[np.ix_(cells, cells)].astype(np.float32)
        np.maximum(distance, 1 - np.eye(len(cells)), out=distance)  # a medoid is nearest to itself
        medoids = spread_cells(distance, round(PATCHES * weight[cells].sum() / weight.sum()))
        for _ in range(4):
            members = distance[medoids].argmin(axis=0) == np.arange(len(medoids))[:, None]
            medoids = np.where(members, (members * weight[cells]) @ distance**2, np.inf).argmin(axis=1)
        patch[cells] = len(centers) + distance[medoids].argmin(axis=0)
        centers.extend(cells[medoids])
    return np.array(centers, np.int32), patch


def _count(shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.bincount(rows.astype(np.intp) * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def _blend(counts: np.ndarray, broader: np.ndarray, share: float) -> np.ndarray:
    """Smooth counts c into (1 - share) (c + broader) / (sum c + 1) + share broader, along the last axis."""
    total = counts.sum(axis=-1, keepdims=True)
    return (1 - share) * (counts + broader) / (total + 1) + share * broader


def _gaits(tracks: Tracks, running: np.ndarray, step: float, detail: Detail) -> np.ndarray:
    """Label each step with hindsight. To the filter, the label is a hidden intention."""
    steps = np.arange(tracks.known.shape[1])[:, None]
    last = np.minimum.accumulate(np.where(tracks.known, len(steps), steps)[:, ::-1], axis=1)[:, ::-1] - 1

    def travel(seconds: float) -> np.ndarray:
        later = np.minimum(steps + max(round(seconds / step), 1), np.maximum(last, steps))
        return np.take_along_axis(tracks.position, later[..., None], axis=1) - tracks.position

    ahead = travel(HEADING_SECONDS)
    turns = np.arctan2(ahead[..., 1], ahead[..., 0]) / (2 * np.pi)
    heading = FIRST_HEADING + np.rint(turns * HEADINGS).astype(np.intp) % HEADINGS
    heading += HEADINGS * (running & detail.paces)
    gait = np.where((_length(ahead) > HEADING_REACH) & detail.headings, heading, DRIFT)
    strays = np.max([_length(travel(HOLD_SECONDS * share)) for share in (0.25, 0.5, 1.0)], axis=0)
    return np.where((strays < HOLD_REACH) & detail.holds, HOLD, gait)


def _prior_transitions(
    game_map: GameMap,
    center: np.ndarray,
    patch: np.ndarray,
    index: np.ndarray,
    state_patch: np.ndarray,
    state_gait: np.ndarray,
) -> np.ndarray:
    """Return the (states, states) transition matrix of the map alone: keep the gait, and follow it."""
    touches = np.eye(len(center), dtype=bool)
    touches[*patch[game_map.moves].T] = True
    state, entered = np.nonzero(touches[state_patch])
    gait, stays = state_gait[state], entered == state_patch[state]
    dx, dy = (game_map.centers[center[entered], :2] - game_map.centers[center[state_patch[state]], :2]).T
    ahead = np.cos(np.arctan2(dy, dx) - 2 * np.pi * (gait - FIRST_HEADING) / HEADINGS)
    weight = np.select(
        [gait == HOLD, gait == DRIFT],
        [np.where(stays, 1.0, 0.01), np.where(stays, 1.0, 0.15)],
        np.where(stays, 1.0, 0.6 * np.maximum(ahead, 0)),
    )
    prior = np.zeros((len(state_patch),) * 2)
    prior[state, index[entered, gait]] = weight
    prior += 0.05 * (state_patch[:, None] == state_patch)
    return prior / prior.sum(axis=1, keepdims=True)


def _learn_transitions(
    steps: tuple[np.ndarray, ...], prior: np.ndarray, phases: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Estimate T[s, t] in proportion to count[s, t] + MAP_PSEUDOCOUNT prior[s, t], and prune it.

    Returns each move's source, target and probability, all (moves,), and its counts, (phases, moves).
    """
    phase, left, entered = steps
    probability = _count(prior.shape, left, entered) + MAP_PSEUDOCOUNT * prior
    probability /= probability.sum(axis=1, keepdims=True)
    target, source = np.nonzero(probability.T >= LEAST_PROBABILITY)
    move = np.full(probability.shape, -1)
    move[source, target] = np.arange(len(source))
    taken = move[left, entered]
    counts = _count((phases, len(source)), phase[taken >= 0], taken[taken >= 0])
    return source, target, probability[source, target], counts


def _fit_phases(
    counts: np.ndarray,
    overall: np.ndarray,
    source: np.ndarray,
    courses: np.ndarray,
    poolings: list[np.ndarray],
) -> np.ndarray:
    """Scale the overall probabilities to each phase's counts, and return (phases, moves).

    A factor is (seen + k) / (expected + k), the mean of a gamma posterior: near 1 on little data.
    Moves share it first with all that take up the same gait in the same zone, and then with none.
    """

    def pooled(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(group, row)[group] for row in values])

    probability = np.tile(overall, (len(counts), 1))
    probability /= pooled(probability, source)
    departures = pooled(counts, source)
    groups = (courses, ZONE_PSEUDOCOUNT), (np.arange(len(source)), MOVE_PSEUDOCOUNT)
    for weights in poolings:
        for group, pseudocount in groups:
            seen, expected = (
                weights @ pooled(counts, group),
                weights @ pooled(departures * probability, group),
            )
            probability *= (seen + pseudocount) / (expected + pseudocount)
            probability /= pooled(probability, source)
    return probability

"""How opponents move: a Markov chain over patches of floor and gaits, learned from rounds.

A patch is a few neighbouring cells of one zone. A gait says what a player is about to do there: hold
still, drift, or head one way. A state is a patch and a gait. The chain has a table for each context
(see `tactical_context`), and every table leans on broader ones where its own data is thin.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..maps import GameMap
from ..senses.hearing import RUNNING_SPEED
from .clock import spread_visits
from .decoding import spread_cells
from .tactical_context import context_kinship
from .tactical_settings import Settings

DRIFT, HOLD, FIRST_HEADING = 0, 1, 2  # gaits; every patch has a DRIFT state, which is its first
HEADINGS = 4
GAITS = FIRST_HEADING + 2 * HEADINGS  # each heading walking, and running


class Tracks(NamedTuple):
    """Opponents as they really moved. The first two axes are round and step."""

    cell: np.ndarray  # (rounds, steps, opponents)
    position: np.ndarray  # (rounds, steps, opponents, 2)
    known: np.ndarray  # (rounds, steps, opponents) alive, logged, and within the round
    context: np.ndarray  # (rounds, steps)

    def of(self, rounds: np.ndarray) -> Tracks:
        return Tracks(*(array[rounds] for array in self))


class Motion(NamedTuple):
    """States are in order of patch, patches in order of zone, and moves in order of the state entered."""

    patch: np.ndarray  # (cells,) u2
    share: np.ndarray  # (cells,) f4, of the time spent in the cell's patch
    center: np.ndarray  # (patches,) i4 cells
    first_state: np.ndarray  # (patches + 1,) u4
    holds: np.ndarray  # (states,) u1, 1 for the gait HOLD
    runs: np.ndarray  # (states,) f4, the chance of making footsteps
    first_move: np.ndarray  # (states + 1,) u4
    source: np.ndarray  # (moves,) u2 states
    chance: np.ndarray  # (contexts, moves) f4
    usual: np.ndarray  # (contexts, states) f4, where opponents tend to be
    spawn: np.ndarray  # (states,) f4


def fit_motion(
    game_map: GameMap, center: np.ndarray, patch: np.ndarray, tracks: Tracks, step: float, settings: Settings
) -> Motion:
    """Learn the chain over the given patches."""
    known = tracks.known
    speed = np.linalg.norm(np.diff(tracks.position, axis=1, prepend=tracks.position[:, :1]), axis=-1) / step
    running = speed > RUNNING_SPEED
    gait = _gaits(tracks, running, step, settings)
    place = patch[tracks.cell].astype(np.intp)

    kept = _count((len(center), GAITS), place[known], gait[known]) * step >= settings.state_seconds
    kept[:, DRIFT] = True
    state_patch, state_gait = np.nonzero(kept)
    index = np.cumsum(kept).reshape(kept.shape) - 1
    index = np.where(kept, index, index[:, [DRIFT]])
    state = index[place, gait]

    kinship = context_kinship(game_map, settings)
    context = np.broadcast_to(tracks.context[..., None], known.shape)
    visits = _count((len(kinship[0]), len(state_patch)), context[known], state[known])
    linked = known[:, :-1] & known[:, 1:]
    steps = context[:, 1:][linked], state[:, :-1][linked], state[:, 1:][linked]
    guesses = _guess_moves(game_map, center, patch, index, state_patch, state_gait)
    source, target, overall, counts = _learn_moves(steps, guesses, len(visits), settings)
    courses = game_map.zone[center[state_patch[source]]].astype(np.intp) * GAITS + state_gait[target]

    arrived = known & ~np.pad(known, ((0, 0), (1, 0), (0, 0)))[:, :-1]
    anywhere = np.bincount(index[patch, DRIFT], minlength=len(state_patch)) / game_map.n_cells
    cell_visits = spread_visits(game_map, np.bincount(tracks.cell[known], minlength=len(patch)), 0.2) + 2
    ran = np.bincount(state[known], running[known], len(state_patch))
    return Motion(
        patch=patch,
        share=(cell_visits / np.bincount(patch, cell_visits)[patch]).astype(np.float32),
        center=center,
        first_state=np.searchsorted(state_patch, np.arange(len(center) + 1)).astype(np.uint32),
        holds=(state_gait == HOLD).astype(np.uint8),
        runs=((ran + 0.5) / (visits.sum(axis=0) + 2)).astype(np.float32),
        first_move=np.searchsorted(target, np.arange(len(state_patch) + 1)).astype(np.uint32),
        source=source.astype(np.uint16),
        chance=_fit_contexts(counts, overall, source, courses, kinship, settings).astype(np.float32),
        usual=_blend(kinship[-1] @ visits, _blend(visits.sum(axis=0), anywhere, 0.1), 0.1).astype(np.float32),
        spawn=_blend(np.bincount(state[arrived], minlength=len(anywhere)), anywhere, 0).astype(np.float32),
    )


def lay_patches(game_map: GameMap, tracks: Tracks, count: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` central cells, and each cell's patch: k-medoids by zone, finer where players go."""
    visits = np.bincount(tracks.cell[tracks.known], minlength=game_map.n_cells)
    weight = 0.5 + np.sqrt(visits / max(visits.mean(), 1.0))
    centers: list[int] = []
    patch = np.empty(game_map.n_cells, np.uint16)
    for zone in np.unique(game_map.zone):
        cells = np.flatnonzero(game_map.zone == zone)
        distance = game_map.distance[np.ix_(cells, cells)].astype(np.float32)
        np.maximum(distance, 1 - np.eye(len(cells)), out=distance)  # a medoid is nearest to itself
        medoids = spread_cells(distance, round(count * weight[cells].sum() / weight.sum()))
        for _ in range(4):
            members = distance[medoids].argmin(axis=0) == np.arange(len(medoids))[:, None]
            medoids = np.where(members, (members * weight[cells]) @ distance**2, np.inf).argmin(axis=1)
        patch[cells] = len(centers) + distance[medoids].argmin(axis=0)
        centers.extend(cells[medoids])
    return np.array(centers, np.int32), patch


def _count(shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.bincount(rows.astype(np.intp) * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)


def _blend(counts: np.ndarray, broader: np.ndarray, share: float) -> np.ndarray:
    """Counts as distributions, with `share` and one more visit's worth taken from a broader one."""
    total = counts.sum(axis=-1, keepdims=True)
    return (1 - share) * (counts + broader) / (total + 1) + share * broader


def _gaits(tracks: Tracks, running: np.ndarray, step: float, settings: Settings) -> np.ndarray:
    """Label each step with hindsight. To the filter, the label is a hidden intention."""
    steps = np.arange(tracks.known.shape[1])[:, None]
    last = np.minimum.accumulate(np.where(tracks.known, len(steps), steps)[:, ::-1], axis=1)[:, ::-1] - 1

    def travel(seconds: float) -> np.ndarray:
        later = np.minimum(steps + max(round(seconds / step), 1), np.maximum(last, steps))
        return np.take_along_axis(tracks.position, later[..., None], axis=1) - tracks.position

    ahead = travel(settings.heading_seconds)
    turns = np.arctan2(ahead[..., 1], ahead[..., 0]) / (2 * np.pi)
    heading = FIRST_HEADING + np.rint(turns * HEADINGS).astype(np.intp) % HEADINGS
    if settings.paces:
        heading += HEADINGS * running
    gait = np.where(np.linalg.norm(ahead, axis=-1) > settings.heading_reach, heading, DRIFT)
    strays = [np.linalg.norm(travel(settings.hold_seconds * part), axis=-1) for part in (0.25, 0.5, 1.0)]
    return np.where(np.max(strays, axis=0) < settings.hold_reach, HOLD, gait)


def _guess_moves(
    game_map: GameMap,
    center: np.ndarray,
    patch: np.ndarray,
    index: np.ndarray,
    state_patch: np.ndarray,
    state_gait: np.ndarray,
) -> np.ndarray:
    """(states, states) what the map alone suggests: keep the gait, and go the way that it points."""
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
    guesses = np.zeros((len(state_patch),) * 2)
    guesses[state, index[entered, gait]] = weight
    guesses += 0.05 * (state_patch[:, None] == state_patch)
    return guesses / guesses.sum(axis=1, keepdims=True)


def _learn_moves(
    steps: tuple[np.ndarray, ...], guesses: np.ndarray, contexts: int, settings: Settings
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The moves worth keeping: their two states, their chance overall, and their counts by context."""
    context, left, entered = steps
    chance = _count(guesses.shape, left, entered) + settings.guess_weight * guesses
    chance /= chance.sum(axis=1, keepdims=True)
    target, source = np.nonzero(chance.T >= settings.least_chance)
    move = np.full(chance.shape, -1)
    move[source, target] = np.arange(len(source))
    taken = move[left, entered]
    counts = _count((contexts, len(source)), context[taken >= 0], taken[taken >= 0])
    return source, target, chance[source, target], counts


def _fit_contexts(
    counts: np.ndarray,
    overall: np.ndarray,
    source: np.ndarray,
    courses: np.ndarray,
    kinship: list[np.ndarray],
    settings: Settings,
) -> np.ndarray:
    """Scale the overall chances to each context's counts, from broad groups to narrow ones.

    A factor is (seen + k) / (expected + k), the mean of a gamma posterior: near 1 on little data.
    Moves share it first with all that take up the same gait in the same zone, and then with none.
    """

    def pooled(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(group, row)[group] for row in values])

    chance = np.tile(overall, (len(counts), 1))
    chance /= pooled(chance, source)
    departures = pooled(counts, source)
    groups = (courses, settings.zone_caution), (np.arange(len(source)), settings.move_caution)
    for kin in kinship:
        for group, caution in groups:
            seen, expected = kin @ pooled(counts, group), kin @ pooled(departures * chance, group)
            chance *= (seen + caution) / (expected + caution)
            chance /= pooled(chance, source)
    return chance

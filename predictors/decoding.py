"""Team decoding: the points that minimise the expected matched walking distance under a belief.

    points = argmin_p E_x [min over permutations m of sum_i distance(p_i, x_m(i))]

Here x is the team's cells, drawn from the belief, and the inner sum is Hladky's equation A.1. Each
opponent's most likely cell is a poor answer, since five alike models then name one cell five times. So
teams are sampled, and two steps alternate as in k-medians until a local minimum is reached: match each
sampled team to the points, then move each point to the median of its players.
"""

from __future__ import annotations

import math
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from .._base.compiled import inline, kernel
from .._base.intrinsics import accessors, sum_lanes
from ..maps import GameMap

SAMPLES = 64
SWEEPS = 6
LANDMARKS = 384  # the points move among this many cells, and settle on any cell at the end
BLOCK = 16  # cells that sampling passes over at once
load_block = accessors(BLOCK)[0]
CERTAIN = 0.999  # an opponent this likely to be in one cell is named there

_landmarks: WeakKeyDictionary[GameMap, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def spread_cells(distance: np.ndarray, count: int) -> np.ndarray:
    """Pick up to `count` indices into an (n, n) distance table, by farthest-point sampling."""
    chosen = [0]
    nearest = distance[0].copy()
    while len(chosen) < count and nearest.max() > 0:
        chosen.append(int(nearest.argmax()))
        np.minimum(nearest, distance[chosen[-1]], out=nearest)
    return np.array(chosen, np.int32)


def decode_team(
    game_map: GameMap, probabilities: np.ndarray, shuffles: np.ndarray | None = None
) -> np.ndarray:
    """Decode (games, opponents, cells) probabilities into (games, opponents) cells.

    Each row of zeros gives a -1 at the end. The same belief always gives the same points. `shuffles`,
    (opponents, teams), says which sampled team gets each quantile of each opponent; by default opponents are
    independent.
    """
    if game_map not in _landmarks:
        cells = spread_cells(game_map.distance, LANDMARKS)
        _landmarks[game_map] = cells, np.ascontiguousarray(game_map.distance[cells].T)
    landmarks, to_landmark = _landmarks[game_map]
    games, opponents, _ = probabilities.shape
    points = np.full((games, opponents), -1, np.int32)
    shuffles = latin_hypercube(opponents, SAMPLES) if shuffles is None else shuffles
    _decode(
        np.ascontiguousarray(probabilities, np.float32),
        shuffles,
        game_map.distance,
        game_map.exits,
        landmarks,
        to_landmark,
        np.empty((shuffles.shape[1], opponents), np.int32),
        np.empty((shuffles.shape[1], opponents), np.int32),
        np.empty((opponents, len(landmarks)), np.uint32),
        points,
    )
    return points


def team_points(game_map: GameMap, density: np.ndarray, opponents: int) -> np.ndarray:
    """Do as `decode_team` does, for a belief that has only a density, (games, cells).

    A whole opponent's worth in one cell is taken as certain, and the others share what is left.
    """
    alive = np.minimum(np.rint(density.sum(axis=1)), opponents)
    whole = np.floor(density + (1 - CERTAIN))
    rest = np.maximum(density - whole, 0).astype(np.float32)
    rows = (np.arange(opponents) < alive[:, None])[:, :, None] * rest[:, None, :]
    for game in np.flatnonzero(whole.any(axis=1)):
        cells = np.repeat(np.arange(density.shape[1]), whole[game].astype(int))[: int(alive[game])]
        rows[game, : len(cells)] = 0
        rows[game, np.arange(len(cells)), cells] = 1
    return decode_team(game_map, rows)


@cache
def latin_hypercube(opponents: int, teams: int) -> np.ndarray:
    """Return (opponents, teams): for each opponent, the sampled team that gets each quantile."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(teams), (opponents, 1)), axis=1)


@kernel
def _decode(
    probabilities: np.ndarray,
    shuffles: np.ndarray,
    distance: np.ndarray,
    exits: np.ndarray,
    landmarks: np.ndarray,
    to_landmark: np.ndarray,
    teams: np.ndarray,
    counted: np.ndarray,
    costs: np.ndarray,
    points: np.ndarray,
) -> None:
    for game in range(len(points)):
        known = hidden = 0
        for opponent in range(probabilities.shape[1]):
            row = probabilities[game, opponent]
            total, likely = _summarise(row)
            if likely >= 0:
                points[game, known] = likely
                known += 1
            elif total > 0:
                _sample(row, total, shuffles[hidden], teams, hidden)
                hidden += 1
        chosen = points[game, known : known + hidden]
        _sort_teams(teams, hidden)
        for sweep in range(SWEEPS):
            for slot in range(hidden):
                _count_walks(teams, counted, slot, sweep == 0, to_landmark, costs[slot])
                chosen[slot] = _least(costs[slot])
            if not _match_teams(teams, chosen, to_landmark):
                break
        for slot in range(hidden):
            chosen[slot] = _descend(teams, slot, landmarks[chosen[slot]], distance, exits)


@inline
def _summarise(row: np.ndarray) -> tuple[float, int]:
    """Return a row's sum, and the cell that holds nearly all of it, or -1."""
    total = squares = np.float32(0)
    for cell in range(len(row)):
        total += row[cell]
        squares += row[cell] * row[cell]
    if squares > 0.5 * total * total:
        for cell in range(len(row)):
            if row[cell] >= CERTAIN * total:
                return float(total), cell
    return float(total), -1


@inline
def _sample(row: np.ndarray, total: float, shuffle: np.ndarray, teams: np.ndarray, slot: int) -> None:
    """Fill `teams[:, slot]` by systematic sampling. Near cells have near numbers, so it covers evenly."""
    cell, below = 0, float(row[0])
    for quantile in range(len(teams)):
        wanted = (quantile + 0.5) * total / len(teams)
        while below < wanted and cell < len(row) - 1:
            whole = cell % BLOCK == 0 and cell + BLOCK < len(row)
            ahead = sum_lanes(load_block(row[1:], cell // BLOCK)) if whole else math.inf
            if below + ahead < wanted:
                cell, below = cell + BLOCK, below + ahead
            else:
                cell, below = cell + 1, below + row[cell + 1]
        teams[shuffle[quantile], slot] = cell


@inline
def _sort_teams(teams: np.ndarray, size: int) -> None:
    """Match each team by cell number, as a start that sets the points apart."""
    for team in teams:
        for last in range(1, size):
            for slot in range(last, 0, -1):
                team[slot - 1], team[slot] = min(team[slot - 1], team[slot]), max(team[slot - 1], team[slot])


@inline
def _count_walks(
    teams: np.ndarray, counted: np.ndarray, slot: int, anew: bool, to_landmark: np.ndarray, costs: np.ndarray
) -> None:
    """Turn `costs`, each landmark's total walk to the cells `counted[:, slot]`, into that to `teams`'."""
    for landmark in range(len(costs) * anew):
        costs[landmark] = 0
    for team in range(len(teams)):
        row = to_landmark[teams[team, slot]]
        if anew:
            for landmark in range(len(costs)):
                costs[landmark] += row[landmark]
        elif teams[team, slot] != counted[team, slot]:
            before = to_landmark[counted[team, slot]]
            for landmark in range(len(costs)):
                costs[landmark] += row[landmark] - before[landmark]
        counted[team, slot] = teams[team, slot]


@inline
def _least(costs: np.ndarray) -> int:
    """The index of the first least cost, in a loop that vectorises."""
    least = np.int64(costs[0]) * len(costs)
    for landmark in range(len(costs)):
        least = min(least, np.int64(costs[landmark]) * len(costs) + landmark)
    return int(least % len(costs))


@inline
def _match_teams(teams: np.ndarray, chosen: np.ndarray, to_landmark: np.ndarray) -> bool:
    """Swap any two players of a team if that brings them nearer to their points. Return whether any were."""
    changed = False
    for team in teams:
        for first in range(len(chosen)):
            for second in range(first):
                one, other = to_landmark[team[first]], to_landmark[team[second]]
                kept = np.int64(one[chosen[first]]) + np.int64(other[chosen[second]])
                if np.int64(one[chosen[second]]) + np.int64(other[chosen[first]]) < kept:
                    team[first], team[second] = team[second], team[first]
                    changed = True
    return changed


@inline
def _descend(teams: np.ndarray, slot: int, cell: int, distance: np.ndarray, exits: np.ndarray) -> int:
    """Walk downhill from a landmark to the best cell near it."""
    least = _total_distance(teams, slot, distance[cell])
    start = -1
    while cell != start:
        start = cell
        for direction in range(1, exits.shape[2], 2):  # the four that are not diagonal
            neighbour = exits[start, 0, direction]
            if neighbour >= 0:
                cost = _total_distance(teams, slot, distance[neighbour])
                if cost < least:
                    cell, least = neighbour, cost
    return cell


@inline
def _total_distance(teams: np.ndarray, slot: int, row: np.ndarray) -> int:
    total = 0
    for team in range(len(teams)):
        total += int(row[teams[team, slot]])
    return total

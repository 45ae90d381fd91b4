"""Hladky's motion models: the prior, transitions and stays, counted from tracks (his section 5.3)."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .squares import Squares, neighbours

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...rounds import Round

MODELS_PER_TEAM = 5
SHARES = ("none", "half", "all")
NOWHERE = -1  # the square before a track's first


class Motion(NamedTuple):
    """The motion models of one side's opponents. Opponent `i` follows model `i % models`.

    A state is a square (first order), or a square with the one before it (second order). State `s`
    below the number of squares is square `s` with no known past.
    """

    state_square: np.ndarray  # (states,)
    edges: np.ndarray  # (edges, 3) model, state left, state entered; sorted
    probability: np.ndarray  # (edges,) P(entered | left), the entries of the transition matrix
    stay: np.ndarray  # (models, squares, longest stay) P(a stay lasts 1, 2... steps)
    prior: np.ndarray  # (2, cells) where opponents start; where they are at any time


STORED_KEYS = tuple("chance" if field == "probability" else field for field in Motion._fields)


class Tracks(NamedTuple):
    """The cells that one side's opponents were in, step by step."""

    by_round: list[list[np.ndarray]]  # each round's unbroken tracks
    starts: np.ndarray  # the cells in which lives began


def read_tracks(game_map: GameMap, rounds: Sequence[Round], step: float) -> list[Tracks]:
    """Return the tracks of each observing side's opponents. With no lasting teams, one entry has everyone."""
    pooled = len({one.sides for one in rounds}) != 1 or len(rounds[0].sides) < 2
    pooled = pooled or any(len(one.sides) >= max(len(one.players), 3) for one in rounds)
    sides = 1 if pooled else len(rounds[0].sides)
    by_round: list[list[list[np.ndarray]]] = [[] for _ in range(sides)]
    starts: list[list[int]] = [[] for _ in range(sides)]
    for logged in rounds:
        one = logged.resample(step)
        cells = game_map.locate(one.position)
        present = one.alive & one.valid
        born = present & ~np.vstack([np.zeros_like(present[:1]), one.alive[:-1]])
        bounds = np.diff(present, axis=0, prepend=False, append=False)
        for side in range(sides):
            players = np.flatnonzero(pooled | (one.side != side))
            spans = [(p, *span) for p in players for span in np.flatnonzero(bounds[:, p]).reshape(-1, 2)]
            by_round[side].append([cells[first:end, player] for player, first, end in spans])
            starts[side] += cells[:, players][born[:, players]].tolist()
    return [Tracks(by_round[side], np.array(starts[side], np.int64)) for side in range(sides)]


def spawn_tracks(game_map: GameMap) -> list[Tracks]:
    """Stand in for `read_tracks` where there are no rounds, with only the map's spawns."""
    cells = game_map.locate(game_map.spawns[:, :3]).astype(np.int64)
    if set(game_map.spawn_side.tolist()) != {0, 1}:
        return [Tracks([], cells)]
    return [Tracks([], cells[game_map.spawn_side != side]) for side in (0, 1)]


def learn_motion(
    game_map: GameMap, squares: Squares, tracks: Tracks, order: int, share: str, max_stay: int, seed: int
) -> Motion:
    """Fit by maximum likelihood (algorithm 5), with each stay credited to the square that was left.

    T[s, t] = count(s to t) / count(s to any), and P(stay = d | square) likewise. Where a model's rounds say
    nothing it backs off: to the first order, then to uniform motion.
    """
    groups = share_rounds(len(tracks.by_round), share, seed)
    stay = np.zeros((len(groups), squares.total, max_stay))
    visits = [[_visits(squares.of_cell[track]) for track in found] for found in tracks.by_round]
    counts: list[Counter[tuple[int, int, int]]] = [Counter() for _ in groups]
    for model, group in enumerate(groups):
        for path, lengths in (visit for index in group for visit in visits[index]):
            np.add.at(stay[model], (path, np.minimum(lengths, max_stay) - 1), 1)
            counts[model].update(zip([NOWHERE, *path], path, path[1:], strict=False))
    stay[stay.sum(axis=2) == 0] = 1
    stay /= stay.sum(axis=2, keepdims=True)
    state_square, edges, probability = _transitions(counts, neighbours(game_map, squares), order)
    everywhere = np.concatenate([tracks.starts, *(track for found in tracks.by_round for track in found)])
    prior = [_shares(cells, game_map.n_cells) for cells in (tracks.starts, everywhere)]
    return Motion(state_square, edges, probability, stay.astype(np.float32), np.array(prior, np.float32))


def share_rounds(count: int, share: str, seed: int) -> list[np.ndarray]:
    """Return the indices of the rounds that each model learns from (section 6.3)."""
    if share == "all" or not count:
        return [np.arange(count)]
    shuffled = np.random.default_rng(seed).permutation(count)
    common, divided = np.split(shuffled, [count // 2 if share == "half" else 0])
    parts = np.array_split(divided, min(MODELS_PER_TEAM, len(divided)))
    return [np.concatenate([common, part]) for part in parts]


def _visits(track: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the squares that a track enters, and how many steps it spends in each."""
    entered = np.flatnonzero(np.diff(track, prepend=NOWHERE))
    return track[entered].tolist(), np.diff(entered, append=len(track))


def _shares(cells: np.ndarray, n_cells: int) -> np.ndarray:
    return np.bincount(cells, minlength=n_cells) / len(cells) if len(cells) else np.full(n_cells, 1 / n_cells)


def _transitions(
    counts: Sequence[Mapping[tuple[int, int, int], int]], adjacent: list[list[int]], order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    states = [(NOWHERE, square) for square in range(len(adjacent))]
    if order == 2:
        possible = {(square, other) for square, others in enumerate(adjacent) for other in others}
        states += sorted(possible.union(*({triple[1:] for triple in counted} for counted in counts)))
    number = {state: index for index, state in enumerate(states)}
    edges, probability = [], []
    for model, counted in enumerate(counts):
        onward: defaultdict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        for (before, square, after), times in counted.items():
            for past in {NOWHERE, before}:
                onward[past, square][after] += times
        for left, (before, square) in enumerate(states):
            row = onward.get((before, square)) or onward.get((NOWHERE, square)) or Counter(adjacent[square])
            total = row.total()
            for after in sorted(row):
                edges.append((model, left, number[square if order == 2 else NOWHERE, after]))
                probability.append(row[after] / total)
    state_square = np.array([square for _, square in states], np.int32)
    return state_square, np.array(edges, np.int32), np.array(probability, np.float32)


def is_valid(motion: Motion, squares: Squares) -> bool:
    """Return whether stored tables are distributions over the map's squares."""
    states, models = len(motion.state_square), len(motion.stay)
    shapes = (
        motion.state_square.ndim == 1
        and motion.stay.ndim == 3
        and motion.stay.size > 0
        and motion.stay.shape[1] == squares.total
        and motion.edges.shape == (motion.probability.size, 3)
        and motion.prior.shape == (2, len(squares.of_cell))
        and [array.dtype for array in motion] == [np.int32] * 2 + [np.float32] * 3
    )
    if not shapes or not all((array >= 0).all() for array in motion):
        return False
    if (motion.edges >= [models, states, states]).any() or (motion.state_square >= squares.total).any():
        return False
    rows = motion.edges[:, 0].astype(np.int64) * states + motion.edges[:, 1]
    sums = [
        np.bincount(rows, motion.probability.ravel(), models * states),
        motion.stay.sum(2),
        motion.prior.sum(1),
    ]
    return (
        np.array_equal(motion.state_square[: squares.total], np.arange(squares.total))
        and bool((np.diff(rows) >= 0).all())
        and all(np.allclose(total, 1, atol=1e-3) for total in sums)
    )

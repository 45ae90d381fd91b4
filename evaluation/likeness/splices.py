"""The search for spliced play: seconds of a track that follow one particular training track, at any time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..discretisation import FACINGS, Discretisation, Play

SECONDS = 6.0
LEAST_MOVES = 3  # from cell to cell; those who stand look alike
# What counts as much as one cell of difference in the path's shape: radians of facing, and cells of place.
FACING, PLACE = 0.4, 3.0
NEARER = 0.6  # a stretch is spliced if one round's is this much nearer than any other round's
GRAIN = 0.1  # cells; what is nearer than this is as near as cells can show
QUERIES = 1000


def _stretches(play: Play, discretisation: Discretisation) -> np.ndarray:
    """Embed the judged players' stretches on the move as (stretches, values), for Euclidean distances."""
    game_map, frames = discretisation.game_map, max(discretisation.frames(SECONDS), LEAST_MOVES + 1)
    if len(play.cell) < frames:
        return np.zeros((0, 4 * frames + 2), np.float32)
    cell, facing, present = (
        sliding_window_view(one, frames, axis=0) for one in (play.cell, play.facing, play.present)
    )
    kept = present.all(axis=2) & (np.count_nonzero(np.diff(cell), axis=2) >= LEAST_MOVES) & (play.role >= 0)
    points = game_map.centers[cell[kept], :2] / game_map.cell_size
    middle, angle = (
        points.mean(axis=1),
        facing[kept] * (2 * np.pi / FACINGS) * ("yaw" not in discretisation.lacking),
    )
    path = np.hstack(
        [*(points - middle[:, None]).transpose(2, 0, 1), np.cos(angle) / FACING, np.sin(angle) / FACING]
    )
    return np.hstack(
        [path / np.sqrt(frames), (middle - game_map.centers[0, :2] / game_map.cell_size) / PLACE]
    ).astype(np.float32)


def spliced_shares(
    training: Sequence[Play], bots: Sequence[Play], discretisation: Discretisation, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the share of the bots' stretches that are spliced, and that of the training ones as a floor.

    Many people run the same way down a corridor, so nearness alone shows nothing. A copy passes a ratio
    test: the distance to the nearest round is under NEARER times that to the next.
    """
    drawn = [_draw(plays, discretisation, rng) for plays in (bots, training)]
    queries, match = np.vstack([drawn[0][0], drawn[1][0]]), np.r_[[""] * len(drawn[0][0]), drawn[1][1]]
    gaps = np.full((max(len(training), 2), len(queries)), np.inf)
    for gap, play in zip(gaps, training, strict=False):
        known, others = _stretches(play, discretisation), match != play.match
        squares = (known**2).sum(axis=1) - 2 * queries[others] @ known.T
        gap[others] = squares.min(axis=1, initial=np.inf) + (queries[others] ** 2).sum(axis=1)
    best, second = np.sqrt(np.maximum(np.sort(gaps, axis=0)[:2], GRAIN**2))
    spliced = np.split((best < NEARER * second) & np.isfinite(second), [len(drawn[0][0])])
    return float(spliced[0].sum() / max(len(spliced[0]), 1)), float(
        spliced[1].sum() / max(len(spliced[1]), 1)
    )


def _draw(
    plays: Sequence[Play], discretisation: Discretisation, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Sample equally many stretches of each round, and return them with their matches."""
    found, matches = [], []
    for index in rng.permutation(len(plays))[:QUERIES]:
        found.append(rng.permutation(_stretches(plays[index], discretisation))[: -(-QUERIES // len(plays))])
        matches += [plays[index].match] * len(found[-1])
    return np.vstack(found), matches

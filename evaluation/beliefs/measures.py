"""The measures of one prediction, and the Pareto front of many."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..._base.compiled import kernel
from ...predictors.assignment import Matcher, match, new_matcher

# This share of every belief is spread over the whole map, so that a miss costs a finite NLL.
NLL_FLOOR = 0.01
TIED = 1e-6  # densities this near, relatively, differ only by rounding


def matched_distances(distance: np.ndarray, points: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return each reference's walking distance to its point, under the least-cost matching (equation A.1).

        PAE = min over matchings m of mean_i distance[reference_i, point_m(i)]

    `points` and `references` are (..., opponents) cells, with -1 for none, and the result has that shape.
    There are at least as many points as references.
    """
    size = references.shape[-1]
    errors = np.zeros(references.shape)
    _match_frames(
        distance,
        np.ascontiguousarray(points, np.int32).reshape(-1, size),
        np.ascontiguousarray(references, np.int32).reshape(-1, size),
        new_matcher(size),
        errors.reshape(-1, size),
    )
    return errors


@kernel
def _match_frames(
    distance: np.ndarray, points: np.ndarray, references: np.ndarray, matcher: Matcher, errors: np.ndarray
) -> None:
    for frame in range(len(points)):
        rows = columns = 0
        for reference in references[frame]:
            if reference >= 0:
                columns = 0
                for point in points[frame]:
                    if point >= 0:
                        matcher.cost[rows, columns] = distance[reference, point]
                        columns += 1
                rows += 1
        if rows > columns:
            raise ValueError("A frame has fewer predicted points than living opponents.")
        match(matcher, rows, columns)
        row = 0
        for slot in range(references.shape[1]):
            if references[frame, slot] >= 0:
                errors[frame, slot] = matcher.cost[row, matcher.column[row]]
                row += 1


@kernel
def rank_cells(density: np.ndarray, cells: np.ndarray, out: np.ndarray) -> None:
    """Find where each true cell ranks in its game's density.

    `density` is (games, cells) and `cells` is (games, opponents). `out`, (games, opponents, 3), receives the
    share of the density in that cell, in all more probable cells, and in all equally probable ones.
    """
    for game in range(len(cells)):
        row, total = density[game], np.float32(0)
        for cell in range(len(row)):
            total += row[cell]
        for slot in range(cells.shape[1]):
            if cells[game, slot] >= 0:
                own, above, not_below = row[cells[game, slot]], np.float32(0), np.float32(0)
                high, low = own * np.float32(1 + TIED), own * np.float32(1 - TIED)
                for cell in range(len(row)):
                    above += row[cell] if row[cell] > high else np.float32(0)
                    not_below += row[cell] if row[cell] >= low else np.float32(0)
                out[game, slot, 0], out[game, slot, 1] = own / total, above / total
                out[game, slot, 2] = (not_below - above) / total


def log_loss(ranks: np.ndarray, n_cells: int) -> np.ndarray:
    """Return the NLL in nats, -log((1 - NLL_FLOOR) p + NLL_FLOOR / n_cells), with p from `rank_cells`."""
    return -np.log((1 - NLL_FLOOR) * ranks[..., 0] + NLL_FLOOR / n_cells)


def in_region(ranks: np.ndarray, level: float) -> np.ndarray:
    """Return whether the true cell is in the highest-density region that holds `level` of the mass.

    Cells on the region's edge are in it by the fraction of them that it needs, so that a calibrated
    belief scores `level` however coarse it is.
    """
    return np.clip((level - ranks[..., 1]) / np.maximum(ranks[..., 2], 1e-30), 0, 1)


def pareto_front(errors: ArrayLike) -> np.ndarray:
    """Mark the rows of (n, measures) `errors` that no other row dominates (Hladky, 6.4): (n,) bool."""
    rows = np.asarray(errors, np.float64)
    return np.array([not ((rows <= row).all(axis=1) & (rows < row).any(axis=1)).any() for row in rows], bool)

"""The measures of one prediction, and the Pareto front of many."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..._base.compiled import kernel
from ...predictors.assignment import Matcher, match, new_matcher

# This share of every belief is spread over the whole map, so that one surprise costs a finite NLL.
NLL_FLOOR = 0.01
TIED = 1e-6  # densities this near, relatively, differ only by rounding


def matched_distances(distance: np.ndarray, points: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Equation A.1: each reference's walking distance to its point, under the least-cost matching.

    Both are (..., opponents) cells, with -1 for none. There are at least as many points as references.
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
    """For each of `cells`, the share of its game's density in it, in fuller cells, and in equal ones."""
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
    """In nats, from the result of `rank_cells`."""
    return -np.log((1 - NLL_FLOOR) * ranks[..., 0] + NLL_FLOOR / n_cells)


def in_region(ranks: np.ndarray, level: float) -> np.ndarray:
    """Whether the fullest cells that hold `level` of the density include the true one.

    Cells on the region's edge are in it by the fraction of them that it needs, so that a calibrated
    belief scores `level` however coarse it is.
    """
    return np.clip((level - ranks[..., 1]) / np.maximum(ranks[..., 2], 1e-30), 0, 1)


def pareto_front(errors: ArrayLike) -> np.ndarray:
    """(n, measures) -> (n,) whether no other row is as low on all measures and lower on one (Hladky, 6.4)."""
    rows = np.asarray(errors, np.float64)
    return np.array([not ((rows <= row).all(axis=1) & (rows < row).any(axis=1)).any() for row in rows], bool)

"""The linear assignment problem, solved inside kernels, which cannot call scipy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.compiled import kernel


class Matcher(NamedTuple):
    """The input, result and scratch space of `match`, for up to `size` rows and columns."""

    cost: np.ndarray  # (size, size), filled by the caller
    column: np.ndarray  # (size,) the result: each row's column
    potentials: np.ndarray  # (3, size + 1): rows' potentials, columns' potentials, columns' slack
    links: np.ndarray  # (3, size + 1): each column's row, the column before it, whether it was reached


def new_matcher(size: int) -> Matcher:
    return Matcher(
        np.zeros((size, size)),
        np.zeros(size, np.int64),
        np.zeros((3, size + 1)),
        np.zeros((3, size + 1), np.int64),
    )


@kernel
def match(matcher: Matcher, rows: int, columns: int) -> None:
    """Give each row i its own column c(i), minimising sum_i cost[i, c(i)] (Kuhn's Hungarian method).

    Costs must be finite, and `rows <= columns`.
    """
    row_potential, column_potential, slack = (
        matcher.potentials[0],
        matcher.potentials[1],
        matcher.potentials[2],
    )
    owner, before, reached = matcher.links[0], matcher.links[1], matcher.links[2]
    root = columns  # an extra column, from which each row's search starts
    for column in range(columns + 1):
        row_potential[column], column_potential[column], owner[column] = 0.0, 0.0, -1
    for new_row in range(rows):
        for column in range(columns + 1):
            slack[column], reached[column] = np.inf, 0
        owner[root], at = new_row, root
        while owner[at] >= 0:
            reached[at] = 1
            row, least, nearest = owner[at], np.inf, 0
            for column in range(columns):
                if not reached[column]:
                    reduced = matcher.cost[row, column] - row_potential[row] - column_potential[column]
                    if reduced < slack[column]:
                        slack[column], before[column] = reduced, at
                    if slack[column] < least:
                        least, nearest = slack[column], column
            for column in range(columns + 1):
                if reached[column]:
                    row_potential[owner[column]] += least
                    column_potential[column] -= least
                else:
                    slack[column] -= least
            at = nearest
        while at != root:
            owner[at] = owner[before[at]]
            at = before[at]
    for column in range(columns):
        if owner[column] >= 0:
            matcher.column[owner[column]] = column

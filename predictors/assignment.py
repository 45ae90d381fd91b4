"""Least-cost matching inside kernels, which cannot call scipy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.compiled import kernel


class Matcher(NamedTuple):
    """Room for matching up to `size` rows with as many columns."""

    cost: np.ndarray  # (size, size), filled by the caller
    column: np.ndarray  # (size,) the result: each row's column
    prices: np.ndarray  # (3, size + 1): rows' potentials, columns' potentials, columns' slack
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
    """Give each row its own column at the least total cost (Kuhn's Hungarian method).

    Costs must be finite, and `rows <= columns`.
    """
    row_price, column_price, slack = matcher.prices[0], matcher.prices[1], matcher.prices[2]
    owner, before, reached = matcher.links[0], matcher.links[1], matcher.links[2]
    root = columns  # an extra column, from which each row's search starts
    for column in range(columns + 1):
        row_price[column], column_price[column], owner[column] = 0.0, 0.0, -1
    for new_row in range(rows):
        for column in range(columns + 1):
            slack[column], reached[column] = np.inf, 0
        owner[root], at = new_row, root
        while owner[at] >= 0:
            reached[at] = 1
            row, least, nearest = owner[at], np.inf, 0
            for column in range(columns):
                if not reached[column]:
                    reduced = matcher.cost[row, column] - row_price[row] - column_price[column]
                    if reduced < slack[column]:
                        slack[column], before[column] = reduced, at
                    if slack[column] < least:
                        least, nearest = slack[column], column
            for column in range(columns + 1):
                if reached[column]:
                    row_price[owner[column]] += least
                    column_price[column] -= least
                else:
                    slack[column] -= least
            at = nearest
        while at != root:
            owner[at] = owner[before[at]]
            at = before[at]
    for column in range(columns):
        if owner[column] >= 0:
            matcher.column[owner[column]] = column

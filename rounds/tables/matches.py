"""A round's number that comes up twice in a table: a restart, or another match."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..draft import RESTARTED
from .attempts import BREAK_SECONDS, Attempt
from .sheets import SplitTable

_REPLAYED_ROUNDS = 3  # as many as a restart takes back
_FALSE_START_SHARE = 0.8


def assign_matches(attempts: Sequence[Attempt], table: SplitTable) -> None:
    """Where a match and map have a number twice, mark the restarted attempts and name each further match."""
    if len({one.number for one in attempts}) == len(attempts):
        return
    by_ticks = any(one.clock.by_ticks for one in attempts)
    matches = _into_matches(
        sorted(attempts, key=lambda one: one.rows["tick"].min() if by_ticks else one.first)
    )
    # Matches with a clock each look like restarts, in all but the order of their lines.
    listed = sorted(attempts, key=lambda one: one.rows["line"].min())
    in_blocks = all(one.rows["line"].max() < after.rows["line"].min() for one, after in pairwise(listed))
    in_order = all(np.all(np.diff(one.rows["line"])[np.diff(one.rows["slot"]) == 0] > 0) for one in listed)
    if in_blocks and in_order and len(as_listed := _into_matches(listed)) > len(matches):
        again = as_listed[1][0]
        raise table.fault(
            again.rows,
            again.rows["line"].argmin(),
            f"round {again.number} comes again, out of the order of time. If they are two matches, add a "
            "match column; if rounds were restarted, sort the table by time.",
        )
    for index, match in enumerate(matches):
        standing = {one.number: one for one in match}
        for one in match:
            one.part = f"{one.part} ({index + 1})".strip() if index else one.part
            one.fault = None if standing[one.number] is one else RESTARTED


def _into_matches(attempts: Sequence[Attempt]) -> list[list[Attempt]]:
    """A match ends where the numbers go back to its first, or go back at all for other players."""
    runs = [[attempts[0]]]
    for earlier, one in pairwise(attempts):
        from_the_top = one.number <= runs[-1][0].number and (
            one.number < earlier.number or _is_break(earlier, one)
        )
        far_back = one.number < earlier.number - _REPLAYED_ROUNDS and _is_break(earlier, one)
        if from_the_top or far_back or (one.number <= earlier.number and _are_strangers(earlier, one)):
            runs.append([])
        runs[-1].append(one)
    matches = [runs.pop()]
    for run in reversed(runs):
        if _is_false_start(run, matches[0]):
            matches[0] = run + matches[0]
        else:
            matches.insert(0, run)
    return matches


def _is_break(earlier: Attempt, one: Attempt) -> bool:
    return abs(one.first - earlier.last) > BREAK_SECONDS


def _are_strangers(earlier: Attempt, one: Attempt) -> bool:
    names = "player" if "player" in one.rows else "player_id"
    return bool(np.isin(np.unique(one.rows[names]), earlier.rows[names]).mean() <= 0.5)


def _is_false_start(run: Sequence[Attempt], match: Sequence[Attempt]) -> bool:
    """Return whether the same players gave up a few rounds for a match that is clearly longer."""
    numbers = len({one.number for one in run})
    if numbers > (1 if _is_break(run[-1], match[0]) else _REPLAYED_ROUNDS) or _are_strangers(
        run[-1], match[0]
    ):
        return False
    given_up, played = (
        sum({one.number: one.last - one.first for one in part}.values()) for part in (run, match)
    )
    return given_up < _FALSE_START_SHARE * played

"""Where on its table's clock each round starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..limits import MAX_ROUND_SECONDS
from ..repair import short_gap_seconds
from .attempts import LONGEST_ROUND_SECONDS, Attempt
from .columns import plain_name
from .sheets import SplitTable

_PROMPT_SECONDS = 10.0  # a first row this early is on the round's own clock
_MATCH_CLOCKS = ("timestamp", "gametime")


def runs_through_matches(rounds: Sequence[Attempt]) -> bool | None:
    """Return whether most rounds begin after the one before has ended; None if no match has two."""
    follows = [
        one.first >= earlier.last - short_gap_seconds(earlier.step) and one.first > earlier.first
        for match in _by_match(rounds)
        for earlier, one in pairwise(match)
    ]
    return 2 * sum(follows) > len(follows) if follows else None


def set_starts(rounds: Sequence[Attempt], table: SplitTable, clock: str | None) -> None:
    """Give each round's clock its start. `clock` is the setting, or None to tell from the times."""
    timed = [one for one in rounds if np.isfinite(one.clock.scale) and not one.begins_round]
    if clock is None and any(one.first > MAX_ROUND_SECONDS for one in timed):
        clock = "match"
    prompt = _PROMPT_SECONDS if clock is None else -np.inf
    clock = clock or _tell_clock(rounds, timed, table)
    for match in _by_match(rounds):
        top = min(one.first for one in match)
        for one in match:
            if one.clock.scale < 0:
                start = top
            elif one.begins_round or np.isnan(one.clock.scale) or one.last < 0:
                start = one.first
            else:
                start = one.first if clock == "match" and one.first > prompt else 0.0
            one.clock = replace(one.clock, start=start)


def _by_match(rounds: Sequence[Attempt]) -> list[list[Attempt]]:
    matches = defaultdict(list)
    for one in rounds:
        matches[one.match, one.part].append(one)
    return list(matches.values())


def _tell_clock(rounds: Sequence[Attempt], timed: Sequence[Attempt], table: SplitTable) -> str:
    late = [one for one in timed if one.first > _PROMPT_SECONDS]
    running = runs_through_matches(rounds)
    if running or not late:
        return "match"
    within_a_round = [one for one in late if one.first <= LONGEST_ROUND_SECONDS]
    if running is False and len(late) < len(timed):
        if len(within_a_round) == len(late):
            return "round"
    elif not within_a_round or plain_name(table.sources["time"].title) in _MATCH_CLOCKS:
        return "match"
    one = (within_a_round or late)[0]
    raise table.fault(
        one.rows,
        one.rows["seconds"].argmin(),
        f"round {one.number} is logged from second {one.first:g}, which may be its start or its middle. "
        'Set clock to "match" to start each round at 0, to "round" to keep these times, or to "countdown" '
        "if the clock counts down.",
    )


def check_countdown(one: Attempt, table: SplitTable) -> None:
    """Refuse a countdown that skips, since it then does not measure time."""
    moments = np.unique(one.rows["seconds"])
    if (jumps := np.diff(moments) > short_gap_seconds(one.step)).any():
        raise table.fault(
            one.rows,
            np.argmax(one.rows["seconds"] == moments[1:][jumps][0]),
            f"the countdown of round {one.number} jumps, as at a plant. Add a column of ticks.",
        )

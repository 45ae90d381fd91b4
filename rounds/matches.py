"""Telling matches apart by content: parts of one match, and copies of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .types import Round

# A server that crashes loses the round in play, or plays the last one again.
_PART_GAPS = (1, 2, 0)


def join_parts(rounds: Sequence[Round]) -> tuple[list[Round], dict[str, str]]:
    """Give a recording that resumes another's match the id of that match.

    It resumes one if the map and the players are the same and its round numbers carry on.
    Returns the rounds, and the new id of each part that was joined.
    """
    parts: dict[str, list[Round]] = {}
    for one in rounds:
        parts.setdefault(one.match, []).append(one)
    ends: dict[tuple[str, frozenset[str], int], str] = {}
    joined = {}
    for match, part in sorted(parts.items(), key=lambda item: item[1][0].number):
        first, last = part[0], part[-1]
        for gap in _PART_GAPS if first.number > 2 else ():
            if earlier := ends.pop((first.map_name, _roster(first), first.number - gap), None):
                joined[match] = earlier
                break
        ends[last.map_name, _roster(last), last.number] = joined.get(match, match)
    renamed = [replace(r, match=joined[r.match]) if r.match in joined else r for r in rounds]
    return renamed, joined


def _roster(one: Round) -> frozenset[str]:
    return frozenset(player.id for player in one.players)

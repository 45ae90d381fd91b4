"""Telling matches apart by content: parts of one match, copies of it, and ids without names."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .types import Round

# A server that crashes loses the round in play, or plays the last one again.
_PART_GAPS = (1, 2, 0)
# What exporting a round again may do to it: round its positions, and lose its last frames.
_COPY_UNITS, _COPY_SECONDS = 1.0, 2
_COPY_SHARE = 0.9  # of its seconds, since formats disagree on the frame in which a player dies
_SHORTEST_COPY_SECONDS = 10  # shorter rounds can be alike by chance


def content_id(rounds: Iterable[Round]) -> str:
    """Return a short id of what was played."""
    return hashlib.sha256("".join(one.fingerprint for one in rounds).encode()).hexdigest()[:8]


def short_map_name(map_name: str) -> str:
    """Return what the spellings of one map's name share."""
    return map_name.casefold().removeprefix("de_")


def find_copies(rounds: Iterable[Round], originals: Iterable[Round]) -> list[Round]:
    """Find those of `rounds` that repeat one of `originals`, even with no heights or with rounded positions.

    Simulated rounds are left out, since bots can all but repeat themselves.
    """
    by_length: dict[tuple[int, int], list[np.ndarray]] = {}
    for one in originals:
        outline = _outline(one)
        by_length.setdefault((len(outline), len(one.players)), []).append(outline)

    def is_copy(outline: np.ndarray) -> bool:
        for length in range(len(outline) - _COPY_SECONDS, len(outline) + _COPY_SECONDS + 1):
            others, shared = by_length.get((length, outline.shape[1])), min(length, len(outline))
            if others and shared >= _SHORTEST_COPY_SECONDS:
                apart = np.abs(np.stack(others)[:, :shared] - outline[:shared]).max(axis=(2, 3))
                if ((apart <= _COPY_UNITS).mean(axis=1) >= _COPY_SHARE).any():
                    return True
        return False

    return [one for one in rounds if one.source != "simulated" and is_copy(_outline(one))]


def _outline(one: Round) -> np.ndarray:
    """(seconds, players, 2) the x and the y of the living, each sorted, so that order does not matter."""
    frames = one.frames_at(np.arange(int(one.time[-1]) + 1.0))
    return np.sort(one.position[frames, :, :2] * one.alive[frames, :, None], axis=1)


def find_parts(rounds: Iterable[Round]) -> dict[str, str]:
    """Return, for each recording that resumes another's match, the id of that match.

    It resumes one if the map and the players are the same and its round numbers carry on.
    """
    ends: dict[tuple[str, frozenset[str], int], str] = {}
    joined: dict[str, str] = {}
    for match, part in sorted(_by_match(rounds).items(), key=lambda item: item[1][0].number):
        first, last = part[0], part[-1]
        for gap in _PART_GAPS if first.number > 1 else ():
            if earlier := ends.pop((first.map_name, _roster(first), first.number - gap), None):
                joined[match] = earlier
                break
        ends[last.map_name, _roster(last), last.number] = joined.get(match, match)
    return joined


def anonymise(rounds: Sequence[Round]) -> list[Round]:
    """Replace the names and ids of players, teams and matches, the same way in every round.

    Aliases count in order of appearance. A hash of a Steam id would not do: there are few enough
    to try them all. Each carries a tag of this set of rounds, so that two imports share none.
    """
    tag = content_id(rounds)[:4]
    matches = {match: f"match {content_id(part)}" for match, part in _by_match(rounds).items()}
    people: dict[str, str] = {}
    teams = {"": ""}
    result = []
    for one in rounds:
        players = []
        for player in one.players:
            alias = people.setdefault(player.id, f"player {tag}-{len(people) + 1}")
            team = teams.setdefault(player.team, f"team {tag}-{len(teams)}")
            players.append(replace(player, name=alias, id=alias, team=team))
        # Sides can be named after their teams or, in a free-for-all, their players.
        personal = {text.casefold() for p in one.players for text in (p.name, p.id, p.team)} - {"t", "ct"}
        sides = [f"side {i + 1}" if side.casefold() in personal else side for i, side in enumerate(one.sides)]
        result.append(replace(one, match=matches[one.match], players=tuple(players), sides=tuple(sides)))
    return result


def _by_match(rounds: Iterable[Round]) -> dict[str, list[Round]]:
    matches: dict[str, list[Round]] = {}
    for one in rounds:
        matches.setdefault(one.match, []).append(one)
    return matches


def _roster(one: Round) -> frozenset[str]:
    return frozenset(player.id for player in one.players)

"""How fights go in any rounds of defuse: odds, trades, ranges, lengths, aim, and what a clump is worth."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

import numpy as np

from ..._base.progress import progress
from ...games.engine.terms import FITTED_STEP, ON_TARGET
from ...maps import GameMap
from ...maps.heights import on_floor
from ...rounds.sequence import Rounds
from ...rounds.types import Event, Round, Weapon, wrap_degrees
from ...senses.staging import event_steps
from ..intervals import percentile_interval
from .space import SPACE_MEASURES, space_cases

TRADE_SECONDS = 5.0
CLUMP, CLUMP_RANGE = 4, 500.0
REPLICATES = 1000
MEASURES = {
    "lone_against_two": ("The lone player's share of kills, against two", ".0%"),
    "lone_against_three": ("Against three or more", ".0%"),
    "teammates_aiming": ("Teammates in line who aim within 10 degrees", ".0%"),
    "traded": ("Deaths that are traded", ".0%"),
    "kill_distance": ("Mean distance of a kill, units", ".0f"),
    "fight_seconds": ("Mean length of a fight, seconds", ".1f"),
    "clumped": ("T are clumped at the first death", ".0%"),
    "clumped_wins": ("T win when clumped", ".0%"),
    "spread_wins": ("T win when not", ".0%"),
    "first_death": ("Mean time of the first death, seconds", ".0f"),
    **SPACE_MEASURES,
}


def measure_fights(game_map: GameMap, rounds: Rounds, repeats: int = 1) -> dict[str, dict[str, Any]]:
    """Measure each of MEASURES: its `value`, a bootstrap `interval`, and the `count` of its cases.

    Replays of one round are not independent, so `repeats` passes over the same rounds are resampled together.
    """
    totals, names = np.zeros((len(rounds) // repeats, len(MEASURES), 2)), list(MEASURES)
    for index, one in enumerate(progress(rounds, "Measuring fights")):
        steps = on_floor(game_map, one).resample(FITTED_STEP)
        for name, value in chain(_cases(game_map, steps), space_cases(game_map, steps)):
            totals[index % len(totals), names.index(name)] += value, 1
    draws = np.random.default_rng(0).multinomial(
        len(totals), np.full(len(totals), 1 / len(totals)), REPLICATES
    )
    figures: dict[str, dict[str, Any]] = {}
    for name, (total, count) in zip(names, totals.transpose(1, 2, 0), strict=True):
        figures[name] = {"value": None, "interval": None, "count": int(count.sum())}
        if count.any():
            some = draws[draws @ count > 0]
            interval = percentile_interval(some @ total / (some @ count))
            figures[name] |= {"value": float(total.sum() / count.sum()), "interval": interval}
    return figures


def _cases(game_map: GameMap, one: Round) -> Iterator[tuple[str, float]]:
    deaths = one.events[(one.events["kind"] == Event.KILL) & (one.events["target"] >= 0)]
    frames = np.clip(event_steps(deaths["time"], FITTED_STEP) - 1, 0, len(one.time) - 1)
    if len(deaths):
        clumped = _is_clumped(one.position[frames[0], one.alive[frames[0]] & (one.side == 0)])
        yield from (("clumped", clumped), ("first_death", deaths["time"][0]))
        if one.winner >= 0:
            yield "clumped_wins" if clumped else "spread_wins", one.winner == 0
    by_gun = (deaths["weapon"] >= Weapon.PISTOL) & (deaths["weapon"] <= Weapon.SNIPER) | one.lacks("weapon")
    opposed = by_gun & (deaths["actor"] >= 0) & (one.side[deaths["actor"]] != one.side[deaths["target"]])
    for kill, frame in zip(deaths[opposed], frames[opposed], strict=True):
        killer, victim, position = kill["actor"], kill["target"], one.position[frame]
        ours, theirs = (
            _backers(game_map, one, frame, *pair) for pair in ((killer, victim), (victim, killer))
        )
        if bool(len(ours)) != bool(len(theirs)):
            yield "lone_against_two" if len(ours) + len(theirs) == 1 else "lone_against_three", not len(ours)
        for backers, opponent in () if one.lacks("yaw") else ((ours, victim), (theirs, killer)):
            x, y, _ = (position[opponent] - position[backers]).T
            for error in wrap_degrees(np.degrees(np.arctan2(y, x)) - one.yaw[frame, backers]):
                yield "teammates_aiming", abs(error) <= ON_TARGET
        later = deaths["time"][opposed & (deaths["target"] == killer)] - kill["time"]
        yield "traded", ((later >= 0) & (later <= TRADE_SECONDS)).any()
        yield "kill_distance", float(np.linalg.norm(position[killer] - position[victim]))
        in_line = game_map.can_see(one.position[frame::-1, killer], one.position[frame::-1, victim])
        yield "fight_seconds", (np.append(in_line, False).argmin() + 1) * FITTED_STEP


def _backers(game_map: GameMap, one: Round, frame: int, player: int, opponent: int) -> np.ndarray:
    """Return a player's living teammates who have a line of sight to an opponent."""
    mates = np.flatnonzero(one.alive[frame] & (one.side == one.side[player]))
    mates = mates[mates != player]
    return mates[game_map.can_see(one.position[frame, mates], one.position[frame, [opponent] * len(mates)])]


def _is_clumped(points: np.ndarray) -> bool:
    near = np.linalg.norm(points[:, None] - points, axis=-1) <= CLUMP_RANGE
    return any(near[np.ix_(group, group)].all() for group in combinations(range(len(points)), CLUMP))

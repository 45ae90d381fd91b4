"""Fitting the grenades of `Physics` to rounds: what players carry, and how blasts and fires hurt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..maps import GameMap
from ..maps.heights import on_floor
from ..rounds.sequence import Rounds
from ..rounds.throws import GRENADES, throws_in
from ..rounds.types import Event, Round, Weapon, deaths_in
from .engine.physics import MOST_GRENADES, Physics
from .engine.terms import FITTED_STEP

LEAST_CASES = 50  # with fewer, a number keeps its default
SAME_MOMENT = 0.1  # seconds
SAME_BURN, FURTHEST_FLAME = 0.6, 400.0  # seconds between two of its hurts; world units from where it landed
EMPTY_HANDED = 0.9  # whoever lives for this share of a round has thrown what they carried


def fit_grenades(played: Sequence[tuple[GameMap, Rounds]], default: Physics) -> dict[str, Any]:
    """Return the arguments of `Physics` that the rounds have enough cases for."""
    rounds = [(game_map, on_floor(game_map, one)) for game_map, logs in played for one in logs]
    blasts = np.array([case for pair in rounds for case in _blasts(*pair)]).reshape(-1, 2)
    burns = np.array([case for _, one in rounds for case in _burns(one)]).reshape(-1, 3)
    pockets = np.array([case for _, one in rounds for case in _pockets(one)]).reshape(-1, 1 + len(GRENADES))
    found: dict[str, Any] = {}
    if np.count_nonzero(blasts[:, 1]) >= LEAST_CASES:
        found["blast_damage"], found["blast_radius"] = _fit_bell(blasts[:, 0], blasts[:, 1], default)
    if np.count_nonzero(burns[:, 1]) >= LEAST_CASES:
        found["fire_damage"] = round(burns[:, 0].sum() / burns[:, 1].sum(), 1)
        found["fire_radius"] = round(float(np.median(burns[:, 2])), 1)
    for armed, name in enumerate(("light_grenades", "full_grenades")):
        if len(thrown := pockets[pockets[:, 0] == armed, 1:]) >= LEAST_CASES and pockets[:, 1:].any():
            found[name] = tuple(thrown.mean(axis=0).clip(max=MOST_GRENADES).round(2).tolist())
    return found


def _fit_bell(distance: np.ndarray, damage: np.ndarray, default: Physics) -> tuple[float, float]:
    """Fit damage = height * exp(-(distance / radius) ** 2) by least squares. Returns height and radius."""
    from scipy.optimize import least_squares

    usual = default.blast_damage, default.blast_radius
    height, radius = least_squares(
        lambda bell: bell[0] * np.exp(-((distance / bell[1]) ** 2)) - damage, usual
    ).x
    return round(float(height), 1), round(abs(float(radius)), 1)


def _hurts_by_grenades(one: Round) -> np.ndarray:
    events = one.events
    return events[
        (events["kind"] == Event.DAMAGE) & (events["weapon"] == Weapon.OTHER) & (events["target"] >= 0)
    ]


def _blasts(game_map: GameMap, one: Round) -> Iterator[tuple[float, float]]:
    """Yield the distance and damage of each opponent in line with an explosion, who lived through it."""
    hurts = _hurts_by_grenades(one)
    for burst in one.events[(one.events["kind"] == Event.GRENADE) & (one.events["actor"] >= 0)]:
        frame, after = one.frames_at(burst["time"] + np.array([0.0, FITTED_STEP]))
        victims = np.flatnonzero(one.alive[after] & (one.side != one.side[burst["actor"]]))
        below = game_map.footing.stands[game_map.locate(burst["position"])]
        victims = victims[game_map.can_see(one.position[frame, victims], below)]
        own = hurts[(hurts["actor"] == burst["actor"]) & (abs(hurts["time"] - burst["time"]) < SAME_MOMENT)]
        distances = np.linalg.norm(one.position[frame, victims] - burst["position"], axis=1)
        yield from zip(distances, (own["target"] == victims[:, None]) @ own["amount"], strict=True)


def _burns(one: Round) -> Iterator[tuple[float, float, float]]:
    """For each stay in a fire, yield the damage after the first hurt, the seconds, and where the last was.

    People run out of a fire, so that place is at its edge: its distance is from where the grenade landed.
    """
    hurts, bursts = _hurts_by_grenades(one), one.events["time"][one.events["kind"] == Event.GRENADE]
    hurts = hurts[(np.abs(hurts["time"][:, None] - bursts) >= SAME_MOMENT).all(axis=1)]
    for fire in one.events[one.events["kind"] == Event.FIRE]:
        away = np.linalg.norm((hurts["target_position"] - fire["position"])[:, :2], axis=1)
        own = (hurts["actor"] == fire["actor"]) & (away < FURTHEST_FLAME)
        own &= (hurts["time"] >= fire["time"]) & (hurts["time"] <= fire["until"])
        for victim in np.unique(hurts["target"][own]):
            rows = np.flatnonzero(own & (hurts["target"] == victim))
            for stay in np.split(rows, np.flatnonzero(np.diff(hurts["time"][rows]) > SAME_BURN) + 1):
                yield hurts["amount"][stay[1:]].sum(), np.ptp(hurts["time"][stay]), away[stay[-1]]


def _pockets(one: Round) -> Iterator[tuple[int, ...]]:
    """For each who lived to the round's end: whether they began with more than a pistol; their throws."""
    throws, late = throws_in(one), one.frames_at(np.array(EMPTY_HANDED * one.duration))
    held = one.weapon[one.time <= deaths_in(one)[1].min(initial=one.duration)]
    armed = np.asarray(((held > Weapon.PISTOL) & (held <= Weapon.SNIPER)).any(axis=0))
    for player in np.flatnonzero(one.alive[late] & (not one.lacks("weapon"))):
        yield armed[player], *np.bincount(throws["kind"][throws["actor"] == player], minlength=len(GRENADES))

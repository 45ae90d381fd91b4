"""Whether a table's units and clock are credible: players run, look ahead and go forward in time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..settings import LENGTH_UNITS, LogSettings
from .attempts import Attempt
from .players import steps_of, tracks_of
from .sheets import Rows

RUNNING_SPEED = 250.0
_SAMPLED_ROUNDS = 24
_STRIDE_SECONDS = 0.5  # speeds over less time show the rounding of positions
# The fastest tenth of moves. A log with one steady pace need not hold a run, and so shows less.
_STEADY_SPEEDS, _SPEEDS = (40.0, 1500.0), (50.0, 600.0)
_COUNTER_STRIKE_SPEEDS, _SLOWEST_COUNTED_RUN = (75.0, 450.0), 140.0
_LEAST_MOVES, _LEAST_STEADY_MOVES, _VARIED_PACE = 30, 100, 1.25
_LONGEST_RUN_SECONDS = 2.0  # over longer steps, players stop and turn
_USUAL_RATES = np.array([2, 4, 5, 8, 10, 16, 20, 25, 30, 32, 50, 60, 64, 100, 128, 1000])
_FULL_TURN = 6.35  # in radians, rounded up
_LOOKS_AHEAD = 0.25  # the mean cosine between facing and movement


class Pace(NamedTuple):
    """The speed of a table's faster moves, its credible range, and whether the times may be counts."""

    speed: float
    slowest: float
    fastest: float
    whole_times: bool


def _sample(attempts: Sequence[Attempt]) -> Sequence[Attempt]:
    return attempts[:: 1 + len(attempts) // _SAMPLED_ROUNDS]


def _speeds(one: Attempt) -> np.ndarray:
    rows = one.rows
    stride = max(1, min(int(_STRIDE_SECONDS / (one.step or 1.0)), max(map(len, tracks_of(rows))) // 16))
    rows = {name: rows[name][::stride] for name in ("slot", "seconds", "position", "alive")}
    same, seconds, distance = steps_of(rows)
    moving = same & rows["alive"][1:] & rows["alive"][:-1] & (distance > 0)
    return np.asarray(distance[moving] / seconds[moving])


def measure_pace(attempts: Sequence[Attempt], counter_strike: bool) -> Pace | None:
    """Measure how fast the players move; None if they move too little to tell.

    `counter_strike` says that people play that game.
    """
    sample = _sample(attempts)
    speeds = np.concatenate([np.zeros(0), *map(_speeds, sample)])
    speeds = speeds[np.isfinite(speeds)]
    if len(speeds) < _LEAST_MOVES:
        return None
    slow, fast = np.quantile(speeds[speeds >= 0.05 * np.quantile(speeds, 0.9)], [0.1, 0.9])
    whole = all(not np.any(one.rows["seconds"] % 1) for one in sample)
    if fast < _VARIED_PACE * slow:
        return Pace(fast, *_STEADY_SPEEDS, whole) if len(speeds) >= _LEAST_STEADY_MOVES else None
    if not counter_strike or np.median([one.step for one in sample]) > _LONGEST_RUN_SECONDS:
        return Pace(fast, *_SPEEDS, whole)
    slowest, fastest = _COUNTER_STRIKE_SPEEDS
    counted = (whole or sample[0].clock.by_ticks) and len(speeds) >= _LEAST_STEADY_MOVES
    return Pace(fast, _SLOWEST_COUNTED_RUN if counted else slowest, fastest, whole)


def doubt_speed(pace: Pace | None, time_title: str | None, length_known: bool) -> str | None:
    """Why the units cannot be right. `time_title` is that of a time column whose unit is not known."""
    if pace is None or pace.slowest <= pace.speed <= pace.fastest:
        return None
    remedies = []
    if time_title is not None:
        remedies.append(
            f"if {time_title[:20]!r} counts ticks or frames, give --tick-rate (tick_rate), "
            "and if it is in ms or minutes, set time_unit"
        )
    if not length_known:
        remedies.append("if positions are in metres, cm or feet, give --units (units)")
    return (
        f"its players would run at {pace.speed:.3g} units a second, where {RUNNING_SPEED:.0f} is usual, so "
        f"the unit of time or length is wrong{_likely_units(pace, time_title is not None, length_known)}: "
        f"{'; '.join(remedies)}{'' if time_title else '; or else correct the unit or rate of its clock'}. "
        'If the speed is right, say so with units = "units" and time_unit = "seconds".'
    )


def _likely_units(pace: Pace, time_open: bool, length_known: bool) -> str:
    """Suggest the simplest units that give a running speed, as in " (metres would fit)"."""
    rates = {"": 1.0}
    if time_open and pace.whole_times:
        rate = int(_USUAL_RATES[np.abs(np.log(_USUAL_RATES * pace.speed / RUNNING_SPEED)).argmin()])
        rates["ms" if rate == 1000 else f"about {rate} ticks a second"] = rate
    lengths = {} if length_known else {name: LENGTH_UNITS[name] for name in ("metres", "cm", "feet", "mm")}
    fitting = [
        name
        for name, factor in (rates | lengths).items()
        if 0.75 < pace.speed * factor / RUNNING_SPEED < 1.25
    ]
    if fitting:
        return f" ({' or '.join(fitting)} would fit)"
    return ", or both are" if time_open and not length_known else ""


def _looking_ahead(attempts: Sequence[Attempt], settings: LogSettings, unit: str | None) -> float:
    """Return the mean cosine between facing and movement, among those who turn at all; 0 if too few move."""
    cosines = [np.zeros(0)]
    for rows in (one.rows for one in attempts if "yaw" in one.rows):
        same, _, distance = steps_of(rows)
        turning = np.isin(rows["slot"][1:], rows["slot"][1:][same & (np.abs(np.diff(rows["yaw"])) > 0)])
        move = np.diff(rows["position"][:, :2], axis=0)
        facing = np.radians(settings.to_yaw(rows["yaw"][:-1], unit))
        cosine = np.cos(facing - np.arctan2(move[:, 1], move[:, 0]))
        cosines.append(cosine[same & turning & (distance > 0) & rows["alive"][1:] & np.isfinite(cosine)])
    found = np.concatenate(cosines)
    return float(found.mean()) if len(found) >= _LEAST_MOVES else 0.0


def doubt_angles(attempts: Sequence[Attempt], settings: LogSettings) -> str | None:
    """Why angles of no stated unit cannot be taken for degrees."""
    sample = _sample(attempts)
    angles = np.unique(np.concatenate([np.zeros(0), *(one.rows.get("yaw", ()) for one in sample)]))
    angles = angles[np.isfinite(angles)]
    widest = np.abs(angles).max(initial=0.0)
    if widest <= _FULL_TURN and (len(angles) > 3 or (widest > 1 and np.any(angles % 1))):
        cause = "every angle is within 2π"
    elif widest < 90 and _looking_ahead(sample, settings, "radians") > _LOOKS_AHEAD + max(
        _looking_ahead(sample, settings, "degrees"), _LOOKS_AHEAD
    ):
        cause = "its players look where they go only in that unit"
    else:
        return None
    return f'its yaw seems to be in radians, as {cause}. Set yaw_unit to "radians", or else to "degrees".'


def doubt_direction(rounds: Sequence[Attempt], settings: LogSettings, yaw_unit: str | None) -> str | None:
    """Why time seems to run backwards. Rows may be in any order, so their order alone seldom decides."""
    sample = [one for one in _sample(rounds) if one.last > one.first]
    if not sample:
        return None
    ahead = _looking_ahead(sample, settings, yaw_unit)
    early, late = (np.mean([_state(one, end) for one in sample], axis=0) for end in (False, True))
    falling = np.mean([_listed_backwards(one.rows) for one in sample]) > 0.5
    rounds_rise = len(sample) > 1 and sample[0].rows["line"].max() < sample[-1].rows["line"].min()
    starts, ends = np.ptp([(one.first, one.last) for one in sample], axis=0) > 2 * sample[0].step + 1
    signs = {
        "its times fall from row to row": falling * (1 + rounds_rise),
        "its players walk backwards": -np.sign(ahead) * (abs(ahead) > _LOOKS_AHEAD),
        "the dead come to life": 2 * _sign(early[0] - late[0], 0.5),
        "players appear as time passes": _sign(late[1] - early[1], 0.5),
        "teams end together and start apart": _sign(np.log((early[2] + 1) / (late[2] + 1)), 0.7),
        "its rounds end at one time and start at many": (int(starts) - int(ends)) * (1 + (len(sample) > 3)),
    }
    if sum(signs.values()) < 2:
        return None
    causes = [cause for cause, weight in signs.items() if weight > 0][:2]
    return (
        f"its clock seems to count down: {' and '.join(causes)}, so its rounds would play backwards. "
        'Set clock to "countdown", or to "round" if time does run forward.'
    )


def _sign(value: float, least: float) -> float:
    return float(np.sign(value)) if abs(value) >= least else 0.0


def _listed_backwards(rows: Rows) -> bool:
    falls = np.diff(rows["line"])[np.diff(rows["slot"]) == 0] < 0
    return len(falls) > 2 and bool(falls.mean() > 0.95)


def _state(one: Attempt, at_the_end: bool) -> tuple[float, float, float]:
    """Measure the first or last quarter: how many are dead and logged, and how far teams are spread."""
    rows, quarter = one.rows, (one.last - one.first) / 4
    within = rows["seconds"] >= one.last - quarter if at_the_end else rows["seconds"] <= one.first + quarter
    frames = np.bincount(rows["slot"][within]).max()
    edge = one.near(one.last if at_the_end else one.first)
    points = np.nan_to_num(edge["position"][:, :2])
    spread = np.mean([points[edge["side"] == side].std(axis=0).sum() for side in np.unique(edge["side"])])
    return (
        np.count_nonzero(within & ~rows["alive"]) / frames,
        np.count_nonzero(within) / frames,
        float(spread),
    )

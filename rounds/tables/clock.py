"""A table's times or ticks as seconds that run forward."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..repair import short_gap_seconds, usual_step
from ..settings import TIME_UNITS, LogSettings
from .sheets import Rows

# Clocks that start again: by the day, by the half day, and minutes and seconds without their hour.
_PERIODS = (86_400.0, 43_200.0, 3_600.0)


@dataclass(frozen=True)
class Clock:
    """Turns the times or ticks of one round into seconds since `start`; NaN if it has no such column."""

    settings: LogSettings
    unit: str | None  # as the title of the time column states it
    scale: float = 1.0  # of the times; negative for a countdown
    period: float = 0.0  # is added to the times below `turn`, which come after the clock started again
    turn: float = -np.inf
    tick_zero: float = np.nan
    tick_rate: float = np.nan
    by_ticks: bool = False  # whether the tracks go by their ticks
    start: float = 0.0

    def of_times(self, times: np.ndarray, unit: str | None = None) -> np.ndarray:
        """`unit` is the one that the times' own title states."""
        seconds = times / TIME_UNITS[self.settings.time_unit or unit or self.unit or "seconds"]
        return self.since_start((seconds + self.period * (seconds < self.turn)) * self.scale)

    def of_ticks(self, ticks: np.ndarray) -> np.ndarray:
        return self.since_start((ticks - self.tick_zero) / self.tick_rate)

    def of_rows(self, rows: Rows) -> np.ndarray:
        return self.of_ticks(rows["tick"]) if self.by_ticks else self.of_times(rows["time"])

    def since_start(self, seconds: np.ndarray) -> np.ndarray:
        # Subtracting a large start leaves noise in the last digits.
        return np.round(seconds - self.start, 6) if self.start else seconds


def find_clock(rows: Rows, settings: LogSettings, unit: str | None) -> Clock:
    """Find the clock of one round's rows. It runs forward wherever the ticks or the settings show how."""
    clock = Clock(settings, unit, tick_rate=settings.tick_rate or np.nan)
    if "time" not in rows:
        return replace(clock, scale=np.nan, tick_zero=0.0, by_ticks=True)
    clock = _unwound(clock, np.unique(clock.of_times(rows["time"])))
    if "tick" in rows and not np.isnan(rows["tick"]).any():
        clock = _with_ticks(clock, rows)
    if settings.clock == "countdown" and not clock.by_ticks:
        return replace(clock, scale=-1.0, tick_zero=np.nan)
    return clock


def _unwound(clock: Clock, moments: np.ndarray) -> Clock:
    """Join the end of a clock's period to its beginning, as at midnight."""
    gaps = np.diff(moments)
    for period in _PERIODS if len(gaps) else ():
        across = period - (moments[-1] - moments[0])
        # No round is nearly a day long, but shorter periods need rows that carry straight on.
        longest = period / 24 if period == _PERIODS[0] else short_gap_seconds(usual_step(moments[1:]))
        if gaps.max() > period / 2 and 0 < across <= longest:
            return replace(clock, period=period, turn=moments[gaps.argmax()] + gaps.max() / 2)
    return clock


def _with_ticks(clock: Clock, rows: Rows) -> Clock:
    ticks, first = np.unique(rows["tick"], return_index=True)
    seconds = clock.of_times(rows["time"][first])
    elapsed, rate = np.diff(seconds), clock.tick_rate
    falls = np.count_nonzero(elapsed < 0) > np.count_nonzero(elapsed > 0)
    running = elapsed < 0 if falls else elapsed > 0
    if np.isnan(rate) and running.any():
        rate = round(float(np.median(np.diff(ticks)[running] / np.abs(elapsed[running]))), 3) or np.nan
    if np.isnan(rate):
        return clock
    if falls:
        return replace(clock, scale=np.nan, tick_zero=0.0, tick_rate=rate, by_ticks=True)
    # The seconds of awpy 1 start again when the bomb is planted.
    restarts = bool((elapsed < 0).any())
    return replace(clock, tick_zero=ticks[0] - seconds[0] * rate, tick_rate=rate, by_ticks=restarts)

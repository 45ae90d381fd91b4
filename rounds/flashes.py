"""When a flash leaves a Counter-Strike player blind: for the duration that the game gives it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .draft import Draft
from .types import FLASHED

# The game keeps `m_flFlashDuration` at the flash's whole duration for this many times that duration.
_HELD_FOR = 1.4


class Flash(NamedTuple):
    """A flash that reached one player: its time in the round, and the game's duration in seconds."""

    time: float
    duration: float


def mark_blind(draft: Draft, slot: int, flashes: Iterable[Flash]) -> None:
    """Set `FLASHED` in the frames in which these flashes blind the player."""
    for flash in flashes:
        blind = (draft.time >= flash.time) & (draft.time < flash.time + flash.duration)
        draft.tracks["flags"][blind, slot] |= FLASHED


def flashes_in_track(time: np.ndarray, duration: np.ndarray) -> list[Flash]:
    """Find the flashes in a player's `m_flFlashDuration`. It does not count down: each change is a flash."""
    begins = (duration > 0) & (np.diff(duration, prepend=0.0) != 0)
    return list(map(Flash, time[begins].tolist(), duration[begins].tolist()))


def flashes_in_samples(
    time: np.ndarray, held: np.ndarray, samples: Sequence[Flash], bursts: Sequence[float]
) -> list[Flash]:
    """Find the flashes of a player whose frames say only whether `m_flFlashDuration` is above zero.

    Args:
        time: (frames,) seconds.
        held: (frames,) whether it is above zero.
        samples: its value at some moments, in order.
        bursts: when flashbangs burst, which dates a second flash between two samples.
    """
    edges = np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2)
    flashes = []
    for first, after in edges:
        start, end = float(time[first]), float(time[min(after, len(time) - 1)])
        earlier = time[first - 1] if first else -np.inf
        inside = [sample for sample in samples if earlier < sample.time <= end and sample.duration > 0]
        flashes.append(Flash(start, inside[0].duration if inside else (end - start) / _HELD_FOR))
        for old, new in zip(inside, inside[1:], strict=False):
            if new.duration != old.duration:
                burst = max((moment for moment in bursts if old.time < moment <= new.time), default=new.time)
                flashes.append(Flash(burst, new.duration))
    return flashes

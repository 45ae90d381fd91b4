"""Phases of a round: stretches of its clock, and after a plant stretches of the fuse at each site."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.compiled import part

# Seconds. Openings are rehearsed and change by the second; later play is looser.
CLOCK_ENDS = np.array([3, 6, 9, 12, 16, 21, 28, 38, 50, 65, 80, 95], np.float32)
FUSE_ENDS = np.array([8, 18, 30], np.float32)
CLOCK_PHASES, FUSE_PHASES = len(CLOCK_ENDS) + 1, len(FUSE_ENDS) + 1


def count_phases(sites: int) -> int:
    return CLOCK_PHASES + sites * FUSE_PHASES


@part
def phase_at(time: Any, site: Any, since_plant: Any) -> Any:
    """Return the index of the phase at a `time` in seconds, or at each. `site` is -1 before a plant."""
    before, after = 0, CLOCK_PHASES + site * FUSE_PHASES
    for end in CLOCK_ENDS:
        before = before + (end <= time)
    for end in FUSE_ENDS:
        after = after + (end <= since_plant)
    return before + (site >= 0) * (after - before)


def phase_weights(sites: int, decay: float) -> np.ndarray:
    """Return (phases, phases) weights for pooling counts: decay^|i - j| within the clock or one fuse."""
    series = np.repeat(np.arange(1 + sites), [CLOCK_PHASES] + [FUSE_PHASES] * sites)
    phase = np.arange(len(series))
    return (series == series[:, None]) * decay ** np.abs(phase - phase[:, None])

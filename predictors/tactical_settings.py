"""The settings of `tactical`. One set serves every map."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    """Lengths are in world units."""

    patches: int = 400
    state_seconds: float = 8.0  # a gait seen for less time than this in a patch counts as drifting
    heading_seconds: float = 3.0
    heading_reach: float = 150.0
    hold_seconds: float = 8.0
    hold_reach: float = 150.0
    paces: bool = False
    guess_weight: float = 3.0
    least_chance: float = 0.005
    zone_caution: float = 10.0
    move_caution: float = 10.0
    focus: int = 1
    stray: float = 0.002
    hold_shuffle: float = 0.1
    move_shuffle: float = 0.7
    soft_matching: bool = True
    killers: bool = True
    silence: float = 0.7
    slack: float = 40.0
    nearest: float = 150.0
    planters: bool = True

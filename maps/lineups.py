"""Line-ups: the throws that people made on a map, from where, to where, and how long in flight."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..rounds.throws import THROW, throws_in
from ..rounds.types import Round
from .game_map import GameMap

LINE_UP_REACH = 300.0  # a walk: a line-up serves whoever stands this near to where it was thrown from


def learn_lineups(game_map: GameMap, rounds: Sequence[Round]) -> np.ndarray:
    """Return `GameMap.lineups`. A throw that lands away from every floor has no use, and is left out."""
    throws = np.concatenate([np.empty(0, THROW), *map(throws_in, rounds)])
    aside = (throws["end"] - game_map.centers[game_map.locate(throws["end"])])[:, :2]
    throws = throws[game_map.on_map(throws["start"]) & (np.hypot(*aside.T) < LINE_UP_REACH)]
    return np.column_stack([throws[name] for name in ("kind", "start", "end", "flight")]).astype(np.float32)

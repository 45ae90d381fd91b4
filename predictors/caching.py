"""Fitted predictors, kept in the cache folder so that each is fitted once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress

from .._base.compiled import INTERPRETED
from .._base.errors import InputError
from .._base.folders import cache_folder
from ..maps import GameMap
from .protocol import Predictor
from .registry import load_predictor

MOST_KEPT = 256  # a curriculum may name a new scenario, and so a new belief, in every round


def cached_predictor(key: object, game_map: GameMap, fit: Callable[[], Predictor]) -> Predictor:
    """Return what `fit` gives, from the cache if it is there.

    The `repr` of `key` must hold everything but the map that the result depends on.
    """
    named = repr((key, game_map.hash, game_map.spawns.tobytes())).encode()
    path = cache_folder() / "beliefs" / f"{hashlib.sha256(named).hexdigest()[:24]}.belief"
    with suppress(InputError, OSError):
        predictor = load_predictor(path, game_map)
        with suppress(OSError):  # the folder may be read-only
            os.utime(path)
        return predictor
    predictor = fit()
    if INTERPRETED:  # it rounds differently, and would change the seeded results of later compiled runs
        return predictor
    with suppress(InputError, OSError):
        predictor.save(path)
        for unused in sorted(path.parent.glob("*.belief"), key=os.path.getmtime)[:-MOST_KEPT]:
            unused.unlink()
    return predictor

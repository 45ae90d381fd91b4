"""Bots' rounds, one in each game of a batch, so that each depends on its own seed alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.streams import game_seeds
from ..games.engine.actions import SIZES
from ..games.engine.game import Game
from ..games.engine.rules import CommonRules
from ..games.recording import numbered
from ..maps import GameMap
from ..rounds import Round, Rounds


def play_out(
    make_batch: Callable[..., Any],
    game_type: type[Game],
    game_map: GameMap,
    rules: CommonRules,
    bots: Any,
    indices: range,
    seed: int,
    options: dict[str, Any] | None = None,
) -> Rounds:
    """`make_batch` is `BatchEnv`, which is given since a batch itself needs rounds to fit beliefs on."""
    batch = make_batch(
        game_type, len(indices), game_map, rules=rules, bots=bots, record=True, **options or {}
    )
    if len(batch.learners):
        raise InputError(f"No bot plays {batch.agents[batch.learners[0]]}. Name one for every side.")
    batch.seed_games(game_seeds(seed, len(indices), indices.start))
    batch.reset()
    idle = np.zeros((len(indices), len(batch.agents), len(SIZES)), np.int64)
    first: dict[int, Round] = {}
    while len(first) < len(indices):
        ended = batch.step(idle)[-1]["ended"].tolist()
        first = dict(zip(ended, batch.take_rounds(), strict=True)) | first if ended else first
    teams = "-".join(dict.fromkeys(player.team for player in first[0].players))
    return Rounds(
        numbered(first[game], f"simulated-{teams}-{seed}", index) for game, index in enumerate(indices)
    )

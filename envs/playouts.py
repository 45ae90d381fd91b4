"""Rollouts between bots, one round in each game of a batch, so that each depends on its own seed alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.streams import game_seeds, sealed, seeded_globals
from ..games.engine.actions import SIZES
from ..games.engine.game import USER_STREAM, Game
from ..games.engine.rules import CommonRules
from ..games.recording import numbered
from ..maps import GameMap
from ..rounds import Round, Rounds
from .options import check_observed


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
    """Play and record the rounds numbered `indices`.

    `make_batch` is `BatchEnv`. It cannot be imported here, since a batch needs these rounds to fit its
    beliefs.
    """
    batch = make_batch(
        game_type, len(indices), game_map, rules=rules, bots=bots, record=True, **options or {}
    )
    if len(batch.learners):
        raise InputError(f"No bot plays {batch.agents[batch.learners[0]]}. Name one for every side.")
    assigned = batch.shards[0].players.assignments
    by_side = {
        name: [one.bot for one in assigned if one.side == side] for side, name in enumerate(batch.sides)
    }
    check_observed((options or {}).get("belief"), by_side)
    first: dict[int, Round] = {}
    for info in first_rounds(batch, game_seeds(seed, len(indices), indices.start)):
        first = dict(zip(info["ended"].tolist(), batch.take_rounds(), strict=True)) | first
    teams = "-".join(dict.fromkeys(player.team for player in first[0].players))
    return Rounds(
        numbered(first[game], f"simulated-{teams}-{seed}", index) for game, index in enumerate(indices)
    )


def first_rounds(batch: Any, seeds: Sequence[np.random.SeedSequence]) -> Iterator[dict[str, Any]]:
    """Let bots play until each game has ended a round. Yields the info of each step in which any ends."""
    idle, playing = np.zeros((len(seeds), len(batch.agents), len(SIZES)), np.int64), np.ones(len(seeds), bool)
    with seeded_globals(sealed(seeds[:1], USER_STREAM)[0]):
        batch.seed_games(seeds)
        batch.reset()
        while playing.any():
            if len((info := batch.step(idle)[-1])["ended"]):
                playing[info["ended"]] = False
                yield info

"""Sharing a batch's games out among its maps and threads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...games.defuse.game import Defuse
from ...games.defuse.placing import Placer
from ...games.defuse.replay import Replay
from ...games.engine.game import Game
from ..setups import Setup
from .beliefs import PlayRounds
from .players import assign_players
from .shard import Shard


@dataclass(frozen=True)
class Sharding:
    """The arguments of a batch that no `reset` changes."""

    game_type: type[Game]
    games: int
    threads: int
    belief: Any
    senses: str
    max_steps: int | None
    record: bool
    discrete: bool
    images: bool

    def make(self, setup: Setup, play: PlayRounds) -> tuple[list[Shard], list[slice]]:
        """Return the shards, and the slice of the batch's games that each has."""
        maps, shards, spans = setup.maps, [], []
        if not 1 <= len(maps) <= self.games:
            raise InputError(f"There are {len(maps)} maps for {self.games} games; each map needs a game.")
        for game_map, games in zip(maps, np.array_split(np.arange(self.games), len(maps)), strict=True):
            players = None
            for share in np.array_split(games, min(-(-self.threads // len(maps)), len(games))):
                game = self.game_type(game_map, setup.rules, len(share))
                if isinstance(game, Defuse):
                    game.limit_teams(setup.sizes)
                players = players or assign_players(game, self.belief, self.senses, setup, play)
                logs, reacting = players.logged(setup.logs)
                replay = Replay(logs, game, reacting, share, self.games, setup.sizes) if logs else None
                shard = Shard(game, players, self.max_steps, self.record, replay, self.discrete)
                shard.placer = make_placer(setup, game, replay)
                shard.image_slots = shard.learners if self.images else shard.image_slots
                shards.append(shard)
                spans.append(slice(int(share[0]), int(share[-1]) + 1))
        if len({shard.game.features for shard in shards}) > 1:
            raise InputError(
                "The maps differ in their sites, and so in their observations. Give each its own env."
            )
        return shards, spans


def make_placer(setup: Setup, game: Game, replay: Replay | None) -> Placer | None:
    if replay and setup.scenario is not None:
        raise InputError("Rounds start from logs or from a scenario. Give one of them.")
    needed = setup.scenario is not None or (not replay and setup.sizes != game.sizes)
    return Placer(setup.scenario or {}, game, setup.sizes) if needed else None

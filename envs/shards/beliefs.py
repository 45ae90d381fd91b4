"""The beliefs that only an env has: those fitted on a task, and the oracle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._base.digests import code_digest
from ..._base.errors import InputError
from ...agents.believing import FITTING_SEED, belief_for
from ...agents.registry import built_in
from ...games.engine.game import Game
from ...maps import GameMap
from ...predictors.protocol import Belief, Predictor
from ...predictors.specs import parse_spec
from ...rounds import Rounds
from ...senses import TeamView
from ...senses.scene import Scene
from ..tasks import Task

CHEATING_ORACLE = "cheating-oracle"
PlayRounds = Callable[..., Rounds]  # `play_rounds`, which needs a batch, and so is handed down by it


def resolve_belief(
    given: Any, game: Game, senses: str, play: PlayRounds, task: Task | None = None
) -> Predictor | None:
    """A model's name is fitted on scripted play, or on that of the `task`."""
    if given is None or isinstance(given, CheatingOracle):
        return given
    if isinstance(given, str) and given == CHEATING_ORACLE:
        return CheatingOracle()

    if task is None:
        return belief_for(given, game, senses)

    def task_rounds() -> Rounds:
        if task.start is not None:
            return task.logged_rounds("train")
        bots, games = (
            {task.side: game.default_bot, task.other_side: task.opponent},
            range(game.fitting_rounds),
        )
        return play(
            type(game), game.game_map, task.rules, bots, games, FITTING_SEED, {"scenario": task.scenario}
        )

    # A file or an object may change, unknown to the cache.
    played = (code_digest("envs"), task.side, task.opponent, task.rules, task.scenario, task.start is None)
    return belief_for(given, game, senses, task_rounds, played if _is_built_in(task.opponent) else None)


def _is_built_in(bot: Any) -> bool:
    return isinstance(bot, str) and parse_spec(bot)[0] in built_in("defuse")


class CheatingOracle(Predictor):
    """Knows where every opponent is. It is the ceiling on what a belief could be worth, and nothing else."""

    name = CHEATING_ORACLE

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> Belief:
        raise InputError(f"{CHEATING_ORACLE} reads a game's true state, so it works only inside an env.")


class TrueBelief(Belief):
    def __init__(self, game: Game, side: int) -> None:
        super().__init__(game.game_map, len(game.agents) - game.sizes[side], game.games)
        self.scene: Scene = game.state.scene
        self.side = side

    def update(self, view: TeamView) -> None:
        pass

    def density(self) -> np.ndarray:
        return self._count(np.arange(self.game_map.n_cells), self.game_map.n_cells)

    def zone_mass(self, out: np.ndarray) -> None:
        out[:] = self._count(self.game_map.zone, out.shape[1])

    def _count(self, group_of_cell: np.ndarray, groups: int) -> np.ndarray:
        players = self.scene.players
        games, slots = np.nonzero(players["alive"] & (players["side"] != self.side))
        flat = games * groups + group_of_cell[players["cell"][games, slots]]
        return np.bincount(flat, minlength=self.games * groups).reshape(self.games, groups).astype(np.float32)

"""The beliefs that only an env has: those fitted on its scenario or task, and the oracle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._base.digests import code_digest
from ..._base.errors import InputError
from ...agents.believing import FITTING_SEED, belief_for, is_model_name
from ...agents.bot import CHEATING_ORACLE, cheats
from ...agents.registry import BUILT_IN, built_in
from ...games.defuse.scenarios import plain_scenario
from ...games.engine.game import Game
from ...maps import GameMap
from ...predictors.protocol import Belief, Predictor
from ...predictors.specs import parse_spec
from ...rounds import Rounds
from ...senses import TeamView
from ...senses.scene import Scene
from ..setups import Setup

PlayRounds = Callable[..., Rounds]  # `play_rounds`, which needs a batch, and so is handed down by it


class Fitter:
    """Makes a predictor of each belief that one map's players are given, once.

    One that has to be fitted is fitted on simulated rounds that begin as the `setup`'s do.
    """

    def __init__(self, game: Game, setup: Setup, play: PlayRounds) -> None:
        self.game, self.setup, self.play = game, setup, play
        self._made: dict[tuple[Any, str, bool], tuple[Any, Predictor | None]] = {}
        self._fitted: set[tuple[Any, str, bool]] = set()

    def in_setup(self, setup: Setup) -> Fitter:
        """For a `setup` with another scenario, or the same. It keeps what does not depend on that."""
        other = Fitter(self.game, setup, self.play)
        same = plain_scenario(setup.scenario) == plain_scenario(self.setup.scenario)
        other._made = {key: made for key, made in self._made.items() if same or key not in self._fitted}
        other._fitted = set(self._fitted)
        return other

    def differs(self, other: Fitter) -> bool:
        """Whether any predictor that the `other` has made is not this one's."""
        return any(self._made.get(key) is not made for key, made in other._made.items())

    def __call__(self, given: Any, senses: str, on_task: bool) -> Predictor | None:
        """With `on_task`, the rounds are any task's: its training logs, or play against its opponent."""
        key = given if isinstance(given, str) else id(given), senses, on_task and bool(self.setup.task)
        if key not in self._made:
            self._made[key] = given, CheatingOracle() if cheats(given) else self._make(given, key)
        return self._made[key][1]

    def _make(self, given: Any, key: tuple[Any, str, bool]) -> Predictor | None:
        game, task, (_, senses, on_task) = self.game, self.setup.task, key
        rules, scenario = task.rules if task else game.rules, plain_scenario(self.setup.scenario)
        bots: dict[str, Any] = dict.fromkeys(game.sides, game.default_bot)
        bots |= {task.other_side: task.opponent} if task and on_task else {}
        logged = bool(task and on_task and task.start is not None)

        def rounds() -> Rounds:
            self._fitted.add(key)
            if task and logged:
                return task.logged_rounds("train")
            games, options = range(game.fitting_rounds), {"scenario": scenario}
            return self.play(type(game), game.game_map, rules, bots, games, FITTING_SEED, options)

        if is_model_name(given):  # which may come from the cache
            self._fitted.add(key)
        known_as = code_digest("envs"), bots, rules, scenario, logged
        # A file or an object may change, unknown to the cache.
        return belief_for(
            given, game, senses, rounds, known_as if all(map(_is_built_in, bots.values())) else None
        )


def _is_built_in(bot: Any) -> bool:
    return isinstance(bot, str) and any(parse_spec(bot)[0] in built_in(game) for game in BUILT_IN)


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

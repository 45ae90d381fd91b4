"""What a belief knows at a logged start: all that its side had sensed in the log until then."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ..._base.streams import sealed
from ...games.defuse.replay import Replay
from ...predictors.protocol import Belief, Predictor
from ...senses import TeamView
from ...senses.logs import LoggedViews, round_seeds

BATCH_ROUNDS = 64
Seeds = Sequence[np.random.SeedSequence]


class History:
    """Brings one side's belief up to the logged moment at which a round starts.

    A belief that exposes its `memory` is run through each round's past once, and that memory is then copied.
    """

    def __init__(self, replay: Replay, predictor: Predictor, side: int, senses: str) -> None:
        self.replay, self.predictor, self.side, self.senses = replay, predictor, side, senses
        self.steps = np.array([script.step for script in replay.scripts])
        self.memories: list[list[np.ndarray]] = []

    def start(self, seeds: Seeds) -> Belief:
        belief = self._start(seeds)
        if belief.memory(0) is None:
            return PerGameBelief(self, seeds)
        if not self.memories:
            for first in range(0, len(self.steps), BATCH_ROUNDS):
                self.memories += self._remember(range(len(self.steps))[first : first + BATCH_ROUNDS])
        return belief

    def update(self, belief: Belief, view: TeamView) -> None:
        """Update `belief`, after restoring the logged past of each game whose round has just begun."""
        late = view.fresh & (self.steps[self.replay.playing] > 0)
        if belief.habits:
            belief.habits.end_rounds(late)
        for game in np.flatnonzero(late).tolist():
            script = self.replay.playing[game]
            if isinstance(belief, PerGameBelief):
                for past in islice(self._views([script]), self.steps[script] + 1):
                    belief.each[game].update(past)
            else:
                for own, remembered in zip(belief.memory(game) or (), self.memories[script], strict=True):
                    own[...] = remembered
        belief.update(view._replace(fresh=view.fresh & ~late))

    def _start(self, seeds: Seeds) -> Belief:
        game = self.replay.game
        return self.predictor.start(game.game_map, self.side, len(game.agents) - game.sizes[self.side], seeds)

    def _views(self, scripts: Sequence[int]) -> Iterator[TeamView]:
        game, rounds = self.replay.game, [self.replay.scripts[index].round for index in scripts]
        views = LoggedViews(
            game.game_map,
            rounds,
            self.side,
            self.senses,
            game.rules.step,
            game.sizes,
            game.rules.field_of_view,
        )
        return (view for view, _ in views)

    def _remember(self, scripts: range) -> list[list[np.ndarray]]:
        steps, memories = self.steps[scripts], {}
        belief = self._start(sealed(round_seeds([self.replay.scripts[index].round for index in scripts])))
        for step, view in enumerate(islice(self._views(scripts), steps.max() + 1)):
            belief.update(view)
            for game in np.flatnonzero(steps == step).tolist():
                memories[game] = [array.copy() for array in belief.memory(game) or ()]
        return [memories[game] for game in range(len(scripts))]


class PerGameBelief(Belief):
    """Keeps a separate belief for each game, so that one can replay its past while the others wait."""

    def __init__(self, history: History, seeds: Seeds) -> None:
        self.each = [history._start([seed]) for seed in seeds]
        super().__init__(self.each[0].game_map, self.each[0].opponents, len(seeds))

    def update(self, view: TeamView) -> None:
        for game, belief in enumerate(self.each):
            belief.update(TeamView(*(array[game : game + 1] for array in view)))

    def density(self) -> np.ndarray:
        return np.concatenate([belief.density() for belief in self.each])

    def probabilities(self) -> np.ndarray:
        return np.concatenate([belief.probabilities() for belief in self.each])

    def forecast(self, seconds: float) -> np.ndarray:
        return np.concatenate([belief.forecast(seconds) for belief in self.each])

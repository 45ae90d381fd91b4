"""What one side could sense at each step of logged rounds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError
from ..maps import GameMap
from ..rounds.types import Round
from .scene import Scene, empty_scene
from .sensing import Senses, Team, check_senses
from .staging import side_sizes, stage
from .view import TeamView
from .vision import FIELD_OF_VIEW, look, make_optics


class Truth(NamedTuple):
    """Where the opponents really are, in the order of `Round.players`. For scoring and fitting only."""

    active: np.ndarray  # (games,) False once a round has ended; its view then holds its last tracks
    alive: np.ndarray  # (games, opponents)
    valid: np.ndarray  # (games, opponents) False where the log has lost a player
    cell: np.ndarray  # (games, opponents)
    position: np.ndarray  # (games, opponents, 3)
    sighted: np.ndarray  # (games, opponents)


def round_seeds(rounds: Sequence[Round]) -> list[np.random.SeedSequence]:
    """Return a seed for each round that depends on its content alone, not on the batch that it is in."""
    return [np.random.SeedSequence(int(one.fingerprint, 16)) for one in rounds]


class LoggedViews:
    """Iterates over the steps of `rounds`, as one batch, giving the view of `side` and the truth.

    The view is overwritten at each step; the truth is not. Every pass gives the same views.
    The sides' `sizes` and the `field_of_view` are by default the rounds' own.
    """

    def __init__(
        self,
        game_map: GameMap,
        rounds: Sequence[Round],
        side: int,
        senses: str = "sight",
        step: float = 0.5,
        sizes: Sequence[int] | None = None,
        field_of_view: float | None = None,
    ) -> None:
        check_senses(senses)
        if not len(rounds):
            raise InputError("There are no rounds to sense.")
        sizes = sizes or side_sizes(rounds)
        if not 0 <= side < len(sizes):
            raise InputError(f"These rounds have {len(sizes)} sides, so there is no side {side}.")
        self.games, self.team, self.opponents = len(rounds), sizes[side], sum(sizes) - sizes[side]
        self.seeds = round_seeds(rounds)
        self._optics = make_optics(
            game_map, field_of_view or rounds[0].extra.get("field_of_view", FIELD_OF_VIEW)
        )
        self._team = Team(sum(sizes[:side]), int(side), senses == "all", rounds[0].game == "deathmatch")
        scenes, valid = zip(*(stage(game_map, one, step, sizes) for one in rounds), strict=True)
        self.lengths = np.array([len(scene.round) for scene in scenes])
        self._frames = Scene(*map(np.concatenate, zip(*scenes, strict=True)))
        self._valid = np.concatenate(valid)
        look(self._optics, self._frames, np.arange(len(self._valid)))

    def __len__(self) -> int:
        return int(self.lengths.max())

    def __iter__(self) -> Iterator[tuple[TeamView, Truth]]:
        scene = empty_scene(self.games, self.team + self.opponents)
        senses = Senses(self._optics, scene, self._team, self.team, self.seeds)
        games, starts = np.arange(self.games), np.cumsum(self.lengths) - self.lengths
        mates = slice(self._team.first, self._team.first + self.team)
        opponents = np.delete(np.arange(self.team + self.opponents), mates)
        for step in range(len(self)):
            active = step < self.lengths
            frames = starts + np.minimum(step, self.lengths - 1)
            for source, target in zip(self._frames, scene, strict=True):
                np.take(source, frames, axis=0, out=target, mode="clip")
            _silence(scene, ~active)
            senses.update(games)
            senses.update_seen()
            sees = np.bitwise_or.reduce(scene.players["sees"][:, mates], axis=1)
            yield (
                senses.view,
                Truth(
                    active=active,
                    alive=scene.players["alive"].take(opponents, axis=1),
                    valid=self._valid[frames].take(opponents, axis=1),
                    cell=scene.players["cell"].take(opponents, axis=1),
                    position=np.stack(
                        [scene.players[axis].take(opponents, axis=1) for axis in "xyz"], axis=-1
                    ),
                    sighted=(sees[:, None] >> opponents.astype(np.uint64) & 1).astype(bool),
                ),
            )


def _silence(scene: Scene, ended: np.ndarray) -> None:
    """Keep the last step's events from happening again in rounds that have ended."""
    for name in ("fired", "began_bomb_work", "died", "respawned", "speed"):
        scene.players[name][ended] = 0
    scene.players["hit_by"][ended] = -1
    scene.round["fresh"][ended] = False

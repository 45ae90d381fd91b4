"""The two things that every belief module is: a fitted `Predictor`, and the `Belief` that it starts."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .._base.archives import save_arrays
from .._base.errors import InputError
from .._base.files import PathLike
from .decoding import decode_team, team_points

if TYPE_CHECKING:
    from ..maps import GameMap
    from ..senses import TeamView
    from .habits import Habits

FILE_KIND = "belief"
FILE_VERSION = 2
DEFAULT_STEP = 0.5


class Belief:
    """A posterior over where one side's opponents are, in each game of a batch.

    A subclass defines `update` and at least one of `density` and `probabilities`; the rest is
    derived. What a method returns belongs to the caller.

    Args:
        game_map: the map, whose cells it is a distribution over.
        opponents: how many the side faces, dead or alive.
        games: the size of the batch.
    """

    habits: Habits | None = None  # what it has learned of its opponents, if its predictor adapts

    def __init__(self, game_map: GameMap, opponents: int, games: int) -> None:
        self.game_map = game_map
        self.opponents = opponents
        self.games = games

    def update(self, view: TeamView) -> None:
        """Move on by one step, and condition on that step's `view`. Games with `view.fresh` start a round."""
        raise NotImplementedError

    def density(self) -> np.ndarray:
        """Return the expected number of living opponents in each cell.

        Returns:
            A (games, cells) array, whose rows sum to the view's `opponents_alive`.
        """
        if not self.tells_opponents_apart():
            raise NotImplementedError(f"{type(self).__name__} needs density() or probabilities().")
        return self.probabilities().sum(axis=1)

    def probabilities(self) -> np.ndarray:
        """Return each opponent's distribution over the cells.

        Returns:
            A (games, opponents, cells) array. A living opponent's row sums to 1, and a dead one's is zeros.
        """
        density = self.density()
        alive = np.rint(density.sum(axis=1))
        shares = (np.arange(self.opponents) < alive[:, None]) / np.maximum(alive, 1)[:, None]
        return shares[:, :, None].astype(np.float32) * density[:, None, :]

    def zone_mass(self, out: np.ndarray) -> None:
        """Fill `out`, (games, 64), with the density summed over each of the map's zones."""
        for row, cells in zip(out, self.density(), strict=True):
            row[:] = np.bincount(self.game_map.zone, cells, len(row))

    def points(self) -> np.ndarray:
        """Predict one cell for each living opponent.

        Returns:
            A (games, opponents) array of cell numbers in any order, followed by -1 for each dead opponent.
        """
        if self.tells_opponents_apart():
            return decode_team(self.game_map, self.probabilities())
        return team_points(self.game_map, self.density(), self.opponents)

    def tells_opponents_apart(self) -> bool:
        """Return whether `probabilities` is the subclass's own, and so says more than `density`."""
        return type(self).probabilities is not Belief.probabilities

    def forecast(self, seconds: float) -> np.ndarray:
        """Predict the density, (games, cells), `seconds` from now. By default, opponents stay put."""
        return self.density()

    def memory(self, game: int) -> list[np.ndarray] | None:
        """Return writable views of all that it remembers of one `game`, or None if it does not show them.

        With these, an env can copy the past of a logged start into it, which is faster than a replay.
        """
        return None


class Predictor(ABC):
    """A fitted model of every side's opponents on one map. It holds no state of any game.

    Attributes:
        name: what scores and messages call it.
        senses: what it was fitted for, "sight" or "all".
        step: seconds between updates.
        map_hash, map_name: of the map that it was fitted on; empty if it suits any.
        trained_on: the fingerprints of its training rounds.
        adapts: whether its beliefs learn from the earlier rounds of a match.
    """

    name: str = "predictor"
    senses: str = "sight"
    step: float = DEFAULT_STEP
    map_hash: str = ""
    map_name: str = ""
    trained_on: tuple[str, ...] = ()
    adapts: bool = False

    @abstractmethod
    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> Belief:
        """Start a new belief for a batch of games.

        Args:
            game_map: the map that they are played on.
            side: the index of the observing side; in defuse, 0 for T and 1 for CT.
            opponents: how many players that side faces.
            seeds: one for each game.
        """

    def describe(self) -> dict[str, Any]:
        """Return the entries that every stored belief's header has."""
        return {key: getattr(self, key) for key in DESCRIPTION}

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return a JSON header, which includes `describe()`, and the arrays that `from_arrays` takes."""
        raise InputError(f"{self.name} cannot be stored in a belief file: only the built-in models can.")

    def save(self, path: PathLike) -> None:
        """Store the predictor at `path`, for `load_predictor`."""
        header, arrays = self.to_arrays()
        save_arrays(path, FILE_KIND, FILE_VERSION, {**header, **self.describe()}, arrays)

    def check_tables(self, game_map: GameMap) -> None:  # noqa: B027
        """Raise `ValueError` if stored tables do not suit `game_map`. Kernels check no bounds."""

    def check_map(self, game_map: GameMap) -> None:
        """Raise `InputError` unless `game_map` is the one that it was fitted on."""
        check_map(f"The belief {self.name}", self.map_name, self.map_hash, game_map)


DESCRIPTION = ("name", "senses", "step", "map_hash", "map_name", "trained_on")


def check_map(subject: str, name: str, map_hash: str, game_map: GameMap) -> None:
    if map_hash and not game_map.has_hash(map_hash):
        raise InputError(
            f"{subject} was fitted on the map {name!r} ({map_hash[:8]}), not on {game_map.name!r} "
            f"({game_map.hash[:8]}). Give that map, or fit the belief again."
        )


class BatchedPredictor(Protocol):
    """A user's predictor for many games at once. docs/beliefs.md describes both kinds."""

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence], /
    ) -> object: ...


class SinglePredictor(Protocol):
    """A user's predictor for one game, which also has `density()` or `probabilities()`."""

    def reset(self, game_map: GameMap, side: int, opponents: int, rng: np.random.Generator, /) -> None: ...
    def update(self, view: TeamView, /) -> None: ...


# A model's name, a stored belief's path, "module:Class", a predictor, or a class or factory of one.
BeliefLike = str | os.PathLike[str] | Predictor | BatchedPredictor | SinglePredictor | Callable[..., object]

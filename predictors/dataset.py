"""Rounds as padded arrays of views and true positions, for those who train their own predictor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.files import PathLike, atomic_path
from ..maps import load_map
from ..maps.loading import MapLike
from ..rounds import read_rounds
from ..rounds.reading import RoundsLike
from ..senses import TeamView
from ..senses.logs import LoggedViews, Truth
from ..senses.view import empty_view
from .clock import check_step
from .protocol import DEFAULT_STEP

FILE_VERSION = 1


@dataclass(frozen=True, eq=False)
class BeliefDataset:
    """A supervised data set: one side's views and its opponents' true places, padded to the longest round.

    After a round's end the view is empty, the true cells are -1, and `truth.active` is False.

    Attributes:
        view: arrays of (rounds, steps, ...). `view.seen[:, step]` is what scoring gives a belief at that
            step, and so on for every field.
        truth: `active` is (rounds, steps); `alive`, `valid`, `sighted` and `cell` are (rounds, steps,
            opponents); `position` adds an axis of 3, in world units.
        match: (rounds,) str. Split by this, never by round.
        number: (rounds,) within the match.
        map_hash: of the map whose cells these are.
    """

    view: TeamView
    truth: Truth
    match: np.ndarray
    number: np.ndarray
    map_hash: str

    def __len__(self) -> int:
        return len(self.match)

    @property
    def mask(self) -> np.ndarray:
        """A (rounds, steps, opponents) array that is True for the opponents whom scoring counts."""
        return self.truth.alive & self.truth.valid

    def arrays(self) -> dict[str, np.ndarray]:
        """Return every array by name: "view.seen", "truth.cell", "mask", "match" and so on."""
        groups = {"view": self.view._asdict(), "truth": self.truth._asdict()}
        named = {
            f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()
        }
        return {**named, "mask": self.mask, "match": self.match, "number": self.number}

    def save(self, path: PathLike) -> None:
        """Write `arrays()`, "map_hash" and "version" to `path`, for `numpy.load`."""
        contents: dict[str, Any] = {**self.arrays(), "map_hash": self.map_hash, "version": FILE_VERSION}
        with atomic_path(path) as temporary, open(temporary, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **contents)


def belief_dataset(
    game_map: MapLike,
    rounds: RoundsLike,
    side: str | int,
    senses: str = "sight",
    step: float = DEFAULT_STEP,
) -> BeliefDataset:
    """Collect what one side sensed at each step of the rounds, and where its opponents really were.

    Args:
        game_map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes.
        side: the observing side's name or index.
        senses: "sight", or "all" for sounds and the kill feed too.
        step: seconds between views.
    """
    game_map, played = load_map(game_map), read_rounds(rounds)
    game_map.check_rounds(played)
    if isinstance(side, str):
        names = [name.lower() for name in played[0].sides] if len(played) else []
        if side.lower() not in names:
            raise InputError(f"These rounds have no side {side!r}. Choose from {', '.join(names)}.")
        side = names.index(side.lower())
    logged = LoggedViews(game_map, played, side, senses, check_step(step))
    blank = empty_view(logged.games, logged.team, logged.opponents, game_map.n_cells)
    views = TeamView(*(np.repeat(array[:, None], len(logged), axis=1) for array in blank))
    truths = []
    for index, (view, truth) in enumerate(logged):
        for padded, array in zip(views, view, strict=True):
            padded[truth.active, index] = array[truth.active]
        truths.append(truth)
    stacked = Truth(*(np.stack(arrays, axis=1) for arrays in zip(*truths, strict=True)))
    ended = ~stacked.active
    for array in stacked:
        array[ended] = -1 if array is stacked.cell else 0
    match, number = np.array([one.match for one in played]), np.array([one.number for one in played])
    return BeliefDataset(views, stacked, match, number, game_map.hash)

"""What Hladky's two predictors share: one motion model per opponent, fitted, stored and forecast alike."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._base.errors import InputError
from ..protocol import Belief, Predictor
from .motion import SHARES, STORED_KEYS, Motion, is_valid, learn_motion, read_tracks
from .roster import ANYWHERE, Evidence, evidence_of, new_roster
from .squares import Squares, lay_squares

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...rounds import Rounds
    from ...senses import TeamView

MAX_STAY = 10
LONGEST_STAY = 1000
SHORTEST_STEP = 0.005


class FactoredPredictor(Predictor):
    """Holds motion models for the opponents of each observing side, or one set for all sides."""

    def __init__(self, motions: Sequence[Motion], grid: float, step: float) -> None:
        self.motions = tuple(motions)
        self.grid = float(grid)
        self.step = float(step)

    def prepare(self, game_map: GameMap, side: int) -> tuple[Squares, Motion]:
        self.check_map(game_map)
        motion = self.motions[side % len(self.motions)]
        return lay_squares(game_map, self.grid, motion.prior[ANYWHERE]), motion

    def check_tables(self, game_map: GameMap) -> None:
        squares = lay_squares(game_map, self.grid)
        if not all(is_valid(motion, squares) for motion in self.motions):
            raise ValueError("its tables do not fit the map")

    def settings(self) -> dict[str, Any]:
        """Return the constructor's arguments after `motions`."""
        return {"grid": self.grid, "step": self.step}

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {**self.describe(), "sides": len(self.motions), "settings": self.settings()}
        return header, {
            f"{side}.{field}": array
            for side, motion in enumerate(self.motions)
            for field, array in zip(STORED_KEYS, motion, strict=True)
        }

    @classmethod
    def from_arrays(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        sides = range(max(header["sides"], 1))
        motions = [Motion._make(arrays[f"{side}.{field}"] for field in STORED_KEYS) for side in sides]
        check_step(header["settings"]["step"])
        return cls(motions, **header["settings"])


def fit_motions(
    game_map: GameMap,
    rounds: Rounds,
    grid: float,
    order: int,
    share: str,
    max_stay: int,
    step: float,
    seed: int,
) -> list[Motion]:
    check_step(step)
    check_count("order", order, 1, 2)
    check_count("max_stay", max_stay, 1, LONGEST_STAY)
    check_count("seed", seed, 0, 2**63)
    if share not in SHARES:
        raise InputError(f"share is {share!r}; choose from {', '.join(SHARES)}.")
    squares = lay_squares(game_map, grid)
    return [
        learn_motion(game_map, squares, tracks, order, share, max_stay, seed)
        for tracks in read_tracks(game_map, rounds, step)
    ]


def check_step(step: Any) -> None:
    if not isinstance(step, Real) or not SHORTEST_STEP <= float(step) < math.inf:
        raise InputError(f"step is {step!r}; it must be at least {SHORTEST_STEP} seconds.")


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} to {most}.")


class FactoredBelief(Belief):
    """Runs an independent filter for each opponent. Subclasses keep `state`, and define `advance`."""

    state: Any

    def __init__(
        self, game_map: GameMap, opponents: int, seeds: Sequence[np.random.SeedSequence], step: float
    ) -> None:
        super().__init__(game_map, opponents, len(seeds))
        self.step = step
        self.roster = new_roster(opponents, seeds)
        self._seen_shape = (self.games, game_map.sight.shape[1])
        self._last: Evidence | None = None

    def advance(self, evidence: Evidence) -> None:
        raise NotImplementedError

    def update(self, view: TeamView) -> None:
        if view.seen.shape != self._seen_shape:
            raise InputError(
                f"The view's seen cells have shape {view.seen.shape}, and this belief needs "
                f"{self._seen_shape}. Start it on the same map, with one seed per game."
            )
        self._last = evidence_of(view)
        self.advance(self._last)

    def forecast(self, seconds: float) -> np.ndarray:
        """Return the density under P(S[t+n] | O[1:t]) (section 7.3), by steps that observe nothing."""
        if not 0 <= seconds < math.inf:
            raise InputError(f"Cannot forecast {seconds} s ahead; give a time of 0 or more.")
        ahead = copy.copy(self)
        ahead.state, ahead.roster = copy.deepcopy((self.state, self.roster))
        if self._last is not None:
            blank = Evidence._make(np.zeros_like(field) for field in self._last)
            blank.opponents_alive[:] = self.roster.alive.sum(axis=1)
            for _ in range(round(seconds / self.step)):
                ahead.advance(blank)
        return ahead.density()

    def living_first(self, cells: np.ndarray) -> np.ndarray:
        """Reorder (games, models) cells: those of the living models first, and then -1."""
        alive = self.roster.alive
        order = np.argsort(~alive, axis=1, kind="stable")
        return np.take_along_axis(np.where(alive, cells, -1), order, axis=1).astype(np.int32)


def square_prior(squares: Squares, motion: Motion) -> np.ndarray:
    """Sum each row of `motion.prior` by square (equation 5.1), giving (2, squares)."""
    return np.array([np.bincount(squares.of_cell, row, squares.total) for row in motion.prior])

"""`clock`, the control: where that side usually is at this second, plus current sightings.

It remembers nothing and ignores the bomb and the cells seen to be empty. A belief that cannot beat
it has gained nothing by filtering.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from ..maps import GameMap
from ..senses import TeamView
from .decoding import decode_team
from .protocol import DEFAULT_STEP, Belief, Predictor

if TYPE_CHECKING:
    from ..rounds import Round

HORIZON = 240  # seconds; all later ones share a row
LEAST_BLUR = 0.5  # seconds
BLUR_GROWTH = 0.2  # the Gaussian's standard deviation in time, as a share of the time since the start
SPREAD = 0.3  # the share of each visit that goes to the cells next to it
PRIOR_VISITS = 1.0  # per row, spread as over the whole round, for seconds that few rounds reach
UNIFORM_SHARE = 0.01  # the share of the belief that is spread over all cells


def observing_sides(rounds: Sequence[Round]) -> range:
    """Return the sides that get a model of their own. With more than two, one model serves them all."""
    return range(2 if max(len(one.sides) for one in rounds) == 2 else 1)


def check_step(step: float) -> float:
    if isinstance(step, bool) or not isinstance(step, int | float) or not 0 < step < np.inf:
        raise InputError(f"step is {step!r}; give a positive number of seconds.")
    return float(step)


def spread_visits(game_map: GameMap, visits: np.ndarray, share: float) -> np.ndarray:
    """Move `share` of each cell's `visits`, (..., cells), evenly to the cells one move from it."""
    from scipy.sparse import csr_array

    source, target = game_map.moves.T
    ways = np.bincount(source, minlength=game_map.n_cells)
    walk = csr_array((1 / ways[source], (source, target)), shape=(game_map.n_cells,) * 2)
    return (1 - share) * visits + share * (visits @ walk)


class Clock(Predictor):
    """The table P(cell | second of the round) of each side's opponents."""

    name = "clock"

    def __init__(self, tables: Sequence[np.ndarray], step: float = DEFAULT_STEP) -> None:
        self.tables = list(tables)  # by observing side, (seconds, cells)
        self.step = step

    @classmethod
    def fit(
        cls, game_map: GameMap, rounds: Sequence[Round], senses: str = "sight", step: float = DEFAULT_STEP
    ) -> Clock:
        step = check_step(step)
        sides = observing_sides(rounds)
        seconds = min(int(max(one.clock_start + one.duration for one in rounds)), HORIZON) + 1
        visits = np.zeros((len(sides), seconds, game_map.n_cells))
        for one in (played.resample(step) for played in rounds):
            frame, player = np.nonzero(one.alive & one.valid)
            cell = game_map.locate(one.position[frame, player])
            second = _second(one.clock_start + one.time[frame], seconds)
            for side in sides:
                opposing = (one.side[player] != side) | (len(sides) == 1)
                np.add.at(visits[side], (second[opposing], cell[opposing]), 1)
        return cls([_smooth(game_map, table) for table in visits], step)

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> ClockBelief:
        self.check_map(game_map)
        return ClockBelief(game_map, opponents, len(seeds), self.tables[side % len(self.tables)])

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.describe(), {"tables": np.stack(self.tables)}

    @classmethod
    def from_arrays(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Clock:
        tables = np.asarray(arrays["tables"], np.float32)
        if tables.ndim != 3 or not tables.size or not np.allclose(tables.sum(axis=2), 1, atol=1e-3):
            raise ValueError("the tables are not distributions")
        return cls(list(tables), header["step"])


def _second(time: np.ndarray, rows: int) -> np.ndarray:
    return np.clip(time, 0, rows - 1).astype(np.intp)


def _smooth(game_map: GameMap, visits: np.ndarray) -> np.ndarray:
    """Turn (seconds, cells) counts into distributions, smoothed over time and neighbouring cells.

    Rounds drift apart, so a late second borrows from more of its neighbours than an early one.
    """
    second = np.arange(len(visits))
    blur = np.maximum(BLUR_GROWTH * second, LEAST_BLUR)
    visits = np.exp(-0.5 * ((second - second[:, None]) / blur[:, None]) ** 2) @ visits
    visits = spread_visits(game_map, visits, SPREAD)
    overall = visits.sum(axis=0) + 1 / game_map.n_cells
    visits += PRIOR_VISITS * overall / overall.sum()
    shares = visits / visits.sum(axis=1, keepdims=True)
    return ((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / game_map.n_cells).astype(np.float32)


class ClockBelief(Belief):
    """Sighted opponents are where they are seen, and each hidden one follows this second's row."""

    def __init__(self, game_map: GameMap, opponents: int, games: int, table: np.ndarray) -> None:
        super().__init__(game_map, opponents, games)
        self._table = table
        self._zone_table = np.stack([np.bincount(game_map.zone, row) for row in table]).astype(np.float32)
        self._time = np.zeros(games, np.float32)
        self._hidden = np.zeros(games, np.int32)
        self._sighted = np.full((games, opponents), -1, np.int32)

    def update(self, view: TeamView) -> None:
        self._time[:], self._sighted[:] = view.time, view.sighting_cell
        np.subtract(view.opponents_alive, view.sightings, out=self._hidden)

    def density(self) -> np.ndarray:
        density = self._hidden_mass(self._table)
        np.add.at(density, self._sightings(), 1)
        return density

    def zone_mass(self, out: np.ndarray) -> None:
        zones = self._zone_table.shape[1]
        out[:, :zones], out[:, zones:] = self._hidden_mass(self._zone_table), 0
        games, cells = self._sightings()
        np.add.at(out, (games, self.game_map.zone[cells]), 1)

    def probabilities(self) -> np.ndarray:
        sighted = self._sighted >= 0
        hidden = ~sighted & (np.arange(self.opponents) < self._alive()[:, None])
        rows = hidden[:, :, None] * self._table[_second(self._time, len(self._table)), None]
        rows[*np.nonzero(sighted), self._sighted[sighted]] = 1
        return rows

    def points(self) -> np.ndarray:
        return decode_team(self.game_map, self.probabilities())

    def forecast(self, seconds: float) -> np.ndarray:
        """Return the table's row for that second. A sighting counts only at the moment it is made."""
        if seconds <= 0:
            return self.density()
        rows = self._table[_second(self._time + seconds, len(self._table))]
        return rows * self._alive()[:, None].astype(np.float32)

    def memory(self, game: int) -> list[np.ndarray]:
        return []

    def _alive(self) -> np.ndarray:
        return self._hidden + (self._sighted >= 0).sum(axis=1)

    def _hidden_mass(self, table: np.ndarray) -> np.ndarray:
        return table[_second(self._time, len(table))] * self._hidden[:, None].astype(np.float32)

    def _sightings(self) -> tuple[np.ndarray, np.ndarray]:
        sighted = self._sighted >= 0
        return np.nonzero(sighted)[0], self._sighted[sighted]

"""Hladky's particle filter predictor (his section 5.2.2)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._base.streams import streams
from ..protocol import DEFAULT_STEP
from .factored import MAX_STAY, FactoredBelief, FactoredPredictor, check_count, fit_motions, square_prior
from .motion import Motion
from .particle_filter import CELL, AliasTable, Cloud, Tables, advance, count_particles
from .roster import Evidence
from .squares import GRID, Squares

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...rounds import Rounds

PARTICLES = 1000
MOST_PARTICLES = 1_000_000
MOST_FLOOR_SLOTS = 60  # enough for exact shares of up to six floors
INSET = 1e-3  # of a square: keeps rounding from putting a cell's centre in the next one


class ParticleFilter(FactoredPredictor):
    """Follows each opponent with a set of particles, on the same motion models as the HSMM."""

    name = "pf"

    def __init__(
        self, motions: Sequence[Motion], grid: float, step: float, particles: int = PARTICLES
    ) -> None:
        super().__init__(motions, grid, step)
        check_count("particles", particles, 1, MOST_PARTICLES)
        self.particles = int(particles)

    @classmethod
    def fit(
        cls,
        game_map: GameMap,
        rounds: Rounds,
        senses: str = "sight",
        *,
        particles: int = PARTICLES,
        grid: float = GRID,
        order: int = 1,
        share: str = "none",
        max_stay: int = MAX_STAY,
        step: float = DEFAULT_STEP,
        seed: int = 0,
    ) -> Self:
        motions = fit_motions(game_map, rounds, grid, order, share, max_stay, step, seed)
        return cls(motions, grid, step, particles)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "particles": self.particles}

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> ParticleBelief:
        tables = _lay_out(game_map, *self.prepare(game_map, side), self.particles, self.step)
        return ParticleBelief(game_map, tables, self.particles, opponents, seeds)


class ParticleBelief(FactoredBelief):
    state: Cloud

    def __init__(
        self,
        game_map: GameMap,
        tables: Tables,
        particles: int,
        opponents: int,
        seeds: Sequence[np.random.SeedSequence],
    ) -> None:
        super().__init__(game_map, opponents, seeds, tables.step)
        self.tables = tables
        words = -(-particles // 64)
        self.state = Cloud(
            real=np.zeros((self.games, opponents, 4, particles), np.float32),
            whole=np.zeros((self.games, opponents, 3, particles), np.uint32),
            key=np.zeros((opponents, particles), np.uint32),
            slot=np.zeros((opponents, particles), np.uint32),
            flags=np.zeros(words * 64, np.uint8),
            marked=np.zeros(words, np.uint64),
            kept=np.zeros(particles, np.uint32),
            sums=np.zeros(game_map.n_cells),
        )
        self._cells = np.arange(game_map.n_cells, dtype=np.uint32)
        self._zones = game_map.zone.astype(np.uint32)
        self._salts = np.array([streams(seeds, model) for model in range(opponents)], np.uint64).T

    def advance(self, evidence: Evidence) -> None:
        advance(self.tables, self.state, self.roster, evidence)

    def points(self) -> np.ndarray:
        """Return a random particle of each model. Asking draws nothing from the filter's stream."""
        mixed = (self.roster.random[:, None] ^ self._salts) * (self._salts | np.uint64(1)) >> np.uint64(32)
        chosen = (mixed % np.uint64(self.state.whole.shape[3])).astype(np.int64)
        cells = np.take_along_axis(self.state.whole[:, :, CELL], chosen[..., None], axis=2)[..., 0]
        return self.living_first(cells.astype(np.int32))

    def probabilities(self) -> np.ndarray:
        return self._shares(self.opponents)

    def density(self) -> np.ndarray:
        return self._shares(1)[:, 0]

    def zone_mass(self, out: np.ndarray) -> None:
        count_particles(self.state.whole, self.roster.alive, self._zones, out[:, None])

    def memory(self, game: int) -> list[np.ndarray]:
        return [self.state.real[game], self.state.whole[game], self.roster.alive[game]]

    def _shares(self, rows: int) -> np.ndarray:
        shares = np.empty((self.games, rows, len(self._cells)), np.float32)
        count_particles(self.state.whole, self.roster.alive, self._cells, shares)
        return shares


def alias_tables(probability: np.ndarray, outcome: np.ndarray) -> AliasTable:
    """Build tables that draw `outcome[row, option]` with `probability[row, option]`."""
    rows, options = np.arange(len(probability)), probability.shape[1]
    left = probability * options / probability.sum(axis=1, keepdims=True)
    own, other, settled = np.ones(probability.shape), outcome.copy(), np.zeros(probability.shape, bool)
    for _ in range(options - 1):
        poor = np.where(settled, np.inf, left).argmin(axis=1)
        rich = np.where(settled, -np.inf, left).argmax(axis=1)
        own[rows, poor], other[rows, poor], settled[rows, poor] = left[rows, poor], outcome[rows, rich], True
        left[rows, rich] -= 1 - own[rows, poor]
    threshold = np.clip(own * 2.0**32, 0, 2.0**32 - 1).astype(np.uint32)
    return AliasTable(threshold, np.stack([outcome, other], axis=-1).astype(np.uint32))


def _lay_out(game_map: GameMap, squares: Squares, motion: Motion, particles: int, step: float) -> Tables:
    models, _, max_stay = motion.stay.shape
    row = motion.edges[:, 0] * len(motion.state_square) + motion.edges[:, 1]
    option = np.arange(len(row)) - np.searchsorted(row, row)
    probability, entered = np.zeros((2, row[-1] + 1, option.max() + 1))
    probability[row, option], entered[row, option] = motion.probability, motion.edges[:, 2]
    stays = motion.stay.reshape(-1, max_stay).astype(np.float64)
    extent, corner = squares.corner.max(axis=0) + 1, squares.corner[squares.of_cell]
    place = (game_map.centers[:, :2] - game_map.origin) / squares.size
    floors = _floors(game_map, np.ceil(extent * squares.size / game_map.cell_size).astype(int) + 1)
    return Tables(
        moves=alias_tables(probability, entered),
        stays=alias_tables(stays, np.tile(np.arange(1, max_stay + 1), (len(stays), 1))),
        models=models,
        state_square=motion.state_square.astype(np.uint32),
        centre=np.ascontiguousarray(squares.corner + 0.5, np.float32),
        square_key=(squares.corner @ [extent[1], 1]).astype(np.uint32),
        keys_per_x=int(extent[1]),
        columns_per_square=squares.size / float(game_map.cell_size),
        floors=floors,
        floor_cycle=(np.arange(particles + floors.shape[2]) % floors.shape[2]).astype(np.uint32),
        cell_place=np.ascontiguousarray(np.clip(place, corner + INSET, corner + 1 - INSET), np.float32),
        cell_square=squares.of_cell,
        cell_prior=np.ascontiguousarray(square_prior(squares, motion)[:, squares.of_cell]),
        prior_sums=np.cumsum(motion.prior, axis=1, dtype=np.float64),
        distance=np.ascontiguousarray(game_map.distance),
        grid=squares.size,
        step=step,
    )


def _floors(game_map: GameMap, shape: np.ndarray) -> np.ndarray:
    """Build `Tables.floors`. A particle inside a wall counts as in the nearest column (appendix A)."""
    from scipy.ndimage import distance_transform_edt

    padding = [(0, max(wanted - size, 0)) for wanted, size in zip(shape, game_map.grid.shape, strict=False)]
    cells = -np.sort(-np.pad(game_map.grid, [*padding, (0, 0)], constant_values=-1), axis=2)
    nearest = distance_transform_edt(cells[..., 0] < 0, return_distances=False, return_indices=True)
    cells = cells[nearest[0], nearest[1]]
    count = (cells >= 0).sum(axis=2, keepdims=True)
    slots = min(math.lcm(*np.unique(count).tolist()), MOST_FLOOR_SLOTS)
    return np.ascontiguousarray(np.take_along_axis(cells, np.arange(slots) % count, axis=2), np.uint32)

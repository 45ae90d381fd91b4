"""Hladky's hidden semi-Markov predictor (his section 5.2.1), trained or with uniform motion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._base.bits import unpack
from ..._base.intrinsics import aligned
from ...maps.game_map import ZONES
from ..protocol import DEFAULT_STEP
from .factored import (
    LONGEST_STAY,
    MAX_STAY,
    FactoredBelief,
    FactoredPredictor,
    check_count,
    check_step,
    fit_motions,
    square_prior,
)
from .hsmm_filter import SIMD_WIDTH, State, Tables, advance, copy_zones, sum_squares
from .motion import Motion, learn_motion, read_tracks, spawn_tracks
from .roster import HIDDEN, Evidence
from .squares import GRID, Squares, lay_squares

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...rounds import Rounds

FARTHEST = 600.0  # squares; exp(-FARTHEST) is still above zero


class Hsmm(FactoredPredictor):
    """A hidden semi-Markov model, filtered exactly over (square, remaining stay) for each opponent."""

    name = "hsmm"

    @classmethod
    def fit(
        cls,
        game_map: GameMap,
        rounds: Rounds,
        senses: str = "sight",
        *,
        grid: float = GRID,
        order: int = 1,
        share: str = "none",
        max_stay: int = MAX_STAY,
        step: float = DEFAULT_STEP,
        seed: int = 0,
    ) -> Self:
        return cls(fit_motions(game_map, rounds, grid, order, share, max_stay, step, seed), grid, step)

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> HsmmBelief:
        return HsmmBelief(game_map, *self.prepare(game_map, side), opponents, seeds, self.step)


class Uniform(Hsmm):
    """The untrained model of section 6.4.2: every neighbouring square, and every stay, is as likely."""

    name = "uniform"

    @classmethod
    def fit(  # type: ignore[override]
        cls,
        game_map: GameMap,
        rounds: Rounds,
        senses: str = "sight",
        *,
        grid: float = GRID,
        max_stay: int = MAX_STAY,
        step: float = DEFAULT_STEP,
    ) -> Self:
        """Take only the prior from the rounds. With none, it comes from the map's spawns."""
        check_step(step)
        check_count("max_stay", max_stay, 1, LONGEST_STAY)
        squares = lay_squares(game_map, grid)
        sides = read_tracks(game_map, rounds, step) if len(rounds) else spawn_tracks(game_map)
        motions = [
            learn_motion(game_map, squares, tracks._replace(by_round=[]), 1, "all", max_stay, 0)
            for tracks in sides
        ]
        return cls(motions, grid, step)


class HsmmBelief(FactoredBelief):
    state: State

    def __init__(
        self,
        game_map: GameMap,
        squares: Squares,
        motion: Motion,
        opponents: int,
        seeds: Sequence[np.random.SeedSequence],
        step: float,
    ) -> None:
        super().__init__(game_map, opponents, seeds, step)
        self.squares = squares
        self.tables = _lay_out(game_map, squares, motion, opponents, step)
        self.state = _new_state(self.tables, self.games, game_map.sight.shape[1])

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self.state = State._make(map(aligned, self.state))

    def advance(self, evidence: Evidence) -> None:
        advance(self.tables, self.state, self.roster, evidence)

    def zone_mass(self, out: np.ndarray) -> None:
        copy_zones(self.state.zones, out[: self.games])

    def memory(self, game: int) -> list[np.ndarray]:
        block, lane = divmod(game, SIMD_WIDTH)
        return [
            self.state.mass[block, ..., lane],
            self.state.scale[block, ..., lane],
            self.roster.alive[game],
        ]

    def square_probabilities(self) -> np.ndarray:
        """Return each model's posterior over the squares: (games, opponents, squares)."""
        sums = np.zeros((len(self.state.mass), self.opponents, self.squares.total, SIMD_WIDTH), np.float32)
        sum_squares(self.tables.state_square, self.state.mass, self.state.scale, sums)
        return self._by_game(sums)

    def points(self) -> np.ndarray:
        """Return the centre of each model's most probable square."""
        return self.living_first(self.squares.middle[self.square_probabilities().argmax(axis=2)])

    def probabilities(self) -> np.ndarray:
        rows = self._spread(self._hidden())
        games, models = np.nonzero(self.roster.sighted != HIDDEN)
        rows[games, models, self.roster.sighted[games, models]] = 1
        return rows

    def density(self) -> np.ndarray:
        density = self._spread(self._hidden().sum(axis=1, keepdims=True))[:, 0]
        games, models = np.nonzero(self.roster.sighted != HIDDEN)
        np.add.at(density, (games, self.roster.sighted[games, models]), 1)
        return density

    def _hidden(self) -> np.ndarray:
        return self.square_probabilities() * (self.roster.sighted == HIDDEN)[..., None]

    def _spread(self, mass: np.ndarray) -> np.ndarray:
        """Spread (games, rows, squares) mass evenly on each square's unseen cells: (games, rows, cells)."""
        tables, words = self.tables, self._by_game(self.state.unseen)
        pieces = np.bitwise_count(words[:, tables.piece_word] & tables.piece_mask)
        first = np.searchsorted(tables.patch_square[tables.piece_patch], np.arange(self.squares.total))
        unseen = np.add.reduceat(pieces, first, axis=1, dtype=np.float32)
        cells = np.take(mass / np.maximum(unseen, 1)[:, None], tables.cell_square, axis=2)
        cells *= unpack(words, self.game_map.n_cells)[:, None]
        return cells

    def _by_game(self, blocks: np.ndarray) -> np.ndarray:
        games = np.ascontiguousarray(np.moveaxis(blocks, -1, 1))
        return games.reshape(len(blocks) * SIMD_WIDTH, *blocks.shape[1:-1])[: self.games]


def _lay_out(game_map: GameMap, squares: Squares, motion: Motion, opponents: int, step: float) -> Tables:
    states, followed = len(motion.state_square), np.arange(opponents) % len(motion.stay)
    model, source, target = motion.edges.T.astype(np.int64)
    inward = np.lexsort((source, target, model))
    starts = np.searchsorted(
        (model * states + target)[inward], followed[:, None] * states + np.arange(states + 1)
    )
    cells, words = np.arange(game_map.n_cells), game_map.sight.shape[1]
    patches, cell_patch = np.unique(squares.of_cell * ZONES + game_map.zone, return_inverse=True)
    pieces, cell_piece = np.unique(cell_patch * words + (cells >> 6), return_inverse=True)
    masks = np.zeros(len(pieces), np.uint64)
    np.bitwise_or.at(masks, cell_piece, np.uint64(1) << (cells & 63).astype(np.uint64))
    prior = square_prior(squares, motion)
    apart = game_map.distance[np.ix_(squares.middle, squares.middle)] / squares.size
    # Unsigned indices spare the kernels a test for negative ones.
    return Tables(
        state_square=motion.state_square.astype(np.uint32),
        square_states=np.argsort(motion.state_square, kind="stable"),
        square_start=np.cumsum([0, *np.bincount(motion.state_square)]),
        edge_start=starts.astype(np.uint32),
        edge_source=source[inward].astype(np.uint32),
        edge_probability=motion.probability[inward],
        stay=motion.stay[followed],
        prior=prior,
        cell_prior=np.ascontiguousarray(prior[:, squares.of_cell]),
        cell_square=squares.of_cell,
        cell_zone=game_map.zone.astype(np.uint32),
        square_cells=np.bincount(squares.of_cell).astype(np.float32),
        apart=np.minimum(apart, FARTHEST),
        patch_square=(patches // ZONES).astype(np.uint32),
        patch_zone=(patches % ZONES).astype(np.uint32),
        piece_patch=(pieces // words).astype(np.uint32),
        piece_word=(pieces % words).astype(np.uint32),
        piece_mask=masks,
        step=step,
    )


def _new_state(tables: Tables, games: int, words: int) -> State:
    def vectors(*shape: int, dtype: type = np.float32) -> np.ndarray:
        return aligned(np.zeros((*shape, SIMD_WIDTH), dtype))

    models, squares, stays = tables.stay.shape
    blocks, states = -(-games // SIMD_WIDTH), len(tables.state_square)
    return State(
        mass=vectors(blocks, models, states * stays),
        scale=vectors(blocks, models),
        unseen=vectors(blocks, words, dtype=np.uint64),
        zones=vectors(blocks, ZONES),
        patch_unseen=vectors(len(tables.patch_square)),
        square_unseen=vectors(squares),
        likelihood=vectors(squares),
        target=vectors(models),
        leaving=vectors(states),
        predicted=vectors(states),
        total=vectors(1),
        hidden_mass=vectors(squares),
        weights=np.zeros(squares),
    )

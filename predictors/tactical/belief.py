"""`tactical` at play: the state of a batch of games, and the answers drawn from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32, kernel
from ..._base.errors import InputError
from ..._base.intrinsics import aligned, lowest_bit
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...senses import TeamView
from ..decoding import decode_team, latin_hypercube
from ..habits import STRETCH, STRETCHES, Habits
from ..protocol import Belief
from . import lanes
from .cues import CUES, GATES, TRACES, Weights, spread_tables, trace_fading
from .filter import predict
from .lanes import Filters, zeros
from .likelihoods import OVERLOOKED
from .motion import Motion
from .patches import patch_tables
from .phases import phase_at
from .step import LONGEST_LEAP, Cues, Evidence, Latest, tilt_games, update_games


class Model(NamedTuple):
    """All that is learned about one side's opponents."""

    motion: Motion
    weights: Weights
    period: int = 2  # steps between two updates of the cues' tilt
    samples: int = 256  # sampled teams that its points are decoded from


class TacticalBelief(Belief):
    """The filters and cues of a batch of games. Each opponent's belief is the posterior times the tilt."""

    def __init__(
        self,
        game_map: GameMap,
        opponents: int,
        games: int,
        model: Model,
        evidence: Evidence,
        step: float,
        adapts: bool = False,
    ) -> None:
        super().__init__(game_map, opponents, games)
        self.motion, self.evidence, self.step = model.motion, evidence, step
        self.transitions = lanes.pack_transitions(self.motion)
        self.tables = patch_tables(game_map, self.motion)
        self.filters, self.work = lanes.allocate(self.motion, games, opponents)
        state_zone = self.tables.patch_zone[self.tables.state_patch]
        self.cues = Cues(
            weights=Weights(*map(aligned, model.weights)),
            period=model.period,
            spreads=aligned(spread_tables(game_map)),
            fading=trace_fading(step),
            usual=np.array([np.bincount(state_zone, row, ZONES) for row in self.motion.usual], np.float32),
            noted=zeros(CUES, ZONES),
            traces=zeros(games, len(TRACES), ZONES),
            gates=zeros(games, GATES),
            tilt=zeros(games, ZONES),
            zone_mass=zeros(games, ZONES),
        )
        seen = np.zeros((games, game_map.sight.shape[1]), np.uint64)
        self.latest = Latest(
            f32(step), zeros(games), zeros(games), np.full(games, -1), seen, np.full(games, -1)
        )
        self._every_game = np.ones(games, bool)
        self._shuffles, self._tilt, self._zone_mass = (
            latin_hypercube(opponents, model.samples),
            self.cues.tilt,
            self.cues.zone_mass,
        )
        if adapts:
            self.habits = Habits(game_map, games, self._zone_transitions(), self.cues.spreads[1])
            self._tilt, self._zone_mass = zeros(games, ZONES), zeros(games, ZONES)

    def _zone_transitions(self) -> np.ndarray:
        """Return (STRETCHES, ZONES, ZONES): the transition matrix over each stretch, before a plant."""
        within = np.eye(ZONES, dtype=np.float32)[self.tables.patch_zone[self.tables.state_patch]]
        phases, moves = phase_at((np.arange(STRETCHES) + 0.5) * STRETCH, np.array(-1), np.array(0)), {}
        for phase in set(phases.tolist()):
            mass = within * self.motion.usual[phase, :, None]
            mass = lanes.to_lanes((mass / (mass.sum(axis=0) + 1e-30)).T)
            moved, steps = np.empty_like(mass), round(STRETCH / self.step)
            predict(self.transitions, phase, steps, np.ones(ZONES, np.float32), mass, moved)
            moves[phase] = lanes.from_lanes(moved) @ within
        return np.stack([moves[phase] for phase in phases.tolist()])

    def update(self, view: TeamView, wanted: np.ndarray | None = None) -> None:
        """Take in one step, of the `wanted` games only if given. The clock says how far to move on."""
        if view.seen.shape != self.latest.seen.shape or view.sighting_cell.shape[1] != self.opponents:
            raise InputError(
                f"This belief follows {self.opponents} opponents in {self.games} games on "
                f"{self.game_map.name}, and the view does not. Start one for the view's games and map."
            )
        fixed, games = (self.motion, self.transitions, self.tables, self.evidence), self._every_game
        update_games(
            *fixed, view, games if wanted is None else wanted, self.latest, self.filters, self.cues, self.work
        )
        if self.habits:
            self.habits.end_rounds(view.fresh)
            self.habits.note(view, self.cues.zone_mass, view.fresh | (self.latest.passed > 0))
            np.multiply(self.cues.tilt, self.habits.factors(view), out=self._tilt)
            tilt_games(self.filters.zones, self._tilt, self.filters.scale, self._zone_mass)

    def points(self) -> np.ndarray:
        return decode_team(self.game_map, self.probabilities(), self._shuffles)

    def zone_mass(self, out: np.ndarray) -> None:
        out[:] = self._zone_mass

    def memory(self, game: int) -> list[np.ndarray]:
        cues = self.cues.traces, self.cues.gates, self.cues.tilt, self.cues.zone_mass
        noted = (self.habits.believed, self.habits.died, self.habits.unplanted) if self.habits else ()
        return [array[game : game + 1] for array in (*self.filters, *cues, *noted, self.latest.time)]

    def probabilities(self) -> np.ndarray:
        rows = np.zeros((self.games, self.opponents, self.game_map.n_cells), np.float32)
        _fill_cells(
            self.motion,
            self.tables.patch_zone,
            self.filters,
            self.latest.seen,
            self._tilt,
            self.work.by_patch[0],
            rows,
        )
        return rows

    def forecast(self, seconds: float) -> np.ndarray:
        """Run the chain on with no evidence, through the phases that the clock will bring (Hladky 7.3)."""
        steps = min(round(seconds / self.step), LONGEST_LEAP)
        if steps <= 0:
            return self.density()
        latest, ahead = self.latest, ((np.arange(steps) + 1) * self.step).astype(np.float32)
        phases = phase_at(
            latest.time[:, None] + ahead, latest.site[:, None], latest.since_plant[:, None] + ahead
        )
        state_zone = self.tables.patch_zone[self.tables.state_patch]
        by_patch = np.empty((self.games, len(self.motion.center)), np.float32)
        for game, living in enumerate(self.filters.living):
            tilted = self.filters.mass[game] * lanes.to_lanes(self.filters.scale[game, :, None])
            tilted *= self._tilt[game, state_zone, None]
            changes = np.flatnonzero(np.diff(phases[game], prepend=-1))
            for phase, length in zip(phases[game, changes], np.diff(changes, append=steps), strict=True):
                predict(self.transitions, phase, length, living, tilted, self.work.prior)
                tilted[:] = self.work.prior
            by_patch[game] = np.bincount(self.tables.state_patch, tilted.sum(axis=(0, 2)))
        return by_patch[:, self.motion.patch] * self.motion.share


@kernel
def _fill_cells(
    motion: Motion,
    patch_zone: np.ndarray,
    filters: Filters,
    seen: np.ndarray,
    tilt: np.ndarray,
    by_patch: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows`, (games, opponents, cells): share each patch's tilted mass among its unseen cells."""
    for game in range(len(rows)):
        for slot in range(rows.shape[1]):
            row, mass = rows[game, slot], filters.mass[game]
            if filters.sighted[game, slot] >= 0:
                row[filters.sighted[game, slot]] = 1
            elif filters.living[game, slot]:
                for patch in range(len(by_patch)):
                    total = np.float32(0)
                    for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
                        total += lanes.get(mass, slot, state)
                    total *= filters.scale[game, slot] * tilt[game, patch_zone[patch]]
                    by_patch[patch] = total / filters.unseen[game, patch]
                for cell in range(len(row)):
                    row[cell] = by_patch[motion.patch[cell]] * motion.share[cell]
                for index in range(seen.shape[1]):
                    word = seen[game, index]
                    while word:
                        row[index * 64 + lowest_bit(word)] *= OVERLOOKED
                        word &= word - np.uint64(1)

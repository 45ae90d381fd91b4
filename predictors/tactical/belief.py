"""`tactical` at play: the state of a batch of games, and the answers drawn from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel
from ..._base.errors import InputError
from ..._base.intrinsics import aligned, lowest_bit
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...senses import TeamView
from ...senses.view import MAX_SMOKES
from ..decoding import decode_team, latin_hypercube
from ..habits import STRETCH, STRETCHES, Habits
from ..protocol import Belief
from .cues import CUES, GATES, TRACES, Weights, spread_tables, trace_fading
from .filter import OVERLOOKED, SIMD_WIDTH, Filters, Terrain, Work, advance, regroup
from .motion import Motion
from .phases import phase_at
from .step import Cues, Evidence, tilt_games, update_games

NEAR = 60.0  # a slot's claim to a sighting falls by a factor of e with each such walk from it
LONGEST_LEAP = 600  # steps; after so many with no evidence, more would change nothing


class Model(NamedTuple):
    """All that is learned about one side's opponents."""

    motion: Motion
    weights: Weights
    period: int = 2  # steps between two weighings of the cues
    samples: int = 256  # teams that its points are decoded from


def survey(game_map: GameMap, motion: Motion) -> Terrain:
    walk = game_map.distance[np.ix_(motion.center, motion.center)]
    state_patch = np.repeat(np.arange(len(walk)), np.diff(motion.first_state))
    patch_zone = game_map.zone[motion.center]
    middle = [np.bincount(motion.patch, motion.share * axis) for axis in game_map.centers.T]
    return Terrain(
        near=np.exp(-np.minimum(walk / NEAR, 20)).astype(np.float32),
        middle=np.array(middle, np.float32),
        patch_zone=patch_zone.astype(np.uint16),
        patch_area=(np.bincount(motion.patch) / np.bincount(game_map.zone)[patch_zone]).astype(np.float32),
        state_patch=state_patch.astype(np.uint16),
        zone_first_state=np.searchsorted(patch_zone[state_patch], np.arange(ZONES + 1)).astype(np.uint32),
        site_cell=np.array(
            [_middle_cell(game_map, site) for site in range(len(game_map.site_names))], np.int32
        ),
        sight=game_map.sight,
        zone=game_map.zone,
    )


def _middle_cell(game_map: GameMap, site: int) -> int:
    return int(game_map.distance[game_map.site == site].sum(axis=0).argmin())


def _zeros(*shape: int) -> np.ndarray:
    return aligned(np.zeros(shape, np.float32))


class TacticalBelief(Belief):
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
        self.chain, self.terrain = regroup(self.motion), survey(game_map, self.motion)
        blocks, states, patches = -(-opponents // SIMD_WIDTH), len(self.motion.holds), len(self.motion.center)
        slots = blocks * SIMD_WIDTH
        self.filters = Filters(
            mass=_zeros(games, blocks, states, SIMD_WIDTH),
            zones=_zeros(games, blocks, ZONES, SIMD_WIDTH),
            scale=_zeros(games, slots),
            living=_zeros(games, slots),
            sighted=np.full((games, slots), -1, np.int32),
            engaged=_zeros(games, slots),
            unseen=np.ones((games, patches), np.float32),
            mates=np.zeros(games, np.uint64),
        )
        state_zone = self.terrain.patch_zone[self.terrain.state_patch]
        self.cues = Cues(
            weights=Weights(*map(aligned, model.weights)),
            period=model.period,
            spreads=aligned(spread_tables(game_map)),
            fading=trace_fading(step),
            usual=np.array([np.bincount(state_zone, row, ZONES) for row in self.motion.usual], np.float32),
            noted=_zeros(CUES, ZONES),
            traces=_zeros(games, len(TRACES), ZONES),
            gates=_zeros(games, GATES),
            tilt=_zeros(games, ZONES),
            zone_mass=_zeros(games, ZONES),
        )
        self.work = Work(
            moved=_zeros(blocks, states, SIMD_WIDTH),
            by_patch=_zeros(2, patches),
            by_state=_zeros(states),
            total=_zeros(slots),
            score=_zeros(slots),
            claim=np.zeros(slots, np.int32),
            audible=_zeros(patches),
        )
        self._seen = np.zeros((games, game_map.sight.shape[1]), np.uint64)
        self._smoke_cell = np.zeros((games, MAX_SMOKES), np.int32)
        self._time, self._since_plant, self._site = _zeros(games), _zeros(games), np.full(games, -1)
        self._shuffles, self._tilt, self._zone_mass = (
            latin_hypercube(opponents, model.samples),
            self.cues.tilt,
            self.cues.zone_mass,
        )
        if adapts:
            self.habits = Habits(game_map, games, self._zone_moves(), self.cues.spreads[1])
            self._tilt, self._zone_mass = _zeros(games, ZONES), _zeros(games, ZONES)

    def _zone_moves(self) -> np.ndarray:
        """(STRETCHES, ZONES, ZONES) where the chain takes each zone's usual players, before a plant."""
        within = np.eye(ZONES, dtype=np.float32)[self.terrain.patch_zone[self.terrain.state_patch]]
        phases, moves = phase_at((np.arange(STRETCHES) + 0.5) * STRETCH, np.array(-1), np.array(0)), {}
        for phase in set(phases.tolist()):
            mass = within * self.motion.usual[phase, :, None]
            mass = (
                (mass / (mass.sum(axis=0) + 1e-30))
                .reshape(len(mass), -1, SIMD_WIDTH)
                .transpose(1, 0, 2)
                .copy()
            )
            moved = np.empty_like(mass)
            advance(self.chain, phase, round(STRETCH / self.step), np.ones(ZONES, np.float32), mass, moved)
            moves[phase] = moved.transpose(0, 2, 1).reshape(ZONES, -1) @ within
        return np.stack([moves[phase] for phase in phases.tolist()])

    def update(self, view: TeamView, wanted: np.ndarray | None = None) -> None:
        """Take in one step, of the `wanted` games only if given. The clock says how far to move on."""
        if view.seen.shape != self._seen.shape or view.sighting_cell.shape[1] != self.opponents:
            raise InputError(
                f"This belief follows {self.opponents} opponents in {self.games} games on "
                f"{self.game_map.name}, and the view does not. Start one for the view's games and map."
            )
        ticks = np.rint(view.time / self.step).astype(np.int64)
        passed = ticks - np.rint(self._time / self.step).astype(np.int64)
        steps = np.minimum(np.maximum(passed, 0), LONGEST_LEAP) * ~view.fresh
        if wanted is not None:
            steps[~wanted] = -1
        self._time[:], self._since_plant[:], self._site[:] = view.time, view.bomb_time, view.bomb_site
        self._seen[:] = view.seen
        if view.smokes.any():
            shown = np.arange(MAX_SMOKES) < view.smokes[:, None]
            self._smoke_cell[shown] = self.game_map.locate(view.smoke_position[shown])
        tables = self.motion, self.chain, self.terrain, self.evidence
        update_games(
            *tables, view, self._smoke_cell, self._phase(), steps, ticks, self.filters, self.cues, self.work
        )
        if self.habits:
            self.habits.end_rounds(view.fresh)
            self.habits.note(view, self.cues.zone_mass, view.fresh | (steps > 0))
            np.multiply(self.cues.tilt, self.habits.factors(view), out=self._tilt)
            tilt_games(self.filters.zones, self._tilt, self.filters.scale, self._zone_mass)

    def points(self) -> np.ndarray:
        return decode_team(self.game_map, self.probabilities(), self._shuffles)

    def zone_mass(self, out: np.ndarray) -> None:
        out[:] = self._zone_mass

    def memory(self, game: int) -> list[np.ndarray]:
        cues = self.cues.traces, self.cues.gates, self.cues.tilt, self.cues.zone_mass
        noted = (self.habits.believed, self.habits.died, self.habits.unplanted) if self.habits else ()
        return [array[game : game + 1] for array in (*self.filters, *cues, *noted, self._time)]

    def probabilities(self) -> np.ndarray:
        rows = np.zeros((self.games, self.opponents, self.game_map.n_cells), np.float32)
        _fill_cells(
            self.motion,
            self.terrain.patch_zone,
            self.filters,
            self._seen,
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
        phases = np.stack([self._phase((ahead + 1) * self.step) for ahead in range(steps)], axis=1)
        state_zone = self.terrain.patch_zone[self.terrain.state_patch]
        by_patch = np.empty((self.games, len(self.motion.center)), np.float32)
        for game, living in enumerate(self.filters.living):
            tilted = self.filters.mass[game] * self.filters.scale[game].reshape(-1, 1, SIMD_WIDTH)
            tilted *= self._tilt[game, state_zone, None]
            changes = np.flatnonzero(np.diff(phases[game], prepend=-1))
            for phase, length in zip(phases[game, changes], np.diff(changes, append=steps), strict=True):
                advance(self.chain, phase, length, living, tilted, self.work.moved)
                tilted[:] = self.work.moved
            by_patch[game] = np.bincount(self.terrain.state_patch, tilted.sum(axis=(0, 2)))
        return by_patch[:, self.motion.patch] * self.motion.share

    def _phase(self, ahead: float = 0.0) -> np.ndarray:
        return phase_at(self._time + ahead, self._site, self._since_plant + ahead)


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
    """Share each patch's mass among its cells that are out of sight."""
    for game in range(len(rows)):
        for slot in range(rows.shape[1]):
            row, mass = rows[game, slot], filters.mass[game, slot // SIMD_WIDTH]
            if filters.sighted[game, slot] >= 0:
                row[filters.sighted[game, slot]] = 1
            elif filters.living[game, slot]:
                for patch in range(len(by_patch)):
                    total = np.float32(0)
                    for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
                        total += mass[state, slot % SIMD_WIDTH]
                    total *= filters.scale[game, slot] * tilt[game, patch_zone[patch]]
                    by_patch[patch] = total / filters.unseen[game, patch]
                for cell in range(len(row)):
                    row[cell] = by_patch[motion.patch[cell]] * motion.share[cell]
                for index in range(seen.shape[1]):
                    word = seen[game, index]
                    while word:
                        row[index * 64 + lowest_bit(word)] *= OVERLOOKED
                        word &= word - np.uint64(1)

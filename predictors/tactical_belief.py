"""`tactical` at play: the state of a batch of games, and the answers drawn from it."""

from __future__ import annotations

import numpy as np

from .._base.bits import has_bit
from .._base.compiled import kernel
from ..maps import GameMap
from ..maps.game_map import ZONES
from ..senses import TeamView
from .decoding import decode_team
from .lanes import aligned
from .protocol import Belief
from .tactical_context import fronts, read_contexts
from .tactical_filter import LANES, OVERLOOKED, Filters, Terrain, Work, load, splat, store
from .tactical_motion import Motion
from .tactical_settings import Settings
from .tactical_step import update_filters

NEAR = 60.0


def survey(game_map: GameMap, motion: Motion) -> Terrain:
    walk = game_map.distance[np.ix_(motion.center, motion.center)]
    state_patch = np.repeat(np.arange(len(walk)), np.diff(motion.first_state))
    state_zone = game_map.zone[motion.center[state_patch]]
    return Terrain(
        near=np.exp(-np.minimum(walk / NEAR, 20)).astype(np.float32),
        middle=np.stack(
            [np.bincount(motion.patch, motion.share * axis) for axis in game_map.centers.T]
        ).astype("f4"),
        state_patch=state_patch.astype(np.uint16),
        zone_first_state=np.searchsorted(state_zone, np.arange(ZONES + 1)).astype(np.uint32),
        sight=game_map.sight,
    )


class TacticalBelief(Belief):
    def __init__(
        self,
        game_map: GameMap,
        opponents: int,
        games: int,
        motion: Motion,
        settings: Settings,
        hears: bool,
        step: float,
    ) -> None:
        super().__init__(game_map, opponents, games)
        self.motion, self.settings, self.hears, self.step = motion, settings, hears, step
        self.terrain, self.front_of = survey(game_map, motion), fronts(game_map)
        blocks, states, patches = -(-opponents // LANES), len(motion.holds), len(motion.center)
        self.filters = Filters(
            mass=aligned(np.zeros((games, blocks, states, LANES), np.float32)),
            zones=aligned(np.zeros((games, blocks, ZONES, LANES), np.float32)),
            living=np.zeros((games, blocks * LANES), np.float32),
            sighted=np.full((games, blocks * LANES), -1, np.int32),
            unseen=np.ones((games, patches), np.float32),
            mates=np.zeros(games, np.uint64),
        )
        self.work = Work(
            moved=aligned(np.zeros((blocks, states, LANES), np.float32)),
            by_patch=np.zeros((3, patches), np.float32),
            by_state=np.zeros(states, np.float32),
            total=np.zeros(blocks * LANES, np.float32),
            score=np.zeros(blocks * LANES, np.float32),
            claim=np.zeros(blocks * LANES, np.int32),
            earshot=np.zeros(patches, np.float32),
        )
        self.front, self.context, self.steps = np.zeros((3, games), np.int64)
        self.seen = np.zeros((games, game_map.sight.shape[1]), np.uint64)
        self.boost = np.ones((games, ZONES), np.float32)

    def update(self, view: TeamView, wanted: np.ndarray | bool = True) -> None:
        read_contexts(
            self.front_of, view, self.settings.focus, len(self.motion.chance), self.front, self.context
        )
        self.steps[:] = np.where(wanted, ~view.fresh, -1)
        self.seen[:] = view.seen
        update_filters(
            self.motion,
            self.terrain,
            self.settings,
            self.hears,
            view,
            self.context,
            self.steps,
            self.filters,
            self.work,
        )

    def zone_mass(self, out: np.ndarray) -> None:
        out[:] = self.filters.zones.sum(axis=(1, 3))

    def probabilities(self) -> np.ndarray:
        rows = np.zeros((self.games, self.opponents, self.game_map.n_cells), np.float32)
        _fill_cells(
            self.motion, self.game_map.zone, self.filters, self.seen, self.boost, self.work.moved, rows
        )
        return rows

    def points(self) -> np.ndarray:
        return decode_team(self.game_map, self.probabilities())


@kernel
def _fill_cells(
    motion: Motion,
    zone: np.ndarray,
    filters: Filters,
    seen: np.ndarray,
    boost: np.ndarray,
    by_patch: np.ndarray,
    rows: np.ndarray,
) -> None:
    for game in range(len(rows)):
        for block in range(len(by_patch)):
            mass, sums = filters.mass[game, block], by_patch[block]
            whole = splat(1e-30)
            for index in range(ZONES):
                whole = whole + load(filters.zones[game, block], index) * splat(boost[game, index])
            for patch in range(len(motion.center)):
                total = splat(0.0)
                for state in range(motion.first_state[patch], motion.first_state[patch + 1]):
                    total = total + load(mass, state)
                store(
                    sums,
                    patch,
                    total
                    / whole
                    * splat(boost[game, zone[motion.center[patch]]] / filters.unseen[game, patch]),
                )
        for slot in range(rows.shape[1]):
            row, sums = rows[game, slot], by_patch[slot // LANES]
            if filters.sighted[game, slot] >= 0:
                row[filters.sighted[game, slot]] = 1
            elif filters.living[game, slot]:
                total = np.float32(0)
                for cell in range(len(row)):
                    row[cell] = sums[motion.patch[cell], slot % LANES] * motion.share[cell]
                    if has_bit(seen[game], cell):
                        row[cell] *= np.float32(OVERLOOKED)
                    total += row[cell]
                for cell in range(len(row)):
                    row[cell] /= total

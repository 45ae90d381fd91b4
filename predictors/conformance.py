"""One call that checks a predictor against everything that scoring and the envs rely on."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base.bits import pack
from .._base.errors import InputError
from .._base.streams import game_seeds
from ..maps.loading import MapLike
from ..rounds import Weapon
from ..senses import TeamView
from .protocol import Belief, BeliefLike, Predictor
from .registry import as_predictor

if TYPE_CHECKING:
    from ..maps import GameMap
    from ..rounds import Rounds

GAMES = 3
MOST_STEPS = 40
TOLERANCE = 2e-3


def check_predictor(given: BeliefLike, game_map: MapLike = "tiny", rounds: Rounds | None = None) -> None:
    """Raise `InputError`, naming the rule that is broken, unless a predictor works as a belief.

    Args:
        given: anything that `as_predictor` takes.
        game_map: a bundled name, a path or a `GameMap`.
        rounds: what to fit and run it on; by default made-up ones.
    """
    from ..maps import load_map
    from ..senses.logs import LoggedViews
    from .wandering import wandering_rounds

    game_map = load_map(game_map)
    played = wandering_rounds(game_map, 12) if rounds is None else rounds
    predictor = as_predictor(given, game_map, lambda: played, "all")
    chosen = played[[index % len(played) for index in range(GAMES)]]
    for side in range(min(len(chosen[0].sides), 2)):
        logged = LoggedViews(game_map, chosen, side, "all", predictor.step)
        views = [view.copy() for (view, _), _ in zip(logged, range(MOST_STEPS), strict=False)]
        _Checks(predictor, game_map, side, logged.opponents).run_all(views)


class _Checks:
    def __init__(self, predictor: Predictor, game_map: GameMap, side: int, opponents: int) -> None:
        self.predictor, self.game_map, self.side, self.opponents = predictor, game_map, side, opponents

    def run_all(self, views: list[TeamView]) -> None:
        seeds = game_seeds(0, GAMES)
        expected = self.densities(seeds, views)
        self.same(
            self.densities(seeds, views), expected, "the same seeds and views must give the same belief"
        )
        asked = self.densities(seeds, views, inspect=True)
        self.same(asked, expected, "asking for points, a forecast or a density must not change the belief")
        alone = self.densities(seeds[1:2], [_games(view, [1]) for view in views])
        self.same(alone, expected[:, 1:2], "a game's belief must not depend on the others in its batch")

        belief, half = self.start(seeds), len(views) // 2
        self.follow(belief, views[:half])
        twin = copy.deepcopy(belief, {id(self.game_map): self.game_map})
        self.follow(belief, views[half:])
        self.same(
            self.follow(twin, views[half:]), expected[half:], "a copy must carry on as the original does"
        )

        # Random draws may make a second round differ, so only a belief that ignores its seeds is compared.
        again = self.follow(belief, views, inspect=True)
        if np.allclose(self.densities(game_seeds(1, GAMES), views), expected):
            self.same(again, expected, "view.fresh must start a round anew, with nothing left of the last")
        self.densities(seeds, self.impossible(views), inspect=True)

    def start(self, seeds: Sequence[np.random.SeedSequence]) -> Belief:
        return self.predictor.start(self.game_map, self.side, self.opponents, copy.deepcopy(seeds))

    def densities(
        self, seeds: Sequence[np.random.SeedSequence], views: list[TeamView], inspect: bool = False
    ) -> np.ndarray:
        return self.follow(self.start(seeds), views, inspect)

    def follow(self, belief: Belief, views: list[TeamView], inspect: bool = False) -> np.ndarray:
        densities = []
        for view in views:
            belief.update(view)
            densities.append(belief.density())
            if inspect:
                self.inspect(belief, densities[-1], view.opponents_alive)
        return np.array(densities)

    def inspect(self, belief: Belief, density: np.ndarray, living: np.ndarray) -> None:
        for method, weights in (("density", density), ("forecast", belief.forecast(2.0))):
            self.require(bool((weights >= 0).all()), f"{method}() must hold no NaN and nothing negative")
            self.same(weights.sum(axis=1), living, f"{method}() must sum to the number of living opponents")
        self.same(belief.probabilities().sum(axis=1), density, "probabilities() must sum to density()")
        zones = np.full((len(density), 64), np.nan, np.float32)
        belief.zone_mass(zones)
        by_zone = np.array([np.bincount(self.game_map.zone, row, 64) for row in density])
        self.same(zones, by_zone, "zone_mass() must be density() summed by zone")
        points = belief.points()
        on_map = (points >= 0) & (points < self.game_map.n_cells)
        needed = np.arange(self.opponents) < living[:, None]
        self.require(np.array_equal(on_map, needed), "points() must give a cell for each living opponent")

    def impossible(self, views: list[TeamView]) -> list[TeamView]:
        """Return views in which opponents teleport, and vanish while all or most of the map is in sight."""
        rng, cells = np.random.default_rng(0), self.game_map.n_cells
        changed = [view.copy() for view in views]
        latest = np.full_like(views[0].last_sighting, -1)
        for index, view in enumerate(changed):
            seen = rng.random((GAMES, cells)) < (0.5, 0.98, 1.0, 0.0)[index % 4]
            view.sightings[:] = np.minimum(view.opponents_alive, rng.integers(0, 3, GAMES))
            sighted = np.arange(self.opponents) < view.sightings[:, None]
            view.sighting_cell[:] = np.where(sighted, rng.integers(cells, size=sighted.shape), -1)
            view.sighting_position[:] = self.game_map.centers[view.sighting_cell] * sighted[..., None]
            view.sighting_weapon[:] = np.where(sighted, Weapon.RIFLE, -1)
            view.sighting_viewers[:], view.sighting_yaw[:], view.sighting_identity[:] = sighted, 0, -1
            latest[sighted[:, 0]] = np.column_stack([view.sighting_position[:, 0], view.time])[sighted[:, 0]]
            view.last_sighting[:] = latest
            view.seen[:] = pack(seen)
        return changed

    def same(self, found: np.ndarray, expected: np.ndarray, rule: str) -> None:
        self.require(found.shape == expected.shape and np.allclose(found, expected, TOLERANCE, 1e-5), rule)

    def require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise InputError(f"{self.predictor.name} breaks a rule of predictors: {rule}.")


def _games(view: TeamView, games: list[int]) -> TeamView:
    return TeamView(*(field[games] for field in view))

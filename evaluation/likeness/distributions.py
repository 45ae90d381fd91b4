"""Earth mover's distances between what bots and people do, each beside its floor.

EMD(p, q) is the least sum_ij flow[i, j] distance[i, j] over flows with the marginals p and q: the
Wasserstein-1 distance.

Such a distance shrinks as samples grow, so a figure and its floor must share their sample sizes.
The human matches are halved. One half is measured against the other half (the floor) and against
equally many bot rounds (the figure), and both are averaged over several halvings.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...maps import GameMap
from ...rounds import Event
from ..discretisation import Discretisation, Play, matches_of
from ..folds import halves
from ..shortage import REFERENCE, TooFew, require

HALVINGS = 6
LEAST_VALUES = 10
MOST_SITES = 3000  # transport takes cubic time, so the cells of a larger map are merged
SPREAD_SECONDS = 2.0

Draw = tuple[np.ndarray, np.ndarray, np.ndarray]  # round indices: one half, other humans, bots
Values = list[np.ndarray]  # one array per round


@dataclass(frozen=True)
class Gap:
    """A distance and its floor, with their ranges over the halvings."""

    distance: float
    floor: float
    distance_range: tuple[float, float]
    floor_range: tuple[float, float]

    @classmethod
    def over(cls, pairs: np.ndarray) -> Gap:
        """Summarise (halvings, 2) distances and floors."""
        mean, low, high = (summary(pairs, axis=0).tolist() for summary in (np.mean, np.min, np.max))
        return cls(mean[0], mean[1], (low[0], high[0]), (low[1], high[1]))


@dataclass(frozen=True)
class Distribution:
    unit: str
    humans: np.ndarray
    bots: np.ndarray
    gap: Gap


@dataclass(frozen=True)
class Occupancy:
    gap: Gap  # the mean over the sides
    by_side: dict[str, Gap]
    all_rounds: float  # between the whole sets, for which there is no floor
    shares: dict[str, tuple[np.ndarray, np.ndarray]]  # side -> the humans' and bots' time by cell


class Transport:
    """The earth mover's distance between samples of cells, over walking distance."""

    def __init__(self, game_map: GameMap) -> None:
        self._distance = game_map.distance
        self._site = np.arange(game_map.n_cells)
        if game_map.n_cells > MOST_SITES:
            nearest = np.full(game_map.n_cells, np.inf)
            for _ in range(MOST_SITES):
                farthest = nearest.argmax()
                closer = self._distance[farthest] < nearest
                self._site[closer], nearest[closer] = farthest, self._distance[farthest, closer]

    def __call__(self, first: np.ndarray, second: np.ndarray) -> float:
        import ot

        # Under a metric, mass that both have in a cell need not move, which shrinks the problem.
        surplus = _shares(self._site[first], len(self._site)) - _shares(self._site[second], len(self._site))
        sources, sinks = np.flatnonzero(surplus > 1e-12), np.flatnonzero(surplus < -1e-12)
        if not len(sources) or not len(sinks):
            return 0.0
        cost = self._distance[np.ix_(sources, sinks)].astype(np.float64)
        return float(ot.emd2(surplus[sources], -surplus[sinks], cost, numItermax=10**8))


def _shares(cells: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(cells, minlength=count) / len(cells)


def matched_draws(humans: Sequence[Play], bots: Sequence[Play], rng: np.random.Generator) -> list[Draw]:
    """For each halving, pick half of the reference matches, and equally many other rounds of each set."""

    def by_match(plays: Sequence[Play], rounds: np.ndarray) -> np.ndarray:
        # Rounds of one match resemble each other, so both samples take whole matches.
        order = {name: rank for rank, name in enumerate(rng.permutation(matches_of(plays)).tolist())}
        return np.array(sorted(rounds, key=lambda index: order[plays[index].match]))

    draws = []
    for half in halves(matches_of(humans), HALVINGS, rng):
        inside = np.isin([play.match for play in humans], half)
        others, theirs = by_match(humans, np.flatnonzero(~inside)), by_match(bots, np.arange(len(bots)))
        size = min(len(others), len(theirs))
        draws.append((np.flatnonzero(inside), others[:size], theirs[:size]))
    return draws


def _distances(
    name: str, humans: Values, bots: Values, draws: list[Draw], distance: Callable[..., float]
) -> np.ndarray:
    """Return (draws, 2): the bots' distance and the floor."""
    samples = [
        [
            np.concatenate([values[i] for i in rounds])
            for values, rounds in zip((humans, humans, bots), draw, strict=True)
        ]
        for draw in draws
    ]
    fewest = np.array([[len(sample) for sample in three] for three in samples]).min(axis=0)
    found = {REFERENCE: int(fewest[:2].min()), "bots": int(fewest[2])}
    require(name, "values in each half of the matches", LEAST_VALUES, found)
    return np.array([(distance(half, theirs), distance(half, others)) for half, others, theirs in samples])


def measure_occupancy(
    humans: Sequence[Play], bots: Sequence[Play], discretisation: Discretisation, draws: list[Draw]
) -> Occupancy:
    """Measure the EMD, over walking distance, between where the two sets spend their living time."""
    transport, cells = Transport(discretisation.game_map), discretisation.game_map.n_cells
    pairs, whole, shares = {}, [], {}
    for role, name in enumerate(discretisation.roles):
        ours, theirs = ([p.cell[p.present & (p.role == role)] for p in plays] for plays in (humans, bots))
        pooled = np.concatenate(ours), np.concatenate(theirs)
        if len(pooled[0]) and len(pooled[1]):
            pairs[name] = _distances("Occupancy", ours, theirs, draws, transport)
            whole.append(transport(*pooled))
            shares[name] = _shares(pooled[0], cells), _shares(pooled[1], cells)
    require("Occupancy", "side in common", 1, {"two sets": len(pairs)})
    by_side = {name: Gap.over(values) for name, values in pairs.items()}
    return Occupancy(Gap.over(np.mean(list(pairs.values()), axis=0)), by_side, float(np.mean(whole)), shares)


def _lifetimes(play: Play, discretisation: Discretisation) -> np.ndarray:
    """Return the seconds of every life, to a death or to the round's end."""
    edges = np.diff(play.alive[:, play.role >= 0].T.astype(int), prepend=0, append=0).ravel()
    return (np.flatnonzero(edges < 0) - np.flatnonzero(edges > 0)) * discretisation.step


def _kill_cells(play: Play) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells of judged killers and of their victims, as the fatal step began."""
    frame, killer, victim = play.kills[play.role[play.kills[:, 1]] >= 0].T
    before = np.maximum(frame - 1, 0)
    return play.cell[before, killer], play.cell[before, victim]


def _kill_distances(play: Play, discretisation: Discretisation) -> np.ndarray:
    killer, victim = (discretisation.game_map.centers[cells] for cells in _kill_cells(play))
    return np.linalg.norm(killer - victim, axis=1)


def _kill_places(play: Play, discretisation: Discretisation) -> np.ndarray:
    return _kill_cells(play)[1]


def _plant_times(play: Play, discretisation: Discretisation) -> np.ndarray:
    return play.bomb[play.bomb[:, 2] == Event.PLANT, 0] * discretisation.step


def _team_spreads(play: Play, discretisation: Discretisation) -> np.ndarray:
    """Return the mean walking distance between living teammates, every few seconds."""
    every = discretisation.frames(SPREAD_SECONDS)
    spreads = [np.zeros(0)]
    for side in np.unique(play.side[play.role >= 0]):
        cell, present = (series[::every, play.side == side] for series in (play.cell, play.present))
        count = present.sum(axis=1)
        walks = discretisation.game_map.distance[cell[:, :, None], cell[:, None]] * present[:, :, None]
        total = (walks * present[:, None]).sum(axis=(1, 2))
        spreads.append(total[count > 1] / (count * (count - 1))[count > 1])
    return np.concatenate(spreads)


KILL_PLACE = "kill_place"
#: name -> the values in one round, their unit, and whether they come from events
QUANTITIES = {
    "lifetime": (_lifetimes, "s", False),
    "kill_distance": (_kill_distances, "units", True),
    KILL_PLACE: (_kill_places, "units", True),
    "plant_time": (_plant_times, "s", True),
    "team_spread": (_team_spreads, "units", False),
}


def measure_distribution(
    name: str, humans: Sequence[Play], bots: Sequence[Play], discretisation: Discretisation, draws: list[Draw]
) -> Distribution:
    """Measure the EMD of one of `QUANTITIES`. The values of kill places are cells."""
    from scipy.stats import wasserstein_distance

    quantity, unit, needs_events = QUANTITIES[name]
    title = name.replace("_", " ").capitalize()
    if needs_events and "events" in discretisation.lacking:
        raise TooFew(f"{title} needs events, which some of the rounds lack.")
    ours, theirs = (
        list(map(partial(quantity, discretisation=discretisation), plays)) for plays in (humans, bots)
    )
    distance = Transport(discretisation.game_map) if name == KILL_PLACE else wasserstein_distance
    gap = Gap.over(_distances(title, ours, theirs, draws, distance))
    return Distribution(unit, np.concatenate(ours), np.concatenate(theirs), gap)

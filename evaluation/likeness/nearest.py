"""Measures that rest on a track's nearest neighbour: opening accuracy and the copy check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..discretisation import Discretisation, Play
from ..folds import Tracks, match_folds
from ..intervals import nested_weights, percentile_interval
from ..shortage import REFERENCE, require
from .splices import spliced_shares

OPENING_TIMES = np.arange(1, 11) * 2.0
FOLDS = 10
DRAWS = 5  # of the equal samples
# Accuracy grows with the openings to choose from. A cap keeps figures comparable, and time linear.
MOST_NEIGHBOURS = 1000
LEAST_OPENINGS = 20
REPLICATES = 200

COPY_TIMES = np.arange(1, 31) * 2.0
COPY_SHORTEST = 10  # points; briefer tracks agree by chance
COPY_RADIUS = 1.5  # cells, root mean square
COPY_EXCESS = 0.15  # the share of copies, beyond people's own, that raises the flag
MOST_QUERIES = 1000
LEAST_VARIETY = 0.35  # of people's
VARIETY_PAIRS = 300
_BLOCK = 4000  # reference tracks at a time


def sample_tracks(
    plays: Sequence[Play], discretisation: Discretisation, times: np.ndarray, least: int
) -> Tracks:
    """Sample each track's cell centres at `times`, as values (tracks, times, 3).

    They are NaN once a player is gone. A track is kept only if its first `least` are all known.
    """
    frames = np.rint(times / discretisation.step).astype(int)

    def sample(play: Play) -> tuple[np.ndarray, np.ndarray]:
        at = np.minimum(frames, len(play.cell) - 1)
        known = play.present[at] & (frames == at)[:, None] & np.logical_and.accumulate(play.alive[1:])[at - 1]
        points = np.where(known[..., None], discretisation.game_map.centers[play.cell[at]], np.nan)
        return points.transpose(1, 0, 2).astype(np.float64), known[:least].all(axis=0)

    def nothing(play: Play) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((len(play.side), len(times), 3)), np.zeros(len(play.side), bool)

    return Tracks.gather(plays, (sample(play) if len(play.cell) > 1 else nothing(play) for play in plays))


def openings(plays: Sequence[Play], discretisation: Discretisation) -> Tracks:
    """Return the first 20 s of every player who survives them."""
    return sample_tracks(plays, discretisation, OPENING_TIMES, len(OPENING_TIMES))


@dataclass(frozen=True)
class Recognition:
    accuracy: float
    interval: tuple[float, float]
    humans: float  # the share of people's openings taken for people's
    bots: float


def recognise_openings(humans: Tracks, bots: Tracks, rng: np.random.Generator) -> Recognition:
    """Measure a 1-nearest-neighbour classifier's balanced accuracy, cross-validated by match.

    That is the mean of the two sets' recalls (Rayner, 5.3.3). An opening is matched, by Euclidean distance,
    against equally many human and bot openings of its own side.
    """
    from scipy.spatial.distance import cdist

    sets = humans, bots
    flat = [one.values.reshape(len(one), -1) for one in sets]
    folds = match_folds([humans.match, bots.match], FOLDS, rng)
    right = [np.full(len(one), np.nan) for one in sets]
    for fold in np.unique(folds[0]):
        for role in np.unique(humans.role):
            pools = [
                np.flatnonzero((f != fold) & (one.role == role)) for one, f in zip(sets, folds, strict=True)
            ]
            pools = [rng.permutation(pool)[: 2 * MOST_NEIGHBOURS] for pool in pools]
            size = min(MOST_NEIGHBOURS, *map(len, pools))
            if not size:
                continue
            draws = [[rng.permutation(len(pool))[:size] for _ in range(DRAWS)] for pool in pools]
            for own in range(2):
                tested = (folds[own] == fold) & (sets[own].role == role)
                gaps = [
                    cdist(flat[which][pools[which]], flat[own][tested], "sqeuclidean") for which in range(2)
                ]
                nearest = [
                    np.array([gaps[which][draw].min(axis=0) for draw in draws[which]]) for which in range(2)
                ]
                right[own][tested] = (np.sign(nearest[1 - own] - nearest[own]).mean(axis=0) + 1) / 2

    judged = [~np.isnan(scores) for scores in right]
    found = {REFERENCE: int(judged[0].sum()), "bots": int(judged[1].sum())}
    require("Opening accuracy", "openings of 20 s on sides that both sets play", LEAST_OPENINGS, found)
    recalls, replicates = [], np.zeros(REPLICATES)
    for one, scores, rows in zip(sets, right, judged, strict=True):
        weights = nested_weights(one.match[rows], one.played[rows], rng, REPLICATES)
        total = weights.sum(axis=1)
        replicates += weights @ scores[rows] / np.where(total > 0, total, np.nan) / 2
        recalls.append(float(scores[rows].mean()))
    return Recognition(sum(recalls) / 2, percentile_interval(replicates), *recalls)


@dataclass(frozen=True)
class CopyCheck:
    """Two separate findings: whether the bots copy training tracks, and whether they lack variety."""

    copied: float  # the share of bots' tracks that retrace a training track
    copied_floor: float  # the same for training tracks, against those of other matches
    spliced: float  # the share of bots' stretches of a few seconds that follow one particular training track
    spliced_floor: float
    variety: dict[str, float]  # side -> how much a team's rounds differ, over how much people's do
    searched_training: bool = True  # if not, the tracks were set beside the reference rounds alone

    @property
    def replays(self) -> bool | None:
        """Whether the bots copy. None if no copies were found, but the training rounds were not searched."""
        excess = max(self.copied - self.copied_floor, self.spliced - self.spliced_floor)
        return excess > COPY_EXCESS or (False if self.searched_training else None)

    @property
    def one_behaviour(self) -> bool:
        return any(ratio < LEAST_VARIETY for ratio in self.variety.values())

    @property
    def passed(self) -> bool | None:
        return False if self.replays or self.one_behaviour else self.searched_training or None


def check_copies(
    training: Sequence[Play], bots: Sequence[Play], discretisation: Discretisation, rng: np.random.Generator
) -> CopyCheck:
    """Measure how much the bots retrace training tracks, whole or in stretches, and how much they vary."""
    known, played = (
        sample_tracks(plays, discretisation, COPY_TIMES, COPY_SHORTEST) for plays in (training, bots)
    )
    require("The copy check", "tracks of 20 s", LEAST_OPENINGS, {REFERENCE: len(known), "bots": len(played)})
    radius = COPY_RADIUS * discretisation.game_map.cell_size
    copied = _nearest_gaps(played.sample(MOST_QUERIES, rng), known, same_match=True) <= radius
    floor = _nearest_gaps(known.sample(MOST_QUERIES, rng), known, same_match=False) <= radius
    variety = {}
    for role, name in enumerate(discretisation.roles):
        theirs, ours = (_variety(tracks[tracks.role == role], rng) for tracks in (played, known))
        if ours > 0 and not np.isnan(theirs):
            variety[name] = theirs / ours
    spliced = spliced_shares(training, bots, discretisation, rng)
    return CopyCheck(float(copied.mean()), float(floor.mean()), *spliced, variety)


def track_gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return (a, b) root mean square distances between tracks, over the times at which both are known."""
    known_a, known_b = (1.0 - np.isnan(tracks[..., 0]) for tracks in (a, b))
    a, b = np.nan_to_num(a), np.nan_to_num(b)
    squares = (a**2).sum(axis=2) @ known_b.T + known_a @ (b**2).sum(axis=2).T
    squares -= 2 * a.reshape(len(a), -1) @ b.reshape(len(b), -1).T
    return np.sqrt(np.maximum(squares, 0) / (known_a @ known_b.T))


def _nearest_gaps(queries: Tracks, known: Tracks, same_match: bool) -> np.ndarray:
    nearest = np.full(len(queries), np.inf)
    for start in range(0, len(known), _BLOCK):
        block = slice(start, start + _BLOCK)
        gaps = track_gaps(queries.values, known.values[block])
        if not same_match:
            gaps[queries.match[:, None] == known.match[block]] = np.inf
        nearest = np.minimum(nearest, gaps.min(axis=1))
    return nearest


def _variety(tracks: Tracks, rng: np.random.Generator) -> float:
    """Return the lower quartile of the gap between a side's tracks in two rounds, optimally matched.

    A mean would credit a bot that only tosses a coin between two distant routes.
    """
    from scipy.optimize import linear_sum_assignment

    teams = np.split(tracks.values, np.flatnonzero(np.diff(tracks.played)) + 1)
    if len(teams) < 2:
        return np.nan
    apart = []
    for _ in range(VARIETY_PAIRS):
        first, second = rng.choice(len(teams), 2, replace=False)
        gaps = track_gaps(teams[first], teams[second])
        apart.append(gaps[linear_sum_assignment(gaps)].mean())
    return float(np.quantile(apart, 0.25))

"""Youngblood and Holder's shares of runs within human performance and human-consistent."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.progress import progress
from ..intervals import wilson
from ..runs import Run, edit_distances
from ..shortage import TooFew

PANEL = 20  # people to judge a run against, as in the paper; a band only widens with more
LEAST_PANEL = 3  # k runs from 2 to n - 2
SEEDINGS = 16  # for each k, unless there are no more than ALL_SEEDINGS in all
ALL_SEEDINGS = 70
MOST_SWEEPS = 20
SLOWDOWN = 3.0  # the scrambled control's


@dataclass(frozen=True)
class Shares:
    """How a set of runs fared. The shares are of the judged runs, all of them completed."""

    runs: int
    completed: int
    judged: int
    within_band: int
    consistent: int
    clusters: float  # the median k chosen, NaN if no run was judged

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {"runs": self.runs, "completed": self.completed, "judged": self.judged}
        for name, count in (("within_band", self.within_band), ("consistent", self.consistent)):
            found[name] = count / self.judged if self.judged else None
            found[f"{name}_interval"] = wilson(count, self.judged) if self.judged else None
        return found | {"clusters": self.clusters if self.judged else None}


@dataclass(frozen=True)
class Consistency:
    bots: Shares
    humans: Shares  # each run against other people's: the floor
    scrambled: Shares  # people's runs with the points shuffled and slowed, which should not pass
    scores: dict[str, tuple[list[float], list[float]]]  # level -> people's and bots' Time-Scores


def criterion(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Score clusterings `labels`, (..., n), by equations 2 and 3. Lower is better.

        cost = sum over clusters of (the sum of its pairs' distances) / (size^2 (size - 1))

    A cluster of one costs nothing.
    """
    together = labels[..., :, None] == labels[..., None, :]
    size = together.sum(axis=-1)
    # Each member brings half of its distances, since the equation counts a pair once.
    return ((together * distances).sum(axis=-1) / 2 / (size * size * np.maximum(size - 1, 1))).sum(axis=-1)


def best_clustering(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Find the k-medoids clustering, for k from 2 to n - 2, that is best by `criterion`.

    Every seeding of every k runs at once. Returns each member's medoid.
    """
    count = len(distances)
    members = np.arange(count)
    medoids = np.vstack([_seedings(count, k, rng) for k in range(2, count - 1)])
    distances = distances.astype(np.float32)
    best, least = members, np.inf
    for sweep in range(MOST_SWEEPS):
        labels = np.where(medoids[:, None, :], distances, np.inf).argmin(axis=2)
        together = labels[:, :, None] == labels[:, None, :]
        spread = (together * distances).sum(axis=2)
        moved = np.where(together, spread[:, None, :], np.inf).argmin(axis=2) == members
        settled = (moved == medoids).all(axis=1) | (sweep == MOST_SWEEPS - 1)
        costs = criterion(distances, labels[settled])
        if settled.any() and costs.min() < least:
            best, least = labels[settled][costs.argmin()], costs.min()
        medoids = moved[~settled]
        if not len(medoids):
            break
    return best


def _seedings(count: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """Return (seedings, count) masks, each of k initial medoids."""
    if math.comb(count, k) <= ALL_SEEDINGS:
        return np.array([np.isin(range(count), seeds) for seeds in itertools.combinations(range(count), k)])
    return rng.permuted(np.tile(np.arange(count) < k, (SEEDINGS, 1)), axis=1)


def measure_consistency(
    humans: Sequence[Run], bots: Sequence[Run], most: int, rng: np.random.Generator
) -> Consistency:
    """Judge up to `most` completed runs of the bots, and as many of each control."""
    by_level: dict[str, list[Run]] = {}
    for run in humans:
        if run.completed:
            by_level.setdefault(run.level, []).append(run)
    if not any(len(by_level.get(run.level, ())) >= LEAST_PANEL for run in bots):
        raise TooFew(
            f"The consistency measure needs at least {LEAST_PANEL} completed reference runs of a level (in a "
            "match, wins of a side) that the bots play too."
        )
    levels = {run.level for run in bots}
    peers = [run for run in humans if run.level in levels]
    scores = {
        level: (
            [run.score for run in runs],
            [run.score for run in bots if run.completed and run.level == level],
        )
        for level, runs in by_level.items()
        if level in levels
    }
    return Consistency(
        _judge(bots, by_level, most, rng),
        _judge(peers, by_level, most, rng),
        _judge(peers, by_level, most, rng, scramble=True),
        scores,
    )


def _judge(
    runs: Sequence[Run],
    humans: dict[str, list[Run]],
    most: int,
    rng: np.random.Generator,
    scramble: bool = False,
) -> Shares:
    completed = [run for run in runs if run.completed]
    within = consistent = 0
    clusters = []
    for index in progress(rng.permutation(len(completed))[:most], "Clustering runs"):
        run = _scrambled(completed[index], rng) if scramble else completed[index]
        pool = [other for other in humans.get(run.level, ()) if other.owner != run.owner]
        if len(pool) < LEAST_PANEL:
            continue
        panel = [pool[member] for member in rng.permutation(len(pool))[:PANEL]]
        band = [other.score for other in panel]
        within += min(band) <= run.score <= max(band)
        labels = best_clustering(edit_distances([other.edges for other in [*panel, run]]), rng)
        consistent += bool(labels[-1] in labels[:-1])
        clusters.append(len(np.unique(labels)))
    median = float(np.median(clusters)) if clusters else math.nan
    return Shares(len(runs), len(completed), len(clusters), within, consistent, median)


def _scrambled(run: Run, rng: np.random.Generator) -> Run:
    """Return the run with its points in a random order and its edges slowed. Its Time-Score is kept."""
    inner = rng.permutation([target for _, target, _ in run.edges[:-1]]).tolist()
    path = [run.edges[0][0], *inner, run.edges[-1][1]]
    times = [round(tenths * SLOWDOWN) for _, _, tenths in run.edges]
    return replace(run, edges=tuple(zip(path, path[1:], times, strict=False)))
